"""Performs an action of any kind: once, for a session known to be alive, or until it holds."""

import asyncio
import time
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Protocol, cast

from e2e_verification.checks.action import ActionContext, ActionResult
from e2e_verification.documents.models.actions import Action, ActionKind, Until
from e2e_verification.drivers.auth.session import Liveness
from e2e_verification.drivers.errors import Blocked, Failed, Unreachable
from e2e_verification.evidence.redaction.redactor import mask_nameless_secrets
from e2e_verification.expect.observation import Comparison

UNPROVEN = "nothing shows that the session was alive, and a dead one is refused too; give the login a `whoami`"
_SESSIONS_PER_READ = 3


class Performer(Protocol):
    async def ready(self, action: Action, acting: ActionContext) -> None:
        """Raise Blocked if the action could not be performed. Asked before a scenario's first write."""

    async def perform(self, action: Action, acting: ActionContext) -> ActionResult:
        """Act, observe and compare. Captures, repeats and verdicts are the caller's."""


@cache
def performer(kind: ActionKind) -> Performer:
    return cast(Performer, import_module(f"e2e_verification.checks.actions.{kind}"))


async def execute(action: Action, acting: ActionContext) -> ActionResult:
    performed = await performer(action.kind).perform(action, acting)
    performed.comparisons = mask_nameless_secrets(performed.comparisons, performed.seen, acting.target.redactor)
    return performed


def may_be_logged_out(performed: ActionResult) -> bool:
    """A dead session explains a refusal, and it can explain any other wrong answer."""
    return performed.refused or not performed.holds


async def execute_with_live_session(
    action: Action, acting: ActionContext, doubted: Callable[[ActionResult], bool] = may_be_logged_out
) -> ActionResult:
    """Perform a read. If its result is `doubted`, confirm the session, and repeat the read on a new one if need be."""
    for attempt in range(_SESSIONS_PER_READ):
        performed = await execute(action, acting)
        session = performed.session
        if session is None or performed.blocked or not doubted(performed):
            return performed
        try:
            liveness = await session.confirm(performed.generation)
        except Blocked:
            if performed.holds or performed.refused:
                raise
            return performed  # A wrong answer is not excused by a whoami that is broken too.
        expired = performed.seen.status == 401 and not performed.holds and session.has_worked and attempt == 0
        if liveness is Liveness.DEAD or (liveness is Liveness.UNKNOWN and expired):
            await session.renew(performed.generation)
            continue
        if liveness is Liveness.UNKNOWN:
            performed.review = performed.review or UNPROVEN
        return performed
    raise Blocked(f"the session of {acting.role.name if acting.role else 'the role'} keeps dying")


async def poll_until(
    action: Action,
    acting: ActionContext,
    until: Until,
    wanted: Callable[[ActionResult], bool] = lambda performed: performed.holds,
    doubted: Callable[[ActionResult], bool] = lambda performed: performed.refused,
) -> ActionResult:
    """Repeat a read until it is as `wanted` and stays so. Gives the last observation, wanted or not."""
    deadline = time.monotonic() + float(until.timeout_seconds)
    since: float | None = None
    attempts = 0
    while True:
        attempts += 1
        try:
            performed = await execute_with_live_session(action, acting, doubted)
        except (Unreachable, Failed):  # The target may be restarting.
            if since is not None or time.monotonic() >= deadline:
                raise
        else:
            now = time.monotonic()
            if wanted(performed):
                since = now if since is None else since
                if now - since >= until.stable_seconds:
                    return performed
            elif since is not None:
                stable = f"it goes on holding for {until.stable_seconds:g} s"
                performed.comparisons.append(Comparison(False, stable, f"it stopped after {now - since:.1f} s"))
                return performed
            elif now >= deadline:
                performed.notes.append(f"tried {attempts} times in {until.timeout_seconds:g} s")
                return performed
        end = deadline if since is None else since + float(until.stable_seconds)
        await asyncio.sleep(min(until.interval_ms / 1000, end - time.monotonic()))
