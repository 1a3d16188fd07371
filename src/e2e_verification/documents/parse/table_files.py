"""A table that is part of a profile: its rows, within the limits of a document."""

import zipfile
from pathlib import Path

from e2e_verification.documents.errors import fatal_error
from e2e_verification.documents.parse.tables import Row, TableError, UnpacksTooLarge, open_delimited, open_sheet
from e2e_verification.documents.parse.text_files import MAX_BYTES, read_text
from e2e_verification.documents.parse.tree import MAX_NODES

_MAX_UNPACKED_MB = 200


def read_table_rows(path: Path) -> list[Row]:
    """Return the rows of a CSV file or a workbook's first sheet, or raise DocumentError."""
    if path.stat().st_size > MAX_BYTES:
        raise fatal_error(str(path), 0, "is larger than the limit of 20 MB for a document")
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise fatal_error(str(path), 0, "this kind of workbook cannot be read; save it as XLSX or CSV")
    is_workbook = zipfile.is_zipfile(path) or path.suffix.lower() == ".xlsx"
    if not is_workbook:
        read_text(path)  # For its message about a file that is not UTF-8.
    rows, cells = [], 0
    try:
        with open_sheet(path, max_unpacked_mb=_MAX_UNPACKED_MB) if is_workbook else open_delimited(path) as table:
            for row in table.rows:
                if (cells := cells + len(row.cells)) > MAX_NODES:
                    raise TableError("it holds more than the limit of 2 million cells")
                rows.append(Row(row.number, [cell.strip() for cell in row.cells]))
    except (TableError, OSError) as error:  # No setting moves the limit for a document.
        raise fatal_error(str(path), 0, error.problem if isinstance(error, UnpacksTooLarge) else str(error)) from None
    return rows


def column_letters(column: int) -> str:
    """Return what a spreadsheet calls a column that is counted from 0."""
    return (column_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
