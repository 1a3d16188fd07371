"""The profile: everything that is particular to one application."""

from collections.abc import Iterator
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.base import Fault, Located, Model, Value, keys_of
from e2e_verification.documents.models.checks import AccessRow, Check, Denied, Scenario, SharedFixture
from e2e_verification.documents.models.fields import (
    Amount,
    Count,
    Flag,
    Method,
    Positive,
    Regex,
    Text,
    Texts,
    Variable,
    Version,
    glob_faults,
    listed,
    missing_file,
    one_or_list,
    origin_faults,
)
from e2e_verification.documents.models.leaks.private import Private, ScanLimits, Surfaces
from e2e_verification.documents.models.leaks.resources import Resource
from e2e_verification.documents.models.logins import Account, ApiLogin, BrowserLogin
from e2e_verification.documents.models.matchers import Matcher, blank_keys
from e2e_verification.documents.models.page_steps import BrowserDefaults, Viewport
from e2e_verification.documents.models.stubs import Stub
from e2e_verification.documents.risk import Risk


class Tls(Located):
    """The certificates to trust and to present."""

    ca_file: Text | None = None
    """A PEM file of the authorities to trust."""
    client_cert: Text | None = None
    """A PEM client certificate."""
    client_key: Text | None = None
    """Its private key, if that is a file of its own."""
    verify: Flag = True
    """Check the server's certificate."""

    def faults(self) -> Iterator[Fault]:
        if self.client_key and not self.client_cert:
            yield Fault("needs `client_cert`", "client_key")

    def missing_files(self) -> Iterator[Fault]:
        """Yield a fault for each file that is not there. Only the environment in use is asked."""
        for key in ("ca_file", "client_cert", "client_key"):
            yield from missing_file(self.source, getattr(self, key), key)


class BasicAuth(Model):
    """The credentials of a gate. They are the same for every role, anonymous too."""

    refused_keys = Account.refused_keys

    id: Text
    """The user name."""
    password_env: Variable
    """The environment variable that holds the password."""


class Defaults(Located):
    """The settings that all checks share."""

    api_base: str | None = None
    """The URL that the path of an HTTP check is appended to."""
    web_base: str | None = None
    """The URL that a route is appended to."""
    evidence_dir: Text = "evidence/runs"
    """Where new run directories go."""
    request_timeout_seconds: Amount = 30
    """How long a request may take, up to the end of its answer."""
    settle_ms: Count = 0
    """An extra pause after each navigation."""
    concurrency: Positive = 16
    """How many reads may run at the same time. --concurrency overrides it."""
    rate_per_second: Amount | None = None
    """The most requests to start in a second."""
    allowed_origins: Texts = []
    """Other origins that may be read, without credentials."""
    headers: dict[str, Value] = {}
    """Headers of every request to the bases."""
    tls: Tls | None = None
    """Certificates for HTTPS."""
    basic_auth: BasicAuth | None = None
    """The credentials for an HTTP Basic prompt in front of the application, as on a staging system."""
    browser: BrowserDefaults | None = None
    """The browser's language and time zone, and steps that each role takes first."""
    leak_scan: ScanLimits | None = None
    """The limits of each leak scan."""
    max_response_mb: Positive = 50
    """The largest response, after decompression."""
    max_download_mb: Positive = 1000
    """The largest download."""
    max_unpacked_mb: Positive = 4000
    """The most that a downloaded archive or workbook may unpack to."""
    max_redirects: Count = 10
    """The most redirects to follow."""

    def faults(self) -> Iterator[Fault]:
        yield from origin_faults(self.allowed_origins, "allowed_origins")
        if not self.evidence_dir.isprintable():
            yield Fault("holds a control character; in double quotes, write a backslash twice", "evidence_dir")


class Environment(Located):
    """The settings that replace the profile's when `--env NAME` is given."""

    defaults: Defaults | None = None
    """Replaces the defaults that it names; headers and tls are merged key by key."""
    vars: dict[str, Value] = {}
    """Replaces the vars that it names."""
    allow_risks: Annotated[list[Risk], BeforeValidator(listed), one_or_list({"enum": list(Risk)})] | None = None
    """The only classes of risk that may run here. No approval lifts this."""

    def faults(self) -> Iterator[Fault]:
        if "allow_risks" in self.model_fields_set and self.allow_risks is None:
            yield Fault("has no value, so it would allow everything; write [read-only], or remove it", "allow_risks")


class Menu(Located):
    """A menu entry that a role must see."""

    label: Text
    """The entry that must be visible on the role's landing page."""
    selector: Text | None = None
    """How to find it; by default text=LABEL."""


class Route(Located):
    """A page that a role must reach, or be sent away from."""

    path: Text
    """The page to open."""
    outcome: Literal["ALLOW", "REDIRECT", "FORBID_REDIRECT"] = "ALLOW"
    """ALLOW and REDIRECT: the page ends at `expected_path`. FORBID_REDIRECT: it ends anywhere but at `path`."""
    expected_path: Text | None = None
    """Where the page must end; by default `path`."""


class Role(Located):
    """One kind of user."""

    internal = Located.internal | {"login_number"}

    # Above 0 in the copy of a role that a scenario makes for a login of its own.
    login_number: int = Field(default=0, exclude=True, repr=False)
    name: Text
    """The name that checks use."""
    account: Account | None = None
    """Who the role logs in as. Without one it never logs in."""
    vars: dict[str, Value] = {}
    """The role's own ${names}. They replace those of the profile."""
    api_base: str | None = None
    """In place of `defaults.api_base`."""
    web_base: str | None = None
    """In place of `defaults.web_base`."""
    headers: dict[str, Value] = {}
    """Headers of the role's requests."""
    api_login: ApiLogin | None = None
    """In place of the shared `api_login`."""
    browser_login: BrowserLogin | None = None
    """In place of the shared `browser_login`."""
    whoami: Action | None = None
    """In place of the login's `whoami`. A role that has only `headers` proves them with this."""
    home_path: Text | None = None
    """Where the browser login must end."""
    menus: list[Menu] = []
    """Menu entries that the role must see."""
    routes: list[Route] = []
    """Pages that the role must, or must not, reach."""

    @property
    def session_key(self) -> tuple[str, int]:
        """What tells the role's sessions, and all that was read with them, from any others."""
        return self.name, self.login_number


class GraphqlEndpoint(Located):
    """An address that takes GraphQL. There, a query reads and a mutation writes. A path alone is short for `path`."""

    short_forms = [{"type": "string"}]

    path: Text
    """The path under the base, or a full URL."""
    base: Literal["api", "web"] = "api"
    """Whether the path is appended to `api_base` or to `web_base`."""
    schema_: Text | None = Field(default=None, alias="schema")
    """A file with its schema, as SDL or as the answer to an introspection query. Every query must fit it."""

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"path": written} if isinstance(written, str) else written

    def faults(self) -> Iterator[Fault]:
        if not self.path.startswith(("/", "http://", "https://", "${")) or "?" in self.path:
            yield Fault("must be a path such as /graphql, or a full URL, without a query", "path")
        yield from missing_file(self.source, self.schema_, "schema")


class RiskRule(Located):
    """Gives matching requests a class of risk. The first rule that matches counts."""

    method: Method | None = None
    """Only requests of this method."""
    path: Text = "**"
    """A glob on the whole path, from the root of the site. Only ** crosses a slash."""
    json_: Matcher | None = Field(default=None, alias="json")
    """A matcher for the request's JSON body."""
    operation: Texts = []
    """Only these top-level fields of a GraphQL query or mutation."""
    risk: Risk | None = None
    """The class of these requests."""
    drop: Flag = False
    """Do not send them and do not report them, as for analytics."""

    def faults(self) -> Iterator[Fault]:
        yield from blank_keys(self)
        if self.risk is None and not self.drop:
            yield Fault("a rule needs `risk` or `drop: true`")
        yield from glob_faults(self.path)


def _iso_date(written: Any) -> Any:
    try:
        return written if isinstance(written, date) else date.fromisoformat(str(written))
    except ValueError:
        raise ValueError("must be a date written as YYYY-MM-DD") from None


class Known(Located):
    """A failure that is known: REVIEW while it lasts, FAIL again once expired."""

    check: Text
    """The id of a check or scenario, or a glob; SCENARIO/STEP for a step."""
    roles: Texts = []
    """Only for these roles."""
    reason: Text
    """Why it is tolerated, such as a ticket."""
    expires: Annotated[date, BeforeValidator(_iso_date)] | None = None
    """The last day on which it is tolerated, as YYYY-MM-DD."""


class Redact(Model):
    """What else to mask in the evidence, and what not to."""

    fields: Texts = []
    """Further names of fields, headers and parameters whose values are masked."""
    patterns: Annotated[list[Regex], BeforeValidator(listed), one_or_list({"type": "string"})] = []
    """Further regular expressions whose matches are masked."""
    public: Texts = []
    """Environment variables whose values are no secret."""


class VisualVerification(Model):
    """Screenshots and layout measurements after every route and probe. A miss is a usability REVIEW."""

    viewport: Viewport
    """The size of the window."""
    capture: list[Literal["viewport", "full-page"]] = Field(min_length=1)
    """The screenshots to take."""
    checks: list[Literal["scroll-top", "title-in-first-viewport", "horizontal-overflow", "clipping"]] = Field(
        min_length=1
    )
    """What to measure."""
    title_selector: Text | None = None
    """The page's title, for title-in-first-viewport."""

    def faults(self) -> Iterator[Fault]:
        if "title-in-first-viewport" in self.checks and self.title_selector is None:
            yield Fault("title-in-first-viewport needs `title_selector`")


class Lists(Located):
    """A file for `include`: the lists of a profile."""

    unknown_key_advice = "; an included file holds only lists, such as access and scenarios"

    version: Version = 1
    """The version of the format."""
    name: str = ""
    """A name for readers of the file."""
    include: Texts = []
    """Files whose lists are appended to this one's."""
    roles: list[Role] = []
    """Who uses the application."""
    risks: list[RiskRule] = []
    """Rules for requests whose method does not show their risk, such as a POST that only reads."""
    known: list[Known] = []
    """Failures that are known and tolerated for a time."""
    api_probes: list[Check] = []
    """Single checks that the harness api-probes runs."""
    browser_probes: list[Check] = []
    """Single checks that the harness browser-probes runs."""
    access: list[AccessRow] = []
    """The access matrix: each row is tried as every role."""
    access_table: Text | None = None
    """A CSV or XLSX file of further access rows, with a column for each role."""
    scenarios: list[Scenario] = []
    """Checks in steps, with captures and cleanup."""
    fixtures: list[SharedFixture] = []
    """Setups that scenarios share, and name under `uses`."""
    resources: list[Resource] = []
    """Kinds of object. For each, one is made, and its reads and writes are tried as every role."""
    private: list[Private] = []
    """Texts that only some roles may see. Every answer of every check is searched for them."""
    stubs: list[Stub] = []
    """Servers for the target to call."""

    @classmethod
    def expand(cls, written: Any) -> Any:
        # A section whose entries are all commented out reads as null.
        if not isinstance(written, dict):
            return written
        return {key: value for key, value in written.items() if value is not None or key not in keys_of(cls)}


class Profile(Lists):
    """Everything that is particular to one application."""

    unknown_key_advice = ""

    version: Version = Field()
    """The version of the format."""
    name: Text = Field()
    """The application's name in reports."""
    defaults: Defaults = Field(default_factory=Defaults.model_construct)
    """Where the target is, and how to talk to it."""
    vars: dict[str, Value] = {}
    """Values for ${names}. They may hold ${env:NAME}."""
    environments: dict[str, Environment] = {}
    """By name: settings that replace those of `defaults` and `vars` when `--env NAME` is given."""
    api_login: ApiLogin | None = None
    """How roles log in for HTTP checks."""
    browser_login: BrowserLogin | None = None
    """How roles log in for page checks."""
    redact: Redact = Field(default_factory=Redact.model_construct)
    """What else is masked in evidence, and what is not."""
    denied: Denied = Field(default_factory=Denied.model_construct)
    """What a refusal looks like in the access matrix."""
    openapi: Text | None = None
    """An OpenAPI document. `plan` and the report list its operations that no check touches."""
    graphql: list[GraphqlEndpoint] = []
    """The addresses that take GraphQL."""
    surfaces: Surfaces | None = None
    """Further addresses for the leak scan and for `discover`."""
    visual_verification: VisualVerification | None = None
    """Screenshots and layout measurements after every route and probe."""

    @property
    def scenarios_and_fixtures(self) -> list[Scenario]:
        return [*self.fixtures, *self.scenarios]

    def fixtures_of(self, scenario: Scenario | None) -> list[SharedFixture]:
        """Return the fixtures that a scenario uses, in the order in which the profile has them."""
        return [fixture for fixture in self.fixtures if scenario and fixture.id in scenario.uses]

    @property
    def logins(self) -> list[tuple[Role | None, ApiLogin | BrowserLogin]]:
        """Each login section, with the role that has it to itself."""
        owners: list[tuple[Role | None, Profile | Role]] = [(None, self), *((role, role) for role in self.roles)]
        return [(role, login) for role, owner in owners for login in (owner.api_login, owner.browser_login) if login]
