"""`try`: one read as one role or as each, through the guard."""

import asyncio
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from e2e_verification.app.authoring.answers import RoleAnswer, TriedRead, check_to_paste
from e2e_verification.app.authoring.question import Question
from e2e_verification.app.options import Options, check_names
from e2e_verification.app.planner import target_to_read
from e2e_verification.checks.access.cell import cell_verdict
from e2e_verification.checks.action import ActionContext, ActionResult
from e2e_verification.checks.context import RunJournal, StepContext
from e2e_verification.checks.dispatch import execute_with_live_session
from e2e_verification.checks.private.texts import private_texts
from e2e_verification.checks.private.watch import PrivateWatch
from e2e_verification.checks.tasks import risk_of
from e2e_verification.documents.errors import DocumentError, InvalidInput, Source, in_order
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Json, Unresolved, texts_in
from e2e_verification.drivers.errors import CHECK_ERRORS
from e2e_verification.drivers.permit import READ_ONLY, Permit
from e2e_verification.drivers.resources import Resources
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.variables import VariableScope, variables_in
from e2e_verification.engine.run import close_targets
from e2e_verification.engine.run_folders import new_folder
from e2e_verification.evidence.directory import RunDirectory
from e2e_verification.evidence.wire_log import readable, readable_headers
from e2e_verification.expect.observation import misses
from e2e_verification.loading.documents import validate_part
from e2e_verification.loading.graphql import bind_graphql
from e2e_verification.loading.traversal import Diagnostics

_LONGEST_BODY = 20_000
_MOST_PIECES = 50
_HOLDS_PRIVATE = "(the body is not shown, since it holds private text)"


def try_read(options: Options, question: Question, *, all_roles: bool) -> TriedRead:
    """Make the read as each chosen role, and return what came back."""
    keys, target = question.keys(), target_to_read(options)
    roles, row = _roles(options.invocation.roles, target, all_roles=all_roles), _row_of(keys, target)
    variables = variables_in(texts_in(keys))
    if options.invocation.within and (foreign := sorted(variables - target.used_variables.names)):
        raise InvalidInput(f"--within allows only the profile's variables, and {foreign[0]} is none of them")
    target.used_variables.add(variables)
    with suppress(Unresolved):
        private_texts(target)  # So that they are masked.
    with ExitStack() as stack:
        # Only a page leaves something to look at.
        folder = (
            new_folder(target.evidence_folder, "try") if row.route else Path(stack.enter_context(TemporaryDirectory()))
        )
        directory = stack.enter_context(RunDirectory.create(folder, target.redactor))
        step = StepContext("try", target.settings, directory, RunJournal(directory), READ_ONLY, headed=options.headed)
        answers = asyncio.run(_ask_each(roles, row, target, step, folder))
    written = {name: target.redactor.scrub_json(value) for name, value in keys.items()}
    check = check_to_paste(written, answers, as_a_row=all_roles)
    return TriedRead(request=target.redactor.scrub(row.subject), answers=answers, check=check)


def _roles(names: list[str], target: Target, *, all_roles: bool) -> list[Role | None]:
    check_names("--role", names, target.roles)
    if target.roles and bool(names) == all_roles:
        raise InvalidInput(f"give either --all-roles, or --role with one of {', '.join(target.roles)}")
    return [target.roles[name] for name in dict.fromkeys(names or target.roles)] or [None]


def _row_of(keys: dict[str, Json], target: Target) -> AccessRow:
    """Return the read as an access row, which is what tells a refusal from an answer."""
    row, found = validate_part(AccessRow, keys | {"allow": []}, Source("try"), ""), Diagnostics()
    bind_graphql(target.profile, [row], found)
    if found.errors:
        raise DocumentError(in_order(found.errors))
    if (risk := risk_of(row, target.variables.scope(), target)[0]) is not Risk.READ_ONLY:
        raise InvalidInput(
            f"`try` only reads, and this request is {risk}, so nothing was sent. Put it into a scenario; "
            "or, if it changes nothing, give it `risk: read-only` under the profile's `risks`."
        )
    return row


async def _ask_each(
    roles: list[Role | None], row: AccessRow, target: Target, step: StepContext, folder: Path
) -> list[RoleAnswer]:
    try:
        return [await _ask(role, row, target, step, folder) for role in roles]
    finally:
        await close_targets([target])


async def _ask(role: Role | None, row: AccessRow, target: Target, step: StepContext, folder: Path) -> RoleAnswer:
    scope = VariableScope(target.variables, role, bindings=next(iter(row.for_each), {}))
    context, name = ActionContext(step, target, scope, Permit(), Resources(), "try"), role.name if role else ""
    if target.profile.private:  # A picture of what the role may not see is then not taken.
        context.private = PrivateWatch(target, lambda _: None)
    try:
        result = await execute_with_live_session(row, context)
    except CHECK_ERRORS as error:
        return RoleAnswer(role=name, problem=target.redactor.scrub(str(error)))
    finally:
        await context.resources.close()
    if result.blocked or result.signals is None:
        return RoleAnswer(role=name, problem=target.redactor.scrub(str(result.blocked)))
    if result.explain:
        result.explain()  # It has the redactor learn the cookies.
    redactor, seen = target.redactor, result.seen
    redactor.add_shown(seen.text[:_LONGEST_BODY])
    pieces = result.view.pane.pieces[:_MOST_PIECES] if result.view and row.route and not result.holds_private else ()
    pictures = (str(folder / each.path) for each in result.artifacts if each.kind == "screenshot")
    return RoleAnswer(
        role=name,
        outcome=cell_verdict(row, result, context, exists=True).outcome,
        status=result.signals.status,
        elapsed_ms=seen.elapsed_ms,
        detail=redactor.scrub(_detail(result)),
        headers=dict(readable_headers(seen.headers.items(), redactor)),
        body=_HOLDS_PRIVATE if result.holds_private else readable(seen.text, redactor, _LONGEST_BODY),
        picture=next(pictures, ""),
        own_words=[piece.strip() for piece in pieces if redactor.scrub(piece) == piece],
    )


def _detail(result: ActionResult) -> str:
    signals = result.signals
    assert signals is not None
    parts = (
        f"sent on to {urlsplit(signals.redirects[-1]).path}" if signals.redirects else "",
        result.failure.describe() if result.failure else "",
        "a login form" if signals.login_form else "",
        "with private text that this role may not see" if result.shows_private else "",
        *(str(each) for each in misses(result.comparisons) if signals.missed_step),
    )
    return ", ".join(filter(None, parts))
