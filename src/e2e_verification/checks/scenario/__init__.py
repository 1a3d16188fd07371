"""Runs a scenario: its tasks in order, each write journaled, and cleanup whatever happens."""
