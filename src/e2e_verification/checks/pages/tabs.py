"""Which tab an action works in, and what becomes of it afterwards."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass

from e2e_verification.checks.action import ActionContext
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.checks import AccessRow, Check
from e2e_verification.drivers.browser.session import BrowserSession
from e2e_verification.drivers.browser.tab import Tab
from e2e_verification.drivers.browser.tab_pool import TabPool
from e2e_verification.drivers.browser.visit import Visit
from e2e_verification.drivers.errors import Blocked
from e2e_verification.evidence.verdicts import Reason, ReasonCode


@dataclass
class OpenPage:
    """The page that a role has open in a scenario."""

    tab: Tab | None = None
    pool: TabPool | None = None
    generation: int = 0

    async def aclose(self) -> None:
        """Give the tab back."""
        tab, self.tab = self.tab, None
        if tab and self.pool and self.pool.is_open:
            self.pool.give_back(tab)


def wants_trace(context: ActionContext) -> bool:
    """Return whether this attempt records a Playwright trace."""
    return context.step.trace_on_failure and context.step.last_attempt


async def open_page_of(context: ActionContext, session: BrowserSession) -> OpenPage:
    """Return the page that the role has open in this scenario, or in this check. It may have no tab yet."""
    return await context.resources.get((OpenPage, session), lambda: aclosing(OpenPage()))


@asynccontextmanager
async def tab_for(action: Action, context: ActionContext, session: BrowserSession) -> AsyncIterator[Tab]:
    """Give the tab that an action works in: a blank one for a `route`, else the scenario's open page."""
    page = await open_page_of(context, session)
    # Nothing of an earlier page can come late in a new tab.
    unused = any(risk.mutates for risk in context.permit.risks)
    # An access cell, and a read of a cleanup, leave the scenario's page alone.
    stays_for_a_pause = context.step.pause is not None and isinstance(action, AccessRow) and page.tab is None
    if action.route is not None and not isinstance(action, Check) and not stays_for_a_pause:
        async with _aside(page, session, unused=unused) as tab:
            yield tab
        return
    if action.route is not None:
        await _take_tab(page, session, unused=unused)
    elif page.tab is None:
        raise Blocked("`do` alone goes on in the role's open page, and no earlier step of the scenario opened one")
    elif page.generation != session.generation:
        raise Blocked(
            Reason(ReasonCode.SESSION_LOST, f"the session of {session.role.name} ended, and its open page with it")
        )
    assert page.tab is not None
    try:
        yield page.tab
    finally:
        # Between two steps the page may read, and nothing more.
        page.tab.begin_visit(Visit())


async def _take_tab(page: OpenPage, session: BrowserSession, *, unused: bool) -> None:
    pool = await session.tabs()
    if page.tab and page.pool is pool:
        page.tab = await pool.go_on(page.tab, unused=unused)
    else:
        await page.aclose()
        page.tab, page.pool, page.generation = await pool.borrow_tab(unused=unused), pool, session.generation


@asynccontextmanager
async def _aside(page: OpenPage, session: BrowserSession, *, unused: bool) -> AsyncIterator[Tab]:
    pool = await session.tabs()
    beside = page.tab if page.pool is pool else None
    tab = await (pool.open_beside(beside) if beside else pool.borrow_tab(unused=unused))
    try:
        yield tab
    finally:
        tab.traffic.end_visit()
        if beside:
            await tab.close()
        elif pool.is_open:
            pool.give_back(tab)
