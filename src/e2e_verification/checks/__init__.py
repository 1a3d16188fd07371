"""Runs a scenario: action, observation, expectation, cleanup."""
