"""One module for each kind of action, with its Executor."""
