"""A role's HTTP session, and the proof that it lives."""

from abc import abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from http.cookiejar import CookieJar
from pkgutil import resolve_name

from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.logins import LOGIN_TYPES, ApiLogin
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.values import Json, Unresolved
from e2e_verification.drivers.auth.login_forms import shows_login_form
from e2e_verification.drivers.auth.session import Liveness, LoginRefused, Session
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.http.build import build_request, render_headers
from e2e_verification.drivers.http.cookies import new_jar
from e2e_verification.drivers.http.credentials import Credentials
from e2e_verification.drivers.http.messages import Request, Response
from e2e_verification.drivers.http.retry import raise_if_down
from e2e_verification.drivers.permit import Permit
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.variables import VariableScope
from e2e_verification.evidence.redaction.credentials import CREDENTIAL_NAME
from e2e_verification.expect.judge import judge

_MOST_FALLBACK_READS = 20


class HttpSession(Session):
    """A role's login for HTTP checks. Each type of login is a subclass with its own `_authenticate`."""

    def __init__(self, target: Target, role: Role, login: ApiLogin | None = None) -> None:
        whoamis = (role.whoami, login.whoami if login else None)
        super().__init__(target, role, next((each for each in whoamis if each and each.path is not None), None))
        self.login = login or ApiLogin.model_construct()
        self.credentials = Credentials((), target.redactor)
        self.sent_headers: Mapping[str, Json] = {}  # As written, for a `curl` line.
        self._fallback_reads: dict[str, Request] = {}

    @abstractmethod
    async def _authenticate(self) -> None:
        """Set `credentials`, through `carry`. Raise LoginRefused unless there is proof, or a `whoami` to give it."""

    def carry(self, headers: Mapping[str, Json], jar: CookieJar | None = None) -> None:
        """Send these headers from now on, beside the profile's and the role's own."""
        self.sent_headers = {**self.target.profile.defaults.headers, **self.role.headers, **headers}
        rendered, redactor = render_headers(self.sent_headers, self.scope), self.target.redactor
        for name, value in rendered.items():
            if CREDENTIAL_NAME.search(name):
                redactor.add_secret(value.rpartition(" ")[2] if name == "authorization" else value)
        self.credentials = Credentials(
            self.target.addresses.origins_of(self.role), redactor, rendered, jar, self.login.csrf
        )
        self.credentials.mask_cookies()

    def carry_token(self, token: str, headers: Mapping[str, Json] | None, jar: CookieJar | None) -> None:
        """Make this the value of `${token}`, and send it in these headers, by default as a bearer token."""
        self.target.redactor.add_secret(token)
        self.scope = self.scope.with_values({"token": token})
        self.carry(headers or {"Authorization": "Bearer ${token}"}, new_jar() if jar is None else jar)

    async def _log_in(self) -> None:
        await self._authenticate()
        if self.whoami and (mismatch := await self._ask_whoami(self.whoami)):
            raise LoginRefused(f"whoami ({self.whoami.path}) does not hold: {mismatch}")
        for url in self._fallback_urls():
            if not await self._gets_through(url):  # What it read is gone.
                del self._fallback_reads[url]

    def _fallback_urls(self) -> list[str]:
        return list(self._fallback_reads)

    async def send(self, request: Request, permit: Permit) -> Response:
        """Send as this role. Call `ensure` first."""
        reply = await self.target.client.send(request, self.credentials, permit)
        self.note_answer(request.method, reply.request.url, reply.status)
        if reply.ok:
            self.worked()
            if not self.whoami and self.has_credentials and len(self._fallback_reads) < _MOST_FALLBACK_READS:
                self._remember(request, permit, reply)
        return reply

    def _remember(self, request: Request, permit: Permit, reply: Response) -> None:
        is_a_plain_read = request.method == "GET" and permit.risks == Permit().risks and not request.save_to
        # A read that the role was refused would be refused again, and make its session look dead.
        if is_a_plain_read and not shows_login_form(reply.text, self.target.addresses.login_paths):
            self._fallback_reads.setdefault(str(request.url), request)

    async def _gets_through(self, url: str, *, anonymously: bool = False) -> bool:
        reply = await self._read(replace(self._fallback_reads[url], follow_redirects=False), anonymously=anonymously)
        through = reply.ok and not shows_login_form(reply.text, self.target.addresses.login_paths)
        if anonymously and through:
            del self._fallback_reads[url]  # Makes room for one that is not public.
        return through

    async def _ask_whoami(self, whoami: Action, *, anonymously: bool = False) -> str:
        scope = self._without_credentials()[1] if anonymously else self.scope
        reply = await self._read(build_request(whoami, scope), anonymously=anonymously)
        miss = self._first_miss(judge(whoami.expect, reply.observation(), self.scope))
        return miss or (
            "it shows a login form" if shows_login_form(reply.text, self.target.addresses.login_paths) else ""
        )

    async def _read(self, request: Request, *, anonymously: bool) -> Response:
        if anonymously:
            return await read_as_stranger(self.target, request, *self._without_credentials())
        reply = await self.target.client.send(request, self.credentials, Permit())
        raise_if_down(f"{request.method} {request.url.path}", reply.status)
        self.note_answer(request.method, reply.request.url, reply.status)
        return reply


class NoLogin(HttpSession):
    """A role without an account: no login, no cookies. Its own `headers` may be credentials all the same."""

    async def _authenticate(self) -> None:
        self.carry({})

    async def _probe(self) -> Liveness:
        login = self.role.api_login or self.target.profile.api_login
        shared = login.whoami if login and login.whoami and login.whoami.path is not None else None
        if shared and self.has_credentials and not self.whoami:
            with suppress(Unresolved):  # It was written for roles with an account, so it is taken only if it fits.
                self.whoami = None if await self._ask_whoami(shared) else shared
        return await super()._probe()


async def read_as_stranger(target: Target, request: Request, stranger: Role, scope: VariableScope) -> Response:
    """Send a read without any credentials. Roles that would send the same request share one answer."""
    headers = render_headers({**target.profile.defaults.headers, **stranger.headers}, scope)
    credentials = Credentials(target.addresses.origins_of(stranger), target.redactor, headers)

    async def fetch() -> Response:
        reply = await target.client.send(request, credentials, Permit())
        # Many an application crashes on a request without a user, which is no success either.
        raise_if_down(f"{request.method} {request.url.path}", reply.status, errors_too=False)
        return reply

    key = (read_as_stranger, request.method, request.url, request.body, *headers.items(), *request.headers.items())
    return await target.resources.once(key, fetch)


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
