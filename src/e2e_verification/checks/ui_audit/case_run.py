"""Runs one case of a UI audit in a fresh context: opens it, takes screenshots, measures, and gives two verdicts."""

import asyncio
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

import httpx
from playwright.async_api import Error

from e2e_verification.checks.context import StepContext
from e2e_verification.checks.controls import downgrade
from e2e_verification.checks.pages.explanation import activity_of
from e2e_verification.checks.pages.mocks import intercepts_of
from e2e_verification.checks.pages.private import search_tab
from e2e_verification.checks.private.watch import PrivateWatch
from e2e_verification.checks.results import usability_reason
from e2e_verification.checks.ui_audit.axe import load_lazy_frames, scan_page
from e2e_verification.checks.ui_audit.case import AuditCase, AuditUser
from e2e_verification.checks.ui_audit.keyboard import walk_by_tab
from e2e_verification.checks.ui_audit.readiness import (
    REST_SECONDS,
    SCRIPTS,
    by_selector,
    comes_true,
    elements_of_state,
    title_of,
    wait_for,
)
from e2e_verification.checks.ui_audit.scrolling import ScrollReset, try_scroll_reset
from e2e_verification.documents.values import Json, as_text
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.drivers.auth.session import Liveness, LoginRefused
from e2e_verification.drivers.browser.failures import first_line
from e2e_verification.drivers.browser.screenshots import Box, boxes_of, marks_on, measure_layout, screenshot
from e2e_verification.drivers.browser.session import BrowserSession, ready_session
from e2e_verification.drivers.browser.snapshot import route_of, take_snapshot
from e2e_verification.drivers.browser.tab import SETTLED_SECONDS, Tab, script
from e2e_verification.drivers.browser.visit import DATA_KINDS, StoppedRequest, Visit, how_to_drop
from e2e_verification.drivers.browser.waiting import is_logged_out
from e2e_verification.drivers.clock import Stopwatch
from e2e_verification.drivers.errors import Blocked, Failed, reason_of
from e2e_verification.drivers.http.build import build_url
from e2e_verification.drivers.http.retry import BUSY, target_busy
from e2e_verification.drivers.urls import origin_of
from e2e_verification.evidence.records import Artifact, CheckRecord
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status, failed_expectation
from e2e_verification.expect.observation import Comparison, misses

_SELECTOR_SECONDS = 5
_FILE_ENDINGS = {"viewport": "viewport", "full_page": "full", "focus": "focus"}
_ACCESSIBILITY_SECONDS = 120
_PARAMETERS = re.compile(r"([?;]|#(?![/!])).*")  # They may hold a token.


async def shows_login(tab: Tab, user: AuditUser) -> bool:
    """Return whether the role's `authenticated_selector` shows, or it has none."""
    if user.authenticated_selector is None:
        return True
    element = by_selector(tab.page, "authenticated_selector", user.authenticated_selector, user.scope)
    return not await wait_for(tab, [element], min(_SELECTOR_SECONDS, tab.timeout_seconds))


async def prove_login(user: AuditUser, session: BrowserSession) -> None:
    """Raise Blocked unless the selector shows where the login ended. That is asked once for each login."""
    if user.authenticated_selector is None or user.role.account is None:
        return
    async with user.proving:
        if not user.failure and user.proven_generation != session.generation:
            if not await _landing_shows_login(user, session):
                await session.renew(session.generation)  # An earlier step's login may have ended since.
                if not await _landing_shows_login(user, session):
                    missing = f"{user.authenticated_selector} is not visible after the login"
                    user.failure = f"{user.role.name} cannot log in: its authenticated_selector {missing}"
            user.proven_generation = session.generation
        if user.failure:
            raise LoginRefused(user.failure)


async def _landing_shows_login(user: AuditUser, session: BrowserSession) -> bool:
    landing = session.landing or str(build_url(user.role.home_path or "/", "web", {}, user.scope))
    try:
        async with session.fresh_tab(readable=user.may_read) as tab:
            await tab.open(landing)
            shown = await shows_login(tab, user)
    except Failed as failure:
        wording = "the login of {role} cannot be confirmed: {cause}"
        raise Blocked(reason_of(failure).within(wording, role=user.role.name)) from None
    if shown:
        session.worked()
    return shown


async def audit_case(job: AuditCase, context: StepContext, watch: PrivateWatch | None = None) -> CheckRecord:
    """Run a case, again after a new login if the role seems logged out, and return its row."""
    user = job.user
    session = await ready_session(user.target, user.role, headed=context.headed)
    recovered = False
    while True:
        await prove_login(user, session)
        visit = Visit(intercepts=intercepts_of(job.scene.fixture, user.scope))  # Its permit is for reads only.
        visit.keep_bodies = visit.keeps_streams = watch is not None
        async with session.fresh_tab(visit, job.size, user.may_read) as tab:
            generation, run = session.generation, CaseRun(job, context, tab, visit)
            await run.arrive()
            if watch:
                await search_tab(tab, visit, watch, job.role, [])
            if not run.login_doubt or recovered or user.role.account is None:
                await run.examine()
                break
        await session.renew(generation)
        recovered = True
    run.measurements["login_recovered"] = recovered
    if not run.login_doubt:
        session.worked()
    elif not run.misses or await session.confirm(generation) is not Liveness.ALIVE:
        wording = "{role} does not seem to be logged in: {doubt}"
        run.blocked = Reason(ReasonCode.SESSION_LOST, wording, role=job.role, doubt=run.login_doubt)
    return run.verdict()


@dataclass
class CaseRun:
    """One try at a case in one tab, with all that was found."""

    job: AuditCase
    context: StepContext
    tab: Tab
    visit: Visit
    comparisons: list[Comparison] = field(default_factory=list)
    concerns: list[str] = field(default_factory=list)  # Of usability.
    notes: list[str] = field(default_factory=list)
    measurements: dict[str, Json] = field(default_factory=dict)
    login_doubt: str = ""
    blocked: Reason | None = None  # Why the comparisons count for nothing.
    unassessed: str = ""  # Why usability could not be judged in full.
    doubts: list[str] = field(default_factory=list)  # That the pictures are of what the case names.
    _files: dict[str, tuple[Path, str]] = field(default_factory=dict)
    _taken: dict[str, bool] = field(default_factory=dict)
    _boxes: list[Box] = field(default_factory=list)  # Of the elements that the concerns are about.
    _focus: list[Box] = field(default_factory=list)  # On the picture of the focus.
    _has_focus_issues: bool = False
    _watch: Stopwatch = field(default_factory=Stopwatch)

    @property
    def misses(self) -> list[Comparison]:
        return misses(self.comparisons)

    async def arrive(self) -> None:
        """Open the page, and compare what it shows with the case's title and state."""
        tab, scene, user = self.tab, self.job.scene, self.job.user
        url = str(build_url(scene.case.route, "web", {}, user.scope))
        await tab.open(url)
        if not await shows_login(tab, user):
            self.login_doubt = f"its authenticated_selector {user.authenticated_selector} is not visible on the page"
        elements = [title_of(tab.page, scene.case, user.scope), *elements_of_state(tab.page, scene, user.scope)]
        never = await wait_for(tab, elements, 0 if self.login_doubt else tab.timeout_seconds)
        if not (never or self.login_doubt):
            await comes_true(tab, lambda: not self._fixture_is_unused)
        await tab.settle(timeout_seconds=REST_SECONDS)
        # A sign that has gone again, as a spinner does when its request gets through, is not in the picture.
        missing = await wait_for(tab, elements, 0 if never else SETTLED_SECONDS)
        if is_logged_out(tab, await take_snapshot(tab)) and not is_login_page(url, user.target.addresses.login_paths):
            self.login_doubt = "it is sent to the login page"
            self.comparisons.append(Comparison(False, "a page other than the login page", "the login page"))
        for element in elements:
            fate = "it never shows" if element in never else "it shows and is gone again"
            observed = "; ".join(filter(None, [fate, self._likely_cause()]))
            self.comparisons.append(Comparison(element not in missing, element.label, observed))
        if scene.lacks_proof:
            self.comparisons.append(Comparison(False, f"a `proof` of the state {scene.state}", "the audit has none"))
        if not self.misses:
            self.comparisons += self._contradictions()
            self.doubts += self._doubts(url)

    @property
    def _fixture_is_unused(self) -> bool:
        return bool(self.visit.intercepts) and not any(each.hits for each in self.visit.intercepts)

    def _contradictions(self) -> Iterator[Comparison]:
        """Yield what shows that the elements are there for another reason than the state, such as an error page."""
        state = self.job.scene.state
        if self._fixture_is_unused and state != "data":
            yield Comparison(False, f"a request for the fixture of the state {state}", "none matches its intercepts")
        if state == "data" and (self.tab.status or 0) >= 400:
            yield Comparison(False, "a page that is no error", f"status {self.tab.status}")
        for each in self.tab.application_exchanges:
            if state != "error" and (each.status or 0) >= 500:
                yield Comparison(False, "no server error", f"{httpx.URL(each.url).path} answers {each.status}")

    def _doubts(self, url: str) -> Iterator[str]:
        scene, scope = self.job.scene, self.job.user.scope
        wanted, reached = (route_of(each, as_text(scope("web_base"))) for each in (url, self.tab.page.url))
        # An application may well add to a route: a language before it, a tab after it.
        if unquote(wanted.partition("?")[0]).rstrip("/").lower() not in unquote(reached).lower():
            yield f"the pictures are of {_PARAMETERS.sub('', reached)}; if that is right, make it the case's `route`"
        if scene.state != "data":
            return
        if self._fixture_is_unused:
            yield "the pictures are of live data: no request matches the fixture's intercepts"
        if elements_of_state(self.tab.page, scene, scope):
            return
        guard = self.job.user.target.guard
        needed = [each for each in self.visit.exchanges if each.kind in (*DATA_KINDS, "Script") and not each.mocked]
        # Pages abort a request and send it again, as React does in development.
        served = {each.url for each in needed if each.status and each.status < 400}
        for each in needed:
            if each.url not in served and origin_of(address := httpx.URL(each.url)) in {*guard.bases, *guard.readable}:
                fate = f"answers {each.status}" if each.status else "gives no answer"
                yield f"{address.path} {fate}, and no `data_selector` proves the data"

    def _likely_cause(self) -> str:
        if (self.tab.status or 0) >= 400:
            return f"the page answers {self.tab.status}"
        return "no request matched the fixture's intercepts" if self._fixture_is_unused else ""

    async def examine(self) -> None:
        """Take the screenshots, and measure the layout, accessibility and scrolling."""
        job, case = self.job, self.job.scene.case
        if cause := self._likely_cause():
            self.notes.append(cause)
        await self._measure()
        await self._take_screenshot("viewport")
        await self._take_screenshot("full_page")
        if job.with_accessibility:
            await self._check_accessibility()
        if foreign := sorted({_origin(stop) for stop in self.visit.stops if self._only_affects_the_screenshot(stop)}):
            stopped = f"requests to {', '.join(foreign)} were stopped, so the picture may be wrong"
            self.concerns.append(f"{stopped}; see safety.allowed_external_hosts")
        self.measurements["menu_scroll_reset"] = Status.SKIP.value
        if job.scene.state == "data" and case.navigation and not self.misses:
            try:
                reset = await try_scroll_reset(self.tab, case, case.navigation, job.user.scope)
            except Failed as failure:
                reset = ScrollReset(Status.FAIL, Comparison(False, "a way to the page by its menu", str(failure)))
            self.measurements["menu_scroll_reset"] = reset.status.value
            self.comparisons += [reset.comparison] if reset.comparison else []
        self.blocked = next(self._obstacles(), None)

    async def _measure(self) -> None:
        title = title_of(self.tab.page, self.job.scene.case, self.job.user.scope)
        layout = await measure_layout(self.tab)
        if layout is None:
            self.unassessed = "the page could not be measured: it was still loading"
            return
        shown = await title.is_shown()
        obstacle = await title.shown.evaluate_all(script("title", SCRIPTS)) if shown else ""
        self.measurements |= {"title_visible": shown and not obstacle, **layout.measurements}
        self.concerns += filter(None, [obstacle and f"the title {obstacle}", layout.too_wide, layout.cut_off])
        self._boxes += [*(layout.offscreen_boxes if layout.too_wide else ()), *layout.clipped_boxes]
        if obstacle:
            self._boxes += [Box("the title", **each) for each in await title.shown.evaluate_all(script("boxes"))]

    async def _take_screenshot(self, variant: str) -> None:
        if variant not in self._files:
            name = f"screenshots/{self.job.id}-{_FILE_ENDINGS[variant]}.png"
            self._files[variant] = self.context.directory.new_artifact(self.context.step_id, name)
        taken = await screenshot(self.tab, self._files[variant][0], full_page=variant == "full_page")
        if variant == "focus":
            self._focus = await boxes_of(self.tab, {":focus": "this has the focus"})
        self._taken[variant] = taken or self._taken.get(variant, False)

    async def _check_accessibility(self) -> None:
        page = self.tab.page
        try:
            async with asyncio.timeout(_ACCESSIBILITY_SECONDS):
                await load_lazy_frames(self.tab)
                scan = await scan_page(page.main_frame)
                self.measurements["accessibility"] = scan.measured
                self.concerns += scan.concerns()
                self._boxes += await boxes_of(self.tab, scan.labels)
                walk = await walk_by_tab(page, lambda: self._take_screenshot("focus"))
                self.measurements["keyboard"] = walk.measured
                self.concerns += walk.concerns()
                self._has_focus_issues = any(issue.startswith("focus-") for issue in walk.issues)
        except TimeoutError:
            self.unassessed = f"the accessibility checks did not end within {_ACCESSIBILITY_SECONDS} s"
        except (Error, Blocked) as error:
            self.unassessed = f"the accessibility checks cannot run: {first_line(error)}"

    def _only_affects_the_screenshot(self, stop: StoppedRequest) -> bool:
        return not stop.main and _origin(stop) not in self.job.user.target.guard.bases

    def _obstacles(self) -> Iterator[Reason]:
        """Return what kept the page from showing itself as it would to a person."""
        for stop in self.visit.stops:
            if stop.blocks and not self._only_affects_the_screenshot(stop) and not self.login_doubt:
                yield _with_advice(stop)
        if self.visit.error:
            yield reason_of(self.visit.error)
        for exchange in self.tab.application_exchanges:
            if self.misses and exchange.status in BUSY:
                yield target_busy(httpx.URL(exchange.url).path, exchange.status, ": the target is busy or down")

    def verdict(self) -> CheckRecord:
        """Return the case's row, with its functional and its usability status."""
        row, failed, fixture = self.job.row(Status.PASS), self.misses, self.job.scene.fixture
        row.elapsed_ms = self._watch.elapsed_ms
        row.expected = "\n".join(each.expected for each in failed or self.comparisons)
        row.observed = "\n".join(each.observed for each in failed)
        row.notes, row.measurements = [*self.notes, *self.visit.notes], self.measurements
        row.artifacts = [self._artifact(variant) for variant, taken in self._taken.items() if taken]
        if self.blocked:
            downgrade(row, Status.BLOCKED, self.blocked)
        elif failed:
            downgrade(row, Status.FAIL, failed_expectation(failed[0]))
        absent = [f"the page gave no {variant} screenshot" for variant, taken in self._taken.items() if not taken]
        for reason in filter(None, [self.unassessed, *absent]):
            downgrade(row, Status.BLOCKED, Reason(ReasonCode.CANNOT_RUN, reason))
        for doubt in self.doubts:
            downgrade(row, Status.REVIEW, Reason(ReasonCode.UNPROVEN, doubt))
        gaps = [f"known gap: {fixture.known_gap}"] if fixture and fixture.known_gap else []
        row.usability = [*gaps, *self.concerns]
        row.usability_status = Status.BLOCKED if self.unassessed else Status.REVIEW if row.usability else Status.PASS
        if row.usability and row.status is Status.PASS:
            downgrade(row, Status.REVIEW, usability_reason(row.usability))
        if row.status is not Status.PASS:
            row.activity = activity_of(self.visit, may_quote=not self.visit.keep_bodies)
        return row

    def _artifact(self, variant: str) -> Artifact:
        job = self.job
        boxes = self._boxes if variant != "focus" else self._focus if self._has_focus_issues else []
        return Artifact(
            marks=marks_on(self._files[variant][0], boxes, full_page=variant == "full_page"),
            kind="screenshot",
            path=self._files[variant][1],
            redacted=False,
            case_id=job.id,
            variant=variant,
            role=job.role,
            state=job.scene.state,
            page=job.scene.case.page,
            shard=job.shard,
            viewport=job.viewport.model_dump(),
        )


def _with_advice(stop: StoppedRequest) -> Reason:
    # An audit cannot be given a `risk`.
    if stop.unpermitted is None:
        return stop.cause
    advice = how_to_drop(stop.unpermitted) if stop.is_a_stray_write else stop.unpermitted.if_it_only_reads
    return stop.cause.within("{cause}. An audit only reads; {advice}", advice=advice)


def _origin(stop: StoppedRequest) -> str:
    return origin_of(httpx.URL(stop.url))
