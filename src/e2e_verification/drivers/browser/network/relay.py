"""Sends a page's request with our own HTTP client, where Chromium cannot be told how.

That is so for a private authority, a client certificate, a proxy, a third party that must not get cookies, and a
mutation, which must not be sent twice.
"""

import asyncio
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import httpx

from e2e_verification.documents.models.profile import Tls
from e2e_verification.drivers.browser.network.paused_request import PausedRequest
from e2e_verification.drivers.browser.visit import Exchange, Visit
from e2e_verification.drivers.clock import Clock
from e2e_verification.drivers.errors import Blocked, ConnectionLost
from e2e_verification.drivers.http.retry import BUSY, PAUSES_SECONDS, seconds_to_wait
from e2e_verification.drivers.http.transport import authorities_variable
from e2e_verification.drivers.permit import Ticket
from e2e_verification.drivers.target import Target

_MOST_TURNS_AWAITED = 100
_OF_THE_CONNECTION = frozenset({"connection", "content-encoding", "content-length", "keep-alive", "transfer-encoding"})


@dataclass(frozen=True)
class Relayed:
    """The answer to a request that our own client sent for a page."""

    status: int
    headers: httpx.Headers
    body: bytes

    @property
    def for_the_page(self) -> list[tuple[str, str]]:
        return [(name, value) for name, value in self.headers.multi_items() if name not in _OF_THE_CONNECTION]


def needs_relay(url: httpx.URL, target: Target) -> bool:
    """Return whether Chromium could not reach the URL as configured, for its certificates or its proxy."""
    tls = target.profile.defaults.tls or Tls()
    own_certificates = tls.ca_file or tls.client_cert or (tls.verify and authorities_variable(target.settings.environ))
    return (url.scheme == "https" and bool(own_certificates)) or target.client.transports.proxy(url) is not None


async def relay(
    paused: PausedRequest, headers: Mapping[str, str], ticket: Ticket | None, target: Target, limit_mb: int
) -> Relayed:
    """Send a request that the guard has admitted, and return its whole answer."""
    if ticket:
        ticket.mark_not_sent()
    if not paused.body_is_whole:
        raise Blocked(f"the upload to {paused.url.path} is too large to be sent with defaults.tls or through a proxy")
    sent = [(name.encode(), value.encode()) for name, value in {**headers, "accept-encoding": "gzip"}.items()]
    request = httpx.Request(paused.method, paused.url, headers=sent, content=paused.body or None)
    clock = Clock()

    async def send(*, fresh: bool) -> Relayed:
        async with target.client.transmit(request, ticket, fresh=fresh) as response:
            body = await target.client.bodies.read(response, limit_mb, clock.stopped)
            return Relayed(response.status_code, response.headers, body)

    async with target.client.deadline(clock):
        if ticket is None and paused.method in ("GET", "HEAD"):
            with suppress(ConnectionLost):  # A kept-alive connection may have been closed just as it was used.
                return await send(fresh=False)
        return await send(fresh=True)


async def wait_for_turn(target: Target, visits: Sequence[Visit]) -> None:
    """Wait until `rate_per_second` allows another request of a page. Its check's time stands still meanwhile."""
    if seconds := target.client.take_turn():
        turn = time.monotonic() + seconds
        # A page that polls faster than the limit always has a request waiting, and must still run out of time.
        if visits and (visit := visits[0]).turns_awaited < _MOST_TURNS_AWAITED:
            visit.turns_awaited += 1
            with visit.clock.stopped(), suppress(TimeoutError):
                await asyncio.wait_for(visit.over.wait(), seconds)
        await asyncio.sleep(turn - time.monotonic())


async def wait_if_busy(target: Target, exchange: Exchange, visit: Visit, status: int, retry_after: str) -> bool:
    """Return whether the request is to be sent again, now that its time has come."""
    if (
        status not in BUSY
        or exchange.ticket
        or not visit.retries_when_busy
        or len(exchange.waits) == len(PAUSES_SECONDS)
    ):
        return False
    wait = seconds_to_wait(retry_after, PAUSES_SECONDS[len(exchange.waits)])
    if sum(exchange.waits) + wait > target.timeout_seconds / 2:  # The page still has to load afterwards.
        visit.notes.append(f"asked to wait {wait:.0f} s, which is beyond half the request timeout")
        return False
    exchange.status = status  # It stands if the check ends meanwhile.
    exchange.waits.append(wait)
    visit.notes.append(f"waited {wait:.1f} s after status {status}")
    await asyncio.sleep(wait)
    await wait_for_turn(target, [visit])
    return not visit.over.is_set()
