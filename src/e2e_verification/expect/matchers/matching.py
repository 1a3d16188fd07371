"""Matchers applied to values."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

from e2e_verification.documents.models.matchers import Matcher
from e2e_verification.documents.values import Lookup, render_text
from e2e_verification.expect.jsonpath import Finder, Matches, finder
from e2e_verification.expect.matchers import list_rules, value_rules
from e2e_verification.expect.matchers.list_rules import Key
from e2e_verification.expect.matchers.rules import MatchContext, Miss, Rule, all_of
from e2e_verification.expect.observation import CannotJudge, Comparison, Quoted, Unproven, field_names, read_json
from e2e_verification.expect.values import NOTHING, Found, read_number, show, show_raw


def match(
    matcher: Matcher, value: Found, lookup: Lookup, subject: str = "$", *, lossless: bool = True
) -> list[Comparison]:
    """Return one comparison for each matcher at the end of each path."""
    return _match(matcher, value, MatchContext(lookup, lossless=lossless), subject, show)


def match_text(
    matcher: Matcher,
    text: Found,
    lookup: Lookup,
    subject: str,
    *,
    raw: bool = False,
    name: str = "",
    lossless: bool = True,
) -> list[Comparison]:
    """Match what can only be text: beside a number it is read as a number, and under a `$` key as JSON.

    `name` is that of the header or field that holds the text, by which a secret is known.
    """

    def shown(value: Found) -> str:
        return show_raw(text) if raw and isinstance(text, str) and value is text else show(value)

    context = MatchContext(lookup, read_number, field_names(name), lossless=lossless)
    return _match(matcher, NOTHING if text is None else text, context, subject, shown)


def _match(
    matcher: Matcher, value: Found, context: MatchContext, subject: str, shown: Callable[[Found], str]
) -> list[Comparison]:
    def compare(rule: Rule) -> Comparison:
        expected, operands = rule.phrase(subject), context.operands
        try:
            miss = rule.test(value)
        except CannotJudge as reason:
            return Comparison(False, expected, str(reason), operands, isinstance(reason, Unproven))
        except RecursionError:
            return Comparison(False, expected, "the value is nested too deeply to compare", operands)
        if miss is None:
            return Comparison(True, expected, "", operands)
        quoted = miss.quoted or [Quoted(value, context.names)]
        observed = miss.describe(subject, shown)
        return Comparison(False, expected, observed, [*operands, *quoted], forbidden=miss.shows_forbidden)

    try:
        rules = rules_for(matcher, context)
    except CannotJudge as reason:
        return [Comparison(False, f"{subject} can be compared", str(reason), context.operands)]
    return [compare(rule) for rule in rules]


def rule_for(matcher: Matcher, context: MatchContext) -> Rule:
    """Return a matcher as one rule."""
    return all_of(rules_for(matcher, context))


def rules_for(matcher: Matcher, context: MatchContext) -> list[Rule]:
    """Return a rule for each key of the matcher, and for each matcher at the end of each of its paths.

    Operands are substituted here, after the document was parsed, so a value never turns into matchers.
    """
    keys = matcher.model_fields_set - _NOT_MATCHERS
    if unregistered := keys - _BUILDERS.keys():
        raise NotImplementedError(f"the matcher `{min(unregistered)}` is not registered in {__name__}")
    in_order = keys if len(keys) < 2 else [key for key in _BUILDERS if key in keys]
    rules = [_BUILDERS[key](getattr(matcher, key), context) for key in in_order]
    for path, inner in matcher.paths.items():
        written = render_text(path, context.lookup)
        below = replace(context, number=None, names=context.names + field_names(written))
        find = finder(path, context.lookup)
        rules += [_descending(find, written[1:], rule, context, below.names) for rule in rules_for(inner, below)]
    return rules or [value_rules.exists(True, context)]


def _descending(find: Finder, step: str, rule: Rule, context: MatchContext, names: tuple[str, ...]) -> Rule:
    def test(value: Found) -> Miss | None:
        if context.number and isinstance(value, str):
            try:
                value = read_json(value)
            except ValueError:
                return Miss(value, "not JSON", undecided=True)
        found = NOTHING if value is NOTHING else find(value)
        miss = rule.test(found)
        if miss:
            # A wildcard takes values out from under their names, which only their parent still has.
            miss.quoted = [*miss.quoted, Quoted(found, names), *([Quoted(value)] if isinstance(found, Matches) else [])]
        return miss and miss.under(step)

    return replace(rule, test=test, at=step + rule.at, witnesses=None)


def _key(by: str | None, context: MatchContext) -> Key:
    return Key.written(by, context.lookup)


# By field of Matcher, in the order in which they are reported.
Builder: TypeAlias = Callable[[Any, MatchContext], Rule]
_VALUE_MATCHERS: dict[str, Builder] = {
    "exists": value_rules.exists,
    "type": value_rules.of_type,
    "equals": lambda operand, context: value_rules.equals(context.quote(operand), context),
    "not_": lambda operand, context: value_rules.negated(
        rule_for(operand, replace(context, negated=not context.negated)), context
    ),
    "in_": lambda operand, context: value_rules.one_of(context.fill(operand), context),
    "contains": lambda operand, context: value_rules.contains(context.quote(operand, partial=True), context),
    "matches": value_rules.matches,
    "length": lambda operand, context: value_rules.length(rule_for(operand, replace(context, names=()))),
    "gt": lambda operand, context: value_rules.ordered("gt", context.fill(operand), context),
    "gte": lambda operand, context: value_rules.ordered("gte", context.fill(operand), context),
    "lt": lambda operand, context: value_rules.ordered("lt", context.fill(operand), context),
    "lte": lambda operand, context: value_rules.ordered("lte", context.fill(operand), context),
    "between": lambda operand, context: value_rules.between(
        context.fill(operand[0]), context.fill(operand[1]), context
    ),
}
LIST_MATCHERS: dict[str, Builder] = {
    "each": lambda operand, context: list_rules.each(rule_for(operand, context)),
    "any": lambda operand, context: list_rules.some(rule_for(operand, context)),
    "sum": lambda operand, context: list_rules.total(_key(operand.by, context), rule_for(operand, context)),
    "same_items": lambda operand, context: list_rules.same_items(context.quote(operand)),
    "unique": lambda operand, context: list_rules.unique(_key(operand.by, context)),
    "sorted": lambda operand, context: list_rules.in_order(_key(operand.by, context), descending=operand.descending),
    "per": lambda operand, context: list_rules.per(_key(operand.by, context), rule_for(operand, context)),
    "precedes": lambda operand, context: list_rules.precedes(
        rule_for(operand.first, context),
        rule_for(operand.then, context),
        _key(operand.by, context) if operand.by else None,
    ),
}
_BUILDERS = _VALUE_MATCHERS | LIST_MATCHERS
_NOT_MATCHERS = frozenset({"paths", "by"})
