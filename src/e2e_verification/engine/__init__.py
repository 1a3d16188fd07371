"""Plans, gates and resume. It is handed the harnesses, and its decisions are pure functions."""
