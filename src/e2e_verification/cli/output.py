"""What the commands print, and how they end."""

import json
import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

import typer

from e2e_verification.cli.options import FailOn
from e2e_verification.documents.errors import InvalidInput
from e2e_verification.evidence.verdicts import Status

if TYPE_CHECKING:
    from e2e_verification.app.run import FinishedRun

INVALID, BLOCKED = 2, 3
_REDRAW_SECONDS = 0.1


def emit(as_json: bool, document: Mapping[str, object], text: str) -> None:
    print(json.dumps(document, indent=2, default=str) if as_json else text)


def leave(status: Status, fail_on: FailOn = FailOn.FAIL) -> NoReturn:
    failed = status is Status.FAIL or (status is Status.REVIEW and fail_on is FailOn.REVIEW)
    raise typer.Exit(2 if failed else 0 if status.stands else BLOCKED)


@contextmanager
def plain_errors(as_json: bool) -> Iterator[None]:
    """Bad input and a full disk end with a message, not a traceback."""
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
    from e2e_verification.reports.formats.text import defuse
    from e2e_verification.reports.wording import visible

    lines = [defuse(visible(line)) for line in message.split("\n")]
    print("\n".join(f"error: {line}" for line in lines), file=sys.stderr)
    if as_json:
        emit(True, {"valid": code != INVALID, "error": kind, "problems": lines}, "")
    raise typer.Exit(code)


class Progress:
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


def show(finished: "FinishedRun", as_json: bool = False) -> None:
    from e2e_verification.reports.formats.text import summary

    stored = finished.stored
    if as_json:
        document = {
            "runPath": stored.path.absolute(),
            "status": stored.run.status,
            "residue": [each.model_dump() for each in stored.run.residue],
            "steps": {name: step.status for name, step in stored.run.steps.items()},
            "reportPaths": [path.absolute() for path in finished.reports],
            "seal": finished.seal,
            "nextCommands": stored.run.next_commands,
        }
        emit(True, document, "")
        return
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    files = [*(f"Report: {path}" for path in finished.reports), f"Seal:   {finished.seal}"]
    verdict, found, next_commands = summary(stored, colour=colour).rpartition("\n\nNext:\n")
    parts = [verdict, *files, f"\nNext:\n{next_commands}"] if found else [next_commands, *files]
    print("\n".join(parts))
