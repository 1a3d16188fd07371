"""How a role logs in, and how the login is proven."""

from typing import Literal

from e2e_verification.documents.actions import Action
from e2e_verification.documents.base import Located, Model, Value
from e2e_verification.documents.expectations import Statuses
from e2e_verification.documents.page_steps import PageStep


class Account(Model):
    id: str | None = None
    id_env: str | None = None
    password_env: str | None = None
    totp_env: str | None = None
    storage_state_env: str | None = None
    mode: str = ""
    mode_selector: str | None = None


class Csrf(Model):
    cookie: str
    header: str


class TokenFrom(Model):
    local_storage: str | None = None
    session_storage: str | None = None


class Login(Located):
    whoami: Action | None = None
    origins: list[str] = []
    refresh: str | None = None


class ApiLogin(Login):
    type: Literal["token", "basic", "headers", "form", "browser"] = "token"
    path: str | None = None
    base: Literal["api", "web"] = "api"
    method: str = "POST"
    headers: dict[str, Value] = {}
    body: Value = {}
    form: dict[str, Value] | None = None
    expected_status: Statuses = [200]
    token_path: str = "data.accessToken"
    token_from: TokenFrom | None = None
    send: dict[str, str] | None = None
    csrf: Csrf | None = None


class BrowserLogin(Login):
    path: str = "/"
    id_selector: str | None = None
    password_selector: str | None = None
    submit_selector: str | None = None
    do: list[PageStep] = []
    settle_ms: int = 0
    request_path: str | None = None
    csrf: Csrf | None = None  # For HTTP checks with `session: browser`.
