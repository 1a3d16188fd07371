"""What the commands print, and how they end."""

import json
import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn

import typer

from e2e_verification.documents.errors import InvalidInput
from e2e_verification.evidence.verdicts import Status

if TYPE_CHECKING:
    from e2e_verification.app.run import FinishedRun

INVALID, BLOCKED = 2, 3
_REDRAW_SECONDS = 0.1


@dataclass(frozen=True)
class Output:
    """What a command prints, with `--json` and without, and its exit code."""

    document: Mapping[str, object]
    text: str
    exit_code: int = 0

    def show(self, as_json: bool = False) -> None:
        """Print the document or the text."""
        print(json.dumps(self.document, indent=2, default=str) if as_json else self.text, flush=True)

    def finish(self, as_json: bool) -> NoReturn:
        """Print the output, and end the command with its exit code."""
        self.show(as_json)
        raise typer.Exit(self.exit_code)


def exit_code_of(status: Status, *, review_fails: bool = False) -> int:
    """Return 0 for PASS and REVIEW, 2 for FAIL, and 3 for anything else."""
    return 2 if status is Status.FAIL or (status is Status.REVIEW and review_fails) else 0 if status.stands else BLOCKED


def run_output(finished: "FinishedRun", fail_on: str = "fail") -> Output:
    """Return what is printed at the end of a run."""
    from e2e_verification.reports.formats.text import summary

    run = finished.stored.run
    document = {
        "runPath": finished.stored.path.absolute(),
        "status": run.status,
        "residue": [each.model_dump() for each in run.residue],
        "steps": {name: step.status for name, step in run.steps.items()},
        "reportPaths": [path.absolute() for path in finished.reports],
        "seal": finished.seal,
        "nextCommands": run.next_commands,
    }
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    files = [*(f"Report: {path}" for path in finished.reports), f"Seal:   {finished.seal}"]
    text = summary(finished.stored, colour=colour, files=files)
    return Output(document, text, exit_code_of(run.status, review_fails=fail_on == "review"))


@contextmanager
def plain_errors(as_json: bool) -> Iterator[None]:
    """End the command with a message, not a traceback, on bad input or a full disk."""
    from e2e_verification.drivers.errors import Blocked
    from e2e_verification.evidence.journal.events import JournalUnwritable

    try:
        yield
    except InvalidInput as error:
        _give_up(as_json, "invalid-input", str(error), INVALID)
    except (Blocked, JournalUnwritable) as error:
        _give_up(as_json, "blocked", str(error), BLOCKED)
    except BrokenPipeError:
        raise
    except OSError as error:
        _give_up(as_json, "blocked", f"{error.filename or 'a file'}: {error.strerror or error}", BLOCKED)


def _give_up(as_json: bool, kind: str, message: str, code: int) -> NoReturn:
    from e2e_verification.reports.wording import defuse, visible

    lines = [defuse(visible(line)) for line in message.split("\n")]
    print("\n".join(f"error: {line}" for line in lines), file=sys.stderr)
    if as_json:
        Output({"valid": code != INVALID, "error": kind, "problems": lines}, "").show(as_json)
    raise typer.Exit(code)


class ProgressLine:
    """A line that counts on a terminal; in a log, a line for each step."""

    def __init__(self, *, silent: bool = False) -> None:
        self._silent = silent
        self._live = sys.stderr.isatty()
        self._drawn_at = 0.0

    def __call__(self, step: str, done: int, total: int) -> None:
        if self._silent:
            return
        try:
            self._draw(step, done, total)
        except OSError:  # Nobody is watching any more, which must not stop a cleanup.
            self._silent = True

    def _draw(self, step: str, done: int, total: int) -> None:
        if not self._live:
            if done == 0:
                print(f"running {step}", file=sys.stderr, flush=True)
        elif done in (0, total) or time.monotonic() - self._drawn_at > _REDRAW_SECONDS:
            self._drawn_at = time.monotonic()
            line = "" if done == total else f"{step}: {done:,} of {total:,}"
            print(f"\r{line:<60}\r", end="", file=sys.stderr, flush=True)
