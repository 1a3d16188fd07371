"""GitHub Markdown that fits a step summary: what matters most comes first, and the end is dropped if it must be."""

import re
from collections.abc import Iterable, Iterator

from e2e_verification.evidence.files import encode
from e2e_verification.evidence.verdicts import Status
from e2e_verification.reports.leaks import Leaks, what_was_seen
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
from e2e_verification.reports.tables.matrix import Matrix, cell_word
from e2e_verification.reports.tables.resources import LEGEND, ResourceTable
from e2e_verification.reports.wording import (
    assessed,
    code_block,
    details,
    duration,
    measured,
    name_of,
    shorten,
    visible,
)

_MOST_BYTES = 1_000_000  # GitHub drops a summary of over 1 MiB whole.
_MOST_CONCERNS = 50
_MOST_ITEMS = 200
_CUT = "\n\n**The rest is left out, to fit a step summary. See report.html.**\n"
# Markup, and what GitHub would turn into a link, a mention or a formula. An underscore inside a word is none.
_SPECIAL = re.compile(r"[\\`*\[\]|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\n": "<br>"})


def render(model: ReportModel) -> bytes:
    """Return the run as Markdown."""
    lines: list[str] = []
    size = 0
    for line in _lines(model):
        size += len(line.encode()) + 1
        if size > _MOST_BYTES:
            return encode("\n".join(lines) + _CUT)
        lines.append(line)
    return encode("\n".join(lines) + "\n")


def _lines(model: ReportModel) -> Iterator[str]:
    run = model.run
    yield f"# {run.status}: {_text(run.workflow)}\n\n{model.headline}"
    if not model.stored.finished:
        yield f"\n**{UNFINISHED}**"
    if run.residue:
        rows = ([item.status, residue_name(item), residue_reason(item)] for item in run.residue)
        yield from _table("Residue", ["Status", "Write", "Why"], rows)
        yield _block("\n".join(model.removals))
    yield from _table("Run", ["Fact", "Value"], model.facts)
    yield from _table("Steps", ["Step", "Status", "Functional", "Usability", "Result", "Time"], _steps(model))
    if model.next_commands:
        yield "\n## What to do next\n" + _block("\n".join(model.next_commands))
    leaks = Leaks(model)
    yield from _leaks(leaks)
    if concerns := model.concerns_but_sightings:
        yield "\n## Needs attention"
        yield from map(_concern, concerns[:_MOST_CONCERNS])
        yield from _rest(len(concerns) - _MOST_CONCERNS)
    yield from _listed("Warnings", model.warnings)
    for heading, items in model.gaps:
        yield from _listed(heading, items)
    yield from _scans(leaks)
    yield from _resources(ResourceTable(model))
    yield from _matrix(model)
    yield from _table("Checks", ["Status", "Step", "Check", "Role", "Assertions", "Measured", "Time"], _checks(model))


def _steps(model: ReportModel) -> Iterator[list[str]]:
    for step_id, step in model.run.steps.items():
        result = "\n".join(filter(None, [tally(model.step_counts(step_id)), step_reason(step)]))
        verdicts = [step.status, assessed(step.functional_status), assessed(step.usability_status)]
        yield [step_id, *verdicts, result, duration(step_elapsed_ms(step))]


def _concern(concern: Concern) -> str:
    step, check = concern.first
    others = f" and {len(concern.others):,} more" if concern.others else ""
    leak = " (access leak)" if check.is_leak else ""
    said = [f"{label + ':':<11}" + shorten(text, 1500).replace("\n", "\n" + " " * 11) for label, text in details(check)]
    heading = f"\n### {check.status}: {_text(name_of(check))}{others}{leak}, in {_text(step)}"
    return heading + ("\n" + _block("\n".join(said)) if said else "")


def _leaks(leaks: Leaks) -> Iterator[str]:
    if leaks.found:
        rows = map(_sighting, leaks.found[:_MOST_ITEMS])
        yield from _table("Leaks", ["Status", "Who", "Saw", "Where", "Check"], rows)
        yield from _rest(len(leaks.found) - _MOST_ITEMS)
    if leaks.excepted:
        meant = (
            [check.role, what_was_seen(check), check.subject, check.sighting.meant]
            for _, check in leaks.excepted[:_MOST_ITEMS]
            if check.sighting
        )
        yield from _table("Excepted sightings", ["Who", "Saw", "Where", "Why it is meant"], meant)
        yield from _rest(len(leaks.excepted) - _MOST_ITEMS)


def _sighting(concern: Concern) -> list[str]:
    step, check = concern.first
    places = "\n".join(entry.check.subject for entry in concern.entries)
    return [check.status, check.role, what_was_seen(check), places, f"{step}: {check.id}"]


def _scans(leaks: Leaks) -> Iterator[str]:
    if leaks.scans:
        yield f"\n## Leak scans\n\nLeaks: {leaks.headline}."
    for scan in leaks.scans[:_MOST_ITEMS]:
        yield f"\n{_text(scan.name)}: {_text(scan.summary)}"
        if scan.notes:
            yield "\n<details><summary>What it did not reach</summary>\n" + _block("\n".join(scan.notes))
            yield "\n</details>"


def _resources(table: ResourceTable) -> Iterator[str]:
    if table.resources:
        rows = (
            [name, row.action, *(cell.word for cell in row.cells)]
            for name, actions in table.resources.items()
            for row in actions
        )
        yield from _table("Resources", ["Resource", "Action", *table.roles], rows)
        yield f"\n{LEGEND}"


def _rest(number: int) -> Iterator[str]:
    if number > 0:
        yield f"\n{number:,} more are among the checks below."


def _matrix(model: ReportModel) -> Iterator[str]:
    matrix = Matrix(model.entries, model.run.scope.roles)
    surfaces = sorted(matrix.surfaces, key=lambda surface: surface.as_declared)
    rows = (
        [each.id, *(cell_word(each.cells[role].check) if role in each.cells else "not tried" for role in matrix.roles)]
        for each in surfaces[:_MOST_ITEMS]
    )
    if surfaces:
        yield from _table("Access matrix", ["Surface", *matrix.roles], rows)
    if len(surfaces) > _MOST_ITEMS:
        yield f"\n{len(surfaces) - _MOST_ITEMS:,} more surfaces are among the checks below."


def _checks(model: ReportModel) -> Iterator[list[str]]:
    for step, check in sorted(model.entries, key=lambda entry: entry.check.status is Status.PASS):
        name = "\n".join(dict.fromkeys(filter(None, [check.id, check.title, check.subject])))
        status = f"{check.status} (flaky)" if check.flaky else check.status
        yield [status, step, name, check.role, check.expected, measured(check), duration(check.elapsed_ms)]


def _table(heading: str, columns: list[str], rows: Iterable[Iterable[str]]) -> Iterator[str]:
    yield f"\n## {heading}\n\n{_row(columns)}\n{'|---' * len(columns)}|"
    yield from map(_row, rows)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_text, cells))} |"


def _listed(heading: str, items: list[str]) -> Iterator[str]:
    if items:
        yield f"\n## {heading}\n"
        yield from (f"- {_text(item)}" for item in items[:_MOST_ITEMS])
    if len(items) > _MOST_ITEMS:
        yield f"- and {len(items) - _MOST_ITEMS:,} more"


def _text(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", visible(shorten(text, 4000))).translate(_ENTITIES)


def _block(text: str) -> str:
    return "\n" + code_block(text)
