"""How a role logs in, and how the login is proven."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

from pydantic import Field

from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.base import Fault, Located, Model, Value, keys_of
from e2e_verification.documents.models.fields import (
    Count,
    JsonPath,
    Method,
    Statuses,
    Text,
    Texts,
    Variable,
    origin_faults,
)
from e2e_verification.documents.models.page_steps import PageStep
from e2e_verification.documents.models.request.graphql import GraphqlKeys

_OF_EVERY_TYPE = {"type", "whoami", "origins", "refresh", "csrf", "logout"}
_SELECTORS = ("id_selector", "password_selector", "submit_selector")


@dataclass(frozen=True)
class LoginType:
    """One `type` of `api_login`."""

    session: str  # Its subclass of HttpSession, as `module:Class`. It is imported when a role first logs in.
    keys: tuple[str, ...] = ()  # Those that it takes beside the keys of every type.
    required: tuple[str, ...] = ()


_REQUEST_KEYS = ("path", "base", "headers", "form", "send", "before")
_TOKEN_KEYS = ("method", "body", "expected_status", "token_path", "token_from", "client", *keys_of(GraphqlKeys))
_API_LOGINS = "e2e_verification.drivers.auth.api_logins"
LOGIN_TYPES = {
    "token": LoginType(f"{_API_LOGINS}:TokenSession", (*_REQUEST_KEYS, *_TOKEN_KEYS), ("path",)),
    "basic": LoginType(f"{_API_LOGINS}:BasicSession"),
    "headers": LoginType(f"{_API_LOGINS}:HeadersSession", ("send",), ("send",)),
    "form": LoginType(f"{_API_LOGINS}:FormSession", _REQUEST_KEYS, ("path", "form")),
    "browser": LoginType("e2e_verification.drivers.browser.http_session:BrowserBackedSession", ("token_from", "send")),
}

if TYPE_CHECKING:
    LoginTypeName: TypeAlias = str
else:
    LoginTypeName = Literal[tuple(LOGIN_TYPES)]


class Account(Model):
    """Who a role logs in as. Secrets are named here, never written."""

    refused_keys = {
        "password": "a password never goes in a document; put it in an environment variable and name that in "
        "`password_env`"
    }

    id: str | None = None
    """The user name, used when the variable of `id_env` is not set."""
    id_env: Variable | None = None
    """The environment variable that holds the user name."""
    password_env: Variable | None = None
    """The environment variable that holds the password or API key."""
    totp_env: Variable | None = None
    """The environment variable that holds the secret behind ${totp}."""
    storage_state_env: Variable | None = None
    """The environment variable that names a saved Playwright state, used in place of a browser login."""
    mode: str = ""
    """A text of your own, such as the kind of account. A login can send it as ${account.mode}."""
    mode_selector: Text | None = None
    """An element to click before the login form is filled."""

    @classmethod
    def expand(cls, written: object) -> object:
        if isinstance(written, dict) and written.get("password", True) in ("", None):
            return {key: value for key, value in written.items() if key != "password"}
        return written


class Csrf(Model):
    """Where a role gets its CSRF token, and how each of its unsafe requests carries it."""

    cookie: Text | None = None
    """The cookie that holds the token."""
    meta: Text | None = None
    """The name of the <meta> element that holds it, on the page at `path`."""
    input: Text | None = None
    """The name of the form field that holds it, on the page at `path`."""
    json_: JsonPath | None = Field(default=None, alias="json")
    """Its JSONPath in the answer of `path`."""
    path: Text | None = None
    """What each role reads to get its token, under the login's base."""
    header: Text | None = None
    """The header that must carry it."""
    field: Text | None = None
    """The field of a form or a JSON body that must carry it."""

    def faults(self) -> Iterator[Fault]:
        if len(self.written() & {"cookie", "meta", "input", "json"}) != 1:
            yield Fault("needs exactly one of cookie, meta, input and json, to say where the token is")
        elif self.cookie is None and self.path is None:
            yield Fault("needs `path`, the address that gives the token")
        if self.header is None and self.field is None:
            yield Fault("needs `header` or `field`, to say what carries the token")


class TokenFrom(Model):
    """Where a login finds its token, if not in the JSON of the answer."""

    header: Text | None = None
    """For `token`: the header of the answer."""
    cookie: Text | None = None
    """The cookie that the login sets."""
    local_storage: Text | None = None
    """The key of the token in localStorage."""
    session_storage: Text | None = None
    """The key of the token in sessionStorage."""

    def faults(self) -> Iterator[Fault]:
        if len(self.written()) != 1:
            yield Fault("needs exactly one of header, cookie, local_storage and session_storage")


class OauthClient(Model):
    """The client of an OAuth login, which is sent as HTTP Basic."""

    refused_keys = {"secret": "a secret never goes in a document; name its environment variable in `secret_env`"}

    id: Text
    """The client's id."""
    secret_env: Variable | None = None
    """The environment variable that holds its secret. A public client has none."""


class Login(Located):
    """What the logins for HTTP and for the browser share."""

    whoami: Action | None = None
    """A read that holds only while the role is logged in. It proves the login, and that a refusal is real."""
    origins: Texts = []
    """Origins of an identity provider that may get the credentials during login."""
    refresh: Text | None = None
    """The path of the application's token refresh, which counts as read-only."""
    logout: Action | None = None
    """The request that ends a session, for a scenario's `logout` step. It counts as read-only, like the login."""

    def faults(self) -> Iterator[Fault]:
        yield from origin_faults(self.origins, "origins")
        if self.logout and self.logout.path is None:
            yield Fault("must be an HTTP request, such as {method: POST, path: /logout}", "logout")


class ApiLogin(GraphqlKeys, Login):
    """How a role logs in for HTTP checks."""

    type: LoginTypeName = "token"
    """The kind of login: a request for a token, HTTP Basic, headers from `send`, a form, or `browser_login`."""
    path: Text | None = None
    """Where the login request goes, or the page that holds the form."""
    base: Literal["api", "web"] = "api"
    """Whether the path is appended to `api_base` or to `web_base`."""
    method: Method = "POST"
    """The method of the login request."""
    headers: dict[str, Value] = {}
    """Headers of the login request."""
    body: Value = {}
    """The JSON body of the login request."""
    form: dict[str, Value] | None = None
    """The form fields of the login request."""
    expected_status: Statuses = Field(default_factory=lambda: list[int | str]((200,)))
    """The statuses of a successful login."""
    token_path: Text = "data.accessToken"
    """Dotted keys to the token in the JSON answer. When written, a missing token fails the login."""
    token_from: TokenFrom | None = None
    """Where the token is: a header or a cookie, or for `browser` the page's storage."""
    before: list[Action] = []
    """Reads that come before the login, such as for a CSRF cookie. The login may use their captures."""
    client: OauthClient | None = None
    """For OAuth: the client, sent as HTTP Basic."""
    send: dict[str, str] | None = None
    """Headers of every later request; with a token, by default Authorization: Bearer ${token}."""
    csrf: Csrf | None = None
    """Each role's own CSRF token, for unsafe requests, the login's too."""

    def faults(self) -> Iterator[Fault]:
        yield from Login.faults(self)
        if self.whoami and self.whoami.path is None and self.type != "browser":
            yield Fault("must be an HTTP request, with `path`; a `route` belongs under browser_login", "whoami")
        written = self.written()
        for key in sorted(written - _OF_EVERY_TYPE - set(LOGIN_TYPES[self.type].keys)):
            yield Fault(f"does not apply to a login of type '{self.type}'", key)
        for key in LOGIN_TYPES[self.type].required:
            if key not in written and not self.graphql:
                yield Fault(f"a login of type '{self.type}' needs `{key}`")
        if self.type == "token" and written >= {"body", "form"}:
            yield Fault("a request has one body, and `body` is another", "form")
        yield from self.graphql_faults()
        yield from self._token_faults()
        if self.graphql and self.method == "GET":
            yield Fault("would put the password into the URL; a login by GraphQL is a POST", "method")
        for index, read in enumerate(self.before):
            if read.path is None or read.role:
                yield Fault("must be an HTTP request, with `path` and without `role`", "before", index)

    def _token_faults(self) -> Iterator[Fault]:
        usable = ("cookie", "local_storage", "session_storage") if self.type == "browser" else ("header", "cookie")
        for key in self.token_from.written().difference(usable) if self.token_from else ():
            yield Fault(f"does not apply to the type '{self.type}'; use {' or '.join(usable)}", "token_from", key)
        if self.written() >= {"token_from", "token_path"}:
            yield Fault("`token_path` says where the token is too; keep one of them", "token_from")


class BrowserLogin(Login):
    """How a role logs in for page checks: three selectors, or `do`."""

    path: Text = "/"
    """The login page."""
    id_selector: Text | None = None
    """The field for the user name."""
    password_selector: Text | None = None
    """The field for the password."""
    submit_selector: Text | None = None
    """The button that sends the form."""
    do: list[PageStep] = []
    """The steps of the login, in place of the three selectors."""
    settle_ms: Count = 0
    """An extra pause after submitting."""
    request_path: Text | None = None
    """The path of the login's POST, from the root of the site."""
    csrf: Csrf | None = None
    """For HTTP checks with `session: browser`: each role's own CSRF token."""

    def faults(self) -> Iterator[Fault]:
        yield from super().faults()
        written = self.written()
        given = [key for key in _SELECTORS if key in written]
        if self.do and given:
            yield Fault("`do` takes the place of the three selectors; keep one or the other", given[0])
        elif given and (missing := [key for key in _SELECTORS if key not in written]):
            yield Fault(f"needs {' and '.join(missing)} too")
