"""Makes a row of evidence from what an action showed, or from why it showed nothing."""

from collections.abc import Sequence
from sys import intern
from typing import NamedTuple

import httpx

from e2e_verification.checks.action import ActionResult
from e2e_verification.checks.controls import downgrade, rest_on
from e2e_verification.checks.tasks import Task
from e2e_verification.documents.models.checks import Check
from e2e_verification.documents.values import fill
from e2e_verification.drivers.errors import ActionError, verdict_of
from e2e_verification.evidence.records import CLEANUP_ROW, CheckRecord, ResourceCell
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status, Verdict, failed_expectation
from e2e_verification.expect.observation import Observation, misses

DRAFT = Reason(ReasonCode.DRAFT, "a draft: this was observed, not decided; remove `draft: true` once it is intended")
_EXCERPT_CHARACTERS = 600
# Any other header may hold a credential under a name that nothing knows.
_HEADERS_SHOWN = ("content-type", "content-length", "retry-after", "x-request-id", "traceparent")


def plain_row(task: Task, status: Status, reason: Reason | None = None) -> CheckRecord:
    """Return a task's row with a verdict, and with nothing that was observed."""
    check = task.check
    place = {"source": intern(str(check.source)), "title": fill(check.title, task.bindings), "scenario": task.scenario}
    row = CheckRecord.of(task.id, status, reason, role=task.role_name, subject=task.subject, risk=task.risk, **place)
    if (part := check.part_of) and part.resource:
        action = "cleanup" if task.id.endswith(CLEANUP_ROW) else part.action
        row.resource = ResourceCell(resource=part.resource, action=action)
    return row


def error_row(task: Task, error: Exception) -> CheckRecord:
    """Return the row of a task that ended with this exception."""
    row = plain_row(task, *verdict_of(error))
    row.steps_done = [*error.steps_done] if isinstance(error, ActionError) else []
    return row


def judged_row(task: Task, result: ActionResult, redactor: Redactor) -> CheckRecord:
    """Return a task's row with the verdict that its comparisons give."""
    failed, verdict = misses(result.comparisons), result.verdict or Verdict(Status.PASS)
    if result.blocked:
        verdict = Verdict(Status.BLOCKED, result.blocked)
    elif failed and all(each.unproven for each in failed):
        verdict = Verdict(Status.REVIEW, Reason(ReasonCode.UNPROVEN, failed[0].observed))
    elif failed:
        verdict = Verdict(Status.FAIL, failed_expectation(failed[0]))
        if _was_let_in(task, result):
            verdict = Verdict(Status.FAIL, Reason(ReasonCode.LEAK, "{miss}", miss=failed[0]))
        elif (result.seen.status or 0) < 400 and any(each.forbidden for each in failed):
            verdict = Verdict(Status.FAIL, Reason(ReasonCode.FORBIDDEN_CONTENT, "{miss}", miss=failed[0]))
    row = observed_row(task, result, redactor, *verdict)
    row.expected = "\n".join(each.expected for each in failed or result.comparisons)
    row.observed = "\n".join(each.observed for each in failed) or row.observed
    if isinstance(task.check, Check) and task.check.draft and row.status.stands:
        downgrade(row, Status.REVIEW, DRAFT)
    return row


def _was_let_in(task: Task, result: ActionResult) -> bool:
    """Return whether a check that expects a role to be refused got a success."""
    if not 200 <= (result.seen.status or 0) < 300:
        return result.was_let_in
    if result.failure:  # A mutation has run if only a field of its result failed.
        return task.risk.mutates and task.expects_refusal and result.failure.failed_below_the_top
    if task.risk.mutates or task.check.graphql:
        return task.expects_refusal
    wanted = set(map(str, task.check.expect.status or ()))
    # Many an application hides what a role may not read. A read that polls for a 404 waits for something to go.
    hides = not wanted.isdisjoint({"404", "4xx"}) and not task.check.until
    return (hides or not wanted.isdisjoint({"401", "403"})) and not any(each.startswith("2") for each in wanted)


def observed_row(
    task: Task, result: ActionResult, redactor: Redactor, status: Status, reason: Reason | None
) -> CheckRecord:
    """Return a task's row with this verdict, and with the evidence that the action gathered."""
    row = plain_row(task, status, reason)
    seen = result.seen
    row.subject, row.elapsed_ms = result.subject, seen.elapsed_ms
    row.observed = intern(f"status {seen.status}") if seen.status else ""
    if result.artifacts or result.notes or result.measurements:  # Else it keeps the empty ones that all rows share.
        row.artifacts, row.notes, row.measurements = result.artifacts, result.notes, result.measurements
    rest_on(row, *result.controls)
    if result.usability is not None:
        row.usability = result.usability
        row.usability_status = Status.REVIEW if result.usability else Status.PASS
        if result.usability:
            downgrade(row, Status.REVIEW, usability_reason(result.usability))
    if status.stands and not result.usability:
        for artifact in row.artifacts:
            artifact.marks = []
    else:
        row.steps_done = result.steps_done
        row.activity = result.activity(not _may_have_leaked(task, result)) if result.activity else None
    if not status.stands:
        row.answer = _answer_of(seen)
        row.curl, row.try_arguments = result.explain() if result.explain else "", result.try_arguments()
        if not _may_have_leaked(task, result):
            row.excerpt = redactor.excerpt(seen.text, _EXCERPT_CHARACTERS)
    return row


def _answer_of(seen: Observation) -> str:
    if seen.page or not seen.status:
        return ""
    headers = (f"{name}: {seen.headers[name]}" for name in _HEADERS_SHOWN if name in seen.headers)
    return "\n".join([f"{seen.status} {httpx.codes.get_reason_phrase(seen.status)}".rstrip(), *headers])


def _may_have_leaked(task: Task, result: ActionResult) -> bool:
    # Data that a role should not have got is not for the readers of a report either; nor is an export's.
    status = result.seen.status or 0
    if (
        task.must_be_refused
        or result.holds_private
        or result.seen.download
        or (task.check.graphql and task.expects_refusal)
    ):
        return True
    wanted = task.check.expect.status or ()
    return 200 <= status < 400 and bool(wanted) and not any(str(each).startswith("2") for each in wanted)


def usability_reason(problems: Sequence[str]) -> Reason:
    """Return the reason for a row that works, but that a person would stumble on."""
    return Reason(ReasonCode.USABILITY, "usability: {problem}", problem=problems[0])


class TaskResult(NamedTuple):
    """A task's row, and what its action observed if it got that far."""

    row: CheckRecord
    seen: Observation | None = None
