"""Drafts the `cleanup` of a new object from the requests that its pages made."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from e2e_verification.discovery.draft.names import json_path
from e2e_verification.discovery.graphql.request_text import on_one_line
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.values import Json, dump_json, json_or, literal
from e2e_verification.drivers.browser.snapshot import route_of
from e2e_verification.drivers.browser.visit import DATA_KINDS, Exchange
from e2e_verification.drivers.target import Target
from e2e_verification.recording.objects import JsonKeys, MadeObject, body_of, id_beside, places_of, value_at
from e2e_verification.recording.recorded import Recording
from e2e_verification.recording.substitutions import Substitutions

Keys = dict[str, Json]

_GONE: Json = [403, 404, 410]  # Many an application does not say whether what a role cannot read is there.
_SETTLE_SECONDS = 2
_LACKS_THE_MARKER: Keys = {"text": {"not": {"contains": "${marker}"}}}


@dataclass
class DraftedCleanup:
    """The parts of a cleanup, and what a person must still do about them."""

    parts: Keys
    gaps: list[str] = field(default_factory=list)  # With any, it is written as a comment.


class CleanupDrafter:
    """Drafts `find`, `verify` and a `remove` by request for one object."""

    def __init__(
        self, made: MadeObject, recording: Recording, texts: Substitutions, target: Target, role: Role
    ) -> None:
        self._made, self._texts, self._target, self._role = made, texts, target, role
        exchanges = list(recording.exchanges)
        later = exchanges[next(index for index, each in enumerate(exchanges) if each is made.write) :]
        self._reads = [each for each in later if each.status == 200 and not (each.ticket or each.mocked)]
        self._pages = [step.after for step in recording.steps[recording.steps.index(made.step) :]]

    def find(self) -> Keys | None:
        """Return a read of a list that has shown the object; at best one that was narrowed to it."""
        found = [each for read in self._reads if read.kind in DATA_KINDS for each in self._finds_by(read)]
        return next((each for each in found if "${marker}" in dump_json({**each, "match": 0})), next(iter(found), None))

    def _finds_by(self, read: Exchange) -> Iterator[Keys]:
        made, answer = self._made, json_or(read.body)
        if made.is_meant_by(read) or not (request := self._request(read)):
            return
        for text in made.texts:
            for place in places_of(text, answer):
                start = 1 + next((index for index, key in enumerate(place) if isinstance(key, int)), -1)
                item = value_at(answer, place[:start])
                if start and (found := id_beside(item, place[start:])) and found[1] == made.id:
                    yield request | {
                        "items": json_path(place[:start]),
                        "match": {json_path(place[start:]): self._texts.text(self._first_text_at(place, text))},
                        "capture": {made.capture: json_path(found[0])},
                        "settle_seconds": _SETTLE_SECONDS,
                    }

    def _first_text_at(self, place: JsonKeys, text: str) -> str:
        """Return what the creation put into a field, which a list may have shown only after a change."""
        sent = body_of(self._made.write)
        return next(
            (each for each in self._made.texts if any(at[-1:] == place[-1:] for at in places_of(each, sent))), text
        )

    def verify_by_id(self) -> Keys | None:
        """Return a read of the object's own address, as the pages made it or as a write to it has it."""
        made = self._made
        showing = (each for each in self._reads if made.is_meant_by(each) and any(it in each.body for it in made.texts))
        # An address that ends with the id is the object's own. Another, such as its history's, may outlast it.
        reads = sorted(showing, key=lambda each: not urlsplit(each.url).path.rstrip("/").endswith(made.id))
        writes = (write for _, write in made.changes if write.kind in DATA_KINDS)
        addresses = (write for write in writes if urlsplit(write.url).path.endswith(f"/{made.id}"))
        if reads and reads[0].operations and (request := self._request(reads[0])):
            return request | {"expect": _LACKS_THE_MARKER}
        own = next((each for each in (*reads, *addresses) if made.is_named_in(urlsplit(each.url).path)), None)
        return self._place(own) | {"expect": {"status": _GONE}} if own else None

    def verify_by_page(self) -> Keys | None:
        """Return a look at a page that has shown the object, and whose address needs no id."""
        made = self._made
        urls = (each.url for each in self._pages if made.texts[0] in each.text and not made.is_named_in(each.url))
        route = next((self._texts.route(url, made.step, []) for url in urls), "")
        if "${marker}" in route:  # Its name is its address.
            return {"route": route, "expect": {"status": _GONE}}
        return {"route": route, "expect": _LACKS_THE_MARKER} if route else None

    def remove_by_request(self) -> Keys | None:
        """Return the recorded deletion, unless it was a form, which needs its page's token."""
        deletion = self._made.deletion
        is_plain = deletion and deletion[1].kind in DATA_KINDS and "form" not in deletion[1].sent_type
        return self._request(deletion[1]) if deletion and is_plain else None

    def guesses(self) -> Keys:
        """Return each part as most REST APIs would have it."""
        made = self._made
        collection = self._place(made.write)
        own = collection | {"path": f"{str(collection['path']).rstrip('/')}/${{{made.capture}}}"}
        place = next(places_of(made.texts[0], body_of(made.write)), ("name",))
        wrapped = next(places_of(made.texts[0], json_or(made.write.body)), ())[:-1]
        find: Keys = {
            "items": json_path((*wrapped, 0)),
            "match": {json_path(place[-1:]): self._texts.text(made.texts[0])},
            "capture": {made.capture: "$.id"},
            "settle_seconds": _SETTLE_SECONDS,
        }
        return {
            "find": collection | find,
            "remove": {"method": "DELETE", **own},
            "verify": own | {"expect": {"status": _GONE}},
        }

    def _request(self, exchange: Exchange) -> Keys | None:
        """Return the keys of a check that sends the same request."""
        body, place = body_of(exchange), self._place(exchange)
        if exchange.operations:
            return self._graphql(exchange, body, place)
        query: dict[str, list[Json]] = {}
        for name, value in self._texts.without_secrets(parse_qsl(urlsplit(exchange.url).query)):
            is_id = value == self._made.id and name in self._made.parents
            query.setdefault(literal(name), []).append(
                f"${{{self._made.capture}}}" if is_id else self._texts.text(value)
            )
        keys: Keys = {"method": exchange.method} if exchange.method != "GET" else {}
        keys |= place
        keys |= {"query": {name: each if each[1:] else each[0] for name, each in query.items()}} if query else {}
        return keys | ({} if body is None else {"body": self._texts.json(body, self._made)})

    def _graphql(self, exchange: Exchange, body: Json, place: Keys) -> Keys | None:
        endpoints, text = self._target.profile.graphql, body.get("query") if isinstance(body, dict) else None
        endpoint = next((each for each in endpoints if urlsplit(exchange.url).path.endswith(each.path)), None)
        if not (endpoint and isinstance(body, dict) and isinstance(text, str) and self._texts.may_be_written(text)):
            return None
        keys: Keys = {"graphql": self._texts.text(on_one_line(text))}
        keys |= {"endpoint": endpoint.path} if endpoints[1:] else {}
        keys |= {"variables": self._texts.json(body["variables"], self._made)} if body.get("variables") else {}
        return keys | ({"session": place["session"]} if "session" in place else {})

    def _place(self, exchange: Exchange) -> Keys:
        """Return the path of a request, with its base and the login that it needs."""
        target, role, url = self._target, self._role, exchange.url.partition("?")[0]
        api, web = (target.addresses.endpoint(kind, role).url for kind in ("api", "web"))
        is_api = bool(api) and route_of(url, api) != url
        path = route_of(url, api if is_api else web.partition("#")[0])
        keys: Keys = {"path": self._texts.address(path, self._made.step, self._texts.objects)}
        has_api_login = is_api and exchange.kind in DATA_KINDS and (role.api_login or target.profile.api_login)
        keys |= {} if is_api else {"base": "web"}
        return keys | ({"session": "browser"} if role.account and not has_api_login else {})
