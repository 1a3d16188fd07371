"""Looks at an application, and writes a starter profile for it."""
