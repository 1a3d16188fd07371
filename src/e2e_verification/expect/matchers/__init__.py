"""Applies matchers to values."""
