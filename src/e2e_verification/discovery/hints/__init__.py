"""What `discover` points a reviewer to, with nothing declared: likely leaks, ranked and grouped by object."""
