"""Run directories for the tests of evidence and reports, made by the real writer."""

from collections import Counter

from e2e_verification.evidence.directory import RunDirectory
from e2e_verification.evidence.reader import read_run
from e2e_verification.evidence.records import AccessCell, CheckRecord, RunRecord, StepResult
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.evidence.verdicts import Status, worst

STARTED = "2031-04-05T06:07:08+00:00"
FINISHED = "2031-04-05T06:07:21+00:00"


def row(check, status="PASS", role="admin", **fields):
    defaults = {"subject": f"GET /{check}", "functional_status": Status(status).functional}
    return CheckRecord(id=check, role=role, status=status, **defaults | fields)


def cell(path, role, *, allowed, outcome, **fields):
    status = (
        "BLOCKED" if outcome == "unknown" else "PASS" if outcome == ("through" if allowed else "refused") else "FAIL"
    )
    access = AccessCell(allowed=allowed, outcome=outcome)
    return row(f"GET {path}", status, role, subject=f"GET {path}", access=access, **fields)


def step(step_id, rows=(), **fields):
    counts = Counter(each.status for each in rows)
    names = {"passed": "PASS", "failed": "FAIL", "blocked": "BLOCKED", "review": "REVIEW"}
    defaults = {
        "harness": "api-probes",
        "status": worst(counts),
        "functional_status": worst(each.functional_status for each in rows),
        "usability_status": worst(each.usability_status for each in rows),
        "summary": {"total": len(rows)} | {name: counts[status] for name, status in names.items()},
        "metadata": {"attempts": 1, "elapsed_ms": sum(each.elapsed_ms for each in rows)},
    }
    return StepResult(step_id=step_id, **defaults | fields)


def run_record(results, **fields):
    defaults = {
        "run_id": "sample",
        "workflow": "release",
        "status": worst(result.status for result in results),
        "started_at": STARTED,
        "finished_at": FINISHED,
    }
    return RunRecord(steps={result.step_id: result for result in results}, **defaults | fields)


def store(path, steps, *, redactor=None, results=(), **fields):
    """Write and seal a run of `steps` (id to rows), and read it back. `results` add to or replace the steps' own."""
    by_id = {step_id: step(step_id, rows) for step_id, rows in steps.items()} | {each.step_id: each for each in results}
    with RunDirectory.create(path, redactor or Redactor()) as directory:
        for step_id, rows in steps.items():
            directory.write_step(by_id[step_id], rows)
        directory.write_run(run_record(by_id.values(), **fields))
        directory.seal()
    return read_run(path)
