"""The summary for a terminal, a CI log or a text file."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from e2e_verification.evidence.files import encode
from e2e_verification.evidence.reader import StoredRun
from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.verdicts import Status
from e2e_verification.reports.command_lines import shell_line
from e2e_verification.reports.leaks import Leaks, sighting_details
from e2e_verification.reports.model import (
    UNFINISHED,
    Concern,
    ReportModel,
    residue_name,
    residue_reason,
    step_elapsed_ms,
    step_reason,
    tally,
)
from e2e_verification.reports.release import Release
from e2e_verification.reports.wording import counted, defuse, details, duration, name_of, one_line, own_reason, visible

_COLOURS = {Status.PASS: "32", Status.FAIL: "1;31", Status.BLOCKED: "1;33", Status.REVIEW: "36", Status.SKIP: "2"}
_MOST_CONCERNS = 25
_MOST_ITEMS = 10
_MOST_LINES = 8
_MOST_STEPS = 30
_MOST_FIXES = 4
_COMMANDS = ("Repeat", "Try", "Trace")  # Labels of what is pasted, and so must stay whole.
_LONGEST_IN_LINE = 120
_INDENT = " " * 8


def render(model: ReportModel) -> bytes:
    """Return the summary as a text file."""
    return encode(summary(model.stored) + "\n")


def summary(stored: StoredRun, *, colour: bool = False, files: Sequence[str] = (), brief: bool = False) -> str:
    """Return a run's summary. `files` are lines that stand between its verdict and the commands to type next.

    `brief` counts what was not checked, in place of listing it.
    """
    model = ReportModel(stored)
    writer = _SummaryWriter(model, colour)
    concerns = [each for each in model.concerns if not _fits_its_steps_line(model, each)]
    shown = concerns[:_MOST_CONCERNS]
    partial_scans = [f"{scan.name}: {scan.summary}" for scan in Leaks(model).scans if scan.left_some_out]
    blocks: list[Iterable[str]] = [
        writer.residue(),
        writer.steps(told_below={each.first.step for each in shown if each.first.is_whole_step}),
        *map(writer.concern, shown),
        _more(len(concerns) - len(shown), ""),
        _listed("Warnings:", model.warnings),
        _listed("Leak scans that left addresses out (report.html names them):", partial_scans),
        *(
            [f"{name}: {len(items):,}; see report.html"] if brief or model.choice else _listed(f"{name}:", items)
            for name, items in model.gaps
        ),
        () if brief else _fixes(model),
        writer.verdict(files),
    ]
    return defuse("\n\n".join(filter(None, map("\n".join, blocks))))


def round_summary(stored: StoredRun, *, colour: bool = False) -> str:
    """Return the short summary of a round of `--watch`: what needs attention, or else what has passed."""
    model = ReportModel(stored)
    writer = _SummaryWriter(model, colour)
    shown = model.concerns[:_MOST_CONCERNS]
    blocks = [writer.passes(), *map(writer.concern, shown), _more(len(model.concerns) - len(shown), "")]
    return defuse("\n\n".join(filter(None, map("\n".join, [*blocks, [writer.verdict_line()]]))))


def failure_text(check: CheckRecord, run_dir: Path) -> str:
    """Return one row as the summary shows it."""
    pairs = [*details(check), *_files_of(check, run_dir)]
    return "\n".join([f"{check.status:<7} {one_line(name_of(check))}", *_labelled(pairs)])


def _files_of(check: CheckRecord, run_dir: Path) -> Iterator[tuple[str, str]]:
    for artifact in check.artifacts:
        if artifact.kind == "screenshot":
            yield "Picture", str(run_dir / artifact.path)
        elif artifact.kind == "trace":
            yield "Trace", shell_line("playwright", "show-trace", run_dir / artifact.path)


def _labelled(pairs: Iterable[tuple[str, str]]) -> Iterator[str]:
    for label, text in pairs:
        lines = visible(text).split("\n")
        most = _MOST_STEPS if label == "Steps" else _MOST_LINES
        for number, line in enumerate(lines[:most]):
            shown = one_line(line, 4000 if label in _COMMANDS else 600)
            yield f"{_INDENT}{'' if number else label.lower():<10}{shown}"
        yield from _more(len(lines) - most, _INDENT + " " * 10)


def _fixes(model: ReportModel) -> Iterator[str]:
    if fixes := Release(model).fixes[:_MOST_FIXES]:
        yield "What to do (docs/reference/reason-codes.md has each code):"
        yield from (f"  {problem.code}: {problem.explanation.fix}" for problem, _ in fixes if problem.explanation)


def _fits_its_steps_line(model: ReportModel, concern: Concern) -> bool:
    # Advice about a missing approval needs no block either: the summary ends with the command.
    step_id, check = concern.first
    if concern.others or not concern.first.is_whole_step or model.step_counts(step_id):
        return False
    step = model.run.steps[step_id]
    advises = check.notes and not step.metadata.missing_approvals
    return not advises and check.reason == one_line(step_reason(step), _LONGEST_IN_LINE)


class _SummaryWriter:
    """Makes the blocks of the summary, with or without colour."""

    def __init__(self, model: ReportModel, colour: bool) -> None:
        self._model = model
        self._colour = colour

    def _status(self, status: Status, text: str = "") -> str:
        text = text or f"{status:<7}"
        return f"\x1b[{_COLOURS[status]}m{text}\x1b[0m" if self._colour else text

    def residue(self) -> Iterator[str]:
        residue = self._model.run.residue
        if residue:
            yield self._status(Status.FAIL, "Residue: test data remains on the target, or may remain")
        for item in residue:
            yield f"{self._status(item.status)} {one_line(residue_name(item))}"
            yield _INDENT + one_line(residue_reason(item), 600)
        for command in self._model.removals:
            yield f"  {one_line(command, 4000)}"

    def steps(self, told_below: set[str]) -> Iterator[str]:
        steps = self._model.run.steps
        width = min(40, max(map(len, steps), default=0))
        for step_id, step in steps.items():
            told = tally(self._model.step_counts(step_id))
            elapsed = step_elapsed_ms(step)
            reason = "see below" if step_id in told_below else one_line(step_reason(step), _LONGEST_IN_LINE)
            said = told + (f" ({duration(elapsed)})" if elapsed else "") if told else reason
            yield f"{self._status(step.status)} {one_line(step_id):<{width}}  {said}".rstrip()

    def concern(self, concern: Concern) -> Iterator[str]:
        step, check = concern.first
        if check.sighting:
            heading = name_of(check, route=False) + (" (leak)" if check.is_leak else " (open address)")
            pairs = sighting_details(concern)
        elif concern.others:
            heading = counted(len(concern.others) + 1, "check")
            pairs = [("Reason", check.reason), ("Checks", concern.names(5, ", "))]
        else:
            heading = name_of(check) + (" (access leak)" if check.is_leak else "")
            pairs = self._model.details(check.model_copy(update={"excerpt": "", "measurements": {}}))
            if not own_reason(check):
                pairs = [pair for pair in pairs if pair[0] != "Reason"]
            pairs += _files_of(check, self._model.stored.path)
        place = "" if concern.first.is_whole_step and not concern.others else f"{step}: "
        yield f"{self._status(check.status)} {one_line(place + heading)}"
        yield from _labelled(pairs)

    def passes(self) -> Iterator[str]:
        passed = [entry.check for entry in self._model.entries if entry.check.status is Status.PASS]
        if len(passed) <= _MOST_ITEMS:
            yield from (f"{self._status(Status.PASS)} {one_line(name_of(check))}" for check in passed)

    def verdict_line(self) -> str:
        model = self._model
        took = f" ({duration(model.elapsed_ms)})" if model.elapsed_ms else ""
        return f"{self._status(model.run.status)} {one_line(model.run.workflow)}{took}. {model.headline}"

    def verdict(self, files: Sequence[str]) -> Iterator[str]:
        model = self._model
        if not model.stored.finished:
            yield UNFINISHED
        yield self.verdict_line()
        if model.choice:
            yield f"This is only a part of the checks: {one_line(model.choice)}"
        yield from files
        if model.next_commands:
            yield "\nNext:"
            yield from (f"  {one_line(command, 4000)}" for command in model.next_commands)


def _listed(heading: str, items: list[str]) -> Iterator[str]:
    if items:
        yield heading
        yield from (f"  - {one_line(item, 600)}" for item in items[:_MOST_ITEMS])
        yield from _more(len(items) - _MOST_ITEMS, "  ")


def _more(number: int, indent: str) -> Iterator[str]:
    if number > 0:
        yield f"{indent}... and {number:,} more; see report.html"
