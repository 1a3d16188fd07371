"""Whether a program's output or a file is one JSON value, or a list of them with one on each line."""

import re
from contextlib import suppress

from e2e_verification.checks.action import ActionContext, ActionResult
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.checks import Find
from e2e_verification.documents.models.matchers import Matcher
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Json, Unresolved, as_text, render, render_text
from e2e_verification.drivers.http.build import json_bytes
from e2e_verification.drivers.programs.run import (
    ProgramCall,
    ProgramResult,
    bound_program,
    environment_for,
    refuse_planted_code,
    run_program,
)
from e2e_verification.drivers.programs.workspace import Workspace, fresh_workspace, read_file
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.expect.judge import judge
from e2e_verification.expect.observation import Comparison, Observation, ProgramOutput, read_json

NDJSON_SUFFIXES = (".ndjson", ".jsonl")
_INTO_A_LIST = re.compile(r"\$\[\s*[-\d*?:]")
_ASSERTED_AS_LIST = re.compile(r"\bjson\[\s*[-\d:]|\bfor \w+ in json\b(?![.\[])")
_LIST_MATCHERS = frozenset({"each", "any", "sum", "same_items", "unique", "sorted", "per", "precedes"})
DEFAULT_TIMEOUT_SECONDS = 60
_TAIL_CHARACTERS = 600
_TAIL_WINDOW = 50_000  # Masked before the tail is cut from it, so that no secret is cut in two.


def is_ndjson(text: str, action: Action) -> bool:
    """One line could be either, so there the check decides: it is a list if the check reads it as one."""
    first, _, rest = text.strip().partition("\n")
    if not first:
        return isinstance(action, Find)  # For any other check, no output is no data.
    try:
        value = read_json(first)
    except ValueError:
        return False
    return bool(rest) or (isinstance(value, dict) and _reads_a_list(action))


def _reads_a_list(action: Action) -> bool:
    if isinstance(action, Find):
        return bool(_INTO_A_LIST.match(action.items))
    return (
        (action.expect.json_ is not None and _matches_a_list(action.expect.json_))
        or any(_INTO_A_LIST.match(capture.json_ or "") for capture in action.capture.values())
        or any(map(_ASSERTED_AS_LIST.search, action.expect.assert_))
    )


def _matches_a_list(matcher: Matcher) -> bool:
    return not _LIST_MATCHERS.isdisjoint(matcher.written()) or any(
        _matches_a_list(inner) if path == "$" else _INTO_A_LIST.match(path) for path, inner in matcher.paths.items()
    )


async def ready(action: Action, acting: ActionContext) -> None:
    program = bound_program(acting.target.operator, render_text(action.command or "", acting.scope))
    workspace = await acting.resources.get(Workspace, fresh_workspace)
    with suppress(Unresolved):  # What an earlier step has yet to capture is looked at when it is used.
        for name in (*action.inputs, *action.expect.files):
            workspace.place(render_text(name, acting.scope))
    with suppress(Unresolved):
        refuse_planted_code(program, (render_text(name, acting.scope) for name in action.inputs))
    with suppress(Unresolved):
        _environment(action, acting)


async def perform(action: Action, acting: ActionContext) -> ActionResult:
    await ready(action, acting)
    target, scope = acting.target, acting.scope
    workspace = await acting.resources.get(Workspace, fresh_workspace)
    invocation = ProgramCall(
        bound_program(target.operator, render_text(action.command or "", scope)),
        workspace.path,
        float(action.timeout_seconds or DEFAULT_TIMEOUT_SECONDS),
        args=[as_text(render(argument, scope)) for argument in action.args],
        stdin=_encoded(render(action.stdin, scope), lines=True),
        environment=_environment(action, acting),
        max_output_mb=target.profile.defaults.max_response_mb,
    )
    for written, content in action.inputs.items():
        name = render_text(written, scope)
        workspace.write(name, _encoded(render(content, scope), lines=name.endswith(NDJSON_SUFFIXES)))
    ticket = target.guard.admit_action(action.risk or Risk.WRITE, acting.permit, seconds=invocation.seconds)
    finished = await run_program(invocation, ticket)
    seen = _observation(action, acting, finished, workspace)
    if finished.cut_off:
        ended = f"{finished.cut_off}, and was ended with its children"
        comparisons = [Comparison(False, "the program to finish", ended)]
    else:
        comparisons = judge(action.expect, seen, scope)
    performed = ActionResult(f"RUN {invocation.program.name}", seen, comparisons)
    if not performed.holds and finished.stderr.strip():
        performed.notes.append(f"stderr: {_tail(finished.stderr, target.redactor)}")
    return performed


def _environment(action: Action, acting: ActionContext) -> dict[str, str]:
    named = {name: as_text(render(value, acting.scope)) for name, value in action.env.items()}
    return environment_for(acting.target.operator, named)


def _encoded(value: Json, *, lines: bool) -> bytes:
    if value is None or isinstance(value, str):
        return (value or "").encode(errors="replace")
    return b"".join(json_bytes(item) + b"\n" for item in (value if lines and isinstance(value, list) else [value]))


def _observation(action: Action, acting: ActionContext, finished: ProgramResult, workspace: Workspace) -> Observation:
    limit_mb = acting.target.profile.defaults.max_response_mb
    names = (render_text(name, acting.scope) for name in action.expect.files)
    files = {name: text for name in names if (text := read_file(workspace.place(name), name, limit_mb)) is not None}
    return Observation(
        finished.stdout,
        elapsed_ms=finished.elapsed_ms,
        program=ProgramOutput(finished.exit_code, finished.stderr, files),
        ndjson=is_ndjson(finished.stdout, action),
    )


def _tail(text: str, redactor: Redactor) -> str:
    """A program says last what went wrong."""
    return redactor.scrub(text[-_TAIL_WINDOW:]).strip()[-_TAIL_CHARACTERS:]
