"""An HTTP session with the cookies, or the token, of the role's browser login."""

import json
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import unquote

from e2e_verification.documents.models.logins import ApiLogin, TokenFrom
from e2e_verification.documents.models.profile import Role
from e2e_verification.drivers.auth.http_session import HttpSession
from e2e_verification.drivers.auth.session import Liveness, LoginRefused, LoginRejected
from e2e_verification.drivers.browser.locate import require_playwright
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.target import Target

if TYPE_CHECKING:
    from e2e_verification.drivers.browser.session import BrowserSession
    from e2e_verification.drivers.browser.storage import LoginState


class BrowserBackedSession(HttpSession):
    """Sends HTTP checks with a copy of the browser's login, so that cleanup goes on when the browser has gone."""

    def __init__(self, target: Target, role: Role, login: ApiLogin) -> None:
        in_browser = role.browser_login or target.profile.browser_login
        whoamis = (each.whoami for each in (login, in_browser) if each)
        whoami = next((each for each in whoamis if each and each.path is not None), None)
        taken: dict[str, object] = {"whoami": whoami, "logout": login.logout or (in_browser and in_browser.logout)}
        if in_browser and in_browser.csrf and not login.csrf:
            taken |= {"csrf": in_browser.csrf, "base": "web"}
        super().__init__(target, role, login.model_copy(update=taken))
        self._copied_generation = 0  # The generation of the browser's session.

    def _browser_session(self) -> "BrowserSession":
        require_playwright(self.target.settings.environ)
        from e2e_verification.drivers.browser.session import browser_session

        return browser_session(self.target, self.role)

    async def _authenticate(self) -> None:
        in_browser = self._browser_session()
        from e2e_verification.drivers.browser.failures import playwright_errors

        try:
            with playwright_errors():
                await self._bring_up_to_date(in_browser)
        except Blocked:
            if in_browser.rejection:
                raise LoginRejected(in_browser.rejection) from None
            raise
        self._copied_generation = in_browser.generation
        with playwright_errors():
            state = await in_browser.current_state()
        if self.login.token_from:
            self.carry_token(_token_in(state, self.login.token_from), self.login.send, state.jar())
        else:
            self.carry(self.login.send or {}, state.jar())

    async def _bring_up_to_date(self, in_browser: "BrowserSession") -> None:
        if copied := self._copied_generation:
            # The pages may have had their cookie renewed since it was copied, and then need no new login.
            is_newer = not (await in_browser.current_state()).cookies <= self.credentials.cookies
            if not (is_newer and await in_browser.confirm(copied) is Liveness.ALIVE):
                await in_browser.renew(copied)
        await in_browser.ensure()

    def worked(self) -> None:
        super().worked()
        self._browser_session().worked()

    async def _probe(self) -> Liveness:
        liveness = await super()._probe()
        if liveness is not Liveness.UNKNOWN or self.login.token_from:
            return liveness
        # The browser's proof covers the copy for as long as both hold the same cookies.
        in_browser = self._browser_session()
        liveness = await in_browser.confirm(self._copied_generation)
        self.proof = in_browser.proof
        same = liveness is Liveness.ALIVE and (await in_browser.current_state()).cookies <= self.credentials.cookies
        return liveness if same or liveness is Liveness.DEAD else Liveness.UNKNOWN


def _token_in(state: "LoginState", source: TokenFrom) -> str:
    if source.cookie:
        cookie = next((each.value for each in state.jar() if each.name == source.cookie), None)
        if not cookie:
            raise LoginRefused(f"the page's login sets no cookie {source.cookie}")
        return unquote(cookie)
    key = source.local_storage or source.session_storage or ""
    token = (state.local_storage if source.local_storage else state.session_storage).get(key)
    if not token:
        raise LoginRefused(f"the page keeps no {key} in {'local' if source.local_storage else 'session'}Storage")
    if token.startswith('"'):  # Stored with JSON.stringify.
        with suppress(ValueError):
            return str(json.loads(token))
    return token
