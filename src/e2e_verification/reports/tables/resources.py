"""The table of resources by action by role."""

from dataclasses import dataclass
from typing import NamedTuple

from e2e_verification.documents.models.leaks.private import PRIVATE_ROW
from e2e_verification.evidence.records import ADDRESSES_SEARCHED
from e2e_verification.evidence.verdicts import ReasonCode, Status, worst
from e2e_verification.reports.model import Entry, ReportModel
from e2e_verification.reports.tables.matrix import CellLabel, cell_word, roles_in_order
from e2e_verification.reports.wording import counted

LEGEND = (
    "Of the roles that may make a write, one makes it, and the others are not tried. "
    "No leak seen: the scan found nothing that the role may not see. An empty cell does not apply."
)
_DONE = "done"
_SCAN, _AFTER_REVOKE = "leak-scan", "-after-revoke"


class RoleOutcome(NamedTuple):
    """What a cell says, and the check that tells more."""

    word: str
    entry: Entry | None = None

    @property
    def status(self) -> Status:
        return self.entry.check.status if self.entry else Status.SKIP

    @property
    def got_through(self) -> bool:
        return self.word in (CellLabel.ALLOWED, _DONE)

    @property
    def is_leak(self) -> bool:
        return self.entry is not None and self.entry.check.is_leak


@dataclass(slots=True)
class ActionRow:
    """One action on a resource, with a cell for each role of the table."""

    action: str
    subject: str
    cells: list[RoleOutcome]


class ResourceTable:
    """A run's resources, each with a row for each action."""

    def __init__(self, model: ReportModel) -> None:
        self._model = model
        found: dict[tuple[str, str], dict[str, dict[str, Entry]]] = {}
        for entry in model.entries:
            # A cleanup is no role's right. The timeline tells of it, and the residue if it failed.
            if (about := entry.check.resource) and about.action != "cleanup":
                actions = found.setdefault((entry.step, about.resource), {})
                actions.setdefault(about.action, {})[entry.check.role] = entry
        tried = (role for actions in found.values() for cells in actions.values() for role in cells)
        self.roles = roles_in_order(tried, model.run.scope.roles)
        names = [name for _, name in found]
        self.resources = {
            name if names.count(name) == 1 else f"{name} ({step})": self._rows(name, actions)
            for (step, name), actions in found.items()
        }

    def _rows(self, resource: str, actions: dict[str, dict[str, Entry]]) -> list[ActionRow]:
        rows = []
        for action, cells in actions.items():
            first = next(iter(cells.values()))
            if action in (_SCAN, _SCAN + _AFTER_REVOKE):
                seen = self._sightings_of(first, resource, action)
                outcomes = [_scanned(first, [it for it in seen if it.check.role == role]) for role in self.roles]
                if action != _SCAN:
                    outcomes = [
                        outcome if _has_lost_it(actions, role) else RoleOutcome("")
                        for role, outcome in zip(self.roles, outcomes, strict=True)
                    ]
                searched = first.check.measurements.get(ADDRESSES_SEARCHED)
                subject = counted(searched, "address") if isinstance(searched, int) else ""
            else:
                updates = actions.get("update", {}) if action.startswith("write ") else {}
                outcomes = [
                    _tried(cells[role]) if role in cells else self._untried(cells, updates.get(role))
                    for role in self.roles
                ]
                subject = first.check.subject
            rows.append(ActionRow(action, subject, outcomes))
        return rows

    def _sightings_of(self, scan: Entry, resource: str, action: str) -> list[Entry]:
        return [
            entry
            for entry in self._model.sightings_by_scenario.get((scan.step, scan.check.scenario), ())
            if entry.check.id.startswith(f"{PRIVATE_ROW}{resource}/")
            and entry.check.id.endswith(_AFTER_REVOKE) == action.endswith(_AFTER_REVOKE)
        ]

    def _untried(self, cells: dict[str, Entry], update: Entry | None) -> RoleOutcome:
        accesses = [entry.check.access for entry in cells.values() if entry.check.access]
        # One role creates and revokes, and a field is tried only by those who may update.
        if not accesses or (update and update.check.access and not update.check.access.allowed):
            return RoleOutcome("")
        # The allowed role goes last, so by then every role that must be refused has its cell.
        is_complete = any(each.allowed for each in accesses) and not self._model.run.invocation.roles
        return RoleOutcome("may, not tried" if is_complete else "not tried")


def _has_lost_it(actions: dict[str, dict[str, Entry]], role: str) -> bool:
    """Return whether a role may read the object before `revoke` and not after. Only those are scanned again."""
    before, after = (actions.get(name, {}).get(role) for name in ("read", "read" + _AFTER_REVOKE))
    if not (before and before.check.access and after and after.check.access):
        return True  # Nothing tells.
    return before.check.access.allowed and not after.check.access.allowed


def _tried(entry: Entry) -> RoleOutcome:
    check = entry.check
    if check.access:
        return RoleOutcome(cell_word(check), entry)
    return RoleOutcome({Status.PASS: _DONE, Status.SKIP: "not tried"}.get(check.status, check.status.value), entry)


def _scanned(scan: Entry, sightings: list[Entry]) -> RoleOutcome:
    """Return what a scan has found for one role, given that role's sightings."""
    gravest = worst(entry.check.status for entry in sightings)
    if leaks := [entry for entry in sightings if entry.check.is_leak]:
        routes = {entry.check.sighting.route for entry in leaks if entry.check.sighting}
        first = next((entry for entry in leaks if entry.check.status is gravest), leaks[0])
        return RoleOutcome(f"LEAK at {counted(len(routes), 'route')}", first)
    if gravest is Status.REVIEW:
        return RoleOutcome("open address", next(entry for entry in sightings if entry.check.status is gravest))
    status = scan.check.status
    if status in (Status.SKIP, Status.BLOCKED):
        return RoleOutcome("not tried" if status is Status.SKIP else "unknown", scan)
    word = "only as excepted" if sightings else "no leak seen"
    if status is Status.PASS:
        return RoleOutcome(word, scan)
    # Another role's leak is not this one's, but a doubt about the scan is everybody's.
    return RoleOutcome(word) if scan.check.reason_code == ReasonCode.LEAK else RoleOutcome(f"{word} ({status})", scan)
