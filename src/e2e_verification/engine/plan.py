"""A workflow with each step's jobs worked out. Every document error shows here, before any request."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from e2e_verification.documents.errors import DocumentError, Problem, in_order, suggest
from e2e_verification.documents.models.workflow import Step
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import dump_json
from e2e_verification.drivers.target import Target
from e2e_verification.engine import scope
from e2e_verification.engine.decisions import approval_for, in_run_order
from e2e_verification.engine.harness import Harness, HarnessContext, StepPlan, Targets
from e2e_verification.evidence.records import Scope
from e2e_verification.loading.documents import LoadedWorkflow


@dataclass(frozen=True)
class PlannedStep:
    """A workflow's step with its jobs."""

    step: Step
    step_plan: StepPlan

    @property
    def risks(self) -> frozenset[Risk]:
        """The step's classes, less those that the environment rules out."""
        allowed = self.step_plan.target.loaded.allow_risks if self.step_plan.target else None
        return self.step.risks if allowed is None else self.step.risks & {Risk.READ_ONLY, *allowed}


@dataclass
class Plan:
    """A workflow with each step's jobs, and the targets that they use."""

    loaded: LoadedWorkflow
    steps: list[PlannedStep]  # In run order.
    targets: Targets
    code: list[str] = field(default_factory=list)  # The operator's adapters and programs, as the scope names them.

    @property
    def used_targets(self) -> list[Target]:
        return list(self.targets.opened.values())

    @property
    def approvals(self) -> list[str]:
        return list(dict.fromkeys(name for planned in self.steps for name in planned.step.approvals))

    @property
    def approval_risks(self) -> dict[str, list[Risk]]:
        given = {(approval_for(each.step, risk), risk) for each in self.steps for risk in each.step.risks}
        return {name: [risk for risk in Risk if (name, risk) in given] for name in self.approvals}

    @property
    def addresses(self) -> list[str]:
        return sorted({each.url for target in self.used_targets for each in target.addresses.endpoints if each.url})

    @property
    def profile_digest(self) -> str:
        digests = sorted(loaded.digest for loaded in self.targets.profiles.values())
        further = [dump_json(document) for planned in self.steps for document in planned.step_plan.documents]
        return hashlib.sha256("".join([*digests, *further]).encode(errors="replace")).hexdigest()

    @property
    def warnings(self) -> list[str]:
        of_documents = [str(each) for loaded in self.targets.profiles.values() for each in loaded.warnings]
        of_targets = [each for target in self.used_targets for each in target.warnings]
        of_addresses = [each for planned in self.steps for end in planned.step_plan.endpoints for each in end.warnings]
        of_workflow = map(str, [*self.loaded.warnings, *self._repeated_writes()])
        return list(dict.fromkeys([*of_workflow, *of_documents, *of_targets, *of_addresses]))

    def _repeated_writes(self) -> Iterator[Problem]:
        first: dict[object, Step] = {}
        for planned in self.steps:
            step, target = planned.step, planned.step_plan.target
            bases = tuple(each.url for each in target.addresses.endpoints) if target else ()
            for job in (job for job in planned.step_plan.jobs if job.mutates):
                keys = ((task.id, task.role_name, job.source, bases) for task in job.tasks if task.risk.mutates)
                for earlier in [first.setdefault(key, step) for key in keys]:
                    if earlier is not step and job.used_by:
                        yield step.source.problem(
                            f"the step '{earlier.id}' uses the fixture '{job.id}' too, so each makes one of its own; "
                            "to share it, select its scenarios in one step"
                        )
                    elif earlier is not step:
                        yield step.source.problem(
                            f"the step '{earlier.id}' runs '{job.id}' too, so its writes are sent twice; "
                            "keep it to one step with `only` or `tags`"
                        )

    def scope(self) -> Scope:
        """Return how far the plan reaches, for the run's record and for `--within`."""
        targets = self.used_targets
        allowances = {*self.code, *(each for target in targets for each in scope.allowances_of_target(target))}
        deletions: set[str] = set()
        for step_plan in (planned.step_plan for planned in self.steps):
            if step_plan.target:
                deletions.update(each for job in step_plan.jobs for each in scope.deletions_of(job, step_plan.target))
            allowances.update(each for job in step_plan.jobs for each in scope.allowances_of_job(job, step_plan.target))
        return Scope(
            origins=sorted({origin for target in targets for origin in target.addresses.origins}),
            roles=list(dict.fromkeys(name for target in targets for name in target.roles)),
            risks=sorted({risk for planned in self.steps for risk in planned.risks}),
            variables=sorted({name for target in targets for name in target.used_variables.names}),
            secret_variables=sorted({name for target in targets for name in target.used_variables.secret}),
            allowances=sorted(allowances),
            deletions=sorted(deletions),
            risk_rules=scope.rules_by_origin(targets),
        )


def make_plan(loaded: LoadedWorkflow, harnesses: Mapping[str, Harness], targets: Targets) -> Plan:
    """Have each step's harness plan it. Raises DocumentError with the problems of all steps."""
    steps: list[PlannedStep] = []
    problems: list[Problem] = []
    for step in in_run_order(loaded.workflow.steps):
        if step.harness not in harnesses:
            hint = (
                suggest(step.harness, harnesses) or f"; choose from {', '.join(harnesses)}, or load one with --adapter"
            )
            problems.append(step.source.problem(f"no harness is named '{step.harness}'{hint}", "harness"))
            continue
        try:
            steps.append(PlannedStep(step, harnesses[step.harness](HarnessContext(step, loaded.workflow, targets))))
        except DocumentError as error:
            problems += error.problems
    if problems:
        raise DocumentError(in_order(problems))
    return Plan(loaded, steps, targets)
