"""Drafts probes from the requests that another tool has saved."""
