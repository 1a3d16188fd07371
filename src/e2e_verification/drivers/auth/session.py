"""A role's login: made once, proven, and asked again before a refusal counts."""

import asyncio
import time
from abc import ABC, abstractmethod
from enum import Enum, auto

from e2e_verification.documents.values import Unresolved
from e2e_verification.drivers.errors import Blocked, Failed

_FRUITLESS_LOGINS = 5
_TROUBLE_SECONDS = 2  # How long a login that the target could not answer is not tried again.


class Liveness(Enum):
    ALIVE = auto()
    DEAD = auto()
    UNKNOWN = auto()  # There is neither a `whoami` nor a read to stand in for it.


class LoginRefused(Blocked):
    """The target said no. Trying again could lock the account, so this process never does."""


class Session(ABC):
    """`generation` counts logins, so that an answer is only ever vouched for by the session that got it."""

    def __init__(self, role_name: str) -> None:
        self.role_name = role_name
        self.generation = 0
        self._lock = asyncio.Lock()
        self._ready = False
        self._failure = ""
        self._failed_until = 0.0
        self._fruitless = 0
        self._probes_begun = 0
        self._last_probe = (0, Liveness.UNKNOWN)

    @abstractmethod
    async def _log_in(self) -> None:
        """Log in afresh and prove it. Raise LoginRefused when the target says no."""

    @abstractmethod
    async def _probe(self) -> Liveness:
        """Ask whether the session still lives."""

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
        try:
            if self._fruitless >= _FRUITLESS_LOGINS:
                raise LoginRefused("its session dies right after each login")
            self._fruitless += 1
            await self._log_in()
        except (Blocked, Failed, Unresolved) as error:
            final = isinstance(error, LoginRefused | Unresolved)
            self._fruitless -= 1
            self._failure = f"{self.role_name} cannot log in: {error}"
            self._failed_until = float("inf") if final else time.monotonic() + _TROUBLE_SECONDS
            raise Blocked(self._failure) from None
        self.generation += 1
        self._ready = True

    def worked(self) -> None:
        """The session has been of use, so logging in again later is not going round in circles."""
        self._fruitless = 0

    @property
    def has_worked(self) -> bool:
        return self._fruitless == 0

    async def confirm(self, generation: int) -> Liveness:
        """Whether that session lives now. Callers that wait together share one probe, begun after they asked."""
        asked_after = self._probes_begun
        async with self._lock:
            if generation != self.generation or not self._ready:
                return Liveness.DEAD
            if self._last_probe[0] <= asked_after:
                self._probes_begun += 1
                try:
                    self._last_probe = (self._probes_begun, await self._probe())
                except (Blocked, Failed) as error:
                    raise Blocked(f"the session of {self.role_name} cannot be confirmed: {error}") from None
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
