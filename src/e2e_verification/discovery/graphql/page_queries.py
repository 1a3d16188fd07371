"""Cuts the queries that a page sends down to one short query for each of their top-level fields."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from graphql import (
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    InlineFragmentNode,
    OperationDefinitionNode,
    OperationType,
    SelectionSetNode,
    print_ast,
)

from e2e_verification.discovery.graphql.arguments import call_text
from e2e_verification.discovery.graphql.selections import FieldPath, acts, selection_text
from e2e_verification.documents.graphql.queries import parse_query
from e2e_verification.documents.values import Json, dump_json, parse_json
from e2e_verification.drivers.browser.visit import Exchange

_DEEPEST = 6

_Fragments = Mapping[str, FragmentDefinitionNode]


@dataclass(frozen=True)
class PageQuery:
    """One top-level field of a page's query, with the page's own arguments."""

    name: str
    arguments: list[str]
    text: str
    variables: dict[str, Json]


def queries_in(request: Exchange) -> Iterator[PageQuery]:
    """Yield the queries of a request by POST or GET. What cannot be read yields none."""
    try:
        sent = parse_json(request.sent.decode()) if request.sent else dict(parse_qsl(urlsplit(request.url).query))
        for entry in sent if isinstance(sent, list) else [sent]:
            if isinstance(entry, dict) and isinstance(text := entry.get("query"), str):
                given = entry.get("variables")
                variables = parse_json(given) if isinstance(given, str) else given
                yield from _queries_of(text, variables if isinstance(variables, dict) else {})
    except ValueError:
        return


def _queries_of(text: str, values: Mapping[str, Json]) -> Iterator[PageQuery]:
    definitions = parse_query(text).definitions
    fragments = {each.name.value: each for each in definitions if isinstance(each, FragmentDefinitionNode)}
    for operation in definitions:
        if not (isinstance(operation, OperationDefinitionNode) and operation.operation is OperationType.QUERY):
            continue
        declared = {each.variable.name.value: print_ast(each) for each in operation.variable_definitions or ()}
        for _, field in _fields(operation.selection_set, fragments):
            selection = selection_text([_least(field, fragments)])
            used = [name for name in declared if re.search(rf"\${name}\b", selection)]
            head = f"query ({', '.join(declared[name] for name in used)}) " if used else ""
            variables = {name: values[name] for name in used if name in values}
            arguments = [each.name.value for each in field.arguments or ()]
            if "${" not in selection + dump_json(variables):  # That would be read as a substitution.
                yield PageQuery(field.name.value, arguments, head + selection, variables)


def _least(field: FieldNode, fragments: _Fragments, depth: int = _DEEPEST) -> FieldPath:
    call = call_text(field.name.value, ((each.name.value, print_ast(each.value)) for each in field.arguments or ()))
    if field.selection_set is None:
        return (call,)
    inner = [each for each in _fields(field.selection_set, fragments) if depth and not acts(each[1].name.value)]
    if not inner:
        return call, "__typename"
    narrowing, first = min(inner, key=lambda each: each[1].name.value != "id")
    return call, *narrowing, *_least(first, fragments, depth - 1)


def _fields(
    selections: SelectionSetNode, fragments: _Fragments, narrowing: FieldPath = ()
) -> Iterator[tuple[FieldPath, FieldNode]]:
    """Yield the fields of a selection and of its fragments, each after the `... on Type` that it stands under."""
    for each in selections.selections:
        if isinstance(each, FieldNode) and each.name.value != "__typename":
            yield narrowing, each
        name = each.name.value if isinstance(each, FragmentSpreadNode) else ""
        if fragment := each if isinstance(each, InlineFragmentNode) else fragments.get(name):
            on_type = (f"... on {fragment.type_condition.name.value}",) if fragment.type_condition else narrowing
            yield from _fields(fragment.selection_set, {k: v for k, v in fragments.items() if k != name}, on_type)
