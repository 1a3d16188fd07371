"""What a visit amounts to beside its expectation: a refusal, a server error, a request that was stopped."""

from collections.abc import Iterator
from urllib.parse import unquote, urlsplit

from e2e_verification.checks.acting import Performed
from e2e_verification.checks.pages.page_check import PageCheck
from e2e_verification.checks.pages.reach import data_was_refused, to_the_bases
from e2e_verification.checks.pages.roles import ForbiddenRoute
from e2e_verification.documents.expectations import Expect
from e2e_verification.documents.substitution import Lookup, render_text
from e2e_verification.expect.observation import Comparison
from e2e_verification.expect.routes import path_matches
from e2e_verification.expect.statuses import status_matches
from e2e_verification.target.browser.observing import hop_to_provider, is_logged_out
from e2e_verification.target.browser.visit import DATA_KINDS, Exchange
from e2e_verification.target.forms import is_login_page
from e2e_verification.target.messages import BUSY

_MOST_NOTES = 10
_NEEDED_KINDS = DATA_KINDS | {"Document", "Script"}
PROVES_NOTHING = "an action with no `expect` proves nothing; say where it must lead"


async def conclude(check: PageCheck, performed: Performed) -> None:
    action, visit = check.action, check.visit
    performed.comparisons = list(dict.fromkeys(performed.comparisons))
    await _weigh_refusal(check, performed)
    _weigh_server_errors(check, performed)
    _weigh_lost_answers(check, performed)
    stops = [stop for stop in visit.stops if stop is not hop_to_provider(check.tab)]
    reasons = (stop.reason for stop in stops if stop.blocks)
    performed.blocked = next(reasons, "") or performed.blocked or str(visit.trouble or "")
    noted = [*visit.notes, *(stop.reason for stop in stops if stop.reason != performed.blocked)]
    performed.notes += list(dict.fromkeys(noted))[:_MOST_NOTES]
    says_nothing = not (action.expect.model_fields_set - {"source"} or action.mock or action.capture)
    acts = any(step.wait_for is None for step in action.do)
    if says_nothing and acts and action.do[-1].wait_for is None and performed.reach is None:
        performed.review = PROVES_NOTHING


async def _weigh_refusal(check: PageCheck, performed: Performed) -> None:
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


def _weigh_server_errors(check: PageCheck, performed: Performed) -> None:
    for exchange in _unexpected_errors(check):
        request = f"{exchange.method} {urlsplit(exchange.url).path}"
        if exchange.status in BUSY:
            performed.blocked = f"{request} answers {exchange.status}: the target is busy or down"
        elif performed.reach and not performed.reach.proof_seen and performed.reach.status < 300:
            performed.reach.status = exchange.status or 500  # Then a missing proof is no refusal.
        else:
            performed.comparisons.append(Comparison(False, "no server error", f"{request} answers {exchange.status}"))


def _weigh_lost_answers(check: PageCheck, performed: Performed) -> None:
    """What is missing from a page may be what a broken connection did not bring."""
    if not (check.acting.outsider or check.claims_unseen or isinstance(check.action, ForbiddenRoute)):
        return
    for each in to_the_bases(check.tab, check.visit):
        lost = each.status is None and each.error and "abort" not in each.error.lower()  # The page's own doing.
        if lost and each.kind in _NEEDED_KINDS and not each.ticket and not check.action.expect.error_ux:
            request = f"{each.method} {urlsplit(each.url).path}"
            performed.blocked = performed.blocked or f"{request} got no answer, so what the page lacks proves nothing"


def _unexpected_errors(check: PageCheck) -> Iterator[Exchange]:
    expect = check.action.expect
    for exchange in to_the_bases(check.tab, check.visit):
        failed = (exchange.status or 0) >= 500 or exchange.status in BUSY
        if failed and not expect.error_ux and not _is_expected(exchange, expect, check.acting.scope):
            yield exchange


def _is_expected(exchange: Exchange, expect: Expect, lookup: Lookup) -> bool:
    path = unquote(urlsplit(exchange.url).path)
    named = [each.status for each in expect.requests if path_matches(unquote(render_text(each.path, lookup)), path)]
    statuses = [*named, expect.status if exchange.main else None]
    # A 429 never passes for a refusal.
    return any(each and each != ["4xx"] and status_matches(each, exchange.status, lookup) for each in statuses)
