"""Generates small applications with their profiles, runs the tool on each, and compares its verdict with the truth."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))  # For the server in tests/support.
