"""Watches a login page in a browser, behind the guard: with made-up credentials, or with a role's own."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import httpx
from playwright.async_api import Error, Locator, Request

from e2e_verification.discovery.crawl.links import links_in_page
from e2e_verification.discovery.init.login_forms import LoginForm, login_form_in
from e2e_verification.discovery.init.traffic import SeenRequest, Watched
from e2e_verification.documents.models.logins import BrowserLogin
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.values import as_text
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.drivers.auth.login_requests import carries, is_refresh
from e2e_verification.drivers.browser.login import has_led_on, log_in, login_steps, state_of
from e2e_verification.drivers.browser.session import BrowserSession
from e2e_verification.drivers.browser.snapshot import take_snapshot
from e2e_verification.drivers.browser.steps import await_scripts
from e2e_verification.drivers.browser.tab import UNDRAWN_SECONDS, Polling, Tab
from e2e_verification.drivers.browser.visit import Intercept, Visit
from e2e_verification.drivers.target import Target

# Made up, and unlike anything else in a request, so that the places where they went can be found.
_USER, _EMAIL, _PASSWORD = "e2everifynobody", "e2everifynobody@example.com", "Made.up.4711.xyz"
_STEP_MS = 5000
_SEND_SECONDS = 5  # How long after the click the login's request may come.
_TRACKING_SECONDS = 0.8  # Pages tell of a visit a little after it.
_SETTLE_SECONDS = 6


class _Recorder:
    """Collects a tab's requests with their headers, of which a visit keeps none."""

    def __init__(self, tab: Tab, watched: Watched) -> None:
        self.tab, self._watched = tab, watched
        self.sent: dict[Request, SeenRequest] = {}
        self._visits: list[Visit] = []
        tab.page.on("request", self._note)

    def _note(self, request: Request) -> None:
        if self.tab.visit and self.tab.visit not in self._visits:
            self._visits.append(self.tab.visit)
        with suppress(httpx.InvalidURL):
            if request.url.startswith("http"):
                url, body = httpx.URL(request.url), request.post_data_buffer or b""
                self.sent[request] = SeenRequest(request.method, url, request.resource_type, request.headers, body)

    async def finish(self) -> None:
        """Give each request its answer, and hand them over."""
        exchanges = [each for visit in self._visits for each in visit.exchanges]
        stops = {(each.method, each.url) for visit in self._visits for each in visit.stops}
        for request, seen in list(self.sent.items()):
            key = (request.method, request.url)
            exchange = next((it for it in exchanges if (it.method, it.url, it.sent) == (*key, seen.body)), None)
            seen.stopped = exchange is None and key in stops
            if exchange:
                exchanges.remove(exchange)
                seen.status, seen.answer = exchange.status, exchange.body
            if seen.status and (seen.is_by_script or seen.kind == "document"):
                with suppress(Error, TimeoutError):
                    async with asyncio.timeout(1):
                        response = await request.response()
                        seen.answer_headers = await response.all_headers() if response else {}
            self._watched.requests.append(seen)


@asynccontextmanager
async def _recording(watched: Watched, role: Role | None, visit: Visit) -> AsyncIterator[_Recorder]:
    stranger = role.model_copy(update={"account": None, "whoami": None}) if role else Role.model_construct(name="init")
    session = BrowserSession(watched.target, stranger)
    session.setup.is_optional = True  # Some of its steps may be for pages behind the login.
    async with session.fresh_tab(visit) as tab:
        recorder = _Recorder(tab, watched)
        yield recorder
        await recorder.finish()


async def watch_form(target: Target, url: str, role: Role | None = None) -> Watched:
    """Find the login form at or behind a page, and send it with made-up credentials, which the guard stops."""
    watched = Watched(target, password=_PASSWORD)
    # A form without a method would put them into the address of a read.
    in_address = Intercept(lambda _, address: carries(address.raw_path, _PASSWORD), "abort")
    # A stranger has no session to renew. Some pages wait for that answer before they draw the form.
    renewal = Intercept(lambda method, address: is_refresh(method, address.path), status=401, body=b"{}")
    async with _recording(watched, role, Visit(intercepts=[in_address, renewal], keep_bodies=True)) as recorder:
        tab = recorder.tab
        await _open_form(tab, url, watched)
        links = (each.url for each in links_in_page(watched.html, tab.page.url) if not each.acts)
        if watched.form is None and (link := next(filter(is_login_page, links), None)):
            await _open_form(tab, link, watched)
        if login := role and (role.browser_login or target.profile.browser_login):
            written = filter(None, (login.id_selector, login.password_selector, login.submit_selector))
            elements = (await take_snapshot(tab, list(written))).elements
            watched.unmatched = [selector for selector, element in elements.items() if not element.visible]
        if watched.form:
            watched.user = _EMAIL if watched.form.mentions_email else _USER
            with suppress(Error):  # Something may cover the form. What is known of it still holds.
                await _send_form(recorder, watched.form, watched.user)
    return watched


async def _open_form(tab: Tab, url: str, watched: Watched) -> None:
    await tab.open(url)
    polling = Polling(tab.timeout_seconds)
    while not (shown := await take_snapshot(tab)).password_fields and shown.quiet_seconds < UNDRAWN_SECONDS:
        if not await polling.again():
            break
    await await_scripts(tab)
    watched.landing, watched.html = tab.page.url, await _html(tab)
    watched.form = login_form_in(watched.html, watched.landing, scripted=True)


async def _send_form(recorder: _Recorder, form: LoginForm, user: str) -> None:
    def element(selector: str) -> Locator:
        return recorder.tab.page.locator(selector).filter(visible=True).first

    await element(form.id_selector).fill(user, timeout=_STEP_MS)
    await element(form.password_selector).fill(_PASSWORD, timeout=_STEP_MS)
    await element(form.submit_selector).click(timeout=_STEP_MS)
    polling = Polling(_SEND_SECONDS)
    while not any(carries(each.body + each.url.query, user) for each in recorder.sent.values()):
        if not await polling.again():
            break
    await await_scripts(recorder.tab)


async def watch_login(target: Target, role: Role, login: BrowserLogin) -> Watched:
    """Log a role in through the page, once, and load the page on which that ends again. Raises Blocked."""
    scope = target.variables.scope(role)
    watched = Watched(target, user=as_text(scope("account.id")), password=as_text(scope("account.password")))
    steps = login_steps(login, scope)
    async with _recording(watched, role, Visit()) as recorder:
        tab, origins = recorder.tab, target.addresses.declared_origins(login.origins)
        tab.context.identity = replace(tab.context.identity, login_origins=origins)
        _, watched.landing = await log_in(tab, login.model_copy(update={"whoami": None}), steps, scope)
        if has_led_on(tab):  # A page that loads with a session shows how it renews that, and asks whose it is.
            await tab.settle(timeout_seconds=_SETTLE_SECONDS)
            await tab.page.goto("about:blank")
            tab.begin_visit(Visit(keep_bodies=True))
            await tab.open(watched.landing)
        await tab.settle(_TRACKING_SECONDS, _SETTLE_SECONDS)
        watched.state, watched.html = await state_of(tab), await _html(tab)
        tab.context.secrets.learn(watched.state)
    return watched


async def _html(tab: Tab) -> str:
    return str(await tab.run("document.documentElement.outerHTML.slice(0, 2e6)") or "")
