"""A page action from beginning to end: its tab, its visit, what is observed, and the evidence of it."""

from contextlib import suppress
from dataclasses import replace

import httpx
from playwright.async_api import Error

from e2e_verification.checks.access.page import observe_cell, observe_cell_after_miss, observe_cell_export
from e2e_verification.checks.action import ActionContext, ActionResult, MadeUpAddress
from e2e_verification.checks.downloads import download_place
from e2e_verification.checks.pages.error_ux import check_recovery
from e2e_verification.checks.pages.expectation import observe_expectation
from e2e_verification.checks.pages.explanation import activity_of, elements_at_fault
from e2e_verification.checks.pages.export import await_download, observe_export
from e2e_verification.checks.pages.implicit_checks import add_implicit_checks
from e2e_verification.checks.pages.interaction import PageInteraction, PageObservation, at_step, expectations_of
from e2e_verification.checks.pages.mocks import intercept_of
from e2e_verification.checks.pages.nearest import name_the_nearest
from e2e_verification.checks.pages.private import search_download, search_page
from e2e_verification.checks.pages.role_checks import ForbiddenRoute, OnLandingPage
from e2e_verification.checks.pages.tabs import open_page_of, tab_for, wants_trace
from e2e_verification.checks.pages.visual import artifact_name, measure, take_screenshots
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.models.expectations import Expect
from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.browser.failures import playwright_errors
from e2e_verification.drivers.browser.login import state_of
from e2e_verification.drivers.browser.process import chromium_of
from e2e_verification.drivers.browser.screenshots import Box, boxes_of
from e2e_verification.drivers.browser.session import BrowserSession, browser_session
from e2e_verification.drivers.browser.snapshot import take_snapshot
from e2e_verification.drivers.browser.steps import StepMiss, dialog_answers
from e2e_verification.drivers.browser.tab import Tab
from e2e_verification.drivers.browser.visit import Visit
from e2e_verification.drivers.browser.waiting import is_logged_out
from e2e_verification.drivers.errors import ActionError, Failed, Stopped
from e2e_verification.drivers.http.build import build_url
from e2e_verification.drivers.http.retry import expected_busy_statuses
from e2e_verification.evidence.records import Artifact
from e2e_verification.expect.observation import Comparison, Observation, misses


async def execute_in_page(action: Action, context: ActionContext) -> ActionResult:
    """Run a page action in a tab of the role's session."""
    target = context.target
    session = browser_session(target, context.role)
    if action.expect.file:
        target.guard.admit_action(Risk.DOWNLOAD, context.permit, seconds=0)
    limiter, name = (await chromium_of(target)).page_limiter, session.role.name
    made_up = isinstance(action, MadeUpAddress)
    run = _only_look if made_up else _traced if wants_trace(context) else _in_tab
    page = await open_page_of(context, session)
    starts_afresh = page.tab is None
    while True:
        async with limiter.take(name) as slot:
            await session.ensure()  # It may have died while this check waited.
            used, url, start = session.in_use, _address(action, context, session), session.identity.start
            alone, renewals = name in limiter.one_at_a_time, start.renewals
            with playwright_errors():
                async with tab_for(action, context, session) as tab:
                    tab.slot = slot
                    result = await run(action, context, tab, url)
                    stale = result.logged_out or any(each.meant_status == 401 for each in tab.application_exchanges)
        shown = result.signals is not None and (result.signals.proof_seen or result.signals.control_visible)
        if context.permit.tickets or (context.must_be_refused and shown):  # No write twice, and a leak stays one.
            break
        # Where a credential can be renewed only once, a page loses it to one that loads beside it.
        if alone or not (stale and starts_afresh and start.renewals > renewals):
            break
        limiter.one_at_a_time.add(name)
        await page.aclose()
    result.session = used
    if url:
        session.note_answer("GET", httpx.URL(url), result.seen.status)
    if url and result.holds and not result.refused and not (context.must_be_refused or action.mock or made_up):
        session.reached(url)
    return result


def _address(action: Action, context: ActionContext, session: BrowserSession) -> str | None:
    if isinstance(action, OnLandingPage) and session.landing:
        return session.landing
    return None if action.route is None else str(build_url(action.route, "web", {}, context.scope))


async def _in_tab(action: Action, context: ActionContext, tab: Tab, url: str | None) -> ActionResult:
    written, action = action, _with_closing_expectation(action)
    error_ux, between_steps, expects = action.expect.error_ux, tab.visit, expectations_of(action)
    named = [*(each.status for each in expects), *(request.status for each in expects for request in each.requests)]
    statuses = [status for each in named for status in each or ()]
    reads_bodies = any(request.json_ for expect in expects for request in expect.requests)
    has_proof = isinstance(action, AccessRow) and action.proof is not None
    visit = Visit(
        context.permit,
        [intercept_of(mock, context.scope) for mock in action.mock],
        keep_bodies=has_proof or context.private is not None or reads_bodies,
        keeps_streams=context.private is not None,
        takes_download=action.expect.file is not None,
        retries_when_busy=not (error_ux or expected_busy_statuses(statuses, context.scope)),
        dialog_answers=dialog_answers([*action.do, *(error_ux.recover if error_ux else ())]),
        denied=action.denied_in(context.target.profile.denied) if isinstance(action, AccessRow) else None,
    )
    if between_steps and between_steps.blocked:
        visit.notes.append(f"after the step before: {between_steps.blocked}")
    page = PageInteraction(action, context, tab, tab.begin_visit(visit), url)
    try:
        observed = await _check(page, ends_with_a_step=action is not written)
    except ActionError as error:
        error.steps_done = page.steps_done
        if isinstance(error, Failed):
            await tab.finish_mutations()
        raise
    await tab.finish_mutations()
    result = observed.result
    result.steps_done = page.steps_done
    result.activity = lambda may_quote: activity_of(visit, may_quote=may_quote)
    if action is not written and not observed.missed_a_step:
        result.comparisons = [
            each if each.holds else replace(each, expected=at_step(len(action.do), each.expected))
            for each in result.comparisons
        ]
    await add_implicit_checks(page, observed)
    # What is then quoted may hold a token that is newer than the login.
    if not result.holds or result.usability or action.capture:
        with suppress(Error):
            tab.context.secrets.learn(await state_of(tab, thorough=False))
    if not result.holds:
        await name_the_nearest(page, observed)
    return result


def _with_closing_expectation(action: Action) -> Action:
    """Return the action with a last `expect` step as its own `expect`, if it has none, to prove its click."""
    closing = action.do[-1].expect if action.do else None
    if closing is None or action.expect.written() or isinstance(action, AccessRow):
        return action
    return action.model_copy(update={"do": action.do[:-1], "expect": closing})


async def _only_look(action: Action, context: ActionContext, tab: Tab, url: str | None) -> ActionResult:
    page = PageInteraction(action, context, tab, tab.begin_visit(Visit()), url)
    await page.open()
    if page.visit.blocked and not page.visit.exchanges:
        raise Stopped(page.visit.blocked)
    if 200 <= (tab.status or 0) < 300:
        await tab.sleep(context.watch_seconds - page.seconds_open)
        await tab.settle()
    snapshot = await take_snapshot(tab)
    result = ActionResult(action.subject, Observation(status=snapshot.status), [], snapshot.url)
    result.view, result.refused = await page.view(snapshot), is_logged_out(tab, snapshot)
    return result


def _rests_on_the_page(action: Action) -> bool:
    """Return whether nothing but the page as it opens bears the check out: no step, mock, capture or download."""
    steps = [step for step in action.do if not (step.expect or step.reload)]
    others = (steps, action.mock, action.capture, action.expect.file, action.expect.error_ux)
    # Those two are about where the application sends the role, and not about what it shows there.
    return not (any(others) or isinstance(action, ForbiddenRoute | OnLandingPage))


async def _check(page: PageInteraction, *, ends_with_a_step: bool) -> PageObservation:
    action, context, tab = page.action, page.context, page.tab
    await page.open()
    miss = await page.take_steps()
    if ends_with_a_step:
        page.ignore_requests_expected_before()
    await tab.sleep(action.after_ms / 1000)
    observed = await (_observe_after_miss(page, miss) if miss else _observe(page))
    result = observed.result
    result.claims_presence |= observed.claims_presence or not _rests_on_the_page(action)
    if page.url and (isinstance(action, AccessRow) or not result.claims_presence):
        result.view = await page.view(observed.snapshot)
    if page.last_click and result.holds:
        page.last_click.check_effect(observed.snapshot, result)
    boxes: list[Box] = []
    if (visual := context.target.profile.visual_verification) and not isinstance(action, AccessRow):
        boxes = await measure(tab, visual, context, result)
    if context.private:
        await search_page(page, context.private, result)
    if result.shows_private:
        result.notes.append("no screenshot was taken, since the page has private text that this role may not see")
    elif context.takes_screenshots:
        await take_screenshots(tab, context, result, [*await boxes_of(tab, elements_at_fault(page, observed)), *boxes])
    if action.expect.error_ux and result.holds:
        await check_recovery(page, action.expect.error_ux, observed)
    if not context.must_be_refused:
        result.comparisons += page.unused_announcements()
    return observed


async def _observe(page: PageInteraction) -> PageObservation:
    row = page.action if isinstance(page.action, AccessRow) else None
    with download_place(page.action) as place:
        if place is None:
            return await (observe_cell(page, row) if row else observe_expectation(page))
        download = await await_download(page.tab, page.visit, place)
        if download and page.context.private:
            search_download(page, download, page.context.private)
        return await (observe_cell_export(page, row, download) if row else observe_export(page, download))


async def _observe_after_miss(page: PageInteraction, miss: Comparison) -> PageObservation:
    if isinstance(page.action, AccessRow):
        observed = await observe_cell_after_miss(page, page.action, miss)
    else:
        observed = page.observation(await page.waiter(Expect.model_construct()).judge_now())
    observed.result.comparisons = [miss, *misses(observed.result.comparisons)]
    observed.missed_a_step, page.unmatched = True, miss.unmatched if isinstance(miss, StepMiss) else ()
    return observed


async def _traced(action: Action, context: ActionContext, tab: Tab, url: str | None) -> ActionResult:
    tracing, step = tab.context.playwright.tracing, context.step
    await tracing.start(screenshots=True, snapshots=True)
    try:
        result = await _in_tab(action, context, tab, url)
    except Failed as failure:
        if isinstance(action, AccessRow):
            raise
        result = ActionResult(action.subject, Observation(), [Comparison(False, "a page", str(failure))])
        result.steps_done = [*failure.steps_done]
    if not _has_failed(result, context):
        await tracing.stop()
        return result
    path, relative = step.directory.new_artifact(step.step_id, f"traces/{artifact_name(context)}.zip")
    await tracing.stop(path=path)
    trace = Artifact(kind="trace", path=relative, redacted=False, case_id=context.check_id)
    trace.description = "Holds the role's cookies and tokens. Open it with `playwright show-trace`."
    return replace(result, artifacts=[*result.artifacts, trace])


def _has_failed(result: ActionResult, context: ActionContext) -> bool:
    signals = result.signals
    if signals is None:
        return not result.holds
    if context.must_be_refused:
        return signals.proof_seen or not result.refused
    return result.refused or not result.holds
