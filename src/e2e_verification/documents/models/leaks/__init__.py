"""The keys that say what is private, where to look for it, and which kinds of object there are."""
