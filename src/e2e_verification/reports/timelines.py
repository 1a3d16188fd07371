"""Each scenario as a timeline of writes, proofs and cleanup, made from the journal and its rows."""

from dataclasses import dataclass, field
from enum import StrEnum

from e2e_verification.evidence.journal.events import Effect, Event, EventKind
from e2e_verification.evidence.records import CLEANUP_ROW, CheckRecord
from e2e_verification.evidence.verdicts import Status, worst
from e2e_verification.reports.model import ReportModel, with_marker

_UNANSWERED = "Its answer was never seen."
_REMOVALS = {False: "The target answered.", True: "The target refused it, or failed."}
_EFFECTS = {
    Effect.DONE: (Status.PASS, "The target accepted it."),
    Effect.REFUSED: (Status.SKIP, "The target refused it."),
    Effect.NOT_SENT: (Status.SKIP, "It was not sent."),
    Effect.UNKNOWN: (Status.BLOCKED, "Its answer was lost or a server error, so it may have been stored."),
    Effect.PARTIAL: (Status.BLOCKED, "The program ended badly, and may have done part of its work."),
    Effect.ADOPTED: (Status.REVIEW, "It took effect, though its answer was never seen."),
    Effect.NOT_DONE: (Status.SKIP, "It turned out not to have happened."),
}


class TimelineStage(StrEnum):
    """What an entry of a timeline is about."""

    CHECK = "Check"
    WRITE = "Write"
    PROOF = "Proof"
    SEEN = "Seen"
    STOPPED = "Stopped"
    RERUN = "Rerun"
    CLEANUP = "Cleanup"
    REMOVE = "Remove"
    CLEAN = "Clean"
    RESIDUE = "Residue"


_OF_CLEANUP = (TimelineStage.CLEANUP, TimelineStage.REMOVE, TimelineStage.CLEAN, TimelineStage.RESIDUE)


@dataclass(slots=True)
class TimelineEntry:
    """One thing that happened in a scenario."""

    stage: TimelineStage
    check: str
    status: Status
    text: str
    subject: str = ""
    role: str = ""
    at: float = 0
    answered: bool = False


@dataclass
class Timeline:
    """What happened in one scenario, in order."""

    step: str
    scenario: str
    marker: str = ""
    status: Status = Status.BLOCKED  # Until rows say otherwise: a killed scenario has none.
    is_of_a_resource: bool = False
    entries: list[TimelineEntry] = field(default_factory=list)


def timelines(model: ReportModel) -> list[Timeline]:
    """Return a timeline for each scenario, and for each probe that writes."""
    events: dict[tuple[str, str], list[Event]] = {}
    for event in model.stored.events:
        events.setdefault((event.step, event.scenario), []).append(event)
    keys_by_scenario: dict[tuple[str, str], list[str]] = {}
    for step, key in events:
        keys_by_scenario.setdefault((step, key.rpartition("@")[0]), []).append(key)
    rows: dict[tuple[str, str], list[CheckRecord]] = {}
    for step, check in model.entries:
        # A probe that writes is a scenario of one step.
        name = check.scenario or check.id.removesuffix(CLEANUP_ROW)
        own = [key for key in _journal_keys(name, check.role) if (step, key) in events]
        for key in own or (keys_by_scenario.get((step, name), [name]) if check.scenario else []):
            rows.setdefault((step, key), []).append(check)
    return [_timeline(*key, events.get(key, []), rows.get(key, [])) for key in {**rows, **events}]


def _timeline(step: str, scenario: str, events: list[Event], rows: list[CheckRecord]) -> Timeline:
    timeline = Timeline(step, scenario, is_of_a_resource=any(row.resource for row in rows))
    by_id: dict[str, list[CheckRecord]] = {}
    for row in rows:
        for key in _journal_keys(row.id, row.role):
            by_id.setdefault(key, []).append(row)
    latest: dict[tuple[TimelineStage, str], TimelineEntry] = {}
    for event in events:
        if event.kind is EventKind.STARTED:
            if timeline.marker:
                timeline.entries.append(
                    TimelineEntry(TimelineStage.RERUN, "", Status.SKIP, "Begun again, under a new marker.")
                )
            timeline.marker = event.marker
            latest.clear()
        elif entry := _entry_for(event, latest, by_id):
            entry.at, entry.subject = event.at, with_marker(entry.subject, timeline.marker)
            latest[entry.stage, event.check] = entry
            timeline.entries.append(entry)
    _show_what_was_sent(latest, rows)
    told = {entry.check for entry in timeline.entries}
    ended = {entry.check for entry in timeline.entries if entry.stage in (TimelineStage.CLEAN, TimelineStage.RESIDUE)}
    for row in rows:
        seen = ended if row.id.endswith(CLEANUP_ROW) else told
        if not row.sighting and seen.isdisjoint(_journal_keys(row.id.removesuffix(CLEANUP_ROW), row.role)):
            timeline.entries.append(_from_row(row))
    _add_sightings(timeline.entries, rows)
    if rows:
        unfinished = events and not any(event.kind is EventKind.FINISHED for event in events)
        timeline.status = worst([*(row.status for row in rows), Status.BLOCKED if unfinished else Status.SKIP])
    return timeline


def _add_sightings(entries: list[TimelineEntry], rows: list[CheckRecord]) -> None:
    # The journal does not say when they were made. After the cleanup, they would read as if it had failed.
    place = len(entries)
    while place and entries[place - 1].stage in _OF_CLEANUP:
        place -= 1
    entries[place:place] = [
        TimelineEntry(TimelineStage.SEEN, row.id, row.status, row.reason or row.sighting.meant, row.subject, row.role)
        for row in rows
        if row.sighting
    ]


def _show_what_was_sent(latest: dict[tuple[TimelineStage, str], TimelineEntry], rows: list[CheckRecord]) -> None:
    # The journal holds no values, but the rows of the latest attempt do.
    for row in rows:
        stage = TimelineStage.REMOVE if row.id.endswith(CLEANUP_ROW) else TimelineStage.WRITE
        for key in _journal_keys(row.id.removesuffix(CLEANUP_ROW), row.role):
            if (entry := latest.get((stage, key))) and "${" in entry.subject and row.subject:
                entry.subject = row.subject


def _journal_keys(check: str, role: str) -> tuple[str, str]:
    # The journal adds the role to the id of a scenario, and of a check that several roles run.
    return check, f"{check}@{role}"


def _entry_for(
    event: Event, latest: dict[tuple[TimelineStage, str], TimelineEntry], rows: dict[str, list[CheckRecord]]
) -> TimelineEntry | None:
    """Return the entry that an event begins; None if it only completes an earlier one."""
    write, removal = latest.get((TimelineStage.WRITE, event.check)), latest.get((TimelineStage.REMOVE, event.check))
    if event.kind is EventKind.INTENT and write and not write.answered:
        return None  # A page sends several requests for one action, and they share an outcome.
    if event.kind is EventKind.OUTCOME and write and event.effect:
        write.status, write.text, write.answered = *_EFFECTS[event.effect], True
    elif event.kind is EventKind.REMOVED and removal:
        removal.status, removal.text = (
            event.status or Status.PASS,
            event.reason or _REMOVALS[event.status is Status.BLOCKED],
        )
    elif event.kind is EventKind.VERDICT and event.status:
        own = [row for row in rows.get(event.check, []) if row.status is event.status]
        reason = event.reason or (own[0].reason if own else "")
        if not write:
            subject, role = (own[0].subject, own[0].role) if own else (event.subject, event.role)
            return TimelineEntry(TimelineStage.CHECK, event.check, event.status, reason, subject, role)
        write.status, write.text, write.answered = event.status, reason or write.text, write.answered or bool(reason)
    elif event.kind in _BEGINNINGS:
        stage, status, text = _BEGINNINGS[event.kind]
        return TimelineEntry(
            stage, event.check, event.status or status, event.reason or text, event.subject, event.role
        )
    return None


_BEGINNINGS = {
    EventKind.INTENT: (TimelineStage.WRITE, Status.BLOCKED, _UNANSWERED),
    EventKind.PERSISTED: (TimelineStage.PROOF, Status.PASS, "A read showed that it was stored."),
    EventKind.INTERRUPTED: (
        TimelineStage.STOPPED,
        Status.BLOCKED,
        "The scenario could not go on, and was rolled back.",
    ),
    EventKind.REMOVE: (TimelineStage.REMOVE, Status.BLOCKED, _UNANSWERED),
    EventKind.CLEAN: (TimelineStage.CLEAN, Status.PASS, "Proven gone."),
    EventKind.RESIDUE: (TimelineStage.RESIDUE, Status.BLOCKED, "It may still be there."),
}


def _from_row(row: CheckRecord) -> TimelineEntry:
    if row.id.endswith(CLEANUP_ROW):
        stage = TimelineStage.CLEANUP
    else:
        stage = TimelineStage.WRITE if row.risk.mutates else TimelineStage.CHECK
    return TimelineEntry(stage, row.id, row.status, row.reason, row.subject, row.role)
