"""Where one application is: each role's bases, the origins that the profile declares, and its login pages."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import product

import httpx

from e2e_verification.documents.models.logins import ApiLogin, BrowserLogin
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.values import Unresolved, dump_json, literal, render_text, render_url
from e2e_verification.drivers.endpoints import Addressing, BaseKind, Endpoint, connect, in_container, look_up, resolve
from e2e_verification.drivers.errors import Blocked, reason_of
from e2e_verification.drivers.http.transport import proxy_for
from e2e_verification.drivers.urls import is_absolute, join, origin_of
from e2e_verification.drivers.variables import Variables
from e2e_verification.evidence.verdicts import Reason

BASE_KINDS: tuple[BaseKind, ...] = ("api", "web")


class Addresses:
    """The addresses that a profile, the command line and the environment give an application."""

    def __init__(self, variables: Variables, addressing: Addressing) -> None:
        self.profile = variables.profile
        self.addressing = addressing
        self._variables = variables
        self._endpoints: dict[tuple[BaseKind, str], Endpoint] = {}
        self._down: dict[str, Reason] = {}

    def endpoint(self, kind: BaseKind, role: Role | None = None) -> Endpoint:
        """Return the role's own base of this kind, or else the shared one, usable or not."""
        owner = role if getattr(role, f"{kind}_base", None) else None
        key = (kind, owner.name if owner else "")
        if key not in self._endpoints:
            scope = replace(self._variables, providers={}).scope(owner)  # No base is written in terms of a base.
            self._endpoints[key] = resolve(kind, self.addressing, scope, contained=in_container())
        return self._endpoints[key]

    @cached_property
    def endpoints(self) -> list[Endpoint]:
        for role in (None, *self.profile.roles):
            for kind in BASE_KINDS:
                self.endpoint(kind, role)
        return list(self._endpoints.values())

    def base(self, kind: BaseKind, role: Role | None = None) -> str:
        """Return the base URL, or raise Blocked with the reason why it cannot be used."""
        endpoint = self.endpoint(kind, role)
        if reason := "; ".join(endpoint.blockers) or self._down.get(endpoint.url):
            raise Blocked(reason)
        return endpoint.url

    async def preflight(self, endpoints: Iterable[Endpoint], *, dns: bool, tcp: bool) -> None:
        """Find out once that the target is down, instead of once a check."""
        self._down.clear()
        for address in {endpoint.url for endpoint in endpoints if not endpoint.blockers}:
            url = httpx.URL(address)
            try:
                if proxy_for(url, self._variables.environ) is None and (tcp or dns):
                    await (connect(url) if tcp else look_up(url))
            except Blocked as down:
                self._down[address] = reason_of(down)

    def origins_of(self, *roles: Role | None) -> set[str]:
        """Return the origins of these roles' usable bases, which are all that may get their credentials."""
        endpoints = (self.endpoint(kind, role) for role in roles for kind in BASE_KINDS)
        return {origin_of(httpx.URL(endpoint.url)) for endpoint in endpoints if not endpoint.blockers}

    @property
    def origins(self) -> set[str]:
        """Every origin that the profile declares, whether or not the target mode lets us use it."""
        providers = (each for _, login in self.profile.logins for each in login.origins)
        bases = {origin_of(httpx.URL(each.url)) for each in self.endpoints if each.url}
        return bases | self.declared_origins([*self.profile.defaults.allowed_origins, *providers])

    def declared_origins(self, written: Iterable[str]) -> set[str]:
        """Return the origins of addresses as a document wrote them. One that cannot be read allows nothing."""
        origins = set()
        for text in written:
            with suppress(Unresolved, Blocked, httpx.InvalidURL):
                origins.add(origin_of(httpx.URL(render_text(text, self._variables.scope()))))
        return origins

    def whole_path(self, role: Role | None, login: ApiLogin | BrowserLogin, path: str) -> str:
        """Return one of a login's paths with the path of its base before it."""
        base = self.endpoint(login.base if isinstance(login, ApiLogin) else "web", role).url
        url = join(base, path.removeprefix("${api_base}").removeprefix("${web_base}"))
        return "/" + url.split("/", 3)[-1].partition("?")[0] if is_absolute(url) and url.count("/") > 2 else path

    @cached_property
    def graphql_urls(self) -> set[httpx.URL]:
        """The profile's GraphQL endpoints, as each role has them. One that cannot be read lowers nothing."""
        urls = set()
        for endpoint, role in product(self.profile.graphql, (None, *self.profile.roles)):
            with suppress(Unresolved, Blocked, httpx.InvalidURL):
                base = self.endpoint(endpoint.base, role).url.partition("#")[0]
                urls.add(httpx.URL(join(base, render_url(endpoint.path, self._variables.scope(role)))))
        return {url for url in urls if url.is_absolute_url}

    def as_endpoint(self, url: str) -> str:
        """Return the entry of the profile's `graphql` that declares this URL."""
        for kind in BASE_KINDS:
            base, key = self.endpoint(kind).url, "" if kind == "api" else f", base: {kind}"
            if base and url.startswith(base + "/"):
                return f"{{path: {dump_json(literal(url.removeprefix(base)))}{key}}}"
        return f"{{path: {dump_json(literal(url))}}}"

    @cached_property
    def login_paths(self) -> frozenset[str]:
        pages = (
            (role, each) for role, each in self.profile.logins if not (isinstance(each, ApiLogin) and each.graphql)
        )
        paths = (self.whole_path(role, login, login.path) for role, login in pages if login.path)
        return frozenset(path.rstrip("/") for path in paths) - {""}
