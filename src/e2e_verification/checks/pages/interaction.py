"""Open the page, take the steps, and wait for the expectation."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from e2e_verification.checks.access.page import doubt_about, is_a_page, try_row
from e2e_verification.checks.action import AccessSignals, ActionContext, ActionResult
from e2e_verification.checks.actions.http import file_holds
from e2e_verification.checks.downloads import download_place, judge_download
from e2e_verification.checks.pages.click_effect import (
    LastClick,
    expects_traffic,
    must_prove_its_click,
    must_prove_its_steps,
)
from e2e_verification.checks.pages.error_ux import has_words, usability_problems, words_of
from e2e_verification.checks.pages.export import await_download, status_of_download
from e2e_verification.checks.pages.mocks import were_hit
from e2e_verification.checks.pages.role_checks import ForbiddenRoute, is_still_at
from e2e_verification.checks.pages.visual import measure, take_screenshots
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.models.expectations import ErrorUx, Expect
from e2e_verification.documents.models.page_steps import PageStep
from e2e_verification.documents.values import render_text
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.drivers.browser.snapshot import PageSnapshot, route_of
from e2e_verification.drivers.browser.steps import await_scripts, is_withheld, take_step, verb_and_selector
from e2e_verification.drivers.browser.tab import SETTLED_SECONDS, Tab
from e2e_verification.drivers.browser.visit import Visit
from e2e_verification.drivers.browser.waiting import SHOWN_KEYS, ExpectationWaiter, JudgedSnapshot, hop_to_provider
from e2e_verification.expect.observation import Comparison

_BREATH_SECONDS = 0.1  # Enough for what a click sets off to begin.
_NOTHING = Expect.model_construct()


@dataclass
class PageCheck:
    action: Action
    acting: ActionContext
    tab: Tab
    visit: Visit
    url: str | None  # None: go on in the open page.
    look: PageSnapshot = field(default_factory=PageSnapshot)  # The one that was judged.
    claims_presence: bool = False
    claims_unseen: bool = False  # Something must not be shown.
    _since: int = 0
    _began: float = field(default_factory=time.monotonic)
    recovery_since: int | None = None  # The first of the visit's requests that `error_ux` does not excuse.
    _acted_at: float | None = None
    _last_click: LastClick | None = None
    _held: PageSnapshot | None = (
        None  # The page before the steps, or before their last click, if the expectation held of it.
    )

    @property
    def may_mutate(self) -> bool:
        return any(risk.mutates for risk in self.visit.permit.risks)

    async def run(self) -> ActionResult:
        action, tab = self.action, self.tab
        await self._arrive()
        miss = await self._take_steps(action.do)
        await asyncio.sleep(action.after_ms / 1000)
        performed = await (self._after_a_miss(miss) if miss else self._observe())
        if self._last_click and performed.holds:
            self._last_click.weigh(self.look, performed)
        if (visual := self.acting.target.profile.visual_verification) and not isinstance(action, AccessRow):
            await measure(tab, visual, self.acting, performed)
        await take_screenshots(tab, self.acting, performed)
        if action.expect.error_ux and performed.holds:
            await self._recover(action.expect.error_ux, performed)
        if not self.acting.outsider:
            performed.comparisons += self._what_was_announced()
        await tab.finish_mutations()
        return performed

    async def _arrive(self) -> None:
        action, tab = self.action, self.tab
        if self.url or action.viewport:
            await tab.resize(action.viewport)
        if self.url:
            proof = action.proof if isinstance(action, AccessRow) else None
            await tab.open(self.url, watch_for=render_text(proof, self.acting.scope) if proof else None)
        await asyncio.sleep(action.settle_ms / 1000)
        if self.url and action.do:
            await await_scripts(tab)

    def _observer(self, expect: Expect, *also: str) -> ExpectationWaiter:
        action = self.action
        selectors = [*filter(None, also), *(each.selector for each in action.capture.values() if each.selector)]
        selectors += [action.control] if isinstance(action, AccessRow) and action.control else []
        shows_an_error = action.expect.error_ux is not None or action.expect.file is not None
        return ExpectationWaiter(
            self.tab,
            expect,
            self.acting.scope,
            selectors,
            self._since,
            any_status=shows_an_error or isinstance(action, ForbiddenRoute),
            elapsed_ms=round((time.monotonic() - self._began) * 1000),
            acted_at=self._acted_at,
        )

    async def _take_steps(self, steps: Sequence[PageStep]) -> Comparison | None:
        if steps and (miss := await self._wrong_page()):
            return miss
        first = next((index for index, step in enumerate(steps) if step.wait_for is None), None)
        last_click = len(steps) - 1 if must_prove_its_click(self.action) else None
        traffic = expects_traffic(self.action.expect)
        looks_first = traffic or must_prove_its_steps(self.action)
        for index, step in enumerate(steps):
            if self.visit.blocked:
                break
            if (index == first and looks_first) or (index == last_click and self._held):
                sight = await self._just_before(step, after_waiting=index == first != 0)
                if isinstance(sight, Comparison):
                    return sight
                self._held = sight.look if sight.holds and not (traffic or self.action.expect.error_ux) else None
            if index == first:
                self._since = len(self.visit.exchanges)
            if index == last_click:
                self._last_click = LastClick(self.action, self.visit, self._held, len(self.visit.exchanges))
            if miss := await self._take(step):
                return miss
        if self._last_click:
            self._last_click.taken()
        return None

    async def _just_before(self, step: PageStep, *, after_waiting: bool) -> JudgedSnapshot | Comparison:
        """The page once the step's element is there: what it did until then is no answer to the step."""
        tab, scope, selector = self.tab, self.acting.scope, verb_and_selector(step)[1]
        observer = self._observer(self.action.expect.model_copy(update={"file": None}), selector)
        sight = await observer.glance()
        element = sight.look.elements.get(render_text(selector, scope))
        there = not selector or (element is not None and bool(element.count if step.upload else element.visible))
        if there and not after_waiting:
            return sight
        if not there and (miss := await take_step(tab, step, scope, only_wait=True)):
            return miss
        await await_scripts(tab)
        return await observer.glance()

    async def _take(self, step: PageStep) -> Comparison | None:
        miss = await take_step(self.tab, step, self.acting.scope)
        if step.wait_for is None:
            self._acted_at = time.monotonic()
        return miss

    async def _wrong_page(self) -> Comparison | None:
        """Steps that are meant for one page are not tried on the login page in its place."""
        paths = self.acting.target.login_paths
        has_account = self.acting.role is not None and self.acting.role.account is not None
        logged_out = is_login_page(self.tab.page.url, paths) or hop_to_provider(self.tab)
        if self.url and has_account and logged_out and not is_login_page(self.url, paths):
            return Comparison(False, "a page to act in", "the login page")
        if self.url and self.acting.outsider and (self.tab.status or 0) >= 400:
            return Comparison(False, "a page to act in", f"status {self.tab.status}")
        return None

    async def _after_a_miss(self, miss: Comparison) -> ActionResult:
        if isinstance(self.action, AccessRow):
            performed = await self._try_row(self.action, lacks_control=True)
            if self.acting.outsider and not (
                is_withheld(miss) or self.visit.permit.tickets or await self._wrong_page()
            ):
                performed.blocked = f"expected {miss.expected}, observed {miss.observed}, which is no refusal"
        else:
            performed = self._performed(await self._observer(_NOTHING).glance())
        performed.comparisons = [miss, *(each for each in performed.comparisons if not each.holds)]
        return performed

    async def _observe(self) -> ActionResult:
        action = self.action
        if action.expect.file:
            return await self._export()
        if isinstance(action, AccessRow):
            return await self._try_row(action)
        expect, error_ux = action.expect, action.expect.error_ux
        if error_ux:
            expect = expect.model_copy(update={"visible": [*expect.visible, error_ux.message]})
        observer = self._observer(expect, words_of(error_ux.message) if error_ux else "")
        observer.further = self._further
        self.claims_presence, claims_absence = observer.kinds_of_claim()
        self.claims_unseen = claims_absence and observer.kinds_of_claim(SHOWN_KEYS)[1]
        early = self._held is not None or observer.holds_of_the_unfinished()
        must_last = self._held is not None or claims_absence or bool(expect.assert_)
        observer.fleeting = self.claims_presence and not must_last and bool(action.do or error_ux)
        sight = await observer.wait(self._rest(absence=early), patient=action.until is None)
        return self._performed(sight)

    async def _try_row(self, row: AccessRow, *, lacks_control: bool = False) -> ActionResult:
        observer = self._observer(row.expect.model_copy(update={"file": None}))
        if not (self.acting.outsider or row.proof or row.control or observer.kinds_of_claim()[0]):
            observer.further = _shows_something
        sight, reach = await try_row(row, observer, self.url or "", outsider=self.acting.outsider)
        if lacks_control and is_a_page(sight.look) and not self.visit.permit.tickets:
            reach.control_visible = False
        doubt = await doubt_about(row, reach, observer, sight.look) if self.acting.outsider else ""
        return replace(self._performed(sight), reach=reach, review=doubt)

    def _rest(self, *, absence: bool) -> float:
        """How long the page must have been quiet before a pass counts."""
        action, measured = self.action, self.acting.target.profile.visual_verification is not None
        if absence or not self.claims_presence or self.may_mutate or action.expect.error_ux or measured:
            return SETTLED_SECONDS
        return _BREATH_SECONDS if action.do else 0

    def _further(self, look: PageSnapshot) -> list[Comparison]:
        """What the action implies beside its `expect`."""
        action, scope = self.action, self.acting.scope
        error_ux = action.expect.error_ux
        implied = has_words(render_text(error_ux.message, scope), look) if error_ux else self._what_was_announced()
        for selector in (each.selector for each in action.capture.values() if each.selector):
            found = look.elements.get(render_text(selector, scope))
            implied.append(Comparison(bool(found and found.count), f"{selector} to capture", "it is not on the page"))
        if isinstance(action, ForbiddenRoute):
            path, forbidden = route_of(look.url, str(scope("web_base"))), render_text(action.route or "", scope)
            # A route that answers with a file leaves the tab at its empty page, and has refused nothing.
            elsewhere = look.status is not None and not is_still_at(path, forbidden)
            away = elsewhere or hop_to_provider(self.tab) is not None
            ended = f"page ended at {path}" if look.status else "no page was loaded"
            implied.append(Comparison(away, f"page ends anywhere but at {forbidden}", ended))
        elif not self.claims_presence:
            implied += _shows_something(look)
        return implied

    def _what_was_announced(self) -> list[Comparison]:
        unanswered = [Comparison(False, f"a dialog to {each}", "none opened") for each in self.visit.dialog_answers]
        return [*were_hit(self.action.mock, self.visit.intercepts), *unanswered]

    async def _export(self) -> ActionResult:
        with download_place(self.action) as place:
            assert place is not None
            download = await await_download(self.tab, self.visit, place)
            if download is None and isinstance(self.action, AccessRow):
                return await self._try_row(self.action, lacks_control=True)
            observer = self._observer(self.action.expect.model_copy(update={"file": None}))
            sight = await (observer.wait(0) if download else observer.glance())
            performed = self._performed(sight)
            if download is None:
                performed.comparisons = [Comparison(False, "a download", "none began")]
                return performed
            # The file's own status counts; the page around it may be none at all.
            sources = () if self.acting.outsider else self.visit.exchanges[self._since :]
            performed.seen.download, performed.seen.status = download, status_of_download(self.visit, sources)
            await judge_download(self.action, self.acting, performed)
            if isinstance(self.action, AccessRow):
                proof = render_text(self.action.proof or "", self.acting.scope)
                found = bool(proof) and await asyncio.to_thread(file_holds, download, proof)
                performed.reach = AccessSignals(performed.seen.status, proof_seen=found)
            self.claims_presence = True
            return performed

    async def _recover(self, error_ux: ErrorUx, performed: ActionResult) -> None:
        scope = self.acting.scope
        message = render_text(error_ux.message, scope)
        found = await usability_problems(self.tab, message, self.action.do, scope, self.look)
        performed.usability = [*found, *(performed.usability or ())]
        if not (error_ux.recover or error_ux.recovered):
            return
        self._since = self.recovery_since = len(self.visit.exchanges)
        for step in error_ux.recover:
            if miss := await self._take(step):
                performed.comparisons.append(replace(miss, expected=f"to recover, {miss.expected}"))
                return
        observer = self._observer(error_ux.recovered or Expect.model_construct(hidden=[error_ux.message]))
        if not observer.kinds_of_claim()[0]:
            observer.further = _shows_something
        sight = await observer.wait(SETTLED_SECONDS if self.may_mutate else None, patient=self.action.until is None)
        performed.comparisons += [replace(each, expected=f"recovered: {each.expected}") for each in sight.comparisons]

    def _performed(self, sight: JudgedSnapshot) -> ActionResult:
        self.look = sight.look
        base = self.acting.target.endpoint("web", self.acting.role).url
        subject = f"PAGE {route_of(self.url, base)}" if self.url else "DO"
        if isinstance(self.action, AccessRow) and self.action.control:
            subject += f" {self.action.control}"
        return ActionResult(subject, sight.seen, sight.comparisons, url=sight.look.url)


def _shows_something(look: PageSnapshot) -> list[Comparison]:
    """A page whose script has failed has the right address and status, and lacks whatever must be absent."""
    lack = "a blank page" if look.blank else "a page that is still loading" if look.loading else ""
    return [Comparison(False, "a page with content", lack)] if lack and is_a_page(look) else []
