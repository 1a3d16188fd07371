import re
import sys
import zipfile
from xml.etree import ElementTree

import openpyxl
import pytest
from markdown_it import MarkdownIt
from support.runs import row, step, store
from support.sample_run import CLEANUP, RESUME, sample_run

from e2e_verification.documents.errors import InvalidInput
from e2e_verification.evidence.journal.events import Event, JournalFile
from e2e_verification.reports.formats.text import summary
from e2e_verification.reports.model import ReportModel
from e2e_verification.reports.registry import ReportFormat
from e2e_verification.reports.render import write_report
from e2e_verification.reports.timelines import timelines

HOSTILE = (
    "=1+1 </script><b>x</b> ]]> \x00\x0b\x1b[2J\u202e\ufffe | [a](b) *c*\n```\n::error::x ##[group] [[ATTACHMENT|x]]"
)
SHOWN = r"=1+1 </script><b>x</b> ]]> \x00\x0b\x1b[2J\u202e\ufffe | [a](b) *c*"


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return sample_run(tmp_path_factory.mktemp("sample"))


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    texts = dict.fromkeys(["subject", "title", "reason", "expected", "observed", "excerpt", "curl"], HOSTILE)
    rows = [row(HOSTILE, "FAIL", HOSTILE, **texts), row("#N/A", title="😀" * 40_000)]
    return store(tmp_path_factory.mktemp("hostile"), {"api": rows}, workflow=HOSTILE, warnings=[HOSTILE])


def text_of(stored, format):
    return write_report(stored, format).read_text(encoding="utf-8")


def junit(stored):
    return ElementTree.parse(write_report(stored, ReportFormat.JUNIT)).getroot()


def test_each_format_has_its_own_file(sample):
    names = [write_report(sample, format).name for format in ReportFormat]
    assert names == ["report.html", "report.xlsx", "report.xml", "report.md", "report.txt"]


@pytest.mark.parametrize("name", ["run.json", "steps/api/checks.jsonl", "seal.json", "steps"])
def test_a_report_never_replaces_evidence(sample, name):
    with pytest.raises(InvalidInput, match="Choose another --output"):
        write_report(sample, ReportFormat.TEXT, sample.path / name)


def test_a_missing_extra_is_named(sample, monkeypatch):
    monkeypatch.delitem(sys.modules, "e2e_verification.reports.formats.xlsx", raising=False)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(InvalidInput, match="pip install openpyxl defusedxml"):
        write_report(sample, ReportFormat.XLSX)


def test_the_summary_goes_from_residue_to_the_next_command(sample):
    order = [
        *("Residue", CLEANUP, "FAIL    access  25 checks: 1 failed, 5 blocked, 19 passed"),
        *("GET /api/admin/users as clerk (access leak)", "expected  status: 200", "$.total: 59.97", "shop.yaml:48"),
        *("BLOCKED access: 5 checks", "too short", "customer-export", "FAIL    release", RESUME),
    ]
    text = summary(sample)
    assert re.match(".*".join(map(re.escape, order)), text, re.DOTALL)
    assert text.count("the login of manager failed") == 1
    assert re.sub(r"\x1b\[[\d;]+m", "", summary(sample, colour=True)) == text != summary(sample, colour=True)


def test_the_summary_gives_no_order_to_a_terminal_or_a_ci_runner(hostile):
    text = summary(hostile)
    assert SHOWN in text
    assert not re.search(r"[\x00\x0b\x1b\u202e]|^\s*::|##\[", text, re.MULTILINE)


def test_a_scenario_is_told_from_write_to_cleanup(sample):
    order, coupon = timelines(ReportModel(sample))
    assert [moment.stage for moment in order.entries] == ["Write", "Proof", "Check", "Remove", "Clean"]
    assert (order.status, coupon.status, coupon.entries[-1].stage) == ("PASS", "FAIL", "Residue")


def test_a_probe_that_writes_has_a_timeline_for_each_role(tmp_path):
    journal = JournalFile(tmp_path)
    for role in ("admin", "clerk"):
        for kind in ("started", "intent", "intent", "finished"):
            journal.append(Event(kind=kind, step="api", scenario=f"save@{role}", check=f"save@{role}"))
    stored = store(tmp_path, {"api": [row("save"), row("save", "FAIL", "clerk"), row("read")]})
    told = [(story.scenario, story.status, len(story.entries)) for story in timelines(ReportModel(stored))]
    assert told == [("save@admin", "PASS", 1), ("save@clerk", "FAIL", 1)]


def test_junit_tells_failures_from_errors(sample):
    root = junit(sample)
    outcomes = {case.get("name"): [child.tag for child in case] for case in root.iter("testcase")}
    assert outcomes["order-total as admin"] == ["failure"]
    assert outcomes["GET /api/orders as manager"] == outcomes["step mail"] == ["error"]
    assert outcomes["health as anonymous"] == []
    assert outcomes["orders-error as clerk"] == ["system-out"]
    assert CLEANUP in root.find("testsuite/testcase/failure").text
    for suite in [root, *root]:
        counted = [len(suite.findall(f".//{tag}")) for tag in ("testcase", "failure", "error")]
        assert counted == [int(suite.get(name)) for name in ("tests", "failures", "errors")]


@pytest.mark.parametrize(
    "run",
    [
        {"finished_at": None},
        {"status": "BLOCKED"},
        {"results": [step("api", status="FAIL", metadata={"error": "KeyError: 'x'"})]},
        {"residue": [{"step": "api", "check": "a", "status": "BLOCKED", "reason": "in doubt"}]},
    ],
)
def test_junit_is_red_for_a_bad_run_whose_checks_all_passed(tmp_path, run):
    root = junit(store(tmp_path, {"api": [row("a")]}, **run))
    assert int(root.get("failures")) + int(root.get("errors")) == 1


def test_junit_parses_whatever_the_target_sent(hostile):
    failure = junit(hostile).find(".//failure").text
    assert SHOWN in failure
    assert "[[ATTACHMENT|" not in failure


def test_markdown_shows_timings_assertions_and_measurements(sample):
    text = text_of(sample, ReportFormat.MARKDOWN)
    assert r"| anonymous | status: 200<br>\$.ok: true | model_turns: 3 | 4 ms |" in text
    assert "| GET /api/admin/users | allowed | unknown | LEAK | refused | refused |" in text
    assert text.index(CLEANUP) < text.index("## Steps")


def test_markdown_keeps_markup_as_text(hostile):
    page = MarkdownIt().enable("table").render(text_of(hostile, ReportFormat.MARKDOWN))
    assert not {"b", "a", "em", "script"} & set(re.findall(r"</?(\w+)", page))
    assert page.count("<pre>") == 1
    assert f"<td>{SHOWN.replace('<', '&lt;').replace('>', '&gt;')}<br>" in page


def test_a_flood_of_large_failures_stays_within_each_formats_limit(tmp_path):
    stored = store(tmp_path, {"api": [row("a", "FAIL")]})
    stored.checks("api")[:] = [row(f"c{n}", "FAIL", expected=f"{n}" + "<한>" * 1000) for n in range(1500)]
    limits = {"text": 100_000, "markdown": 1024 * 1024, "html": 10_000_000, "junit": 30_000_000}
    for format, limit in limits.items():
        assert write_report(stored, format).stat().st_size < limit
    assert "The rest is left out" in (tmp_path / "report.md").read_text(encoding="utf-8")


def test_the_workbook_has_its_sheets_with_frozen_headers_and_filters(sample):
    book = openpyxl.load_workbook(write_report(sample, ReportFormat.XLSX))
    assert book.sheetnames == ["Summary", "Matrix", "Checks", "Writes", "Findings"]
    for sheet in book:
        assert sheet.freeze_panes.endswith("2")
        assert sheet.auto_filter.ref == sheet.dimensions
    assert [cell.value for cell in book["Summary"]["A"][1:3]] == ["Verdict", "Residue"]
    leak, refused = book["Matrix"]["D6"], book["Matrix"]["E6"]
    assert (leak.value, refused.value) == ("LEAK", "refused")
    assert leak.fill != refused.fill


def test_the_workbook_holds_text_and_no_formula(hostile):
    path = write_report(hostile, ReportFormat.XLSX)
    checks = openpyxl.load_workbook(path)["Checks"]
    assert checks["C2"].value.startswith(SHOWN)
    assert (checks["C2"].data_type, checks["C3"].data_type) == ("s", "s")
    assert checks["F3"].value.endswith("[cut]")
    with zipfile.ZipFile(path) as archive:
        assert not any(b"<f>" in archive.read(name) for name in archive.namelist())


@pytest.mark.parametrize("rest", ["", " at length" * 20, "\non two lines"])
def test_the_summary_says_once_why_a_step_is_blocked(tmp_path, rest):
    metadata = {"reason": f"it waits{rest}", "missing_approvals": ["go"]}
    gated = step("mail", status="BLOCKED", metadata=metadata, recommended_next_steps=["resume with --approve go"])
    text = summary(store(tmp_path, {}, results=[gated]))
    assert text.count("it waits") == 1
    assert rest.strip() in text
