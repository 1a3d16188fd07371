"""A run's failures as the title and body of an issue."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass

from e2e_verification.evidence.reader import StoredRun
from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.evidence.verdicts import Status
from e2e_verification.reports.model import residue_name, step_reason
from e2e_verification.reports.wording import code_block, counted, name_of, one_line

# GitHub refuses a body of over 65,536 characters and a title of over 256.
_MOST_BODY_BYTES = 60_000
_MOST_TITLE_CHARACTERS = 200
_MOST_LISTED = 20  # Of targets and of residue.


@dataclass(frozen=True)
class Issue:
    """An issue for a tracker."""

    title: str
    body: str
    fingerprint: str  # A line of the body, the same for every run in which the same checks fail.


def issue_of(stored: StoredRun, redactor: Redactor) -> Issue | None:
    """Return an issue about the run's failures, if it has any. Excerpts, `curl` lines and artifacts stay out."""
    failures, run = list(_failures(stored)), stored.run
    if not failures:
        return None
    identity = [run.workflow, run.invocation.environment, sorted({(step, *row.key) for step, row in failures})]
    fingerprint = f"<!-- e2e-verify failures {hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]} -->"
    parts = [
        fingerprint,
        f"e2e-verify found {counted(len(failures), 'failing check')}.",
        _block(_facts(stored), redactor),
    ]
    room = _MOST_BODY_BYTES - sum(len(part.encode()) for part in parts)
    for shown, (step, row) in enumerate(failures):
        block = _block(_details(step, row), redactor)
        room -= len(block.encode()) + 2
        if room < 0:
            parts.append(f"{len(failures) - shown:,} more are in the run's report.")
            break
        parts.append(block)
    more = f" and {len(failures) - 1:,} more" if len(failures) > 1 else ""
    title = redactor.scrub_written(f"{run.workflow} fails: {name_of(failures[0][1])}")
    return Issue(one_line(title, _MOST_TITLE_CHARACTERS) + more, "\n\n".join(parts) + "\n", fingerprint)


def _failures(stored: StoredRun) -> Iterator[tuple[str, CheckRecord]]:
    for name, step in stored.run.steps.items():
        if step.status is Status.FAIL and step.harness != "file-issue":
            whole = CheckRecord(id=name, status=step.status, functional_status=step.status, reason=step_reason(step))
            yield from (
                (name, row) for row in [row for row in stored.checks(name) if row.status is Status.FAIL] or [whole]
            )


def _facts(stored: StoredRun) -> list[tuple[str, str]]:
    run = stored.run
    return [
        ("workflow", run.workflow),
        ("run", run.run_id),
        ("started", run.started_at),
        ("environment", run.invocation.environment),
        ("revision", run.source_revision),
        *(("address", url) for url in run.targets[:_MOST_LISTED]),
        *(("residue", residue_name(each)) for each in run.residue[:_MOST_LISTED]),
    ]


def _details(step: str, row: CheckRecord) -> list[tuple[str, str]]:
    return [
        ("check", f"{name_of(row)}, in step {step}"),
        ("title", row.title),
        ("action", row.subject),
        ("reason", row.reason),
        ("source", row.source),
    ]


def _block(pairs: list[tuple[str, str]], redactor: Redactor) -> str:
    # In a code block nothing is a mention, a link or an image. No text can start a line, or close the fence.
    text = "\n".join(
        f"{label + ':':<13}{one_line(redactor.scrub_values(value), 500)}" for label, value in pairs if value
    )
    return code_block(text)
