"""Takes a plan through its steps, and keeps run.json true at every moment."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from e2e_verification.checks.context import RunJournal, StepContext
from e2e_verification.documents.models.workflow import Step
from e2e_verification.engine.decisions import Halt, Shard, StepOutcome, condition, gate, granted, run_status, with_needs
from e2e_verification.engine.plan import Plan, PlannedStep
from e2e_verification.engine.results import halted
from e2e_verification.engine.scheduler import ScheduledJob
from e2e_verification.engine.step import StepRun
from e2e_verification.evidence.directory import RunDirectory
from e2e_verification.evidence.records import RunRecord, StepResult, now
from e2e_verification.evidence.verdicts import Status

Progress = Callable[[str, int, int], None]  # A step's id, its jobs that are done, and all of them.
_CLOSING_SECONDS = 20


@dataclass(frozen=True)
class Choices:
    approved: Collection[str] = ()
    steps: Collection[str] = ()  # Only these and their needs; all when empty.
    rerun: Collection[str] = ()
    shard: Shard | None = None


@dataclass
class Run:
    """`record.steps` holds what earlier processes found, and what they found to pass stands."""

    plan: Plan
    record: RunRecord
    directory: RunDirectory
    ledger: RunJournal
    choices: Choices
    progress: Progress
    interrupted: asyncio.Event = field(default_factory=asyncio.Event)

    async def execute(self) -> None:
        self.directory.unseal()
        self.record.finished_at = None
        earlier, waiting = self.record.steps, Halt(Status.BLOCKED, "the run ended before this step")
        self.record.steps = {
            each.step.id: earlier.get(each.step.id) or halted(each.step, waiting) for each in self.plan.steps
        }
        self.save()
        outcomes: dict[str, StepOutcome] = {}
        try:
            for planned, slots in self._shares():
                outcomes[planned.step.id] = await self._take(planned, slots, outcomes)
        finally:
            await self._close_targets()

    def _shares(self) -> list[tuple[PlannedStep, list[ScheduledJob]]]:
        shard, place, shares = self.choices.shard, 0, []
        for planned in self.plan.steps:
            jobs = enumerate(planned.work.jobs)
            shares.append(
                (planned, [ScheduledJob(job, at) for at, job in jobs if not shard or shard.takes(place + at)])
            )
            place += len(planned.work.jobs)
        return shares

    async def _take(
        self, planned: PlannedStep, slots: list[ScheduledJob], outcomes: dict[str, StepOutcome]
    ) -> StepOutcome:
        step = planned.step
        earlier = self.record.steps[step.id]
        if earlier.status.stands and step.id not in self.choices.rerun:
            return StepOutcome(earlier.status)
        if halt := self._halt(planned, slots, outcomes):
            if earlier.started_at and not earlier.status.stands:  # Not running it again does not undo what was seen.
                earlier.metadata.missing_approvals = list(halt.missing_approvals)
                return StepOutcome(earlier.status)
            self.directory.retire_step(step.id)
            self._set(halted(step, halt))
            return StepOutcome(halt.status, halt.after_failure)
        self._set(halted(step, Halt(Status.BLOCKED, "the run ended during this step")))
        self.directory.retire_step(step.id)
        step_run = StepRun(planned, slots, self.context(step), partial(self.progress, step.id))
        result = await step_run.run(earlier.metadata.attempts)
        self.record.warnings += step_run.warnings
        self._set(result)
        return StepOutcome(result.status)

    def _halt(self, planned: PlannedStep, slots: list[ScheduledJob], outcomes: dict[str, StepOutcome]) -> Halt | None:
        step, work = planned.step, planned.work
        if self.choices.steps and step.id not in self._chosen:
            return Halt(Status.SKIP, "--step did not name it")
        if self.interrupted.is_set():
            return Halt(Status.BLOCKED, "the run was interrupted before this step")
        allow_risks = work.target.loaded.allow_risks if work.target else None
        halt = condition(step, outcomes) or gate(step, self.choices.approved, allow_risks)
        if halt is None and (work.blocked or not work.jobs):
            return Halt(Status.BLOCKED, work.blocked or "nothing was checked: the step selects no check")
        return halt or (None if slots else Halt(Status.SKIP, "its checks belong to other shards"))

    @cached_property
    def _chosen(self) -> set[str]:
        return with_needs(self.plan.loaded.workflow.steps, self.choices.steps)

    def context(self, step: Step) -> StepContext:
        operator, classes = self.plan.targets.operator, granted(step, self.choices.approved)
        restart = step.id in self.choices.rerun
        return StepContext(step.id, operator, self.directory, self.ledger, classes, self.interrupted, restart=restart)

    async def clean_up(self) -> None:
        """Only cleanup, of each scenario that has left something and whose writes' classes are approved."""
        try:
            for planned, slots in reversed(self._shares()):
                context = replace(self.context(planned.step), cleanup_only=True)
                attempts = self.ledger.history.of_step(planned.step.id)
                left = {key: {write.intent.risk for write in each.open_writes} for key, each in attempts.items()}
                due = [
                    slot for slot in reversed(slots) if left.get(slot.job.key) and left[slot.job.key] <= context.granted
                ]
                if due:
                    self.directory.unseal()
                    await StepRun(planned, due, context, partial(self.progress, planned.step.id)).attempt(due, context)
        finally:
            await self._close_targets()

    def _set(self, result: StepResult) -> None:
        self.record.steps[result.step_id] = result
        self.directory.log(f"step {result.step_id}: {result.status} {result.metadata.reason}")
        self.save()

    def take_stock(self) -> None:
        record = self.record
        record.residue, record.updated_at = self.ledger.history.residue(), now()
        statuses = [*(step.status for step in record.steps.values()), *(left.status for left in record.residue)]
        record.status = run_status(statuses, ended=record.finished_at is not None)

    def save(self) -> None:
        self.take_stock()
        self.directory.write_run(self.record)

    async def _close_targets(self) -> None:
        for target in self.plan.used_targets:
            with suppress(TimeoutError):  # A browser that will not close must not cost the report.
                async with asyncio.timeout(_CLOSING_SECONDS):
                    await target.resources.close()
