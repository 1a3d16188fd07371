"""What a visit amounts to beside its expectation: a refusal, a server error, a request that was stopped."""

from collections.abc import Iterator
from urllib.parse import unquote, urlsplit

from e2e_verification.checks.access.page import application_exchanges, data_was_refused, is_a_page
from e2e_verification.checks.action import ActionResult, refusal_text_in
from e2e_verification.checks.pages.error_ux import shows_a_spinner
from e2e_verification.checks.pages.interaction import PageCheck
from e2e_verification.checks.pages.role_checks import ForbiddenRoute
from e2e_verification.documents.models.expectations import Expect
from e2e_verification.documents.values import Lookup, render_text
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.drivers.browser.snapshot import pane_of
from e2e_verification.drivers.browser.visit import DATA_KINDS, Exchange
from e2e_verification.drivers.browser.waiting import hop_to_provider, is_logged_out
from e2e_verification.drivers.http.messages import BUSY
from e2e_verification.expect.http import ends_at, path_matches, status_matches
from e2e_verification.expect.observation import Comparison

_MOST_NOTES = 10
_NEEDED_KINDS = DATA_KINDS | {"Document", "Script"}
PROVES_NOTHING = "an action with no `expect` proves nothing; say where it must lead"


async def add_implicit_checks(check: PageCheck, performed: ActionResult) -> None:
    action, visit = check.action, check.visit
    performed.comparisons = list(dict.fromkeys(performed.comparisons))
    await _weigh_refusal(check, performed)
    _weigh_server_errors(check, performed)
    await _weigh_lost_answers(check, performed)
    await _weigh_failed_scripts(check, performed)
    stops = [stop for stop in visit.stops if stop is not hop_to_provider(check.tab)]
    reasons = (stop.reason for stop in stops if stop.blocks)
    performed.blocked = next(reasons, "") or performed.blocked or str(visit.trouble or "")
    noted = [*visit.notes, *(stop.reason for stop in stops if stop.reason != performed.blocked)]
    performed.notes += list(dict.fromkeys(noted))[:_MOST_NOTES]
    says_nothing = not (action.expect.model_fields_set - {"source"} or action.mock or action.capture)
    acts = any(step.wait_for is None for step in action.do)
    if says_nothing and acts and action.do[-1].wait_for is None and performed.reach is None:
        performed.review = PROVES_NOTHING


async def _weigh_refusal(check: PageCheck, performed: ActionResult) -> None:
    action, tab, expect, paths = check.action, check.tab, check.action.expect, check.acting.target.login_paths
    logged_out = is_logged_out(tab, check.look) and not is_login_page(check.url or "", paths)
    reach, forbidden = performed.reach, isinstance(action, ForbiddenRoute)
    no_data = reach.data_refused if reach else await data_was_refused(tab, check.visit)
    # A dead session is shown no controls either.
    absent = check.claims_unseen if reach is None else reach.control_visible is False
    performed.refused = logged_out or no_data or absent or forbidden or 400 <= (check.look.status or 0) < 500
    if reach or forbidden or check.claims_presence or expect.error_ux:
        return
    wants_login = expect.path is not None and is_login_page(render_text(expect.path, check.acting.scope), paths)
    if logged_out and not wants_login and not (expect.status and performed.holds and check.look.status != 200):
        performed.comparisons.insert(0, Comparison(False, "a page other than the login page", "the login page"))
    elif no_data and not logged_out:
        performed.comparisons.append(Comparison(False, "a page with content", "an empty page whose data was refused"))
    elif phrase := await _declared_refusal(check):
        performed.refused = True
        performed.comparisons.append(Comparison(False, "a page that is no refusal", f'the text "{phrase}"'))


async def _declared_refusal(check: PageCheck) -> str | None:
    """Words of `denied.text`, on a page that need only be there."""
    look, scope = check.look, check.acting.scope
    if check.action.do or check.claims_unseen or not (is_a_page(look) and ends_at(look.url, check.url or "")):
        return None
    phrase = refusal_text_in(check.acting.target.profile.denied, look.text, scope)
    pane = await pane_of(check.tab) if phrase else None
    return None if pane and pane.has_rows else phrase  # A log may well quote a refusal.


async def _weigh_failed_scripts(check: PageCheck, performed: ActionResult) -> None:
    """The menus around a pane that was never drawn have the right address, and lack whatever must be absent."""
    action, reach, outsider = check.action, performed.reach, check.acting.outsider
    shown = check.claims_presence or (reach is not None and (reach.proof_seen or reach.control_visible))
    if shown or isinstance(action, ForbiddenRoute) or not is_a_page(check.look):
        return
    scripts = (each for each in application_exchanges(check.tab, check.visit) if each.kind == "Script")
    faults = [f"{urlsplit(each.url).path} answers {each.status}" for each in scripts if each.status in (404, 410)]
    if not outsider:  # An application may well refuse by throwing.
        faults += [each for each in check.visit.console_errors if not each.startswith("Failed to load resource")]
    if not (faults and (pane := await pane_of(check.tab)) and pane.is_bare):
        return
    if outsider:
        performed.blocked = performed.blocked or f"{faults[0]}, so what the page lacks proves nothing"
    else:
        performed.comparisons.append(Comparison(False, "a page with content", f"an empty pane, after: {faults[0]}"))


def _weigh_server_errors(check: PageCheck, performed: ActionResult) -> None:
    for exchange in _unexpected_errors(check):
        request = f"{exchange.method} {urlsplit(exchange.url).path}"
        if exchange.status in BUSY:
            performed.blocked = f"{request} answers {exchange.status}: the target is busy or down"
        elif performed.reach and not performed.reach.proof_seen and performed.reach.status < 300:
            performed.reach.status = exchange.status or 500  # Then a missing proof is no refusal.
        else:
            performed.comparisons.append(Comparison(False, "no server error", f"{request} answers {exchange.status}"))


async def _weigh_lost_answers(check: PageCheck, performed: ActionResult) -> None:
    """What is missing from a page may be what a broken or hanging connection did not bring."""
    if not (check.acting.outsider or check.claims_unseen or isinstance(check.action, ForbiddenRoute)):
        return
    for each in application_exchanges(check.tab, check.visit):
        lost = each.status is None and each.error and "abort" not in each.error.lower()  # The page's own doing.
        if each.status is None and not each.ended and each.kind in DATA_KINDS:  # Else it is a long poll.
            lost = check.look.blank or check.look.loading or await shows_a_spinner(check.tab)
        if lost and each.kind in _NEEDED_KINDS and not each.ticket and not check.action.expect.error_ux:
            request = f"{each.method} {urlsplit(each.url).path}"
            performed.blocked = performed.blocked or f"{request} got no answer, so what the page lacks proves nothing"


def _unexpected_errors(check: PageCheck) -> Iterator[Exchange]:
    expect, visit = check.action.expect, check.visit
    exchanges = application_exchanges(check.tab, visit)
    # With `error_ux` an error is what the check is about, unless a mock gives it. It must be over after the recovery.
    if expect.error_ux and not any(each.abort or each.status >= 400 for each in check.action.mock):
        later = () if check.recovery_since is None else visit.exchanges[check.recovery_since :]
        exchanges = [each for each in exchanges if any(each is other for other in later)]
    expects = [expect, expect.error_ux.recovered] if expect.error_ux and expect.error_ux.recovered else [expect]
    for exchange in exchanges:
        failed = (exchange.status or 0) >= 500 or exchange.status in BUSY
        if failed and not any(_is_expected(exchange, each, check.acting.scope) for each in expects):
            yield exchange


def _is_expected(exchange: Exchange, expect: Expect, lookup: Lookup) -> bool:
    path = unquote(urlsplit(exchange.url).path)
    named = [each.status for each in expect.requests if path_matches(unquote(render_text(each.path, lookup)), path)]
    statuses = [*named, expect.status if exchange.main else None]
    # A 429 never passes for a refusal.
    return any(each and each != ["4xx"] and status_matches(each, exchange.status, lookup) for each in statuses)
