"""Exports: a temporary place for the file, its judgement, and keeping it when the check says so."""

import asyncio
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from e2e_verification.checks.action import ActionContext, ActionResult
from e2e_verification.documents.models.actions import Action
from e2e_verification.evidence.records import Artifact
from e2e_verification.expect.judge import judge


@contextmanager
def download_place(action: Action) -> Iterator[Path | None]:
    """Give a temporary path for the action's download; None if it expects no file."""
    if action.expect.file is None:
        yield None
        return
    with tempfile.TemporaryDirectory(prefix="e2e-download-") as folder:
        yield Path(folder) / "download"


async def judge_download(action: Action, context: ActionContext, result: ActionResult) -> None:
    """Judge `result.seen`, whose file is still in place. A big one takes seconds, so other checks go on."""
    seen, limit = result.seen, context.target.profile.defaults.max_unpacked_mb
    result.comparisons = await asyncio.to_thread(judge, action.expect, seen, context.scope, max_unpacked_mb=limit)
    result.measurements.update(seen.facts)
    is_forbidden = context.must_be_refused or result.shows_private
    if seen.download and action.expect.file and action.expect.file.keep and not is_forbidden:
        step = context.step
        name = step.directory.redactor.scrub(Path(seen.download.name).name)
        path, relative = step.directory.new_artifact(step.step_id, f"downloads/{name}")
        shutil.copyfile(seen.download.path, path)
        result.artifacts.append(Artifact(kind="download", path=relative, redacted=False, case_id=context.check_id))
