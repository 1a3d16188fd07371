"""The browser's process: started when first needed, started again after a crash, and never left behind."""

import asyncio
import os
import socket
import sys
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeVar

from playwright.async_api import Browser, CDPSession, Error, Playwright, async_playwright

from e2e_verification.drivers.browser.failures import first_line
from e2e_verification.drivers.browser.locate import BrowserFacts, describe_browser, user_cache
from e2e_verification.drivers.browser.network.interceptor import Interceptor
from e2e_verification.drivers.browser.storage import SecretCollector
from e2e_verification.drivers.errors import Blocked, BrowserUnavailable
from e2e_verification.drivers.target import Target

T = TypeVar("T")
_CLOSE_SECONDS = 4
_MOST_STARTS = 5
_MOST_PAGES = 16
_NODE_CACHE = "NODE_COMPILE_CACHE"
_FROZEN_SECONDS = 20
# Chromium heeds only the last --disable-features, so this repeats those of Playwright that bear on us.
_FEATURES_OFF = (
    # Behaviour that automation and interception cannot cope with.
    "AvoidCorsURLLoaderRestartOnRedirect AvoidUnnecessaryBeforeUnloadCheckSync DestroyProfileOnBrowserClose "
    "HttpsFirstBalancedModeAutoEnable HttpsUpgrades PaintHolding TcpPortRandomizationWin ThirdPartyStoragePartitioning "
    # Requests that nobody asked for.
    "AimEnabled AutofillServerCommunication MediaRouter NetworkTimeServiceQuerying OptimizationHints "
    "PreconnectToSearch Translate msForceBrowserSignIn "
    # Processes that nobody needs.
    "LensOverlay PreloadTopChromeWebUI RenderDocument SpareRendererForSitePerProcess WebUIOmniboxAimPopup "
    "WebUIOmniboxPopup"
)
_FLAGS = [
    "--disable-gpu",
    f"--disable-features={','.join(_FEATURES_OFF.split())}",
    # Without a GPU, a few large tiles are drawn faster than many small ones.
    "--default-tile-width=1536",
    "--default-tile-height=512",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
]
# Two processes fewer. This repeats Playwright's own --enable-features, too.
_FLAGS_ON_LINUX = ["--in-process-gpu", "--enable-features=CDPScreenshotNewSurface,NetworkServiceInProcess2"]


class SlotUse(Enum):
    """What an open page is doing."""

    WORKING = auto()
    AWAITING_THE_TARGET = auto()
    RESTING = auto()  # It has no request open, and is only watched.


@dataclass(eq=False)
class PageSlot:
    """A role's turn to have one page open."""

    role: str
    on_change: Callable[[], None]
    activity: SlotUse = SlotUse.WORKING

    def note(self, activity: SlotUse) -> None:
        """Say what the page does now. It goes back to work without asking, so that it misses nothing."""
        self.activity = activity
        if activity is not SlotUse.WORKING:
            self.on_change()


class PageLimiter:
    """Limits the pages that are open at once, and shares them evenly among roles: each page costs a renderer.

    A page that rests costs the machine and the target nothing but memory, so more of those may be open.
    """

    def __init__(self) -> None:
        self._cores = max(2, os.cpu_count() or 2)
        self._most_busy = min(12, (os.cpu_count() or 2) + 2)
        self._most_open = min(_MOST_PAGES, 3 * self._most_busy)
        self.one_at_a_time: set[str] = set()  # Roles whose pages spoil each other's credentials.
        self._open: list[PageSlot] = []
        self._queue: list[tuple[PageSlot, asyncio.Future[None]]] = []
        self._tabs: Counter[str] = Counter()  # The most pages that each role has had open. Their tabs are kept.

    @asynccontextmanager
    async def take(self, role: str) -> AsyncIterator[PageSlot]:
        """Wait until the role may work in one more page, for as long as the block lasts."""
        slot, granted = PageSlot(role, self._grant), asyncio.get_running_loop().create_future()
        self._queue.append((slot, granted))
        asyncio.get_running_loop().call_soon(self._grant)
        try:
            await granted
            yield slot
        finally:
            self._release(slot)

    @contextmanager
    def logging_in(self, role: str) -> Iterator[None]:
        """Count a login's page, so that the first role to get in does not open tabs for everybody's share.

        It does not queue, since a check that has a slot may be waiting for it.
        """
        self._open.append(slot := PageSlot(role, self._grant))
        try:
            yield
        finally:
            self._release(slot)

    def _release(self, slot: PageSlot) -> None:
        self._open = [each for each in self._open if each is not slot]
        asyncio.get_running_loop().call_soon(self._grant)

    def _grant(self) -> None:
        self._queue = [(slot, granted) for slot, granted in self._queue if not granted.done()]
        roles = {slot.role for slot in self._open} | {slot.role for slot, _ in self._queue}
        full: set[str] = set()
        for slot, granted in self._queue:
            if slot.role in full or not self._has_room(slot.role, len(roles)):
                full.add(slot.role)
            else:
                self._open.append(slot)
                self._tabs[slot.role] = max(self._tabs[slot.role], self._pages_of(slot.role))
                granted.set_result(None)

    def _pages_of(self, role: str) -> int:
        return sum(each.role == role for each in self._open)

    def _has_room(self, role: str, roles: int) -> bool:
        busy = [each for each in self._open if each.activity is not SlotUse.RESTING]
        if len(busy) >= self._most_busy or len(self._open) >= self._most_open:
            return False
        if not (own := self._pages_of(role)):
            return True
        share = max(1, self._most_busy // roles)
        most_tabs = max(share, self._most_open // len(self._tabs.keys() | {role}))
        if sum(each.role == role for each in busy) >= share or own >= most_tabs or role in self.one_at_a_time:
            return False
        # A new tab costs as much as three pages, which pays only while a core has nothing to do.
        return own < self._tabs[role] or sum(each.activity is SlotUse.WORKING for each in busy) < self._cores


class BrowserProcess:
    """One life of the browser."""

    def __init__(self, owner: "Chromium", driver: Playwright, browser: Browser, interceptor: Interceptor) -> None:
        self.closed_proxy = owner.closed_proxy
        self.browser = browser
        self.interceptor = interceptor
        self.secrets = owner.secrets
        self.process_id: int | None = None
        self._driver = driver
        self._tasks: set[asyncio.Task[Any]] = set()
        self._lost = False

    @property
    def alive(self) -> bool:
        return not self._lost and self.browser.is_connected()

    def in_background(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run work that is cancelled when the browser closes."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def end_if_frozen(self, session: CDPSession) -> None:
        """End the browser once it stops answering. Most calls to it have no timeout, and fail only when it is gone."""
        while self.alive:
            answer = self.in_background(_ping(session))
            # Counted, not timed: while this process is suspended, so is the count.
            for _ in range(_FROZEN_SECONDS):
                await asyncio.sleep(1)
                if answer.done():
                    break
            else:
                self._lost = True
                if self.process_id:
                    _kill(self.process_id)
                else:
                    await self._driver.stop()

    async def close(self) -> None:
        """Close the browser, and kill it if it does not close in time."""
        closed = False
        try:
            with suppress(Exception):  # Also the timeout, and a driver that a signal has ended.
                async with asyncio.timeout(_CLOSE_SECONDS):
                    # The pages go first, while the interceptor still stops what they send at unload.
                    await asyncio.gather(*(context.close() for context in list(self.interceptor.owners.contexts)))
                    await self.browser.close()
                    await self._driver.stop()
                    closed = True
        finally:
            self._lost = True
            self.interceptor.abandon()
            for task in self._tasks:
                task.cancel()
            if not closed and self.process_id:
                _kill(self.process_id)
        if not closed:
            with suppress(Exception):
                await asyncio.wait_for(self._driver.stop(), 1)


class Chromium:
    """Starts a target's browser when it is needed, and again after a crash."""

    def __init__(self, target: Target, closed_proxy: str) -> None:
        self.closed_proxy = closed_proxy  # A proxy that takes no connection.
        self.headed = False
        self.page_limiter = PageLimiter()
        self.target = target
        self.secrets = SecretCollector(target.redactor)
        self._lock = asyncio.Lock()
        self._process: BrowserProcess | None = None
        self._failure = ""
        self._starts = 0

    async def process(self) -> BrowserProcess:
        """Return the browser, or Blocked with the reason why there is none."""
        if self._process and self._process.alive:
            return self._process
        async with self._lock:
            if self._process and not self._process.alive:
                await self.close()
            if self._process is None and not self._failure:
                try:
                    self._process = await self._start()
                except Blocked as failure:
                    self._failure = str(failure)
            if self._process is None:
                raise BrowserUnavailable(self._failure)
            return self._process

    async def _start(self) -> BrowserProcess:
        facts = describe_browser(self.target.settings.environ, headed=self.headed)
        if not facts.usable:
            raise BrowserUnavailable(facts.advice)
        self._starts += 1
        if self._starts > _MOST_STARTS:
            raise BrowserUnavailable(f"the browser has crashed {_MOST_STARTS} times; is the machine short of memory?")
        try:
            driver = await _start_driver()
        except Exception as error:  # It raises a plain Exception when its Node.js does not run.
            raise BrowserUnavailable(
                f"Playwright's driver does not start ({error}); on Debian it needs libatomic1"
            ) from None
        try:
            browser = await self._launch(driver, facts)
            session = await browser.new_browser_cdp_session()
            interceptor = Interceptor(self.target, session)
            await interceptor.open()
            processes = [] if facts.endpoint else (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
        except BaseException as error:
            await driver.stop()
            if isinstance(error, Error):
                hint = "; a window, as for --headed or `record`, needs a display" if self.headed else ""
                raise BrowserUnavailable(
                    f"the browser {facts.chromium} cannot be used: {first_line(error)}{hint}"
                ) from None
            raise
        process = BrowserProcess(self, driver, browser, interceptor)
        process.process_id = next((each["id"] for each in processes if each["type"] == "browser"), None)
        process.in_background(process.end_if_frozen(session))
        return process

    async def _launch(self, driver: Playwright, facts: BrowserFacts) -> Browser:
        if facts.endpoint is None:
            return await driver.chromium.launch(
                executable_path=facts.chromium,
                headless=not self.headed,
                args=[*_FLAGS, *(_FLAGS_ON_LINUX if sys.platform == "linux" and not self.headed else ())],
                proxy={"server": self.closed_proxy},  # For the browser's own requests, such as for updates.
                handle_sigint=False,  # Ctrl-C reaches the whole process group, and cleanup may still need a page.
            )
        self.target.redactor.add_secret(facts.endpoint.partition("?")[2])
        devtools = facts.endpoint.startswith("http") or "/devtools/" in facts.endpoint
        connect = driver.chromium.connect_over_cdp if devtools else driver.chromium.connect
        return await connect(facts.endpoint, timeout=30_000)

    async def close(self) -> None:
        """Close the browser, if it runs."""
        process, self._process = self._process, None
        if process:
            await process.close()


async def chromium_of(target: Target) -> Chromium:
    """Return the target's one browser. Getting it starts nothing."""

    @asynccontextmanager
    async def opened() -> AsyncIterator[Chromium]:
        with socket.socket() as reserved:
            reserved.bind(("127.0.0.1", 0))
            chromium = Chromium(target, f"http://127.0.0.1:{reserved.getsockname()[1]}")
            try:
                yield chromium
            finally:
                await chromium.close()

    return await target.resources.get(Chromium, opened)


async def _start_driver() -> Playwright:
    """Start Playwright's driver, and let its Node.js keep the compiled code, which saves a third of each start."""
    cache = user_cache(os.environ) / "e2e-verify" / "node"
    if _NODE_CACHE in os.environ or not cache.is_absolute():
        return await async_playwright().start()
    os.environ[_NODE_CACHE] = str(cache)  # Playwright has no other way to pass it on.
    try:
        return await async_playwright().start()
    finally:
        del os.environ[_NODE_CACHE]


async def _ping(session: CDPSession) -> None:
    with suppress(Exception):  # A browser that has gone is noticed by other means.
        await session.send("Browser.getVersion")


def _kill(process_id: int) -> None:
    import psutil

    with suppress(psutil.Error):
        browser = psutil.Process(process_id)
        if any("--remote-debugging-pipe" in word for word in browser.cmdline()):  # The id may be another's by now.
            for process in (*browser.children(recursive=True), browser):
                with suppress(psutil.Error):
                    process.kill()
