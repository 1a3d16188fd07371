"""A case of an audit as the engine sees it. Planning one needs no Playwright."""

import asyncio
from dataclasses import dataclass, field

import httpx

from e2e_verification.checks.context import StepContext
from e2e_verification.checks.job import Job, JobResult, PlannedCheck
from e2e_verification.documents.models.page_steps import Viewport
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.models.ui_audit import AuditViewport, Safety
from e2e_verification.drivers.browser.locate import require_playwright
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.variables import VariableScope
from e2e_verification.evidence.files import CHECKS, step_folder
from e2e_verification.evidence.records import CheckRecord, Finding
from e2e_verification.evidence.verdicts import Status
from e2e_verification.loading.ui_audit import Scene


@dataclass
class AuditUser:
    """A role whose pages are pictured. Its cases share it, so that its login is proven once."""

    target: Target
    role: Role
    authenticated_selector: str | None
    safety: Safety
    proving: asyncio.Lock = field(default_factory=asyncio.Lock)
    proven_generation: int = 0  # The login after which the selector was seen.
    failure: str = ""

    @property
    def scope(self) -> VariableScope:
        return self.target.variables.scope(self.role)

    def may_read(self, url: httpx.URL) -> bool:
        return not self.safety.block_external_hosts or url.host in self.safety.allowed_external_hosts


@dataclass(kw_only=True)
class AuditJob(Job):
    scene: Scene
    viewport: AuditViewport
    sitter: AuditUser
    with_accessibility: bool
    shard: str

    @property
    def subject(self) -> str:
        return f"PAGE {self.scene.case.route} ({self.scene.state}, {self.viewport.name})"

    @property
    def size(self) -> Viewport:
        return Viewport.model_construct(width=self.viewport.width, height=self.viewport.height)

    def planned(self) -> list[PlannedCheck]:
        return [PlannedCheck(self.id, self.role, self.subject)]

    def row(self, status: Status, reason: str = "") -> CheckRecord:
        row = super().row(status, reason)
        row.subject = self.subject
        return row

    async def run(self, context: StepContext, report: JobResult) -> None:
        target = self.sitter.target
        target.base("web", self.sitter.role)
        require_playwright(target.operator.environ)
        from e2e_verification.checks.ui_audit.case import audit_case

        row = await audit_case(self, context)
        report.rows.append(row)
        if self.scene.fixture and self.scene.fixture.known_gap:
            finding = Finding(
                id=f"{self.id}-KNOWN-GAP",
                status=Status.REVIEW,
                title=f"Known gap: {self.subject} as {self.role}",
                message=self.scene.fixture.known_gap,
                evidence=[f"{step_folder(context.step_id)}/{CHECKS}", *(each.path for each in row.artifacts)],
                category="usability",
                case_id=self.id,
            )
            report.findings.append(finding)
