"""Profiles and workflows: models, loading, substitution and located errors."""
