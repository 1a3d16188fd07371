"""Requests surfaces in rounds, within limits: what the answers of one round name, the next round requests."""

import math
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from http import HTTPStatus
from itertools import islice

from e2e_verification.discovery.crawl.collector import AddressCollector
from e2e_verification.discovery.crawl.links import is_shell, scripts_of
from e2e_verification.discovery.crawl.logins import CrawlLogins
from e2e_verification.discovery.crawl.parameters import depth_of
from e2e_verification.discovery.crawl.prober import Prober
from e2e_verification.discovery.crawl.rendering import PageRenderer, scripted_among
from e2e_verification.discovery.crawl.surfaces import Cell, Place, Sample, Spot, Surface, SurfaceKind, varied
from e2e_verification.documents.values import Json
from e2e_verification.drivers.views import read_markup

_MOST_ADDRESSES = 5000
_WALKING_SHARE = 0.4  # Of the time. The rest is for loading what was found as every role.
_BATCH = 50  # Addresses between two looks at the clock.
_NEEDS_BROWSER = Cell("unknown", detail="a script draws this page, so it needs a browser")


@dataclass(frozen=True)
class CrawlLimits:
    """The most pages, the greatest depth and the longest time of a crawl."""

    pages: int
    depth: int
    seconds: int
    setting: str = "--max-"  # Before `pages`, `depth` and `seconds`: where a user raises them.
    walking_seconds: float = math.inf
    addresses: int = _MOST_ADDRESSES  # Of the API.


def _section_of(address: str) -> str:
    return address.partition("?")[0].split("/")[1]


class Crawler(AddressCollector):
    """Finds an application's pages and API addresses, and requests each as every role."""

    def __init__(self, prober: Prober, logins: CrawlLogins, limits: CrawlLimits, *, as_table: bool) -> None:
        """Prepare a crawl. With `as_table`, the rows can have no keys but `path` or `route`."""
        super().__init__(prober.target, logins, for_a_scan=prober.watch is not None)
        self.prober = prober
        self.uses_browser = not logins.no_browser  # To find addresses.
        self.stopped_by = ""  # The bound that has left surfaces untried.
        self._limits, self._as_table = limits, as_table
        self._deadline = time.monotonic() + limits.seconds
        self._room = {SurfaceKind.API: limits.addresses, SurfaceKind.PAGE: limits.pages}
        walking_seconds = min(limits.seconds * _WALKING_SHARE, limits.walking_seconds)
        self._renderer = PageRenderer(self, prober.progress, walking_seconds, limits.setting)
        self._documents: dict[str, str] = {}  # A template for each page's text.
        # The document that is taken to draw every page below a first segment; None once the server has drawn one.
        self._applications: dict[str, str | None] = {}

    def add_surfaces(self) -> None:
        """Add the profile's `surfaces`. Their routes do not count against the bound, which is on what links lead to."""
        self._room[SurfaceKind.PAGE] += len(self.target.loaded.routes)
        super().add_surfaces()

    async def crawl(self) -> None:
        """Crawl from the start addresses until nothing is new or a limit is reached."""
        self._add_starts(SurfaceKind.API)
        await self._fill(SurfaceKind.API)
        self._add_starts(SurfaceKind.PAGE)  # Only now, since the API tells which segments of a link name an object.
        await self._fill(SurfaceKind.PAGE)
        await self.follow_links()

    async def follow_links(self) -> None:
        """Try what the answers so far have named, and what those name in turn."""
        for _ in range(self._limits.depth + 1):
            await self._round(SurfaceKind.API, SurfaceKind.PAGE)
            await self._fill(SurfaceKind.API)
        self._renderer.close()
        if any(surface.worth_trying() for surface in self.catalogue) and self.in_time() and all(self._room.values()):
            self.note(
                f"links more than {self._limits.depth} clicks away were not followed; raise {self._limits.setting}depth"
            )

    async def _fill(self, kind: SurfaceKind) -> None:
        # Lists come before their objects, and those before their own lists.
        depth = 0
        while depth == 0 or any(surface.kind is kind for surface, _ in self._unfilled):
            waiting, self._unfilled = self._unfilled, []
            for surface, parameters in waiting:
                if surface.kind is kind and depth_of(surface.template) <= depth:
                    self._bind(surface, parameters)
                else:
                    self._unfilled.append((surface, parameters))
            if kind is SurfaceKind.API:
                await self._round(kind)
            depth += 1

    async def _round(self, *kinds: SurfaceKind) -> None:
        chosen = [(surface, surface.worth_trying()) for surface in self.catalogue if surface.kind in kinds]
        # If a bound cuts the round short, one sample of every surface is worth more than several of a few.
        ranked = [(rank, surface, each) for surface, samples in chosen for rank, each in enumerate(samples)]
        spots = [(surface, each) for _, surface, each in sorted(ranked, key=lambda row: row[0]) if self._admit(surface)]
        for sample in (sample for surface, sample in spots if surface.kind is SurfaceKind.PAGE):
            if "#" in sample.address:
                sample.in_browser, sample.document = True, sample.address.partition("#")[0]
            elif (document := self._applications.get(_section_of(sample.address))) is not None:
                sample.in_browser, sample.document = True, document
        await self._probe([spot for spot in spots if not spot[1].in_browser])
        for surface, sample in spots:
            if surface.kind is SurfaceKind.PAGE and not sample.in_browser:
                self._read(surface, sample)
                if shell := self._shell_of(surface, sample):
                    sample.in_browser, sample.document, sample.cells = True, scripts_of(shell), {}
                    self._applications.setdefault(_section_of(sample.address), sample.document)
                elif sample.roles("through"):
                    self._applications[_section_of(sample.address)] = None
            elif surface.kind is SurfaceKind.API:
                self._read(surface, sample)
        if SurfaceKind.PAGE in kinds and self.uses_browser:
            answered = [(surface, each) for surface, each in spots if surface.kind is SurfaceKind.PAGE and each.cells]
            await self._renderer.watch(answered, self.in_time)
            await self._renderer.walk(self._deadline)

    def _admit(self, surface: Surface) -> bool:
        if self._room[surface.kind]:
            self._room[surface.kind] -= 1
            return True
        limits = self._limits
        pages = f"the crawl stopped at {limits.pages:,} pages; raise {limits.setting}pages"
        addresses = f"no more than {limits.addresses:,} API addresses are tried"
        addresses += f"; raise {limits.setting}pages" if self._for_a_scan else ""
        self._stop(pages if surface.kind is SurfaceKind.PAGE else addresses)
        return False

    def _stop(self, why: str) -> None:
        self.stopped_by = self.stopped_by or why
        self.note(why)

    def in_time(self) -> bool:
        """Say whether there is time left, and note it if there is none."""
        if time.monotonic() >= self._deadline:
            limits = self._limits
            self._stop(
                f"the search stopped after {limits.seconds} s, with surfaces untried; raise {limits.setting}seconds"
            )
        return time.monotonic() < self._deadline

    @contextmanager
    def leaving_time(self, share: float) -> Iterator[None]:
        """End the block early, so that this share of the time that is left stays for what comes after it."""
        kept = max(0, self._deadline - time.monotonic()) * share
        self._deadline -= kept
        try:
            yield
        finally:
            self._deadline += kept

    def spots(self) -> Iterator[Spot]:
        """Yield each address that has been tried."""
        surfaces = (each for each in self.catalogue if each.kind is not SurfaceKind.QUERY)
        return ((surface, sample) for surface in surfaces for sample in surface.tried)

    async def visit(self, wanted: Mapping[Place, Collection[str]]) -> list[Spot]:
        """Request harmless addresses as those of the given roles that have not had them, and follow their links."""
        visited: list[Spot] = []
        waiting = iter(wanted.items())
        while (batch := list(islice(waiting, _BATCH))) and self.in_time():
            spots, rows = [], []
            for (kind, address), roles in (each for each in batch if each[1]):
                surface = self.catalogue.surface_at(kind, address)
                known, shut_out = surface.samples.get(address), self.logins.shut_out if kind is SurfaceKind.PAGE else ()
                allow = [role for role in roles if role not in shut_out and not (known and role in known.cells)]
                if allow and not surface.is_scripted:
                    spots.append((surface, surface.samples.setdefault(address, Sample(address))))
                    rows.append(self.prober.row_of({**self._action(kind, address, as_route=False), "allow": [*allow]}))
            for (surface, sample), cells in zip(
                spots, await self.prober.look("objects", rows, self.in_time), strict=False
            ):
                sample.cells = sample.cells | cells
                self._read(surface, replace(sample, cells=cells))
            visited += spots
        return visited

    async def judge_again(self, spots: list[Spot]) -> None:
        """Request addresses again as the roles that got them, with the controls that a scan does without."""
        rows = [
            self.prober.row_of({**self.action(surface, sample), "allow": [*sample.roles("through")]})
            for surface, sample in spots
        ]
        for (_, sample), cells in zip(spots, await self.prober.judge("objects", rows, self.in_time), strict=False):
            sample.cells = sample.cells | cells

    async def _probe(self, spots: list[Spot], *, as_route: bool = False) -> None:
        rows = []
        for surface, sample in spots:
            skip = [*self.logins.shut_out] if surface.kind is SurfaceKind.PAGE else []
            allow = [role for role in self.target.roles if role not in skip]
            action = self._action(surface.kind, sample.address, as_route=as_route)
            rows.append(self.prober.row_of({**action, "allow": [*allow], "skip": [*skip]}))
            sample.cells = {}
        stage = "pages" if any(surface.kind is SurfaceKind.PAGE for surface, _ in spots) else "API"
        for (_, sample), cells in zip(spots, await self.prober.look(stage, rows, self.in_time), strict=False):
            sample.cells = cells
        for advice in self.prober.stray_writes:
            self.note(
                "pages send a write by themselves. It was dropped, and they were judged without it; "
                f"before you run their rows, {advice}"
            )

    def action(self, surface: Surface, sample: Sample) -> dict[str, Json]:
        """Return the keys of the access row that asks for this sample."""
        if surface.kind is SurfaceKind.QUERY:
            return {"graphql": sample.address, **sample.keys}
        as_route = sample.in_browser or (self._as_table and not self.logins.no_browser)
        return self._action(surface.kind, sample.address, as_route=as_route)

    def _action(self, kind: SurfaceKind, address: str, *, as_route: bool) -> dict[str, Json]:
        if kind is SurfaceKind.API:
            return {"path": address, "session": "browser"} if self.logins.api_by_browser else {"path": address}
        if as_route:
            return {"route": address}
        if not self.logins.no_browser:
            return {"path": address, "base": "web", "session": "browser"}
        return {"path": "${web_base}" + address} if self._as_table else {"path": address, "base": "web"}

    def _shell_of(self, surface: Surface, sample: Sample) -> str:
        """Return a page's document if it leaves the drawing to a script."""
        cell = next((cell for cell in sample.cells.values() if cell.outcome == "through" or cell.like_made_up), None)
        if cell is None or "html" not in cell.media_type or "<script" not in cell.text.lower():
            return ""
        is_shared = self._documents.setdefault(cell.text, surface.template) != surface.template
        is_shared = is_shared and read_markup(cell.text)[1].is_empty  # Two routes may share a message, too.
        return cell.text if not sample.roles("through") or is_shared or is_shell(cell.text) else ""

    async def load_scripted_pages(self, wanted: Iterable[Surface]) -> None:
        """Load as every role those of these pages that a script draws. It is slow, so it comes last."""
        spots = {id(sample): (surface, sample) for surface, sample in scripted_among(wanted)}
        for _, sample in spots.values():
            if self.logins.no_browser or self._only_redirects(sample):
                cell = _NEEDS_BROWSER if self.logins.no_browser else Cell("unknown", HTTPStatus.FOUND)
                sample.cells = dict.fromkeys(self.target.roles, cell)
        # If the time runs out, a page of each audience is worth more than all pages of one.
        waiting = sorted((each for _, each in spots.values() if not each.cells), key=lambda it: it.address.count("/"))
        await self._probe([spots[id(each)] for each in varied(waiting, None)], as_route=True)

    def _only_redirects(self, sample: Sample) -> bool:
        asked = self.url_scope.url(SurfaceKind.PAGE, sample.address)
        place, *ends = (each.partition("?")[0].rstrip("/#") for each in (asked, *sample.ended_at.values()))
        return bool(ends) and all(ends) and place not in ends
