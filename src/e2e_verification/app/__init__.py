"""The use cases: load, run, render and seal."""
