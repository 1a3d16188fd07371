"""Opens a check's page, and takes its steps."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from e2e_verification.checks.action import ActionContext, ActionResult
from e2e_verification.checks.pages.click_effect import (
    LastClick,
    expects_traffic,
    must_prove_its_click,
    must_prove_its_steps,
)
from e2e_verification.checks.pages.mocks import were_hit
from e2e_verification.checks.pages.role_checks import ForbiddenRoute
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.models.expectations import Expect
from e2e_verification.documents.models.page_steps import PageStep
from e2e_verification.documents.values import render_text
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.drivers.browser.snapshot import PageSnapshot, pane_of, refused_data, route_of
from e2e_verification.drivers.browser.steps import StepMiss, await_scripts, describe_step, take_step
from e2e_verification.drivers.browser.tab import Tab
from e2e_verification.drivers.browser.visit import DATA_KINDS, Visit
from e2e_verification.drivers.browser.waiting import SHOWN_KEYS, ExpectationWaiter, JudgedSnapshot, hop_to_provider
from e2e_verification.drivers.clock import Stopwatch
from e2e_verification.drivers.views import Pane, View
from e2e_verification.expect.http import ends_at
from e2e_verification.expect.observation import Comparison


@dataclass
class PageObservation:
    """What a page showed, with the snapshot that was judged and the kinds of claim that were made of it."""

    result: ActionResult
    snapshot: PageSnapshot
    claims_presence: bool = False
    claims_unseen: bool = False  # Something must not be shown.
    missed_a_step: bool = False


class PageInteraction:
    """Acts in a page for one check, and remembers when it did, so that what follows is judged from there."""

    def __init__(self, action: Action, context: ActionContext, tab: Tab, visit: Visit, url: str | None) -> None:
        self.action, self.context, self.tab, self.visit = action, context, tab, visit
        self.url = url  # None: go on in the open page.
        self.since = 0  # The first of the visit's requests that can be an answer to the steps.
        self.recovery_since: int | None = None  # The first that `error_ux` does not excuse.
        self.step_number = 0  # Of the step that is being taken.
        self.last_click: LastClick | None = None
        self.held_before: PageSnapshot | None = None  # Before the steps, or their last click, if the expectation held.
        self.steps_done: list[str] = []
        self.step_claims_unseen = False  # An `expect` step has said that something must not be shown.
        self.unmatched: Sequence[str] = ()  # The selectors that matched nothing at the last look.
        self._expected_until = 0  # The first of the visit's requests after the last `expect` step.
        self._watch = Stopwatch()
        self._acted_at: float | None = None

    @property
    def may_mutate(self) -> bool:
        return any(risk.mutates for risk in self.visit.permit.risks)

    @property
    def seconds_open(self) -> float:
        return self._watch.seconds

    async def open(self) -> None:
        """Load the page, if the check has an address, and wait until it can be acted in."""
        action, tab = self.action, self.tab
        if self.url or action.viewport:
            await tab.resize(action.viewport)
        if self.url:
            proof = action.proof if isinstance(action, AccessRow) else None
            await tab.open(self.url, watch_for=render_text(proof, self.context.scope) if proof else None)
        await tab.sleep(action.settle_ms / 1000)
        if self.url and action.do:
            await await_scripts(tab)

    async def take_steps(self) -> Comparison | None:
        """Take the steps of `do`, and return what kept one of them from being taken."""
        steps = self.action.do
        if steps and (miss := self.wrong_page()):
            return miss
        first = next((index for index, step in enumerate(steps) if step.is_the_checks_own), None)
        last_click = len(steps) - 1 if must_prove_its_click(self.action) else None
        traffic = expects_traffic(self.action.expect)
        looks_first = traffic or must_prove_its_steps(self.action)
        for index, step in enumerate(steps):
            if self.visit.blocked:
                break
            self.step_number = index
            if (index == first and looks_first) or (index == last_click and self.held_before):
                judged = await self._just_before(step, after_waiting=index == first != 0)
                if isinstance(judged, Comparison):
                    return judged
                held = judged.holds and not (traffic or self.action.expect.error_ux)
                self.held_before = judged.snapshot if held else None
            if index == first:
                self.since = len(self.visit.exchanges)
            if index == last_click:
                self.last_click = LastClick(self.action, self.visit, self.held_before, len(self.visit.exchanges))
            if miss := await self._take(step):
                return replace(miss, expected=at_step(index, miss.expected)) if step.expect else miss
            if step.expect:
                self._expected_until = len(self.visit.exchanges)
                claims = ExpectationWaiter(self.tab, step.expect, self.context.scope)
                self.step_claims_unseen |= claims.kinds_of_claim(SHOWN_KEYS)[1]
        if self.last_click:
            self.last_click.taken()
        return None

    def ignore_requests_expected_before(self) -> None:
        """Let the check's own expectation see only the requests that came after its last `expect` step."""
        self.since = max(self.since, self._expected_until)

    def judges_an_unproven_page(self, *, last_is_proven: bool) -> bool:
        """Return whether, of the pages between which `goto` moves, one is judged although nothing was found on it."""
        is_judged = is_proven = False
        for step in self.action.do:
            if step.goto:
                if is_judged and not is_proven:
                    return True
                is_judged = is_proven = False
            elif step.expect:
                is_judged = True
                is_proven |= ExpectationWaiter(self.tab, step.expect, self.context.scope).kinds_of_claim()[0]
            else:
                is_proven |= bool(step.selector) and not step.optional
        return any(step.goto for step in self.action.do) and not (is_proven or last_is_proven)

    async def take_recovery_steps(self, steps: Sequence[PageStep]) -> StepMiss | None:
        """Take the steps that recover from an error, and return what kept one of them from being taken."""
        self.since = self.recovery_since = len(self.visit.exchanges)
        for step in steps:
            if miss := await self._take(step):
                return miss
        return None

    async def _just_before(self, step: PageStep, *, after_waiting: bool) -> JudgedSnapshot | Comparison:
        """Judge the page once the step's element is there: what it did until then is no answer to the step."""
        tab, scope, selector = self.tab, self.context.scope, step.selector
        waiter = self.waiter(also=selector)
        judged = await waiter.judge_now()
        element = judged.snapshot.elements.get(render_text(selector, scope))
        there = not selector or (element is not None and bool(element.count if step.upload else element.visible))
        if there and not after_waiting:
            return judged
        if not there and (miss := await self._try(step, only_wait=True)):
            return miss
        await await_scripts(tab)
        return await waiter.judge_now()

    async def _take(self, step: PageStep) -> StepMiss | None:
        left_out = len(self.visit.left_out)
        miss = await self._try(step)
        if not step.only_looks:
            self._acted_at = time.monotonic()
        if not (miss or step.dialog or len(self.visit.left_out) > left_out):
            self.steps_done.append(describe_step(step, self.context.scope))
        return miss

    async def _try(self, step: PageStep, *, only_wait: bool = False) -> StepMiss | None:
        since = max(self.since, self._expected_until)
        return await take_step(
            self.tab, step, self.context.scope, only_wait=only_wait, gives_up_early=self._gives_up_early, since=since
        )

    @property
    def _gives_up_early(self) -> bool:
        # For a role that must be refused, a missing element is a PASS, so it gets all of its time to come.
        return not self.context.must_be_refused

    def wrong_page(self) -> Comparison | None:
        """Return a miss if the login page or a refusal stands in place of the page that the steps are meant for."""
        paths, role = self.context.target.addresses.login_paths, self.context.role
        logged_out = is_login_page(self.tab.page.url, paths) or hop_to_provider(self.tab)
        if self.url and role and role.account and logged_out and not is_login_page(self.url, paths):
            return Comparison(False, "a page to act in", "the login page")
        if self.url and self.context.must_be_refused and (self.tab.status or 0) >= 400:
            return Comparison(False, "a page to act in", f"status {self.tab.status}")
        return None

    def waiter(self, expect: Expect | None = None, also: str = "") -> ExpectationWaiter:
        """Return a waiter for this expectation, by default the check's own without its `file`."""
        action = self.action
        control = action.control if isinstance(action, AccessRow) else None
        selectors = [each for each in (also, *(source.selector for source in action.capture.values()), control) if each]
        any_status = bool(action.expect.error_ux or action.expect.file) or isinstance(action, ForbiddenRoute)
        expect = expect or action.expect.model_copy(update={"file": None})
        waiter = ExpectationWaiter(self.tab, expect, self.context.scope, selectors, self.since, any_status=any_status)
        waiter.elapsed_ms, waiter.unwatched_ms = self._watch.elapsed_ms, self._watch.unwatched_ms
        waiter.acted_at, waiter.gives_up_early = self._acted_at, self._gives_up_early
        return waiter

    def observation(self, judged: JudgedSnapshot) -> PageObservation:
        """Return a judged snapshot as the check's result."""
        self.unmatched = judged.unmatched
        base = self.context.target.addresses.endpoint("web", self.context.role).url
        subject = f"PAGE {route_of(self.url, base)}" if self.url else self.action.subject
        if isinstance(self.action, AccessRow) and self.action.control:
            subject += f" {self.action.control}"
        return PageObservation(
            ActionResult(subject, judged.seen, judged.comparisons, judged.snapshot.url), judged.snapshot
        )

    async def view(self, snapshot: PageSnapshot) -> View:
        """Return what the page that this check opened shows, to be compared with another."""
        url, pane = self.url or "", await pane_of(self.tab) or Pane("", (), has_rows=False)
        data = [each for each in self.tab.application_exchanges if each.kind in DATA_KINDS]
        return View(
            url,
            snapshot.status or 0,
            "" if ends_at(snapshot.url, url.partition("?")[0].rstrip("/")) else snapshot.url,
            lambda: ([*snapshot.text.splitlines(), *snapshot.values], pane),
            one_line=snapshot.one_line,
            seconds=self.seconds_open + self._watch.unwatched_ms / 1000,
            answered={each.subject for each in data if 200 <= (each.meant_status or 0) < 300},
            refused=refused_data(self.tab),
            unanswered={each.subject for each in data if each.status is None and not each.ended},
        )

    def unused_announcements(self) -> list[Comparison]:
        """Return a comparison for each mock, which must be hit, and a miss for each dialog that did not open."""
        error_ux = self.action.expect.error_ux
        dialogs = [step for step in (*self.action.do, *(error_ux.recover if error_ux else ())) if step.dialog]
        left = (step.dialog for step in dialogs[self.visit.dialogs :] if not step.optional)
        unanswered = [Comparison(False, f"a dialog to {each}", "none opened") for each in left]
        return [*were_hit(self.action.mock, self.visit.intercepts), *unanswered]


def at_step(index: int, expected: str) -> str:
    """Return what an `expect` step expected, with the step's place in `do`."""
    return f"{expected} at step {index + 1} of `do`"


def expectations_of(action: Action) -> list[Expect]:
    """Return all that a page check expects: between its steps, after them, and after a recovery."""
    recovered = action.expect.error_ux.recovered if action.expect.error_ux else None
    return [each for each in (*(step.expect for step in action.do), action.expect, recovered) if each]
