"""The commands to type next."""

import os
import shlex
import subprocess
from collections.abc import Iterable
from pathlib import Path

from e2e_verification.app.options import Options
from e2e_verification.engine.decisions import approval_for
from e2e_verification.engine.resume import name_of
from e2e_verification.engine.run import Run
from e2e_verification.evidence.status import Status
from e2e_verification.target.endpoints import TargetMode


def command_line(*words: str | Path) -> str:
    parts = ["e2e-verify", *map(str, words)]
    return subprocess.list2cmdline(parts) if os.name == "nt" else shlex.join(parts)


def flags(flag: str, values: Iterable[str]) -> list[str]:
    return [word for value in dict.fromkeys(values) for word in (flag, value)]


def advise(run: Run, options: Options, run_dir: Path) -> None:
    """Fill in each residue's command and the run's next commands."""
    record, history = run.record, run.ledger.history
    common = ["--run-dir", str(run_dir), *flags("--adapter", options.invocation.adapters)]
    common += flags("--command", options.commands)
    steps = {planned.step.id: planned.step for planned in run.plan.steps}
    writes = [write for attempt in history.attempts.values() for write in attempt.open_writes]
    undoing = [
        approval_for(steps[w.intent.step], w.intent.risk) for w in writes if w.intent.risk and w.intent.step in steps
    ]
    for residue in record.residue:
        residue.command = command_line("cleanup", *common, *flags("--approve", undoing))
    record.next_commands = []
    if record.status.stands:
        return
    unsettled = [result for result in record.steps.values() if not result.status.stands]
    wanted = [name for result in unsettled for name in result.metadata.missing_approvals]
    held = [name for result in unsettled if result.step_id in steps for name in steps[result.step_id].approvals]
    resume = ["resume", *common, *_mode_to_add(run)]
    resume += flags("--approve", [*(name for name in held if name in options.approve), *wanted])
    doubts = [name_of(write, history) for write in history.doubts()]
    if doubts:
        answers = ([*resume, "--resolve", f"{doubts[0]}={answer}"] for answer in ("done", "not-done"))
        record.next_commands = [command_line(*words) for words in answers]
        return
    # A scenario that has sent something stands as it ended, unless the operator asks for it again.
    again = [
        result.step_id
        for result in unsettled
        if result.started_at
        and not any(each.step == result.step_id for each in record.residue)
        and any(
            each.sent and _ended_badly(each.interrupted, each.verdicts.values(), result.status)
            for each in history.of_step(result.step_id).values()
        )
    ]
    record.next_commands = [command_line(*resume, *flags("--rerun", again))]


def _ended_badly(interrupted: bool, verdicts: Iterable[Status], step_status: Status) -> bool:
    return interrupted or step_status is Status.FAIL or not all(status.stands for status in verdicts)


def _mode_to_add(run: Run) -> list[str]:
    endpoints = (endpoint for planned in run.plan.steps for endpoint in planned.work.endpoints)
    ambiguous = any(each.url and each.blockers and each.target_mode is TargetMode.AUTO for each in endpoints)
    return ["--target-mode", TargetMode.CONTAINER_LOCAL] if ambiguous else []
