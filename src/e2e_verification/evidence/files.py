"""What the files of a run directory are called."""

import getpass
import hashlib
import os
import re
import socket
import sys
from collections.abc import Container, Iterable
from pathlib import Path

from e2e_verification.documents.errors import InvalidInput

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
PARTIAL = ".partial"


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


def encode(text: str) -> bytes:
    """A lone surrogate becomes its escape, which inside a JSON string is also its JSON form."""
    return text.encode(errors="backslashreplace")


def replace_file(path: Path, content: bytes | Iterable[bytes], *, sync: bool = True) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}{PARTIAL}")
    try:
        partial.unlink(missing_ok=True)
        with partial.open("xb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class DirectoryLock:
    """A lock that the operating system holds for us, and so releases however the process ends."""

    def __init__(self, directory: Path) -> None:
        self._descriptor = os.open(directory / LOCK, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            _lock(self._descriptor)
        except (BlockingIOError, PermissionError):
            holder = os.read(self._descriptor, 500).decode(errors="replace").strip() or "another process"
            os.close(self._descriptor)
            raise InvalidInput(f"{directory} is in use by {holder}. Wait for it to end, or stop it.") from None
        os.ftruncate(self._descriptor, 0)
        os.write(self._descriptor, encode(f"pid {os.getpid()} (user {_user()} on host {socket.gethostname()})\n"))

    def release(self) -> None:
        # The file stays: deleting it would let two later processes lock different files.
        os.ftruncate(self._descriptor, 0)
        os.close(self._descriptor)


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        # Locked bytes cannot be read there, so lock one beyond the holder's name.
        os.lseek(descriptor, 4096, os.SEEK_SET)
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        finally:
            os.lseek(descriptor, 0, os.SEEK_SET)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under an id that has no name.
        return "unknown"
