"""A case of a UI audit: one page in one state at one size, for one role. Planning one needs no Playwright."""

import asyncio
from dataclasses import dataclass, field

import httpx

from e2e_verification.checks.job import Job
from e2e_verification.checks.tasks import PlannedCheck
from e2e_verification.documents.models.page_steps import Viewport
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.models.ui_audit import AuditViewport, Safety
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.variables import VariableScope
from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.verdicts import Reason, Status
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
        """Return whether an audited page may load this URL of another origin."""
        return not self.safety.block_external_hosts or url.host in self.safety.allowed_external_hosts


@dataclass(kw_only=True)
class AuditCase(Job):
    """One page in one state at one size, as a job."""

    scene: Scene
    viewport: AuditViewport
    user: AuditUser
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

    def row(self, status: Status, reason: Reason | None = None) -> CheckRecord:
        row = super().row(status, reason)
        row.subject = self.subject
        return row
