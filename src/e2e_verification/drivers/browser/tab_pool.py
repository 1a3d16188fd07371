"""The tabs of one browser context, which checks borrow and give back."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Self

import httpx
from playwright.async_api import ViewportSize

from e2e_verification.documents.models.page_steps import Viewport
from e2e_verification.drivers.browser.network.attribution import Owner
from e2e_verification.drivers.browser.network.context import Identity, RoleContext
from e2e_verification.drivers.browser.network.relay import needs_relay
from e2e_verification.drivers.browser.network.websockets import guard_socket
from e2e_verification.drivers.browser.process import BrowserProcess, chromium_of
from e2e_verification.drivers.browser.tab import Tab, call
from e2e_verification.drivers.target import Target

USUAL_VIEWPORT = Viewport.model_construct(width=1440, height=960)
_MOST_IDLE_TABS = 8


class TabPool:
    """Opens tabs in one context, and keeps idle ones, since using one again saves starting a renderer."""

    def __init__(self, process: BrowserProcess, context: RoleContext) -> None:
        self.context = context
        self._process = process
        self._idle: list[asyncio.Task[Tab | None]] = []

    @classmethod
    async def open(
        cls, target: Target, identity: Identity, readable: Callable[[httpx.URL], bool] | None = None
    ) -> Self:
        """Open a new, guarded context in the target's browser."""
        process = await (await chromium_of(target)).process()
        declared = {*target.guard.bases, *target.guard.readable, *identity.login_origins}
        direct = {origin for origin in declared if not needs_relay(httpx.URL(origin), target)}
        # What interception misses, such as prefetches and foreign WebSockets, meets a proxy that is not there.
        bypass = ",".join(["<-loopback>", *(origin.partition("://")[2] for origin in sorted(direct))])
        tls, visual = target.profile.defaults.tls, target.profile.visual_verification
        viewport = visual.viewport if visual else USUAL_VIEWPORT
        playwright = await process.browser.new_context(
            proxy={"server": process.closed_proxy, "bypass": bypass},
            storage_state=identity.state.stored if identity.state.values() else None,
            viewport=ViewportSize(width=viewport.width, height=viewport.height),
            ignore_https_errors=tls is not None and not tls.verify,
            service_workers="block",
        )
        playwright.set_default_timeout(target.timeout_seconds * 1000)
        context = RoleContext(target, process.secrets, playwright, identity, direct, readable)
        process.interceptor.owners.add_context(context)
        await playwright.add_init_script(call("withhold"))
        await playwright.route_web_socket(lambda _: True, partial(guard_socket, Owner(context, in_popup=True)))
        return cls(process, context)

    @property
    def is_open(self) -> bool:
        return self._process.alive and not self.context.closed

    async def new_tab(self) -> Tab:
        """Open a tab in which no page has been."""
        return await Tab.open_in(self._process, self.context)

    async def borrow_tab(self) -> Tab:
        """Return a blank tab, an idle one if there is any."""
        while self._idle:
            if tab := await self._idle.pop(0):
                return tab
        return await self.new_tab()

    def give_back(self, tab: Tab) -> None:
        """End the tab's visit, and blank or close it in the background."""
        tab.traffic.end_visit()
        if len(self._idle) < _MOST_IDLE_TABS:
            self._idle.append(self._process.in_background(_blanked(tab)))
        else:
            self._process.in_background(tab.close())


async def _blanked(tab: Tab) -> Tab | None:
    if await tab.blank():
        return tab
    await tab.close()
    return None
