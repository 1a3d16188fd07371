"""A page's read that finds the target busy is held back, and sent again."""

import asyncio

from e2e_verification.target.browser.visit import Exchange, Visit
from e2e_verification.target.messages import BUSY, PAUSES_SECONDS, seconds_to_wait
from e2e_verification.target.target import Target


async def waited(target: Target, exchange: Exchange, visit: Visit, status: int, retry_after: str) -> bool:
    """Whether the request is to be sent again, now that its time has come."""
    if status not in BUSY or exchange.ticket or not visit.patient or len(exchange.waits) == len(PAUSES_SECONDS):
        return False
    wait = seconds_to_wait(retry_after, PAUSES_SECONDS[len(exchange.waits)])
    if sum(exchange.waits) + wait > target.timeout_seconds / 2:  # The page still has to load afterwards.
        visit.notes.append(f"asked to wait {wait:.0f} s, which is beyond half the request timeout")
        return False
    exchange.status = status  # It stands if the check ends meanwhile.
    exchange.waits.append(wait)
    visit.notes.append(f"waited {wait:.1f} s after status {status}")
    await asyncio.sleep(wait)
    await target.wire.take_turn()
    return not visit.over.is_set()
