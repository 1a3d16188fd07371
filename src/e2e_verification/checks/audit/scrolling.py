"""Whether a page that is reached by its menu starts at the top."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass

from playwright.async_api import Locator
from playwright.async_api import TimeoutError as WaitedInVain

from e2e_verification.checks.audit.signs import REST_SECONDS, Sign, title_of, wait_for
from e2e_verification.documents.substitution import Lookup, render_text
from e2e_verification.documents.ui_audit import Case, Navigation
from e2e_verification.documents.values import as_text
from e2e_verification.evidence.status import Status
from e2e_verification.expect.observation import Comparison
from e2e_verification.expect.routes import ends_at
from e2e_verification.target.browser.reading import route_of
from e2e_verification.target.browser.tab import POLL_SECONDS, Tab
from e2e_verification.target.requests import build_url

_GLIDE_SECONDS = 2  # For a page that scrolls smoothly.
_TO_THE_END = "scrollTo({top: document.documentElement.scrollHeight, behavior: 'instant'}), Math.round(scrollY)"
_IS_IN_VIEW = "(menu) => menu.getBoundingClientRect().top >= 0 && menu.getBoundingClientRect().bottom <= innerHeight"


@dataclass(frozen=True)
class ScrollReset:
    status: Status
    comparison: Comparison | None = None  # None: there was nothing to scroll.


async def try_scroll_reset(tab: Tab, case: Case, way: Navigation, lookup: Lookup) -> ScrollReset:
    expected = f'the menu "{way.menu}" leads from the end of {way.source_route} to the top of {case.route}'
    await tab.open(str(build_url(way.source_route, "web", {}, lookup)))
    await tab.settle(timeout_seconds=REST_SECONDS)
    if tab.status is None or tab.status >= 400:
        obstacle = f"{way.source_route} answers {tab.status or 'with no page'}"
    elif await tab.run(_TO_THE_END) == 0:
        return ScrollReset(Status.SKIP)
    else:
        obstacle = await _follow_menu(tab, case, way, lookup)
    return ScrollReset(Status.FAIL if obstacle else Status.PASS, Comparison(not obstacle, expected, obstacle))


async def _follow_menu(tab: Tab, case: Case, way: Navigation, lookup: Lookup) -> str:
    """What went wrong, if anything did."""
    page, base, name = tab.page, as_text(lookup("web_base")), render_text(way.menu, lookup)
    landmark = page.get_by_role("navigation").first
    button, link = (landmark.get_by_role(role, name=name, exact=True) for role in ("button", "link"))
    menu = Sign(way.menu, button.or_(link))
    if await wait_for(tab, [menu], tab.timeout_seconds):
        return "no such button or link in the first navigation landmark"
    source, wanted = page.url, route_of(str(build_url(case.route, "web", {}, lookup)), base)
    try:
        await _click(button.first if await button.count() else menu.shown.first)
    except WaitedInVain:
        return "the menu cannot be clicked"
    # The source may lie under the route, as /orders/7 does under /orders.
    if not await _comes_true(lambda: page.url != source and ends_at(route_of(page.url, base), wanted), tab):
        return f"the page ended at {route_of(page.url, base)}"
    if missing := await wait_for(tab, [title_of(page, case, lookup)], tab.timeout_seconds):
        return f"{missing[0].label} does not show there"
    await tab.settle(timeout_seconds=REST_SECONDS)
    deadline = time.monotonic() + _GLIDE_SECONDS
    while (scroll_y := await tab.run("Math.round(scrollY)")) != 0 and time.monotonic() < deadline:
        await asyncio.sleep(POLL_SECONDS)
    return "" if scroll_y == 0 else f"the page stays scrolled down by {scroll_y} px"


async def _click(menu: Locator) -> None:
    """The pointer would first scroll a menu into view, and so do the very thing that the page is to do."""
    await (menu.click() if await menu.evaluate(_IS_IN_VIEW) else menu.dispatch_event("click"))


async def _comes_true(condition: Callable[[], bool], tab: Tab) -> bool:
    deadline = time.monotonic() + tab.timeout_seconds
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(POLL_SECONDS)
    return condition()
