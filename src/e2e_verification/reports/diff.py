"""Compare two runs, check by check."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator

from pydantic import BaseModel

from e2e_verification.documents.values import as_text
from e2e_verification.evidence.reader import StoredRun
from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.verdicts import Status
from e2e_verification.reports.leaks import looked_again
from e2e_verification.reports.model import Entry, ReportModel, residue_name
from e2e_verification.reports.tables.matrix import CellLabel
from e2e_verification.reports.wording import defuse, first_lines, one_line

_BAD = (Status.FAIL, Status.BLOCKED)
_MOST_LINES = 50


class Change(BaseModel):
    """How one check differs between two runs."""

    step: str
    id: str
    role: str
    old: str | None  # A status, a cell's word or a score; None where the run has no such check.
    new: str | None
    reason: str = ""
    route: str = ""  # Of a sighting.

    def __str__(self) -> str:
        name = f"{self.step}: {self.id}" + (f" as {self.role}" if self.role else "")
        name += f" at {self.route}" if self.route else ""
        values = " -> ".join(value for value in (self.old, self.new) if value is not None)
        return f"{name}: {values}" + (f" ({self.reason})" if self.reason else "")


class RunDiff(BaseModel):
    """All that differs between two runs."""

    old_status: Status
    new_status: Status
    regressed: bool = False
    newly_failing: list[Change] = []  # Now FAIL, or now BLOCKED without having failed before; new checks too.
    new_leaks: list[Change] = []  # Whatever their status, so under `known` too.
    new_residue: list[str] = []
    access: list[Change] = []
    fixed: list[Change] = []
    changed: list[Change] = []  # Any other change of status.
    scores: list[Change] = []
    added: list[Change] = []
    vanished: list[Change] = []
    choice: str = ""  # The flags that chose a part of the later run's checks.

    def text(self) -> str:
        """Return it as the terminal shows it."""
        groups: dict[str, list[Change] | list[str]] = {
            "New residue": self.new_residue,
            "New leaks": self.new_leaks,
            "Newly failing or blocked": self.newly_failing,
            "Access changed": self.access,
            "Fixed": self.fixed,
            "Otherwise changed": self.changed,
            "Scores": self.scores,
            "New": self.added,
            "Vanished": self.vanished,
        }
        lines = []
        for heading, items in groups.items():
            if items:
                lines += [f"{heading} ({len(items):,}):", *first_lines(items, _MOST_LINES), ""]
        verdict = "Regression" if self.regressed else "No regression" if lines else "No difference"
        lines.append(f"{verdict}. The run was {self.old_status} and is {self.new_status}.")
        if self.choice:
            lines.append(f"The later run has only a part of the checks: {one_line(self.choice)}")
        return defuse("\n".join(lines))


def diff(old: StoredRun, new: StoredRun) -> RunDiff:
    """Compare two runs, check by check."""
    result = RunDiff(old_status=old.run.status, new_status=new.run.status)
    was, now = ReportModel(old), ReportModel(new)
    result.choice = now.choice
    for before, after in _pairs(was.entries, now.entries):
        before, after = before or _step_in(was, after), after or _step_in(now, before)
        if after and after.check.is_leak and not (before and before.check.is_leak):
            label = CellLabel.of(before.check.access) if before and before.check.access else None
            result.new_leaks.append(_change(after, label, CellLabel.LEAK))
        if before and after:
            _compare(result, before, after)
        elif after and after.check.sighting and after.check.is_leak:
            pass  # It is no new check, and is listed above.
        elif after:
            change = _change(after, None, after.check.status, after.check.reason)
            result.added.append(change)
            if after.check.status in _BAD:
                result.newly_failing.append(change)
        elif before and before.check.sighting and before.check.is_leak and looked_again(before, now):
            result.fixed.append(_change(before, CellLabel.LEAK, "not seen"))
        elif before:
            result.vanished.append(_change(before, before.check.status, None))
    known = {(item.step, item.check, item.role) for item in old.run.residue}
    result.new_residue = [
        residue_name(item) for item in new.run.residue if (item.step, item.check, item.role) not in known
    ]
    news = result.newly_failing or result.new_leaks or result.new_residue
    result.regressed = bool(news) or _worsened(old.run.status, new.run.status)
    return result


def _step_in(model: ReportModel, entry: Entry | None) -> Entry | None:
    # A step that has no checks in one run is neither new nor gone: it compares with its status in the other.
    step = model.run.steps.get(entry.step) if entry and entry.is_whole_step else None
    return model.whole_step(entry.step) if entry and step and step.status is not entry.check.status else None


def _pairs(old: list[Entry], new: list[Entry]) -> Iterator[tuple[Entry | None, Entry | None]]:
    """Match checks within their step, then across steps, since a step may have been renamed."""
    keys: list[Callable[[Entry], object]] = [
        lambda entry: (entry.step, entry.check.key),
        lambda entry: entry.check.key,
    ]
    for key in keys:
        waiting: defaultdict[object, deque[Entry]] = defaultdict(deque)
        for entry in old:
            waiting[key(entry)].append(entry)
        unmatched = []
        for entry in new:
            if candidates := waiting[key(entry)]:
                yield candidates.popleft(), entry
            else:
                unmatched.append(entry)
        old, new = [entry for entries in waiting.values() for entry in entries], unmatched
    yield from ((None, entry) for entry in new)
    yield from ((entry, None) for entry in old)


def _compare(result: RunDiff, before: Entry, after: Entry) -> None:
    was, now = before.check, after.check
    if was.status is not now.status:
        is_excused = now.known or (now.sighting and now.sighting.meant)
        fixed = was.status in _BAD and now.status.stands and not is_excused
        group = result.newly_failing if _worsened(was.status, now.status) else result.fixed if fixed else result.changed
        group.append(_change(after, was.status, now.status, now.reason))
    if was.access and now.access and CellLabel.of(was.access) is not CellLabel.of(now.access):
        result.access.append(_change(after, CellLabel.of(was.access), CellLabel.of(now.access)))
    if was.measurements.get("score") != now.measurements.get("score"):
        result.scores.append(_change(after, _score(was), _score(now)))


def _worsened(old: Status, new: Status) -> bool:
    return new in _BAD and old not in (new, Status.FAIL)


def _score(check: CheckRecord) -> str:
    return as_text(check.measurements.get("score", "none"))


def _change(entry: Entry, old: str | None, new: str | None, reason: str = "") -> Change:
    step, check = entry
    route = check.sighting.route if check.sighting else ""
    return Change(step=step, id=check.id, role=check.role, old=old, new=new, reason=reason, route=route)
