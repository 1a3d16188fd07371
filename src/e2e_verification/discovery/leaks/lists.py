"""Reads each list of a crawl to its end, as each role that gets it."""

from typing import NamedTuple

from e2e_verification.discovery.crawl.crawler import Crawler
from e2e_verification.discovery.crawl.surfaces import Place, Surface
from e2e_verification.discovery.leaks.paging import ListPage


class _Reading(NamedTuple):
    """How far one role has read one list."""

    surface: Surface
    role: str
    page: ListPage


class ListReader:
    """Follows the lists that a crawl has met, page by page."""

    def __init__(self, crawler: Crawler, most_pages: int) -> None:
        self._crawler, self.most_pages = crawler, most_pages
        self.unfinished: dict[str, None] = {}  # The lists that go on past that.
        self._read: set[tuple[int, str]] = set()  # Each sample and role.

    async def read_on(self) -> None:
        """Read the further pages of the lists that are new."""
        waiting = []
        for surface, sample in self._crawler.spots():
            for role in sample.roles("through"):
                if (id(sample), role) not in self._read and self._crawler.in_time():
                    self._read.add((id(sample), role))
                    url = self._crawler.url_scope.url(surface.kind, sample.address)
                    waiting.append(_Reading(surface, role, ListPage(url, sample.cells[role])))
        while waiting:
            waiting = await self._read_next_pages(waiting)

    async def _read_next_pages(self, readings: list[_Reading]) -> list[_Reading]:
        asked = [(reading, place) for reading in readings for place in self._next_places(reading)]
        wanted: dict[Place, list[str]] = {}
        for reading, place in asked:
            wanted.setdefault(place, []).append(reading.role)
        await self._crawler.visit(wanted)
        following = []
        for (surface, role, page), place in asked:
            sample = self._crawler.catalogue.surface_at(*place).samples.get(place[1])
            if sample and role in sample.roles("through") and (id(sample), role) not in self._read:
                self._read.add((id(sample), role))
                url, items = self._crawler.url_scope.url(*place), page.items_before + len(page.items)
                later = ListPage(url, sample.cells[role], page.number + 1, items)
                if not later.items or later.items != page.items:  # Else the parameter was a wrong guess.
                    following.append(_Reading(surface, role, later))
        return following

    def _next_places(self, reading: _Reading) -> list[Place]:
        surface, _, page = reading
        urls = page.next_urls(each.name for each in surface.parameters if each.place == "query")
        places = [place for url in urls if (place := self._crawler.url_scope.of(url, surface.kind, whole_query=True))]
        if places and page.number >= self.most_pages:
            self.unfinished[surface.id] = None
            return []
        return places
