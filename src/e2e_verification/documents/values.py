"""JSON values with exact decimals, and `${name}` in them: one pass, typed when whole, escaped for where it lands."""

import re
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from typing import NamedTuple, TypeAlias, cast
from urllib.parse import quote

import simplejson

Json: TypeAlias = "bool | int | Decimal | str | list[Json] | dict[str, Json] | None"
# Gives the value of a name such as `role` or `env:HOME:-/`, or raises Unresolved.
Lookup: TypeAlias = Callable[[str], Json]
Bindings: TypeAlias = Mapping[str, Json]  # One entry of `for_each`.
PLACEHOLDER = re.compile(r"\$\$\{|\$\{([^{}]*)\}")
VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.]*")
_ADDRESS = re.compile(r"https?://|/", re.IGNORECASE)


def parse_json(text: str) -> Json:
    """Parse JSON, keeping every digit. Raises ValueError for anything else."""
    try:
        return cast(Json, _DECODER.decode(text))
    except RecursionError:
        raise ValueError("JSON is nested too deeply") from None
    except ArithmeticError:
        raise ValueError("a number in the JSON is out of range") from None


def json_or(text: str, otherwise: Json = None) -> Json:
    """Return the JSON value of a text, or `otherwise` if it is no JSON."""
    try:
        return parse_json(text)
    except ValueError:
        return otherwise


def _unambiguous(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    # Clients differ on which of two values counts, and a check must not pass on the one that it happened to get.
    mapping = dict(pairs)
    if len(mapping) < len(pairs) and (keys := [key for key, value in pairs if mapping[key] != value]):
        raise ValueError(f"the key {dump_json(keys[0])} stands twice, with different values")
    return mapping


_DECODER = simplejson.JSONDecoder(parse_float=Decimal, object_pairs_hook=_unambiguous)


def dump_json(value: Json, *, indent: int | None = None) -> str:
    """Return a value as JSON, with every digit."""
    return simplejson.dumps(value, ensure_ascii=False, indent=indent, use_decimal=True)


def as_text(value: Json) -> str:
    """Return a value as it reads inside a longer text."""
    return value if isinstance(value, str) else dump_json(value)


class Unresolved(Exception):
    """A name has no value now: an unset variable, or a capture that was never made."""


def render(value: Json, lookup: Lookup) -> Json:
    """Return a value with its substitutions made. A text that is one placeholder keeps that value's type."""
    if isinstance(value, str):
        whole = PLACEHOLDER.fullmatch(value)
        return lookup(whole[1]) if whole and whole[1] is not None else render_text(value, lookup)
    if isinstance(value, list):
        return [render(item, lookup) for item in value]
    if isinstance(value, dict):
        return {render_text(key, lookup): render(item, lookup) for key, item in value.items()}
    return value


def render_text(text: str, lookup: Lookup, escape: Callable[[str], str] = str) -> str:
    """Return a text with its substitutions made, each through `escape`."""
    if "${" not in text:
        return text
    return PLACEHOLDER.sub(lambda found: "${" if found[1] is None else escape(as_text(lookup(found[1]))), text)


def render_url(text: str, lookup: Lookup) -> str:
    """Return a URL with its values percent-encoded, but for an address at the start: a URL, or a path from `/`."""
    first = PLACEHOLDER.match(text)
    if first and first[1] and _ADDRESS.match(start := as_text(lookup(first[1]))):
        return start + render_text(text[first.end() :], lookup, _url_part)
    return render_text(text, lookup, _url_part)


def _url_part(value: str) -> str:
    # `/orders/${id}` must never turn into the collection or its parent.
    if value in (".", ".."):
        raise Unresolved(f"the value {value!r} cannot stand in a URL")
    return quote(value, safe="")


def literal(text: str) -> str:
    """Return text from elsewhere, made safe to put into a document: a `${` in it stays as it is."""
    return text.replace("${", "$${")


def fill(text: str, bindings: Bindings) -> str:
    """Put in the `for_each` values, and leave every other name as it was written."""
    if not bindings:
        return text
    return PLACEHOLDER.sub(lambda found: as_text(bindings[found[1]]) if found[1] in bindings else found[0], text)


def names_in(value: object) -> Iterator[str]:
    """Yield every name that a text refers to, or the texts in a list, a mapping or a model, keys included."""
    if isinstance(value, str):
        if "${" in value:
            yield from (found[1] for found in PLACEHOLDER.finditer(value) if found[1] is not None)
    elif isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from names_in(item)
    elif fields := getattr(value, "model_fields_set", None):
        yield from names_in([getattr(value, name) for name in fields])


def texts_in(value: Json) -> Iterator[str]:
    """Yield each text in a value, keys included."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from texts_in(item)


def is_deeper(value: Json, levels: int) -> bool:
    """Return whether anything in a value lies within more than this many lists and objects."""
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return levels < 0 or any(is_deeper(each, levels - 1) for each in inner)


def map_texts(value: Json, change: Callable[[str], str]) -> Json:
    """Return the value with each text in it changed, but for the keys."""
    if isinstance(value, dict):
        return {key: map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


class Leaf(NamedTuple):
    """A single value within a document, with the name of its field and the object that has that field."""

    name: str
    value: Json
    holder: Mapping[str, Json]


def values_named(value: Json, name: str) -> Iterator[Json]:
    """Yield the value of each field of this name, at any depth. `owner.id` is only the `id` of an `owner`."""
    if isinstance(value, dict):
        yield from _values_at(value, name)
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from values_named(inner, name)


def _values_at(value: Json, name: str) -> Iterator[Json]:
    first, _, rest = name.partition(".")
    if isinstance(value, list):
        yield from (found for item in value for found in _values_at(item, name))
    elif isinstance(value, dict) and name in value:
        yield value[name]
    elif isinstance(value, dict) and rest:
        yield from _values_at(value.get(first), rest)


def leaves_of(value: Json, name: str = "", holder: Mapping[str, Json] | None = None) -> Iterator[Leaf]:
    """Yield every value that is neither a list nor an object. The items of a list have the list's name."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves_of(inner, key, value)
    elif isinstance(value, list):
        for item in value:
            yield from leaves_of(item, name, holder)
    else:
        yield Leaf(name, value, holder or {})
