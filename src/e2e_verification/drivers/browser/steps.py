"""Takes the steps of `do` in a page."""

import mimetypes
import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from playwright.async_api import Error, FilePayload, Locator
from playwright.async_api import TimeoutError as PlaywrightTimeout

from e2e_verification.documents.models.page_steps import PageStep
from e2e_verification.documents.values import Lookup, as_text, render, render_text
from e2e_verification.drivers.browser.failures import first_line, is_gone
from e2e_verification.drivers.browser.snapshot import selector_fault
from e2e_verification.drivers.browser.tab import POLL_SECONDS, UNDRAWN_SECONDS, Polling, Tab
from e2e_verification.drivers.clock import Stopwatch
from e2e_verification.drivers.errors import Blocked
from e2e_verification.expect.observation import Comparison

_ON_AN_ELEMENT = ("click", "fill", "select", "check", "hover", "upload", "wait_for")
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


def verb_and_selector(step: PageStep) -> tuple[str, str]:
    """Return a step's verb, and its selector as written, if it has one."""
    verb = next((verb for verb in _ON_AN_ELEMENT if getattr(step, verb) is not None), "press")
    return verb, (step.on if verb == "press" else getattr(step, verb)) or ""


def dialog_answers(steps: Sequence[PageStep]) -> list[str]:
    """Return the answers of the `dialog` steps, which may stand before or after the step that opens a dialog."""
    return [step.dialog for step in steps if step.dialog]


async def appears(tab: Tab, step: PageStep, lookup: Lookup) -> bool:
    """Return whether a step's element is there, or comes before the page has rested for a while without it."""
    selector = render_text(verb_and_selector(step)[1], lookup)
    if not selector:
        return True
    watch, polling = Stopwatch(), Polling(tab.timeout_seconds)
    while True:
        rested = watch.seconds >= UNDRAWN_SECONDS and await tab.settle(UNDRAWN_SECONDS, POLL_SECONDS)
        try:
            async with tab.responding():
                if await _locate(tab, step, selector, lookup).count():
                    return True
        except Error as error:  # Mostly a page that is between two documents.
            if is_gone(error):
                raise
            if fault := selector_fault(error, selector):
                raise fault from None
        if rested or not await polling.again():
            return False


async def take_step(tab: Tab, step: PageStep, lookup: Lookup, *, only_wait: bool = False) -> StepMiss | None:
    """Do it, or say what stood in the way. With `only_wait`, stop once its element is there."""
    verb, written = verb_and_selector(step)
    selector = render_text(written, lookup)
    if step.optional and not await appears(tab, step, lookup):
        if tab.visit:
            tab.visit.notes.append(f"the optional `{verb}` was left out, as {selector} did not appear")
        return None
    if tab.visit and not (only_wait or step.wait_for):
        tab.visit.has_acted = True
    try:
        if selector:
            element = _locate(tab, step, selector, lookup)
            await _in_the_targets_time(tab, partial(_act, element, "wait_for" if only_wait else verb, step, lookup))
        elif step.press:
            async with tab.responding():
                await tab.page.keyboard.press(render_text(step.press, lookup))
    except Error as error:
        if is_gone(error):
            raise
        if fault := selector_fault(error, selector):
            raise fault from None
        expected = f"`{verb}` works on {selector or step.press}"
        if not isinstance(error, PlaywrightTimeout):
            return StepMiss(False, expected, first_line(error))
        sign = next((each for each in _OBSTACLES if each in str(error)), "")  # Playwright says it in its log only.
        observed = f"{_OBSTACLES.get(sign, 'no such element is visible')} after {tab.timeout_seconds:g} s"
        return StepMiss(False, expected, observed, withheld=not sign or sign in _SIGNS_OF_WITHHOLDING)
    return None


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


async def _act(element: Locator, verb: str, step: PageStep, lookup: Lookup) -> None:
    match verb:
        case "click":
            await element.click()
        case "fill":
            await element.fill(as_text(render(step.value, lookup)))
        case "select":
            chosen = render(step.value, lookup)
            await element.select_option([as_text(each) for each in (chosen if isinstance(chosen, list) else [chosen])])
        case "check":
            await element.check()
        case "hover":
            await element.hover()
        case "press":
            await element.press(render_text(step.press or "", lookup))
        case "upload":
            path = step.source.locate(render_text(step.file or "", lookup))
            await element.set_input_files(file_to_upload(path))
        case _:
            await element.wait_for(state="attached")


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
