"""Positive controls: a PASS that rests on something not happening needs a sign that it would have been seen."""
