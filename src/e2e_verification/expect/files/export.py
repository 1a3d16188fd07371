"""The expectations of a downloaded file."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from e2e_verification.documents.models.expectations import FileExpect
from e2e_verification.documents.models.matchers import Matcher
from e2e_verification.documents.parse.tables import TableError, WrongEncoding, open_delimited, open_sheet
from e2e_verification.documents.values import Json, Lookup, render, render_text
from e2e_verification.expect.files import formats
from e2e_verification.expect.files.contents import Contents, Tally, scan_items, scan_table, workbook_formulas
from e2e_verification.expect.files.headers import folded
from e2e_verification.expect.matchers.matching import match, rule_for
from e2e_verification.expect.matchers.rules import MatchContext, Rule
from e2e_verification.expect.observation import CannotJudge, Comparison, Download, Observation
from e2e_verification.expect.values import read_comma_number, read_number, show

_MAX_COLUMNS_KEPT = 200


def judge_export(wanted: FileExpect, seen: Observation, lookup: Lookup, max_unpacked_mb: int) -> list[Comparison]:
    """Compare a download with `expect.file`, and leave what was learned of it in `seen.facts`."""
    download = seen.download
    if download is None:
        return [Comparison(False, "a downloaded file", "nothing was downloaded")]
    seen.facts.update(name=download.name, bytes=download.size, sha256=download.sha256)
    comparisons: list[Comparison] = []
    for key, matcher in (("name", wanted.name), ("bytes", wanted.bytes_), ("sha256", wanted.sha256)):
        if matcher is not None:
            comparisons += match(matcher, seen.facts[key], lookup, f"file {key}")
    export = _Export(wanted, download, seen.facts, lookup, max_unpacked_mb)
    readable = f"a readable {wanted.format} file" if wanted.format else "a readable file"
    try:
        return [*comparisons, *export.judge()]
    except (TableError, CannotJudge, OSError, RecursionError) as error:
        hint = "; name its encoding under `encoding`" if isinstance(error, WrongEncoding) else ""
        return [*comparisons, Comparison(False, readable, f"the file cannot be checked: {error}{hint}")]


@dataclass(frozen=True, slots=True)
class _Export:
    """Compares one downloaded file with what is expected of it."""

    wanted: FileExpect
    download: Download
    facts: dict[str, Json]
    lookup: Lookup
    max_unpacked_mb: int

    @property
    def encoding(self) -> str:
        named = render_text(self.wanted.encoding or "", self.lookup)
        return named or formats.marked_encoding(self.download.path) or self.download.charset or "utf-8"

    @property
    def tabular(self) -> bool:
        wanted = self.wanted
        return any((wanted.columns, wanted.rows, wanted.cells, wanted.formulas, wanted.sheet))

    def judge(self) -> Iterator[Comparison]:
        wanted = self.wanted
        if not (wanted.format or wanted.members or self.tabular):
            return
        real = self.facts["format"] = formats.real_format(self.download.path, self.encoding)
        fault = self._wrong_type(real)
        if fault:
            yield Comparison(False, fault, formats.describe(real))
            return
        if wanted.format:
            yield Comparison(True, f"file format {real}")
        if real == "zip" or wanted.members:
            names = formats.members(self.download.path, self.max_unpacked_mb)
            self.facts["members"] = len(names)
            if wanted.members:
                yield from match(wanted.members, names, self.lookup, "members")
        if real in ("csv", "xlsx", "json") and (contents := self._read(real)):
            yield from self._table(contents)

    def _wrong_type(self, real: str) -> str | None:
        """Return what the check needs the file to be, if it is not."""
        wanted = self.wanted
        if wanted.format and real != wanted.format:
            return f"file format {wanted.format}"
        if wanted.sheet and real != "xlsx":
            return "an XLSX workbook, for `sheet`"
        if wanted.formulas and real not in ("csv", "xlsx"):
            return "a CSV or XLSX file, for `formulas`"
        if self.tabular and real not in ("csv", "xlsx", "json"):
            return "a table (CSV, XLSX or a JSON list)"
        if wanted.members and real not in ("zip", "xlsx"):
            return "a ZIP archive, for `members`"
        return None

    def _read(self, real: str) -> Contents | None:
        if real == "csv":
            return self._read_delimited()
        if real == "xlsx":
            return self._read_sheet()
        document = formats.load_json(self.download.path, self.encoding)
        if isinstance(document, list):
            return scan_items(document, self._rules(MatchContext(self.lookup)))
        if self.tabular:
            raise CannotJudge("its JSON is not a list, so it has no rows")
        return None

    def _read_delimited(self) -> Contents:
        self.facts["encoding"] = self.encoding
        separator = render_text(self.wanted.delimiter or "", self.lookup) or None
        with open_delimited(self.download.path, encoding=self.encoding, separator=separator) as table:
            self.facts["separator"] = table.separator
            rules = self._rules(MatchContext(self.lookup, read_comma_number if table.separator == ";" else read_number))
            contents = scan_table(table, rules, self._asked(), count_formulas=self.wanted.formulas is not None)
        if len(contents.columns) < 2 and not contents.rows and not contents.columns_certain:
            raise CannotJudge("it holds one line of text, such as an error message, and no table")
        if not (self.wanted.columns or self.wanted.cells or self.wanted.delimiter) and _is_prose(contents):
            raise CannotJudge("its lines make no table; if they are meant to, name its `columns`")
        return contents

    def _read_sheet(self) -> Contents:
        path, sheet = self.download.path, render_text(self.wanted.sheet or "", self.lookup) or None
        with open_sheet(path, sheet=sheet, max_unpacked_mb=self.max_unpacked_mb) as table:
            rules = self._rules(MatchContext(self.lookup, read_number))
            contents = scan_table(table, rules, self._asked(), count_formulas=False)
        if self.wanted.formulas:
            contents.formulas = workbook_formulas(path)
        return contents

    def _rules(self, context: MatchContext) -> dict[str, Rule]:
        return {render_text(name, self.lookup): rule_for(cell, context) for name, cell in self.wanted.cells.items()}

    def _asked(self) -> set[str]:
        """Return the names that the check expects among the columns."""
        written: list[Json] = [*self.wanted.cells]
        if columns := self.wanted.columns:
            written += [columns.equals, columns.contains, columns.same_items]
            written += [inner.equals for inner in (columns.any, *columns.paths.values()) if inner]
            written += [columns.each.in_ if columns.each else None]
        values = [render(value, self.lookup) for value in written]
        names = [name for value in values for name in (value if isinstance(value, list) else [value])]
        return {folded(name) for name in names if isinstance(name, str)} - {""}

    def _table(self, contents: Contents) -> Iterator[Comparison]:
        wanted = self.wanted
        self.facts.update(rows=contents.rows, header_row=contents.header_row)
        self.facts["columns"] = [*contents.columns[:_MAX_COLUMNS_KEPT]] if contents.columns_certain else None
        if wanted.columns:
            for part in match(wanted.columns, [*contents.columns], self.lookup, "columns"):
                yield part if part.holds or contents.columns_certain else replace(part, observed=_columns(contents))
        if wanted.rows:
            yield from match(wanted.rows, contents.rows, self.lookup, "rows")
        for column, rule in self._rules(context := MatchContext(self.lookup)).items():
            fault = _cells_fault(column, contents)
            yield Comparison(not fault, f"each cell of column {show(column)} {rule.words}", fault, context.operands)
        if failing := {column: tally for column, tally in contents.failing.items() if tally.count}:
            self.facts["failing_rows"] = {column: [*tally.rows] for column, tally in failing.items()}
        if wanted.formulas:
            self.facts["formulas"] = contents.formulas.count
            yield from _formulas(wanted.formulas, contents.formulas, self.lookup)


def _is_prose(contents: Contents) -> bool:
    """Return whether lines of text, which always parse as CSV, show no sign of being a table."""
    if len(contents.columns) == 1:
        return " " in contents.columns[0].strip()
    return (contents.overlong.count + contents.single_cells) * 2 > contents.rows


def _columns(contents: Contents) -> str:
    if contents.columns_certain:
        return f"columns: {show(contents.columns)}"
    place = "the items have" if contents.header_row is None else f"row {contents.header_row}, taken as the header, has"
    return f"{place} {len(contents.columns)} columns, which are not shown because they may be data"


def _cells_fault(column: str, contents: Contents) -> str:
    failing = contents.failing.get(column)
    if failing is None and contents.columns:
        return f"there is no such column; {_columns(contents)}"
    if failing is None or not contents.rows:
        return "the file has no rows to look at"
    if contents.overlong.count:
        return f"more cells than the header has in {contents.overlong.where()}, so columns cannot be told apart"
    return f"not so in {failing.count} of {contents.rows} rows: {failing.where()}" if failing.count else ""


def _formulas(matcher: Matcher, formulas: Tally, lookup: Lookup) -> Iterator[Comparison]:
    for part in match(matcher, formulas.count, lookup, "formulas"):
        where = f" (cells that a spreadsheet would run, in {formulas.where()})"
        yield part if part.holds or not formulas.count else replace(part, observed=part.observed + where)
