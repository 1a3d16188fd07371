"""Finds what a write made, removes it only if it is ours, and proves it gone."""
