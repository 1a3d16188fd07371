"""`login` and `logout`: a scenario's steps that make and end a role's session."""

from contextlib import suppress

from e2e_verification.checks.action import ActionResult, Executor
from e2e_verification.checks.controls import ControlResult, unproven
from e2e_verification.checks.logged_in import prove_logged_in
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.values import Unresolved
from e2e_verification.drivers.auth.http_session import HttpSession, http_session
from e2e_verification.drivers.auth.scenario_sessions import as_logged_in_by
from e2e_verification.drivers.auth.session import Session
from e2e_verification.drivers.browser.locate import require_playwright
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.http.retry import raise_if_down
from e2e_verification.drivers.permit import Ticket
from e2e_verification.evidence.records import Control
from e2e_verification.evidence.verdicts import Verdict
from e2e_verification.expect.graphql import judge_answer
from e2e_verification.expect.observation import Comparison, Observation

_NEVER_LOGGED_IN = unproven(
    "this id has not logged in before, and a mistyped one is refused too",
    "put a `login` that succeeds before the step that locks it out",
)


class _SessionExecutor(Executor):
    """Finds the sessions of a role: one for each login that the scenario's other steps use."""

    @property
    def _role(self) -> Role:
        assert self.context.role is not None
        return self.context.role

    def _logins_used(self) -> list[str]:
        has_api_login = self._role.api_login or self.target.profile.api_login
        return self.context.logins_used or ["api" if has_api_login else "page"]

    def _sessions_of(self, role: Role) -> list[Session]:
        return [self._session(role, login) for login in self._logins_used()]

    def _session(self, role: Role, login: str) -> Session:
        if login != "page":
            return http_session(self.target, role, login)
        require_playwright(self.target.settings.environ)
        from e2e_verification.drivers.browser.session import browser_session

        return browser_session(self.target, role)

    def _result(self, comparisons: list[Comparison]) -> ActionResult:
        return ActionResult(f"{self.action.kind.verb} {self._role.name}", Observation(), comparisons)


class LoginExecutor(_SessionExecutor):
    """Logs a role in anew. The new session takes the old one's place only if it works."""

    async def check_ready(self) -> None:
        if self.action.expect.refused:  # Its control, which must come before the write that locks the role out.
            for session in self._sessions_of(self._role):
                with suppress(Blocked):
                    await session.ensure()

    async def execute(self, ticket: Ticket | None) -> ActionResult:
        assert self.action.login is not None
        role = as_logged_in_by(self.action.login, self._role, self.scope, self.target.redactor)
        return await (self._expect_refusal(role) if self.action.expect.refused else self._expect_success(role))

    async def _expect_success(self, role: Role) -> ActionResult:
        result, own = self._result([Comparison(True, "a login")]), self.context.sessions
        for session in self._sessions_of(role):
            if rejection := await _rejection_of(session):
                return self._result([Comparison(False, "a login", rejection)])
            result.controls.append(control := await prove_logged_in(session.in_use) if session.whoami else None)
            if control and not isinstance(control, Verdict):
                own.worked[session.in_use] = Control(check=self.context.check_id, role=role.name)
        own.roles[role.name] = role
        own.logged_out.discard(role.name)
        return result

    async def _expect_refusal(self, role: Role) -> ActionResult:
        result = self._result([])
        for session, earlier in zip(self._sessions_of(role), self._sessions_of(self._role), strict=True):
            rejection = await _rejection_of(session)
            result.comparisons.append(Comparison(bool(rejection), "a refused login", rejection or "it logs in"))
            result.notes += [rejection] if rejection else []
            result.controls.append(self._prove_it_could(earlier, session))
        result.was_let_in = not result.holds
        return result

    def _prove_it_could(self, earlier: Session, refused: Session) -> ControlResult:
        """Return the control of a refused login: the same login has let the same id in."""
        with suppress(Unresolved):
            if earlier.generation and earlier.scope("account.id") == refused.scope("account.id"):
                return Control(request=f"LOGIN {self._role.name}", role=self._role.name)
        return _NEVER_LOGGED_IN


async def _rejection_of(session: Session) -> str:
    """Log in, and return what was seen if the target says no. Any other failure is raised."""
    try:
        await session.ensure()
    except Blocked:
        if not session.rejection:
            raise
    return session.rejection


class LogoutExecutor(_SessionExecutor):
    """Sends the `logout` of each of the role's logins that the scenario uses."""

    async def check_ready(self) -> None:
        api_login = self._role.api_login or self.target.profile.api_login
        # A login of the type `browser` is the pages' own session, and has their token too.
        of_pages = "api" if api_login and api_login.type == "browser" else "browser"
        logins = dict.fromkeys("api" if each == "api" else of_pages for each in self._logins_used())
        self._senders: list[HttpSession] = [http_session(self.target, self._role, login) for login in logins]
        for session in self._senders:
            if session.login.logout is None:
                raise Blocked(f"the scenario uses a login of {self._role.name} that has no `logout`; give it one")
            await session.ensure()

    async def execute(self, ticket: Ticket | None) -> ActionResult:
        result = self._result([])
        self.context.sessions.logged_out.add(self._role.name)
        for session in self._senders:
            reply, logout = await session.log_out(), session.login.logout
            assert logout is not None
            raise_if_down(logout.subject, reply.status, errors_too=False)
            seen = reply.observation()
            result.comparisons += judge_answer(
                logout.with_redirects_expected(), seen, session.scope, self.target.profile.denied
            )
        return result
