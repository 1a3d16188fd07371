import openpyxl
import pytest


@pytest.fixture
def site(site):
    site.describe("/orders/{id}", "/stock")
    site.only("GET /api/(stock|orders/1)", "boss", {"quantity": 1})
    return site


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"# Mine\naccess:\n  - {path: /orders/8, allow: [bob]}  # Checked\n", b""),
        (b"\xef\xbb\xbfaccess:\r\n- path: /orders/8\r\n  allow: [bob]\r\n", b"\r\n# Rules\r\nrisks: []\r\n"),
        (b'access:\n    # - {id: "GET /orders/{id}", path: /orders/1, allow: [boss]}\n', b""),
        (b"access:\n  - {path: '/orders/${n}', for_each: [{n: 8}], allow: [bob]}", b""),
    ],
)
def test_only_new_surfaces_are_added_and_what_people_wrote_stays(site, before, after):
    file = site.cli.folder / "access.yaml"
    file.write_bytes(before + after)

    assert list(site.found()["rows"]) == ["GET /me", "GET /stock"]
    written = file.read_bytes()
    assert written.startswith(before) and written.endswith(after)
    assert written.count(b"\r\n") in (0, written.count(b"\n"))
    assert (site.found()["rows"], file.read_bytes()) == ({}, written)


@pytest.mark.parametrize("content", ["", "# Nothing yet\n", "access: []\n", "risks: []\n"])
def test_a_file_without_rows_gets_them(site, content):
    site.cli.write("access.yaml", content)

    assert len(site.found()["rows"]) == 3
    assert site.statuses(include=["access.yaml"]) == {"REVIEW"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yaml", "access: [{path: /a, allow: []}]\n", "a.yaml:1: rows can be added only to a list"),
        ("a.yaml", "access:\n  - {path: /a\n", "a.yaml:"),
        ("a.yaml", "- just a list\n", "holds no `access` list"),
        ("a.csv", "path,boss,alice,bob,anonymous\n/a,yes,no,no,no\n", "need a column named route and one named draft"),
        ("a.txt", "notes", "must end in .yaml, .csv or .xlsx"),
    ],
)
def test_a_file_that_cannot_be_added_to_is_refused_before_any_request(site, name, content, message):
    file = site.cli.write(name, content)

    result = site.discover("--output", name)

    assert (result.exit_code, file.read_text(), site.server.requests) == (2, content, [])
    assert message in result.stderr


@pytest.mark.parametrize("name", ["matrix.csv", "matrix.xlsx"])
def test_a_table_is_written_in_the_form_that_access_table_reads(site, name):
    site.only("GET /", "boss", "<h1>Start page</h1>")
    assert site.found("--output", name)["addToProfile"] == f"access_table: {name}"
    site.describe("/orders/{id}", "/stock", "/new")
    site.only("GET /api/new", "alice", {})

    assert list(site.found("--output", name)["rows"]) == ["GET /new"]
    assert site.statuses(access_table=name) == {"REVIEW"}
    assert (site.cli.folder / "run/steps/access/checks.jsonl").read_text().count("\n") == 5 * 4


def test_rows_are_added_in_the_tables_own_manner(site):
    before = b"Our matrix\nPath;Route;Draft;ANONYMOUS;Bob;Alice;Boss\n/me;;;;x;x;x\n/orders/1;;;;;;x"
    (site.cli.folder / "m.csv").write_bytes(before)

    site.found("--output", "m.csv")

    assert (site.cli.folder / "m.csv").read_bytes() == before + b"\n/stock;;yes;;;;x\n"


def test_a_workbook_that_saving_would_damage_is_left_alone(site):
    site.found("--output", "m.xlsx")
    book = openpyxl.load_workbook(site.cli.folder / "m.xlsx")
    book.create_sheet("Sums")["A1"] = "=1+1"
    book.save(site.cli.folder / "m.xlsx")

    result = site.discover("--output", "m.xlsx")

    assert (result.exit_code, "holds formulas" in result.stderr) == (2, True)
