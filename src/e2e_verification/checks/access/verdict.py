"""The table that decides a cell of the access matrix. It is a pure function."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple, cast

from e2e_verification.drivers.http.retry import BUSY
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status

Outcome = Literal["through", "refused", "error", "unknown"]
_WITH_STATUS = ", in an answer with status {status}"
_UNCLEAR = (
    "status {status} is neither access nor a known refusal; "
    "if that is how the application refuses, list it under the row's `denied`"
)
_UNCLEAR_ERROR = (
    "{errors} is neither access nor a known refusal; "
    "if that is how the application refuses, list the code in `denied.codes`, or its words in `denied.text`"
)


class RefusalKind(Enum):
    """What a refusal rests on, and so which control it needs."""

    STATED = auto()  # A status, a redirect or a text that `denied` names.
    ABSENCE = auto()  # The proof or the control is missing.
    LOGIN_FORM = auto()
    NO_DATA = auto()  # A page's own request was refused.


class Refusal(NamedTuple):
    """How an answer refuses."""

    kind: RefusalKind
    words: str


@dataclass(frozen=True)
class CellFacts:
    """All that the verdict on a cell depends on."""

    allowed: bool
    status: int
    refusal: Refusal | None = None
    has_proof: bool = False
    proof_seen: bool = False
    errors: str = ""  # In words, where the answer has errors and no data.


@dataclass(frozen=True)
class CellVerdict:
    """A cell's status, what the role got, and why."""

    status: Status
    outcome: Outcome
    reason: Reason | None = None
    refusal: Refusal | None = None


def decide(cell: CellFacts) -> CellVerdict:
    """Return the verdict of the first line that fits. A failed login and a dead session never get this far."""

    def verdict(status: Status, outcome: Outcome, code: ReasonCode, wording: str) -> CellVerdict:
        reason = Reason(code, wording, status=cell.status, refusal=refusal and refusal.words, errors=cell.errors)
        return CellVerdict(status, outcome, reason)

    answered = 200 <= cell.status < 300
    refusal = cell.refusal or (Refusal(RefusalKind.ABSENCE, "an answer without the proof") if answered else None)
    if cell.proof_seen and not cell.allowed:
        wording = "this role must be refused, but was shown the proof"
        return verdict(Status.FAIL, "through", ReasonCode.LEAK, wording if answered else wording + _WITH_STATUS)
    if cell.status in BUSY:
        return verdict(
            Status.BLOCKED, "unknown", ReasonCode.TARGET_BUSY, "the target answers {status}, which is no refusal"
        )
    if cell.status >= 500 and not (cell.refusal and cell.refusal.kind is RefusalKind.STATED):
        return verdict(Status.FAIL, "error", ReasonCode.SERVER_ERROR, "the target fails with status {status}")
    if cell.errors and answered and not cell.refusal:
        if cell.allowed:
            return verdict(Status.FAIL, "error", ReasonCode.SERVER_ERROR, "this role got no data, but {errors}")
        return verdict(Status.BLOCKED, "unknown", ReasonCode.UNCLEAR_ANSWER, _UNCLEAR_ERROR)
    if answered and not cell.refusal and cell.proof_seen == cell.has_proof:
        if cell.allowed:
            return CellVerdict(Status.PASS, "through")
        return verdict(Status.FAIL, "through", ReasonCode.LEAK, "this role must be refused, but got through")
    if cell.allowed:
        outcome, got = ("refused", "{refusal}") if refusal else ("unknown", "status {status}")
        return verdict(
            Status.FAIL, cast(Outcome, outcome), ReasonCode.LOCKED_OUT, "this role must get through, but got " + got
        )

    return (
        CellVerdict(Status.PASS, "refused", refusal=refusal)
        if refusal
        else verdict(Status.BLOCKED, "unknown", ReasonCode.UNCLEAR_ANSWER, _UNCLEAR)
    )
