"""Tells from a file's content which tool saved it."""

import re

from e2e_verification.discovery.importing.readers.curl import read_commands
from e2e_verification.discovery.importing.readers.har import read_recording
from e2e_verification.discovery.importing.readers.postman import read_collection
from e2e_verification.discovery.importing.readers.postman_models import PostmanPair
from e2e_verification.discovery.importing.readers.variables import ForeignVariables
from e2e_verification.discovery.importing.saved import MOST_REQUESTS, SavedFile
from e2e_verification.documents.errors import fatal_error
from e2e_verification.documents.parse.text_files import MAX_BYTES
from e2e_verification.documents.values import Json, parse_json

_NONE_OF_THESE = "is neither a HAR file, nor curl commands, nor a Postman collection"
_JSON_START, _HAR_START = re.compile(r'\s*+(?:\{\s*+["}]|\[\s*+[{\]])'), re.compile(r'\s*+\{\s*+"log"\s*+:')
# Files that people are likely to try, each by a text near its start.
_OTHER_KINDS = {
    r"""(?m)(?:^|["{])(?:openapi|swagger)"?\s*:""": "it is an OpenAPI document: give it to `discover --openapi`",
    r'"_postman_variable_scope"|"values"\s*:': "give a Postman environment as --postman-env, beside its collection",
    r'"requests"\s*:': "if it is a collection in the format 1, export it again as 2.1",
    r'"(?:_postman_id|item|entries)"\s*:\s*["\[]': "if it holds one of these, remove all that stands around it",
    r"Invoke-WebRequest|\bfetch\(": "in the browser, choose Copy as cURL",
}


def read_saved(text: str, name: str, variables: ForeignVariables, environment: list[PostmanPair]) -> SavedFile:
    """Return the requests of a file of any of the three kinds, or raise DocumentError."""
    if _HAR_START.match(text):
        saved = read_recording(text, name)
    elif len(text) > MAX_BYTES:
        raise fatal_error(name, 0, f"is larger than the limit of {MAX_BYTES // 10**6} MB for all but a HAR file")
    elif _JSON_START.match(text):
        saved = _read_json(text, name, variables, environment)
    elif not (saved := read_commands(text, name, variables)).requests:
        raise fatal_error(name, 0, _what_else(text))
    if len(saved.requests) > MOST_REQUESTS:
        raise fatal_error(name, 0, f"has more than the limit of {MOST_REQUESTS:,} requests; save fewer")
    saved.secrets += variables.secrets
    return saved


def _read_json(text: str, name: str, variables: ForeignVariables, environment: list[PostmanPair]) -> SavedFile:
    try:
        written: Json = parse_json(text)
    except ValueError as error:
        cause = f"it starts as JSON, but cannot be read ({str(error).partition(': line')[0]}); export it again"
        raise fatal_error(name, getattr(error, "lineno", 0), f"{_NONE_OF_THESE}: {cause}") from None
    match written:
        case {"log": _}:
            return read_recording(text, name)
        case {"collection": {"item": _} as collection} | ({"item": _} as collection):  # Postman's API wraps it.
            return read_collection(collection, name, variables, environment)
    raise fatal_error(name, 0, _what_else(text))


def _what_else(text: str) -> str:
    advice = (advice for pattern, advice in _OTHER_KINDS.items() if re.search(pattern, text[:5000]))
    return f"{_NONE_OF_THESE}{'; ' + hint if (hint := next(advice, '' if text.strip() else 'it is empty')) else ''}"
