"""The checks of a profile that no step runs, and the operations that no check touches."""

from collections.abc import Iterable, Iterator

from e2e_verification.checks.job import Job
from e2e_verification.checks.suite import access_jobs, api_probe_jobs, scenario_jobs
from e2e_verification.engine.harness import Work
from e2e_verification.engine.plan import Plan
from e2e_verification.target.target import Target


def all_jobs(target: Target) -> Iterator[Job]:
    profile = target.profile
    yield from api_probe_jobs(target)
    yield from access_jobs(target, profile.access)
    yield from scenario_jobs(target, profile.scenarios)
    if profile.browser_probes or any(role.menus or role.routes or role.home_path for role in profile.roles):
        from e2e_verification.harnesses.browser_probes import browser_jobs

        yield from browser_jobs(target)


def not_run(works: Iterable[Work]) -> list[str]:
    works = list(works)
    selected = {(job.key, job.source) for work in works for job in work.jobs}
    one_per_profile = {id(work.target.loaded): work.target for work in works if work.target}
    jobs = (job for target in one_per_profile.values() for job in all_jobs(target))
    return [_name(job) for job in jobs if (job.key, job.source) not in selected]


def _name(job: Job) -> str:
    return (
        job.id + (f" as {job.role}" if job.role else "") + (f" ({', '.join(sorted(job.risks))})" if job.risks else "")
    )


def uncovered_operations(plan: Plan) -> list[str]:
    described = {id(target.loaded): target for target in plan.used_targets if target.profile.openapi}
    if not described:
        return []
    from e2e_verification.discovery.coverage import untouched_operations

    return [each for target in described.values() for each in untouched_operations(target, all_jobs(target))]
