"""The `args` that harnesses share, the target that they describe, and which of a profile's checks a step runs."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import translate
from functools import lru_cache
from pathlib import Path

import httpx

from e2e_verification.checks.collect import with_fixtures
from e2e_verification.checks.job import Job
from e2e_verification.documents.errors import DocumentError, suggest
from e2e_verification.documents.models.action_kinds import HTTP, PAGE
from e2e_verification.documents.models.base import Model
from e2e_verification.documents.models.profile import Profile
from e2e_verification.documents.models.workflow import Step
from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.endpoints import Addressing, Endpoint, TargetMode
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import is_loopback
from e2e_verification.engine.harness import HarnessContext, StepPlan, nothing_checked
from e2e_verification.evidence.verdicts import Reason, ReasonCode
from e2e_verification.loading.documents import LoadedProfile


def standalone_target(
    context: HarnessContext, name: str, sections: Mapping[str, object], literals: Iterable[str]
) -> Target:
    """Return a target that a step's own args describe, such as a model's API.

    `sections` are those of a profile, and `literals` hold each variable that is used.
    """
    profile = Profile.model_validate({"version": 1, "name": name, **sections})
    loaded = LoadedProfile(profile, Path(context.step.source.file), "", literals=frozenset(literals))
    settings, given = context.targets.settings, context.targets.addressing
    environ = {key: value for key, value in settings.environ.items() if key not in ("E2E_API_BASE", "E2E_WEB_BASE")}
    target = Target(loaded, Addressing(), replace(settings, environ=environ))
    # --target-mode is about the application. Here it can only say which machine loopback means.
    remote_mode = given.mode in (TargetMode.EXTERNAL, TargetMode.SAME_NETWORK)
    if not remote_mode and is_loopback(httpx.URL(target.addresses.endpoint("api").url).host):
        target = Target(loaded, Addressing(given.mode, given.host_alias), target.settings)
    return context.targets.adopt(f"{name}:{context.step.id}", target)


class TargetArgs(Model):
    """The `args` that say which profile a step uses, and where its application is."""

    config: str | None = None
    """The profile of this step, in place of the workflow's."""
    api_base: str | None = None
    """The API's address. It wins over --api-base."""
    web_base: str | None = None
    """The pages' address. It wins over --web-base."""
    target_mode: TargetMode | None = None
    """Where the application runs. It wins over --target-mode."""
    host_alias: str | None = None
    """The host's name as a container sees it. It wins over --host-alias."""
    headed: bool = False
    """Show the browser."""
    preflight: bool = True
    """Before the first check, make sure that the application's host name is known."""
    preflight_connect: bool = True
    """With `preflight`, also make sure that its port accepts a connection."""


class SelectionArgs(TargetArgs):
    """The `args` that also choose among a profile's checks."""

    only: list[str] = []
    """Run only the checks whose id matches one of these globs."""
    tags: list[str] = []
    """Run only the checks that have one of these tags."""
    roles: list[str] = []
    """Run only as these roles. An access row still tries one allowed role, for comparison."""
    trace_on_failure: bool = False
    """Keep a Playwright trace of each page that fails."""


def target_of(context: HarnessContext, args: TargetArgs) -> Target:
    """Return a step's target. The step's own address wins over the command line's."""
    given = context.targets.addressing
    addressing = replace(
        given,
        mode=args.target_mode or given.mode,
        host_alias=args.host_alias or given.host_alias,
        api_base=args.api_base or given.api_base,
        web_base=args.web_base or given.web_base,
    )
    return context.target(args.config, addressing)


def step_plan_of(jobs: Sequence[Job], target: Target, args: TargetArgs, endpoints: Sequence[Endpoint]) -> StepPlan:
    """Return a plan of these jobs, to be run as the args say."""
    return StepPlan(
        jobs,
        target,
        endpoints=endpoints,
        preflight_dns=args.preflight,
        preflight_connect=args.preflight and args.preflight_connect,
        headed=args.headed,
    )


def select(candidates: Iterable[Job], context: HarnessContext, target: Target, args: SelectionArgs) -> StepPlan:
    """Return a plan of the jobs that the step's args choose and its risk classes allow."""
    step = context.step
    for name in args.roles:
        if name not in target.roles:
            message = f"the profile has no role '{name}'{suggest(name, target.roles)}"
            raise DocumentError([step.source.problem(message, "args", "roles")])
    named = _chosen(candidates, args)
    wanted = [each for job in named if (each := job.for_roles(args.roles) if args.roles else job)]
    jobs = [job for job in wanted if may_run(step, job)]
    to_run = with_fixtures(jobs)
    step_plan = step_plan_of(to_run, target, args, endpoints_of(to_run, target))
    step_plan.trace_on_failure = args.trace_on_failure
    step_plan.blocked = _objection(step, args, wanted, jobs)
    return step_plan


def may_run(step: Step, job: Job) -> bool:
    """Return whether a job has the step's class, and no class that the step lacks."""
    if step.risk is Risk.READ_ONLY:
        return not job.risks
    return step.risk in job.risks and job.risks <= step.risks


def is_named(job_id: str, pattern: str) -> bool:
    """Return whether a glob fits the id. The id as it was written also names each of its `for_each` entries."""
    return bool(_naming((pattern,)).match(job_id))


@lru_cache(maxsize=1024)
def _naming(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """Return one expression for the ids that any of these globs names."""
    return re.compile("|".join(rf"{re.escape(each)}(?:\[|\Z)|{translate(each)}" for each in patterns))


def _chosen(jobs: Iterable[Job], args: SelectionArgs) -> Iterator[Job]:
    is_named_by_only = _naming(tuple(args.only)).match
    return (job for job in jobs if is_named_by_only(job.id) and (not args.tags or set(args.tags) & set(job.tags)))


def _objection(step: Step, args: SelectionArgs, wanted: Sequence[Job], jobs: Sequence[Job]) -> Reason | None:
    for pattern in args.only:
        named = [job for job in wanted if is_named(job.id, pattern)]
        # A glob is a filter and may span classes; a name is a promise that this check will run.
        literal = not any(sign in pattern for sign in "*?")
        barred = [job for job in named if not may_run(step, job)]
        if barred and (literal or len(barred) == len(named)):
            classes = " and ".join(sorted(barred[0].risks)) or Risk.READ_ONLY
            wording, held = "`only` names {id}, which is {classes}; this step is {held}", [step.risk, *step.also]
            return Reason(
                ReasonCode.NOTHING_CHECKED, wording, id=barred[0].id, classes=classes, held=" and ".join(held)
            )
        if not named:
            return nothing_checked(f": `only` names '{pattern}', which matches no check of this step")
    other = f"; {len(wanted)} of its checks have another risk class than {step.risk}" if wanted else ""
    return None if jobs else nothing_checked(f": the step selects no check{other}")


def endpoints_of(jobs: Sequence[Job], target: Target) -> list[Endpoint]:
    """Return the bases that these jobs go to."""
    tasks = (task for job in jobs for task in job.tasks)
    used = (
        target.addresses.endpoint(task.check.base if task.check.kind is HTTP else "web", task.role)
        for task in tasks
        if task.check.kind in (HTTP, PAGE)
    )
    return list({id(endpoint): endpoint for endpoint in used}.values())
