"""The audit's own proof of a login: `authenticated_selector`."""

import asyncio
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

import httpx
from playwright.async_api import Error

from e2e_verification.checks.access.page import application_exchanges
from e2e_verification.checks.context import StepContext
from e2e_verification.checks.pages.mocks import intercepts_of
from e2e_verification.checks.results import downgrade
from e2e_verification.checks.ui_audit.axe import load_lazy_frames, scan_page
from e2e_verification.checks.ui_audit.job import AuditJob, AuditUser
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
from e2e_verification.drivers.auth.session import Liveness
from e2e_verification.drivers.browser.failures import first_line
from e2e_verification.drivers.browser.screenshots import measure_layout, screenshot
from e2e_verification.drivers.browser.session import BrowserSession, ready_session
from e2e_verification.drivers.browser.snapshot import route_of, take_snapshot
from e2e_verification.drivers.browser.tab import SETTLED_SECONDS, Tab, script
from e2e_verification.drivers.browser.visit import DATA_KINDS, StoppedRequest, Visit
from e2e_verification.drivers.browser.waiting import is_logged_out
from e2e_verification.drivers.errors import Blocked, Failed
from e2e_verification.drivers.http.build import build_url
from e2e_verification.drivers.http.messages import BUSY
from e2e_verification.drivers.urls import origin_of
from e2e_verification.evidence.records import Artifact, CheckRecord
from e2e_verification.evidence.verdicts import Status
from e2e_verification.expect.observation import Comparison

_SELECTOR_SECONDS = 5
_FILE_ENDINGS = {"viewport": "viewport", "full_page": "full", "focus": "focus"}
_ACCESSIBILITY_SECONDS = 120
_PARAMETERS = re.compile(r"([?;]|#(?![/!])).*")  # They may hold a token.


async def shows_login(tab: Tab, sitter: AuditUser) -> bool:
    if sitter.authenticated_selector is None:
        return True
    sign = by_selector(tab.page, "authenticated_selector", sitter.authenticated_selector, sitter.scope)
    return not await wait_for(tab, [sign], min(_SELECTOR_SECONDS, tab.timeout_seconds))


async def prove_login(sitter: AuditUser, session: BrowserSession) -> None:
    """Raise Blocked unless the selector shows where the login ended. That is asked once for each login."""
    if sitter.authenticated_selector is None or sitter.role.account is None:
        return
    async with sitter.proving:
        if not sitter.failure and sitter.proven_generation != session.generation:
            if not await _landing_shows_login(sitter, session):
                await session.renew(session.generation)  # An earlier step's login may have ended since.
                if not await _landing_shows_login(sitter, session):
                    missing = f"{sitter.authenticated_selector} is not visible after the login"
                    sitter.failure = f"{sitter.role.name} cannot log in: its authenticated_selector {missing}"
            sitter.proven_generation = session.generation
        if sitter.failure:
            raise Blocked(sitter.failure)


async def _landing_shows_login(sitter: AuditUser, session: BrowserSession) -> bool:
    landing = session.landing or str(build_url(sitter.role.home_path or "/", "web", {}, sitter.scope))
    try:
        async with session.fresh_tab(readable=sitter.may_read) as tab:
            await tab.open(landing)
            shown = await shows_login(tab, sitter)
    except Failed as failure:
        raise Blocked(f"the login of {sitter.role.name} cannot be confirmed: {failure}") from None
    if shown:
        session.worked()
    return shown


async def audit_case(job: AuditJob, context: StepContext) -> CheckRecord:
    sitter = job.sitter
    session = await ready_session(sitter.target, sitter.role, headed=context.headed)
    recovered = False
    while True:
        await prove_login(sitter, session)
        visit = Visit(intercepts=intercepts_of(job.scene.fixture, sitter.scope))  # Its permit is for reads only.
        async with session.fresh_tab(visit, job.size, sitter.may_read) as tab:
            generation, sitting = session.generation, CaseRun(job, context, tab, visit)
            await sitting.arrive()
            if not sitting.login_doubt or recovered or sitter.role.account is None:
                await sitting.examine()
                break
        await session.renew(generation)
        recovered = True
    sitting.measurements["login_recovered"] = recovered
    if not sitting.login_doubt:
        session.worked()
    elif not sitting.misses or await session.confirm(generation) is not Liveness.ALIVE:
        sitting.blocked = f"{job.role} does not seem to be logged in: {sitting.login_doubt}"
    return sitting.verdict()


@dataclass
class CaseRun:
    job: AuditJob
    context: StepContext
    tab: Tab
    visit: Visit
    comparisons: list[Comparison] = field(default_factory=list)
    concerns: list[str] = field(default_factory=list)  # Of usability.
    notes: list[str] = field(default_factory=list)
    measurements: dict[str, Json] = field(default_factory=dict)
    login_doubt: str = ""
    blocked: str = ""  # Why the comparisons count for nothing.
    unassessed: str = ""  # Why usability could not be judged in full.
    doubts: list[str] = field(default_factory=list)  # That the pictures are of what the case names.
    _files: dict[str, tuple[Path, str]] = field(default_factory=dict)
    _taken: dict[str, bool] = field(default_factory=dict)
    _began: float = field(default_factory=time.monotonic)

    @property
    def misses(self) -> list[Comparison]:
        return [each for each in self.comparisons if not each.holds]

    async def arrive(self) -> None:
        tab, scene, sitter = self.tab, self.job.scene, self.job.sitter
        url = str(build_url(scene.case.route, "web", {}, sitter.scope))
        await tab.open(url)
        if not await shows_login(tab, sitter):
            self.login_doubt = f"its authenticated_selector {sitter.authenticated_selector} is not visible on the page"
        signs = [title_of(tab.page, scene.case, sitter.scope), *elements_of_state(tab.page, scene, sitter.scope)]
        never = await wait_for(tab, signs, 0 if self.login_doubt else tab.timeout_seconds)
        if not (never or self.login_doubt):
            await comes_true(tab, lambda: not self._fixture_is_unused)
        await tab.settle(timeout_seconds=REST_SECONDS)
        # A sign that has gone again, as a spinner does when its request gets through, is not in the picture.
        missing = await wait_for(tab, signs, 0 if never else SETTLED_SECONDS)
        if is_logged_out(tab, await take_snapshot(tab)) and not is_login_page(url, sitter.target.login_paths):
            self.login_doubt = "it is sent to the login page"
            self.comparisons.append(Comparison(False, "a page other than the login page", "the login page"))
        for sign in signs:
            fate = "it never shows" if sign in never else "it shows and is gone again"
            self.comparisons.append(Comparison(sign not in missing, sign.label, fate + self._likely_cause()))
        if scene.lacks_proof:
            self.comparisons.append(Comparison(False, f"a `proof` of the state {scene.state}", "the audit has none"))
        if not self.misses:
            self.comparisons += self._contradictions()
            self.doubts += self._doubts(url)

    @property
    def _fixture_is_unused(self) -> bool:
        return bool(self.visit.intercepts) and not any(each.hits for each in self.visit.intercepts)

    def _contradictions(self) -> Iterator[Comparison]:
        """What tells that the signs hold for another reason than the state: an error page may have the title too."""
        state = self.job.scene.state
        if self._fixture_is_unused and state != "data":
            yield Comparison(False, f"a request for the fixture of the state {state}", "none matches its intercepts")
        if state == "data" and (self.tab.status or 0) >= 400:
            yield Comparison(False, "a page that is no error", f"status {self.tab.status}")
        for each in application_exchanges(self.tab, self.visit) if state != "error" else ():
            if (each.status or 0) >= 500:
                yield Comparison(False, "no server error", f"{httpx.URL(each.url).path} answers {each.status}")

    def _doubts(self, url: str) -> Iterator[str]:
        scene, scope = self.job.scene, self.job.sitter.scope
        wanted, reached = (route_of(each, as_text(scope("web_base"))) for each in (url, self.tab.page.url))
        # An application may well add to a route: a language before it, a tab after it.
        if unquote(wanted.partition("?")[0]).rstrip("/").lower() not in unquote(reached).lower():
            yield f"the pictures are of {_PARAMETERS.sub('', reached)}; if that is right, make it the case's `route`"
        if scene.state != "data":
            return
        if self._fixture_is_unused:
            yield "the pictures are of live data: no request matches the fixture's intercepts"
        for each in (
            () if elements_of_state(self.tab.page, scene, scope) else application_exchanges(self.tab, self.visit)
        ):
            if each.kind in DATA_KINDS and each.status in (401, 403):
                yield f"{httpx.URL(each.url).path} answers {each.status}, and no `data_selector` proves the data"

    def _likely_cause(self) -> str:
        if (self.tab.status or 0) >= 400:
            return f"; the page answers {self.tab.status}"
        return "; no request matched the fixture's intercepts" if self._fixture_is_unused else ""

    async def examine(self) -> None:
        job, case = self.job, self.job.scene.case
        if cause := self._likely_cause():
            self.notes.append(cause.removeprefix("; "))
        await self._measure()
        await self._take_picture("viewport")
        await self._take_picture("full_page")
        if job.with_accessibility:
            await self._check_accessibility()
        if foreign := sorted({_origin(stop) for stop in self.visit.stops if self._only_mars_the_picture(stop)}):
            stopped = f"requests to {', '.join(foreign)} were stopped, so the picture may be wrong"
            self.concerns.append(f"{stopped}; see safety.allowed_external_hosts")
        self.measurements["menu_scroll_reset"] = Status.SKIP.value
        if job.scene.state == "data" and case.navigation and not self.misses:
            try:
                reset = await try_scroll_reset(self.tab, case, case.navigation, job.sitter.scope)
            except Failed as failure:
                reset = ScrollReset(Status.FAIL, Comparison(False, "a way to the page by its menu", str(failure)))
            self.measurements["menu_scroll_reset"] = reset.status.value
            self.comparisons += [reset.comparison] if reset.comparison else []
        self.blocked = next(self._obstacles(), "")

    async def _measure(self) -> None:
        title = title_of(self.tab.page, self.job.scene.case, self.job.sitter.scope)
        layout = await measure_layout(self.tab)
        if layout is None:
            self.unassessed = "the page could not be measured: it was still loading"
            return
        shown = await title.is_shown()
        obstacle = await title.shown.evaluate_all(script("title", SCRIPTS)) if shown else ""
        self.measurements |= {"title_visible": shown and not obstacle, **layout.measurements}
        self.concerns += filter(None, [obstacle and f"the title {obstacle}", layout.too_wide, layout.cut_off])

    async def _take_picture(self, variant: str) -> None:
        if variant not in self._files:
            name = f"screenshots/{self.job.id}-{_FILE_ENDINGS[variant]}.png"
            self._files[variant] = self.context.directory.new_artifact(self.context.step_id, name)
        taken = await screenshot(self.tab, self._files[variant][0], full_page=variant == "full_page")
        self._taken[variant] = taken or self._taken.get(variant, False)

    async def _check_accessibility(self) -> None:
        page = self.tab.page
        try:
            async with asyncio.timeout(_ACCESSIBILITY_SECONDS):
                await load_lazy_frames(self.tab)
                scan = await scan_page(page.main_frame)
                self.measurements["accessibility"] = scan.measured
                self.concerns += scan.concerns()
                walk = await walk_by_tab(page, lambda: self._take_picture("focus"))
                self.measurements["keyboard"] = walk.measured
                self.concerns += walk.concerns()
        except TimeoutError:
            self.unassessed = f"the accessibility checks did not end within {_ACCESSIBILITY_SECONDS} s"
        except (Error, Blocked) as error:
            self.unassessed = f"the accessibility checks cannot run: {first_line(error)}"

    def _only_mars_the_picture(self, stop: StoppedRequest) -> bool:
        return not stop.main and _origin(stop) not in self.job.sitter.target.guard.bases

    def _obstacles(self) -> Iterator[str]:
        """What kept the page from showing itself as it would to a person."""
        for stop in self.visit.stops:
            if stop.blocks and not self._only_mars_the_picture(stop) and not self.login_doubt:
                # The guard's own advice, to give the check a `risk`, is not open to an audit.
                yield re.sub(r"Give the check `risk: [\w-]+`, or,", "An audit only reads;", stop.reason)
        if self.visit.trouble:
            yield str(self.visit.trouble)
        for exchange in application_exchanges(self.tab, self.visit) if self.misses else ():
            if exchange.status in BUSY:
                yield f"{httpx.URL(exchange.url).path} answers {exchange.status}: the target is busy or down"

    def verdict(self) -> CheckRecord:
        row, misses, fixture = self.job.row(Status.PASS), self.misses, self.job.scene.fixture
        row.elapsed_ms = round((time.monotonic() - self._began) * 1000)
        row.expected = "\n".join(each.expected for each in misses or self.comparisons)
        row.observed = "\n".join(each.observed for each in misses)
        row.notes, row.measurements = [*self.notes, *self.visit.notes], self.measurements
        row.artifacts = [self._artifact(variant) for variant, taken in self._taken.items() if taken]
        if self.blocked:
            downgrade(row, Status.BLOCKED, self.blocked)
        elif misses:
            downgrade(row, Status.FAIL, f"expected {misses[0].expected}, observed {misses[0].observed}")
        absent = [f"the page gave no {variant} screenshot" for variant, taken in self._taken.items() if not taken]
        for reason in filter(None, [self.unassessed, *absent]):
            downgrade(row, Status.BLOCKED, reason)
        for doubt in self.doubts:
            downgrade(row, Status.REVIEW, doubt)
        gaps = [f"known gap: {fixture.known_gap}"] if fixture and fixture.known_gap else []
        row.usability = [*gaps, *self.concerns]
        row.usability_status = Status.BLOCKED if self.unassessed else Status.REVIEW if row.usability else Status.PASS
        if row.usability and row.status is Status.PASS:
            downgrade(row, Status.REVIEW, f"usability: {row.usability[0]}")
        return row

    def _artifact(self, variant: str) -> Artifact:
        job = self.job
        return Artifact(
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


def _origin(stop: StoppedRequest) -> str:
    return origin_of(httpx.URL(stop.url))
