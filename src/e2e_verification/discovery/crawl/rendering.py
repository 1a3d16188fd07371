"""Chooses the pages of a crawl that a browser looks at, and hands what it finds to the collector."""

import asyncio
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from e2e_verification.discovery.crawl.collector import AddressCollector
from e2e_verification.discovery.crawl.surfaces import Sample, Spot, Surface, SurfaceKind
from e2e_verification.drivers.errors import CHECK_ERRORS
from e2e_verification.engine.run import Progress

if TYPE_CHECKING:
    from e2e_verification.discovery.crawl.browser import Rendered, Walk

_MOST_RENDERED, _AT_ONCE = 10, 4  # Of the pages that the server draws.


def scripted_among(surfaces: Iterable[Surface]) -> list[Spot]:
    """Return the addresses of these surfaces that a script draws."""
    return [(surface, each) for surface in surfaces for each in surface.samples.values() if each.in_browser]


class PageRenderer:
    """Finds the addresses that only a browser shows. It loads Playwright when a page first needs it."""

    def __init__(self, collector: AddressCollector, progress: Progress, walking_seconds: float, setting: str) -> None:
        """Prepare for walks of `walking_seconds` in all. `setting` is that of the crawl's limits."""
        self._collector, self._target, self._progress = collector, collector.target, progress
        self._walking_seconds, self._setting = walking_seconds, setting
        self._rendered: set[str] = set()
        self._walks: dict[str, Walk] = {}

    async def watch(self, spots: list[Spot], in_time: Callable[[], bool]) -> None:
        """Open a few of these server-drawn pages, for what their scripts link to and request."""
        # Where the server has drawn the page, its scripts do much the same for everyone, and one look is enough.
        wanted = [spot for spot in spots if self._is_worth_watching(*spot)]
        for start in range(0, len(wanted), _AT_ONCE):
            if in_time():
                self._progress("browser", start, len(wanted))
                await asyncio.gather(*(self._render(*each) for each in wanted[start : start + _AT_ONCE]))
        if wanted:
            self._progress("browser", len(wanted), len(wanted))

    def _is_worth_watching(self, surface: Surface, sample: Sample) -> bool:
        roles = sample.roles("through")
        if not roles or surface.template in self._rendered or "<script" not in sample.cells[roles[0]].text.lower():
            return False
        if len(self._rendered) >= _MOST_RENDERED:
            self._collector.note(f"only the first {_MOST_RENDERED} server-drawn pages were also watched in the browser")
            return False
        self._rendered.add(surface.template)
        return True

    async def _render(self, surface: Surface, sample: Sample) -> None:
        from e2e_verification.discovery.crawl.browser import render_page

        url, role = self._collector.url_scope.url(SurfaceKind.PAGE, sample.address), sample.roles("through")[0]
        try:
            page = await render_page(self._target, self._target.roles[role], url)
        except CHECK_ERRORS as error:
            self._collector.note(f"{sample.address} could not be watched in the browser: {error}")
        else:
            self._collector.read_rendered(surface, sample, {role: page})

    async def walk(self, deadline: float) -> None:
        """Take each role to the pages that a script draws and that it has been shown the way to."""
        spots, began = scripted_among(self._collector.catalogue), time.monotonic()
        ways = {
            role: [each for _, each in spots if role not in each.ended_at and role in (each.shown_to or {role})]
            for role in self._target.roles
            if spots and role not in self._collector.logins.shut_out
        }
        end = min(deadline, began + self._walking_seconds)
        seen = await asyncio.gather(*(self._walk_as(role, way, end) for role, way in ways.items()))
        self._walking_seconds -= time.monotonic() - began
        for surface, sample in spots:
            pages = {role: own[sample.address] for role, own in zip(ways, seen, strict=True) if sample.address in own}
            self._collector.read_rendered(surface, sample, pages)

    async def _walk_as(self, role: str, way: list[Sample], end: float) -> dict[str, "Rendered"]:
        from e2e_verification.discovery.crawl.browser import Walk

        walk = self._walks.setdefault(role, Walk(self._target, self._target.roles[role]))
        pages: dict[str, Rendered] = {}
        for sample in sorted(way, key=lambda each: (each.document, each.address.count("/"))):
            if time.monotonic() >= end:
                self._collector.note(
                    f"the time did not suffice to look for links on every page; raise {self._setting}seconds"
                )
                break
            self._progress(f"walking as {role}", len(pages), len(way))
            try:
                page = await walk.look_at(
                    self._collector.url_scope.url(SurfaceKind.PAGE, sample.address), sample.document
                )
                pages[sample.address], sample.ended_at[role] = page, page.url
            except CHECK_ERRORS as error:
                self._collector.note(f"{sample.address} could not be watched in the browser: {error}")
                sample.ended_at[role] = ""
                walk.close()
        return pages

    def close(self) -> None:
        """Give back the tabs of the walks."""
        for walk in self._walks.values():
            walk.close()
