"""Follows a person in a guarded tab, and adds what they do to a recording."""

import asyncio
import json
import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import pairwise, takewhile
from typing import Any, Literal

from playwright.async_api import CDPSession, Error, Frame, Page
from pydantic import BaseModel, FiniteFloat, ValidationError

from e2e_verification.drivers.browser.selectors.checking import names_only
from e2e_verification.drivers.browser.tab import Polling, Tab, script
from e2e_verification.drivers.browser.visit import Exchange
from e2e_verification.recording.recorded import PageShown, RecordedStep, Recording
from e2e_verification.recording.visit import RecordingVisit

_BINDING = "e2eVerifyRecord"
_OWN = f"window[Symbol.for('{_BINDING}')]"
_SHORTEST_HINT = 3
_TICK_SECONDS = 0.1
_Verb = Literal[
    "", "click", "dblclick", "right_click", "fill", "select", "check", "uncheck", "hover", "drag", "upload", "press"
]


class _Message(BaseModel):
    """What listen.js sends."""

    kind: Literal["page", "step", "correction", "pointed", "history", "loaded"]
    url: str
    sent_at: FiniteFloat  # In seconds, by the browser's clock.
    text: str = ""
    values: tuple[str, ...] = ()
    headings: tuple[str, ...] = ()
    verb: _Verb = ""
    value: str | list[str] = ""
    element: str = ""
    selectors: list[str] = []
    to: list[str] = []
    is_field: bool = False
    is_secret: bool = False
    input_type: str = ""
    labels: list[str] = []


class Recorder:
    """Turns the events of a tab and of its popups into steps."""

    def __init__(self, tab: Tab, visit: RecordingVisit, url: str) -> None:
        self._tab, self._visit, self._url = tab, visit, url
        self._recording = Recording([RecordedStep("open", PageShown(url), url)], visit.mocks)
        self._page = tab.page  # In which the last step was taken.
        self._shown: dict[Page, PageShown] = {}
        self._assigned = 0  # How many of the visit's exchanges belong to a step by now.
        self._led_by_the_page: set[Page] = set()  # Their next navigation is none of the person's.
        self._told: set[int] = set()
        self._clock_offset = math.inf  # From the browser's clock to monotonic time, going by the fastest message.

    @property
    def steps(self) -> list[RecordedStep]:
        """The steps so far. The newest exchanges are in none yet, since their step may still be on its way."""
        return self._recording.steps

    @property
    def recording(self) -> Recording:
        """All that has been done so far, with the newest exchanges in the last step."""
        self._assign_exchanges()
        return self._recording

    def _assign_exchanges(self, until: float = math.inf) -> None:
        """Give the last step the new exchanges that began before a moment in monotonic time."""
        new = self._visit.exchanges[self._assigned :]
        earlier = list(takewhile(lambda each: each.entry is None or each.entry.began < until, new))
        self._recording.steps[-1].exchanges += earlier
        self._assigned += len(earlier)

    async def open(self) -> None:
        """Load the first page, and begin to listen."""
        context = self._tab.context.playwright
        await context.expose_binding(_BINDING, self._on_message)
        listen = script("listen", __package__ or "")
        await context.add_init_script(f"({listen}\n)({json.dumps(_BINDING)}, {script('selectors')})")
        await self._tab.open(self._url)
        await self._follow(self._page, self._tab.cdp)

    async def run(self, interrupted: asyncio.Event, tell: Callable[[Exchange], None]) -> None:
        """Return when the window is closed, or at Ctrl-C. `tell` gets each mutation once it has its answer."""
        while not (interrupted.is_set() or self._tab.traffic.page.is_closed() or self._tab.crashed):
            await asyncio.sleep(_TICK_SECONDS)
            self._tell_of_mutations(tell)

    async def finish(self, tell: Callable[[Exchange], None]) -> None:
        """Allow no further mutation, and await those in flight."""
        self._visit.end_acting()
        polling = Polling(self._tab.timeout_seconds)
        while self._visit.mutations_in_flight and await polling.again():
            pass
        self._tell_of_mutations(tell)

    def _tell_of_mutations(self, tell: Callable[[Exchange], None]) -> None:
        for exchange in self._visit.exchanges:
            if (exchange.ticket or exchange.mocked) and exchange.ended and id(exchange) not in self._told:
                self._told.add(id(exchange))
                tell(exchange)

    async def _follow(self, page: Page, cdp: CDPSession) -> None:
        frame_id = (await cdp.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        page.on("popup", self._on_popup)
        page.on("download", lambda _: setattr(self.steps[-1], "downloads", True))
        cdp.on("Page.javascriptDialogOpening", partial(self._on_dialog, cdp))
        cdp.on("Page.frameRequestedNavigation", partial(self._on_request_to_navigate, page, frame_id))
        cdp.on("Page.frameStartedNavigating", partial(self._on_navigation, page, cdp, frame_id))
        await cdp.send("Page.enable")

    async def _on_popup(self, popup: Page) -> None:
        self._assign_exchanges()
        self._go_on_in(popup)
        with suppress(Error):  # It has closed again.
            await self._follow(popup, await self._tab.context.playwright.new_cdp_session(popup))

    def _on_dialog(self, cdp: CDPSession, opening: dict[str, Any]) -> None:
        def note(closing: dict[str, Any]) -> None:
            self.steps[-1].dialogs.append("accept" if closing["result"] else "dismiss")
            if closing.get("userInput"):
                self._remark("what was typed into a prompt is not recorded; the replay accepts it empty")

        if opening["type"] != "beforeunload":
            cdp.once("Page.javascriptDialogClosed", note)

    def _on_request_to_navigate(self, page: Page, frame_id: str, event: dict[str, Any]) -> None:
        if event["frameId"] == frame_id and event["disposition"] == "currentTab":
            self._led_by_the_page.add(page)

    async def _on_navigation(self, page: Page, cdp: CDPSession, frame_id: str, event: dict[str, Any]) -> None:
        kind, url = event["navigationType"], event["url"]
        if event["frameId"] != frame_id:
            return
        if page in self._led_by_the_page or not url.startswith("http"):
            self._led_by_the_page.discard(page)
            return
        left = page.url
        step = self._add(page, "reload" if kind.startswith("reload") else "goto", value=url)
        self._visit.is_going_back = kind.startswith(("reload", "history"))
        if kind.startswith("history"):
            with suppress(Error):
                urls = [each["url"] for each in (await cdp.send("Page.getNavigationHistory"))["entries"]]
                step.verb = "back" if (url, left) in pairwise(urls) else step.verb

    async def _on_message(self, source: dict[str, Any], sent: object) -> None:
        page, frame = source["page"], source["frame"]
        try:
            message = _Message.model_validate(sent)
        except ValidationError:  # The page's own scripts can call the binding too.
            return
        self._clock_offset = min(self._clock_offset, time.monotonic() - message.sent_at)
        with suppress(Error):  # The page has gone on.
            match message.kind:
                case "page":
                    self._shown[page] = PageShown(message.url, message.text, message.values, message.headings)
                    if page is self._page:
                        self._recording.steps[-1].after = self._shown[page]
                case "step":
                    await self._on_step(page, frame, message)
                case "correction" if page is self._page:
                    self.recording.correct(message.verb, message.to)
                case "pointed":
                    await _check_selectors(frame, message.selectors)
                case "history":
                    self._led_by_the_page.add(page)
                case "loaded":
                    await self._hint(frame)

    async def _on_step(self, page: Page, frame: Frame, message: _Message) -> None:
        if page not in (self._tab.traffic.page, *self._tab.traffic.popups):
            self._remark("nothing is recorded in a tab that the page itself has not opened")
            return
        self._visit.is_going_back = False
        self._led_by_the_page.discard(page)
        step = self._add(page, **message.model_dump(exclude={"kind", "url", "text", "values", "headings"}))
        if frame.parent_frame:
            if frame.parent_frame.parent_frame:
                self._remark("a step in a frame within a frame cannot be replayed")
            step.frame = ["iframe"]  # In case the frame goes before it has answered.
            step.frame = await (await frame.frame_element()).evaluate(f"(frame) => {_OWN}.selectorsOf(frame)")
        if step.text:
            await self._hint(frame)

    def _add(self, page: Page, verb: str, sent_at: float = math.inf, **keys: Any) -> RecordedStep:
        # A request travels by another way than the message about the step that caused it, and may arrive first.
        self._assign_exchanges(until=sent_at + self._clock_offset)
        self._go_on_in(page)
        self._visit.begin_acting()
        step = RecordedStep(verb, self._shown.get(page) or PageShown(page.url), **keys)
        self._recording.add(step)
        return step

    def _go_on_in(self, page: Page) -> None:
        if page is not self._page:
            self._page, is_first = page, page is self._tab.traffic.page
            newest = next((each for each in reversed(self._tab.traffic.popups) if not each.is_closed()), page)
            if not (is_first or page is newest):
                self._remark("a replay can go on only in the first tab and in the newest")
            shown = self._shown.get(page) or PageShown(page.url)
            self._recording.add(RecordedStep("tab", shown, "first" if is_first else "last"))

    async def _hint(self, frame: Frame) -> None:
        """Tell the page's listener what has been typed, by which it knows the row of a new object."""
        steps = self._recording.steps
        typed = [step.text for step in steps if len(step.text) >= _SHORTEST_HINT and not step.is_secret]
        await frame.evaluate(f"(typed) => void ({_OWN}.typed = typed)", typed)

    def _remark(self, text: str) -> None:
        if text not in self._recording.remarks:
            self._recording.remarks.append(text)


async def _check_selectors(frame: Frame, selectors: list[str]) -> None:
    """Have Playwright check the selectors of what is pointed at. At the click there is no time for that."""
    element = (await frame.evaluate_handle(f"{_OWN}.pointedAt")).as_element()
    for selector in selectors[:-1]:
        if element is None or await names_only(frame, selector, element):
            return
        # Unless the page has changed meanwhile, our script and Playwright disagree.
        await element.evaluate(
            f"(element, selector) => element.isConnected && {_OWN}.selectorsOf(element).includes(selector)"
            f" && void {_OWN}.refuted.add(selector)",
            selector,
        )
