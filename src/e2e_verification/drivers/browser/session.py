"""A role's session in the browser, and the proof that it lives."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

import httpx

from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.logins import BrowserLogin
from e2e_verification.documents.models.page_steps import Viewport
from e2e_verification.documents.models.profile import Role
from e2e_verification.drivers.auth.http_session import NoLogin
from e2e_verification.drivers.auth.session import Liveness, LoginRefused, Session
from e2e_verification.drivers.browser.context import Identity, RoleContext
from e2e_verification.drivers.browser.failures import playwright_errors
from e2e_verification.drivers.browser.login import has_led_on, log_in, login_steps
from e2e_verification.drivers.browser.process import chromium_of
from e2e_verification.drivers.browser.snapshot import take_snapshot
from e2e_verification.drivers.browser.steps import await_scripts, take_step
from e2e_verification.drivers.browser.storage import LoginState
from e2e_verification.drivers.browser.tab import Tab
from e2e_verification.drivers.browser.visit import DATA_KINDS, Visit
from e2e_verification.drivers.browser.waiting import ExpectationWaiter, is_logged_out
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.guard import Permit
from e2e_verification.drivers.http.build import build_request, build_url
from e2e_verification.drivers.http.messages import BUSY
from e2e_verification.drivers.target import Target
from e2e_verification.evidence.redaction.redactor import mask_nameless_secrets
from e2e_verification.expect.judge import judge

_MOST_FALLBACK_PAGES = 5


def browser_session(target: Target, role: Role | None) -> "BrowserSession":
    """The role's one session. `ensure` logs it in."""
    role = role or target.nobody.role
    key = role.name if role is not target.nobody.role else ""
    if key not in target.browser_sessions:
        target.browser_sessions[key] = BrowserSession(target, role)
    session = target.browser_sessions[key]
    assert isinstance(session, BrowserSession)
    return session


async def ready_session(target: Target, role: Role | None, *, headed: bool = False) -> "BrowserSession":
    """The same, logged in and with the browser running; else Blocked."""
    chromium = await chromium_of(target)
    chromium.headed = chromium.headed or headed
    await chromium.running()
    session = browser_session(target, role)
    await session.ensure()
    return session


class BrowserSession(Session):
    def __init__(self, target: Target, role: Role) -> None:
        super().__init__(role.name)
        self.target = target
        self.role = role
        self.login = (role.browser_login or target.profile.browser_login) if role.account else None
        self.landing: str | None = None  # The URL at which the login ended.
        self._scope = target.variables.scope(role)
        self._identity: Identity | None = None
        self._window: RoleContext | None = None
        self._opening = asyncio.Lock()
        self._stand_ins: list[str] = []
        self._landing_stands_in = False
        self._whoami_data: set[str] = set()  # The paths from which the page of `whoami` has got data.

    @property
    def identity(self) -> Identity:
        assert self._identity is not None, "call ensure first"
        return self._identity

    async def window(self) -> RoleContext:
        """The role's own. After a crash it is made anew from what the login left."""
        async with self._opening:
            if self._window is None or not self._window.is_open:
                self._window = await self.new_window()
            return self._window

    async def new_window(self, readable: Callable[[httpx.URL], bool] | None = None) -> RoleContext:
        return await RoleContext.open(await (await chromium_of(self.target)).running(), self.identity, readable)

    async def current_state(self) -> LoginState:
        """With the cookies as they are now, since an application may renew them with any answer."""
        state = self.identity.state
        if self._window and self._window.is_open:
            cookies = await self._window.context.cookies()
            state = replace(state, stored={"cookies": cookies, "origins": state.stored["origins"]})  # type: ignore[typeddict-item]
            self._identity = replace(self.identity, state=state)
        return state

    @asynccontextmanager
    async def fresh_tab(
        self,
        visit: Visit | None = None,
        viewport: Viewport | None = None,
        readable: Callable[[httpx.URL], bool] | None = None,
    ) -> AsyncIterator[Tab]:
        """A blank, guarded tab in a context of its own that holds this role's login, closed afterwards.

        The visit is read-only unless it has another permit. `readable` names further URLs that may be read, without
        cookies. Within the block, Playwright's errors become Blocked.
        """
        await self.ensure()
        async with (await chromium_of(self.target)).turns.take(self.role_name):
            with playwright_errors():
                await self.current_state()
                window = await self.new_window(readable)
                try:
                    tab = await window.new_tab()
                    await tab.resize(viewport)
                    tab.begin_visit(visit or Visit())
                    yield tab
                finally:
                    await window.close()

    def reached(self, url: str) -> None:
        """A page that the role got, which can stand in for `whoami`."""
        self.worked()
        if len(self._stand_ins) < _MOST_FALLBACK_PAGES and url not in self._stand_ins:
            self._stand_ins.append(url)

    async def _log_in(self) -> None:
        account, login = self.role.account, self.login
        plain = NoLogin(self.target, self.role)
        plain.carry({})
        identity = Identity(
            plain.credentials, login_origins=self.target.declared_origins(login.origins if login else ())
        )
        saved = account.storage_state_env if account else None
        with playwright_errors():
            if account is None:
                self._identity = identity
                return
            if saved and (self.target.operator.environ.get(saved) or not (login and account.password_env)):
                self._identity, self._window = replace(identity, state=await self._saved_state(saved)), None
            elif login is None:
                raise LoginRefused("it has an account, but the profile has no browser_login")
            else:
                await self._through_the_page(identity, login)
            if login and login.whoami and (mismatch := await self._ask_whoami(login.whoami)):
                raise LoginRefused(f"whoami ({login.whoami.subject}) does not hold: {mismatch}")

    async def _saved_state(self, variable: str) -> LoginState:
        state = LoginState.read(Path(self.target.variables.env(variable)))
        if not state.values():
            raise LoginRefused(f"the state that {variable} names holds neither a cookie nor a token")
        (await (await chromium_of(self.target)).running()).secrets.learn(state)
        return state

    async def _through_the_page(self, identity: Identity, login: BrowserLogin) -> None:
        steps = login_steps(login, self._scope)
        self.target.base("web", self.role)
        window = await RoleContext.open(await (await chromium_of(self.target)).running(), identity)
        try:
            tab = await window.new_tab()
            state, self.landing = await log_in(tab, login, steps, self._scope)
            # Any other would look like a dead session for ever, and the password would be tried again and again.
            self._landing_stands_in = has_led_on(tab)
        except Exception:
            await window.close()
            raise
        # The window before is left to the checks that still work in it, and closed with the browser.
        window.identity = self._identity = replace(identity, state=state)
        self._window = window
        window.give_back(tab)

    async def _probe(self) -> Liveness:
        if self.role.account is None:
            return Liveness.ALIVE
        with playwright_errors():
            if self.login and self.login.whoami:
                return Liveness.DEAD if await self._ask_whoami(self.login.whoami) else Liveness.ALIVE
            stranger = browser_session(self.target, None)
            await stranger.ensure()
            for url in filter(None, [self.landing if self._landing_stands_in else None, *self._stand_ins]):
                # A page that anyone may open would show for a dead session too.
                if not await stranger._gets_through(url):
                    return Liveness.ALIVE if await self._gets_through(url) else Liveness.DEAD
        return Liveness.UNKNOWN

    @asynccontextmanager
    async def _reading(self, url: str) -> AsyncIterator[Tab]:
        window = await self.window()
        tab = await window.borrow_tab()
        try:
            tab.begin_visit(Visit(keep_bodies=True))
            await tab.resize(None)
            await tab.open(url)
            if tab.status in BUSY or (tab.status or 0) >= 500:
                raise Blocked(f"{httpx.URL(url).path} answers {tab.status}")
            yield tab
        finally:
            window.give_back(tab)

    async def _gets_through(self, url: str) -> bool:
        async with self._reading(url) as tab:
            await tab.settle()
            look = await take_snapshot(tab)
            refused = 401 in _last_answers(tab).values()
            return 200 <= (look.status or 0) < 300 and not refused and not is_logged_out(tab, look)

    async def _ask_whoami(self, whoami: Action) -> str:
        """What does not hold of it; empty when all does."""
        if whoami.path is not None:
            credentials = replace(self.identity.credentials, jar=(await self.current_state()).jar())
            reply = await self.target.wire.send(build_request(whoami, self._scope), credentials, Permit())
            if reply.status in BUSY or reply.status >= 500:
                raise Blocked(f"{whoami.subject} answers {reply.status}")
            seen = reply.observation()
            comparisons = judge(whoami.expect, seen, self._scope)
        else:
            async with self._reading(str(build_url(whoami.route or "/", "web", {}, self._scope))) as tab:
                if whoami.do:
                    await await_scripts(tab)
                for step in whoami.do:
                    if miss := await take_step(tab, step, self._scope):
                        return f"expected {miss.expected}, observed {miss.observed}"
                sight = await ExpectationWaiter(tab, whoami.expect, self._scope).wait()
                if is_logged_out(tab, sight.look):
                    return "it leads to the login page"
                # The page may go on showing a name that it has stored, long after the token has expired.
                answers = _last_answers(tab)
                if lost := next((path for path in self._whoami_data if answers.get(path) == 401), None):
                    return f"its request for {lost} answers 401"
                self._whoami_data |= {path for path, status in answers.items() if status == 200}
                seen, comparisons = sight.seen, sight.comparisons
        comparisons = mask_nameless_secrets(comparisons, seen, self.target.redactor)
        return next(
            (f"expected {each.expected}, observed {each.observed}" for each in comparisons if not each.holds), ""
        )


def _last_answers(tab: Tab) -> dict[str, int | None]:
    """To the page's data requests, by path: one that is refused may be sent again with a fresh token."""
    exchanges = tab.visit.exchanges if tab.visit else ()
    return {httpx.URL(each.url).path: each.status for each in exchanges if each.kind in DATA_KINDS}
