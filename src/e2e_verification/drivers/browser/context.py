"""A window: a browser context with one role's cookies and storage, and the tabs that are open in it."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Self

import httpx
from playwright.async_api import BrowserContext, Error, ViewportSize

from e2e_verification.documents.models.page_steps import Viewport
from e2e_verification.drivers.browser.network.attribution import Owner
from e2e_verification.drivers.browser.network.paused_request import PausedRequest
from e2e_verification.drivers.browser.network.relay import needs_relay
from e2e_verification.drivers.browser.network.websockets import guard_socket
from e2e_verification.drivers.browser.storage import LoginState
from e2e_verification.drivers.browser.tab import Tab, call
from e2e_verification.drivers.guard import Guard
from e2e_verification.drivers.http.credentials import Credentials
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import origin_of

if TYPE_CHECKING:
    from e2e_verification.drivers.browser.process import BrowserProcess

USUAL_VIEWPORT = Viewport.model_construct(width=1440, height=960)
_MOST_IDLE_TABS = 8
_CREDENTIALS = frozenset({"authorization", "cookie"})
_THE_PAGES_OWN = ("accept", "content-type")


@dataclass(frozen=True)
class Identity:
    """Who a window acts as."""

    credentials: Credentials  # The role's headers, and the origins that may get them.
    state: LoginState = field(default_factory=LoginState)
    login_origins: Collection[str] = ()


class RoleContext:
    def __init__(
        self,
        running: "BrowserProcess",
        context: BrowserContext,
        identity: Identity,
        direct: Collection[str],
        readable: Callable[[httpx.URL], bool] | None,
    ) -> None:
        self.running = running
        self.target: Target = running.target
        self.secrets = running.secrets
        self.context = context
        self.context_id = ""
        self.identity = identity
        self.tabs: list[Tab] = []
        self.guarded_sockets: set[str] = set()
        self._direct = direct
        self._readable = readable
        self._idle: list[asyncio.Task[Tab | None]] = []

    @classmethod
    async def open(
        cls, running: "BrowserProcess", identity: Identity, readable: Callable[[httpx.URL], bool] | None = None
    ) -> Self:
        target = running.target
        declared = {*target.guard.bases, *target.guard.readable, *identity.login_origins}
        direct = {origin for origin in declared if not needs_relay(httpx.URL(origin), target)}
        # What interception misses, such as prefetches and foreign WebSockets, meets a proxy that is not there.
        bypass = ",".join(["<-loopback>", *(origin.partition("://")[2] for origin in sorted(direct))])
        tls, visual = target.profile.defaults.tls, target.profile.visual_verification
        viewport = visual.viewport if visual else USUAL_VIEWPORT
        context = await running.browser.new_context(
            proxy={"server": running.dead_end, "bypass": bypass},
            storage_state=identity.state.stored if identity.state.values() else None,
            viewport=ViewportSize(width=viewport.width, height=viewport.height),
            ignore_https_errors=tls is not None and not tls.verify,
            service_workers="block",
        )
        context.set_default_timeout(target.timeout_seconds * 1000)
        window = cls(running, context, identity, direct, readable)
        running.gate.owners.windows.append(window)
        await context.add_init_script(call("withhold"))
        await context.route_web_socket(lambda _: True, partial(guard_socket, Owner(window, in_popup=True)))
        return window

    @property
    def is_open(self) -> bool:
        return self.running.alive and self in self.running.gate.owners.windows

    def guard_for(self, url: httpx.URL) -> Guard:
        guard = self.target.guard
        return replace(guard, readable={origin_of(url)}) if self._readable and self._readable(url) else guard

    def is_direct(self, paused: PausedRequest) -> bool:
        """Cookies know no ports, and a domain's go to all its hosts; Chromium would hand them to a third party."""
        origin = origin_of(paused.url)
        return origin in self._direct and (_CREDENTIALS.isdisjoint(paused.headers) or self._may_get_cookies(origin))

    async def would_leak_cookies(self, url: httpx.URL) -> bool:
        """For a WebSocket, whose handshake cannot be changed."""
        origin = origin_of(url)
        return not self._may_get_cookies(origin) and bool(await self.context.cookies(origin + url.path))

    def _may_get_cookies(self, origin: str) -> bool:
        return origin in self.target.guard.bases or origin in self.identity.login_origins

    def headers_for(self, paused: PausedRequest) -> dict[str, str] | None:
        """The headers of this hop, where they differ from the page's own."""
        origin, own, credentials = origin_of(paused.url), paused.headers, self.identity.credentials
        if not self._may_get_cookies(origin):
            bare = {name: value for name, value in own.items() if name not in _CREDENTIALS}
            return None if bare == own else bare
        if origin not in credentials.origins or not credentials.headers:
            return None
        return {**own, **credentials.headers, **{name: own[name] for name in _THE_PAGES_OWN if name in own}}

    async def new_tab(self) -> Tab:
        tab = await Tab.open_in(self)
        self.tabs.append(tab)
        self.running.gate.owners.add(tab)
        return tab

    async def borrow_tab(self) -> Tab:
        """A blank tab. Using one again saves starting a renderer."""
        while self._idle:
            if tab := await self._idle.pop(0):
                return tab
        return await self.new_tab()

    def give_back(self, tab: Tab) -> None:
        tab.end_visit()
        if len(self._idle) < _MOST_IDLE_TABS:
            self._idle.append(self.running.in_background(self._blanked(tab)))
        else:
            self.running.in_background(self._discard(tab))

    async def _blanked(self, tab: Tab) -> Tab | None:
        if await tab.blank():
            return tab
        await self._discard(tab)
        return None

    async def _discard(self, tab: Tab) -> None:
        """The gate goes on knowing it, so that what it sends as it closes is not taken for another page's."""
        self.tabs.remove(tab)
        await tab.close()

    async def close(self) -> None:
        for tab in self.tabs:
            tab.end_visit()
        with suppress(Error):
            await self.context.close()
        owners = self.running.gate.owners
        if self in owners.windows:
            owners.windows.remove(self)
