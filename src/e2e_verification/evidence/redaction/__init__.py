"""Keeps secrets and personal data out of the evidence."""
