"""Judges a cell of an access row that writes, once its request has been answered."""

from contextlib import suppress
from dataclasses import replace
from urllib.parse import urljoin, urlsplit

from e2e_verification.checks.access.address import prove_mutation_known, prove_offered, read_of, unlike_confirmation
from e2e_verification.checks.access.cell import cell_row, cell_verdict
from e2e_verification.checks.access.changes import ChangeWatch, Look, body_fields, times_shown
from e2e_verification.checks.access.same_request import names_in_address, names_in_body, own_values
from e2e_verification.checks.access.verdict import CellVerdict, Refusal, RefusalKind
from e2e_verification.checks.access.write_refusal import ADD_CONFIRM, REDIRECT
from e2e_verification.checks.action import ActionContext, ActionResult
from e2e_verification.checks.controls import ControlResult, control_failed, unproven
from e2e_verification.checks.dispatch import execute_with_live_session
from e2e_verification.checks.scenario_state import ScenarioState
from e2e_verification.checks.tasks import Task
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.drivers.errors import CHECK_ERRORS
from e2e_verification.drivers.permit import Permit
from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status
from e2e_verification.expect.http import content_type_of

_CHANGED = "this role must be refused, but its request changed something (status {status})"
_FIELD_CHANGED = "this role may not write {field}, but its request changed it (status {status})"
_SET_BY_A_LEAK = unproven(
    "an earlier role's write has set the same values, so this one could not show", "mend that leak, and run again"
)
_SENT_ON = (
    "this role must be refused, but was sent on to {path} as after a success; "
    "if that is how the application refuses, `unchanged` and `confirm` will show it"
)
_NO_EFFECT = "{role} sent the same request, and `unchanged` saw no change; so it would not have seen a leak either"
_NOT_REAL = "no allowed role shows this address to be real, and a mistyped one is refused too"
_ANOTHER_REQUEST = "this role's own {names} gives it another request than {role}'s, and a mistyped one is refused too"
_SAME_VALUE = "correct the value, or use one that is the same for both roles"
_REFUSED = CellVerdict(Status.PASS, "refused")


async def judge_written_cell(
    state: ScenarioState, task: Task, result: ActionResult, context: ActionContext, watch: ChangeWatch, look: Look
) -> CheckRecord:
    """Return the cell's row. Whether the request was good is shown later, by `prove_refused_writes`."""
    row, signals = task.check, result.signals
    assert isinstance(row, AccessRow) and signals is not None
    may_exist = bool(row.confirm or watch.address or (row.path and read_of(row, context.scope) is None))
    verdict = cell_verdict(row, result, context, exists=may_exist)
    if signals.redirects:
        result.measurements[REDIRECT] = urlsplit(signals.redirects[-1]).path
    # Only a resource's scenario goes on after a leak. That has set the value which each later try sends.
    has_leaked = any(each.id == task.id and each.reason_code == ReasonCode.LEAK for each in state.rows.values())
    field = row.part_of.field if row.part_of else ""
    if field and not task.confirms and look.shows_no_change and _was_turned_down(result):
        context.permit.mark_refused(doubts_too=True)
    if task.confirms:
        verdict = _as_confirmation(task, verdict, result, Look(changed=True) if has_leaked else look)
    elif look.changed:
        verdict = _leak(_FIELD_CHANGED if field else _CHANGED, status=signals.status, field=field)
    elif has_leaked and verdict.outcome in ("through", "unknown") and not _is_plainly_done(row, result, context):
        result.controls.append(_SET_BY_A_LEAK)
        return cell_row(task, result, _REFUSED, context)
    elif field and _is_an_answer(verdict, result):
        result.controls += look.controls  # The rest of the write may well have been stored.
        return cell_row(task, result, _REFUSED, context)
    else:
        # `confirm` shows that `unchanged` sees a write at its own address, and at no other.
        as_tried = row.model_copy(update={"confirm": None}) if watch.elsewhere else row
        verdict = await _as_refusal(as_tried, verdict, result, context, look)
        result.controls += [*look.controls, await _prove_real(state, task, row, result, context, watch)]
        if has_leaked and row.part_of:  # A write may be refused in words, and be carried out all the same.
            result.controls.append(_SET_BY_A_LEAK)
    if verdict.outcome == "refused" and (verdict.refusal or look.shows_no_change or task.confirms):
        # Only `denied` can make a refusal of a server error, or of errors in a 2xx.
        context.permit.mark_refused(doubts_too=row.path is not None and result.is_error and bool(verdict.refusal))
    return cell_row(task, result, verdict, context)


def _was_turned_down(result: ActionResult) -> bool:
    """Return whether errors say no to a request. One for a field is often called invalid input, and no refusal."""
    failure = result.failure
    return bool(failure and (result.seen.status or 0) < 500 and not (failure.crashed or failure.failed_below_the_top))


def _is_an_answer(verdict: CellVerdict, result: ActionResult) -> bool:
    """Return whether the target has dealt with a request: it neither failed nor was too busy."""
    is_busy = verdict.reason is not None and verdict.reason.code is ReasonCode.TARGET_BUSY
    return not (verdict.outcome == "error" or result.blocked or is_busy or (result.failure and result.failure.crashed))


def _leak(wording: str, /, **values: object) -> CellVerdict:
    return CellVerdict(Status.FAIL, "through", Reason(ReasonCode.LEAK, wording, **values))


def _as_confirmation(task: Task, verdict: CellVerdict, result: ActionResult, look: Look) -> CellVerdict:
    """Decide the allowed role's cell, which is the control of the others."""
    status = result.seen.status or 0
    if verdict.outcome == "error" or verdict.status is Status.BLOCKED:
        return verdict
    redirected = 300 <= status < 400 and verdict.outcome != "refused"
    if not (verdict.outcome == "through" or redirected or (look.changed and status < 400 and not result.failure)):
        wording = "its `confirm` did not succeed, so the request may be refused to anybody: {cause}"
        return replace(
            verdict, status=Status.BLOCKED, reason=Reason(ReasonCode.CONTROL_FAILED, wording, cause=verdict.reason)
        )
    result.controls += [control_failed(_NO_EFFECT, role=task.role_name)] if look.shows_no_change else look.controls
    return CellVerdict(Status.PASS, "through")


async def _as_refusal(
    row: AccessRow, verdict: CellVerdict, result: ActionResult, context: ActionContext, look: Look
) -> CellVerdict:
    """Decide an answer after which nothing was seen to change. It may refuse in a way that `denied` does not list."""
    path = result.measurements.get(REDIRECT)
    if verdict.outcome == "through":
        return (
            _REFUSED
            if row.confirm and look.shows_no_change and not _says_it_was_done(row, result, context)
            else verdict
        )
    if verdict.outcome != "unknown" or path is None or not row.path:
        return verdict
    if row.confirm:
        return _REFUSED
    if await _read_is_sent_to(row, context) == path:  # A read changes nothing, so that redirect is a refusal.
        return replace(_REFUSED, refusal=Refusal(RefusalKind.STATED, f"a redirect to {path}"))
    if look.shows_no_change:
        why = "it was sent on to {path}, as after a success or a refusal"
        result.controls.append(unproven(why, ADD_CONFIRM, path=path))
        return _REFUSED
    return _leak(_SENT_ON, path=path)


def _says_it_was_done(row: AccessRow, result: ActionResult, context: ActionContext) -> bool:
    """Return whether the answer shows a change that `unchanged` need not see: a new object, or one that is to come."""
    seen = result.seen
    # A form that is refused may come back with the values in it, and JSON does not.
    shows_the_values = (
        "json" in content_type_of(seen.headers) and times_shown(body_fields(row, context.scope), seen) > 0
    )
    return seen.status in (201, 202) or shows_the_values or bool(result.signals and result.signals.proof_seen)


def _is_plainly_done(row: AccessRow, result: ActionResult, context: ActionContext) -> bool:
    """Return whether an answer shows by itself that a write was stored. One to a field may have been in part."""
    return not (row.part_of and row.part_of.field) and _says_it_was_done(row, result, context)


async def _read_is_sent_to(row: AccessRow, context: ActionContext) -> str | None:
    """Return the path to which the role's own GET of the row's address is redirected."""
    if read := read_of(row, context.scope):
        with suppress(*CHECK_ERRORS):
            answer = await execute_with_live_session(read, replace(context, permit=Permit()))
            if location := answer.seen.headers.get("location"):
                with suppress(ValueError):  # It may be no URL.
                    return urlsplit(urljoin(answer.url, location)).path
    return None


async def _prove_real(
    state: ScenarioState, task: Task, row: AccessRow, result: ActionResult, context: ActionContext, watch: ChangeWatch
) -> ControlResult:
    """Return what shows the address to be real, where no `confirm` will."""
    untried = names_in_body(row) | (set() if watch.address else names_in_address(row))
    if names := unlike_confirmation(state, task, row, set(own_values(untried, context.scope))):
        return unproven(_ANOTHER_REQUEST, _SAME_VALUE, names=", ".join(sorted(names)), role=row.confirm)
    if row.graphql and not row.confirm:
        return await prove_mutation_known(state, task, row) or unproven(_NOT_REAL, ADD_CONFIRM)
    if row.confirm and watch.elsewhere and watch.address:
        return watch.address.control
    if row.confirm or (row.route and context.permit.tickets):  # A page knows its own addresses.
        return None
    if row.route and result.signals:
        return await prove_offered(state, task, row, result.signals.missed_step) or unproven(_NOT_REAL, ADD_CONFIRM)
    return watch.address.control if watch.address else unproven(_NOT_REAL, ADD_CONFIRM)
