"""Drafted rows as a spreadsheet, in the form that `access_table` reads."""

import csv
import io
import re
import zipfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from e2e_verification.discovery.draft.rows import Draft
from e2e_verification.discovery.draft.yaml_file import DraftFile
from e2e_verification.documents.errors import DocumentError, InvalidInput, fatal_error
from e2e_verification.documents.parse.tables import Row, open_table
from e2e_verification.documents.values import Json, as_text
from e2e_verification.loading.access_table import read_access_table
from e2e_verification.reports.wording import visible

_WIDTHS = {"id": 44, "path": 44, "route": 30, "proof": 26, "notes": 80}
_NEEDED = ("path", "route", "draft")


class _TableFile(DraftFile):
    """An access table that drafted rows are added to."""

    key = "access_table"

    def rows(self) -> list[dict[str, Json]]:
        if not self.path.exists():
            return []
        table = read_access_table(self.path, self.roles)
        if table.problems:
            raise DocumentError(table.problems)
        header = self._layout()[0]
        if missing := [name for name in _NEEDED if name not in map(_word, header.cells)]:
            advice = (
                f"new rows need a column named {' and one named '.join(missing)}; add it, or choose another --output"
            )
            raise fatal_error(str(self.path), header.number, advice)
        return list(table.value)

    def _layout(self) -> tuple[Row, list[Row], str]:
        # The header, the rows below it, and the separator.
        if not self.path.exists():
            return Row(1, ["id", "path", "route", *self.roles, "proof", "draft", "notes"]), [], ","
        with open_table(self.path) as table:
            header = next(row for row in table.rows if {"path", "route"} & set(map(_word, row.cells)))
            return header, list(table.rows), table.separator or ","

    def _cells(self, drafts: Sequence[Draft]) -> list[list[str]]:
        header, body, _ = self._layout()
        roles = {_word(role) for role in self.roles}
        used = {
            _word(cell)
            for row in body
            for title, cell in zip(header.cells, row.cells, strict=False)
            if _word(title) in roles
        }
        yes, no = ("x", "") if body and used <= {"x", "", "skip", "?"} else ("yes", "no")  # A mix would be ambiguous.
        lines = []
        for draft in drafts:
            values = {key: as_text(value) for key, value in draft.row.items()}
            values |= {"draft": "yes", "notes": "; ".join(draft.remarks)}
            values |= {
                _word(role): "?" if role in draft.undecided else yes if role in draft.allow else no
                for role in self.roles
            }
            lines.append([visible(values.get(_word(title), "")) for title in header.cells])
        return lines


class CsvFile(_TableFile):
    """An access table in a CSV file."""

    def _with(self, drafts: Sequence[Draft]) -> bytes:
        header, _, separator = self._layout()
        # Without the byte-order mark, Excel takes UTF-8 for the local code page.
        old = self.path.read_bytes() if self.path.exists() else "\ufeff".encode()
        newline = "\n" if b"\n" in old and b"\r\n" not in old else "\r\n"
        text = io.StringIO()
        writer = csv.writer(text, delimiter=separator, lineterminator=newline)
        if not self.path.exists():
            writer.writerow(header.cells)
        elif not old.endswith((b"\n", b"\r")):
            text.write(newline)
        writer.writerows(self._cells(drafts))
        return old + text.getvalue().encode()


class XlsxFile(_TableFile):
    """An access table in an Excel workbook."""

    def rows(self) -> list[dict[str, Json]]:
        if find_spec("openpyxl") is None:
            raise InvalidInput("writing XLSX needs the extra `xlsx`: pip install openpyxl defusedxml")
        rows = super().rows()
        if rows and _is_fragile(self.path):
            advice = "holds formulas, pictures or charts, which saving it again would damage; choose another --output"
            raise fatal_error(str(self.path), 0, advice)
        return rows

    def _with(self, drafts: Sequence[Draft]) -> bytes:
        from openpyxl import Workbook, load_workbook
        from openpyxl.styles import Font
        from openpyxl.utils import get_column_letter

        header, body, _ = self._layout()
        book = load_workbook(self.path, rich_text=True) if self.path.exists() else Workbook()
        sheet = next(each for each in book.worksheets if each.sheet_state == "visible")

        def write(number: int, texts: list[str]) -> None:
            for column, text in enumerate(texts, 1):
                if text:
                    sheet.cell(number, column, text).data_type = "s"  # Never a formula.

        if not self.path.exists():
            write(1, header.cells)
            sheet.title, sheet.freeze_panes = "Access", "B2"
            for column, title in enumerate(header.cells, 1):
                sheet.cell(1, column).font = Font(bold=True)
                sheet.column_dimensions[get_column_letter(column)].width = _WIDTHS.get(title, 12)
        for number, texts in enumerate(self._cells(drafts), (body or [header])[-1].number + 1):
            write(number, texts)
        content = io.BytesIO()
        book.save(content)
        return content.getvalue()


def _is_fragile(path: Path) -> bool:
    # openpyxl keeps neither drawings nor the results of formulas.
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        sheets = (archive.read(name) for name in names if name.startswith("xl/worksheets/"))
        drawn = any(
            name.startswith(("xl/media/", "xl/charts/", "xl/drawings/drawing", "xl/threaded")) for name in names
        )
        return drawn or any(re.search(rb"<f[ >]", sheet) for sheet in sheets)


def _word(cell: str) -> str:
    return cell.strip().casefold()
