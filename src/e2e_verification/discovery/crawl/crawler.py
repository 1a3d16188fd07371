"""Collects surfaces and tries them, wave by wave: what one wave's answers name, the next wave tries."""

import asyncio
import math
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from http import HTTPStatus
from itertools import islice
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from e2e_verification.discovery.crawl.links import Link, is_shell, links_in_json, links_in_page, scripts_of
from e2e_verification.discovery.crawl.listed import described, of_the_application
from e2e_verification.discovery.crawl.logins import CrawlLogins
from e2e_verification.discovery.crawl.parameters import ParameterFiller, depth_of, json_of
from e2e_verification.discovery.crawl.prober import Prober
from e2e_verification.discovery.crawl.surfaces import Catalogue, Cell, Offer, Sample, Surface, SurfaceKind, varied
from e2e_verification.discovery.crawl.url_scope import UrlScope
from e2e_verification.discovery.openapi.spec import Parameter, Spec
from e2e_verification.discovery.templates import PARAMETER, filled, folded, object_of
from e2e_verification.documents.values import Json
from e2e_verification.drivers.acting_addresses import is_action
from e2e_verification.drivers.browser.visit import Exchange
from e2e_verification.drivers.errors import CHECK_ERRORS
from e2e_verification.drivers.urls import join
from e2e_verification.drivers.views import read_markup

if TYPE_CHECKING:
    from e2e_verification.discovery.crawl.browser import Rendered, Walk

MOST_REQUESTS = 5000  # Addresses in the API.
RENDERED_DOCUMENTS = 10
_WALKING_SHARE = 0.4  # Of the time. The rest is for loading what was found as every role.
_MOST_MET, _BATCH = 100_000, 50
_NEEDS_BROWSER = Cell("unknown", detail="a script draws this page, so it needs a browser")

Spot = tuple[Surface, Sample]
Place = tuple[SurfaceKind, str]  # With an address under that kind's base.


@dataclass(frozen=True)
class CrawlLimits:
    """The most pages, the greatest depth and the longest time of a crawl."""

    pages: int
    depth: int
    seconds: int
    setting: str = "--max-"  # Before `pages`, `depth` and `seconds`: where a user raises them.
    walking_seconds: float = math.inf
    addresses: int = MOST_REQUESTS  # Of the API.


def _section_of(address: str) -> str:
    return address.partition("?")[0].split("/")[1]


class Crawler:
    """Finds an application's pages and API addresses, and requests each as every role."""

    def __init__(self, prober: Prober, logins: CrawlLogins, limits: CrawlLimits, *, as_table: bool) -> None:
        """Prepare a crawl. With `as_table`, the rows can have no keys but `path` or `route`."""
        self.prober, self.target, self.logins = prober, prober.target, logins
        self.catalogue = Catalogue()
        self._for_a_scan = prober.watch is not None
        self.url_scope = UrlScope(self.target, logins.bases, for_a_file=not self._for_a_scan)
        self.uses_browser = not logins.no_browser  # To find addresses.
        self.met: dict[Place, Link] = {}  # Each harmless link so far, with its whole query.
        self.stopped_by = ""  # The bound that has left surfaces untried.
        self.notes: list[str] = []
        self.data_urls: dict[str, None] = {}  # What pages have read by GET.
        self.page_requests: list[Exchange] = []  # Those that went to a GraphQL endpoint.
        self._limits, self._as_table = limits, as_table
        self._walking_seconds = min(limits.seconds * _WALKING_SHARE, limits.walking_seconds)
        self._deadline = time.monotonic() + limits.seconds
        self._room = {SurfaceKind.API: limits.addresses, SurfaceKind.PAGE: limits.pages}
        self._filler = ParameterFiller(self.catalogue, self.target.profile.vars)
        self._unfilled: list[tuple[Surface, list[Parameter]]] = []
        self._described = False  # An OpenAPI document says what the API has, so nothing is guessed.
        self._operations: set[str] = set()  # Its surfaces. A page may request a list that it does not describe.
        self._documents: dict[str, str] = {}  # A template for each page's text.
        # The document that is taken to draw every page below a first segment; None once the server has drawn one.
        self._applications: dict[str, str | None] = {}
        self._rendered: set[str] = set()
        self._walks: dict[str, Walk] = {}

    def add_operations(self, spec: Spec) -> None:
        """Add the readable operations of an OpenAPI description to what is crawled."""
        self._described = True
        base_path = urlsplit(self.logins.bases[SurfaceKind.API]).path
        for operation in spec.operations:
            if operation.method == "GET" and not operation.is_under(base_path):
                self.note(f"GET {operation.server}{operation.path} has a server of its own, so it was not tried")
            elif operation.method == "GET":
                path = operation.under(base_path).replace("${", "%24{")
                if surface := self._declare(SurfaceKind.API, path, operation.parameters, operation.operation_id):
                    surface.public = operation.public
                    self._operations.add(surface.id)

    def add_templates(self, templates: Iterable[str]) -> None:
        """Add path templates, given from the root of the site, to what is crawled."""
        root = self.logins.bases.get(SurfaceKind.PAGE) or self.logins.bases[SurfaceKind.API].removesuffix(
            urlsplit(self.logins.bases[SurfaceKind.API]).path
        )
        for template in templates:
            if place := self.url_scope.of_template(join(root, template)):
                self._declare(*place, [])

    def add_surfaces(self) -> None:
        """Add the routes and the recorded requests of the profile's `surfaces` to what is crawled."""
        loaded, root = self.target.loaded, self.url_scope.root
        self._room[SurfaceKind.PAGE] += len(loaded.routes)  # The bound is on what links lead to.
        for route in loaded.routes:
            path, parameters = described(route)
            if place := self.url_scope.of_template(root + path):
                self._declare(*place, parameters)
            else:
                self.note("some routes lie outside the profile's bases, and were not tried")
        for request in of_the_application(loaded.recorded, self.logins.bases.values()):
            if self.url_scope.endpoint_at(request.url):
                self.page_requests.append(Exchange(request.method, request.url, "Fetch", sent=request.body.encode()))
            elif request.method == "GET":
                self.follow_request(request.url)

    def _declare(
        self, kind: SurfaceKind, template: str, parameters: list[Parameter], label: str = ""
    ) -> Surface | None:
        if is_action(template, label):
            self.catalogue.left_alone.add(f"{kind} {template}")
        elif not self.url_scope.is_login(kind, template):
            self._unfilled.append((surface := self.catalogue.declare(kind, template), parameters))
            surface.parameters += parameters
            return surface
        return None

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
            await self._wave(SurfaceKind.API, SurfaceKind.PAGE)
            await self._fill(SurfaceKind.API)
        for walk in self._walks.values():
            walk.close()
        if any(surface.worth_trying() for surface in self.catalogue) and self.in_time() and all(self._room.values()):
            self.note(
                f"links more than {self._limits.depth} clicks away were not followed; raise {self._limits.setting}depth"
            )

    def _add_starts(self, kind: SurfaceKind) -> None:
        if kind not in self.logins.bases:
            return
        roles = self.target.profile.roles
        whoamis = [login.whoami for _, login in self.target.profile.logins if login.whoami]
        if kind is SurfaceKind.API:
            starts = [each.path for each in whoamis if each.base == "api" and each.method == "GET"]
            starts += [] if self._described or len(set(self.logins.bases.values())) < len(self.logins.bases) else ["/"]
        else:
            starts = ["/", *self.logins.landings, *(each.route for each in whoamis)]
            starts += [path for role in roles for path in (role.home_path, *(route.path for route in role.routes))]
        for start in starts:
            if start and "${" not in start:
                self.follow(Link(join(self.logins.bases[kind], start)), Offer(), kind)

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
                await self._wave(kind)
            depth += 1

    def _bind(self, surface: Surface, parameters: list[Parameter]) -> None:
        in_path = {each.name: each for each in parameters if each.place == "path"}
        for binding in self._filler.bindings(surface.kind, surface.template, in_path):
            address = filled(surface.template, binding.values) + self._filler.query_of(parameters)
            if self.url_scope.may_be_written(address) and not is_action(address):
                surface.offer(address, binding)

    async def _wave(self, *kinds: SurfaceKind) -> None:
        chosen = [(surface, surface.worth_trying()) for surface in self.catalogue if surface.kind in kinds]
        # If a bound cuts the wave short, one sample of every surface is worth more than several of a few.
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
            await self._watch([spot for spot in spots if spot[0].kind is SurfaceKind.PAGE and spot[1].cells])
            await self._walk()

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

    def declared_route(self, url: str) -> str:
        """Return the path of the described or listed route that a URL belongs to, with `{id}` for each parameter."""
        kind, address = self.url_scope.of(url) or (SurfaceKind.API, "")
        template = address and self.catalogue.declared_template(kind, address.partition("?")[0])
        if not template or template.startswith("/{"):  # A route that takes anything tells nothing apart.
            return ""
        return urlsplit(self.logins.bases[kind]).path + PARAMETER.sub("{id}", template)

    def in_time(self) -> bool:
        """Say whether there is time left, and note it if there is none."""
        if time.monotonic() >= self._deadline:
            limits = self._limits
            self._stop(
                f"the search stopped after {limits.seconds} s, with surfaces untried; raise {limits.setting}seconds"
            )
        return time.monotonic() < self._deadline

    @property
    def has_addresses(self) -> bool:
        """Whether there are pages or a described API to try."""
        return self._described or SurfaceKind.PAGE in self.logins.bases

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

    def _read(self, surface: Surface, sample: Sample) -> None:
        # Where both bases are one, or a route is listed, the kind does not say what an address answers.
        media_types = " ".join(sample.cells[role].media_type for role in sample.roles("through"))
        if surface.kind is SurfaceKind.PAGE or (self._for_a_scan and "html" in media_types):
            self._read_document(surface, sample)
        if surface.kind is SurfaceKind.API or "json" in media_types:
            self._read_data(surface, sample)

    def _read_document(self, surface: Surface, sample: Sample) -> None:
        url = self.url_scope.url(surface.kind, sample.address)
        cells = {role: sample.cells[role] for role in sample.roles("through")}
        pages = {role: cell.text for role, cell in cells.items() if "html" in cell.media_type}
        parsed = {text: links_in_page(text, url) for text in set(pages.values())}
        self._follow_all(url, {role: parsed[text] for role, text in pages.items()}, surface, sample)
        self._follow_redirects(surface, sample)

    def _read_data(self, surface: Surface, sample: Sample) -> None:
        self._filler.learn(surface, sample)
        self._follow_redirects(surface, sample)
        is_a_list = surface.is_fixed and "?" not in surface.template and self._filler.lists_objects(sample.address)
        if is_a_list and surface.id not in self._operations:
            slash = "/" if surface.template.endswith("/") else ""
            self._declare(surface.kind, f"{surface.template.rstrip('/')}/{{id}}{slash}", [])
        base = self.logins.bases[surface.kind]
        for role in sample.roles("through") if self._for_a_scan or not self._described else ():
            for link in links_in_json(json_of(sample.cells[role]), base):
                self.follow(link, Offer(), surface.kind)

    def _follow_redirects(self, surface: Surface, sample: Sample) -> None:
        for url in dict.fromkeys(cell.redirect for cell in sample.cells.values() if cell.outcome == "unknown"):
            # Whoever was shown the way to an address was shown that to where it leads, unless that is a refusal's.
            leads_on = url.startswith(self.url_scope.url(surface.kind, sample.address))
            self.follow(Link(url), sample if leads_on else Offer(), surface.kind)

    def _follow_all(self, page: str, links: dict[str, list[Link]], surface: Surface, sample: Sample) -> None:
        # Each role's links on one page. A role that lacks one which another has was passed over.
        shown: defaultdict[Link, set[str]] = defaultdict(set)
        for role, own in links.items():
            for link in own:
                shown[link].add(role)
        whole = "" if surface.is_fixed else object_of(surface.template, sample.address) or sample.address
        own_pages = re.compile(re.escape(self.url_scope.url(surface.kind, whole)) + "(?:[/?#&]|$)")
        for link, roles in shown.items():
            if whole and own_pages.match(link.url):  # An object's pages link to each other, for an intruder too.
                roles = roles - (sample.passed_over - sample.shown_to)
            offer = Offer(shown_to=roles, passed_over=set(links))
            if folded(path := urlsplit(link.url).path, self.catalogue.names) == path:  # No list's paging explains that.
                offer.withheld_from = offer.passed_over - roles
            # A list has a search form only if there is something to search.
            self.follow(link, Offer() if link.is_a_search or link.url.partition("?")[0] == page else offer)

    def follow(self, link: Link, offer: Offer, likely: SurfaceKind = SurfaceKind.PAGE) -> Surface | None:
        """Add a link to what is crawled, unless it leads outside or may act, and return its surface."""
        place = self.url_scope.of(link.url, likely)
        if place is None or self.url_scope.is_login(*place) or self.url_scope.endpoint_at(link.url):
            return None
        kind, address = place
        if link.acts or is_action(address, link.label) or is_action("?" + urlsplit(link.url).query):
            if address == urlsplit(link.url).path or link.acts or is_action(address):
                self.catalogue.left_alone.add(f"{kind} {self.catalogue.template_of(kind, address)}")
            return None
        if PARAMETER.search(address) or not self.url_scope.may_be_written(address):
            return None
        surface = self.catalogue.surface_at(kind, address)
        surface.offer(address.partition("?")[0] if self._for_a_scan and kind is SurfaceKind.API else address, offer)
        self._meet(link, likely)
        return surface

    def _meet(self, link: Link, likely: SurfaceKind) -> None:
        place = self.url_scope.of(link.url, likely, whole_query=True) if self._for_a_scan else None
        if place and place not in self.met and len(self.met) < _MOST_MET and self.url_scope.may_be_written(place[1]):
            self.met[place] = link

    async def _watch(self, spots: list[Spot]) -> None:
        # Where the server has drawn the page, its scripts do much the same for everyone, and one look is enough.
        wanted = [spot for spot in spots if self._is_worth_watching(*spot)]
        for start in range(0, len(wanted), 4):
            if self.in_time():
                self.prober.progress("browser", start, len(wanted))
                await asyncio.gather(*(self._render(*each) for each in wanted[start : start + 4]))
        if wanted:
            self.prober.progress("browser", len(wanted), len(wanted))

    def _is_worth_watching(self, surface: Surface, sample: Sample) -> bool:
        roles = sample.roles("through")
        if not roles or surface.template in self._rendered or "<script" not in sample.cells[roles[0]].text.lower():
            return False
        if len(self._rendered) >= RENDERED_DOCUMENTS:
            self.note(f"only the first {RENDERED_DOCUMENTS} server-drawn pages were also watched in the browser")
            return False
        self._rendered.add(surface.template)
        return True

    async def _render(self, surface: Surface, sample: Sample) -> None:
        from e2e_verification.discovery.crawl.browser import render_page

        url, role = self.url_scope.url(SurfaceKind.PAGE, sample.address), sample.roles("through")[0]
        try:
            page = await render_page(self.target, self.target.roles[role], url)
        except CHECK_ERRORS as error:
            self.note(f"{sample.address} could not be watched in the browser: {error}")
        else:
            self._read_rendered(surface, sample, {role: page})

    def _scripted(self, surfaces: Iterable[Surface]) -> list[Spot]:
        return [(surface, each) for surface in surfaces for each in surface.samples.values() if each.in_browser]

    async def _walk(self) -> None:
        """Take each role to the pages that a script draws and that it has been shown the way to."""
        spots, began = self._scripted(self.catalogue), time.monotonic()
        ways = {
            role: [each for _, each in spots if role not in each.ended_at and role in (each.shown_to or {role})]
            for role in self.target.roles
            if spots and role not in self.logins.shut_out
        }
        end = min(self._deadline, began + self._walking_seconds)
        seen = await asyncio.gather(*(self._walk_as(role, way, end) for role, way in ways.items()))
        self._walking_seconds -= time.monotonic() - began
        for surface, sample in spots:
            pages = {role: own[sample.address] for role, own in zip(ways, seen, strict=True) if sample.address in own}
            self._read_rendered(surface, sample, pages)

    async def _walk_as(self, role: str, way: list[Sample], end: float) -> dict[str, "Rendered"]:
        from e2e_verification.discovery.crawl.browser import Walk

        walk = self._walks.setdefault(role, Walk(self.target, self.target.roles[role]))
        pages: dict[str, Rendered] = {}
        for sample in sorted(way, key=lambda each: (each.document, each.address.count("/"))):
            if time.monotonic() >= end:
                self.note(
                    f"the time did not suffice to look for links on every page; raise {self._limits.setting}seconds"
                )
                break
            self.prober.progress(f"walking as {role}", len(pages), len(way))
            try:
                page = await walk.look_at(self.url_scope.url(SurfaceKind.PAGE, sample.address), sample.document)
                pages[sample.address], sample.ended_at[role] = page, page.url
            except CHECK_ERRORS as error:
                self.note(f"{sample.address} could not be watched in the browser: {error}")
                sample.ended_at[role] = ""
                walk.close()
        return pages

    def _read_rendered(self, surface: Surface, sample: Sample, pages: dict[str, "Rendered"]) -> None:
        for request in (request for page in pages.values() for request in page.exchanges):
            if self.url_scope.endpoint_at(request.url):
                self.page_requests.append(request)
            elif request.method == "GET" and (loaded := self.follow_request(request.url)):
                loaded.requested_by.add(surface.template)
        url = self.url_scope.url(SurfaceKind.PAGE, sample.address)
        self._follow_all(url, {role: page.links for role, page in pages.items()}, surface, sample)

    def follow_request(self, url: str) -> Surface | None:
        """Add what a page has read by GET to what is crawled."""
        # A page's query may name fields that only its role may read, so the address is tried without it first.
        place = self.url_scope.of(url, SurfaceKind.API)
        surface = self.follow(Link(url.partition("?")[0]), Offer(), SurfaceKind.API)
        if surface and place and self.url_scope.may_be_written(place[1]) and not is_action(place[1]):
            surface.with_query = surface.with_query or place[1]
            self._meet(Link(url), SurfaceKind.API)
            self.data_urls[url] = None
        return surface

    async def load_scripted_pages(self, wanted: Iterable[Surface]) -> None:
        """Load as every role those of these pages that a script draws. It is slow, so it comes last."""
        spots = {id(sample): (surface, sample) for surface, sample in self._scripted(wanted)}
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

    def note(self, text: str) -> None:
        """Keep a remark for the summary, once."""
        if text not in self.notes:
            self.notes.append(text)
