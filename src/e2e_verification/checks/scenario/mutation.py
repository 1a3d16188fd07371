"""One mutating check: prove the way clear, journal, send once, and prove that it took effect."""

import time
from contextlib import suppress

from e2e_verification.checks.access.changes import ChangeWatch, Look
from e2e_verification.checks.access.write_refusal import sent_with
from e2e_verification.checks.access.writing import judge_written_cell
from e2e_verification.checks.action import ActionContext, ActionResult
from e2e_verification.checks.cleanup.created import CreatedObject, describe_misses
from e2e_verification.checks.cleanup.ownership import Ownership
from e2e_verification.checks.cleanup.stored import prove_stored
from e2e_verification.checks.context import uninterrupted
from e2e_verification.checks.controls import downgrade, rest_on
from e2e_verification.checks.dispatch import check_ready, execute, refresh_session
from e2e_verification.checks.logged_in import SESSION_DIED, prove_logged_in
from e2e_verification.checks.results import TaskResult, error_row, judged_row, plain_row
from e2e_verification.checks.scenario_journal import ScenarioJournal
from e2e_verification.checks.tasks import Task
from e2e_verification.documents.models.action_kinds import HTTP
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.errors import CHECK_ERRORS, Blocked, ConnectionLost, reason_of, verdict_of
from e2e_verification.drivers.permit import Permit
from e2e_verification.evidence.journal.events import Effect, Event, EventKind
from e2e_verification.evidence.journal.replay import Write
from e2e_verification.evidence.records import AccessCell, CheckRecord
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status, Verdict
from e2e_verification.expect.observation import Observation

NO_CLEANUP = Reason(
    ReasonCode.NO_CLEANUP,
    "a write without `cleanup` is never sent; give it `remove` and `verify`, `covered_by`, "
    "or `none: REASON` to accept what it leaves",
)
_UNSEEN = Verdict(Status.REVIEW, Reason(ReasonCode.ANSWER_UNSEEN, "the write happened, but its answer was never seen"))
_NOT_REFUSED = Verdict(Status.FAIL, Reason(ReasonCode.LEAK, "it should have been refused, but went through"))
_CHANGED = Verdict(Status.FAIL, Reason(ReasonCode.LEAK, "it was answered with a refusal, but it changed something"))
_UNCONFIRMED = Reason(ReasonCode.INTERRUPTED, "its refusal was never confirmed")
_NO_ANSWER = Reason(ReasonCode.INTERRUPTED, "the process ended before its answer came")
_SENT_TO_LOGIN = Reason(ReasonCode.SESSION_LOST, "it was sent on to the login page, as a dead session would be")
_NO_MUTATION = Reason(
    ReasonCode.WRITE_NOT_STORED, "it sent nothing that mutates; if a GET writes here, say so under `risks`"
)


class WriteInDoubt(Exception):
    """Nobody can tell whether a mutation happened. The scenario waits, with its test data, for `--resolve`."""

    def __init__(self, seen: Observation | None = None) -> None:
        self.seen = seen  # The answer, if there was one, such as a server error.


def lacks_cleanup(task: Task) -> bool:
    """Return whether a task would leave something behind, and does not say how to remove it."""
    return task.risk.needs_cleanup and task.cleanup is None and not task.expects_refusal


class Mutation:
    """One task that writes: has it carried out at most once, and decides from the journal what became of it."""

    def __init__(self, journal: ScenarioJournal, task: Task, covered_by: str = "") -> None:
        self._journal = journal
        self._state = journal.state
        self._task = task
        self._covered_by = covered_by
        self._created = CreatedObject.of(journal.state, task)
        is_watched = task.expects_refusal or task.confirms
        self._watch = ChangeWatch(journal.state, task, self._created) if is_watched else None

    async def send(self) -> TaskResult:
        """Send the write unless it could not be cleaned up, and judge it. Raises WriteInDoubt."""
        try:
            await self._prepare()
        except CHECK_ERRORS as error:
            return TaskResult(self._state.keep(error_row(self._task, error)))
        result = await uninterrupted(self._send_as_a_live_session())
        return await self.conclude(result.seen if result else None)

    async def _prepare(self) -> None:
        task, created = self._task, self._created
        if lacks_cleanup(task):
            raise Blocked(NO_CLEANUP)
        cover = self._journal.attempt.cover_named(self._covered_by)
        if task.cleanup and task.cleanup.covered_by and not (cover and cover.open):
            wording = "`covered_by` names {cover}, which has no cleanup pending to undo this too"
            raise Blocked(Reason(ReasonCode.NO_CLEANUP, wording, cover=task.cleanup.covered_by))
        identity = self._identity
        captures = {name: value for name, value in self._state.captures.items() if name not in identity}
        for action in task.further_actions:  # What could not be cleaned up is not written.
            context = self._state.action_context(task, action, captures)
            await check_ready(action, context)
            for name in action.names() - identity - {"token"}:
                context.scope(name)
        if (
            created
            and not created.lacks(captures, created.verify)
            and not (seen := await created.read_back(captures)).holds
        ):
            wording = "`verify` does not hold before the write: what is there is someone else's, and stays ({misses})"
            raise Blocked(Reason(ReasonCode.OWNERSHIP_UNKNOWN, wording, misses=describe_misses(seen)))
        if self._watch:
            await self._watch.begin(captures)
        await refresh_session(task.check, self._state.action_context(task))
        self._journal.save_captures(task, captures)

    @property
    def _identity(self) -> set[str]:
        return self._created.identity if self._created else set(self._task.check.capture)

    async def _send_as_a_live_session(self) -> ActionResult | None:
        """Send it, and once more only if a session that turns out to be dead was refused."""
        for last_try in (False, True):
            result, row, effect = await self._send_once()
            if result is None or result.session is None or effect is not Effect.REFUSED:
                return result
            is_kept = self._state.action_context(self._task).keeps_session
            control = None if is_kept else await prove_logged_in(result.session)
            if control is SESSION_DIED:
                self._journal.outcome(self._task, Effect.NOT_DONE)
                if not last_try and self._task.check.kind is HTTP:
                    try:
                        await result.session.renew()
                        continue
                    except Blocked as error:
                        control = verdict_of(error)
            if isinstance(control, Verdict) and not control.status.stands:
                row = plain_row(self._task, *control)
            rest_on(self._state.keep(row), control)
            if row.status.stands and self._task.check.kind is HTTP and not self._task.must_be_refused:
                self._state.await_success(row, result)
            break
        return result

    async def _send_once(self) -> tuple[ActionResult | None, CheckRecord, Effect]:
        task, journal = self._task, self._journal
        permit = Permit(frozenset({task.risk, *(task.risks & {Risk.DOWNLOAD})}))
        context = self._state.action_context(task, permit=permit)
        journal.own_writes.add(task.key)
        result, look = None, Look()
        try:
            # Made only when the request is ready, since its CSRF token may have been fetched just before.
            permit.record_intent = lambda ticket: journal.announce(self._intent(context), ticket)
            result = await execute(task.check, context)
            if self._watch and permit.tickets:
                look = await self._watch.look(context.scope.with_fallback({"token": ""}))
            row = await self._judge(result, context, look)
        except CHECK_ERRORS as error:
            lost = isinstance(error, ConnectionLost) and permit.effect is Effect.UNKNOWN
            row = plain_row(task, Status.BLOCKED, reason_of(error)) if lost else error_row(task, error)
        effect = self._corrected(permit.effect, result, row) if result and row.status.stands else permit.effect
        if look.changed and effect is not Effect.DONE:  # The answer said otherwise, and so names no object either.
            effect = Effect.DONE if task.confirms and row.status.stands else Effect.ADOPTED
        # The row goes first: with an outcome on disk, a later process takes the row beside it as the answer.
        unconfirmed = effect is Effect.REFUSED and result is not None and result.session is not None
        self._state.keep(plain_row(task, Status.BLOCKED, _UNCONFIRMED) if unconfirmed else row)
        journal.save_rows()
        if permit.tickets:
            journal.outcome(task, effect, time.time() if effect is Effect.PARTIAL else 0)
        return result, row, effect

    def _intent(self, context: ActionContext) -> Event:
        task = self._task
        without_cleanup = task.risk.needs_cleanup and task.cleanup is None and not self._covered_by
        return self._journal.event(
            EventKind.INTENT,
            task,
            subject=task.check.subject,
            covered_by=self._covered_by,
            leaves=self._created is not None or without_cleanup,
            sent_with=sent_with(task.check, context, self._state.tasks),
            must_be_refused=task.expects_refusal,
        )

    def _corrected(self, effect: Effect, result: ActionResult, row: CheckRecord) -> Effect:
        """Return the effect to journal for a check that holds, which may know better than the sender did."""
        task = self._task
        if task.expects_refusal:
            return Effect.REFUSED if effect is Effect.PARTIAL and task.cleanup is None else effect
        if effect is Effect.REFUSED and task.check.kind is HTTP and _is_no_error(result):
            # A sign-up ends at the login page when it works, and so does any write of a dead session.
            if task.role is None or task.role.account is None:
                return Effect.DONE
            downgrade(row, Status.BLOCKED, _SENT_TO_LOGIN)
            return Effect.UNKNOWN
        return effect

    async def _judge(self, result: ActionResult, context: ActionContext, look: Look) -> CheckRecord:
        task = self._task
        found = self._state.capture_from(task, result, context)
        if isinstance(task.check, AccessRow):
            assert self._watch is not None
            row = await judge_written_cell(self._state, task, result, context, self._watch, look)
        else:
            result.controls += look.controls
            row = judged_row(task, result, self._state.target.redactor)
            if look.changed and row.reason_code != ReasonCode.LEAK:
                row.set_verdict(*(_NOT_REFUSED if row.status is Status.FAIL else _CHANGED))
        accepted = context.permit.effect in (Effect.DONE, Effect.PARTIAL) or (result.holds and _is_no_error(result))
        if accepted:  # An error's body may hold an id of anything.
            self._journal.save_captures(task, {**self._journal.captures_of(task), **found})
        return row

    async def settle(self) -> None:
        """Let `find` decide a write that is in doubt, if it can."""
        write, created = self._journal.write_of(self._task), self._created
        if not (write and write.in_doubt and created and created.cleanup.find) or self._task.risk is Risk.EXTERNAL_SEND:
            return
        captures = self._journal.captures_of(self._task)
        with suppress(*CHECK_ERRORS):
            found = await created.find(captures, write.deadline)
            if found.items:
                self._journal.save_captures(self._task, found.items[0])
                self._journal.outcome(self._task, Effect.ADOPTED)
            # A `find` that is written wrongly sees nothing either, so `verify` must agree if it can be asked.
            elif found.conclusive and (
                created.lacks(captures, created.verify) or (await created.read_back(captures)).holds
            ):
                self._journal.outcome(self._task, Effect.NOT_DONE)

    def _restore_captures(self) -> None:
        """Give later steps this write's captures. One that it lacks must not keep an earlier object's value."""
        known, identity = self._journal.captures_of(self._task), self._identity
        self._state.captures = {name: value for name, value in self._state.captures.items() if name not in identity}
        self._state.captures |= {name: known[name] for name in identity if name in known}

    async def conclude(self, seen: Observation | None = None) -> TaskResult:
        """Go from the journaled outcome to the verdict; a later process starts here too. Raises WriteInDoubt."""
        task, write = self._task, self._journal.write_of(self._task)
        row = self._state.row_of(task) or plain_row(task, Status.BLOCKED, _NO_ANSWER)
        self._state.keep(row)
        if write and write.in_doubt and row.status is not Status.FAIL:
            await self.settle()
            if write.in_doubt:
                raise WriteInDoubt(seen)
            if write.effect is Effect.NOT_DONE and not row.status.stands:
                downgrade(
                    row,
                    Status.FAIL if not row.observed else Status.BLOCKED,
                    row.cause.within("{cause}; nothing was stored"),
                )
        if write and write.effect is Effect.ADOPTED and row.status is not Status.FAIL:
            row = self._state.keep(plain_row(task, *(_NOT_REFUSED if task.expects_refusal else _UNSEEN)))
        if write and write.happened:
            await self._prove(row, write)
            self._restore_captures()
        elif self._created and write is None and row.status.stands and not task.expects_refusal:
            downgrade(row, Status.FAIL, _NO_MUTATION)
        return TaskResult(row, seen)

    async def _prove(self, row: CheckRecord, write: Write) -> None:
        task, created = self._task, self._created
        if task.cleanup and task.cleanup.none and not task.must_be_refused:
            downgrade(row, Status.REVIEW, Reason(ReasonCode.NO_CLEANUP, "not cleaned up: {why}", why=task.cleanup.none))
        if created is None:
            return
        try:
            if not (task.must_be_refused and row.status.stands) or await self._has_leaked(created, row):
                await prove_stored(self._journal, created, write, row)
        except CHECK_ERRORS as error:
            downgrade(row, verdict_of(error).status, reason_of(error).within("the write could not be proven: {cause}"))

    async def _has_leaked(self, created: CreatedObject, row: CheckRecord) -> bool:
        """Fail a cell whose redirect leads to an object with the marker. Any other is left to the row's `confirm`."""
        captures = self._journal.captures_of(self._task)
        if created.lacks(captures, created.verify) or await created.owner_at(captures) is not Ownership.OURS:
            return False
        row.set_verdict(*_NOT_REFUSED)
        row.access = AccessCell(allowed=False, outcome="through")
        return True


def _is_no_error(result: ActionResult) -> bool:
    return (result.seen.status or 0) < 400 and result.failure is None
