"""Runs `e2e-verify` in a pseudo-terminal, as a person at a shell does."""

import os
import pty
import re
import select
import signal
import subprocess
import sys
import time


class Terminal:
    def __init__(self, cli, *args, env=None):
        self._ours, theirs = pty.openpty()
        self.process = subprocess.Popen(
            [sys.executable, "-m", "e2e_verification", *map(str, args)],
            cwd=cli.folder,
            env={**os.environ, "NO_COLOR": "1", **(env or {})},
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
        )
        os.close(theirs)
        self._unread = ""

    def read_until(self, pattern, seconds=90):
        """Return what was printed since the last call, up to the first match."""
        deadline = time.monotonic() + seconds
        while not (found := re.search(pattern, self._unread)):
            assert select.select([self._ours], [], [], max(0, deadline - time.monotonic()))[0], self._unread
            try:
                self._unread += os.read(self._ours, 65536).decode(errors="replace").replace("\r\n", "\n")
            except OSError:
                raise AssertionError(f"the command ended:\n{self._unread}") from None
        text, self._unread = self._unread[: found.end()], self._unread[found.end() :]
        return text

    def press_enter(self):
        os.write(self._ours, b"\n")

    def press_ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self._ours)
