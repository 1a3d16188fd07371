"""One leak scan, from the logins to the last search. Its watch makes the rows of what is found."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from e2e_verification.checks.context import StepContext
from e2e_verification.checks.private.answers import SearchedAnswer, Texts
from e2e_verification.checks.private.watch import PrivateWatch
from e2e_verification.discovery.crawl.crawler import Crawler, CrawlLimits, Place, Spot
from e2e_verification.discovery.crawl.links import Link
from e2e_verification.discovery.crawl.logins import log_in_roles
from e2e_verification.discovery.crawl.prober import Prober
from e2e_verification.discovery.crawl.surfaces import Offer, Sample, Surface, SurfaceKind
from e2e_verification.discovery.leaks.addresses import (
    USUAL_SEARCHES,
    LinkChoice,
    QueryParameters,
    addresses_of,
    with_query,
)
from e2e_verification.discovery.leaks.coverage import Coverage, coverage_of
from e2e_verification.discovery.leaks.known_reads import KnownRead, reads_of
from e2e_verification.discovery.leaks.objects import SoughtObject, search_term
from e2e_verification.discovery.leaks.open_addresses import compare, start_of_object
from e2e_verification.discovery.leaks.paging import ListPage
from e2e_verification.discovery.openapi.spec import spec_of
from e2e_verification.documents.models.leaks.private import ScanLimits
from e2e_verification.drivers.acting_addresses import is_action
from e2e_verification.drivers.browser.visit import Exchange
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status, Verdict

if TYPE_CHECKING:
    from e2e_verification.discovery.leaks.queries import QueryScan

_ROUNDS = 3  # Each tries the ids and links that the one before has brought.
_WALKING_SECONDS = 120
_OPEN = (
    "this role is refused {refused}, but gets this address of the same object; if that is meant, list it under `except`"
)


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
        bounds.max_pages, bounds.max_depth, bounds.max_seconds, "defaults.leak_scan.max_", _WALKING_SECONDS
    )
    prober = Prober(target, step, lambda *_: None, watch)
    crawler = Crawler(prober, await log_in_roles(target), limits, as_table=False)
    watch.known_route = crawler.declared_route
    return await _Scan(crawler, objects, watch, [*reads, *reads_of(target)], bounds.max_list_pages).run()


class _Scan:
    """Crawls as every role, and then tries what only this object calls for."""

    def __init__(
        self, crawler: Crawler, objects: Sequence[SoughtObject], watch: PrivateWatch, reads: list[KnownRead], pages: int
    ) -> None:
        self._crawler, self._objects, self._watch, self._reads, self._most_pages = crawler, objects, watch, reads, pages
        self._roles = crawler.target.roles
        self._links = LinkChoice(crawler)
        self._endpoints: list[QueryScan] = []
        self._learned: set[tuple[int, str]] = set()  # Each sample and role whose answer has been read for ids.
        self._paged: set[tuple[int, str]] = set()
        self._unfinished_lists: dict[str, None] = {}
        self._others: list[Sample] = []  # The profile's reads that are more than an address.

    async def run(self) -> Coverage:
        await self._crawl()
        for _ in range(_ROUNDS):
            await self._read_lists()
            await self._search(unseen_only=True)
            if not await self._try_objects():
                break
            await self._crawler.follow_links()
        await self._search(unseen_only=False)
        await self._try_scripted_pages()
        for endpoint in self._endpoints:
            await endpoint.read_lists(self._most_pages)
            for sought in self._objects:
                await endpoint.ask_for(sought)
            self._unfinished_lists |= endpoint.unfinished_lists
        for sought in self._objects:
            await self._report_open_addresses(sought)
        unanswered = [why for each in self._endpoints for why in each.unanswered]
        return coverage_of(self._crawler, self._watch, self._others, [*self._unfinished_lists], unanswered)

    async def _crawl(self) -> None:
        crawler, target = self._crawler, self._crawler.target
        if (spec := spec_of(target.profile)) and SurfaceKind.API in crawler.logins.bases:
            crawler.add_operations(spec)
        crawler.add_surfaces()
        findings = target.resources.shared(_BrowserFindings, _BrowserFindings)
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

    def _spots(self) -> Iterator[Spot]:
        surfaces = (each for each in self._crawler.catalogue if each.kind is not SurfaceKind.QUERY)
        return ((surface, sample) for surface in surfaces for sample in surface.tried)

    def _url(self, surface: Surface, sample: Sample) -> str:
        return self._crawler.url_scope.url(surface.kind, sample.address)

    def _places_of(self, sought: SoughtObject) -> list[str]:
        """Return the URLs at which any role has seen one of an object's texts."""
        return [url for text in sought.texts for url in self._watch.places.get(text, ())]

    def _learn(self) -> None:
        places = [(sought, {urlsplit(url).path for url in self._places_of(sought)}) for sought in self._objects]
        for surface, sample in self._spots():
            roles = [role for role in sample.roles("through") if (id(sample), role) not in self._learned]
            self._learned.update((id(sample), role) for role in roles)
            url = self._url(surface, sample) if roles else ""
            for sought in (each for each, paths in places if roles and urlsplit(url).path in paths):
                for role in roles:
                    sought.learn_from(sample.cells[role], url)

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
        return bool(await self._visit(wanted))

    def _with_ids(self, sought: SoughtObject, parameters: QueryParameters) -> Iterator[Place]:
        scope = self._crawler.url_scope
        own = [place[1] for url in (*self._places_of(sought), *sought.urls) if (place := scope.of(url))]
        own = [address for address in dict.fromkeys(own) if sought.is_named_by(address)]
        for surface in self._crawler.catalogue:
            yield from ((surface.kind, address) for address in addresses_of(sought, surface, own))
        for (kind, address), names in parameters.for_ids.items():
            yield from ((kind, with_query(address, [(name, each)])) for name in sorted(names) for each in sought.ids)

    async def _visit(self, wanted: Mapping[Place, Collection[str]]) -> list[Spot]:
        safe = {place: roles for place, roles in wanted.items() if not is_action(place[1])}
        return await self._crawler.visit(safe)

    async def _read_lists(self) -> None:
        """Read the further pages of each list, as each role that gets it."""
        waiting: list[tuple[Surface, str, ListPage]] = []
        for surface, sample in self._spots():
            for role in sample.roles("through"):
                if (id(sample), role) not in self._paged:
                    self._paged.add((id(sample), role))
                    waiting.append((surface, role, ListPage(self._url(surface, sample), sample.cells[role])))
        while waiting:
            waiting = await self._next_pages(waiting)

    async def _next_pages(self, pages: list[tuple[Surface, str, ListPage]]) -> list[tuple[Surface, str, ListPage]]:
        crawler, wanted, asked = self._crawler, dict[Place, list[str]](), []
        for surface, role, page in pages:
            urls = page.next_urls(each.name for each in surface.parameters if each.place == "query")
            places = [place for url in urls if (place := crawler.url_scope.of(url, surface.kind, whole_query=True))]
            if places and page.number >= self._most_pages:
                self._unfinished_lists[f"{surface.kind} {surface.template}"] = None
                continue
            for place in places:
                wanted.setdefault(place, []).append(role)
            asked.append((surface, role, page, places))
        # A cursor may be called a token, or look like anything, and the list itself was harmless.
        await crawler.visit(
            {place: roles for place, roles in wanted.items() if not is_action(place[1].partition("?")[0])}
        )
        following = []
        for surface, role, page, places in asked:
            for place in places:
                sample = crawler.catalogue.surface_at(*place).samples.get(place[1])
                if sample is None or role not in sample.roles("through") or (id(sample), role) in self._paged:
                    continue
                self._paged.add((id(sample), role))
                items = page.items_before + len(page.items)
                later = ListPage(crawler.url_scope.url(*place), sample.cells[role], page.number + 1, items)
                if not later.items or later.items != page.items:  # Else the parameter was a wrong guess.
                    following.append((surface, role, later))
        return following

    async def _search(self, *, unseen_only: bool) -> None:
        """Search for each text's first half. `unseen_only` asks an allowed role for those that nobody has seen yet."""
        by_term: dict[str, dict[str, None]] = {}
        for text in (text for sought in self._objects for text in sought.texts if text.text):
            if not unseen_only:
                roles = [role for role in self._roles if role not in text.allow]
            else:
                roles = [*text.allow[:1]] if text.needs_control and text not in self._watch.controls else []
            by_term.setdefault(search_term(text.text), {}).update(dict.fromkeys(filter(self._roles.get, roles)))
        by_term = {term: roles for term, roles in by_term.items() if roles}
        if not by_term:
            return
        known = QueryParameters(self._crawler).for_searches
        wanted: dict[Place, Collection[str]] = {
            (kind, with_query(address, [(name, term)])): roles
            for (kind, address), names in known.items()
            for name in sorted(names)
            for term, roles in by_term.items()
        }
        lists = [
            (surface.kind, sample) for surface, sample in self._spots() if _may_take_a_search(surface, sample, known)
        ]
        guessed = {
            (kind, with_query(sample.address, ((name, term) for name in USUAL_SEARCHES))): (sample, term)
            for kind, sample in lists
            for term in by_term
        }
        wanted |= {place: _let_in(sample, by_term[term]) for place, (sample, term) in guessed.items()}
        singly: dict[Place, Collection[str]] = {}
        for surface, tried in await self._visit(wanted):
            sample, term = guessed.get((surface.kind, tried.address), (None, ""))
            # Some servers turn down a parameter that they do not know.
            if sample and (roles := [it for it in sample.roles("through") if it in tried.roles("unknown", "error")]):
                singly |= {(surface.kind, with_query(sample.address, [(it, term)])): roles for it in USUAL_SEARCHES}
        await self._visit(singly)
        for term, roles_for_it in by_term.items():
            await self._try_reads([*roles_for_it], term)

    async def _try_scripted_pages(self) -> None:
        """Load in the browser those pages of an object that only a script can draw."""
        if self._crawler.logins.no_browser:
            return
        wanted = []
        for surface in self._crawler.catalogue:
            own = [address for each in self._objects for address in addresses_of(each, surface, ())]
            if any(each.in_browser for each in surface.samples.values()):
                samples = {address: Sample(address, in_browser=True) for address in own if not is_action(address)}
                wanted.append(Surface(surface.kind, surface.template, samples=samples))
        await self._crawler.load_scripted_pages(wanted)
        self._others += [sample for surface in wanted for sample in surface.tried]

    async def _report_open_addresses(self, sought: SoughtObject) -> None:
        scope, text = self._crawler.url_scope, sought.texts[0]
        seen = (place for url in self._places_of(sought) if (place := scope.of(url)))
        starts = {start for _, address in seen if (start := start_of_object(address, sought.ids))}
        for start in sorted(starts) if text.text else ():
            spots = [spot for spot in self._spots() if start_of_object(spot[1].address, sought.ids) == start]
            outsiders = {role for role in self._roles if not sought.may_see_something(role)}
            # A page that says "not found" is a success too, until it is compared with a made-up address.
            pages = (it for it in spots if "?" not in it[1].address and outsiders.intersection(it[1].roles("through")))
            await self._crawler.judge_again([it for it in pages if _is_html(it[1])])
            for role, access in compare(spots).items():
                given = (
                    SearchedAnswer("GET", self._url(*spot), Texts(()), Texts(())) for spot in access.given.values()
                )
                # Where a text was shown, there is a row already, and that says nothing about the other addresses.
                silent = [answer for answer in given if not self._watch.has_row(role, answer)]
                if silent and len(silent) <= len(access.refused) and role in outsiders:
                    reason = Reason(ReasonCode.OPEN_ADDRESS, _OPEN, refused=min(access.refused, key=len))
                    for answer in silent:
                        self._watch.report(text, role, answer, Verdict(Status.REVIEW, reason))


def _may_take_a_search(surface: Surface, sample: Sample, known: Collection[Place]) -> bool:
    """Say whether to guess at a search parameter: at an address without ids, of which nothing says which it takes."""
    is_plain = surface.is_fixed and "?" not in sample.address and (surface.kind, sample.address) not in known
    return is_plain and not any(each.place == "query" for each in surface.parameters)


def _is_html(sample: Sample) -> bool:
    return any("html" in sample.cells[role].media_type for role in sample.roles("through"))


def _let_in(sample: Sample, roles: Iterable[str]) -> list[str]:
    """Return those of the roles that get an address, or are told that it needs more."""
    cells = sample.cells
    return [it for it in roles if it in cells and (cells[it].outcome == "through" or cells[it].status in (400, 422))]
