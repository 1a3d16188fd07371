"""How far a role got on a page: by its content and status, not by its address alone."""

import asyncio
from functools import lru_cache

from e2e_verification.checks.access.http import file_holds
from e2e_verification.checks.action import AccessSignals
from e2e_verification.checks.pages.export import observe_export
from e2e_verification.checks.pages.interaction import PageInteraction, PageObservation
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.parse.markup import parse_markup
from e2e_verification.documents.values import render_text
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.drivers.browser.snapshot import PageSnapshot, data_was_refused, refused_data
from e2e_verification.drivers.browser.steps import StepMiss
from e2e_verification.drivers.browser.tab import (
    POLL_SECONDS,
    SETTLED_SECONDS,
    UNDRAWN_SECONDS,
    WAITING_SECONDS,
    Polling,
)
from e2e_verification.drivers.browser.visit import Visit
from e2e_verification.drivers.browser.waiting import (
    ExpectationWaiter,
    JudgedSnapshot,
    hop_to_provider,
    is_logged_out,
    lack_of_content,
    note_unsettled,
)
from e2e_verification.evidence.verdicts import Reason, ReasonCode
from e2e_verification.expect.http import ends_at
from e2e_verification.expect.observation import Comparison, Download
from e2e_verification.expect.reading import reads_in
from e2e_verification.expect.text_search import contains_text

_SENT_ON = 302  # Stands for any way in which a page ends somewhere else.


async def observe_cell(page: PageInteraction, row: AccessRow, *, lacks_control: bool = False) -> PageObservation:
    """Watch the page for the row's proof and control, and tell how far the role got."""
    waiter, must_be_refused = page.waiter(), page.context.must_be_refused
    claims_presence = bool(row.proof or row.control or (not must_be_refused and waiter.kinds_of_claim()[0]))
    if not (must_be_refused or claims_presence):
        waiter.further, waiter.awaits_content = lack_of_content, True
    judged, signals = await _signals(row, page, waiter)
    if lacks_control and judged.snapshot.is_a_page and not page.visit.permit.tickets:
        signals.control_visible, signals.missed_step = False, page.step_number
    observed = page.observation(judged)
    observed.result.signals = signals
    observed.result.claims_presence = claims_presence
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


def _proof_is_seen(proof: str, snapshot: PageSnapshot, visit: Visit) -> bool:
    if visit.text_seen or reads_in(proof, " ".join([snapshot.title, snapshot.text, *snapshot.values])):
        return True
    if contains_text(proof, (each.decode(errors="replace") for each in visit.streams.values())):
        return True
    return any(_holds(each.body, proof, each.kind == "Document") for each in visit.exchanges if not each.mocked)


@lru_cache(maxsize=64)
def _holds(body: str, proof: str, is_document: bool) -> bool:
    if not contains_text(proof, [body]):
        return False
    if not is_document:
        return True
    document = parse_markup(f"<div>{body}</div>")
    for code in document.select("script:not([type*=json i]), style"):  # A block of JSON is data, not a script.
        code.decompose()
    return contains_text(proof, [str(document)])


async def _signals(
    row: AccessRow, page: PageInteraction, waiter: ExpectationWaiter
) -> tuple[JudgedSnapshot, AccessSignals]:
    tab, visit, url, must_be_refused = page.tab, page.visit, page.url or "", page.context.must_be_refused
    proof = render_text(row.proof, waiter.scope) if row.proof else None
    judged = await _watch(row, page, waiter, proof)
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
        statuses = [each.meant_status for each in writes if each.meant_status]
        signals.status, signals.data_refused, signals.control_visible = min(statuses), False, None
        if signals.status in range(300, 400) and not signals.login_form:
            signals.status = 200
    return judged, signals


async def _watch(row: AccessRow, page: PageInteraction, waiter: ExpectationWaiter, proof: str | None) -> JudgedSnapshot:
    """Wait until what the row looks for is there, or its absence can be believed."""
    tab, visit, context = page.tab, page.visit, page.context
    must_be_refused, absence_expected = context.must_be_refused, waiter.holds_of_the_unfinished()
    polling = Polling(max(tab.timeout_seconds, context.watch_seconds), tab.sleep)
    while True:
        judged = await waiter.judge_now()
        snapshot = judged.snapshot
        signs = [_proof_is_seen(proof, snapshot, visit)] if proof else []
        leaked = must_be_refused and any(signs)
        signs += [_control_is_shown(row, judged)] if row.control else []
        through = not must_be_refused and bool(signs) and all(signs) and snapshot.loaded and not absence_expected
        refused = (snapshot.status or 400) >= 400 or is_logged_out(tab, snapshot) or bool(visit.blocked)
        undrawn = (snapshot.blank or snapshot.one_line) and not refused_data(tab)
        rest = (
            UNDRAWN_SECONDS
            if (must_be_refused or waiter.awaits_content) and undrawn and not refused
            else SETTLED_SECONDS
        )
        watched = refused or page.seconds_open >= context.watch_seconds
        settled = watched and snapshot.quiet_seconds >= rest and (must_be_refused or refused or all(signs))
        if (snapshot.status and (leaked or through)) or settled:
            return judged
        if not await polling.again(POLL_SECONDS if signs and not must_be_refused else WAITING_SECONDS):
            note_unsettled(tab, snapshot)
            return judged


def _control_is_shown(row: AccessRow, judged: JudgedSnapshot) -> bool:
    element = judged.seen.page.elements.get(row.control or "") if judged.seen.page else None
    return element is not None and element.visible
