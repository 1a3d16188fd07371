"""Builds HTTP requests, and sends them through the guard."""
