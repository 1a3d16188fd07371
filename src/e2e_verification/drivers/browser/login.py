"""Logging in through the application's own page."""

import asyncio
import base64
import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from urllib.parse import unquote_plus

import httpx
from playwright.async_api import Error

from e2e_verification.documents.models.logins import BrowserLogin
from e2e_verification.documents.models.page_steps import PageStep
from e2e_verification.documents.values import as_text, literal, names_in, render, render_text
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.drivers.auth.session import LoginRefused
from e2e_verification.drivers.browser.snapshot import PageSnapshot, take_snapshot
from e2e_verification.drivers.browser.steps import await_scripts, dialog_answers, take_step
from e2e_verification.drivers.browser.storage import LoginState
from e2e_verification.drivers.browser.tab import POLL_SECONDS, SETTLED_SECONDS, Polling, Tab
from e2e_verification.drivers.browser.visit import Visit
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.guard import Outgoing
from e2e_verification.drivers.http.build import build_url
from e2e_verification.drivers.http.retry import BUSY, raise_if_down, target_busy
from e2e_verification.drivers.permit import Permit
from e2e_verification.drivers.urls import origin_of
from e2e_verification.drivers.variables import VariableScope
from e2e_verification.evidence.verdicts import Reason, ReasonCode

_REFUSAL_SECONDS = 1.5  # How long a page that still asks for the password may rest before that is its answer.


class LoginRequests:
    """Tells the login's own requests from whatever else its pages send, which stays read-only."""

    def __init__(self, login: BrowserLogin, scope: VariableScope, origins: Collection[str]) -> None:
        self.secrets: list[str] = []
        self._origins = origins
        self._path = render_text(login.request_path, scope) if login.request_path else None
        self._page = build_url(login.path, "web", {}, scope).path
        self._user = ""

    def typed(self, step: PageStep, text: str) -> None:
        """Note what a step has typed, by which the login's own request is known."""
        names = set(names_in(step.value))
        if "account.id" in names:
            self._user = text
        elif names - {"account.mode", "role"} and text:
            self.secrets.append(text)

    def __call__(self, request: Outgoing, form_origin: str) -> bool:
        if request.method in ("GET", "HEAD", "OPTIONS", "DELETE"):
            return False
        if any(_carries(request.body, secret) for secret in self.secrets):
            self._user = ""
            return True
        if request.method != "POST":
            return False
        # The identity provider's own steps, and its form that brings the role back.
        if origin_of(request.url) in self._origins or (form_origin and _origin(form_origin) in self._origins):
            return True
        if request.url.path == self._path or (form_origin and request.url.path == self._page != "/"):
            return True
        if self._path is None and self._user and _carries(request.body, self._user):
            self._user = ""  # Once: for a login in two steps, or one that hashes the password first.
            return True
        return False


def _origin(header: str) -> str:
    return origin_of(httpx.URL(header)) if "://" in header else ""


def _carries(body: bytes, value: str) -> bool:
    text = body.decode(errors="replace")
    spellings = (value, json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1])
    encoded = base64.b64encode(value.encode()).decode()
    return any(each in text for each in spellings) or value in unquote_plus(text) or encoded in unquote_plus(text)


def login_steps(login: BrowserLogin, scope: VariableScope) -> list[PageStep]:
    """Return the login's steps. Raises Unresolved for an unset id or password, before anything is opened."""
    step = PageStep.model_construct
    steps = login.do or [
        step(fill=login.id_selector, value="${account.id}"),
        step(fill=login.password_selector, value="${account.password}"),
        step(click=login.submit_selector),
    ]
    if not login.do and login.id_selector is None:
        raise LoginRefused("browser_login needs `do` or the three selectors, or the account `storage_state_env`")
    for each in steps:
        render(each.value, scope)
    mode = scope.role.account.mode_selector if scope.role and scope.role.account else None
    return [step(click=mode), *steps] if mode else list(steps)


async def log_in(
    tab: Tab, login: BrowserLogin, steps: Sequence[PageStep], scope: VariableScope
) -> tuple[LoginState, str]:
    """Log in, and return what that left in the browser and where it ended.

    Without `whoami`, the login is proven here.
    """
    origins = tab.context.identity.login_origins
    own = LoginRequests(login, scope, origins)
    visit = tab.begin_visit(Visit(Permit(login_origins=origins), is_login=own, dialog_answers=dialog_answers(steps)))
    await tab.open(str(build_url(login.path, "web", {}, scope)))
    if stop := next((each for each in visit.stops if each.main), None):
        if stop.cause.code is not ReasonCode.UNDECLARED_ORIGIN:
            raise LoginRefused(stop.cause)
        wording = "the login page leads to {origin}, an undeclared origin; see the login's `origins`"
        raise LoginRefused(Reason(stop.cause.code, wording, origin=origin_of(httpx.URL(stop.url))))
    raise_if_down("the login page", tab.status)
    if not tab.network_quiet_seconds:  # A form may be there before the script that sends it.
        await await_scripts(tab)
    before = set() if login.whoami else (await state_of(tab)).values()
    for step in steps:
        if step.fill:  # Rendered once, so that the one-time code that is typed is the one that is looked for.
            text = as_text(render(step.value, scope))
            own.typed(step, text)
            step = step.model_copy(update={"value": literal(text)})
        if miss := await take_step(tab, step, scope):
            raise LoginRefused(_why(visit, str(miss)))
    await asyncio.sleep(login.settle_ms / 1000)
    snapshot = await _outcome(tab, visit, login)
    state = await state_of(tab)
    tab.context.secrets.learn(state, [snapshot.url, *(each.url for each in visit.exchanges if each.main)])
    _check_outcome(visit, snapshot, login, gained=bool(state.values() - before))
    return state, snapshot.url


def has_led_on(tab: Tab) -> bool:
    """Return whether the login has ended at a page of the application that can be opened again."""
    documents = [each for each in tab.visit.exchanges if each.main] if tab.visit else []
    posted = bool(documents) and documents[-1].method != "GET"
    return not (posted or (tab.status or 0) >= 400 or is_login_page(tab.page.url, tab.target.addresses.login_paths))


async def _outcome(tab: Tab, visit: Visit, login: BrowserLogin) -> PageSnapshot:
    polling = Polling(tab.timeout_seconds)
    while True:
        snapshot = await take_snapshot(tab)
        sent = [each for each in visit.exchanges if each.login]
        answered = bool(sent) and all(each.ended for each in sent)
        at_home = _origin(snapshot.url) in tab.target.guard.bases
        if at_home and not snapshot.password_fields:
            # A plain form is done when its page is there. A script may have more to do, such as trading a code in.
            plain = (
                answered and sent[-1].main and bool(sent[-1].location) and not login.origins and not snapshot.changes
            )
            rest = 0.001 if plain else SETTLED_SECONDS
        else:
            refused = visit.blocked or (answered and (sent[-1].status or 0) >= 400)
            rest = 0.1 if refused else _REFUSAL_SECONDS if answered else tab.timeout_seconds
        if (snapshot.loaded and snapshot.quiet_seconds >= rest) or not await polling.again(POLL_SECONDS / 2):
            return snapshot


def _check_outcome(visit: Visit, snapshot: PageSnapshot, login: BrowserLogin, *, gained: bool) -> None:
    last = next((each for each in reversed(visit.exchanges) if each.login), None)
    if visit.error:
        raise visit.error
    if last and last.status in BUSY:
        raise Blocked(target_busy(last.subject, last.status))
    if snapshot.password_fields and (snapshot.login_form or not login.whoami):
        answer = f" ({last.subject} answers {last.status})" if last else ""
        raise LoginRefused(_why(visit, f"the page still asks for a password{answer}; are the id and password right?"))
    if not login.whoami and last and (last.status or 0) >= 400:
        raise LoginRefused(f"{last.subject} answers {last.status}")
    if not login.whoami and snapshot.asks_for_code:
        raise LoginRefused("the page asks for a one-time code; fill in ${totp} under `do`, or give a `whoami`")
    if not login.whoami and not gained:
        raise LoginRefused(_why(visit, "the login left neither a new cookie nor a token; give it a `whoami`"))


def _why(visit: Visit, otherwise: str) -> str:
    if not visit.blocker:
        return otherwise
    hint = "If it is the login's request, name it in `request_path` or `refresh`, or its origin in `origins`"
    return f"{otherwise} Before that, {visit.blocker.cause}. {hint}"


async def state_of(tab: Tab, *, thorough: bool = True) -> LoginState:
    """Return cookies and storage as they are now."""
    context, session = tab.context.playwright, await tab.evaluate("session_storage") or {"origin": "", "items": {}}
    stored = None
    async with tab.responding():
        with suppress(Error):  # Not all that IndexedDB can hold can be saved.
            stored = await context.storage_state(indexed_db=thorough)
        return LoginState(stored or await context.storage_state(), session["origin"], session["items"])
