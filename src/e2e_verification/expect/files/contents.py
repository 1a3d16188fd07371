"""One pass over the rows of an export, keeping nothing but counts and row numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain, islice

from e2e_verification.documents.tables import Table
from e2e_verification.documents.values import Json
from e2e_verification.expect.files.formulas import counting_formulas
from e2e_verification.expect.files.headers import SAMPLE_ROWS, are_labels, find_header, folded
from e2e_verification.expect.files.tally import Tally
from e2e_verification.expect.rules import Rule
from e2e_verification.expect.values import NOTHING


@dataclass(slots=True)
class Contents:
    columns: list[str] = field(default_factory=list)
    columns_certain: bool = True  # If not, they may be a title or a row of data.
    header_row: int | None = None
    rows: int = 0
    failing: dict[str, Tally] = field(default_factory=dict)  # For each column that was asked for and is there.
    overlong: Tally = field(default_factory=Tally)  # Rows with more cells than the header.
    formulas: Tally = field(default_factory=Tally)


def scan_table(table: Table, rules: Mapping[str, Rule], asked: set[str], *, count_formulas: bool) -> Contents:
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
            cells = cells + [""] * (width - len(cells))
        elif len(cells) > width and table.separator and any(cells[width:]):
            contents.overlong.add(number)
        for index, test, failing in tests:
            if test(cells[index]):
                failing.add(number)
    return contents


def scan_items(items: list[Json], rules: Mapping[str, Rule]) -> Contents:
    """The items of a JSON list are its rows, counted from 1, and their keys its columns."""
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
