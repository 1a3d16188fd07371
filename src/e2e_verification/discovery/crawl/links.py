"""The links in a page or in a JSON answer."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from html import unescape
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from bs4.filter import SoupStrainer

from e2e_verification.documents.values import Json

_MOST_LINKS = 2000
_SHELL_CHARACTERS = 100
_CHARACTERS_BESIDE_MENUS = 30  # A server that draws the menus usually draws the rest too, however short it is.
_TEXT_BETWEEN_TAGS = re.compile(r">([^<>]{4,200})<")
_LINKING = ("a", "area", "button")
_SCRIPT_FILE = re.compile(r"""<script\b[^<>]*\bsrc=["']?([^"'\s<>]+)""", re.IGNORECASE)
_ADDRESSES = ("href", "data-href", "routerlink")
# Frameworks turn a link with one of these into a write, or ask before they follow it.
_ACTING = re.compile(r"data-(?:turbo-)?(?:method|confirm)|(?:data-)?hx-(?:post|put|patch|delete|confirm)")


@dataclass(frozen=True, slots=True)
class Link:
    """A link found on a page or in an API response."""

    url: str
    label: str = ""
    acts: bool = False


def links_in_page(html: str, url: str) -> list[Link]:
    """Return the links of an HTML page."""
    soup = BeautifulSoup(html, "html.parser", parse_only=SoupStrainer(["base", *_LINKING]))
    base = soup.select_one("base[href]")
    start = _joined(url, str(base["href"])) if base else url
    tags = [tag for tag in soup.find_all(_LINKING, limit=_MOST_LINKS) if isinstance(tag, Tag)]
    return [
        Link(_joined(start, written), tag.get_text(" ", strip=True) or str(tag.get("aria-label") or ""), _acts(tag))
        for tag in tags
        if (written := next((str(tag[key]).strip() for key in _ADDRESSES if tag.get(key)), ""))
    ]


def _acts(tag: Tag) -> bool:
    return any(map(_ACTING.fullmatch, tag.attrs)) or "confirm(" in str(tag.get("onclick") or "")


def is_shell(html: str) -> bool:
    """Say whether a document is next to empty, but for its menus, and leaves the rest to a script."""
    if "<script" not in html.lower():
        return False
    soup = BeautifulSoup(html, "html.parser")
    most = _SHELL_CHARACTERS if soup.a is None else _CHARACTERS_BESIDE_MENUS
    for unseen in soup.select("title, noscript, nav, header, footer, aside"):
        unseen.extract()
    return soup.a is None and len(soup.get_text(" ", strip=True)) < most


def scripts_of(html: str) -> str:
    """Return what tells one single-page application from another: the script files that its document loads."""
    return " ".join(_SCRIPT_FILE.findall(html))


def texts_in(html: str) -> set[str]:
    """Return the texts of an HTML page, roughly and many times quicker than a parser."""
    return {unescape(text).strip() for text in _TEXT_BETWEEN_TAGS.findall(html)} - {""}


def links_in_json(answer: Json, base: str, name: str = "", depth: int = 4) -> Iterator[Link]:
    """Yield the addresses that a JSON response links to."""
    if isinstance(answer, str) and answer.startswith(("http://", "https://", "/")) and "{" not in answer:
        yield Link(_joined(base, answer), name)
    elif isinstance(answer, dict) and depth:
        for key, value in answer.items():
            yield from links_in_json(value, base, name if key == "href" else key, depth - 1)
    elif isinstance(answer, list) and depth:
        for value in answer[:20]:
            yield from links_in_json(value, base, name, depth - 1)


def _joined(start: str, written: str) -> str:
    with suppress(ValueError):
        return urljoin(start, written)
    return ""
