"""Imported by the fork server: one run against a closed port loads what every victim would load."""

import gc
import io
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.crash.trial import APPROVALS, prepare
from benchmarks.crash.victim import app
from e2e_verification.app import cleaning  # noqa: F401
from e2e_verification.checks.actions import http  # noqa: F401

with (
    TemporaryDirectory() as folder,
    redirect_stdout(io.StringIO()),
    redirect_stderr(io.StringIO()),
    suppress(SystemExit),
):
    workflow = prepare(Path(folder), "desk.yaml")
    app(["run", "--workflow", str(workflow), "--run-dir", f"{folder}/run", *APPROVALS])  # It has no address: BLOCKED.
gc.collect()
gc.freeze()
