"""The profile: everything that is particular to one application."""

from datetime import date
from typing import Literal

from pydantic import Field

from e2e_verification.documents.base import Located, Model, Value
from e2e_verification.documents.checks import AccessRow, Check, Denied, Scenario
from e2e_verification.documents.logins import Account, ApiLogin, BrowserLogin
from e2e_verification.documents.matchers import Matcher
from e2e_verification.documents.page_steps import Viewport
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.stubs import Stub


class Tls(Located):
    ca_file: str | None = None
    client_cert: str | None = None
    client_key: str | None = None
    verify: bool = True


class Defaults(Model):
    api_base: str | None = None
    web_base: str | None = None
    evidence_dir: str = "evidence/runs"
    request_timeout_seconds: float = 30
    settle_ms: int = 0
    concurrency: int = 16
    rate_per_second: float | None = None
    allowed_origins: list[str] = []
    headers: dict[str, Value] = {}
    tls: Tls | None = None
    max_response_mb: int = 50
    max_download_mb: int = 1000
    max_unpacked_mb: int = 4000
    max_redirects: int = 10


class Environment(Model):
    defaults: Defaults | None = None
    vars: dict[str, Value] = {}
    allow_risks: list[Risk] | None = None


class Menu(Located):
    label: str
    selector: str | None = None


class Route(Located):
    path: str
    outcome: Literal["ALLOW", "REDIRECT", "FORBID_REDIRECT"] = "ALLOW"
    expected_path: str | None = None


class Role(Located):
    name: str
    account: Account | None = None
    vars: dict[str, Value] = {}
    api_base: str | None = None
    web_base: str | None = None
    headers: dict[str, Value] = {}
    api_login: ApiLogin | None = None
    browser_login: BrowserLogin | None = None
    home_path: str | None = None
    menus: list[Menu] = []
    routes: list[Route] = []


class RiskRule(Located):
    method: str | None = None
    path: str = "**"
    json_: Matcher | None = Field(None, alias="json")
    risk: Risk | None = None
    drop: bool = False


class Known(Located):
    check: str
    roles: list[str] = []
    reason: str
    expires: date | None = None


class Redact(Model):
    fields: list[str] = []
    patterns: list[str] = []
    public: list[str] = []


class VisualVerification(Model):
    viewport: Viewport
    capture: list[Literal["viewport", "full-page"]]
    checks: list[Literal["scroll-top", "title-in-first-viewport", "horizontal-overflow", "clipping"]]
    title_selector: str | None = None


class Profile(Located):
    version: Literal[1]
    name: str
    include: list[str] = []
    defaults: Defaults = Defaults.model_construct()
    vars: dict[str, Value] = {}
    environments: dict[str, Environment] = {}
    api_login: ApiLogin | None = None
    browser_login: BrowserLogin | None = None
    roles: list[Role] = []
    risks: list[RiskRule] = []
    known: list[Known] = []
    redact: Redact = Redact.model_construct()
    denied: Denied = Denied.model_construct()
    api_probes: list[Check] = []
    browser_probes: list[Check] = []
    access: list[AccessRow] = []
    access_table: str | None = None
    openapi: str | None = None
    scenarios: list[Scenario] = []
    stubs: list[Stub] = []
    visual_verification: VisualVerification | None = None
