"""Executes an action of any kind under the guard: once, for a session known to be alive, or until it holds."""

import asyncio
from collections.abc import Callable
from functools import cache, partial
from pkgutil import resolve_name
from typing import cast

from e2e_verification.checks.action import ActionContext, ActionResult, Executor
from e2e_verification.checks.logged_in import SESSION_DIED, note_own_session, prove_logged_in
from e2e_verification.checks.try_line import try_arguments
from e2e_verification.documents.models.action_kinds import HTTP, ActionKind
from e2e_verification.documents.models.actions import Action, Until
from e2e_verification.documents.models.expectations import Capture
from e2e_verification.drivers.auth.http_session import http_session
from e2e_verification.drivers.clock import task_clock
from e2e_verification.drivers.errors import Blocked, Failed, Unreachable
from e2e_verification.evidence.journal.events import Effect
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status, Verdict
from e2e_verification.expect.capture import names_of
from e2e_verification.expect.observation import Comparison
from e2e_verification.expect.refusal import expects_refusal

_SESSIONS_PER_READ = 3


@cache
def _executor_class(kind: ActionKind) -> type[Executor]:
    return cast(type[Executor], resolve_name(kind.executor))


async def check_ready(action: Action, context: ActionContext) -> Executor:
    """Return the action's executor, or raise Blocked if it could not carry the action out."""
    executor = _executor_class(action.kind)(action, context)
    await executor.check_ready()
    return executor


async def execute(action: Action, context: ActionContext) -> ActionResult:
    """Carry out an action once. The guard admits it here, unless its kind has each request admitted singly."""
    target = context.target
    with target.wire_log.sending_as(context.check_id) as sender:
        if target.wire_log.keeps_messages and (context.must_be_refused or expects_refusal(action)):
            sender.hides_success = "the role should not have got it"
        if any(_is_secret(name, source, context) for name, source in action.capture.items()):
            sender.hides_answer = "a secret is captured from it"
        result = await _execute(action, context)
        result.try_arguments = partial(try_arguments, action, context)
        if result.holds_private or result.seen.download:
            sender.hides_answer = "it holds private text" if result.holds_private else "it is an export"
        return result


def _is_secret(name: str, source: Capture, context: ActionContext) -> bool:
    return source.secret or any(map(context.target.redactor.is_secret_name, names_of(name, source)))


async def _execute(action: Action, context: ActionContext) -> ActionResult:
    executor, kind, target = await check_ready(action, context), action.kind, context.target
    await executor.prepare()
    ticket = None
    if not kind.sends_requests:
        ticket = target.guard.admit_action(action.risk or kind.risk, context.permit, seconds=executor.timeout_seconds)
    result = await executor.execute(ticket)
    if ticket and ticket.effect is Effect.UNKNOWN and result.holds:
        ticket.mark_done()
    result.comparisons = target.redactor.mask_quoted(result.comparisons)
    if context.role and context.role.login_number:
        await note_own_session(result, context)
    return result


async def refresh_session(action: Action, context: ActionContext) -> None:
    """Log in again now if need be, so that a mutating request is not spent on finding out."""
    if action.kind is HTTP and not context.keeps_session:
        session = http_session(context.target, context.role, action.session)
        await session.ensure()
        if session.whoami:
            await session.in_use.renew_if_dead()


def may_be_logged_out(result: ActionResult) -> bool:
    """Return whether a dead session could explain the result, as it does a refusal, an absence or a wrong answer."""
    return result.is_negative or not result.holds


async def execute_with_live_session(
    action: Action, context: ActionContext, doubted: Callable[[ActionResult], bool] = may_be_logged_out
) -> ActionResult:
    """Execute a read. If its result is `doubted`, confirm the session, and repeat the read on a new one if need be."""
    for attempt in range(_SESSIONS_PER_READ):
        result = await execute(action, context)
        used = result.session
        if used is None or result.blocked or context.keeps_session or not doubted(result):
            return result
        control = await prove_logged_in(used)
        status = control.status if isinstance(control, Verdict) else Status.PASS
        expired = result.seen.status == 401 and not result.holds and used.session.has_worked and attempt == 0
        if control is SESSION_DIED or (status is Status.REVIEW and expired):
            await used.renew()
            continue
        # A wrong answer is not excused by a broken whoami.
        if isinstance(control, Verdict) and status is Status.BLOCKED and (result.holds or result.refused):
            raise Blocked(control.reason)
        if (
            isinstance(control, Verdict)
            and result.logged_out
            and not (result.holds or used.session.has_worked or context.must_be_refused)
        ):
            wording = "{role} is shown the login page, so its login may have failed: {cause}"
            raise Blocked(Reason(ReasonCode.LOGIN_FAILED, wording, role=used.session.role.name, cause=control.reason))
        result.controls.append(control)
        return result
    role = context.role_name or "the role"
    raise Blocked(Reason(ReasonCode.SESSION_LOST, "the session of {role} keeps dying", role=role))


async def poll_until(
    action: Action,
    context: ActionContext,
    until: Until,
    wanted: Callable[[ActionResult], bool] = lambda result: result.holds,
    doubted: Callable[[ActionResult], bool] = lambda result: result.refused or (result.holds and result.is_negative),
) -> ActionResult:
    """Repeat a read until it is as `wanted` and stays so. Gives the last observation, wanted or not."""
    deadline = task_clock().now() + float(until.timeout_seconds)
    since: float | None = None
    attempts = 0
    while True:
        attempts += 1
        try:
            result = await execute_with_live_session(action, context, doubted)
        except (Unreachable, Failed):  # The target may be restarting.
            if since is not None or task_clock().now() >= deadline:
                raise
        else:
            now = task_clock().now()
            if wanted(result):
                since = now if since is None else since
                if now - since >= until.stable_seconds:
                    return result
            elif since is not None:
                stable = f"it goes on holding for {until.stable_seconds:g} s"
                result.comparisons.append(Comparison(False, stable, f"it stopped after {now - since:.1f} s"))
                return result
            elif now >= deadline:
                result.notes.append(f"tried {attempts} times in {until.timeout_seconds:g} s")
                return result
        end = deadline if since is None else since + float(until.stable_seconds)
        await asyncio.sleep(min(until.interval_ms / 1000, end - task_clock().now()))
