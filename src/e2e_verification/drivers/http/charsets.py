"""Decodes a body as a browser does, and tells whether anything was lost."""

import codecs
import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import webencodings

from e2e_verification.documents.parse.text_files import encoding_by_mark

_IN_THE_HEADER = re.compile(r""";\s*charset\s*=\s*["']?([^\s;,"']+)""", re.IGNORECASE)
_IN_THE_MARKUP = re.compile(
    rb"""<!--.*?(?:-->|\Z)|<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*["']?\s*([\w.:-]+)""",
    re.IGNORECASE | re.DOTALL,
)
_HEAD_BYTES = 16_384


class Decoded(NamedTuple):
    """A body's text, and whether it holds all that the bytes said."""

    text: str
    lossless: bool


def decode(body: bytes, content_type: str) -> Decoded:
    """Decode a body by its byte-order mark, its Content-Type or its own markup, in that order, and else as UTF-8."""
    encoding = encoding_by_mark(body) or encoding_in(content_type) or _declared(body, content_type) or "utf-8"
    body = body.removeprefix(codecs.BOM_UTF8)  # The other encodings take their marks away themselves.
    try:
        text = body.decode(encoding)
    except UnicodeError:
        return Decoded(body.decode(encoding, "replace"), False)
    return Decoded(text, "\0" not in text)  # Binary data, or UTF-16 that nothing announced.


@lru_cache(maxsize=256)
def encoding_in(content_type: str) -> str | None:
    """Return Python's name for the charset of a Content-Type, if it has one that is known."""
    found = _IN_THE_HEADER.search(content_type)
    return _codec(found[1]) if found else None


def _declared(body: bytes, content_type: str) -> str | None:
    if content_type and not re.search("html|xml", content_type, re.IGNORECASE):
        return None
    label = next(filter(None, _IN_THE_MARKUP.findall(body[:_HEAD_BYTES])), b"").decode()
    # Markup that could be read as ASCII is not UTF-16, whatever it says.
    return _codec(label) if label and not label.lower().startswith("utf") else None


def _codec(label: str) -> str | None:
    known = webencodings.lookup(label)  # To a browser, ISO-8859-1 is windows-1252, and Shift_JIS is Microsoft's.
    for name in (known.codec_info.name if known else label, label):
        with suppress(LookupError, ValueError):
            b"text".decode(name, "replace")
            return name
    return None
