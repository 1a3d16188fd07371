"""Watches a page until an expectation holds, cannot come to hold, or has had its time."""

import time
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, field

import httpx
from playwright.async_api import Error

from e2e_verification.documents.models.expectations import Expect
from e2e_verification.documents.values import as_text, render_text
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.drivers.browser.snapshot import PageSnapshot, route_of, shown_frames, take_snapshot
from e2e_verification.drivers.browser.tab import POLL_SECONDS, SETTLED_SECONDS, UNDRAWN_SECONDS, Polling, Tab, call
from e2e_verification.drivers.browser.visit import StoppedRequest
from e2e_verification.drivers.urls import origin_of
from e2e_verification.drivers.variables import VariableScope
from e2e_verification.expect.http import status_matches
from e2e_verification.expect.judge import judge
from e2e_verification.expect.observation import Comparison, Element, Observation, PageState
from e2e_verification.expect.pages import unmatched_selectors
from e2e_verification.expect.reading import shows_no_loss

SHOWN_KEYS = frozenset({"title", "text", "visible", "hidden", "elements"})
_CONTENT_KEYS = SHOWN_KEYS | {"requests", "response_url_regex", "console_errors"}
SPINNERS = (
    "[role=progressbar]:not([aria-valuenow]), progress:not([value]), [aria-busy=true], .loader, "
    "[class*=spinner i]:not(input, :has(input))"  # A field for numbers goes by that name too.
)
_SLOWEST_POLL_SECONDS = 0.2
_LINGER_SECONDS = 2
_NOTHING = Expect.model_construct()  # A copy costs far less than a new one.


@dataclass
class JudgedSnapshot:
    """A snapshot of a page, compared with an expectation."""

    snapshot: PageSnapshot
    seen: Observation
    comparisons: list[Comparison]
    unmatched: Sequence[str] = ()  # The selectors that must match something, and match nothing.

    @property
    def holds(self) -> bool:
        return all(each.holds for each in self.comparisons)


def hop_to_provider(tab: Tab) -> StoppedRequest | None:
    """Return the navigation to the identity provider that a role without a session is sent on."""
    origins, stops = tab.context.identity.login_origins, tab.visit.stops if tab.visit else ()
    return next((stop for stop in stops if stop.main and origin_of(httpx.URL(stop.url)) in origins), None)


def is_logged_out(tab: Tab, snapshot: PageSnapshot) -> bool:
    """Return whether the page is a login page, or tried to go to the identity provider."""
    return (
        snapshot.login_form
        or is_login_page(snapshot.url, tab.target.addresses.login_paths)
        or hop_to_provider(tab) is not None
    )


def note_unsettled(tab: Tab, snapshot: PageSnapshot) -> None:
    """Note on the visit if a page is judged only because its time is up."""
    if tab.visit and snapshot.quiet_seconds < SETTLED_SECONDS:
        tab.visit.notes.append(f"the page never settled, and was judged as it stood after {tab.timeout_seconds:g} s")


def lack_of_content(snapshot: PageSnapshot) -> list[Comparison]:
    """Return a miss for a blank page, which has the right address and status, and lacks what must be absent."""
    return [Comparison(False, "a page with content", "a blank page")] if snapshot.blank and snapshot.is_a_page else []


def rest_before_giving_up(tab: Tab) -> float:
    """Return for how many seconds a page must be quiet before an element counts as missing."""
    # A person who watches would rather save again after a false failure than wait for each true one.
    return UNDRAWN_SECONDS / 2 if tab.target.settings.is_watched else UNDRAWN_SECONDS


async def is_finished(tab: Tab, snapshot: PageSnapshot, seconds_left: float) -> bool:
    """Return whether the page has rested, and nothing in it says that more will come in the time that is left."""
    if snapshot.quiet_seconds < rest_before_giving_up(tab) or not snapshot.loaded or tab.traffic.awaits_more:
        return False
    question = call("busy", [SPINNERS, snapshot.quiet_seconds * 1000, seconds_left * 1000])
    try:
        async with tab.responding():
            frames = [tab.page.main_frame, *await shown_frames(tab)]
            return not (tab.page.workers or any([await frame.evaluate(question) for frame in frames]))
    except Error:  # It is between two documents. If it has gone, the next look says so.
        return False


def _is_the_same_page(then: PageSnapshot, now: PageSnapshot) -> bool:
    return then.url == now.url and not (now.blank or now.login_form)


@dataclass
class ExpectationWaiter:
    """Compares a page with an expectation, once or until it holds."""

    tab: Tab
    expect: Expect
    scope: VariableScope
    selectors: Iterable[str] = ()  # Further ones to look for, as written.
    since: int = 0  # The first of the visit's requests that counts.
    further: Callable[[PageSnapshot], Sequence[Comparison]] = lambda _: ()  # Must come to hold as well.
    any_status: bool = False  # Unless the expectation names one.
    elapsed_ms: int = 0
    unwatched_ms: int = 0
    acted_at: float | None = None  # When the last step was taken. The page's quiet before that says nothing.
    fleeting: bool = False  # What is expected may go again by itself, as a toast does.
    awaits_content: bool = False  # Nothing in particular must show, so a page of one line is given time to fill in.
    gives_up_early: bool = False  # A selector that matches nothing is final once the page is finished.
    _rendered: dict[str, str] = field(init=False)

    def __post_init__(self) -> None:
        written = [*self.expect.visible, *self.expect.hidden, *self.expect.elements, *self.selectors]
        self._rendered = {each: render_text(each, self.scope) for each in written}

    def kinds_of_claim(self, keys: Set[str] = _CONTENT_KEYS) -> tuple[bool, bool]:
        """Return whether something must be present, and whether something must be absent."""
        content = {key: getattr(self.expect, key) for key in self.expect.model_fields_set & keys}
        empty = PageState("", "", dict.fromkeys(self._rendered, Element(0, False)), (), ())
        claims = judge(_NOTHING.model_copy(update=content), Observation(page=empty), self.scope)
        return any(not each.holds for each in claims), any(each.holds for each in claims)

    def holds_of_the_unfinished(self) -> bool:
        """Return whether some part holds of a page that is still filling in: a missing, empty or disabled element."""
        if self.expect.assert_ or self.kinds_of_claim()[1]:
            return True
        states = {each: state.model_copy(update={"count": None}) for each, state in self.expect.elements.items()}
        unfilled = PageState("", "", dict.fromkeys(states, Element(1, True, "", "", False, False)), (), ())
        claims = judge(_NOTHING.model_copy(update={"elements": states}), Observation(page=unfilled), self.scope)
        return any(each.holds for each in claims)

    async def judge_now(self) -> JudgedSnapshot:
        """Take a snapshot, and compare it."""
        tab, visit = self.tab, self.tab.visit
        began = time.monotonic()
        snapshot = await take_snapshot(tab, list(self._rendered.values()))
        if self.acted_at is not None:
            snapshot.quiet_seconds = min(snapshot.quiet_seconds, began - self.acted_at)
        exchanges = visit.exchanges[self.since :] if visit else ()
        page = PageState(
            route_of(snapshot.url, as_text(self.scope("web_base"))),
            snapshot.title,
            {written: snapshot.elements[each] for written, each in self._rendered.items() if each in snapshot.elements},
            [each.as_observed for each in exchanges],
            list(visit.console_errors) if visit else [],
            snapshot.url,
        )
        ignored = self.any_status and self.expect.status is None
        seen = Observation(snapshot.text, None if ignored else snapshot.status, elapsed_ms=self.elapsed_ms, page=page)
        seen.unwatched_ms, seen.lossless = self.unwatched_ms, shows_no_loss(snapshot.text)
        comparisons = [*judge(self.expect, seen, self.scope), *self.further(snapshot)]
        if snapshot.status is None and not self.any_status:
            comparisons.insert(0, Comparison(False, "a page", "none was loaded"))
        seen.status = snapshot.status
        return JudgedSnapshot(snapshot, seen, comparisons, unmatched_selectors(self.expect, page, self.scope))

    async def wait(self, rest_seconds: float | None = None, *, until_timeout: bool = True) -> JudgedSnapshot:
        """Compare until the expectation holds of a page that has been quiet for `rest_seconds`, or time is up.

        By default no rest is needed for what must be present, and else the page must have settled. Without
        `until_timeout`, a miss on a settled page is final.
        """
        if rest_seconds is None:
            rest_seconds = 0 if self.kinds_of_claim()[0] and not self.holds_of_the_unfinished() else SETTLED_SECONDS
        polling, pause = Polling(self.tab.timeout_seconds, self.tab.sleep), POLL_SECONDS / 5
        held_since: float | None = None
        # The last of a time in which it held, with no request open, for long enough.
        shown: JudgedSnapshot | None = None
        events = 0  # Until then.
        while True:
            judged = await self.judge_now()
            quiet = judged.snapshot.quiet_seconds
            held_since = (held_since or time.monotonic()) if judged.holds else None
            held_for = time.monotonic() - held_since if held_since else 0
            if self.fleeting and min(held_for, self.tab.network_quiet_seconds) >= SETTLED_SECONDS:
                shown, events = judged, self._events()
            elif (
                shown
                and not judged.holds
                and self._events() == events
                and _is_the_same_page(shown.snapshot, judged.snapshot)
            ):
                return shown
            idle = judged.snapshot.loaded and self.tab.network_quiet_seconds > 0
            # What is under way may yet fail or be stopped. A long poll must not hold up what is plainly there.
            lingers = held_for > _LINGER_SECONDS and (rest_seconds < SETTLED_SECONDS or (self.fleeting and idle))
            undrawn = self.awaits_content and judged.snapshot.one_line and (judged.snapshot.status or 0) < 300
            rest = UNDRAWN_SECONDS if undrawn else rest_seconds if idle else SETTLED_SECONDS
            if judged.holds and (lingers or quiet >= rest):
                return judged
            if (
                not judged.holds
                and quiet >= SETTLED_SECONDS
                and (not until_timeout or self._cannot_come_to_hold(judged.snapshot))
            ):
                return judged
            if self.gives_up_early and judged.unmatched and await is_finished(self.tab, judged.snapshot, polling.left):
                return judged
            until_next = min(max(rest_seconds - quiet, pause), _SLOWEST_POLL_SECONDS) if judged.holds else pause
            if not await polling.again(until_next):
                note_unsettled(self.tab, judged.snapshot)
                return judged
            pause = min(pause * 2, _SLOWEST_POLL_SECONDS)

    def _events(self) -> int:
        """Count the events so far, any of which may make the page take back what it has shown."""
        visit = self.tab.visit
        return len(visit.exchanges) + len(visit.stops) + len(visit.console_errors) if visit else 0

    def _cannot_come_to_hold(self, snapshot: PageSnapshot) -> bool:
        visit = self.tab.visit
        wrong_status = (snapshot.status or 0) >= 400 and not status_matches(
            self.expect.status or [], snapshot.status, self.scope
        )
        return (
            bool(visit and visit.blocked)
            or wrong_status
            or snapshot.status is None
            or is_logged_out(self.tab, snapshot)
        )
