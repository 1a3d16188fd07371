"""Equality, order and arithmetic of JSON values, with no coercion and no rounding."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from datetime import date, datetime
from decimal import Context, Decimal, DivisionByZero, Inexact, InvalidOperation, Overflow
from enum import Enum
from functools import reduce
from json.encoder import encode_basestring
from typing import Any, Final, TypeAlias, TypeGuard, cast

from e2e_verification.documents.values import Json, dump_json
from e2e_verification.expect.observation import CannotJudge

Found: TypeAlias = "Json | Nothing"
Number: TypeAlias = int | Decimal
EXACT = Context(prec=1000, traps=[Inexact, InvalidOperation, DivisionByZero, Overflow])
_DECIMAL = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,4})?")
_COMMA_DECIMAL = re.compile(r"[+-]?(?:[0-9]+|[0-9]{1,3}(?:\.[0-9]{3})+),[0-9]+")
_DATE_AND_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")
# Far beyond what evidence keeps: a secret cut in two here could no longer be recognised and masked there.
MAX_SHOWN = 16_000
MAX_OFFENDERS = 5
_MAX_DEPTH = 50


class Nothing(Enum):
    """Stands for a value that is not there, as opposed to null."""

    NOTHING = "missing"


NOTHING: Final = Nothing.NOTHING  # What a singular path gives when it finds no value. Not the same as null.


def is_number(value: object) -> TypeGuard[Number]:
    """Return whether a value is a JSON number, which true and false are not."""
    return type(value) in (int, Decimal)


def read_number(text: str) -> Decimal | None:
    """Return the number that a text spells, if it spells one."""
    text = text.strip()
    return Decimal(text) if _DECIMAL.fullmatch(text) else None


def read_comma_number(text: str) -> Decimal | None:
    """Return the number that a text spells, also as `1,50` or `1.234,50`."""
    if _COMMA_DECIMAL.fullmatch(text.strip()):
        text = text.replace(".", "").replace(",", ".")
    return read_number(text)


def same(a: object, b: object) -> bool:
    """Return whether two values are equal: `1`, `"1"` and `true` differ, and `4.5` equals `4.50`."""
    if not isinstance(a, (list, dict)):
        return a == b and isinstance(a, bool) == isinstance(b, bool)
    pairs: list[tuple[object, object]] = [(a, b)]  # No recursion: the target chooses the depth.
    while pairs:
        a, b = pairs.pop()
        if a is b:
            continue
        if isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
            pairs += zip(a, b, strict=True)
        elif isinstance(a, dict) and isinstance(b, dict) and a.keys() == b.keys():
            pairs += ((item, b[key]) for key, item in a.items())
        elif isinstance(a, list | dict) or not same(a, b):
            return False
    return True


def identity(value: Found) -> Hashable:
    """Return a key that two values share exactly when they are the `same`."""
    if isinstance(value, list):
        return tuple(map(identity, value))
    if isinstance(value, dict):
        return frozenset((key, identity(item)) for key, item in value.items())
    return (bool, value) if isinstance(value, bool) else value


def comparable(a: object, b: object) -> tuple[Any, Any] | None:
    """Return two numbers or two texts in the form in which `<` orders them; None for any other pair."""
    if is_number(a) and is_number(b):
        return a, b
    if not (isinstance(a, str) and isinstance(b, str)):
        return None
    first, second = _moment(a), _moment(b)
    if first and second and (first.tzinfo is None) == (second.tzinfo is None):
        return first, second  # As text, two offsets or fractions of a second would be ordered wrongly.
    return a, b


def _moment(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text) if _DATE_AND_TIME.match(text) else None
    except ValueError:
        return None


def exact_sum(numbers: Iterable[Number]) -> Decimal:
    """Return the sum without rounding, or raise CannotJudge."""
    try:
        return reduce(EXACT.add, numbers, Decimal(0))
    except ArithmeticError:
        raise CannotJudge(f"the sum has more than {EXACT.prec} digits") from None


def kind_of(value: object) -> str:
    """Return the JSON Schema name of a value's type."""
    if is_number(value):
        return "number"
    kinds = ((bool, "boolean"), (str, "string"), (list, "array"), (dict, "object"), (type(None), "null"))
    return next((name for kind, name in kinds if isinstance(value, kind)), type(value).__name__)


def show(value: object) -> str:
    """Return a value as JSON, or `missing`. The work is bounded however large the value is."""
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
    """Return a body as it came. Quoting it would hide its `"name": "value"` pairs from redaction."""
    if not text.strip():
        return dump_json(text[:MAX_SHOWN])
    return text if len(text) <= MAX_SHOWN else text[:MAX_SHOWN] + " ..."


def listed(first: Sequence[str], total: int | None = None, separator: str = "; ") -> str:
    """Return the first few of `total` offenders."""
    shown = first[:MAX_OFFENDERS]
    return separator.join(shown) + and_more((len(first) if total is None else total) - len(shown))


def and_more(left_out: int) -> str:
    """Return the end of a list that leaves so many items out."""
    return f" and {left_out} more" if left_out else ""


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
    elif type(value) is int and value.bit_length() < 64:
        yield str(value)
    elif isinstance(value, date):
        yield value.isoformat()
    elif isinstance(value, str):
        yield encode_basestring(value[:MAX_SHOWN])
    else:
        yield dump_json(cast(Json, value))
