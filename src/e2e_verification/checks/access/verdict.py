"""The table that decides a cell of the access matrix. Pure."""

from dataclasses import dataclass
from typing import Literal

from e2e_verification.drivers.http.messages import BUSY
from e2e_verification.evidence.verdicts import Status

Outcome = Literal["through", "refused", "error", "unknown"]


@dataclass(frozen=True)
class CellFacts:
    allowed: bool
    status: int
    refusal: str = ""  # How the answer refuses, if it does.
    has_proof: bool = False
    proof_seen: bool = False
    nobody_got_through: bool = False  # Allowed roles were tried, in vain.


@dataclass(frozen=True)
class CellVerdict:
    status: Status
    outcome: Outcome
    reason: str = ""


def decide(cell: CellFacts) -> CellVerdict:
    """The first line that fits. A failed login and a dead session never get this far."""
    answered = 200 <= cell.status < 300
    if cell.proof_seen and not cell.allowed:
        where = "" if answered else f", in an answer with status {cell.status}"
        return CellVerdict(Status.FAIL, "through", f"this role must be refused, but was shown the proof{where}")
    if cell.status in BUSY:
        return CellVerdict(Status.BLOCKED, "unknown", f"the target answers {cell.status}, which is no refusal")
    if cell.status >= 500:
        return CellVerdict(Status.FAIL, "error", f"the target fails with status {cell.status}")
    if answered and not cell.refusal and cell.proof_seen == cell.has_proof:
        if cell.allowed:
            return CellVerdict(Status.PASS, "through")
        return CellVerdict(Status.FAIL, "through", "this role must be refused, but got through")
    return _not_through(cell, cell.refusal or ("an answer without the proof" if answered else ""))


def _not_through(cell: CellFacts, refusal: str) -> CellVerdict:
    outcome: Outcome = "refused" if refusal else "unknown"
    if cell.allowed:
        return CellVerdict(
            Status.FAIL, outcome, f"this role must get through, but got {refusal or f'status {cell.status}'}"
        )
    if cell.nobody_got_through:
        return CellVerdict(Status.BLOCKED, "unknown", "no allowed role got through, so a refusal proves nothing")
    if refusal:
        return CellVerdict(Status.PASS, outcome)
    fix = "if that is how the application refuses, list it under the row's `denied`"
    return CellVerdict(Status.BLOCKED, outcome, f"status {cell.status} is neither access nor a known refusal; {fix}")
