"""The audit's own proof of a login: `authenticated_selector`."""

from e2e_verification.checks.audit.job import Sitter
from e2e_verification.checks.audit.signs import by_selector, wait_for
from e2e_verification.target.browser.session import BrowserSession
from e2e_verification.target.browser.tab import Tab
from e2e_verification.target.errors import Blocked, Failed
from e2e_verification.target.requests import build_url

_SELECTOR_SECONDS = 5


async def shows_login(tab: Tab, sitter: Sitter) -> bool:
    if sitter.authenticated_selector is None:
        return True
    sign = by_selector(tab.page, "authenticated_selector", sitter.authenticated_selector, sitter.scope)
    return not await wait_for(tab, [sign], min(_SELECTOR_SECONDS, tab.timeout_seconds))


async def prove_login(sitter: Sitter, session: BrowserSession) -> None:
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


async def _landing_shows_login(sitter: Sitter, session: BrowserSession) -> bool:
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
