"""One step from its first attempt to its last: preflight, deadline, retries."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date

from e2e_verification.checks.context import StepContext
from e2e_verification.engine.plan import PlannedStep
from e2e_verification.engine.results import apply_known, executed, unexpected_passes
from e2e_verification.engine.scheduler import ScheduledJob, Scheduler, close_unfinished
from e2e_verification.evidence.records import CheckRecord, StepResult, now
from e2e_verification.evidence.verdicts import Status


class StepRun:
    def __init__(
        self,
        planned: PlannedStep,
        slots: Sequence[ScheduledJob],
        context: StepContext,
        progress: Callable[[int, int], None],
    ) -> None:
        self._step, self._work = planned.step, planned.work
        self._slots = {slot.position: slot for slot in slots}
        self._context = replace(context, headed=planned.work.headed, trace_on_failure=planned.work.trace_on_failure)
        self._progress = progress
        self._known = planned.work.target.profile.known if planned.work.target else []
        self.warnings: list[str] = []

    async def run(self, earlier_attempts: int = 0) -> StepResult:
        """Writes each attempt's evidence, and gives the last one's result."""
        started_at, started = now(), time.perf_counter()
        attempts = self._context.ledger.history.of_step(self._step.id)
        standing = {
            key for key, each in attempts.items() if each.sent and each.cleanup_begun and not self._context.restart
        }
        todo = list(self._slots.values())
        for attempt in range(1, self._step.retries + 2):
            restart = self._context.restart or attempt > 1
            context = replace(
                self._context, attempt=attempt, last_attempt=attempt > self._step.retries, restart=restart
            )
            timed_out = await self.attempt(todo, context)
            rows = self._take_rows(todo)
            reports = [slot.report for slot in self._slots.values()]
            result = executed(self._step, rows, reports, context.ledger.history.of_step(self._step.id).values())
            result.started_at, result.finished_at = started_at, now()
            result.metadata.attempts = earlier_attempts + attempt
            result.metadata.elapsed_ms = round((time.perf_counter() - started) * 1000)
            context.directory.write_step(result, rows)
            failed = [slot for slot in todo if _failed(slot) and slot.job.key not in standing]
            if not failed or context.interrupted.is_set():
                break
            cut_off = [slot for slot in todo if timed_out and not _failed(slot) and _was_cut_off(slot)]
            todo = [
                ScheduledJob(slot.job, slot.position)
                for slot in sorted([*failed, *cut_off], key=lambda each: each.position)
            ]
        self.warnings = unexpected_passes(rows, self._known)
        return result

    async def attempt(self, slots: Sequence[ScheduledJob], context: StepContext) -> bool:
        """Run these jobs until they end, the deadline passes (then True) or the operator interrupts."""
        work = asyncio.create_task(self._within_deadline(slots, context))
        interruption = asyncio.create_task(context.interrupted.wait())
        await asyncio.wait([work, interruption], return_when=asyncio.FIRST_COMPLETED)
        interruption.cancel()
        work.cancel()
        await asyncio.wait([work])
        await context.resources.close()
        if work.cancelled() or work.result():
            close_unfinished(slots, *context.cut_short())
            return not work.cancelled()
        return False

    async def _within_deadline(self, slots: Sequence[ScheduledJob], context: StepContext) -> bool:
        work, done = self._work, 0

        def count() -> None:
            nonlocal done
            done = min(done + 1, len(slots))
            self._progress(done, len(slots))

        concurrency = context.operator.concurrency or (work.target.profile.defaults.concurrency if work.target else 1)
        self._progress(0, len(slots))
        try:
            async with asyncio.timeout(self._step.timeout_seconds) as context.deadline:
                if work.target:
                    await work.target.preflight(work.endpoints, dns=work.preflight_dns, tcp=work.preflight_connect)
                await Scheduler(context, concurrency, count).run(slots)
        except TimeoutError:
            return True
        return False

    def _take_rows(self, attempted: Sequence[ScheduledJob]) -> list[CheckRecord]:
        for slot in attempted:
            before = self._slots[slot.position]
            failed_before = {(row.id, row.role) for row in before.report.rows if row.status is Status.FAIL}
            apply_known(slot.report.rows, self._known, date.today())
            for row in slot.report.rows:
                row.position = slot.position
                row.flaky = before is not slot and row.status.stands and (row.id, row.role) in failed_before
            self._slots[slot.position] = slot
        return [row for slot in self._slots.values() for row in slot.report.rows]


def _failed(slot: ScheduledJob) -> bool:
    return any(row.status is Status.FAIL for row in slot.report.rows)


def _was_cut_off(slot: ScheduledJob) -> bool:
    return not slot.started or bool(slot.report.refusals)
