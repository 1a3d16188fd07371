"""The control that a role is logged in: a read that holds now, and does not hold without the role's credentials."""

from e2e_verification.checks.action import ActionContext, ActionResult
from e2e_verification.checks.controls import ControlResult, unproven
from e2e_verification.drivers.auth.session import Liveness, UsedSession
from e2e_verification.drivers.errors import Blocked, verdict_of
from e2e_verification.evidence.records import Control
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status, Verdict

SESSION_DIED = Verdict(
    Status.BLOCKED, Reason(ReasonCode.SESSION_LOST, "the session died, so the refusal proves nothing")
)
_WHOAMI = '`whoami: {{path: /me, expect: {{json: {{$.name: "${{account.id}}"}}}}}}`'
_NEVER_WORKED = unproven(
    "this session has not been seen to work, so its refusal proves nothing",
    "put a step before this one in which the role gets something that needs its login",
)


async def note_own_session(result: ActionResult, context: ActionContext) -> None:
    """Note that a scenario's own session works, or give a result with a kept one the step that showed it to."""
    used, worked = result.session, context.sessions.worked
    if used is None:
        return
    if context.keeps_session and (result.is_negative or result.failure):
        result.controls.append(worked.get(used, _NEVER_WORKED))
        return
    if used in worked or not result.holds or result.refused or context.must_be_refused:
        return
    # A write may end the session, so it is not asked afterwards. It was just before.
    if context.permit.tickets or not isinstance(await prove_logged_in(used), Verdict):
        worked[used] = Control(check=context.check_id, role=used.session.role.name)


async def prove_logged_in(used: UsedSession) -> ControlResult:
    """Ask whether the session lives now. The result is SESSION_DIED itself if it does not."""
    try:
        liveness = await used.confirm()
    except Blocked as error:
        return verdict_of(error)
    session = used.session
    if liveness is not Liveness.UNKNOWN:
        return session.proof if liveness is Liveness.ALIVE else SESSION_DIED
    if session.whoami:
        return unproven(
            "`whoami` ({whoami}) holds without the credentials too, so nothing shows that {role} is logged in",
            f"have it expect something that only this role gets, as in {_WHOAMI}",
            whoami=session.whoami.subject,
            role=session.role.name,
        )
    why = "nothing shows that the session was alive, and a dead one is refused too"
    if session.role.account:
        return unproven(why, f"give the login a {_WHOAMI}")
    return unproven(
        why,
        "give the role a `whoami: {{path: /me}}`, a read that needs its headers; "
        "a header that logs nobody in belongs in the check's `headers`",
    )
