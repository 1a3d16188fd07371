"""A request that is ready to be sent, its response, and the reading of a body within a limit."""

import hashlib
import zlib
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from email.message import Message
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

import httpx

from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.errors import Failed
from e2e_verification.drivers.http.charsets import Decoded, decode, encoding_in
from e2e_verification.expect.observation import Download, Observation

MEGABYTE = 1_000_000
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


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
    save_to: Path | None = None  # Where a 2xx body is streamed to, in place of memory.


@dataclass
class Response:
    """A whole answer, with the redirects that led to it."""

    request: Request
    status: int
    headers: httpx.Headers
    body: bytes = b""
    download: Download | None = None
    elapsed_ms: int = 0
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
            download=self.download,
        )


async def read_body(response: httpx.Response, limit_mb: int) -> bytes:
    """Return the body, or raise Failed if it is past the limit."""
    return b"".join([piece async for piece in _pieces(response, limit_mb, "max_response_mb")])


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
    return disposition.get_filename() or unquote(url.path.rstrip("/").rpartition("/")[2])


async def _pieces(response: httpx.Response, limit_mb: int, setting: str) -> AsyncIterator[bytes]:
    # httpx inflates without a bound, so the raw bytes are inflated here, a megabyte at a time.
    inflater = _Inflater(response.headers.get("content-encoding", "").strip().lower())
    size = 0
    async for raw in response.aiter_raw():
        for piece in inflater.feed(raw):
            size += len(piece)
            if size > limit_mb * MEGABYTE:
                raise Failed(f"the answer is larger than the limit of {limit_mb} MB (defaults.{setting})")
            yield piece
    if inflater.unfinished:
        raise Failed("the compressed answer ends too early")


class _Inflater:
    """Decompresses a body in pieces of bounded size."""

    def __init__(self, encoding: str) -> None:
        self._encoding = encoding
        self._stream = zlib.decompressobj(_GZIP_OR_ZLIB) if encoding in ("gzip", "x-gzip", "deflate") else None
        self.unfinished = False

    def feed(self, data: bytes) -> Iterator[bytes]:
        if self._stream is None:
            if self._encoding not in ("", "identity"):
                raise Failed(f"the answer has Content-Encoding {self._encoding}, which was not asked for")
            yield data
            return
        full = False
        while data or (full and not self._stream.eof):
            if self._stream.eof:  # A gzip body may consist of several members.
                self._stream = zlib.decompressobj(_GZIP_OR_ZLIB)
            try:
                piece = self._stream.decompress(data, MEGABYTE)
            except zlib.error as error:
                raise Failed(f"the answer is not valid {self._encoding}: {error}") from None
            data = self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail
            full, self.unfinished = len(piece) == MEGABYTE, not self._stream.eof
            yield piece
