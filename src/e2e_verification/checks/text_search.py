"""Looks for a text in answers, however they escape it."""

import html
import re
from collections.abc import Iterable
from urllib.parse import unquote

from e2e_verification.documents.models.checks import Denied
from e2e_verification.documents.values import Lookup, render_text

_JSON_ESCAPES = re.compile(r"""\\(?:u([0-9a-fA-F]{4})|(["\\/']))""")


def contains_text(needle: str, texts: Iterable[str]) -> bool:
    """Return whether the text is in any of these, as it stands or escaped for HTML, JSON or a URL."""
    return any(
        needle in text or needle in html.unescape(text) or needle in _json_unescaped(text) or needle in unquote(text)
        for text in texts
    )


def _json_unescaped(text: str) -> str:
    halves = _JSON_ESCAPES.sub(lambda found: found[2] or chr(int(found[1], 16)), text)
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def refusal_text_in(denied: Denied, text: str, lookup: Lookup) -> str | None:
    """Return the first entry of `denied.text` that the text holds."""
    return next((each for each in denied.text if contains_text(render_text(each, lookup), [text])), None)
