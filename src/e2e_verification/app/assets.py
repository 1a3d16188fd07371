"""Where the shipped workflows, examples, schemas, skills and agents are."""

import site
import sys
from pathlib import Path

from e2e_verification.documents.errors import InvalidInput


def asset_root() -> Path:
    package = Path(__file__).resolve().parents[1]
    shared = [Path(prefix, "share", "e2e-verification") for prefix in (sys.prefix, site.getuserbase())]
    # A checkout's own files come first: an editable install leaves a copy under the prefix that goes stale.
    for root in (package.parents[1], *shared):
        if (root / "workflows").is_dir() and (root in shared or (root / "pyproject.toml").is_file()):
            return root
    raise InvalidInput(f"the shipped files are not in {shared[0]}; install e2e-verification again")
