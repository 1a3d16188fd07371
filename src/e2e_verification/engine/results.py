"""Computes a step's result from its rows, and applies `known`: failures that the team lives with for a time."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date
from fnmatch import fnmatchcase
from itertools import islice

from e2e_verification.checks.job import JobResult
from e2e_verification.documents.models.profile import Known
from e2e_verification.documents.models.workflow import Step
from e2e_verification.engine.decisions import Halt
from e2e_verification.evidence.files import CHECKS, step_folder
from e2e_verification.evidence.journal.replay import Attempt
from e2e_verification.evidence.records import (
    CLEANUP_ROW,
    CheckRecord,
    CleanupSummary,
    Finding,
    StepMetadata,
    StepResult,
    UnexpectedPass,
)
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status, worst

_MOST_FINDINGS = 200  # run.json repeats them; checks.jsonl has every row.
_COUNTED = {"passed": Status.PASS, "failed": Status.FAIL, "blocked": Status.BLOCKED, "review": Status.REVIEW}
_SEVERITY = {Status.FAIL: "P1", Status.BLOCKED: "P2", Status.REVIEW: "P3"}


def apply_known(rows: Sequence[CheckRecord], entries: Sequence[Known], today: date) -> None:
    """Turn the failures that `known` names into REVIEW, unless their entry has expired."""
    for row in rows:
        entry = _entry_for(row, entries) if row.status is Status.FAIL else None
        if entry is None:
            continue
        if entry.expires and entry.expires < today:
            row.notes = [*row.notes, f"known as {entry.reason}, but that expired on {entry.expires}"]
        else:
            _excuse(row, entry.reason)
    # A scenario's scan fails for its sightings alone.
    sightings = [row for row in rows if row.sighting and row.is_leak]
    if sightings and all(row.known for row in sightings):
        for row in rows:
            if row.is_a_scan and row.status is Status.FAIL and row.reason_code == ReasonCode.LEAK:
                _excuse(row, sightings[0].known)


def _excuse(row: CheckRecord, reason: str) -> None:
    row.status, row.functional_status, row.known = Status.REVIEW, Status.PASS, reason


def unexpected_passes(rows: Sequence[CheckRecord], entries: Sequence[Known]) -> list[UnexpectedPass]:
    """Return a warning for each entry whose checks all pass: left in place, it would hide the fault's return."""
    named = ((entry, [row for row in rows if _names(entry, row)]) for entry in entries)
    return [
        UnexpectedPass(
            known=entry.reason,
            warning=f"{entry.source}: the known failure of {entry.check} ({entry.reason}) passes now; remove the entry",
        )
        for entry, its_rows in named
        if its_rows and all(row.status is Status.PASS for row in its_rows)
    ]


def _entry_for(row: CheckRecord, entries: Sequence[Known]) -> Known | None:
    # Test data that is left behind is never excused.
    return None if row.id.endswith(CLEANUP_ROW) else next((entry for entry in entries if _names(entry, row)), None)


def _names(entry: Known, row: CheckRecord) -> bool:
    named = entry.check in (row.id, row.scenario) or row.id.startswith(f"{entry.check}[")
    return (named or fnmatchcase(row.id, entry.check)) and (not entry.roles or row.role in entry.roles)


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
    worrying = sorted((row for row in checked if row.status is not Status.PASS), key=_severity)
    result.findings = [_finding(step, row) for row in islice(worrying, _MOST_FINDINGS)]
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
