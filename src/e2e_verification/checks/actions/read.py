"""`read`: a local JSON, NDJSON or text file."""

import os
from pathlib import Path

from e2e_verification.checks.action import ActionContext, ActionResult
from e2e_verification.checks.actions.command import NDJSON_SUFFIXES, is_ndjson
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.values import render_text
from e2e_verification.drivers.programs.workspace import Workspace, fresh_workspace, read_file
from e2e_verification.expect.judge import judge
from e2e_verification.expect.matchers.matching import match_text
from e2e_verification.expect.observation import Comparison, Observation


async def ready(action: Action, acting: ActionContext) -> None:
    """A file may not be there until an earlier step has made it."""


async def perform(action: Action, acting: ActionContext) -> ActionResult:
    name = render_text(action.read or "", acting.scope)
    text = read_file(await _locate(name, action, acting), name, acting.target.profile.defaults.max_response_mb)
    if text is None:
        return ActionResult(f"READ {name}", Observation(), _of_no_file(name, action, acting))
    seen = Observation(text, ndjson=name.lower().endswith(NDJSON_SUFFIXES) or is_ndjson(text, action))
    comparisons = judge(action.expect, seen, acting.scope) or [Comparison(True, f"the file {name} exists")]
    return ActionResult(f"READ {name}", seen, comparisons)


async def _locate(name: str, action: Action, acting: ActionContext) -> Path:
    if Workspace in acting.resources:
        workspace = await acting.resources.get(Workspace, fresh_workspace)
        if workspace.holds(name) and os.path.lexists(workspace.place(name)):
            return workspace.place(name)
    return action.source.locate(name)


def _of_no_file(name: str, action: Action, acting: ActionContext) -> list[Comparison]:
    """Only `text: {exists: false}` holds of a missing file, which is how a `verify` says that it is gone."""
    expect = action.expect
    if expect.text is not None and expect.written() == {"text"}:
        comparisons = match_text(expect.text, None, acting.scope, f"file {name}")
        if all(each.holds for each in comparisons):
            return comparisons
    return [Comparison(False, f"the file {name} exists", "no such file")]
