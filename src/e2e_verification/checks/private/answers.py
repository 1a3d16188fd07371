"""An answer as it is searched: all that came, however it is packed, beside all that the request carried."""

import gzip
import io
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING
from urllib.parse import unquote, unquote_plus

from e2e_verification.documents.graphql.requests import UNKNOWN, operations_in
from e2e_verification.drivers.http.messages import Response
from e2e_verification.expect.reading import plain_form, readings

if TYPE_CHECKING:
    from e2e_verification.drivers.browser.visit import Visit

_PIECE_BYTES, _OVERLAP_BYTES = 4_000_000, 4000
_LARGEST_MB = 200
_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "cp1252")
_MEDIA = ("image/", "audio/", "video/", "font/")


@dataclass
class Texts:
    """Some texts, with each way in which a person could read them."""

    raw: Sequence[str]

    @cached_property
    def readings(self) -> list[str]:
        unescaped = (each for text in self.raw for each in (text, unquote(text), unquote_plus(text[:10_000])))
        return list(dict.fromkeys(reading for each in dict.fromkeys(unescaped) for reading in readings(each)))

    @cached_property
    def folded(self) -> list[str]:
        return list(dict.fromkeys(map(plain_form, self.readings)))


@dataclass
class SearchedAnswer:
    """What came back for one request."""

    method: str  # `PAGE` for what a page shows.
    url: str
    received: Texts
    sent: Texts
    operations: Sequence[str] = field(default_factory=list)  # The top-level fields of the GraphQL that was asked.
    unreadable: str = ""  # Why a text could be in it, and not be found.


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
        for texts, unreadable in _contents(hop):
            yield SearchedAnswer(
                request.method, str(request.url), Texts([*texts, headers]), sent, operations, unreadable
            )


def answers_of_page(visit: "Visit", url: str, typed: Sequence[str]) -> Iterator[SearchedAnswer]:
    """Yield all that a page has received: its documents, its data, its streams and its frames."""
    for each in visit.exchanges:
        if not each.mocked and (each.body or each.location):
            sent = Texts([url, *typed, each.url, each.sent.decode(errors="replace")])
            yield SearchedAnswer(each.method, each.url, Texts([each.body, each.location]), sent, each.operations)
    for address, content in visit.streams.items():
        yield SearchedAnswer("GET", address, Texts([content.decode(errors="replace")]), Texts([url, *typed, address]))


def _contents(reply: Response) -> Iterator[tuple[list[str], str]]:
    """Yield the texts of a body, each time with why they may not be all that it says."""
    is_packed = reply.body.startswith((b"PK\x03\x04", b"\x1f\x8b", b"%PDF"))
    if reply.download:
        yield from file_contents(reply.download.path)
    elif is_packed:
        yield from _unpacked(io.BytesIO(reply.body))
    elif reply.lossless or reply.headers.get("content-type", "").lower().startswith(_MEDIA):
        yield [reply.text], ""
    else:
        yield [reply.text, *_decoded(reply.body)], "its answer cannot be read as text"


def file_contents(path: Path) -> Iterator[tuple[list[str], str]]:
    """Yield the texts of a downloaded file, piece by piece, each time with why they may not be all."""
    with path.open("rb") as file:
        yield from _unpacked(file)


def _unpacked(file: IO[bytes]) -> Iterator[tuple[list[str], str]]:
    start, room = file.read(4), _LARGEST_MB * 10**6
    file.seek(0)
    try:
        for part in _parts(file, start):
            before = b""
            while piece := part.read(_PIECE_BYTES):
                if (room := room - len(piece)) < 0:
                    yield [], f"only its first {_LARGEST_MB} MB were searched"
                    return
                yield _decoded(before + piece), ""
                before = piece[-_OVERLAP_BYTES:]
    except Exception as error:  # Each compression method raises errors of its own.
        yield [], f"its archive cannot be unpacked ({type(error).__name__})"
    yield [], "the text of a PDF file is found only where it is not compressed" if start == b"%PDF" else ""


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
    return [content.decode(each, "replace") for each in _ENCODINGS if b"\0" in content or "16" not in each]
