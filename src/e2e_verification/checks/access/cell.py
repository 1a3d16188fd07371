"""Runs one cell of the access matrix, and makes its row of evidence."""

from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit

from e2e_verification.checks.access.verdict import CellFacts, CellVerdict, decide
from e2e_verification.checks.action import AccessSignals, ActionContext, ActionResult
from e2e_verification.checks.dispatch import execute_with_live_session
from e2e_verification.checks.results import downgrade, judged_row, observed_row
from e2e_verification.checks.scenario_state import ScenarioState
from e2e_verification.checks.tasks import Task
from e2e_verification.checks.text_search import refusal_text_in
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.checks import AccessRow, Denied
from e2e_verification.documents.values import render_text
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.drivers.errors import CHECK_ERRORS
from e2e_verification.evidence.records import AccessCell, CheckRecord
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status
from e2e_verification.expect.http import ends_at, status_matches

_DRAFT = Reason(ReasonCode.DRAFT, "a draft: this was observed, not decided; remove `draft: true` once it is intended")


async def read_cell(state: ScenarioState, task: Task, row: AccessRow) -> CheckRecord:
    """Try a row that only reads as the task's role. The allowed roles' cells come first, and are in `state`."""
    context = state.action_context(task)
    allowed = [cell for name in row.allow if (cell := state.rows.get((task.id, name)))]
    nobody = bool(allowed) and not any(cell.access and cell.access.outcome == "through" for cell in allowed)
    exists = bool(allowed) or not task.must_be_refused

    def doubted_now(result: ActionResult) -> bool:
        verdict = cell_verdict(row, result, context, exists=exists)
        can_wait = verdict.status is Status.PASS and state.job_result.defers_confirmation
        return verdict.outcome in ("refused", "unknown") and not can_wait

    result = await execute_with_live_session(row, context, doubted_now)
    cell = cell_row(task, result, cell_verdict(row, result, context, exists=exists, nobody_got_through=nobody), context)
    if task.must_be_refused:
        state.job_result.confirm_later(result.session, cell)
    return cell


async def judge_written_cell(
    state: ScenarioState, task: Task, result: ActionResult, context: ActionContext
) -> CheckRecord:
    """Return the cell of a row that mutates, once its request has been answered."""
    assert isinstance(task.check, AccessRow)
    exists = result.seen.status == 404 and await _exists_for_an_allowed_role(state, task, task.check)
    verdict = cell_verdict(task.check, result, context, exists=exists)
    if verdict.outcome == "refused":
        context.permit.mark_refused()
    return cell_row(task, result, verdict, context)


async def _exists_for_an_allowed_role(state: ScenarioState, task: Task, row: AccessRow) -> bool:
    """Return whether an allowed role finds anything at the address of a mutating row. It only reads there."""
    if not row.path or row.denied_only:
        return False
    read = Action.model_construct(path=row.path, base=row.base, session=row.session, query=row.query)
    for name in row.allow:
        with suppress(*CHECK_ERRORS):
            context = state.action_context(replace(task, role=state.target.roles[name]))
            status = (await execute_with_live_session(read, context)).seen.status or 0
            if 200 <= status < 300 or status == 405:
                return True
    return False


def cell_verdict(
    row: AccessRow, result: ActionResult, context: ActionContext, *, exists: bool, nobody_got_through: bool = False
) -> CellVerdict:
    """Gather the facts of a cell, and decide it.

    `exists`: an allowed role has been tried at this address, so a 404 for others is not a typing mistake.
    """
    signals = result.signals
    assert signals is not None
    facts = CellFacts(
        allowed=not context.must_be_refused,
        status=signals.status,
        refusal=_refusal(row, signals, result.seen.text, context, exists=exists),
        # A mutation that is answered with 2xx has happened, whatever the answer shows.
        has_proof=row.proof is not None and not context.permit.tickets,
        proof_seen=signals.proof_seen,
        nobody_got_through=nobody_got_through,
    )
    return decide(facts)


def _denied(row: AccessRow, shared: Denied) -> Denied:
    own = row.denied
    return shared.model_copy(update={key: getattr(own, key) for key in own.model_fields_set}) if own else shared


def _refusal(row: AccessRow, signals: AccessSignals, text: str, context: ActionContext, *, exists: bool) -> str:
    denied = _denied(row, context.target.profile.denied)
    own_statuses = row.denied is not None and "status" in row.denied.model_fields_set
    if status_matches(denied.status, signals.status, context.scope) and (
        signals.status != 404 or exists or own_statuses
    ):
        return f"status {signals.status}"
    for url in signals.redirects:
        to_login = is_login_page(url, context.target.addresses.login_paths) and not signals.at_login_page
        if to_login or any(_leads_to(url, render_text(path, context.scope), context) for path in denied.redirect):
            return f"a redirect to {urlsplit(url).path}"
    if signals.login_form and not signals.at_login_page:
        return "a login form"
    if phrase := refusal_text_in(denied, text, context.scope):
        return f'the text "{phrase}"'
    if signals.control_visible is False:
        return "a page without the control"
    return "a page whose data was refused" if signals.data_refused else ""


def _leads_to(url: str, wanted: str, context: ActionContext) -> bool:
    parts = urlsplit(url)
    bases = [context.target.addresses.endpoint(kind, context.role).url for kind in ("web", "api")]
    prefixes = ["", f"{parts.scheme}://{parts.netloc}", *filter(None, bases)]
    return any(url.startswith(prefix) and ends_at(url.removeprefix(prefix) or "/", wanted) for prefix in prefixes)


def cell_row(task: Task, result: ActionResult, verdict: CellVerdict, context: ActionContext) -> CheckRecord:
    """Return a cell's row of evidence, with what the role should get and what it got."""
    assert isinstance(task.check, AccessRow)
    redactor, allowed = context.target.redactor, not task.must_be_refused
    if allowed and verdict.status is Status.PASS:
        row = judged_row(task, result, redactor)
    else:
        status, reason = verdict.status, verdict.reason
        if result.blocked and not (verdict.outcome == "through" and task.must_be_refused):
            status, reason = Status.BLOCKED, result.blocked
        row = observed_row(task, result, redactor, status, reason)
        row.expected = "access" if allowed else "a refusal"
        row.observed = _describe(result)
    row.access = AccessCell(allowed=allowed, outcome=verdict.outcome)
    if task.check.draft and row.status.stands:
        downgrade(row, Status.REVIEW, _DRAFT)
    return row


def _describe(result: ActionResult) -> str:
    signals = result.signals
    assert signals is not None
    details = (
        f"status {signals.status}",
        f"redirect to {urlsplit(signals.redirects[-1]).path}" if signals.redirects else "",
        "a login form" if signals.login_form else "",
        "the proof is there" if signals.proof_seen else "",
        {True: "the control is shown", False: "no such control", None: ""}[signals.control_visible],
    )
    return ", ".join(filter(None, details))
