"""The links in a page or in a JSON answer."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from urllib.parse import urlencode, urljoin, urlsplit

from lxml import etree

from e2e_verification.documents.parse.markup import parse_markup, unescape
from e2e_verification.documents.values import Json, json_or

_MOST_LINKS = 2000
_SHELL_CHARACTERS = 100
_CHARACTERS_BESIDE_MENUS = 30  # A server that draws the menus usually draws the rest too, however short it is.
_TEXT_BETWEEN_TAGS = re.compile(r">([^<>]{4,200})<")
_LINKING = ("a", "area", "button")
_SCRIPT_FILE = re.compile(r"""<script\b[^<>]*\bsrc=["']?([^"'\s<>]+)""", re.IGNORECASE)
SEARCH_PARAMETER = re.compile(r"(?i)[qs]|kw|.*(?:search|query|keyword|term)s?\]?|text|filter|find|name|title")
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
    page = parsed_page(html)
    start = next((joined(url, str(each.get("href"))) for each in page.iter("base") if each.get("href")), url)
    links = links_in_element(page, start)
    links += filter(None, (_search_of(form, start, url) for form in islice(page.iter("form"), _MOST_LINKS)))
    shown = {link.url for link in links}
    return [*links, *(link for link in _embedded_links(html, start) if link.url not in shown)]


def parsed_page(html: str) -> etree._Element:
    """Parse a page. A crawl reads thousands, and BeautifulSoup would take twenty times as long."""
    page = etree.fromstring(html.encode(errors="replace"), etree.HTMLParser(encoding="utf-8", huge_tree=True))
    return etree.Element("html") if page is None else page


def links_in_element(element: etree._Element, start: str) -> list[Link]:
    """Return the links that an element is or holds. `start` is the URL that they are relative to."""
    return [
        Link(joined(start, written), _text_of(tag) or tag.get("aria-label") or "", _acts(tag))
        for tag in islice(element.iter(*_LINKING), _MOST_LINKS)
        if (written := next((value.strip() for key in _ADDRESSES if (value := tag.get(key))), ""))
    ]


def _text_of(element: etree._Element) -> str:
    return " ".join(" ".join(element.itertext()).split())


def _search_of(form: etree._Element, start: str, url: str) -> Link | None:
    """Return the address of a GET form that asks for a text, with that text left empty."""
    fields = [
        (each.get("type", "text").lower(), each.get("name", ""), each.get("value", "")) for each in form.iter("input")
    ]
    names = [name for kind, name, _ in fields if name and kind in ("search", "text")]
    # A form that a script sends has no method either, and may be a login or a write.
    is_no_search = any(kind in ("password", "file") for kind, _, _ in fields) or form.find(".//textarea") is not None
    is_empty = not any(value for _, name, value in fields if name in names)  # Else it is a setting.
    is_no_search |= not (len(names) == 1 and is_empty) and not any(map(SEARCH_PARAMETER.fullmatch, names))
    if is_no_search or form.get("method", "get").lower() != "get":
        return None
    hidden = [(name, value) for kind, name, value in fields if kind == "hidden" and name and value]
    place = re.split("[?#]", joined(start, action) if (action := form.get("action")) else url)[0]
    labels = [*map(_text_of, form.iter("button")), *(value for kind, _, value in fields if kind == "submit")]
    return Link(
        f"{place}?{urlencode([*hidden, *((name, '') for name in names)])}", "".join(labels[:1]), _acts(form), True
    )


def _embedded_links(html: str, start: str) -> Iterator[Link]:
    for found in islice(_EMBEDDED.finditer(html.replace("&quot;", '"').replace("&#34;", '"')), _MOST_LINKS):
        if isinstance(address := json_or(found["address"]), str) and "{" not in address:
            yield Link(joined(start, unescape(address)), "" if found["key"] in _PLAIN_KEYS else found["key"] or "")


def _acts(tag: etree._Element) -> bool:
    return any(map(_ACTING.fullmatch, tag.keys())) or "confirm(" in tag.get("onclick", "")


def is_shell(html: str) -> bool:
    """Say whether a document is next to empty, but for its menus, and leaves the rest to a script."""
    if "<script" not in html.lower():
        return False
    soup = parse_markup(html)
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
        yield Link(joined(base, answer), name)
    elif isinstance(answer, dict) and depth:
        for key, value in answer.items():
            yield from links_in_json(value, base, name if key == "href" else key, depth - 1)
    elif isinstance(answer, list) and depth:
        for value in answer[:20]:
            yield from links_in_json(value, base, name, depth - 1)


@lru_cache(maxsize=1024)  # Each role gets much the same links on a page.
def joined(start: str, written: str) -> str:
    """Return the URL that a link stands for; empty if it is none."""
    with suppress(ValueError):
        return urlsplit(urljoin(start, written)).geturl()
    return ""
