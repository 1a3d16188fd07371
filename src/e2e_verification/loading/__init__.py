"""Loads documents from disk, and checks what one part says about another."""
