"""A role's session in the browser, and the proof that it lives."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

import httpx

from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.logins import BrowserLogin
from e2e_verification.documents.models.page_steps import BrowserDefaults, Viewport
from e2e_verification.documents.models.profile import Role
from e2e_verification.drivers.auth.http_session import NoLogin, anonymous_session, http_session, read_as_stranger
from e2e_verification.drivers.auth.session import Liveness, LoginRefused, Session
from e2e_verification.drivers.browser.failures import playwright_errors
from e2e_verification.drivers.browser.login import has_led_on, log_in, login_steps, state_of, stopped_refresh
from e2e_verification.drivers.browser.network.context import Identity
from e2e_verification.drivers.browser.network.starting_state import StartingState
from e2e_verification.drivers.browser.process import chromium_of
from e2e_verification.drivers.browser.setup import Setup
from e2e_verification.drivers.browser.snapshot import take_snapshot
from e2e_verification.drivers.browser.steps import await_scripts, take_step
from e2e_verification.drivers.browser.storage import LoginState
from e2e_verification.drivers.browser.tab import Tab
from e2e_verification.drivers.browser.tab_pool import TabPool, open_tab
from e2e_verification.drivers.browser.visit import DATA_KINDS, Visit
from e2e_verification.drivers.browser.waiting import ExpectationWaiter, is_logged_out
from e2e_verification.drivers.clock import HALF_AGAIN
from e2e_verification.drivers.http.build import build_request, build_url
from e2e_verification.drivers.http.retry import raise_if_down
from e2e_verification.drivers.permit import Permit
from e2e_verification.drivers.target import Target
from e2e_verification.expect.graphql import judge_answer

_MOST_FALLBACK_PAGES = 5
_LEADS_TO_LOGIN = "it leads to the login page"


def browser_session(target: Target, role: Role | None) -> "BrowserSession":
    """Return the role's one session in the browser. `ensure` logs it in."""
    key = (BrowserSession, role.session_key if role else "")
    return target.resources.shared(key, lambda: BrowserSession(target, role or anonymous_session(target).role))


async def ready_session(target: Target, role: Role | None, *, headed: bool = False) -> "BrowserSession":
    """Return the role's session, logged in and with the browser running, or raise Blocked."""
    chromium = await chromium_of(target)
    chromium.headed = chromium.headed or headed
    await chromium.process()
    session = browser_session(target, role)
    await session.ensure()
    return session


class BrowserSession(Session):
    """A role's login in the browser, with the state that its checks start from."""

    def __init__(self, target: Target, role: Role) -> None:
        self.login = (role.browser_login or target.profile.browser_login) if role.account else None
        # A request that is meant for the role's API login would go without that login's token here.
        logs_in_over_http = role.account and (role.api_login or target.profile.api_login)
        own = role.whoami if role.whoami and not (role.whoami.path and logs_in_over_http) else None
        super().__init__(target, role, own or (self.login.whoami if self.login else None))
        self.landing: str | None = None  # The URL at which the login ended.
        self._identity: Identity | None = None
        self._tabs: TabPool | None = None
        self.setup = Setup(target, role)
        self._reached: list[str] = []
        self._landing_opens_again = False
        self._whoami_seconds = 0.0  # How long the page of `whoami` last took to hold.
        self._whoami_data: set[str] = set()  # The paths from which the page of `whoami` has got data.

    async def tabs(self) -> TabPool:
        """Return the role's tabs. After a crash, new ones start from the same state."""
        process = await (await chromium_of(self.target)).process()
        if self._tabs is None or not self._tabs.is_open:
            self._tabs = TabPool(process, self.target, self.identity)
        return self._tabs

    @property
    def identity(self) -> Identity:
        assert self._identity is not None, "call ensure first"
        return self._identity

    async def current_state(self) -> LoginState:
        """Return what the login and `setup` left, with the credentials as they are now: any page may renew them."""
        return await self.identity.start.current()

    @asynccontextmanager
    async def fresh_tab(
        self,
        visit: Visit | None = None,
        viewport: Viewport | None = None,
        readable: Callable[[httpx.URL], bool] | None = None,
    ) -> AsyncIterator[Tab]:
        """Give a blank, guarded tab in a context of its own that holds this role's login.

        The visit is read-only unless it has another permit; `readable` names further URLs that it may read.
        """
        await self.ensure()
        async with (await chromium_of(self.target)).page_limiter.take(self.role.name) as slot:
            with playwright_errors():
                await self.current_state()
                tab = await open_tab(self.target, self.identity, readable)
                tab.slot = slot
                try:
                    await tab.resize(viewport)
                    tab.begin_visit(visit or Visit())
                    yield tab
                finally:
                    await tab.context.close()

    def reached(self, url: str) -> None:
        """Note a page that the role got, which can stand in for `whoami`."""
        self.worked()
        if len(self._reached) < _MOST_FALLBACK_PAGES and url not in self._reached:
            self._reached.append(url)

    async def _log_in(self) -> None:
        account, login, self.setup.has_failed = self.role.account, self.login, False
        plain = NoLogin(self.target, self.role)
        plain.scope = self.scope
        plain.carry({})
        browser = self.target.profile.defaults.browser or BrowserDefaults.model_construct()
        identity = Identity(
            plain.credentials,
            login_origins=self.target.addresses.declared_origins(login.origins if login else ()),
            locale=browser.setting("locale", self.scope),
            timezone=browser.setting("timezone", self.scope),
            has_own_authorization="authorization" in map(str.lower, self.role.headers),
        )
        saved = account.storage_state_env if account else None
        with playwright_errors(), (await chromium_of(self.target)).page_limiter.logging_in(self.role.name):
            if account is None:
                await self._start_from(identity, LoginState())
            elif saved and (self.target.settings.environ.get(saved) or not (login and account.password_env)):
                await self._start_from(identity, await self._saved_state(saved))
            elif login is None:
                raise LoginRefused("it has an account, but the profile has no browser_login")
            else:
                await self._through_the_page(identity, login)
            if self.whoami and (mismatch := await self._ask_whoami(self.whoami)):
                raise LoginRefused(f"whoami ({self.whoami.subject}) does not hold: {mismatch}")

    @property
    def _failure_wording(self) -> str:
        return "`setup` fails for {role}: {cause}" if self.setup.has_failed else super()._failure_wording

    async def _saved_state(self, variable: str) -> LoginState:
        state = LoginState.read(Path(self.target.variables.env(variable)))
        if not state.values():
            raise LoginRefused(f"the state that {variable} names holds neither a cookie nor a token")
        (await (await chromium_of(self.target)).process()).secrets.learn(state)
        return state

    async def _through_the_page(self, identity: Identity, login: BrowserLogin) -> None:
        steps = login_steps(login, self.scope)
        self.target.addresses.base("web", self.role)
        tab = await open_tab(self.target, identity)
        try:
            await self.setup.take_on_login_page(tab, str(build_url(login.path, "web", {}, self.scope)))
            state, self.landing = await log_in(tab, login.model_copy(update={"whoami": self.whoami}), steps, self.scope)
            self.note_answer("GET", httpx.URL(self.landing), tab.status)
            # Any other would look like a dead session for ever, and the password would be tried again and again.
            self._landing_opens_again = has_led_on(tab)
        except Exception:
            await tab.context.close()
            raise
        await self._start_from(identity, state, tab)

    async def _start_from(self, identity: Identity, login: LoginState, tab: Tab | None = None) -> None:
        """Take the steps of `setup`, in the login's tab if there is one, and keep the state that checks start from."""
        state = login
        if self.setup.steps:
            at_landing = tab is not None and self._landing_opens_again
            tab = tab or await open_tab(self.target, replace(identity, start=StartingState(login)))
            try:
                await self.setup.take(tab, in_open_page=at_landing)
                state = await state_of(tab)
            except Exception:
                await tab.context.close()
                raise
            tab.context.secrets.learn(state)
        if self._tabs:  # Its tabs are left to the checks that still work in them.
            self._tabs.retire()
        self._identity, self._tabs = replace(identity, start=StartingState(state, login)), None
        if tab:
            tab.context.identity, tab.context.databases = self._identity, state.databases
            (await self.tabs()).give_back(tab)

    async def _probe(self) -> Liveness:
        with playwright_errors():
            liveness = await super()._probe()
        if liveness is Liveness.UNKNOWN and self.role.account is None:  # Its requests carry the same headers.
            over_http = http_session(self.target, self.role)
            await over_http.ensure()
            liveness, self.proof = await over_http.in_use.confirm(), over_http.proof
        return liveness

    def _fallback_urls(self) -> list[str]:
        return [self.landing, *self._reached] if self.landing and self._landing_opens_again else [*self._reached]

    @asynccontextmanager
    async def _reading(self, url: str, *, anonymously: bool = False) -> AsyncIterator[Tab]:
        tabs = await (await self._stranger() if anonymously else self).tabs()
        tab = await tabs.borrow_tab()
        try:
            tab.begin_visit(Visit(keep_bodies=True))
            await tab.resize(None)
            await tab.open(url)
            raise_if_down(httpx.URL(url).path, tab.status, errors_too=not anonymously)
            self.note_answer("GET", httpx.URL(url), tab.status)
            yield tab
        finally:
            tabs.give_back(tab)

    async def _gets_through(self, url: str, *, anonymously: bool = False) -> bool:
        async with self._reading(url, anonymously=anonymously) as tab:
            await tab.settle()
            snapshot = await take_snapshot(tab)
            refused = 401 in _last_answers(tab).values()
            return 200 <= (snapshot.status or 0) < 300 and not refused and not is_logged_out(tab, snapshot)

    async def _ask_whoami(self, whoami: Action, *, anonymously: bool = False) -> str:
        if whoami.path is not None:
            return await self._ask_over_http(whoami, anonymously=anonymously)
        url = str(build_url(whoami.route or "/", "web", {}, self.scope))
        async with self._reading(url, anonymously=anonymously) as tab:
            began = time.monotonic()
            if anonymously:  # It is watched for longer than the role needed, and not until the timeout.
                await tab.settle()
                if is_logged_out(tab, await take_snapshot(tab)):
                    return _LEADS_TO_LOGIN
            elif whoami.do:
                await await_scripts(tab)
            for step in whoami.do:
                if miss := await take_step(tab, step, self.scope):
                    return str(miss)
            if anonymously:
                await asyncio.sleep(began + HALF_AGAIN * self._whoami_seconds - time.monotonic())
            judged = await ExpectationWaiter(tab, whoami.expect, self.scope).wait(until_timeout=not anonymously)
            if is_logged_out(tab, judged.snapshot):
                return _LEADS_TO_LOGIN + stopped_refresh(tab)
            # The page may go on showing a name that it has stored, long after the token has expired.
            answers = _last_answers(tab)
            if lost := next((path for path in self._whoami_data if answers.get(path) == 401), None):
                return f"its request for {lost} answers 401"
            if not anonymously:
                self._whoami_data |= {path for path, status in answers.items() if status == 200}
                self._whoami_seconds = time.monotonic() - began
            return self._first_miss(judged.comparisons)

    async def _ask_over_http(self, whoami: Action, *, anonymously: bool) -> str:
        if anonymously:
            stranger, scope = self._without_credentials()
            reply = await read_as_stranger(self.target, build_request(whoami, scope), stranger, scope)
        else:
            credentials = replace(self.identity.credentials, jar=(await self.current_state()).jar())
            reply = await self.target.client.send(build_request(whoami, self.scope), credentials, Permit())
            raise_if_down(whoami.subject, reply.status)
        return self._first_miss(judge_answer(whoami, reply.observation(), self.scope, self.target.profile.denied))

    async def _stranger(self) -> "BrowserSession":
        role, scope = self._without_credentials()

        def new_session() -> BrowserSession:
            session = BrowserSession(self.target, role)
            session.scope, session.setup.is_optional = scope, True
            return session

        is_like_any = not (role.headers or role.web_base or role.api_base)
        session = self.target.resources.shared((self._stranger.__name__, is_like_any or role.name), new_session)
        await session.ensure()
        return session


def _last_answers(tab: Tab) -> dict[str, int | None]:
    """Return the last status of each data request's path: a refused one may be sent again with a new token."""
    exchanges = tab.visit.exchanges if tab.visit else ()
    return {each.subject.partition(" ")[2]: each.meant_status for each in exchanges if each.kind in DATA_KINDS}
