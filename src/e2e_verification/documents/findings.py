"""The errors and warnings that cross-checking a profile gathers."""

from dataclasses import dataclass, field

from e2e_verification.documents.base import Located
from e2e_verification.documents.errors import Problem
from e2e_verification.documents.nodes import Key


@dataclass(slots=True)
class Findings:
    """A profile with invalid parts is cross-checked without them, so some absences are no news."""

    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    damaged: set[int] = field(default_factory=set)  # By id: the mappings that have an error somewhere inside.
    lost: set[Key] = field(default_factory=set)  # The keys, wherever they are, of which something was left out.

    def error(self, part: Located, message: str, *keys: Key) -> None:
        self.errors.append(part.source.problem(message, *keys))

    def warn(self, part: Located, message: str, *keys: Key) -> None:
        self.warnings.append(part.source.problem(message, *keys))

    def intact(self, part: Located) -> bool:
        return id(part.source.node) not in self.damaged

    def complete(self, *keys: str) -> bool:
        return self.lost.isdisjoint(keys)
