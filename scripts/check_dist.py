"""Check that each package holds the tracked files that it is meant to hold, and no others."""

import re
import sys
import tarfile
import zipfile
from collections.abc import Collection, Iterator
from pathlib import Path

from environments import tracked_files

ASSETS = ("agents/", "docs/", "examples/", "profiles/shop/", "schemas/", "skills/", "workflows/")
IN_WHEEL = (*ASSETS, "src/e2e_verification/", "pyproject.toml", "LICENSE")
IN_SDIST = (*IN_WHEEL, "README.md", "constraints.txt", ".gitignore", "scripts/build_hook.py")
PRECOMPILED = "src/e2e_verification/reports/precompiled/"
GENERATED = {"PKG-INFO", "METADATA", "RECORD", "WHEEL", "entry_points.txt"}
_NOT_FROM_SRC = re.compile(r"[^/]+\.data/data/share/e2e-verification/|[^/]+\.dist-info/(?:licenses/)?")


def contents(package: Path) -> set[str]:
    """Its files, named as in the checkout."""
    if package.suffix == ".whl":
        with zipfile.ZipFile(package) as wheel:
            places = ((name, _NOT_FROM_SRC.match(name)) for name in wheel.namelist())
            return {name[place.end() :] if place else f"src/{name}" for name, place in places}
    with tarfile.open(package) as sdist:
        return {member.name.partition("/")[2] for member in sdist if not member.isdir()}


def problems(package: Path, tracked: Collection[str]) -> Iterator[str]:
    allowed = {name for name in tracked if name.startswith(IN_WHEEL if package.suffix == ".whl" else IN_SDIST)}
    held = contents(package) - GENERATED
    precompiled = {name for name in held if name.startswith(PRECOMPILED)}
    held -= precompiled
    if package.suffix == ".whl" and len(precompiled) != sum(name.endswith(".j2") for name in allowed):
        yield f"{package.name} does not hold each template precompiled"
    yield from (f"{package.name} holds {name}, which is not tracked or not allowed" for name in sorted(held - allowed))
    yield from (f"{package.name} lacks {name}" for name in sorted(allowed - held))


if __name__ == "__main__":
    found = [problem for name in sys.argv[1:] for problem in problems(Path(name), tracked_files())]
    sys.exit("\n".join(found) if found else None)
