"""Shows, right after a write that succeeded, that it was stored and that its cleanup will meet the right object."""

import time

from e2e_verification.checks.cleanup.created import CreatedObject
from e2e_verification.checks.cleanup.ownership import Ownership
from e2e_verification.checks.controls import downgrade, rest_on, unproven
from e2e_verification.checks.scenario_journal import ScenarioJournal
from e2e_verification.checks.scenario_state import Captures
from e2e_verification.drivers.errors import CHECK_ERRORS, reason_of
from e2e_verification.evidence.journal.events import EventKind
from e2e_verification.evidence.journal.replay import Write
from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status

_STILL_CLEAN = Reason(
    ReasonCode.WRITE_NOT_STORED,
    "the write was accepted, but `verify` still sees the clean state: "
    "nothing was stored, or `verify` cannot tell the difference",
)
_MISSED = "`find` does not see what this write made, so it could not find it after a crash either"
_ANOTHER_OBJECT = "{ids} names another object than the one that this write made, {sign}; correct the capture"


async def prove_stored(journal: ScenarioJournal, created: CreatedObject, write: Write, row: CheckRecord) -> None:
    """Try `find` and `verify` on what is known to be there, and lower the write's row for each that fails."""
    task, captures = created.task, journal.captures_of(created.task)
    found = await _try_find(journal, created, write, row) if created.cleanup.find else []
    if found and created.cleanup.find and set(created.cleanup.find.capture) - set(captures):
        journal.save_captures(task, captures := found[0])
    if found and not created.is_among(captures, found):
        ours = await created.tell_apart(captures, found)
        if captures not in ours:
            _refuse_ids(created, row, "as `find` shows")
            journal.save_captures(task, ours[0] if ours else captures)
            return
        if len(ours) == 1:
            _note_search(journal, created, Status.REVIEW)
            rest_on(row, unproven("`find` gives another id than that of what this write made", "correct its `capture`"))
    seen = await created.read_back(captures, wait_for_clean=False)
    if task.key in journal.own_writes:
        journal.state.stored_as[task.key] = created.marks(captures).as_stored(seen.seen)
    ownership = Ownership.UNKNOWN if seen.holds else created.marks(captures).owner_of(seen.seen)
    if ownership is Ownership.SOMEONE_ELSES and created.ids:
        _refuse_ids(created, row, "since `verify` shows another value where the marker went")
    elif ownership is Ownership.UNKNOWN and not (seen.holds or found) and created.must_show_the_marker:
        _refuse_ids(created, row, "or else `read` shows none of its canaries, and needs a `proof`")
    elif seen.holds:
        downgrade(row, Status.FAIL, _STILL_CLEAN)
    else:
        journal.note(EventKind.PERSISTED, task)


async def _try_find(journal: ScenarioJournal, created: CreatedObject, write: Write, row: CheckRecord) -> list[Captures]:
    find, captures = created.cleanup.find, journal.captures_of(created.task)
    assert find is not None
    needs_ids = bool(set(find.capture) - set(captures))
    try:
        found = await created.find(captures, write.deadline if needs_ids else time.time())
        items, cause = found.items, found.gap.reason if found.gap else None
    except CHECK_ERRORS as error:
        if needs_ids:
            raise
        items, cause = [], reason_of(error)
    _note_search(journal, created, Status.PASS if items else Status.REVIEW)
    if not items:
        remedy = "correct its request or `match`, or give it more `settle_seconds`"
        rest_on(row, unproven(_MISSED, "{cause}", cause=cause or remedy))
    return items


def _note_search(journal: ScenarioJournal, created: CreatedObject, status: Status) -> None:
    assert created.cleanup.find is not None
    journal.note(EventKind.SEARCHED, created.task, subject=created.cleanup.find.subject, status=status)


def _refuse_ids(created: CreatedObject, row: CheckRecord, sign: str) -> None:
    """Stop the scenario, whose later steps would change someone else's object."""
    ids = ", ".join(f"${{{name}}}" for name in sorted(created.ids))
    downgrade(row, Status.BLOCKED, Reason(ReasonCode.OWNERSHIP_UNKNOWN, _ANOTHER_OBJECT, ids=ids, sign=sign))
