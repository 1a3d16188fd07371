"""How far a role got on a page: by its content and status, not by its address alone."""

import asyncio
import re
from functools import lru_cache

from e2e_verification.checks.access.http import file_holds
from e2e_verification.checks.action import AccessSignals
from e2e_verification.checks.pages.export import observe_export
from e2e_verification.checks.pages.interaction import PageInteraction, PageObservation, lack_of_content
from e2e_verification.checks.text_search import contains_text, refusal_text_in
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.values import render_text
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.drivers.browser.snapshot import PageSnapshot, data_was_refused, pane_of
from e2e_verification.drivers.browser.steps import StepMiss
from e2e_verification.drivers.browser.tab import POLL_SECONDS, SETTLED_SECONDS, Polling
from e2e_verification.drivers.browser.visit import Visit
from e2e_verification.drivers.browser.waiting import (
    ExpectationWaiter,
    JudgedSnapshot,
    hop_to_provider,
    is_logged_out,
    note_unsettled,
)
from e2e_verification.evidence.verdicts import Reason, ReasonCode
from e2e_verification.expect.http import ends_at
from e2e_verification.expect.observation import Comparison, Download

_SENT_ON = 302  # Stands for any way in which a page ends somewhere else.
_UNDRAWN_SECONDS = 2  # How long a page that shows nothing yet, and was refused nothing, must rest.
_TAG = re.compile(r"<[^<>]*>")


async def observe_cell(page: PageInteraction, row: AccessRow, *, lacks_control: bool = False) -> PageObservation:
    """Watch the page for the row's proof and control, and tell how far the role got."""
    waiter, must_be_refused = page.waiter(), page.context.must_be_refused
    if not (must_be_refused or row.proof or row.control or waiter.kinds_of_claim()[0]):
        waiter.further = lack_of_content
    judged, signals = await _signals(row, waiter, page.url or "", must_be_refused=must_be_refused)
    if lacks_control and judged.snapshot.is_a_page and not page.visit.permit.tickets:
        signals.control_visible = False
    doubt = await _doubt_about(row, signals, waiter, judged.snapshot) if must_be_refused else ""
    observed = page.observation(judged)
    observed.result.signals, observed.result.review = signals, Reason(ReasonCode.UNPROVEN, doubt) if doubt else None
    return observed


async def observe_cell_after_miss(page: PageInteraction, row: AccessRow, miss: Comparison) -> PageObservation:
    """Observe a cell one of whose steps could not be taken. That is a refusal only if the page does not offer it."""
    observed = await observe_cell(page, row, lacks_control=True)
    withheld = isinstance(miss, StepMiss) and miss.withheld
    if page.context.must_be_refused and not (withheld or page.visit.permit.tickets or page.wrong_page()):
        observed.result.blocked = Reason(ReasonCode.UNCLEAR_ANSWER, "{miss}, which is no refusal", miss=miss)
    return observed


async def observe_cell_export(page: PageInteraction, row: AccessRow, download: Download | None) -> PageObservation:
    """Observe a cell whose row is about a download, and look for the proof in the file."""
    if download is None:
        return await observe_cell(page, row, lacks_control=True)
    observed, proof = await observe_export(page, download), render_text(row.proof or "", page.context.scope)
    found = bool(proof) and await asyncio.to_thread(file_holds, download, proof)
    observed.result.signals = AccessSignals(observed.result.seen.status or 0, proof_seen=found)
    return observed


async def _doubt_about(
    row: AccessRow, signals: AccessSignals, waiter: ExpectationWaiter, snapshot: PageSnapshot
) -> str:
    """Return why what counts as a refusal may be none."""
    tab = waiter.tab
    declared = (each for each in (row.denied, tab.target.profile.denied) if each)
    says_so = (refusal_text_in(each, snapshot.text, waiter.scope) for each in declared)
    if signals.status >= 300 or signals.redirects or any(says_so):
        return ""
    if signals.control_visible:
        return f"this role was not shown the proof, but was shown {row.control}"
    if row.proof or signals.control_visible is False or not (signals.data_refused or signals.login_form):
        return ""
    pane, advice = await pane_of(tab), "give the row a `proof`, or name the refusal's words in `denied.text`"
    if pane and signals.login_form:
        return f"the page has a login form, but a table as well; {advice}" if pane.has_rows else ""
    return (
        f"a request of the page was refused, but its pane is not empty; {advice}" if pane and pane.may_show_data else ""
    )


def _proof_is_seen(proof: str, snapshot: PageSnapshot, visit: Visit) -> bool:
    if visit.text_seen or _plain(proof) in _plain(" ".join([snapshot.title, snapshot.text, *snapshot.values])):
        return True
    return any(_holds(each.body, proof, each.kind == "Document") for each in visit.exchanges if not each.mocked)


@lru_cache(maxsize=64)
def _holds(body: str, proof: str, is_document: bool) -> bool:
    if not _spells(proof, body):
        return False
    if not is_document:
        return True
    from bs4 import BeautifulSoup

    document = BeautifulSoup(f"<div>{body}</div>", "html.parser")
    for code in document.select("script:not([type*=json i]), style"):  # A block of JSON is data, not a script.
        code.decompose()
    return _spells(proof, str(document))


def _spells(proof: str, markup: str) -> bool:
    # Also where tags or line breaks part its words.
    return contains_text(proof, [markup]) or contains_text(_plain(proof), [_plain(_TAG.sub("", markup))])


def _plain(text: str) -> str:
    return " ".join(text.split())


async def _signals(
    row: AccessRow, waiter: ExpectationWaiter, url: str, *, must_be_refused: bool
) -> tuple[JudgedSnapshot, AccessSignals]:
    tab, visit = waiter.tab, waiter.tab.visit
    assert visit is not None
    proof = render_text(row.proof, waiter.scope) if row.proof else None
    judged = await _watch(row, waiter, proof, must_be_refused=must_be_refused)
    if not must_be_refused and judged.snapshot.status and judged.snapshot.status < 300 and not judged.holds:
        judged = await waiter.wait()
    snapshot, paths = judged.snapshot, tab.target.addresses.login_paths
    signals = AccessSignals(snapshot.status or _SENT_ON, at_login_page=is_login_page(url, paths))
    signals.proof_seen = proof is not None and _proof_is_seen(proof, snapshot, visit)
    signals.control_visible = _control_is_shown(row, judged) if row.control and snapshot.is_a_page else None
    signals.login_form = snapshot.login_form or hop_to_provider(tab) is not None
    if not (signals.proof_seen or signals.control_visible):
        signals.data_refused = await data_was_refused(tab)
    if not ends_at(snapshot.url, url.partition("?")[0].rstrip("/")):
        signals.redirects = [snapshot.url]
        told = proof is not None or row.control or row.expect.path or signals.login_form
        if not told and 200 <= signals.status < 300:
            signals.status = _SENT_ON
    elif is_login_page(snapshot.url, paths):
        signals.redirects = [snapshot.url]
    if writes := [each for each in visit.exchanges if each.ticket and each.status]:
        # The row is about the write, whatever the page around it shows.
        statuses = [each.status for each in writes if each.status]
        signals.status, signals.data_refused, signals.control_visible = min(statuses), False, None
        if signals.status in range(300, 400) and not signals.login_form:
            signals.status = 200
    return judged, signals


async def _watch(
    row: AccessRow, waiter: ExpectationWaiter, proof: str | None, *, must_be_refused: bool
) -> JudgedSnapshot:
    """Wait until what the row looks for is there, or its absence can be believed."""
    tab, visit = waiter.tab, waiter.tab.visit
    assert visit is not None
    polling = Polling(tab.timeout_seconds)
    absence_expected = waiter.holds_of_the_unfinished()
    while True:
        judged = await waiter.judge_now()
        snapshot = judged.snapshot
        signs = [_proof_is_seen(proof, snapshot, visit)] if proof else []
        leaked = must_be_refused and any(signs)
        signs += [_control_is_shown(row, judged)] if row.control else []
        through = not must_be_refused and bool(signs) and all(signs) and snapshot.loaded and not absence_expected
        refused = (snapshot.status or 400) >= 400 or is_logged_out(tab, snapshot) or bool(visit.blocked)
        undrawn = (snapshot.blank or snapshot.loading) and not any(
            each.status in (401, 403) for each in visit.exchanges
        )
        rest = _UNDRAWN_SECONDS if must_be_refused and undrawn and not refused else SETTLED_SECONDS
        settled = snapshot.quiet_seconds >= rest and (must_be_refused or refused or all(signs))
        if (snapshot.status and (leaked or through)) or settled:
            return judged
        if not await polling.again(POLL_SECONDS * (2 if must_be_refused else 1)):
            note_unsettled(tab, snapshot)
            return judged


def _control_is_shown(row: AccessRow, judged: JudgedSnapshot) -> bool:
    element = judged.seen.page.elements.get(row.control or "") if judged.seen.page else None
    return element is not None and element.visible
