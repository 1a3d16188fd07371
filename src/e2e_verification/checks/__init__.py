"""Runs checks: access cells, scenarios, their actions and their cleanup."""
