"""An HTTP session with the cookies, or the token, of the role's browser login."""

import json
from contextlib import suppress
from typing import TYPE_CHECKING

from e2e_verification.documents.models.logins import ApiLogin, TokenFrom
from e2e_verification.documents.models.profile import Role
from e2e_verification.drivers.auth.api_logins import BEARER
from e2e_verification.drivers.auth.http_session import HttpSession
from e2e_verification.drivers.auth.session import Liveness, LoginRefused
from e2e_verification.drivers.browser.locate import require_playwright

if TYPE_CHECKING:
    from e2e_verification.drivers.browser.session import BrowserSession
    from e2e_verification.drivers.browser.storage import LoginState
    from e2e_verification.drivers.target import Target


class BrowserBackedSession(HttpSession):
    """It keeps a copy, so that cleanup over HTTP goes on when the browser has gone."""

    def __init__(self, target: "Target", role: Role, login: ApiLogin | None) -> None:
        in_browser = role.browser_login or target.profile.browser_login
        whoamis = (each.whoami for each in (login, in_browser) if each)
        super().__init__(target, role, next((each for each in whoamis if each and each.path is not None), None))
        self._login = login
        self._csrf = (login.csrf if login else None) or (in_browser.csrf if in_browser else None)
        self._lent_by = 0  # The generation of the browser's session.

    def _lender(self) -> "BrowserSession":
        require_playwright(self.target.operator.environ)
        from e2e_verification.drivers.browser.session import browser_session

        return browser_session(self.target, self.role)

    async def _authenticate(self) -> None:
        lender = self._lender()
        from e2e_verification.drivers.browser.failures import playwright_errors

        await (lender.renew(self._lent_by) if self._lent_by else lender.ensure())
        self._lent_by = lender.generation
        with playwright_errors():
            state = await lender.current_state()
        send = self._login.send if self._login else None
        if self._login and self._login.token_from:
            token = _token_in(state, self._login.token_from)
            self.target.redactor.add_secret(token)
            self.scope, send = self.scope.with_values({"token": token}), send or BEARER
        self.carry(send or {}, state.jar(), self._csrf)

    def worked(self) -> None:
        super().worked()
        self._lender().worked()

    async def _probe(self) -> Liveness:
        liveness = await super()._probe()
        if liveness is not Liveness.UNKNOWN or (self._login and self._login.token_from):
            return liveness
        # The browser's proof covers the copy for as long as both hold the same cookies.
        lender = self._lender()
        liveness = await lender.confirm(self._lent_by)
        ours = {(cookie.name, cookie.value) for cookie in self.credentials.jar or ()}
        same = liveness is Liveness.ALIVE and (await lender.current_state()).cookies <= ours
        return liveness if same or liveness is Liveness.DEAD else Liveness.UNKNOWN


def _token_in(state: "LoginState", source: TokenFrom) -> str:
    key = source.local_storage or source.session_storage or ""
    token = (state.local_storage if source.local_storage else state.session_storage).get(key)
    if not token:
        raise LoginRefused(f"the page keeps no {key} in {'local' if source.local_storage else 'session'}Storage")
    if token.startswith('"'):  # Stored with JSON.stringify.
        with suppress(ValueError):
            return str(json.loads(token))
    return token
