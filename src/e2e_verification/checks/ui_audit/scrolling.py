"""Scrolling, of the window or of an app shell's pane: does a page that is reached by its menu start at the top?"""

from dataclasses import dataclass

from playwright.async_api import Locator
from playwright.async_api import TimeoutError as PlaywrightTimeout

from e2e_verification.checks.ui_audit.readiness import REST_SECONDS, comes_true, title_of, wait_for
from e2e_verification.documents.models.ui_audit import Case, Navigation
from e2e_verification.documents.values import Lookup, as_text, render_text
from e2e_verification.drivers.browser.screenshots import ask_of_the_pane
from e2e_verification.drivers.browser.snapshot import route_of
from e2e_verification.drivers.browser.tab import SETTLED_SECONDS, Polling, Tab
from e2e_verification.drivers.http.build import build_url
from e2e_verification.evidence.verdicts import Status
from e2e_verification.expect.http import ends_at
from e2e_verification.expect.observation import Comparison

_GLIDE_SECONDS = 2  # For a page that scrolls smoothly.
_WIDEST_SMALL_WINDOW = 1024
_IS_IN_VIEW = """(menu) => {
  const box = menu.getBoundingClientRect();
  return box.top >= 0 && box.bottom <= innerHeight && box.right > 0 && box.left < innerWidth;
}"""


@dataclass(frozen=True)
class ScrollReset:
    """Whether a page that is reached by its menu starts at the top."""

    status: Status
    comparison: Comparison | None = None  # None: there was nothing to scroll.


async def try_scroll_reset(tab: Tab, case: Case, way: Navigation, lookup: Lookup) -> ScrollReset:
    """Scroll another page to its end, follow the menu from there, and see where the page starts."""
    expected = f'the menu "{way.menu}" leads from the end of {way.source_route} to the top of {case.route}'
    await tab.open(str(build_url(way.source_route, "web", {}, lookup)))
    await tab.settle(timeout_seconds=REST_SECONDS)
    if tab.status is None or tab.status >= 400:
        obstacle = f"{way.source_route} answers {tab.status or 'with no page'}"
    elif await ask_of_the_pane(tab, "toTheEnd") == 0:
        return ScrollReset(Status.SKIP)
    else:
        obstacle = await _follow_menu(tab, case, way, lookup)
    return ScrollReset(Status.FAIL if obstacle else Status.PASS, Comparison(not obstacle, expected, obstacle))


async def _follow_menu(tab: Tab, case: Case, way: Navigation, lookup: Lookup) -> str:
    """Return what went wrong, if anything did."""
    page, base, name = tab.page, as_text(lookup("web_base")), render_text(way.menu, lookup)
    menu = await _find_menu(tab, name)
    if menu is None:
        return "no such button or link in the first navigation landmark"
    source, wanted = page.url, route_of(str(build_url(case.route, "web", {}, lookup)), base)
    try:
        await _click(menu)
    except PlaywrightTimeout:
        return "the menu cannot be clicked"
    # The source may lie under the route, as /orders/7 does under /orders.
    if not await comes_true(tab, lambda: page.url != source and ends_at(route_of(page.url, base), wanted)):
        return f"the page ended at {route_of(page.url, base)}"
    if missing := await wait_for(tab, [title_of(page, case, lookup)], tab.timeout_seconds):
        return f"{missing[0].label} does not show there"
    await tab.settle(timeout_seconds=REST_SECONDS)
    polling = Polling(_GLIDE_SECONDS)
    while (scroll_y := await ask_of_the_pane(tab, "offset")) != 0 and await polling.again():
        pass
    return "" if scroll_y == 0 else f"the page stays scrolled down by {scroll_y} px"


async def _find_menu(tab: Tab, name: str) -> Locator | None:
    """Return the menu's button or link.

    In a small window a hidden one will do, as only the application knows how to unfold it.
    """
    polling, size = Polling(tab.timeout_seconds), tab.page.viewport_size
    is_small = size is not None and size["width"] <= _WIDEST_SMALL_WINDOW
    while True:
        for folded in (False, True) if is_small else (False,):
            landmark = tab.page.get_by_role("navigation", include_hidden=folded).first
            for role in ("button", "link"):
                menu = landmark.get_by_role(role, name=name, exact=True, include_hidden=folded)
                if await menu.count():
                    if folded and tab.visit:
                        tab.visit.notes.append("the menu is hidden at this size, and was clicked by script")
                    return menu.first
        if not await polling.again(SETTLED_SECONDS):
            return None


async def _click(menu: Locator) -> None:
    # The pointer would first scroll a menu into view, and so do the very thing that the page is to do.
    in_reach = await menu.is_visible() and await menu.evaluate(_IS_IN_VIEW)
    await (menu.click() if in_reach else menu.dispatch_event("click"))
