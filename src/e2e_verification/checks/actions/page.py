"""`route` and `do`: a page in the browser."""

from e2e_verification.checks.action import ActionContext, ActionResult
from e2e_verification.documents.models.actions import Action
from e2e_verification.drivers.browser.locate import require_playwright


async def ready(action: Action, acting: ActionContext) -> None:
    target = acting.target
    target.base("web", acting.role)
    require_playwright(target.operator.environ)
    from e2e_verification.drivers.browser.session import ready_session

    await ready_session(target, acting.role, headed=acting.context.headed)


async def perform(action: Action, acting: ActionContext) -> ActionResult:
    await ready(action, acting)
    from e2e_verification.checks.actions.page_visit import perform_in_page

    return await perform_in_page(action, acting)
