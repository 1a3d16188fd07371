"""The types of `api_login` that need no browser."""

import base64
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlencode

from e2e_verification.documents.values import Json, parse_json, render
from e2e_verification.drivers.auth.http_session import HttpSession
from e2e_verification.drivers.auth.login_forms import forms_in, has_password_field, login_form_among
from e2e_verification.drivers.auth.session import LoginRefused
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.http.build import FORM, build_url, fields_of, json_bytes, parse_url, render_headers
from e2e_verification.drivers.http.cookies import new_jar
from e2e_verification.drivers.http.messages import Request, Response
from e2e_verification.drivers.http.retry import BUSY, target_busy
from e2e_verification.drivers.permit import Permit
from e2e_verification.evidence.redaction.credentials import tokens_in_answer
from e2e_verification.expect.http import status_matches

_HTML = {"accept": "text/html, */*"}


class BasicSession(HttpSession):
    """Sends the id and password with every request."""

    async def _authenticate(self) -> None:
        pair = f"{self.scope('account.id')}:{self.scope('account.password')}"
        token = base64.b64encode(pair.encode()).decode()
        self.carry_token(token, {"Authorization": "Basic ${token}"}, self.credentials.jar)


class HeadersSession(HttpSession):
    """Sends fixed headers, such as an API key."""

    async def _authenticate(self) -> None:
        self.carry(self.login.send or {}, new_jar())


class _LoginBySending(HttpSession):
    """What the logins that send a request of their own share."""

    def _request(self) -> Request:
        url = build_url(self.login.path or "", self.login.base, {}, self.scope)
        return Request(self.login.method, url, render_headers(self.login.headers, self.scope), login=True)

    async def _send(self, request: Request) -> Response:
        permit = Permit(login_origins=self.target.addresses.declared_origins(self.login.origins))
        reply = await self.target.client.send(request, self.credentials, permit)
        if reply.status in BUSY:
            raise Blocked(target_busy(f"{request.method} {request.url.path}", reply.status))
        self.note_answer(request.method, reply.request.url, reply.status)
        return reply

    def _demand_new_cookie(self, reply: Response, before: set[tuple[str, str | None]]) -> None:
        if self.login.send:
            self.carry(self.login.send, self.credentials.jar)
        if self.whoami:
            return
        if has_password_field(reply.text):
            raise LoginRefused("the answer still asks for a password; are the id and password right?")
        if not self.credentials.cookies - before:
            raise LoginRefused("the answer holds neither a token nor a new cookie; set token_path or whoami")


class TokenSession(_LoginBySending):
    """Logs in with one request, whose answer holds a token or sets a cookie."""

    async def _authenticate(self) -> None:
        login = self.login
        self.carry({}, new_jar())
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
            self.carry_token(token, login.send, self.credentials.jar)
        elif "token_path" in login.model_fields_set:
            raise LoginRefused(f"the answer to {login.method} {login.path} has no token at {login.token_path}")
        else:
            self._demand_new_cookie(reply, before=set())

    def _token_in(self, reply: Response) -> str | None:
        found: Json = None
        with suppress(ValueError):
            found = parse_json(reply.text)
        for secret in tokens_in_answer(found):
            self.target.redactor.add_secret(secret)
        for key in self.login.token_path.removeprefix("$.").split("."):
            found = found.get(key) if isinstance(found, dict) else None
        return found if isinstance(found, str) else None


class FormSession(_LoginBySending):
    """Gets the login page, and submits its form with the hidden fields."""

    async def _authenticate(self) -> None:
        self.carry({}, new_jar())
        given = fields_of(self.login.form or {}, self.scope)  # First, so that an unset password sends nothing at all.
        start = self._request()
        page = await self._send(replace(start, method="GET", headers=_HTML | start.headers, follow_redirects=True))
        form = login_form_among(forms_in(page.text), dict(given).keys(), self.target.addresses.login_paths)
        hidden = [(name, value) for name, value in form.hidden if name not in dict(given)] if form else []
        url = parse_url(form.action, relative_to=page.request.url) if form else start.url
        headers = {**_HTML, "content-type": FORM, "referer": str(page.request.url), **start.headers}
        before, body = self.credentials.cookies, urlencode([*hidden, *given]).encode()
        reply = await self._send(replace(start, url=url, headers=headers, body=body, follow_redirects=True))
        if not reply.earlier and reply.status >= 400:
            raise LoginRefused(f"the login form answers {reply.status}; are the id and password right?")
        self._demand_new_cookie(reply, before)
