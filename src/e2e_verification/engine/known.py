"""`known`: failures that the team has decided to live with, for a time."""

from collections.abc import Iterable, Sequence
from datetime import date
from fnmatch import fnmatchcase

from e2e_verification.documents.profile import Known
from e2e_verification.evidence.records import CLEANUP_ROW, CheckRecord
from e2e_verification.evidence.status import Status


def excuse(rows: Iterable[CheckRecord], entries: Sequence[Known], today: date) -> None:
    for row in rows if entries else ():
        entry = _entry_for(row, entries) if row.status is Status.FAIL else None
        if entry is None:
            continue
        if entry.expires and entry.expires < today:
            row.notes = [*row.notes, f"known as {entry.reason}, but that expired on {entry.expires}"]
        else:
            row.status, row.functional_status, row.known = Status.REVIEW, Status.PASS, entry.reason


def mended(rows: Sequence[CheckRecord], entries: Sequence[Known]) -> list[str]:
    """A word for each entry whose checks all pass: left in place, it would hide the fault's return."""
    named = ((entry, [row for row in rows if _names(entry, row)]) for entry in entries)
    return [
        f"{entry.source}: the known failure of {entry.check} ({entry.reason}) passes now; remove the entry"
        for entry, its_rows in named
        if its_rows and all(row.status is Status.PASS for row in its_rows)
    ]


def _entry_for(row: CheckRecord, entries: Sequence[Known]) -> Known | None:
    # Test data that is left behind is never excused.
    return None if row.id.endswith(CLEANUP_ROW) else next((entry for entry in entries if _names(entry, row)), None)


def _names(entry: Known, row: CheckRecord) -> bool:
    named = entry.check in (row.id, row.scenario) or row.id.startswith(f"{entry.check}[")
    return (named or fnmatchcase(row.id, entry.check)) and (not entry.roles or row.role in entry.roles)
