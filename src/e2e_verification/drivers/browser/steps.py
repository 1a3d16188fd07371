"""Takes the steps of `do` in a page."""

import mimetypes
import os
import sys
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from playwright.async_api import Error, FilePayload, Locator, Page
from playwright.async_api import TimeoutError as PlaywrightTimeout

from e2e_verification.documents.models.expectations import CheckStep
from e2e_verification.documents.models.page_steps import PageStep
from e2e_verification.documents.values import Lookup, as_text, render, render_text
from e2e_verification.drivers.browser.failures import first_line, is_gone
from e2e_verification.drivers.browser.snapshot import PageSnapshot, selector_fault, take_snapshot
from e2e_verification.drivers.browser.tab import (
    POLL_SECONDS,
    SETTLED_SECONDS,
    UNDRAWN_SECONDS,
    WAITING_SECONDS,
    Polling,
    Tab,
)
from e2e_verification.drivers.browser.waiting import (
    ExpectationWaiter,
    is_finished,
    is_logged_out,
    lack_of_content,
    rest_before_giving_up,
)
from e2e_verification.drivers.clock import Stopwatch
from e2e_verification.drivers.errors import Blocked, Stopped
from e2e_verification.drivers.http.build import build_url
from e2e_verification.drivers.variables import VariableScope
from e2e_verification.expect.observation import Comparison, misses

_NOT_THERE = "no such element is visible"
_TO_THE_END = "Meta+ArrowDown" if sys.platform == "darwin" else "Control+End"
_SLOW_POLL_SECONDS = 0.2
_DRAG_MOVES = 5  # A page that follows the pointer needs more than one move to take it for a drag.
_OBSTACLES = {
    "intercepts pointer events": "another element covers it",
    "not enabled": "it is disabled",
    "not editable": "it is read-only",
    "not stable": "it keeps moving",
    "did not find some options": "it has no such option",
    "navigations to finish": "the page that it leads to does not load",
}
_SIGNS_OF_WITHHOLDING = ("not enabled", "not editable", "did not find some options")
_SCRIPTS_QUIET_SECONDS, _SCRIPTS_MOST_SECONDS = 0.05, 2


@dataclass(frozen=True, slots=True)
class StepMiss(Comparison):
    """A step that could not be taken."""

    withheld: bool = False  # The page does not offer it, as opposed to something being in the way.
    unmatched: Sequence[str] = field(default=(), compare=False)  # Its selectors that match nothing.


_IN_MEMORY_BYTES = 20_000_000
_OFFICE = "application/vnd.openxmlformats-officedocument"
# Chromium knows these on any system; Python only where the system lists them.
_KINDS = {
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".webp": "image/webp",
}


async def await_scripts(tab: Tab) -> None:
    """Wait briefly for the page's scripts. They bind its controls, and their first requests are no answer to a step."""
    await tab.settle(_SCRIPTS_QUIET_SECONDS, _SCRIPTS_MOST_SECONDS)


def describe_step(step: PageStep, lookup: Lookup) -> str:
    """Return a step in a few words. What it enters is left out, since that may be a secret."""
    words = [step.verb, step.press, step.goto, step.tab, step.on and "on", step.selector, step.to and f"to {step.to}"]
    if isinstance(step, CheckStep) and step.expect:
        words.append(", ".join(sorted(step.expect.written())))
    return render_text(" ".join(filter(None, words)), lookup)


def dialog_answers(steps: Sequence[PageStep]) -> list[str]:
    """Return the answers of the `dialog` steps, which may stand before or after the step that opens a dialog."""
    return [step.dialog for step in steps if step.dialog]


async def appears(tab: Tab, step: PageStep, lookup: Lookup) -> bool:
    """Return whether a step's element is there, or comes before the page has rested for a while without it."""
    selector = render_text(step.selector, lookup)
    if not selector:
        return True
    watch, polling = Stopwatch(), Polling(tab.timeout_seconds, tab.sleep)
    while True:
        rested = watch.seconds >= UNDRAWN_SECONDS and await tab.settle(UNDRAWN_SECONDS, POLL_SECONDS)
        if await _count(tab, _locate(tab, step, selector, lookup), selector):
            return True
        if rested or not await polling.again(WAITING_SECONDS if watch.seconds > SETTLED_SECONDS else POLL_SECONDS):
            return False


async def take_step(
    tab: Tab,
    step: PageStep,
    scope: VariableScope,
    *,
    only_wait: bool = False,
    gives_up_early: bool = False,
    since: int = 0,
) -> StepMiss | None:
    """Do it, or say what stood in the way. With `only_wait`, stop once its element is there.

    With `gives_up_early`, a missing element is not awaited in a page that is finished.
    An `expect` step sees the visit's requests from number `since` on.
    """
    if isinstance(step, CheckStep) and step.expect:
        return await _expect(ExpectationWaiter(tab, step.expect, scope, since=since, gives_up_early=gives_up_early))
    verb, selector = step.verb, render_text(step.selector, scope)
    if step.optional and not await appears(tab, step, scope):
        if tab.visit:
            tab.visit.left_out.append(selector)
            tab.visit.notes.append(f"the optional `{verb}` was left out, as {selector} did not appear")
        return None
    await tab.note_history_start()
    expected = f"`{verb}` works on {selector or step.press or 'the page'}"
    if gives_up_early and not step.wait_for:
        for each in filter(None, (selector, render_text(step.to or "", scope))):
            if absence := await _absence(tab, step, each, scope):
                return StepMiss(False, expected, absence, withheld=each == selector, unmatched=[each])
    if tab.visit and not (only_wait or step.wait_for):
        tab.visit.has_acted = True
    try:
        if not selector:
            obstacle = await _act_on_the_tab(tab, step, scope)
            return StepMiss(False, expected, obstacle) if obstacle else None
        await _in_the_targets_time(tab, partial(_act, tab, "wait_for" if only_wait else verb, step, scope))
    except Error as error:
        if tab.has_gone(error):
            raise
        if is_gone(error):  # The step has closed its popup.
            return None
        return _miss_of(error, tab, expected, selector)
    return None


def _miss_of(error: Error, tab: Tab, expected: str, selector: str) -> StepMiss:
    if fault := selector_fault(error, selector):
        raise fault from None
    if not isinstance(error, PlaywrightTimeout):
        return StepMiss(False, expected, first_line(error))
    sign = next((each for each in _OBSTACLES if each in str(error)), "")  # Playwright says it in its log only.
    observed = f"{_OBSTACLES.get(sign, _NOT_THERE)} after {tab.timeout_seconds:g} s"
    withheld = not sign or sign in _SIGNS_OF_WITHHOLDING
    return StepMiss(False, expected, observed, withheld=withheld, unmatched=[] if sign else [selector])


async def _expect(waiter: ExpectationWaiter) -> StepMiss | None:
    waiter.acted_at = time.monotonic()

    def is_no_page_to_judge(snapshot: PageSnapshot) -> list[Comparison]:
        if is_logged_out(waiter.tab, snapshot) and waiter.expect.path is None:
            return [Comparison(False, "a page other than the login page", "the login page")]
        return lack_of_content(snapshot)

    if not waiter.kinds_of_claim()[0]:  # Then it would hold of any page that is not the one that was meant.
        waiter.further = is_no_page_to_judge
    judged = await waiter.wait()
    if judged.holds:
        return None
    failed = misses(judged.comparisons)
    miss, forbidden = failed[0], any(each.forbidden for each in failed)
    return StepMiss(
        False, miss.expected, miss.observed, miss.quoted, miss.unproven, forbidden, unmatched=judged.unmatched
    )


async def _absence(tab: Tab, step: PageStep, selector: str, lookup: Lookup) -> str:
    """Wait for an element. If it does not come, say so."""
    watch, polling = Stopwatch(), Polling(tab.timeout_seconds, tab.sleep)
    subject = _NOT_THERE if selector == render_text(step.selector, lookup) else f"{selector} is not visible"
    while True:
        is_due = watch.seconds >= rest_before_giving_up(tab)
        finished = is_due and await is_finished(tab, await take_snapshot(tab), polling.left)
        if await _count(tab, _locate(tab, step, selector, lookup), selector):
            return ""
        if finished:
            return f"{subject} on the settled page"
        if not await polling.again(_SLOW_POLL_SECONDS if watch.seconds > SETTLED_SECONDS else POLL_SECONDS):
            return f"{subject} after {tab.timeout_seconds:g} s"


async def _count(tab: Tab, element: Locator, selector: str) -> int:
    try:
        async with tab.responding():
            return await element.count()
    except Error as error:  # Mostly a page that is between two documents.
        if tab.has_gone(error):
            raise
        if fault := selector_fault(error, selector):
            raise fault from None
        return 0


async def _act_on_the_tab(tab: Tab, step: PageStep, lookup: Lookup) -> str:
    """Take a step that has no element, and say what stood in the way."""
    if step.press:
        async with tab.responding():
            await tab.page.keyboard.press(render_text(step.press, lookup))
    elif step.tab:
        page = tab.traffic.page if step.tab == "first" else await _newest_popup(tab)
        if page is None:
            return f"the page has opened no other tab after {tab.timeout_seconds:g} s"
        await tab.switch_to(page)
        await await_scripts(tab)
    elif step.goto or step.reload or step.back:
        await tab.settle(_SCRIPTS_QUIET_SECONDS * 2, _SCRIPTS_MOST_SECONDS)  # Leaving would cut a save short.
        if step.goto:
            url = str(build_url(step.goto, "web", {}, lookup))
            await tab.navigate(partial(tab.page.goto, url), url)
        elif known := (tab.page.url if step.reload else await tab.page_before()):
            await _load_again(tab, step, known)
        else:
            return "this is the check's first page"
        await await_scripts(tab)
    return ""


async def _load_again(tab: Tab, step: PageStep, url: str) -> None:
    visit = tab.visit
    assert visit is not None
    visit.is_going_back, earlier = True, len(visit.stops)
    try:
        await tab.navigate(tab.page.reload if step.reload else tab.page.go_back, url)
    finally:
        visit.is_going_back = False
        if any(stop.unpermitted and stop.url == url.partition("#")[0] for stop in visit.stops[earlier:]):
            await tab.finish_mutations()
            raise Stopped(f"the guard stopped `{step.verb}`, which would repeat the write that led there; use `goto`")


async def _newest_popup(tab: Tab) -> Page | None:
    polling = Polling(tab.timeout_seconds)
    while True:
        await tab.settle(_SCRIPTS_QUIET_SECONDS, _SCRIPTS_MOST_SECONDS)
        newest = next((each for each in reversed(tab.traffic.popups) if not each.is_closed()), None)
        # If the steps are in the newest one already, a newer one may be on its way.
        if newest and (newest is not tab.page or await tab.settle(UNDRAWN_SECONDS, POLL_SECONDS)):
            return newest
        if not await polling.again():
            return newest


async def _in_the_targets_time(tab: Tab, act: Callable[[], Awaitable[None]]) -> None:
    """Go on with a step if Playwright's timeout, which counts our time too, has come early. It never acts twice."""
    watch = Stopwatch()
    while True:
        try:
            return await act()
        except PlaywrightTimeout as error:
            log = str(error)
            if watch.seconds > tab.timeout_seconds * 0.75:
                raise
            if "navigations to finish" in log:
                await tab.settle(_SCRIPTS_QUIET_SECONDS)
                return None
            is_held_up = "locator resolved" not in log or any(each in log for each in _OBSTACLES)
            if "performing" in log or not is_held_up:
                raise


def _locate(tab: Tab, step: PageStep, selector: str, lookup: Lookup) -> Locator:
    scope = tab.page.locator(render_text(step.frame, lookup)).first.content_frame if step.frame else tab.page
    matches = scope.locator(selector)
    # File inputs are mostly hidden behind a button.
    return matches.first if step.upload else matches.filter(visible=True).first


async def _act(tab: Tab, verb: str, step: PageStep, lookup: Lookup) -> None:
    element = _locate(tab, step, render_text(step.selector, lookup), lookup)
    match verb:
        case "click" | "right_click":
            await element.click(button="left" if verb == "click" else "right")
        case "dblclick":
            await element.dblclick()
        case "type":
            await element.press(_TO_THE_END)  # A field that gets the focus has its caret at the start.
            await element.press_sequentially(as_text(render(step.value, lookup)))
        case "drag":
            await _drag(tab, element, _locate(tab, step, render_text(step.to or "", lookup), lookup))
        case "fill":
            await element.fill(as_text(render(step.value, lookup)))
        case "select":
            chosen = render(step.value, lookup)
            await element.select_option([as_text(each) for each in (chosen if isinstance(chosen, list) else [chosen])])
        case "check" | "uncheck":
            await element.set_checked(verb == "check")
        case "hover":
            await element.hover()
        case "press":
            await element.press(render_text(step.press or "", lookup))
        case "upload":
            path = step.source.locate(render_text(step.file or "", lookup))
            await element.set_input_files(file_to_upload(path))
        case _:
            await element.wait_for(state="attached")


async def _drag(tab: Tab, element: Locator, target: Locator) -> None:
    await target.wait_for()
    await element.hover()
    await tab.page.mouse.down()
    try:
        await target.scroll_into_view_if_needed()
        if box := await target.bounding_box():
            await tab.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=_DRAG_MOVES)
    finally:
        await tab.page.mouse.up()


def file_to_upload(path: Path) -> FilePayload | Path:
    """Return a file for Playwright, in memory if it is small.

    Only then does the interceptor see it, and send it just once.
    """
    if not (path.is_file() and os.access(path, os.R_OK)):
        raise Blocked(f"the upload {path} cannot be read")
    if path.stat().st_size > _IN_MEMORY_BYTES:
        return path
    kind, packing = mimetypes.guess_type(path.name)
    kind = f"application/{packing}" if packing else _KINDS.get(path.suffix.lower(), kind)  # A .csv.gz is no CSV.
    return FilePayload(name=path.name, mimeType=kind or "application/octet-stream", buffer=path.read_bytes())
