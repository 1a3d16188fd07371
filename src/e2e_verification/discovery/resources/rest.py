"""Pairs the operations of an OpenAPI description: a POST to a collection, with the path of one of its items."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from e2e_verification.discovery.crawl.crawler import Crawler
from e2e_verification.discovery.crawl.parameters import is_number, items_in, json_of, value_in
from e2e_verification.discovery.crawl.surfaces import Sample, SurfaceKind
from e2e_verification.discovery.draft.names import json_path
from e2e_verification.discovery.openapi.spec import ApiOperation, Node, Spec, mapping
from e2e_verification.discovery.resources.bodies import answers_with_location, body_of, sample_answer
from e2e_verification.discovery.resources.inputs import MOST_NESTED, InputPath, words_of
from e2e_verification.discovery.resources.kinds import (
    ID,
    NO_DELETE,
    NO_READ,
    SEARCH_NAMES,
    ObjectKind,
    Observed,
    Undraftable,
    paths_in,
)
from e2e_verification.discovery.templates import PARAMETER, Templates, parameters_of, shape_of
from e2e_verification.documents.values import PLACEHOLDER, Json, as_text, leaves_of

Operations = dict[str, ApiOperation]  # Those of one path, by method.

_NO_ID = "nothing says where the answer has its id"
_NO_VALUE = "its path has a parameter without a value; give it in `vars`"
_FROM_LOCATION: Node = {"header": "Location", "regex": "([^/]+)/?$"}


@dataclass(kw_only=True)
class RestKind(ObjectKind):
    """A kind of object with a collection's path and an item's."""

    own_path: str  # Of the collection, from its parent's item on, with the values of its parameters.
    item_ending: str
    capture: Json
    body_key: str
    update: tuple[str, str]  # The method, and the key of its body.
    listing: Node | None
    keys: Node  # What each of its requests needs beside.
    is_nested: bool

    @property
    def collection(self) -> str:
        parent = self.parent
        if not (self.is_nested and isinstance(parent, RestKind)):
            return self.own_path
        return f"{parent.collection.rstrip('/')}/${{{parent.name}.id}}{self.own_path}"

    @property
    def item(self) -> str:
        return f"{self.collection.rstrip('/')}/{ID}{self.item_ending}"

    def create_request(self, body: Node) -> Node:
        request: Node = {"method": "POST", "path": self.collection, self.body_key: body}
        return request | {"capture": {"id": self.capture}} | self.keys

    def read_request(self, texts: Sequence[str], fields: Sequence[InputPath]) -> Node:
        return {"path": self.item, **self.keys}

    def update_request(self, body: Node) -> Node:
        return {"method": self.update[0], "path": self.item, self.update[1]: body, **self.keys}

    def delete_request(self) -> Node:
        return {"method": "DELETE", "path": self.item, **self.keys}

    def find_request(self, text: str) -> Node | None:
        listed = (each for own in self.observed.lists.values() for each in own)
        if self.listing is None or not all(text in each and self.key in each for each in listed):
            return None
        return {"path": self.collection, **self.listing, **self.keys}

    def is_made_by(self, request: Mapping[str, Json]) -> bool:
        path = PLACEHOLDER.sub("0", as_text(request.get("path") or ""))
        return Templates([self.address]).of(path) is not None


class RestKinds:
    """Finds the kinds of object in an OpenAPI description."""

    def __init__(self, crawler: Crawler, spec: Spec) -> None:
        self._crawler, self._spec = crawler, spec
        self._base = urlsplit(crawler.logins.bases[SurfaceKind.API]).path
        self._paths = self._by_shape(spec)
        self._surfaces = {shape_of(each.template): each for each in crawler.catalogue if each.kind is SurfaceKind.API}
        self._by_item: dict[str, RestKind] = {}
        own = {role: (each, self._by_shape(each)) for role, each in spec.by_role.items()}
        members = [own[role.name][0].root for role in crawler.target.profile.roles if role.account and role.name in own]
        self._own = own if any(each != members[0] for each in members) else {}

    def _by_shape(self, spec: Spec) -> dict[str, Operations]:
        paths: defaultdict[str, Operations] = defaultdict(dict)
        for operation in spec.operations:
            if operation.is_under(self._base):
                paths[shape_of(operation.under(self._base))][operation.method] = operation
        return dict(paths)

    def __iter__(self) -> Iterator[ObjectKind | Undraftable]:
        for shape in sorted(self._paths, key=lambda each: (each.count("/"), each)):  # Parents first.
            collection, item = self._paths[shape], self._paths.get(shape + "/{}", {})
            if "POST" not in collection or not (item or "GET" in collection) or shape.endswith("}"):
                continue  # An order such as `/login`, which makes nothing that could be read.
            label = f"POST {collection['POST'].under(self._base)}"
            if "DELETE" not in item or "GET" not in item:
                yield Undraftable(label, NO_READ if "DELETE" in item else NO_DELETE)
            else:
                yield self._kind(label, shape, collection, item)

    def _kind(self, label: str, shape: str, collection: Operations, item: Operations) -> RestKind | Undraftable:
        spec, create, read = self._spec, collection["POST"], item["GET"]
        template, item_template = (each.under(self._base).replace("${", "%24{") for each in (create, read))
        reads, lists = self._tried(shape + "/{}"), self._tried(shape)
        answers = [json_of(each.cells[role]) for each in reads for role in each.roles("through")]
        answers.append(sample_answer(spec, read))
        name = parameters_of(item_template)[-1]
        numeric = is_number(name, {each.name: each for each in read.parameters})
        in_read = next(filter(None, (_way_to_id(each, name, numeric=numeric) for each in answers)), ())
        in_create = _way_to_id(sample_answer(spec, create), name, numeric=numeric)
        by_location = not in_create and answers_with_location(spec, create)
        if not (in_create or in_read or by_location):
            return Undraftable(label, _NO_ID)
        parent = next((self._by_item[each] for each in _starts_of(shape) if each in self._by_item), None)
        path, doubts = self._filled(template, parent, [*lists, *reads])
        if not path:
            return Undraftable(label, _NO_VALUE)
        method = next((each for each in ("PATCH", "PUT") if each in item), "")
        update_key, change = body_of(spec, item[method]) if method else ("", ())
        body_key, creation = body_of(spec, create)
        kind = RestKind(
            noun="_".join(words_of(shape.rpartition("/")[2])) or "object",
            address=template,
            label=label,
            key=(in_read or in_create or ("id",))[-1],
            creation=creation,
            change=change,
            is_replaced=method == "PUT",
            shown={leaf.name for leaf in leaves_of(answers)} - {""},
            observed=self._observed(lists, reads, in_read[:-1]),
            offered=self._offered(shape, method),
            parent=parent,
            doubts=doubts,
            own_path=path,
            is_nested=parent is not None,
            item_ending="/" if item_template.endswith("/") else "",
            capture=_FROM_LOCATION if by_location else json_path(in_create or in_read),
            body_key=body_key,
            update=(method, update_key),
            listing=self._listing(collection["GET"], lists) if "GET" in collection else None,
            keys={"session": "browser"} if self._crawler.logins.api_by_browser else {},
        )
        self._by_item[shape + "/{}"] = kind
        return kind

    def _tried(self, shape: str) -> list[Sample]:
        tried = self._surfaces[shape].tried if shape in self._surfaces else []
        return [each for each in tried if each.roles("through")]

    def _filled(self, template: str, parent: RestKind | None, samples: list[Sample]) -> tuple[str, list[str]]:
        """Return a collection's path below its parent, with the profile's `vars` or else with what the crawl used."""
        variables = self._crawler.target.profile.vars
        start = parent.address.rstrip("/").count("/") + 2 if parent else 1
        path = "/".join(["", *template.split("/")[start:]])
        path = PARAMETER.sub(lambda found: f"${found[0]}" if found[1] in variables else found[0], path)
        if not PARAMETER.search(path):
            return path, []
        if not samples or not self._crawler.url_scope.may_be_written(samples[0].address):
            return "", []
        pairs = zip(path.split("/"), ["", *samples[0].address.partition("?")[0].split("/")[start:], ""], strict=False)
        path = "/".join(seen if PARAMETER.search(own) else own for own, seen in pairs)
        return path, ["it would be made inside an object that is there; check the path"]

    def _observed(self, lists: list[Sample], reads: list[Sample], envelope: InputPath) -> Observed:
        observed = Observed(reads=[each.cells for each in reads])
        for sample in lists:
            for role in sample.roles("through"):
                observed.lists.setdefault(role, []).extend(items_in(json_of(sample.cells[role])) or ())
        got: defaultdict[InputPath, set[str]] = defaultdict(set)
        lacked: defaultdict[InputPath, set[str]] = defaultdict(set)
        for sample in reads:
            objects = {role: _at(json_of(sample.cells[role]), envelope) for role in sample.roles("through")}
            observed.objects += objects.values()
            values = {role: dict(_plain_values(each)) for role, each in objects.items()}
            for path in {path for each in values.values() for path in each}:
                is_set = any(each.get(path) is not None for each in values.values())
                for role, own in values.items():
                    has_it = own.get(path) is not None if is_set else path in own
                    (got if has_it else lacked)[path].add(role)
        observed.objects += [each for items in observed.lists.values() for each in items]
        observed.limited = {path: got[path] - roles for path, roles in sorted(lacked.items()) if got[path] - roles}
        return observed

    def _offered(self, shape: str, update: str) -> dict[str, dict[str, set[InputPath]]]:
        writes = {"create": (shape, "POST"), "update": (shape + "/{}", update), "delete": (shape + "/{}", "DELETE")}
        return {
            action: {
                role: paths_in(body_of(spec, paths[path][method])[1])
                for role, (spec, paths) in self._own.items()
                if method in paths.get(path, {})
            }
            for action, (path, method) in writes.items()
            if self._own
        }

    def _listing(self, operation: ApiOperation, lists: list[Sample]) -> Node | None:
        answers = [json_of(each.cells[role]) for each in lists for role in each.roles("through")]
        ways = (_way_to_items(each) for each in (*answers, sample_answer(self._spec, operation)))
        way = next((each for each in ways if each is not None), None)
        in_query = {each.name: each for each in operation.parameters if each.place == "query"}
        search = next((name for name in SEARCH_NAMES if name in in_query), None)
        if way is None or any(each.required and name != search for name, each in in_query.items()):
            return None
        listing: Node = {"query": {search: "${marker}"}} if search else {}
        listing["items"] = json_path(way) + "[*]"
        has_next = any(re.match("http|/", as_text(mapping(each).get("next") or "")) for each in answers)
        return listing | ({"next": "$.next"} if has_next else {})


def _starts_of(shape: str) -> list[str]:
    """Return the paths of the items that a path lies under, the nearest first."""
    return [shape[: found.end()] for found in re.finditer(r"\{\}(?=/)", shape)][::-1]


def _way_to_id(answer: Json, parameter: str, *, numeric: bool) -> InputPath:
    """Return the keys that lead to the value for an item's parameter, through the envelopes of an answer."""
    level: list[tuple[InputPath, Json]] = [((), answer)]
    for _ in range(MOST_NESTED):
        # One description may serve for making one object and many. One is sent, so one comes back.
        nodes = [(way, mapping(each[0] if isinstance(each, list) and each else each)) for way, each in level]
        for way, node in nodes:
            names: Node = {name: name for name, each in node.items() if not isinstance(each, dict | list)}
            if key := value_in(names, parameter, numeric=numeric):
                return (*way, key)
        level = [((*way, name), each) for way, node in nodes for name, each in node.items()]
    return ()


def _way_to_items(answer: Json, depth: int = MOST_NESTED) -> InputPath | None:
    if isinstance(answer, list):
        return ()
    items = items_in(answer)
    for name, inner in mapping(answer).items() if depth and items is not None else ():
        if items_in(inner) == items and (way := _way_to_items(inner, depth - 1)) is not None:
            return (name, *way)
    return None


def _at(answer: Json, way: InputPath) -> Node:
    for key in way:
        answer = mapping(answer).get(key)
    return mapping(answer)


def _plain_values(node: Node, way: InputPath = ()) -> Iterator[tuple[InputPath, Json]]:
    for name, value in node.items():
        if isinstance(value, dict) and len(way) < MOST_NESTED:
            yield from _plain_values(value, (*way, name))
        else:
            yield (*way, name), value
