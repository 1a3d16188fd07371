"""`api`, `browser` and `all`: a profile's read-only checks, as a workflow that nobody had to write."""

import hashlib
from pathlib import Path

from e2e_verification.documents.errors import InvalidInput, Source
from e2e_verification.documents.models.workflow import Workflow
from e2e_verification.documents.values import Json, dump_json
from e2e_verification.engine.harness import Targets
from e2e_verification.engine.plan import Plan, make_plan
from e2e_verification.evidence.records import Invocation
from e2e_verification.harnesses.registry import built_in_harnesses
from e2e_verification.harnesses.selection import is_named
from e2e_verification.loading.documents import LoadedWorkflow

# Id, harness and the kinds of check.
_API = [("api-probes", "api-probes", []), ("access", "access", ["path"]), ("scenarios", "scenarios", ["api"])]
_BROWSER = [
    ("browser-probes", "browser-probes", []),
    ("page-access", "access", ["route", "control"]),
    ("page-scenarios", "scenarios", ["browser"]),
]
_STEPS = {"api": _API, "browser": _BROWSER, "all": _API + _BROWSER}


def plan_of_profile(invocation: Invocation, targets: Targets) -> Plan:
    from e2e_verification.app.options import check_names

    if invocation.command not in _STEPS:
        raise InvalidInput(f"'{invocation.command}' is not a command that runs a profile")
    target = targets.get(invocation.config_file, Source(), targets.addressing)
    check_names("--role", invocation.roles, target.roles)
    args: dict[str, Json] = {"only": [*invocation.only], "roles": [*invocation.roles]}
    steps: list[Json] = [
        {"id": name, "harness": harness, "args": args | ({"kinds": [*kinds]} if kinds else {})}
        for name, harness, kinds in _STEPS[invocation.command]
    ]
    name = f"{target.profile.name}-{invocation.command}"
    workflow = Workflow.model_validate({"version": 1, "name": name, "profile": invocation.config_file, "steps": steps})
    digest = hashlib.sha256(dump_json(steps).encode()).hexdigest()
    plan = make_plan(LoadedWorkflow(workflow, Path(invocation.config_file), digest), built_in_harnesses(), targets)
    _drop_empty_steps(plan, invocation.only)
    return plan


def _drop_empty_steps(plan: Plan, only: list[str]) -> None:
    """A profile need not have checks of every kind, but it must have some, and one for each `--only`."""
    busy = [planned for planned in plan.steps if planned.work.jobs]
    ids = [job.id for planned in busy for job in planned.work.jobs]
    unmatched = [pattern for pattern in only if not any(is_named(each, pattern) for each in ids)]
    plan.steps = busy or plan.steps[:1]
    for planned in plan.steps:
        planned.work.blocked = ""
    if unmatched:
        plan.steps[0].work.blocked = f"nothing was checked for --only {unmatched[0]}: it names no read-only check"
    elif not busy:
        plan.steps[0].work.blocked = "nothing was checked: the profile has no read-only check of this kind"
