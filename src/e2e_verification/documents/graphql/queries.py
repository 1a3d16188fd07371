"""The text of a GraphQL query: the operations that it holds, and `${name}` in it."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import simplejson

from e2e_verification.documents.values import PLACEHOLDER, Json, Lookup, dump_json, parse_json, render_text

if TYPE_CHECKING:
    from graphql import DocumentNode, FieldNode, SelectionSetNode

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

    @property
    def may_write(self) -> bool:
        return self.mutates or self == UNKNOWN

    def __str__(self) -> str:
        return f"{self.kind} {self.field}"


# Stands for what cannot be parsed, and for a persisted query, which names its text by a hash.
UNKNOWN = Operation("unknown", "")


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
    found = (Operation(kind, field.name.value if field else "__typename") for kind, field in _fields_of(text, name))
    return tuple(found)


def operation_names(text: str) -> list[str | None]:
    """Return the name of each operation in a query; None for one that has none."""
    from graphql import OperationDefinitionNode

    definitions = (each for each in parse_query(text).definitions if isinstance(each, OperationDefinitionNode))
    return [each.name.value if each.name else None for each in definitions]


def arguments_of(text: str, name: str | None, variables: dict[str, Json]) -> dict[str, Json]:
    """Return what a query gives its top-level fields, with the variables put in and each `${name}` left standing.

    The fields of an input object stand beside the other arguments, as the fields of a JSON body would.
    """
    from graphql import value_from_ast_untyped

    quoted = _PART.sub(lambda part: f'"{part[0]}"' if part["value"] else part[0], text)
    arguments: dict[str, Json] = {}
    for argument in (each for _, field in _fields_of(quoted, name) if field for each in field.arguments or ()):
        # A variable without a value becomes null, as does a number out of range. A float becomes an exact decimal.
        given = value_from_ast_untyped(argument.value, variables)
        value = parse_json(simplejson.dumps(given, default=lambda _: None, ignore_nan=True))
        arguments |= value if isinstance(value, dict) else {argument.name.value: value}
    return arguments


def _fields_of(text: str, name: str | None) -> Iterator[tuple[str, "FieldNode | None"]]:
    from graphql import FragmentDefinitionNode, OperationDefinitionNode

    definitions = parse_query(text).definitions
    fragments: dict[str, list[SelectionSetNode]] = {}
    for definition in definitions:
        if isinstance(definition, FragmentDefinitionNode):
            fragments.setdefault(definition.name.value, []).append(definition.selection_set)
    every = [each for each in definitions if isinstance(each, OperationDefinitionNode)]
    if not every:
        raise ValueError("it holds no query, mutation or subscription")
    for operation in [each for each in every if each.name and each.name.value == name] or every:
        fields: list[FieldNode | None] = [*_top_fields(operation.selection_set, fragments)]
        yield from ((operation.operation.value, field) for field in fields or [None])


def _top_fields(top: "SelectionSetNode", fragments: Mapping[str, list["SelectionSetNode"]]) -> Iterator["FieldNode"]:
    from graphql import FieldNode, FragmentSpreadNode, InlineFragmentNode

    waiting, spread = [top], set()
    while waiting:
        for selection in waiting.pop().selections:
            if isinstance(selection, FieldNode):
                if selection.name.value != "__typename":  # Clients add it everywhere, and it does nothing.
                    yield selection
            elif isinstance(selection, InlineFragmentNode):
                waiting.append(selection.selection_set)
            elif isinstance(selection, FragmentSpreadNode) and (name := selection.name.value) not in spread:
                spread.add(name)
                waiting += fragments.get(name, ())


def render_query(text: str, lookup: Lookup) -> str:
    """Return a query with its substitutions made. Each is one value, or a part of one string, whatever it holds."""
    return _substituted(text, lookup, lambda name: as_literal(lookup(name)))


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


def as_literal(value: Json) -> str:
    """Return a value as a query writes it."""
    if isinstance(value, list):
        return f"[{', '.join(map(as_literal, value))}]"
    if isinstance(value, dict):  # A key that is no name stays quoted, which no server takes for anything else.
        keys = {key: key if _NAME.fullmatch(key) else dump_json(key) for key in value}
        return "{" + ", ".join(f"{keys[key]}: {as_literal(item)}" for key, item in value.items()) + "}"
    return dump_json(value)
