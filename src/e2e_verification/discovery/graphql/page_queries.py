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
from e2e_verification.discovery.graphql.selections import ENVELOPE_FIELDS, FieldPath, names_an_error, selection_text
from e2e_verification.documents.graphql.queries import arguments_of, parse_query
from e2e_verification.documents.values import Json, dump_json, parse_json
from e2e_verification.drivers.browser.visit import Exchange

_DEEPEST = 6
_PERSONAL = re.compile(
    r"token|pass|phone|mobile|mail|iban|ssn|birth|address|card|(?:first|last|full|sur)_?name", re.IGNORECASE
)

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
    except (ValueError, RecursionError):
        return


def _queries_of(text: str, values: Mapping[str, Json]) -> Iterator[PageQuery]:
    definitions = parse_query(text).definitions
    fragments = {each.name.value: each for each in definitions if isinstance(each, FragmentDefinitionNode)}
    for operation in definitions:
        if not (isinstance(operation, OperationDefinitionNode) and operation.operation is OperationType.QUERY):
            continue
        declared = {each.variable.name.value: print_ast(each) for each in operation.variable_definitions or ()}
        for _, field in _fields(operation.selection_set, fragments, set()):
            selection = selection_text([_least(field, fragments)])
            used = [name for name in declared if re.search(rf"\${name}\b", selection)]
            head = f"query ({', '.join(declared[name] for name in used)}) " if used else ""
            variables = {name: values[name] for name in used if name in values}
            arguments = [each.name.value for each in field.arguments or ()]
            if "${" in head + selection + dump_json(variables):  # That would be read as a substitution.
                continue
            if not _may_be_personal(arguments_of(head + selection, None, variables)):
                yield PageQuery(field.name.value, arguments, head + selection, variables)


def _may_be_personal(value: Json, keys: str = "") -> bool:
    if isinstance(value, dict):
        return any(_may_be_personal(each, f"{keys} {key}") for key, each in value.items())
    if isinstance(value, list):
        return any(_may_be_personal(each, keys) for each in value)
    return isinstance(value, str) and bool(value) and (" " in value or bool(_PERSONAL.search(keys)))


def _least(field: FieldNode, fragments: _Fragments, depth: int = _DEEPEST) -> FieldPath:
    call = call_text(field.name.value, ((each.name.value, print_ast(each.value)) for each in field.arguments or ()))
    if field.selection_set is None:
        return (call,)
    inner = [
        (narrowing, each)
        for narrowing, each in _fields(field.selection_set, fragments, set())
        if depth and not any(map(names_an_error, narrowing))
    ]
    # Any other field may be null for a role that has access.
    for wanted in ("id", *ENVELOPE_FIELDS):
        for narrowing, each in inner:
            if each.name.value == wanted and (wanted == "id" or each.selection_set):
                return call, *narrowing, *_least(each, fragments, depth - 1)
    return call, *(inner[0][0] if inner else ()), "__typename"


def _fields(
    selections: SelectionSetNode, fragments: _Fragments, spread: set[str], narrowing: FieldPath = ()
) -> Iterator[tuple[FieldPath, FieldNode]]:
    """Yield the fields of a selection and of its fragments, each after the `... on Type` that it stands under."""
    for each in selections.selections:
        if isinstance(each, FieldNode) and each.name.value != "__typename":
            yield narrowing, each
        name = each.name.value if isinstance(each, FragmentSpreadNode) else ""
        if name in spread:
            continue
        spread |= {name} if name else set()
        if fragment := each if isinstance(each, InlineFragmentNode) else fragments.get(name):
            on_type = (f"... on {fragment.type_condition.name.value}",) if fragment.type_condition else narrowing
            yield from _fields(fragment.selection_set, fragments, spread, on_type)
