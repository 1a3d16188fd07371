"""`cleanup`: remove a run's residue, or the test data of runs that are lost."""

import asyncio
import re
import shlex
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from e2e_verification.app.next_commands import advise
from e2e_verification.app.options import Options
from e2e_verification.app.planner import plan_of
from e2e_verification.app.run import choices_of, conclude, disk_errors_explained, record_approvals, reopen
from e2e_verification.checks.context import RunJournal, StepContext
from e2e_verification.checks.job import JobResult
from e2e_verification.checks.scenario.stubs import start_stubs
from e2e_verification.checks.scenario.sweep import Sweep, in_sweep_order
from e2e_verification.checks.scenario_state import ScenarioState
from e2e_verification.documents.errors import InvalidInput
from e2e_verification.drivers.errors import Blocked
from e2e_verification.engine.decisions import granted
from e2e_verification.engine.plan import Plan
from e2e_verification.engine.resume import journal_answers, name_of, target_change
from e2e_verification.engine.run import Progress, Run
from e2e_verification.engine.signals import run_until_done
from e2e_verification.evidence.directory import RunDirectory
from e2e_verification.evidence.journal.replay import History
from e2e_verification.evidence.records import CLEANUP_ROW, Residue
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.evidence.verdicts import Status, worst
from e2e_verification.loading.usual_files import naming
from e2e_verification.reports.command_lines import command_line, flags, target_flags
from e2e_verification.reports.model import residue_name, residue_reason
from e2e_verification.reports.wording import counted, defuse, one_line

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


@dataclass(frozen=True)
class CleanupOutcome:
    """What `cleanup` removed, and what is left."""

    removed: list[Residue]
    left: list[Residue]
    notes: list[str] = field(default_factory=list)
    seal: str = ""
    doubts: list[str] = field(default_factory=list)  # Why something may be left that is not listed.
    younger: int = 0  # How many runs' test data is too young to be touched.

    @property
    def status(self) -> Status:
        return worst([Status.BLOCKED if self.doubts else Status.PASS, *(each.status for each in self.left)])

    def text(self) -> str:
        """Return it as the terminal shows it."""
        lines = ["Residue: test data remains on the target, or may remain"] if self.left else []
        lines += [f"{each.status:<8}{residue_name(each)}: {residue_reason(each)}" for each in self.left]
        lines += [f"gone    {residue_name(each)}" for each in self.removed]
        lines += [*self.notes, *(f"Not proven gone: {doubt}" for doubt in self.doubts)]
        if self.younger:
            lines.append(f"Test data of {counted(self.younger, 'younger scenario run')} was left alone.")
        elif not (self.left or self.doubts):
            lines.append("Nothing is left.")
        lines += [f"Seal: {self.seal}"] if self.seal else []
        lines += [f"Next: {command}" for command in dict.fromkeys(each.command for each in self.left) if command]
        return defuse("\n".join(one_line(line, 4000) for line in lines))


def clean_run(options: Options, progress: Progress) -> CleanupOutcome:
    """Remove what a stored run has left; without the approval, only list it."""
    path = options.run_dir
    assert path is not None
    with disk_errors_explained(path), RunDirectory.open(path, Redactor()) as directory:
        record, options, plan = reopen(options, directory)
        journal = RunJournal(directory)
        before = journal.history.residue()
        if before and (change := target_change(record, plan)):
            raise InvalidInput(f"Nothing was removed, since {change}: the same ids mean other things there.")
        run = Run(plan, record, directory, journal, choices_of(options), progress)
        if not (options.resolve or (before and options.approve)):  # Listing leaves the evidence and its seal alone.
            run.update_status()
            advise(run, options, path)
            return CleanupOutcome([], record.residue, _notes_on(run), doubts=_kept(journal.history))
        directory.unseal()
        journal_answers(journal, options.resolve)
        record_approvals(record, options)
        with directory.logging(plan.targets.settings.wire_log):
            run_until_done(run.clean_up, run.interrupted)
        finished = conclude(run, options, path)
        notes = [*_notes_on(run), *finished.reports.problems]
    still = {(each.step, each.check, each.marker) for each in record.residue}
    removed = [each for each in before if (each.step, each.check, each.marker) not in still]
    return CleanupOutcome(removed, record.residue, notes, finished.seal, _kept(journal.history))


def _kept(history: History) -> list[str]:
    """Return, in words, each write that is no residue and yet is not proven gone."""
    kept = [f"{write.intent.check} is never cleaned up" for write in history.writes if write.left_on_purpose]
    unproven = (write for write in history.writes if write.clean_but_unproven)
    return [*kept, *(f"the cleanup of {write.intent.check} is REVIEW; its row says why" for write in unproven)]


def _notes_on(run: Run) -> list[str]:
    """Return the way out of each cleanup that gave up."""
    history, notes = run.journal.history, []
    jobs = {(planned.step.id, job.key) for planned in run.plan.steps for job in planned.step_plan.jobs}
    for (step, scenario), attempt in history.attempts.items():
        if attempt.open_writes and (step, scenario) not in jobs:
            notes.append(f"The documents no longer have {scenario} in the step {step}; restore it to clean up.")
        for write in attempt.open_writes:
            if write.ending:
                name, rows = name_of(write, history), run.directory.read_scenario(step, scenario)
                check = write.intent.check.removesuffix(f"@{write.intent.role}")
                notes += [f"{name}: {row.observed}" for row in rows if row.id == check + CLEANUP_ROW and row.observed]
                gone, ours = (shlex.quote(f"{name}={answer}") for answer in ("not-done", "done"))
                can_remove = write.ending.status is not Status.FAIL or write.removal
                notes.append(
                    f"If you see on the target that it is gone, add --resolve {gone}"
                    + (f"; that it is there and is this run's, --resolve {ours}." if can_remove else ".")
                )
    return notes


def clean_stale(options: Options, age: str) -> CleanupOutcome:
    """Remove marked test data that is older than `age`; without the approval, only list it."""
    written = re.fullmatch(r"(\d{1,9})([smhd])", age.strip().lower())
    if not written:
        raise InvalidInput(f"--stale {age}: write a number and one of s, m, h or d, such as 90m or 1h")
    redactor = Redactor()
    plan = plan_of(options, redactor)
    sweep = Sweep(int(written[1]) * _UNITS[written[2]])
    interrupted = asyncio.Event()
    with (
        tempfile.TemporaryDirectory(prefix="e2e-sweep-") as folder,
        RunDirectory.create(Path(folder), redactor) as scratch,
    ):
        run_until_done(lambda: _sweep(plan, sweep, scratch, options.approve, interrupted), interrupted)
    steps = {planned.step.id: planned.step for planned in plan.steps}
    given = options.invocation
    words = ["cleanup", *naming("workflow", given.workflow_file), "--stale", age, *target_flags(given)]
    words += [*flags("--adapter", given.adapters), *flags("--command", options.commands)]
    words += flags("--approve", (name for each in sweep.left for name in steps[each.step].approvals))
    for residue in sweep.left:
        residue.reason, residue.command = redactor.scrub(residue.reason), command_line(*words)
    if interrupted.is_set():
        sweep.left.append(Residue(step="", check="the sweep", status=Status.BLOCKED, reason="it was interrupted"))
    return CleanupOutcome(
        sweep.removed,
        sweep.left,
        doubts=[*map(redactor.scrub, dict.fromkeys(sweep.doubts))],
        younger=len(sweep.younger),
    )


async def _sweep(plan: Plan, sweep: Sweep, scratch: RunDirectory, approved: list[str], stop: asyncio.Event) -> None:
    journal = RunJournal(scratch)
    try:
        for planned in reversed(plan.steps):
            step = planned.step
            context = StepContext(step.id, plan.targets.settings, scratch, journal, granted(step, approved), stop)
            for job in in_sweep_order(planned.step_plan.jobs):
                if job.tasks and job.mutates and (target := planned.step_plan.target) and not stop.is_set():
                    with suppress(Blocked):  # Cleanup may need the stubs, but is tried without.
                        await start_stubs(context, target)
                    await sweep.sweep(job, ScenarioState(context, target, JobResult()))
            await context.resources.close()
    finally:
        for target in plan.used_targets:
            await target.resources.close()
