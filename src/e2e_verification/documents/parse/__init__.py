"""Reads text, YAML, JSON and tables, and remembers where each value stood."""
