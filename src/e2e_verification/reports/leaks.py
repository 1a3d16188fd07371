"""Who saw what kind of private thing, where; and how far the leak scans got."""

from typing import NamedTuple

from e2e_verification.documents.models.leaks.private import PRIVATE_ROW
from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.verdicts import ReasonCode, Status
from e2e_verification.reports.model import Concern, Entry, ReportModel
from e2e_verification.reports.wording import counted, kind_of


class ScanReach(NamedTuple):
    """How many addresses one scan searched, and what it says about the others."""

    entry: Entry
    summary: str
    notes: list[str]

    @classmethod
    def of(cls, entry: Entry) -> "ScanReach":
        """Read a scan's own row. The harness has its counts as what it observed, and a step as its first note."""
        summary, *notes = [*filter(None, [entry.check.observed, *entry.check.notes])] or [""]
        doubt = "" if entry.check.reason_code == ReasonCode.LEAK else entry.check.reason
        return cls(entry, summary, [*filter(None, [doubt]), *notes])

    @property
    def name(self) -> str:
        return f"{self.entry.step}: {self.entry.check.id}"

    @property
    def left_some_out(self) -> bool:
        return bool(self.entry.check.measurements.get("addresses_not_searched"))


class Leaks:
    """A run's sightings and scans. Nothing here holds a private text."""

    def __init__(self, model: ReportModel) -> None:
        self.found = [concern for concern in model.concerns if concern.first.check.sighting]
        self.excepted = [each for each in model.distinct_entries if each.check.sighting and each.check.sighting.meant]
        self.scans = [ScanReach.of(entry) for entry in model.entries if entry.check.is_a_scan]

    def __bool__(self) -> bool:
        return bool(self.found or self.excepted or self.scans)

    @property
    def headline(self) -> str:
        checks = [entry.check for concern in self.found for entry in concern.entries]
        leaks = sum(check.is_leak for check in checks)
        parts = [
            f"{counted(leaks, 'forbidden sighting') if leaks else 'no forbidden sighting'} of private data",
            counted(len(checks) - leaks, "open address") if len(checks) > leaks else "",
            f"{len(self.excepted):,} excepted" if self.excepted else "",
        ]
        return ", ".join(filter(None, parts))


def what_was_seen(check: CheckRecord) -> str:
    """Return the kind of thing that a sighting is of, with what makes it less than a failure."""
    if check.reason_code == ReasonCode.OPEN_ADDRESS:
        return f"an open address of the object that holds {kind_of(check)}, without that text"
    return kind_of(check) + (f" (known: {check.known})" if check.known else "")


def sighting_details(concern: Concern) -> list[tuple[str, str]]:
    """Return what there is to say about one role's sightings of one entry, as labels and texts."""
    check, places = concern.first.check, "\n".join(entry.check.subject for entry in concern.entries)
    pairs = [
        ("Saw", kind_of(check)) if check.is_leak else ("Reason", check.reason),
        ("At", places),
        ("Expected", check.expected),
        ("Known", check.known),
        ("Notes", "\n".join(check.notes)),
        ("Profile", check.source),
    ]
    return [pair for pair in pairs if pair[1]]


def looked_again(sighting: Entry, later: ReportModel) -> bool:
    """Say whether a later run would have made the same sighting. If not, its absence there shows nothing."""
    step, seen = sighting
    if seen.id.removeprefix(PRIVATE_ROW) in later.run.private_not_checked:
        return False
    checks = [
        check for name, check in later.entries if check.scenario == seen.scenario and (seen.scenario or name == step)
    ]
    scans = [check for check in checks if check.is_a_scan]
    if scans and not seen.scenario and not any(check.id == seen.id for check in checks):
        return False  # The harness has a row for each entry that it looked for.
    if any(each.status is not Status.PASS and each.reason_code != ReasonCode.LEAK for each in scans):
        return False
    cut_short = any(each.status is Status.BLOCKED or each.reason_code == ReasonCode.EARLIER_FAILURE for each in checks)
    return not cut_short and any(each.role == seen.role or each.is_a_scan for each in checks)
