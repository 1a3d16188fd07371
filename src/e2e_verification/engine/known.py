"""Applies `known`: the failures that a team lives with for a time."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from fnmatch import fnmatchcase

from e2e_verification.documents.models.profile import Known
from e2e_verification.evidence.records import CLEANUP_ROW, CheckRecord, UnexpectedPass
from e2e_verification.evidence.verdicts import ReasonCode, Status

_WILDCARD = re.compile(r"[*?\[]")


class KnownFailures:
    """A profile's entries of `known`."""

    def __init__(self, entries: Sequence[Known]) -> None:
        self._entries = entries
        # An entry can name only what starts as it does, so a row is not compared with hundreds of others.
        self._by_start: defaultdict[str, list[int]] = defaultdict(list)
        for position, entry in enumerate(entries):
            self._by_start[_WILDCARD.split(entry.check, maxsplit=1)[0]].append(position)
        self._lengths = {len(start) for start in self._by_start}

    def apply(self, rows: Sequence[CheckRecord], today: date) -> None:
        """Turn the failures that an entry names into REVIEW, unless it has expired."""
        # Test data that is left behind is never excused.
        for row in (row for row in rows if row.status is Status.FAIL and not row.id.endswith(CLEANUP_ROW)):
            for entry in (self._entries[position] for position in self._naming(row)[:1]):
                if entry.expires and entry.expires < today:
                    row.notes = [*row.notes, f"known as {entry.reason}, but that expired on {entry.expires}"]
                else:
                    _excuse(row, entry.reason)
        # A scenario's scan fails for its sightings alone.
        sightings = [row for row in rows if row.sighting and row.is_leak]
        if sightings and all(row.known for row in sightings):
            for row in rows:
                if row.is_a_scan and row.status is Status.FAIL and row.reason_code == ReasonCode.LEAK:
                    _excuse(row, sightings[0].known)

    def unexpected_passes(self, rows: Sequence[CheckRecord]) -> list[UnexpectedPass]:
        """Return a warning for each entry whose checks all pass: left in place, it would hide the fault's return."""
        statuses: defaultdict[int, set[Status]] = defaultdict(set)
        for row in rows if self._entries else ():
            for position in self._naming(row):
                statuses[position].add(row.status)
        passing = (self._entries[position] for position in sorted(statuses) if statuses[position] == {Status.PASS})
        return [
            UnexpectedPass(
                known=each.reason,
                warning=f"{each.source}: the known failure of {each.check} ({each.reason}) passes now; "
                "remove the entry",
            )
            for each in passing
        ]

    def _naming(self, row: CheckRecord) -> list[int]:
        """Return the positions of the entries that name a row, in order."""
        starts = {name[:length] for name in (row.id, row.scenario) for length in self._lengths}
        candidates = (position for start in starts for position in self._by_start.get(start, ()))
        return sorted(position for position in candidates if _names(self._entries[position], row))


def _names(entry: Known, row: CheckRecord) -> bool:
    named = entry.check in (row.id, row.scenario) or row.id.startswith(f"{entry.check}[")
    return (named or fnmatchcase(row.id, entry.check)) and (not entry.roles or row.role in entry.roles)


def _excuse(row: CheckRecord, reason: str) -> None:
    row.status, row.functional_status, row.known = Status.REVIEW, Status.PASS, reason
