"""Selecting values by RFC 9535 JSONPath."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TypeAlias

from e2e_verification.documents.jsonpath import plain_segments
from e2e_verification.documents.values import PLACEHOLDER, Json, Lookup, as_text, dump_json, render_text
from e2e_verification.expect.observation import CannotJudge
from e2e_verification.expect.values import NOTHING, Found


@dataclass(frozen=True, slots=True)
class Selection:
    """The values that a path selects."""

    values: list[Json]
    singular: bool  # Decided by the path, never by the data.


class Matches(list[Json]):
    """What a path that is not singular gives: a list, which exists only when it is not empty."""


Finder: TypeAlias = Callable[[Json], Found]

_NAME = PLACEHOLDER.pattern.replace("(", "(?:")
_TOKEN = re.compile(
    rf"""(?P<quoted>'(?:{_NAME}|\\.|[^'\\])*+'|"(?:{_NAME}|\\.|[^"\\])*+")
       | (?P<dots>\.\.?)(?P<member>(?=\w*\$\{{)(?:\w|{_NAME})+)
       | {_NAME}""",
    re.VERBOSE,
)


def select(path: str, document: Json, lookup: Lookup) -> Selection:
    """Return what a path selects in a document, or raise CannotJudge if it cannot be followed."""
    found = finder(path, lookup)(document)
    if isinstance(found, Matches):
        return Selection(list(found), singular=False)
    return Selection([] if found is NOTHING else [found], singular=True)


def finder(path: str, lookup: Lookup) -> Finder:
    """Return a function that gives a document's value, NOTHING or Matches."""
    if "${" in path:
        path = _TOKEN.sub(lambda token: _as_literal(token, lookup), path)
    return _finder(path)


def _as_literal(token: re.Match[str], lookup: Lookup) -> str:
    # A substituted value is data wherever it stands: it can never add a selector or a condition.
    if token["quoted"]:
        quote = token[0][0]
        return render_text(token[0], lookup, lambda text: _escaped(text, quote))
    if token["member"]:
        name = dump_json(render_text(token["member"], lookup))
        return f"..[{name}]" if token["dots"] == ".." else f"[{name}]"
    if token[0] == "$${":
        return "${"
    value = lookup(token[0][2:-1])
    if isinstance(value, list | dict):
        raise CannotJudge(f"{token[0]} is a list or an object, which cannot stand in a JSONPath")
    return dump_json(value) if isinstance(value, str) else as_text(value).lower()


def _escaped(text: str, quote: str) -> str:
    inner = dump_json(text)[1:-1]
    return inner if quote == '"' else inner.replace('\\"', '"').replace("'", "\\'")


@lru_cache(maxsize=4096)
def _finder(path: str) -> Finder:
    segments = plain_segments(path)
    if segments is not None:
        return partial(_follow, segments)

    from e2e_verification.expect.jsonpath_engine import Query

    query = Query(path)
    if query.singular:
        return lambda document: next(iter(query.values(document)), NOTHING)
    return lambda document: Matches(query.values(document))


def _follow(segments: tuple[str | int, ...], value: Json) -> Found:
    for segment in segments:
        if isinstance(segment, str):
            if not isinstance(value, dict) or segment not in value:
                return NOTHING
            value = value[segment]
        elif isinstance(value, list) and -len(value) <= segment < len(value):
            value = value[segment]
        else:
            return NOTHING
    return value
