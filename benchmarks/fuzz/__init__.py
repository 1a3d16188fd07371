"""Feeds mutated inputs to the parsers that we wrote. Each may give only its own error, quickly and in little memory."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))  # For the samples in tests/support.
