"""What a page was seen to send, and what that says about its GraphQL endpoints, its refresh and its tracking."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import httpx

from e2e_verification.discovery.graphql.request_text import REQUEST_KEYS
from e2e_verification.discovery.init.login_forms import LoginForm
from e2e_verification.discovery.openapi.spec import Node, mapping
from e2e_verification.documents.graphql.queries import UNKNOWN, Operation
from e2e_verification.documents.values import Json, json_or, literal
from e2e_verification.drivers.auth.login_requests import carries, graphql_in, is_refresh
from e2e_verification.drivers.guard import Outgoing
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import ID_SEGMENT, origin_of

if TYPE_CHECKING:
    from e2e_verification.drivers.browser.storage import LoginState

_TRACKING = re.compile(r"(?<![a-z])(?:track(?:ing)?|analytics|telemetry|beacon|rum|page-?views?)(?![a-z])")


@dataclass(eq=False)
class SeenRequest:
    """A request that a page made, with its answer if the guard let it out."""

    method: str
    url: httpx.URL
    kind: str  # Playwright's resource type: document, xhr, fetch, ping...
    headers: dict[str, str] = field(repr=False)
    body: bytes = field(repr=False)
    stopped: bool = False
    status: int | None = None
    answer_headers: dict[str, str] = field(default_factory=dict, repr=False)
    answer: str = field(default="", repr=False)

    @property
    def is_by_script(self) -> bool:
        return self.kind in ("xhr", "fetch")

    @cached_property
    def json(self) -> Json:
        return json_or(self.body.decode(errors="replace"))

    @cached_property
    def answer_json(self) -> Json:
        return json_or(self.answer)

    @cached_property
    def operations(self) -> list[Operation]:
        """Its GraphQL operations. A body with other fields is no GraphQL, such as one that saves a query."""
        entries = self.json if isinstance(self.json, list) else [self.json]
        is_plain = all(mapping(each).keys() <= REQUEST_KEYS for each in entries)
        return graphql_in(Outgoing(self.method, self.url, self.body)) if is_plain and self.is_by_script else []

    @property
    def cookies_set(self) -> dict[str, str]:
        pairs = (
            line.partition(";")[0].partition("=") for line in self.answer_headers.get("set-cookie", "").split("\n")
        )
        return {name.strip(): value.strip() for name, _, value in pairs if value}


@dataclass
class Watched:
    """What a browser saw of one try at the login page."""

    target: Target
    requests: list[SeenRequest] = field(default_factory=list)
    form: LoginForm | None = None
    unmatched: list[str] = field(default_factory=list)  # The profile's selectors for the form that match nothing.
    user: str = ""
    password: str = field(default="", repr=False)
    state: "LoginState | None" = None  # What a real login left, and where it ended.
    landing: str = ""
    html: str = field(default="", repr=False)  # Of the page on which it ended.

    @cached_property
    def login(self) -> SeenRequest | None:
        """The request that carried the password, or else the first with the user name: it may hash the password."""
        posts = [each for each in self.requests if each.method != "GET" and each.kind != "ping"]
        typed = filter(None, (self.password, self.user))
        return next((each for text in typed for each in posts if carries(each.body, text)), None)

    @property
    def own_requests(self) -> list[SeenRequest]:
        """The requests to the application's own origins."""
        return [each for each in self.requests if origin_of(each.url) in self.target.guard.bases]

    @property
    def after_login(self) -> list[SeenRequest]:
        own = self.own_requests
        return own[own.index(self.login) + 1 :] if self.login in own else []

    @property
    def graphql(self) -> list[httpx.URL]:
        """The addresses that were sent GraphQL which can be parsed."""
        asked = (each for each in self.own_requests if set(each.operations) - {UNKNOWN})
        return list(dict.fromkeys(each.url.copy_with(query=None, fragment=None) for each in asked))

    @property
    def refresh(self) -> SeenRequest | None:
        """The last request that renews the session."""
        renewals = (each for each in reversed(self.own_requests) if is_refresh(each.method, each.url.path))
        return next((each for each in renewals if each.is_by_script and not each.operations), None)

    def stray_writes(self) -> Iterator[tuple[Node, bool]]:
        """Yield a rule's keys for each write that the page sent by itself, and whether that only tracks the visit."""
        for request in self.requests:
            path = "/".join("*" if ID_SEGMENT.fullmatch(each) else each for each in request.url.path.split("/"))
            known = request is self.login or is_refresh(request.method, request.url.path) or request.kind == "document"
            if not request.stopped or request.method in ("GET", "HEAD", "OPTIONS") or known or "?" in path:
                continue
            rule: Node = {"method": request.method, "path": literal(path)}
            for mutation in (each.field for each in request.operations if each.mutates):
                yield rule | {"operation": mutation}, _says_tracking(mutation)
            # A rule knows no origin, so one for another's root would also take the application's own.
            if not request.operations and path.strip("/*"):
                yield rule, request.kind == "ping" or _says_tracking(path)


def _says_tracking(name: str) -> bool:
    return bool(_TRACKING.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "-", name).lower()))


def texts_by_keys(value: Json, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield each text that plain keys lead to, with those keys. What stands in a list is about no single thing."""
    if isinstance(value, str) and keys:
        yield keys, value
    elif isinstance(value, dict) and len(keys) < 6:
        for key, inner in value.items():
            if re.fullmatch(r"[A-Za-z_]\w*", key):
                yield from texts_by_keys(inner, (*keys, key))
