"""One look at a page: its address, its text, and what the selectors match in it and in its frames."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from playwright.async_api import Error, Frame

from e2e_verification.drivers.auth.login_forms import is_login_form, is_login_page
from e2e_verification.drivers.browser.failures import first_line
from e2e_verification.drivers.browser.tab import Tab, script
from e2e_verification.drivers.browser.visit import DATA_KINDS
from e2e_verification.drivers.clock import task_clock
from e2e_verification.drivers.errors import Blocked, TimedOut
from e2e_verification.drivers.views import Pane
from e2e_verification.expect.observation import Element

_BAD_SELECTOR = re.compile(r"while parsing|not a valid (selector|XPath)|Unknown engine|Malformed|Unknown attribute")


@dataclass
class PageSnapshot:
    """What a page showed at one moment. The defaults describe a page that is between two documents."""

    url: str = ""
    title: str = ""
    text: str = ""
    status: int | None = None
    elements: dict[str, Element] = field(default_factory=dict)
    loaded: bool = False
    blank: bool = False  # It shows no text, picture, frame or control.
    quiet_seconds: float = 0  # For how long no request has been open and the DOM has not changed.
    changes: int = 0  # Of the DOM, since the first look at this document.
    password_fields: int = 0
    login_form: bool = False
    asks_for_code: bool = False  # A one-time code.
    one_line: bool = False  # Its pane shows no more, and no control: a placeholder or a refusal, in any language.
    values: Sequence[str] = ()  # Of the fields that are shown, but for passwords.
    focus_is_invalid: bool = False  # Where the browser puts it when it refuses to send a form.

    @property
    def is_a_page(self) -> bool:
        """An error page, or none at all, lacks every control, so that says nothing about the role."""
        return self.status is not None and self.status < 400


async def take_snapshot(tab: Tab, selectors: Sequence[str] = ()) -> PageSnapshot:
    """Read the page and its frames, and what these selectors match in them."""
    # A look takes time, and what it read at its start says nothing of an answer that has come since.
    status, quiet_before = tab.status, tab.network_quiet_seconds
    read = await tab.run(_reading(selectors))
    if read is None:
        return PageSnapshot(tab.page.url)
    login_paths = tab.target.addresses.login_paths
    # Chromium shows a page of its own for an error status without a body.
    failed = read["url"].startswith("chrome-error:")
    documents = [each.url for each in tab.visit.exchanges if each.main] if tab.visit and failed else []
    url = documents[-1] if documents else read["url"]
    asks, still_ms = read["password_fields"] == 1, read["still_ms"]
    snapshot = PageSnapshot(
        url,
        "" if failed else read["title"],
        "" if failed else read["text"],
        loaded=read["loaded"],
        blank=read["blank"],
        one_line=read["one_line"],
        values=read["values"],
        focus_is_invalid=read["focus_is_invalid"],
        asks_for_code=read["asks_for_code"],
        changes=read["changes"],
        password_fields=read["password_fields"],
        login_form=asks
        and (is_login_page(url, login_paths) or is_login_form(read["form_action"], read["form_buttons"], login_paths)),
    )
    try:
        async with task_clock().timeout(tab.timeout_seconds):
            for selector, by_css in zip(selectors, read["elements"], strict=True):
                snapshot.elements[selector] = await _element(tab, selector, by_css)
            for frame in await shown_frames(tab):
                inner = await frame.evaluate(_reading(()))
                snapshot.text, snapshot.values = (
                    f"{snapshot.text}\n{inner['text']}",
                    [*snapshot.values, *inner["values"]],
                )
                snapshot.changes += inner["changes"]
                snapshot.focus_is_invalid |= inner["focus_is_invalid"]
                still_ms = min(still_ms, inner["still_ms"])
    except TimeoutError:
        raise TimedOut(f"a frame of the page has not responded for {tab.timeout_seconds:g} s") from None
    except Error as error:
        if tab.has_gone(error):
            raise
        return PageSnapshot(tab.page.url)
    if tab.status != status:
        return PageSnapshot(tab.page.url)
    snapshot.status = None if failed and (status or 0) < 400 else status  # That was the status of the page before.
    snapshot.quiet_seconds = min(still_ms / 1000, quiet_before, tab.network_quiet_seconds)
    return snapshot


def _reading(selectors: Sequence[str]) -> str:
    return f"({script('read')}\n)({json.dumps(selectors)}, {script('elements')}, {script('stillness')})"


async def _element(tab: Tab, selector: str, by_css: dict[str, Any] | None) -> Element:
    found = [Element(**by_css) if by_css else await _in_frame(tab.page.main_frame, selector)]
    found += [await _in_frame(frame, selector) for frame in await shown_frames(tab)]
    first = max(found, key=lambda each: (each.visible, each.count > 0))
    return replace(first, count=sum(each.count for each in found))


async def shown_frames(tab: Tab) -> list[Frame]:
    """Return the page's visible inner frames."""
    # A frame without an address has no document yet, and a question to it would wait for one.
    inner = [
        frame for frame in tab.page.frames if frame.parent_frame and frame.url and "chrome-error:" not in frame.url
    ]
    return [frame for frame in inner if await (await frame.frame_element()).is_visible()]


async def _in_frame(frame: Frame, selector: str) -> Element:
    try:
        return Element(**await frame.locator(selector).evaluate_all(script("elements")))
    except Error as error:
        raise selector_fault(error, selector) or error from None


def selector_fault(error: Error, selector: str) -> Blocked | None:
    """Return an error about the selector, if that is what Playwright objects to."""
    faulty = _BAD_SELECTOR.search(first_line(error))
    return Blocked(f"{selector} is not a valid selector: {first_line(error)}") if faulty else None


async def pane_of(tab: Tab) -> Pane | None:
    """Read the page's pane; None while it is between two documents."""
    read = await tab.evaluate("content")
    return Pane(**read) if read else None


def refused_data(tab: Tab) -> set[str]:
    """Return the page's requests for data that were refused."""
    data = (each for each in tab.application_exchanges if each.kind in DATA_KINDS)
    return {each.subject for each in data if each.meant_status in (401, 403)}


async def data_was_refused(tab: Tab) -> bool:
    """Return whether a request for the page's data was refused, and its pane shows at most a message in its place."""
    return bool(refused_data(tab)) and (pane := await pane_of(tab)) is not None and pane.is_a_message


def route_of(url: str, web_base: str) -> str:
    """Return the URL without the base, query and fragment kept; a URL elsewhere stays whole."""
    base = web_base.rstrip("/")
    for spelling in (base, re.sub(r"^(http://[^/]+):80\b|^(https://[^/]+):443\b", r"\1\2", base)):
        rest = url[len(spelling) :]
        if url.lower().startswith(spelling.lower()) and rest[:1] in ("", "/", "?", "#"):
            return rest if rest.startswith("/") else f"/{rest}"
    return url
