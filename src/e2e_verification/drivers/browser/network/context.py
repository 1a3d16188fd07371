"""A browser context with one role's cookies and storage, and the rules for what its requests may carry."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace

import httpx
from playwright.async_api import BrowserContext, Error

from e2e_verification.drivers.browser.network.paused_request import PausedRequest
from e2e_verification.drivers.browser.network.starting_state import StartingState, cookies_of
from e2e_verification.drivers.browser.network.traffic import TabTraffic
from e2e_verification.drivers.browser.storage import SecretCollector
from e2e_verification.drivers.guard import Guard
from e2e_verification.drivers.http.credentials import Credentials
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import origin_of

_CREDENTIALS = frozenset({"authorization", "cookie"})
_THE_PAGES_OWN = ("accept", "content-type")


@dataclass(frozen=True)
class Identity:
    """Who a browser context acts as."""

    credentials: Credentials  # The role's headers, and the origins that may get them.
    start: StartingState = field(default_factory=StartingState)
    login_origins: Collection[str] = ()
    locale: str | None = None
    timezone: str | None = None
    has_own_authorization: bool = False  # The role's own header replaces a page's; that of `defaults` does not.


@dataclass(eq=False)
class RoleContext:
    """A Playwright context that holds one role's login."""

    target: Target
    secrets: SecretCollector
    playwright: BrowserContext
    identity: Identity
    direct: Collection[str]  # Origins that Chromium may reach by itself; the rest is relayed.
    readable: Callable[[httpx.URL], bool] | None = None  # Further URLs that may be read.
    context_id: str = ""
    tabs: list[TabTraffic] = field(default_factory=list)
    guarded_sockets: set[str] = field(default_factory=set)
    origins_shown: set[str] = field(default_factory=set)  # Those whose storage its pages may have changed.
    lacks_local_storage: bool = False  # The next page must be given that of the starting state.
    databases: list[object] = field(default_factory=list)  # What IndexedDB held at first.
    closed: bool = False

    def guard_for(self, url: httpx.URL) -> Guard:
        """Return the target's guard, which lets this URL be read if `readable` does."""
        guard = self.target.guard
        return replace(guard, readable={origin_of(url)}) if self.readable and self.readable(url) else guard

    def is_direct(self, paused: PausedRequest) -> bool:
        """Return whether Chromium may send the request itself.

        Cookies know no ports, and a domain's go to all its hosts; Chromium would hand them to a third party.
        """
        origin = origin_of(paused.url)
        return origin in self.direct and (_CREDENTIALS.isdisjoint(paused.headers) or self._may_get_cookies(origin))

    async def would_leak_cookies(self, url: httpx.URL) -> bool:
        """Return whether a WebSocket's handshake, which cannot be changed, would give cookies to a third party."""
        origin = origin_of(url)
        return not self._may_get_cookies(origin) and bool(await self.playwright.cookies(origin + url.path))

    def _may_get_cookies(self, origin: str) -> bool:
        return origin in self.target.guard.bases or origin in self.identity.login_origins

    def headers_for(self, paused: PausedRequest) -> dict[str, str] | None:
        """Return the headers of this hop, where they differ from the page's own."""
        origin, own, credentials = origin_of(paused.url), paused.headers, self.identity.credentials
        if not self._may_get_cookies(origin):
            bare = {name: value for name, value in own.items() if name not in _CREDENTIALS}
            return None if bare == own else bare
        if origin not in credentials.origins or not credentials.headers:
            return None
        kept = _THE_PAGES_OWN if self.identity.has_own_authorization else (*_THE_PAGES_OWN, "authorization")
        return {**own, **credentials.headers, **{name: own[name] for name in kept if name in own}}

    async def note_cookies(self) -> None:
        """Mask the cookies that an answer may have set, and share those that it has renewed."""
        cookies = await cookies_of(self.playwright)
        self.secrets.learn_cookie_values(each["value"] for each in cookies)
        await self.identity.start.note_cookies(self.playwright, cookies)

    async def close(self) -> None:
        """End each tab's visit, and close the context."""
        for tab in self.tabs:
            tab.end_visit()
        with suppress(Error):
            await self.identity.start.leave(self.playwright)
            await self.playwright.close()
        self.closed = True
