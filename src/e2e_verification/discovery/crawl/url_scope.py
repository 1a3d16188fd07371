"""Turns the URLs that an application names into the addresses of access rows."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import httpx

from e2e_verification.checks.tasks import planning_lookup
from e2e_verification.discovery.crawl.surfaces import SurfaceKind
from e2e_verification.documents.models.profile import GraphqlEndpoint
from e2e_verification.documents.values import literal, render_url
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.drivers.http.build import build_url
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import hash_route, origin_of

_LONGEST_ADDRESS = 300
ASSET = re.compile(r"\.(?:css|m?js|map|png|jpe?g|gif|svg|ico|webp|avif|woff2?|ttf|eot|mp[34]|webm|webmanifest)$", re.I)
_SCRIPT = re.compile(r"\.(?:php|aspx?|jsp|cgi|do)$", re.IGNORECASE)  # There, the query picks the page.
_OBJECT_PARAMETER = re.compile(r"(?:^|_)id$|[a-z]Id$")


@dataclass(frozen=True)
class UrlScope:
    """Tells which URLs belong to the application, and turns them into the addresses of access rows."""

    target: Target
    bases: dict[SurfaceKind, str]  # Those that the profile has.
    for_a_file: bool = True  # The addresses go into a file that is committed.

    def of(
        self, url: str, likely: SurfaceKind = SurfaceKind.PAGE, *, whole_query: bool = False
    ) -> tuple[SurfaceKind, str] | None:
        """Return a URL's kind and address, or None if it lies outside.

        `likely` decides where both bases are the same.
        """
        found = {kind: rest for kind, base in self.bases.items() if (rest := _under(url, base))}
        if not found:
            return None
        kind = min(found, key=lambda each: (len(found[each]), each is not likely))
        place, _, fragment = found[kind].partition("#")
        path, _, query = place.partition("?")
        if ASSET.search(path):
            return None
        if likely is SurfaceKind.PAGE and not (whole_query or _SCRIPT.search(path)):
            query = urlencode([pair for pair in parse_qsl(query) if _OBJECT_PARAMETER.search(pair[0])])
        route = hash_route(fragment) if kind is SurfaceKind.PAGE else ""
        return kind, literal(path + (f"?{query}" if query else "") + route)

    def of_template(self, url: str) -> tuple[SurfaceKind, str] | None:
        """Return the kind and address of a URL template, or None if it lies outside."""
        found = {kind: url.removeprefix(base) for kind, base in self.bases.items() if url.startswith(base + "/")}
        return min(found.items(), key=lambda each: (len(each[1]), each[0] is SurfaceKind.API), default=None)

    @property
    def root(self) -> str:
        """The site's origin, at which routes and recordings start."""
        base = urlsplit(self.bases.get(SurfaceKind.PAGE) or self.bases[SurfaceKind.API])
        return f"{base.scheme}://{base.netloc}"

    def url(self, kind: SurfaceKind, address: str) -> str:
        """Return the full URL of an address."""
        return self.bases[kind] + render_url(address, planning_lookup(self.target.variables.scope(), self.target))

    def endpoint_at(self, url: str) -> GraphqlEndpoint | None:
        """Return the profile's GraphQL endpoint that a URL goes to, if any."""
        lookup = planning_lookup(self.target.variables.scope(), self.target)
        for endpoint in self.target.profile.graphql:
            if _under(url, str(build_url(endpoint.path, endpoint.base, {}, lookup))).partition("?")[0] == "/":
                return endpoint
        return None

    def is_login(self, kind: SurfaceKind, address: str) -> bool:
        """Say whether an address is a login page."""
        return is_login_page(self.url(kind, address), self.target.addresses.login_paths)

    def may_be_written(self, address: str) -> bool:
        """Say whether an address may be used. One with a secret may not, nor in a file one with an e-mail address."""
        written = unquote(re.sub(r"(?<!\$)\$\{[^}]*\}", "0", address))
        scrub = self.target.redactor.scrub if self.for_a_file else self.target.redactor.scrub_written
        return len(address) <= _LONGEST_ADDRESS and scrub(written) == written


@lru_cache(maxsize=4096)  # A crawl meets the same links on every page.
def _under(url: str, base: str) -> str:
    with suppress(httpx.InvalidURL, ValueError):
        whole, start = httpx.URL(url), httpx.URL(base)
        path, prefix = whole.raw_path.decode(), start.raw_path.decode().rstrip("/")
        if origin_of(whole) == origin_of(start) and re.match(re.escape(prefix) + "(?:[/?]|$)", path):
            rest, fragment = path.removeprefix(prefix), urlsplit(str(whole)).fragment
            return ("" if rest.startswith("/") else "/") + rest + (f"#{fragment}" if fragment else "")
    return ""
