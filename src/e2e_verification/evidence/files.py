"""Names, writes and locks the files of a run directory."""

import errno
import getpass
import hashlib
import os
import re
import socket
import sys
import time
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from e2e_verification.documents.errors import InvalidInput

RUN = "run.json"
LOG = "run.log"
SEAL = "seal.json"
LOCK = ".lock"
LOCK_HOLDER = ".lock-holder"
WITHHELD = "withheld.json"
RESULT = "result.json"
CHECKS = "checks.jsonl"

_LONGEST = 80
_RESERVED_ON_WINDOWS = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)
PARTIAL = ".partial"
# On Windows, a file that a virus scanner has open cannot be replaced.
_PAUSES_FOR_SCANNERS = (0.01, 0.05, 0.2, 0.5, 1, 2)


def safe_name(name: str, taken: Container[str] = ()) -> str:
    """Return a file name that is valid everywhere and tells different names apart.

    `taken` holds names in lower case.
    """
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
    """Return the run-relative path of a step's files."""
    return f"steps/{safe_name(step_id)}"


class NoRun(InvalidInput):
    """A directory that should hold a run holds none."""

    def __init__(self, path: Path) -> None:
        self.problem = f"{path} holds no run: there is no {RUN} in it."
        super().__init__(f"{self.problem} Check --run-dir.")


def encode(text: str) -> bytes:
    """Return text as UTF-8. A lone surrogate becomes its escape, which in a JSON string is its JSON form."""
    return text.encode(errors="backslashreplace")


def is_disk_full(error: BaseException) -> bool:
    """Return whether an error says that the space, the inodes or the user's quota are used up."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def sync_to_drive(descriptor: int) -> None:
    """Return once a file's content would survive a loss of power."""
    if sys.platform == "darwin":  # There, fsync leaves the data in the drive's cache.
        import fcntl

        with suppress(OSError):  # Network file systems lack it.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def replace_file(path: Path, content: bytes | Iterable[bytes], *, sync: bool = True) -> None:
    """Write a file so that a crash leaves the old content or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}{PARTIAL}")
    try:
        partial.unlink(missing_ok=True)
        with partial.open("xb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            if sync:
                file.flush()
                sync_to_drive(file.fileno())
        for pause in _PAUSES_FOR_SCANNERS if sys.platform == "win32" else ():
            try:
                partial.replace(path)
                return
            except PermissionError:
                time.sleep(pause)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class DirectoryLock:
    """Keeps other processes out of a directory. The operating system releases it however the process ends."""

    def __init__(self, directory: Path) -> None:
        self._lock, self._holder = FileLock(directory / LOCK, blocking=False), directory / LOCK_HOLDER
        try:
            self._lock.acquire()
        except Timeout:
            holder = "another process"
            with suppress(OSError):
                holder = self._holder.read_text("utf-8", "replace") or holder
            raise InvalidInput(f"{directory} is in use by {holder}. Wait for it to end, or stop it.") from None
        name = f"pid {os.getpid()} (user {current_user()} on host {socket.gethostname()})"
        replace_file(self._holder, encode(name), sync=False)

    def release(self) -> None:
        """Let other processes in."""
        self._holder.unlink(missing_ok=True)
        self._lock.release()


def current_user() -> str:
    """Return the user's name, or the id of a container's user that has none."""
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return f"uid {os.getuid()}" if hasattr(os, "getuid") else "unknown"
