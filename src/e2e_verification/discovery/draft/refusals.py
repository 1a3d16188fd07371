"""Finds how an application refuses, where `denied` does not say: by one answer that many cells share."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import urlsplit

from e2e_verification.discovery.crawl.links import texts_in
from e2e_verification.discovery.crawl.parameters import first_leaves, items_in, json_of
from e2e_verification.discovery.crawl.surfaces import Cell, Sample, SharedAnswer, Surface, SurfaceKind
from e2e_verification.documents.models.checks import Denied
from e2e_verification.documents.values import Json, literal
from e2e_verification.drivers.urls import hash_route

_FEWEST_CELLS, _FEWEST_SURFACES = 3, 2
_LONGEST_MESSAGE, _SHORTEST_TEXT = 200, 6  # In characters.
# An error's code counts only if it speaks of access, or of what a role is not shown. Any other may be a failure.
_MAY_REFUSE = re.compile(
    r"auth|access|permi|privileg|forbid|denied|not.?allowed|scope|role|log.?in|not.?found|validation|^40[134]$",
    re.IGNORECASE,
)
_FAILURE = re.compile(r"internal|server|service|unavailable|unexpected|unknown|time.?out", re.IGNORECASE)


class _Place(NamedTuple):
    """Where one cell is."""

    surface: str
    kind: SurfaceKind
    sample: Sample
    role: str

    @property
    def cell(self) -> Cell:
        return self.sample.cells[self.role]


def mark_shared_refusals(surfaces: Iterable[Surface], may_be_written: Callable[[SharedAnswer], bool]) -> None:
    """Turn into refusals the cells that share one answer, at addresses where another role gets through."""
    places = [
        _Place(surface.id, surface.kind, sample, role)
        for surface in surfaces
        for sample in surface.tried
        if sample.roles("through")
        for role in sample.cells
    ]
    sharing: defaultdict[SharedAnswer, list[_Place]] = defaultdict(list)
    for answer, place in (
        *_unclear_answers(places),
        *_messages([each for each in places if each.kind is not SurfaceKind.QUERY]),
    ):
        sharing[answer].append(place)
    for answer, found in sharing.items():
        many = len(found) >= _FEWEST_CELLS and len({each.surface for each in found}) >= _FEWEST_SURFACES
        for place in found if many and may_be_written(answer) else ():
            place.sample.cells[place.role] = replace(place.cell, outcome="refused", shared=answer)


def denied_rule(cells: Iterable[Cell], known: Denied) -> dict[str, Json]:
    """Return the `denied` that these cells need. Its keys replace the profile's, so they repeat what that says."""
    answers = dict.fromkeys(cell.shared for cell in cells if cell.shared)
    return {
        key: [*getattr(known, key), *(each.value for each in answers if each.key == key)]
        for key in sorted({each.key for each in answers})
    }


def _unclear_answers(places: Sequence[_Place]) -> Iterator[tuple[SharedAnswer, _Place]]:
    for place in places:
        cell = place.cell
        if cell.code and cell.outcome != "refused" and cell.status < 500:
            if _MAY_REFUSE.search(cell.code) and not _FAILURE.search(cell.code):
                yield SharedAnswer("codes", literal(cell.code)), place
        elif not cell.unclear:
            continue
        elif cell.status // 100 == 3 and cell.redirect:
            to = urlsplit(cell.redirect)
            route = hash_route(to.fragment)
            yield SharedAnswer("redirect", literal((to.path or "/") + route)), place
        elif cell.status // 100 == 4:
            yield SharedAnswer("status", cell.status), place


def _messages(places: Sequence[_Place]) -> Iterator[tuple[SharedAnswer, _Place]]:
    """Yield the short texts that a role gets with 2xx at several surfaces, where another gets each one's content."""
    answers = [(place, _texts_of(place.cell)) for place in places if place.cell.outcome == "through"]
    surfaces: defaultdict[frozenset[str], set[str]] = defaultdict(set)
    for place, texts in answers:
        surfaces[texts].add(place.surface)
    with_content = {id(place.sample) for place, texts in answers if len(surfaces[texts]) == 1}
    repeated, elsewhere = [], set[str]()
    for place, texts in answers:
        if len(surfaces[texts]) > 1 and id(place.sample) in with_content:
            repeated.append((place, texts))
        else:
            elsewhere |= texts
    for place, texts in repeated:
        own = sorted(texts - elsewhere, key=lambda text: (-len(text), text))
        is_a_message = own and len(own[0]) >= _SHORTEST_TEXT and sum(map(len, own)) < _LONGEST_MESSAGE
        if is_a_message and items_in(json_of(place.cell)) is None and not any(own[0] in each for each in elsewhere):
            yield SharedAnswer("text", literal(own[0])), place


def _texts_of(cell: Cell) -> frozenset[str]:
    if "json" in cell.media_type:
        texts = {value for _, value in first_leaves(json_of(cell)) if isinstance(value, str)}
    else:
        texts = texts_in(cell.text) or set(map(str.strip, cell.text.splitlines()))
    # A number or a path differs between equal answers.
    return frozenset(text for text in texts if "/" not in text and not any(map(str.isdigit, text)))
