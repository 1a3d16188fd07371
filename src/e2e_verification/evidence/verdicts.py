"""The five statuses, and the reasons why a result is not a plain PASS."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from e2e_verification.expect.observation import Comparison


class Status(StrEnum):
    """The verdict on a check, a step or a run. The mildest comes first."""

    SKIP = "SKIP"
    PASS = "PASS"
    REVIEW = "REVIEW"
    BLOCKED = "BLOCKED"
    FAIL = "FAIL"

    @property
    def stands(self) -> bool:
        """Whether later work may build on it."""
        return self in (Status.PASS, Status.REVIEW)

    @property
    def functional(self) -> "Status":
        return Status.PASS if self is Status.REVIEW else self


_RANK = {status: rank for rank, status in enumerate(Status)}


def worst(statuses: Iterable[Status]) -> Status:
    """Return the gravest of these statuses; SKIP if there is none."""
    return max(statuses, key=_RANK.__getitem__, default=Status.SKIP)


class ReasonCode(StrEnum):
    """The cause of a result, for programs. The codes are stored, so none is ever renamed; see docs/reference/."""

    EXPECTATION_FAILED = "expectation-failed"
    FORBIDDEN_CONTENT = "forbidden-content"
    LEAK = "leak"
    OPEN_ADDRESS = "open-address"
    LOCKED_OUT = "locked-out"
    SERVER_ERROR = "server-error"
    UNCLEAR_ANSWER = "unclear-answer"
    UNPROVEN = "unproven"
    CONTROL_FAILED = "control-failed"
    UNDECIDED = "undecided"
    DRAFT = "draft"
    USABILITY = "usability"
    BAD_ANSWER = "bad-answer"
    TIMEOUT = "timeout"
    CONNECTION_LOST = "connection-lost"
    UNREACHABLE = "unreachable"
    TARGET_BUSY = "target-busy"
    LOGIN_FAILED = "login-failed"
    SESSION_LOST = "session-lost"
    GUARD_STOPPED = "guard-stopped"
    UNDECLARED_ORIGIN = "undeclared-origin"
    MISSING_VALUE = "missing-value"
    BROWSER_UNAVAILABLE = "browser-unavailable"
    CANNOT_RUN = "cannot-run"
    PRECONDITION_FAILED = "precondition-failed"
    NO_CLEANUP = "no-cleanup"
    WRITE_IN_DOUBT = "write-in-doubt"
    ANSWER_UNSEEN = "answer-unseen"
    WRITE_NOT_STORED = "write-not-stored"
    OWNERSHIP_UNKNOWN = "ownership-unknown"
    RESIDUE = "residue"
    CLEANUP_UNCONFIRMED = "cleanup-unconfirmed"
    NOTHING_TO_DO = "nothing-to-do"
    EARLIER_FAILURE = "earlier-failure"
    INTERRUPTED = "interrupted"
    DISK_ERROR = "disk-error"
    CRASHED = "crashed"
    NEEDS_APPROVAL = "needs-approval"
    RISK_NOT_ALLOWED = "risk-not-allowed"
    NO_FAILURE = "no-failure"
    NOT_SELECTED = "not-selected"
    OTHER_SHARD = "other-shard"
    NOTHING_CHECKED = "nothing-checked"
    INCOMPLETE_MERGE = "incomplete-merge"


@dataclass(init=False, slots=True)
class Reason:
    """A code with the values behind it. `str()` makes the sentence, which is for people and is never parsed.

    With values, `wording` is a template for `str.format`, so a target's text goes into a value and never into it.
    """

    code: ReasonCode
    wording: str
    values: dict[str, object]

    def __init__(self, code: ReasonCode, wording: str, /, **values: object) -> None:
        self.code, self.wording, self.values = code, wording, values

    def __str__(self) -> str:
        return self.wording.format_map(self.values) if self.values else self.wording

    def within(self, wording: str, /, **values: object) -> "Reason":
        """Return a reason with the same code, whose sentence has this one at `{cause}`."""
        return Reason(self.code, wording, cause=self, **values)


class Verdict(NamedTuple):
    """A status with its reason."""

    status: Status
    reason: Reason | None = None


def failed_expectation(miss: Comparison) -> Reason:
    """Return the reason for a comparison that does not hold."""
    return Reason(ReasonCode.EXPECTATION_FAILED, "{miss}", miss=miss)
