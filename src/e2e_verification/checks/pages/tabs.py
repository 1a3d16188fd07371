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


@asynccontextmanager
async def tab_for(action: Action, context: ActionContext, session: BrowserSession) -> AsyncIterator[Tab]:
    """Give the tab that an action works in: a blank one for a `route`, else the scenario's open page."""
    # An access cell, and a read of a cleanup, leave the scenario's page alone.
    aside = action.route is not None and (isinstance(action, AccessRow) or not isinstance(action, Check))
    page = OpenPage() if aside else await context.resources.get((OpenPage, session), lambda: aclosing(OpenPage()))
    if action.route is not None:
        await page.aclose()
        await _take_tab(page, context, session)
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
        if aside:
            await page.aclose()


async def _take_tab(page: OpenPage, context: ActionContext, session: BrowserSession) -> None:
    page.generation = session.generation
    page.pool = await session.tabs()
    # Nothing of an earlier page can come late in a new tab.
    page.tab = await page.pool.borrow_tab(unused=any(risk.mutates for risk in context.permit.risks))
