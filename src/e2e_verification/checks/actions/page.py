"""`route` and `do`: a page in the browser."""

from e2e_verification.checks.acting import Acting, Performed
from e2e_verification.documents.actions import Action
from e2e_verification.target.browser.locate import require_playwright


async def ready(action: Action, acting: Acting) -> None:
    target = acting.target
    target.base("web", acting.role)
    require_playwright(target.operator.environ)
    from e2e_verification.target.browser.session import ready_session

    await ready_session(target, acting.role, headed=acting.context.headed)


async def perform(action: Action, acting: Acting) -> Performed:
    await ready(action, acting)
    from e2e_verification.checks.pages.performing import perform_in_page

    return await perform_in_page(action, acting)
