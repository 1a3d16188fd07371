"""Ending a program with all that it started.

Run as a script, it does so once its input closes, which happens even when the process that started both is killed.
"""

import os
import signal
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from psutil import Process


def tree_of(pid: int) -> "set[Process]":
    """Return the process and its descendants. Each remembers when it began, so a reused id is never taken for it."""
    import psutil

    try:
        leader = psutil.Process(pid)
        return {leader, *leader.children(recursive=True)}
    except psutil.Error:
        return set()


def end_tree(pid: int, known: "Iterable[Process]") -> None:
    """Kill the process group that `pid` leads, and the `known` processes, which may have left it."""
    import psutil

    to_kill = {each for process in known if process.is_running() for each in tree_of(process.pid)}
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
    for process in to_kill:
        with suppress(psutil.Error):
            process.kill()


if __name__ == "__main__":
    sys.stdin.buffer.read()
    end_tree(int(sys.argv[1]), tree_of(int(sys.argv[1])))
