"""Undoes one write: decides from the journal and from `find` which objects are to be removed."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace

from e2e_verification.checks.action import ActionResult
from e2e_verification.checks.cleanup.created import CreatedObject
from e2e_verification.checks.cleanup.ownership import Ownership
from e2e_verification.checks.cleanup.removal import CleanupResult, OwnershipUnknown, Removal, proven_gone
from e2e_verification.checks.controls import rest_on
from e2e_verification.checks.results import plain_row
from e2e_verification.checks.scenario_journal import ScenarioJournal
from e2e_verification.checks.scenario_state import Captures
from e2e_verification.checks.tasks import Task
from e2e_verification.documents.models.actions import Until
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import fill
from e2e_verification.drivers.clock import Stopwatch
from e2e_verification.drivers.errors import CHECK_ERRORS, reason_of
from e2e_verification.evidence.journal.events import Effect, EventKind
from e2e_verification.evidence.journal.replay import Write
from e2e_verification.evidence.records import CLEANUP_ROW, CheckRecord
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status

_INCOMPLETE = Reason(ReasonCode.CLEANUP_UNCONFIRMED, "its cleanup could not be completed")
_CANNOT_LOOK = Reason(
    ReasonCode.WRITE_IN_DOUBT, "its answer was lost or an error, and it has no cleanup to look for it with"
)
_CANNOT_UNDO = Reason(
    ReasonCode.RESIDUE, "it should have been refused, went through, and has no cleanup: undo it by hand"
)
_ID_REUSED = Reason(ReasonCode.CLEANUP_UNCONFIRMED, "`find` no longer sees it, and its id has gone to another object")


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
    ending = row.status
    if created:
        ids = {name: value for name, value in journal.captures_of(task).items() if name in created.ids}
        written = fill(created.remove.subject, {**task.bindings, **ids, "marker": journal.state.marker})
        row.subject, row.source, row.title = (
            (teardown and teardown.removal.sent) or written,
            str(created.cleanup.source),
            "",
        )
        row.sent_by = task.role_of(created.remove) if task.role_of(created.remove) != row.role else ""
    earlier = journal.state.rows.get((row.id, row.role))
    if earlier and earlier.status is Status.FAIL and result.status is not Status.FAIL:  # What was seen stands.
        later = "it was gone at a later attempt" if result.status.stands else f"at a later attempt, {result.reason}"
        row = earlier.model_copy(update={"notes": [later]})
    journal.state.keep(row)
    journal.save_rows()
    kind = EventKind.CLEAN if ending.stands else EventKind.RESIDUE
    journal.note(kind, task, status=ending, reason=str(result.reason or ""))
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
        self._journal = journal
        self._created = created
        self._write = write
        self._task = created.task
        self._find = created.cleanup.find
        self._captures = journal.captures_of(created.task)
        self._covered = journal.attempt.writes_covered_by(created.task.key)
        # The deadline of the last request that may have removed it already, and so freed its id for another object.
        deletions = [each.deadline for each in self._covered if each.may_have_happened and self._may_delete(each)]
        self._freed_by = max([*deletions, write.removal.deadline if write.removal else 0])
        self.removal = Removal(journal, created, write, id_may_be_free=bool(self._freed_by))

    def _may_delete(self, write: Write) -> bool:
        # No mutation has a method that says so, but one that `remove` repeats is a deletion.
        remove, state = self._created.remove, self._created.state
        tasks = next((user.tasks for user in state.users if user.key == write.intent.scenario), state.tasks)
        checks = [task.check for task in tasks if task.key == write.intent.check]
        sent, parts = (check.graphql for check in checks), (check.part_of for check in checks)
        repeats = remove.graphql and any(each and each.operations == remove.graphql.operations for each in sent)
        repeats = repeats or any(part and part.action == "delete" for part in parts)
        return write.intent.risk is Risk.DESTRUCTIVE or bool(repeats and self._created.ids)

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
        return ours if isinstance(ours, CleanupResult) else await self.removal.remove_all(ours)

    @property
    def _removal_failed(self) -> bool:
        answer = self._write.removal_answer
        return answer is not None and answer.status is Status.BLOCKED

    @property
    def _was_deleted(self) -> bool:
        """Whether a step's own deletion can stand for `remove`. Another request may only have put it in the bin."""
        same = (each.happened and each.intent.subject == self._created.remove.subject for each in self._covered)
        return bool(self._find) or any(same)

    async def _gone_already(self) -> CleanupResult | None:
        created, write = self._created, self._write
        ownership = Ownership.UNKNOWN
        if not created.lacks(self._captures, created.verify):
            on_its_way = write.removal is not None and write.removal_answer is None
            seen = await self._watch(self._freed_by if on_its_way else 0, for_clean=True)
            believed = not self._removal_failed if write.removal else write.persisted and self._was_deleted
            if seen.holds and believed:
                return proven_gone(seen)
            ownership = created.marks(self._captures).owner_of(seen.seen)
        # A search that lags would name an id that is another's by now.
        if self._find and ownership is not Ownership.OURS:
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
        created = self._created
        with suppress(*CHECK_ERRORS):  # The write's row says what is wrong with `find`.
            self.removal.found = (await created.find(self._captures, None)).items
        found = self.removal.found
        if found and not created.is_among(self._captures, found):
            return await self._tell_apart(found)
        return [self._captures, *(each for each in found if not created.is_among(each, [self._captures]))]

    async def _tell_apart(self, found: list[Captures]) -> list[Captures]:
        if ours := await self._created.tell_apart(self._captures, found):
            return ours
        raise OwnershipUnknown("its capture and `find` name different objects, and nothing shows which is ours")

    async def _searched_for(self, *, named: bool) -> list[Captures] | CleanupResult:
        write = self._write
        found = await self._created.find(self._captures, write.deadline)
        if found.items:
            self.removal.found = ours = found.items
            if named and not self._created.is_among(self._captures, ours):
                ours = await self._tell_apart(ours)
                if ours == [self._captures]:
                    return await self._at_its_id("`find` names another id, and `verify` does not show the marker")
            for item in ours:  # Before its id takes the place of the one that is known.
                self.removal.prove_ours(item, await self._created.read_back(item))
            self._journal.save_captures(self._task, ours[-1])  # A later process takes its going for that of all.
            if write.in_doubt:
                self._journal.outcome(self._task, Effect.ADOPTED)
            return ours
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
                return proven_gone(seen)
            raise OwnershipUnknown("`verify` sees nothing, but nothing confirms that it could")
        ownership = self._created.marks(self._captures).owner_of(seen.seen)
        if ownership is Ownership.OURS or self.removal.vouched_for:
            return [self._captures]
        if ownership is Ownership.SOMEONE_ELSES and none_found and self._freed_by:
            return CleanupResult(Status.REVIEW, _ID_REUSED)
        raise OwnershipUnknown(doubt)
