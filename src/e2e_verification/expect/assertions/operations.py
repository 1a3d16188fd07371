"""The operators and functions of `assert`: JSON's types and dates, no coercion, exact decimals."""

import ast
import operator
from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cmp_to_key
from typing import Any

from e2e_verification.expect.observation import CannotJudge
from e2e_verification.expect.values import (
    EXACT,
    Number,
    comparable,
    exact_sum,
    identity,
    is_number,
    kind_of,
    read_number,
    same,
)

MAX_LENGTH = 1_000_000
_DIVISION = Context(prec=50)  # A third has no exact decimal.


def _refuse(what: str, *values: object) -> CannotJudge:
    return CannotJudge(f"{what} does not apply to {' and '.join(map(kind_of, values))}")


def _alike(a: object, b: object) -> tuple[object, object]:
    # Beside a date, text such as `today` is a date too.
    return (_date(a), _date(b)) if isinstance(a, date) or isinstance(b, date) else (a, b)


def _equal(a: object, b: object) -> bool:
    return same(*_alike(a, b))


def _order(a: object, b: object) -> int:
    a, b = _alike(a, b)
    pair: tuple[Any, Any] | None = (a, b) if isinstance(a, date) else comparable(a, b)
    if pair is None:
        raise _refuse("ordering", a, b)
    return int(pair[0] > pair[1]) - int(pair[0] < pair[1])


def within(item: object, whole: object) -> bool:
    """Return whether a list has the item, an object the key, or a text the text."""
    if isinstance(whole, list):
        return any(_equal(item, other) for other in whole)
    if isinstance(whole, str | dict) and isinstance(item, str):
        return item in whole
    raise _refuse("`in`", item, whole)


def _is(a: object, b: object) -> bool:
    if not (b is None or isinstance(b, bool)):
        raise CannotJudge("`is` applies only to null, true and false; use ==")
    return a is b


def _arithmetic(sign: str, apply: Callable[[Number, Number], Decimal]) -> Callable[[object, object], Decimal]:
    def calculate(a: object, b: object) -> Decimal:
        if not (is_number(a) and is_number(b)):
            raise _refuse(f"`{sign}`", a, b)
        if sign in ("/", "//", "%") and not b:
            raise CannotJudge("division by zero")
        return apply(a, b)

    return calculate


def _add(a: Any, b: Any) -> object:
    if isinstance(a, date):
        return a + timedelta(whole_number(b))
    if isinstance(a, str | list) and kind_of(a) == kind_of(b):
        if len(a) + len(b) > MAX_LENGTH:
            raise CannotJudge(f"the result of `+` is longer than {MAX_LENGTH:,}")
        return a + b
    return _arithmetic("+", EXACT.add)(a, b)


def _subtract(a: object, b: object) -> object:
    if isinstance(a, date) and is_number(b):
        return a - timedelta(whole_number(b))
    return _days(b, a) if isinstance(a, date) or isinstance(b, date) else _arithmetic("-", EXACT.subtract)(a, b)


def _modulo(a: Number, b: Number) -> Decimal:
    rest = EXACT.remainder(a, b)  # It has the sign of `a`, where Python's has that of `b`.
    return EXACT.add(rest, b) if rest and (rest < 0) != (b < 0) else rest


def whole_number(value: object) -> int:
    """Return a whole number of usual size, or raise CannotJudge."""
    if not (is_number(value) and -(10**9) < value < 10**9 and value == int(value)):
        raise CannotJudge("a whole number below a billion is needed")
    return int(value)


def _date(value: object) -> date:
    if isinstance(value, date):
        return value
    if not isinstance(value, str):
        raise _refuse("date()", value)
    try:
        return datetime.fromisoformat(value).date()
    except ValueError:
        raise CannotJudge("date() needs ISO 8601 text, such as 2026-01-31") from None


def _days(start: object, end: object = ...) -> int:
    # A span of time is a number of days: `days(3)`, `days(b - a)` and `days(a, b)` all give one.
    return whole_number(start) if end is ... else (_date(end) - _date(start)).days


def _items(name: str, values: tuple[object, ...]) -> list[Any]:
    if len(values) > 1 and name in ("min", "max"):
        return list(values)
    if len(values) != 1 or not isinstance(values[0], list):
        raise CannotJudge(f"{name}() needs one list")
    if not values[0] and name in ("all", "min", "max"):
        raise CannotJudge(f"{name}() has no items to look at")
    return values[0]


def _truths(name: str, values: tuple[object, ...]) -> list[bool]:
    return [truth(item) for item in _items(name, values)]


def truth(value: object) -> bool:
    """Return true or false, or raise CannotJudge for any other value."""
    if not isinstance(value, bool):
        raise CannotJudge(f"true or false is needed, not {kind_of(value)}; write a comparison")
    return value


def _number(value: object) -> Number:
    number = read_number(value) if isinstance(value, str) else value
    if not is_number(number):
        raise CannotJudge(f"a number or decimal text is needed, not this {kind_of(value)}")
    return number


def _length(value: object) -> int:
    if not isinstance(value, str | list | dict):
        raise _refuse("len()", value)
    return len(value)


def _round(value: object, places: object = 0) -> Decimal:
    step = Decimal(1).scaleb(-whole_number(places))
    return Decimal(_number(value)).quantize(step, ROUND_HALF_UP, Context(prec=EXACT.prec))


def _ordering(holds: Callable[[int, int], bool]) -> Callable[[object, object], bool]:
    return lambda a, b: holds(_order(a, b), 0)


OPERATORS: dict[type[ast.AST], Callable[..., object]] = {
    ast.Eq: _equal,
    ast.NotEq: lambda a, b: not _equal(a, b),
    ast.Lt: _ordering(operator.lt),
    ast.LtE: _ordering(operator.le),
    ast.Gt: _ordering(operator.gt),
    ast.GtE: _ordering(operator.ge),
    ast.Is: _is,
    ast.IsNot: lambda a, b: not _is(a, b),
    ast.Not: lambda value: not truth(value),
    ast.Add: _add,
    ast.Sub: _subtract,
    ast.USub: lambda value: _arithmetic("-", EXACT.subtract)(0, value),
    ast.Mult: _arithmetic("*", EXACT.multiply),
    ast.Div: _arithmetic("/", _DIVISION.divide),
    ast.FloorDiv: _arithmetic("//", lambda a, b: EXACT.divide_int(EXACT.subtract(a, _modulo(a, b)), b)),
    ast.Mod: _arithmetic("%", _modulo),
}

FUNCTIONS: dict[str, Callable[..., object]] = {
    "len": _length,
    "sum": lambda *values: exact_sum(map(_number, _items("sum", values))),
    "min": lambda *values: min(_items("min", values), key=cmp_to_key(_order)),
    "max": lambda *values: max(_items("max", values), key=cmp_to_key(_order)),
    "sorted": lambda *values: sorted(_items("sorted", values), key=cmp_to_key(_order)),
    "distinct": lambda *values: list({identity(item): item for item in _items("distinct", values)}.values()),
    "all": lambda *values: all(_truths("all", values)),
    "any": lambda *values: any(_truths("any", values)),
    "abs": lambda value: EXACT.abs(_number(value)),
    "round": _round,
    "number": _number,
    "date": _date,
    "days": _days,
}
