"""A page's WebSockets, which request interception does not see. Each frame that it sends is a write."""

import time
from contextlib import suppress
from dataclasses import replace

import httpx
from playwright.async_api import Error, WebSocketRoute

from e2e_verification.drivers.browser.network.attribution import Owner
from e2e_verification.drivers.browser.visit import Exchange, StoppedRequest
from e2e_verification.drivers.classing import FRAME
from e2e_verification.drivers.errors import Stopped
from e2e_verification.drivers.guard import Dropped, Outgoing, UndeclaredOrigin
from e2e_verification.drivers.permit import Permit, Ticket
from e2e_verification.drivers.urls import origin_of
from e2e_verification.evidence.verdicts import Reason


async def guard_socket(owner: Owner, route: WebSocketRoute) -> None:
    """Admit a page's WebSocket, and then each frame that it sends."""
    try:
        _admit(owner, "GET", route.url, b"")
        await _keep_cookies_in(owner, route.url)
    except (Stopped, Error):
        with suppress(Error):
            await route.close(code=1008)
        return
    assert owner.context is not None
    owner.context.guarded_sockets.add(route.url)
    server = route.connect_to_server()

    def forward(message: str | bytes) -> None:
        with suppress(Stopped):
            ticket = _admit(owner, FRAME, route.url, message if isinstance(message, bytes) else message.encode())
            server.send(message)
            if ticket:
                ticket.mark_done()  # A frame has no answer that could say otherwise.

    route.on_message(forward)


async def _keep_cookies_in(owner: Owner, address: str) -> None:
    url = httpx.URL(address)
    if owner.context and await owner.context.would_leak_cookies(url):
        wording = "the guard stopped a WebSocket to {origin}, which would have got the role's cookies"
        reason = Reason(Stopped.code, wording, origin=origin_of(url))
        for visit in owner.visits(time.monotonic()):
            visit.add_stop(StoppedRequest("GET", address, reason, blocks=False))
        raise Stopped(reason)


def report_unguarded(owner: Owner, url: str, message: str | bytes) -> None:
    """Report a worker's frame, which has gone out by the time it is seen, as stopped or as journaled."""
    if owner.context and url not in owner.context.guarded_sockets:
        with suppress(Stopped):
            body = message if isinstance(message, bytes) else message.encode()
            if ticket := _admit(owner, FRAME, url, body, already_sent=True):
                ticket.mark_done()


def _admit(owner: Owner, method: str, address: str, body: bytes, *, already_sent: bool = False) -> Ticket | None:
    visits, url = owner.visits(time.monotonic()), httpx.URL(address)
    if owner.context is None or not visits:
        raise Dropped("its check has ended")
    role = owner.context.identity.credentials.role
    entry = owner.context.target.wire_log.begin(role, method, address, visits[0].sender)
    if already_sent:
        entry.end(problem="a worker's frame, which cannot be held back")
    try:
        permit = visits[0].permit if len(visits) == 1 else Permit()
        guard = owner.context.guard_for(url)
        ticket = guard.admit(Outgoing(method, url, body), permit, seconds=0, entry=None if already_sent else entry)
    except Stopped as stop:
        stopped = StoppedRequest.of(method, address, stop, blocks=not isinstance(stop, UndeclaredOrigin))
        if already_sent:
            wording = "a worker's WebSocket cannot be held back, so a frame to {path} was sent against the guard"
            stopped = replace(stopped, cause=Reason(stopped.cause.code, wording, path=origin_of(url) + url.path))
        if not isinstance(stop, Dropped):
            for visit in visits:
                visit.add_stop(stopped)
        raise
    entry.end()
    if method == FRAME and len(visits) == 1:
        visits[0].exchanges.append(Exchange(FRAME, address, "WebSocket", sent=body, ended=True, ticket=ticket))
    return ticket
