"""Reads the files that list an application's addresses."""
