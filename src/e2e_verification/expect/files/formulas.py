"""Cells that a spreadsheet program would run."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO
from xml.parsers import expat

from e2e_verification.documents.tables import Row, TableError
from e2e_verification.expect.files.tally import Tally
from e2e_verification.expect.values import read_comma_number

_SHEET_NAMESPACE = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_FORMULA_STARTS = frozenset("=+-@\t\r")
_SIGNED_FIGURE = re.compile(r"[+-][ (]*[$€£]?[0-9.][0-9 ().,-]*%?|[+-]+")  # An amount, a phone number or a dash.


def counting_formulas(rows: Iterable[Row], formulas: Tally) -> Iterator[Row]:
    """Passes on the rows of delimited text, and tallies their formulas on the way."""
    for row in rows:
        for cell in row.cells:
            if cell[:1] in _FORMULA_STARTS and not _SIGNED_FIGURE.fullmatch(cell) and read_comma_number(cell) is None:
                formulas.add(row.number)
        yield row


def workbook_formulas(path: Path) -> Tally:
    """Those of every sheet, hidden ones too. openpyxl gives values or formulas, and a second pass of it is slow."""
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
