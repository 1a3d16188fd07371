"""The links in a page or in a JSON answer."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from html import unescape
from itertools import islice
from urllib.parse import urlencode, urljoin

from bs4 import BeautifulSoup, Tag
from bs4.filter import SoupStrainer

from e2e_verification.documents.values import Json, json_or

_MOST_LINKS = 2000
_SHELL_CHARACTERS = 100
_CHARACTERS_BESIDE_MENUS = 30  # A server that draws the menus usually draws the rest too, however short it is.
_TEXT_BETWEEN_TAGS = re.compile(r">([^<>]{4,200})<")
_LINKING = ("a", "area", "button")
_SCRIPT_FILE = re.compile(r"""<script\b[^<>]*\bsrc=["']?([^"'\s<>]+)""", re.IGNORECASE)
SEARCH_PARAMETER = re.compile(r"(?i)[qs]|kw|.*(?:search|query|keyword|term)s?\]?|text|filter|find|name|title")
_GET_FORMS = "form:not([method]), form[method=get i]"
_TEXT_FIELDS = "input[name]:is([type=search i], [type=text i], :not([type]))"
_EMBEDDED = re.compile(
    r"""(?:"(?P<key>\w{1,40})"\s{0,3}:|[\[,])\s{0,20}(?P<address>"(?:https?:)?\\?/[^"\s<>]{1,300}")"""
)
_PLAIN_KEYS = ("url", "href", "link", "path")
_ADDRESSES = ("href", "data-href", "routerlink")
# Frameworks turn a link with one of these into a write, or ask before they follow it.
_ACTING = re.compile(r"data-(?:turbo-)?(?:method|confirm)|(?:data-)?hx-(?:post|put|patch|delete|confirm)")


@dataclass(frozen=True, slots=True)
class Link:
    """A link found on a page or in an API response."""

    url: str
    label: str = ""
    acts: bool = False
    is_a_search: bool = False  # It is a form's address, with the fields to type in left empty.


def links_in_page(html: str, url: str) -> list[Link]:
    """Return the links of an HTML page, the addresses of its GET forms, and those in the JSON that it embeds."""
    soup = BeautifulSoup(html, "html.parser", parse_only=SoupStrainer(["base", "form", *_LINKING]))
    base = soup.select_one("base[href]")
    start = _joined(url, str(base["href"])) if base else url
    tags = [tag for tag in soup.find_all(_LINKING, limit=_MOST_LINKS) if isinstance(tag, Tag)]
    links = [
        Link(_joined(start, written), tag.get_text(" ", strip=True) or str(tag.get("aria-label") or ""), _acts(tag))
        for tag in tags
        if (written := next((str(tag[key]).strip() for key in _ADDRESSES if tag.get(key)), ""))
    ]
    links += filter(None, (_search_of(form, start, url) for form in soup.select(_GET_FORMS, limit=_MOST_LINKS)))
    shown = {link.url for link in links}
    return [*links, *(link for link in _embedded_links(html, start) if link.url not in shown)]


def _search_of(form: Tag, start: str, url: str) -> Link | None:
    """Return the address of a form that asks for a text, with that text left empty."""
    names = [str(each["name"]) for each in form.select(_TEXT_FIELDS)]
    # A form that a script sends has no method either, and may be a login or a write.
    if not names or form.select_one("[type=password i], [type=file i], textarea"):
        return None
    hidden = [(str(each["name"]), str(each.get("value") or "")) for each in form.select("input[type=hidden i][name]")]
    query = urlencode([*(pair for pair in hidden if pair[1]), *((name, "") for name in names)])
    place = _joined(start, str(form["action"])) if form.get("action") else url
    button = form.select_one("button, [type=submit i]")
    label = (button.get_text(" ", strip=True) or str(button.get("value") or "")) if button else ""
    is_a_search = len(names) == 1 or any(map(SEARCH_PARAMETER.fullmatch, names))
    return Link(f"{re.split('[?#]', place)[0]}?{query}", label, _acts(form), True) if is_a_search else None


def _embedded_links(html: str, start: str) -> Iterator[Link]:
    for found in islice(_EMBEDDED.finditer(html.replace("&quot;", '"').replace("&#34;", '"')), _MOST_LINKS):
        if isinstance(address := json_or(found["address"]), str) and "{" not in address:
            yield Link(_joined(start, unescape(address)), "" if found["key"] in _PLAIN_KEYS else found["key"] or "")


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
