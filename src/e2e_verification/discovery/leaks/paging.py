"""Finds the next page of a list, in JSON or in HTML."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode

import httpx

from e2e_verification.checks.cleanup.listing import sign_of_more
from e2e_verification.discovery.crawl.links import Link, joined, links_in_page
from e2e_verification.discovery.crawl.parameters import json_of
from e2e_verification.discovery.crawl.surfaces import Cell
from e2e_verification.documents.values import Json, Leaf, as_text, leaves_of
from e2e_verification.drivers.acting_addresses import is_action
from e2e_verification.drivers.http.links import next_link
from e2e_verification.expect.observation import Observation

_NUMBER = r"p|pg|page(?:[_-]?(?:no|num|number|index))?|page\[number\]"
_OFFSET = r"\$?(?:offset|start|skip|from)|page\[offset\]"
_CURSOR = r"cursor|after|starting_after|page_?token|continuation"
PAGING = re.compile(rf"{_NUMBER}|{_OFFSET}|{_CURSOR}|limit|per_?page|page_?size|size|count|take|before", re.IGNORECASE)
_PAGING_LINK = re.compile(rf"""[?&;](?:{_NUMBER}|{_OFFSET})=\d|rel=["']?next""", re.IGNORECASE)
_NEXT_TAG = re.compile(r"""<(?:a|link)\b[^<>]*\brel=["']?next\b[^<>]*>""", re.IGNORECASE)


@dataclass(frozen=True)
class ListPage:
    """One page of a list, as one role got it."""

    url: str
    cell: Cell
    number: int = 1
    items_before: int = 0

    @property
    def items(self) -> list[Json]:
        return _longest_list(json_of(self.cell))

    def next_urls(self, parameters: Iterable[str]) -> list[str]:
        """Return the next page's URL, or some that may be it. `parameters` are those that the list takes."""
        if link := next_link(self.cell.headers):
            urls = [joined(self.url, link)]
        else:
            urls = self._in_page() if "html" in self.cell.media_type else self._in_json([*parameters])
        return [url for url in urls if self._is_harmless(Link(url))]

    def _is_harmless(self, link: Link) -> bool:
        # A cursor may look like anything, and the list itself was harmless.
        (path, _, query), (own_path, _, own_query) = link.url.partition("?"), self.url.partition("?")
        pairs, known = parse_qsl(query, keep_blank_values=True), parse_qsl(own_query)
        new = urlencode([pair for pair in pairs if not (PAGING.fullmatch(pair[0]) or pair in known)])
        address = "" if path == own_path else path.split("/", 3)[-1]
        return not (link.acts or is_action(f"/{address}?{new}", link.label))

    def _in_page(self) -> list[str]:
        html, (own_path, _, own_query) = self.cell.text, self.url.partition("?")
        if not _PAGING_LINK.search(html):
            return []
        if tag := _NEXT_TAG.search(html):
            return [it.url for it in links_in_page(re.sub("^<link", "<a", tag[0]), self.url) if self._is_harmless(it)]
        here = _place_in_list(own_query)
        links = (link.url.partition("?") for link in links_in_page(html, self.url) if self._is_harmless(link))
        beside = {_place_in_list(query): f"{path}?{query}" for path, _, query in reversed([*links]) if path == own_path}
        later = {place: url for place, url in beside.items() if place > here}
        return [later[min(later)]] if later else []

    def _in_json(self, parameters: list[str]) -> list[str]:
        seen = Observation(self.cell.text if "json" in self.cell.media_type else "", headers=self.cell.headers)
        try:
            items = _longest_list(seen.json)
        except ValueError:
            return []
        if not items:
            return []
        url, around = httpx.URL(self.url), _fields_around(seen.json, items)
        for leaf in around:
            if "next" in leaf.name.lower() and as_text(leaf.value).startswith(("http://", "https://", "/", "?")):
                return [joined(self.url, as_text(leaf.value))]
        total = self.items_before + len(items)
        if not sign_of_more(seen, [*url.params.items()], items, pages=self.number, total=total):
            is_guessed = self.number > 1 and len(items) * self.number == total  # It is as full as the others.
            if not is_guessed:
                return []
        cursors = (
            each.value
            for each in around
            if re.search("(?i)(next|end).*(cursor|token)|^(cursor|next|after)$", each.name)
        )
        cursor = next((each for each in cursors if each and isinstance(each, str)), None)
        ways = (
            [(_CURSOR, "cursor", cursor)]
            if cursor
            else [(_NUMBER, "page", self.number + 1), (_OFFSET, "offset", total)]
        )
        named = [*url.params, *parameters, *(leaf.name for leaf in around if not cursor)]
        known = [(name, value) for name in named for kind, _, value in ways if re.fullmatch(kind, name, re.IGNORECASE)]
        return [str(url.copy_set_param(name, value)) for name, value in known[:1] or [way[1:] for way in ways]]


def _place_in_list(query: str) -> int:
    numbers = (value for name, value in parse_qsl(query) if re.fullmatch(f"{_NUMBER}|{_OFFSET}", name, re.IGNORECASE))
    return next((int(each) for each in numbers if each.isdecimal() and len(each) < 10), 0)


def _longest_list(document: Json, depth: int = 3) -> list[Json]:
    if isinstance(document, dict) and depth and "id" not in document:
        return max((_longest_list(each, depth - 1) for each in document.values()), key=len, default=[])
    return document if isinstance(document, list) else []


def _fields_around(document: Json, items: list[Json]) -> list[Leaf]:
    """Return the fields of an envelope. `next: {href: ...}` counts as a field `next`."""

    def emptied(value: Json) -> Json:
        if isinstance(value, dict):
            return value.get("href") or {key: emptied(each) for key, each in value.items()}
        return None if value == items else value

    return list(leaves_of(emptied(document)))
