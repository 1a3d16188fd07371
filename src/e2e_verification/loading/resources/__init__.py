"""Expands each resource into an ordinary scenario."""
