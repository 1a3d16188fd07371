"""A job: the unit that the engine selects, shards, schedules and retries. Every harness is a list of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

from e2e_verification.checks.context import StepContext
from e2e_verification.documents.errors import Source
from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.auth.session import Session
from e2e_verification.evidence.records import Artifact, CheckRecord, Finding
from e2e_verification.evidence.verdicts import Status


@dataclass(frozen=True, slots=True)
class UnconfirmedRefusal:
    """A passing refusal whose session has yet to be confirmed."""

    session: Session
    generation: int
    row: CheckRecord


@dataclass(slots=True)
class JobResult:
    """Filled while the job runs, so that a job which is cut short still leaves what it had."""

    rows: list[CheckRecord] = field(default_factory=list)
    refusals: list[UnconfirmedRefusal] | None = (
        None  # None: confirm each refusal at once. A list: leave that to the engine.
    )
    artifacts: list[Artifact] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    metadata: dict[str, str | int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class PlannedCheck:
    id: str
    role: str
    subject: str
    risk: Risk = Risk.READ_ONLY
    lowered_from: Risk | None = None


@dataclass(kw_only=True)
class Job(ABC):
    id: str
    role: str = ""
    tags: Sequence[str] = ()
    risks: frozenset[Risk] = frozenset()  # Its classes other than read-only.
    source: Source = field(default_factory=Source)
    alone: bool = False  # Whether it needs the target to itself; a mutating job always does.
    allowances: Sequence[str] = ()  # What it lets out that its target's profile does not show, for `--within`.

    @property
    def key(self) -> str:
        """Unique within a step."""
        return f"{self.id}@{self.role}" if self.role else self.id

    @property
    def mutates(self) -> bool:
        return any(risk.mutates for risk in self.risks)

    def planned(self) -> list[PlannedCheck]:
        return [PlannedCheck(self.id, self.role, "", max(self.risks, key=list(Risk).index, default=Risk.READ_ONLY))]

    def row(self, status: Status, reason: str = "") -> CheckRecord:
        """A verdict on the job as a whole."""
        return CheckRecord(
            id=self.id,
            role=self.role,
            status=status,
            functional_status=status.functional,
            reason=reason,
            source=str(self.source),
        )

    @abstractmethod
    async def run(self, context: StepContext, report: JobResult) -> None:
        """Add rows to `report`. Blocked or any other exception becomes a row of its own."""
