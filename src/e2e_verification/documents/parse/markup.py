"""HTML from a target. Python's parser raises an error for some texts that every browser shows."""

import html
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bs4 import BeautifulSoup

_ENDLESS_REFERENCE = re.compile(r"&#[0-9]{100,}")  # `int` refuses a number of some thousand digits.
_REPLACEMENT_CHARACTER = "&#65533"
_MARKED_SECTION = re.compile(r"<!\[(?!CDATA\[)")


def parse_markup(markup: str) -> "BeautifulSoup":
    """Return the tree of any text."""
    from bs4 import BeautifulSoup, ParserRejectedMarkup

    markup = _ENDLESS_REFERENCE.sub(_REPLACEMENT_CHARACTER, markup)
    try:
        return BeautifulSoup(markup, "html.parser")
    except ParserRejectedMarkup:  # A section such as `<![x]>`, which a browser takes for a comment.
        return BeautifulSoup(_MARKED_SECTION.sub("<! [", markup), "html.parser")


def unescape(text: str) -> str:
    """Return any text with its character references replaced."""
    return html.unescape(_ENDLESS_REFERENCE.sub(_REPLACEMENT_CHARACTER, text)) if "&" in text else text
