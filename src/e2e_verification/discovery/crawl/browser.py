"""What only a browser shows of a page: the links that its scripts make, where its menus lead, what it requests."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass, field

import httpx
from playwright.async_api import Error, Locator

from e2e_verification.discovery.crawl.links import Link, links_in_page
from e2e_verification.documents.models.profile import Role
from e2e_verification.drivers.acting_addresses import is_action, is_dangerous
from e2e_verification.drivers.browser.failures import playwright_errors
from e2e_verification.drivers.browser.session import browser_session
from e2e_verification.drivers.browser.tab import UNDRAWN_SECONDS, Polling, Tab
from e2e_verification.drivers.browser.tab_pool import TabPool
from e2e_verification.drivers.browser.visit import DATA_KINDS, Exchange, Intercept, Visit
from e2e_verification.drivers.target import Target

MENU_ENTRIES = 40
_SETTLE_SECONDS, _QUIET_SECONDS = 4, 0.3
_CLICKS_IN_VAIN = 2  # On a page that has more links than that, which are the quicker way on.
_CLICK_SHARE = 0.25  # Of the time that a page gets to settle.
_LINKS = ":is(a, area, button):is([href], [data-href], [routerlink])"
_MENUS = ":is(nav, header, aside, [role=navigation], [role=menu], [role=menubar], [role=tablist])"
_ENTRY = (
    ':is(button, a:not([href]), a[href="#"], [role=menuitem], [role=tab], [role=link], li:not(:has(a, button, li)))'
)
_COLLAPSED = ":is([aria-expanded=false], details:not([open]) > summary):not(input, select, [role=combobox])"
# Whatever belongs to a form is never clicked, and what names its address needs no click.
_CLICKABLE = ':not(form *, [form], [data-href], [data-method], [href]:not([href="#"])):visible'
_ENTRIES = f"{_MENUS} {_ENTRY}{_CLICKABLE}, {_COLLAPSED}{_CLICKABLE}"
# Without a label, an entry could be anything. What says that it is collapsed only opens.
_LABELS = f"""all => all.slice(0, 200).map(each => (each.innerText || each.ariaLabel || each.title || '').trim()
    || (each.matches({json.dumps(_COLLAPSED)}) ? '#' + (each.getAttribute('aria-controls') ?? '') : ''))"""
_CELLS = "tbody tr:not(:has(a[href])) td:not(:has(button, input, select, textarea, [role]))" + _CLICKABLE
_OPENING_CELL = """all => all.slice(0, 20).findIndex(
    each => each.innerText.trim() && getComputedStyle(each).cursor === 'pointer')"""
_IS_DRAWN = "Boolean(document.body?.innerText.trim())"
# Drawing them takes most of a walk's time. A sheet that is adopted is exempt from the page's security policy.
_END_ANIMATIONS = """(() => {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(`*, ::before, ::after {
        animation-duration: 1ms !important; animation-iteration-count: 1 !important; transition-duration: 0s !important
    }`);
    document.adoptedStyleSheets.push(sheet);
})()"""
# This is how a router learns of the browser's Back and Forward, whether it keeps its routes in the path or the hash.
_GO_WITHIN = """((url) => {
    const oldURL = location.href, hash = location.hash;
    history.pushState(null, '', url);
    dispatchEvent(new PopStateEvent('popstate'));
    if (location.hash !== hash) dispatchEvent(new HashChangeEvent('hashchange', {oldURL, newURL: url}));
})"""


@dataclass
class Rendered:
    """What a browser found on a page: its HTML, its links and the requests that it made."""

    html: str = ""
    url: str = ""
    links: list[Link] = field(default_factory=list)
    exchanges: list[Exchange] = field(default_factory=list)  # For data. The guard has let them out as reads.

    @property
    def requests(self) -> list[str]:
        """The URLs of the data that it reads by GET."""
        return [each.url for each in self.exchanges if each.method == "GET"]


async def render_page(target: Target, role: Role | None, url: str) -> Rendered:
    """Open a page in a browser, and collect its links and requests."""
    async with browser_session(target, role).fresh_tab(_reading_visit()) as tab:
        await _open(tab, url)
        html = str(await tab.run("document.documentElement.outerHTML.slice(0, 2e6)") or "")
        return Rendered(html, tab.page.url, await _links(tab), _data_requests(tab))


class Walk:
    """Takes a role from page to page of a single-page application by its own router, which is far quicker than loading.

    The guard lets out only reads.
    """

    def __init__(self, target: Target, role: Role) -> None:
        self._session = browser_session(target, role)
        self._clicked: set[str] = set()
        self._open: tuple[TabPool, Tab] | None = None
        self._document: str | None = None  # The one that the tab has loaded.
        self._patience_seconds: float = _SETTLE_SECONDS

    async def look_at(self, url: str, document: str) -> Rendered:
        """Show a page, and try its new menu entries and its first row. Pages of one `document` share a load."""
        with playwright_errors():
            tab = await self._tab()
            earlier = len(_data_requests(tab))
            await self._show(tab, url, document)
            page = Rendered("", tab.page.url, await _links(tab), _data_requests(tab)[earlier:])
            await self._try_menus(tab, page, document)
            cells = tab.page.locator(_CELLS)
            if (index := await cells.evaluate_all(_OPENING_CELL)) >= 0:
                await self._click(tab, cells.nth(index), page, document)
        return page

    def close(self) -> None:
        """Give the tab back. A further page gets another."""
        if self._open:
            self._open[0].give_back(self._open[1])
        self._open = self._document = None

    async def _tab(self) -> Tab:
        await self._session.ensure()
        tabs = await self._session.tabs()
        if not (self._open and self._open[0] is tabs):  # A new login has a new context.
            self.close()
            self._open = tabs, await tabs.borrow_tab()
            self._open[1].begin_visit(_reading_visit())
        return self._open[1]

    async def _show(self, tab: Tab, url: str, document: str) -> None:
        if document == self._document:
            before = await tab.run("document.body.innerText")
            await tab.run(f"{_GO_WITHIN}({json.dumps(url)})")
            await tab.settle(_QUIET_SECONDS, self._patience_seconds)
            if tab.page.url != url or await tab.run("document.body.innerText") != before:
                return
            await tab.page.goto("about:blank")  # Or a load that differs only in the hash would be none.
        began = time.monotonic()
        await _open(tab, url)
        await tab.run(_END_ANIMATIONS)
        # Where a load is slow, so is all else.
        self._document, self._patience_seconds = document, max(_SETTLE_SECONDS, (time.monotonic() - began) / 2)

    async def _try_menus(self, tab: Tab, page: Rendered, document: str) -> None:
        in_vain = 0
        while len(self._clicked) < MENU_ENTRIES and (entry := await self._new_entry(tab)):
            known = {link.url for link in page.links}
            await self._click(tab, entry, page, document)
            in_vain += known.issuperset(link.url for link in page.links)
            if in_vain >= _CLICKS_IN_VAIN and len(known) > _CLICKS_IN_VAIN:  # The menu is on the next page too.
                return

    async def _new_entry(self, tab: Tab) -> Locator | None:
        entries = tab.page.locator(_ENTRIES)
        for index, label in enumerate(await entries.evaluate_all(_LABELS)):
            if label and label not in self._clicked and not is_action("", label):
                self._clicked.add(label)
                return entries.nth(index)
        return None

    async def _click(self, tab: Tab, element: Locator, page: Rendered, document: str) -> None:
        earlier, timeout_ms = len(_data_requests(tab)), self._patience_seconds * _CLICK_SHARE * 1000
        try:
            await element.click(timeout=timeout_ms)
        except Error:  # It is gone, or covered by what an earlier click opened.
            await tab.page.keyboard.press("Escape")
            with suppress(Error):
                await element.click(timeout=timeout_ms)
        await tab.settle(_QUIET_SECONDS, self._patience_seconds)
        page.links += await _links(tab)
        if tab.page.url == page.url:
            page.exchanges += _data_requests(tab)[earlier:]
        else:
            await self._show(tab, page.url, document)


def _reading_visit() -> Visit:
    return Visit(intercepts=[Intercept(_acts, "abort")])


def _acts(method: str, url: httpx.URL) -> bool:
    return method == "GET" and not url.path.endswith((".js", ".css")) and is_dangerous(url.raw_path.decode())


async def _open(tab: Tab, url: str) -> None:
    await tab.open(url)
    polling = Polling(tab.timeout_seconds)
    while (tab.status or 400) < 400 and not await tab.run(_IS_DRAWN) and await polling.again(_QUIET_SECONDS):
        if await tab.settle(UNDRAWN_SECONDS, _QUIET_SECONDS):  # It stays blank.
            break
    await tab.settle(timeout_seconds=_SETTLE_SECONDS)


def _data_requests(tab: Tab) -> list[Exchange]:
    return [each for each in tab.application_exchanges if each.kind in DATA_KINDS]


async def _links(tab: Tab) -> list[Link]:
    markup: list[str] = []
    with suppress(Error):  # The page is between two documents. A locator sees into shadow roots.
        markup = await tab.page.locator(_LINKS).evaluate_all("all => all.slice(0, 2000).map(each => each.outerHTML)")
    return [Link(tab.page.url), *links_in_page("".join(markup), await tab.run("document.baseURI") or tab.page.url)]
