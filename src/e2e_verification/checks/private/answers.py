"""An answer as it is searched: all that came, however it is packed, beside all that the request carried."""

import gzip
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO, TYPE_CHECKING
from urllib.parse import unquote, unquote_plus

from e2e_verification.documents.graphql.requests import UNKNOWN, operations_in
from e2e_verification.documents.parse.text_files import encoding_by_mark
from e2e_verification.drivers.http.messages import Response
from e2e_verification.expect.reading import plain_form, readings, rough_readings, sides_of_a_comparison

if TYPE_CHECKING:
    from e2e_verification.drivers.browser.visit import Visit

_PIECE_BYTES, _OVERLAP_BYTES = 1_000_000, 4000
_PACKED = (b"PK\x03\x04", b"\x1f\x8b", b"%PDF")
LARGEST_MB = 200
_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "cp1252")
_MEDIA = ("image/", "audio/", "video/", "font/")


@dataclass
class Texts:
    """Some texts, with each way in which a person could read them."""

    raw: Sequence[str] = ()

    @cached_property
    def _versions(self) -> list[str]:
        return [each for text in self.raw for each in (text, *sides_of_a_comparison(text))]

    @cached_property
    def readings(self) -> list[str]:
        unescaped = (each for text in self._versions for each in (text, unquote(text), unquote_plus(text[:10_000])))
        return list(dict.fromkeys(reading for each in dict.fromkeys(unescaped) for reading in readings(each)))

    @cached_property
    def _rough(self) -> str:
        return "\n".join({reading for text in self._versions for reading in rough_readings(text)})

    @cached_property
    def _folded(self) -> list[str]:
        return list(dict.fromkeys(map(plain_form, self.readings)))

    def hold(self, wanted: str) -> bool:
        """Say whether any reading holds a text that is in its plain form."""
        # Nearly every answer lacks one of its words, which takes a fraction of the time to see.
        return all(map(self._rough.__contains__, _words_of(wanted))) and any(wanted in each for each in self._folded)


@lru_cache(maxsize=4096)
def _words_of(text: str) -> list[str]:
    """Return the ASCII words of a text, the longest first, but for those whose start could be taken for an escape."""
    return sorted(re.findall(r"(?<![\\%a-z0-9])[a-z0-9]+", text), key=len, reverse=True)


@dataclass
class SearchedAnswer:
    """What came back for one request."""

    method: str  # `PAGE` for what a page shows.
    url: str
    received: Texts = field(default_factory=Texts)
    sent: Texts = field(default_factory=Texts)
    operations: Sequence[str] = field(default_factory=list)  # The top-level fields of the GraphQL that was asked.
    unreadable: str = ""  # Why a text could be in it, and not be found.
    is_lossy: bool = False  # Its charset is unknown, so only an ASCII text is sure to be found.


def answers_in(reply: Response) -> Iterator[SearchedAnswer]:
    """Yield an HTTP answer, and each redirect before it. A large file comes piece by piece."""
    first = (*reply.earlier, reply)[0].request
    sent = Texts([str(first.url), first.body.decode(errors="replace"), *first.headers.values()])
    for hop in (*reply.earlier, reply):
        request = hop.request
        is_graphql = b"query" in request.url.query + request.body
        asked = operations_in(request.url.query, request.body) if is_graphql else ()
        operations = list(dict.fromkeys(each.field for each in asked if each != UNKNOWN))
        headers = "\n".join(value for name, value in hop.headers.items() if name != "set-cookie")
        is_lossy = not (hop.download or hop.lossless or _is_media(hop) or is_packed(hop.body))
        for texts, unreadable in contents_of(hop):
            received = Texts([*texts, headers])
            yield SearchedAnswer(request.method, str(request.url), received, sent, operations, unreadable, is_lossy)


def answers_of_page(visit: "Visit", url: str, typed: Sequence[str]) -> Iterator[SearchedAnswer]:
    """Yield all that a page has received: its documents, its data, its streams and its frames."""
    for each in visit.exchanges:
        if not each.mocked and (each.body or each.location):
            sent = Texts([url, *typed, each.url, each.sent.decode(errors="replace")])
            yield SearchedAnswer(each.method, each.url, Texts([each.body, each.location]), sent, each.operations)
    for address, content in visit.streams.items():
        yield SearchedAnswer("GET", address, Texts([content.decode(errors="replace")]), Texts([url, *typed, address]))


def contents_of(reply: Response) -> Iterator[tuple[list[str], str]]:
    """Yield the texts of a body, each time with why they may not be all that it says."""
    if reply.download:
        yield from file_contents(reply.download.path)
    elif is_packed(reply.body):
        yield from _unpacked(io.BytesIO(reply.body))
    else:
        for start in range(0, len(reply.text) or 1, _PIECE_BYTES):
            yield [reply.text[start : start + _PIECE_BYTES + _OVERLAP_BYTES]], ""
        if not (reply.lossless or _is_media(reply)):
            yield from _unpacked(io.BytesIO(reply.body))


def is_packed(body: bytes) -> bool:
    """Return whether a body is an archive, a workbook or a PDF file."""
    return body.startswith(_PACKED)


def _is_media(reply: Response) -> bool:
    return str(reply.headers.get("content-type", "")).lower().startswith(_MEDIA)


def file_contents(path: Path, most_mb: int = LARGEST_MB) -> Iterator[tuple[list[str], str]]:
    """Yield the texts of a downloaded file, piece by piece, each time with why they may not be all."""
    with path.open("rb") as file:
        yield from _unpacked(file, most_mb)


def _unpacked(file: IO[bytes], most_mb: int = LARGEST_MB) -> Iterator[tuple[list[str], str]]:
    start, room = file.read(4), most_mb * 10**6
    file.seek(0)
    try:
        for part in _parts(file, start):
            before = b""
            while piece := part.read(_PIECE_BYTES):
                if (room := room - len(piece)) < 0:
                    yield [], f"only its first {most_mb} MB were searched"
                    return
                yield _decoded(before + piece), ""
                before = piece[-_OVERLAP_BYTES:]
    except Exception as error:  # Each compression method raises errors of its own.
        yield [], f"its archive cannot be unpacked ({type(error).__name__})"
    yield [], "it is a PDF file, whose text is mostly compressed" if start == b"%PDF" else ""


def _parts(file: IO[bytes], start: bytes) -> Iterator[IO[bytes] | gzip.GzipFile]:
    if start.startswith(b"\x1f\x8b"):
        yield gzip.GzipFile(fileobj=file)
    elif start == b"PK\x03\x04":  # Workbooks and office documents too.
        with zipfile.ZipFile(file) as archive:
            yield io.BytesIO("\n".join(archive.namelist()).encode())
            yield from map(archive.open, archive.infolist())
    else:
        yield file


def _decoded(content: bytes) -> list[str]:
    """Return what bytes of an unknown encoding may say."""
    if content.isascii() and b"\0" not in content:
        return [content.decode()]
    may_be_wide = b"\0" in content or encoding_by_mark(content) == "utf-16"
    return [content.decode(each, "replace") for each in _ENCODINGS if may_be_wide or "16" not in each]
