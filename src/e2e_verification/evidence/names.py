"""What the files of a run directory are called."""

import hashlib
import re
from collections.abc import Container

RUN = "run.json"
LOG = "run.log"
SEAL = "seal.json"
LOCK = ".lock"
WITHHELD = "withheld.json"
RESULT = "result.json"
CHECKS = "checks.jsonl"
REPORTS = {
    "html": "report.html",
    "xlsx": "report.xlsx",
    "junit": "report.xml",
    "markdown": "report.md",
    "text": "report.txt",
}

_LONGEST = 80
_RESERVED_ON_WINDOWS = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)


def safe_name(name: str, taken: Container[str] = ()) -> str:
    """A file name that is valid everywhere and tells different names apart. `taken` holds names in lower case."""
    safe = re.sub(r"[^A-Za-z0-9._-]+", "_", name).strip("_")[:_LONGEST].rstrip(".")
    if _RESERVED_ON_WINDOWS.match(safe):
        safe = safe.replace(".", "_")
    elif safe and safe == name and safe.lower() not in taken:
        return safe
    digest = name.encode(errors="backslashreplace")
    while True:
        digest = hashlib.sha256(digest).digest()
        unique = f"{safe[: _LONGEST - 9] or 'file'}-{digest.hex()[:8]}"
        if unique.lower() not in taken:
            return unique


def step_folder(step_id: str) -> str:
    return f"steps/{safe_name(step_id)}"
