"""The types of `api_login` that need no browser."""

import re
from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote_plus, unquote, urlencode

from e2e_verification.documents.models.logins import OauthClient
from e2e_verification.documents.values import as_text, json_or, names_in, render, render_text
from e2e_verification.drivers.auth.csrf import NoCsrfToken
from e2e_verification.drivers.auth.http_session import HttpSession, succeeded
from e2e_verification.drivers.auth.login_failures import (
    doubt_after_form,
    doubt_without_token,
    no_token,
    refusal_of,
)
from e2e_verification.drivers.auth.login_forms import forms_in, has_password_field, login_form_among
from e2e_verification.drivers.auth.session import LoginRefused, LoginRejected
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.http.build import (
    FORM,
    build_request,
    build_url,
    fields_of,
    graphql_body,
    json_bytes,
    parse_url,
    render_headers,
)
from e2e_verification.drivers.http.cookies import new_jar
from e2e_verification.drivers.http.messages import Request, Response
from e2e_verification.drivers.http.retry import BUSY, target_busy
from e2e_verification.drivers.permit import Permit
from e2e_verification.drivers.variables import basic_token
from e2e_verification.evidence.redaction.credentials import tokens_in_answer, tokens_in_headers
from e2e_verification.expect.capture import NothingCaptured, capture, names_of
from e2e_verification.expect.graphql import failure_in, judge_answer
from e2e_verification.expect.http import status_matches

_HTML = {"accept": "text/html, */*"}


class BasicSession(HttpSession):
    """Sends the id and password with every request."""

    async def _authenticate(self) -> None:
        token = basic_token(as_text(self.scope("account.id")), as_text(self.scope("account.password")))
        self.carry_token(token, {"Authorization": "Basic ${token}"}, self.credentials.jar)


class HeadersSession(HttpSession):
    """Sends fixed headers, such as an API key."""

    async def _authenticate(self) -> None:
        self.carry(self.login.send or {}, new_jar())


class _LoginBySending(HttpSession):
    """What the logins that send a request of their own share."""

    async def _begin(self) -> None:
        """Drop the last login's credentials, and make the reads that come before this one."""
        self.carry({}, new_jar())
        for name in names_in([self.login.body, self.login.form, self.login.variables, self.login.graphql]):
            if name.startswith(("account.", "env:")):
                self.scope(name)  # An unset password sends nothing at all.
        for read in self.login.before:
            reply = await self._send(build_request(read, self.scope))
            seen = reply.observation()
            if miss := self._first_miss(judge_answer(read, seen, self.scope, self.target.profile.denied)):
                raise LoginRefused(f"{read.subject}, which comes before the login, does not hold: {miss}")
            for name, source in read.capture.items():
                try:
                    value = capture(source, seen, self.scope)
                except NothingCaptured as nothing:
                    raise LoginRefused(f"{read.subject} gives nothing to capture as {name}: {nothing}") from None
                self.target.redactor.add_captured(value, names_of(name, source), secret=True)
                self.scope = self.scope.with_values({name: value})

    def _request(self) -> Request:
        url = build_url(self.login.path or "", self.login.base, {}, self.scope)
        return Request(self.login.method, url, render_headers(self.login.headers, self.scope), login=True)

    async def _send(self, request: Request) -> Response:
        permit = Permit(login_origins=self.target.addresses.declared_origins(self.login.origins))
        with suppress(NoCsrfToken):  # Its page may be for those who have logged in.
            request = await self.with_csrf_token(request, fresh=True)
        reply = await self.target.client.send(request, self.credentials, permit)
        if reply.status in BUSY:
            raise Blocked(target_busy(f"{request.method} {request.url.path}", reply.status))
        if succeeded(reply):
            self.note_answer(request.method, reply.request.url, reply.status)
        return reply

    def _demand_new_cookie(self, reply: Response, before: set[tuple[str, str | None]]) -> None:
        if self.login.send:
            self.carry(self.login.send, self.credentials.jar)
        if self.whoami:
            return
        if has_password_field(reply.text):
            raise self.doubt or LoginRejected("the answer still asks for a password")
        if not self.credentials.cookies - before:
            raise no_token(reply, "neither a token nor a new cookie")


class TokenSession(_LoginBySending):
    """Logs in with one request, whose answer holds a token or sets a cookie."""

    async def _authenticate(self) -> None:
        login = self.login
        await self._begin()
        before = self.credentials.cookies
        reply = await self._send(self._login_request())
        self._mask_tokens_in(reply)
        if not status_matches(login.expected_status, reply.status, self.scope) or failure_in(reply.observation()):
            raise refusal_of(reply, self.target.redactor)
        if token := self._token_in(reply):
            self.carry_token(token, login.send, self.credentials.jar)
        elif login.token_from or "token_path" in login.model_fields_set:
            source = login.token_from
            where = f"in the {min(source.written())} {source.header or source.cookie}" if source else None
            raise no_token(reply, f"no token {where or 'at ' + login.token_path}")
        else:
            self.doubt = doubt_without_token(reply, has_new_cookie=bool(self.credentials.cookies - before))
            self._demand_new_cookie(reply, before)

    def _login_request(self) -> Request:
        login, request = self.login, self._request()
        headers = {"authorization": self._client_header(login.client)} if login.client else {}
        if login.form is not None:
            body, content_type = urlencode(fields_of(login.form, self.scope)).encode(), FORM
        else:
            fields = graphql_body(login, self.scope) if login.graphql else render(login.body, self.scope)
            body, content_type = json_bytes(fields), "application/json"
        if login.method == "GET":
            return replace(request, headers=headers | request.headers)
        return replace(request, headers={"content-type": content_type} | headers | request.headers, body=body)

    def _client_header(self, client: OauthClient) -> str:
        secret = self.target.variables.env(client.secret_env) if client.secret_env else ""
        # OAuth has both parts form-encoded first (RFC 6749, 2.3.1).
        token = basic_token(quote_plus(render_text(client.id, self.scope)), quote_plus(secret))
        self.target.redactor.add_secret(token)
        return f"Basic {token}"

    def _mask_tokens_in(self, reply: Response) -> None:
        for secret in (*tokens_in_answer(json_or(reply.text)), *tokens_in_headers(reply.headers)):
            self.target.redactor.add_secret(secret)

    def _token_in(self, reply: Response) -> str | None:
        source = self.login.token_from
        if source and source.header:
            value = reply.headers.get(source.header, "")
            return re.sub("^bearer +", "", value, flags=re.IGNORECASE)
        if source:
            return unquote(self.credentials.cookie(source.cookie or "") or "")
        found = json_or(reply.text)
        for key in self.login.token_path.removeprefix("$.").split("."):
            found = found.get(key) if isinstance(found, dict) else None
        return found if isinstance(found, str) else None


class FormSession(_LoginBySending):
    """Gets the login page, and submits its form with the hidden fields."""

    async def _authenticate(self) -> None:
        await self._begin()
        given = fields_of(self.login.form or {}, self.scope)
        start = self._request()
        page = await self._send(replace(start, method="GET", headers=_HTML | start.headers, follow_redirects=True))
        form = login_form_among(forms_in(page.text), dict(given).keys(), self.target.addresses.login_paths)
        hidden = [(name, value) for name, value in form.hidden if name not in dict(given)] if form else []
        url = parse_url(form.action, relative_to=page.request.url) if form else start.url
        headers = {**_HTML, "content-type": FORM, "referer": str(page.request.url), **start.headers}
        before, body = self.credentials.cookies, urlencode([*hidden, *given]).encode()
        reply = await self._send(replace(start, url=url, headers=headers, body=body, follow_redirects=True))
        if reply.status >= (500 if reply.earlier else 400):
            raise refusal_of(reply, self.target.redactor)
        asked = {*form.password_fields, *form.text_fields} if form else set()
        self.doubt = doubt_after_form(
            reply, asked - {*dict(given), ""}, has_new_cookie=bool(self.credentials.cookies - before)
        )
        self._demand_new_cookie(reply, before)
