"""From what an action showed, or why it showed nothing, to a row of evidence."""

from e2e_verification.checks.action import ActionResult
from e2e_verification.checks.tasks import Task, fill
from e2e_verification.documents.values import Unresolved
from e2e_verification.drivers.errors import Blocked, Failed
from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.evidence.verdicts import Status, worst

CHECK_ERRORS = (Blocked, Failed, Unresolved)
_EXCERPT_CHARACTERS = 600


def plain_row(task: Task, status: Status, reason: str = "") -> CheckRecord:
    return CheckRecord(
        id=task.id,
        role=task.role_name,
        subject=task.subject,
        status=status,
        functional_status=status.functional,
        reason=reason,
        source=str(task.check.source),
        title=fill(task.check.title, task.bindings),
        scenario=task.scenario,
        risk=task.risk,
    )


def status_of(trouble: Exception) -> Status:
    return Status.FAIL if isinstance(trouble, Failed) else Status.BLOCKED


def error_row(task: Task, trouble: Exception) -> CheckRecord:
    return plain_row(task, status_of(trouble), str(trouble))


def judged_row(task: Task, performed: ActionResult, redactor: Redactor) -> CheckRecord:
    misses = [each for each in performed.comparisons if not each.holds]
    if performed.blocked:
        status, reason = Status.BLOCKED, performed.blocked
    elif misses:
        status, reason = Status.FAIL, f"expected {misses[0].expected}, observed {misses[0].observed}"
    else:
        status, reason = Status.PASS, ""
    row = observed_row(task, performed, redactor, status, reason)
    row.expected = "\n".join(each.expected for each in misses or performed.comparisons)
    row.observed = "\n".join(each.observed for each in misses) or row.observed
    return row


def observed_row(task: Task, performed: ActionResult, redactor: Redactor, status: Status, reason: str) -> CheckRecord:
    row = plain_row(task, status, reason)
    seen = performed.seen
    row.subject, row.elapsed_ms = performed.subject, seen.elapsed_ms
    row.observed = f"status {seen.status}" if seen.status else ""
    row.artifacts, row.notes, row.measurements = performed.artifacts, performed.notes, performed.measurements
    if performed.review and status is Status.PASS:
        downgrade(row, Status.REVIEW, performed.review)
    if performed.usability is not None:
        row.usability = performed.usability
        row.usability_status = Status.REVIEW if performed.usability else Status.PASS
        if performed.usability:
            downgrade(row, Status.REVIEW, f"usability: {performed.usability[0]}")
    if not status.stands:
        row.curl = performed.explain() if performed.explain else ""
        if not _may_have_leaked(task, performed):
            row.excerpt = redactor.excerpt(seen.text, _EXCERPT_CHARACTERS)
    return row


def _may_have_leaked(task: Task, performed: ActionResult) -> bool:
    """Data that a role should not have got is not for the readers of a report either; nor is an export's."""
    status = performed.seen.status or 0
    if task.outsider or performed.seen.download:
        return True
    wanted = task.check.expect.status or ()
    return 200 <= status < 400 and bool(wanted) and not any(str(each).startswith("2") for each in wanted)


def downgrade(row: CheckRecord, status: Status, reason: str) -> None:
    """Make the row at best `status`. The reason of a verdict that is already as bad comes first."""
    if worst((row.status, status)) is row.status:
        if reason != row.reason and reason not in row.notes:
            row.notes = [*row.notes, reason]
        return
    if row.reason:
        row.notes = [*row.notes, row.reason]
    row.status, row.functional_status, row.reason = status, status.functional, reason
