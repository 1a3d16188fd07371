"""Write files so that a crash leaves the old content or the new, and keep two processes out of one directory."""

import getpass
import os
import socket
import sys
from collections.abc import Iterable
from pathlib import Path

from e2e_verification.documents.errors import InvalidInput
from e2e_verification.evidence.names import LOCK

PARTIAL = ".partial"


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
