"""Removes one object: shows that it is ours, sends `remove`, and shows that it is gone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from e2e_verification.checks.action import ActionResult
from e2e_verification.checks.cleanup.created import USUAL, CreatedObject, describe_misses
from e2e_verification.checks.cleanup.ownership import Ownership
from e2e_verification.checks.controls import ControlResult, unproven
from e2e_verification.checks.dispatch import execute, refresh_session
from e2e_verification.checks.scenario_journal import ScenarioJournal
from e2e_verification.checks.scenario_state import Captures
from e2e_verification.drivers.errors import CHECK_ERRORS
from e2e_verification.drivers.permit import Permit
from e2e_verification.evidence.journal.events import Effect, EventKind
from e2e_verification.evidence.journal.replay import Write
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status, worst

_BEARS_MARKER = (Ownership.OURS, Ownership.MENTIONS_MARKER)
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


class Removal:
    """Sends the `remove` of one write, for each object that may be what it made."""

    def __init__(self, journal: ScenarioJournal, created: CreatedObject, write: Write, *, id_may_be_free: bool) -> None:
        self.sent = ""  # The subject of the last `remove` that was answered.
        self.found: list[Captures] = []  # What `find` names now.
        self.vouched_for = journal.vouched_for(created.task)
        self._journal = journal
        self._created = created
        self._write = write
        self._task = created.task
        self._find = created.cleanup.find
        self._id_may_be_free = id_may_be_free

    async def remove_all(self, ours: list[Captures]) -> CleanupResult:
        """Remove each object, and return the gravest ending."""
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
            return proven_gone(seen, self._prove_verify_sees(None))
        before = await self._just_before(captures)
        if (
            before
            and before.holds
            and self._write.persisted
            and self._owner_of(before, captures) is Ownership.SOMEONE_ELSES
        ):
            return proven_gone(before)  # It has gone, and its id with it.
        controls = [self.prove_ours(captures, before), self._prove_verify_sees(before)]
        # If `verify` held already, only the answer can show that `remove` did anything.
        complaint = await self._send(captures, must_succeed=bool(before and before.holds) and not self._id_may_be_free)
        seen = await created.read_back(captures, wait_for_clean=True)
        if not seen.holds:
            detail = "; ".join(filter(None, (complaint, f"`verify` {describe_misses(seen)}", *seen.notes)))
            return CleanupResult(Status.FAIL, Reason(ReasonCode.RESIDUE, "it is still there after `remove`"), detail)
        if complaint:
            return CleanupResult(Status.BLOCKED, _REMOVE_FAILED, complaint)
        return proven_gone(seen, *controls)

    async def _just_before(self, captures: Captures) -> ActionResult | None:
        """Return what `verify` sees just before `remove`; None if it cannot be read, and the id needs no check."""
        try:
            return await self._created.read_back(captures, until=self._created.verify.until or USUAL)
        except CHECK_ERRORS:
            if self._ids_were_refused or self._id_may_be_free or self._task.key not in self._journal.own_writes:
                raise
            return None

    @property
    def _ids_were_refused(self) -> bool:
        """Whether the look right after the write found that its captures name another object."""
        row = self._journal.state.row_of(self._task)
        return row is not None and row.reason_code == ReasonCode.OWNERSHIP_UNKNOWN

    def _owner_of(self, seen: ActionResult | None, captures: Captures) -> Ownership:
        return self._created.marks(captures).owner_of(seen.seen) if seen else Ownership.UNKNOWN

    def prove_ours(self, captures: Captures, seen: ActionResult | None) -> ControlResult:
        """Return what shows the object to be ours. Raises OwnershipUnknown if it is shown to be someone else's."""
        created, owned = self._created, self._created.cleanup.owned
        is_marked = bool(created.marks(captures).values)
        ownership = self._owner_of(seen, captures)
        # The operator sees the object, but not whether the id that was captured is its id.
        vouched_for = self.vouched_for and (self._write.persisted or ownership is not Ownership.SOMEONE_ELSES)
        if not (vouched_for or ownership in _BEARS_MARKER or self.found) and self._ids_may_be_a_refusals():
            raise OwnershipUnknown("its id comes from an answer that may be a refusal, so nothing was removed")
        if ownership is Ownership.UNKNOWN and self._ids_were_refused and not (vouched_for or self.found):
            raise OwnershipUnknown("nothing at its id bears the marker, so that was left alone")
        if vouched_for or not is_marked or (not created.ids and (owned or "marker" in created.remove.names())):
            return created.control(owned) if owned else None
        if ownership is Ownership.SOMEONE_ELSES and not (seen and seen.holds and not created.ids):
            raise OwnershipUnknown("what `verify` sees at its id does not bear the marker, so it was left alone")
        if ownership in _BEARS_MARKER:
            return created.control(created.verify)
        if self._find and created.is_among(captures, self.found):
            return created.control(self._find)
        if owned or not created.ids or (seen and seen.holds):
            return created.control(owned) if owned else None
        return _ONLY_BY_ID

    def _ids_may_be_a_refusals(self) -> bool:
        """Return whether the ids were captured from a write that must be refused, and was not seen to leak."""
        row = self._journal.state.row_of(self._task)
        is_leak = row is not None and row.reason_code == ReasonCode.LEAK
        return self._task.must_be_refused and bool(self._created.ids) and not is_leak

    def _prove_verify_sees(self, before: ActionResult | None) -> ControlResult:
        """Return the control of a clean `verify`: it did not hold while the write was there."""
        if self._write.persisted or (before and not before.holds):
            return self._created.control(self._created.verify)
        return _NEVER_SEEN if self._write.happened else None

    async def _send(self, captures: Captures, *, must_succeed: bool, last_try: bool = False) -> str:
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
        failed |= must_succeed and status >= 400 and status not in (404, 410)
        failed |= status < 400 and result.failure is not None and not result.failure.finds_nothing
        journal.note(EventKind.REMOVED, task, status=Status.BLOCKED if failed else Status.PASS, effect=permit.effect)
        if result.refused and not last_try and result.session and await result.session.renew_if_dead():
            return await self._send(captures, must_succeed=must_succeed, last_try=True)
        got = result.failure.describe(with_message=True) if result.failure and status < 400 else f"status {status}"
        return f"`remove` got {got}" if failed else str(result.blocked or "")


def proven_gone(seen: ActionResult, *controls: ControlResult) -> CleanupResult:
    """Return the ending for a `verify` that holds."""
    return CleanupResult(Status.PASS, controls=[*controls, *seen.controls])
