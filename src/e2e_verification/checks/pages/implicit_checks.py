"""What every page is held to beside its expectation: no refusal, no server error, no request that was stopped."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from e2e_verification.checks.action import ActionResult
from e2e_verification.checks.controls import SAY_WHAT_IT_SHOWS, unproven
from e2e_verification.checks.pages.error_ux import shows_a_spinner
from e2e_verification.checks.pages.interaction import PageInteraction, PageObservation, expectations_of
from e2e_verification.checks.pages.role_checks import ForbiddenRoute
from e2e_verification.documents.models.expectations import Expect
from e2e_verification.documents.values import Lookup, render_text
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.drivers.browser.snapshot import PageSnapshot, data_was_refused, pane_of
from e2e_verification.drivers.browser.visit import DATA_KINDS, Exchange
from e2e_verification.drivers.browser.waiting import hop_to_provider, is_logged_out
from e2e_verification.drivers.errors import reason_of
from e2e_verification.drivers.http.retry import BUSY, expected_busy_statuses, target_busy
from e2e_verification.evidence.verdicts import Reason, ReasonCode
from e2e_verification.expect.http import ends_at, status_matches
from e2e_verification.expect.observation import Comparison
from e2e_verification.expect.pages import is_about
from e2e_verification.expect.text_search import refusal_text_in

_MOST_NOTES = 10
_NEEDED_KINDS = DATA_KINDS | {"Document", "Script"}
_NO_EXPECTATION = unproven("an action with no `expect` proves nothing", "say where it must lead")
_ANY_PAGE = unproven("the page before or after `goto` may be one that any address gets", SAY_WHAT_IT_SHOWS)
_INCOMPLETE = "{fault}, so what the page lacks proves nothing"


async def add_implicit_checks(page: PageInteraction, observed: PageObservation) -> None:
    """Add to the result what the visit shows beside the expectation."""
    action, visit, result = page.action, page.visit, observed.result
    result.comparisons = list(dict.fromkeys(result.comparisons))
    await _check_refusal(page, observed)
    _check_server_errors(page, result)
    await _check_lost_answers(page, observed)
    await _check_failed_scripts(page, observed)
    stops = [stop for stop in visit.stops if stop is not hop_to_provider(page.tab)]
    stopped = next((stop.with_advice for stop in stops if stop.blocks), None)
    result.blocked = stopped or result.blocked or (reason_of(visit.error) if visit.error else None)
    noted = [*visit.notes, *(str(stop.with_advice) for stop in stops if stop.with_advice != result.blocked)]
    result.notes += list(dict.fromkeys(noted))[:_MOST_NOTES]
    says_nothing = not (action.expect.model_fields_set - {"source"} or action.mock or action.capture)
    if says_nothing and action.do and not action.do[-1].only_looks and result.signals is None:
        result.controls.append(_NO_EXPECTATION)
    elif result.signals is None and page.judges_an_unproven_page(last_is_proven=observed.claims_presence):
        result.controls.append(_ANY_PAGE)


async def _check_refusal(page: PageInteraction, observed: PageObservation) -> None:
    result, snapshot, expect = observed.result, observed.snapshot, page.action.expect
    paths = page.context.target.addresses.login_paths
    logged_out = is_logged_out(page.tab, snapshot) and not is_login_page(page.url or "", paths)
    signals, forbidden = result.signals, isinstance(page.action, ForbiddenRoute)
    no_data = signals.data_refused if signals else await data_was_refused(page.tab)
    # A dead session is shown no controls either.
    absent = observed.claims_unseen if signals is None else signals.control_visible is False
    result.logged_out = logged_out
    result.refused = logged_out or no_data or absent or forbidden or 400 <= (snapshot.status or 0) < 500
    if signals or forbidden or observed.claims_presence or expect.error_ux:
        return
    wants_login = expect.path is not None and is_login_page(render_text(expect.path, page.context.scope), paths)
    if logged_out and not wants_login and not (expect.status and result.holds and snapshot.status != 200):
        result.comparisons.insert(0, Comparison(False, "a page other than the login page", "the login page"))
    elif no_data and not logged_out and (pane := await pane_of(page.tab)) and pane.is_empty:
        result.comparisons.append(Comparison(False, "a page with content", "an empty page whose data was refused"))
    elif not (page.action.do or observed.claims_unseen) and (phrase := await _refusal_text(page, snapshot)):
        result.refused = True
        result.comparisons.append(Comparison(False, "a page that is no refusal", f'the text "{phrase}"'))
    elif no_data and not logged_out:
        result.controls.append(
            unproven("a request for its data was refused, and it shows next to nothing", SAY_WHAT_IT_SHOWS)
        )


async def _refusal_text(page: PageInteraction, snapshot: PageSnapshot) -> str | None:
    """Return the words of `denied.text` that the page shows, unless they are in a table: a log may quote them."""
    if not (snapshot.is_a_page and ends_at(snapshot.url, page.url or "")):
        return None
    phrase = refusal_text_in(page.context.target.profile.denied, snapshot.text, page.context.scope)
    pane = await pane_of(page.tab) if phrase else None
    return None if pane and pane.has_rows else phrase


async def _check_failed_scripts(page: PageInteraction, observed: PageObservation) -> None:
    """Object to a pane that a failed script never drew. Its page has the right address, and lacks any secret."""
    result, signals, must_be_refused = observed.result, observed.result.signals, page.context.must_be_refused
    shown = observed.claims_presence or (signals is not None and (signals.proof_seen or signals.control_visible))
    if shown or isinstance(page.action, ForbiddenRoute) or not observed.snapshot.is_a_page:
        return
    scripts = (each for each in page.tab.application_exchanges if each.kind == "Script")
    faults = [f"{urlsplit(each.url).path} answers {each.status}" for each in scripts if each.status in (404, 410)]
    never_drawn = bool(faults) and observed.snapshot.one_line and not must_be_refused
    if not must_be_refused:  # An application may well refuse by throwing.
        faults += [each for each in page.visit.console_errors if not each.startswith("Failed to load resource")]
    if not (never_drawn or (faults and (pane := await pane_of(page.tab)) and pane.is_bare)):
        return
    if must_be_refused:
        result.blocked = result.blocked or Reason(ReasonCode.UNPROVEN, _INCOMPLETE, fault=faults[0])
    else:
        result.comparisons.append(Comparison(False, "a page with content", f"an empty pane, after: {faults[0]}"))


def _check_server_errors(page: PageInteraction, result: ActionResult) -> None:
    for exchange in _unexpected_errors(page):
        if exchange.status in BUSY:
            result.blocked = target_busy(exchange.subject, exchange.status, ": the target is busy or down")
        elif result.signals and not result.signals.proof_seen and result.signals.status < 300:
            result.signals.status = exchange.status or 500  # Then a missing proof is no refusal.
        else:
            result.comparisons.append(
                Comparison(False, "no server error", f"{exchange.subject} answers {exchange.status}")
            )


async def _check_lost_answers(page: PageInteraction, observed: PageObservation) -> None:
    """Block a claim of absence if what is missing may be what a broken or hanging connection did not bring."""
    if not (page.context.must_be_refused or observed.claims_unseen or isinstance(page.action, ForbiddenRoute)):
        return
    for each in page.tab.application_exchanges:
        if each.failure and not (each.is_refusal or each.ticket or page.action.expect.error_ux):
            why = "{request} got {error} and no data, so what the page lacks proves nothing"
            remedy = "if that is how the application refuses, list its code under `denied.codes`"
            observed.result.controls.append(unproven(why, remedy, request=each.subject, error=each.failure.describe()))
        lost = each.status is None and each.error and "abort" not in each.error.lower()  # The page's own doing.
        if each.status is None and not each.ended and each.kind in DATA_KINDS:  # It may be a long poll.
            lost = observed.snapshot.blank or observed.snapshot.one_line or await shows_a_spinner(page.tab)
            if not lost and observed.claims_unseen and not observed.claims_presence:
                why = "{request} never answered, so what the page lacks may be yet to come"
                observed.result.controls.append(unproven(why, SAY_WHAT_IT_SHOWS, request=each.subject))
        if lost and each.kind in _NEEDED_KINDS and not each.ticket and not page.action.expect.error_ux:
            incomplete = Reason(ReasonCode.UNPROVEN, _INCOMPLETE, fault=f"{each.subject} got no answer")
            observed.result.blocked = observed.result.blocked or incomplete


def _unexpected_errors(page: PageInteraction) -> Iterator[Exchange]:
    expect, exchanges = page.action.expect, page.tab.application_exchanges
    # With `error_ux` an error is what the check is about, unless a mock gives it. It must be over after the recovery.
    if expect.error_ux and not any(each.abort or each.status >= 400 for each in page.action.mock):
        later = () if page.recovery_since is None else page.visit.exchanges[page.recovery_since :]
        exchanges = [each for each in exchanges if any(each is other for other in later)]
    expects = expectations_of(page.action)
    for exchange in exchanges:
        failed = (exchange.status or 0) >= 500 or exchange.status in BUSY
        if failed and not any(_is_expected(exchange, each, page.context.scope) for each in expects):
            yield exchange


def _is_expected(exchange: Exchange, expect: Expect, lookup: Lookup) -> bool:
    named = [each.status for each in expect.requests if is_about(each, exchange.as_observed, lookup)]
    statuses = [status for each in (*named, expect.status if exchange.main else None) for status in each or ()]
    if exchange.status in BUSY:
        return exchange.status in expected_busy_statuses(statuses, lookup)
    return status_matches(statuses, exchange.status, lookup)
