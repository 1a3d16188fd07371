"""Finds the credentials that a target hands out in its answers, headers and storage, to be masked by value."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from urllib.parse import parse_qsl, urlsplit

from e2e_verification.documents.values import Json

CREDENTIAL_NAME = re.compile(r"authorization|cookie|token|secret|key|password|jwt|session", re.IGNORECASE)
CSRF_NAME = re.compile(r"csrf|xsrf|authenticity|forgery|verificationtoken|nonce|sesskey|^_?token$", re.IGNORECASE)
# Tells a token in a field of any name. A UUID, a date and a longer row of digits are more often something else.
LIKE_A_TOKEN = re.compile(
    r"(?!\d+$)(?![\da-f]{8}-|\d{4}-\d\d-|/|https?:)(?=.*(\d|[a-z][A-Z].*[a-z][A-Z]))[\w+/=:.-]{16,}"
)
_STORED_NAME = re.compile(r"auth(?!or)|bearer|credential|csrf|xsrf|(?<![a-z])sid$", re.IGNORECASE)
_GRANT_NAME = re.compile(r"code|ticket|SAMLart|sid|session|.*token", re.IGNORECASE)
_TOKEN_HEADER = re.compile(r"(token|secret|jwt|api-?key|auth(orization|entication)?|session(-?id)?)$")
_OPAQUE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w.~+/=-]{24,}")
_IDENTIFIER = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|/.*", re.IGNORECASE)
_A_WORD = re.compile(r"[A-Za-z][a-z]{0,14}")  # Such as `anonymous`, where a token would be.
_WRAPPERS = ("value", "data", "v")  # Under which storage libraries keep a value beside its expiry.


def cookie_value(written: str) -> str:
    """Return the value in `name=value`, or in a Set-Cookie header."""
    return written.partition(";")[0].partition("=")[2].strip()


def tokens_in_answer(answer: Json, name: str = "") -> Iterator[str]:
    """Yield the tokens in a login's answer, which may hand out a refresh token beside the one that we use."""
    if isinstance(answer, dict):
        for key, value in answer.items():
            yield from tokens_in_answer(value, key)
    elif isinstance(answer, str) and CREDENTIAL_NAME.search(name):
        yield answer


def tokens_in_headers(headers: Mapping[str, str]) -> Iterator[str]:
    """Yield the tokens in a page's request. One that the page keeps in memory shows nowhere else."""
    for name, value in headers.items():
        if _TOKEN_HEADER.search(name) and not _A_WORD.fullmatch(value):
            yield value.removeprefix("Bearer ")


def grants_in(url: str) -> Iterator[str]:
    """Yield the codes and tickets that an identity provider hands over in an address."""
    parts = urlsplit(url)
    for name, value in parse_qsl(f"{parts.query}&{parts.fragment.rpartition('?')[2]}"):
        if _GRANT_NAME.fullmatch(name):
            yield value


def tokens_in_storage(value: object, name: str = "") -> Iterator[str]:
    """Yield the tokens in a browser's storage, known by their names or by their looks."""
    if isinstance(value, str) and value.startswith(("{", "[", '"')):
        with suppress(ValueError, RecursionError):
            yield from tokens_in_storage(json.loads(value), name)
    elif isinstance(value, str):
        named = CREDENTIAL_NAME.search(name) or _STORED_NAME.search(name)
        if named or (_OPAQUE.fullmatch(value) and not _IDENTIFIER.fullmatch(value)):
            yield value.removeprefix("Bearer ")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from tokens_in_storage(item, name if key in _WRAPPERS else key)
    elif isinstance(value, list):
        for item in value:
            yield from tokens_in_storage(item, name)
