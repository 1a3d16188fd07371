"""Text as a person reads it: whatever its escapes, its inline markup, its Unicode form and its white space."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Literal
from unicodedata import normalize
from urllib.parse import unquote

from e2e_verification.documents.parse.markup import unescape
from e2e_verification.documents.values import Json, map_texts

_JSON_ESCAPES = re.compile(r"""\\(?:u([0-9a-fA-F]{4})|(["\\/'])|[nrt])""")
_TAG = re.compile(r"<[/!a-zA-Z][^<>]*>")
_TAG_BETWEEN_WORDS = re.compile(r"</?(?:br|p|div|li|d[dt]|t[dhr]|h[1-6r]|option)\b[^<>]*>", re.IGNORECASE)
_WRITTEN_TAG = re.compile(r"(?<!\(\?)(?<!\(\?P)</?[a-zA-Z][a-zA-Z0-9-]*(?![\w@.:+-])")  # No address, no named group.
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_CHANGE = r"<(?:{tag}\b|span\b[^<>]{{0,200}}?class=[^<>]{{0,200}}?\b(?:{classes}))[^<>]*+>[^<]*+</(?:{tag}|span)>"
_REMOVED = re.compile(_CHANGE.format(tag="del", classes="del|remov"))
_ADDED = re.compile(_CHANGE.format(tag="ins", classes="ins|add"))
_INNER_SPACE = re.compile(r"(?<=\S)\s+(?=\S)")


def reads_in(needle: str, text: str, *, as_markup: bool = False) -> bool:
    """Return whether the needle is in any reading of the text."""
    if needle in text:
        return True
    wanted = {needle, _INNER_SPACE.sub(" ", _normal(needle, "NFKC"))} - {""}
    return any(each in reading for reading in readings(text, as_markup=as_markup) for each in wanted)


def readings(text: str, *, as_markup: bool = False) -> Iterator[str]:
    """Yield the text, and what else it may be read as. With `as_markup`, tags and entities stay as they are."""
    for plain in dict.fromkeys(_unescaped(text, as_markup)):
        forms = dict.fromkeys((plain, _normal(plain, "NFC"), _normal(plain, "NFKC")))
        yield from dict.fromkeys((*forms, *(" ".join(form.split()) for form in forms)))


def rough_readings(text: str) -> Iterator[str]:
    """Yield a text with all escapes undone, with its tags and without. Each ASCII word of any reading is in one."""
    for source in dict.fromkeys((text, _as_utf8(text))):
        plain = _json_unescaped(unquote(source) if "%" in source else source)
        for each in {source, *map(unescape, {plain, _TAG.sub("", plain)})}:
            yield _normal(each, "NFKC").casefold()


def sides_of_a_comparison(markup: str) -> Iterator[str]:
    """Yield the newer and the older text of a page that shows the changes between two revisions, if it is one."""
    for other_side in (_REMOVED, _ADDED):
        side, changes = other_side.subn("", markup)
        if changes:
            yield side


def plain_form(text: str) -> str:
    """Return a text without what a reader would not tell apart: its case, its Unicode form and its white space."""
    return " ".join(_normal(text, "NFKC").casefold().split())


def composed(value: Json) -> Json:
    """Return a value with its texts in one Unicode form."""
    return map_texts(value, partial(normalize, "NFC"))


def is_markup(needle: str) -> bool:
    """Return whether a needle holds an HTML tag. Looking for one asks whether the target escapes it."""
    return _WRITTEN_TAG.search(needle) is not None


def shows_no_loss(text: str) -> bool:
    """Return whether a text that was decoded elsewhere lacks the marks of bytes that are no text in its encoding."""
    return "\ufffd" not in text and "\0" not in text


def _unescaped(text: str, as_markup: bool) -> Iterator[str]:
    for source in dict.fromkeys((text, _as_utf8(text), _json_unescaped(text))):
        yield source
        if not as_markup:
            yield unescape(source)
            yield unescape(_TAG.sub("", _TAG_BETWEEN_WORDS.sub(" ", source)))


def _as_utf8(text: str) -> str:
    # Many servers call every body ISO-8859-1.
    try:
        return text.encode("cp1252").decode()
    except UnicodeError:
        return text


def _json_unescaped(text: str) -> str:
    if "\\" not in text:
        return text
    halves = _JSON_ESCAPES.sub(lambda found: chr(int(found[1], 16)) if found[1] else found[2] or " ", text)
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _normal(text: str, form: Literal["NFC", "NFKC"]) -> str:
    return text if text.isascii() else normalize(form, _INVISIBLE.sub("", text))
