"""A UI audit: pages by states by viewports, and the fixtures that put a page into a state."""

import re
from collections.abc import Hashable, Iterable, Iterator
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from e2e_verification.documents.errors import suggest
from e2e_verification.documents.models.base import Fault, Located, Model, Value
from e2e_verification.documents.models.fields import Flag, StatusCode, Text

State: TypeAlias = Literal["loading", "data", "empty", "error"]
_HOST = re.compile(r"[\w-]+(?:\.[\w-]+)*")


def _bare_host(host: str) -> str:
    if not _HOST.fullmatch(host):
        raise ValueError("must be a bare host name such as cdn.example.test, without scheme, port, path or wildcard")
    return host.lower()


def _not_blank(words: str) -> str:
    if words.isspace():
        raise ValueError("must not be blank, which would match any text")
    return words


def _upper(written: Any) -> Any:
    return written.upper() if isinstance(written, str) else written


def _repeats(values: Iterable[Hashable]) -> Iterator[int]:
    """Return the index of each value that came before."""
    seen = set()
    for index, value in enumerate(values):
        if value in seen:
            yield index
        seen.add(value)


Words: TypeAlias = Annotated[Text, AfterValidator(_not_blank)]
Pixels: TypeAlias = Annotated[int, Field(strict=True, ge=320, le=10_000)]


class AuditViewport(Model):
    """A size of window."""

    name: Text
    """Part of each case's id. Accessibility is checked at `office-laptop`, else at the first viewport."""
    width: Pixels
    """In CSS pixels."""
    height: Pixels
    """In CSS pixels."""


class AuditRole(Model):
    """A role of the profile. Other keys are accepted and have no effect."""

    model_config = ConfigDict(extra="ignore")
    short_forms = [{"type": "null"}]

    authenticated_selector: Text | None = None
    """Visible after the login, and on each of the role's pages while it is logged in."""

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {} if written is None else written


class Safety(Model):
    """What the pages may read beyond the origins that the profile declares. They never get to write."""

    block_external_hosts: Flag = True
    """False lets pages read from any host, without cookies."""
    allowed_external_hosts: list[Annotated[str, AfterValidator(_bare_host)]] = []
    """Hosts that pages may read from, on any port, without cookies."""
    allowed_methods: list[str] = []
    """Accepted, and without effect."""


class Proof(Model):
    """What must become visible in a state. Names and texts match by substring."""

    role: Text | None = None
    """An ARIA role, such as alert or status."""
    name: Words | None = None
    """Narrows `role` by the accessible name."""
    text: Words | None = None
    """Narrows `role` by its text; alone, any visible text."""
    retry_text: Words | None = None
    """The text of a control to try again, which must be visible too."""


class StateContract(Located):
    """How a page gets into one state."""

    action: Literal["passthrough"] | None = None
    """Let the page's requests reach the application, in place of a fixture."""
    fixture_pattern: Text | None = None
    """The path of the state's fixture, in which {page} is the case's `page`."""
    proof: Proof | None = None
    """What must become visible. A state other than `data` fails without one, here or in its fixture."""

    def faults(self) -> Iterator[Fault]:
        if self.action and self.fixture_pattern:
            yield Fault("does not go with `action: passthrough`; keep one of the two", "fixture_pattern")
        elif not (self.action or self.fixture_pattern):
            yield Fault("needs `action: passthrough` for live data, or a `fixture_pattern`")


class Navigation(Model):
    """A way to the page by its menu, after which the page must start at the top."""

    source_route: Text
    """The page to start from, which is scrolled to its end."""
    menu: Text
    """The exact name of the button or link in the first navigation landmark."""


class Case(Located):
    """A page as one role sees it. It is run in each of its states at each viewport."""

    page: Text
    """A label, which is part of the case's id and fills {page} in a `fixture_pattern`."""
    role: Text
    """One of the audit's `roles`."""
    route: Text
    """The page's path, which is appended to `web_base`."""
    title: Words
    """The page's title: a part of a heading's accessible name."""
    states: Annotated[list[State], Field(min_length=1)]
    """The states to show the page in. Each needs an entry in `state_contract`."""
    title_selector: Text | None = None
    """Finds the title, in place of the heading that `title` names."""
    data_selector: Text | None = None
    """Must become visible in the state `data`."""
    navigation: Navigation | None = None
    """Checks in the state `data` that the menu resets the scroll position."""
    menu: Value = None
    """Accepted, and without effect."""

    def faults(self) -> Iterator[Fault]:
        for index in _repeats(self.states):
            yield Fault("is listed twice", "states", index)
        if self.navigation and self.navigation.source_route == self.route:
            yield Fault("is the case's own route; name another page to start from", "navigation", "source_route")


class UiAudit(Located):
    """Opens each page in each state at each size, and judges function and usability apart."""

    name: Text
    """The audit's name."""
    read_only: Annotated[Flag, Field(json_schema_extra={"const": True})]
    """Must be true: an audit sends nothing but reads."""
    draft_contract_version: Literal["ui-audit-v1"] | None = None
    """The version of this format."""
    viewports: Annotated[list[AuditViewport], Field(min_length=1)]
    """The window sizes. Each case is run at each of them."""
    artifacts: Annotated[
        list[Literal["viewport", "full_page"]], Field(json_schema_extra={"minItems": 2, "uniqueItems": True})
    ]
    """The two screenshots of each case: exactly viewport and full_page."""
    roles: Annotated[dict[str, AuditRole], Field(min_length=1)]
    """The roles that open pages, by their names in the profile."""
    safety: Safety = Safety.model_construct()
    """Further hosts that pages may read from."""
    state_contract: dict[State, StateContract]
    """An entry for each state that a case uses."""
    cases: Annotated[list[Case], Field(min_length=1)]
    """The pages to open. No two may have the same page and role."""
    profile: str = ""
    """Accepted, and without effect: the workflow names the profile."""
    measurements: list[str] = []
    """Accepted, and without effect: everything is always measured."""

    @property
    def accessibility_viewport(self) -> AuditViewport:
        return next((each for each in self.viewports if each.name == "office-laptop"), self.viewports[0])

    def faults(self) -> Iterator[Fault]:
        if not self.read_only:
            yield Fault("must be true: an audit only reads; put writes into a scenario", "read_only")
        if sorted(self.artifacts) != ["full_page", "viewport"]:
            yield Fault("must be exactly [viewport, full_page]", "artifacts")
        for index in _repeats(each.name for each in self.viewports):
            yield Fault("another viewport has this name", "viewports", index, "name")
        for index in _repeats((case.page, case.role) for case in self.cases):
            yield Fault("another case has this page and role; give one a label of its own", "cases", index, "page")
        for index, case in enumerate(self.cases):
            if case.role not in self.roles:
                message = f"'{case.role}' is not among the audit's `roles`{suggest(case.role, self.roles)}"
                yield Fault(message, "cases", index, "role")
            for position, state in enumerate(case.states):
                if state not in self.state_contract:
                    yield Fault(f"`state_contract` has no entry for {state}", "cases", index, "states", position)


class FixtureIntercept(Located):
    """What becomes of the page's requests that match. The first intercept that matches decides."""

    url: Text
    """A Playwright glob on the whole URL, such as **/api/orders*."""
    method: Annotated[Literal["GET", "HEAD", "OPTIONS"], BeforeValidator(_upper)] = "GET"
    """Only requests of this method."""
    action: Literal["fulfill", "abort", "delay", "passthrough"]
    """Answer with `body`, fail as a network error, never answer, or let the request reach the target."""
    body: Value = None
    """Any JSON. Text is sent as it stands if `content_type` is not JSON."""
    status: StatusCode = 200
    """The status of the answer."""
    content_type: Text = "application/json"
    """The type of the answer."""

    def faults(self) -> Iterator[Fault]:
        if self.action == "fulfill" and "body" not in self.model_fields_set:
            yield Fault("`fulfill` needs a `body`; write {} for an empty one")


class Fixture(Located):
    """Puts a page into a state by answering its requests in the target's place."""

    state: State
    """The state that it is for."""
    intercepts: Annotated[list[FixtureIntercept], Field(min_length=1)]
    """The requests to answer."""
    proof: Proof | None = None
    """Overrides the contract's proof, key by key."""
    known_gap: str = ""
    """A shortcoming that the team knows of. It becomes a finding, and the case is at best REVIEW."""
