"""The one runner: a probe, an access row and a scenario are all a list of tasks, taken in order."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from e2e_verification.checks.context import StepContext
from e2e_verification.checks.job import Job, JobResult, PlannedCheck
from e2e_verification.checks.results import error_row, plain_row
from e2e_verification.checks.scenario_state import ScenarioState
from e2e_verification.checks.tasks import Task
from e2e_verification.documents.models.actions import ActionKind
from e2e_verification.documents.models.checks import Check
from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.target import Target
from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.verdicts import Status


@dataclass(kw_only=True)
class ScenarioJob(Job):
    target: Target
    steps: Sequence[Task]
    requires: Sequence[Task] = ()

    @property
    def tasks(self) -> list[Task]:
        return [*self.requires, *self.steps]

    def planned(self) -> list[PlannedCheck]:
        return [check for task in self.tasks for check in task.planned()]

    async def run(self, context: StepContext, report: JobResult) -> None:
        await self.tell(ScenarioState(context, self.target, report))

    async def tell(self, story: ScenarioState) -> None:
        context, report = story.context, story.report
        try:
            if self.mutates:
                from e2e_verification.checks.scenario.declarative import DeclarativeRunner

                await self.start_stubs(context)
                await DeclarativeRunner(self, story).run()
            else:
                await self.walk(story, story.read)
        except asyncio.CancelledError:
            waiting = next((task for task in self.tasks if story.row_of(task) is None), None)
            if waiting and all(row.status.stands for row in story.rows.values()):
                story.keep(plain_row(waiting, *context.cut_short()))
            raise
        finally:
            report.rows = self._in_order(story)
            await story.resources.close()

    async def walk(self, story: ScenarioState, run_task: Callable[[Task], Awaitable[CheckRecord]]) -> None:
        """Stop after the first step that does not pass. Its other reads, such as a row's other cells, still run."""
        try:
            stubs = await self._stubs(story)
        except Blocked as trouble:
            story.keep(error_row(next((t for t in self.tasks if not story.row_of(t)), self.tasks[-1]), trouble))
            return
        stopped_at: str | None = None
        for index, task in enumerate(self.tasks):
            if stopped_at is not None and (task.group != stopped_at or task.risk.mutates):
                break
            row = await run_task(task)
            if index < len(self.requires) and row.status is Status.FAIL:
                row.status = row.functional_status = Status.BLOCKED
                row.reason = f"a precondition does not hold{f' ({row.title})' if row.title else ''}: {row.reason}"
            if not row.status.stands and not (isinstance(task.check, Check) and task.check.continue_):
                stopped_at = task.group
        if stubs:
            stubs()

    async def start_stubs(self, context: StepContext) -> None:
        """Cleanup may need them, but is tried without. Going forward is what a stub that does not start blocks."""
        if self.target.profile.stubs:
            from e2e_verification.checks.actions.stub import started

            with suppress(Blocked):
                await started(context, self.target)

    async def _stubs(self, story: ScenarioState) -> Callable[[], None] | None:
        if not self.target.profile.stubs:
            return None
        from e2e_verification.checks.actions.stub import attend

        return await attend(story, self)

    def _in_order(self, story: ScenarioState) -> list[CheckRecord]:
        stopped = next((row for row in story.rows.values() if not row.status.stands), None)
        status, reason = (
            (Status.SKIP, f"{stopped.id} did not pass") if stopped else (Status.BLOCKED, "it was not reached")
        )
        rows = {(task.id, task.role_name): story.row_of(task) or plain_row(task, status, reason) for task in self.tasks}
        return list((rows | story.rows).values())


def job_of(target: Target, job_id: str, steps: Sequence[Task], requires: Sequence[Task] = ()) -> ScenarioJob:
    """A job for these tasks, named and placed as its first step unless the caller says otherwise."""
    tasks = [*requires, *steps]
    risks: frozenset[Risk] = frozenset().union(*(task.risks for task in tasks))
    first = steps[0]
    return ScenarioJob(
        id=job_id,
        role="" if first.shared and not isinstance(first.check, Check) else first.role_name,
        tags=first.check.tags,
        risks=risks,
        source=first.check.source,
        alone=any(task.check.kind is ActionKind.STUB for task in tasks),
        target=target,
        steps=steps,
        requires=requires,
    )
