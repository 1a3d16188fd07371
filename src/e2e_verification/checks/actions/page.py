"""`route` and `do`: a page in the browser. This module can be imported without Playwright."""

from e2e_verification.checks.action import ActionResult, Executor
from e2e_verification.drivers.browser.locate import require_playwright
from e2e_verification.drivers.permit import Ticket


class PageExecutor(Executor):
    """Checks a page in the role's browser session."""

    async def check_ready(self) -> None:
        self.target.addresses.base("web", self.context.role)
        require_playwright(self.target.settings.environ)
        from e2e_verification.drivers.browser.session import ready_session

        await ready_session(self.target, self.context.role, headed=self.context.step.headed)

    async def execute(self, ticket: Ticket | None) -> ActionResult:
        from e2e_verification.checks.actions.page_visit import execute_in_page

        return await execute_in_page(self.action, self.context)
