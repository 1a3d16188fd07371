"""The entries of a `for_each` as a spreadsheet holds them: a column for each name, a row for each entry."""

import re
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path

from e2e_verification.documents.errors import DocumentError, Problem, Source, fatal_error
from e2e_verification.documents.parse.syntax import typed
from e2e_verification.documents.parse.table_files import column_letters, read_table_rows
from e2e_verification.documents.parse.tables import Row
from e2e_verification.documents.values import Json

_AS_TEXT = re.compile(r"\s*:\s*text$", re.IGNORECASE)  # After a column's name.
# A number as a spreadsheet shows it: with a decimal comma, with its thousands set apart, or rounded to an exponent.
_SHOWN_NUMBER = re.compile(
    r"-?(?:\d+,\d+|[1-9]\d{0,2}(?:[, '’\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]\d{3})+(?:[.,]\d+)?"
    r"|[1-9]\d{0,2}(?:\.\d{3})+,\d+|\d(?:[.,]\d+)?E[+-]\d+)"
)
_UNIT = re.compile(r"(?!\d|.*\$\{).+")  # Neither an id such as 007, nor a substitution.
_TOTAL = re.compile(r"total|\bsum", re.IGNORECASE)
_MOST_ROWS_ABOVE_HEADER = 30
_MOST_PROBLEMS = 20


def read_entries(path: Path, used: Iterable[str]) -> list[dict[str, Json]]:
    """Return a mapping for each row below the header, or raise DocumentError.

    `used` are the `${names}` of the check. They tell the header from a title, and give the columns their spelling.
    """
    spelling = {_folded(name): name for name in sorted(used)}
    rows = read_table_rows(path)
    header = _header_among(rows[:_MOST_ROWS_ABOVE_HEADER], spelling)
    body = [row for row in rows if header and row.number > header.number and row.cells != header.cells]
    if header is None or not body:
        raise fatal_error(str(path), 0, "needs a header row with the names, and below it a row for each entry")
    table = _EntryTable(str(path), header, spelling)
    entries = [table.entry(row) for row in body]
    if table.problems:
        raise DocumentError(table.problems[:_MOST_PROBLEMS])
    if _starts_with_units(entries):
        raise fatal_error(
            str(path), body[0].number, "looks like a row of units; remove it, or move it down if it is an entry"
        )
    if _ends_with_totals(entries):
        raise fatal_error(
            str(path), body[-1].number, "looks like a row of totals; remove it, or move it up if it is an entry"
        )
    return entries


def _numbers(values: Iterable[Json]) -> list[int | Decimal]:
    return [each for each in values if isinstance(each, int | Decimal) and not isinstance(each, bool)]


def _starts_with_units(entries: list[dict[str, Json]]) -> bool:
    """Return whether the first row has no number, and has a text above a column of nothing but numbers."""
    first, *below = entries
    labelled = (name for name, value in first.items() if isinstance(value, str) and _UNIT.fullmatch(value))
    columns = ([entry[name] for entry in below if entry[name] != ""] for name in labelled)
    return not _numbers(first.values()) and any(column and _numbers(column) == column for column in columns)


def _ends_with_totals(entries: list[dict[str, Json]]) -> bool:
    """Return whether each number in the last row is the sum of those above it."""
    *above, last = entries
    columns = [[*_numbers(entry[name] for entry in above), total] for name in last for total in _numbers([last[name]])]
    if not all(sum(column[:-1]) == column[-1] for column in columns):
        return False
    is_called_so = any(isinstance(value, str) and _TOTAL.search(value) for value in last.values())
    # Rows that count 1, 2, 3, or that repeat one number among zeros, add up by chance.
    telling = (each for each in columns if sum(map(bool, each)) > 2 and each != [each[0] * n for n in (1, 2, 3)])
    return any(columns if is_called_so and above else telling)


def _folded(title: str) -> str:
    return re.sub(r"[\s_-]+", "", _AS_TEXT.sub("", title)).casefold()


def _header_among(rows: list[Row], spelling: dict[str, str]) -> Row | None:
    """Return the first row with the most names that the check uses; without any, the first with the most cells."""

    def names_in_row(row: Row) -> int:
        return len(spelling.keys() & map(_folded, row.cells))

    if any(map(names_in_row, rows)):
        return max(rows, key=names_in_row)
    return max(rows, key=lambda row: sum(map(bool, row.cells)), default=None)


class _EntryTable:
    """Turns a table's rows into entries, and gathers the problems of its cells."""

    def __init__(self, file: str, header: Row, spelling: dict[str, str]) -> None:
        self._file, self._header = file, header
        self.problems: list[Problem] = []
        self._columns: dict[str, int] = {}
        for column, title in enumerate(header.cells):
            name = spelling.get(_folded(title)) or re.sub(r"[\s{}:$]+", "_", _AS_TEXT.sub("", title))
            if title and self._columns.setdefault(name, column) != column:
                self._complain(header, column, f"column {column_letters(self._columns[name])} is '{name}' too")

    def entry(self, row: Row) -> dict[str, Json]:
        for column, cell in enumerate(row.cells):
            if cell and not self._header.cell(column):
                self._complain(row, column, "its column has no name; name it, or quote a cell that holds the separator")
        return {name: self._value(row, column, name) for name, column in self._columns.items()}

    def _value(self, row: Row, column: int, name: str) -> Json:
        cell = row.cell(column)
        if _AS_TEXT.search(self._header.cell(column)):
            return cell
        if cell.lower() in ("true", "false"):  # Spreadsheets write them in capitals.
            return cell.lower() == "true"
        if _SHOWN_NUMBER.fullmatch(cell):
            advice = f"write it plainly, as in 1234.5, or call the column `{name}:text`"
            self._complain(row, column, f"could be a number or a text; {advice}")
        value: Json = typed(cell) if cell not in ("", "<<") else cell
        return value

    def _complain(self, row: Row, column: int, message: str) -> None:
        cell = f"cell {column_letters(column)}{row.number}"
        self.problems.append(Problem(Source(self._file, row.number), cell, message))
