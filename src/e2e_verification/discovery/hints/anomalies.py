"""What in the observed access is likely not intended. These are hints for a reviewer, never verdicts."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from e2e_verification.discovery.crawl.links import texts_in
from e2e_verification.discovery.crawl.parameters import items_in, json_of
from e2e_verification.discovery.crawl.surfaces import Sample, Surface, SurfaceKind
from e2e_verification.discovery.hints.hint import Severity, in_a_sentence
from e2e_verification.discovery.leaks.open_addresses import shows_something
from e2e_verification.discovery.templates import noun_of, shape_of

_TELLING_TEXTS = 8
_EXPORT = re.compile("export|download|print|dump|csv|xlsx?|pdf|json", re.IGNORECASE)


class Anomaly(NamedTuple):
    """An observed access that looks like a fault, and why."""

    severity: Severity
    reason: str


class AnomalyDetector:
    """Finds the cells of a crawl that contradict the rest of the application."""

    def __init__(self, surfaces: Collection[Surface], anonymous: Collection[str]) -> None:
        self._anonymous = anonymous
        self._pages = [surface for surface in surfaces if surface.kind is SurfaceKind.PAGE and surface.tried]
        self._reach: defaultdict[str, set[str]] = defaultdict(set)
        for surface in surfaces:
            if surface.is_fixed:
                for role in _ever_through(surface):
                    self._reach[role].add(surface.id)

    def of(self, surface: Surface, sample: Sample) -> list[Anomaly]:
        """Return the anomalies of one sample."""
        if any(role in self._anonymous for role in sample.roles("through")):  # Its row shows that it is public.
            return []
        rules = (self._uninvited, self._behind, self._below)
        return sorted([*_leaky_refusals(sample), *(each for rule in rules for each in rule(surface, sample))])

    def _below(self, surface: Surface, sample: Sample) -> Iterator[Anomaly]:
        # Such as the export of a list that the role may not see.
        if surface.kind is not SurfaceKind.PAGE or not surface.is_fixed:
            return
        above = shape_of(surface.template).rpartition("/")[0]
        for page in self._pages:
            closed = page.tried[0].roles("refused") if shape_of(page.template) == above and _ever_through(page) else []
            if roles := [it for it in sample.roles("through") if it in closed and _has_its_data(sample, it, page)]:
                reason = f"open to {in_a_sentence(roles)}, though the page above it, {page.template}, is closed"
                yield Anomaly(Severity.BELOW_A_CLOSED_PAGE, reason)

    def _uninvited(self, surface: Surface, sample: Sample) -> Iterator[Anomaly]:
        roles, shown = (
            self._not_shown(surface, sample),
            in_a_sentence([role for role in sample.cells if role in sample.shown_to]),
        )
        if roles and surface.is_fixed:
            yield Anomaly(Severity.NOT_OFFERED, f"open to {in_a_sentence(roles)}, though it is linked only for {shown}")
        elif roles:
            reason = f"the same private object is open to {in_a_sentence(roles)}, though it is listed only for {shown}"
            yield Anomaly(Severity.FOREIGN_OBJECT, reason)

    def _not_shown(self, surface: Surface, sample: Sample) -> list[str]:
        # Roles that get through to what the application shows only to roles that reach as much as they do, or more.

        def is_odd(role: str) -> bool:
            own, theirs = self._reach[role], [self._reach[other] for other in sample.shown_to]
            certain = surface.is_fixed or role in sample.withheld_from
            return own in theirs or (certain and not all(own > other for other in theirs))

        uninvited = (role for role in sample.roles("through") if role in sample.passed_over - sample.shown_to)
        return [
            role for role in uninvited if is_odd(role) and (sample.in_browser or shows_something(sample.cells[role]))
        ]

    def _behind(self, surface: Surface, sample: Sample) -> Iterator[Anomaly]:
        # An API that gives a role just what it gives those who may open its page.
        pages = self._pages_of(surface) if surface.kind is SurfaceKind.API else []
        insiders = {role for page in pages for role in _ever_through(page)}
        insiders -= {role for page in pages if page.is_fixed for role in self._not_shown(page, page.tried[0])}
        tried = {role for page in pages for each in page.tried for role in each.roles("through", "refused")}
        cells = {role: sample.cells[role] for role in sample.roles("through")}
        answers = {cell.text for role, cell in cells.items() if role in insiders and items_in(json_of(cell)) != []}
        if roles := [role for role, cell in cells.items() if role in tried - insiders and cell.text in answers]:
            yield Anomaly(
                Severity.API_OPEN,
                f"open to {in_a_sentence(roles)}, though its page {pages[0].template} is not meant for them",
            )

    def _pages_of(self, api: Surface) -> list[Surface]:
        same_path = [page for page in self._pages if shape_of(page.template) == shape_of(api.template)]
        loading = [page for page in self._pages if page.template in api.requested_by]
        if same_path or loading or not api.is_fixed:
            return same_path + loading
        return [page for page in self._pages if page.is_fixed and noun_of(page.template) == noun_of(api.template) != ""]


def _has_its_data(sample: Sample, role: str, page: Surface) -> bool:
    """Say whether a role's answer may hold what a closed page shows. A form or a chooser below it is its own thing."""
    cell = sample.cells[role]
    is_data = bool(items_in(json_of(cell))) if "json" in cell.media_type else "html" not in cell.media_type
    return is_data or bool(_EXPORT.search(sample.address.removeprefix(page.template)))


def _leaky_refusals(sample: Sample) -> Iterator[Anomaly]:
    # A refusal's body should be a short message, not the page.
    refused = {role: sample.cells[role] for role in sample.roles("refused")}
    allowed = [sample.cells[role].text for role in sample.roles("through")[:1]]
    texts = texts_in(allowed[0]) if allowed and refused else set()
    roles = [
        role
        for role, cell in refused.items()
        if (len(cell.text) > 40 and cell.text in allowed and not sample.in_browser)
        or (cell.redirect and not sample.in_browser and len(texts & texts_in(cell.text)) >= _TELLING_TEXTS)
    ]
    if roles:
        yield Anomaly(
            Severity.LEAKY_REFUSAL, f"the refusal of {in_a_sentence(roles)} still holds the content in its body"
        )


def _ever_through(surface: Surface) -> set[str]:
    return {role for sample in surface.tried for role in sample.roles("through")}
