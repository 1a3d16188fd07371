"""Collects the addresses that descriptions, pages and answers name. It sends nothing."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from e2e_verification.discovery.crawl.links import Link, links_in_json, links_in_page
from e2e_verification.discovery.crawl.listed import described, of_the_application
from e2e_verification.discovery.crawl.logins import CrawlLogins
from e2e_verification.discovery.crawl.parameters import ParameterFiller, json_of
from e2e_verification.discovery.crawl.surfaces import Catalogue, Offer, Place, Sample, Surface, SurfaceKind
from e2e_verification.discovery.crawl.url_scope import UrlScope
from e2e_verification.discovery.openapi.spec import Parameter, Spec
from e2e_verification.discovery.templates import PARAMETER, filled, folded, object_of
from e2e_verification.drivers.acting_addresses import is_action
from e2e_verification.drivers.browser.visit import Exchange
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import join

if TYPE_CHECKING:
    from e2e_verification.discovery.crawl.browser import Rendered

_MOST_MET = 100_000


class AddressCollector:
    """Keeps the catalogue of an application's addresses, and leaves out those that lead outside or may act."""

    def __init__(self, target: Target, logins: CrawlLogins, *, for_a_scan: bool) -> None:
        self.target, self.logins = target, logins
        self.catalogue = Catalogue()
        self.url_scope = UrlScope(target, logins.bases, for_a_file=not for_a_scan)
        self.met: dict[Place, Link] = {}  # Each harmless link so far, with its whole query.
        self.notes: list[str] = []
        self.data_urls: dict[str, None] = {}  # What pages have read by GET.
        self.page_requests: list[Exchange] = []  # Those that went to a GraphQL endpoint.
        self._for_a_scan = for_a_scan
        self._filler = ParameterFiller(self.catalogue, target.profile.vars)
        self._unfilled: list[tuple[Surface, list[Parameter]]] = []
        self._described = False  # An OpenAPI document says what the API has, so nothing is guessed.
        self._operations: set[str] = set()  # Its surfaces. A page may request a list that it does not describe.

    @property
    def has_addresses(self) -> bool:
        """Whether there are pages or a described API to try."""
        return self._described or SurfaceKind.PAGE in self.logins.bases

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

    def _bind(self, surface: Surface, parameters: list[Parameter]) -> None:
        in_path = {each.name: each for each in parameters if each.place == "path"}
        for binding in self._filler.bindings(surface.kind, surface.template, in_path):
            address = filled(surface.template, binding.values) + self._filler.query_of(parameters)
            if self.url_scope.may_be_written(address) and not is_action(address):
                surface.offer(address, binding)

    def declared_route(self, url: str) -> str:
        """Return the path of the described or listed route that a URL belongs to, with `{id}` for each parameter."""
        kind, address = self.url_scope.of(url) or (SurfaceKind.API, "")
        template = address and self.catalogue.declared_template(kind, address.partition("?")[0])
        if not template or template.startswith("/{"):  # A route that takes anything tells nothing apart.
            return ""
        return urlsplit(self.logins.bases[kind]).path + PARAMETER.sub("{id}", template)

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

    def read_rendered(self, surface: Surface, sample: Sample, pages: dict[str, "Rendered"]) -> None:
        """Add the links and the requests that a browser found on one page, given by role."""
        for request in (request for page in pages.values() for request in page.exchanges):
            if self.url_scope.endpoint_at(request.url):
                self.page_requests.append(request)
            elif request.method == "GET" and (loaded := self.follow_request(request.url)):
                loaded.requested_by.add(surface.template)
        url = self.url_scope.url(SurfaceKind.PAGE, sample.address)
        self._follow_all(url, {role: page.links for role, page in pages.items()}, surface, sample)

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

    def note(self, text: str) -> None:
        """Keep a remark for the summary, once."""
        if text not in self.notes:
            self.notes.append(text)
