"""`ui-audit`: each case of an audit, in each of its states, at each viewport."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from e2e_verification.checks.context import StepContext
from e2e_verification.checks.job import JobResult
from e2e_verification.checks.private.watch import PrivateWatch
from e2e_verification.checks.ui_audit.case import AuditCase, AuditUser
from e2e_verification.documents.errors import DocumentError, MappingNode, Problem, in_order, suggest
from e2e_verification.documents.models.fields import Text, missing_file
from e2e_verification.documents.models.ui_audit import AuditRole, UiAudit
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Unresolved, names_in
from e2e_verification.drivers.browser.locate import require_playwright
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.variables import VariableScope, variables_in
from e2e_verification.engine.harness import HarnessContext, StepPlan
from e2e_verification.evidence.files import CHECKS, safe_name, step_folder
from e2e_verification.evidence.records import Finding
from e2e_verification.evidence.verdicts import Status
from e2e_verification.harnesses.selection import SelectionArgs, TargetArgs, select, target_of
from e2e_verification.loading.documents import validate_part
from e2e_verification.loading.ui_audit import Scene, load_audit

_OF_AN_ACCOUNT = ("account.id", "account.password", "totp")


class AuditArgs(TargetArgs):
    """The `args` of `ui-audit`."""

    audit: Text
    """The file that describes the UI audit."""
    shard: str = ""
    """A label on the screenshots; by default the step's id."""
    only: list[str] = []
    """Run only the cases whose id matches one of these globs."""
    roles: list[str] = []
    """Run only the cases of these roles."""


class _AuditJob(AuditCase):
    """Runs one case, and adds a finding for its fixture's known gap."""

    async def run(self, context: StepContext, job_result: JobResult) -> None:
        self.user.target.addresses.base("web", self.user.role)
        require_playwright(self.user.target.settings.environ)
        from e2e_verification.checks.ui_audit.case_run import audit_case

        target = self.user.target
        watch = PrivateWatch(target, job_result.rows.append) if target.profile.private else None
        job_result.rows.insert(0, row := await audit_case(self, context, watch))
        if gap := self.scene.fixture and self.scene.fixture.known_gap:
            title = f"Known gap: {self.subject} as {self.role}"
            finding = Finding(
                id=f"{self.id}-KNOWN-GAP", status=Status.REVIEW, title=title, message=gap, case_id=self.id
            )
            finding.evidence = [f"{step_folder(context.step_id)}/{CHECKS}", *(each.path for each in row.artifacts)]
            finding.category = "usability"
            job_result.findings = [*job_result.findings, finding]


def harness(context: HarnessContext) -> StepPlan:
    """Load the audit, and plan a job for each case, state and viewport."""
    step = context.step
    args = validate_part(AuditArgs, step.args, step.source, "args")
    target = target_of(context, args)
    if fault := next(missing_file(step.source, args.audit, "args", "audit"), None):
        raise DocumentError([step.source.problem(fault.message, *fault.keys)])
    audit, scenes = load_audit(step.source.locate(args.audit), target.profile)
    if problems := [problem for scene in scenes for problem in _unknown_names(scene, audit, target)]:
        raise DocumentError(in_order(problems))
    names = names_in([audit, *(scene.fixture for scene in scenes)])
    target.used_variables.add(variables_in(f"${{{name}}}" for name in names))
    target.warnings += map(str, _warnings(audit, scenes))
    # Whatever the step was approved for, an audit only reads.
    reading = replace(context, step=step.model_copy(update={"risk": Risk.READ_ONLY}))
    chosen = SelectionArgs.model_construct(**{key: value for key, value in args if key in SelectionArgs.model_fields})
    step_plan = select(_jobs(audit, scenes, target, args.shard or step.id), reading, target, chosen)
    used = (target.addresses.endpoint("web", target.roles[job.role]) for job in step_plan.jobs)
    step_plan.endpoints = list({id(endpoint): endpoint for endpoint in used}.values())
    step_plan.documents = [audit.source.node, *(scene.fixture.source.node for scene in scenes if scene.fixture)]
    step_plan.files = [Path(each.file) for each in step_plan.documents if isinstance(each, MappingNode)]
    return step_plan


def _warnings(audit: UiAudit, scenes: Sequence[Scene]) -> Iterator[Problem]:
    for scene in scenes:
        if scene.lacks_proof:
            yield scene.case.source.problem(f"the state {scene.state} has no `proof`, so it will fail", "states")
    # A role may have any other key, so a misspelt one would silently drop the proof of its login.
    for name, role in audit.roles.items():
        for key in audit.source.node["roles"][name] or ():
            if (
                not role.authenticated_selector
                and key not in AuditRole.model_fields
                and (hint := suggest(key, AuditRole.model_fields))
            ):
                yield audit.source.problem(f"has no effect{hint}", "roles", name, key)


def _jobs(audit: UiAudit, scenes: Sequence[Scene], target: Target, shard: str) -> Iterator[_AuditJob]:
    users = {
        name: AuditUser(target, target.roles[name], role.authenticated_selector, audit.safety)
        for name, role in audit.roles.items()
    }
    hosts = audit.safety.allowed_external_hosts if audit.safety.block_external_hosts else ["any host"]
    taken: set[str] = set()
    for scene in scenes:
        case = scene.case
        for viewport in audit.viewports:
            case_id = safe_name(f"UI-{case.page}-{scene.state}-{case.role}-{viewport.name}", taken).upper()
            taken.add(case_id.lower())
            yield _AuditJob(
                id=case_id,
                role=case.role,
                source=case.source,
                scene=scene,
                viewport=viewport,
                user=users[case.role],
                with_accessibility=scene.state == "data" and viewport is audit.accessibility_viewport,
                shard=shard,
                allowances=[f"an audited page's reads from {host}" for host in hosts],
            )


def _unknown_names(scene: Scene, audit: UiAudit, target: Target) -> Iterator[Problem]:
    role = target.roles[scene.case.role]
    scope, own = target.variables.scope(role), {*role.vars, *target.profile.vars, *target.variables.providers}
    contract = audit.state_contract[scene.state]
    parts = [
        (scene.case.source, scene.case),
        (contract.source.at("proof"), contract.proof),
        (audit.source.at("roles", role.name), audit.roles[role.name]),
        *([(scene.fixture.source, scene.fixture)] if scene.fixture else []),
    ]
    for source, part in parts:
        for name in sorted(set(names_in(part)) - own):
            if not _is_built_in(name, scope):
                hint = suggest(name, own) or "; define it in the profile's `vars`, or write $${ for a literal"
                yield source.problem(f"unknown name ${{{name}}}{hint}")


def _is_built_in(name: str, scope: VariableScope) -> bool:
    # Whether its variable is set is a matter for the run.
    try:
        scope(name)
    except Unresolved:
        return name.startswith("env:") or name in _OF_AN_ACCOUNT
    return True
