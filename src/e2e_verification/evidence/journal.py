"""The write-ahead journal: an event is on disk before what it announces is sent."""

import os
import time
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from e2e_verification.documents.errors import InvalidInput
from e2e_verification.evidence.events import Event

JOURNAL = "journal.jsonl"


class JournalUnwritable(Exception):
    pass


def read_events(run_path: Path) -> list[Event]:
    """A last line without its line break was torn by a crash; what it announced was never sent."""
    path = run_path / JOURNAL
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    events = []
    for number, line in enumerate(lines, 1):
        try:
            events.append(Event.model_validate_json(line))
        except ValidationError:
            raise InvalidInput(
                f"{path}:{number}: this entry is damaged, so nobody can tell what was sent; "
                "restore the file, or remove the run's test data with `cleanup --workflow W --stale 0s`"
            ) from None
    return events


class Journal:
    def __init__(self, run_path: Path) -> None:
        self._path = run_path / JOURNAL
        self._path.touch()
        self._length = self._path.read_bytes().rfind(b"\n") + 1
        self._named_on_disk = False

    def append(self, event: Event) -> None:
        event.at = round(time.time(), 3)
        line = event.model_dump_json(exclude_defaults=True).encode() + b"\n"
        try:
            with self._path.open("r+b") as file:
                file.truncate(self._length)  # Drops a torn line, whether a crash or a full disk left it.
                file.seek(self._length)
                file.write(line)
                file.flush()
                os.fsync(file.fileno())
            if not self._named_on_disk:
                sync_directory(self._path.parent)
                self._named_on_disk = True
        except OSError as error:
            with suppress(OSError):  # Else a later process may read an entry that this one did not act on.
                os.truncate(self._path, self._length)
            raise JournalUnwritable(f"{self._path} cannot be written ({error.strerror}), so nothing is sent") from None
        self._length += len(line)


def sync_directory(path: Path) -> None:
    """Make a new file's name survive a power cut. Windows has no such call, and does not need it."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
