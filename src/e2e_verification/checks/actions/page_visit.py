"""A page action from beginning to end: its turn, its tab, its visit, and the evidence of it."""

from contextlib import suppress
from dataclasses import replace

from playwright.async_api import Error

from e2e_verification.checks.action import ActionContext, ActionResult
from e2e_verification.checks.pages.implicit_checks import add_implicit_checks
from e2e_verification.checks.pages.interaction import PageCheck
from e2e_verification.checks.pages.mocks import intercept_of
from e2e_verification.checks.pages.role_checks import OnLandingPage
from e2e_verification.checks.pages.tabs import tab_for, wants_trace
from e2e_verification.checks.pages.visual import artifact_name
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.models.expectations import Expect
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Lookup
from e2e_verification.drivers.browser.failures import playwright_errors
from e2e_verification.drivers.browser.login import state_of
from e2e_verification.drivers.browser.process import chromium_of
from e2e_verification.drivers.browser.session import BrowserSession, browser_session
from e2e_verification.drivers.browser.steps import dialog_answers
from e2e_verification.drivers.browser.tab import Tab
from e2e_verification.drivers.browser.visit import Visit
from e2e_verification.drivers.errors import Failed
from e2e_verification.drivers.http.build import build_url
from e2e_verification.drivers.http.messages import BUSY
from e2e_verification.evidence.records import Artifact
from e2e_verification.expect.http import status_matches
from e2e_verification.expect.observation import Comparison, Observation


async def perform_in_page(action: Action, acting: ActionContext) -> ActionResult:
    target = acting.target
    session = browser_session(target, acting.role)
    if action.expect.file:
        target.guard.admit_action(Risk.DOWNLOAD, acting.permit, seconds=0)
    async with (await chromium_of(target)).turns.take(session.role_name):
        await session.ensure()  # It may have died while this check waited.
        generation, url = session.generation, _address(action, acting, session)
        with playwright_errors():
            async with tab_for(action, acting, session) as tab:
                performed = await (_traced if wants_trace(acting) else _in_tab)(action, acting, tab, url)
    performed.session, performed.generation = session, generation
    if url and performed.holds and not performed.refused and not (acting.outsider or action.mock):
        session.reached(url)
    return performed


def _address(action: Action, acting: ActionContext, session: BrowserSession) -> str | None:
    if isinstance(action, OnLandingPage) and session.landing:
        return session.landing
    return None if action.route is None else str(build_url(action.route, "web", {}, acting.scope))


async def _in_tab(action: Action, acting: ActionContext, tab: Tab, url: str | None) -> ActionResult:
    error_ux, between_steps = action.expect.error_ux, tab.visit
    visit = Visit(
        acting.permit,
        [intercept_of(mock, acting.scope) for mock in action.mock],
        keep_bodies=(isinstance(action, AccessRow) and action.proof is not None) or _reads_bodies(action.expect),
        takes_download=action.expect.file is not None,
        patient=not _expects_busy(action.expect, acting.scope),
        dialog_answers=dialog_answers([*action.do, *(error_ux.recover if error_ux else ())]),
    )
    if between_steps and between_steps.blocked:
        visit.notes.append(f"after the step before: {between_steps.blocked}")
    check = PageCheck(action, acting, tab, tab.begin_visit(visit), url)
    try:
        performed = await check.run()
    except Failed:
        await tab.finish_mutations()
        raise
    await add_implicit_checks(check, performed)
    if not performed.holds or action.capture:  # What is then quoted may hold a token that is newer than the login.
        with suppress(Error):
            tab.window.secrets.learn(await state_of(tab, thorough=False))
    return performed


def _expects_busy(expect: Expect, lookup: Lookup) -> bool:
    named = [each for each in (expect.status, *(request.status for request in expect.requests)) if each]
    wanted = any(status_matches(each, status, lookup) for each in named if each != ["4xx"] for status in BUSY)
    return wanted or expect.error_ux is not None


def _reads_bodies(expect: Expect) -> bool:
    recovered = expect.error_ux.recovered if expect.error_ux else None
    return any(each.json_ for each in expect.requests) or (recovered is not None and _reads_bodies(recovered))


async def _traced(action: Action, acting: ActionContext, tab: Tab, url: str | None) -> ActionResult:
    tracing, context = tab.window.context.tracing, acting.context
    await tracing.start(screenshots=True, snapshots=True)
    try:
        performed = await _in_tab(action, acting, tab, url)
    except Failed as failure:
        if isinstance(action, AccessRow):
            raise
        performed = ActionResult(action.subject, Observation(), [Comparison(False, "a page", str(failure))])
    if not _has_failed(performed, acting):
        await tracing.stop()
        return performed
    path, relative = context.directory.new_artifact(context.step_id, f"traces/{artifact_name(acting)}.zip")
    await tracing.stop(path=path)
    trace = Artifact(kind="trace", path=relative, redacted=False, case_id=acting.check_id)
    trace.description = "Holds the role's cookies and tokens. Open it with `playwright show-trace`."
    return replace(performed, artifacts=[*performed.artifacts, trace])


def _has_failed(performed: ActionResult, acting: ActionContext) -> bool:
    reach = performed.reach
    if reach is None:
        return not performed.holds
    if acting.outsider:
        return reach.proof_seen or not performed.refused
    return performed.refused or not performed.holds
