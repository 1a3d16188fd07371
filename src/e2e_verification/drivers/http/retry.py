"""Tells when a target is busy or down, and how long a read waits before it is tried again."""

import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime

from e2e_verification.documents.values import Lookup
from e2e_verification.drivers.errors import Blocked
from e2e_verification.evidence.verdicts import Reason, ReasonCode
from e2e_verification.expect.http import spelled_statuses

BUSY = frozenset({429, 502, 503, 504})
PAUSES_SECONDS = (0.2, 0.6)  # Before the second and third try of a read, where the target names no time.


def seconds_to_wait(retry_after: str, default: float) -> float:
    """Return the wait that a Retry-After header asks for."""
    if retry_after.strip().isdecimal():
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(retry_after)  # The asctime form names no zone, and means GMT.
        return max(0.0, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time())
    return default


def expected_busy_statuses(statuses: Iterable[int | str] | None, lookup: Lookup) -> set[int]:
    """Return the busy statuses that a check asks for. A 429 must be named, or `4xx` would take it for a refusal."""
    wanted = [each.lower() for each in spelled_statuses(statuses or (), lookup)]
    return {status for status in BUSY if str(status) in wanted or (status >= 500 and "5xx" in wanted)}


def target_busy(subject: str, status: int | None, meaning: str = "") -> Reason:
    """Return the reason for an answer that says only that the target cannot answer now."""
    return Reason(
        ReasonCode.TARGET_BUSY, "{subject} answers {status}{meaning}", subject=subject, status=status, meaning=meaning
    )


def raise_if_down(subject: str, status: int | None, *, errors_too: bool = True) -> None:
    """Raise Blocked for a busy status or a server error, neither of which says anything about a login."""
    if status in BUSY or (errors_too and (status or 0) >= 500):
        raise Blocked(target_busy(subject, status))
