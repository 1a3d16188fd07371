"""Statuses, records, journal, redaction and seal: the only writer of a run directory."""
