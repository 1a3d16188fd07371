"""The addresses that a scan makes up: links that the crawl left out, and an object's ids in each parameter."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from urllib.parse import parse_qsl, quote, unquote, urlencode

from e2e_verification.discovery.crawl.crawler import Crawler
from e2e_verification.discovery.crawl.links import SEARCH_PARAMETER
from e2e_verification.discovery.crawl.parameters import is_an_id, is_number, plain_name, value_in
from e2e_verification.discovery.crawl.surfaces import Catalogue, Place, Surface, SurfaceKind
from e2e_verification.discovery.leaks.objects import SoughtObject
from e2e_verification.discovery.leaks.paging import PAGING
from e2e_verification.discovery.openapi.spec import Parameter
from e2e_verification.discovery.templates import filled, folded, parameters_of, values_at, with_distinct_names
from e2e_verification.drivers.urls import ID_SEGMENT

_MOST_FOR_A_ROUTE = 8  # For one object.
_MOST_OF_A_SHAPE, _MOST_WORDS = 3, 50
_APPEARANCE = re.compile(r"(?i)lang(?:uage)?|locale|hl|theme")  # Asking for another may also change it for the role.
_ORDER = re.compile(r"(?i)sort.*|order(?:ing|_?by)?|dir(?:ection)?|o")


def with_query(address: str, query: Iterable[tuple[str, str]]) -> str:
    """Return an address with these parameters, in place of any of the same names."""
    path, _, own = address.partition("?")
    added = list(query)
    pairs = [pair for pair in parse_qsl(own) if pair[0] not in dict(added)] + added
    return path + (f"?{urlencode(pairs, safe=',*')}" if pairs else "")


def without_display_parameters(address: str) -> str:
    """Return an address without what only sorts, pages, styles, leads back, or waits for a search text."""
    path, _, query = address.partition("?")
    pairs = [
        (name, value)
        for name, value in parse_qsl(query)
        if not (PAGING.fullmatch(name) or _APPEARANCE.fullmatch(name) or "/" in value)
        if not (_ORDER.fullmatch(name) and not ID_SEGMENT.fullmatch(value))
    ]
    return with_query(path, pairs)


class LinkChoice:
    """Chooses those links that the crawl's samples leave out, and that could still show something new."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._taken: Counter[tuple[object, ...]] = Counter()
        self._pairs: set[tuple[SurfaceKind, str, str]] = set()  # Each route's query parameters so far, with values.
        self._known: set[tuple[object, Place]] = set()

    def of_a_new_shape(self) -> Iterator[Place]:
        """Yield the links that differ from all that were tried in a word, and not merely in an id or a combination."""
        catalogue = self._crawler.catalogue
        tried = {(each.kind, folded(one.address, catalogue.names)) for each in catalogue for one in each.tried}
        for kind, address in self._new(None):
            shape, route = folded(address, catalogue.names), catalogue.template_of(kind, address.partition("?")[0])
            pairs = {(kind, route, pair) for pair in shape.partition("?")[2].split("&") if pair}
            if (kind, shape) in tried or (pairs and pairs <= self._pairs):
                continue
            if self._has_room((kind, route, bool(pairs)), _MOST_FOR_A_ROUTE if pairs else _MOST_WORDS):
                tried.add((kind, shape))
                self._pairs |= pairs
                yield kind, address

    def of(self, sought: SoughtObject) -> Iterator[Place]:
        """Yield the links that name an object, or stood beside its text."""
        for kind, address in self._new(id(sought), sought):
            if self._has_room((id(sought), kind, folded(address.partition("?")[0]), "?" in address), _MOST_OF_A_SHAPE):
                yield kind, address

    def _new(self, key: object, sought: SoughtObject | None = None) -> Iterator[Place]:
        for (kind, whole), link in list(self._crawler.met.items()):
            if (key, (kind, whole)) in self._known or "#" in whole:
                continue
            address = without_display_parameters(whole)
            if sought is None or link.url in sought.links or sought.is_named_by(address):
                self._known.add((key, (kind, whole)))
                if (key, (kind, address)) not in self._known or address == whole:
                    self._known.add((key, (kind, address)))
                    yield kind, address

    def _has_room(self, key: tuple[object, ...], most: int) -> bool:
        self._taken[key] += 1
        return self._taken[key] <= most


def addresses_of(sought: SoughtObject, surface: Surface, own_addresses: Iterable[str]) -> list[str]:
    """Return a route with an object's ids in it. `own_addresses` are those at which the object was seen."""
    is_real = surface.is_declared or surface.is_scripted or any(each.roles("through") for each in surface.tried)
    if surface.kind is SurfaceKind.QUERY or "#" in surface.template or not (is_real and "{" in _path_of(surface)):
        return []
    candidates = (with_values(surface, values) for values in _values_for(sought, surface, own_addresses) if values)
    return list(islice(dict.fromkeys(filter(None, candidates)), _MOST_FOR_A_ROUTE))


def with_values(surface: Surface, given: Mapping[str, str]) -> str:
    """Return a route with these values, and with usual ones for its other parameters. Empty if one does not fit."""
    template, described = _path_of(surface), _path_parameters(surface)
    values = _usual_values(surface, template, described) | {name: value for name, value in given.items() if value}
    fits = all(_takes(described.get(name), values.get(name, "")) for name in parameters_of(template))
    return filled(template, values) if fits else ""


def ids_in(address: str, catalogue: Catalogue) -> Iterator[str]:
    """Yield what names the object in one of its own addresses: the last part that some route takes as a parameter."""
    segments = address.partition("?")[0].split("/")
    templates = (each.template for each in catalogue if each.kind is not SurfaceKind.QUERY and not each.is_fixed)
    taken = {value for each in templates if not each.startswith("/{") for value in values_at(each, address).values()}
    named = (each for each in segments if each in taken or (len(each) < 200 and ID_SEGMENT.fullmatch(each)))
    yield from [unquote(each) for each in named if not catalogue.is_a_word(each)][-1:]


def _path_of(surface: Surface) -> str:
    return with_distinct_names(surface.template.partition("?")[0])


def _path_parameters(surface: Surface) -> dict[str, Parameter]:
    return {each.name: each for each in surface.parameters if each.place == "path"}


def _values_for(sought: SoughtObject, surface: Surface, own_addresses: Iterable[str]) -> Iterator[dict[str, str]]:
    """Yield values for some of a route's parameters, the likeliest first."""
    template, described = _path_of(surface), _path_parameters(surface)
    names = list(dict.fromkeys(parameters_of(template)))
    yield (named := {name: value for name in names if (value := _named(sought, name, template))})
    alike = (values_at(template, address) for address in own_addresses)
    yield from (values for values in alike if values and sought.is_named_by("/".join(values.values())))
    # Only a description's names say which field of an object a parameter takes.
    for holder in sought.holders if surface.is_declared and (names[1:] or not is_number(names[0], described)) else ():
        values = {name: value_in(holder, name, numeric=is_number(name, described)) for name in names}
        yield {name: _quoted(value) for name, value in values.items() if _may_take(name, value, described)}
    for each in sought.ids:
        yield from (named | {name: _quoted(each)} for name in reversed(names) if _may_take(name, each, described))


def _may_take(name: str, value: str, described: Mapping[str, Parameter]) -> bool:
    """Say whether an id is worth trying in a parameter. A number is no name of an owner or a project."""
    if name not in described and re.fullmatch(r"(id|name)(_\d+)?", name):  # A link has shown what it takes.
        return name.startswith("id") is bool(ID_SEGMENT.fullmatch(value))
    is_a_text = name in described and described[name].is_typed and not is_number(name, described)
    return bool(value) and not (is_a_text and value.isdecimal())


def _named(sought: SoughtObject, name: str, template: str) -> str:
    """Return the id that the profile names like a parameter: `project_id` or `project.id` for `{projectId}`."""
    plain = {plain_name(key): value for key, value in sought.named.items()}
    before = template.partition(f"{{{name}}}")[0].strip("/").rpartition("/")[2].lower()
    keys = (before.removesuffix("s") + name.lower(), plain_name(name))
    return next((_quoted(plain[key]) for key in keys if key in plain), "")


def _usual_values(surface: Surface, template: str, described: Mapping[str, Parameter]) -> dict[str, str]:
    """Return values for those parameters that do not name the object."""
    values = {name: "1" for name in parameters_of(template) if is_number(name, described)}
    values |= {name: _quoted(each.examples[0]) for name, each in described.items() if each.examples}
    reached = (each.address for each in surface.tried if each.roles("through") and "${" not in each.address)
    return values | values_at(template, next(reached, ""))


def _takes(parameter: Parameter | None, value: str) -> bool:
    if not value or parameter is None:
        return bool(value)
    if parameter.pattern:
        return re.fullmatch(parameter.pattern, unquote(value)) is not None
    return value.isdecimal() or not parameter.numeric


def _quoted(value: str) -> str:
    return quote(value, safe="")


class QueryParameters:
    """Knows which addresses take an id or a search text in their query, from descriptions, links and forms."""

    def __init__(self, crawler: Crawler) -> None:
        # Each parameter of a route is tried once, at the first address that has it.
        self.for_ids: dict[tuple[Place, str], tuple[Place, str]] = {}
        self.for_searches: dict[tuple[Place, str], tuple[Place, str]] = {}
        self._names = crawler.catalogue.names
        for surface in crawler.catalogue:
            samples = sorted(surface.tried, key=lambda each: not each.roles("through"))[:1]
            for parameter in (each for each in surface.parameters if each.place == "query" and samples):
                self._note((surface.kind, samples[0].address), parameter.name, is_numeric=parameter.numeric)
        for (kind, address), link in crawler.met.items():
            for name, value in parse_qsl(address.partition("?")[2], keep_blank_values=True):
                is_numeric, is_typed = bool(ID_SEGMENT.fullmatch(value[:200])), link.is_a_search and not value
                self._note((kind, address), name, is_numeric=is_numeric, is_typed=is_typed)

    def _note(self, place: Place, name: str, *, is_numeric: bool, is_typed: bool = False) -> None:
        kind, address = place
        if SEARCH_PARAMETER.fullmatch(name) or (is_typed and not is_an_id(name)):
            known = self.for_searches
        elif (is_numeric or is_an_id(name)) and not PAGING.fullmatch(name):
            known = self.for_ids
        else:
            return
        if "#" not in address and (key := ((kind, folded(address.partition("?")[0], self._names)), name)) not in known:
            known[key] = (kind, without_display_parameters(address)), name
