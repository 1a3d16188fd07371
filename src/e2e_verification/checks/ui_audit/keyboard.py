"""The Tab walk: can a person at the keyboard reach the controls, and see where they are?"""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field

from playwright.async_api import Frame, Page

from e2e_verification.checks.ui_audit.axe import has_document
from e2e_verification.checks.ui_audit.readiness import SCRIPTS
from e2e_verification.documents.values import Json
from e2e_verification.drivers.browser.tab import POLL_SECONDS, script

MOST_PRESSES = 100
_WAIT_SECONDS = {"crossing": 1, "smooth scrolling": 1, "an indicator that a script draws": 0.2}
_MOST_TIMEOUTS = 12  # Of each kind. In a trap every wait is, and the walk would outlast its time.
_NAMES_SAID = 5
_IN_THE_PAGE = "window[Symbol.for('e2e-verify.focus')]"
_MEANINGS = {
    "positive-tabindex": "a tabindex above 0 breaks the order of the page",
    "focus-not-visible-in-viewport": "the focus is on something that cannot be seen",
    "focus-visible-selector-missing": "the focused element does not match :focus-visible",
    "focus-indicator-not-detected": "nothing changes its look when it has the focus",
    "tab-limit-reached": f"{MOST_PRESSES} presses of Tab do not get through the page, and end at",
}


@dataclass(frozen=True)
class _FocusStop:
    """An element at which the Tab key stops."""

    frame: Frame
    number: int
    name: str = field(compare=False)
    is_frame: bool = field(compare=False)
    in_view: bool = field(compare=False)
    focus_visible: bool = field(compare=False)
    indicator: bool = field(compare=False)

    def issues(self) -> Iterator[str]:
        if not self.in_view:
            yield "focus-not-visible-in-viewport"
        if not (self.focus_visible or self.is_frame):
            yield "focus-visible-selector-missing"
        if self.in_view and not (self.indicator or self.is_frame):
            yield "focus-indicator-not-detected"


@dataclass
class TabWalk:
    """The order in which the Tab key goes through a page, and what is wrong on the way."""

    order: list[str] = field(default_factory=list)
    issues: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    @property
    def measured(self) -> Json:
        return {"order": [*self.order], "issues": {issue: [*names] for issue, names in self.issues.items()}}

    def concerns(self) -> Iterator[str]:
        """Yield each kind of issue in words."""
        for issue, names in self.issues.items():
            distinct = list(dict.fromkeys(names))
            more = f" ({len(names)} in all)" if len(names) > len(distinct[:_NAMES_SAID]) else ""
            yield f"{issue}: {_MEANINGS[issue]}: {', '.join(distinct[:_NAMES_SAID])}{more}"


async def walk_by_tab(page: Page, take_screenshot: Callable[[], Awaitable[None]]) -> TabWalk:
    """Press Tab through the page, with a screenshot at the first stop and at the first that has an issue."""
    walk, troubled = TabWalk(), False
    # The page comes last, so that it is left with the focus.
    for frame in filter(has_document, reversed(page.frames)):
        for name in await frame.evaluate(script("focus", SCRIPTS)):
            walk.issues["positive-tabindex"].append(name)
    met: list[_FocusStop] = []
    follower, nowhere = _FocusTracker(page), False
    for _ in range(MOST_PRESSES):
        await page.keyboard.press("Tab")
        stop, was_nowhere = await follower.once_arrived(), nowhere
        # The focus is nowhere past the page's end, but also when a menu that held it closes; the next press tells.
        # Staying there is an end, and so is coming round to the start, unless that leaves the rest of the page out.
        nowhere = stop is None
        at_the_start = stop in met[:1]
        seems_over = (was_nowhere and (nowhere or stop in met)) or (len(met) > 1 and at_the_start)
        if (was_nowhere and at_the_start) or (seems_over and not await _has_more_ahead(page)):
            break
        if stop is None or stop in met:
            continue
        met.append(stop)
        issues = list(stop.issues())
        for issue in issues:
            walk.issues[issue].append(stop.name)
        if len(met) == 1 or (issues and not troubled):
            await take_screenshot()
        troubled = troubled or bool(issues)
    else:
        if not nowhere or await _has_more_ahead(page):
            walk.issues["tab-limit-reached"].append(met[-1].name if met else "body")
    if not met:
        await take_screenshot()
    walk.order = [stop.name for stop in met]
    return walk


async def _has_more_ahead(page: Page) -> bool:
    return bool(await page.evaluate(f"{_IN_THE_PAGE}.hasMoreAhead()"))


@dataclass
class _FocusTracker:
    """Waits after each press until the focus has arrived."""

    page: Page
    before: _FocusStop | None = None
    timeouts: Counter[str] = field(default_factory=Counter)

    async def once_arrived(self) -> _FocusStop | None:
        began = time.monotonic()
        while (awaited := self._awaited(stop := await _focused(self.page.main_frame))) is not None:
            if time.monotonic() - began >= _WAIT_SECONDS[awaited] or self.timeouts[awaited] >= _MOST_TIMEOUTS:
                self.timeouts[awaited] += 1
                break
            await asyncio.sleep(POLL_SECONDS)
        self.before = stop
        return stop

    def _awaited(self, stop: _FocusStop | None) -> str | None:
        # On its way to a frame in another process, the focus is nowhere, on the frame, or still where it was.
        if len(self.page.frames) > 1 and (stop is None or stop.is_frame or stop == self.before):
            return "crossing"
        if stop and not stop.in_view:
            return "smooth scrolling"
        return "an indicator that a script draws" if stop and not stop.indicator else None


async def _focused(frame: Frame) -> _FocusStop | None:
    # In the page itself the question must fail if the document was replaced; a frame may have loaded meanwhile.
    found = await frame.evaluate(f"{_IN_THE_PAGE}{'?' if frame.parent_frame else ''}.stop()")
    stop = _FocusStop(frame, **found) if found else None
    if stop and stop.is_frame:
        element = (await frame.evaluate_handle(f"{_IN_THE_PAGE}.active()")).as_element()
        inner = await element.content_frame() if element else None
        return (await _focused(inner) if inner and has_document(inner) else None) or stop
    return stop
