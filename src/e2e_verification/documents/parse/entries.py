"""The entries of a `for_each` as a spreadsheet holds them: a column for each name, a row for each entry."""

import re
from collections.abc import Iterable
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
    return entries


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
