"""The matchers that look at one value."""

import operator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from e2e_verification.documents.values import Json, as_text, render_text
from e2e_verification.expect.jsonpath import Matches
from e2e_verification.expect.matchers.rules import IS, MatchContext, Miss, Rule, Verb, all_of, wrong_type
from e2e_verification.expect.observation import CannotJudge, Quoted, Unproven
from e2e_verification.expect.patterns import Pattern
from e2e_verification.expect.reading import composed, is_markup, reads_in
from e2e_verification.expect.values import NOTHING, Found, and_more, comparable, is_number, kind_of, same, show

_PLAIN = frozenset({str, int, Decimal})  # A set tells these apart as JSON does. It would take `true` for 1.
_CHOICES_SHOWN = 100
_ORDERS = {
    "lt": ("less than", operator.lt),
    "lte": ("at most", operator.le),
    "gt": ("greater than", operator.gt),
    "gte": ("at least", operator.ge),
}


def equals(operand: Json, context: MatchContext) -> Rule:
    """Return the rule for `equals`."""
    wanted = context.canonical(operand)

    def test(value: Found) -> Miss | None:
        read = context.read_like(value, operand)
        return None if read is not NOTHING and same(context.canonical(read), wanted) else _differs(value, [operand])

    return Rule(show(operand), test, verb=Verb("equals", "does not equal"))


@dataclass(frozen=True)
class _Choices:
    """A list that is equal only to itself. A var is the same list in every check, however long it is."""

    items: list[Json]

    def __hash__(self) -> int:
        return id(self.items)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Choices) and other.items is self.items


@lru_cache(maxsize=64)
def _plain_and_others(choices: _Choices, negated: bool) -> tuple[set[Json], list[Json]]:
    wanted = [composed(each) for each in choices.items] if negated else choices.items
    plain = {each for each in wanted if type(each) in _PLAIN}
    return plain, [each for each in wanted if type(each) not in _PLAIN]


def one_of(choices: Json, context: MatchContext) -> Rule:
    """Return the rule for `in`."""
    if not isinstance(choices, list):
        context.operands.append(Quoted(choices, context.names))
        raise CannotJudge(f"`in` needs a list, not {show(choices)}")
    plain, others = _plain_and_others(_Choices(choices), context.negated)
    context.operands.append(Quoted(shown := choices[:_CHOICES_SHOWN], context.names))
    more = and_more(len(choices) - len(shown))

    def test(value: Found) -> Miss | None:
        if value is not NOTHING:
            read = context.canonical(value)
            if any(type(each) in _PLAIN and each in plain for each in (read, context.read_like(read, 0))):
                return None
            if any(same(context.read_like(read, choice), choice) for choice in others):
                return None
        return _differs(value, choices)

    return Rule(f"one of {show(shown)}{more}", test, verb=IS)


def _differs(value: Found, operands: list[Json]) -> Miss:
    # What a path gives as a list differs from every single value, so `not` would hold whatever was in it.
    if isinstance(value, Matches) and not any(isinstance(operand, list) for operand in operands):
        return Miss(value, "this path gives a list; use `each`, `any` or `contains`", undecided=True)
    return Miss(value, undecided=value is NOTHING)


def contains(operand: Json, context: MatchContext) -> Rule:
    """Return the rule for `contains`."""
    text = as_text(operand) if isinstance(operand, str | int | Decimal) else None
    wanted = context.canonical(operand)

    def test(value: Found) -> Miss | None:
        if isinstance(value, list):
            found = any(_holds(context.canonical(item), wanted) for item in value)
        elif isinstance(value, dict) and isinstance(operand, dict):
            found = _holds(context.canonical(value), wanted)
        elif isinstance(value, str) and text is not None and context.negated:
            found = reads_in(text, value, as_markup=is_markup(text))
        elif isinstance(value, str | dict) and text is not None:
            found = text in value
        else:
            return wrong_type(value, "a list" if text is None else "text, a list or an object")
        return None if found else Miss(value)

    return Rule(show(operand), test, verb=Verb("contains", "does not contain"))


def _holds(item: Json, wanted: Json) -> bool:
    if isinstance(item, dict) and isinstance(wanted, dict) and wanted:
        return all(same(item.get(key, NOTHING), value) for key, value in wanted.items())
    return same(item, wanted)


def matches(written: str, context: MatchContext) -> Rule:
    """Return the rule for `matches`."""
    pattern = Pattern.written(written, context.lookup)
    found_in = pattern.reads_in if context.negated else pattern.found_in

    def test(value: Found) -> Miss | None:
        if not isinstance(value, str):
            return wrong_type(value, "text")
        return None if found_in(value) else Miss(value)

    # Values are shown unescaped, or a secret among them would not be recognised.
    return Rule(f"/{render_text(written, context.lookup)}/", test, verb=Verb("matches", "does not match"))


def exists(wanted: bool, context: MatchContext) -> Rule:
    """Return the rule for `exists`."""

    def test(value: Found) -> Miss | None:
        there = bool(value) if isinstance(value, Matches) else value is not NOTHING
        if not (there or wanted or context.lossless):
            raise Unproven
        return None if there == wanted else Miss(value)

    return Rule("exists" if wanted else "does not exist", test)


def of_type(name: str, context: MatchContext) -> Rule:
    """Return the rule for `type`."""
    sample: Json = {"number": 0, "integer": 0, "boolean": True}.get(name)

    def test(value: Found) -> Miss | None:
        if value is NOTHING:
            return wrong_type(value, name)
        read = context.read_like(value, sample)
        whole = is_number(read) and read == Decimal(read).to_integral_value()
        return None if kind_of(read) == name or (name == "integer" and whole) else Miss(value, kind_of(value))

    return Rule(f"of type {name}", test, verb=IS)


def ordered(key: str, bound: Json, context: MatchContext) -> Rule:
    """Return the rule for `lt`, `lte`, `gt` or `gte`."""
    if not (is_number(bound) or isinstance(bound, str)):
        raise CannotJudge(f"a bound must be a number or text, not {show(bound)}")
    words, holds = _ORDERS[key]

    def test(value: Found) -> Miss | None:
        pair = comparable(context.read_like(value, bound), bound)
        if pair is None:
            return wrong_type(value, "text" if isinstance(bound, str) else "a number")
        return None if holds(*pair) else Miss(value)

    return Rule(f"{words} {show(bound)}", test, verb=IS)


def between(low: Json, high: Json, context: MatchContext) -> Rule:
    """Return the rule for `between`."""
    both = all_of([ordered("gte", low, context), ordered("lte", high, context)])
    return Rule(f"between {show(low)} and {show(high)}", both.test, verb=IS)


def length(inner: Rule) -> Rule:
    """Return the rule for `length`."""

    def test(value: Found) -> Miss | None:
        if not isinstance(value, str | list | dict):
            return wrong_type(value, "text, a list or an object")
        miss = inner.test(len(value))
        return miss and Miss(value, undecided=miss.undecided, lead=f"length {len(value)}")

    return Rule(f"length {inner.words}", test)


def negated(inner: Rule, context: MatchContext) -> Rule:
    """Return the rule for `not`, which holds of no value that is missing or of the wrong type."""

    def test(value: Found) -> Miss | None:
        miss = None if value is NOTHING else inner.test(value)
        if miss is None:
            offenders = inner.witnesses(value) if inner.witnesses else ()
            return Miss(value, undecided=value is NOTHING, offenders=offenders, forbidden=value is not NOTHING)
        if not (miss.undecided or context.lossless):
            raise Unproven
        return miss if miss.undecided else None

    if inner.verb:
        return Rule(f"{inner.verb.negated} {inner.wanted}", test)
    return Rule(f"not {inner.words}" if inner.bracketed else f"not ({inner.words})", test)
