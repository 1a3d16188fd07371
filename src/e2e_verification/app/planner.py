"""Makes the plan that the command line asks for: of a workflow, or of a profile's read-only checks."""

import hashlib
from datetime import date
from pathlib import Path

from e2e_verification.app.options import Options, check_names
from e2e_verification.checks.job import Job
from e2e_verification.documents.errors import InvalidInput, Source
from e2e_verification.documents.models.workflow import Workflow
from e2e_verification.documents.values import Json, dump_json
from e2e_verification.engine.harness import Harness, Targets, nothing_checked
from e2e_verification.engine.plan import Plan, make_plan
from e2e_verification.engine.scope import allowances_of_code
from e2e_verification.evidence.records import Invocation, Scope
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.harnesses.registry import built_in_harnesses
from e2e_verification.harnesses.selection import is_named
from e2e_verification.loading.documents import LoadedWorkflow, load_workflow

# Id, harness and the kinds of check.
_API = [("api-probes", "api-probes", []), ("access", "access", ["path"]), ("scenarios", "scenarios", ["api"])]
_BROWSER = [
    ("browser-probes", "browser-probes", []),
    ("page-access", "access", ["route", "control"]),
    ("page-scenarios", "scenarios", ["browser"]),
]
_STEPS = {"api": _API, "browser": _BROWSER, "all": _API + _BROWSER}


def plan_of(options: Options, redactor: Redactor, today: date | None = None) -> Plan:
    """Return the plan, once it is known to keep within `--within` and to have the names that the flags use."""
    given, targets, limits = options.invocation, options.targets(redactor, today), None
    code = allowances_of_code(targets.settings.commands, map(Path, given.adapters))
    if given.within:
        from e2e_verification.agents.within import PacketLimits

        limits = PacketLimits.of_packet(Path(given.within))
        limits.require(Scope(allowances=code))  # Before an adapter is loaded, which runs it.
    if options.model_plan or options.provider:
        options.resolved_models()
    if given.config_file:
        plan = _plan_of_profile(given, targets)
    else:
        plan = make_plan(load_workflow(Path(given.workflow_file)), _harnesses(given.adapters), targets)
    plan.code = code
    if limits:
        limits.require(plan.scope(), plan.used_targets)
    step_ids = [planned.step.id for planned in plan.steps]
    check_names("--approve", options.approve, plan.approvals)
    check_names("--step", given.steps, step_ids)
    check_names("--rerun", options.rerun, step_ids)
    for planned in plan.steps:
        planned.step_plan.headed |= options.headed
    return plan


def _harnesses(adapters: list[str]) -> dict[str, Harness]:
    if not adapters:
        return built_in_harnesses()
    from e2e_verification.app.adapter import load_adapters

    return load_adapters(map(Path, adapters), built_in_harnesses()).harnesses


def _plan_of_profile(invocation: Invocation, targets: Targets) -> Plan:
    """Plan `api`, `browser` or `all`, as a workflow that nobody had to write."""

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

    def asked_for(job: Job) -> bool:
        named = not invocation.only or any(is_named(job.id, pattern) for pattern in invocation.only)
        return named and (not invocation.roles or job.for_roles(invocation.roles) is not None)

    for planned in plan.steps:
        planned.step_plan.asked_for = asked_for
    return plan


def _drop_empty_steps(plan: Plan, only: list[str]) -> None:
    # A profile need not have checks of every kind, but it must have some, and one for each `--only`.
    busy = [planned for planned in plan.steps if planned.step_plan.jobs]
    ids = [job.id for planned in busy for job in planned.step_plan.jobs]
    unmatched = [pattern for pattern in only if not any(is_named(each, pattern) for each in ids)]
    plan.steps = busy or plan.steps[:1]
    for planned in plan.steps:
        planned.step_plan.blocked = None
    if unmatched:
        plan.steps[0].step_plan.blocked = nothing_checked(f" for --only {unmatched[0]}: it names no read-only check")
    elif not busy:
        plan.steps[0].step_plan.blocked = nothing_checked(": the profile has no read-only check of this kind")
