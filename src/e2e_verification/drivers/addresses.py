"""Where one application is: each role's bases, the origins that the profile declares, and its login pages."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import product
from urllib.parse import urlsplit

import httpx

from e2e_verification.documents.models.logins import ApiLogin, BrowserLogin
from e2e_verification.documents.models.profile import Profile, Role
from e2e_verification.documents.values import Unresolved, dump_json, literal, render_text, render_url
from e2e_verification.drivers.endpoints import Addressing, BaseKind, Endpoint, connect, in_container, look_up, resolve
from e2e_verification.drivers.errors import Blocked, reason_of
from e2e_verification.drivers.http.transport import proxy_for
from e2e_verification.drivers.urls import is_absolute, join, origin_of
from e2e_verification.drivers.variables import Variables
from e2e_verification.evidence.verdicts import Reason
from e2e_verification.expect.http import path_matches
from e2e_verification.loading.traversal import every_check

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


def rules_that_lack_the_base(addresses: Addresses) -> Iterator[str]:
    """Yield a warning for each `risks` rule that fits no check, but would with the base's path before it."""
    written = _written_paths(addresses.profile) if addresses.profile.risks else []
    kinds = {kind for kind, _ in written}
    prefixes = {kind: httpx.URL(addresses.endpoint(kind).url or "").path.rstrip("/") for kind in kinds}
    for rule in addresses.profile.risks:
        meant = next((kind for kind, path in written if prefixes[kind] and path_matches(rule.path, path)), None)
        if meant and not any(path_matches(rule.path, prefixes[kind] + path) for kind, path in written):
            whole = prefixes[meant] + rule.path
            advice = f"a rule is about the whole path, so this fits no check; did you mean {whole}?"
            yield str(rule.source.problem(advice, "path"))


def missing_bases(addresses: Addresses) -> Iterator[str]:
    """Yield a warning for the first check that needs a base which nothing sets."""
    profile = addresses.profile
    roles = {role.name: role for role in profile.roles}
    unset = {
        kind for kind in BASE_KINDS if not (addresses.endpoint(kind).url or getattr(profile.defaults, f"{kind}_base"))
    }
    for placed in every_check(profile) if unset else ():
        check = placed.check
        kind, address = (check.base, check.path) if check.path else ("web", check.route)
        if kind in unset and address and not is_absolute(address) and not address.startswith("${"):
            endpoints = (addresses.endpoint(kind, roles.get(name)) for name in placed.roles(profile))
            if addresses.endpoint(kind) in endpoints:
                unset.remove(kind)
                yield str(check.source.problem(f"would be BLOCKED: {addresses.endpoint(kind).blockers[0]}"))


def _written_paths(profile: Profile) -> list[tuple[BaseKind, str]]:
    placed = every_check(profile)
    actions = [action for each in placed for action in (each.check, *each.check.further_actions.values())]
    paths: list[tuple[BaseKind, str]] = [(each.base, each.path) for each in actions if each.path]
    paths += [("web", each.route) for each in actions if each.route]
    return sorted({(kind, path.partition("?")[0]) for kind, path in paths if path.startswith("/")})


def bases_that_were_parted(addresses: Addresses) -> Iterator[str]:
    """Yield a warning if the profile has both bases at one origin, and only one was pointed at another system."""
    defaults, (api, web) = addresses.profile.defaults, map(addresses.endpoint, BASE_KINDS)
    written = {urlsplit(each)[:2] for each in (defaults.api_base or "", defaults.web_base or "")}
    moved = [each for each in (api, web) if not each.source.startswith("config:")]
    if len(written) == len(moved) == 1 and api.url and web.url and urlsplit(api.url)[:2] != urlsplit(web.url)[:2]:
        kept = web if moved[0] is api else api
        yield (
            f"the {moved[0].kind} base is now {moved[0].url}, but the {kept.kind} base is still the profile's, "
            f"{kept.url}; if that is another system, set E2E_{kept.kind.upper()}_BASE too"
        )
