"""The models of profiles and workflows, the reading of their text, and located errors."""
