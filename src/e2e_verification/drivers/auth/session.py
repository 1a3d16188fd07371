"""A role's login: made once, proven, and asked again before a refusal counts."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import httpx

from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.values import Json, Unresolved, as_text, names_in
from e2e_verification.drivers.errors import Blocked, Failed, reason_of
from e2e_verification.drivers.guard import UndeclaredOrigin
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import origin_of
from e2e_verification.drivers.variables import VariableScope, variables_in
from e2e_verification.evidence.records import Control
from e2e_verification.evidence.redaction.credentials import CREDENTIAL_NAME
from e2e_verification.evidence.verdicts import Reason, ReasonCode
from e2e_verification.expect.observation import Comparison, misses

_MOST_UNUSED_LOGINS = 5
_RETRY_SECONDS = 2  # How long a login that the target could not answer is not tried again.


class Liveness(Enum):
    """What is known of whether a session still works."""

    ALIVE = auto()
    DEAD = auto()
    UNKNOWN = auto()  # Nothing that the role can read would be withheld without its credentials.


_MADE_UP_CREDENTIALS = {"token": "none", "account.password": "none", "totp": "0"}


class LoginRefused(Blocked):
    """The target said no. Trying again could lock the account, so this process never does."""

    code = ReasonCode.LOGIN_FAILED


class LoginRejected(LoginRefused):
    """The target was asked in the right way, and turned these credentials down.

    Its message says only what was seen. The session adds the question about the password, where that is in doubt.
    """


class Session(ABC):
    """A role's login, over HTTP or in the browser.

    `generation` counts logins, so that an answer is only ever vouched for by the login that got it.
    """

    def __init__(self, target: Target, role: Role, whoami: Action | None = None) -> None:
        self.target = target
        self.role = role
        self.whoami = whoami
        self.scope = target.variables.scope(role)
        self.generation = 0
        self.proof: Control | None = None  # The read that last showed the session alive.
        self.rejection = ""  # What was seen, if the last login ended with LoginRejected.
        self._tried_at = 0.0  # When it last logged in or failed to, in monotonic time.
        self._holds_for_anyone: bool | None = None  # Of `whoami`, once it has been tried without the credentials.
        self._lock = asyncio.Lock()
        self._ready = False
        self._failure: Reason | None = None
        self._failed_until = 0.0
        self._unused_logins = 0
        self._probes_begun = 0
        self._last_probe = (0, Liveness.UNKNOWN)

    @cached_property
    def secret_headers(self) -> set[str]:
        """The names of those of the role's own headers that are secret, by their name or by their value."""
        secret = self.target.used_variables.secret
        written_vars = {**self.target.profile.vars, **self.role.vars}

        def is_secret(name: str, value: Json) -> bool:
            texts = [as_text(each) for each in (value, *(written_vars.get(used) for used in names_in(value)))]
            masked = self.target.redactor.scrub(texts[0]) != texts[0]
            return bool(CREDENTIAL_NAME.search(name) or masked or variables_in(texts) & secret)

        return {name for name, value in self.role.headers.items() if is_secret(name, value)}

    @property
    def has_credentials(self) -> bool:
        return self.role.account is not None or bool(self.secret_headers)

    def _without_credentials(self) -> tuple[Role, VariableScope]:
        """Return the role as a stranger would be, who knows all but its secrets, and the lookup for its requests."""
        # Beside an account or a key, a header that is only masked may name the tenant. A stranger who lacked it
        # would be refused for that alone.
        by_name = set(filter(CREDENTIAL_NAME.search, self.role.headers))
        withheld = by_name if by_name or self.role.account else self.secret_headers
        headers = {name: value for name, value in self.role.headers.items() if name not in withheld}
        stranger = self.role.model_copy(update={"account": None, "whoami": None, "headers": headers})
        return stranger, self.scope.with_values(_MADE_UP_CREDENTIALS)

    @abstractmethod
    async def _log_in(self) -> None:
        """Log in afresh and prove it. Raise LoginRefused when the target says no."""

    @abstractmethod
    async def _ask_whoami(self, whoami: Action, *, anonymously: bool = False) -> str:
        """Return what does not hold of its answer; nothing when all does."""

    @abstractmethod
    def _fallback_urls(self) -> list[str]:
        """Return addresses that the role has read, which can stand in for a `whoami`."""

    @abstractmethod
    async def _gets_through(self, url: str, *, anonymously: bool = False) -> bool:
        """Read one of the fallback addresses again."""

    async def _probe(self) -> Liveness:
        """Ask whether the session still lives, by a read that does not hold without the credentials."""
        if not self.has_credentials:
            return Liveness.ALIVE
        if self.whoami:
            if not await self._tells_the_role_from_a_stranger(self.whoami):
                return Liveness.UNKNOWN
            self.proof = Control(request=self.whoami.subject, role=self.role.name)
            return Liveness.DEAD if await self._ask_whoami(self.whoami) else Liveness.ALIVE
        for url in self._fallback_urls():
            if not await self._gets_through(url, anonymously=True):
                self.proof = Control(request=f"GET {httpx.URL(url).path}", role=self.role.name)
                return Liveness.ALIVE if await self._gets_through(url) else Liveness.DEAD
        return Liveness.UNKNOWN

    async def _tells_the_role_from_a_stranger(self, whoami: Action) -> bool:
        if self._holds_for_anyone is None:
            try:
                self._holds_for_anyone = not await self._ask_whoami(whoami, anonymously=True)
            except UndeclaredOrigin:  # The stranger is sent on to an identity provider.
                self._holds_for_anyone = False
        return not self._holds_for_anyone

    def _first_miss(self, comparisons: Iterable[Comparison]) -> str:
        return next(map(str, self.target.redactor.mask_quoted(misses(comparisons))), "")

    async def ensure(self) -> None:
        """Be logged in, or raise Blocked."""
        if self._ready:
            return
        async with self._lock:
            if time.monotonic() < self._failed_until:
                raise Blocked(self._failure)
            if not self._ready:
                await self._try_login()

    async def _try_login(self) -> None:
        self._tried_at, self.rejection = time.monotonic(), ""
        try:
            if self._unused_logins >= _MOST_UNUSED_LOGINS:
                raise LoginRefused("its session dies right after each login")
            self._unused_logins += 1
            with self.target.wire_log.sending_as("login", is_a_login=True):
                await self._log_in()
        except (Blocked, Failed, Unresolved) as error:
            final = isinstance(error, LoginRefused | Unresolved)
            self._unused_logins -= 1
            self.rejection = str(error) if isinstance(error, LoginRejected) else ""
            reason = reason_of(error)
            # A session that copies the browser's login gets that session's failure, which is a whole sentence.
            names_the_role = reason.values.get("role") == self.role.name
            self._failure = reason if names_the_role else reason.within(self._failure_wording, role=self.role.name)
            self._failed_until = float("inf") if final else time.monotonic() + _RETRY_SECONDS
            raise Blocked(self._failure) from None
        self.generation += 1
        self._ready = True

    @property
    def _failure_wording(self) -> str:
        if not self.rejection:
            return "{role} cannot log in: {cause}"
        if not self.generation:
            return "{role} cannot log in: {cause}; are the id and password right?"
        return "{role} can no longer log in: {cause}; if a step has locked it out, give this one `renew: false`"

    def forget_since(self, moment: float, *, failure_only: bool = False) -> None:
        """Log in anew when next needed, if the last login or its failure came after that moment.

        A session that has never worked keeps its failure, since a wrong password could lock the account.
        """
        if self.generation and self._tried_at > moment and not (failure_only and self._ready):
            self._ready, self._failed_until, self._unused_logins = False, 0, 0

    def worked(self) -> None:
        """Note that the session has been of use, so that logging in again later is not going round in circles."""
        self._unused_logins = 0

    def note_answer(self, method: str, url: httpx.URL, status: int | None) -> None:
        """Note the first success at each origin, which shows that its refusals are not those of a wrong address."""
        if 200 <= (status or 0) < 300 and (origin := origin_of(url)) not in self.target.first_success:
            self.target.first_success[origin] = Control(request=f"{method} {url.path}", role=self.role.name)

    @property
    def has_worked(self) -> bool:
        return self._unused_logins == 0

    @property
    def in_use(self) -> "UsedSession":
        return UsedSession(self, self.generation)

    async def confirm(self, generation: int) -> Liveness:
        """Return whether that session lives now. Callers that wait together share one probe, begun after they asked."""
        asked_after = self._probes_begun
        async with self._lock:
            if generation != self.generation or not self._ready:
                return Liveness.DEAD
            if self._last_probe[0] <= asked_after:
                self._probes_begun += 1
                try:
                    self._last_probe = (self._probes_begun, await self._probe())
                except (Blocked, Failed) as error:
                    wording = "the session of {role} cannot be confirmed: {cause}"
                    raise Blocked(reason_of(error).within(wording, role=self.role.name)) from None
            liveness = self._last_probe[1]
            if liveness is Liveness.ALIVE:
                self.worked()
            elif liveness is Liveness.DEAD:
                self._ready = False
            return liveness

    async def renew(self, generation: int) -> None:
        """Log in again, unless that has happened since `generation`."""
        if generation == self.generation:
            self._ready = False
        await self.ensure()


@dataclass(frozen=True, slots=True)
class UsedSession:
    """A session as it was when an action used it."""

    session: Session
    generation: int

    async def confirm(self) -> Liveness:
        """Ask whether that login lives now."""
        return await self.session.confirm(self.generation)

    async def renew(self) -> None:
        """Log in again, unless another check has done so since."""
        await self.session.renew(self.generation)

    async def renew_if_dead(self) -> bool:
        """Log in again if that login is dead, and return whether it was."""
        if dead := await self.confirm() is Liveness.DEAD:
            await self.renew()
        return dead
