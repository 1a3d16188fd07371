"""An httpx transport for plain GETs, which are most of a run: one kept-alive connection, parsed by llhttp.

httpx's own transport spends several times as long on each. Anything with a body or a proxy still goes through that.
"""

import asyncio
import re
import ssl
from collections import deque
from collections.abc import AsyncIterator
from typing import Any, cast

import httptools
import httpx

from e2e_verification.drivers.urls import port_of

_HEADER_NAME = re.compile(rb"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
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
        self._connection: _GetConnection | None = None

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        """Send the request, and return once the answer's headers have come."""
        message = _encode(request)
        if self._connection is None or not self._connection.idle:
            await self.aclose()
            self._connection = await self._connect(request)
        answer = self._connection.ask(message)
        try:
            await answer.head()
        except BaseException:
            await self.aclose()
            raise
        return httpx.Response(answer.status, headers=answer.headers, stream=answer)

    async def _connect(self, request: httpx.Request) -> "_GetConnection":
        host, loop = request.url.raw_host.decode(), asyncio.get_running_loop()
        try:
            async with asyncio.timeout(request.extensions["timeout"]["connect"] * 2):
                return (await loop.create_connection(_GetConnection, host, port_of(request.url), ssl=self._tls))[1]
        except TimeoutError:
            raise httpx.ConnectTimeout("timed out") from None
        except (OSError, UnicodeError) as error:
            raise httpx.ConnectError(str(error)) from None

    async def aclose(self) -> None:
        """Close the connection."""
        if self._connection:
            self._connection.socket.abort()
            self._connection = None


def _encode(request: httpx.Request) -> bytes:
    lines = [b"GET " + request.url.raw_path + b" HTTP/1.1"]
    for name, value in request.headers.raw:
        if not _HEADER_NAME.fullmatch(name) or b"\r" in value or b"\n" in value:
            raise httpx.LocalProtocolError("illegal header")
        lines.append(name + b": " + value)
    return b"\r\n".join([*lines, b"", b""])


class _GetConnection(asyncio.Protocol):
    """One kept-alive connection, which hands what arrives to the current answer."""

    socket: asyncio.Transport
    _answer: "_ResponseStream | None" = None

    @property
    def idle(self) -> bool:
        return not self.socket.is_closing() and (self._answer is None or self._answer.complete)

    def ask(self, message: bytes) -> "_ResponseStream":
        self._answer = _ResponseStream(self.socket)
        self.socket.write(message)
        return self._answer

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.socket = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self._answer is None or self._answer.complete:
            self.socket.abort()  # Nobody asked, and it must not be taken for the next request's answer.
        else:
            self._answer.feed(data)

    def connection_lost(self, exc: Exception | None) -> None:
        if self._answer:
            self._answer.closed(exc)


class _ResponseStream(httpx.AsyncByteStream):
    """An answer while it arrives. The methods named `on_...` are the parser's callbacks."""

    def __init__(self, socket: asyncio.Transport) -> None:
        self.status = 0
        self.headers: list[tuple[bytes, bytes]] = []
        self.complete = False
        self._socket = socket
        self._parser: Any = httptools.HttpResponseParser(self)
        self._parser.set_dangerous_leniencies(lenient_optional_cr_before_lf=True, lenient_data_after_close=True)
        self._pieces: deque[bytes] = deque()
        self._unread = 0
        self._error: httpx.TransportError | None = None
        self._news = asyncio.Event()

    async def head(self) -> None:
        while not self.status:
            await self._more()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while self._pieces or not self.complete:
            if self._pieces:
                yield self._pieces.popleft()
            else:
                self._unread = 0
                self._socket.resume_reading()
                await self._more()

    async def aclose(self) -> None:
        if not self.complete or self._unread > _MOST_BUFFERED:
            self._socket.abort()
        self._parser = None  # It refers back to us, and would keep every answer until the next collection.

    async def _more(self) -> None:
        if self._error:
            raise self._error
        self._news.clear()
        await self._news.wait()

    def feed(self, data: bytes) -> None:
        self._unread += len(data)
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            self._fail(f"it is not valid HTTP ({error})")
        if not self.status and self._unread > _LONGEST_HEAD:
            self._fail("its headers do not end")
        elif self._unread > _MOST_BUFFERED and self._pieces:
            self._socket.pause_reading()
        self._news.set()

    def closed(self, error: Exception | None) -> None:
        if self.status and not (error or self._error) and not self._is_framed():
            self.complete = True  # Such a body ends with its connection.
        self._fail(str(error or "the server closed it"))
        self._news.set()

    def _is_framed(self) -> bool:
        return any(name.lower() in _FRAMING for name, _ in self.headers)

    def _fail(self, why: str) -> None:
        self._error = self._error or httpx.RemoteProtocolError(why)
        self._socket.abort()

    def on_message_begin(self) -> None:
        if self.complete:
            self._socket.abort()

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:  # Else it is a trailer.
            self.headers.append((name, value.strip()))

    def on_headers_complete(self) -> None:
        if not self.status and (status := self._parser.get_status_code()) >= 200:
            self.status = status
        elif not self.status:
            self.headers.clear()  # Those of an interim answer, such as 103.

    def on_body(self, piece: bytes) -> None:
        if not self.complete:
            self._pieces.append(piece)

    def on_message_complete(self) -> None:
        self.complete = bool(self.status)
        if self.complete and not self._parser.should_keep_alive():
            self._socket.close()
