"""A page's read that finds the target busy is held back, and sent again."""

import asyncio
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

from e2e_verification.target.browser.visit import Exchange, Visit
from e2e_verification.target.messages import BUSY
from e2e_verification.target.target import Target

_PAUSES_SECONDS = (0.2, 0.6)  # Before the second and third try, where the target names no time.


async def waited(target: Target, exchange: Exchange, visit: Visit, status: int, retry_after: str) -> bool:
    """Whether the request is to be sent again, now that its time has come."""
    if status not in BUSY or exchange.ticket or not visit.patient or len(exchange.waits) == len(_PAUSES_SECONDS):
        return False
    wait = _seconds(retry_after.strip(), _PAUSES_SECONDS[len(exchange.waits)])
    if sum(exchange.waits) + wait > target.timeout_seconds / 2:  # The page still has to load afterwards.
        visit.notes.append(f"asked to wait {wait:.0f} s, which is beyond half the request timeout")
        return False
    exchange.status = status  # It stands if the check ends meanwhile.
    exchange.waits.append(wait)
    visit.notes.append(f"waited {wait:.1f} s after status {status}")
    await asyncio.sleep(wait)
    await target.wire.take_turn()
    return not visit.over.is_set()


def _seconds(retry_after: str, default: float) -> float:
    if retry_after.isdecimal():
        return float(retry_after)
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return default
