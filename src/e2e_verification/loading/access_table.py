"""An access matrix as a spreadsheet holds it: a row for each surface, a column for each role."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from e2e_verification.documents.errors import MappingNode, Problem, Source, fatal_error, suggest
from e2e_verification.documents.parse.table_files import column_letters, read_table_rows
from e2e_verification.documents.parse.tables import Row
from e2e_verification.documents.parse.tree import Parsed

_YES = frozenset("yes y allow allowed true 1 ✓ ✔ ✅ ☑ √".split())  # noqa: SIM905
_CROSSES = frozenset("✗✘✕✖❌")
_NO = frozenset("no n deny denied false 0 - – — ☐".split()) | _CROSSES  # noqa: SIM905
_X_RIVALS = _YES | _CROSSES  # Beside these, an x may be a cross and not a tick.
_COLUMNS = ("path", "route", "method", "id", "proof", "control", "draft", "title", "notes")
_NOTES = frozenset({"note", "remark", "remarks", "comment", "comments", "description"})
_ADDRESS = re.compile(r"(?:([A-Za-z]+) +)?((?:/|https?://|\$\{).*)", re.DOTALL)


def read_access_table(path: Path, roles: Sequence[str]) -> Parsed:
    """Read a table of roles as the list of mappings that `access` would have held."""
    table = _AccessTable(str(path), roles)
    rows = table.parse(read_table_rows(path))
    literals = {text for row in rows for text in row.values() if isinstance(text, str)}
    return Parsed(rows, Source(str(path)), literals, table.problems)


def _word(cell: str) -> str:
    return cell.casefold().replace("\N{VARIATION SELECTOR-16}", "").replace("×", "x")


class _AccessTable:
    """Turns a table's rows into access rows, and gathers the problems of its cells."""

    def __init__(self, file: str, roles: Sequence[str]) -> None:
        self.file, self.roles = file, roles
        self.problems: list[Problem] = []
        self.columns: dict[str, int] = {}
        self.role_columns: dict[str, int] = {}
        self.note_columns: set[int] = set()
        self.words: dict[str, str] = {}  # Each word for yes or no in the table, with the first cell that holds it.

    def parse(self, rows: list[Row]) -> list[MappingNode]:
        header = next((row for row in rows if {"path", "route"} & set(map(_word, row.cells))), None)
        if header is None:
            raise fatal_error(
                self.file, 0, "has no header row with a column named path or route, then one for each role"
            )
        body = [row for row in rows if row.number > header.number and row.cells != header.cells]
        self._read_header(header, body)
        if self.problems:
            return []
        body = [row for row in body if self._is_entry(row)]
        if not body:
            raise fatal_error(self.file, header.number, "has no rows below its header")
        for row in body:
            for column in self.role_columns.values():
                if (word := _word(row.cell(column))) in _YES or word in _NO:
                    self.words.setdefault(word, f"{column_letters(column)}{row.number}")
        return [entry for row in body if (entry := self._entry(row)) is not None]

    def _complain(self, row: Row, column: int, message: str) -> None:
        self.problems.append(
            Problem(Source(self.file, row.number), f"cell {column_letters(column)}{row.number}", message)
        )

    def _read_header(self, header: Row, body: list[Row]) -> None:
        for column, title in enumerate(header.cells):
            if title:
                self._name_column(header, column, title)
        for row in body:
            for column, cell in enumerate(row.cells):
                if cell and not header.cell(column):
                    self._complain(
                        row, column, "its column has no name; name it, or quote a cell that holds the separator"
                    )
        if missing := [role for role in self.roles if role not in self.role_columns]:
            message = (
                f"no column for the role {', '.join(missing)}; add it, with `skip` where the role is not to be tried"
            )
            self.problems.append(Problem(Source(self.file, header.number), "", message))

    def _name_column(self, header: Row, column: int, title: str) -> None:
        word = _word(title)
        roles = [title] if title in self.roles else [role for role in self.roles if _word(role) == word]
        if not roles and (word == "notes" or word in _NOTES):
            self.note_columns.add(column)
        elif len(roles) + (word in _COLUMNS) > 1:
            self._complain(header, column, f"'{title}' could mean two things; rename the role")
        elif not roles and word not in _COLUMNS:
            hint = suggest(title, [*self.roles, *_COLUMNS]) or f"; other columns are {', '.join(_COLUMNS)}"
            self._complain(header, column, f"unknown role '{title}'{hint}")
        else:
            columns, name = (self.role_columns, roles[0]) if roles else (self.columns, word)
            if columns.setdefault(name, column) != column:
                self._complain(header, column, f"column {column_letters(columns[name])} is '{name}' too")

    def _is_entry(self, row: Row) -> bool:
        # A row with nothing but a title or a note is a heading or a remark.
        remarks = {self.columns.get("title"), *self.note_columns}
        return any(cell for column, cell in enumerate(row.cells) if column not in remarks)

    def _entry(self, row: Row) -> MappingNode | None:
        known = len(self.problems)
        fields: dict[str, Any] = {key: cell for key, column in self.columns.items() if (cell := row.cell(column))}
        self._split_address(row, fields)
        if len(self.problems) > known:
            return None
        if "draft" in fields:
            fields["draft"] = self._is_draft(row)
        verdicts = dict(self._verdicts(row))
        for key in ("allow", "skip"):
            fields[key] = [role for role in self.roles if verdicts.get(role) == key]
        if undecided := [role for role in self.roles if verdicts.get(role) == "undecided"]:
            fields["undecided"] = undecided
        entry = MappingNode(fields)
        entry.file, entry.line, entry.trail = self.file, row.number, None
        entry.lines = dict.fromkeys(fields, row.number)
        return entry if len(self.problems) == known else None

    def _split_address(self, row: Row, fields: dict[str, Any]) -> None:
        key = next((key for key in ("path", "route") if key in fields), "path" if "path" in self.columns else "route")
        address = _ADDRESS.fullmatch(fields.get(key, ""))
        if address is None:
            self._complain(row, self.columns[key], f"needs a {key} that starts with /; a heading goes under `notes`")
            return
        fields[key] = address[2]
        if address[1] and fields.setdefault("method", address[1]).upper() != address[1].upper():
            self._complain(row, self.columns[key], "names another method than the column `method` does")
        if fields.get("method", "").upper() == "GET":  # A table of pages and requests says GET for both.
            del fields["method"]

    def _is_draft(self, row: Row) -> bool:
        word = _word(row.cell(self.columns["draft"]))
        if word not in _YES | _NO | {"x", "draft"}:
            self._complain(row, self.columns["draft"], "must be yes, no or empty")
        return word not in _NO

    def _verdicts(self, row: Row) -> Iterator[tuple[str, str]]:
        for role, column in self.role_columns.items():
            word = _word(cell := row.cell(column))
            if word == "skip":
                yield role, "skip"
            elif word in ("?", "\N{FULLWIDTH QUESTION MARK}", "undecided"):
                yield role, "undecided"
            elif word in _YES or word in _NO:
                yield role, "allow" if word in _YES else "deny"
            elif word not in ("", "x"):
                self._complain(
                    row, column, f"'{cell[:30]}' does not say whether {role} is allowed; write yes, no or skip"
                )
            # An x or a blank gets its meaning from what else the table uses.
            elif rival := next((each for each in self.words if each in (_X_RIVALS if word else _NO)), None):
                meaning = (
                    f"{'an x' if word else 'an empty cell'} is ambiguous, since cell {self.words[rival]} says '{rival}'"
                )
                self._complain(row, column, f"{meaning}; write yes, no or skip for {role}")
            else:
                yield role, "allow" if word else "deny"
