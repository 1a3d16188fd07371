import openpyxl
import pytest

TABLE = "access_table: m.csv"


@pytest.mark.parametrize(
    "text",
    [
        "path,admin,clerk\n/a,yes,no\n/b,yes,yes\n",
        "\ufeffsep=;\r\nPath;ADMIN;Clerk\r\n/a;Y;N\r\n;;\r\n/b; y ;Y\r\n",
        "Who may see what\n\npath\tadmin\tclerk\n/a\tx\n/b\tX\tx\n",
        "Remarks|clerk|admin|path\nOrders|||\n|deny|allow|GET /a\n|TRUE|1|/b\n",
        "path,admin,clerk,\n/a,✔️,✗,\npath,admin,clerk,\n/b,✓,✅,\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(load, write, text):
    write("m.csv", text)
    rows = load(TABLE).profile.access
    assert [(row.subject, row.allow) for row in rows] == [("GET /a", ["admin"]), ("GET /b", ["admin", "clerk"])]


def test_a_workbook_gives_rows_with_their_optional_columns_and_row_numbers(load):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Access"])
    workbook.active.append(["Method", "Path", "Route", "Control", "ID", "Proof", "Draft", "admin", "clerk"])
    workbook.active.append(["delete", "/a", None, None, 7, 1234, "x", True, "skip"])
    workbook.active.append(["GET", None, "/b", "#go", None, None, None, 0, 1])
    workbook.save("m.xlsx")
    first, second = load("access_table: m.xlsx").profile.access
    assert (first.subject, first.id, first.proof, first.draft, first.skip) == (
        "DELETE /a",
        "7",
        "1234",
        True,
        ["clerk"],
    )
    assert (second.subject, second.allow, str(second.source)) == ("PAGE /b #go", ["clerk"], "m.xlsx:4")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,admin,clerk\n/a,yes,no\n/b,yes,", "m.csv:3: cell C3: an empty cell is ambiguous, since cell C2"),
        ("path,admin,clerk\n/a,✓,x", "cell C2: an x is ambiguous"),
        ("path,admin,clerk\n/a,yes,own only", "cell C2: 'own only' does not say"),
        ("path,admin,clerk,amdin\n/a,y,n,n", "cell D1: unknown role 'amdin'; did you mean 'admin'?"),
        ("path,admin\n/a,y", "no column for the role clerk"),
        ("path,admin,clerk,Admin\n/a,y,n,n", "column B is 'admin' too"),
        ("path,admin,clerk\n/a,y,n,n", "cell D2: its column has no name"),
        ("path,admin,clerk\nOrders,,\n/a,x,", "cell A2: needs a path"),
        ("path,admin,clerk\n/a,y,n\n/a,n,n", "m.csv:3: id: 'GET /a' is already used at m.csv:2"),
        ("path,admin,clerk\n", "no rows"),
        ("url,admin,clerk\n/a,y,n", "no header row"),
        ("path,admin,clerk\n/a,y,n".encode("utf-16"), "UTF-16"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cell(errors, write, text, message):
    write("m.csv", text)
    (found,) = errors(TABLE)
    assert message in found
