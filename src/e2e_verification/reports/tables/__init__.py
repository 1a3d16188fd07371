"""The tables of a report that have a column for each role."""
