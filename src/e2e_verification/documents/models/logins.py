"""How a role logs in, and how the login is proven."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

from pydantic import Field

from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.base import Fault, Located, Model, Value
from e2e_verification.documents.models.fields import Count, Method, Statuses, Text, Texts, Variable, origin_faults
from e2e_verification.documents.models.page_steps import PageStep

_OF_EVERY_TYPE = {"type", "whoami", "origins", "refresh", "csrf"}
_SELECTORS = ("id_selector", "password_selector", "submit_selector")


@dataclass(frozen=True)
class LoginType:
    """One `type` of `api_login`."""

    session: str  # Its subclass of HttpSession, as `module:Class`. It is imported when a role first logs in.
    keys: tuple[str, ...] = ()  # Those that it takes beside the keys of every type.
    required: tuple[str, ...] = ()


_REQUEST_KEYS = ("path", "base", "headers", "form", "send")
_API_LOGINS = "e2e_verification.drivers.auth.api_logins"
LOGIN_TYPES = {
    "token": LoginType(
        f"{_API_LOGINS}:TokenSession", (*_REQUEST_KEYS, "method", "body", "expected_status", "token_path"), ("path",)
    ),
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

    refused = {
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
    """Any text, as ${account.mode}."""
    mode_selector: Text | None = None
    """An element to click before the login form is filled."""

    @classmethod
    def expand(cls, written: object) -> object:
        if isinstance(written, dict) and written.get("password", True) in ("", None):
            return {key: value for key, value in written.items() if key != "password"}
        return written


class Csrf(Model):
    """Copy a cookie to a header on unsafe requests."""

    cookie: Text
    """The cookie that holds the token."""
    header: Text
    """The header that must carry it."""


class TokenFrom(Model):
    """Where a page keeps its token."""

    local_storage: Text | None = None
    """The key of the token in localStorage."""
    session_storage: Text | None = None
    """The key of the token in sessionStorage."""

    def faults(self) -> Iterator[Fault]:
        if len(self.written()) != 1:
            yield Fault("needs exactly one of local_storage and session_storage")


class Login(Located):
    """What the logins for HTTP and for the browser share."""

    whoami: Action | None = None
    """A read that holds only while the role is logged in. It proves the login, and that a refusal is real."""
    origins: Texts = []
    """Origins of an identity provider that may get the credentials during login."""
    refresh: Text | None = None
    """The path of the application's token refresh, which counts as read-only."""

    def faults(self) -> Iterator[Fault]:
        return origin_faults(self.origins, "origins")


class ApiLogin(Login):
    """How a role logs in for HTTP checks."""

    type: LoginTypeName = "token"
    """token: send a request. basic: HTTP Basic. headers: only `send`. form: an HTML form. browser: `browser_login`."""
    path: Text | None = None
    """Where the login request goes, or the page that holds the form."""
    base: Literal["api", "web"] = "api"
    """Which base the path is appended to."""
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
    """For `browser`: where the page keeps the token."""
    send: dict[str, str] | None = None
    """Headers of every later request; with a token, by default Authorization: Bearer ${token}."""
    csrf: Csrf | None = None
    """Copy a cookie to a header on unsafe requests, the login's too."""

    def faults(self) -> Iterator[Fault]:
        yield from super().faults()
        if self.whoami and self.whoami.path is None and self.type != "browser":
            yield Fault("must be an HTTP request, with `path`; a `route` belongs under browser_login", "whoami")
        written = self.written()
        for key in sorted(written - _OF_EVERY_TYPE - set(LOGIN_TYPES[self.type].keys)):
            yield Fault(f"does not apply to a login of type '{self.type}'", key)
        for key in LOGIN_TYPES[self.type].required:
            if key not in written:
                yield Fault(f"a login of type '{self.type}' needs `{key}`")
        if self.type == "token" and written >= {"body", "form"}:
            yield Fault("a request has one body, and `body` is another", "form")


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
    """For HTTP checks with `session: browser`: copy a cookie to a header on unsafe requests."""

    def faults(self) -> Iterator[Fault]:
        yield from super().faults()
        written = self.written()
        given = [key for key in _SELECTORS if key in written]
        if self.do and given:
            yield Fault("`do` takes the place of the three selectors; keep one or the other", given[0])
        elif given and (missing := [key for key in _SELECTORS if key not in written]):
            yield Fault(f"needs {' and '.join(missing)} too")
