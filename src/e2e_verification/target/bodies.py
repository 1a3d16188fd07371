"""Reading an answer's body within a limit, into memory or into a file."""

import hashlib
import zlib
from collections.abc import AsyncIterator, Iterator
from email.message import Message
from pathlib import Path
from urllib.parse import unquote

import httpx

from e2e_verification.expect.observation import Download
from e2e_verification.target.errors import Failed

MEGABYTE = 1_000_000
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


async def read_body(response: httpx.Response, limit_mb: int) -> bytes:
    return b"".join([piece async for piece in _pieces(response, limit_mb, "max_response_mb")])


async def save_body(response: httpx.Response, url: httpx.URL, path: Path, limit_mb: int) -> Download:
    digest = hashlib.sha256()
    with path.open("wb") as file:
        async for piece in _pieces(response, limit_mb, "max_download_mb"):
            digest.update(piece)
            file.write(piece)
        size = file.tell()
    return Download(path, _file_name(response, url), size, digest.hexdigest(), response.charset_encoding)


def _file_name(response: httpx.Response, url: httpx.URL) -> str:
    disposition = Message()
    disposition["content-disposition"] = response.headers.get("content-disposition", "")
    return disposition.get_filename() or unquote(url.path.rstrip("/").rpartition("/")[2])


async def _pieces(response: httpx.Response, limit_mb: int, setting: str) -> AsyncIterator[bytes]:
    """httpx inflates without a bound, so the raw bytes are inflated here, a megabyte at a time."""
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
