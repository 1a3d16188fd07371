"""The workbook: a sheet for each part of a report. No cell is a formula, and no colour lacks its word."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from io import BytesIO

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font, NamedStyle, PatternFill
from openpyxl.utils import get_column_letter

from e2e_verification.evidence.verdicts import Status
from e2e_verification.reports.leaks import Leaks, what_was_seen
from e2e_verification.reports.model import (
    UNFINISHED,
    Entry,
    ReportModel,
    residue_name,
    residue_reason,
    step_reason,
    tally,
)
from e2e_verification.reports.tables.matrix import CellLabel, Matrix, cell_word
from e2e_verification.reports.tables.resources import ResourceTable, RoleOutcome
from e2e_verification.reports.timelines import TimelineStage, timelines
from e2e_verification.reports.wording import assessed, measured, shorten, visible

# Ink and ground.
_COLOURS = {
    "heading": ("FFFFFF", "1B2430"),
    "leak": ("FFFFFF", "B3231C"),
    "FAIL": ("B3231C", "FDEBE9"),
    "BLOCKED": ("835200", "FCF1D8"),
    "REVIEW": ("3D4CB0", "EBEDFC"),
    "PASS": ("17693A", "E5F4EA"),
    "SKIP": ("566170", "F3F5F7"),
}
_LONGEST_CELL = 16_000  # A cell holds 32,767 UTF-16 units, and a character may take two.
_EXCEL_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")

Cell = str | int | tuple[str, str]  # A pair is a text and the name of its style.


def render(model: ReportModel) -> bytes:
    """Return the run as a workbook."""
    book = Workbook(write_only=True)
    top = Alignment(vertical="top", wrap_text=True)
    book.add_named_style(NamedStyle("text", font=Font(name="Calibri", size=11), alignment=top, number_format="@"))
    for name, (ink, ground) in _COLOURS.items():
        font = Font(name="Calibri", size=11, bold=name != "SKIP", color=ink)
        book.add_named_style(NamedStyle(name, font=font, fill=PatternFill("solid", fgColor=ground), alignment=top))
    matrix = Matrix(model.entries, model.run.scope.roles)
    _sheet(book, "Summary", [("Item", 26), ("Status", 14), ("Detail", 100)], _summary(model))
    if leaks := Leaks(model):
        _sheet(book, "Leaks", _LEAK_COLUMNS, _leaks(leaks))
    if leaks.scans:
        _sheet(book, "Scans", [("Scan", 40), ("Searched", 44), ("Not reached", 100)], _scans(leaks))
    if (table := ResourceTable(model)).resources:
        columns = [("Resource", 20), ("Action", 26), ("Request", 34), *((role, 18) for role in table.roles)]
        _sheet(book, "Resources", columns, _resources(table))
    _sheet(book, "Matrix", [("Surface", 44), *((role, 18) for role in matrix.roles)], _matrix(matrix))
    _sheet(book, "Checks", _CHECK_COLUMNS, map(_check, model.entries))
    _sheet(book, "Writes", _WRITE_COLUMNS, _writes(model))
    _sheet(book, "Findings", _FINDING_COLUMNS, _findings(model))
    content = BytesIO()
    book.save(content)
    return content.getvalue()


def _sheet(book: Workbook, title: str, columns: list[tuple[str, int]], rows: Iterable[Sequence[Cell]]) -> None:
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "B2" if title == "Matrix" else "A2"
    for number, (_, width) in enumerate(columns, start=1):
        sheet.column_dimensions[get_column_letter(number)].width = width

    def cell(value: Cell) -> object:
        if isinstance(value, int) or not value:
            return value or None
        text, style = value if isinstance(value, tuple) else (value, value if isinstance(value, Status) else "text")
        made = WriteOnlyCell(sheet, shorten(_EXCEL_ESCAPE.sub("_x005F_", visible(str(text))), _LONGEST_CELL))
        made.data_type = "s"  # Else `=1+1` is stored as a formula, and `#N/A` as an error.
        made.style = str(style)
        return made

    sheet.append([cell((heading, "heading")) for heading, _ in columns])
    count = 1
    for row in rows:
        sheet.append([cell(value) for value in row])
        count += 1
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(columns))}{count}"


def _assessment(status: Status) -> Cell:
    return assessed(status), status


def _summary(model: ReportModel) -> Iterator[Sequence[Cell]]:
    run = model.run
    yield ["Verdict", run.status, model.headline + ("" if model.stored.finished else f" {UNFINISHED}")]
    for item in run.residue:
        yield ["Residue", item.status, f"{residue_name(item)}: {residue_reason(item)}\n{model.removal(item)}"]
    yield ["Functional", _assessment(model.functional_status)]
    yield ["Usability", _assessment(model.usability_status)]
    for step_id, step in run.steps.items():
        said = [tally(model.step_counts(step_id)), step_reason(step)]
        yield [f"Step {step_id}", step.status, "\n".join(filter(None, said))]
    facts = [("Workflow", run.workflow), ("Run", run.run_id), *model.facts, ("Seal", model.stored.seal_digest)]
    yield from ([label, "", text] for label, text in facts if text)
    for label, items in [
        ("Next", model.next_commands),
        ("Warning", model.warnings),
        ("No step ran", run.not_run),
        ("Private, not checked", run.private_not_checked),
        ("No check touches", run.uncovered_operations),
    ]:
        yield from ([label, "", item] for item in items)


_LEAK_COLUMNS = [
    ("Status", 11),
    ("Who", 14),
    ("Saw", 44),
    ("Where", 44),
    ("Why it is meant", 40),
    ("Step", 16),
    ("Check", 34),
]


def _leaks(leaks: Leaks) -> Iterator[list[Cell]]:
    for step, check in [*(entry for concern in leaks.found for entry in concern.entries), *leaks.excepted]:
        meant = check.sighting.meant if check.sighting else ""
        yield [check.status, check.role, what_was_seen(check), check.subject, meant, step, check.id]


def _scans(leaks: Leaks) -> Iterator[Sequence[Cell]]:
    for scan in leaks.scans:
        yield from ([scan.name, scan.summary, note] for note in scan.notes or [""])


def _resources(table: ResourceTable) -> Iterator[list[Cell]]:
    for name, rows in table.resources.items():
        yield from ([name, row.action, row.subject, *map(_outcome, row.cells)] for row in rows)


def _outcome(cell: RoleOutcome) -> Cell:
    is_quiet = cell.status is Status.PASS and not cell.got_through
    return cell.word and (cell.word, "leak" if cell.is_leak else "SKIP" if is_quiet else cell.status)


def _matrix(matrix: Matrix) -> Iterator[list[Cell]]:
    for surface in matrix.surfaces:
        yield [surface.id, *(_reach(surface.cells.get(role)) for role in matrix.roles)]


def _reach(entry: Entry | None) -> Cell:
    if entry is None:
        return "not tried"
    word = cell_word(entry.check)
    return word, "leak" if entry.check.is_leak else "SKIP" if word == CellLabel.REFUSED else entry.check.status


_CHECK_COLUMNS = [
    *[("Status", 11), ("Step", 16), ("Check", 34), ("Role", 14), ("Request", 34), ("Title", 28), ("Functional", 13)],
    *[("Usability", 13), ("Reason", 48), ("Expected", 36), ("Observed", 36), ("Measured", 24), ("Notes", 30)],
    *[("Time (ms)", 11), ("Profile", 22)],
]


def _check(entry: Entry) -> list[Cell]:
    step, check = entry
    notes = [*filter(None, ["flaky" if check.flaky else "", check.known]), *check.usability, *check.notes]
    return [
        *(check.status, step, check.id, check.role, check.subject, check.title),
        *(_assessment(check.functional_status), _assessment(check.usability_status)),
        *(check.reason, check.expected, check.observed, measured(check), "\n".join(notes)),
        *(check.elapsed_ms, check.source),
    ]


_WRITE_COLUMNS = [
    *[("Status", 11), ("Step", 16), ("Scenario", 24), ("Marker", 23), ("Stage", 10), ("Check", 30), ("Role", 14)],
    *[("Request", 34), ("What happened", 56), ("At (UTC)", 20)],
]


def _writes(model: ReportModel) -> Iterator[list[Cell]]:
    for timeline in timelines(model):
        if not any(each.stage is TimelineStage.WRITE for each in timeline.entries):
            continue
        for each in timeline.entries:
            at = datetime.fromtimestamp(each.at, UTC).strftime("%Y-%m-%d %H:%M:%S") if each.at else ""
            place = [timeline.step, timeline.scenario, timeline.marker]
            yield [each.status, *place, each.stage, each.check, each.role, each.subject, each.text, at]


_FINDING_COLUMNS = [("Status", 11), ("Step", 16), ("Check", 34), ("Role", 14), ("Finding", 70), ("Repeat", 70)]


def _findings(model: ReportModel) -> Iterator[list[Cell]]:
    for concern in model.concerns:
        for step, check in concern.entries:
            where = check.subject if check.sighting else ""
            said = [
                "Access leak" if check.is_leak else "",
                check.title,
                where,
                check.reason,
                *check.usability,
                *check.notes,
            ]
            yield [check.status, step, check.id, check.role, "\n".join(filter(None, said)), check.curl]
