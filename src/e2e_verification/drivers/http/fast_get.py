"""An httpx transport for plain GETs, which are most of a run: one kept-alive connection on a bare asyncio socket.

It has httpx's parser, h11, and so accepts the same answers, but leaves out the layers that take most of httpx's time.
Anything with a body or a proxy still goes through httpx's own transport.
"""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator
from typing import cast

import h11
import httpx

from e2e_verification.drivers.urls import NEXT_ADDRESS_SECONDS, port_of

IDLE_SECONDS = 5  # As in httpx. A NAT may have forgotten an older connection, and then nothing would ever answer.
_LONGEST_HEAD = 1_000_000
_MOST_BUFFERED = 1_000_000
_FRAMING = (b"content-length", b"transfer-encoding")


def is_plain_read(request: httpx.Request) -> bool:
    """Return whether the request is a GET without a body."""
    return request.method == "GET" and not any(name.lower() in _FRAMING for name, _ in request.headers.raw)


class FastGetTransport(httpx.AsyncBaseTransport):
    """Sends GETs to one origin, one at a time. It never sends anything again by itself."""

    def __init__(self, tls: ssl.SSLContext | None) -> None:
        self._tls = tls
        self._connection: _Connection | None = None

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        """Send the request, and return once the answer's headers have come."""
        try:
            message = h11.Request(method=b"GET", target=request.url.raw_path, headers=request.headers.raw)
        except h11.LocalProtocolError as error:
            raise httpx.LocalProtocolError(str(error)) from None
        if self._connection is None or not self._connection.is_reusable:
            await self.aclose()
            self._connection = await self._connect(request)
        try:
            head = await self._connection.ask(message)
        except BaseException:
            await self.aclose()
            raise
        return httpx.Response(head.status_code, headers=head.headers.raw_items(), stream=self._connection)

    async def _connect(self, request: httpx.Request) -> "_Connection":
        host, port, loop = request.url.raw_host.decode(), port_of(request.url), asyncio.get_running_loop()
        try:
            async with asyncio.timeout(request.extensions["timeout"]["connect"] * 2):
                _, connection = await loop.create_connection(
                    _Connection, host, port, ssl=self._tls, happy_eyeballs_delay=NEXT_ADDRESS_SECONDS
                )
        except TimeoutError:
            raise httpx.ConnectTimeout("timed out") from None
        except (OSError, UnicodeError) as error:
            raise httpx.ConnectError(str(error)) from None
        return connection

    async def aclose(self) -> None:
        """Close the connection."""
        if self._connection:
            self._connection.socket.abort()
            self._connection = None


class _Connection(asyncio.Protocol, httpx.AsyncByteStream):
    """One kept-alive connection. As a stream, it is the body of the current answer."""

    socket: asyncio.Transport

    def __init__(self) -> None:
        self._http = h11.Connection(h11.CLIENT, max_incomplete_event_size=_LONGEST_HEAD)
        self._news = asyncio.Event()
        self._unread = 0
        self._error: Exception | None = None
        self._idle_until = 0.0

    @property
    def is_reusable(self) -> bool:
        unasked, closed = self._http.trailing_data  # What nobody asked for must not be taken for the next answer.
        return time.monotonic() < self._idle_until and not (unasked or closed or self.socket.is_closing())

    async def ask(self, request: h11.Request) -> h11.Response:
        self._idle_until = 0
        self.socket.write(self._http.send(request))
        self._http.send(h11.EndOfMessage())
        while not isinstance(event := await self._next_event(), h11.Response):
            await asyncio.sleep(0)  # It was an interim answer, such as 103.
        return event

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while isinstance(event := await self._next_event(), h11.Data):
            yield bytes(event.data)

    async def aclose(self) -> None:
        if self._http.our_state is self._http.their_state is h11.DONE:
            self._http.start_next_cycle()
            self._idle_until = time.monotonic() + IDLE_SECONDS
        else:
            self.socket.abort()

    async def _next_event(self) -> object:
        try:
            while (event := self._http.next_event()) is h11.NEED_DATA:
                if self._error:
                    raise httpx.ReadError(str(self._error))
                self._unread = 0
                self._news.clear()
                self.socket.resume_reading()
                await self._news.wait()
        except h11.RemoteProtocolError as error:
            closed = self._http.trailing_data[1]
            why = "the server closed it" if closed else f"it is not valid HTTP ({error})"
            raise httpx.RemoteProtocolError(why) from None
        if event is h11.PAUSED:
            raise httpx.RemoteProtocolError("the server changed to another protocol")
        return event

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.socket = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._http.receive_data(data)
        self._unread += len(data)
        if self._unread > _MOST_BUFFERED:
            self.socket.pause_reading()
        self._news.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._error = exc
        if exc is None:  # Only a clean end also ends a body that has no length.
            self._http.receive_data(b"")
        self._news.set()
