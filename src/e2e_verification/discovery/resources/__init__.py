"""Drafts `resources` from the writes that an API describes, and from what the crawl saw. It sends nothing."""
