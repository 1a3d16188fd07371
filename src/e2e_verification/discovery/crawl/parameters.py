"""Values for path parameters: the profile's `vars`, else the document's examples and what the lists hold."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from urllib.parse import quote

from e2e_verification.discovery.crawl.surfaces import Catalogue, Cell, Offer, Sample, Surface, SurfaceKind, varied
from e2e_verification.discovery.openapi.spec import Node, Parameter, mapping
from e2e_verification.discovery.templates import filled, noun_of, parameters_of
from e2e_verification.documents.values import Json, json_or

MOST_ITEMS = 200
_LIST_KEYS = ("items", "data", "results", "content", "records", "value", "_embedded")
_NAME_KEYS = ("slug", "login", "username", "name", "key", "code")
_ID = re.compile(r"(?:^|[_-])(?:id|pk|uuid)$|[a-z](?:Id|ID)$")
_NUMBER = re.compile(r"index|number|num|no")
# The last run of segments with parameters, and what comes before it.
_LAST_RUN = re.compile(r"(?P<head>.*?)(?P<run>(?:/[^/{]*\{[^/]*)+)[^{]*")


@dataclass
class ParameterValues(Offer):
    """Values for the parameters of one template, and the roles that were shown them."""

    values: dict[str, str]  # Ready for a path.


def depth_of(template: str) -> int:
    """Return how many lists must be read, one after the other, to fill a template."""
    found = _LAST_RUN.fullmatch(template)
    return 1 + depth_of(found["head"]) if found else 0


def json_of(cell: Cell) -> Json:
    """Return a cell's response as JSON, or None."""
    return json_or(cell.text) if "json" in cell.media_type else None


def items_in(answer: Json, depth: int = 2) -> list[Node] | None:
    """Return the objects of a list, bare or in its envelope."""
    if isinstance(answer, list):
        return [item if isinstance(item, dict) else {"name": item} for item in answer[:MOST_ITEMS]]
    node = mapping(answer)
    lists = [value for value in node.values() if isinstance(value, list)]
    inner = [node[key] for key in _LIST_KEYS if key in node] or (lists if len(lists) == 1 and "id" not in node else [])
    return items_in(inner[0], depth - 1) if inner and depth else None


def first_leaves(value: Json, key: str = "", depth: int = 4) -> Iterator[tuple[str, Json]]:
    """Yield the plain values near the start of an answer, each with the name under which it stands."""
    if not isinstance(value, dict | list):
        yield key, value
    elif depth:
        named = value.items() if isinstance(value, dict) else ((key, inner) for inner in value)
        for name, inner in islice(named, 100):
            yield from first_leaves(inner, name, depth - 1)


class ParameterFiller:
    """Finds values for path and query parameters in the lists that the roles have read."""

    def __init__(self, catalogue: Catalogue, variables: Collection[str]) -> None:
        self._catalogue = catalogue
        self._variables = variables
        self._lists: dict[str, dict[str, list[Node]]] = {}  # By address, then by role.
        self._by_noun: dict[str, dict[str, None]] = {}  # The addresses of those that have no parameter.

    def learn(self, surface: Surface, sample: Sample) -> None:
        """Remember the objects that a sample lists for each role. A search, or a later page, lists only some."""
        answers = {role: items_in(json_of(sample.cells[role])) for role in sample.roles("through")}
        if any(answers.values()):
            address = sample.address.partition("?")[0].rstrip("/")
            if address in self._lists and "?" in sample.address:
                return
            self._lists[address] = {role: items for role, items in answers.items() if items is not None}
            if surface.is_fixed:
                self._by_noun.setdefault(noun_of(address), {})[address] = None

    def lists_objects(self, address: str) -> bool:
        """Say whether an address is known to list objects with ids."""
        return any(
            "id" in item
            for items in self._lists.get(address.partition("?")[0].rstrip("/"), {}).values()
            for item in items[:1]
        )

    def query_of(self, parameters: Collection[Parameter]) -> str:
        """Return the query parameters that an operation requires, as far as there are values for them."""
        required = [each for each in parameters if each.place == "query" and each.required]
        values = {each.name: self._variable(each.name, "") or _example(each) for each in required}
        query = "&".join(f"{quote(name)}={value}" for name, value in values.items() if value)
        return f"?{query}" if query else ""

    def bindings(self, kind: SurfaceKind, template: str, parameters: Mapping[str, Parameter]) -> list[ParameterValues]:
        """Return the sets of values with which a template can be tried."""
        found = _LAST_RUN.fullmatch(template)
        if found is None:
            return [ParameterValues({})]
        head, names = found["head"], parameters_of(found["run"])
        return varied(
            replace(own if own.shown_to else parent, values=parent.values | own.values)
            for parent in self.bindings(kind, head, parameters)
            for own in self._of_run(kind, filled(head, parent.values), names, parameters)
        )

    def _of_run(
        self, kind: SurfaceKind, head: str, names: list[str], parameters: Mapping[str, Parameter]
    ) -> list[ParameterValues]:
        given = {name: value for name in names if (value := self._variable(name, noun_of(head)))}
        if len(given) == len(names):
            return [ParameterValues(given)]
        listed = self._listed(kind, head, names, parameters)
        examples = {name: _example(parameters.get(name)) for name in names} | given
        found = [each for each in listed if not given.keys() & each.values.keys()]
        if all(examples.values()):
            same = next((each for each in found if each.values == examples), ParameterValues(examples))
            return [same, *(each for each in found if each is not same)]
        guesses = {name: examples[name] or ("1" if is_number(name, parameters) else "") for name in names}
        return found or ([ParameterValues(guesses)] if all(guesses.values()) else [])

    def _variable(self, name: str, noun: str) -> str:
        names = [f"{noun}_id", name] if name in ("id", "pk") else [name]
        return next((f"${{{each}}}" for each in names if each in self._variables), "")

    def _listed(
        self, kind: SurfaceKind, head: str, names: list[str], parameters: Mapping[str, Parameter]
    ) -> list[ParameterValues]:
        bindings: dict[tuple[str, ...], ParameterValues] = {}
        for by_role in self._lists_for(kind, head):
            longest = max(map(len, by_role.values()))
            for role, items in by_role.items():
                for item in items:
                    values = tuple(value_in(item, name, numeric=is_number(name, parameters)) for name in names)
                    if all(values):
                        escaped = {name: quote(value, safe="") for name, value in zip(names, values, strict=True)}
                        binding = bindings.setdefault(values, ParameterValues(escaped))
                        whole = {each for each in by_role if len(by_role[each]) < longest}
                        binding.absorb(Offer(shown_to={role}, passed_over=set(by_role), withheld_from=whole))
        if head.count("/") == 1:
            self._catalogue.learn_names(value for values in bindings for value in values)
        return list(bindings.values())

    def _lists_for(self, kind: SurfaceKind, head: str) -> Iterator[dict[str, list[Node]]]:
        # `/repos/{name}` has no list at `/repos`, perhaps, but one at `/user/repos`.
        if kind is SurfaceKind.API and head.count("/") != 1:
            if head in self._lists:
                yield self._lists[head]
            return
        yield from (self._lists[address] for address in self._by_noun.get(noun_of(head), ()))


def _example(parameter: Parameter | None) -> str:
    return quote(parameter.examples[0], safe="") if parameter and parameter.examples else ""


def is_an_id(name: str) -> bool:
    """Say whether a parameter or a field is named like an id."""
    return bool(_ID.search(name))


def is_number(name: str, parameters: Mapping[str, Parameter]) -> bool:
    """Say whether a parameter is likely to take a number."""
    return bool(_ID.search(name) or _NUMBER.fullmatch(name)) or (name in parameters and parameters[name].numeric)


def value_in(item: Node, name: str, *, numeric: bool) -> str:
    """Return the value that an object has for a parameter of this name; empty if it has none."""
    by_plain_key = {plain_name(key): value for key, value in item.items()}
    others = ("number", "id") if _NUMBER.fullmatch(name) else ("id", "pk", "uuid") if numeric else (*_NAME_KEYS, "id")
    for key in (plain_name(name), *others):
        value = by_plain_key.get(key)
        if isinstance(value, dict):  # Such as a repository's `owner`.
            return value_in(
                {key: each for key, each in value.items() if not isinstance(each, dict)}, name, numeric=numeric
            )
        if isinstance(value, int | str) and not isinstance(value, bool) and value not in ("", ".", ".."):
            return str(value) if len(str(value)) <= 200 and str(value).isprintable() else ""
    return ""


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """Return a name without its case and its separators, so that `page_id` equals `pageId`."""
    return re.sub(r"[\W_]", "", name).lower()
