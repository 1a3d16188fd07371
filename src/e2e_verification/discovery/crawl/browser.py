"""What only a browser shows of a page: the links that its scripts make, where its menus lead, what it requests."""

from contextlib import suppress
from dataclasses import dataclass, field

import httpx
from playwright.async_api import Error

from e2e_verification.discovery.crawl.links import Link, links_in_page
from e2e_verification.documents.models.profile import Role
from e2e_verification.drivers.acting_addresses import is_action, is_grave
from e2e_verification.drivers.browser.session import browser_session
from e2e_verification.drivers.browser.tab import Tab
from e2e_verification.drivers.browser.visit import DATA_KINDS, Intercept, Visit
from e2e_verification.drivers.target import Target

MENU_ENTRIES = 25
_SETTLE_SECONDS = 4
_CLICK_MS = 1000
_MENUS = ":is(nav, header, aside, [role=navigation], [role=menu], [role=menubar], [role=tablist])"
_ENTRY = (
    ':is(button, a:not([href]), a[href="#"], [role=menuitem], [role=tab], [role=link], li:not(:has(a, button, li)))'
)
# Whatever belongs to a form is never clicked, and what names its address needs no click.
_ENTRIES = f'{_MENUS} {_ENTRY}:not(form *, [form], [data-href], [data-method], [href]:not([href="#"])):visible'
_LABELS = "all => all.slice(0, 200).map(each => (each.innerText || each.ariaLabel || each.title || '').trim())"


@dataclass
class Rendered:
    """What a browser found on a page: its HTML, its links and the requests that it made."""

    html: str = ""
    url: str = ""
    links: list[Link] = field(default_factory=list)
    requests: list[str] = field(default_factory=list)  # The URLs of the data that it reads.


async def render_page(target: Target, role: Role | None, url: str, clicked: set[str] | None = None) -> Rendered:
    """Open a page in a browser and collect its links. With `clicked`, menu entries not in it are tried too."""
    visit = Visit(intercepts=[Intercept(_is_grave_read, "abort")])
    async with browser_session(target, role).fresh_tab(visit) as tab:
        await _open(tab, url)
        page = Rendered(await _html(tab), tab.page.url)
        page.links = [Link(page.url), *links_in_page(page.html, page.url)]
        page.requests = [each.url for each in visit.exchanges if each.kind in DATA_KINDS and each.method == "GET"]
        while clicked is not None and len(clicked) < MENU_ENTRIES and await _click_one(tab, clicked):
            page.links += [Link(tab.page.url), *links_in_page(await _html(tab), tab.page.url)]
            if tab.page.url != page.url:
                await _open(tab, url)
    return page


def _is_grave_read(method: str, url: httpx.URL) -> bool:
    return method == "GET" and not url.path.endswith((".js", ".css")) and is_grave(url.raw_path.decode())


async def _open(tab: Tab, url: str) -> None:
    await tab.open(url)
    await tab.settle(timeout_seconds=_SETTLE_SECONDS)


async def _html(tab: Tab) -> str:
    return str(await tab.run("document.documentElement.outerHTML.slice(0, 2e6)") or "")


async def _click_one(tab: Tab, clicked: set[str]) -> bool:
    entries = tab.page.locator(_ENTRIES)
    for index, label in enumerate(await entries.evaluate_all(_LABELS)):
        if label and label not in clicked and not is_action("", label):  # Without a label, it could be anything.
            clicked.add(label)
            with suppress(Error):  # It may be covered, or gone.
                await entries.nth(index).click(timeout=_CLICK_MS)
            await tab.settle(0.2, _SETTLE_SECONDS)
            return True
    return False
