"""The workflow: which harnesses run, in what order, and behind which approvals."""

from typing import Literal

from e2e_verification.documents.base import Located, Value
from e2e_verification.documents.risk import Risk


class Step(Located):
    id: str
    harness: str
    needs: list[str] = []
    args: dict[str, Value] = {}
    when: Literal["success", "failure", "always"] = "success"
    risk: Risk = Risk.READ_ONLY
    approval: str = ""
    also: dict[Risk, str] = {}
    retries: int = 0
    idempotent: bool = False
    timeout_seconds: int | None = None

    @property
    def risks(self) -> frozenset[Risk]:
        return frozenset({Risk.READ_ONLY, self.risk, *self.also})

    @property
    def approvals(self) -> list[str]:
        return list(dict.fromkeys(name for name in (self.approval, *self.also.values()) if name))


class Workflow(Located):
    version: Literal[1]
    name: str
    profile: str = ""
    steps: list[Step]
