"""A role's HTTP session, and the proof that it lives."""

from abc import abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from dataclasses import replace
from http.cookiejar import CookieJar
from pkgutil import resolve_name

from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.logins import LOGIN_TYPES, ApiLogin
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Json, Unresolved
from e2e_verification.drivers.auth.csrf import NoCsrfToken, token_in, with_field
from e2e_verification.drivers.auth.login_forms import shows_login_form
from e2e_verification.drivers.auth.session import Liveness, LoginRefused, LoginRejected, Session
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.http.build import build_request, build_url, render_headers
from e2e_verification.drivers.http.cookies import new_jar
from e2e_verification.drivers.http.credentials import Credentials
from e2e_verification.drivers.http.messages import Request, Response
from e2e_verification.drivers.http.retry import raise_if_down
from e2e_verification.drivers.permit import Permit
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import origin_of
from e2e_verification.drivers.variables import VariableScope
from e2e_verification.evidence.redaction.credentials import CREDENTIAL_NAME
from e2e_verification.expect.graphql import failure_in, judge_answer

_MOST_FALLBACK_READS = 20


class HttpSession(Session):
    """A role's login for HTTP checks. Each type of login is a subclass with its own `_authenticate`."""

    def __init__(self, target: Target, role: Role, login: ApiLogin | None = None) -> None:
        whoamis = (role.whoami, login.whoami if login else None)
        super().__init__(target, role, next((each for each in whoamis if each and each.path is not None), None))
        self.login = login or ApiLogin.model_construct()
        self.credentials = Credentials((), target.redactor, role=role.name)
        self.sent_headers: Mapping[str, Json] = {}  # As written, for a `curl` line.
        self.doubt: LoginRefused | None = None  # What the login's answer says about a `whoami` that does not hold.
        self._fallback_reads: dict[str, Request] = {}

    @abstractmethod
    async def _authenticate(self) -> None:
        """Set `credentials`, through `carry`. Raise LoginRefused unless there is proof, or a `whoami` to give it."""

    def carry(self, headers: Mapping[str, Json], jar: CookieJar | None = None) -> None:
        """Send these headers from now on, beside the profile's and the role's own."""
        self.sent_headers = {**self.target.shared_headers, **self.role.headers, **headers}
        rendered, redactor = render_headers(self.sent_headers, self.scope), self.target.redactor
        for name, value in rendered.items():
            if CREDENTIAL_NAME.search(name):
                redactor.add_secret(value.rpartition(" ")[2] if name == "authorization" else value)
        self.credentials = Credentials(
            self.target.addresses.origins_of(self.role), redactor, rendered, jar, self.login.csrf, self.role.name
        )
        self.credentials.mask_cookies()

    def carry_token(self, token: str, headers: Mapping[str, Json] | None, jar: CookieJar | None) -> None:
        """Make this the value of `${token}`, and send it in these headers, by default as a bearer token."""
        self.target.redactor.add_secret(token)
        self.scope = self.scope.with_values({"token": token})
        self.carry(headers or {"Authorization": "Bearer ${token}"}, new_jar() if jar is None else jar)

    async def _log_in(self) -> None:
        self.doubt = None
        await self._authenticate()
        if self.whoami and (mismatch := await self._ask_whoami(self.whoami)):
            seen = f"whoami ({self.whoami.path}) does not hold: {mismatch}"
            if self.doubt:
                raise type(self.doubt)(f"{seen}; {self.doubt}")
            # Credentials that go with every request are tried by nothing else.
            raise LoginRejected(seen) if self.login.type in ("basic", "headers") else LoginRefused(seen)
        for url in self._fallback_urls():
            if not await self._gets_through(url):  # What it read is gone.
                del self._fallback_reads[url]

    def _fallback_urls(self) -> list[str]:
        return list(self._fallback_reads)

    async def send(self, request: Request, permit: Permit) -> Response:
        """Send as this role. Call `ensure` first."""
        reply = await self._send_with_csrf_token(request, permit)
        if succeeded(reply):
            self.note_answer(request.method, reply.request.url, reply.status)
            self.worked()
            if not self.whoami and self.has_credentials and len(self._fallback_reads) < _MOST_FALLBACK_READS:
                self._remember(request, permit, reply)
        return reply

    async def _send_with_csrf_token(self, request: Request, permit: Permit) -> Response:
        # A write is never sent again, so it must not be spent on finding out that the token is stale.
        writes, stale = any(risk.mutates for risk in permit.risks), self.credentials.fetched_csrf_token
        reply = await self.target.client.send(
            await self.with_csrf_token(request, fresh=writes), self.credentials, permit
        )
        if stale and not writes and self._takes_csrf_token(request) and not succeeded(reply) and reply.status < 500:
            request = await self.with_csrf_token(request, fresh=True)
            if self.credentials.fetched_csrf_token != stale:
                return await self.target.client.send(request, self.credentials, permit)
        return reply

    def _takes_csrf_token(self, request: Request) -> bool:
        trusted = self.login.csrf is not None and origin_of(request.url) in self.credentials.origins
        return trusted and Risk.of_method(request.method).mutates

    async def with_csrf_token(self, request: Request, *, fresh: bool) -> Request:
        """Have the role's token ready for an unsafe request, and put it into the body if it goes there."""
        csrf = self.login.csrf
        if csrf is None or not self._takes_csrf_token(request):
            return request
        token = await self.csrf_token(fresh=fresh)
        return with_field(request, csrf.field, token) if csrf.field and token else request

    async def csrf_token(self, *, fresh: bool) -> str | None:
        """Return the role's CSRF token, if its login has `csrf`. Raises NoCsrfToken if `csrf.path` never gave one."""
        csrf, credentials = self.login.csrf, self.credentials
        if csrf is None or csrf.path is None or (credentials.csrf_token and (csrf.cookie or not fresh)):
            return credentials.csrf_token
        url = build_url(csrf.path, self.login.base, {}, self.scope)
        accept = {} if csrf.json_ else {"accept": "text/html, */*"}
        reply = await self.target.client.send(Request("GET", url, accept, follow_redirects=True), credentials, Permit())
        if not csrf.cookie and (token := token_in(reply, csrf, self.scope)):
            self.target.redactor.add_secret(token)
            credentials.fetched_csrf_token = token
        if not credentials.csrf_token:  # A session that has died keeps its last one.
            source = min(csrf.written() & {"cookie", "meta", "input", "json"})
            seen = f"GET {url.path} answers {reply.status}, without what `csrf.{source}` names"
            raise NoCsrfToken(f"{self.role.name} gets no CSRF token: {seen}; correct that, or `csrf.path`")
        return credentials.csrf_token

    async def log_out(self) -> Response:
        """Send the login's `logout`, which counts as read-only, and keep the credentials as they were."""
        if self.login.logout is None:
            raise Blocked(f"the login of {self.role.name} has no `logout`")
        request = await self.with_csrf_token(build_request(self.login.logout, self.scope), fresh=True)
        jar = new_jar()  # The answer clears the cookies of this copy.
        for cookie in self.credentials.jar or ():
            jar.set_cookie(copy(cookie))
        return await self.target.client.send(replace(request, login=True), replace(self.credentials, jar=jar), Permit())

    def _remember(self, request: Request, permit: Permit, reply: Response) -> None:
        is_a_plain_read = request.method == "GET" and permit.risks == Permit().risks and not request.save_to
        # A read that the role was refused would be refused again, and make its session look dead.
        if is_a_plain_read and not shows_login_form(reply.text, self.target.addresses.login_paths):
            self._fallback_reads.setdefault(str(request.url), request)

    async def _gets_through(self, url: str, *, anonymously: bool = False) -> bool:
        reply = await self._read(replace(self._fallback_reads[url], follow_redirects=False), anonymously=anonymously)
        through = succeeded(reply) and not shows_login_form(reply.text, self.target.addresses.login_paths)
        if anonymously and through:
            del self._fallback_reads[url]  # Makes room for one that is not public.
        return through

    async def _ask_whoami(self, whoami: Action, *, anonymously: bool = False) -> str:
        scope = self._without_credentials()[1] if anonymously else self.scope
        reply = await self._read(build_request(whoami, scope), anonymously=anonymously)
        miss = self._first_miss(judge_answer(whoami, reply.observation(), self.scope, self.target.profile.denied))
        return miss or (
            "it shows a login form" if shows_login_form(reply.text, self.target.addresses.login_paths) else ""
        )

    async def _read(self, request: Request, *, anonymously: bool) -> Response:
        if anonymously:
            return await read_as_stranger(self.target, request, *self._without_credentials())
        reply = await self._send_with_csrf_token(request, Permit())
        raise_if_down(f"{request.method} {request.url.path}", reply.status)
        if succeeded(reply):
            self.note_answer(request.method, reply.request.url, reply.status)
        return reply


def succeeded(reply: Response) -> bool:
    """Return whether an answer is a success: a 2xx, and not one that has only errors."""
    return reply.ok and not (b'"errors"' in reply.body and failure_in(reply.observation()))


class NoLogin(HttpSession):
    """A role without an account: no login, no cookies. Its own `headers` may be credentials all the same."""

    async def _authenticate(self) -> None:
        self.carry({})

    async def _send_with_csrf_token(self, request: Request, permit: Permit) -> Response:
        """Send an unsafe request as a new visitor, with the token that `csrf.path` may give to anybody."""
        login = self.role.api_login or self.target.profile.api_login
        if login and login.csrf and login.csrf.path and not self.has_credentials:
            visitor = NoLogin(self.target, self.role, login)
            visitor.carry({}, new_jar())
            with suppress(NoCsrfToken):
                # One that comes with a form's cookies has that form's token.
                if visitor._takes_csrf_token(request) and "cookie" not in request.headers:
                    request = await visitor.with_csrf_token(request, fresh=True)
                    return await self.target.client.send(request, visitor.credentials, permit)
        return await self.target.client.send(request, self.credentials, permit)

    async def _probe(self) -> Liveness:
        login = self.role.api_login or self.target.profile.api_login
        shared = login.whoami if login and login.whoami and login.whoami.path is not None else None
        if shared and self.has_credentials and not self.whoami:
            with suppress(Unresolved):  # It was written for roles with an account, so it is taken only if it fits.
                self.whoami = None if await self._ask_whoami(shared) else shared
        return await super()._probe()


async def read_as_stranger(target: Target, request: Request, stranger: Role, scope: VariableScope) -> Response:
    """Send a read without any credentials. Roles that would send the same request share one answer."""
    headers = render_headers({**target.shared_headers, **stranger.headers}, scope)
    credentials = Credentials(target.addresses.origins_of(stranger), target.redactor, headers)

    async def fetch() -> Response:
        reply = await target.client.send(request, credentials, Permit())
        # Many an application crashes on a request without a user, which is no success either.
        raise_if_down(f"{request.method} {request.url.path}", reply.status, errors_too=False)
        return reply

    key = (read_as_stranger, request.method, request.url, request.body, *headers.items(), *request.headers.items())
    return await target.findings.once(key, fetch)


def anonymous_session(target: Target) -> HttpSession:
    """Return the session of checks that have no role."""
    return target.resources.shared(NoLogin, lambda: NoLogin(target, Role.model_construct(name="anonymous")))


def http_session(target: Target, role: Role | None, whose: str = "api") -> HttpSession:
    """Return the role's session for HTTP checks, with the credentials of its `api` or its `browser` login."""
    if role is None:
        return anonymous_session(target)
    return target.resources.shared((HttpSession, role.session_key, whose), lambda: _new_session(target, role, whose))


def _new_session(target: Target, role: Role, whose: str) -> HttpSession:
    if role.account is None:
        return NoLogin(target, role)
    login = (
        ApiLogin.model_construct(type="browser") if whose == "browser" else role.api_login or target.profile.api_login
    )
    if login is None:
        raise Blocked(f"{role.name} has an account, but the profile has no api_login to log it in with")
    session: HttpSession = resolve_name(LOGIN_TYPES[login.type].session)(target, role, login)
    return session
