"""What one part of a profile says about another."""

from dataclasses import dataclass, field

from e2e_verification.documents.errors import Problem
from e2e_verification.documents.nodes import Key
from e2e_verification.documents.profile import Profile


@dataclass(slots=True)
class Findings:
    damaged: set[int]
    lost: set[Key]
    errors: list[Problem]
    warnings: list[Problem] = field(default_factory=list)


def check_references(profile: Profile, literals: set[str], findings: Findings) -> None:
    for fault in profile.defaults.missing_files():
        findings.errors.append(profile.source.problem(fault.message, "defaults", "tls", *fault.keys))
