"""Ctrl-C and SIGTERM ask the run to clean up and stop. Only a further Ctrl-C abandons that."""

import asyncio
import os
import signal
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
_ECHO_SECONDS = 1  # make and other wrappers pass on a signal that the terminal has already sent.
_NOTICES = (
    "Stopping: finishing the write in flight and cleaning up. Ctrl-C again abandons that.",
    "Abandoned. `e2e-verify cleanup --run-dir` lists and removes what is left.",
)


def run_until_done(
    work: Callable[[], Awaitable[None]], interrupted: asyncio.Event, notices: tuple[str, str] = _NOTICES
) -> None:
    """Run the work on a new event loop, and set `interrupted` at Ctrl-C or SIGTERM.

    The notices are printed at the first signal, and at the Ctrl-C that abandons the work.
    """
    asyncio.run(_watched(work, interrupted, notices))


async def _watched(work: Callable[[], Awaitable[None]], interrupted: asyncio.Event, notices: tuple[str, str]) -> None:
    loop = asyncio.get_running_loop()
    first: list[float] = []

    def on_signal(number: int, _frame: object) -> None:
        if not first:
            first.append(time.monotonic())
            loop.call_soon_threadsafe(interrupted.set)
            _say(notices[0])
        elif number == signal.SIGINT and time.monotonic() - first[0] > _ECHO_SECONDS:
            _say(notices[1])
            os._exit(3)  # The journal is on disk, and run.json does not say that the run ended.

    ours = threading.current_thread() is threading.main_thread()
    # Under nohup, SIGHUP is ignored on purpose.
    wanted = [each for each in _SIGNALS if ours and (each.name != "SIGHUP" or signal.getsignal(each) != signal.SIG_IGN)]
    before = {number: signal.signal(number, on_signal) for number in wanted}
    try:
        await work()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _say(text: str) -> None:
    with suppress(OSError):  # The terminal may be gone; and a buffered stream may not be entered twice.
        os.write(2, f"\n{text}\n".encode())
