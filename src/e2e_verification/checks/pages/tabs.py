"""Which tab an action works in, and what becomes of it afterwards."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from e2e_verification.checks.action import ActionContext
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.checks import AccessRow, Check
from e2e_verification.drivers.browser.session import BrowserSession
from e2e_verification.drivers.browser.tab import Tab
from e2e_verification.drivers.browser.visit import Visit
from e2e_verification.drivers.errors import Blocked


@dataclass
class OpenPage:
    """The page that a role has open in a scenario."""

    tab: Tab | None = None
    generation: int = 0
    in_own_window: bool = False

    async def leave(self) -> None:
        tab, self.tab = self.tab, None
        if tab and self.in_own_window:
            await tab.window.close()
        elif tab and tab.window.is_open:
            tab.window.give_back(tab)


@asynccontextmanager
async def _open_page() -> AsyncIterator[OpenPage]:
    page = OpenPage()
    try:
        yield page
    finally:
        await page.leave()


def wants_trace(acting: ActionContext) -> bool:
    return acting.context.trace_on_failure and acting.context.last_attempt


@asynccontextmanager
async def tab_for(action: Action, acting: ActionContext, session: BrowserSession) -> AsyncIterator[Tab]:
    # An access cell, and a read of a cleanup, leave the scenario's page alone.
    aside = action.route is not None and (isinstance(action, AccessRow) or not isinstance(action, Check))
    page = OpenPage() if aside else await acting.resources.get((OpenPage, session), _open_page)
    if action.route is not None:
        await page.leave()
        await _take_tab(page, acting, session)
    elif page.tab is None:
        raise Blocked("`do` alone goes on in the role's open page, and no earlier step of the scenario opened one")
    elif page.generation != session.generation:
        raise Blocked(f"the session of {session.role_name} ended, and its open page with it")
    assert page.tab is not None
    try:
        yield page.tab
    finally:
        # Between two steps the page may read, and nothing more.
        page.tab.begin_visit(Visit())
        if aside:
            await page.leave()


async def _take_tab(page: OpenPage, acting: ActionContext, session: BrowserSession) -> None:
    page.generation, page.in_own_window = session.generation, wants_trace(acting)
    if page.in_own_window:  # A trace records a whole context, so it would hold the role's other checks too.
        await session.current_state()
        page.tab = await (await session.new_window()).new_tab()
    elif any(risk.mutates for risk in acting.permit.risks):  # Nothing of an earlier page can come late in a new tab.
        page.tab = await (await session.window()).new_tab()
    else:
        page.tab = await (await session.window()).borrow_tab()
