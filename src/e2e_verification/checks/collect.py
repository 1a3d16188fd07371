"""A profile's probes, access rows and scenarios as jobs."""

from collections.abc import Iterable, Iterator

from e2e_verification.checks.job import Job
from e2e_verification.checks.scenario.job import ScenarioJob, job_of
from e2e_verification.checks.tasks import Expander, Task, variants
from e2e_verification.documents.errors import DocumentError
from e2e_verification.documents.models.checks import AccessRow, Check, Scenario
from e2e_verification.documents.values import fill
from e2e_verification.drivers.target import Target


def api_probe_jobs(target: Target) -> list[ScenarioJob]:
    """Return a job for each of the profile's API probes."""
    # Several steps ask for the same jobs, and so does the list of what no step runs.
    return target.findings.shared(api_probe_jobs, lambda: list(probe_jobs(target, target.profile.api_probes)))


def probe_jobs(target: Target, probes: Iterable[Check]) -> Iterator[ScenarioJob]:
    """Yield a job for each probe, role and `for_each` entry."""
    expander = Expander(target)
    for probe in probes:
        for tasks in expander.of_check(probe):
            yield job_of(target, tasks[-1].id, tasks)


def access_jobs(target: Target, rows: Iterable[AccessRow]) -> Iterator[ScenarioJob]:
    """Yield a job for each access row and `for_each` entry, with a task for each role."""
    expander = Expander(target)
    for row in rows:
        for cells in filter(None, expander.of_access_row(row)):
            yield job_of(target, cells[0].id, cells)


def scenario_jobs(target: Target, scenarios: Iterable[Scenario]) -> Iterator[ScenarioJob]:
    """Yield a job for each scenario, role and `for_each` entry. One that uses fixtures has their classes too."""
    scenarios = list(scenarios)
    used = {name for scenario in scenarios for name in scenario.uses}
    fixtures = {
        job.id: job for _, job in _jobs_of(target, (each for each in target.profile.fixtures if each.id in used))
    }
    users: dict[str, list[Job]] = {name: [] for name in fixtures}
    for name, fixture in fixtures.items():
        fixture.used_by, fixture.alone = users[name], True
    jobs = list(_jobs_of(target, scenarios))
    for scenario, job in jobs:
        job.uses = [fixture for name, fixture in fixtures.items() if name in scenario.uses]
        for each in job.uses:
            job.risks, job.alone = job.risks | each.risks, True
            users[each.id].append(job)
    yield from (job for _, job in jobs)


def with_fixtures(jobs: Iterable[Job]) -> list[Job]:
    """Return the jobs with each fixture before the first that uses it, and with no other fixture."""
    listed: list[Job] = []
    made: set[str] = set()
    for job in (job for job in jobs if not job.used_by):
        listed += [*(fixture for fixture in job.uses if fixture.key not in made), job]
        made.update(fixture.key for fixture in job.uses)
    return listed


def _jobs_of(target: Target, scenarios: Iterable[Scenario]) -> Iterator[tuple[Scenario, ScenarioJob]]:
    for scenario in scenarios:
        for name, bindings in variants(scenario.id, scenario.for_each, {}):
            for role in [*scenario.roles] or (scenario.role,):
                expander = Expander(target, name, role, bindings)
                requires = _tasks(expander, scenario.requires, "requires")
                steps = _tasks(expander, scenario.steps, "step")
                if not steps:
                    continue
                job = job_of(target, name, steps, requires)
                _refuse_duplicate_ids(job.tasks)
                job.role, job.tags, job.source = fill(role or "", bindings), scenario.tags, scenario.source
                # A login or a logout may end the account's other sessions too.
                job.alone = bool(target.profile.stubs) or any(task.is_about_a_session for task in job.tasks)
                yield scenario, job


def _refuse_duplicate_ids(tasks: Iterable[Task]) -> None:
    # Ids that are numbered or filled in can meet those that are written, and one verdict would replace the other.
    first: dict[object, Task] = {}
    for task in tasks:
        for name in (task.key, (task.id, task.role_name)):
            if (earlier := first.setdefault(name, task)) is not task:
                message = f"'{task.id}' is also the id of the check at {earlier.check.source}; give each its own"
                raise DocumentError([task.check.source.problem(message)])


def _tasks(expander: Expander, checks: Iterable[Check], kind: str) -> list[Task]:
    lists = (expander.of_check(check, f"{kind}-{number}") for number, check in enumerate(checks, 1))
    return [task for of_check in lists for tasks in of_check for task in tasks]
