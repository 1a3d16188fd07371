"""A guarded page: navigating, knowing when it has settled, and being made ready for the next check."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files
from typing import Any, Self

import httpx
from playwright.async_api import CDPSession, Error, Page, Response

from e2e_verification.documents.models.page_steps import Viewport
from e2e_verification.drivers.browser.failures import BROWSER_GONE, is_gone, navigation_failure
from e2e_verification.drivers.browser.network.attribution import Owner
from e2e_verification.drivers.browser.network.context import RoleContext
from e2e_verification.drivers.browser.network.traffic import TEXT_SEEN, TabTraffic, leaves_the_page_as_it_is
from e2e_verification.drivers.browser.network.websockets import guard_socket, report_unguarded
from e2e_verification.drivers.browser.process import BrowserProcess, PageSlot, SlotUse
from e2e_verification.drivers.browser.visit import Exchange, Visit
from e2e_verification.drivers.clock import Stopwatch, task_clock
from e2e_verification.drivers.errors import Blocked, TimedOut
from e2e_verification.drivers.permit import Permit
from e2e_verification.drivers.urls import origin_of

SETTLED_SECONDS = 0.5
UNDRAWN_SECONDS = 2  # How long a page that shows next to nothing must rest before that is taken for all it shows.
POLL_SECONDS = 0.05
WAITING_SECONDS = 0.1  # A page that is left alone for this long does not count as working.
_BLANK_SECONDS = 3
_SLOW_LOOK_SECONDS = 0.05  # Then the machine is behind, and further pages would leave gaps in the watch of this one.


@cache
def script(name: str, package: str = "e2e_verification.drivers.browser") -> str:
    """Return a file of scripts/, each of which is one function expression."""
    return (files(package) / "scripts" / f"{name}.js").read_text("utf-8").strip().rstrip(";")


def call(name: str, argument: object = None) -> str:
    """Return an expression that calls one of our scripts."""
    return f"({script(name)}\n)({json.dumps(argument)})"


class Polling:
    """Paces a loop that waits for something, up to a deadline."""

    def __init__(self, seconds: float, sleep: Callable[[float], Awaitable[None]] = asyncio.sleep) -> None:
        self._watch, self._seconds, self._sleep = Stopwatch(), seconds, sleep

    @property
    def is_over(self) -> bool:
        return self._watch.seconds >= self._seconds

    @property
    def left(self) -> float:
        """The seconds until the deadline."""
        return self._seconds - self._watch.seconds

    async def again(self, pause_seconds: float = POLL_SECONDS) -> bool:
        """Pause and return True, or return False at once if the time is up."""
        if self.is_over:
            return False
        await self._sleep(pause_seconds)
        return True


@dataclass
class _Popup:
    """A further tab that the page has opened."""

    page: Page
    cdp: CDPSession
    status: int | None = None

    def note(self, response: Response) -> None:
        if response.request.is_navigation_request() and response.frame is self.page.main_frame:
            self.status = self.status if leaves_the_page_as_it_is(response) else response.status


class Tab:
    """A Playwright page whose requests go out only during a visit, and only as that visit's permit allows."""

    def __init__(self, process: BrowserProcess, context: RoleContext, traffic: TabTraffic) -> None:
        self.context = context
        self.target = context.target
        self.traffic = traffic
        self._popup: _Popup | None = None  # Where the steps go on, after `tab: last`.
        self._history_start: int | None = None  # The id of an entry. Those before it are other checks' pages.
        self.crashed = False
        self.slot: PageSlot | None = None  # That of the check which works in it.
        self.timeout_seconds = self.target.timeout_seconds
        self._process = process
        self._usual_size = self.page.viewport_size
        self._lingers = False  # The page of an earlier check, which has no script, is still shown.
        self._early_scripts: list[dict[str, str]] = []  # They stay until the tab is blanked.
        self._reports_items = False
        self._last_look_seconds = 0.0
        self.session_storage: dict[str, dict[str, str]] | None = None  # By origin, in place of the starting state's.

    @classmethod
    async def open_in(cls, process: BrowserProcess, context: RoleContext) -> Self:
        """Open a blank tab, and make it known to the interceptor."""
        page = await context.playwright.new_page()
        cdp = await context.playwright.new_cdp_session(page)
        info = (await cdp.send("Target.getTargetInfo"))["targetInfo"]
        context.context_id = info["browserContextId"]
        tab = cls(process, context, TabTraffic(page, cdp, info["targetId"]))
        owner = Owner(context, tab.traffic)
        tab.traffic.listen(page, partial(report_unguarded, owner))
        await cdp.send("Target.setDiscoverTargets", {"discover": True, "filter": [{"type": "shared_worker"}]})
        page.on("crash", lambda _: setattr(tab, "crashed", True))
        await page.route_web_socket(lambda _: True, partial(guard_socket, owner))
        process.interceptor.owners.add_tab(context, tab.traffic)
        return tab

    @property
    def visit(self) -> Visit | None:
        return self.traffic.visit

    @property
    def status(self) -> int | None:
        return self._shown.status

    @property
    def page(self) -> Page:
        return self._shown.page

    @property
    def cdp(self) -> CDPSession:
        return self._shown.cdp

    @property
    def _shown(self) -> _Popup | TabTraffic:
        return self._popup if self._popup and not self._popup.page.is_closed() else self.traffic

    async def switch_to(self, page: Page) -> None:
        """Go on in the tab's own page, or in one of its popups."""
        self._popup = None
        if page is not self.traffic.page:
            await page.wait_for_load_state("domcontentloaded")
            popup = self._popup = _Popup(page, await self.context.playwright.new_cdp_session(page))
            page.on("response", popup.note)
            # Its first answer came before anyone could listen. A window that its opener writes into has had none.
            status = await self.run("performance.getEntriesByType('navigation')[0]?.responseStatus")
            popup.status = status or self.traffic.status
        await page.bring_to_front()

    def has_gone(self, error: Exception) -> bool:
        """Return whether an error means that the tab is lost, and not only that a popup has closed itself."""
        popup_closed = self._popup is not None and self._popup.page.is_closed() and not self.traffic.page.is_closed()
        return is_gone(error) and not popup_closed

    @property
    def application_exchanges(self) -> list[Exchange]:
        """The visit's requests that the application itself got."""
        sent = (each for each in self.visit.exchanges if not each.mocked) if self.visit else ()
        return [each for each in sent if origin_of(httpx.URL(each.url)) in self.target.guard.bases]

    def begin_visit(self, visit: Visit) -> Visit:
        """End the current visit, and let the page send what this one permits."""
        self.traffic.end_visit()
        self.traffic.visit = visit
        return visit

    async def resize(self, viewport: Viewport | None) -> None:
        """Give the window this size, or its usual one."""
        size = {"width": viewport.width, "height": viewport.height} if viewport else self._usual_size
        if size != self.page.viewport_size:
            async with self.responding():
                await self.page.set_viewport_size(size)  # type: ignore[arg-type]

    async def open(self, url: str, *, watch_for: str | None = None) -> None:
        """Load a page. A navigation that the guard stops, or that turns into a download, is no error here."""
        visit = self.visit
        assert visit is not None
        if self._lingers and "#" in url:  # That might only scroll the page that is there.
            await self._go_blank()
        if watch_for:
            self._early_scripts.append(await self._run_early(call("watch", [watch_for, TEXT_SEEN])))
        if watch_for or visit.keeps_streams:
            await self.traffic.keep_streams()
        restorers, self._history_start = await self._restore_storage(), None
        await self.navigate(partial(self.page.goto, url), url)
        if self._lingers and self.status is None:
            await self._go_blank()  # No document came, and the old one must not be judged in its place.
        self._lingers = False
        for restorer, origins in restorers:
            if self.context.origins_shown.isdisjoint(origin_of(httpx.URL(each)) for each in origins):
                self._early_scripts.append(restorer)
            else:  # Or a page that logs out would be logged in again.
                async with self.responding():
                    await self.cdp.send("Page.removeScriptToEvaluateOnNewDocument", restorer)
        await self.sleep(self.target.profile.defaults.settle_ms / 1000)

    async def navigate(self, load: Callable[..., Awaitable[object]], url: str) -> None:
        """Make one of Playwright's calls that load a page, which is expected to lead to `url`."""
        visit = self.visit
        assert visit is not None
        earlier = len(visit.exchanges)
        slow = asyncio.get_running_loop().call_later(2 * WAITING_SECONDS, self._note_if_unanswered, visit)
        try:
            async with task_clock().timeout(self.timeout_seconds):
                await load(wait_until="domcontentloaded", timeout=0)
        except TimeoutError:
            if self.status is None or any(each.main and not each.ended for each in visit.exchanges[earlier:]):
                self.crashed = True  # Its navigation is still under way.
                raise TimedOut(f"the page did not load within {self.timeout_seconds:g} s") from None
        except Error as error:
            if visit.error:
                raise visit.error from None
            if not self._is_explained(error, visit):
                raise navigation_failure(error, url) from None
        finally:
            slow.cancel()
            self._note(SlotUse.WORKING)

    async def note_history_start(self) -> None:
        """Take the page that is shown for the first that `back` can reach, unless that is known."""
        if self._history_start is None:
            with suppress(Error):
                async with self.responding():
                    history = await self.traffic.cdp.send("Page.getNavigationHistory")
                self._history_start = history["entries"][history["currentIndex"]]["id"]

    async def page_before(self) -> str | None:
        """Return the URL that `back` leads to; None at the first page."""
        async with self.responding():
            history = await self.cdp.send("Page.getNavigationHistory")
        start = (self._history_start or 0) if self._shown is self.traffic else 0
        earlier = history["entries"][: history["currentIndex"]]
        return earlier[-1]["url"] if earlier and earlier[-1]["id"] >= start else None

    async def _restore_storage(self) -> list[tuple[dict[str, str], Collection[str]]]:
        """Have the next page start with the role's stored items. Return each script with its origins."""
        context, state = self.context, self.context.identity.start.state
        first = {state.session_origin: state.session_storage} if state.session_storage else {}
        areas = {
            "sessionStorage": first if self.session_storage is None else self.session_storage,
            "localStorage": state.local_storage_by_origin if context.lacks_local_storage else {},
        }
        context.lacks_local_storage = False
        return [(await self._run_early(call("restore", area)), area[1]) for area in areas.items() if area[1]]

    async def report_stored_items(self) -> None:
        """Tell the starting state from now on what the tab's pages put into their storage."""
        if not self._reports_items:
            self._reports_items = True
            note = partial(self.context.identity.start.note_item, self.context.playwright)
            self.cdp.on("DOMStorage.domStorageItemAdded", note)
            self.cdp.on("DOMStorage.domStorageItemUpdated", note)
            await self.cdp.send("DOMStorage.enable")

    def _is_explained(self, error: Error, visit: Visit) -> bool:
        documents = [each for each in visit.exchanges if each.main]
        if "ERR_HTTP_RESPONSE_CODE_FAILURE" in str(error) or "ERR_INVALID_AUTH_CREDENTIALS" in str(error):
            self._shown.status = documents[-1].status if documents else None  # An error status without a body.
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
        """Return the expression's value, or None while the page is between two documents."""
        began = time.monotonic()
        try:
            async with self.responding():
                answer = await self.cdp.send("Runtime.evaluate", {"expression": expression, "returnByValue": True})
        except Error as error:
            if self.has_gone(error):
                raise
            return None
        self._last_look_seconds = time.monotonic() - began
        return None if "exceptionDetails" in answer else answer["result"].get("value")

    @asynccontextmanager
    async def responding(self) -> AsyncIterator[None]:
        """Give a timeout to calls that have none, which a page whose script never ends would hold for ever."""
        self.check_alive()
        try:
            async with task_clock().timeout(self.timeout_seconds):
                yield
        except TimeoutError:
            self.check_alive()
            self.crashed = True  # It is of no further use.
            raise TimedOut(f"the page has not responded for {self.timeout_seconds:g} s") from None

    def check_alive(self) -> None:
        """Raise Blocked if the page or the browser has gone."""
        if self.crashed or self.page.is_closed() or not self._process.alive:
            raise Blocked(BROWSER_GONE)

    @property
    def network_quiet_seconds(self) -> float:
        """For how long no request has been open. One that an intercept will never answer does not count."""
        return self.traffic.quiet_seconds

    async def sleep(self, seconds: float) -> None:
        """Leave the page to itself. If that is for long enough, another page may work meanwhile."""
        if seconds >= WAITING_SECONDS and self._last_look_seconds < _SLOW_LOOK_SECONDS:
            self._note(SlotUse.RESTING if self.network_quiet_seconds else SlotUse.AWAITING_THE_TARGET)
        try:
            await asyncio.sleep(seconds)
        finally:
            self._note(SlotUse.WORKING)

    def _note(self, activity: SlotUse) -> None:
        if self.slot:
            self.slot.note(activity)

    def _note_if_unanswered(self, visit: Visit) -> None:
        if any(each.status is None and not each.ended for each in visit.exchanges):
            self._note(SlotUse.AWAITING_THE_TARGET)

    async def settle(self, quiet_seconds: float = SETTLED_SECONDS, timeout_seconds: float | None = None) -> bool:
        """Wait until no request has been open and the DOM has not changed for that long. False if it never rests."""
        polling = Polling(timeout_seconds or self.timeout_seconds, self.sleep)
        while True:
            quiet_before = self.network_quiet_seconds
            still = (await self.evaluate("stillness") or 0) / 1000
            missing = quiet_seconds - min(still, quiet_before, self.network_quiet_seconds)
            if missing <= 0 or not await polling.again(min(max(missing, 0.01), WAITING_SECONDS)):
                return missing <= 0

    async def finish_mutations(self) -> None:
        """Await the mutations in flight, and allow no further one."""
        polling = Polling(self.timeout_seconds)
        while self.visit and self.visit.mutations_in_flight and not polling.is_over:
            self.check_alive()
            await polling.again(0.01)
        if self.visit:
            self.visit.permit = Permit()

    async def blank(self, *, keep_storage: bool = False) -> bool:
        """End the page's scripts and forget it. False if the tab cannot be used again."""
        self._popup = None
        self.traffic.leave_page()
        try:
            async with asyncio.timeout(_BLANK_SECONDS):
                self.check_alive()
                for popup in self.traffic.popups:
                    await popup.close()
                while self._early_scripts:
                    await self.cdp.send("Page.removeScriptToEvaluateOnNewDocument", self._early_scripts.pop())
                self._lingers = await self.evaluate("forget", keep_storage) is True and not self.traffic.any_open
                if not self._lingers:  # Going blank costs as much as loading a small page.
                    await self._go_blank()
        except Exception:
            return False
        self.traffic.forget()
        return True

    async def _go_blank(self) -> None:
        self._lingers = False
        await self.page.goto("about:blank", wait_until="commit")

    async def close(self) -> None:
        """Close the tab. The interceptor goes on knowing it, so its last requests are not taken for another's."""
        self.context.tabs.remove(self.traffic)
        for page in (*self.traffic.popups, self.traffic.page):
            with suppress(Exception):  # The browser may have gone.
                await page.close()
