"""Sends a request through the guard: hop by hop, within one deadline, and never a mutation twice."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, contextmanager
from dataclasses import replace
from functools import partial

import httpx

from e2e_verification.documents.models.profile import Defaults
from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.clock import Clock, Deadline, Stopwatch, task_clock
from e2e_verification.drivers.endpoints import unreachable
from e2e_verification.drivers.errors import Blocked, ConnectionLost, Failed, Stopped, TimedOut, Unreachable, reason_of
from e2e_verification.drivers.guard import Guard, NotPermitted, Outgoing, effective_method
from e2e_verification.drivers.http.bodies import BodyReader, read_stream, save_body
from e2e_verification.drivers.http.credentials import Credentials
from e2e_verification.drivers.http.http2 import HttpVersion
from e2e_verification.drivers.http.messages import Request, Response
from e2e_verification.drivers.http.retry import BUSY, PAUSES_SECONDS, seconds_to_wait
from e2e_verification.drivers.http.streams import EVENT_STREAM, EventStream
from e2e_verification.drivers.http.transport import Transports
from e2e_verification.drivers.permit import Permit, Ticket
from e2e_verification.drivers.urls import origin_of, port_of
from e2e_verification.evidence.wire_log import Message, WireLog

_USUAL_HEADERS = {"accept": "application/json, */*", "accept-encoding": "gzip", "user-agent": "e2e-verify"}


class _ExchangeTimes:
    """The clocks of one request with its redirects."""

    def __init__(self) -> None:
        self._clock = Clock()  # One of its own, which an open page's waits do not stop.
        self.deadline_clock = Clock()  # This one also stands still while a stream is read.
        self.watch = Stopwatch(self._clock)
        self._held_back_ms = 0

    @property
    def unwatched_ms(self) -> int:
        return self.watch.unwatched_ms + self._held_back_ms

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """Leave the block's time out."""
        with self._clock.stopped(), self.deadline_clock.stopped():
            yield

    @contextmanager
    def behind_other_answers(self) -> Iterator[None]:
        """Leave out a time in which we do not read the answer. The target may have needed any part of it."""
        held_back = Stopwatch(Clock())
        with self.stopped(), task_clock().stopped():
            yield
        self._held_back_ms += held_back.elapsed_ms


class GuardedClient:
    """The HTTP client. Each hop passes the guard, and only a read is ever sent again."""

    def __init__(
        self, guard: Guard, transports: Transports, defaults: Defaults, timeout_seconds: float, wire_log: WireLog
    ) -> None:
        self._wire_log = wire_log
        self.guard = guard
        self.transports = transports
        self.bodies = BodyReader()
        self._defaults = defaults
        self._next_request_at = 0.0
        self.timeout_seconds = timeout_seconds

    async def send(self, request: Request, credentials: Credentials, permit: Permit) -> Response:
        """Send a request, and return its whole answer. A read that finds the target busy is tried again."""
        notes: list[str] = []
        mutations = len(permit.tickets)
        for pause in (*PAUSES_SECONDS, None):
            reply = await self._exchange(request, credentials, permit)
            if pause is None or len(permit.tickets) > mutations:
                break
            if reply.unwatched_ms and request.is_timed_clearly and not request.is_timed_clearly(reply.observation()):
                notes.append(f"timed again, as e2e-verify itself was busy for {reply.unwatched_ms} ms")
                continue
            if reply.status not in BUSY or not request.retries_when_busy:
                break
            wait = seconds_to_wait(reply.headers.get("retry-after", ""), pause)
            if wait > self.timeout_seconds:
                notes.append(f"asked to wait {wait:.0f} s, which is beyond the request timeout")
                break
            notes.append(f"waited {wait:.1f} s after status {reply.status}")
            await asyncio.sleep(wait)
        reply.notes = notes
        return reply

    async def _exchange(self, request: Request, credentials: Credentials, permit: Permit) -> Response:
        hops: list[Response] = []
        losses = 0
        await self._wait_for_turn()
        times = _ExchangeTimes()
        async with self.deadline(times.deadline_clock):
            while True:
                mutations = len(permit.tickets)
                try:
                    reply = await self._hop(request, credentials, permit, times, fresh=losses > 0)
                except ConnectionLost:
                    # Some servers close a kept-alive connection without saying so, even after every answer.
                    losses += 1
                    if losses > len(PAUSES_SECONDS) or request.login or len(permit.tickets) > mutations:
                        raise
                else:
                    if not (request.follow_redirects and reply.location):
                        break
                    hops.append(reply)
                    if len(hops) > self._defaults.max_redirects:
                        raise Failed(f"more than {self._defaults.max_redirects} redirects (defaults.max_redirects)")
                    request = _redirected(reply)
                with times.stopped():
                    await self._wait_for_turn()
        reply.earlier, reply.elapsed_ms, reply.unwatched_ms = hops, times.watch.elapsed_ms, times.unwatched_ms
        return reply

    async def _wait_for_turn(self) -> None:
        if seconds := self.take_turn():
            with task_clock().stopped():
                await asyncio.sleep(seconds)

    def take_turn(self) -> float:
        """Take the next turn that `rate_per_second` allows, and return the seconds until it."""
        if not (rate := self._defaults.rate_per_second):
            return 0
        now = time.monotonic()
        turn = max(now, self._next_request_at)
        self._next_request_at = turn + 1 / rate
        return turn - now

    def deadline(self, clock: Clock) -> Deadline:
        """Raise TimedOut if the block takes longer than one request may."""
        seconds = self.timeout_seconds
        return Deadline(clock, seconds, lambda: TimedOut(f"no complete answer within {seconds:g} s"))

    async def _hop(
        self, request: Request, credentials: Credentials, permit: Permit, times: _ExchangeTimes, *, fresh: bool
    ) -> Response:
        outgoing = self._prepare(request, credentials, permit)
        method = effective_method(request.method, outgoing.headers)
        asked = Outgoing(method, request.url, request.body, request.declared, request.login)
        entry = self._wire_log.begin(credentials.role, request.method, str(request.url))
        if self._wire_log.keeps_messages:
            entry.request = Message(outgoing.headers.multi_items(), request.body.decode(errors="replace"))
        try:
            ticket = self.guard.admit(asked, permit, seconds=self.timeout_seconds, entry=entry)
        except NotPermitted as stop:
            raise Stopped(reason_of(stop).within("{cause}. {advice}", advice=stop.request.advice)) from None
        try:
            # A mutation gets a new connection: on a stale one, nobody could tell whether it had arrived.
            async with self.transmit(outgoing, ticket, fresh=fresh or bool(ticket) or request.login) as response:
                credentials.keep_cookies(outgoing, response, permit)
                reply = await self._read(request, response, times)
        except BaseException as error:  # A timeout arrives here as a cancellation.
            entry.end(problem=str(error) or "no answer")
            raise
        if self._wire_log.keeps_messages:
            entry.answer = Message(reply.headers.multi_items(), reply.text)
        entry.end(reply.status)
        return reply

    @asynccontextmanager
    async def transmit(
        self, outgoing: httpx.Request, ticket: Ticket | None, *, fresh: bool
    ) -> AsyncIterator[httpx.Response]:
        """Send a request that the guard has admitted, once, and tell its ticket how far it got."""
        outgoing.extensions["timeout"] = {"connect": self.timeout_seconds * 0.45}  # Once for TCP, once for TLS.
        ticket = ticket or Ticket(Risk.READ_ONLY, 0)
        ticket.mark_not_sent()  # Until there is a transport to hand it to.
        async with AsyncExitStack() as borrowed:
            start = partial(self._start, borrowed, outgoing, ticket, fresh=fresh)
            try:
                async with aclosing(await self._in_the_servers_version(start, outgoing.url, ticket)) as response:
                    yield response
            except httpx.TransportError as error:
                cause = f"the connection broke before the answer was complete: {_cause(error)}"
                raise ConnectionLost(cause + self._certificate_hint(outgoing.url)) from None

    async def _in_the_servers_version(
        self, start: Callable[[], Awaitable[httpx.Response]], url: httpx.URL, ticket: Ticket
    ) -> httpx.Response:
        """Start a request. Without TLS, only a failure shows that a server speaks nothing but HTTP/2."""
        versions = self.transports.versions
        is_first_contact = url.scheme == "http" and not versions.knows(url) and not self.transports.proxy(url)
        try:
            response = await start()
        except httpx.TransportError:
            version = await versions.after_failure(url) if is_first_contact else HttpVersion.ONE
            if version is HttpVersion.ONE or (ticket.risk.mutates and version is not HttpVersion.ONLY_TWO):
                raise
            return await start()
        if is_first_contact:
            versions.note_answer(url)
        return response

    async def _start(
        self, borrowed: AsyncExitStack, outgoing: httpx.Request, ticket: Ticket, *, fresh: bool
    ) -> httpx.Response:
        try:
            transport = await borrowed.enter_async_context(self.transports.borrow(outgoing, fresh=fresh))
            ticket.mark_sending()
            response = await _connect_and_send(transport, outgoing)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.LocalProtocolError) as error:
            ticket.mark_not_sent()
            raise self._not_sent(outgoing.url, error) from None
        except OSError as error:  # A TLS alert, such as for a missing client certificate, arrives only now.
            raise self._not_sent(outgoing.url, error) from None
        if response.status_code == httpx.codes.PROXY_AUTHENTICATION_REQUIRED and self.transports.proxy(outgoing.url):
            ticket.mark_not_sent()
            await response.aclose()
            raise self._not_sent(outgoing.url, httpx.ProxyError("407 Proxy Authentication Required"))
        ticket.mark_answered(response.status_code)
        return response

    def _certificate_hint(self, url: httpx.URL) -> str:
        # Under TLS 1.3, a server that misses a client certificate just hangs up.
        has_one = self._defaults.tls and self._defaults.tls.client_cert
        return "; if it wants a client certificate, see defaults.tls" if url.scheme == "https" and not has_one else ""

    def _prepare(self, request: Request, credentials: Credentials, permit: Permit) -> httpx.Request:
        accepted = {"accept": EVENT_STREAM if request.method == "GET" else f"application/json, {EVENT_STREAM}"}
        usual = {**_USUAL_HEADERS, **accepted} if request.stream else _USUAL_HEADERS
        headers = {**usual, **credentials.headers_for(request, permit), **request.headers}
        for name, value in headers.items():
            if not (name + value).replace("\t", " ").isprintable():
                raise Blocked(f"the header {name!r} holds a line break or a control character")
        if cookies := credentials.cookie_header(request, permit):
            headers["cookie"] = cookies
        return httpx.Request(
            request.method,
            request.url,
            headers=[
                (name.encode(), value.encode(errors="surrogateescape").strip()) for name, value in headers.items()
            ],
            content=request.body or None,
        )

    def _not_sent(self, url: httpx.URL, error: Exception) -> Blocked:
        if isinstance(error, httpx.LocalProtocolError):  # Its text would quote the header, secret or not.
            return Blocked("the request is not valid HTTP: look at its method and headers")
        if "SSL" in str(error):
            return Unreachable(f"TLS with {url.host}:{port_of(url)} failed: {error}; see defaults.tls")
        proxy = self.transports.proxy(url)
        return unreachable(url, _cause(error) + (f", through the proxy {proxy.host}:{port_of(proxy)}" if proxy else ""))

    async def _read(self, request: Request, response: httpx.Response, times: _ExchangeTimes) -> Response:
        reply = Response(request, response.status_code, response.headers)
        if request.save_to and reply.ok:
            reply.download = await save_body(response, request.url, request.save_to, self._defaults.max_download_mb)
            return reply
        is_expected, limit_mb = reply.ok and request.stream is not None, self._defaults.max_response_mb
        reply.stream = EventStream.of(response.headers.get("content-type", ""), is_expected=is_expected)
        if reply.stream is None:
            reply.body = await self.bodies.read(response, limit_mb, times.behind_other_answers)
            return reply
        limits = request.stream_watch or request.stream
        try:
            # The stream's time is counted apart from the answer's, as its `seconds` may be more than the timeout.
            async with Clock().timeout(None if limits and limits.seconds else self.timeout_seconds):
                with times.deadline_clock.stopped():
                    reply.body = await read_stream(response, reply.stream, request, limit_mb)
        except TimeoutError:
            came = f"the stream is still open after {self.timeout_seconds:g} s, with {len(reply.stream.events)} of"
            if request.stream:
                raise TimedOut(f"{came} the {request.stream.events} events that `stream` asks for") from None
            raise TimedOut(f"{came} its events; say how far to read it, as with `stream: {{events: 1}}`") from None
        return reply


async def _connect_and_send(transport: httpx.AsyncBaseTransport, outgoing: httpx.Request) -> httpx.Response:
    while True:
        watch = Stopwatch(Clock())
        try:
            return await transport.handle_async_request(outgoing)
        except httpx.ConnectTimeout:
            # The transport's own timeout also counts our time. Nothing has been sent yet.
            if watch.unwatched_ms < watch.elapsed_ms / 2:
                raise


def _cause(error: Exception) -> str:
    return str(error) or type(error).__name__


def _redirected(reply: Response) -> Request:
    before = reply.request
    try:
        url = before.url.join(reply.location or "").copy_with(userinfo=b"")
    except (httpx.InvalidURL, ValueError):
        raise Failed(f"the redirect's Location is not a URL: {reply.location}") from None
    if url.scheme not in ("http", "https"):
        raise Failed(f"the redirect's Location leaves HTTP: {reply.location}")
    # A check's own headers may hold anything, so none of them crosses to another origin.
    headers = before.headers if origin_of(url) == origin_of(before.url) else {}
    # After a 302, browsers repeat a PUT or DELETE too. But applications answer so once they have carried it out.
    if reply.status in (307, 308) or (reply.status == 301 and before.method != "POST"):
        kept = {name: value for name, value in before.headers.items() if name == "content-type"}
        return replace(before, url=url, headers={**headers, **kept}, declared=None)
    headers = {name: value for name, value in headers.items() if name != "content-type"}
    method = "HEAD" if before.method == "HEAD" else "GET"
    return replace(before, method=method, url=url, headers=headers, body=b"", declared=None, login=False)
