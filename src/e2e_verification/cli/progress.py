"""What standard error shows while a command works: its progress, the wire log, and a pause at a failure."""

import asyncio
import os
import shutil
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from e2e_verification.cli.output import say

if TYPE_CHECKING:
    from e2e_verification.evidence.records import CheckRecord

_REDRAW_SECONDS = 0.2
_LOG_SECONDS = 10.0
_BAR_WIDTH = 20


class ProgressLine:
    """A bar on a terminal. In a log, a line for each step, and one now and then while a step lasts."""

    def __init__(self, *, silent: bool = False, verbosity: int = 0) -> None:
        self.verbosity, self.requests = verbosity, 0
        self._silent = silent
        self._stream = sys.stderr
        self._live = sys.stderr.isatty()
        self._step, self._done, self._total = "", 0, 0
        self._began, self._requests_before = 0.0, 0
        self._announced: set[str] = set()
        self._is_drawn = False
        self._lock = threading.RLock()
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        # A thread of its own, so that the seconds go on while a request hangs or a large answer is judged.
        threading.Thread(target=self._report_until_closed, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self.rest()

    def __call__(self, step: str, done: int, total: int) -> None:
        """Note how far a step is. A total of 0 means that nobody knows."""
        if self._silent:
            return
        with self._lock:
            if step != self._step:
                self._began, self._requests_before = time.monotonic(), self.requests
                if not (self._live or done or step in self._announced):
                    self._announced.add(step)
                    say(f"running {step}", self._stream)
            self._step, self._done, self._total = step, done, total

    def rest(self) -> None:
        """Take the bar away until the next step, so that something else can be printed."""
        with self._lock:
            self._step = ""
            self._announced.clear()
            self._erase()

    def show(self, text: str) -> None:
        """Print a text above the bar."""
        from e2e_verification.reports.wording import defuse, visible

        with self._lock:
            self._erase()
            say(defuse(visible(text)), self._stream)

    async def pause(self, row: "CheckRecord", run_dir: Path) -> None:
        """Show a row that is redacted, and wait for Enter."""
        from e2e_verification.reports.formats.text import failure_text

        self.rest()
        self.show(
            f"{failure_text(row, run_dir)}\nPaused. The page and the test data are as they were. Press Enter to go on."
        )
        loop, entered = asyncio.get_running_loop(), asyncio.Event()

        def read() -> None:
            os.read(sys.stdin.fileno(), 4096)  # A terminal gives a line. A buffer's lock would be held as Python ends.
            with suppress(RuntimeError):  # Ctrl-C has ended the run meanwhile.
                loop.call_soon_threadsafe(entered.set)

        # Unlike the loop's own threads, this one is not waited for at the end.
        threading.Thread(target=read, daemon=True).start()
        await entered.wait()

    def _report_until_closed(self) -> None:
        while not self._closed.wait(_REDRAW_SECONDS if self._live else _LOG_SECONDS):
            with self._lock:
                if self._step and self._live:
                    width, self._is_drawn = shutil.get_terminal_size().columns - 1, True
                    say(f"\r{self._bar() + self._words():<{width}.{width}}\r", self._stream, end="")
                elif self._step:
                    self.show(f"  {self._words()}")

    def _bar(self) -> str:
        return f"[{'#' * (_BAR_WIDTH * self._done // self._total):.<{_BAR_WIDTH}}] " if self._total else ""

    def _words(self) -> str:
        from e2e_verification.reports.wording import counted, one_line

        parts = [f"{self._done:,} of {self._total:,}"] if self._total else []
        parts += [counted(self.requests - self._requests_before, "request")] if self.requests else []
        parts.append(f"{time.monotonic() - self._began:.0f} s")
        return f"{one_line(self._step)}: {', '.join(parts)}"

    def _erase(self) -> None:
        if self._is_drawn:
            self._is_drawn = False
            say(f"\r{'':<{shutil.get_terminal_size().columns - 1}}\r", self._stream, end="")
