"""What the reports say of resources, sightings and scans."""

from xml.etree import ElementTree

import openpyxl
import pytest
from markdown_it import MarkdownIt
from support.leaky_run import ROLES, UNREACHED, leaky_run, part, scan, sighting, tried
from support.runs import row, step, store

from e2e_verification.agents.briefing import Briefing
from e2e_verification.evidence.records import Invocation
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.reports.diff import diff
from e2e_verification.reports.formats.text import summary
from e2e_verification.reports.issue import issue_of
from e2e_verification.reports.model import ReportModel
from e2e_verification.reports.registry import ReportFormat
from e2e_verification.reports.render import write_report
from e2e_verification.reports.tables.matrix import Matrix
from e2e_verification.reports.tables.resources import ResourceTable
from e2e_verification.reports.timelines import timelines

CLEAR = "no leak seen"
LEAKING = [scan("FAIL"), sighting("GET /search")]


@pytest.fixture(scope="module")
def leaky(tmp_path_factory):
    return leaky_run(tmp_path_factory.mktemp("leaky"))


def words(stored):
    table = ResourceTable(ReportModel(stored))
    return {each.action: [cell.word for cell in each.cells] for each in table.resources["order"]}


def sheets(stored):
    book = openpyxl.load_workbook(write_report(stored, ReportFormat.XLSX))
    return {sheet.title: list(sheet.iter_rows(min_row=2)) for sheet in book}


def test_the_table_has_each_action_by_role_and_the_matrix_none_of_them(leaky):
    assert words(leaky) == {
        "create": ["", "done", "", ""],
        "read": ["allowed", "allowed", "refused", "refused"],
        "leak-scan": [CLEAR, CLEAR, "LEAK at 2 routes", "open address"],
        "update": ["may, not tried", "allowed", "refused", "refused"],
        "write status": ["allowed", "refused", "", ""],
        "leak-scan-after-revoke": [CLEAR, CLEAR, CLEAR, "only as excepted"],
    }
    assert Matrix(ReportModel(leaky).entries, ROLES).surfaces == []


@pytest.mark.parametrize(
    ("status", "word"), [("REVIEW", "no leak seen (REVIEW)"), ("BLOCKED", "unknown"), ("SKIP", "not tried")]
)
def test_a_scan_that_proves_nothing_clears_nobody(tmp_path, status, word):
    stored = store(tmp_path, {"s": [*tried("read", ["alice"], ["bob"]), scan(status)]})
    assert words(stored)["leak-scan"] == [word, word]


@pytest.mark.parametrize(("allowed", "roles"), [([], []), (["alice"], ["alice", "bob"])])
def test_a_role_that_was_left_out_is_not_said_to_be_allowed(tmp_path, allowed, roles):
    rows = [*tried("read", [], ["carol"]), *tried("update", allowed, ["bob"])]
    assert words(store(tmp_path, {"s": rows}, invocation=Invocation(roles=roles)))["update"][0] == "not tried"


def test_the_terminal_groups_a_roles_sightings(leaky):
    text = summary(leaky)
    assert (
        "FAIL    resources: private/order/note as bob (leak)\n"
        "        saw       the note of an order\n"
        "        at        GET /search\n"
        "                  GET /export\n\n"
        "REVIEW  resources: private/order/note as carol (open address)\n"
    ) in text
    assert "order/leak-scan as alice" not in text
    assert "resources: order/leak-scan: 9 addresses searched in 30 requests, 1 not searched" in text


def test_a_scan_that_fails_is_shown_when_its_sightings_are_known(tmp_path):
    known = sighting("GET /search", status="REVIEW", reason_code="leak", known="SHOP-1")
    text = summary(store(tmp_path, {"s": [scan("FAIL"), known]}))
    assert "FAIL    s: order/leak-scan as alice" in text
    assert "known     SHOP-1" in text


def test_a_sighting_that_two_steps_make_is_one_leak(tmp_path):
    text = summary(store(tmp_path, {"a": [sighting("GET /search")], "b": [sighting("GET /search")]}))
    assert (text.count("GET /search"), "1 access leak." in text) == (1, True)


@pytest.mark.parametrize("format", [ReportFormat.TEXT, ReportFormat.HTML, ReportFormat.MARKDOWN])
def test_private_data_that_was_not_checked_is_listed(leaky, format):
    assert "pier-sale" in write_report(leaky, format).read_text("utf-8").partition("was not checked")[2]


def test_markdown_has_the_leaks_the_exceptions_the_reach_and_the_table(leaky):
    text = write_report(leaky, ReportFormat.MARKDOWN).read_text("utf-8")
    assert "| FAIL | bob | the note of an order | GET /search<br>GET /export |" in text
    assert "| carol | the note of an order | GET /chooser | editors link to anything |" in text
    assert UNREACHED in text.partition("<details>")[2]
    assert "| order | update | may, not tried | allowed | refused | refused |" in text


def test_the_workbook_has_them_too(leaky):
    book = {name: [[cell.value for cell in cells] for cells in rows] for name, rows in sheets(leaky).items()}
    assert [cells[3] for cells in book["Leaks"]] == [
        "GET /search",
        "GET /export",
        "GET /orders/{id}/log",
        "GET /chooser",
    ]
    assert book["Leaks"][-1][4] == "editors link to anything"
    assert book["Scans"][0][2] == UNREACHED
    assert book["Resources"][2][3:] == words(leaky)["leak-scan"]
    assert ["Private, not checked", None, "pier-sale"] in book["Summary"]


def test_a_targets_text_stays_text(tmp_path):
    text = "=1+1 <b>x</b> | [a](b)\x1b[2J\n```\n</details><b>\n::error::x"
    rows = [scan("FAIL", notes=[text, text]), part(text, role=text, subject=text)]
    rows += [sighting(text, text, title=text), sighting(text, status="PASS", meant=text)]
    stored = store(tmp_path, {"s": rows})

    page = MarkdownIt().enable("table").render(write_report(stored, ReportFormat.MARKDOWN).read_text("utf-8"))
    assert ("<b>" in page, "<a " in page, page.count("</details>")) == (False, False, 1)
    assert "<b>" not in write_report(stored, ReportFormat.HTML).read_text("utf-8")
    assert {cell.data_type for rows in sheets(stored).values() for cells in rows for cell in cells} <= {"s", "n"}
    assert "\x1b" not in summary(stored)
    assert not any(line.lstrip().startswith("::") for line in summary(stored).splitlines())


def test_junit_and_the_timeline_tell_sightings_apart(leaky):
    cases = ElementTree.parse(write_report(leaky, ReportFormat.JUNIT)).iter("testcase")
    names = [case.get("name") for case in cases if "note as bob" in case.get("name")]
    assert names == ["private/order/note as bob at GET /search", "private/order/note as bob at GET /export"]
    [story] = timelines(ReportModel(leaky))
    assert [each.subject for each in story.entries if each.stage == "Seen"][:2] == ["GET /search", "GET /export"]


def test_an_agent_is_told_the_routes_as_untrusted_and_what_was_not_checked(leaky):
    document = Briefing(leaky, Redactor()).document()
    assert document["causes"][0]["untrusted"]["routes"] == ["GET /search", "GET /export"]
    assert document["privateNotChecked"] == ["pier-sale"]


def test_another_route_is_another_issue_and_other_fingerprints_stay(tmp_path):
    runs = [[sighting("GET /a")], [sighting("GET /b")], [row("a", "FAIL")]]
    first, second, plain = (issue_of(store(tmp_path / str(n), {"s": rows}), Redactor()) for n, rows in enumerate(runs))
    assert first.fingerprint != second.fingerprint
    assert plain.fingerprint == "<!-- e2e-verify failures d3e155fc8681df041be82392773a9ca9 -->"


def compare(tmp_path, old, new, **run):
    return diff(store(tmp_path / "old", {"s": old}), store(tmp_path / "new", {"s": new} if new else {}, **run))


@pytest.mark.parametrize("known", [{}, {"status": "REVIEW", "reason_code": "leak", "known": "SHOP-1"}])
def test_a_leak_at_a_further_route_is_a_regression(tmp_path, known):
    result = compare(tmp_path, LEAKING, [*LEAKING, sighting("GET /export", **known)])
    assert result.regressed
    assert [*map(str, result.new_leaks)] == ["s: private/order/note as bob at GET /export: LEAK"]


def test_a_leak_that_is_gone_is_fixed(tmp_path):
    result = compare(tmp_path, [*LEAKING, sighting("GET /export")], LEAKING)
    assert ([each.route for each in result.fixed], result.vanished, result.regressed) == (["GET /export"], [], False)


@pytest.mark.parametrize(
    "later",
    [
        [],
        [scan("REVIEW", reason_code="unproven")],
        [*tried("read", [], ["bob"]), part("leak-scan", "BLOCKED")],
        [scan(), sighting("GET /search", status="PASS", meant="it is public")],
    ],
    ids=["step blocked", "scan cut short", "scan blocked", "excepted"],
)
def test_a_leak_that_was_not_looked_for_or_was_excused_is_not_fixed(tmp_path, later):
    result = compare(tmp_path, LEAKING, later, results=[] if later else [step("s", status="BLOCKED")])
    assert not any(each.route for each in result.fixed)


@pytest.mark.parametrize(("still_sought", "fixed"), [("private/iban", 1), ("private/other", 0)])
def test_an_entry_that_left_the_profile_is_not_fixed(tmp_path, still_sought, fixed):
    whole = row("leak-scan", role="", measurements={"addresses_searched": 9})
    old = [whole, sighting("GET /search", name="iban", scenario="")]
    assert len(compare(tmp_path, old, [whole, row(still_sought, role="")]).fixed) == fixed
