"""Gathers the facts of one cell of the access matrix, and makes its row of evidence."""

from urllib.parse import urlsplit

from e2e_verification.checks.access.verdict import CellFacts, CellVerdict, Refusal, RefusalKind, decide
from e2e_verification.checks.action import AccessSignals, ActionContext, ActionResult
from e2e_verification.checks.controls import downgrade
from e2e_verification.checks.results import DRAFT, judged_row, observed_row, plain_row
from e2e_verification.checks.tasks import Task
from e2e_verification.documents.models.checks import AccessRow, Denied
from e2e_verification.documents.values import render_text
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.evidence.records import AccessCell, CheckRecord
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status
from e2e_verification.expect.graphql import fits_denied_json
from e2e_verification.expect.http import ends_at, status_matches
from e2e_verification.expect.text_search import refusal_text_in

_UNDECIDED = (
    "nobody has decided whether this role may get through, and {seen}; "
    "move it to `allow`, or take it out of `undecided` to have it refused"
)


def cell_verdict(row: AccessRow, result: ActionResult, context: ActionContext, *, exists: bool) -> CellVerdict:
    """Gather the facts of a cell, and decide it as far as that can be done without its controls.

    `exists`: an allowed role is tried at this address, so a 404 for others is not a typing mistake.
    """
    signals = result.signals
    assert signals is not None
    failure = None if _was_carried_out(result, context) else result.failure
    facts = CellFacts(
        allowed=not context.must_be_refused,
        status=signals.status,
        refusal=_stated_refusal(row, signals, result, context, exists=exists)
        or _implied_refusal(signals, result, context),
        # A mutation that is answered with 2xx has happened, whatever the answer shows.
        has_proof=row.proof is not None and not context.permit.tickets,
        proof_seen=signals.proof_seen,
        errors=failure.describe(with_message=not context.must_be_refused) if failure else "",
    )
    return decide(facts)


def _stated_refusal(
    row: AccessRow, signals: AccessSignals, result: ActionResult, context: ActionContext, *, exists: bool
) -> Refusal | None:
    denied = row.denied_in(context.target.profile.denied)
    own_statuses = row.denied is not None and "status" in row.denied.model_fields_set
    has_the_status = status_matches(denied.status, signals.status, context.scope)
    if signals.status >= 500:  # A crash has that status too.
        return _refusal_in_body(denied, result, context) if has_the_status else None
    if has_the_status and (signals.status != 404 or exists or own_statuses):
        return Refusal(RefusalKind.STATED, f"status {signals.status}")
    if _was_carried_out(result, context):
        return None
    if result.failure and result.failure.refuses(denied.codes):
        return Refusal(RefusalKind.STATED, result.failure.describe())
    for url in signals.redirects:
        to_login = is_login_page(url, context.target.addresses.login_paths) and not signals.at_login_page
        if to_login or any(_leads_to(url, render_text(path, context.scope), context) for path in denied.redirect):
            return Refusal(RefusalKind.STATED, f"a redirect to {urlsplit(url).path}")
    return _refusal_in_body(denied, result, context)


def _refusal_in_body(denied: Denied, result: ActionResult, context: ActionContext) -> Refusal | None:
    if phrase := refusal_text_in(denied, result.seen.text, context.scope):
        return Refusal(RefusalKind.STATED, f'the text "{phrase}"')
    if fits_denied_json(denied, result.seen, context.scope):
        return Refusal(RefusalKind.STATED, "an answer that fits `denied.json`")
    return None


def _was_carried_out(result: ActionResult, context: ActionContext) -> bool:
    """Return whether a mutation ran, and only a field of its result was withheld."""
    return bool(context.permit.tickets and result.failure and result.failure.failed_below_the_top)


def _implied_refusal(signals: AccessSignals, result: ActionResult, context: ActionContext) -> Refusal | None:
    if signals.login_form and not signals.at_login_page:
        beside_content = signals.proof_seen or signals.control_visible or (result.view and result.view.pane.has_rows)
        if context.must_be_refused or not beside_content:
            return Refusal(RefusalKind.LOGIN_FORM, "a login form")
    if signals.only_null:
        return Refusal(RefusalKind.ABSENCE, "null")
    if signals.control_visible is False:
        return Refusal(RefusalKind.ABSENCE, "a page without the control")
    # A role that must get through may be shown a short page, of which a side request is refused.
    if signals.data_refused and (context.must_be_refused or not result.view or result.view.pane.is_empty):
        return Refusal(RefusalKind.NO_DATA, "a page whose data was refused")
    return None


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
    is_unproven = verdict.status is Status.PASS and result.doubt is not None
    row.access = AccessCell(allowed=allowed, outcome="unknown" if is_unproven else verdict.outcome)
    if task.check.draft and row.status.stands:
        downgrade(row, Status.REVIEW, DRAFT)
    return row


def undecided_row(task: Task, tried: CheckRecord | None = None) -> CheckRecord:
    """Return the cell of a role that nobody has decided about, with what it got if it was tried."""
    seen = f"it gets {tried.observed}" if tried and tried.observed else "it was not tried"
    row = plain_row(task, Status.REVIEW, Reason(ReasonCode.UNDECIDED, _UNDECIDED, seen=seen))
    row.observed, row.access = tried.observed if tried else "", AccessCell(allowed=False, outcome="unknown")
    return row


def _describe(result: ActionResult) -> str:
    signals = result.signals
    assert signals is not None
    details = (
        f"status {signals.status}",
        f"redirect to {urlsplit(signals.redirects[-1]).path}" if signals.redirects else "",
        result.failure.describe() if result.failure else "null" if signals.only_null else "",
        "a login form" if signals.login_form else "",
        "the proof is there" if signals.proof_seen else "",
        {True: "the control is shown", False: "no such control", None: ""}[signals.control_visible],
    )
    return ", ".join(filter(None, details))
