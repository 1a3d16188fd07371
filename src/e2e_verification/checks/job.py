"""A job: the unit that the engine selects, shards, schedules and retries. Every harness is a list of them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from e2e_verification.checks.context import StepContext
from e2e_verification.checks.tasks import PlannedCheck, Task
from e2e_verification.documents.errors import Source
from e2e_verification.documents.models.base import shared_empty
from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.auth.session import UsedSession
from e2e_verification.evidence.records import Artifact, CheckRecord, Finding
from e2e_verification.evidence.verdicts import Reason, Status


@dataclass(frozen=True, slots=True)
class UnconfirmedRefusal:
    """A passing refusal whose session has yet to be confirmed."""

    session: UsedSession
    row: CheckRecord


@dataclass(slots=True)
class JobResult:
    """What a job found. It is filled while the job runs, so that one which is cut short leaves what it had."""

    rows: list[CheckRecord] = field(default_factory=list)
    # Set by the scheduler, which then asks each session once for all of its refusals. Else each is confirmed at once.
    defers_confirmation: bool = False
    unconfirmed: Sequence[UnconfirmedRefusal] = ()
    artifacts: Sequence[Artifact] = ()
    findings: Sequence[Finding] = ()
    metadata: Mapping[str, str | int] = field(default_factory=shared_empty(dict))

    def confirm_later(self, session: UsedSession | None, row: CheckRecord) -> None:
        """Leave a passing refusal to the scheduler, if it has offered to confirm it."""
        if self.defers_confirmation and session and row.status.stands:
            self.unconfirmed = [*self.unconfirmed, UnconfirmedRefusal(session, row)]


@dataclass(kw_only=True)
class Job(ABC):
    """The unit that the engine selects, shards, schedules and retries."""

    id: str
    role: str = ""
    tags: Sequence[str] = ()
    risks: frozenset[Risk] = frozenset()  # Its classes other than read-only.
    source: Source = field(default_factory=Source)
    alone: bool = False  # Whether it needs the target to itself; a mutating job always does.
    allowances: Sequence[str] = ()  # What it lets out that its target's profile does not show, for `--within`.
    uses: Sequence["Job"] = field(default=(), compare=False, repr=False)  # Its fixtures.
    used_by: Sequence["Job"] = field(default=(), compare=False, repr=False)  # Of a fixture: all jobs that use it.

    @property
    def key(self) -> str:
        """Unique within a step."""
        return f"{self.id}@{self.role}" if self.role else self.id

    @property
    def mutates(self) -> bool:
        return any(risk.mutates for risk in self.risks)

    @property
    def tasks(self) -> Sequence[Task]:
        """The checks of a profile that it consists of; none for a job that is code."""
        return ()

    def for_roles(self, roles: Sequence[str]) -> Self | None:
        """Return the part of the job that concerns these roles, if any does."""
        return self if self.role in roles else None

    def planned(self) -> list[PlannedCheck]:
        """Return its checks as `plan` lists them."""
        return [
            PlannedCheck(self.id, self.role, "", max(self.risks, key=lambda risk: risk.gravity, default=Risk.READ_ONLY))
        ]

    def row(self, status: Status, reason: Reason | None = None) -> CheckRecord:
        """Return a row for the job as a whole."""
        return CheckRecord.of(self.id, status, reason, role=self.role, source=str(self.source))

    @abstractmethod
    async def run(self, context: StepContext, job_result: JobResult) -> None:
        """Add rows to `job_result`. Blocked or any other exception becomes a row of its own."""
