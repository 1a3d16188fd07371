"""Tells which jobs an edit has changed."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from e2e_verification.checks.job import Job
from e2e_verification.documents.values import names_in
from e2e_verification.drivers.target import Target
from e2e_verification.engine.plan import Plan, PlannedStep

JobName: TypeAlias = tuple[str, str]  # The step's id and the job's key.

_OF_SINGLE_CHECKS = {"api_probes", "browser_probes", "access", "scenarios", "resources", "vars", "include", "roles"}


@dataclass(frozen=True)
class JobTexts:
    """For each job of a plan, all that its verdict depends on, as a text that has no line number in it."""

    texts: dict[JobName, str]

    @classmethod
    def of(cls, plan: Plan) -> "JobTexts":
        """Return those of a plan's jobs."""
        return cls(dict(each for planned in plan.steps for each in _texts_of(planned)))

    def changed_since(self, earlier: "JobTexts", saved: Collection[Path]) -> set[JobName]:
        """Return the jobs that are new, that read differently, or that name a file which was saved."""
        names = [f"{path.name}'" for path in saved]  # The texts are reprs, in which a quote ends a file's name.
        return {
            job
            for job, text in self.texts.items()
            if text != earlier.texts.get(job) or any(map(text.__contains__, names))
        }


def _texts_of(planned: PlannedStep) -> Iterator[tuple[JobName, str]]:
    target, step = planned.step_plan.target, planned.step
    of_the_step = step.harness, step.timeout_seconds, planned.step_plan.documents, str(planned.step_plan.blocked)
    shared = hash(repr((of_the_step, target and _shared(target))))
    for job in planned.step_plan.jobs:
        yield (step.id, job.key), repr((shared, _own(job, target) if job.tasks and target else step.args))


def _shared(target: Target) -> object:
    profile = target.profile
    sections = [value for name, value in profile if name not in {*_OF_SINGLE_CHECKS, "source"}]
    roles = [role.model_copy(update={"menus": [], "routes": []}) for role in profile.roles]
    return sections, roles, _vars_in([sections, roles], target), sorted(target.settings.environ.items())


def _own(job: Job, target: Target) -> object:
    written = [(task.id, task.role_name, task.check, dict(task.bindings)) for task in job.tasks]
    return written, _vars_in(written, target)


def _vars_in(parts: object, target: Target) -> object:
    return [target.profile.vars.get(name) for name in sorted(set(names_in(parts)))]
