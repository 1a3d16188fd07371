"""The control of a refusal that no allowed role was tried against: its origin answers something with success.

A wrong base, a gate or a firewall refuses everything, and every check that expects a refusal would pass on it.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice

import httpx

from e2e_verification.checks.controls import ControlResult, unproven
from e2e_verification.checks.dispatch import execute
from e2e_verification.checks.scenario_state import ScenarioState
from e2e_verification.checks.tasks import Expander, Task
from e2e_verification.documents.models.action_kinds import HTTP, PAGE
from e2e_verification.drivers.auth.http_session import http_session
from e2e_verification.drivers.errors import CHECK_ERRORS, Blocked
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import origin_of

_MOST_TRIES = 5


async def prove_origin_answers(state: ScenarioState, origin: str) -> ControlResult:
    """Return a request that succeeded at this origin. If there has been none, try some that the profile expects to."""
    target = state.target
    if origin not in target.first_success:
        await target.findings.once((prove_origin_answers, origin), partial(_look_for_success, state, origin))
    return target.first_success.get(origin) or unproven(
        "{origin} has answered nothing with success, so it may refuse every request",
        "add a check that it must answer with 2xx, as in `{{id: up, role: anonymous, path: /health}}`",
        origin=origin,
    )


async def _look_for_success(state: ScenarioState, origin: str) -> None:
    target = state.target
    reads = (task for task in _plain_reads(target) if _origin_of(task, target) == origin)
    # Those without credentials first, since they need no login.
    for task in sorted(islice(reads, 100), key=lambda each: bool(each.role and each.role.account))[:_MOST_TRIES]:
        with suppress(*CHECK_ERRORS):
            await execute(task.check, state.action_context(task))
        if origin in target.first_success:
            return
    for role in target.profile.roles:
        if role.account and origin in target.addresses.origins_of(role) and origin not in target.first_success:
            with suppress(Blocked):
                await http_session(target, role).ensure()


def _plain_reads(target: Target) -> Iterator[Task]:
    """Yield the profile's reads that must succeed, and need nothing before them."""
    profile, expander = target.profile, Expander(target)
    probes = (tasks for probe in (*profile.api_probes, *profile.browser_probes) for tasks in expander.of_check(probe))
    rows = (cells for row in profile.access for cells in expander.of_access_row(row))
    for task in chain.from_iterable(chain(probes, rows)):
        if task.check.kind in (HTTP, PAGE) and not (
            task.risks or task.expects_refusal or task.check.do or task.check.mock
        ):
            yield task


def _origin_of(task: Task, target: Target) -> str | None:
    base = target.addresses.endpoint(task.check.base if task.check.kind is HTTP else "web", task.role).url
    return origin_of(httpx.URL(base)) if base else None
