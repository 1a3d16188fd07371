"""The control that a role is logged in: a read that holds now, and does not hold without the role's credentials."""

from e2e_verification.checks.controls import ControlResult, unproven
from e2e_verification.drivers.auth.session import Liveness, UsedSession
from e2e_verification.drivers.errors import Blocked, verdict_of
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status, Verdict

SESSION_DIED = Verdict(
    Status.BLOCKED, Reason(ReasonCode.SESSION_LOST, "the session died, so the refusal proves nothing")
)
_WHOAMI = '`whoami: {{path: /me, expect: {{json: {{$.name: "${{account.id}}"}}}}}}`'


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
