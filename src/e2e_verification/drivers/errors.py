"""Why an action gave no observation. Errors of httpx and Playwright become these where they arise."""

from collections.abc import Sequence
from typing import ClassVar

from e2e_verification.documents.values import Unresolved
from e2e_verification.evidence.files import is_disk_full
from e2e_verification.evidence.journal.events import JournalUnwritable
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status, Verdict


class ActionError(Exception):
    """An action could not be judged. Raise it with a Reason, or with a sentence for the code of its class."""

    code: ClassVar[ReasonCode]
    steps_done: Sequence[str] = ()  # In a page, before it was raised.


class Blocked(ActionError):
    """Nothing was learned about the product."""

    code = ReasonCode.CANNOT_RUN


class Unreachable(Blocked):
    """No connection was made, so nothing was sent."""

    code = ReasonCode.UNREACHABLE


class Stopped(Blocked):
    """The guard did not let the request out."""

    code = ReasonCode.GUARD_STOPPED


class BrowserUnavailable(Blocked):
    """There is no browser, or it has crashed."""

    code = ReasonCode.BROWSER_UNAVAILABLE


class Failed(ActionError):
    """The product misbehaved before there was anything to compare."""

    code = ReasonCode.BAD_ANSWER


class TimedOut(Failed):
    """The target did not answer in time."""

    code = ReasonCode.TIMEOUT


class ConnectionLost(Failed):
    """The request went out, and its answer did not come back whole."""

    code = ReasonCode.CONNECTION_LOST


CHECK_ERRORS = (Blocked, Failed, Unresolved)  # Each of these ends one check, and is no fault of our code.


def reason_of(error: BaseException) -> Reason:
    """Return the reason for a check that ended with this exception."""
    if isinstance(error, ActionError):
        given = next(iter(error.args), None)
        return given if isinstance(given, Reason) else Reason(error.code, str(error))
    if isinstance(error, Unresolved | JournalUnwritable):
        return Reason(ReasonCode.MISSING_VALUE if isinstance(error, Unresolved) else ReasonCode.DISK_ERROR, str(error))
    code = ReasonCode.DISK_ERROR if is_disk_full(error) else ReasonCode.CRASHED
    return Reason(code, "{kind}: {message}", kind=type(error).__name__, message=str(error))


def verdict_of(error: BaseException) -> Verdict:
    """Return FAIL if the product or some code is at fault for this exception, and else BLOCKED."""
    reason = reason_of(error)
    return Verdict(
        Status.FAIL if isinstance(error, Failed) or reason.code is ReasonCode.CRASHED else Status.BLOCKED, reason
    )
