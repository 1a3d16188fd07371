"""Reads the body of an answer: decompressed, within its limit, and with few large ones in memory at a time."""

import asyncio
import hashlib
import zlib
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, nullcontext
from email.message import Message
from email.utils import collapse_rfc2231_value
from pathlib import Path
from urllib.parse import unquote

import httpx

from e2e_verification.drivers.errors import Failed
from e2e_verification.drivers.http.charsets import encoding_in
from e2e_verification.drivers.http.messages import MEGABYTE, Request
from e2e_verification.drivers.http.streams import EventStream
from e2e_verification.expect.observation import Download

_MOST_BYTES_IN_FLIGHT = 32 * MEGABYTE
_SMALL_BODY_BYTES = MEGABYTE  # These never wait, so that a slow, large answer holds up no login and no ordinary check.
_GZIP_OR_ZLIB, _RAW_DEFLATE = zlib.MAX_WBITS | 32, -zlib.MAX_WBITS
_INFLATED = ("gzip", "x-gzip", "deflate")
_OTHER_COMPRESSIONS = ("br", "zstd", "compress", "x-compress", "dcb", "dcz")
_MOST_COMPRESSIONS = 5


class BodyReader:
    """Reads bodies side by side. Once they hold too many bytes together, the large ones take turns."""

    def __init__(self) -> None:
        self._bytes_in_flight = 0
        self._turn = asyncio.Lock()

    async def read(
        self,
        response: httpx.Response,
        limit_mb: int,
        waiting: Callable[[], AbstractContextManager[object]] = nullcontext,
    ) -> bytes:
        """Return the body, or raise Failed if it is past the limit. A wait for its turn lies within `waiting`."""
        pieces: list[bytes] = []
        size, has_the_turn = 0, False
        try:
            async for piece in _pieces(response, limit_mb, "max_response_mb"):
                pieces.append(piece)
                size += len(piece)
                self._bytes_in_flight += len(piece)
                if size > _SMALL_BODY_BYTES and self._bytes_in_flight > _MOST_BYTES_IN_FLIGHT and not has_the_turn:
                    with waiting():
                        has_the_turn = await self._turn.acquire()
            return b"".join(pieces)
        finally:
            self._bytes_in_flight -= size
            if has_the_turn:
                self._turn.release()


async def read_stream(response: httpx.Response, stream: EventStream, request: Request, limit_mb: int) -> bytes:
    """Return as much of an event stream as the request asks for, or raise Failed if that is past the limit."""
    return await stream.read(_pieces(response, limit_mb, "max_response_mb"), request.stream_watch or request.stream)


async def save_body(response: httpx.Response, url: httpx.URL, path: Path, limit_mb: int) -> Download:
    """Stream the body into a file, or raise Failed if it is past the limit."""
    digest = hashlib.sha256()
    with path.open("wb") as file:
        async for piece in _pieces(response, limit_mb, "max_download_mb"):
            digest.update(piece)
            file.write(piece)
        size = file.tell()
    charset = encoding_in(response.headers.get("content-type", ""))
    return Download(path, _file_name(response, url), size, digest.hexdigest(), charset)


def _file_name(response: httpx.Response, url: httpx.URL) -> str:
    disposition = Message()
    disposition["content-disposition"] = response.headers.get("content-disposition", "")
    # Only `filename*` is a tuple. It wins over `filename`, which is its stand-in for old clients (RFC 6266).
    extended = (
        collapse_rfc2231_value(value)
        for name, value in disposition.get_params([], "content-disposition")
        if name == "filename" and isinstance(value, tuple)
    )
    return next(extended, None) or disposition.get_filename() or unquote(url.path.rstrip("/").rpartition("/")[2])


def _pieces(response: httpx.Response, limit_mb: int, setting: str) -> AsyncIterator[bytes]:
    # httpx inflates without a bound. Like browsers, it passes over a word that names no compression, such as `None`.
    named = (each.lower() for each in response.headers.get_list("content-encoding", split_commas=True))
    compressions = [each for each in named if each in _INFLATED + _OTHER_COMPRESSIONS]
    if len(compressions) > _MOST_COMPRESSIONS:
        raise Failed(f"the answer is compressed {len(compressions)} times over")
    pieces = _limited(response.aiter_raw(), limit_mb, setting)
    for compression in reversed(compressions):
        pieces = _limited(_inflated(pieces, compression), limit_mb, setting)
    return pieces


async def _limited(pieces: AsyncIterator[bytes], limit_mb: int, setting: str) -> AsyncIterator[bytes]:
    size = 0
    async for piece in pieces:
        size += len(piece)
        if size > limit_mb * MEGABYTE:
            raise Failed(f"the answer is larger than the limit of {limit_mb} MB (defaults.{setting})")
        yield piece


async def _inflated(pieces: AsyncIterator[bytes], compression: str) -> AsyncIterator[bytes]:
    """Decompress a body, a megabyte at a time."""
    stream = None
    async for data in pieces:
        if compression not in _INFLATED:
            raise Failed(f"the answer has Content-Encoding {compression}, which was not asked for")
        while data:
            if stream is None or stream.eof:  # A gzip body may consist of several members, and end in padding.
                if stream and not data.strip(b"\0\r\n "):
                    break
                has_header = compression != "deflate" or data[0] == 0x1F or data[0] & 0x0F == zlib.DEFLATED
                stream = zlib.decompressobj(_GZIP_OR_ZLIB if has_header else _RAW_DEFLATE)
            try:
                while len(piece := stream.decompress(data, MEGABYTE)) == MEGABYTE and not stream.eof:
                    yield piece
                    data = stream.unconsumed_tail
            except zlib.error as error:
                raise Failed(f"the answer is not valid {compression}: {error}") from None
            yield piece
            data = stream.unused_data
    if stream and not stream.eof:
        raise Failed("the compressed answer ends too early")
