"""Checking a downloaded file. No comparison and no fact made here holds one of its cells."""
