"""Makes new parts of a document from written ones, so that errors and evidence still point at the written lines."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from e2e_verification.documents.errors import ListNode, MappingNode, Node
from e2e_verification.documents.graphql.queries import as_literal
from e2e_verification.documents.models.checks import CANARY
from e2e_verification.documents.values import PLACEHOLDER, Json, as_text, names_in

_STRING_WITH_A_CANARY = re.compile(r'"[^"\n]*\$\{(?:canary\.[^{}]+|marker)\}[^"\n]*"|\$\{(?:canary\.[^{}]+|marker)\}')
_BRACKET_OR_TEXT = re.compile(r'"(?:\\.|[^"\\])*"|\$\{[^{}]*\}|[][(){}]')


def mapping_at(place: MappingNode, entries: Mapping[str, Any]) -> MappingNode:
    """Return a mapping of these entries that stands where `place` does. Those that are None are left out."""
    node: MappingNode = _placed(MappingNode({key: value for key, value in entries.items() if value is not None}), place)
    node.lines = {key: place.lines.get(key, place.line) for key in node}
    return node


def changed(node: MappingNode, *without: str, **entries: Any) -> MappingNode:
    """Return a copy of a mapping without some keys, and with others."""
    return mapping_at(node, {key: value for key, value in node.items() if key not in without} | entries)


def _placed(node: Any, place: Node) -> Any:
    node.file, node.line, node.lines, node.trail = place.file, place.line, place.lines.copy(), place.trail
    return node


def renamed(written: Any, stand_in: Callable[[str], str | None]) -> Any:
    """Return a copy in which each `${name}` is replaced by its stand-in, if it has one."""
    if isinstance(written, str):
        return PLACEHOLDER.sub(lambda found: (found[1] and stand_in(found[1])) or found[0], written)
    if isinstance(written, dict):
        entries = {key: renamed(value, stand_in) for key, value in written.items()}
        return _placed(MappingNode(entries), written) if isinstance(written, MappingNode) else entries
    if isinstance(written, list):
        items = [renamed(value, stand_in) for value in written]
        return _placed(ListNode(items), written) if isinstance(written, ListNode) else items
    return written


def canaries_in(written: Any) -> list[str]:
    """Return the canaries that a part uses, each as `canary.NAME`, in order."""
    return list(dict.fromkeys(name for name in names_in(written) if name.startswith(CANARY)))


def with_field(request: MappingNode, name: str, value: Json) -> MappingNode | None:
    """Return a write that also sends this field, beside its canary if it has one. None if there is no place for it."""
    if "form" in request or "from_form" in request:
        return changed(request, form={**request.get("form", {}), name: value})
    graphql = request.get("graphql")
    key = "body" if graphql is None else "variables"
    holder = way_to_a_canary(request.get(key))
    if graphql is not None and not holder:
        query = graphql if isinstance(graphql, str) else graphql.get("query", "")
        found = _STRING_WITH_A_CANARY.search(query)
        if found is None:
            return None
        top, *inner = name.split(".")
        end = _end_of_value(query, found.end())
        query = f"{query[:end]}, {top}: {as_literal(_set(None, inner, value))}{query[end:]}"
        return changed(request, graphql=query if isinstance(graphql, str) else changed(graphql, query=query))
    if not isinstance(request.get(key), dict | None) or "text" in request:
        return None
    return changed(request, **{key: _set(request.get(key), [*(holder or ()), *name.split(".")], value)})


def _end_of_value(query: str, place: int) -> int:
    """Return the end of the list that a place lies in, if that is the value of an input's field; else the place."""
    opened: list[re.Match[str]] = []
    for found in _BRACKET_OR_TEXT.finditer(query):
        if found[0] in "({[":
            opened.append(found)
        elif found[0] in ")}]" and opened:
            start = opened.pop()
            outer = "".join(each[0] for each in opened).partition("(")[2].removeprefix("[")
            if start[0] == "[" and start.start() < place < found.end() and outer and "[" not in outer:
                return found.end()
    return place


def way_to_a_canary(written: Any) -> list[str] | None:
    """Return the keys that lead to the outermost mapping which has a canary, or the marker, as a value."""
    return min(_ways(written), key=len, default=None)


def _ways(written: Any) -> Iterator[list[str]]:
    for key, value in written.items() if isinstance(written, dict) else ():
        # A list, such as that of a text's translations, is a value like any other: the object's fields lie beside it.
        if not isinstance(value, dict) and _STRING_WITH_A_CANARY.search(as_text(value)):
            yield []
        yield from ([key, *rest] for rest in _ways(value))


def _set(written: Any, keys: list[str], value: Json) -> Json:
    if not keys:
        return value
    entries = written if isinstance(written, dict) else {}
    return {**entries, keys[0]: _set(entries.get(keys[0]), keys[1:], value)}
