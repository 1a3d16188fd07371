"""Tells whether it was the control that made the expectation hold."""

import asyncio
from dataclasses import dataclass

from e2e_verification.checks.action import ActionResult
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.models.expectations import Expect
from e2e_verification.drivers.browser.snapshot import PageSnapshot
from e2e_verification.drivers.browser.tab import SETTLED_SECONDS
from e2e_verification.drivers.browser.visit import Visit
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status, Verdict
from e2e_verification.expect.observation import Comparison


def expects_traffic(expect: Expect) -> bool:
    """Return whether the expectation is about the page's requests."""
    return bool(expect.requests or expect.response_url_regex)


def must_prove_its_steps(action: Action) -> bool:
    """Return whether the steps must be shown to do something. A download shows that, and access rows need not."""
    expects = action.expect.model_fields_set - {"source"} and not action.expect.file
    return bool(expects and action.do) and not isinstance(action, AccessRow)


def must_prove_its_click(action: Action) -> bool:
    """Return whether those steps end with a click."""
    return must_prove_its_steps(action) and action.do[-1].clicks and not action.do[-1].optional


@dataclass
class LastClick:
    """The click with which a check's steps end."""

    action: Action
    visit: Visit
    before: PageSnapshot | None  # Only if the expectation held before any step.
    since: int  # The first of the visit's requests that can be due to it.
    _sent_nothing: bool = False

    def taken(self) -> None:
        """Note, a little after the click, whether it has sent anything."""

        def note() -> None:
            self._sent_nothing = len(self.visit.exchanges) == self.since

        asyncio.get_running_loop().call_later(SETTLED_SECONDS, note)

    def check_effect(self, now: PageSnapshot, result: ActionResult) -> None:
        """Fail or doubt a result that holds, if nothing shows that the click made it hold."""
        selector = self.action.do[-1].selector
        if self._asks_for_something_new():
            return
        later = self.visit.exchanges[self.since :]
        if self._sent_nothing and later and expects_traffic(self.action.expect):
            wording = "clicking {selector} sent nothing at first, and the page may poll for what came later"
            result.controls.append(Verdict(Status.REVIEW, Reason(ReasonCode.UNPROVEN, wording, selector=selector)))
        if self.before is None or self._has_shown_an_effect(self.before, now):
            return
        alone = sum(step.is_the_checks_own for step in self.action.do) == 1
        if alone and not later and self.before.changes == now.changes:
            why = "no request, no navigation and no change in the page"
            result.comparisons.append(Comparison(False, f"clicking {selector} does something", why))
        else:
            wording = "the expectation held before {selector} was clicked; expect what the click changes"
            result.controls.append(Verdict(Status.REVIEW, Reason(ReasonCode.UNPROVEN, wording, selector=selector)))

    def _asks_for_something_new(self) -> bool:
        # What the page had asked for by itself, it may ask for again by itself.
        exchanges = self.visit.exchanges
        earlier = {each.subject for each in exchanges[: self.since]}
        return any(each.main or each.subject not in earlier for each in exchanges[self.since :])

    def _has_shown_an_effect(self, then: PageSnapshot, now: PageSnapshot) -> bool:
        visit = self.visit
        changed = (then.url, then.text, then.values) != (now.url, now.text, now.values)
        return (
            changed
            or now.focus_is_invalid
            or bool(visit.dialogs or visit.downloads or visit.stops or visit.permit.tickets)
        )
