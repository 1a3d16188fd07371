"""What the commands print, and how they end."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn, TextIO

import typer

from e2e_verification.documents.errors import InvalidInput
from e2e_verification.evidence.verdicts import Status

if TYPE_CHECKING:
    from e2e_verification.app.run import FinishedRun

FAILED, INVALID, BLOCKED = 2, 2, 3


def say(text: str, stream: TextIO | None = None, end: str = "\n") -> None:
    """Print a text, by default on standard output. A reader that has gone, as `head` does, changes no exit code."""
    stream = stream or sys.stdout
    try:
        print(text, end=end, file=stream, flush=True)
    except OSError as error:
        # What is still in the buffer would fail again as Python ends, and set the exit code.
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        if stream is sys.stdout and not isinstance(error, BrokenPipeError):
            raise


@dataclass(frozen=True)
class Output:
    """What a command prints, with `--json` and without, and its exit code."""

    document: Mapping[str, object]
    text: str
    exit_code: int = 0

    def show(self, as_json: bool = False) -> None:
        """Print the document or the text."""
        say(json.dumps(self.document, indent=2, default=str) if as_json else self.text)

    def finish(self, as_json: bool) -> NoReturn:
        """Print the output, and end the command with its exit code."""
        self.show(as_json)
        raise typer.Exit(self.exit_code)


def exit_code_of(status: Status, *, review_fails: bool = False) -> int:
    """Return 0 for PASS and REVIEW, 2 for FAIL, and 3 for anything else."""
    if status is Status.FAIL or (status is Status.REVIEW and review_fails):
        return FAILED
    return 0 if status.stands else BLOCKED


def wants_colour() -> bool:
    """Return whether standard output is a terminal whose user has not turned colours off."""
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def run_output(finished: "FinishedRun", fail_on: str = "fail", *, brief: bool = False) -> Output:
    """Return what is printed at the end of a run."""
    from e2e_verification.reports.formats.text import summary

    run = finished.stored.run
    document = {
        "runPath": finished.stored.path.absolute(),
        "status": run.status,
        "residue": [each.model_dump() for each in run.residue],
        "steps": {name: step.status for name, step in run.steps.items()},
        "reportPaths": [path.absolute() for path in finished.reports.paths],
        "seal": finished.seal,
        "nextCommands": run.next_commands,
    }
    files = [*(f"Report: {path}" for path in finished.reports.paths), f"Seal:   {finished.seal}"]
    text = summary(finished.stored, colour=wants_colour(), files=files, brief=brief)
    code = exit_code_of(run.status, review_fails=fail_on == "review")
    for problem in finished.reports.problems:
        complain(problem)
    return Output(document, text, code or (BLOCKED if finished.reports.problems else 0))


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
    except OSError as error:
        _give_up(as_json, "blocked", f"{error.filename or 'a file'}: {error.strerror or error}", BLOCKED)


def complain(message: str) -> list[str]:
    """Print an error's lines, and return them."""
    from e2e_verification.reports.wording import defuse, visible

    lines = [defuse(visible(line)) for line in message.split("\n")]
    say("\n".join(f"error: {line}" for line in lines), sys.stderr)
    return lines


def _give_up(as_json: bool, kind: str, message: str, code: int) -> NoReturn:
    lines = complain(message)
    if as_json:
        Output({"valid": code != INVALID, "error": kind, "problems": lines}, "").show(as_json)
    raise typer.Exit(code)
