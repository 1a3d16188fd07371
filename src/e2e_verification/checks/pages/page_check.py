"""Open the page, take the steps, and wait for the expectation."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from e2e_verification.checks.acting import Acting, Performed, Reach
from e2e_verification.checks.actions.http import file_holds
from e2e_verification.checks.downloads import download_place, judge_download
from e2e_verification.checks.pages.error_ux import stumbling_blocks
from e2e_verification.checks.pages.export import await_download
from e2e_verification.checks.pages.mocks import were_hit
from e2e_verification.checks.pages.reach import is_a_page, try_row
from e2e_verification.checks.pages.roles import ForbiddenRoute
from e2e_verification.checks.pages.visual import measure, take_pictures
from e2e_verification.documents.actions import Action
from e2e_verification.documents.checks import AccessRow
from e2e_verification.documents.expectations import ErrorUx, Expect
from e2e_verification.documents.page_steps import PageStep
from e2e_verification.documents.substitution import render_text
from e2e_verification.expect.observation import Comparison
from e2e_verification.expect.routes import ends_at
from e2e_verification.target.browser.observing import SHOWN_KEYS, Observer, Sight, hop_to_provider
from e2e_verification.target.browser.reading import Look, look_at, route_of
from e2e_verification.target.browser.steps import take_step
from e2e_verification.target.browser.tab import SETTLED_SECONDS, Tab
from e2e_verification.target.browser.visit import Visit
from e2e_verification.target.forms import is_login_page

_BREATH_SECONDS = 0.1  # Enough for what a click sets off to begin.
_BEFORE_ACTING_SECONDS = 2  # The longest that a page's own first requests are waited for.
_NOTHING = Expect.model_construct()


@dataclass
class PageCheck:
    action: Action
    acting: Acting
    tab: Tab
    visit: Visit
    url: str | None  # None: go on in the open page.
    look: Look = field(default_factory=Look)  # The one that was judged.
    claims_presence: bool = False
    claims_unseen: bool = False  # Something must not be shown.
    _since: int = 0
    _began: float = field(default_factory=time.monotonic)

    @property
    def may_mutate(self) -> bool:
        return any(risk.mutates for risk in self.visit.permit.risks)

    async def run(self) -> Performed:
        action, tab = self.action, self.tab
        await self._arrive()
        before = await self._before_a_lone_click()
        miss = await self._take_steps(action.do)
        await asyncio.sleep(action.after_ms / 1000)
        performed = await (self._after_a_miss(miss) if miss else self._observe())
        if before and performed.holds and self._nothing_happened(before):
            why = "no request, no navigation and no change in the page"
            performed.comparisons.append(Comparison(False, f"clicking {action.do[-1].click} does something", why))
        if (visual := self.acting.target.profile.visual_verification) and not isinstance(action, AccessRow):
            await measure(tab, visual, self.acting, performed)
        await take_pictures(tab, self.acting, performed)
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
        if self.url and action.do:  # A control is bound only once the page's scripts have run.
            await tab.settle(_BREATH_SECONDS / 2, _BEFORE_ACTING_SECONDS)

    def _observer(self, expect: Expect) -> Observer:
        action = self.action
        selectors = [each.selector for each in action.capture.values() if each.selector]
        selectors += [action.control] if isinstance(action, AccessRow) and action.control else []
        shows_an_error = action.expect.error_ux is not None or action.expect.file is not None
        return Observer(
            self.tab,
            expect,
            self.acting.scope,
            selectors,
            self._since,
            any_status=shows_an_error or isinstance(action, ForbiddenRoute),
            elapsed_ms=round((time.monotonic() - self._began) * 1000),
        )

    async def _before_a_lone_click(self) -> Sight | None:
        """An expectation that held all along says nothing about the control, unless the control did something."""
        steps = [step for step in self.action.do if step.wait_for is None]
        if len(steps) != 1 or self.action.do[-1].click is None or isinstance(self.action, AccessRow):
            return None
        expects = self.action.expect.model_fields_set - {"source"}
        return await self._observer(_NOTHING).glance() if expects and "file" not in expects else None

    def _nothing_happened(self, before: Sight) -> bool:
        then, now, visit = before.look, self.look, self.visit
        same = (then.url, then.text, then.changes) == (now.url, now.text, now.changes)
        return same and not (visit.exchanges[self._since :] or visit.dialogs or visit.downloads or visit.stops)

    async def _take_steps(self, steps: Sequence[PageStep]) -> Comparison | None:
        acted = False
        if steps and (miss := await self._wrong_page()):
            return miss
        for step in steps:
            if not acted and step.wait_for is None:
                acted, self._since = True, len(self.visit.exchanges)
            if self.visit.blocked:
                break
            if miss := await take_step(self.tab, step, self.acting.scope):
                return miss
        return None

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

    async def _after_a_miss(self, miss: Comparison) -> Performed:
        if isinstance(self.action, AccessRow):
            performed = await self._try_row(self.action, lacks_control=True)
        else:
            performed = self._performed(await self._observer(_NOTHING).glance())
        performed.comparisons = [miss, *(each for each in performed.comparisons if not each.holds)]
        return performed

    async def _observe(self) -> Performed:
        action = self.action
        if action.expect.file:
            return await self._export()
        if isinstance(action, AccessRow):
            return await self._try_row(action)
        expect, error_ux = action.expect, action.expect.error_ux
        if error_ux:
            expect = expect.model_copy(update={"visible": [*expect.visible, error_ux.message]})
        observer = self._observer(expect)
        observer.further = self._further
        self.claims_presence, claims_absence = observer.kinds_of_claim()
        self.claims_unseen = claims_absence and observer.kinds_of_claim(SHOWN_KEYS)[1]
        sight = await observer.wait(self._rest(absence=claims_absence), patient=action.until is None)
        return self._performed(sight)

    async def _try_row(self, row: AccessRow, *, lacks_control: bool = False) -> Performed:
        observer = self._observer(row.expect.model_copy(update={"file": None}))
        if not (self.acting.outsider or row.proof or row.control or observer.kinds_of_claim()[0]):
            observer.further = _shows_something
        sight, reach = await try_row(row, observer, self.url or "", outsider=self.acting.outsider)
        if lacks_control and is_a_page(sight.look) and not self.visit.permit.tickets:
            reach.control_visible = False
        return replace(self._performed(sight), reach=reach)

    def _rest(self, *, absence: bool) -> float:
        """How long the page must have been quiet before a pass counts."""
        action, measured = self.action, self.acting.target.profile.visual_verification is not None
        if absence or not self.claims_presence or self.may_mutate or action.expect.error_ux or measured:
            return SETTLED_SECONDS
        return _BREATH_SECONDS if action.do else 0

    def _further(self, look: Look) -> list[Comparison]:
        """What the action implies beside its `expect`."""
        action, scope = self.action, self.acting.scope
        implied = [] if action.expect.error_ux else self._what_was_announced()
        for selector in (each.selector for each in action.capture.values() if each.selector):
            found = look.elements.get(render_text(selector, scope))
            implied.append(Comparison(bool(found and found.count), f"{selector} to capture", "it is not on the page"))
        if isinstance(action, ForbiddenRoute):
            path, forbidden = route_of(look.url, str(scope("web_base"))), render_text(action.route or "", scope)
            # A route that answers with a file leaves the tab at its empty page, and has refused nothing.
            away = (look.status is not None and not ends_at(path, forbidden)) or hop_to_provider(self.tab) is not None
            ended = f"page ended at {path}" if look.status else "no page was loaded"
            implied.append(Comparison(away, f"page ends anywhere but at {forbidden}", ended))
        elif not self.claims_presence:
            implied += _shows_something(look)
        return implied

    def _what_was_announced(self) -> list[Comparison]:
        unanswered = [Comparison(False, f"a dialog to {each}", "none opened") for each in self.visit.dialog_answers]
        return [*were_hit(self.action.mock, self.visit.intercepts), *unanswered]

    async def _export(self) -> Performed:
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
            address = self.visit.downloads[0].url
            status = next((each.status for each in self.visit.exchanges if each.url == address), None)
            performed.seen.download, performed.seen.status = download, status or 200
            await judge_download(self.action, self.acting, performed)
            if isinstance(self.action, AccessRow):
                proof = render_text(self.action.proof or "", self.acting.scope)
                found = bool(proof) and await asyncio.to_thread(file_holds, download, proof)
                performed.reach = Reach(performed.seen.status, proof_seen=found)
            self.claims_presence = True
            return performed

    async def _recover(self, error_ux: ErrorUx, performed: Performed) -> None:
        scope = self.acting.scope
        found = await stumbling_blocks(self.tab, render_text(error_ux.message, scope), self.action.do, scope)
        performed.usability = [*found, *(performed.usability or ())]
        self._since = len(self.visit.exchanges)
        for step in error_ux.recover:
            if miss := await take_step(self.tab, step, scope):
                performed.comparisons.append(replace(miss, expected=f"to recover, {miss.expected}"))
                return
        if error_ux.recovered:
            sight = await self._observer(error_ux.recovered).wait(SETTLED_SECONDS if self.may_mutate else None)
            performed.comparisons += [
                replace(each, expected=f"recovered: {each.expected}") for each in sight.comparisons
            ]
        elif error_ux.recover:
            await self.tab.settle()
            message = render_text(error_ux.message, scope)
            shown = (await look_at(self.tab, [message])).elements.get(message)
            gone = shown is not None and not shown.visible
            performed.comparisons.append(Comparison(gone, f"recovered: {message} is hidden", f"{message} is visible"))

    def _performed(self, sight: Sight) -> Performed:
        self.look = sight.look
        base = self.acting.target.endpoint("web", self.acting.role).url
        subject = f"PAGE {route_of(self.url, base)}" if self.url else "DO"
        if isinstance(self.action, AccessRow) and self.action.control:
            subject += f" {self.action.control}"
        return Performed(subject, sight.seen, sight.comparisons, url=sight.look.url)


def _shows_something(look: Look) -> list[Comparison]:
    """A page whose script has failed has the right address and status, and lacks whatever must be absent."""
    return [Comparison(False, "a page with content", "a blank page")] if look.blank and is_a_page(look) else []
