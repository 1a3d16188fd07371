"""What `--watch` prints."""

import time
from dataclasses import dataclass

from e2e_verification.app.authoring.watch import watch
from e2e_verification.app.options import Options
from e2e_verification.app.run import FinishedRun
from e2e_verification.cli.options import FailOn
from e2e_verification.cli.output import Output, complain, exit_code_of, say, wants_colour
from e2e_verification.cli.progress import ProgressLine
from e2e_verification.documents.errors import InvalidInput
from e2e_verification.reports.formats.text import round_summary
from e2e_verification.reports.wording import defuse, one_line


@dataclass
class _Terminal:
    """Prints each round below the one before."""

    progress: ProgressLine

    def note(self, text: str) -> None:
        self.progress.rest()
        say(defuse(one_line(text, 1000)))

    def error(self, message: str) -> None:
        say(f"\n--- {time.strftime('%H:%M:%S')}")
        complain(message)

    def round_ended(self, finished: FinishedRun) -> None:
        self.progress.rest()
        say(f"\n--- {time.strftime('%H:%M:%S')}\n{round_summary(finished.stored, colour=wants_colour())}")


def watch_output(options: Options, progress: ProgressLine, fail_on: FailOn, *, as_json: bool) -> Output:
    """Watch until Ctrl-C, and return the last line."""
    if as_json:
        raise InvalidInput("--watch prints round after round, so it has no --json; each round's run.json is on disk")
    status = watch(options, progress, _Terminal(progress))
    return Output({}, f"The watch ended with {status}.", exit_code_of(status, review_fails=fail_on == "review"))
