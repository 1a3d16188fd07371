"""The engine's decisions, as pure functions: order, conditions, gates and what stands on resume."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from heapq import heappop, heappush

from e2e_verification.documents.models.workflow import Step
from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.guard import ruled_out
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status, worst


@dataclass(frozen=True)
class StepOutcome:
    """What the steps that need this one get to know of it."""

    status: Status
    blocked: str = ""  # The id of this step, or of one upstream, that is BLOCKED.
    failed: str = ""  # Likewise for FAIL.


@dataclass(frozen=True)
class Halt:
    """Why a step does not run."""

    status: Status
    reason: Reason
    missing_approvals: tuple[str, ...] = ()


def in_run_order(steps: Sequence[Step]) -> list[Step]:
    """Return the steps in file order, as far as `needs` allows."""
    places = {step.id: place for place, step in enumerate(steps)}
    graph = TopologicalSorter({place: [places[need] for need in step.needs] for place, step in enumerate(steps)})
    graph.prepare()
    ready: list[int] = []
    ordered = []
    while graph.is_active():
        for place in graph.get_ready():
            heappush(ready, place)
        graph.done(first := heappop(ready))
        ordered.append(steps[first])
    return ordered


def with_needs(steps: Sequence[Step], chosen: Iterable[str]) -> set[str]:
    """Return the chosen steps' ids, with those of all that they need."""
    wanted = set(chosen)
    for step in reversed(in_run_order(steps)):
        if step.id in wanted:
            wanted.update(step.needs)
    return wanted


def outcome_of(step: Step, status: Status, outcomes: Mapping[str, StepOutcome]) -> StepOutcome:
    """Return a step's outcome. It hands on what went wrong upstream, even if its `when` let it run and it passed."""
    needs = [outcomes[name] for name in step.needs]
    blocked = step.id if status is Status.BLOCKED else next((need.blocked for need in needs if need.blocked), "")
    failed = step.id if status is Status.FAIL else next((need.failed for need in needs if need.failed), "")
    return StepOutcome(status, blocked, failed)


def condition(step: Step, outcomes: Mapping[str, StepOutcome]) -> Halt | None:
    """Return why a step does not run after these outcomes, if its `when` says so."""
    if step.when == "always":
        return None
    if step.when == "failure":
        if any(outcomes[name].status is Status.FAIL for name in step.needs):
            return None
        return Halt(Status.SKIP, Reason(ReasonCode.NO_FAILURE, "it runs only when a step that it needs fails"))
    upstream = outcome_of(step, Status.SKIP, outcomes)
    if upstream.blocked:
        return Halt(Status.BLOCKED, _needs(upstream.blocked, "is blocked"))
    return Halt(Status.SKIP, _needs(upstream.failed, "did not pass")) if upstream.failed else None


def _needs(step_id: str, state: str) -> Reason:
    return Reason(ReasonCode.EARLIER_FAILURE, "it needs {step}, which {state}", step=step_id, state=state)


def gate(step: Step, approved: Collection[str], allow_risks: Collection[Risk] | None) -> Halt | None:
    """Return why a step may not run, if the environment rules it out or an approval is missing."""
    if allow_risks is not None and (barred := sorted(step.risks - {Risk.READ_ONLY, *allow_risks})):
        return Halt(Status.BLOCKED, ruled_out(barred[0]))
    if missing := tuple(name for name in step.approvals if name not in approved):
        flags = " ".join(f"--approve {name}" for name in missing)
        reason = Reason(ReasonCode.NEEDS_APPROVAL, "it waits for approval, and has sent nothing: {flags}", flags=flags)
        return Halt(Status.BLOCKED, reason, missing_approvals=missing)
    return None


def approval_for(step: Step, risk: Risk) -> str:
    """Return the name of the approval that a class needs in this step."""
    return step.approval if risk is step.risk else step.also.get(risk, "")


def granted(step: Step, approved: Collection[str]) -> frozenset[Risk]:
    """Return the step's classes that are approved."""
    return frozenset(risk for risk in step.risks if risk is Risk.READ_ONLY or approval_for(step, risk) in approved)


def run_status(statuses: Iterable[Status], *, ended: bool) -> Status:
    """Return a run's status. One that has not ended, or has checked nothing, is at best BLOCKED."""
    combined = worst(statuses)
    return combined if combined is Status.FAIL or (ended and combined is not Status.SKIP) else Status.BLOCKED


@dataclass(frozen=True)
class Shard:
    """One of several equal shares of a workflow's jobs."""

    number: int  # From 1.
    of: int

    def takes(self, place: int) -> bool:
        """Return whether a job is this shard's. `place` counts through all steps, so that small ones are spread too."""
        return place % self.of == self.number - 1

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"
