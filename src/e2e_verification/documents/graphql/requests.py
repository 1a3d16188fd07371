"""The GraphQL operations that a request carries, in any of the ways in which clients send them."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import parse_qsl

from e2e_verification.documents.graphql.queries import UNKNOWN as UNKNOWN
from e2e_verification.documents.graphql.queries import Operation, operations_of

# The frames of graphql-ws and subscriptions-transport-ws that carry no operation.
_CONTROL_FRAMES = ("connection_init", "connection_terminate", "ping", "pong", "complete", "stop")
# The word `mutation` as it stands, or an escape that could hide one of its letters.
_MAY_MUTATE = re.compile(rb"mutation|(?:\\u00|%)(?:6[19def]|7[45])", re.IGNORECASE)
_MULTIPART_FIELD = re.compile(r'; *name="?(operations|query|operationName)"?[;\r\n].*?\n\r?\n(.*?)\r?\n--', re.DOTALL)


class _Fields(list[tuple[str, object]]):
    """The members of a JSON object, a form or a query string. A name may stand twice, and servers differ on that."""

    def named(self, name: str) -> list[object]:
        # Some servers read names without regard to case.
        return [value for key, value in self if key.lower() == name.lower()]


class _Asked(NamedTuple):
    """What one entry of a request asks for."""

    queries: list[object]
    names: list[object]


def operations_in(query_string: bytes, body: bytes) -> list[Operation]:
    """Return what a request or a WebSocket frame asks for, read as GraphQL. What is no GraphQL gives UNKNOWN."""
    in_url = _Fields(parse_qsl(query_string.decode(errors="replace")))
    entries = list(_entries_in(body.decode(errors="replace").removeprefix("\ufeff"))) if body.strip() else []
    from_url = _Asked(in_url.named("query"), in_url.named("operationName"))
    if in_url and not body.strip():
        entries.append(from_url)
    elif from_url.queries or from_url.names:  # Which of the two a server heeds is not known.
        both = [_Asked(each.queries + from_url.queries, each.names + from_url.names) for each in entries]
        entries = both or [from_url]
    return [operation for entry in entries for operation in _operations_asked(entry)]


def may_hold_mutation(query_string: bytes, body: bytes) -> bool:
    """Return False only for a request that holds no mutation. This is quick, and loads no parser."""
    return bool(_MAY_MUTATE.search(query_string) or _MAY_MUTATE.search(body))


def _entries_in(text: str) -> Iterator[_Asked]:
    try:
        # Not `parse_json`: a name that stands twice must be seen with both values.
        parsed = json.loads(text, object_pairs_hook=_Fields, strict=False)
    except (ValueError, RecursionError):
        yield from _entries_without_json(text)
        return
    for entry in parsed if type(parsed) is list and parsed else [parsed]:
        if not isinstance(entry, _Fields):
            yield _Asked([], [])
        elif not any(entry.named("type") == [kind] for kind in _CONTROL_FRAMES) or entry.named("query"):
            places = [entry, *(each for each in entry.named("payload") if isinstance(each, _Fields))]
            queries, names = ([v for place in places for v in place.named(key)] for key in ("query", "operationName"))
            yield _Asked(queries, names)


def _entries_without_json(text: str) -> Iterator[_Asked]:
    fields = _Fields(_MULTIPART_FIELD.findall(text) if text.startswith("--") else parse_qsl(text))
    for operations in fields.named("operations"):  # An upload.
        yield from _entries_in(str(operations))
    queries = fields.named("query")
    if queries:
        yield _Asked(queries, fields.named("operationName"))
    # A bare query may have `&query=` in one of its strings.
    if not (queries or fields.named("operations")) or UNKNOWN not in _operations_asked(_Asked([text], [])):
        yield _Asked([text], [])


def _operations_asked(asked: _Asked) -> Iterator[Operation]:
    name = asked.names[0] if len(asked.names) == 1 and isinstance(asked.names[0], str) else None
    for query in asked.queries or [None]:
        try:
            yield from operations_of(query, name) if isinstance(query, str) and "{" in query else [UNKNOWN]
        except ValueError:
            yield UNKNOWN
