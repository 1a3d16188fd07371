"""The harnesses that run a profile's own checks, and the list of what none of them runs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from e2e_verification.checks.collect import access_jobs, api_probe_jobs, probe_jobs, scenario_jobs, with_fixtures
from e2e_verification.checks.context import StepContext
from e2e_verification.checks.job import Job, JobResult
from e2e_verification.checks.pages.role_checks import checks_of
from e2e_verification.checks.scenario.job import ScenarioJob
from e2e_verification.documents.models.action_kinds import PAGE
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.drivers.target import Target
from e2e_verification.engine.harness import HarnessContext, StepPlan
from e2e_verification.engine.plan import Plan
from e2e_verification.evidence.verdicts import Status
from e2e_verification.harnesses.selection import SelectionArgs, TargetArgs, select, target_of
from e2e_verification.loading.documents import LoadedProfile, validate_part

RowKind = Literal["path", "route", "control"]
ScenarioKind = Literal["api", "browser"]


def api_probes(context: HarnessContext) -> StepPlan:
    """Plan the harness `api-probes`: the profile's `api_probes`."""
    args = validate_part(SelectionArgs, context.step.args, context.step.source, "args")
    target = target_of(context, args)
    return select(api_probe_jobs(target), context, target, args)


def browser_probes(context: HarnessContext) -> StepPlan:
    """Plan the harness `browser-probes`: the roles' home pages, menus and routes, and `browser_probes`."""
    args = validate_part(SelectionArgs, context.step.args, context.step.source, "args")
    target = target_of(context, args)
    return select(browser_jobs(target), context, target, args)


def browser_jobs(target: Target) -> Iterator[Job]:
    """Yield the jobs of that harness."""
    of_roles = [check for role in target.profile.roles for check in checks_of(role)]
    return probe_jobs(target, [*of_roles, *target.profile.browser_probes])


class AccessArgs(SelectionArgs):
    """The `args` of `access`."""

    kinds: list[RowKind] = []
    """Run only these kinds of row: requests (`path`), pages (`route`) or elements of a page (`control`)."""


def access(context: HarnessContext) -> StepPlan:
    """Plan the harness `access`: the rows of the access matrix."""
    args = validate_part(AccessArgs, context.step.args, context.step.source, "args")
    target = target_of(context, args)
    rows = [row for row in target.profile.access if not args.kinds or _kind_of_row(row) in args.kinds]
    return select(access_jobs(target, rows), context, target, args)


def _kind_of_row(row: AccessRow) -> RowKind:
    return "path" if row.path is not None else "control" if row.control else "route"


class ScenarioArgs(SelectionArgs):
    """The `args` of `scenarios`."""

    kinds: list[ScenarioKind] = []
    """Run only the scenarios that use a browser (`browser`), or those that do not (`api`)."""


def scenarios(context: HarnessContext) -> StepPlan:
    """Plan the harness `scenarios`: the profile's `scenarios`."""
    args = validate_part(ScenarioArgs, context.step.args, context.step.source, "args")
    target = target_of(context, args)
    jobs = scenario_jobs(target, target.profile.scenarios)
    return select(
        (job for job in jobs if not args.kinds or _kind_of_scenario(job) in args.kinds), context, target, args
    )


def _kind_of_scenario(job: ScenarioJob) -> ScenarioKind:
    tasks = (task for each in (job, *job.uses) for task in each.tasks)
    actions = (action for task in tasks for action in (task.check, *task.further_actions))
    return "browser" if any(action.kind is PAGE for action in actions) else "api"


@dataclass(kw_only=True)
class _Validated(Job):
    """Records that the profile is valid, with its warnings."""

    loaded: LoadedProfile

    async def run(self, context: StepContext, job_result: JobResult) -> None:
        row = self.row(Status.PASS)
        row.subject, row.expected = self.loaded.path.name, "a valid profile"
        row.notes = [str(warning) for warning in self.loaded.warnings]
        job_result.rows.append(row)
        job_result.metadata = {"profile_name": self.loaded.profile.name}


def config_validate(context: HarnessContext) -> StepPlan:
    """Plan the harness `config-validate`. A profile that is not valid stops the run before it starts."""
    target = target_of(context, validate_part(TargetArgs, context.step.args, context.step.source, "args"))
    return StepPlan([_Validated(id="profile", source=target.profile.source, loaded=target.loaded)], target)


def all_jobs(target: Target) -> Iterator[Job]:
    """Yield every job that a profile has."""
    profile = target.profile
    yield from api_probe_jobs(target)
    yield from access_jobs(target, profile.access)
    yield from scenario_jobs(target, profile.scenarios)
    yield from browser_jobs(target)


def not_run(step_plans: Iterable[StepPlan]) -> list[str]:
    """Return the names of the profiles' checks that no step selects."""
    step_plans = list(step_plans)
    selected = {(job.key, job.source) for step_plan in step_plans for job in step_plan.jobs}
    one_per_profile = {id(each.target.loaded): (each.target, each.asked_for) for each in step_plans if each.target}
    jobs = (job for target, asked_for in one_per_profile.values() for job in all_jobs(target) if asked_for(job))
    return [_name(job) for job in jobs if (job.key, job.source) not in selected]


def _name(job: Job) -> str:
    return (
        job.id + (f" as {job.role}" if job.role else "") + (f" ({', '.join(sorted(job.risks))})" if job.risks else "")
    )


def uncovered_operations(plan: Plan) -> list[str]:
    """Return the operations of the profiles' OpenAPI documents and GraphQL schemas that no check touches."""
    by_description: dict[object, list[str]] = {}

    def note(description: object, untouched: Iterable[str]) -> None:
        # Several profiles may describe one API, and what any of them touches is covered.
        names = dict.fromkeys(untouched)
        by_description[description] = [each for each in by_description.get(description, names) if each in names]

    for target in {id(target.loaded): target for target in plan.used_targets}.values():
        profile = target.profile
        if profile.openapi:
            from e2e_verification.discovery.openapi.coverage import untouched_operations

            document = profile.source.locate(profile.openapi).resolve()
            note(document, untouched_operations(target, with_fixtures(all_jobs(target))))
        if profile.graphql:
            from e2e_verification.discovery.graphql.coverage import untouched_fields

            schemas = (each.source.locate(each.schema_).resolve() for each in profile.graphql if each.schema_)
            note(frozenset(schemas), untouched_fields(profile))
    return [each for untouched in by_description.values() for each in untouched]
