"""Reads OpenAPI documents: their operations, their logins, and what no check touches."""
