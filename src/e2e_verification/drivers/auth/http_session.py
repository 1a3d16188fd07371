"""A role's HTTP session, and the proof that it lives."""

import re
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from http.cookiejar import CookieJar
from typing import TYPE_CHECKING

from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.logins import Csrf
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.values import Json
from e2e_verification.drivers.auth.login_forms import shows_login_form
from e2e_verification.drivers.auth.session import Liveness, LoginRefused, Session
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.guard import Permit
from e2e_verification.drivers.http.build import build_request, render_headers
from e2e_verification.drivers.http.credentials import Credentials
from e2e_verification.drivers.http.messages import BUSY, Request, Response
from e2e_verification.evidence.redaction.redactor import mask_nameless_secrets
from e2e_verification.expect.judge import judge

if TYPE_CHECKING:
    from e2e_verification.drivers.target import Target

_MOST_FALLBACK_READS = 20
SECRET_NAME = re.compile(r"authorization|cookie|token|secret|key|password|jwt|session", re.IGNORECASE)


class HttpSession(Session):
    def __init__(self, target: "Target", role: Role, whoami: Action | None = None) -> None:
        super().__init__(role.name)
        self.target = target
        self.role = role
        self.whoami = whoami
        self.scope = target.variables.scope(role)
        self.credentials = Credentials((), target.redactor.add_secret)
        self.sent_headers: Mapping[str, Json] = {}  # As written, for a `curl` line.
        self._stand_ins: dict[str, Request] = {}

    @abstractmethod
    async def _authenticate(self) -> None:
        """Set `credentials`, through `carry`. Raise LoginRefused unless there is proof, or a `whoami` to give it."""

    def carry(self, headers: Mapping[str, Json], jar: CookieJar | None = None, csrf: Csrf | None = None) -> None:
        """From now on, send these beside the profile's and the role's own headers."""
        self.sent_headers = {**self.target.profile.defaults.headers, **self.role.headers, **headers}
        rendered = render_headers(self.sent_headers, self.scope)
        mask = self.target.redactor.add_secret
        for name, value in rendered.items():
            if SECRET_NAME.search(name):
                mask(value.rpartition(" ")[2] if name == "authorization" else value)
        self.credentials = Credentials(self.target.origins_of(self.role), mask, rendered, jar, csrf)
        self.credentials.mask_cookies()

    async def _log_in(self) -> None:
        await self._authenticate()
        if self.whoami and (mismatch := await self._ask_whoami(self.whoami)):
            raise LoginRefused(f"whoami ({self.whoami.path}) does not hold: {mismatch}")
        for key, request in list(self._stand_ins.items()):
            if not await self._gets_through(request, self.credentials):  # What it read is gone.
                del self._stand_ins[key]

    async def send(self, request: Request, permit: Permit) -> Response:
        """Send as this role. Call `ensure` first."""
        reply = await self.target.wire.send(request, self.credentials, permit)
        if reply.ok:
            self.worked()
            if not self.whoami and self.role.account and len(self._stand_ins) < _MOST_FALLBACK_READS:
                self._remember(request, permit)
        return reply

    def _remember(self, request: Request, permit: Permit) -> None:
        if request.method == "GET" and permit.risks == Permit().risks and not request.save_to:
            self._stand_ins.setdefault(str(request.url), request)

    async def _probe(self) -> Liveness:
        if self.role.account is None:
            return Liveness.ALIVE
        if self.whoami:
            return Liveness.DEAD if await self._ask_whoami(self.whoami) else Liveness.ALIVE
        stranger = self.target.nobody
        await stranger.ensure()
        for key, request in list(self._stand_ins.items()):
            # A page that anyone may read would answer a dead session too.
            if not await self._gets_through(request, replace(stranger.credentials, origins=self.credentials.origins)):
                return Liveness.ALIVE if await self._gets_through(request, self.credentials) else Liveness.DEAD
            del self._stand_ins[key]
        return Liveness.UNKNOWN

    async def _gets_through(self, request: Request, credentials: Credentials) -> bool:
        reply = await self._read(replace(request, follow_redirects=False), credentials)
        return reply.ok and not shows_login_form(reply.text, self.target.login_paths)

    async def _ask_whoami(self, whoami: Action) -> str:
        """What does not hold of its answer; empty when all does."""
        reply = await self._read(build_request(whoami, self.scope), self.credentials)
        seen = reply.observation()
        misses = [each for each in judge(whoami.expect, seen, self.scope) if not each.holds]
        misses = mask_nameless_secrets(misses, seen, self.target.redactor)
        if not misses and shows_login_form(reply.text, self.target.login_paths):
            return "it shows a login form"
        return "; ".join(f"expected {each.expected}, observed {each.observed}" for each in misses[:1])

    async def _read(self, request: Request, credentials: Credentials) -> Response:
        reply = await self.target.wire.send(request, credentials, Permit())
        if reply.status in BUSY or reply.status >= 500:
            raise Blocked(f"{request.method} {request.url.path} answers {reply.status}")
        return reply


class NoLogin(HttpSession):
    """A role without an account: no login, no cookies."""

    async def _authenticate(self) -> None:
        self.carry({})
