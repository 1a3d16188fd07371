"""Runs a step's jobs: the reads side by side, then a check of the sessions that were refused, then the rest."""

import asyncio
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from e2e_verification.checks.context import StepContext
from e2e_verification.checks.controls import downgrade, rest_on
from e2e_verification.checks.job import Job, JobResult
from e2e_verification.checks.logged_in import SESSION_DIED, prove_logged_in
from e2e_verification.drivers.errors import CHECK_ERRORS, reason_of, verdict_of
from e2e_verification.evidence.journal.events import JournalUnwritable
from e2e_verification.evidence.verdicts import Reason, Status


@dataclass(slots=True)
class ScheduledJob:
    """A job with its place among the step's jobs, and with what it has found so far."""

    job: Job
    position: int
    result: JobResult = field(default_factory=JobResult)
    started: bool = False
    ended: bool = False

    def overrule(self, status: Status, reason: Reason | None) -> None:
        """Make the verdict on the job as a whole at best `status`."""
        whole = next((row for row in self.result.rows if (row.id, row.role) == (self.job.id, self.job.role)), None)
        if whole:
            downgrade(whole, status, reason)
        else:
            self.result.rows.append(self.job.row(status, reason))

    def close_unfinished(self, status: Status, reason: Reason) -> None:
        """Let nothing pass that a timeout or an interruption kept from being seen through."""
        rows = self.result.rows
        for refusal in self.result.unconfirmed:
            downgrade(refusal.row, Status.BLOCKED, reason.within("{cause} before the session was confirmed"))
        # A scenario that was only cleaning up when it was told to stop has finished all the same.
        finished = self.ended or (self.job.mutates and bool(rows))
        if not self.started:
            self.overrule(Status.BLOCKED, reason.within("it was not started: {cause}"))
        elif not finished and all(row.status.stands for row in rows):
            self.overrule(status, reason)


class Scheduler:
    """Runs the jobs of one attempt at a step."""

    def __init__(self, context: StepContext, concurrency: int, on_job_end: Callable[[], None]) -> None:
        self._context = context
        self._concurrency = concurrency
        self._on_job_end = on_job_end

    async def run(self, jobs: Sequence[ScheduledJob]) -> None:
        """Run the jobs that only read side by side, and then the others one at a time."""
        shared = [each for each in jobs if not (each.job.alone or each.job.mutates)]
        for each in shared:
            each.result.defers_confirmation = True
        await self._side_by_side(shared)
        await self._repeat(await _confirm_refusals(shared))
        if len(shared) < len(jobs):
            await self._one_at_a_time(jobs)

    async def _one_at_a_time(self, jobs: Sequence[ScheduledJob]) -> None:
        from e2e_verification.checks.scenario.fixtures import StepFixtures

        async with StepFixtures.of(self._context).held_for(each.job for each in jobs) as fixtures:
            for each in jobs:
                if not each.started:
                    await self._run(each)
                    await fixtures.release_after(each.job)

    async def _side_by_side(self, jobs: Sequence[ScheduledJob]) -> None:
        async def work_off(queue: Iterator[ScheduledJob]) -> None:
            for each in queue:
                await self._run(each)
                await asyncio.sleep(0)  # Jobs that never wait would keep a timeout or Ctrl-C from being seen.

        queue = iter(jobs)
        async with asyncio.TaskGroup() as workers:
            for _ in range(min(self._concurrency, len(jobs))):
                workers.create_task(work_off(queue))

    async def _run(self, scheduled: ScheduledJob) -> None:
        """Run one job. This is where any exception becomes a verdict; a cancellation passes through."""
        scheduled.started = True
        try:
            await scheduled.job.run(self._context, scheduled.result)
        except (Exception, SystemExit) as error:  # Adapters are foreign code.
            scheduled.overrule(*verdict_of(error))
            if not isinstance(error, (*CHECK_ERRORS, JournalUnwritable)):
                scheduled.result.metadata = {**scheduled.result.metadata, "error": str(reason_of(error))}
                self._context.directory.log("".join(traceback.format_exception(error)))
        scheduled.ended = True
        self._on_job_end()

    async def _repeat(self, jobs: Sequence[ScheduledJob]) -> None:
        """Run jobs again, confirming each refusal at once, so that a session which lasts seconds is enough."""
        repeats = [ScheduledJob(each.job, each.position) for each in jobs]
        await self._side_by_side(repeats)
        for first, repeat in zip(jobs, repeats, strict=True):
            failures = {row.key: row for row in first.result.rows if row.status is Status.FAIL}
            repeat.result.rows = [failures.pop(row.key, row) for row in repeat.result.rows]
            repeat.result.rows += [row for row in failures.values() if row.sighting]
            first.result = repeat.result


async def _confirm_refusals(jobs: Sequence[ScheduledJob]) -> list[ScheduledJob]:
    """Ask each session once, after its last refusal, and return the jobs that a dead session was refused in."""
    sessions = list(dict.fromkeys(refusal.session for each in jobs for refusal in each.result.unconfirmed))
    controls = dict(zip(sessions, await asyncio.gather(*map(prove_logged_in, sessions)), strict=True))
    to_repeat = []
    for each in jobs:
        if any(controls[refusal.session] is SESSION_DIED for refusal in each.result.unconfirmed):
            to_repeat.append(each)
            continue
        for refusal in each.result.unconfirmed:
            rest_on(refusal.row, controls[refusal.session])
        each.result.unconfirmed = ()
    return to_repeat
