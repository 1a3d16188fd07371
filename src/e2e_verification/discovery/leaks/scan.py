"""One leak scan, from the logins to the last search. Its watch makes the rows of what is found."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from e2e_verification.checks.context import StepContext
from e2e_verification.checks.private.texts import PrivateText
from e2e_verification.checks.private.watch import PrivateWatch
from e2e_verification.discovery.crawl.crawler import Crawler, CrawlLimits
from e2e_verification.discovery.crawl.links import Link
from e2e_verification.discovery.crawl.logins import log_in_roles
from e2e_verification.discovery.crawl.prober import Prober
from e2e_verification.discovery.crawl.surfaces import Offer, Place, Sample, Surface, SurfaceKind
from e2e_verification.discovery.leaks.addresses import (
    LinkChoice,
    QueryParameters,
    addresses_of,
    ids_in,
    with_query,
)
from e2e_verification.discovery.leaks.coverage import Coverage, ScanGaps, coverage_of
from e2e_verification.discovery.leaks.known_reads import KnownRead, reads_of
from e2e_verification.discovery.leaks.lists import ListReader
from e2e_verification.discovery.leaks.objects import SoughtObject, search_term
from e2e_verification.discovery.leaks.open_addresses import report_open_addresses
from e2e_verification.discovery.leaks.searches import search_everywhere
from e2e_verification.discovery.openapi.spec import spec_of
from e2e_verification.documents.models.leaks.private import ScanLimits
from e2e_verification.drivers.acting_addresses import is_action
from e2e_verification.drivers.browser.visit import Exchange

if TYPE_CHECKING:
    from e2e_verification.discovery.leaks.queries import QueryScan

_ROUNDS = 3  # Each tries the ids and links that the one before has brought.
_WALKING_SECONDS = 120


@dataclass
class _BrowserFindings:
    """What a process's first scan has seen pages request. Later ones try that, and spare themselves the browser."""

    is_made: bool = False
    data_urls: list[str] = field(default_factory=list)
    queries: list[Exchange] = field(default_factory=list)


async def scan_for(
    objects: Sequence[SoughtObject], watch: PrivateWatch, step: StepContext, reads: Iterable[KnownRead] = ()
) -> Coverage:
    """Search the application for the texts of these objects. Raises Blocked if a role cannot log in."""
    target = watch.target
    bounds = target.profile.defaults.leak_scan or ScanLimits.model_construct()
    limits = CrawlLimits(
        pages=bounds.max_pages,
        depth=bounds.max_depth,
        seconds=bounds.max_seconds,
        setting="defaults.leak_scan.max_",
        walking_seconds=_WALKING_SECONDS,
        addresses=bounds.max_pages,
    )
    prober = Prober(target, step, lambda *_: None, watch)
    crawler = Crawler(prober, await log_in_roles(target), limits, as_table=False)
    watch.known_route = crawler.declared_route
    with target.wire_log.sending_as("leak scan", is_a_search=True):
        return await _Scan(crawler, objects, watch, [*reads, *reads_of(target)], bounds.max_list_pages).run()


class _Scan:
    """Crawls as every role, and then tries what only this object calls for."""

    def __init__(
        self, crawler: Crawler, objects: Sequence[SoughtObject], watch: PrivateWatch, reads: list[KnownRead], pages: int
    ) -> None:
        self._crawler, self._objects, self._watch = crawler, objects, watch
        self._roles = crawler.target.roles
        self._texts = [text for sought in objects for text in sought.texts if text.text]
        # One role's key, sent by another, would show what that key may see.
        judged = [(read, read.carries_a_secret(crawler.target.redactor)) for read in reads]
        self._reads = [read for read, has_secret in judged if not has_secret]
        self._with_secrets = [read.action.subject for read, has_secret in judged if has_secret]
        self._links, self._lists = LinkChoice(crawler), ListReader(crawler, pages)
        self._endpoints: list[QueryScan] = []
        self._learned: set[tuple[int, str]] = set()  # Each sample and role whose answer has been read for ids.
        self._others: list[Sample] = []  # The profile's reads that are more than an address.

    async def run(self) -> Coverage:
        crawler, watch = self._crawler, self._watch
        await self._crawl()
        for _ in range(_ROUNDS):
            await self._lists.read_on()
            # An allowed role's search may be the only way to the object, and so to its ids.
            await self._search({text: text.allow[:1] for text in self._texts if text not in watch.controls})
            if not await self._try_objects():
                break
            await crawler.follow_links()
        await self._search({text: [role for role in self._roles if role not in text.allow] for text in self._texts})
        await self._try_scripted_pages()
        for endpoint in self._endpoints:
            await endpoint.read_lists(self._lists.most_pages)
            for sought in self._objects:
                await endpoint.ask_for(sought)
        for sought in self._objects:
            await report_open_addresses(sought, crawler, watch)
        gaps = ScanGaps(
            long_lists=[*self._lists.unfinished, *(name for it in self._endpoints for name in it.unfinished_lists)],
            unanswered=[why for each in self._endpoints for why in each.unanswered],
            with_secrets=self._with_secrets,
        )
        return coverage_of(crawler, watch, self._others, gaps)

    async def _crawl(self) -> None:
        crawler, target = self._crawler, self._crawler.target
        if (spec := spec_of(target.profile)) and SurfaceKind.API in crawler.logins.bases:
            crawler.add_operations(spec)
        crawler.add_surfaces()
        findings = target.findings.shared(_BrowserFindings, _BrowserFindings)
        crawler.uses_browser &= not findings.is_made
        crawler.page_requests += findings.queries
        for url in findings.data_urls:
            crawler.follow_request(url)
        named = self._add_known_reads()
        if target.profile.graphql:
            from e2e_verification.discovery.leaks.queries import QueryScan

            self._endpoints = [QueryScan(crawler, each, self._objects) for each in target.profile.graphql]
        await self._try_reads(list(self._roles))
        await crawler.crawl()
        await crawler.visit(dict.fromkeys(named, self._roles))
        for endpoint in self._endpoints:
            await endpoint.try_schema()
            await endpoint.try_page_queries()
        findings.is_made, findings.data_urls, findings.queries = True, [*crawler.data_urls], crawler.page_requests

    def _add_known_reads(self) -> list[Place]:
        """Start the crawl at the profile's own addresses too, and return them. Whatever their words, they only read."""
        places = []
        for read in self._reads:
            likely = SurfaceKind.PAGE if read.action.route or read.action.base == "web" else SurfaceKind.API
            if (url := read.url) and (place := self._crawler.url_scope.of(url, likely, whole_query=True)):
                self._crawler.follow(Link(url), Offer(), likely)
                places += [] if "#" in place[1] else [place]
        return places

    async def _try_reads(self, roles: list[str], term: str = "") -> None:
        rows = (read.as_row(roles, term) for read in self._reads if read.url is None)
        distinct = list({repr((row.subject, row.fields_sent, row.for_each)): row for row in rows if row}.values())
        answers = await self._crawler.prober.look("reads", distinct, self._crawler.in_time)
        for row, cells in zip(distinct, answers, strict=False):
            self._others.append(Sample(row.subject, cells=cells))
            for sought in self._objects:
                for cell in cells.values():
                    sought.learn_from(cell, "")

    async def _search(self, roles_for: Mapping[PrivateText, Sequence[str]]) -> None:
        """Search for the first half of each text, as its roles."""
        by_term: dict[str, dict[str, None]] = {}
        for text, roles in roles_for.items():
            for role in filter(self._roles.get, roles):
                by_term.setdefault(search_term(text.text), {})[role] = None
        await search_everywhere(self._crawler, by_term)
        for term, searchers in by_term.items():
            await self._try_reads([*searchers], term)

    def _learn(self) -> None:
        """Read the answers that showed a text for the ids and the links of its object."""
        crawler = self._crawler
        places = [(each, {url.partition("?")[0] for url in each.places(self._watch)}) for each in self._objects]
        for surface, sample in crawler.spots():
            roles = [role for role in sample.roles("through") if (id(sample), role) not in self._learned]
            self._learned.update((id(sample), role) for role in roles)
            url = crawler.url_scope.url(surface.kind, sample.address) if roles else ""
            for sought in (each for each, urls in places if url.partition("?")[0] in urls):
                for role in roles:
                    sought.learn_from(sample.cells[role], url)
        for sought in self._objects:
            for urls in (sought.own_urls, sought.likely_urls):
                addresses = [place[1] for url in urls if (place := crawler.url_scope.of(url))]
                ids = (value for address in addresses for value in ids_in(address, crawler.catalogue))
                sought.learn_ids(ids, are_its_own=urls is sought.own_urls)
            for link in sought.links.values():
                crawler.follow(link, Offer())

    async def _try_objects(self) -> bool:
        """Try the links that the crawl has left out, and each object's ids. Return whether any address was new."""
        self._learn()
        crawler, wanted = self._crawler, dict[Place, dict[str, None]]()
        parameters = QueryParameters(crawler)
        for place in self._links.of_a_new_shape():
            wanted[place] = {role: None for sought in self._objects for role in sought.roles_to_try(self._roles)}
        for sought in self._objects:
            roles = dict.fromkeys(sought.roles_to_try(self._roles))
            for place in (*self._links.of(sought), *self._with_ids(sought, parameters)):
                wanted[place] = wanted.get(place, {}) | roles
        return bool(await crawler.visit(wanted))

    def _with_ids(self, sought: SoughtObject, parameters: QueryParameters) -> Iterator[Place]:
        crawler = self._crawler
        own = [place[1] for url in (*sought.places(self._watch), *sought.links) if (place := crawler.url_scope.of(url))]
        own = [address for address in dict.fromkeys(own) if sought.is_named_by(address)]
        for surface in crawler.catalogue:
            for address in addresses_of(sought, surface, own) if crawler.in_time() else ():
                if is_action(address):  # An id can be a word.
                    crawler.catalogue.left_alone.add(f"{surface.kind} {address}")
                else:
                    yield surface.kind, address
        for (kind, address), name in parameters.for_ids.values():
            yield from ((kind, with_query(address, [(name, each)])) for each in sought.ids)

    async def _try_scripted_pages(self) -> None:
        """Load in the browser those pages of an object that only a script can draw."""
        if self._crawler.logins.no_browser:
            return
        wanted = []
        for surface in self._crawler.catalogue:
            if surface.is_scripted:
                own = [address for each in self._objects for address in addresses_of(each, surface, ())]
                samples = {address: Sample(address, in_browser=True) for address in own if not is_action(address)}
                wanted.append(Surface(surface.kind, surface.template, samples=samples))
        await self._crawler.load_scripted_pages(wanted)
        self._others += [sample for surface in wanted for sample in surface.tried]
