"""Turns what a crawl observed into access rows, and adds them to a file."""
