"""One application under test, put together from its profile and the settings of this process."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, partial
from pathlib import Path

from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Json, names_in
from e2e_verification.drivers.addresses import BASE_KINDS, Addresses
from e2e_verification.drivers.classing import RefreshRule
from e2e_verification.drivers.endpoints import Addressing
from e2e_verification.drivers.guard import Guard
from e2e_verification.drivers.http.client import GuardedClient
from e2e_verification.drivers.http.transport import Transports
from e2e_verification.drivers.profile_warnings import (
    bases_on_different_systems,
    rules_that_lack_the_base,
    shared_accounts,
)
from e2e_verification.drivers.resources import Resources
from e2e_verification.drivers.variables import GATE_TOKEN, UsedVariables, Variables
from e2e_verification.evidence.records import Control
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.evidence.wire_log import WireLog
from e2e_verification.loading.documents import LoadedProfile


@dataclass(frozen=True)
class RuntimeSettings:
    """What the person or job that runs us has granted and set, for this process only."""

    environ: Mapping[str, str]
    redactor: Redactor
    today: date
    commands: Mapping[str, str] = field(default_factory=dict)  # `--command NAME=PROGRAM`
    concurrency: int | None = None
    timeout_seconds: float | None = None
    wire_log: WireLog = field(default_factory=lambda: WireLog(Redactor()))  # By default, nobody reads it.
    is_watched: bool = False  # `--watch`


class Target:
    """Holds the parts through which checks reach one application. Making one touches no network, so a plan may."""

    def __init__(self, loaded: LoadedProfile, addressing: Addressing, settings: RuntimeSettings) -> None:
        self.settings = settings
        self.redactor = settings.redactor
        self.wire_log = settings.wire_log
        self.resources = Resources()  # What is started on demand: sessions, connections, a browser.
        self.first_success: dict[str, Control] = {}  # By origin: a request of this process that got a 2xx there.
        self.variables = Variables(loaded.profile, settings.environ, settings.today)
        self._take(loaded, addressing)

    def _take(self, loaded: LoadedProfile, addressing: Addressing) -> None:
        settings = self.settings
        self.loaded = loaded
        self.profile = loaded.profile
        self.roles = {role.name: role for role in self.profile.roles}
        self.findings = Resources()  # What is worked out once for many checks, such as a control.
        self.private_seen: dict[str, Control] = {}  # By entry of `private`: where an allowed role got its text.
        self.addresses = Addresses(self.variables, addressing)
        for kind in BASE_KINDS:
            self.variables.providers[f"{kind}_base"] = partial(self.addresses.base, kind)
        self.used_variables = UsedVariables(loaded, settings.environ, self.redactor)
        self.variables.password_for = self.used_variables.password_for
        gate = {"Authorization": f"Basic ${{{GATE_TOKEN}}}"} if self.profile.defaults.basic_auth else {}
        self.shared_headers: dict[str, Json] = {**gate, **self.profile.defaults.headers}  # Those of every role.
        self.timeout_seconds = settings.timeout_seconds or float(self.profile.defaults.request_timeout_seconds)
        self.warnings = [*self.used_variables.warnings, *rules_that_lack_the_base(self.addresses)]
        self.warnings += bases_on_different_systems(self.addresses)
        self.warnings += shared_accounts(self.variables, self.addresses, self.redactor)

    def take_over(self, loaded: LoadedProfile, settings: RuntimeSettings) -> bool:
        """Go on with an edited profile and keep the logins, unless the edit bears on them. Return whether it does."""
        if _basis_of_logins(loaded) != _basis_of_logins(self.loaded) or settings.environ != self.settings.environ:
            return False
        self.variables.use(loaded.profile)
        self._take(loaded, self.addresses.addressing)
        self.__dict__.pop("guard", None)
        self.client.guard = self.guard
        return True

    @property
    def evidence_folder(self) -> Path:
        """The folder that holds the run directories."""
        return Path(self.settings.environ.get("E2E_EVIDENCE_DIR") or self.profile.defaults.evidence_dir)

    @cached_property
    def guard(self) -> Guard:
        refreshes = [
            RefreshRule(path=path, risk=Risk.READ_ONLY, method="POST")
            for role, login in self.profile.logins
            if login.refresh
            for path in (login.refresh, self.addresses.whole_path(role, login, login.refresh))
        ]
        return Guard(
            rules=[*self.profile.risks, *refreshes],
            lookup=self.variables.scope(),
            bases=self.addresses.origins_of(None, *self.profile.roles),
            readable=self.addresses.declared_origins(self.profile.defaults.allowed_origins),
            allow_risks=self.loaded.allow_risks,
            role_lookups=[self.variables.scope(role) for role in self.profile.roles],
            graphql_urls=self.addresses.graphql_urls,
            as_endpoint=self.addresses.as_endpoint,
        )

    @cached_property
    def client(self) -> GuardedClient:
        transports = Transports(self.profile.defaults.tls, self.variables.scope(), self.settings.environ)
        self.resources.on_close(transports.close)
        return GuardedClient(self.guard, transports, self.profile.defaults, self.timeout_seconds, self.wire_log)


def _basis_of_logins(loaded: LoadedProfile) -> str:
    """Return all that sessions, connections and the browser are made from, without its place in the files."""
    profile = loaded.profile
    roles = [role.model_copy(update={"menus": [], "routes": [], "home_path": None}) for role in profile.roles]
    parts = [profile.defaults, profile.api_login, profile.browser_login, profile.visual_verification, *roles]
    return repr((parts, [profile.vars.get(name) for name in sorted(set(names_in(parts)))]))
