"""Finds the servers that speak nothing but HTTP/2, without sending a request, and talks to them."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from enum import Enum, auto

import httpx

from e2e_verification.drivers.clock import Clock
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.urls import NEXT_ADDRESS_SECONDS, origin_of, port_of

_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + b"\0\0\0\4\0\0\0\0\0"  # With an empty SETTINGS frame.
_FRAME_HEADER_BYTES = 9
_SETTINGS = b"\4\0\0\0\0\0"  # What follows the length in the header of a server's first frame.
_GREETING_SECONDS = 0.25
_PREFACE_SECONDS = 2


class HttpVersion(Enum):
    """The version of HTTP in which a server is spoken to."""

    ONE = auto()
    TWO = auto()  # HTTP/1.1 has failed, but may have been understood.
    ONLY_TWO = auto()  # It cannot have understood HTTP/1.1.


class HttpVersions:
    """Knows each origin's version."""

    def __init__(self, tls_offering: Callable[[str], ssl.SSLContext]) -> None:
        self._tls_offering = tls_offering
        self._known: dict[str, HttpVersion] = {}
        self._asking: dict[str, asyncio.Task[bool]] = {}

    def knows(self, url: httpx.URL) -> bool:
        """Return whether the origin's version is settled."""
        return origin_of(url) in self._known

    def note_answer(self, url: httpx.URL) -> None:
        """Note that the origin has answered, and so in HTTP/1.1 unless it is known not to."""
        self._known.setdefault(origin_of(url), HttpVersion.ONE)

    async def of(self, url: httpx.URL, connect_seconds: float) -> HttpVersion:
        """Return the version to use, or raise ConnectTimeout. Over TLS, a handshake tells it before any request."""
        if url.scheme == "https" and not await self._settle(url, connect_seconds):
            raise httpx.ConnectTimeout("timed out")
        return self._known.get(origin_of(url), HttpVersion.ONE)

    async def after_failure(self, url: httpx.URL) -> HttpVersion:
        """Return the version of a server without TLS, which has given no answer in HTTP/1.1."""
        await self._settle(url, _PREFACE_SECONDS)
        return self._known.get(origin_of(url), HttpVersion.ONE)

    async def _settle(self, url: httpx.URL, seconds: float) -> bool:
        """Find the version out, once for all who ask meanwhile. False if the server is silent."""
        if self.knows(url):
            return True
        origin = origin_of(url)
        if origin not in self._asking or self._asking[origin].done():
            self._asking[origin] = asyncio.create_task(self._ask(url, seconds))
        return await asyncio.shield(self._asking[origin])

    async def _ask(self, url: httpx.URL, seconds: float) -> bool:
        try:
            async with Clock().timeout(seconds):
                version = await (self._by_handshake(url) if url.scheme == "https" else _by_preface(url))
        except (OSError, UnicodeError, Blocked) as error:  # The request will meet the same, and report it.
            return not isinstance(error, TimeoutError)
        self._known.setdefault(origin_of(url), version)
        return True

    async def _by_handshake(self, url: httpx.URL) -> HttpVersion:
        # Offered both, most servers would choose HTTP/2.
        if await self._agrees_to("http/1.1", url) or not await self._agrees_to("h2", url):
            return HttpVersion.ONE
        return HttpVersion.ONLY_TWO

    async def _agrees_to(self, protocol: str, url: httpx.URL) -> bool:
        try:
            async with _connection(url, self._tls_offering(protocol)) as (_, writer):
                return bool(writer.get_extra_info("ssl_object").selected_alpn_protocol() == protocol)
        except (ssl.SSLError, ConnectionResetError):  # Some servers end a handshake that offers nothing of theirs.
            if protocol == "h2":
                raise
            return False


async def _by_preface(url: httpx.URL) -> HttpVersion:
    async with _connection(url, None) as (reader, writer):
        with suppress(TimeoutError):
            # A server that knows both versions must wait for the client's first bytes.
            if await asyncio.wait_for(_sends_settings(reader), _GREETING_SECONDS):
                return HttpVersion.ONLY_TWO
        writer.write(_PREFACE)
        return HttpVersion.TWO if await _sends_settings(reader) else HttpVersion.ONE


async def _sends_settings(reader: asyncio.StreamReader) -> bool:
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        return (await reader.readexactly(_FRAME_HEADER_BYTES)).endswith(_SETTINGS)
    return False


@asynccontextmanager
async def _connection(
    url: httpx.URL, tls: ssl.SSLContext | None
) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
    host, port = url.raw_host.decode(), port_of(url)
    reader, writer = await asyncio.open_connection(host, port, ssl=tls, happy_eyeballs_delay=NEXT_ADDRESS_SECONDS)
    try:
        yield reader, writer
    finally:
        writer.transport.abort()


class Http2Transport(httpx.AsyncBaseTransport):
    """Sends one request at a time in HTTP/2."""

    def __init__(self, tls: ssl.SSLContext) -> None:
        self._transport = httpx.AsyncHTTPTransport(verify=tls, http1=False, http2=True)

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        """Send the request, and return once the answer's headers have come."""
        with _protocol_errors():
            response = await self._transport.handle_async_request(request)
        response.stream = _Http2Body(httpx.Response(200, stream=response.stream), self._transport)
        return response

    async def aclose(self) -> None:
        """Close the connection."""
        await self._transport.aclose()


class _Http2Body(httpx.AsyncByteStream):
    """An answer's body. If it is not read to its end, the connection is closed, or the server would go on sending."""

    def __init__(self, response: httpx.Response, transport: httpx.AsyncBaseTransport) -> None:
        self._response, self._transport = response, transport
        self._is_whole = False

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _protocol_errors():
            async for piece in self._response.aiter_raw():
                yield piece
        self._is_whole = True

    async def aclose(self) -> None:
        await self._response.aclose()
        if not self._is_whole:
            await self._transport.aclose()


@contextmanager
def _protocol_errors() -> Iterator[None]:
    """Blame the server. httpx takes a faulty answer for a faulty request, which would count as never sent."""
    from h2.exceptions import H2Error

    try:
        yield
    except (httpx.LocalProtocolError, H2Error) as error:
        raise httpx.RemoteProtocolError(f"it is not valid HTTP/2 ({type(error).__name__})") from None
