"""The matchers that look at the items of a list. A miss names the offending items."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import pairwise

from e2e_verification.documents.values import Json, Lookup, render_text
from e2e_verification.expect.jsonpath import Finder, Matches, finder
from e2e_verification.expect.matchers.rules import IS, Miss, Rule, Test, wrong_type
from e2e_verification.expect.observation import CannotJudge
from e2e_verification.expect.values import NOTHING, Found, comparable, exact_sum, identity, is_number, read_number, show


@dataclass(frozen=True, slots=True)
class Key:
    """The `by` of a list matcher: the part of each item that counts."""

    find: Finder
    at: str

    @classmethod
    def written(cls, by: str | None, lookup: Lookup) -> "Key":
        """Return the key for a `by`, or for the whole item."""
        return cls(finder(by or "$", lookup), render_text(by or "$", lookup)[1:])

    @property
    def words(self) -> str:
        return f" by ${self.at}" if self.at else ""

    def of(self, item: Json) -> Found:
        """Return the part of an item that counts."""
        found = self.find(item)
        return NOTHING if isinstance(found, Matches) and not found else found

    def miss(self, index: int, value: Found, note: str = "", *, undecided: bool = False) -> Miss:
        """Return a miss at that part of one item."""
        return Miss(value, note, undecided or value is NOTHING, f"[{index}]{self.at}")


def _on_list(offenders_in: Callable[[list[Json]], list[Miss]], *, needs_items: bool = False) -> Test:
    def test(value: Found) -> Miss | None:
        if not isinstance(value, list):
            return wrong_type(value, "a list")
        if needs_items and not value:
            return Miss(value, "no items to look at", undecided=True)
        offenders = offenders_in(value)
        if not offenders:
            return None
        return Miss(value, undecided=all(miss.undecided for miss in offenders), offenders=offenders)

    return test


def _on_found(offenders_in: Callable[[list[Json]], list[Miss]]) -> Test:
    # For what is true of any empty list. One that the target sent passes; a path that found nothing may be a slip.
    on_list, on_matches = _on_list(offenders_in), _on_list(offenders_in, needs_items=True)
    return lambda value: (on_matches if isinstance(value, Matches) else on_list)(value)


def each(inner: Rule) -> Rule:
    """Return the rule for `each`: every item holds, and there is one."""

    def offenders(items: list[Json]) -> list[Miss]:
        return [miss.under(f"[{index}]") for index, item in enumerate(items) if (miss := inner.test(item))]

    return Rule(f"each {inner.words}", _on_list(offenders, needs_items=True), joint=": ")


def some(inner: Rule) -> Rule:
    """Return the rule for `any`: some item holds."""

    def test(value: Found) -> Miss | None:
        if not isinstance(value, list):
            return wrong_type(value, "a list")
        misses = []
        for index, item in enumerate(value):
            miss = inner.test(item)
            if miss is None:
                return None
            misses.append(miss.under(f"[{index}]"))
        undecided = [miss for miss in misses if miss.undecided]
        return Miss(value, undecided=bool(undecided), offenders=undecided or misses)

    def witnesses(value: Found) -> list[Miss]:
        items = value if isinstance(value, list) else []
        return [Miss(item, at=f"[{index}]") for index, item in enumerate(items) if inner.test(item) is None]

    return Rule(f"any {inner.words}", test, joint=": ", witnesses=witnesses)


def total(key: Key, inner: Rule) -> Rule:
    """Return the rule for `sum`."""

    def offenders(items: list[Json]) -> list[Miss]:
        terms = [key.of(item) for item in items]
        numbers, bad = [], []
        for index, term in enumerate(terms):
            for part in term if isinstance(term, Matches) else [term]:
                # Many APIs send money as text, to keep it exact, and adding it up can mean only one thing.
                number = read_number(part) if isinstance(part, str) else part
                if is_number(number):
                    numbers.append(number)
                else:
                    bad.append(wrong_type(part, "a number").under(f"[{index}]{key.at}"))
        if bad:
            return bad
        added = exact_sum(numbers)
        miss = inner.test(added)
        at = f"[*]{key.at}" if key.at else ""
        return [Miss(list(numbers), undecided=miss.undecided, at=at, lead=f"sum {show(added)}")] if miss else []

    return Rule(f"sum{key.words} {inner.words}", _on_list(offenders))


def same_items(wanted: Json) -> Rule:
    """Return the rule for `same_items`."""
    if not isinstance(wanted, list):
        raise CannotJudge(f"`same_items` needs a list, not {show(wanted)}")

    def offenders(items: list[Json]) -> list[Miss]:
        extra = [Miss(items[index], "not expected", at=f"[{index}]") for index in _surplus(items, wanted)]
        absent = [wanted[index] for index in _surplus(wanted, items)]
        return [Miss(items, lead=f"no {show(absent)[1:].removesuffix(']')}"), *extra] if absent else extra

    return Rule(f"has the same items as {show(wanted)}", _on_list(offenders))


def _surplus(items: list[Json], others: list[Json]) -> list[int]:
    left = Counter(map(identity, others))
    indexes = []
    for index, key in enumerate(map(identity, items)):
        left[key] -= 1
        if left[key] < 0:
            indexes.append(index)
    return indexes


def unique(key: Key) -> Rule:
    """Return the rule for `unique`."""

    def offenders(items: list[Json]) -> list[Miss]:
        first_at: dict[Hashable, int] = {}
        misses = []
        for index, value in enumerate(map(key.of, items)):
            if value is NOTHING:
                misses.append(key.miss(index, value))
            elif (first := first_at.setdefault(identity(value), index)) != index:
                misses.append(key.miss(index, value, f"repeats item {first}"))
        return misses

    return Rule(f"unique{key.words}", _on_found(offenders), verb=IS)


def in_order(key: Key, *, descending: bool) -> Rule:
    """Return the rule for `sorted`."""

    def offenders(items: list[Json]) -> list[Miss]:
        values = [key.of(item) for item in items]
        misses = [
            wrong_type(value, "a number or text like the first").under(f"[{index}]{key.at}")
            for index, value in enumerate(values)
            if comparable(values[0], value) is None
        ]
        if misses:
            return misses
        for index, (before, value) in enumerate(pairwise(values), 1):
            pair = comparable(value, before) if descending else comparable(before, value)
            if pair and pair[0] > pair[1]:
                misses.append(key.miss(index, value, f"comes after {show(before)}"))
        return misses

    return Rule(f"sorted{key.words}{', descending' if descending else ''}", _on_found(offenders), verb=IS)


def per(key: Key, inner: Rule) -> Rule:
    """Return the rule for `per`: each group of items holds."""

    def offenders(items: list[Json]) -> list[Miss]:
        groups: dict[Hashable, tuple[Found, list[Json]]] = {}
        misses = []
        for index, item in enumerate(items):
            value = key.of(item)
            if value is NOTHING:
                misses.append(key.miss(index, value))
            else:
                groups.setdefault(identity(value), (value, []))[1].append(item)
        for value, group in groups.values():
            if miss := inner.test(group):
                misses.append(miss.under(f"[?@{key.at} == {show(value)}]"))
        return misses

    return Rule(f"per ${key.at}, {inner.words}", _on_list(offenders, needs_items=True), joint=": ")


def precedes(first: Rule, then: Rule, key: Key | None) -> Rule:
    """Return the rule for `precedes`."""

    def offenders(items: list[Json]) -> list[Miss]:
        opened: set[Hashable] = set()
        misses = []
        looked = False
        for index, item in enumerate(items):
            group = key.of(item) if key else None
            if then.test(item) is None:
                looked = True
                if key and group is NOTHING:
                    misses.append(key.miss(index, group))
                elif identity(group) not in opened:
                    misses.append(Miss(item, "no `first` comes before it", at=f"[{index}]"))
            if first.test(item) is None:
                opened.add(identity(group))
        return misses if looked else [Miss(items, "no item fits `then`", undecided=True)]

    words = f"each item where {then.words} comes after one where {first.words}"
    return Rule(words + (f", with the same ${key.at}" if key else ""), _on_list(offenders), joint=": ")
