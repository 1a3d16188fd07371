"""One module per kind of action. Each has `ready` and `perform`."""
