"""What a scan learns about the object that holds a private text: its ids and its addresses."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from urllib.parse import parse_qsl, unquote

from e2e_verification.checks.private.texts import PrivateText
from e2e_verification.checks.private.watch import PrivateWatch
from e2e_verification.discovery.crawl.links import Link, links_in_element, links_in_json, parsed_page
from e2e_verification.discovery.crawl.parameters import is_an_id, json_of
from e2e_verification.discovery.crawl.surfaces import Cell
from e2e_verification.discovery.openapi.spec import Node
from e2e_verification.documents.values import Json

MOST_IDS = 4  # Beside those that were given.
_MOST_HOLDERS, _MOST_URLS, _MOST_LINKS_IN_A_ROW = 3, 40, 12
_OWN_ID = ("id", "pk", "uuid", "_id", "slug", "number")


@dataclass
class SoughtObject:
    """An object with the texts that only it holds."""

    texts: list[PrivateText]
    named: dict[str, str]  # Its ids and its parents', by the names that the profile gives them.
    given: list[str]  # Its own ids, as far as the profile gives them.
    holders: list[Node] = field(default_factory=list)  # It, as JSON answers give it.
    links: dict[str, Link] = field(default_factory=dict)  # By URL: those that stood beside its texts.
    own_urls: dict[str, None] = field(default_factory=dict)  # Those that a text of it labels or heads.
    likely_urls: dict[str, None] = field(default_factory=dict)  # Those that merely show one, as a notice does too.
    _own: Counter[str] = field(default_factory=Counter)  # The ids found beside its texts, and how often.
    _related: Counter[str] = field(default_factory=Counter)  # Those of other objects there, which may be its own.

    @property
    def own_ids(self) -> list[str]:
        found = [each for each, _ in self._own.most_common() if each not in self.given]
        return [*self.given, *found[: 1 if self.given else MOST_IDS]]

    @property
    def ids(self) -> list[str]:
        """Its own ids, and related ones if it has few. An entry of a feed has its own id beside that of its subject."""
        related = [] if self.given else [each for each, _ in self._related.most_common()]
        return list(dict.fromkeys([*self.own_ids, *related]))[: len(self.given) + MOST_IDS]

    def places(self, watch: PrivateWatch) -> list[str]:
        """Return the URLs at which any role has got one of its texts."""
        return [url for text in self.texts for url in watch.places.get(text, ())]

    def may_see_something(self, role: str) -> bool:
        """Say whether a role is allowed any of its texts."""
        return any(role in text.allow for text in self.texts)

    def roles_to_try(self, roles: Mapping[str, object]) -> list[str]:
        """Return each role that may not see all of it, and the one that may see most, as the others' control."""
        best = max(roles, key=lambda role: sum(role in text.allow for text in self.texts))
        return [role for role in roles if role == best or not all(role in text.allow for text in self.texts)]

    def is_named_by(self, address: str) -> bool:
        """Say whether one of its ids stands in an address."""
        path, _, query = unquote(address).partition("?")
        values = {*path.split("/"), *re.split("[/.]", path), *(value for _, value in parse_qsl(query))}
        return not values.isdisjoint(self.ids)

    def learn_ids(self, values: Iterable[str], *, are_its_own: bool = True) -> None:
        """Note ids that are its own, or else may be."""
        (self._own if are_its_own else self._related).update(filter(_may_be_an_id, values))

    def learn_from(self, cell: Cell, url: str) -> None:
        """Note what stands beside its texts in an answer."""
        if (document := json_of(cell)) is not None:
            self.learn_from_json(document, url)
        elif "html" in cell.media_type:
            self._learn_from_page(cell.text, url)

    def learn_from_json(self, document: Json, url: str = "") -> None:
        """Note the objects of a document that hold its texts."""
        for holder in self._holders_in(document, None):
            if holder not in self.holders and len(self.holders) < _MOST_HOLDERS:
                self.holders.append(holder)
            values = {key: str(value) for key, value in holder.items() if type(value) in (int, str)}
            self.learn_ids(value for key, value in values.items() if key in _OWN_ID)
            self.learn_ids((value for key, value in values.items() if is_an_id(key)), are_its_own=False)
            self._note_links(links_in_json(holder, url, depth=2) if url else ())
            self.own_urls |= {url: None} if url and holder is document else {}

    def _note_links(self, links: Iterable[Link]) -> None:
        self.links |= {link.url: link for link in islice(links, max(0, _MOST_URLS - len(self.links)))}

    def _holders_in(self, value: Json, holder: Node | None) -> Iterator[Node]:
        """Yield, for each value that has one of its texts, the innermost object around it that has an id."""
        if isinstance(value, dict):
            inner = value if holder is None or not value.keys().isdisjoint(_OWN_ID) else holder
            for each in value.values():
                yield from self._holders_in(each, inner)
        elif isinstance(value, list):
            for each in value:
                yield from self._holders_in(each, None if holder and not holder.keys() & {*_OWN_ID} else holder)
        elif holder and isinstance(value, str) and self.is_in(value):
            yield holder

    def is_in(self, value: str) -> bool:
        """Say whether a value holds one of its texts."""
        return any(text.is_in(value) for text in self.texts)

    def _learn_from_page(self, html: str, url: str) -> None:
        for element in parsed_page(html).iter("*"):
            if not self.is_in(
                " ".join(filter(None, (element.text, element.get("value"), *(it.tail for it in element))))
            ):
                continue
            around = [element, *element.iterancestors()]
            own, beside = (
                next((links_in_element(each, url) for each in around if each.tag in tags), [])
                for tags in (("a",), ("tr", "li", "article"))
            )
            self._note_links([*own, *(beside if len(beside) <= _MOST_LINKS_IN_A_ROW else ())])
            if any(each.tag in ("title", "h1") for each in around):
                known, place = self.own_urls, url
            else:
                known, place = self.own_urls if own else self.likely_urls, next((it.url for it in own or beside), url)
            known |= {place: None} if len(known) < _MOST_URLS else {}


def _may_be_an_id(value: str) -> bool:
    return 0 < len(value) < 200 and value.isprintable() and value not in (".", "..")


def search_term(text: str) -> str:
    """Return the first half of a text. The whole would be an echo, and a search may know only whole words."""
    half = (len(text) + 1) // 2
    word = re.match(r"[^\W_]*", text[half:]) if text[half - 1].isalnum() else None
    longer = text[: half + (word.end() if word else 0)]
    return (longer if any(map(str.isalnum, text[len(longer) :])) else text[:half]).strip()
