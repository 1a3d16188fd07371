"""Narrows a plan to the checks that `--only`, `--tag`, `--role` and `--last-failed` choose."""

from collections.abc import Iterator

from e2e_verification.checks.collect import with_fixtures
from e2e_verification.checks.job import Job
from e2e_verification.documents.errors import suggest
from e2e_verification.engine.decisions import with_needs
from e2e_verification.engine.harness import nothing_checked
from e2e_verification.engine.plan import Plan, PlannedStep
from e2e_verification.evidence.records import Invocation
from e2e_verification.harnesses.selection import endpoints_of, is_named


def narrow(plan: Plan, given: Invocation, noun: str = "check") -> None:
    """Keep only the chosen jobs. A flag that chooses none blocks the run, so that a mistyped name is never green.

    The steps that a writing step needs run whole: they are what its author wants to hold before any write.
    """
    if not (given.only or given.tags or given.roles or given.jobs):
        return
    chosen = {planned.step.id: with_fixtures(_chosen_jobs(planned, given)) for planned in plan.steps}
    objection = _objection(plan, given, [job for jobs in chosen.values() for job in jobs], noun)
    writing = (planned.step for planned in plan.steps if any(job.mutates for job in chosen[planned.step.id]))
    whole = with_needs([planned.step for planned in plan.steps], (need for step in writing for need in step.needs))
    for planned in plan.steps:
        step_plan = planned.step_plan
        step_plan.asked_for = lambda job: not given.jobs and _part_of(job, given) is not None
        if planned.step.id not in whole:
            step_plan.jobs = chosen[planned.step.id]
            step_plan.is_left_out = not step_plan.jobs
            if step_plan.target and step_plan.endpoints and all(job.tasks for job in step_plan.jobs):
                step_plan.endpoints = endpoints_of(step_plan.jobs, step_plan.target)
    if objection:
        for planned in [each for each in plan.steps if not each.step_plan.is_left_out] or plan.steps[:1]:
            planned.step_plan.blocked, planned.step_plan.is_left_out = nothing_checked(objection), False


def _chosen_jobs(planned: PlannedStep, given: Invocation) -> Iterator[Job]:
    """Yield the chosen jobs. A fixture is not run by itself, so its name chooses the scenarios that use it."""
    if given.jobs and planned.step.id not in given.jobs:
        return
    keys = set(given.jobs.get(planned.step.id, ()))
    for job in planned.step_plan.jobs:
        is_due = not keys or any(each.key in keys for each in (job, *job.uses))
        if is_due and not job.used_by and (part := _part_of(job, given)):
            yield part


def _part_of(job: Job, given: Invocation) -> Job | None:
    if given.only and not any(_has_name(each, pattern) for each in (job, *job.uses) for pattern in given.only):
        return None
    if given.tags and set(given.tags).isdisjoint(job.tags):
        return None
    return job.for_roles(given.roles) if given.roles else job


def _has_name(job: Job, pattern: str) -> bool:
    """Return whether a pattern names the job, or is the id of one of its steps, as a failure prints it."""
    return is_named(job.id, pattern) or (
        pattern.startswith(f"{job.id}/") and any(check.id == pattern for check in job.planned())
    )


def _objection(plan: Plan, given: Invocation, chosen: list[Job], noun: str) -> str:
    jobs = [job for planned in plan.steps for job in planned.step_plan.jobs]
    for pattern in given.only:
        if not any(_has_name(job, pattern) for job in (jobs if given.jobs else chosen)):
            names = {job.id for job in jobs if not _has_name(job, pattern)}
            return f" for --only {pattern}: it names no {noun}{suggest(pattern, names)}"
    tags = {tag for job in jobs for tag in job.tags}
    for tag in given.tags:
        if tag not in tags:
            return f" for --tag {tag}: no {noun} has it{suggest(tag, tags)}"
    return "" if chosen else f": no {noun} fits all that the flags ask for"
