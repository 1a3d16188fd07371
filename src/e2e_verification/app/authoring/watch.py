"""`--watch`: reruns the read-only checks that a saved file has changed, with the logins and the browser kept."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Protocol

from e2e_verification.app.authoring.edits import JobName, JobTexts
from e2e_verification.app.authoring.saves import WatchedFiles
from e2e_verification.app.options import Options
from e2e_verification.app.planner import narrowed, whole_plan, with_last_failed
from e2e_verification.app.run import FinishedRun, conclude, new_run
from e2e_verification.documents.errors import DocumentError, InvalidInput
from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.endpoints import Addressing
from e2e_verification.drivers.target import Target
from e2e_verification.engine.plan import Plan, PlannedStep
from e2e_verification.engine.run import Progress, close_targets
from e2e_verification.engine.run_folders import new_run_dir
from e2e_verification.engine.signals import run_until_done
from e2e_verification.evidence.records import Invocation, now
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.evidence.verdicts import ReasonCode, Status, worst
from e2e_verification.evidence.wire_log import WireLog
from e2e_verification.harnesses.narrowing import narrow
from e2e_verification.reports.wording import counted, listed

_MOST_NAMED = 10


class Watcher(Protocol):
    """Whoever reads what the watch has to say."""

    def note(self, text: str) -> None:
        """Show a line."""

    def error(self, message: str) -> None:
        """Show why the documents cannot be used."""

    def round_ended(self, finished: FinishedRun) -> None:
        """Show a round's verdicts."""


def watch(options: Options, progress: Progress, watcher: Watcher) -> Status:
    """Run and rerun until Ctrl-C, and return the worst of the checks' latest statuses."""
    if options.approve:
        raise InvalidInput("--watch never sends a write, so it takes no --approve; run the writes without --watch")
    if options.invocation.shard:
        raise InvalidInput("--watch runs what has changed, so it takes no --shard")
    session = _Watch(options, progress, watcher)
    run_until_done(session.run, session.stop, ("Stopping.", "Stopped."))
    return worst(session.statuses.values()) if session.statuses and not session.is_broken else Status.BLOCKED


@dataclass
class _Watch:
    """What lasts from round to round."""

    options: Options
    progress: Progress
    watcher: Watcher
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    statuses: dict[JobName, Status] = field(default_factory=dict)
    is_broken: bool = False
    _files: WatchedFiles = field(default_factory=WatchedFiles)
    _targets: Mapping[tuple[str, Addressing], Target] = field(default_factory=dict)
    _texts: JobTexts = field(default_factory=lambda: JobTexts({}))
    _folder: Path | None = None
    _rounds: int = 0
    _left_out: int = 0

    def __post_init__(self) -> None:
        self._redactor = Redactor()  # One for all rounds, as the sessions' secrets last too.
        self._wire_log = WireLog(self._redactor, self.options.reader)

    async def run(self) -> None:
        given = self.options.invocation
        self._files.add(map(Path, [given.config_file or given.workflow_file, *given.env_files, *given.adapters]))
        saved: list[Path] = []
        try:
            while not self.stop.is_set():
                try:
                    await self._round(saved)
                    self.is_broken = False
                except InvalidInput as error:
                    if not (self._rounds or saved or isinstance(error, DocumentError)):
                        raise  # The command line is at fault, and no save can mend that.
                    self._show_error(error)
                if not self.stop.is_set():
                    self.watcher.note("Watching for saves. Ctrl-C stops.")
                    saved = await self._files.next_saved(self.stop, new_files_too=self.is_broken)
        finally:
            await close_targets(self._targets.values())

    def _show_error(self, error: InvalidInput) -> None:
        self.is_broken = True
        self.watcher.error(self._redactor.scrub_values(str(error)))
        if isinstance(error, DocumentError):
            self._files.add(Path(each.source.file) for each in error.problems if each.source.file)

    async def _round(self, saved: Collection[Path]) -> None:
        plan = await self._read_only_plan()
        texts = JobTexts.of(plan)
        self.statuses = {job: status for job, status in self.statuses.items() if job in texts.texts}
        # A save that changes no check is how to ask again once the application has been mended.
        due = texts.changed_since(self._texts, saved) or {job for job, was in self.statuses.items() if not was.stands}
        self._texts = texts
        self.statuses |= dict.fromkeys(due, Status.BLOCKED)  # Until the round has a verdict on them.
        if texts.texts and not due:
            self.watcher.note("No read-only check has changed, and none has failed.")
            return
        jobs: dict[str, list[str]] = {}
        for step, key in sorted(due):
            jobs.setdefault(step, []).append(key)
        is_whole = due == texts.texts.keys() and not self._left_out
        given = self.options.invocation
        options = replace(self.options, invocation=given if is_whole else given.model_copy(update={"jobs": jobs}))
        narrow(plan, Invocation(jobs=jobs))
        await self._run(plan, options)
        if waiting := [job[1] for job, status in self.statuses.items() if not (status.stands or job in due)]:
            self.watcher.note(f"Not passing since an earlier round: {listed(waiting, _MOST_NAMED)}.")

    async def _read_only_plan(self) -> Plan:
        """Return today's plan without what needs an approval. Its targets are the last plan's where they can be."""
        targets = self.options.targets(self._redactor)
        targets.settings, targets.earlier = (
            replace(targets.settings, wire_log=self._wire_log, is_watched=True),
            self._targets,
        )
        try:
            plan = whole_plan(self.options, targets)
        finally:
            self._files.add(file for loaded in targets.profiles.values() for file in loaded.files)
        if self.options.last_failed:
            self.options = replace(with_last_failed(self.options, plan), last_failed=False)
        plan = narrowed(plan, self.options)
        await close_targets(each for each in self._targets.values() if each not in plan.used_targets)
        self._targets = targets.opened
        self._files.add(file for planned in plan.steps for file in planned.step_plan.files)
        risky = [planned.step_plan for planned in plan.steps if planned.step.risks != {Risk.READ_ONLY}]
        left_out = sum(len(step_plan.jobs) for step_plan in risky)
        for step_plan in risky:
            step_plan.jobs, step_plan.is_left_out = [], True
        if left_out != self._left_out:
            self.watcher.note(f"The watch leaves out {counted(left_out, 'check')} that would need an approval.")
        self._left_out = left_out
        return plan

    async def _run(self, plan: Plan, options: Options) -> None:
        self._folder = self._folder or options.run_dir or new_run_dir(plan)
        self._rounds = next(number for number in count(self._rounds + 1) if not (self._folder / str(number)).exists())
        path = self._folder / str(self._rounds)
        with new_run(plan, options, path, self.progress) as run, run.directory.logging(self._wire_log):
            run.interrupted, run.choices = self.stop, replace(run.choices, keeps_targets=True)
            await run.execute()
            self._wire_log.flush()
            run.record.finished_at = now()
            finished = conclude(run, options, path)
        for planned in plan.steps:
            self._note_statuses(planned, finished)
        self.watcher.round_ended(finished)

    def _note_statuses(self, planned: PlannedStep, finished: FinishedRun) -> None:
        step, rows = planned.step.id, defaultdict[int, list[Status]](list)
        for row in finished.stored.checks(step):
            rows[row.position].append(row.status)
        result = finished.stored.run.steps[step]
        is_not_meant_to_run = result.status is Status.SKIP and (
            planned.step.when == "failure" or result.metadata.reason_code == ReasonCode.NOT_SELECTED
        )
        for position, job in enumerate(planned.step_plan.jobs):
            self.statuses[step, job.key] = worst(rows[position] or [Status.BLOCKED])
            if is_not_meant_to_run:
                del self.statuses[step, job.key]
