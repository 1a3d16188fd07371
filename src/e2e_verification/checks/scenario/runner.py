"""The loop over a scenario's tasks. A probe and an access row are scenarios too, of one step."""

import asyncio

from e2e_verification.checks.controls import rest_on
from e2e_verification.checks.job import Job
from e2e_verification.checks.reads import run_read
from e2e_verification.checks.results import TaskResult, error_row, plain_row
from e2e_verification.checks.scenario.origin import prove_origin_answers
from e2e_verification.checks.scenario.stubs import account_for_calls, lend_stubs
from e2e_verification.checks.scenario_state import ScenarioState
from e2e_verification.checks.tasks import Task
from e2e_verification.drivers.errors import Blocked
from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status, Verdict


class ScenarioRunner:
    """Takes a job's tasks in order, each as a read. `MutatingRunner` adds writes and their cleanup."""

    def __init__(self, job: Job, state: ScenarioState) -> None:
        self.job = job
        self.state = state
        state.tasks, state.users = job.tasks, job.used_by
        self._last: TaskResult | None = None
        self._stopped_by: CheckRecord | None = None

    async def run(self) -> TaskResult | None:
        """Run the scenario, and return the result of the last task that was reached.

        However it ends, the job's result has a row for each task.
        """
        state = self.state
        try:
            await self._run()
        except asyncio.CancelledError:
            waiting = next((task for task in self.job.tasks if state.row_of(task) is None), None)
            if waiting and all(row.status.stands for row in state.rows.values()):
                state.keep(plain_row(waiting, *state.step.cut_short()))
            raise
        finally:
            state.job_result.rows = self._rows_in_order()
            await state.resources.close()
        return self._last

    async def _run(self) -> None:
        await self._run_tasks()
        await self._prove_refusals()

    async def _prove_refusals(self) -> None:
        """Give the refusals those controls that a later step could have brought."""
        while self.state.refused_at:
            row, origin = self.state.refused_at.pop()
            rest_on(row, await prove_origin_answers(self.state, origin))

    async def _run_task(self, task: Task) -> TaskResult:
        return await run_read(self.state, task)

    async def _run_tasks(self) -> None:
        """Stop after the first step that does not pass. Its other reads, such as a row's other cells, still run."""
        state, tasks = self.state, self.job.tasks
        try:
            stubs = await lend_stubs(state, self.job)
        except Blocked as error:
            state.keep(error_row(next((task for task in tasks if not state.row_of(task)), tasks[-1]), error))
            return
        stopped_at: str | None = None
        for task in tasks:
            if stopped_at is not None and (task.group != stopped_at or task.risk.mutates):
                break
            self._last = await self._run_task(task)
            row = self._last.row
            if task.precondition and row.status is Status.FAIL:
                wording, title = "a precondition does not hold{title}: {cause}", row.title and f" ({row.title})"
                row.set_verdict(
                    Status.BLOCKED, Reason(ReasonCode.PRECONDITION_FAILED, wording, title=title, cause=row.cause)
                )
            await state.step.pause_at(row)
            if not (row.status.stands or task.continues or self._goes_on_after(task, row)):
                stopped_at, self._stopped_by = task.group, self._stopped_by or row
        account_for_calls(state, self.job, stubs)

    def _goes_on_after(self, task: Task, row: CheckRecord) -> bool:
        """Return whether a write that did not pass leaves the scenario's object fit for the further steps."""
        return False

    def _rows_in_order(self) -> list[CheckRecord]:
        state, unreached = self.state, Verdict(Status.BLOCKED, Reason(ReasonCode.INTERRUPTED, "it was not reached"))
        if stopped := self._stopped_by or next((row for row in state.rows.values() if not row.status.stands), None):
            unreached = Verdict(Status.SKIP, Reason(ReasonCode.EARLIER_FAILURE, "{id} did not pass", id=stopped.id))
        rows = {row.key: row for row in (state.row_of(task) or plain_row(task, *unreached) for task in self.job.tasks)}
        return list((rows | state.rows).values())
