"""Tells which requests went to the application, and under which of its bases each lies."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlsplit

from e2e_verification.discovery.importing.placeholders import PENDING
from e2e_verification.discovery.importing.saved import SavedRequest
from e2e_verification.drivers.endpoints import BaseKind

_USUAL_PORT = re.compile(r"^(http://.*):80$|^(https://.*):443$")


class BasedPath(NamedTuple):
    """A path under a base."""

    base: BaseKind
    path: str


def site_of(url: str) -> str:
    """Return the origin of a URL, without credentials. Its host may be a pending name, which httpx would not keep."""
    scheme, _, rest = url.partition("://")
    host = re.split("[/?#]", rest, maxsplit=1)[0].rpartition("@")[2]
    return _USUAL_PORT.sub(r"\1\2", f"{scheme}://{host}".lower())


def is_unknown(site: str) -> bool:
    """Return whether an origin is only a variable, which may stand for a base with its path."""
    return bool(PENDING.fullmatch(site.partition("://")[2]))


@dataclass(frozen=True)
class Bases:
    """The application's bases, and the origins that stand for them in the file."""

    urls: Mapping[BaseKind, str]
    sites: Mapping[BaseKind, str]

    @classmethod
    def of(cls, requests: Sequence[SavedRequest], given: Mapping[BaseKind, str]) -> "Bases":
        """Return the bases that are given, or else those that the requests suggest.

        A file from another system of the application has no request to the given bases. Its own are taken for them.
        """
        sites = {kind: site_of(url) for kind, url in given.items()}
        if any(site_of(each.url) in sites.values() for each in requests):
            return cls(given, sites)
        found = _likely_sites(requests)
        if not given:
            return cls(found, found)
        return cls(given, {kind: found.get(kind, found["api"]) for kind in given} if found else sites)

    def has_site(self, request: SavedRequest) -> bool:
        """Return whether a request went to one of the application's origins."""
        return site_of(request.url) in self.sites.values()

    def place_of(self, request: SavedRequest) -> BasedPath | None:
        """Return a request's path under the base that fits it most closely, or None if it is under none."""
        site, path = site_of(request.url), request.parts.path or "/"
        prefixes = {kind: self.prefix(kind) for kind, own in self.sites.items() if own == site}
        fitting = [kind for kind, prefix in prefixes.items() if f"{path}/".startswith(f"{prefix}/")]
        if is_unknown(site) and "api" in prefixes and "api" not in fitting:
            return BasedPath("api", path)
        likely = "web" if request.is_a_page else "api"
        kind = max(fitting, key=lambda each: (len(prefixes[each]), each == likely), default=None)
        return BasedPath(kind, path.removeprefix(prefixes[kind]) or "/") if kind else None

    def url_of(self, place: BasedPath) -> str:
        """Return the whole URL of a path."""
        return self.urls[place.base].partition("#")[0].rstrip("/") + place.path

    def prefix(self, kind: BaseKind) -> str:
        """Return a base's own path."""
        return urlsplit(self.urls[kind]).path.rstrip("/")


def _likely_sites(requests: Sequence[SavedRequest]) -> dict[BaseKind, str]:
    """Return the origin with the most pages, and the one of its domain that got the most other requests."""
    pages = Counter(site_of(each.url) for each in requests if each.is_a_page)
    others = Counter(site_of(each.url) for each in requests if not each.is_a_page)
    if not pages:
        return {"api": others.most_common(1)[0][0]} if others else {}
    # A login at an identity provider may have more pages than the application, which the person opened first.
    first = next(iter(pages))
    web = next(site for site, _ in pages.most_common() if _domain(site) == _domain(first))
    return {"api": next((site for site, _ in others.most_common() if _domain(site) == _domain(web)), web), "web": web}


def _domain(site: str) -> list[str]:
    return re.sub(r":\d+$", "", site.partition("://")[2]).split(".")[-2:]
