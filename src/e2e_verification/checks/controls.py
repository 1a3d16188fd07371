"""The one rule for every harness: a PASS that rests on a negative stands only with a positive control.

Each kind of control is looked for by a `prove_…` function beside the check that needs it, and given to `rest_on`.
"""

from typing import TypeAlias

from e2e_verification.evidence.records import CheckRecord, Control
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status, Verdict, worst

# The control; the best verdict that the check can have without it; or None, where none is needed.
ControlResult: TypeAlias = Control | Verdict | None


def unproven(why: str, remedy: str, /, **values: object) -> Verdict:
    """Return the verdict for a control that is missing. `remedy` names the line to add; both are templates."""
    wording = f"{why}; {remedy}"
    return Verdict(Status.REVIEW, Reason(ReasonCode.UNPROVEN, wording if values else wording.format(), **values))


def control_failed(wording: str, /, **values: object) -> Verdict:
    """Return the verdict for a control that was made, and did not hold."""
    return Verdict(Status.BLOCKED, Reason(ReasonCode.CONTROL_FAILED, wording, **values))


def rest_on(row: CheckRecord, *results: ControlResult) -> None:
    """List the controls that a row's verdict rests on, and lower the verdict for each that is missing or failed."""
    for result in results:
        if not row.status.stands:  # What was seen to go wrong needs no control.
            return
        if isinstance(result, Verdict):
            downgrade(row, *result)
        elif result and result not in row.proven_by:
            row.proven_by = [*row.proven_by, result]


def downgrade(row: CheckRecord, status: Status, reason: Reason | None) -> None:
    """Make the row at best `status`. Of two reasons, that of the graver verdict stands, and the other is a note."""
    if worst((row.status, status)) is not row.status:
        row.notes = [*row.notes, row.reason] if row.reason else row.notes
        row.set_verdict(status, reason)
    elif reason and str(reason) not in (row.reason, *row.notes):
        row.notes = [*row.notes, str(reason)]


SAY_WHAT_IT_SHOWS = "say what it must show, in a check with `expect: {{text: {{contains: TEXT}}}}`"
GIVE_A_PROOF = "add `proof: TEXT`, a text that only the allowed roles get"
