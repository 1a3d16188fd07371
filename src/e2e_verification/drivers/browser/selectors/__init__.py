"""Selectors that are made from a page: for a recording, and in place of one that matches nothing."""
