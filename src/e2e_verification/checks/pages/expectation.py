"""Waits for the `expect` of an ordinary page check, and for what the check implies beside it."""

from dataclasses import replace
from functools import partial

from e2e_verification.checks.pages.error_ux import has_words, words_of
from e2e_verification.checks.pages.interaction import PageInteraction, PageObservation
from e2e_verification.checks.pages.role_checks import ForbiddenRoute, is_still_at
from e2e_verification.documents.values import render_text
from e2e_verification.drivers.browser.snapshot import PageSnapshot, route_of
from e2e_verification.drivers.browser.tab import SETTLED_SECONDS
from e2e_verification.drivers.browser.waiting import SHOWN_KEYS, hop_to_provider, lack_of_content
from e2e_verification.expect.observation import Comparison
from e2e_verification.expect.patterns import Pattern

_AFTER_A_STEP_SECONDS = 0.1  # Enough for what a click sets off to begin.


async def observe_expectation(page: PageInteraction) -> PageObservation:
    """Wait until the expectation holds, cannot come to hold, or has had its time."""
    action, expect, error_ux = page.action, page.action.expect, page.action.expect.error_ux
    if error_ux:
        expect = expect.model_copy(update={"visible": [*expect.visible, error_ux.message]})
    waiter = page.waiter(expect, words_of(error_ux.message) if error_ux else "")
    presence, absence = waiter.kinds_of_claim()
    unseen = absence and waiter.kinds_of_claim(SHOWN_KEYS)[1]
    holds_early = page.held_before is not None or waiter.holds_of_the_unfinished()
    must_last = page.held_before is not None or absence or bool(expect.assert_)
    waiter.further = partial(_implied, page, presence)
    waiter.awaits_content = not (presence or action.do or isinstance(action, ForbiddenRoute))
    waiter.fleeting = presence and not must_last and bool(action.do or error_ux)
    # How long the page must have been quiet before a pass counts.
    must_settle = (
        holds_early or not presence or page.may_mutate or error_ux or page.context.target.profile.visual_verification
    )
    rest = SETTLED_SECONDS if must_settle else _AFTER_A_STEP_SECONDS if action.do else 0
    observed = page.observation(await waiter.wait(rest, until_timeout=action.until is None))
    return replace(observed, claims_presence=presence, claims_unseen=unseen or page.step_claims_unseen)


def _implied(page: PageInteraction, claims_presence: bool, snapshot: PageSnapshot) -> list[Comparison]:
    action, scope, error_ux = page.action, page.context.scope, page.action.expect.error_ux
    implied = has_words(render_text(error_ux.message, scope), snapshot) if error_ux else page.unused_announcements()
    for selector in (each.selector for each in action.capture.values() if each.selector):
        found = snapshot.elements.get(render_text(selector, scope))
        implied.append(Comparison(bool(found and found.count), f"{selector} to capture", "it is not on the page"))
    for pattern in (each.url for each in action.capture.values() if each.url):
        fits = Pattern.written(pattern, scope).found_in(snapshot.url)
        implied.append(Comparison(fits, f"/{pattern}/ in the page's address", f"page ended at {snapshot.url}"))
    if isinstance(action, ForbiddenRoute):
        path, forbidden = route_of(snapshot.url, str(scope("web_base"))), render_text(action.route or "", scope)
        # A route that answers with a file leaves the tab at its empty page, and has refused nothing.
        elsewhere = snapshot.status is not None and not is_still_at(path, forbidden)
        away = elsewhere or hop_to_provider(page.tab) is not None
        ended = f"page ended at {path}" if snapshot.status else "no page was loaded"
        implied.append(Comparison(away, f"page ends anywhere but at {forbidden}", ended))
    elif not claims_presence:
        implied += lack_of_content(snapshot)
    return implied
