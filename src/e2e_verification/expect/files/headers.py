"""Finding a table's header, and telling whether it surely is one: only then may evidence show it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from e2e_verification.documents.parse.tables import Row

SAMPLE_ROWS = 50

_NUMBER_OR_DATE = re.compile(r"[+-]?[0-9][0-9.,:/TZ+ -]*")
_SIGN_OF_DATA = re.compile(r"@|://|[0-9]{5}|[0-9][.,:/-][0-9]{2}")
_MAX_LABEL = 80


@dataclass(frozen=True, slots=True)
class Header:
    """A table's header row, and whether it surely is one."""

    index: int  # In the sample.
    names: list[str]
    certain: bool


def folded(name: str) -> str:
    """Return a column's name as it is compared."""
    return name.strip().casefold()


def find_header(sample: Sequence[Row], asked: set[str]) -> Header:
    """Find the header among a table's first rows. `asked` holds the folded names that the check expects."""
    index = _header_index(sample, asked)
    names = [cell.strip() for cell in sample[index].cells[: _extent(sample[index])]]
    labels = are_labels(name for name in names if folded(name) not in asked)
    below = sample[index + 1 :]
    # A name that turns up again further down may be just a value.
    values = {folded(cell) for row in below for cell in row.cells}
    named = any(folded(name) in asked - values for name in names)
    return Header(index, names, labels and (named or _heads_figures(names, below)))


def are_labels(names: Iterable[str]) -> bool:
    """Return whether these cells look like names of columns, not like data."""
    return not any(len(name) > _MAX_LABEL or _SIGN_OF_DATA.search(name) for name in names)


def _header_index(sample: Sequence[Row], asked: set[str]) -> int:
    # By shape, the first row as wide as the table. The names asked for move it only on strong signs.
    widths = Counter(width for width in map(_extent, sample) if width > 1)
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    wide = (index for index, row in enumerate(sample) if _extent(row) >= width and _filled(row) > 1)
    by_shape = next(wide, 0)
    hits = [len(asked & {folded(cell) for cell in row.cells}) for row in sample]
    best = hits.index(max(hits))
    if hits[best] == hits[by_shape]:
        return by_shape
    # A data cell may happen to equal a column's name, and taking its row for the header would hide those above it.
    only_names = hits[best] == _filled(sample[best]) and (best < by_shape or hits[best] > 1)
    below_a_gap = best > by_shape and not hits[by_shape] and sample[best].number > sample[best - 1].number + 1
    return best if only_names or below_a_gap else by_shape


def _heads_figures(names: list[str], rows: Sequence[Row]) -> bool:
    """Return whether words stand above a column of nothing but numbers or dates, as no data row would."""
    if len(rows) < 2 or any(_NUMBER_OR_DATE.fullmatch(name) for name in names):
        return False
    return any(
        all(column < len(row.cells) and _NUMBER_OR_DATE.fullmatch(row.cells[column].strip()) for row in rows)
        for column, name in enumerate(names)
        if name and folded(name) not in ("n/a", "na", "null", "none", "-", "unknown")
    )


def _extent(row: Row) -> int:
    return max(index for index, cell in enumerate(row.cells, 1) if cell.strip())


def _filled(row: Row) -> int:
    return sum(1 for cell in row.cells if cell.strip())
