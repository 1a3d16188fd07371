"""`plan`: what a workflow would do, without touching the network."""

from collections.abc import Iterator

from e2e_verification.app.options import Options
from e2e_verification.app.planner import plan_of
from e2e_verification.checks.collect import scenario_jobs
from e2e_verification.checks.tasks import PlannedCheck
from e2e_verification.documents.errors import InvalidInput
from e2e_verification.documents.models.base import CamelCase
from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.profile_warnings import missing_bases
from e2e_verification.engine.plan import Plan, PlannedStep
from e2e_verification.evidence.records import CLEANUP_ROW
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.harnesses.profile_checks import not_run, uncovered_operations
from e2e_verification.reports.wording import counted, first_lines, one_line

_MOST_LINES, _LONGEST_LINE = 40, 400


class CheckView(CamelCase):
    """A check as `plan` prints it."""

    id: str
    role: str
    subject: str
    risk: Risk


class StepView(CamelCase):
    """A step as `plan` prints it."""

    id: str
    harness: str
    needs: list[str]
    when: str
    risk: Risk
    approval: str | None
    also: dict[Risk, str]
    retries: int
    idempotent: bool
    timeout_seconds: int | None
    blocked: str | None
    checks: list[CheckView]


class PlanView(CamelCase):
    """All that `plan` prints."""

    workflow: str
    profile: str
    workflow_digest: str
    target_mode: str
    host_alias: str
    steps: list[StepView]
    dry_run: bool = True
    approvals: list[str]
    origins: list[str]
    variables: list[str]
    optional_variables: list[str]
    unset_variables: list[str]  # But for the optional ones.
    lowerings: list[str]
    not_run: list[str]
    uncovered_operations: list[str]
    warnings: list[str]

    def text(self) -> str:
        """Return it as the terminal shows it."""
        marks = dict.fromkeys(self.optional_variables, " (optional)") | dict.fromkeys(
            self.unset_variables, " (not set)"
        )
        variables = [name + marks.get(name, "") for name in self.variables]
        sections = {
            "Origins": self.origins,
            "Variables": variables,
            "Approvals": self.approvals,
            "Requests that a check declares harmless": self.lowerings,
            "Checks that no step runs": self.not_run,
            "Operations that no check touches": self.uncovered_operations,
            "Warnings": self.warnings,
        }
        lines = [f"Workflow {self.workflow}, profile {self.profile or '(per step)'}, target mode {self.target_mode}"]
        lines += [line for step in self.steps for line in _step_lines(step)]
        for title, items in sections.items():
            lines += ["", f"{title}:", *first_lines(items, _MOST_LINES, _LONGEST_LINE)] if items else []
        return "\n".join(lines)


def _step_lines(step: StepView) -> Iterator[str]:
    facts = [step.harness, counted(len(step.checks), "check"), step.risk]
    facts += [f"approval {step.approval}"] if step.approval else []
    facts += [f"{risk} under {name}" for risk, name in step.also.items()]
    facts += [f"needs {' and '.join(step.needs)}"] if step.needs else []
    facts += [f"when {step.when}"] if step.when != "success" else []
    yield f"\n{step.id}: {', '.join(facts)}"
    if step.blocked:
        yield f"  would be BLOCKED: {one_line(step.blocked, _LONGEST_LINE)}"
    roles: dict[tuple[str, str, Risk], list[str]] = {}
    for check in step.checks:
        roles.setdefault((check.id, check.subject, check.risk), []).append(check.role)
    yield from first_lines([_check_line(*check, names) for check, names in roles.items()], _MOST_LINES, _LONGEST_LINE)


def _check_line(check_id: str, subject: str, risk: Risk, roles: list[str]) -> str:
    line = check_id if subject in ("", check_id) else f"{check_id}: {subject}"
    # A cleanup has the class of the write that it undoes, which would look wrong beside a DELETE.
    label = "covered by the write's approval" if check_id.endswith(CLEANUP_ROW) and risk.needs_cleanup else risk
    return line + (f" as {', '.join(roles)}" if any(roles) else "") + ("" if risk is Risk.READ_ONLY else f" [{label}]")


def _optional_variables(plan: Plan) -> list[str]:
    # An account with an `id` does without its `id_env`.
    accounts = [role.account for target in plan.used_targets for role in target.profile.roles if role.account]
    needed = {name for target in plan.used_targets for name in target.used_variables.secret}
    needed |= {account.id_env for account in accounts if account.id_env and not account.id}
    return sorted({account.id_env for account in accounts if account.id_env} - needed)


def view_of(options: Options) -> PlanView:
    """Plan the workflow, and describe what it would do."""
    plan = plan_of(options, Redactor())
    workflow, scope, addressing = plan.loaded.workflow, plan.scope(), plan.targets.addressing
    checks = {each.step.id: [check for job in each.step_plan.jobs for check in job.planned()] for each in plan.steps}
    environ, optional = plan.targets.settings.environ, _optional_variables(plan)
    return PlanView(
        workflow=workflow.name,
        profile=workflow.profile,
        workflow_digest=plan.loaded.digest,
        target_mode=addressing.mode,
        host_alias=addressing.host_alias,
        steps=[_step_view(planned, checks[planned.step.id]) for planned in plan.steps],
        approvals=plan.approvals,
        origins=scope.origins,
        variables=scope.variables,
        optional_variables=optional,
        unset_variables=[name for name in scope.variables if name not in optional and not environ.get(name)],
        lowerings=list(
            dict.fromkeys(_lowering(each) for listed in checks.values() for each in listed if each.lowered_from)
        ),
        not_run=not_run(planned.step_plan for planned in plan.steps),
        uncovered_operations=uncovered_operations(plan),
        warnings=plan.warnings,
    )


def validated(options: Options) -> tuple[str, list[str]]:
    """Return the document's name and its warnings. Raises DocumentError if it is not valid."""
    given = options.invocation
    if bool(given.config_file) == bool(given.workflow_file):
        raise InvalidInput("give either --config PROFILE or --workflow WORKFLOW")
    if given.workflow_file:
        plan = plan_of(options, Redactor())
        blocked = [
            f"step {each.step.id} would be BLOCKED: {each.step_plan.blocked}"
            for each in plan.steps
            if each.step_plan.blocked
        ]
        baseless = [warning for target in plan.used_targets for warning in missing_bases(target.addresses)]
        return plan.loaded.workflow.name, [*plan.warnings, *baseless, *blocked]
    target = options.profile_target(Redactor())
    list(scenario_jobs(target, target.profile.scenarios))  # Some ids are known only once they are filled in.
    return target.profile.name, [*map(str, target.loaded.warnings), *target.warnings, *missing_bases(target.addresses)]


def _lowering(check: PlannedCheck) -> str:
    return f"{check.id}: {check.subject} is lowered from {check.lowered_from} to {check.risk}"


def _step_view(planned: PlannedStep, checks: list[PlannedCheck]) -> StepView:
    step = planned.step
    blockers = (blocker for endpoint in planned.step_plan.endpoints for blocker in endpoint.blockers)
    return StepView(
        **{
            key: getattr(step, key)
            for key in ("id", "harness", "needs", "when", "risk", "also", "retries", "idempotent")
        },
        approval=step.approval or None,
        timeout_seconds=step.timeout_seconds,
        blocked=str(planned.step_plan.blocked or "") or next(blockers, None),
        checks=[CheckView(id=each.id, role=each.role, subject=each.subject, risk=each.risk) for each in checks],
    )
