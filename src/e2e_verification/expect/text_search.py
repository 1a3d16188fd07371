"""Looks for a text in answers, however they escape it."""

from collections.abc import Iterable
from urllib.parse import unquote

from e2e_verification.documents.models.checks import Denied
from e2e_verification.documents.values import Lookup, render_text
from e2e_verification.expect.reading import reads_in


def contains_text(needle: str, texts: Iterable[str]) -> bool:
    """Return whether a person would read the text in any of these, or it is there escaped for a URL."""
    texts = list(texts)  # The quick search goes through all of them first.
    return any(needle in text or needle in unquote(text) for text in texts) or any(
        reads_in(needle, text) for text in texts
    )


def refusal_text_in(denied: Denied, text: str, lookup: Lookup) -> str | None:
    """Return the first entry of `denied.text` that the text holds."""
    return next((each for each in denied.text if contains_text(render_text(each, lookup), [text])), None)
