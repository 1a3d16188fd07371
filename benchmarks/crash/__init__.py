"""Kills runs at seeded moments, resumes them, and counts the damage from the target's side."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))  # For the servers in tests/support.
