"""The access matrix: surfaces by roles."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from e2e_verification.evidence.records import AccessCell, CheckRecord
from e2e_verification.evidence.verdicts import Status
from e2e_verification.reports.model import Entry
from e2e_verification.reports.wording import counted


class CellLabel(StrEnum):
    """The word for a cell of the matrix."""

    ALLOWED = "allowed"
    REFUSED = "refused"
    LEAK = "LEAK"
    LOCKED_OUT = "locked out"
    ERROR = "error"
    UNKNOWN = "unknown"

    @classmethod
    def of(cls, cell: AccessCell) -> "CellLabel":
        """Return the word for what a role should get and what it got."""
        if cell.outcome == "through":
            return cls.ALLOWED if cell.allowed else cls.LEAK
        if cell.outcome == "refused":
            return cls.LOCKED_OUT if cell.allowed else cls.REFUSED
        return cls(cell.outcome)


def cell_word(check: CheckRecord) -> str:
    """Return what happened, and the status too where the word would otherwise suggest a pass."""
    reach = CellLabel.of(check.access) if check.access else CellLabel.UNKNOWN
    misleads = reach in (CellLabel.ALLOWED, CellLabel.REFUSED) and check.status is not Status.PASS
    return f"{reach} ({check.status})" if misleads else reach.value


@dataclass(slots=True)
class MatrixRow:
    """One surface, with its cell for each role."""

    step: str
    id: str
    subject: str
    cells: dict[str, Entry] = field(default_factory=dict)

    @property
    def as_declared(self) -> bool:
        return all(entry.check.status is Status.PASS for entry in self.cells.values())


class Matrix:
    """A run's access cells, by surface and role. Those of resources have a table of their own."""

    def __init__(self, entries: list[Entry], role_order: list[str]) -> None:
        surfaces: dict[tuple[str, str], MatrixRow] = {}
        for entry in entries:
            if entry.check.access and not entry.check.resource:
                key = (entry.step, entry.check.id)
                if key not in surfaces:
                    surfaces[key] = MatrixRow(*key, entry.check.subject)
                surfaces[key].cells[entry.check.role] = entry
        self.surfaces = list(surfaces.values())
        self.roles = roles_in_order((role for surface in self.surfaces for role in surface.cells), role_order)

    @property
    def findings(self) -> str:
        """Its leaks in words. A cell that nothing is known of may be one."""
        cells = [entry.check.access for surface in self.surfaces for entry in surface.cells.values()]
        unknown = sum(cell is not None and cell.outcome in ("unknown", "error") for cell in cells)
        leaks = [counted(self.leaks, "leak")] if self.leaks or not unknown else []
        return ", ".join([*leaks, *([f"{counted(unknown, 'cell')} not proven"] if unknown else [])])

    @property
    def leaks(self) -> int:
        return sum(entry.check.is_leak for surface in self.surfaces for entry in surface.cells.values())


def roles_in_order(roles: Iterable[str], order: list[str]) -> list[str]:
    """Return each of these roles once, first those that the order names."""
    tried = dict.fromkeys(roles)
    return [role for role in dict.fromkeys([*order, *tried]) if role in tried]
