"""A surface is one kind of request or page. Its samples are the addresses at which it is tried."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import chain, zip_longest
from typing import Literal, NamedTuple, TypeVar

from e2e_verification.checks.access.verdict import Outcome
from e2e_verification.discovery.openapi.spec import Parameter
from e2e_verification.discovery.templates import PARAMETER, Templates, folded, shape_of
from e2e_verification.documents.values import Json

SAMPLES = 4
_KNOWN_SAMPLES = 500

T = TypeVar("T", bound="Offer")


class SurfaceKind(StrEnum):
    """Whether a surface is an address of the API, a page, or a field of a GraphQL query."""

    API = "GET"
    PAGE = "PAGE"
    QUERY = "QUERY"


class SharedAnswer(NamedTuple):
    """An answer that many cells share, as an entry of `denied`."""

    key: Literal["status", "redirect", "text", "codes"]
    value: int | str

    def __str__(self) -> str:
        words = {
            "status": "status {}",
            "redirect": "a redirect to {}",
            "text": 'the text "{}"',
            "codes": "the error {}",
        }
        return words[self.key].format(self.value)


@dataclass(frozen=True, slots=True)
class Cell:
    """What one role got at one address."""

    outcome: Outcome
    status: int = 0
    detail: str = ""  # Why it is neither access nor a refusal.
    text: str = ""
    media_type: str = ""
    redirect: str = ""
    code: str = ""  # Of GraphQL's errors, where there is no data.
    unclear: bool = False  # It is unknown only because `denied` does not name the answer.
    unproven: bool = False  # It is unknown only for lack of a control.
    like_made_up: bool = False  # The role gets the same at an address that is made up.
    shared: SharedAnswer | None = None  # It is a refusal only by a `denied` that the profile lacks.
    lacks_data: bool = False  # A page is drawn, but with a message in place of data that was refused.
    no_answer: str = ""  # Why nothing came that could be searched.
    headers: Mapping[str, str] = field(default_factory=dict)  # Of a success, where lists are read to their end.
    is_a_plain_refusal: bool = False  # Of a role without an account, in a way that `denied` names.


@dataclass(kw_only=True)
class Offer:
    """To whom the application shows that something is there, in a list or as a link."""

    shown_to: set[str] = field(default_factory=set)
    passed_over: set[str] = field(default_factory=set)  # They got that list or page, and it was not in it.
    withheld_from: set[str] = field(default_factory=set)  # Those of them for whom paging cannot explain that.

    def absorb(self, other: "Offer") -> None:
        """Add the roles of another offer to this one."""
        self.shown_to |= other.shown_to
        self.passed_over |= other.passed_over
        self.withheld_from |= other.withheld_from


@dataclass
class Sample(Offer):
    """One concrete address of a surface, with what each role got there."""

    address: str  # Under its base, as a document would write it; or the text of a query.
    in_browser: bool = False  # Only a browser can tell what this page shows.
    document: str = ""  # Such pages with the same one belong to one application.
    ended_at: dict[str, str] = field(default_factory=dict)  # For each role that has been there on its walk.
    keys: dict[str, Json] = field(default_factory=dict)  # What a query's row needs beside its text.
    cells: dict[str, Cell] = field(default_factory=dict)

    @property
    def kept_out(self) -> set[str]:
        """The roles that are refused, or get no more than at a made-up address."""
        return {role for role, cell in self.cells.items() if cell.outcome == "refused" or cell.like_made_up}

    def roles(self, *outcomes: Outcome) -> list[str]:
        """Return the roles whose cells have one of these outcomes."""
        return [role for role, cell in self.cells.items() if cell.outcome in outcomes]


@dataclass
class Surface:
    """One page or API operation, as a template with its samples."""

    kind: SurfaceKind
    template: str
    public: bool = False  # The OpenAPI document says so.
    samples: dict[str, Sample] = field(default_factory=dict)
    is_declared: bool = False  # A description, a list of routes or a list's objects name it, and no mere link.
    endpoint: str = ""  # Of a query.
    fields: tuple[str, ...] = ()  # The query's top-level field, and the way from there to an inner one.
    parameters: list[Parameter] = field(default_factory=list)  # As a description or a route gives them.
    with_query: str = ""  # An address as a page requested it, in case nobody gets through without the query.
    requested_by: set[str] = field(default_factory=set)  # The templates of the pages that load it.

    @property
    def id(self) -> str:
        return f"{self.kind} {self.template}"

    @property
    def is_fixed(self) -> bool:
        return not PARAMETER.search(self.template)

    @property
    def is_scripted(self) -> bool:
        return any(sample.in_browser for sample in self.samples.values())

    @property
    def tried(self) -> list[Sample]:
        return [sample for sample in self.samples.values() if sample.cells]

    def offer(self, address: str, offer: Offer | None = None) -> Sample | None:
        """Record that an address was offered, and return its sample unless the surface has enough."""
        if self.is_fixed and self.samples:
            address = next(iter(self.samples))
        elif address not in self.samples and len(self.samples) >= _KNOWN_SAMPLES:
            return None
        sample = self.samples.setdefault(address, Sample(address))
        sample.absorb(offer or Offer())
        return sample

    def worth_trying(self) -> list[Sample]:
        """Return the samples that can tell something new. Another object shown to the same roles cannot."""
        taken = [sample for sample in self.samples.values() if sample.cells or sample.in_browser]
        in_vain = not any(sample.in_browser or sample.roles("through") for sample in taken)
        if taken and in_vain and self.with_query:
            self.samples.setdefault(self.with_query, Sample(self.with_query))
        known = [sample.shown_to for sample in taken]
        fresh = {
            frozenset(each.shown_to): each
            for each in reversed(self.samples.values())
            if not (each.cells or each.in_browser)
        }
        return [each for each in reversed(fresh.values()) if in_vain or each.shown_to not in known][
            : max(0, SAMPLES - len(taken))
        ]


Spot = tuple[Surface, Sample]  # One address, with the surface that it belongs to.
Place = tuple[SurfaceKind, str]  # With an address under that kind's base.


def varied(offers: Iterable[T], most: int | None = SAMPLES) -> list[T]:
    """Pick a few samples, with as many different audiences as there are."""
    groups: defaultdict[frozenset[str], list[T]] = defaultdict(list)
    for offer in offers:
        groups[frozenset(offer.shown_to)].append(offer)
    return [each for each in chain.from_iterable(zip_longest(*groups.values())) if each is not None][:most]


class Catalogue:
    """The surfaces found so far, by template."""

    def __init__(self) -> None:
        self.names: set[str] = set()  # Texts that name an object, such as a repository.
        self.left_alone: set[str] = set()
        self._surfaces: dict[tuple[SurfaceKind, str], Surface] = {}
        self._declared = {kind: Templates() for kind in SurfaceKind}
        self._words: Counter[str] = Counter()

    def __iter__(self) -> Iterator[Surface]:
        return iter(list(self._surfaces.values()))

    @property
    def never_requested(self) -> list[str]:
        """What was left alone, but for an address that another link, with a harmless label, has led to."""
        tried = {shape_of(surface.id) for surface in self if surface.tried}
        by_shape = {shape_of(each): each for each in sorted(self.left_alone)}
        return [each for shape, each in by_shape.items() if shape not in tried]

    def declare(self, kind: SurfaceKind, template: str) -> Surface:
        """Add a template that a description or the operator names, and return its surface."""
        self._declared[kind].add(template)
        self._words.update(template.split("/"))
        surface = self._surfaces.setdefault((kind, shape_of(template)), Surface(kind, template))
        surface.is_declared = True
        return surface

    def forget(self, surface: Surface) -> None:
        """Take out a surface that has turned out to tell nothing."""
        del self._surfaces[surface.kind, shape_of(surface.template)]

    def is_a_word(self, segment: str) -> bool:
        """Say whether a segment is a fixed part of some described or listed route."""
        return segment in self._words

    def learn_names(self, names: Iterable[str]) -> None:
        """Remember texts that name objects. A user called `admin` does not make `/admin/users` a user's page."""
        self.names.update(name for name in names if name not in self._words and not name.isdecimal())

    def template_of(self, kind: SurfaceKind, address: str) -> str:
        """Return the template behind an address."""
        if kind is SurfaceKind.API:
            address = address.partition("?")[0]
        return self.declared_template(kind, address) or folded(address, self.names)

    def declared_template(self, kind: SurfaceKind, address: str) -> str | None:
        """Return the described or listed template that an address fits."""
        return None if re.search("[?#]", address) else self._declared[kind].of(address)

    def surface_at(self, kind: SurfaceKind, address: str) -> Surface:
        """Return the surface that an address belongs to, adding it if it is new."""
        template = self.template_of(kind, address)
        return self._surfaces.setdefault((kind, shape_of(template)), Surface(kind, template))
