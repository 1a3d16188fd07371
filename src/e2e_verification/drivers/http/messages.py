"""A request that is ready to be sent, its response, and the reading of a body within a limit."""

import hashlib
import zlib
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from email.message import Message
from email.utils import collapse_rfc2231_value
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

import httpx

from e2e_verification.documents.models.action_kinds import Stream
from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.errors import Failed
from e2e_verification.drivers.http.charsets import Decoded, decode, encoding_in
from e2e_verification.drivers.http.streams import EventStream, StreamWatch
from e2e_verification.expect.observation import Download, Observation

MEGABYTE = 1_000_000
_GZIP_OR_ZLIB, _RAW_DEFLATE = zlib.MAX_WBITS | 32, -zlib.MAX_WBITS
_INFLATED = ("gzip", "x-gzip", "deflate")
_OTHER_COMPRESSIONS = ("br", "zstd", "compress", "x-compress", "dcb", "dcz")
_MOST_COMPRESSIONS = 5


@dataclass(frozen=True, slots=True)
class Request:
    """A request that is ready to be sent."""

    method: str
    url: httpx.URL
    headers: dict[str, str] = field(default_factory=dict)  # Names in lower case; without the role's credentials.
    body: bytes = b""
    declared: Risk | None = None
    login: bool = False
    follow_redirects: bool = False
    retries_when_busy: bool = True  # Whether a read waits and tries again when the target is busy.
    stream: Stream | None = None  # How far an event stream is read.
    stream_watch: StreamWatch | None = None  # An access row's, which counts in place of `stream`.
    save_to: Path | None = None  # Where a 2xx body is streamed to, in place of memory.
    # Given an answer that came while we were busy, says whether its time can be judged. If not, a read is repeated.
    is_timed_clearly: Callable[[Observation], bool] | None = field(default=None, compare=False)


@dataclass
class Response:
    """A whole answer, with the redirects that led to it."""

    request: Request
    status: int
    headers: httpx.Headers
    body: bytes = b""
    download: Download | None = None
    stream: EventStream | None = None
    elapsed_ms: int = 0
    unwatched_ms: int = 0
    earlier: list["Response"] = field(default_factory=list)  # The redirects that led here.
    notes: list[str] = field(default_factory=list)

    @cached_property
    def _decoded(self) -> Decoded:
        return decode(self.body, self.headers.get("content-type", ""))

    @property
    def text(self) -> str:
        return self._decoded.text

    @property
    def lossless(self) -> bool:
        """Whether `text` holds all that the body said. If not, it proves no absence."""
        return self._decoded.lossless

    @property
    def location(self) -> str | None:
        return self.headers.get("location") if 300 <= self.status < 400 else None

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def observation(self) -> Observation:
        """Return the answer as expectations see it."""
        return Observation(
            text=self.text,
            lossless=self.lossless,
            status=self.status,
            headers=self.headers,
            elapsed_ms=self.elapsed_ms,
            unwatched_ms=self.unwatched_ms,
            download=self.download,
            events=self.stream.events if self.stream and not self.stream.is_mislabelled else None,
            cut_short=self.stream.cut_short if self.stream else "",
        )


async def read_body(response: httpx.Response, limit_mb: int) -> bytes:
    """Return the body, or raise Failed if it is past the limit."""
    return b"".join([piece async for piece in _pieces(response, limit_mb, "max_response_mb")])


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
