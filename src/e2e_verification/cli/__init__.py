"""Typer commands: parse, call one function, print."""

import gc
import io
import sys


def main() -> None:
    # httpx imports its own command line, and all of rich with it, unless that import fails.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    # A run builds many objects that all stay alive; the default pace of collection would double its time.
    gc.set_threshold(100_000, 20, 20)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    from e2e_verification.cli.commands import app

    app(prog_name="e2e-verify")
