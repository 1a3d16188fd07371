"""The kinds of `api_login` that need no browser."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from e2e_verification.documents.models.logins import ApiLogin
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.values import Json, as_text, parse_json, render
from e2e_verification.drivers.auth.http_session import SECRET_NAME, HttpSession
from e2e_verification.drivers.auth.login_forms import forms_in, has_password_field, login_form_among
from e2e_verification.drivers.auth.session import LoginRefused
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.guard import Permit
from e2e_verification.drivers.http.build import FORM, build_url, fields_of, json_bytes, parse_url, render_headers
from e2e_verification.drivers.http.credentials import new_jar
from e2e_verification.drivers.http.messages import BUSY, Request, Response
from e2e_verification.expect.http import status_matches

if TYPE_CHECKING:
    from e2e_verification.drivers.target import Target

BEARER: dict[str, str] = {"Authorization": "Bearer ${token}"}
_HTML = {"accept": "text/html, */*"}


class ApiSession(HttpSession):
    def __init__(self, target: "Target", role: Role, login: ApiLogin) -> None:
        super().__init__(target, role, login.whoami)
        self._login = login

    async def _authenticate(self) -> None:
        if self._login.type == "basic":
            pair = f"{self.scope('account.id')}:{self.scope('account.password')}"
            self._use_token(base64.b64encode(pair.encode()).decode(), {"Authorization": "Basic ${token}"})
        elif self._login.type == "headers":
            self.carry(self._login.send or {}, new_jar(), self._login.csrf)
        else:
            self.carry({}, new_jar(), self._login.csrf)
            await (self._by_form() if self._login.type == "form" else self._by_request())

    def _use_token(self, token: str, send: dict[str, str]) -> None:
        self.target.redactor.add_secret(token)
        self.scope = self.scope.with_values({"token": token})
        jar = self.credentials.jar
        self.carry(send, new_jar() if jar is None else jar, self._login.csrf)

    async def _by_request(self) -> None:
        login = self._login
        if login.form is not None:
            body, content_type = urlencode(fields_of(login.form, self.scope)).encode(), FORM
        else:
            body, content_type = json_bytes(render(login.body, self.scope)), "application/json"
        request = self._request()
        if login.method != "GET":
            request = replace(request, headers={"content-type": content_type, **request.headers}, body=body)
        reply = await self._send(request)
        if not status_matches(login.expected_status, reply.status, self.scope):
            raise LoginRefused(f"{login.method} {login.path} answers {reply.status}; are the id and password right?")
        if token := self._token_in(reply):
            self._use_token(token, login.send or BEARER)
        elif "token_path" in login.model_fields_set:
            raise LoginRefused(f"the answer to {login.method} {login.path} has no token at {login.token_path}")
        else:
            self._demand_new_cookie(reply, before=set())

    def _token_in(self, reply: Response) -> str | None:
        found: Json = None
        with suppress(ValueError):
            found = parse_json(reply.text)
        for secret in _secrets_in(found):
            self.target.redactor.add_secret(secret)
        for key in self._login.token_path.removeprefix("$.").split("."):
            found = found.get(key) if isinstance(found, dict) else None
        return found if isinstance(found, str) else None

    async def _by_form(self) -> None:
        login = self._login
        given = fields_of(login.form or {}, self.scope)  # First, so that an unset password sends nothing at all.
        start = self._request()
        page = await self._send(replace(start, method="GET", headers=_HTML | start.headers, follow_redirects=True))
        form = login_form_among(forms_in(page.text), dict(given).keys(), self.target.login_paths)
        hidden = [(name, value) for name, value in (form.hidden if form else []) if name not in dict(given)]
        before = self._cookies()
        reply = await self._send(
            replace(
                start,
                url=parse_url(form.action, relative_to=page.request.url) if form else start.url,
                headers={**_HTML, "content-type": FORM, "referer": str(page.request.url), **start.headers},
                body=urlencode([*hidden, *given]).encode(),
                follow_redirects=True,
            )
        )
        if not reply.earlier and reply.status >= 400:
            raise LoginRefused(f"the login form answers {reply.status}; are the id and password right?")
        self._demand_new_cookie(reply, before)

    def _demand_new_cookie(self, reply: Response, before: set[tuple[str, str | None]]) -> None:
        if self._login.send:
            self.carry(self._login.send, self.credentials.jar, self._login.csrf)
        if self.whoami:
            return
        if has_password_field(reply.text):
            raise LoginRefused("the answer still asks for a password; are the id and password right?")
        if not self._cookies() - before:
            raise LoginRefused("the answer holds neither a token nor a new cookie; set token_path or whoami")

    def _cookies(self) -> set[tuple[str, str | None]]:
        return {(cookie.name, cookie.value) for cookie in self.credentials.jar or ()}

    def _request(self) -> Request:
        login = self._login
        url = build_url(login.path or "", login.base, {}, self.scope)
        return Request(login.method, url, render_headers(login.headers, self.scope), login=True)

    async def _send(self, request: Request) -> Response:
        permit = Permit(login_origins=self.target.declared_origins(self._login.origins))
        reply = await self.target.wire.send(request, self.credentials, permit)
        if reply.status in BUSY:
            raise Blocked(f"{request.method} {request.url.path} answers {reply.status}")
        return reply


def _secrets_in(answer: Json, name: str = "") -> Iterator[str]:
    """Refresh tokens and the like, which the login hands out beside the one that we use."""
    if isinstance(answer, dict):
        for key, value in answer.items():
            yield from _secrets_in(value, key)
    elif isinstance(answer, str) and SECRET_NAME.search(name):
        yield as_text(answer)
