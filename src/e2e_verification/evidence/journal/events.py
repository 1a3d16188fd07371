"""The entries of journal.jsonl. They hold no bodies and no values."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from pydantic import ValidationError

from e2e_verification.documents.errors import InvalidInput
from e2e_verification.documents.risk import Risk
from e2e_verification.evidence.files import replace_file, sync_to_drive
from e2e_verification.evidence.records import Record
from e2e_verification.evidence.verdicts import Status

JOURNAL = "journal.jsonl"


class EventKind(StrEnum):
    """What an entry of the journal says."""

    STARTED = "started"  # A mutating scenario begins, under a new marker.
    USES = "uses"  # It relies on the writes of the fixture whose key is in `subject`.
    INTENT = "intent"  # A mutating request is about to be sent.
    OUTCOME = "outcome"  # What became of it: `effect`.
    PERSISTED = "persisted"  # `verify` saw the write.
    SEARCHED = "searched"  # The `find` in `subject` looked for a write that succeeded; `status` is PASS if it saw it.
    VERDICT = "verdict"  # A check's `status`.
    INTERRUPTED = "interrupted"  # The scenario cannot go on, and is rolled back.
    CLEANUP = "cleanup"  # From here on, only cleanup.
    REMOVE = "remove"  # A removal is about to be sent.
    REMOVED = "removed"  # What became of it: `effect`; `status` is BLOCKED after a refusal or an error.
    CLEAN = "clean"  # Proven gone.
    RESIDUE = "residue"  # It remains (FAIL) or may remain (BLOCKED).
    FINISHED = "finished"


class Effect(StrEnum):
    """What became of a mutation."""

    DONE = "done"
    REFUSED = "refused"
    NOT_SENT = "not-sent"
    UNKNOWN = "unknown"  # The answer was lost, or was a server error.
    PARTIAL = "partial"  # A program ended badly, and may have done some of its work.
    ADOPTED = "adopted"  # Done, as `find` or the operator says; the answer was never seen.
    NOT_DONE = "not-done"  # Not done, as `find` or the operator says.


class Event(Record):
    """One line of the journal."""

    kind: EventKind
    at: float = 0  # Unix time.
    step: str
    scenario: str
    marker: str = ""
    check: str = ""
    role: str = ""
    subject: str = ""  # As the document wrote it.
    risk: Risk | None = None
    leaves: bool = False  # Whether the write leaves something that cleanup must account for.
    covered_by: str = ""
    sent_with: list[str] = []  # The origin, and the names of the credentials and CSRF tokens that go with it.
    must_be_refused: bool = False
    deadline: float = 0  # Unix time after which the request is no longer on its way.
    effect: Effect | None = None
    status: Status | None = None
    reason: str = ""


class JournalUnwritable(Exception):
    """The journal or state.json cannot be written, so nothing more may be sent."""


def read_events(run_path: Path) -> list[Event]:
    """Return the journal's entries.

    A last line without its line break was torn by a crash, and what it announced was never sent.
    """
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


class JournalFile:
    """Appends to journal.jsonl."""

    def __init__(self, run_path: Path) -> None:
        self._path = run_path / JOURNAL
        self._path.touch()
        self._length = self._path.read_bytes().rfind(b"\n") + 1
        self._named_on_disk = False

    def append(self, event: Event) -> None:
        """Put an event on disk, or raise JournalUnwritable."""
        event.at = round(time.time(), 3)
        line = _line_of(event)
        try:
            with self._path.open("r+b") as file:
                file.truncate(self._length)  # Drops a torn line, whether a crash or a full disk left it.
                file.seek(self._length)
                file.write(line)
                file.flush()
                sync_to_drive(file.fileno())
            if not self._named_on_disk:
                sync_directory(self._path.parent)
                self._named_on_disk = True
        except OSError as error:
            with suppress(OSError):  # Else a later process may read an entry that this one did not act on.
                os.truncate(self._path, self._length)
            raise JournalUnwritable(f"{self._path} cannot be written ({error.strerror}), so nothing is sent") from None
        self._length += len(line)

    def rewrite(self, events: Sequence[Event]) -> None:
        """Put these events in place of all that were appended, in one step."""
        content = b"".join(map(_line_of, events))
        replace_file(self._path, content)
        self._length, self._named_on_disk = len(content), False


def _line_of(event: Event) -> bytes:
    return event.model_dump_json(exclude_defaults=True).encode() + b"\n"


def sync_directory(path: Path) -> None:
    """Make a new file's name survive a power cut. Windows has no such call, and does not need it."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            sync_to_drive(descriptor)
        finally:
            os.close(descriptor)
