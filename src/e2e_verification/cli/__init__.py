"""Typer commands: parse, call one function, print."""

import gc
import io
import os
import sys


def main() -> None:
    """Run the command line."""
    # httpx imports its own command line, and all of rich with it, unless that import fails.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # They would be shown every document and record.
    # A run builds many objects that all stay alive; the default pace of collection would double its time.
    gc.set_threshold(200_000, 20, 20)
    # Python gives None for a stream that the shell has closed.
    sys.stdout, sys.stderr = sys.stdout or io.StringIO(), sys.stderr or io.StringIO()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    from e2e_verification.cli.commands import build_app

    try:
        build_app(only=sys.argv[1] if sys.argv[1:] else None)(prog_name="e2e-verify")
    finally:
        gc.freeze()  # Nothing is gained by looking for garbage on the way out.
