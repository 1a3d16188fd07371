"""How far a role got on a page: by its content and status, not by its address alone."""

import asyncio
import re
import time
from functools import lru_cache

import httpx

from e2e_verification.checks.action import AccessSignals, contains_text, refusal_text_in
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.values import render_text
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.drivers.browser.snapshot import PageSnapshot, pane_of, shows_nothing
from e2e_verification.drivers.browser.tab import POLL_SECONDS, SETTLED_SECONDS, Tab
from e2e_verification.drivers.browser.visit import DATA_KINDS, Exchange, Visit
from e2e_verification.drivers.browser.waiting import (
    ExpectationWaiter,
    JudgedSnapshot,
    hop_to_provider,
    is_logged_out,
    note_unsettled,
)
from e2e_verification.drivers.urls import origin_of
from e2e_verification.expect.http import ends_at

_SENT_ON = 302  # Stands for any way in which a page ends somewhere else.
_UNDRAWN_SECONDS = 2  # How long a page that shows nothing yet, and was refused nothing, must rest.
_TAG = re.compile(r"<[^<>]*>")


def application_exchanges(tab: Tab, visit: Visit) -> list[Exchange]:
    """What the application itself answered."""
    bases = tab.window.target.guard.bases
    return [each for each in visit.exchanges if not each.mocked and origin_of(httpx.URL(each.url)) in bases]


def is_a_page(look: PageSnapshot) -> bool:
    """An error page, or none at all, lacks every control, so that says nothing about the role."""
    return look.status is not None and look.status < 400


async def data_was_refused(tab: Tab, visit: Visit) -> bool:
    refused = any(each.kind in DATA_KINDS and each.status in (401, 403) for each in application_exchanges(tab, visit))
    return refused and await shows_nothing(tab)


async def doubt_about(row: AccessRow, reach: AccessSignals, observer: ExpectationWaiter, look: PageSnapshot) -> str:
    """Why what counts as a refusal may be none."""
    tab = observer.tab
    declared = (each for each in (row.denied, tab.window.target.profile.denied) if each)
    says_so = (refusal_text_in(each, look.text, observer.scope) for each in declared)
    if reach.status >= 300 or reach.redirects or any(says_so):
        return ""
    if reach.control_visible:
        return f"this role was not shown the proof, but was shown {row.control}"
    if row.proof or reach.control_visible is False or not (reach.data_refused or reach.login_form):
        return ""
    pane, advice = await pane_of(tab), "give the row a `proof`, or name the refusal's words in `denied.text`"
    if pane and reach.login_form:
        return f"the page has a login form, but a table as well; {advice}" if pane.has_rows else ""
    return (
        f"a request of the page was refused, but its pane is not empty; {advice}" if pane and pane.may_show_data else ""
    )


def proof_is_seen(proof: str, look: PageSnapshot, visit: Visit) -> bool:
    if visit.text_seen or _plain(proof) in _plain(" ".join([look.title, look.text, *look.values])):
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
    """Also where tags or line breaks part its words."""
    return contains_text(proof, [markup]) or contains_text(_plain(proof), [_plain(_TAG.sub("", markup))])


def _plain(text: str) -> str:
    return " ".join(text.split())


async def try_row(
    row: AccessRow, observer: ExpectationWaiter, url: str, *, outsider: bool
) -> tuple[JudgedSnapshot, AccessSignals]:
    tab, visit = observer.tab, observer.tab.visit
    assert visit is not None
    proof = render_text(row.proof, observer.scope) if row.proof else None
    sight = await _watch(row, observer, proof, outsider=outsider)
    if not outsider and sight.look.status and sight.look.status < 300 and not sight.holds:
        sight = await observer.wait()
    look, paths = sight.look, tab.window.target.login_paths
    reach = AccessSignals(look.status or _SENT_ON, at_login_page=is_login_page(url, paths))
    reach.proof_seen = proof is not None and proof_is_seen(proof, look, visit)
    reach.control_visible = _control_is_shown(row, sight) if row.control and is_a_page(look) else None
    reach.login_form = look.login_form or hop_to_provider(tab) is not None
    if not (reach.proof_seen or reach.control_visible):
        reach.data_refused = await data_was_refused(tab, visit)
    if not ends_at(look.url, url.partition("?")[0].rstrip("/")):
        reach.redirects = [look.url]
        told = proof is not None or row.control or row.expect.path or reach.login_form
        if not told and 200 <= reach.status < 300:
            reach.status = _SENT_ON
    elif is_login_page(look.url, paths):
        reach.redirects = [look.url]
    if writes := [each for each in visit.exchanges if each.ticket and each.status]:
        # The row is about the write, whatever the page around it shows.
        statuses = [each.status for each in writes if each.status]
        reach.status, reach.data_refused, reach.control_visible = min(statuses), False, None
        if reach.status in range(300, 400) and not reach.login_form:
            reach.status = 200
    return sight, reach


async def _watch(row: AccessRow, observer: ExpectationWaiter, proof: str | None, *, outsider: bool) -> JudgedSnapshot:
    """Until what the row looks for is there, or its absence can be believed."""
    tab, visit = observer.tab, observer.tab.visit
    assert visit is not None
    deadline = time.monotonic() + tab.timeout_seconds
    absence_expected = observer.holds_of_the_unfinished()
    while True:
        sight = await observer.glance()
        look = sight.look
        signs = [proof_is_seen(proof, look, visit)] if proof else []
        leaked = outsider and any(signs)
        signs += [_control_is_shown(row, sight)] if row.control else []
        through = not outsider and bool(signs) and all(signs) and look.loaded and not absence_expected
        refused = (look.status or 400) >= 400 or is_logged_out(tab, look) or bool(visit.blocked)
        undrawn = (look.blank or look.loading) and not any(each.status in (401, 403) for each in visit.exchanges)
        rest = _UNDRAWN_SECONDS if outsider and undrawn and not refused else SETTLED_SECONDS
        settled = look.quiet_seconds >= rest and (outsider or refused or all(signs))
        if (look.status and (leaked or through)) or settled:
            return sight
        if time.monotonic() >= deadline:
            note_unsettled(tab, look)
            return sight
        await asyncio.sleep(POLL_SECONDS * (2 if outsider else 1))


def _control_is_shown(row: AccessRow, sight: JudgedSnapshot) -> bool:
    element = sight.seen.page.elements.get(row.control or "") if sight.seen.page else None
    return element is not None and element.visible
