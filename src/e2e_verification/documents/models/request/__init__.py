"""The parts of an HTTP request that have keys of their own."""
