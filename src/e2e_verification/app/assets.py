"""Where the shipped workflows, examples, profiles, schemas, skills and agents are."""

import sys
from pathlib import Path

from e2e_verification.documents.errors import InvalidInput

_SHARE = Path("share", "e2e-verification")
_PACKAGE = Path(__file__).resolve().parents[1]


def asset_root(package: Path = _PACKAGE) -> Path:
    # A checkout's own files come first: an editable install leaves a copy under the prefix that goes stale.
    checkout = [package.parents[1]] if package.parent.name == "src" else []
    # pip's --user, --prefix and --target, and Debian's /usr/local, put `share` above the package, not under sys.prefix.
    installed = [prefix / _SHARE for prefix in (*package.parents[:4], Path(sys.prefix))]
    for root in (*checkout, *installed):
        if (root / "workflows").is_dir():
            return root
    raise InvalidInput(f"the shipped files are not in {installed[-1]}; install e2e-verification again")
