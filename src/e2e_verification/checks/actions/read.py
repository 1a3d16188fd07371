"""`read`: a local JSON, NDJSON or text file."""

import os
from pathlib import Path

from e2e_verification.checks.action import ActionResult, Executor
from e2e_verification.documents.values import render_text
from e2e_verification.drivers.permit import Ticket
from e2e_verification.drivers.programs.workspace import Workspace, fresh_workspace, read_file
from e2e_verification.expect.judge import judge
from e2e_verification.expect.matchers.matching import match_text
from e2e_verification.expect.ndjson import NDJSON_SUFFIXES, is_ndjson
from e2e_verification.expect.observation import Comparison, Observation, misses
from e2e_verification.expect.reading import shows_no_loss


class ReadExecutor(Executor):
    """Reads a file in the scenario's working directory, or else beside the document."""

    async def execute(self, ticket: Ticket | None) -> ActionResult:
        name = render_text(self.action.read or "", self.scope)
        text = read_file(await self._locate(name), name, self.target.profile.defaults.max_response_mb)
        if text is None:
            return ActionResult(f"READ {name}", Observation(), self._compare_no_file(name))
        seen = Observation(text, ndjson=name.lower().endswith(NDJSON_SUFFIXES) or is_ndjson(text, self.action))
        seen.lossless = shows_no_loss(text)
        comparisons = judge(self.action.expect, seen, self.scope) or [Comparison(True, f"the file {name} exists")]
        return ActionResult(f"READ {name}", seen, comparisons)

    async def _locate(self, name: str) -> Path:
        if Workspace in self.context.resources:
            workspace = await self.context.resources.get(Workspace, fresh_workspace)
            if workspace.holds(name) and os.path.lexists(workspace.place(name)):
                return workspace.place(name)
        return self.action.source.locate(name)

    def _compare_no_file(self, name: str) -> list[Comparison]:
        # Only `text: {exists: false}` holds of a missing file, which is how a `verify` says that it is gone.
        expect = self.action.expect
        if expect.text is not None and expect.written() == {"text"}:
            comparisons = match_text(expect.text, None, self.scope, f"file {name}")
            if not misses(comparisons):
                return comparisons
        return [Comparison(False, f"the file {name} exists", "no such file")]
