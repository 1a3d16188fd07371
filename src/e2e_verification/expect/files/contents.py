"""Checks the cells of a table, and says how many offend and in which rows."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import IO
from xml.parsers import expat

from e2e_verification.documents.parse.tables import Row, Table, TableError
from e2e_verification.documents.values import Json
from e2e_verification.expect.files.headers import SAMPLE_ROWS, are_labels, find_header, folded
from e2e_verification.expect.matchers.rules import Rule
from e2e_verification.expect.values import NOTHING, read_comma_number

MAX_ROW_NUMBERS = 20
_SHEET_NAMESPACE = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_FORMULA_STARTS = frozenset("=+-@\t\r")
_SIGNED_FIGURE = re.compile(r"[+-][ (]*[$€£]?[0-9.][0-9 ().,-]*%?|[+-]+")  # An amount, a phone number or a dash.


@dataclass(slots=True)
class Tally:
    """How many cells offend, and in which rows."""

    count: int = 0
    rows: list[int] = field(default_factory=list)  # The first few.

    def add(self, row: int) -> None:
        """Count a cell of this row."""
        self.count += 1
        if len(self.rows) < MAX_ROW_NUMBERS and row not in self.rows[-1:]:
            self.rows.append(row)

    def where(self) -> str:
        """Return the first rows in words."""
        more = ", ..." if len(self.rows) == MAX_ROW_NUMBERS < self.count else ""
        return f"{'row' if len(self.rows) == 1 else 'rows'} {', '.join(map(str, self.rows))}{more}"


def counting_formulas(rows: Iterable[Row], formulas: Tally) -> Iterator[Row]:
    """Pass on the rows of delimited text, and count their formulas on the way."""
    for row in rows:
        for cell in row.cells:
            if cell[:1] in _FORMULA_STARTS and not _SIGNED_FIGURE.fullmatch(cell) and read_comma_number(cell) is None:
                formulas.add(row.number)
        yield row


def workbook_formulas(path: Path) -> Tally:
    """Count the formulas of every sheet, hidden ones too.

    openpyxl gives values or formulas, and a second pass of it is slow.
    """
    formulas = Tally()
    try:
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                if name.lower().endswith(".xml"):
                    with archive.open(name) as part:
                        _scan_part(part, formulas)
    except Exception as error:  # Each compression method raises errors of its own.
        raise TableError(f"it is not a readable XLSX workbook ({type(error).__name__})") from None
    return formulas


def _scan_part(part: IO[bytes], formulas: Tally) -> None:
    row_tag, formula_tag = f"{_SHEET_NAMESPACE} row", f"{_SHEET_NAMESPACE} f"
    row = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row
        if tag == row_tag:
            row = int(attributes.get("r", row + 1))
        elif tag == formula_tag:
            formulas.add(row)

    def refuse_entity(*_declaration: object) -> None:
        raise ValueError("a workbook declares no XML entities")

    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartElementHandler = start
    parser.EntityDeclHandler = refuse_entity
    parser.ParseFile(part)


@dataclass(slots=True)
class Contents:
    """What one pass over an export has counted."""

    columns: list[str] = field(default_factory=list)
    columns_certain: bool = True  # If not, they may be a title or a row of data.
    header_row: int | None = None
    rows: int = 0
    failing: dict[str, Tally] = field(default_factory=dict)  # For each column that was asked for and is there.
    overlong: Tally = field(default_factory=Tally)  # Rows with more cells than the header.
    single_cells: int = 0  # Rows without a separator, under a header that has one.
    formulas: Tally = field(default_factory=Tally)


def scan_table(table: Table, rules: Mapping[str, Rule], asked: set[str], *, count_formulas: bool) -> Contents:
    """Find a table's header, and test each cell of the columns that have a rule."""
    contents = Contents()
    rows = counting_formulas(table.rows, contents.formulas) if count_formulas else table.rows
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        return contents
    header = find_header(sample, asked)
    contents.columns, contents.columns_certain = header.names, header.certain
    contents.header_row, width = sample[header.index].number, len(sample[header.index].cells)
    tests = [
        (index, rule.test, contents.failing.setdefault(column, Tally()))
        for column, rule in rules.items()
        for index in _positions(column, header.names)
    ]
    for number, cells in chain(sample[header.index + 1 :], rows):
        contents.rows += 1
        if len(cells) < width:
            contents.single_cells += len(cells) == 1
            cells = cells + [""] * (width - len(cells))
        elif len(cells) > width and table.separator and any(cells[width:]):
            contents.overlong.add(number)
        for index, test, failing in tests:
            if test(cells[index]):
                failing.add(number)
    return contents


def scan_items(items: list[Json], rules: Mapping[str, Rule]) -> Contents:
    """Do the same for a JSON list, whose items are its rows and their keys its columns."""
    columns = list(dict.fromkeys(key for item in items if isinstance(item, dict) for key in item))
    contents = Contents(columns, are_labels(columns), rows=len(items))
    for column, rule in rules.items():
        for index in _positions(column, columns):
            failing = contents.failing.setdefault(column, Tally())
            for number, item in enumerate(items, 1):
                if rule.test(item.get(columns[index], NOTHING) if isinstance(item, dict) else NOTHING):
                    failing.add(number)
    return contents


def _positions(column: str, names: list[str]) -> list[int]:
    exact = [index for index, name in enumerate(names) if name == column]
    return exact or [index for index, name in enumerate(names) if folded(name) == folded(column)]
