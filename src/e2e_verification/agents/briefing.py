"""A run, cut down to what an agent needs: verdicts, causes and where the evidence lies."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from e2e_verification.documents.values import Json, dump_json
from e2e_verification.evidence.files import CHECKS, RUN, step_folder
from e2e_verification.evidence.reader import StoredRun
from e2e_verification.evidence.records import Finding, StepResult
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.evidence.verdicts import Status

T = TypeVar("T")

MAX_BYTES = 100_000
# Where a target's own words can stand in a packet.
UNTRUSTED = (
    "$.evidence.causes[*].untrusted",
    "$.evidence.residue[*].reason",
    "$.evidence.steps.*.findings[*]['title','message']",
    "$.evidence.steps.*.artifacts[*].description",
)
_TEXT_CHARACTERS = 400
# What differs between two failures of one cause: quoted values, paths, markers and numbers other than a status.
_PARTICULARS = re.compile(r'"[^"]*"|(?<![\w:/])/\S*|e2ev\w+|\b(?![1-5]\d\d\b)\d+(?:\.\d+)?')


@dataclass(frozen=True)
class Failure:
    """One failed or blocked check, as an agent is told of it."""

    step: str
    status: Status
    reason: str
    evidence: Sequence[str]
    check: str = ""
    role: str = ""
    source: str = ""
    observed: str = ""
    leak: bool = False
    route: str = ""  # Of a sighting.

    @property
    def cause(self) -> tuple[Status, bool, str]:
        reason = re.sub(rf"\b{re.escape(self.role)}\b", "", self.reason) if self.role else self.reason
        return self.status, self.leak, _PARTICULARS.sub("", reason)


def causes_of(stored: StoredRun) -> list[list[Failure]]:
    """Group failures by cause, the gravest first and among those the most common."""
    groups: defaultdict[object, list[Failure]] = defaultdict(list)
    for step_id, result in stored.run.steps.items():
        for failure in _failures(stored, step_id, result):
            groups[failure.cause].append(failure)
    return sorted(groups.values(), key=lambda group: (_rank(group[0].status), not group[0].leak, -len(group)))


def _rank(status: Status) -> int:
    return -list(Status).index(status)


def _failures(stored: StoredRun, step_id: str, result: StepResult) -> Iterator[Failure]:
    if result.status in (Status.PASS, Status.SKIP):
        return
    rows = [row for row in stored.checks(step_id) if row.status not in (Status.PASS, Status.SKIP)]
    for row in rows:
        files = [f"{step_folder(step_id)}/{CHECKS}", *(artifact.path for artifact in row.artifacts)]
        about = (row.id, row.role, row.source, row.observed)
        route = row.sighting.route if row.sighting else ""
        yield Failure(step_id, row.status, row.reason, files, *about, leak=row.is_leak, route=route)
    findings = [] if rows else [each for each in result.findings if each.status not in (Status.PASS, Status.SKIP)]
    yield from (Failure(step_id, each.status, each.message or each.title, each.evidence, each.id) for each in findings)
    if not rows and not findings:
        yield Failure(step_id, result.status, result.metadata.reason or result.metadata.error, [RUN])


@dataclass
class Briefing:
    """Summarises a stored run for an agent, within a size limit."""

    stored: StoredRun
    redactor: Redactor
    _most: int = 64
    _causes: list[list[Failure]] = field(init=False)

    def __post_init__(self) -> None:
        self._causes = causes_of(self.stored)

    def document(self) -> dict[str, Json]:
        """Return the summary, with every list shortened alike until it fits. Each list says how much it leaves out."""
        while (
            len(dump_json(document := self._document(), indent=2).encode(errors="replace")) > MAX_BYTES and self._most
        ):
            self._most //= 2
        return document

    def _document(self) -> dict[str, Json]:
        run = self.stored.run
        gravest = set(sorted(run.steps, key=lambda name: _rank(run.steps[name].status))[: self._most * 4])
        return {
            "runId": self._text(run.run_id),
            "workflow": self._text(run.workflow),
            "status": run.status,
            "finished": self.stored.finished,
            "contractVersion": run.contract_version,
            "runPath": str(self.stored.path.absolute()),
            "seal": self.stored.seal_digest or None,
            "residue": [
                {
                    "step": each.step,
                    "check": self._text(each.check),
                    "status": each.status,
                    "reason": self._text(each.reason),
                }
                for each in self._first(run.residue)
            ],
            "causes": [self._cause(group) for group in self._causes[: self._most * 2]],
            "steps": {self._text(name): self._step(step) for name, step in run.steps.items() if name in gravest},
            "notRun": [self._text(name) for name in self._first(run.not_run)],
            "privateNotChecked": [self._text(name) for name in self._first(run.private_not_checked)],
            "omitted": {
                "residue": self._rest(run.residue),
                "causes": len(self._causes[self._most * 2 :]),
                "steps": len(run.steps) - len(gravest),
                "notRun": self._rest(run.not_run),
                "privateNotChecked": self._rest(run.private_not_checked),
            },
        }

    def _cause(self, group: list[Failure]) -> Json:
        first, shown = group[0], group[: max(1, self._most // 4)]
        untrusted: dict[str, Json] = {"reason": self._text(first.reason), "observed": self._text(first.observed)}
        if first.route:  # The target's own links make up a route. These are in the order of `checks`.
            untrusted["routes"] = [self._text(each.route) for each in shown]
        return {
            "status": first.status,
            "leak": first.leak,
            "count": len(group),
            "checks": [
                {key: self._text(getattr(each, key)) for key in ("step", "check", "role", "source")} for each in shown
            ],
            "evidence": self._paths([path for each in shown for path in each.evidence]),
            "untrusted": untrusted,
        }

    def _step(self, step: StepResult) -> Json:
        return {
            "status": step.status,
            "functionalStatus": step.functional_status,
            "usabilityStatus": step.usability_status,
            "summary": {self._text(name): count for name, count in list(step.summary.items())[:16]},
            "findings": [self._finding(each) for each in self._first(step.findings)],
            "artifacts": [
                {
                    "kind": self._text(each.kind),
                    "path": self.stored.locate(each.path) or self._text(each.path),
                    "description": self._text(each.description),
                    "redacted": each.redacted,
                }
                for each in self._first(step.artifacts)
            ],
            "omitted": {"findings": self._rest(step.findings), "artifacts": self._rest(step.artifacts)},
        }

    def _finding(self, finding: Finding) -> Json:
        texts = {key: self._text(value) for key, value in finding if isinstance(value, str)}
        return {**texts, "evidence": self._paths(finding.evidence)}

    def _paths(self, recorded: Sequence[str]) -> Json:
        # Only files that lie in the run directory: an agent will open them.
        return [path for each in self._first(list(dict.fromkeys(recorded))) if (path := self.stored.locate(each))]

    def _text(self, text: str) -> str:
        return self.redactor.excerpt(str(text), _TEXT_CHARACTERS)

    def _first(self, items: Sequence[T]) -> Sequence[T]:
        return items[: self._most]

    def _rest(self, items: Sequence[object]) -> int:
        return max(0, len(items) - self._most)
