"""Matchers applied to values."""

from collections.abc import Callable
from typing import Any

from e2e_verification.documents.models.matchers import Matcher
from e2e_verification.documents.values import Json, Lookup, render, render_text
from e2e_verification.expect.jsonpath import finder
from e2e_verification.expect.matchers import list_rules, value_rules
from e2e_verification.expect.matchers.list_rules import Key
from e2e_verification.expect.matchers.rules import MatchContext, Miss, Rule, all_of
from e2e_verification.expect.observation import CannotJudge, Comparison, read_json
from e2e_verification.expect.values import NOTHING, Found, read_number, show, show_raw


def match(matcher: Matcher, value: Found, lookup: Lookup, subject: str = "$") -> list[Comparison]:
    """One comparison for each matcher at the end of each path."""
    return _match(matcher, value, MatchContext(lookup), subject, show)


def match_text(
    matcher: Matcher, text: str | None, lookup: Lookup, subject: str, *, raw: bool = False
) -> list[Comparison]:
    """For what can only be text: beside a number it is read as a number, and under a `$` key as JSON."""

    def shown(value: Found) -> str:
        return show_raw(text) if raw and text is not None and value is text else show(value)

    return _match(matcher, NOTHING if text is None else text, MatchContext(lookup, read_number), subject, shown)


def _match(
    matcher: Matcher, value: Found, reading: MatchContext, subject: str, shown: Callable[[Found], str]
) -> list[Comparison]:
    try:
        rules = rules_for(matcher, reading)
    except CannotJudge as reason:
        return [Comparison(False, f"{subject} can be compared", str(reason))]
    return [compare(rule, value, subject, shown) for rule in rules]


def compare(rule: Rule, value: Found, subject: str, shown: Callable[[Found], str] = show) -> Comparison:
    expected = rule.phrase(subject)
    try:
        miss = rule.test(value)
    except CannotJudge as reason:
        return Comparison(False, expected, str(reason))
    except RecursionError:
        return Comparison(False, expected, "the value is nested too deeply to compare")
    return Comparison(True, expected) if miss is None else Comparison(False, expected, miss.describe(subject, shown))


def rule_for(matcher: Matcher, reading: MatchContext) -> Rule:
    return all_of(rules_for(matcher, reading))


def rules_for(matcher: Matcher, reading: MatchContext) -> list[Rule]:
    """Operands are substituted here, after the document was parsed, so a value never turns into matchers."""
    written = matcher.model_fields_set
    keys = [key for key in (written if len(written) == 1 else _BUILDERS) if key in written and key in _BUILDERS]
    rules = [_BUILDERS[key](getattr(matcher, key), reading) for key in keys]
    for path, inner in matcher.paths.items():
        rules += [_descending(path, rule, reading) for rule in rules_for(inner, MatchContext(reading.lookup))]
    return rules or [value_rules.exists(True)]


def _descending(path: str, rule: Rule, reading: MatchContext) -> Rule:
    find, step = finder(path, reading.lookup), render_text(path, reading.lookup)[1:]

    def test(value: Found) -> Miss | None:
        if reading.number and isinstance(value, str):
            try:
                value = read_json(value)
            except ValueError:
                return Miss(value, "not JSON", undecided=True)
        miss = rule.test(NOTHING if value is NOTHING else find(value))
        return miss and miss.under(step)

    return Rule(rule.words, test, step + rule.at, rule.joint)


def _filled(operand: Json, reading: MatchContext) -> Json:
    return render(operand, reading.lookup)


def _key(by: str | None, reading: MatchContext) -> Key:
    return Key.written(by, reading.lookup)


# By field of Matcher, in the order in which they are reported. `it` is the field's value, `r` the Reading.
_BUILDERS: dict[str, Callable[[Any, MatchContext], Rule]] = {
    "exists": lambda it, r: value_rules.exists(it),
    "type": lambda it, r: value_rules.of_type(it, r),
    "equals": lambda it, r: value_rules.equals(_filled(it, r), r),
    "not_": lambda it, r: value_rules.negated(rule_for(it, r)),
    "in_": lambda it, r: value_rules.one_of(_filled(it, r), r),
    "contains": lambda it, r: value_rules.contains(_filled(it, r)),
    "matches": value_rules.matches,
    "length": lambda it, r: value_rules.length(rule_for(it, r)),
    "gt": lambda it, r: value_rules.ordered("gt", _filled(it, r), r),
    "gte": lambda it, r: value_rules.ordered("gte", _filled(it, r), r),
    "lt": lambda it, r: value_rules.ordered("lt", _filled(it, r), r),
    "lte": lambda it, r: value_rules.ordered("lte", _filled(it, r), r),
    "between": lambda it, r: value_rules.between(_filled(it[0], r), _filled(it[1], r), r),
    "each": lambda it, r: list_rules.each(rule_for(it, r)),
    "any": lambda it, r: list_rules.some(rule_for(it, r)),
    "sum": lambda it, r: list_rules.total(_key(it.by, r), rule_for(it, r)),
    "same_items": lambda it, r: list_rules.same_items(_filled(it, r)),
    "unique": lambda it, r: list_rules.unique(_key(it.by, r)),
    "sorted": lambda it, r: list_rules.in_order(_key(it.by, r), descending=it.descending),
    "per": lambda it, r: list_rules.per(_key(it.by, r), rule_for(it, r)),
    "precedes": lambda it, r: list_rules.precedes(
        rule_for(it.first, r), rule_for(it.then, r), _key(it.by, r) if it.by else None
    ),
}
