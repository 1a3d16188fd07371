"""Rows of delimited text and of XLSX sheets, streamed. Every cell is text, and blank rows are left out."""

import csv
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from e2e_verification.documents.errors import InvalidInput, suggest

SEPARATORS = ("\t", ";", ",", "|")  # Of two that fit equally the earlier wins, so `1,50;2` has a decimal comma.
MAX_LINE_CHARACTERS = 10_000_000
MAX_SHEET_ROWS = 1_048_576
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 200_000
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-Fa-f]|005[Ff])_")  # How XLSX holds what XML cannot, and the `_` itself.
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[\r\n]*', re.IGNORECASE)


class TableError(InvalidInput):
    """A file cannot be read as a table. The message names neither the file nor any of its cells."""


class WrongEncoding(TableError):
    """A file is not text in the encoding that was named or assumed."""

    def __init__(self, encoding: str) -> None:
        super().__init__(f"it is not text in the encoding {encoding}")


class UnpacksTooLarge(TableError):
    """An archive or a workbook would unpack to more than the limit."""

    def __init__(self, limit_mb: int) -> None:
        self.problem = f"it unpacks to more than the limit of {limit_mb} MB"
        super().__init__(f"{self.problem} (max_unpacked_mb)")


class Row(NamedTuple):
    """A row's number and its cells."""

    number: int  # As a spreadsheet counts: from 1, blank rows included, a quoted line break not.
    cells: list[str]

    def cell(self, column: int) -> str:
        """Return a cell by its column from 0. Those beyond the row's end are empty."""
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True, slots=True)
class Table:
    """The rows of a table, with the separator or the sheet that they were read by."""

    rows: Iterator[Row]  # Raises TableError where the file is broken.
    separator: str | None = None  # None for a sheet, and for text with a single column.
    sheet: str | None = None


@contextmanager
def open_table(path: Path) -> Iterator[Table]:
    """Open the first sheet of a workbook, or else UTF-8 delimited text."""
    with open_sheet(path) if zipfile.is_zipfile(path) else open_delimited(path) as table:
        yield table


@contextmanager
def open_delimited(path: Path, *, encoding: str = "utf-8", separator: str | None = None) -> Iterator[Table]:
    """Open delimited text.

    The separator is the one given, else that of a leading `sep=` line, else the one that fits the first rows.
    """
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise TableError(f"the separator must be one character, not {separator!r}")
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    try:
        file = path.open(encoding=encoding, newline="")
    except LookupError:
        raise TableError(f"there is no text encoding named {encoding!r}") from None
    with file:
        lines = _lines(file, encoding)
        sample = _sample(lines)
        if sample and (declared := _SEPARATOR_LINE.fullmatch(sample[0])):
            separator, sample[0] = separator or declared[1], "\n"
        separator = separator or _detect_separator(sample)
        yield Table(_delimited_rows(chain(sample, lines), separator), separator)


def _lines(file: TextIO, encoding: str) -> Iterator[str]:
    try:
        line = file.readline(MAX_LINE_CHARACTERS).removeprefix("\ufeff")
        while line:
            if len(line) >= MAX_LINE_CHARACTERS - 1:
                raise TableError(f"a line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters")
            if "\0" in line:
                raise UnicodeError
            yield line
            line = file.readline(MAX_LINE_CHARACTERS)
    except UnicodeError:
        raise WrongEncoding(encoding) from None


def _sample(lines: Iterator[str]) -> list[str]:
    sample, size = [], 0
    for line in islice(lines, _SAMPLE_LINES):
        sample.append(line)
        size += len(line)
        if size > _SAMPLE_CHARACTERS:
            break
    return sample


def _detect_separator(sample: list[str]) -> str | None:
    fits = {separator: _fit(sample, separator) for separator in SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    return best if fits[best] > (0, 0) else None


def _fit(sample: list[str], separator: str) -> tuple[int, int]:
    """Return how many rows a separator cuts into equally many cells, and that number, or zeros if there are none."""
    try:
        rows = [cells for cells in csv.reader(sample, delimiter=separator) if "".join(cells).strip()]
    except csv.Error:
        return 0, 0
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths:
        return 0, 0
    count, width = max((count, width) for width, count in widths.items())
    start = next(index for index, cells in enumerate(rows) if len(cells) > 1)
    # Below rows of one cell, this is either a header under a title or a single column with a comma in a value.
    if start and (widths.total() * 2 <= len(rows) - start or not any(map(str.isalpha, "".join(rows[start])))):
        return 0, 0
    return count, width


def _delimited_rows(lines: Iterable[str], separator: str | None) -> Iterator[Row]:
    number = 0
    try:
        # Strict, or a quote that is never closed would swallow the rows after it without a word.
        for number, cells in enumerate(csv.reader(lines, delimiter=separator or ",", strict=True), 1):
            if "".join(cells).strip():
                yield Row(number, cells if separator else [",".join(cells)])
    except csv.Error as error:
        raise TableError(f"row {number + 1} is cut off or wrongly quoted ({error})") from None


def check_unpacked_size(archive: zipfile.ZipFile, max_unpacked_mb: int) -> None:
    """Raise UnpacksTooLarge for an archive past the limit. zipfile never unpacks more than a member states."""
    if sum(member.file_size for member in archive.infolist()) > max_unpacked_mb * 1_000_000:
        raise UnpacksTooLarge(max_unpacked_mb)


@contextmanager
def open_sheet(path: Path, *, sheet: str | None = None, max_unpacked_mb: int = 4000) -> Iterator[Table]:
    """Open the named sheet, else the first visible one. A formula gives the value that was saved with it."""
    with _workbook(path, max_unpacked_mb) as workbook:
        sheets = sorted(workbook.worksheets, key=lambda each: (each.title != sheet, each.sheet_state != "visible"))
        fitting = [each for each in sheets if sheet is None or each.title.casefold() == sheet.casefold()]
        if not fitting:
            hint = suggest(sheet or "", workbook.sheetnames)
            raise TableError(f"it has no sheet named {sheet!r}{hint}" if sheet else "it has no sheet")
        yield Table(_sheet_rows(fitting[0]), sheet=fitting[0].title)


@contextmanager
def _workbook(path: Path, max_unpacked_mb: int) -> Iterator[Any]:
    try:
        import openpyxl
    except ImportError:
        raise TableError("reading XLSX needs the extra `xlsx`: pip install openpyxl defusedxml") from None
    # Given a name instead of a file, openpyxl would go by its extension. Its warnings quote cells.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        with _damage_reported():
            with zipfile.ZipFile(file) as archive:
                check_unpacked_size(archive, max_unpacked_mb)
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with closing(workbook):
            yield workbook


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except TableError:
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise, with cells in the messages.
        raise TableError(f"it is not a readable XLSX workbook ({type(error).__name__})") from None


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    with _damage_reported():
        sheet.reset_dimensions()  # A file may state fewer rows than it holds.
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            if number > MAX_SHEET_ROWS:
                raise TableError(f"a sheet has more than the {MAX_SHEET_ROWS:,} rows that XLSX allows")
            cells = [_cell_text(value) for value in values]
            if "".join(cells).strip():
                yield Row(number, cells)


def _cell_text(value: object) -> str:
    if isinstance(value, str):
        return _ESCAPED_CONTROL.sub(lambda found: chr(int(found[1], 16)), value) if "_x" in value else value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return format(Decimal(repr(value)), "f").removesuffix(".0")
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return value.isoformat() if isinstance(value, date | time) else str(value)
