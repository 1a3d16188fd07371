import datetime
import io
import re
import zipfile

import openpyxl
import pytest
from support.judging import downloaded, failures

from e2e_verification.documents.parse.tables import TableError, open_table

PEOPLE = "{format: csv, columns: [name, total], rows: 2, cells: {total: {between: [1.5, 2]}, Name: {in: [Zoë, Bob]}}}"


@pytest.fixture
def check(tmp_path):
    def check(written, content, charset=None, **limits):
        seen = downloaded(tmp_path / "export", content.encode() if isinstance(content, str) else content, charset)
        observed = [observed for _, observed in failures(f"file: {written}", seen, **limits)]
        check.facts = seen.facts
        return observed

    return check


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(write_only=True), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


def with_sheet_changed(content, pattern, replacement):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = "xl/worksheets/sheet1.xml"
    members[name], changes = re.subn(pattern, replacement, members[name])
    assert changes
    return zipped(members)


@pytest.mark.parametrize(
    "content",
    [
        "name,total\nZoë,1.50\nBob,2\n",
        '\ufeff"name";"total"\r\nZoë;1,50\r\nBob;2,00',
        "name\ttotal\rZoë\t1.5\rBob\t2\r",
        "sep=|\nname|total\nZoë|1.5\nBob|2\n",
        "Customers, all of them\n\nname;total\n\nZoë;1,5\n;\nBob;2\n\n",
        "Customers,\nMade today,\nname, total\nZoë,1.5\nBob,2\n",
        "Made by,Ann\n\nname,total\nZoë,1.5\nBob,2\n",
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(check, content):
    assert check(PEOPLE, content) == []
    assert check.facts["columns"] == ["name", "total"]


def test_the_encoding_is_the_checks_else_the_servers_else_utf8(check):
    content = "name;total\nZoë;1,50\nBob;2\n"

    assert check(PEOPLE, content.encode("cp1252"), "cp1252") == []
    assert (check.facts["encoding"], check.facts["separator"]) == ("cp1252", ";")
    assert check(PEOPLE.replace("{", "{encoding: utf-16, ", 1), content.encode("utf-16"), "utf-8") == []
    assert "under `encoding`" in check(PEOPLE, content.encode("cp1252"))[0]
    assert "no text encoding named" in check(PEOPLE, content, "klingon")[0]


def test_a_quoted_line_break_and_a_single_column(check):
    assert check("{rows: 2, columns: [a, b]}", 'a;b\n"x\ny";1\nz;2\n') == []
    assert check("{rows: 3, columns: [name]}", "name\nAnn\nSmith, J\nBob\n") == []
    assert check("{rows: 2, cells: {price: {matches: ',50$'}}}", "price\n1,50\n2,50\n") == []
    assert check("{rows: 1, cells: {name: Ann}}", ",name\n,Ann\n") == []
    assert check("{rows: 0, columns: [name]}", "name\n") == []


@pytest.mark.parametrize(
    ("written", "content", "reason"),
    [
        ("{format: csv}", '<!doctype html><input type="password">', "login page"),
        ("{rows: {gte: 0}}", "\n<html>Sorry</html>", "web page"),
        ("{format: csv}", '{"error": "no", "code": 1}', "is JSON"),
        ("{format: csv}", "", "is empty"),
        ("{format: csv}", "Access denied\n", "one line of text"),
        ("{format: csv}", 'a,b\n1,"x\n2,y\n', "row 2 is cut off"),
        ("{format: xlsx}", "a,b\n1,2\n", "delimited text"),
        ("{format: xlsx}", zipped({"xl/workbook.xml": "x"}), "not a readable XLSX"),
        ("{format: zip}", zipped({"a": "x"})[:-30], "cut off"),
        ("{format: pdf}", "<html>", "web page"),
        ("{format: json}", '[{"a": 1}', "not valid JSON"),
        ("{rows: 0}", '{"a": 1}', "not a list"),
        ("{formulas: 0}", "%PDF-1.7", "PDF"),
        ("{cells: {a: {not: x}}}", "a,b\n", "no rows"),
        ("{cells: {c: {not: x}}}", "a,b\n1,2\n", "no such column"),
        ("{cells: {b: {not: x}}}", "a,b\n1,2\n1,2\n1,2,x\n", "more cells than the header has in row 4"),
        ("{cells: {a: {not: x}}}", "a,a\n1,x\n", "row 2"),
        ("{cells: {b: {gt: 0}}}", "a,b\n1,1\n\n1,\n1,n/a\n1\n", "3 of 4 rows: rows 4, 5, 6"),
        ("{columns: {contains: email}}", "name,contact\nAnn,email\nBob,phone\n", "not shown"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_wrong_export_fails_with_its_reason(check, written, content, reason):
    assert reason in check(written, content)[0]


@pytest.mark.parametrize(
    "content",
    [
        "owner,total\nQuentin,7\nQuentin,8\n",
        "Quentin,Paris\nBob,Rome\nAnn,Oslo\n",
        "Quentin,7\nBob,8\nAnn,9\n",
        "Report for Quentin\nowner,total\nBob,8\n",
        "Report for,Quentin\nid,total\n1,8\n2,9\n",
        "Quentin,owner\nBob,owner\n",
        "Quentin\nBob\n",
        '[{"owner": "Quentin"}]',
        workbook(Sheet=[["Quentin", "Paris"], ["Bob", "Rome"]]),
        with_sheet_changed(workbook(Sheet=[["owner"], [12345]]), b"12345", b"Quentin"),
    ],
    ids=range(10),
)
def test_no_cell_or_title_reaches_the_evidence(check, content):
    observed = check("{columns: [owner, x], rows: 99, cells: {owner: Ann}}", content)

    assert observed
    assert "Quentin" not in f"{observed} {check.facts}"


def test_facts_are_left_also_when_everything_holds(check):
    assert check("{format: csv, name: export, bytes: 20}", "id,name\n1,Ann\n2,Bob\n") == []
    assert len(check.facts.pop("sha256")) == 64
    assert check.facts == {
        "name": "export",
        "bytes": 20,
        "format": "csv",
        "encoding": "utf-8",
        "separator": ",",
        "header_row": 1,
        "columns": ["id", "name"],
        "rows": 2,
    }


def test_formulas_are_counted_but_amounts_and_phone_numbers_are_not(check):
    harmless = ["-5", "-1,50", "+1 (555) 010-0199", "-", "'=1", "-1e-3"]
    live = ["=1+1", "@SUM(A1)", "+A1", "-2+3", "\tx"]

    observed = check("{formulas: 0}", "id;note\n" + "".join(f"1;{cell}\n" for cell in harmless + live))

    assert observed == ["formulas: 5 (cells that a spreadsheet would run, in rows 8, 9, 10, 11, 12)"]


def test_a_workbook_is_read_by_sheet_and_its_formulas_are_counted_on_all(check):
    orders = [["Orders"], [], ["id", "total", "day", "paid"], [7, 59.98, datetime.date(2026, 1, 31), True]]
    content = workbook(Notes=[["note"], ["=1+1"]], Orders=orders)
    cells = "{id: 7, total: 59.98, day: '2026-01-31', paid: true}"

    assert check(f"{{format: xlsx, sheet: orders, rows: 1, formulas: 1, cells: {cells}}}", content) == []
    assert "did you mean 'Orders'" in check("{sheet: Order}", content)[0]


def test_rows_beyond_a_sheets_stated_size_are_read(check):
    content = workbook(Sheet=[["owner"], ["Ann"], ["Bob"]])
    content = with_sheet_changed(content, rb"(<dimension[^>]*>)?<sheetViews>", b'<dimension ref="A1"/><sheetViews>')

    assert check("{cells: {owner: Ann}}", content) == ["not so in 1 of 2 rows: row 3"]
    assert check.facts["failing_rows"] == {"owner": [3]}


def test_json_zip_and_pdf(check):
    assert check("{format: json, rows: 2, columns: [a], cells: {a: 1}}", '[{"a": 1}, {"a": "1"}]') == [
        "not so in 1 of 2 rows: row 2"
    ]
    assert check("{format: zip, members: [d/a.csv]}", zipped({"d/": "", "d/a.csv": "x"})) == []
    assert check("{format: pdf}", "%PDF-1.7\n") == []


@pytest.mark.parametrize(("kind", "name"), [("zip", "a"), ("xlsx", "xl/workbook.xml")])
def test_an_archive_that_unpacks_past_the_limit_is_refused(check, kind, name):
    [observed] = check(f"{{format: {kind}}}", zipped({name: " " * 1_000_001}), max_unpacked_mb=1)

    assert "limit of 1 MB (max_unpacked_mb)" in observed


@pytest.mark.parametrize("content", [b"path;admin\n\n/a;1\n", workbook(S=[["path", "admin"], [], ["/a", 1]])], ids="CX")
def test_tables_give_text_cells_with_their_row_numbers(tmp_path, content):
    (tmp_path / "table").write_bytes(content)

    with open_table(tmp_path / "table") as table:
        assert list(table.rows) == [(1, ["path", "admin"]), (3, ["/a", "1"])]


def test_an_endless_line_is_refused(tmp_path):
    (tmp_path / "table").write_text("a" * 10_000_001)

    with pytest.raises(TableError, match="longer than the limit"), open_table(tmp_path / "table"):
        pass


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_a_byte_order_mark_decides_the_encoding(check, encoding):
    assert check(PEOPLE, "\ufeffname,total\nZoë,1.5\nBob,2\n".encode(encoding), "iso-8859-1") == []


def test_a_line_break_that_a_workbook_escapes_is_read_as_one(check):
    assert check('{cells: {note: "a\\r\\nb"}}', workbook(one=[["note"], ["a_x000D_\nb"]])) == []


@pytest.mark.parametrize(
    ("text", "is_table"),
    [
        ("Internal Server Error\nPlease try again later\n", False),
        ("Sorry, that failed\nThe export is not ready\nTry again later\n", False),
        ("email\nann@shop.test\nbo@shop.test\n", True),
        ("name,total\nAnn,1\nBo,2\nTwo rows\n", True),
    ],
)
def test_lines_of_prose_are_no_csv(check, text, is_table):
    assert (check("{format: csv}", text) == []) is is_table
