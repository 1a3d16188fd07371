"""Ten permission bugs that real projects published, each on a release that has it and on one that does not."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))
