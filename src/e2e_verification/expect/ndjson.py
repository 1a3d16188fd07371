"""Tells whether a program's output or a file is one JSON value, or a list of them with one on each line."""

import re

from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.checks import Find
from e2e_verification.documents.models.matchers import Matcher
from e2e_verification.expect.matchers.matching import LIST_MATCHERS
from e2e_verification.expect.observation import read_json

NDJSON_SUFFIXES = (".ndjson", ".jsonl")
_INTO_A_LIST = re.compile(r"\$\[\s*[-\d*?:]")
_ASSERTED_AS_LIST = re.compile(r"\bjson\[\s*[-\d:]|\bfor \w+ in json\b(?![.\[])")


def is_ndjson(text: str, action: Action) -> bool:
    """Return whether the text is lines of JSON. A single line is so if the check reads it as a list."""
    first, _, rest = text.strip().partition("\n")
    if not first:
        return isinstance(action, Find)  # For any other check, no output is no data.
    try:
        value = read_json(first)
    except ValueError:
        return False
    return bool(rest) or (isinstance(value, dict) and _reads_a_list(action))


def _reads_a_list(action: Action) -> bool:
    if isinstance(action, Find):
        return bool(_INTO_A_LIST.match(action.items))
    return (
        (action.expect.json_ is not None and _matches_a_list(action.expect.json_))
        or any(_INTO_A_LIST.match(capture.json_ or "") for capture in action.capture.values())
        or any(map(_ASSERTED_AS_LIST.search, action.expect.assert_))
    )


def _matches_a_list(matcher: Matcher) -> bool:
    return not matcher.model_fields_set.isdisjoint(LIST_MATCHERS) or any(
        _matches_a_list(inner) if path == "$" else _INTO_A_LIST.match(path) for path, inner in matcher.paths.items()
    )
