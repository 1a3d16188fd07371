"""Reads XML, and compares what an XPath selects in it with a matcher."""
