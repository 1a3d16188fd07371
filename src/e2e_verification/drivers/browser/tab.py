"""A guarded page: navigating, knowing when it has settled, and being made ready for the next check."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache, partial
from importlib.resources import files
from typing import TYPE_CHECKING, Any, Self

from playwright.async_api import CDPSession, Error, Page
from playwright.async_api import TimeoutError as WaitedInVain

from e2e_verification.documents.models.page_steps import Viewport
from e2e_verification.drivers.browser.failures import CRASHED, is_gone, navigation_failure
from e2e_verification.drivers.browser.network.attribution import Owner
from e2e_verification.drivers.browser.network.paused_request import PausedRequest
from e2e_verification.drivers.browser.network.traffic import TEXT_SEEN, PageEvents
from e2e_verification.drivers.browser.network.websockets import guard_socket
from e2e_verification.drivers.browser.visit import Visit
from e2e_verification.drivers.errors import Blocked, TimedOut
from e2e_verification.drivers.guard import Permit

if TYPE_CHECKING:
    from e2e_verification.drivers.browser.context import RoleContext

SETTLED_SECONDS = 0.5
POLL_SECONDS = 0.05
_BLANK_SECONDS = 3


@cache
def script(name: str, package: str = "e2e_verification.drivers.browser") -> str:
    """A file of scripts/, each of which is one function expression."""
    return (files(package) / "scripts" / f"{name}.js").read_text("utf-8").strip().rstrip(";")


def call(name: str, argument: object = None) -> str:
    return f"({script(name)}\n)({json.dumps(argument)})"


class Tab:
    """`page` is Playwright's. Its requests go out only during a visit, and only as that visit's permit allows."""

    def __init__(self, window: "RoleContext", page: Page, cdp: CDPSession, frame_id: str) -> None:
        self.window = window
        self.page = page
        self.cdp = cdp
        self.frame_id = frame_id
        self.visit: Visit | None = None
        self.awaits_document = True  # Until then, a request can only be a leftover of the page before.
        self.status: int | None = None  # Of the document that is shown.
        self.crashed = False
        self.timeout_seconds = window.target.timeout_seconds
        self.events = PageEvents(self)
        self._usual_size = page.viewport_size
        self._left: str | None = None
        self._lingers = False  # The page of an earlier check, which has no script, is still shown.
        self._watcher: dict[str, str] | None = None

    @classmethod
    async def open_in(cls, window: "RoleContext") -> Self:
        page = await window.context.new_page()
        cdp = await window.context.new_cdp_session(page)
        info = (await cdp.send("Target.getTargetInfo"))["targetInfo"]
        window.context_id = info["browserContextId"]
        tab = cls(window, page, cdp, info["targetId"])
        tab.events.listen(page)
        cdp.on("Target.targetCreated", lambda event: tab.events.shared_workers.add(event["targetInfo"]["url"]))
        await cdp.send("Target.setDiscoverTargets", {"discover": True, "filter": [{"type": "shared_worker"}]})
        page.on("crash", lambda _: setattr(tab, "crashed", True))
        await page.route_web_socket(lambda _: True, partial(guard_socket, Owner(window, tab)))
        return tab

    def begin_visit(self, visit: Visit) -> Visit:
        self.end_visit()
        self.visit = visit
        return visit

    def end_visit(self) -> None:
        if self.visit:
            self.visit.over.set()
        self.visit = None

    async def resize(self, viewport: Viewport | None) -> None:
        size = {"width": viewport.width, "height": viewport.height} if viewport else self._usual_size
        if size != self.page.viewport_size:
            async with self.responding():
                await self.page.set_viewport_size(size)  # type: ignore[arg-type]

    async def open(self, url: str, *, watch_for: str | None = None) -> None:
        """Load a page. A navigation that the guard stops, or that turns into a download, is no error here."""
        visit, state = self.visit, self.window.identity.state
        assert visit is not None
        if self._lingers and "#" in url:  # That might only scroll the page that is there.
            await self._go_blank()
        if watch_for:
            self._watcher = await self._run_early(call("watch", [watch_for, TEXT_SEEN]))
        items = state.session_storage
        restorer = await self._run_early(call("restore", [state.session_origin, items])) if items else None
        try:
            await self.page.goto(url, wait_until="domcontentloaded")
        except WaitedInVain:
            if self.status is None:
                self.crashed = True  # Its navigation is still under way.
                raise TimedOut(f"the page did not load within {self.timeout_seconds:g} s") from None
        except Error as error:
            if visit.trouble:
                raise visit.trouble from None
            if not self._is_explained(error, visit):
                raise navigation_failure(error, url) from None
        if self._lingers and self.status is None:
            await self._go_blank()  # No document came, and the old one must not be judged in its place.
        self._lingers = False
        if restorer:  # Or a page that logs out would be logged in again.
            async with self.responding():
                await self.cdp.send("Page.removeScriptToEvaluateOnNewDocument", restorer)
        await asyncio.sleep(self.window.target.profile.defaults.settle_ms / 1000)

    def _is_explained(self, error: Error, visit: Visit) -> bool:
        documents = [each for each in visit.exchanges if each.main]
        if "ERR_HTTP_RESPONSE_CODE_FAILURE" in str(error) or "ERR_INVALID_AUTH_CREDENTIALS" in str(error):
            self.status = documents[-1].status if documents else None  # An error status without a body.
            return True
        harmless = ("ERR_ABORTED", "Download is starting", "interrupted by another navigation")
        return any(each in str(error) for each in harmless) or any(stop.main for stop in visit.stops)

    async def _run_early(self, source: str) -> dict[str, str]:
        """Have it run in each new document, before the page's own scripts."""
        await self.cdp.send("Page.enable")
        return await self.cdp.send("Page.addScriptToEvaluateOnNewDocument", {"source": source})

    async def evaluate(self, name: str, argument: object = None) -> Any:
        """Call one of our scripts in the page."""
        return await self.run(call(name, argument))

    async def run(self, expression: str) -> Any:
        """The expression's value, or None while the page is between two documents."""
        try:
            async with self.responding():
                answer = await self.cdp.send("Runtime.evaluate", {"expression": expression, "returnByValue": True})
        except Error as error:
            if is_gone(error):
                raise
            return None
        return None if "exceptionDetails" in answer else answer["result"].get("value")

    @asynccontextmanager
    async def responding(self) -> AsyncIterator[None]:
        """For calls that have no timeout of their own: a page whose script never ends would hold them for ever."""
        self.check_alive()
        try:
            async with asyncio.timeout(self.timeout_seconds):
                yield
        except TimeoutError:
            self.check_alive()
            self.crashed = True  # It is of no further use.
            raise TimedOut(f"the page has not responded for {self.timeout_seconds:g} s") from None

    def check_alive(self) -> None:
        if self.crashed or self.page.is_closed() or not self.window.running.alive:
            raise Blocked(CRASHED)

    @property
    def network_quiet_seconds(self) -> float:
        """For how long no request has been open. One that an intercept will never answer does not count."""
        return self.events.quiet_seconds

    async def settle(self, quiet_seconds: float = SETTLED_SECONDS, timeout_seconds: float | None = None) -> bool:
        """Wait until no request has been open and the DOM has not changed for that long. False if it never rests."""
        deadline = time.monotonic() + (timeout_seconds or self.timeout_seconds)
        while True:
            quiet_before = self.network_quiet_seconds
            still = (await self.evaluate("stillness") or 0) / 1000
            missing = quiet_seconds - min(still, quiet_before, self.network_quiet_seconds)
            if missing <= 0 or time.monotonic() >= deadline:
                return missing <= 0
            await asyncio.sleep(min(max(missing, 0.01), 0.1))

    async def finish_mutations(self) -> None:
        """Await those in flight, and allow no further one."""
        deadline = time.monotonic() + self.timeout_seconds
        while self.visit and self.visit.mutations_in_flight and time.monotonic() < deadline:
            self.check_alive()
            await asyncio.sleep(0.01)
        if self.visit:
            self.visit.permit = Permit()

    def is_leftover(self, paused: PausedRequest) -> bool:
        """Whether it comes from the page before, which can send as it is unloaded, and be late."""
        referrer = paused.headers.get("referer", "")
        if paused.method == "GET" or referrer != self._left or referrer == self.page.url.partition("#")[0]:
            return False
        return not (self.visit and self.visit.has_loaded(referrer))

    async def blank(self) -> bool:
        """End the page's scripts and forget it. False if the tab cannot be used again."""
        self.awaits_document, self._left = True, self.page.url.partition("#")[0]
        try:
            async with asyncio.timeout(_BLANK_SECONDS):
                self.check_alive()
                for popup in self.events.popups:
                    await popup.close()
                if self._watcher:
                    await self.cdp.send("Page.removeScriptToEvaluateOnNewDocument", self._watcher)
                self._lingers = await self.evaluate("forget") is True and not self.events.any_open
                if not self._lingers:  # Going blank costs as much as loading a small page.
                    await self._go_blank()
        except Exception:
            return False
        self.events.forget()
        self._watcher, self.status = None, None
        self.awaits_document = True
        return True

    async def _go_blank(self) -> None:
        self._lingers = False
        await self.page.goto("about:blank", wait_until="commit")

    async def close(self) -> None:
        for page in (*self.events.popups, self.page):
            with suppress(Exception):  # The browser may have gone.
                await page.close()
