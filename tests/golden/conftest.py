"""Compares what a command prints with a file under expected/. `pytest --update-golden` rewrites those files."""

import re
from pathlib import Path

import pytest

EXPECTED = Path(__file__).parent / "expected"
# What differs from run to run, and what stands for it in the files.
_VARYING = [
    (r"127\.0\.0\.1:\d+", "127.0.0.1:PORT"),
    (r"e2ev[0-9a-z]{16}", "MARKER"),
    (r"\b[0-9a-f]{64}\b", "DIGEST"),
    (r" \((\d+ ms|[\d.]+ s|\d+ min \d+ s)\)", ""),
    (r"tried \d+ times", "tried N times"),
    (r"\b(container-local|host)$", "MODE"),
]


@pytest.fixture
def golden(request, cli):
    """Runs commands, keeps a transcript of them, and compares that with the test's file when it is done."""
    return Transcript(cli, request.config.getoption("--update-golden"))


class Transcript:
    def __init__(self, cli, update):
        self._cli, self._update, self._parts = cli, update, []

    def run(self, command, env=None):
        result = self._cli(*command.split(), env=env)
        self._parts.append(f"$ e2e-verify {command}\n{result.stderr}{result.stdout}[exit code {result.exit_code}]\n")

    def show(self, name, text):
        """Write a file, and put it in the transcript so that the messages about it can be read beside it."""
        self._parts.append(f"$ cat {name}\n{self._cli.write(name, text).read_text('utf-8').strip()}\n")

    def assert_equals(self, name):
        text = "\n".join(self._parts).replace(str(self._cli.folder), ".")
        for pattern, placeholder in _VARYING:
            text = re.sub(pattern, placeholder, text, flags=re.MULTILINE)
        path = EXPECTED / f"{name}.txt"
        if self._update:
            path.write_text(text, "utf-8")
        assert text == path.read_text("utf-8"), "if the new wording is meant, run `pytest tests/golden --update-golden`"
