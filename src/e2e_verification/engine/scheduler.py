"""Runs a step's jobs: reads side by side, the rest one at a time, and then the word on each refusal."""

import asyncio
import errno
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from e2e_verification.checks.context import StepContext
from e2e_verification.checks.dispatch import UNPROVEN
from e2e_verification.checks.job import Job, JobResult
from e2e_verification.checks.results import CHECK_ERRORS, downgrade, status_of
from e2e_verification.drivers.auth.session import Liveness, Session
from e2e_verification.drivers.errors import Blocked
from e2e_verification.evidence.journal.events import JournalUnwritable
from e2e_verification.evidence.verdicts import Status


@dataclass
class ScheduledJob:
    job: Job
    position: int
    report: JobResult = field(default_factory=JobResult)
    started: bool = False
    ended: bool = False


class Scheduler:
    def __init__(self, context: StepContext, concurrency: int, on_job_end: Callable[[], None]) -> None:
        self._context = context
        self._concurrency = concurrency
        self._on_job_end = on_job_end

    async def run(self, slots: Sequence[ScheduledJob]) -> None:
        shared = [slot for slot in slots if not (slot.job.alone or slot.job.mutates)]
        for slot in shared:
            slot.report.refusals = []
        await self._side_by_side(shared)
        await self._repeat(await self._with_dead_sessions(shared))
        for slot in slots:
            if not slot.started:
                await self._run(slot)

    async def _side_by_side(self, slots: Sequence[ScheduledJob]) -> None:
        async def work_off(queue: Iterator[ScheduledJob]) -> None:
            for slot in queue:
                await self._run(slot)
                await asyncio.sleep(0)  # Jobs that never wait would keep a timeout or Ctrl-C from being seen.

        queue = iter(slots)
        async with asyncio.TaskGroup() as workers:
            for _ in range(min(self._concurrency, len(slots))):
                workers.create_task(work_off(queue))

    async def _run(self, slot: ScheduledJob) -> None:
        """The one place where an exception becomes a verdict. A cancellation passes through."""
        slot.started = True
        job, report = slot.job, slot.report
        try:
            await job.run(self._context, report)
        except (*CHECK_ERRORS, JournalUnwritable) as trouble:
            _overrule(slot, status_of(trouble), str(trouble))
        except (Exception, SystemExit) as error:  # Adapters are foreign code.
            report.metadata["error"] = f"{type(error).__name__}: {error}"
            no_space = isinstance(error, OSError) and error.errno == errno.ENOSPC
            _overrule(slot, Status.BLOCKED if no_space else Status.FAIL, str(report.metadata["error"]))
            self._context.directory.log("".join(traceback.format_exception(error)))
        slot.ended = True
        self._on_job_end()

    async def _with_dead_sessions(self, slots: Sequence[ScheduledJob]) -> list[ScheduledJob]:
        """Ask each session once, after its last refusal. Gives the jobs whose refusals do not count."""
        asking: defaultdict[tuple[Session, int], list[ScheduledJob]] = defaultdict(list)
        for slot in slots:
            for session, generation in {(each.session, each.generation) for each in slot.report.refusals or ()}:
                asking[session, generation].append(slot)
        dead: dict[int, ScheduledJob] = {}
        for (session, generation), waiting in asking.items():
            try:
                liveness = await session.confirm(generation)
                verdict = (Status.REVIEW, UNPROVEN) if liveness is Liveness.UNKNOWN else None
            except Blocked as trouble:
                liveness, verdict = Liveness.UNKNOWN, (Status.BLOCKED, str(trouble))
            for slot in waiting:
                if liveness is Liveness.DEAD:
                    dead[slot.position] = slot
                else:
                    _settle(slot.report, session, generation, verdict)
        return list(dead.values())

    async def _repeat(self, slots: Sequence[ScheduledJob]) -> None:
        """This time each refusal is confirmed at once, so that a session which lasts seconds is enough."""
        repeats = [ScheduledJob(slot.job, slot.position) for slot in slots]
        await self._side_by_side(repeats)
        for slot, repeat in zip(slots, repeats, strict=True):
            failures = {(row.id, row.role): row for row in slot.report.rows if row.status is Status.FAIL}
            repeat.report.rows = [failures.get((row.id, row.role), row) for row in repeat.report.rows]
            slot.report = repeat.report


def _settle(report: JobResult, session: Session, generation: int, verdict: tuple[Status, str] | None) -> None:
    waiting = []
    for refusal in report.refusals or ():
        if (refusal.session, refusal.generation) != (session, generation):
            waiting.append(refusal)
        elif verdict:
            downgrade(refusal.row, *verdict)
    report.refusals = waiting


def _overrule(slot: ScheduledJob, status: Status, reason: str) -> None:
    whole = next((row for row in slot.report.rows if (row.id, row.role) == (slot.job.id, slot.job.role)), None)
    if whole:
        downgrade(whole, status, reason)
    else:
        slot.report.rows.append(slot.job.row(status, reason))


def close_unfinished(slots: Sequence[ScheduledJob], status: Status, reason: str) -> None:
    """After a timeout or an interruption, nothing that was not seen through may pass."""
    for slot in slots:
        for refusal in slot.report.refusals or ():
            downgrade(refusal.row, Status.BLOCKED, f"{reason} before the session was confirmed")
        if not slot.started:
            _overrule(slot, Status.BLOCKED, f"it was not started: {reason}")
        elif not slot.ended and all(row.status.stands for row in slot.report.rows) and not _is_whole(slot):
            _overrule(slot, status, reason)


def _is_whole(slot: ScheduledJob) -> bool:
    """A scenario that was only cleaning up when it was told to stop has finished all the same."""
    return slot.job.mutates and bool(slot.report.rows)
