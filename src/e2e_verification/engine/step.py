"""One step from its first attempt to its last: preflight, deadline, retries."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date

from e2e_verification.checks.access.seen_at import look_where_seen
from e2e_verification.checks.context import StepContext
from e2e_verification.checks.private.watch import once_for_each_route
from e2e_verification.drivers.clock import task_clock
from e2e_verification.engine.fixtures import to_retry
from e2e_verification.engine.known import KnownFailures
from e2e_verification.engine.plan import PlannedStep
from e2e_verification.engine.results import executed
from e2e_verification.engine.scheduler import ScheduledJob, Scheduler
from e2e_verification.evidence.records import CheckRecord, StepResult, UnexpectedPass, now
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status


class StepRun:
    """Runs one step's jobs, and again those that failed, as often as its `retries` allow."""

    def __init__(
        self,
        planned: PlannedStep,
        jobs: Sequence[ScheduledJob],
        context: StepContext,
        progress: Callable[[int, int], None],
    ) -> None:
        self._step, self._step_plan = planned.step, planned.step_plan
        self._jobs = {scheduled.position: scheduled for scheduled in jobs}
        self._context = replace(
            context, headed=planned.step_plan.headed, trace_on_failure=planned.step_plan.trace_on_failure
        )
        self._progress = progress
        self._known = KnownFailures(planned.step_plan.target.profile.known if planned.step_plan.target else [])
        self._saw_forbidden: dict[tuple[str, str], Reason] = {}  # By id and role, from any attempt.
        self.unexpected_passes: list[UnexpectedPass] = []

    async def run(self, earlier_attempts: int = 0) -> StepResult:
        """Write each attempt's evidence, and return the last one's result."""
        started_at, started = now(), time.perf_counter()
        attempts = self._context.journal.history.of_step(self._step.id)
        standing = {
            key for key, each in attempts.items() if each.sent and each.cleanup_begun and not self._context.restart
        }
        todo = list(self._jobs.values())
        for attempt in range(1, self._step.retries + 2):
            restart = self._context.restart or attempt > 1
            context = replace(
                self._context, attempt=attempt, last_attempt=attempt > self._step.retries, restart=restart
            )
            timed_out = await self.attempt(todo, context)
            rows = self._take_rows(todo)
            job_results = [scheduled.result for scheduled in self._jobs.values()]
            result = executed(self._step, rows, job_results, context.journal.history.of_step(self._step.id).values())
            result.started_at, result.finished_at = started_at, now()
            result.metadata.attempts = earlier_attempts + attempt
            result.metadata.elapsed_ms = round((time.perf_counter() - started) * 1000)
            context.directory.write_step(result, rows)
            writes = context.journal.history.of_step(self._step.id)
            standing |= {
                key for key, each in writes.items() if any(write.left_on_purpose for write in each.writes.values())
            }
            failed = [each for each in todo if _failed(each) and each.job.key not in standing and not _leaked(each)]
            if not failed or context.interrupted.is_set():
                break
            cut_off = [
                scheduled for scheduled in todo if timed_out and not _failed(scheduled) and _was_cut_off(scheduled)
            ]
            again = to_retry([*failed, *cut_off], self._jobs.values(), standing, writes)
            todo = [ScheduledJob(each.job, each.position) for each in sorted(again, key=lambda each: each.position)]
            if not todo:
                break
        self.unexpected_passes = self._known.unexpected_passes(rows)
        return result

    async def attempt(self, jobs: Sequence[ScheduledJob], context: StepContext) -> bool:
        """Run these jobs until they end, the deadline passes (then True) or the operator interrupts."""
        work = asyncio.create_task(self._within_deadline(jobs, context))
        interruption = asyncio.create_task(context.interrupted.wait())
        await asyncio.wait([work, interruption], return_when=asyncio.FIRST_COMPLETED)
        interruption.cancel()
        work.cancel()
        await asyncio.wait([work])
        await context.resources.close()
        if work.cancelled() or work.result():
            for scheduled in jobs:
                scheduled.close_unfinished(*context.cut_short())
            return not work.cancelled()
        return False

    async def _within_deadline(self, jobs: Sequence[ScheduledJob], context: StepContext) -> bool:
        plan, done = self._step_plan, 0

        def count() -> None:
            nonlocal done
            done = min(done + 1, len(jobs))
            self._progress(done, len(jobs))

        concurrency = context.settings.concurrency or (plan.target.profile.defaults.concurrency if plan.target else 1)
        self._progress(0, len(jobs))
        try:
            context.clock = task_clock()
            async with context.clock.timeout(self._step.timeout_seconds):
                if plan.target:
                    await plan.target.addresses.preflight(
                        plan.endpoints, dns=plan.preflight_dns, tcp=plan.preflight_connect
                    )
                await Scheduler(context, concurrency, count).run(jobs)
                if plan.target and plan.target.profile.private and plan.endpoints and not context.cleanup_only:
                    await look_where_seen(context, plan.target)
        except TimeoutError:
            return True
        return False

    def _take_rows(self, attempted: Sequence[ScheduledJob]) -> list[CheckRecord]:
        today = date.today()
        for scheduled in attempted:
            before = self._jobs[scheduled.position]
            failed_before = {(row.id, row.role) for row in before.result.rows if row.status is Status.FAIL}
            self._known.apply(scheduled.result.rows, today)
            for row in scheduled.result.rows:
                row.position = scheduled.position
                if row.reason_code == ReasonCode.FORBIDDEN_CONTENT:
                    self._saw_forbidden[row.id, row.role] = row.cause
                elif row.status is Status.PASS and (seen := self._saw_forbidden.get((row.id, row.role))):
                    row.set_verdict(Status.REVIEW, seen.within("a retry passed, but an earlier try did not: {cause}"))
                row.flaky = before is not scheduled and row.status.stands and (row.id, row.role) in failed_before
            self._jobs[scheduled.position] = scheduled
        return once_for_each_route(row for scheduled in self._jobs.values() for row in scheduled.result.rows)


def _failed(scheduled: ScheduledJob) -> bool:
    return any(row.status is Status.FAIL for row in scheduled.result.rows)


def _leaked(scheduled: ScheduledJob) -> bool:
    # A retry that is refused does not undo what was seen.
    return any(row.reason_code == ReasonCode.LEAK for row in scheduled.result.rows)


def _was_cut_off(scheduled: ScheduledJob) -> bool:
    return not scheduled.started or bool(scheduled.result.unconfirmed)
