"""Undoes one write: removes only what is ours, and proves it gone."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from e2e_verification.checks.action import ActionResult
from e2e_verification.checks.cleanup.created import USUAL, CreatedObject, describe_misses
from e2e_verification.checks.controls.ownership import Ownership
from e2e_verification.checks.controls.rule import ControlResult, rest_on, unproven
from e2e_verification.checks.dispatch import execute, refresh_session
from e2e_verification.checks.results import plain_row
from e2e_verification.checks.scenario_journal import ScenarioJournal
from e2e_verification.checks.scenario_state import Captures
from e2e_verification.checks.tasks import Task
from e2e_verification.documents.models.actions import Until
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import fill
from e2e_verification.drivers.clock import Stopwatch
from e2e_verification.drivers.errors import CHECK_ERRORS, reason_of
from e2e_verification.drivers.permit import Permit
from e2e_verification.evidence.journal.events import Effect, EventKind
from e2e_verification.evidence.journal.replay import Write
from e2e_verification.evidence.records import CLEANUP_ROW, CheckRecord
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status, worst

_INCOMPLETE = Reason(ReasonCode.CLEANUP_UNCONFIRMED, "its cleanup could not be completed")
_CANNOT_LOOK = Reason(
    ReasonCode.WRITE_IN_DOUBT, "its answer was lost or an error, and it has no cleanup to look for it with"
)
_CANNOT_UNDO = Reason(
    ReasonCode.RESIDUE, "it should have been refused, went through, and has no cleanup: undo it by hand"
)
_ID_REUSED = Reason(ReasonCode.CLEANUP_UNCONFIRMED, "`find` no longer sees it, and its id has gone to another object")
_NOT_OWNED = Reason(ReasonCode.OWNERSHIP_UNKNOWN, "`owned` does not hold, so it was left alone")
_REMOVE_FAILED = Reason(
    ReasonCode.CLEANUP_UNCONFIRMED, "`verify` sees nothing, but `remove` failed, so that is unconfirmed"
)
_ONLY_BY_ID = unproven(
    "it was removed by its id alone, since no answer shows the marker",
    "give the cleanup a `find`, or an `owned` that reads the marker back",
)
_NEVER_SEEN = unproven(
    "`verify` never saw the write, so it cannot show that it is gone", "correct its request or its `expect`"
)


@dataclass(frozen=True)
class CleanupResult:
    """How the cleanup of one write ended."""

    status: Status
    reason: Reason | None = None  # Goes into the journal, so it holds nothing that the target said.
    detail: str = ""
    controls: Sequence[ControlResult] = ()


class OwnershipUnknown(Exception):
    """Removing could hit what is not ours, so a person must look."""

    def __init__(self, why: str, detail: str = "") -> None:
        self.why, self.detail = why, detail


async def clean_up(journal: ScenarioJournal, task: Task, write: Write) -> CheckRecord:
    """Journal how the write ends, and give its cleanup's row. One that fails never stops the others."""
    created = CreatedObject.of(journal.state, task)
    watch, teardown = Stopwatch(), None
    try:
        teardown = _Teardown(journal, created, write) if created else None
        result = await teardown.run() if teardown else _without_cleanup(write)
    except OwnershipUnknown as doubt:
        result = CleanupResult(Status.BLOCKED, Reason(ReasonCode.OWNERSHIP_UNKNOWN, doubt.why), doubt.detail)
    except Exception as error:
        result = CleanupResult(Status.BLOCKED, _INCOMPLETE, str(reason_of(error)))
    row = plain_row(replace(task, id=task.id + CLEANUP_ROW), result.status, result.reason)
    row.expected, row.observed = "the test data is gone", result.detail
    row.elapsed_ms = watch.elapsed_ms
    rest_on(row, *result.controls)
    if created:
        written = fill(created.remove.subject, {**task.bindings, "marker": journal.state.marker})
        row.subject, row.source, row.title = (teardown and teardown.sent) or written, str(created.cleanup.source), ""
    earlier = journal.state.rows.get((row.id, row.role))
    if earlier and earlier.status is Status.FAIL and result.status is not Status.FAIL:  # What was seen stands.
        later = "it was gone at a later attempt" if result.status.stands else f"at a later attempt, {result.reason}"
        row = earlier.model_copy(update={"notes": [later]})
    journal.state.keep(row)
    journal.save_rows()
    kind = EventKind.CLEAN if result.status.stands else EventKind.RESIDUE
    journal.note(kind, task, status=result.status, reason=str(result.reason or ""))
    return row


def _without_cleanup(write: Write) -> CleanupResult:
    if write.in_doubt:
        return CleanupResult(Status.BLOCKED, _CANNOT_LOOK)
    return CleanupResult(Status.FAIL, _CANNOT_UNDO)


async def _sleep_until(moment: float) -> None:
    await asyncio.sleep(max(0, moment - time.time()))


class _Teardown:
    """Removes what one write made, in whichever state an earlier process left it."""

    def __init__(self, journal: ScenarioJournal, created: CreatedObject, write: Write) -> None:
        self.sent = ""  # The subject of the last `remove` that was answered.
        self._journal = journal
        self._created = created
        self._write = write
        self._task = created.task
        self._find = created.cleanup.find
        self._captures = journal.captures_of(created.task)
        self._covered = [each for each in journal.attempt.writes.values() if each.intent.covered_by == created.task.key]
        self._found: list[Captures] = []  # What `find` names now.
        self._vouched_for = journal.vouched_for(created.task)
        # The deadline of the last request that may have removed it already, and so freed its id for another object.
        deletions = [
            each.deadline for each in self._covered if each.intent.risk is Risk.DESTRUCTIVE and each.may_have_happened
        ]
        self._freed_by = max([*deletions, write.removal.deadline if write.removal else 0])

    async def run(self) -> CleanupResult:
        # A change that is still on its way would land after the restore.
        await _sleep_until(max((each.deadline for each in self._covered if each.in_doubt), default=0))
        if self._freed_by and (gone := await self._gone_already()):
            return gone
        removal, answer = self._write.removal, self._write.removal_answer
        declined = answer is not None and answer.effect in (Effect.REFUSED, Effect.NOT_SENT)
        if removal and removal.risk is Risk.EXTERNAL_SEND and not declined:
            raise OwnershipUnknown(
                "its removal sends something outside and may have been sent, so it is not sent again"
            )
        ours = await self._ours()
        return ours if isinstance(ours, CleanupResult) else await self._remove_all(ours)

    @property
    def _removal_failed(self) -> bool:
        answer = self._write.removal_answer
        return answer is not None and answer.status is Status.BLOCKED

    async def _gone_already(self) -> CleanupResult | None:
        created, write = self._created, self._write
        ownership = Ownership.UNKNOWN
        if not created.lacks(self._captures, created.verify):
            on_its_way = write.removal is not None and write.removal_answer is None
            seen = await self._watch(self._freed_by if on_its_way else 0, for_clean=True)
            believed = not self._removal_failed if write.removal else bool(self._find and write.persisted)
            if seen.holds and believed:
                return _clean(seen)
            ownership = created.marks(self._captures).owner_of(seen.seen)
        if (
            self._find and ownership is not Ownership.OURS
        ):  # A search that lags would name an id that is another's by now.
            await _sleep_until(self._freed_by + float(self._find.settle_seconds or 0))
        return None

    async def _watch(self, moment: float, *, for_clean: bool) -> ActionResult:
        until = Until.model_construct(timeout_seconds=max(0, moment - time.time()))
        return await self._created.read_back(self._captures, wait_for_clean=for_clean, until=until)

    async def _ours(self) -> list[Captures] | CleanupResult:
        """Return one set of captures for each object to remove, or the proof that there is none."""
        created, write = self._created, self._write
        named = not created.lacks(self._captures, created.remove, created.verify, created.cleanup.owned)
        own = self._task.key in self._journal.own_writes
        if self._find:
            was_given = named and own and write.effect is Effect.DONE and not self._freed_by
            return await (self._given_and_found() if was_given else self._searched_for(named=named))
        if not named:
            raise OwnershipUnknown("the id of what it made is unknown, and its cleanup has no `find`")
        if write.in_doubt:
            if (await self._watch(write.deadline, for_clean=False)).holds:
                raise OwnershipUnknown(
                    "its answer was lost or an error; `verify` sees nothing, but it may yet be stored"
                )
            self._journal.outcome(self._task, Effect.ADOPTED)
        if created.ids and not (own or created.cleanup.owned):
            return await self._at_its_id("its id may have gone to another object, and its cleanup has no `find`")
        return [self._captures]

    async def _given_and_found(self) -> list[Captures]:
        """Return the object whose id this process was given, or those that `find` names in its place."""
        with suppress(*CHECK_ERRORS):  # The write's row says what is wrong with `find`.
            self._found = (await self._created.find(self._captures, None)).items
        if not self._found or self._created.is_among(self._captures, self._found):
            return [
                self._captures,
                *(each for each in self._found if not self._created.is_among(each, [self._captures])),
            ]
        return self._found

    async def _searched_for(self, *, named: bool) -> list[Captures] | CleanupResult:
        write = self._write
        found = await self._created.find(self._captures, write.deadline)
        if found.items:
            self._found = found.items
            for item in found.items:  # Before its id takes the place of the one that is known.
                self._prove_ours(item, await self._created.read_back(item))
            self._journal.save_captures(self._task, found.items[-1])  # A later process takes its going for that of all.
            if write.in_doubt:
                self._journal.outcome(self._task, Effect.ADOPTED)
            return found.items
        if not found.conclusive and (write.in_doubt or not named):
            detail = str(found.gap.reason) if found.gap else "it needs `settle_seconds`"
            raise OwnershipUnknown("`find` sees nothing, but that proves nothing", detail)
        if not named:
            reason = Reason(ReasonCode.NOTHING_TO_DO, "`find` proves that nothing is there")
            return CleanupResult(
                Status.PASS, reason, controls=[self._created.control(self._find)] if self._find else []
            )
        return await self._at_its_id("`find` does not see it, yet `verify` sees something", none_found=found.conclusive)

    async def _at_its_id(self, doubt: str, *, none_found: bool = False) -> list[Captures] | CleanupResult:
        """Return the object at an id that no search vouches for, if `verify` shows it to be ours."""
        seen = await self._created.read_back(self._captures)
        if seen.holds:
            if none_found or (self._write.persisted and not self._removal_failed):
                return _clean(seen)
            raise OwnershipUnknown("`verify` sees nothing, but nothing confirms that it could")
        ownership = self._created.marks(self._captures).owner_of(seen.seen)
        if ownership is Ownership.OURS or self._vouched_for:
            return [self._captures]
        if ownership is Ownership.SOMEONE_ELSES and none_found and self._freed_by:
            return CleanupResult(Status.REVIEW, _ID_REUSED)
        raise OwnershipUnknown(doubt)

    async def _remove_all(self, ours: list[Captures]) -> CleanupResult:
        endings: list[CleanupResult] = []
        for captures in ours:
            endings.append(await self._remove(captures))
            if not endings[-1].status.stands:
                self._journal.save_captures(self._task, captures)
        gravest = worst(ending.status for ending in endings)
        return next(ending for ending in endings if ending.status is gravest)

    async def _remove(self, captures: Captures) -> CleanupResult:
        created = self._created
        if not await created.is_owned(captures):
            seen = await created.read_back(captures)
            if not seen.holds:
                return CleanupResult(Status.BLOCKED, _NOT_OWNED)
            return _clean(seen, self._prove_verify_sees(None))
        before = await self._just_before(captures)
        if (
            before
            and before.holds
            and self._write.persisted
            and self._owner_of(before, captures) is Ownership.SOMEONE_ELSES
        ):
            return _clean(before)  # It has gone, and its id with it.
        controls = [self._prove_ours(captures, before), self._prove_verify_sees(before)]
        complaint = await self._send(captures)
        seen = await created.read_back(captures, wait_for_clean=True)
        if not seen.holds:
            detail = "; ".join(filter(None, (complaint, f"`verify` {describe_misses(seen)}", *seen.notes)))
            return CleanupResult(Status.FAIL, Reason(ReasonCode.RESIDUE, "it is still there after `remove`"), detail)
        if complaint:
            return CleanupResult(Status.BLOCKED, _REMOVE_FAILED, complaint)
        return _clean(seen, *controls)

    async def _just_before(self, captures: Captures) -> ActionResult | None:
        """Return what `verify` sees just before `remove`; None if it cannot be read, and the id needs no check."""
        try:
            return await self._created.read_back(captures, until=self._created.verify.until or USUAL)
        except CHECK_ERRORS:
            row = self._journal.state.row_of(self._task)
            mistaken = row is not None and row.reason_code == ReasonCode.OWNERSHIP_UNKNOWN
            if mistaken or self._freed_by or self._task.key not in self._journal.own_writes:
                raise
            return None

    def _owner_of(self, seen: ActionResult | None, captures: Captures) -> Ownership:
        return self._created.marks(captures).owner_of(seen.seen) if seen else Ownership.UNKNOWN

    def _prove_ours(self, captures: Captures, seen: ActionResult | None) -> ControlResult:
        """Return what shows the object to be ours. Raises OwnershipUnknown if it is shown to be someone else's."""
        created, owned = self._created, self._created.cleanup.owned
        is_marked = bool(created.marks(captures).values)
        ownership = self._owner_of(seen, captures)
        # The operator sees the object, but not whether the id that was captured is its id.
        vouched_for = self._vouched_for and (self._write.persisted or ownership is not Ownership.SOMEONE_ELSES)
        if vouched_for or not is_marked or (not created.ids and (owned or "marker" in created.remove.names())):
            return created.control(owned) if owned else None
        if ownership is Ownership.SOMEONE_ELSES and not (seen and seen.holds and not created.ids):
            raise OwnershipUnknown("what `verify` sees at its id does not bear the marker, so it was left alone")
        if ownership in (Ownership.OURS, Ownership.MENTIONS_MARKER):
            return created.control(created.verify)
        if self._find and created.is_among(captures, self._found):
            return created.control(self._find)
        if owned or not created.ids or (seen and seen.holds):
            return created.control(owned) if owned else None
        return _ONLY_BY_ID

    def _prove_verify_sees(self, before: ActionResult | None) -> ControlResult:
        """Return the control of a clean `verify`: it did not hold while the write was there."""
        if self._write.persisted or (before and not before.holds):
            return self._created.control(self._created.verify)
        return _NEVER_SEEN if self._write.happened else None

    async def _send(self, captures: Captures, *, last_try: bool = False) -> str:
        """Send `remove`, and return what was wrong with its answer, if that casts doubt on a clean `verify`."""
        task, journal, remove = self._task, self._journal, self._created.remove
        event = journal.event(EventKind.REMOVE, task, subject=remove.subject, role=task.role_of(remove))
        permit = Permit(task.risks, partial(journal.announce, event), undoing=True)
        context = self._created.action_context(remove, captures, permit)
        await refresh_session(remove, context)
        try:
            result = await execute(remove, context)
        except CHECK_ERRORS:
            if permit.effect is not Effect.NOT_SENT:
                return ""  # The answer was lost; `verify` decides.
            if permit.tickets:
                journal.note(EventKind.REMOVED, task, status=Status.BLOCKED, effect=permit.effect)
            raise
        self.sent, status = result.subject, result.seen.status or 0
        failed = status in (401, 403, 429) or status >= 500 or (result.refused and status < 400)
        journal.note(EventKind.REMOVED, task, status=Status.BLOCKED if failed else Status.PASS, effect=permit.effect)
        if result.refused and not last_try and result.session and await result.session.renew_if_dead():
            return await self._send(captures, last_try=True)
        return f"`remove` got status {status}" if failed else str(result.blocked or "")


def _clean(seen: ActionResult, *controls: ControlResult) -> CleanupResult:
    return CleanupResult(Status.PASS, controls=[*controls, *seen.controls])
