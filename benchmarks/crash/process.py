"""The process that gets killed: the real command line, forked from an interpreter that has it loaded."""

import gc
import itertools
import os
import signal
import sys
import traceback
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from typer.main import get_command

from benchmarks.crash.disk import Shortage
from e2e_verification.checks.cleanup import removal, teardown
from e2e_verification.cli.commands import build_app
from e2e_verification.engine import run
from e2e_verification.evidence.directory import RunDirectory
from e2e_verification.evidence.journal.captures import CaptureStore
from e2e_verification.evidence.journal.events import EventKind, JournalFile, JournalUnwritable
from e2e_verification.evidence.verdicts import Status

_COMMAND = get_command(build_app())
KILL = getattr(signal, "SIGKILL", signal.SIGTERM)  # On Windows, SIGTERM is as final.


@dataclass(frozen=True)
class Moment:
    """At the `count`-th entry, intent, sync of any file, mutation or login that arrives, or millisecond."""

    trigger: str  # start, before-entry, after-entry, before-intent, after-intent, sync, request, login or clock
    count: int
    shortage: Shortage | None = None  # In place of the kill.


def main(arguments: list[str], folder: Path, environment: dict[str, str], moment: Moment | None, sabotage: str) -> None:
    """Run a command in `folder`, with its output in the files `stdout` and `stderr`."""
    os.environ.update(environment)
    with (
        chdir(folder),
        (folder / "stdout").open("w") as stdout,
        (folder / "stderr").open("w") as stderr,
        redirect_stdout(stdout),
        redirect_stderr(stderr),
    ):
        if sabotage:
            SABOTAGES[sabotage]()
        if moment:
            _arm(moment, folder)
        try:
            _COMMAND(arguments, prog_name="e2e-verify")
        except Exception:
            traceback.print_exc()
            sys.exit(1)


def main_in_the_background(niceness: int, *arguments: Any) -> None:
    """The same, at a lower priority, and out of the reach of Ctrl-C."""
    if os.name == "posix":
        os.setsid()
        os.nice(niceness)
    gc.set_threshold(200_000, 20, 20)  # As the command's own `main` does.
    main(*arguments)


def _arm(moment: Moment, folder: Path) -> None:
    counter, append, fsync = itertools.count(1), JournalFile.append, os.fsync

    def pass_by(trigger: str) -> None:
        if trigger == moment.trigger and next(counter) == moment.count:
            if moment.shortage:
                moment.shortage.bring_about(folder)
            else:
                os.kill(os.getpid(), KILL)

    def watched_append(journal, event):
        pass_by("before-entry")
        if event.kind is EventKind.INTENT:
            pass_by("before-intent")
        append(journal, event)
        pass_by("after-entry")
        if event.kind is EventKind.INTENT:
            pass_by("after-intent")

    def watched_fsync(descriptor):
        fsync(descriptor)
        pass_by("sync")

    JournalFile.append, os.fsync = watched_append, watched_fsync
    pass_by("start")


def _skip_intents() -> None:
    append = JournalFile.append
    JournalFile.append = lambda journal, event: None if event.kind is EventKind.INTENT else append(journal, event)


def _trust_ids() -> None:
    async def remove_unasked(self):
        return await self.removal.remove_all([self._captures])

    teardown._Teardown.run = remove_unasked
    removal.Removal.prove_ours = lambda *_: None


def _pass_early() -> None:
    run.run_status = lambda statuses, ended: Status.PASS


def _ignore_a_full_disk() -> None:
    def regardless(write):
        def written_or_not(*arguments):
            with suppress(JournalUnwritable, OSError):
                write(*arguments)

        return written_or_not

    JournalFile.append, CaptureStore.save = regardless(JournalFile.append), regardless(CaptureStore.save)
    RunDirectory.write_scenario = regardless(RunDirectory.write_scenario)


# Defects put into the process, to show that each figure can be other than 0.
SABOTAGES = {
    "skip-intents": _skip_intents,
    "trust-ids": _trust_ids,
    "pass-early": _pass_early,
    "ignore-a-full-disk": _ignore_a_full_disk,
}
