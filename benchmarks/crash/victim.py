"""The process that gets killed: the real command line, forked from an interpreter that has it loaded."""

import itertools
import os
import signal
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from typer.main import get_command

from e2e_verification.checks.cleanup import removal, teardown
from e2e_verification.cli.commands import build_app
from e2e_verification.engine import run
from e2e_verification.evidence.journal.events import EventKind, JournalFile
from e2e_verification.evidence.verdicts import Status

_COMMAND = get_command(build_app())
KILL = getattr(signal, "SIGKILL", signal.SIGTERM)  # On Windows, SIGTERM is as final.


@dataclass(frozen=True)
class Moment:
    """At the `count`-th entry, intent, sync of any file or mutation that arrives, or after `count` milliseconds."""

    trigger: str  # before-entry, after-entry, after-intent, sync, request or clock
    count: int


def main(arguments: list[str], folder: Path, environment: dict[str, str], moment: Moment | None, sabotage: str) -> None:
    os.environ.update(environment)
    with chdir(folder), (folder / "stdout").open("w") as stdout, redirect_stdout(stdout):
        if sabotage:
            SABOTAGES[sabotage]()
        if moment:
            _arm(moment)
        _COMMAND(arguments, prog_name="e2e-verify")


def _arm(moment: Moment) -> None:
    counter, append, fsync = itertools.count(1), JournalFile.append, os.fsync

    def pass_by(trigger: str) -> None:
        if trigger == moment.trigger and next(counter) == moment.count:
            os.kill(os.getpid(), KILL)

    def watched_append(journal, event):
        pass_by("before-entry")
        append(journal, event)
        pass_by("after-entry")
        if event.kind is EventKind.INTENT:
            pass_by("after-intent")

    def watched_fsync(descriptor):
        fsync(descriptor)
        pass_by("sync")

    JournalFile.append, os.fsync = watched_append, watched_fsync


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


# Defects put into the victim, to show that each figure can be other than 0.
SABOTAGES = {"skip-intents": _skip_intents, "trust-ids": _trust_ids, "pass-early": _pass_early}
