"""One mutating check: prove the way clear, journal, send once, and prove that it took effect."""

import time
from contextlib import suppress
from functools import partial

from e2e_verification.checks.access.cell import cell_row, cell_verdict
from e2e_verification.checks.action import ActionContext, ActionResult
from e2e_verification.checks.cleanup.created import CreatedObject, describe_misses
from e2e_verification.checks.context import uninterrupted
from e2e_verification.checks.dispatch import UNPROVEN, execute, performer
from e2e_verification.checks.results import CHECK_ERRORS, downgrade, error_row, judged_row, plain_row, status_of
from e2e_verification.checks.scenario_journal import ScenarioJournal
from e2e_verification.checks.scenario_state import Captures
from e2e_verification.checks.tasks import Task, cleanup_actions
from e2e_verification.documents.models.actions import ActionKind
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.auth.session import Liveness
from e2e_verification.drivers.errors import Blocked, ConnectionLost
from e2e_verification.drivers.guard import Permit
from e2e_verification.evidence.journal.events import Effect, EventKind
from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.verdicts import Status

NO_CLEANUP = (
    "a write without `cleanup` is never sent; give it `remove` and `verify`, `covered_by`, "
    "or `none: REASON` to accept what it leaves"
)
_UNSEEN = (Status.REVIEW, "the write happened, but its answer was never seen")
_NOT_REFUSED = (Status.FAIL, "it should have been refused, but went through")


class InDoubt(Exception):
    """Nobody can tell whether a mutation happened. The scenario waits, fixtures and all, for `--resolve`."""


def lacks_cleanup(task: Task) -> bool:
    return task.risk.needs_cleanup and task.cleanup is None and not task.expects_refusal


async def refresh_session(task_acting: ActionContext, whose: str) -> None:
    """Log in again now if need be, so that a mutation is not spent on finding out."""
    session = task_acting.target.http_session(task_acting.role, whose)
    await session.ensure()
    generation = session.generation
    if session.whoami and await session.confirm(generation) is Liveness.DEAD:
        await session.renew(generation)


class Mutation:
    def __init__(self, diary: ScenarioJournal, task: Task, covered_by: str = "") -> None:
        self._diary = diary
        self._story = diary.story
        self._task = task
        self._covered_by = covered_by
        self._fixture = CreatedObject.of(diary.story, task)

    async def send(self) -> CheckRecord:
        try:
            await self._prepare()
        except CHECK_ERRORS as trouble:
            return self._story.keep(error_row(self._task, trouble))
        await uninterrupted(self._send_as_a_live_session())
        return await self.conclude()

    async def _prepare(self) -> None:
        task, fixture = self._task, self._fixture
        if lacks_cleanup(task):
            raise Blocked(NO_CLEANUP)
        cover = self._diary.attempt.writes.get(self._covered_by)
        if task.cleanup and task.cleanup.covered_by and not (cover and cover.open):
            raise Blocked(
                f"`covered_by` names {task.cleanup.covered_by}, which has no cleanup pending to undo this too"
            )
        identity = self._identity
        captures = {name: value for name, value in self._story.captures.items() if name not in identity}
        for action in cleanup_actions(task.cleanup):  # What could not be cleaned up is not written.
            acting = self._story.acting(task, action, captures)
            await performer(action.kind).ready(action, acting)
            for name in action.names() - identity - {"token"}:
                acting.scope(name)
        if fixture and not fixture.lacks(captures, fixture.verify) and not (seen := await fixture.look(captures)).holds:
            why = f"what is there is someone else's, and stays ({describe_misses(seen)})"
            raise Blocked(f"`verify` does not hold before the write: {why}")
        if task.check.kind is ActionKind.HTTP:
            await refresh_session(self._story.acting(task), task.check.session)
        self._diary.remember(task, captures)

    @property
    def _identity(self) -> set[str]:
        return self._fixture.identity if self._fixture else set(self._task.check.capture)

    async def _send_as_a_live_session(self) -> None:
        for last_try in (False, True):
            performed, row, effect = await self._send_once()
            session = performed.session if performed else None
            if performed is None or session is None or effect is not Effect.REFUSED:
                return
            try:
                liveness = await session.confirm(performed.generation)
                if liveness is Liveness.DEAD:
                    self._diary.outcome(self._task, Effect.NOT_DONE)
                    if last_try or self._task.check.kind is not ActionKind.HTTP:
                        raise Blocked("the session died, so the refusal proves nothing")
                    await session.renew(performed.generation)
                    continue
            except Blocked as trouble:
                row = error_row(self._task, trouble)
            else:
                if liveness is Liveness.UNKNOWN:
                    downgrade(row, Status.REVIEW, UNPROVEN)
            self._story.keep(row)
            return

    async def _send_once(self) -> tuple[ActionResult | None, CheckRecord, Effect]:
        task, diary = self._task, self._diary
        intent = diary.event(EventKind.INTENT, task)
        intent.subject, intent.covered_by = task.check.subject, self._covered_by
        intent.leaves = self._fixture is not None or (task.risk.needs_cleanup and task.cleanup is None)
        permit = Permit(frozenset({task.risk, *(task.risks & {Risk.DOWNLOAD})}), partial(diary.announce, intent))
        acting = self._story.acting(task, permit=permit)
        diary.own_writes.add(task.key)
        performed = None
        try:
            performed = await execute(task.check, acting)
            row = await self._judge(performed, acting)
        except CHECK_ERRORS as trouble:
            lost = isinstance(trouble, ConnectionLost) and permit.effect is Effect.UNKNOWN
            row = plain_row(task, Status.BLOCKED if lost else status_of(trouble), str(trouble))
        effect = self._effect_of(permit, row)
        # The row goes first: with an outcome on disk, a later process takes the row beside it as the answer.
        unconfirmed = effect is Effect.REFUSED and performed is not None and performed.session is not None
        self._story.keep(plain_row(task, Status.BLOCKED, "its refusal was never confirmed") if unconfirmed else row)
        diary.save_rows()
        if permit.tickets:
            diary.outcome(task, effect, time.time() if effect is Effect.PARTIAL else 0)
        return performed, row, effect

    def _effect_of(self, permit: Permit, row: CheckRecord) -> Effect:
        """What the wire saw, corrected where the check's own verdict knows better."""
        task, effect = self._task, permit.effect
        if not row.status.stands:
            return effect
        if task.expects_refusal:
            return Effect.REFUSED if effect is Effect.PARTIAL and task.cleanup is None else effect
        if effect is Effect.REFUSED and task.check.kind is ActionKind.HTTP and self._was_redirected:
            # A sign-up ends at the login page when it works, and so does any write of a dead session.
            if task.role is None or task.role.account is None:
                return Effect.DONE
            downgrade(row, Status.BLOCKED, "it was sent on to the login page, as a dead session would be")
            return Effect.UNKNOWN
        return effect

    @property
    def _was_redirected(self) -> bool:
        seen = self._story.last_seen
        return seen is not None and (seen.status or 0) < 400

    async def _judge(self, performed: ActionResult, acting: ActionContext) -> CheckRecord:
        task = self._task
        if isinstance(task.check, AccessRow):
            exists = performed.seen.status == 404 and await self._story.exists_for_an_insider(task, task.check)
            verdict = cell_verdict(task.check, performed, acting, exists=exists)
            for ticket in acting.permit.tickets if verdict.outcome == "refused" else ():
                ticket.effect = Effect.REFUSED if ticket.effect is Effect.DONE else ticket.effect
            return cell_row(task, performed, verdict, acting)
        found = self._story.capture_from(task, performed, acting)
        accepted = acting.permit.effect in (Effect.DONE, Effect.PARTIAL) or (performed.holds and self._was_redirected)
        if accepted:  # An error's body may hold an id of anything.
            self._diary.remember(task, {**self._diary.captures_of(task), **found})
        return judged_row(task, performed, self._story.target.redactor)

    async def settle(self) -> None:
        """Let `find` decide a write that is in doubt, if it can."""
        write, fixture = self._diary.write_of(self._task), self._fixture
        if not (write and write.in_doubt and fixture and fixture.cleanup.find) or self._task.risk is Risk.EXTERNAL_SEND:
            return
        captures = self._diary.captures_of(self._task)
        with suppress(*CHECK_ERRORS):
            found = await fixture.find(captures, write.deadline)
            if found.items:
                self._diary.remember(self._task, found.items[0])
                self._diary.outcome(self._task, Effect.ADOPTED)
            # A `find` that is written wrongly sees nothing either, so `verify` must agree if it can be asked.
            elif found.conclusive and (fixture.lacks(captures, fixture.verify) or (await fixture.look(captures)).holds):
                self._diary.outcome(self._task, Effect.NOT_DONE)

    def restore_captures(self) -> None:
        """Give later steps this write's captures. One that it lacks must not keep an earlier object's value."""
        known, identity = self._diary.captures_of(self._task), self._identity
        self._story.captures = {name: value for name, value in self._story.captures.items() if name not in identity}
        self._story.captures |= {name: known[name] for name in identity if name in known}

    async def conclude(self) -> CheckRecord:
        """From the outcome to the verdict; a later process starts here too. Raises InDoubt."""
        task, write = self._task, self._diary.write_of(self._task)
        row = self._story.row_of(task) or plain_row(task, Status.BLOCKED, "the process ended before its answer came")
        self._story.keep(row)
        if write and write.in_doubt and row.status is not Status.FAIL:
            await self.settle()
            if write.in_doubt:
                raise InDoubt
            if write.effect is Effect.NOT_DONE and not row.status.stands:
                downgrade(row, Status.FAIL if not row.observed else Status.BLOCKED, f"{row.reason}; nothing was stored")
        if write and write.effect is Effect.ADOPTED and row.status is not Status.FAIL:
            row = self._story.keep(plain_row(task, *(_NOT_REFUSED if task.expects_refusal else _UNSEEN)))
        if write and write.happened:
            self.restore_captures()
            await self._prove(row)
        elif self._fixture and write is None and row.status.stands and not task.expects_refusal:
            downgrade(row, Status.FAIL, "it sent nothing that mutates; if a GET writes here, say so under `risks`")
        return row

    async def _prove(self, row: CheckRecord) -> None:
        task, fixture = self._task, self._fixture
        if task.cleanup and task.cleanup.none:
            downgrade(row, Status.REVIEW, f"not cleaned up: {task.cleanup.none}")
        if fixture is None:
            return
        try:
            captures = await self._identified(fixture)
            if (await fixture.look(captures, wait_for_clean=False)).holds:
                why = "nothing was stored, or `verify` cannot tell the difference"
                downgrade(row, Status.FAIL, f"the write was accepted, but `verify` still sees the clean state: {why}")
            else:
                self._diary.note(EventKind.PERSISTED, task)
        except CHECK_ERRORS as trouble:
            downgrade(row, status_of(trouble), f"the write could not be proven: {trouble}")

    async def _identified(self, fixture: CreatedObject) -> Captures:
        captures, write = self._diary.captures_of(self._task), self._diary.write_of(self._task)
        if write and fixture.cleanup.find and set(fixture.cleanup.find.capture) - set(captures):
            for found in (await fixture.find(captures, write.deadline)).items[:1]:
                self._diary.remember(self._task, captures := found)
                self.restore_captures()
        return captures
