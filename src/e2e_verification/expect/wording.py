"""How values read in a comparison."""

from collections.abc import Iterator, Sequence
from datetime import date
from json.encoder import encode_basestring
from typing import cast

from e2e_verification.documents.values import Json, dump_json
from e2e_verification.expect.values import NOTHING

# Far beyond what evidence keeps: a secret cut in two here could no longer be recognised and masked there.
MAX_SHOWN = 16_000
MAX_OFFENDERS = 5
_MAX_DEPTH = 50


def show(value: object) -> str:
    """A value as JSON, or `missing`. The work is bounded however large the value is."""
    if type(value) is int and value.bit_length() < 64:
        return str(value)
    if isinstance(value, str) and len(value) < MAX_SHOWN:
        return encode_basestring(value)
    pieces, size = [], 0
    for piece in _pieces(value, 0):
        pieces.append(piece)
        size += len(piece)
        if size > MAX_SHOWN:
            return "".join(pieces) + " ..."
    return "".join(pieces)


def show_raw(text: str) -> str:
    """A body as it came. Quoting it would hide its `"name": "value"` pairs from redaction."""
    if not text.strip():
        return dump_json(text[:MAX_SHOWN])
    return text if len(text) <= MAX_SHOWN else text[:MAX_SHOWN] + " ..."


def listed(first: Sequence[str], total: int | None = None, separator: str = "; ") -> str:
    """The first few of `total` offenders."""
    shown = first[:MAX_OFFENDERS]
    more = (len(first) if total is None else total) - len(shown)
    return separator.join(shown) + (f" and {more} more" if more else "")


def _pieces(value: object, depth: int) -> Iterator[str]:
    if isinstance(value, list | dict) and depth > _MAX_DEPTH:
        yield "..."
    elif isinstance(value, list):
        yield "["
        for index, item in enumerate(value):
            yield ", " if index else ""
            yield from _pieces(item, depth + 1)
        yield "]"
    elif isinstance(value, dict):
        yield "{"
        for index, (key, item) in enumerate(value.items()):
            yield f"{', ' if index else ''}{show(key)}: "
            yield from _pieces(item, depth + 1)
        yield "}"
    elif value is NOTHING:
        yield "missing"
    elif isinstance(value, date):
        yield value.isoformat()
    else:
        yield dump_json(value[:MAX_SHOWN] if isinstance(value, str) else cast(Json, value))
