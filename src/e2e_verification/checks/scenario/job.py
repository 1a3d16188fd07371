"""A probe, an access row or a scenario as a job for the engine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from e2e_verification.checks.context import StepContext
from e2e_verification.checks.job import Job, JobResult
from e2e_verification.checks.scenario.runner import ScenarioRunner
from e2e_verification.checks.scenario_state import ScenarioState
from e2e_verification.checks.tasks import PlannedCheck, Task
from e2e_verification.documents.models.action_kinds import STUB
from e2e_verification.documents.models.checks import Check
from e2e_verification.documents.risk import set_of
from e2e_verification.drivers.target import Target


@dataclass(kw_only=True)
class ScenarioJob(Job):
    """A list of tasks against one target."""

    target: Target
    steps: Sequence[Task]
    requires: Sequence[Task] = ()

    @property
    def tasks(self) -> list[Task]:
        return [*self.requires, *self.steps]

    def planned(self) -> list[PlannedCheck]:
        return [check for task in self.tasks for check in task.planned()]

    async def run(self, context: StepContext, job_result: JobResult) -> None:
        await self._runner(self, ScenarioState(context, self.target, job_result)).run()

    @property
    def _runner(self) -> type[ScenarioRunner]:
        if not (self.mutates or self.uses or self.used_by):
            return ScenarioRunner
        # Only now, since the code for writes and their cleanup takes a tenth of a short run to import.
        from e2e_verification.checks.scenario.declarative import DeclarativeRunner
        from e2e_verification.checks.scenario.fixtures import FixtureRunner, FixtureUserRunner

        return FixtureRunner if self.used_by else FixtureUserRunner if self.uses else DeclarativeRunner

    def for_roles(self, roles: Sequence[str]) -> Self | None:
        if self.role or not any(task.role_name in roles for task in self.steps):
            return super().for_roles(roles)
        if self.steps[0].scenario:
            return self
        # Of an access row, the named roles' cells; and one allowed role's, without which a refusal proves nothing.
        allowed = [task.role_name for task in self.steps if not task.must_be_refused]
        wanted = {*roles, *(allowed[:1] if set(roles).isdisjoint(allowed) else ())}
        return replace(self, steps=[task for task in self.steps if task.role_name in wanted])


def job_of(target: Target, job_id: str, steps: Sequence[Task], requires: Sequence[Task] = ()) -> ScenarioJob:
    """Return a job for these tasks, named and placed as its first step unless the caller says otherwise."""
    tasks = [*requires, *steps]
    first = steps[0]
    return ScenarioJob(
        id=job_id,
        role="" if first.shared and not isinstance(first.check, Check) else first.role_name,
        tags=first.check.tags,
        risks=set_of(risk for task in tasks for risk in task.risks),
        source=first.check.source,
        alone=any(task.check.kind is STUB for task in tasks),
        target=target,
        steps=steps,
        requires=tuple(replace(task, precondition=True) for task in requires),
    )
