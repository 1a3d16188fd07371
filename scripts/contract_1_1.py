"""The records of contract 1.1, for its published schemas. Nothing writes them; `reader` reads them."""

from typing import Literal

from pydantic import BaseModel, Field, NonNegativeInt

from e2e_verification.documents.models.base import Value
from e2e_verification.documents.risk import Risk
from e2e_verification.evidence.records import Artifact, CleanupSummary
from e2e_verification.evidence.verdicts import Status


class FindingV1(BaseModel):
    id: str
    status: Status
    title: str
    message: str = ""
    severity: Literal["P0", "P1", "P2", "P3"]
    evidence: list[str] = Field(min_length=1)
    category: str = ""
    case_id: str = ""


class StepResultV1(BaseModel):
    contract_version: Literal["1.1"]
    step_id: str
    harness: str
    risk: Risk = Risk.READ_ONLY
    started_at: str = ""
    finished_at: str = ""
    status: Status
    functional_status: Literal["PASS", "FAIL", "BLOCKED"] = Field(alias="functionalStatus")
    usability_status: Literal["PASS", "REVIEW", "NOT_RUN"] = Field(alias="usabilityStatus")
    summary: dict[str, NonNegativeInt] = {}
    findings: list[FindingV1] = []
    artifacts: list[Artifact] = []
    cleanup: CleanupSummary = Field(default_factory=CleanupSummary)
    recommended_next_steps: list[str] = []
    metadata: dict[str, Value] = {}


class RunRecordV1(BaseModel):
    contract_version: Literal["1.1"]
    run_id: str
    workflow: str
    workflow_digest: str = ""
    profile: str = ""
    status: Status
    started_at: str = ""
    updated_at: str = ""
    finished_at: str = ""
    steps: dict[str, StepResultV1]
