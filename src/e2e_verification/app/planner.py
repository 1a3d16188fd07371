"""Makes the plan that the command line asks for: of a workflow, or of a profile's read-only checks."""

import hashlib
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from e2e_verification.app.options import Options, check_names
from e2e_verification.documents.errors import InvalidInput, Source
from e2e_verification.documents.models.workflow import Workflow
from e2e_verification.documents.values import Json, dump_json
from e2e_verification.drivers.target import Target
from e2e_verification.engine.harness import Harness, Targets, nothing_checked
from e2e_verification.engine.plan import Plan, make_plan
from e2e_verification.engine.scope import allowances_of_code
from e2e_verification.evidence.records import Invocation, Scope
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.harnesses.last_failed import last_failed_jobs
from e2e_verification.harnesses.narrowing import narrow
from e2e_verification.harnesses.registry import built_in_harnesses
from e2e_verification.loading.documents import LoadedWorkflow, load_workflow

if TYPE_CHECKING:
    from e2e_verification.agents.within import PacketLimits

# Id, harness and the kinds of check.
_API = [("api-probes", "api-probes", []), ("access", "access", ["path"]), ("scenarios", "scenarios", ["api"])]
_BROWSER = [
    ("browser-probes", "browser-probes", []),
    ("page-access", "access", ["route", "control"]),
    ("page-scenarios", "scenarios", ["browser"]),
]
_STEPS = {"api": _API, "browser": _BROWSER, "all": _API + _BROWSER}


def plan_of(options: Options, redactor: Redactor, today: date | None = None) -> Plan:
    """Return the plan of the checks that the flags choose."""
    plan = whole_plan(options, options.targets(redactor, today))
    return narrowed(plan, with_last_failed(options, plan) if options.last_failed else options)


def with_last_failed(options: Options, plan: Plan) -> Options:
    """Return the options, narrowed to the checks that failed when they were last run."""
    jobs = last_failed_jobs(plan, options.invocation, options.run_dir)
    return replace(options, invocation=options.invocation.model_copy(update={"jobs": jobs}))


def narrowed(plan: Plan, options: Options) -> Plan:
    """Return a plan with only the checks that the flags choose, once it is known to keep within `--within`."""
    given = options.invocation
    narrow(plan, given, "read-only check" if given.config_file else "check")
    if given.config_file:
        plan.steps = [planned for planned in plan.steps if not planned.step_plan.is_left_out]
    if limits := _limits(given):
        limits.require(plan.scope(), plan.used_targets)
    return plan


def target_to_read(options: Options) -> Target:
    """Return the profile's target, for reads that no plan lists, once it is known to keep within `--within`."""
    given, targets = options.invocation, options.targets(Redactor())
    target = targets.get(given.config_file, Source(), targets.addressing)
    if limits := _limits(given):
        no_steps = LoadedWorkflow(Workflow.model_construct(), target.loaded.path, "")
        limits.require(Plan(no_steps, [], targets).scope(), [target])
    return target


def _limits(given: Invocation) -> "PacketLimits | None":
    if not given.within:
        return None
    from e2e_verification.agents.within import PacketLimits

    return PacketLimits.of_packet(Path(given.within))


def whole_plan(options: Options, targets: Targets) -> Plan:
    """Return the plan of all checks, once it is known to have the names that the flags use. It is not yet to be run."""
    given = options.invocation
    code = allowances_of_code(targets.settings.commands, map(Path, given.adapters))
    if limits := _limits(given):
        limits.require(Scope(allowances=code))  # Before an adapter is loaded, which runs it.
    if options.model_plan or options.provider:
        options.resolved_models()
    if given.config_file:
        plan = _plan_of_profile(given, targets)
    else:
        plan = make_plan(load_workflow(Path(given.workflow_file)), _harnesses(given.adapters), targets)
    plan.code = code
    check_names("--role", given.roles, dict.fromkeys(name for target in plan.used_targets for name in target.roles))
    step_ids = [planned.step.id for planned in plan.steps]
    check_names("--approve", options.approve, plan.approvals)
    check_names("--step", given.steps, step_ids)
    check_names("--rerun", options.rerun, step_ids)
    for planned in plan.steps:
        planned.step_plan.headed |= options.headed or options.pause is not None
        planned.step_plan.trace_on_failure |= options.trace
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
    steps = _steps_of(invocation.command, {})
    name = f"{target.profile.name}-{invocation.command}"
    workflow = Workflow.model_validate({"version": 1, "name": name, "profile": invocation.config_file, "steps": steps})
    # Stored runs have this digest, in which the flags stand as each step's `args`.
    flagged = _steps_of(invocation.command, {"only": [*invocation.only], "roles": [*invocation.roles]})
    digest = hashlib.sha256(dump_json(flagged).encode()).hexdigest()
    plan = make_plan(LoadedWorkflow(workflow, Path(invocation.config_file), digest), built_in_harnesses(), targets)
    # A profile need not have checks of every kind, but it must have some.
    plan.steps = [planned for planned in plan.steps if planned.step_plan.jobs] or plan.steps[:1]
    if not plan.steps[0].step_plan.jobs:
        plan.steps[0].step_plan.blocked = nothing_checked(": the profile has no read-only check of this kind")
    return plan


def _steps_of(command: str, args: dict[str, Json]) -> list[Json]:
    return [
        {"id": name, "harness": harness, "args": args | ({"kinds": [*kinds]} if kinds else {})}
        for name, harness, kinds in _STEPS[command]
    ]
