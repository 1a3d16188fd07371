"""seal.json: the SHA-256 of every evidence file."""

import hashlib
import json
import os
from pathlib import Path
from typing import Literal

from e2e_verification.evidence.files import LOCK, LOCK_HOLDER, PARTIAL, SEAL, WITHHELD, replace_file
from e2e_verification.evidence.journal.captures import STATE
from e2e_verification.evidence.records import CONTRACT_VERSION, Record

_OUTSIDE = (SEAL, LOCK, LOCK_HOLDER, WITHHELD, STATE, Path(STATE).with_suffix(".tmp").name)


class Seal(Record):
    """The content of seal.json."""

    contract_version: str
    algorithm: Literal["sha256"]
    files: dict[str, str]


def is_report(name: str) -> bool:
    """Return whether the file at this run-relative path is a report."""
    return name.startswith("report.") and "/" not in name


def is_evidence(name: str) -> bool:
    """Return whether the seal covers the file at this run-relative path."""
    return name not in _OUTSIDE and not is_report(name)


def list_files(directory: Path) -> list[str]:
    """Return the run-relative paths of all but folders. A link is listed, and never followed."""
    names = []
    for parent, folders, files in os.walk(directory):
        links = [folder for folder in folders if Path(parent, folder).is_symlink()]
        names += [Path(parent, name).relative_to(directory).as_posix() for name in files + links]
    return sorted(names)


def is_plain_file(path: Path) -> bool:
    """Return whether the path is a file, and no link."""
    return path.is_file() and not path.is_symlink()


def hash_file(path: Path) -> str:
    """Return a file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_seal(directory: Path) -> str:
    """Seal the directory, and return the seal's own digest."""
    files = {}
    for name in filter(is_evidence, list_files(directory)):
        path = directory / name
        if path.name.startswith(".") and name.endswith(PARTIAL):
            path.unlink()  # A killed process was writing it.
        elif is_plain_file(path):
            files[name] = hash_file(path)
    seal = {"contract_version": CONTRACT_VERSION, "algorithm": "sha256", "files": files}
    content = (json.dumps(seal, indent=2) + "\n").encode()
    replace_file(directory / SEAL, content)
    return hashlib.sha256(content).hexdigest()
