"""What a report has to say about a run, worked out once for all formats."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from e2e_verification.evidence.journal.events import EventKind
from e2e_verification.evidence.reader import StoredRun
from e2e_verification.evidence.records import (
    CLEANUP_ROW,
    CONTRACT_VERSION,
    Artifact,
    CheckRecord,
    Finding,
    Residue,
    StepResult,
)
from e2e_verification.evidence.verdicts import ReasonCode, Status, worst
from e2e_verification.reports.command_lines import choice_flags, command_line, flags, shell_line, target_flags
from e2e_verification.reports.wording import counted, details, duration, milliseconds_between, name_of, utc_time

# Gravest first, with the word that a step's summary counts them under.
COUNTED_AS = {
    Status.FAIL: "failed",
    Status.BLOCKED: "blocked",
    Status.REVIEW: "review",
    Status.PASS: "passed",
    Status.SKIP: "skipped",
}
UNFINISHED = "The run did not finish: it was stopped, or is still going."
_GRAVITY = list(COUNTED_AS)


class Entry(NamedTuple):
    """A check's row, with its step."""

    step: str
    check: CheckRecord

    @property
    def is_whole_step(self) -> bool:
        return self.check.id == _step_name(self.step)


@dataclass
class Concern:
    """A check that needs attention, with those blocked for the same reason, or its sightings at other routes."""

    first: Entry
    others: list[Entry] = field(default_factory=list)

    @property
    def entries(self) -> list[Entry]:
        return [self.first, *self.others]

    def names(self, most: int, separator: str) -> str:
        """Return the first few of its checks by name."""
        names = [name_of(entry.check) for entry in [self.first, *self.others[: most - 1]]]
        rest = len(self.others) + 1 - len(names)
        return separator.join(names) + (f"{separator[-1]}and {rest:,} more" if rest else "")


class ReportModel:
    """What every format of a report has to say about a run, each part worked out once."""

    def __init__(self, stored: StoredRun, folder: Path | None = None) -> None:
        self.folder = folder or stored.path  # Where the report will lie, which its links start from.
        self.stored = stored
        self.run = stored.run

    @cached_property
    def entries(self) -> list[Entry]:
        """Every check, and a stand-in for each finding or step whose status no check accounts for."""
        return [
            Entry(step_id, self._with_later_cleanup(step_id, check))
            for step_id, step in self.run.steps.items()
            for check in _with_stand_ins(step, self.stored.checks(step_id))
        ]

    @cached_property
    def cleaned_since(self) -> set[tuple[str, str, str]]:
        """The step, id and role of each cleanup that gave up at first, and that a later command completed."""
        left: set[tuple[str, str, str]] = set()
        cleaned: set[tuple[str, str, str]] = set()
        for event in self.stored.events:
            row = (event.step, event.check.removesuffix(f"@{event.role}") + CLEANUP_ROW, event.role)
            if event.kind is EventKind.RESIDUE:
                left.add(row)
                cleaned.discard(row)
            elif event.kind is EventKind.CLEAN and row in left:
                cleaned.add(row)
        return cleaned

    def was_cleaned_since(self, entry: Entry) -> bool:
        """Return whether a row tells of test data that was left, and is gone by now."""
        return not entry.check.status.stands and (entry.step, entry.check.id, entry.check.role) in self.cleaned_since

    def _with_later_cleanup(self, step: str, check: CheckRecord) -> CheckRecord:
        if not (self.cleaned_since and self.was_cleaned_since(Entry(step, check))):
            return check
        return check.model_copy(update={"reason": f"cleaned up since; when the run ended, {check.reason}"})

    def cleanup_message(self, step: StepResult) -> str:
        """Return what became of a step's test data, as it is by now."""
        is_outdated = not step.cleanup.status.stands and any(each[0] == step.step_id for each in self.cleaned_since)
        if not is_outdated:
            return step.cleanup.message
        left = sum(each.step == step.step_id for each in self.run.residue)
        return f"{left} left; the rest was cleaned up since" if left else "cleaned up since"

    @cached_property
    def distinct_entries(self) -> list[Entry]:
        """The entries without the sightings that an earlier step has made too."""
        first: dict[object, Entry] = {}
        for position, entry in enumerate(self.entries):
            first.setdefault((entry.check.key, entry.check.status) if entry.check.sighting else position, entry)
        return list(first.values())

    @cached_property
    def concerns(self) -> list[Concern]:
        """Gravest first, and leaks before other failures."""
        concerns: dict[object, Concern] = {}
        for position, entry in enumerate(self.distinct_entries):
            step, check = entry
            if check.status in (Status.PASS, Status.SKIP) or self._is_told_by_its_sightings(entry):
                continue
            key: object = (step, check.reason) if check.status is Status.BLOCKED else position
            if check.sighting:
                key = (check.id, check.role, check.status, check.reason)
            if key in concerns:
                concerns[key].others.append(entry)
            else:
                concerns[key] = Concern(entry)
        return sorted(
            concerns.values(), key=lambda each: (_GRAVITY.index(each.first.check.status), not each.first.check.is_leak)
        )

    @cached_property
    def concerns_but_sightings(self) -> list[Concern]:
        """The concerns for a format that lists the sightings apart."""
        return [concern for concern in self.concerns if not concern.first.check.sighting]

    @cached_property
    def sightings_by_scenario(self) -> dict[tuple[str, str], list[Entry]]:
        """The sightings, by their step and their scenario."""
        sightings: dict[tuple[str, str], list[Entry]] = {}
        for entry in self.entries:
            if entry.check.sighting:
                sightings.setdefault((entry.step, entry.check.scenario), []).append(entry)
        return sightings

    def _is_told_by_its_sightings(self, entry: Entry) -> bool:
        step, check = entry
        if check.reason_code != ReasonCode.LEAK or not check.is_a_scan:
            return False
        sightings = self.sightings_by_scenario.get((step, check.scenario), ())
        return any(each.check.is_leak and each.check.status is check.status for each in sightings)

    def details(self, check: CheckRecord) -> list[tuple[str, str]]:
        """Return what there is to say about a check, with the command that asks the target again."""
        return [*details(check), *([("Try", self.try_line(check))] if check.try_arguments else [])]

    def try_line(self, check: CheckRecord) -> str:
        """Return the command that repeats a check's read."""
        return command_line("try", *check.try_arguments, *target_flags(self.run.invocation))

    @property
    def choice(self) -> str:
        """The flags that chose a part of the checks; nothing if all were run."""
        given = self.run.invocation
        words = choice_flags(given)
        return ", ".join(filter(None, [shell_line(*words), "those that had failed or changed" if given.jobs else ""]))

    def beside(self, entry: Entry) -> list[Entry]:
        """Return the same check as the other roles made it."""
        return [
            each for each in self._by_id[entry.step, entry.check.id] if each is not entry and not each.check.sighting
        ]

    @cached_property
    def _by_id(self) -> dict[tuple[str, str], list[Entry]]:
        by_id: defaultdict[tuple[str, str], list[Entry]] = defaultdict(list)
        for entry in self.entries:
            by_id[entry.step, entry.check.id].append(entry)
        return by_id

    def whole_step(self, step_id: str) -> Entry:
        """Return an entry that stands for a step as a whole."""
        return Entry(step_id, _step_as_check(self.run.steps[step_id]))

    def step_counts(self, step_id: str) -> Counter[Status]:
        """Return how many of a step's checks have each status."""
        if checks := self.stored.checks(step_id):
            return Counter(check.status for check in checks)
        summary = self.run.steps[step_id].summary
        return +Counter({status: summary.get(word, 0) for status, word in COUNTED_AS.items()})

    @cached_property
    def counts(self) -> Counter[Status]:
        return sum(map(self.step_counts, self.run.steps), Counter())

    @cached_property
    def leaks(self) -> int:
        return sum(entry.check.is_leak for entry in self.distinct_entries)

    @property
    def headline(self) -> str:
        return " ".join(filter(None, [f"{tally(self.counts) or 'Nothing was checked'}.", self.alarms]))

    @property
    def alarms(self) -> str:
        """What the counts of checks do not tell."""
        parts = []
        if self.leaks:
            parts.append(counted(self.leaks, "access leak"))
        for status in (Status.FAIL, Status.BLOCKED):
            steps = [name for name, step in self.run.steps.items() if step.status is status]
            if number := sum(not self.step_counts(name)[status] for name in steps):
                parts.append(f"{counted(number, 'step')} {COUNTED_AS[status]}")
        if self.run.residue:
            parts.append(f"{counted(len(self.run.residue), 'write')} not cleaned up")
        return ", ".join(parts) + "." if parts else ""

    @property
    def functional_status(self) -> Status:
        """A run can be worse than its steps, for its residue or for not finishing."""
        return worst([self.run.status.functional, *(step.functional_status for step in self.run.steps.values())])

    @property
    def usability_status(self) -> Status:
        return worst(step.usability_status for step in self.run.steps.values())

    @property
    def elapsed_ms(self) -> float | None:
        """Timestamps count whole seconds, so the steps' own times tell more about a short run."""
        whole = milliseconds_between(self.run.started_at, self.run.finished_at)
        steps = sum(step.metadata.elapsed_ms for step in self.run.steps.values())
        return steps if whole is not None and steps and whole < steps + 1000 else whole

    @property
    def facts(self) -> list[tuple[str, str]]:
        run = self.run
        approvals = [
            f"{each.name}: {each.user}{f' ({each.approved_by})' if each.approved_by else ''}, {utc_time(each.at)}"
            for each in run.approvals
        ]
        facts = [
            ("Target", "\n".join(run.targets)),
            ("Environment", run.invocation.environment),
            ("Source revision", run.source_revision),
            ("Approvals", "\n".join(approvals) or ("none" if run.contract_version == CONTRACT_VERSION else "")),
            ("Started", utc_time(run.started_at)),
            ("Took", "" if self.elapsed_ms is None else duration(self.elapsed_ms)),
            ("Profile", run.profile),
            ("Shard", run.invocation.shard),
            ("Chosen checks", self.choice),
        ]
        return [fact for fact in facts if fact[1]]

    @property
    def next_commands(self) -> list[str]:
        if self.stored.finished or self.run.contract_version != CONTRACT_VERSION:
            return self.run.next_commands
        return [self._command("resume")]

    def removal(self, residue: Residue) -> str:
        """Return the command that removes this test data."""
        return residue.command or self._command("cleanup")

    @property
    def removals(self) -> list[str]:
        return list(dict.fromkeys(map(self.removal, self.run.residue)))

    @property
    def run_dir(self) -> Path:
        """The run directory as a command names it, so that it works in the folder where the run was started too."""
        started_in = self.run.invocation.directory
        return self.stored.path.absolute() if started_in and Path(started_in) != Path.cwd() else self.stored.path

    def _command(self, name: str) -> str:
        return command_line(
            name, "--run-dir", self.run_dir, *flags("--approve", (each.name for each in self.run.approvals))
        )

    @cached_property
    def artifacts(self) -> list[tuple[Entry, Artifact]]:
        """Each artifact once, with the check that it belongs to, or else a stand-in for its step."""
        found = {artifact.path: (entry, artifact) for entry in self.entries for artifact in entry.check.artifacts}
        for step_id, step in self.run.steps.items():
            for artifact in step.artifacts:
                found.setdefault(artifact.path, (self.whole_step(step_id), artifact))
        return list(found.values())

    @cached_property
    def located(self) -> dict[str, str]:
        """The artifacts that may be linked to: recorded path to run-relative path."""
        wanted = (artifact.path for _, artifact in self.artifacts if artifact.path not in self.stored.withheld)
        paths = {path: self.stored.locate(path) for path in wanted}
        return {recorded: path for recorded, path in paths.items() if path}

    @property
    def gaps(self) -> list[tuple[str, list[str]]]:
        """What was not checked, as headings with their items. An empty list is left out."""
        gaps = [
            ("Checks that no step ran", self.run.not_run),
            ("Private data that was not checked, since no allowed role saw it", self.run.private_not_checked),
            ("Operations that no check touches", self.run.uncovered_operations),
        ]
        return [gap for gap in gaps if gap[1]]

    @property
    def warnings(self) -> list[str]:
        paths = (artifact.path for _, artifact in self.artifacts)
        missing = [path for path in paths if path not in self.located and path not in self.stored.withheld]
        return self.run.warnings + [f"Artifact missing, or outside the run directory: {path}" for path in missing]


def tally(counts: Counter[Status]) -> str:
    """Return the counts of checks in words."""
    words = COUNTED_AS | {Status.REVIEW: "to review"}
    parts = [f"{counts[status]:,} {word}" for status, word in words.items() if counts[status]]
    return f"{counted(counts.total(), 'check')}: {', '.join(parts)}" if parts else ""


def step_reason(step: StepResult) -> str:
    """Return why a step ended as it did, if it says."""
    return step.metadata.error or step.metadata.reason


def step_elapsed_ms(step: StepResult) -> float:
    """Return how long a step took."""
    return step.metadata.elapsed_ms or milliseconds_between(step.started_at, step.finished_at) or 0


def residue_name(residue: Residue) -> str:
    """Return the write that left test data, in a few words."""
    name = residue.check + (f" as {residue.role}" if residue.role else "")
    return name + (f" ({with_marker(residue.subject, residue.marker)})" if residue.subject else "")


def with_marker(subject: str, marker: str) -> str:
    """Put the marker into a request that the journal holds as the document wrote it."""
    return subject.replace("${marker}", marker) if marker else subject


def residue_reason(residue: Residue) -> str:
    """Return why test data is left, with the marker that it bears."""
    return residue.reason + (f"; marker {residue.marker}" if residue.marker else "")


def _with_stand_ins(step: StepResult, checks: list[CheckRecord]) -> list[CheckRecord]:
    if step.findings:
        told = {text for check in checks for text in (check.id, check.reason) if text}
        findings = [each for each in step.findings if told.isdisjoint((each.id, each.case_id, each.message))]
        checks = checks + [_finding_as_check(finding) for finding in findings]
    accounted_for = worst(check.status for check in checks)
    if not checks or step.metadata.error or worst([accounted_for, step.status]) is not accounted_for:
        return [*checks, _step_as_check(step)]
    return checks


def _finding_as_check(finding: Finding) -> CheckRecord:
    return CheckRecord(
        id=finding.id,
        title=finding.title,
        status=finding.status,
        functional_status=finding.status.functional,
        reason=finding.message,
        notes=[f"Severity {finding.severity}", *(f"Evidence: {path}" for path in finding.evidence)],
    )


def _step_name(step_id: str) -> str:
    return f"step {step_id}"


def _step_as_check(step: StepResult) -> CheckRecord:
    return CheckRecord(
        id=_step_name(step.step_id),
        status=step.status,
        functional_status=step.functional_status,
        usability_status=step.usability_status,
        reason=step_reason(step) or (step.cleanup.message if step.cleanup.status is step.status else ""),
        notes=step.recommended_next_steps,
    )
