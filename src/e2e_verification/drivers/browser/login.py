"""Logging in through the application's own page."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import httpx
from playwright.async_api import Error

from e2e_verification.documents.models.logins import BrowserLogin
from e2e_verification.documents.models.page_steps import PageStep
from e2e_verification.documents.values import as_text, dump_json, literal, parse_json, render
from e2e_verification.drivers.auth.login_failures import speaks_of_csrf
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.drivers.auth.login_requests import LoginRequests, graphql_in, is_refresh, origin_in
from e2e_verification.drivers.auth.session import LoginRefused, LoginRejected
from e2e_verification.drivers.browser.snapshot import PageSnapshot, take_snapshot
from e2e_verification.drivers.browser.steps import await_scripts, dialog_answers, take_step
from e2e_verification.drivers.browser.storage import LoginState
from e2e_verification.drivers.browser.tab import POLL_SECONDS, SETTLED_SECONDS, Polling, Tab
from e2e_verification.drivers.browser.visit import Exchange, StoppedRequest, Visit
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.guard import Unpermitted
from e2e_verification.drivers.http.build import build_url
from e2e_verification.drivers.http.retry import BUSY, raise_if_down, target_busy
from e2e_verification.drivers.permit import Permit
from e2e_verification.drivers.urls import origin_of
from e2e_verification.drivers.variables import VariableScope
from e2e_verification.evidence.redaction.credentials import tokens_in_answer
from e2e_verification.evidence.verdicts import Reason, ReasonCode

_REFUSAL_SECONDS = 1.5  # How long a page that still asks for the password may rest before that is its answer.
_TURNED_DOWN = (400, 401, 403, 422)

_MOST_SHOWN = 160  # Characters of the page's text in a message.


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

    Without `whoami`, the login is proven here. Raises LoginRejected only if the target turned the credentials down.
    """
    origins = tab.context.identity.login_origins
    own = LoginRequests(login, scope, origins)
    permit = Permit(login_origins=origins)
    visit = tab.begin_visit(Visit(permit, keep_bodies=True, is_login=own, dialog_answers=dialog_answers(steps)))
    await tab.open(str(build_url(login.path, "web", {}, scope)))
    if stop := next((each for each in visit.stops if each.main), None):
        if stop.cause.code is not ReasonCode.UNDECLARED_ORIGIN:
            raise LoginRefused(stop.cause)
        wording = (
            "the login page leads to {origin}, an undeclared origin; see the login's `origins`. "
            'If that is the identity provider, add `origins: ["{origin}"]` to browser_login'
        )
        raise LoginRefused(Reason(stop.cause.code, wording, origin=origin_of(httpx.URL(stop.url))))
    raise_if_down("the login page", tab.status)
    if not tab.network_quiet_seconds:  # A form may be there before the script that sends it.
        await await_scripts(tab)
    before = set() if login.whoami else (await state_of(tab)).values()
    attempt = _Attempt(tab, visit, own)
    for step in steps:
        if step.enters_text:  # Rendered once, so that the one-time code that is typed is the one that is looked for.
            text = as_text(render(step.value, scope))
            own.typed(step, text)
            step = step.model_copy(update={"value": literal(text)})
        elif attempt.answer is None:
            attempt.text_before, attempt.stops_before = (await take_snapshot(tab)).text, len(visit.stops)
        if miss := await take_step(tab, step, scope):
            raise attempt.missed(str(miss), await take_snapshot(tab))
    await asyncio.sleep(login.settle_ms / 1000)
    snapshot = await attempt.outcome(login)
    state = await state_of(tab)
    tab.context.secrets.learn(state, [snapshot.url, *(each.url for each in visit.exchanges if each.main)])
    attempt.check(snapshot, login, gained=bool(state.values() - before))
    return state, snapshot.url


def has_led_on(tab: Tab) -> bool:
    """Return whether the login has ended at a page of the application that can be opened again."""
    documents = [each for each in tab.visit.exchanges if each.main] if tab.visit else []
    posted = bool(documents) and documents[-1].method != "GET"
    return not (posted or (tab.status or 0) >= 400 or is_login_page(tab.page.url, tab.target.addresses.login_paths))


def stopped_refresh(tab: Tab) -> str:
    """Return a sentence about the session's refresh if the guard stopped it, which leaves a page logged out."""
    stopped = (each.unpermitted for each in tab.visit.stops if each.unpermitted) if tab.visit else ()
    return next((_advice(each) for each in stopped if is_refresh(each.method, each.path)), "")


def _advice(request: Unpermitted) -> str:
    """Return what was stopped during a login, and the line that lets it out."""
    stopped, path = f". The guard stopped {request.method} {request.path}", dump_json(literal(request.path))
    if request.endpoint:
        return f"{stopped}; {request.if_it_only_reads}"
    if request.operation and request.operation.field:
        rule = request.rule("risk: read-only")
        return f"{stopped}, the {request.operation}. If that is a step of the login, put `{rule}` under `risks`"
    if request.operation or request.method != "POST":
        return stopped
    if is_refresh(request.method, request.path):
        return f"{stopped}, which renews the session. Add `refresh: {path}` to browser_login"
    return f"{stopped}. If that is a step of the login, add `request_path: {path}` to browser_login"


@dataclass
class _Attempt:
    """One try at the login page: what came of it, and why it failed."""

    tab: Tab
    visit: Visit
    own: LoginRequests
    text_before: str = ""  # The page's text and the number of stopped requests, just before the form was sent.
    stops_before: int | None = None

    @property
    def _sent(self) -> list[Exchange]:
        # `request_path` also lets out the page's GraphQL queries, whose answers say nothing of the credentials.
        queries = {each.body for each in self.own.own if {it.kind for it in graphql_in(each)} == {"query"}}
        sent = [each for each in self.visit.exchanges if each.login]
        return [each for each in sent if each.sent not in queries or self.own.carries_a_secret(each.sent)]

    @property
    def answer(self) -> Exchange | None:
        return next(reversed(self._sent), None)

    @property
    def _later_stops(self) -> list[StoppedRequest]:
        later = self.visit.stops[self.stops_before :] if self.stops_before is not None else []
        return [each for each in later if each.blocks]

    async def outcome(self, login: BrowserLogin) -> PageSnapshot:
        """Wait until the page has come to rest after the last step."""
        tab, polling = self.tab, Polling(self.tab.timeout_seconds)
        while True:
            snapshot, sent = await take_snapshot(tab), self._sent
            answered = bool(sent) and all(each.ended for each in sent)
            if origin_in(snapshot.url) in tab.target.guard.bases and not snapshot.password_fields:
                # A plain form is done when its page is there. A script may have more to do, such as trading a code in.
                plain = answered and sent[-1].main and bool(sent[-1].location) and not login.origins
                rest = 0.001 if plain and not snapshot.changes else SETTLED_SECONDS
            elif (sent[-1].status or 0) >= 400 if answered else self._later_stops:
                rest = 0.1
            else:
                rest = _REFUSAL_SECONDS if answered or self.visit.blocker else tab.timeout_seconds
            if (snapshot.loaded and snapshot.quiet_seconds >= rest) or not await polling.again(POLL_SECONDS / 2):
                return snapshot

    def missed(self, miss: str, snapshot: PageSnapshot) -> LoginRefused:
        """Return the error for a step that could not be taken."""
        if self._status_turns_down(snapshot):
            return self._rejection(snapshot)
        at = f"{httpx.URL(snapshot.url).path}, status {snapshot.status}" if snapshot.status else "the page"
        self.text_before = ""
        return LoginRefused(f"{miss} ({at}){self._shown(snapshot)}{self._stopped()}")

    def check(self, snapshot: PageSnapshot, login: BrowserLogin, *, gained: bool) -> None:
        """Raise unless the login has worked, or `whoami` has yet to say so."""
        last = self.answer
        if self.visit.error:
            raise self.visit.error
        if last and last.status in BUSY:
            raise Blocked(target_busy(last.subject, last.status))
        if self._status_turns_down(snapshot):
            raise self._rejection(snapshot)
        if snapshot.password_fields and (snapshot.login_form or not login.whoami):
            raise self._still_asked(snapshot)
        if last and (last.status or 0) >= 400 and (not login.whoami or last.status in _TURNED_DOWN):
            raise LoginRefused(f"{self._answered()}{self._shown(snapshot)}{self._stopped()}")
        if not login.whoami and snapshot.asks_for_code:
            raise LoginRefused("the page asks for a one-time code; fill in ${totp} under `do`, or give a `whoami`")
        if not login.whoami and not gained:
            seen = f" ({self._answered()}){self._shown(snapshot)}{self._stopped() or '; give it a `whoami`'}"
            raise LoginRefused(f"the login left neither a new cookie nor a token{seen}")

    def _status_turns_down(self, snapshot: PageSnapshot) -> bool:
        last = self.answer
        if last is None or last.status not in _TURNED_DOWN:
            return False
        # The markup of a form that is shown again holds a CSRF token, so only a page's text counts.
        return not speaks_of_csrf(snapshot.text if last.main else last.body)

    def _still_asked(self, snapshot: PageSnapshot) -> LoginRefused:
        last, asks = self.answer, "the page still asks for a password"
        if last is None:
            advice = self._stopped() or "; does the last step send the form?"
            return LoginRefused(f"{asks}, and no credentials went out{self._shown(snapshot)}{advice}")
        seen = f"{asks} ({self._answered()}){self._shown(snapshot)}"
        later = self.visit.exchanges[self.visit.exchanges.index(last) + 1 :]
        # The target took the credentials if it handed out a token, or led on to a page that then led back.
        taken = _holds_token(last.body) or any(each.main and each.location for each in later)
        if (last.status or 500) >= 400 or self._later_stops:
            return LoginRefused(seen + self._stopped())
        if taken:
            return LoginRefused(seen + (self._stopped() or "; the session is not kept, or the account may not enter"))
        return self._rejection(snapshot)

    def _rejection(self, snapshot: PageSnapshot) -> LoginRejected:
        answered = self._answered()
        seen = f"the page still asks for a password ({answered})" if snapshot.password_fields else answered
        return LoginRejected(f"{seen}{self._shown(snapshot)}")

    def _answered(self) -> str:
        if (last := self.answer) is None:
            return "no credentials went out"
        to = f", and leads to {httpx.URL(last.location).path}" if last.location else ""
        return f"{last.subject} answers {last.status}{to}" if last.status else f"{last.subject} gets no answer"

    def _shown(self, snapshot: PageSnapshot) -> str:
        known = set(self.text_before.splitlines())
        new = " ".join(word for line in snapshot.text.splitlines() if line not in known for word in line.split())
        return f', and shows "{self.tab.target.redactor.excerpt(new, _MOST_SHOWN)}"' if new else ""

    def _stopped(self) -> str:
        """Return the stopped request that most likely matters, with the line that lets it out."""
        stops = self._later_stops or [each for each in self.visit.stops if each.blocks]
        stops.sort(key=lambda each: not is_refresh(each.method, httpx.URL(each.url).path) if self.answer else False)
        for stop in stops:
            # A write that the page sent before the form did is no step of the login.
            request = stop.unpermitted
            if request and (self._later_stops or request.endpoint or is_refresh(request.method, request.path)):
                return _advice(request)
            # Nothing is advised for what a page merely tells a third party.
            if stop.cause.code is ReasonCode.UNDECLARED_ORIGIN and any(each.url == stop.url for each in self.own.own):
                origin = origin_in(stop.url)
                add = f'add `origins: ["{origin}"]` to browser_login'
                return f". The guard stopped the credentials on their way to {origin}. If they belong there, {add}"
        return f". Before that, {stops[0].cause}" if stops else ""


def _holds_token(body: str) -> bool:
    with suppress(ValueError):
        return any(len(each) >= 16 and " " not in each for each in tokens_in_answer(parse_json(body)))
    return False


async def state_of(tab: Tab, *, thorough: bool = True) -> LoginState:
    """Return cookies and storage as they are now."""
    context, session = tab.context.playwright, await tab.evaluate("session_storage") or {"origin": "", "items": {}}
    stored = None
    async with tab.responding():
        with suppress(Error):  # Not all that IndexedDB can hold can be saved.
            stored = await context.storage_state(indexed_db=thorough)
        return LoginState(stored or await context.storage_state(), session["origin"], session["items"])
