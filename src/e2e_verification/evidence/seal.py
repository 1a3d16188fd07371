"""seal.json: the SHA-256 of every evidence file."""

import hashlib
import json
import os
from collections.abc import Container
from pathlib import Path
from typing import Literal

from e2e_verification.evidence.files import LOCK, LOCK_HOLDER, LOG, PARTIAL, RUN, SEAL, WITHHELD, replace_file
from e2e_verification.evidence.journal.captures import STATE
from e2e_verification.evidence.journal.events import JOURNAL
from e2e_verification.evidence.records import CONTRACT_VERSION, Record

_OUTSIDE = (SEAL, LOCK, LOCK_HOLDER, WITHHELD, STATE, Path(STATE).with_suffix(".tmp").name)
OWN_NAMES = (RUN, LOG, JOURNAL, "steps", *_OUTSIDE)  # All that a run makes in its directory, but for reports.


class Seal(Record):
    """The content of seal.json."""

    contract_version: str
    algorithm: Literal["sha256"]
    files: dict[str, str]
    foreign: list[str] = []  # What else lay in the directory, which the seal does not cover.


def is_report(name: str) -> bool:
    """Return whether the file at this run-relative path is a report."""
    return name.startswith("report.") and "/" not in name


def is_evidence(name: str) -> bool:
    """Return whether the seal covers the file at this run-relative path."""
    return name not in _OUTSIDE and not is_report(name)


def foreign_names(directory: Path) -> list[str]:
    """Return the files and folders in a run directory that no run makes."""
    own = {*OWN_NAMES, *(f".{name}{PARTIAL}" for name in OWN_NAMES)}
    return sorted(path.name for path in directory.iterdir() if path.name not in own and not is_report(path.name))


def list_files(directory: Path, without: Container[str] = ()) -> list[str]:
    """Return the run-relative paths of all but folders. A link is listed, and never followed.

    `without` names files and folders at the top to leave out.
    """
    names = []
    for parent, folders, files in os.walk(directory):
        if Path(parent) == directory:
            folders[:], files[:] = ([name for name in each if name not in without] for each in (folders, files))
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
    files, foreign = {}, foreign_names(directory)
    for name in filter(is_evidence, list_files(directory, without=foreign)):
        path = directory / name
        if path.name.startswith(".") and name.endswith(PARTIAL):
            path.unlink()  # A killed process was writing it.
        elif is_plain_file(path):
            files[name] = hash_file(path)
    seal = {"contract_version": CONTRACT_VERSION, "algorithm": "sha256", "files": files, "foreign": foreign}
    content = (json.dumps(seal, indent=2) + "\n").encode()
    replace_file(directory / SEAL, content)
    return hashlib.sha256(content).hexdigest()
