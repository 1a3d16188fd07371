"""Where a new run goes, and what failed in the last one there."""

import secrets
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from e2e_verification.app.options import Options
from e2e_verification.checks.job import Job
from e2e_verification.documents.errors import InvalidInput
from e2e_verification.engine.plan import Plan
from e2e_verification.evidence.files import RUN, safe_name
from e2e_verification.evidence.reader import StoredRun, read_run
from e2e_verification.evidence.records import CheckRecord, Invocation
from e2e_verification.evidence.verdicts import Status

_FAILED = (Status.FAIL, Status.BLOCKED)


def _folder_of_runs(plan: Plan) -> Path:
    profiles = (loaded.profile.defaults.evidence_dir for loaded in plan.targets.profiles.values())
    return Path(plan.targets.settings.environ.get("E2E_EVIDENCE_DIR") or next(profiles, "evidence/runs"))


def new_run_dir(plan: Plan) -> Path:
    """Return a name for the directory of a run that was given none."""
    return new_folder(_folder_of_runs(plan), plan.loaded.workflow.name)


def new_folder(parent: Path, name: str) -> Path:
    """Return a name that no other folder has, and that sorts by time."""
    stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
    return parent / f"{stamp}-{safe_name(name)}-{secrets.token_hex(2)}"


def with_last_failed(options: Options, plan: Plan) -> Options:
    """Return the options, narrowed to what was FAIL or BLOCKED in the newest run of the same document."""
    folders = list(dict.fromkeys([_folder_of_runs(plan), *([options.run_dir.parent] if options.run_dir else [])]))
    document = _document_of(options.invocation)
    last = next((each for each in _newest_first(folders) if _document_of(each.run.invocation) == document), None)
    if last is None:
        places = " or in ".join(map(str, folders))
        raise InvalidInput(
            f"--last-failed: there is no earlier run of {document.name} in {places}; run it once without"
        )
    jobs: dict[str, list[str]] = {}
    for planned in plan.steps:
        if (step := last.run.steps.get(planned.step.id)) and step.status in _FAILED:
            jobs[step.step_id] = _failed_jobs(last.checks(step.step_id), planned.step_plan.jobs)
    if not jobs:
        raise InvalidInput(f"--last-failed: none of these checks failed in the last run, {last.path}; leave it out")
    return replace(options, invocation=options.invocation.model_copy(update={"jobs": jobs}))


def _failed_jobs(rows: Sequence[CheckRecord], jobs: Sequence[Job]) -> list[str]:
    """Return the keys of the jobs that have a failed row; none, which stands for all, if such a row is no job's."""
    by_id: defaultdict[str, list[Job]] = defaultdict(list)
    for job in jobs:
        by_id[job.id].append(job)
    keys: list[str] = []
    for row in rows:
        if row.status in _FAILED:
            named = by_id[row.scenario or row.id]
            if not named:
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
