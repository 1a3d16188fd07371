"""A cell of the access matrix: what the answer amounts to, and its row of evidence."""

from urllib.parse import urlsplit

from e2e_verification.checks.access.verdict import CellFacts, CellVerdict, decide
from e2e_verification.checks.action import AccessSignals, ActionContext, ActionResult, refusal_text_in
from e2e_verification.checks.results import downgrade, judged_row, observed_row
from e2e_verification.checks.tasks import Task
from e2e_verification.documents.models.checks import AccessRow, Denied
from e2e_verification.documents.values import render_text
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.evidence.records import AccessCell, CheckRecord
from e2e_verification.evidence.verdicts import Status
from e2e_verification.expect.http import ends_at, status_matches


def cell_verdict(
    row: AccessRow, performed: ActionResult, acting: ActionContext, *, exists: bool, nobody_got_through: bool = False
) -> CellVerdict:
    """`exists`: an allowed role has been tried at this address, so a 404 for others is not a typing mistake."""
    reach = performed.reach
    assert reach is not None
    facts = CellFacts(
        allowed=not acting.outsider,
        status=reach.status,
        refusal=_refusal(row, reach, performed.seen.text, acting, exists=exists),
        # A mutation that is answered with 2xx has happened, whatever the answer shows.
        has_proof=row.proof is not None and not acting.permit.tickets,
        proof_seen=reach.proof_seen,
        nobody_got_through=nobody_got_through,
    )
    return decide(facts)


def _denied(row: AccessRow, shared: Denied) -> Denied:
    own = row.denied
    return shared.model_copy(update={key: getattr(own, key) for key in own.model_fields_set}) if own else shared


def _refusal(row: AccessRow, reach: AccessSignals, text: str, acting: ActionContext, *, exists: bool) -> str:
    denied = _denied(row, acting.target.profile.denied)
    own_statuses = row.denied is not None and "status" in row.denied.model_fields_set
    if status_matches(denied.status, reach.status, acting.scope) and (reach.status != 404 or exists or own_statuses):
        return f"status {reach.status}"
    for url in reach.redirects:
        to_login = is_login_page(url, acting.target.login_paths) and not reach.at_login_page
        if to_login or any(_leads_to(url, render_text(path, acting.scope), acting) for path in denied.redirect):
            return f"a redirect to {urlsplit(url).path}"
    if reach.login_form and not reach.at_login_page:
        return "a login form"
    if phrase := refusal_text_in(denied, text, acting.scope):
        return f'the text "{phrase}"'
    if reach.control_visible is False:
        return "a page without the control"
    return "a page whose data was refused" if reach.data_refused else ""


def _leads_to(url: str, wanted: str, acting: ActionContext) -> bool:
    parts = urlsplit(url)
    bases = [acting.target.endpoint(kind, acting.role).url for kind in ("web", "api")]
    prefixes = ["", f"{parts.scheme}://{parts.netloc}", *filter(None, bases)]
    return any(url.startswith(prefix) and ends_at(url.removeprefix(prefix) or "/", wanted) for prefix in prefixes)


def cell_row(task: Task, performed: ActionResult, verdict: CellVerdict, acting: ActionContext) -> CheckRecord:
    assert isinstance(task.check, AccessRow)
    redactor, allowed = acting.target.redactor, not task.outsider
    if allowed and verdict.status is Status.PASS:
        row = judged_row(task, performed, redactor)
    else:
        status, reason = verdict.status, verdict.reason
        if performed.blocked and not (verdict.outcome == "through" and task.outsider):
            status, reason = Status.BLOCKED, performed.blocked
        row = observed_row(task, performed, redactor, status, reason)
        row.expected = "access" if allowed else "a refusal"
        row.observed = _describe(performed)
    row.access = AccessCell(allowed=allowed, outcome=verdict.outcome)
    if task.check.draft and row.status.stands:
        downgrade(
            row, Status.REVIEW, "a draft: this was observed, not decided; remove `draft: true` once it is intended"
        )
    return row


def _describe(performed: ActionResult) -> str:
    reach = performed.reach
    assert reach is not None
    details = (
        f"status {reach.status}",
        f"redirect to {urlsplit(reach.redirects[-1]).path}" if reach.redirects else "",
        "a login form" if reach.login_form else "",
        "the proof is there" if reach.proof_seen else "",
        {True: "the control is shown", False: "no such control", None: ""}[reach.control_visible],
    )
    return ", ".join(filter(None, details))
