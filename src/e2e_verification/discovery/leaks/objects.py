"""What a scan learns about the object that holds a private text: its ids and its addresses."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from e2e_verification.checks.private.texts import PrivateText
from e2e_verification.discovery.crawl.links import links_in_element, parsed_page
from e2e_verification.discovery.crawl.parameters import is_an_id, json_of
from e2e_verification.discovery.crawl.surfaces import Cell
from e2e_verification.discovery.openapi.spec import Node
from e2e_verification.documents.values import Json, as_text
from e2e_verification.drivers.urls import ID_SEGMENT

MOST_IDS = 4  # Beside those that were given.
_MOST_HOLDERS, _MOST_URLS, _MOST_LINKS_IN_A_ROW = 3, 40, 12
_OWN_ID = ("id", "pk", "uuid", "_id", "slug", "number")


@dataclass
class SoughtObject:
    """An object with the texts that only it holds."""

    texts: list[PrivateText]
    named: dict[str, str]  # Its ids and its parents', by the names that the profile gives them.
    given: list[str]  # Its own ids, as far as the profile gives them.
    found: dict[str, int] = field(default_factory=dict)  # Those beside its texts, and how often each stood there.
    holders: list[Node] = field(default_factory=list)  # It, as JSON answers give it.
    urls: dict[str, None] = field(default_factory=dict)  # The links that stood beside its texts.

    @property
    def ids(self) -> list[str]:
        likeliest = sorted((each for each in self.found if each not in self.given), key=lambda it: -self.found[it])
        return [*self.given, *likeliest[: 1 if self.given else MOST_IDS]]

    def may_see_something(self, role: str) -> bool:
        """Say whether a role is allowed any of its texts."""
        return any(role in text.allow for text in self.texts)

    def roles_to_try(self, roles: Mapping[str, object]) -> list[str]:
        """Return each role that may not see all of it, and the one that may see most, as the others' control."""
        best = max(roles, key=lambda role: sum(role in text.allow for text in self.texts))
        return [role for role in roles if role == best or not all(role in text.allow for text in self.texts)]

    def is_named_by(self, address: str) -> bool:
        """Say whether one of its ids stands in an address."""
        parts = urlsplit(address)
        values = {*re.split("[/.]", unquote(parts.path)), *(value for _, value in parse_qsl(parts.query))}
        return not values.isdisjoint(self.ids) or not {*unquote(parts.path).split("/")}.isdisjoint(self.ids)

    def learn_from(self, cell: Cell, url: str) -> None:
        """Note what stands beside its texts in an answer."""
        if (document := json_of(cell)) is not None:
            self.learn_from_json(document)
        elif "html" in cell.media_type:
            self._learn_from_page(cell.text, url)

    def learn_from_json(self, document: Json) -> None:
        """Note the objects of a document that hold its texts."""
        for holder in self._holders_in(document, None):
            if holder not in self.holders and len(self.holders) < _MOST_HOLDERS:
                self.holders.append(holder)
            for key, value in holder.items():
                if (key in _OWN_ID or is_an_id(key)) and isinstance(value, int | str) and type(value) is not bool:
                    self._note_id(as_text(value), 2 if key in _OWN_ID else 1)

    def _holders_in(self, value: Json, holder: Node | None) -> Iterator[Node]:
        """Yield, for each value that has one of its texts, the innermost object around it that has an id."""
        if isinstance(value, dict):
            inner = value if holder is None or not value.keys().isdisjoint(_OWN_ID) else holder
            for each in value.values():
                yield from self._holders_in(each, inner)
        elif isinstance(value, list):
            for each in value:
                yield from self._holders_in(each, None if holder and not holder.keys() & {*_OWN_ID} else holder)
        elif holder and isinstance(value, str) and self._is_in(value):
            yield holder

    def _is_in(self, value: str) -> bool:
        return any(text.is_in(value) for text in self.texts)

    def _learn_from_page(self, html: str, url: str) -> None:
        for element in parsed_page(html).iter("*"):
            if not self._is_in(" ".join(filter(None, (element.text, *(child.tail for child in element))))):
                continue
            around = [element, *element.iterancestors()]
            own, beside = (
                next((links_in_element(each, url) for each in around if each.tag in tags), [])
                for tags in (("a",), ("tr", "li", "article"))
            )
            for each in (*own, *(beside if len(beside) <= _MOST_LINKS_IN_A_ROW else ())):
                if len(self.urls) < _MOST_URLS and not each.acts:
                    self.urls[each.url] = None
            for each in own or beside[:1]:
                segments = [it for it in urlsplit(each.url).path.split("/") if len(it) < 200]
                for segment in [*filter(ID_SEGMENT.fullmatch, segments)][-1:]:
                    self._note_id(segment, 2)

    def _note_id(self, value: str, weight: int) -> None:
        if 0 < len(value) < 200 and value.isprintable() and value not in (".", ".."):
            self.found[value] = self.found.get(value, 0) + weight


def search_term(text: str) -> str:
    """Return the first half of a text. The whole would be an echo, and a search may know only whole words."""
    half = (len(text) + 1) // 2
    word = re.match(r"[^\W_]*", text[half:]) if text[half - 1].isalnum() else None
    longer = text[: half + (word.end() if word else 0)]
    return (longer if any(map(str.isalnum, text[len(longer) :])) else text[:half]).strip()
