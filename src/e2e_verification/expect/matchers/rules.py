"""A matcher with its operands filled in: words that say what it wants, and a test to run on many values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import NamedTuple, TypeAlias

from e2e_verification.documents.values import Json, Lookup, render
from e2e_verification.expect.observation import Quoted
from e2e_verification.expect.reading import composed
from e2e_verification.expect.values import MAX_OFFENDERS, NOTHING, Found, is_number, listed, show


@dataclass(slots=True)
class Miss:
    """Why a value does not satisfy a rule. It is put into words only if someone will read them."""

    value: Found
    note: str = ""
    undecided: bool = False  # The value is missing or of the wrong type, so `not` does not hold of it either.
    at: str = ""  # The way from the subject to the value, such as `[2].owner`.
    offenders: Sequence["Miss"] = ()
    lead: str = ""  # What was measured, such as `length 3`. It comes first, since a long value gets cut.
    quoted: Sequence[Quoted] = ()  # What a path selected, if one did; else the whole subject may be shown.
    forbidden: bool = False  # The value is what a `not` rules out.

    @property
    def shows_forbidden(self) -> bool:
        return self.forbidden or any(each.shows_forbidden for each in self.offenders)

    def under(self, step: str) -> "Miss":
        """Put a step before the way to the value."""
        self.at = step + self.at
        return self

    def describe(self, subject: str, shown: Callable[[Found], str] = show) -> str:
        """Return what was found, in words."""
        here = subject + self.at
        if self.offenders:
            first = [offender.describe(here) for offender in self.offenders[:MAX_OFFENDERS]]
            text = listed(first, len(self.offenders))
        else:
            text = f"{here}: {shown(self.value)}"
        return (f"{self.lead} in " if self.lead else "") + text + (f" ({self.note})" if self.note else "")


class Verb(NamedTuple):
    """The verb in a rule's words, as it stands and under `not`."""

    plain: str
    negated: str


IS = Verb("is", "is not")
Test: TypeAlias = Callable[[Found], Miss | None]


@dataclass(slots=True)
class Rule:
    """One matcher with its operand filled in: its words, and a test to run on many values."""

    wanted: str  # The words after the verb, such as `3` in `equals 3`.
    test: Test
    at: str = ""  # The path that it descends, without the `$`.
    joint: str = " "
    witnesses: Callable[[Found], list[Miss]] | None = None  # The parts that make it hold, which offend under `not`.
    verb: Verb | None = None  # Without one, `not` goes around all the words.
    bracketed: bool = False

    @property
    def words(self) -> str:
        return f"{self.verb.plain} {self.wanted}" if self.verb else self.wanted

    def phrase(self, subject: str) -> str:
        """Return what the rule wants of a subject, in words."""
        return f"{subject}{self.at}{self.joint}{self.words}"


@dataclass(slots=True)
class MatchContext:
    """How operands and values are read."""

    lookup: Lookup
    # Set where values can only be text (a header, a cell), which is then read as the type of its operand.
    number: Callable[[str], Decimal | None] | None = None
    names: tuple[str, ...] = ()  # Of the fields that the matcher has descended into.
    operands: list[Quoted] = field(default_factory=list)  # Of the whole matcher, gathered as its rules are built.
    lossless: bool = True  # Whether the values were decoded without loss.
    negated: bool = False  # Under `not`, where text counts however it is written.

    def fill(self, operand: Json) -> Json:
        """Return the operand with its substitutions made."""
        return render(operand, self.lookup)

    def quote(self, operand: Json, *, partial: bool = False) -> Json:
        """Fill in an operand that stands for the field's value, and so is as secret as the field."""
        self.operands.append(Quoted(value := self.fill(operand), self.names, partial))
        return value

    def canonical(self, value: Json) -> Json:
        """Return a value as it is tested for equality: under `not`, with its texts in one Unicode form."""
        return composed(value) if self.negated else value

    def read_like(self, value: Found, operand: Json) -> Found:
        """Return text as the number or truth value that it spells, if the operand is one and values are only text."""
        if self.number is None or not isinstance(value, str):
            return value
        if is_number(operand):
            number = self.number(value)
            return value if number is None else number
        if isinstance(operand, bool):
            return {"true": True, "false": False}.get(value.strip().lower(), value)
        return value


def wrong_type(value: Found, wanted: str) -> Miss:
    """Return a miss for a value of the wrong type, of which `not` does not hold either."""
    return Miss(value, "" if value is NOTHING else f"not {wanted}", undecided=True)


def all_of(rules: Sequence[Rule]) -> Rule:
    """Return several rules as one, worded to stand inside another."""
    words = " and ".join(rule.phrase("$") if rule.at else rule.words for rule in rules)
    if len(rules) == 1:
        return Rule(words, rules[0].test, witnesses=rules[0].witnesses) if rules[0].at else replace(rules[0], joint=" ")

    def test(value: Found) -> Miss | None:
        undecided = None
        for rule in rules:
            miss = rule.test(value)
            if miss and not miss.undecided:
                return miss
            undecided = undecided or miss
        return undecided

    return Rule(f"({words})", test, bracketed=True)
