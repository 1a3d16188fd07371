"""A role's tabs. Each has a browser context of its own, so that no check sees what another has stored."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import httpx
from playwright.async_api import StorageState, ViewportSize

from e2e_verification.documents.models.page_steps import Viewport
from e2e_verification.drivers.browser.network.attribution import Owner
from e2e_verification.drivers.browser.network.context import Identity, RoleContext
from e2e_verification.drivers.browser.network.relay import needs_relay
from e2e_verification.drivers.browser.network.websockets import guard_socket
from e2e_verification.drivers.browser.process import BrowserProcess, chromium_of
from e2e_verification.drivers.browser.storage import LoginState
from e2e_verification.drivers.browser.tab import Tab, call
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import origin_of

USUAL_VIEWPORT = Viewport.model_construct(width=1440, height=960)
_MOST_IDLE_TABS = 8
_RESET_SECONDS = 5


async def open_tab(
    target: Target, identity: Identity, readable: Callable[[httpx.URL], bool] | None = None, *, pooled: bool = False
) -> Tab:
    """Open a tab in a new, guarded context that holds the identity's starting state. The caller closes that."""
    process = await (await chromium_of(target)).process()
    declared = {*target.guard.bases, *target.guard.readable, *identity.login_origins}
    direct = {origin for origin in declared if not needs_relay(httpx.URL(origin), target)}
    # What interception misses, such as prefetches and foreign WebSockets, meets a proxy that is not there.
    bypass = ",".join(["<-loopback>", *(origin.partition("://")[2] for origin in sorted(direct))])
    tls, visual, state = target.profile.defaults.tls, target.profile.visual_verification, identity.start.state
    viewport = visual.viewport if visual else USUAL_VIEWPORT
    # Playwright fills storage through a page of its own, which costs as much as a check.
    by_script = pooled and _script_restores(identity) and not state.databases
    playwright = await process.browser.new_context(
        proxy={"server": process.closed_proxy, "bypass": bypass},
        storage_state=StorageState(cookies=[], origins=[] if by_script else state.stored["origins"]),
        viewport=ViewportSize(width=viewport.width, height=viewport.height),
        ignore_https_errors=tls is not None and not tls.verify,
        service_workers="block",
        locale=identity.locale,
        timezone_id=identity.timezone,
    )
    playwright.set_default_timeout(target.timeout_seconds * 1000)
    context = RoleContext(target, process.secrets, playwright, identity, direct, readable)
    context.lacks_local_storage, context.databases = by_script, state.databases
    process.interceptor.owners.add_context(context)
    await playwright.add_init_script(f"{call('withhold')};{call('timers')}")
    await playwright.route_web_socket(lambda _: True, partial(guard_socket, Owner(context, in_popup=True)))
    return await _started(await Tab.open_in(process, context))


class TabPool:
    """Lends tabs in the starting state. It resets those that come back, since that saves starting a renderer."""

    def __init__(self, process: BrowserProcess, target: Target, identity: Identity) -> None:
        self._process, self._target, self._identity = process, target, identity
        self._idle: list[asyncio.Task[Tab | None]] = []
        self._most_idle = _MOST_IDLE_TABS

    @property
    def is_open(self) -> bool:
        return self._process.alive

    async def borrow_tab(self, *, unused: bool = False) -> Tab:
        """Return a blank tab; with `unused`, one in which no page has been."""
        while self._idle:
            tab = await self._idle.pop(0)
            if tab and tab.context.databases != self._identity.start.state.databases:
                await tab.context.close()
            elif tab:
                if unused:  # The context stays, for its cache.
                    used, tab = tab, await Tab.open_in(self._process, tab.context)
                    await used.close()
                return await _started(tab)
        return await open_tab(self._target, self._identity, pooled=True)

    async def open_beside(self, tab: Tab) -> Tab:
        """Open a further tab with all that this one has stored. The caller closes one of the two."""
        other = await Tab.open_in(self._process, tab.context)
        if not (tab.crashed or tab.page.is_closed()) and (stored := await tab.evaluate("session_storage")):
            other.session_storage = {stored["origin"]: stored["items"]}
        return other

    async def go_on(self, tab: Tab, *, unused: bool) -> Tab:
        """Return a blank tab in place of this one, with all that it has stored."""
        tab.traffic.end_visit()
        if not unused and await tab.blank(keep_storage=True):
            tab.session_storage = {} if tab.context.origins_shown else tab.session_storage
            return tab
        other = await self.open_beside(tab)
        await tab.close()
        return await _entered(other)

    def give_back(self, tab: Tab) -> None:
        """End the tab's visit, and reset or close it in the background."""
        tab.traffic.end_visit()
        keep = len(self._idle) < self._most_idle
        task = self._process.in_background(_reset_or_closed(tab, keep=keep))
        if keep:
            self._idle.append(task)

    def retire(self) -> None:
        """Close the idle tabs, and from now on each one that comes back."""
        self._most_idle, idle, self._idle = 0, self._idle, []
        for task in idle if self.is_open else ():
            self._process.in_background(_close(task))


def _script_restores(identity: Identity) -> bool:
    """Return whether a script in the first page can put the starting state's localStorage back."""
    origins = {origin_of(httpx.URL(each)) for each in identity.start.state.local_storage_by_origin}
    return len(origins.difference(identity.login_origins)) <= 1


async def _started(tab: Tab) -> Tab:
    """Give a tab whose context has no cookies those of the starting state, as they are now."""
    await _entered(tab)
    tab.session_storage = None
    if cookies := tab.context.identity.start.state.stored["cookies"]:
        await tab.context.playwright.add_cookies(cookies)  # type: ignore[arg-type]
    return tab


async def _entered(tab: Tab) -> Tab:
    """Have the tab share renewed credentials with the role's other tabs."""
    start = tab.context.identity.start
    if start.has_stored_tokens:
        await tab.report_stored_items()
    start.enter(tab.context.playwright, tab.cdp)
    return tab


async def _reset_or_closed(tab: Tab, *, keep: bool) -> Tab | None:
    with suppress(Exception):  # The page or the browser has gone, or hangs.
        async with asyncio.timeout(_RESET_SECONDS):
            if await _has_its_first_databases(tab) and keep and await _reset(tab):
                return tab
    await tab.context.close()
    return None


async def _has_its_first_databases(tab: Tab) -> bool:
    """Return whether IndexedDB is as the starting state had it, or had nothing there and can simply be cleared."""
    context = tab.context
    if not context.databases:
        return True
    now = LoginState(await context.playwright.storage_state(indexed_db=True))
    context.identity.start.note_databases(now)
    return now.databases == context.databases


async def _reset(tab: Tab) -> bool:
    """Blank a tab and empty its context. False if something may be left."""
    context = tab.context
    if len(context.origins_shown) > 1 or not _script_restores(context.identity) or not await tab.blank():
        return False
    await context.identity.start.leave(context.playwright)
    kinds = "local_storage,cache_storage,file_systems" + ("" if context.databases else ",indexeddb")
    stores = ({"origin": origin, "storageTypes": kinds} for origin in context.origins_shown)
    await asyncio.gather(
        tab.cdp.send("Network.clearBrowserCookies"),
        *(tab.cdp.send("Storage.clearDataForOrigin", each) for each in stores),
    )
    context.origins_shown.clear()
    context.lacks_local_storage = True
    return True


async def _close(idle: asyncio.Task[Tab | None]) -> None:
    if tab := await idle:
        await tab.context.close()
