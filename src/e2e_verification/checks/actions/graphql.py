"""What a GraphQL answer means for a check, and for the mutation that it answers."""

from e2e_verification.checks.action import ActionContext, ActionResult
from e2e_verification.documents.graphql.queries import UNKNOWN, Operation
from e2e_verification.documents.graphql.requests import operations_in
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.drivers.http.messages import Request
from e2e_verification.drivers.permit import mark_effect
from e2e_verification.expect.graphql import answer_in, answer_to, names_the_error
from e2e_verification.expect.jsonpath import select
from e2e_verification.expect.refusal import expects_refusal


def note_graphql(action: Action, request: Request, result: ActionResult, context: ActionContext) -> None:
    """Mark a result whose answer has only errors, or only null, as its status would be marked in another API."""
    shared, tickets = context.target.profile.denied, context.permit.tickets
    if (failure := answer_to(action, result.seen)) and failure.has_only_errors:
        denied = action.denied_in(shared) if isinstance(action, AccessRow) else shared
        result.failure, is_refusal = failure, failure.refuses(denied.codes)
        result.refused |= is_refusal
        if tickets and (result.seen.status or 0) < 400 and (operations := _operations_of(request)):
            is_expected = result.holds and expects_refusal(action) and names_the_error(action.expect, context.scope)
            is_meant = is_refusal or is_expected
            # Of several mutations, those before the one that failed have been carried out.
            mark_effect(tickets[-1], failure, was_turned_down=is_meant and len(operations) == 1)
    elif tickets and failure and failure.is_an_error_member and _gives_no_capture(action, result, context):
        if not failure.errors and len(_operations_of(request)) == 1:
            context.permit.mark_refused()
    elif result.signals and not tickets and b"query" in request.url.query + request.body:
        answer = failure or answer_in(result.seen)
        result.signals.only_null = bool(answer and not answer.has_data and _operations_of(request))


def _gives_no_capture(action: Action, result: ActionResult, context: ActionContext) -> bool:
    """Return whether a write was to name what it made, and names nothing. A tracker's objects may be called errors."""
    sources = [each for each in action.capture.values() if each.json_]
    return bool(sources) and not any(
        select(each.json_ or "", result.seen.json, context.scope).values for each in sources
    )


def _operations_of(request: Request) -> list[Operation]:
    return [each for each in operations_in(request.url.query, request.body) if each != UNKNOWN]
