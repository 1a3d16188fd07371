"""Runs the programs that the operator bound with --command."""
