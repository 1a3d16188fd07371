"""Keeps our own `${names}` apart from foreign text until that text has been decoded and made literal."""

import re
import secrets
from collections.abc import Callable

from e2e_verification.documents.marker import follows_from_marker
from e2e_verification.documents.values import literal

VARIABLE_PREFIX = "E2E_IMPORTED_"  # So that no file can have a check send a variable that was set for something else.
# It comes through the parsers of URLs, forms and JSON as it is, and no file can hold it.
_MARK = f"x{secrets.token_hex(8)}x"
PENDING = re.compile(rf"{_MARK}([0-9a-f]+)x")
_DOLLAR = f"${{env:{VARIABLE_PREFIX}DOLLAR_SIGN:-$}}"  # A plain `$` before `${name}` would make that text.


def pending(name: str) -> str:
    """Return the text that will be written as `${name}`."""
    return f"{_MARK}{name.encode().hex()}x"


def pending_variable(name: str) -> str:
    """Return the text that stands for an environment variable, which is named after a foreign name."""
    return pending(f"env:{variable_for(name)}")


def is_made_up(text: str) -> bool:
    """Return whether a text is nothing but a built-in value, which is new for each probe."""
    found = PENDING.fullmatch(text)
    return bool(found and follows_from_marker(bytes.fromhex(found[1]).decode()))


def variable_for(name: str) -> str:
    """Return the environment variable for a foreign name: E2E_IMPORTED_BASE_URL for `baseUrl`."""
    words = re.findall(r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*|\d+", name[:60])
    return VARIABLE_PREFIX + ("_".join(words).upper() or "VALUE")


def with_names(text: str, written: Callable[[str], str], foreign: Callable[[str], str] = str) -> str:
    """Return a text with each pending name as `written` has it, and the text between them as `foreign` has it."""
    parts = PENDING.split(text)
    return "".join(written(bytes.fromhex(part).decode()) if at % 2 else foreign(part) for at, part in enumerate(parts))


def as_written(text: str) -> str:
    """Return a text for a document, in which only the pending names are substitutions."""
    guarded = text.replace(f"${_MARK}", pending(_DOLLAR[2:-1]) + _MARK)
    return with_names(guarded, lambda name: f"${{{name}}}", literal)


def as_shown(text: str) -> str:
    """Return a text for people, or for a route, with each pending name as `{name}`."""
    return with_names(
        text, lambda name: "{" + re.sub(rf"^env:{VARIABLE_PREFIX[:-1]}(?:_(?!\d))?", "", name).lower() + "}"
    )
