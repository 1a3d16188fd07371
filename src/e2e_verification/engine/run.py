"""Takes a plan through its steps, and keeps run.json true at every moment."""

import asyncio
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from e2e_verification.checks.context import Pause, RunJournal, StepContext
from e2e_verification.documents.models.workflow import Step
from e2e_verification.drivers.target import Target
from e2e_verification.engine.decisions import (
    Halt,
    Shard,
    StepOutcome,
    condition,
    gate,
    granted,
    outcome_of,
    run_status,
    with_needs,
)
from e2e_verification.engine.fixtures import shard_places
from e2e_verification.engine.harness import nothing_checked
from e2e_verification.engine.plan import Plan, PlannedStep
from e2e_verification.engine.results import halted
from e2e_verification.engine.scheduler import ScheduledJob
from e2e_verification.engine.step import StepRun
from e2e_verification.evidence.directory import RunDirectory
from e2e_verification.evidence.records import RunRecord, StepResult, now
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status

Progress = Callable[[str, int, int], None]  # A step's id, its jobs that are done, and all of them.
_CLOSING_SECONDS = 20


@dataclass(frozen=True)
class Choices:
    """What the operator approved and selected."""

    approved: Collection[str] = ()
    steps: Collection[str] = ()  # Only these and their needs; all when empty.
    rerun: Collection[str] = ()
    shard: Shard | None = None
    pause: Pause | None = None
    keeps_targets: bool = False  # Their logins and their browser outlast the run.


@dataclass
class Run:
    """Takes a plan through its steps. What an earlier process found to pass, in `record.steps`, stands."""

    plan: Plan
    record: RunRecord
    directory: RunDirectory
    journal: RunJournal
    choices: Choices
    progress: Progress
    interrupted: asyncio.Event = field(default_factory=asyncio.Event)

    async def execute(self) -> None:
        """Run each step that is due, and then close the targets."""
        self.directory.unseal()
        self.record.finished_at = None
        earlier, waiting = (
            self.record.steps,
            Halt(Status.BLOCKED, Reason(ReasonCode.INTERRUPTED, "the run ended before this step")),
        )
        self.record.steps = {
            each.step.id: earlier.get(each.step.id) or halted(each.step, waiting) for each in self.plan.steps
        }
        self.save()
        outcomes: dict[str, StepOutcome] = {}
        try:
            for planned, jobs in self._jobs_by_step():
                status = await self._run_step(planned, jobs, outcomes)
                outcomes[planned.step.id] = outcome_of(planned.step, status, outcomes)
        finally:
            await self._close_targets()

    def _jobs_by_step(self) -> list[tuple[PlannedStep, list[ScheduledJob]]]:
        shard, place, shares = self.choices.shard, 0, []
        for planned in self.plan.steps:
            jobs, places = enumerate(planned.step_plan.jobs), shard_places(planned.step_plan.jobs)
            shares.append(
                (planned, [ScheduledJob(job, at) for at, job in jobs if not shard or shard.takes(place + places[at])])
            )
            place += len(planned.step_plan.jobs)
        return shares

    async def _run_step(
        self, planned: PlannedStep, jobs: list[ScheduledJob], outcomes: dict[str, StepOutcome]
    ) -> Status:
        step = planned.step
        earlier = self.record.steps[step.id]
        if earlier.status.stands and step.id not in self.choices.rerun:
            return earlier.status
        if halt := self._halt(planned, jobs, outcomes):
            if earlier.started_at and not earlier.status.stands:  # Not running it again does not undo what was seen.
                metadata = earlier.metadata.model_copy(update={"missing_approvals": list(halt.missing_approvals)})
                self.record.steps[step.id] = earlier.model_copy(update={"metadata": metadata})
                return earlier.status
            self.directory.retire_step(step.id)
            self._set(halted(step, halt))
            return halt.status
        # What run.json must say if the process is killed now.
        cut_off = Halt(Status.BLOCKED, Reason(ReasonCode.INTERRUPTED, "the run ended during this step"))
        self._set(halted(step, cut_off), logged="started")
        self.directory.retire_step(step.id)
        step_run = StepRun(planned, jobs, self.context(step), partial(self.progress, step.id))
        result = await step_run.run(earlier.metadata.attempts)
        self.record.unexpected_passes = self.record.unexpected_passes + step_run.unexpected_passes
        self.record.warnings += [each.warning for each in step_run.unexpected_passes]
        if target := planned.step_plan.target:
            unchecked = self.record.private_not_checked
            self.record.private_not_checked = [name for name in unchecked if name not in target.private_seen]
        self._set(result)
        return result.status

    def _halt(self, planned: PlannedStep, jobs: list[ScheduledJob], outcomes: dict[str, StepOutcome]) -> Halt | None:
        step, step_plan = planned.step, planned.step_plan
        if self.choices.steps and step.id not in self._chosen:
            return Halt(Status.SKIP, Reason(ReasonCode.NOT_SELECTED, "--step did not name it"))
        if step_plan.is_left_out:
            return Halt(Status.SKIP, Reason(ReasonCode.NOT_SELECTED, "none of its checks was chosen"))
        if self.interrupted.is_set():
            return Halt(Status.BLOCKED, Reason(ReasonCode.INTERRUPTED, "the run was interrupted before this step"))
        allow_risks = step_plan.target.loaded.allow_risks if step_plan.target else None
        halt = condition(step, outcomes) or gate(step, self.choices.approved, allow_risks)
        if halt is None and (step_plan.blocked or not step_plan.jobs):
            return Halt(Status.BLOCKED, step_plan.blocked or nothing_checked(": the step selects no check"))
        return halt or (
            None if jobs else Halt(Status.SKIP, Reason(ReasonCode.OTHER_SHARD, "its checks belong to other shards"))
        )

    @cached_property
    def _chosen(self) -> set[str]:
        return with_needs(self.plan.loaded.workflow.steps, self.choices.steps)

    def context(self, step: Step) -> StepContext:
        """Return what a step's jobs share."""
        settings, classes = self.plan.targets.settings, granted(step, self.choices.approved)
        restart = step.id in self.choices.rerun
        context = StepContext(step.id, settings, self.directory, self.journal, classes, self.interrupted)
        return replace(context, restart=restart, pause=self.choices.pause)

    async def clean_up(self) -> None:
        """Clean up each scenario that has left something, if the classes of its writes are approved."""
        try:
            for planned, jobs in reversed(self._jobs_by_step()):
                context = replace(self.context(planned.step), cleanup_only=True)
                attempts = self.journal.history.of_step(planned.step.id)
                left = {key: {write.intent.risk for write in each.open_writes} for key, each in attempts.items()}
                due = [
                    scheduled
                    for scheduled in reversed(jobs)
                    if left.get(scheduled.job.key) and left[scheduled.job.key] <= context.granted
                ]
                if due:
                    self.directory.unseal()
                    await StepRun(planned, due, context, partial(self.progress, planned.step.id)).attempt(due, context)
        finally:
            await self._close_targets()

    def _set(self, result: StepResult, logged: str = "") -> None:
        self.record.steps[result.step_id] = result
        self.plan.targets.settings.wire_log.flush()
        self.directory.log(f"step {result.step_id}: " + (logged or f"{result.status} {result.metadata.reason}"))
        self.save()

    def update_status(self) -> None:
        """Bring the record's residue and status up to date."""
        record = self.record
        record.residue, record.updated_at = self.journal.history.residue(), now()
        statuses = [*(step.status for step in record.steps.values()), *(left.status for left in record.residue)]
        record.status = run_status(statuses, ended=record.finished_at is not None)

    def save(self) -> None:
        """Write run.json."""
        self.update_status()
        self.directory.write_progress(self.record)

    async def _close_targets(self) -> None:
        if not self.choices.keeps_targets:
            await close_targets(self.plan.used_targets)


async def close_targets(targets: Iterable[Target]) -> None:
    """Close the targets' connections and browsers."""
    for target in targets:
        with suppress(TimeoutError):  # A browser that will not close must not cost the report.
            async with asyncio.timeout(_CLOSING_SECONDS):
                await target.resources.close()
