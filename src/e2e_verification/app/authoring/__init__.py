"""The commands that help to write a check, and to find out why it fails."""
