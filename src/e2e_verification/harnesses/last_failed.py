"""`--last-failed`: the checks that failed when they were last run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from e2e_verification.checks.job import Job
from e2e_verification.documents.errors import InvalidInput
from e2e_verification.engine.plan import Plan
from e2e_verification.engine.run_folders import folder_of_runs
from e2e_verification.evidence.files import RUN
from e2e_verification.evidence.reader import StoredRun, read_run
from e2e_verification.evidence.records import CheckRecord, Invocation
from e2e_verification.evidence.verdicts import Status

_FAILED = (Status.FAIL, Status.BLOCKED)


def last_failed_jobs(plan: Plan, given: Invocation, run_dir: Path | None) -> dict[str, list[str]]:
    """Return, by step, the keys of the jobs that were FAIL or BLOCKED when they were last run."""
    folders = list(dict.fromkeys([folder_of_runs(plan), *([run_dir.parent] if run_dir else [])]))
    document, runs = _document_of(given), list[StoredRun]()
    for run in _newest_first(folders):
        if _document_of(run.run.invocation) == document:
            runs.append(run)
            if all(any(_has_all_of(planned.step.id, each) for each in runs) for planned in plan.steps):
                break
    if not runs:
        places = " or in ".join(map(str, folders))
        raise InvalidInput(
            f"--last-failed: there is no earlier run of {document.name} in {places}; run it once without"
        )
    jobs: dict[str, list[str]] = {}
    for planned in plan.steps:
        if (rows := _standing_failures(planned.step.id, runs)) is not None:
            jobs[planned.step.id] = _failed_jobs(rows, planned.step_plan.jobs)
    if not jobs:
        raise InvalidInput(
            f"--last-failed: none of these checks failed when it was last run, up to {runs[0].path}; leave it out"
        )
    return jobs


def _has_all_of(step_id: str, stored: StoredRun) -> bool:
    """Return whether a run has a verdict on the whole step, so that older runs add nothing."""
    given, step = stored.run.invocation, stored.run.steps.get(step_id)
    is_narrowed = given.only or given.tags or given.roles or given.shard or given.jobs.get(step_id)
    return step is not None and step.status is not Status.SKIP and not is_narrowed


def _standing_failures(step_id: str, newest_first: Sequence[StoredRun]) -> list[CheckRecord] | None:
    """Return a step's failed rows that no later run has judged again; no row if it failed as a whole; else None."""
    failures: list[CheckRecord] = []
    judged: set[tuple[str, str]] = set()
    for stored in newest_first:
        step = stored.run.steps.get(step_id)
        rows = [row for row in stored.checks(step_id) if row.status is not Status.SKIP] if step else []
        failed = [row for row in rows if row.status in _FAILED]
        if step and step.status in _FAILED and not failed:
            return []
        failures += [row for row in failed if (row.scenario or row.id, row.role) not in judged]
        judged |= {(row.scenario or row.id, row.role) for row in rows}
        if not stored.run.invocation.roles:  # A row about a job as a whole may have no role.
            judged |= {(row.scenario or row.id, "") for row in rows}
        if _has_all_of(step_id, stored):
            break
    return failures or None


def _failed_jobs(rows: Sequence[CheckRecord], jobs: Sequence[Job]) -> list[str]:
    """Return the keys of the jobs that have these rows; none, which stands for all, if a row is no job's."""
    by_id: defaultdict[str, list[Job]] = defaultdict(list)
    for job in jobs:
        by_id[job.id].append(job)
    keys: list[str] = []
    for row in rows:
        if not (named := by_id[row.scenario or row.id]):
            return []
        keys += [job.key for job in named if job.role == row.role] or [job.key for job in named]
    return list(dict.fromkeys(keys))


def _document_of(given: Invocation) -> Path:
    return Path(given.directory, given.config_file or given.workflow_file).resolve()


def _newest_first(folders: list[Path]) -> Iterator[StoredRun]:
    files = [file for folder in folders for file in folder.glob(f"*/{RUN}")]
    for file in sorted(files, key=lambda each: each.stat().st_mtime_ns, reverse=True):
        with suppress(InvalidInput):  # It is damaged, or somebody else's.
            yield read_run(file.parent)
