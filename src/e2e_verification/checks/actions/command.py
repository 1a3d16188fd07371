"""`command`: a program that the operator bound."""

from contextlib import suppress

from e2e_verification.checks.action import ActionResult, Executor
from e2e_verification.documents.values import Json, Unresolved, as_text, render, render_text
from e2e_verification.drivers.http.build import json_bytes
from e2e_verification.drivers.permit import Ticket
from e2e_verification.drivers.programs.run import (
    ProgramCall,
    bound_program,
    environment_for,
    refuse_importable_inputs,
    run_program,
)
from e2e_verification.drivers.programs.workspace import Workspace, fresh_workspace, read_file
from e2e_verification.expect.judge import judge
from e2e_verification.expect.ndjson import NDJSON_SUFFIXES, is_ndjson
from e2e_verification.expect.observation import Comparison, Observation, ProgramOutput
from e2e_verification.expect.reading import shows_no_loss

DEFAULT_TIMEOUT_SECONDS = 60
_TAIL_CHARACTERS = 600
_TAIL_WINDOW = 50_000  # Masked before the tail is cut from it, so that no secret is cut in two.


class CommandExecutor(Executor):
    """Runs the program in the scenario's working directory, and compares its output and files."""

    async def check_ready(self) -> None:
        action, scope = self.action, self.scope
        self._program = bound_program(self.target.settings, render_text(action.command or "", scope))
        self._workspace = await self.context.resources.get(Workspace, fresh_workspace)
        with suppress(Unresolved):  # What an earlier step has yet to capture is looked at when it is used.
            for name in (*action.inputs, *action.expect.files):
                self._workspace.place(render_text(name, scope))
        with suppress(Unresolved):
            refuse_importable_inputs(self._program, (render_text(name, scope) for name in action.inputs))
        with suppress(Unresolved):
            self._environment()

    async def prepare(self) -> None:
        action, scope = self.action, self.scope
        self.timeout_seconds = float(action.timeout_seconds or DEFAULT_TIMEOUT_SECONDS)
        args = [as_text(render(each, scope)) for each in action.args]
        stdin = _encoded(render(action.stdin, scope), lines=True)
        limit_mb, directory = self.target.profile.defaults.max_response_mb, self._workspace.path
        self._call = ProgramCall(
            self._program, directory, self.timeout_seconds, args, stdin, self._environment(), limit_mb
        )
        for written, content in action.inputs.items():
            name = render_text(written, scope)
            self._workspace.write(name, _encoded(render(content, scope), lines=name.endswith(NDJSON_SUFFIXES)))

    async def execute(self, ticket: Ticket | None) -> ActionResult:
        ended = await run_program(self._call, ticket)
        names = (render_text(name, self.scope) for name in self.action.expect.files)
        texts = {name: read_file(self._workspace.place(name), name, self._call.max_output_mb) for name in names}
        output = ProgramOutput(
            ended.exit_code, ended.stderr, {name: text for name, text in texts.items() if text is not None}
        )
        seen = Observation(
            ended.stdout, elapsed_ms=ended.elapsed_ms, program=output, ndjson=is_ndjson(ended.stdout, self.action)
        )
        seen.lossless, seen.unwatched_ms = shows_no_loss(ended.stdout), ended.unwatched_ms
        if ended.cut_off:
            comparisons = [
                Comparison(False, "the program to finish", f"{ended.cut_off}, and was ended with its children")
            ]
        else:
            comparisons = judge(self.action.expect, seen, self.scope)
        result = ActionResult(f"RUN {self._program.name}", seen, comparisons)
        if not result.holds and ended.stderr.strip():  # A program says last what went wrong.
            tail = self.target.redactor.scrub(ended.stderr[-_TAIL_WINDOW:]).strip()[-_TAIL_CHARACTERS:]
            result.notes.append(f"stderr: {tail}")
        return result

    def _environment(self) -> dict[str, str]:
        named = {name: as_text(render(value, self.scope)) for name, value in self.action.env.items()}
        return environment_for(self.target.settings, named)


def _encoded(value: Json, *, lines: bool) -> bytes:
    if value is None or isinstance(value, str):
        return (value or "").encode(errors="replace")
    return b"".join(json_bytes(item) + b"\n" for item in (value if lines and isinstance(value, list) else [value]))
