"""`${name}` in documents: one pass, typed when whole, escaped for where it lands."""

import re
from collections.abc import Callable, Iterator
from typing import TypeAlias
from urllib.parse import quote

from e2e_verification.documents.values import Json, as_text

# Gives the value of a name such as `role` or `env:HOME:-/`, or raises Unresolved.
Lookup: TypeAlias = Callable[[str], Json]

PLACEHOLDER = re.compile(r"\$\$\{|\$\{([^{}]*)\}")
_ADDRESS = re.compile(r"api_base|web_base|stub\..+\.url")


class Unresolved(Exception):
    """A name has no value now: an unset variable, or a capture that was never made."""


def render(value: Json, lookup: Lookup) -> Json:
    if isinstance(value, str):
        whole = PLACEHOLDER.fullmatch(value)
        return lookup(whole[1]) if whole and whole[1] is not None else render_text(value, lookup)
    if isinstance(value, list):
        return [render(item, lookup) for item in value]
    if isinstance(value, dict):
        return {render_text(key, lookup): render(item, lookup) for key, item in value.items()}
    return value


def render_text(text: str, lookup: Lookup, escape: Callable[[str], str] = str) -> str:
    if "${" not in text:
        return text
    return PLACEHOLDER.sub(lambda found: "${" if found[1] is None else escape(as_text(lookup(found[1]))), text)


def render_url(text: str, lookup: Lookup) -> str:
    """Values are percent-encoded, but for a base or a stub's address at the start."""
    first = PLACEHOLDER.match(text)
    if first and first[1] and _ADDRESS.fullmatch(first[1]):
        return as_text(lookup(first[1])) + render_text(text[first.end() :], lookup, _url_part)
    return render_text(text, lookup, _url_part)


def _url_part(value: str) -> str:
    # `/orders/${id}` must never turn into the collection or its parent.
    if value in (".", ".."):
        raise Unresolved(f"the value {value!r} cannot stand in a URL")
    return quote(value, safe="")


def literal(text: str) -> str:
    """Text from elsewhere, made safe to put into a document: a `${` in it stays as it is."""
    return text.replace("${", "$${")


def names_in(value: Json) -> Iterator[str]:
    """Every name that a value refers to, in keys too."""
    if isinstance(value, str):
        yield from (found[1] for found in PLACEHOLDER.finditer(value) if found[1] is not None)
    elif isinstance(value, list):
        for item in value:
            yield from names_in(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from names_in(key)
            yield from names_in(item)
