"""The entries of journal.jsonl. They hold no bodies and no values."""

from enum import StrEnum

from e2e_verification.documents.risk import Risk
from e2e_verification.evidence.records import Record
from e2e_verification.evidence.status import Status


class Kind(StrEnum):
    STARTED = "started"  # A mutating scenario begins, under a new marker.
    INTENT = "intent"  # A mutating request is about to be sent.
    OUTCOME = "outcome"  # What became of it: `effect`.
    PERSISTED = "persisted"  # `verify` saw the write.
    VERDICT = "verdict"  # A check's `status`.
    INTERRUPTED = "interrupted"  # The scenario cannot go on, and is rolled back.
    CLEANUP = "cleanup"  # From here on, only cleanup.
    REMOVE = "remove"  # A removal is about to be sent.
    REMOVED = "removed"  # What became of it: `effect`; `status` is BLOCKED after a refusal or an error.
    CLEAN = "clean"  # Proven gone.
    RESIDUE = "residue"  # It remains (FAIL) or may remain (BLOCKED).
    FINISHED = "finished"


class Effect(StrEnum):
    DONE = "done"
    REFUSED = "refused"
    NOT_SENT = "not-sent"
    UNKNOWN = "unknown"  # The answer was lost, or was a server error.
    PARTIAL = "partial"  # A program ended badly, and may have done some of its work.
    ADOPTED = "adopted"  # Done, as `find` or the operator says; the answer was never seen.
    NOT_DONE = "not-done"  # Not done, as `find` or the operator says.


class Event(Record):
    kind: Kind
    at: float = 0  # Unix time.
    step: str
    scenario: str
    marker: str = ""
    check: str = ""
    role: str = ""
    subject: str = ""  # As the document wrote it.
    risk: Risk | None = None
    leaves: bool = False  # Whether the write leaves something that cleanup must account for.
    covered_by: str = ""
    deadline: float = 0  # Unix time after which the request is no longer on its way.
    effect: Effect | None = None
    status: Status | None = None
    reason: str = ""
