"""Computes a step's result from its rows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from e2e_verification.checks.job import JobResult
from e2e_verification.documents.models.workflow import Step
from e2e_verification.engine.decisions import Halt
from e2e_verification.evidence.files import CHECKS, step_folder
from e2e_verification.evidence.journal.replay import Attempt
from e2e_verification.evidence.records import (
    CheckRecord,
    CleanupSummary,
    Finding,
    StepMetadata,
    StepResult,
)
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status, worst

_MOST_FINDINGS = 200  # run.json repeats them; checks.jsonl has every row.
_COUNTED = {"passed": Status.PASS, "failed": Status.FAIL, "blocked": Status.BLOCKED, "review": Status.REVIEW}
_SEVERITY = {Status.FAIL: "P1", Status.BLOCKED: "P2", Status.REVIEW: "P3"}


def halted(step: Step, halt: Halt) -> StepResult:
    """Return the result of a step that did not run."""
    result = _result(step, halt.status, halt.status, ())
    result.metadata = StepMetadata(missing_approvals=list(halt.missing_approvals))
    result.metadata.set_reason(halt.reason)
    result.recommended_next_steps = [f"resume with --approve {name}" for name in halt.missing_approvals]
    return result


def executed(
    step: Step, rows: Sequence[CheckRecord], job_results: Sequence[JobResult], attempts: Iterable[Attempt]
) -> StepResult:
    """Return the result of a step that ran, from its rows and its part of the journal."""
    checked = [row for row in rows if row.status is not Status.SKIP]
    status = worst(row.status for row in checked) if checked else Status.BLOCKED
    functional = worst(row.functional_status for row in checked) if checked else Status.BLOCKED
    result = _result(step, status, functional, rows)
    result.usability_status = worst(row.usability_status for row in rows)
    result.artifacts = [artifact for row in rows for artifact in row.artifacts]
    result.artifacts += [artifact for job_result in job_results for artifact in job_result.artifacts]
    not_passed = sorted((row for row in checked if row.status is not Status.PASS), key=_severity)
    result.findings = [_finding(step, row) for row in islice(not_passed, _MOST_FINDINGS)]
    result.findings += [finding for job_result in job_results for finding in job_result.findings]
    result.cleanup = _cleanup(result.cleanup, list(attempts))
    result.metadata = StepMetadata.model_validate(
        {key: value for each in job_results for key, value in each.metadata.items()}
    )
    if not checked:
        result.metadata.set_reason(Reason(ReasonCode.NOTHING_CHECKED, "nothing was checked"))
    elif status is Status.BLOCKED and len({row.reason for row in checked}) == 1:
        result.metadata.set_reason(checked[0].cause)
    return result


def _result(step: Step, status: Status, functional: Status, rows: Sequence[CheckRecord]) -> StepResult:
    counts = Counter(row.status for row in rows)
    summary = {"total": len(rows), **{name: counts[counted] for name, counted in _COUNTED.items()}}
    return StepResult(
        step_id=step.id,
        harness=step.harness,
        risk=step.risk,
        status=status,
        functional_status=functional,
        summary=summary | ({"skipped": counts[Status.SKIP]} if counts[Status.SKIP] else {}),
        cleanup=CleanupSummary(required=any(risk.needs_cleanup for risk in step.risks)),
        metadata=StepMetadata(),
    )


def _severity(row: CheckRecord) -> str:
    return "P0" if row.is_leak and row.status is Status.FAIL else _SEVERITY[row.status]


def _finding(step: Step, row: CheckRecord) -> Finding:
    return Finding(
        id=f"{row.id}@{row.role}" if row.role else row.id,
        status=row.status,
        title=f"{row.subject or row.id} as {row.role}" if row.role else row.subject or row.id,
        message=row.reason,
        severity=_severity(row),
        evidence=[f"{step_folder(step.id)}/{CHECKS}", *(artifact.path for artifact in row.artifacts)],
        category="access" if row.access else "usability" if row.usability and row.status.stands else "functional",
        case_id=row.id,
    )


def _cleanup(summary: CleanupSummary, attempts: Sequence[Attempt]) -> CleanupSummary:
    left = [write.residue(attempt.marker) for attempt in attempts for write in attempt.open_writes]
    removed = sum(write.clean for attempt in attempts for write in attempt.writes.values())
    if left:
        summary.status, summary.message = (
            worst(each.status for each in left),
            f"{len(left)} left, {removed} proven gone",
        )
    elif removed:
        summary.status, summary.message = Status.PASS, f"{removed} proven gone"
    return summary
