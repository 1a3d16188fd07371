"""The text of a GraphQL query: the operations that it holds, and `${name}` in it."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from e2e_verification.documents.values import PLACEHOLDER, Json, Lookup, dump_json, render_text

if TYPE_CHECKING:
    from graphql import DocumentNode, FragmentDefinitionNode, SelectionSetNode

STAND_IN = "$e2eVerifyValue"  # What a substitution is read as, as long as it has no value.
_MOST_TOKENS = 200_000
_NAME = re.compile(r"[_A-Za-z][_0-9A-Za-z]*")
_PART = re.compile(
    rf'(?P<block>"""(?:\\"""|.)*?""")|(?P<string>"(?:\\.|[^"\\\n])*")|#[^\n\r]*|(?P<value>{PLACEHOLDER.pattern})',
    re.DOTALL,
)


class Operation(NamedTuple):
    """One top-level field of a query, a mutation or a subscription."""

    kind: str
    field: str

    @property
    def mutates(self) -> bool:
        return self.kind == "mutation"

    def __str__(self) -> str:
        return f"{self.kind} {self.field}"


def parse_query(text: str) -> "DocumentNode":
    """Parse a query, or raise ValueError with the line and the column of the fault."""
    from graphql import GraphQLError, parse

    try:
        return parse(text, max_tokens=_MOST_TOKENS)
    except GraphQLError as error:
        place = error.locations[0] if error.locations else None
        where = f" (line {place.line}, column {place.column} of the query)" if place else ""
        raise ValueError(error.message.removeprefix("Syntax Error: ").rstrip(".") + where) from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


@lru_cache(maxsize=256)
def operations_of(text: str, name: str | None = None) -> tuple[Operation, ...]:
    """Return the top-level fields of the operation of that name, or else of every one. Raises ValueError."""
    from graphql import FragmentDefinitionNode, OperationDefinitionNode

    definitions = parse_query(text).definitions
    fragments: dict[str, list[FragmentDefinitionNode]] = {}
    for definition in definitions:
        if isinstance(definition, FragmentDefinitionNode):
            fragments.setdefault(definition.name.value, []).append(definition)
    every = [each for each in definitions if isinstance(each, OperationDefinitionNode)]
    chosen = [each for each in every if each.name and each.name.value == name] or every
    if not chosen:
        raise ValueError("it holds no query, mutation or subscription")
    found = (
        Operation(each.operation.value, field)
        for each in chosen
        for field in list(_top_fields(each.selection_set, fragments)) or ["__typename"]
    )
    return tuple(dict.fromkeys(found))


def _top_fields(
    selections: "SelectionSetNode", fragments: Mapping[str, list["FragmentDefinitionNode"]]
) -> Iterator[str]:
    from graphql import FieldNode, FragmentSpreadNode, InlineFragmentNode

    waiting, spread = [selections], set()
    while waiting:
        for selection in waiting.pop().selections:
            if isinstance(selection, FieldNode):
                if selection.name.value != "__typename":  # Clients add it everywhere, and it does nothing.
                    yield selection.name.value
            elif isinstance(selection, InlineFragmentNode):
                waiting.append(selection.selection_set)
            elif isinstance(selection, FragmentSpreadNode) and (name := selection.name.value) not in spread:
                spread.add(name)
                waiting += [fragment.selection_set for fragment in fragments.get(name, ())]


def render_query(text: str, lookup: Lookup) -> str:
    """Return a query with its substitutions made. Each is one value, or a part of one string, whatever it holds."""
    return _substituted(text, lookup, lambda name: _as_literal(lookup(name)))


def with_stand_ins(text: str) -> str:
    """Return a query that can be parsed before its substitutions have values."""
    return _substituted(text, lambda _: "0", lambda _: STAND_IN)


def _substituted(text: str, in_string: Lookup, as_value: Callable[[str], str]) -> str:
    def replace(part: re.Match[str]) -> str:
        if part["block"] and "${" in part[0]:
            # A block string has no escape for a quote at its end, so it becomes a plain one.
            return dump_json(render_text(part[0][3:-3].replace('\\"""', '"""'), in_string))
        if part["string"]:
            return render_text(part[0], in_string, lambda value: dump_json(value)[1:-1])
        return as_value(part[0][2:-1]) if part["value"] and part[0] != "$${" else part[0]

    return _PART.sub(replace, text) if "${" in text else text


def _as_literal(value: Json) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_as_literal, value))}]"
    if isinstance(value, dict):  # A key that is no name stays quoted, which no server takes for anything else.
        keys = {key: key if _NAME.fullmatch(key) else dump_json(key) for key in value}
        return "{" + ", ".join(f"{keys[key]}: {_as_literal(item)}" for key, item in value.items()) + "}"
    return dump_json(value)
