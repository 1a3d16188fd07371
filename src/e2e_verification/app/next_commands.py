"""The commands to type next."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from e2e_verification.app.options import Options
from e2e_verification.drivers.endpoints import TargetMode
from e2e_verification.engine.decisions import approval_for
from e2e_verification.engine.resume import name_of
from e2e_verification.engine.run import Run
from e2e_verification.evidence.journal.replay import Write
from e2e_verification.reports.command_lines import command_line, flags


def advise(run: Run, options: Options, run_dir: Path) -> None:
    """Fill in each residue's command and the run's next commands."""
    record = run.record
    common = ["--run-dir", str(run_dir), *flags("--adapter", options.invocation.adapters)]
    common += flags("--command", options.commands)
    history, by_hand = run.journal.history, _undone_by_hand(run)
    for residue in record.residue:
        # No cleanup can remove what has none, so the command only records that a person has done it.
        write = by_hand.get((residue.step, residue.check))
        words = (
            ["--resolve", f"{name_of(write, history)}=not-done"]
            if write
            else flags("--approve", _approvals_to_undo(run))
        )
        residue.command = command_line("cleanup", *common, *words)
    resume = ["resume", *common, *_mode_to_add(run), *flags("--approve", _approvals_to_go_on(run, options))]
    if record.status.stands:
        record.next_commands = []
    elif doubts := history.doubts():
        answers = (f"{name_of(doubts[0], history)}={answer}" for answer in ("done", "not-done"))
        record.next_commands = [command_line(*resume, "--resolve", answer) for answer in answers]
    else:
        again = [step for step, result in record.steps.items() if not result.status.stands and _needs_rerun(run, step)]
        record.next_commands = [command_line(*resume, *flags("--rerun", again))]
        record.warnings = list(dict.fromkeys([*record.warnings, *_repeated_sends(run, again)]))


def _undone_by_hand(run: Run) -> dict[tuple[str, str], Write]:
    """Return the leaks that have no cleanup, by step and check."""
    tasks = (
        (planned.step.id, task)
        for planned in run.plan.steps
        for job in planned.step_plan.jobs
        if job.mutates
        for task in job.tasks
    )
    without = {(step, task.key) for step, task in tasks if task.cleanup is None}
    open_writes = {(write.intent.step, write.intent.check): write for write in run.journal.history.writes if write.open}
    return {key: write for key, write in open_writes.items() if key in without}


def _approvals_to_undo(run: Run) -> Iterator[str]:
    """Yield the approvals of the open writes, and of any external send in their cleanup."""
    for planned in run.plan.steps:
        tasks = {task.key: task for job in planned.step_plan.jobs for task in job.tasks}
        for attempt in run.journal.history.of_step(planned.step.id).values():
            for intent in (write.intent for write in attempt.open_writes):
                risks = tasks[intent.check].risks if intent.check in tasks else planned.step.risks
                yield from filter(None, (approval_for(planned.step, risk) for risk in sorted(risks)))


def _approvals_to_go_on(run: Run, options: Options) -> Iterator[str]:
    for planned in run.plan.steps:
        result = run.record.steps.get(planned.step.id)
        if result and not result.status.stands:
            wanted = {*options.approve, *result.metadata.missing_approvals}
            yield from (name for name in planned.step.approvals if name in wanted)


def _needs_rerun(run: Run, step: str) -> bool:
    # A scenario that has sent something stands as it ended, unless the operator asks for it again.
    attempts = {key: attempt for key, attempt in run.journal.history.of_step(step).items() if attempt.rests_on_writes}
    rows = (row for key in attempts for row in run.directory.read_scenario(step, key))
    return all(attempt.settled for attempt in attempts.values()) and not all(row.status.stands for row in rows)


def _repeated_sends(run: Run, steps: Iterable[str]) -> Iterator[str]:
    for step in steps:
        if sends := [key for attempt in run.journal.history.of_step(step).values() for key in attempt.external_sends]:
            yield f"--rerun {step} would repeat the external send {', '.join(sends)}"


def _mode_to_add(run: Run) -> list[str]:
    endpoints = (endpoint for planned in run.plan.steps for endpoint in planned.step_plan.endpoints)
    ambiguous = any(each.url and each.blockers and each.target_mode is TargetMode.AUTO for each in endpoints)
    return ["--target-mode", TargetMode.CONTAINER_LOCAL] if ambiguous else []
