"""Puts every request of the browser before the guard.

Interception is at the level of the browser, not of a page or a context: only there does Chromium also hold back
redirect hops, beacons at unload, popups and shared workers. It is never switched off, as that would release
whatever it holds.
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urljoin

import httpx
from playwright.async_api import CDPSession, Error

from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.drivers.browser.failures import is_gone
from e2e_verification.drivers.browser.network.attribution import Owner, Owners
from e2e_verification.drivers.browser.network.context import RoleContext
from e2e_verification.drivers.browser.network.paused_request import PausedRequest
from e2e_verification.drivers.browser.network.relay import relay, wait_for_turn, wait_if_busy
from e2e_verification.drivers.browser.visit import DATA_KINDS, Exchange, Intercept, StoppedRequest, Visit
from e2e_verification.drivers.errors import Blocked, Failed, Stopped, reason_of
from e2e_verification.drivers.guard import Dropped, Outgoing, UndeclaredOrigin, effective_method
from e2e_verification.drivers.http.charsets import decode
from e2e_verification.drivers.permit import Permit, mark_effect
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import origin_of
from e2e_verification.evidence.wire_log import Message, Sender, WireEntry
from e2e_verification.expect.graphql import failure_in
from e2e_verification.expect.observation import Observation

_CONTENT_KINDS = DATA_KINDS | {"Document"}
_UNSEEN_BODY = b"?"  # Stands for a file or a stream, which must not count as no body.
_NOT_TEXT = ("event-stream", "image/", "video/", "audio/", "font/", "javascript", "css", "wasm")


class Interceptor:
    """Holds back each request of the browser, and mocks, stops, relays or releases it."""

    def __init__(self, target: Target, browser: CDPSession) -> None:
        self.owners = Owners(browser)
        self._target = target
        self._browser = browser
        self._tasks: set[asyncio.Task[None]] = set()
        self._awaited: dict[str, tuple[Exchange, Visit, RoleContext, dict[str, str]]] = {}

    async def open(self) -> None:
        """Begin to intercept."""
        self._browser.on("Fetch.requestPaused", self._on_paused)
        await self._browser.send("Fetch.enable", {"patterns": [{"urlPattern": "*"}]})

    def abandon(self) -> None:
        """Drop the requests that are being handled, once the browser is gone."""
        for task in self._tasks:
            task.cancel()

    def _on_paused(self, event: dict[str, Any]) -> None:
        task = asyncio.create_task(self._handle(PausedRequest(self._browser, event), time.monotonic()))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _handle(self, paused: PausedRequest, arrived: float) -> None:
        try:
            await (self._on_answer(paused) if paused.is_answer else self._on_request(paused, arrived))
        except Exception as error:  # Mostly a page that has gone. Whatever it was, the request stays in.
            if not isinstance(error, Error) and not is_gone(error):
                reason = reason_of(error).within(
                    "the page's {method} could not be handled: {cause}", method=paused.method
                )
                for visit in (await self.owners.of(paused.frame_id)).visits(arrived):
                    visit.add_stop(StoppedRequest(paused.method, paused.address, reason, blocks=True))
            with suppress(Exception):
                await paused.fail()

    async def _on_request(self, paused: PausedRequest, arrived: float) -> None:
        owner = await self.owners.of(paused.frame_id)
        owner.find_starter(paused.headers.get("referer", ""))
        main = paused.kind == "Document" and owner.tab is not None and owner.tab.frame_id == paused.frame_id
        if main and owner.tab:
            owner.tab.awaits_document = False
        if paused.kind in _CONTENT_KINDS:
            await wait_for_turn(self._target, owner.visits(arrived))
        visits = owner.visits(arrived)
        if owner.context is None:
            await self._on_unattributed(paused)
        elif not visits or (owner.tab and owner.tab.is_leftover(paused)):  # Of a check that has ended.
            await paused.fail()
        else:
            exchange = Exchange(paused.method, paused.address, paused.kind, main, paused.body)
            exchange.sent_type = paused.headers.get("content-type", "")
            owner.context.secrets.learn_headers(paused.headers)
            visit = visits[0] if len(visits) == 1 else Visit(sender=_shared_sender(visits))
            exchange.entry = self._entry(paused, owner.context.identity.credentials.role, visit.sender)
            if not await _intercepted(paused, exchange, visit):
                await self._admit_and_send(paused, exchange, owner, visit, visits)

    def _entry(self, paused: PausedRequest, role: str, sender: Sender) -> WireEntry:
        entry = self._target.wire_log.begin(role, paused.method, paused.address, sender)
        if self._target.wire_log.keeps_messages and paused.kind in _CONTENT_KINDS:
            entry.request = Message(paused.headers.items(), paused.body.decode(errors="replace"))
        return entry

    async def _on_unattributed(self, paused: PausedRequest) -> None:
        """Handle a request of the browser itself, or of a frame that vanished before it could be traced."""
        entry = self._entry(paused, "", Sender("the browser itself"))
        try:
            self._target.guard.admit(_outgoing(paused), Permit(), seconds=0, entry=entry)
        except Stopped as stop:
            if not isinstance(stop, Dropped | UndeclaredOrigin):
                visits = [visit for each in self.owners.contexts for visit in Owner(each).visits(time.monotonic())]
                for visit in visits:
                    visit.add_stop(StoppedRequest.of(paused.method, paused.address, stop, blocks=len(visits) == 1))
            await paused.fail()
        else:
            is_own = origin_of(paused.url) in self._target.guard.bases
            entry.decision = "sent" if is_own else "stopped"
            entry.end()
            await (paused.proceed() if is_own else paused.fail())

    async def _admit_and_send(
        self, paused: PausedRequest, exchange: Exchange, owner: Owner, visit: Visit, charged: list[Visit]
    ) -> None:
        context, outgoing = owner.context, _outgoing(paused)
        assert context is not None
        if visit.is_login and visit.is_login(outgoing, paused.headers.get("origin", "") if exchange.main else ""):
            outgoing, exchange.login = replace(outgoing, login=True), True
        try:
            permit = Permit() if owner.lasting else visit.permit_for(exchange)
            exchange.ticket = context.guard_for(paused.url).admit(
                outgoing, permit, seconds=self._target.timeout_seconds, entry=exchange.entry
            )
        except Stopped as stop:
            if mock := visit.mock_for(exchange, stop):
                await _answer(paused, mock, exchange, visit)
                return
            asset = isinstance(stop, UndeclaredOrigin) and not (
                exchange.main or Risk.of_method(outgoing.method).mutates
            )
            outlived = owner.lasting and owner.starter is not None and owner.starter is not visit
            if not isinstance(stop, Dropped):
                blocks = not (asset or outlived)
                for each in charged:
                    each.add_stop(
                        StoppedRequest.of(paused.method, paused.address, stop, blocks=blocks, main=exchange.main)
                    )
            # An aborted navigation leaves the page as it is, where any other failure shows Chromium's error page.
            await paused.fail("Aborted" if exchange.main else "BlockedByClient")
            return
        visit.exchanges.append(exchange)
        if paused.kind == "Document":
            context.origins_shown.add(origin_of(paused.url))
        headers = context.headers_for(paused)
        # Chromium sends a request again when a kept-alive connection breaks under it, even one that writes.
        if context.is_direct(paused) and not (exchange.ticket and paused.body_is_whole):
            watched = paused.kind in _CONTENT_KINDS or exchange.ticket is not None
            if watched:
                self._awaited[paused.id] = exchange, visit, context, headers or paused.headers
            await paused.proceed(headers, pause_answer=watched)
        else:
            await self._relay(paused, exchange, visit, context, headers or paused.headers)

    async def _relay(
        self, paused: PausedRequest, exchange: Exchange, visit: Visit, context: RoleContext, headers: dict[str, str]
    ) -> None:
        exchange.relayed = True
        defaults = self._target.profile.defaults
        limit_mb = defaults.max_download_mb if visit.takes_download else defaults.max_response_mb
        try:
            answer = await relay(paused, headers, exchange.ticket, self._target, limit_mb)
        except (Blocked, Failed) as error:
            exchange.error, exchange.ended = str(error), True
            exchange.log()
            if exchange.main or exchange.ticket:
                visit.error = error
            await paused.fail("Failed")
            return
        context.secrets.learn_cookies(answer.headers.get_list("set-cookie"))
        if await wait_if_busy(self._target, exchange, visit, answer.status, answer.headers.get("retry-after", "")):
            await self._relay(paused, exchange, visit, context, headers)
            return
        if self._needs_body(exchange, visit, content_type := answer.headers.get("content-type", "")):
            self._keep_body(exchange, visit, decode(answer.body, content_type).text, answer.headers.multi_items())
        self._record(exchange, visit, answer.status, answer.headers.get("location", ""))
        await paused.fulfil(answer.status, answer.for_the_page, answer.body)
        if "set-cookie" in answer.headers:
            await context.note_cookies()

    async def _on_answer(self, paused: PausedRequest) -> None:
        if paused.id in self._awaited:
            exchange, visit, context, headers = self._awaited.pop(paused.id)
            context.secrets.learn_cookies(paused.answer_headers("set-cookie"))
            await context.note_cookies()  # Chromium may not show Set-Cookie here.
            if paused.status is None:
                _record_failure(exchange, paused.error)
            elif paused.body_is_whole and await wait_if_busy(
                self._target, exchange, visit, paused.status, paused.answer_header("retry-after")
            ):
                await self._relay(paused, exchange, visit, context, headers)  # Chromium cannot be told to ask again.
                return
            else:
                if self._needs_body(exchange, visit, paused.answer_header("content-type")):
                    with suppress(Error):  # Chromium keeps no body of a redirect.
                        text = decode(await paused.answer_body(), paused.answer_header("content-type")).text
                        self._keep_body(exchange, visit, text, paused.all_answer_headers)
                self._record(exchange, visit, paused.status, paused.answer_header("location"))
        await paused.hand_over()

    def _needs_body(self, exchange: Exchange, visit: Visit, content_type: str) -> bool:
        is_wanted = self._target.wire_log.keeps_messages or self._is_judged(exchange, visit, content_type)
        return is_wanted and _is_text(exchange.kind, content_type)

    def _is_judged(self, exchange: Exchange, visit: Visit, content_type: str) -> bool:
        return visit.keep_bodies or ("json" in content_type.lower() and self._is_graphql(exchange))

    def _keep_body(self, exchange: Exchange, visit: Visit, text: str, headers: list[tuple[str, str]]) -> None:
        """Give a body to those who need it. That the wire log does must not change what a check sees."""
        content_type = next((value for name, value in headers if name == "content-type"), "")
        exchange.body = text if self._is_judged(exchange, visit, content_type) else ""
        if exchange.entry and self._target.wire_log.keeps_messages:
            exchange.entry.answer = Message(headers, text)

    def _is_graphql(self, exchange: Exchange) -> bool:
        url = httpx.URL(exchange.url).copy_with(query=None, fragment=None)
        return url in self._target.guard.graphql_urls or bool(exchange.operations)

    def _record(self, exchange: Exchange, visit: Visit, status: int, location: str) -> None:
        exchange.status, exchange.ended = status, True
        exchange.log()
        if location and 300 <= status < 400:
            with suppress(ValueError):
                exchange.location = urljoin(exchange.url, location)
        if exchange.ticket:
            exchange.ticket.mark_answered(status)
            if exchange.location and is_login_page(exchange.location, self._target.addresses.login_paths):
                exchange.ticket.mark_refused()
        if status < 300 and self._is_graphql(exchange) and (failure := failure_in(Observation(exchange.body))):
            exchange.failure = failure
            exchange.is_refusal = failure.refuses((visit.denied or self._target.profile.denied).codes)
            if exchange.ticket:  # Of several mutations, those before the one that failed have been carried out.
                mark_effect(
                    exchange.ticket, failure, was_turned_down=exchange.is_refusal and not exchange.operations[1:]
                )


def _shared_sender(visits: list[Visit]) -> Sender:
    """Return the sender of a request that may belong to any of several checks, whose answer is then not shown."""
    return Sender(is_a_search=any(each.sender.is_a_search for each in visits), hides_answer="its check is not known")


def _record_failure(exchange: Exchange, error: str) -> None:
    exchange.error, exchange.ended = error, True
    exchange.log()
    # A refused connection may be Chromium's second try, so only a name that does not resolve proves nothing was sent.
    if exchange.ticket and error == "NameNotResolved":
        exchange.ticket.mark_not_sent()


def _outgoing(paused: PausedRequest) -> Outgoing:
    body = paused.body or (b"" if paused.body_is_whole else _UNSEEN_BODY)
    return Outgoing(effective_method(paused.method, httpx.Headers(paused.headers, "utf-8")), paused.url, body)


def _is_text(kind: str, content_type: str) -> bool:
    return kind in _CONTENT_KINDS and not any(word in content_type.lower() for word in _NOT_TEXT)


async def _intercepted(paused: PausedRequest, exchange: Exchange, visit: Visit) -> bool:
    announced = paused.headers.get("access-control-request-method") if paused.method == "OPTIONS" else None
    method = announced or paused.method
    intercept = next((each for each in visit.intercepts if each.takes(method, paused.url, exchange.operations)), None)
    if intercept is None:
        return False
    if announced:
        allowed = paused.headers.get("access-control-request-headers", "")
        asked = [("access-control-allow-methods", announced), ("access-control-allow-headers", allowed)]
        await paused.fulfil(204, [*_cors(paused), *asked, ("access-control-max-age", "0")])
        return True
    if exchange.entry:
        exchange.entry.decision = "mocked"
    await _answer(paused, intercept, exchange, visit)
    exchange.log()
    return True


async def _answer(paused: PausedRequest, intercept: Intercept, exchange: Exchange, visit: Visit) -> None:
    intercept.hits += 1
    exchange.mocked = True
    visit.exchanges.append(exchange)
    if intercept.action == "hang":
        await visit.over.wait()
    await asyncio.sleep(intercept.delay_ms / 1000)
    exchange.ended = True
    if intercept.action != "fulfill":
        exchange.error = "Failed"
        await paused.fail("Failed")
        return
    exchange.status, exchange.body = intercept.status, decode(intercept.body, intercept.content_type).text
    headers = [("content-type", intercept.content_type), ("cache-control", "no-store"), *_cors(paused)]
    await paused.fulfil(intercept.status, headers, intercept.body)


def _cors(paused: PausedRequest) -> list[tuple[str, str]]:
    origin = paused.headers.get("origin")
    return [("access-control-allow-origin", origin), ("access-control-allow-credentials", "true")] if origin else []
