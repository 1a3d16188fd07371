"""Runs a scenario that writes: starts or resumes it, and cleans up whatever happens."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence

from e2e_verification.checks.access.write_refusal import prove_refused_writes
from e2e_verification.checks.cleanup.teardown import clean_up
from e2e_verification.checks.context import uninterrupted
from e2e_verification.checks.controls import downgrade
from e2e_verification.checks.job import Job
from e2e_verification.checks.results import plain_row
from e2e_verification.checks.scenario.mutation import WriteInDoubt
from e2e_verification.checks.scenario.runner import ScenarioRunner
from e2e_verification.checks.scenario_journal import ScenarioJournal
from e2e_verification.checks.scenario_state import ScenarioState
from e2e_verification.checks.tasks import Task
from e2e_verification.drivers.errors import CHECK_ERRORS, verdict_of
from e2e_verification.evidence.journal.events import EventKind, JournalUnwritable
from e2e_verification.evidence.journal.replay import Attempt
from e2e_verification.evidence.records import CLEANUP_ROW
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status

_IN_DOUBT = (
    "nobody can tell whether this was carried out: "
    "look at the target, then resume with --resolve {key}=done or --resolve {key}=not-done"
)
_ROLLED_BACK = "the scenario was cut off and rolled back; start it again with --rerun {step}{repeats}"


class MutatingRunner(ScenarioRunner, ABC):
    """Journals a scenario, and tears it down. A subclass says what going forward means: a document's steps, or code."""

    def __init__(self, job: Job, state: ScenarioState) -> None:
        super().__init__(job, state)
        self.journal = ScenarioJournal(state, job.key)

    @abstractmethod
    async def go_forward(self) -> None:
        """Do the scenario's work, or the rest of it. Raises WriteInDoubt to wait for the operator."""

    def known_tasks(self) -> Sequence[Task]:
        """Return the tasks known so far, which include every write in the journal."""
        return self.job.tasks

    def can_continue(self) -> bool:
        """Return whether this process can take over where an earlier one was cut off."""
        return False

    @staticmethod
    def is_bound_by(earlier: Attempt) -> bool:
        """Return whether an earlier attempt is to be taken up, and not simply begun again."""
        return earlier.sent or (earlier.rests_on_writes and earlier.cleanup_begun)

    async def _run(self) -> None:
        earlier, step = self.journal.earlier, self.state.step
        if earlier and self.is_bound_by(earlier):
            self.journal.pick_up()
            told_to_stop = step.restart or step.cleanup_only
            if not (earlier.cleanup_begun or earlier.interrupted or told_to_stop) and self.can_continue():
                await self._go_forward_and_tear_down()
                return
            await self._tear_down(cut_off=True)
            if not (step.restart and earlier.settled):
                return
        if not step.cleanup_only:
            self.journal.begin()
            await self._go_forward_and_tear_down()

    async def _go_forward_and_tear_down(self) -> None:
        try:
            await self.go_forward()
            await self._prove_refusals()
        except WriteInDoubt:
            prove_refused_writes(self.journal, self.known_tasks())  # For this process's report; it is not stored.
            self._ask_about_doubts()
            return
        except asyncio.CancelledError:
            status, reason = self.state.step.cut_short()
            if status is Status.FAIL:
                self._mark_unfinished(status, reason)
            await self._tear_down(cut_off=status is not Status.FAIL)
            raise
        except (Exception, SystemExit) as error:
            # Kept with the scenario's rows, where a later process finds it.
            if not isinstance(error, (*CHECK_ERRORS, JournalUnwritable, OSError)):
                self.state.keep(self.job.row(*verdict_of(error)))
            await self._tear_down(cut_off=True)
            raise
        await self._end()

    async def _end(self) -> None:
        """Do what follows the last step that was reached."""
        await self._tear_down(cut_off=False)

    async def _tear_down(self, *, cut_off: bool) -> None:
        with self.state.step.outside_deadline():
            await uninterrupted(self._clean_up(cut_off=cut_off))

    async def _clean_up(self, *, cut_off: bool) -> None:
        journal, attempt = self.journal, self.journal.attempt
        if cut_off and attempt.rests_on_writes and not (attempt.cleanup_begun or attempt.interrupted):
            journal.note(EventKind.INTERRUPTED)
        if attempt.interrupted:
            sends = ", ".join(attempt.external_sends)
            repeats = sends and f"; that repeats the external send {sends}"
            reason = Reason(ReasonCode.INTERRUPTED, _ROLLED_BACK, step=self.state.step.step_id, repeats=repeats)
            self._mark_unfinished(Status.BLOCKED, reason)
        if not attempt.cleanup_begun:
            prove_refused_writes(journal, self.known_tasks())
        self._close_resolved()
        journal.save_rows()
        if not attempt.cleanup_begun:
            journal.note(EventKind.CLEANUP)
        by_key = {task.key: task for task in self.known_tasks()}
        for write in reversed(attempt.open_writes):
            if task := by_key.get(write.intent.check):
                self.state.forget_logins(failures_only=True)  # The cleanup before may have let a role in again.
                await clean_up(journal, task, write)
        self.state.forget_logins()
        self._ask_about_doubts()
        journal.finish()

    def _close_resolved(self) -> None:
        """Turn a BLOCKED cleanup into REVIEW once the operator has said that nothing is there."""
        for key, write in self.journal.attempt.writes.items():
            role = write.intent.role
            row = self.state.rows.get((key.removesuffix(f"@{role}") + CLEANUP_ROW, role))
            if row and row.status is Status.BLOCKED and not write.open:
                row.set_verdict(
                    Status.REVIEW, Reason(ReasonCode.CLEANUP_UNCONFIRMED, "the operator says that nothing is left")
                )

    def _mark_unfinished(self, status: Status, reason: Reason) -> None:
        task = next((task for task in self.known_tasks() if self.journal.verdict_of(task) is None), None)
        if row := self.state.row_of(task) if task else self.state.rows.get((self.job.id, self.job.role)):
            downgrade(row, status, reason)
        else:
            self.state.keep(plain_row(task, status, reason) if task else self.job.row(status, reason))

    def _ask_about_doubts(self) -> None:
        attempt = self.journal.attempt
        # What has gone into a fixture's object is settled by that cleanup, which is still to come.
        coming = {key for fixture in attempt.fixtures if attempt.cleanup_begun for key in fixture.writes}
        doubted = {write.intent.check for write in attempt.doubts if write.intent.covered_by not in coming}
        for task in self.known_tasks():
            if task.key in doubted:
                question = Reason(ReasonCode.WRITE_IN_DOUBT, _IN_DOUBT, key=task.key)
                row = self.state.row_of(task) or self.state.keep(plain_row(task, Status.BLOCKED, question))
                downgrade(row, Status.BLOCKED, question)
                if row.status is Status.BLOCKED and row.reason != str(question):  # The question matters most.
                    row.notes = [row.reason, *(note for note in row.notes if note != str(question))]
                    row.set_reason(question)
