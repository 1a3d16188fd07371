"""One application as a process sees it: its addresses, its guard, its roles' sessions."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, partial

import httpx

from e2e_verification.documents.models.logins import ApiLogin, BrowserLogin
from e2e_verification.documents.models.profile import Defaults, Profile, RiskRule, Role
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Unresolved, render_text
from e2e_verification.drivers.addresses import Addressing, BaseKind, Endpoint, connect, in_container, look_up, resolve
from e2e_verification.drivers.auth.api_logins import ApiSession
from e2e_verification.drivers.auth.http_session import HttpSession, NoLogin
from e2e_verification.drivers.auth.session import Session
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.guard import Guard
from e2e_verification.drivers.http.client import GuardedClient
from e2e_verification.drivers.http.transport import Transports
from e2e_verification.drivers.resources import Resources
from e2e_verification.drivers.risk_rules import rules_that_lack_the_base
from e2e_verification.drivers.urls import is_absolute, join, origin_of
from e2e_verification.drivers.variables import Variables, secret_variables_of, variables_in
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.loading.documents import LoadedProfile

BASE_KINDS: tuple[BaseKind, ...] = ("api", "web")


@dataclass(frozen=True)
class RuntimeSettings:
    """What the person or job that runs us has granted and set, for this process only."""

    environ: Mapping[str, str]
    redactor: Redactor
    today: date
    commands: Mapping[str, str] = field(default_factory=dict)  # `--command NAME=PROGRAM`
    concurrency: int | None = None
    timeout_seconds: float | None = None


class Target:
    """Making one touches no network, so a plan may. `resources` holds what is started on demand, such as a browser."""

    def __init__(self, loaded: LoadedProfile, addressing: Addressing, operator: RuntimeSettings) -> None:
        self.loaded = loaded
        self.profile = loaded.profile
        self.addressing = addressing
        self.operator = operator
        self.redactor = operator.redactor
        self.roles = {role.name: role for role in self.profile.roles}
        self.resources = Resources()
        self.variables = Variables(self.profile, operator.environ, operator.today)
        self._endpoints: dict[tuple[BaseKind, str], Endpoint] = {}
        self._down: dict[str, str] = {}
        self._sessions: dict[tuple[str, str], HttpSession] = {}
        self.browser_sessions: dict[str, Session] = {}  # By role; see browser/session.py.
        for kind in BASE_KINDS:
            self.variables.providers[f"{kind}_base"] = partial(self.base, kind)
        self.warnings = [*self._teach_redactor(), *rules_that_lack_the_base(self)]

    def endpoint(self, kind: BaseKind, role: Role | None = None) -> Endpoint:
        owner = role if getattr(role, f"{kind}_base", None) else None
        key = (kind, owner.name if owner else "")
        if key not in self._endpoints:
            # A base may not be written in terms of a base.
            scope = Variables(self.profile, self.operator.environ, self.operator.today).scope(owner)
            self._endpoints[key] = resolve(kind, self.addressing, scope, contained=in_container())
        return self._endpoints[key]

    @cached_property
    def endpoints(self) -> list[Endpoint]:
        for role in (None, *self.profile.roles):
            for kind in BASE_KINDS:
                self.endpoint(kind, role)
        return list(self._endpoints.values())

    def base(self, kind: BaseKind, role: Role | None = None) -> str:
        """The base URL, or Blocked with the reason why it cannot be used."""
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
                if self.transports.proxy(url) is None and (tcp or dns):
                    await (connect(url) if tcp else look_up(url))
            except Blocked as down:
                self._down[address] = str(down)

    def origins_of(self, role: Role | None) -> set[str]:
        """Where this role's credentials may go."""
        return _usable_origins(self.endpoint(kind, role) for kind in BASE_KINDS)

    @property
    def origins(self) -> set[str]:
        """Every origin that the profile declares, whether or not the target mode lets us use it."""
        written = [
            *self.profile.defaults.allowed_origins,
            *(each for _, login in self.logins for each in login.origins),
        ]
        return {origin_of(httpx.URL(each.url)) for each in self.endpoints if each.url} | self.declared_origins(written)

    def declared_origins(self, written: Iterable[str]) -> set[str]:
        origins = set()
        for text in written:
            with suppress(Unresolved, Blocked, httpx.InvalidURL):  # What cannot be read allows nothing.
                origins.add(origin_of(httpx.URL(render_text(text, self.variables.scope()))))
        return origins

    @cached_property
    def logins(self) -> list[tuple[Role | None, ApiLogin | BrowserLogin]]:
        owners: list[tuple[Role | None, Profile | Role]] = [(None, self.profile)]
        owners += [(role, role) for role in self.profile.roles]
        return [(role, login) for role, owner in owners for login in (owner.api_login, owner.browser_login) if login]

    def _login_path(self, role: Role | None, login: ApiLogin | BrowserLogin, path: str) -> str:
        base = self.endpoint(login.base if isinstance(login, ApiLogin) else "web", role).url
        url = join(base, path.removeprefix("${api_base}").removeprefix("${web_base}"))
        return "/" + url.split("/", 3)[-1].partition("?")[0] if is_absolute(url) and url.count("/") > 2 else path

    @cached_property
    def login_paths(self) -> frozenset[str]:
        paths = (self._login_path(role, login, login.path) for role, login in self.logins if login.path)
        return frozenset(path.rstrip("/") for path in paths) - {""}

    @cached_property
    def guard(self) -> Guard:
        refreshes = [
            RiskRule(path=path, risk=Risk.READ_ONLY, method="POST")
            for role, login in self.logins
            if login.refresh
            for path in (login.refresh, self._login_path(role, login, login.refresh))
        ]
        return Guard(
            rules=[*self.profile.risks, *refreshes],
            lookup=self.variables.scope(),
            bases=_usable_origins(self.endpoints),
            readable=self.declared_origins(self.profile.defaults.allowed_origins),
            allow_risks=self.loaded.allow_risks,
            role_lookups=[self.variables.scope(role) for role in self.profile.roles],
        )

    @cached_property
    def transports(self) -> Transports:
        transports = Transports(self.profile.defaults.tls, self.variables.scope(), self.operator.environ)
        self.resources.on_close(transports.close)
        return transports

    @property
    def timeout_seconds(self) -> float:
        return self.operator.timeout_seconds or float(self.profile.defaults.request_timeout_seconds)

    @cached_property
    def wire(self) -> GuardedClient:
        return GuardedClient(self.guard, self.transports, self.profile.defaults, self.timeout_seconds)

    @cached_property
    def nobody(self) -> HttpSession:
        return NoLogin(self, Role.model_construct(name="anonymous"))

    def http_session(self, role: Role | None, whose: str = "api") -> HttpSession:
        """The role's session for HTTP checks, with the credentials of its `api` or its `browser` login."""
        if role is None:
            return self.nobody
        if (role.name, whose) not in self._sessions:
            self._sessions[role.name, whose] = self._session_maker(role, whose)()
        return self._sessions[role.name, whose]

    def _session_maker(self, role: Role, whose: str) -> Callable[[], HttpSession]:
        login = role.api_login or self.profile.api_login
        if role.account is None:
            return partial(NoLogin, self, role)
        if whose == "browser" or (login and login.type == "browser"):
            from e2e_verification.drivers.browser.http_session import BrowserBackedSession

            return partial(BrowserBackedSession, self, role, login if whose == "api" else None)
        if login is None:
            raise Blocked(f"{role.name} has an account, but the profile has no api_login to log it in with")
        return partial(ApiSession, self, role, login)

    @cached_property
    def secret_variables(self) -> set[str]:
        defaults = self.profile.defaults
        owners: list[Defaults | Role] = [defaults, *self.profile.roles]
        addresses = [base for owner in owners for base in (owner.api_base, owner.web_base) if base]
        public = variables_in([*addresses, *defaults.allowed_origins]) | set(self.profile.redact.public)
        return (variables_in(self.loaded.literals) - public) | self._password_variables

    @cached_property
    def _password_variables(self) -> set[str]:
        return {name for role in self.profile.roles if role.account for name in secret_variables_of(role.account)}

    @cached_property
    def variable_names(self) -> set[str]:
        accounts = [role.account for role in self.profile.roles if role.account]
        named = {name for account in accounts for name in (account.id_env, account.storage_state_env) if name}
        return variables_in(self.loaded.literals) | self._password_variables | named

    def _teach_redactor(self) -> list[str]:
        """Before anything is observed: a server may echo a secret that no check of this run uses."""
        redact, environ = self.profile.redact, self.operator.environ
        self.redactor.configure(redact.fields, redact.patterns, self.loaded.literals)
        unmasked = {name for name in self.secret_variables if not self.redactor.add_secret(environ.get(name, ""))}
        return [
            f"the password in {name} is under 8 characters, too short to hide well: it is masked by name only"
            for name in sorted(unmasked & self._password_variables)
            if environ.get(name)
        ]


def _usable_origins(endpoints: Iterable[Endpoint]) -> set[str]:
    return {origin_of(httpx.URL(endpoint.url)) for endpoint in endpoints if not endpoint.blockers}
