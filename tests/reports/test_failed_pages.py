"""What the report shows of pages that really failed, and the report under our own UI audit."""

import shlex

import pytest
from bs4 import BeautifulSoup
from support.browsing import page, probes, profile, run_steps
from support.sample_run import sample_run
from support.server import Reply

from e2e_verification.reports.registry import ReportFormat
from e2e_verification.reports.render import write_report

pytestmark = pytest.mark.browser

BOX = "position:absolute;left:144px;top:96px;width:288px;height:48px;margin:0;box-sizing:border-box"
SAVE = "fetch('/api/save').then(() => console.error('The draft is lost'))"
PAGE = page(f'<h1>Orders</h1><button id=save onclick="{SAVE}">Save</button><p id=banner style="{BOX}">Not saved')
CUT = page(f'<p id=name style="{BOX};overflow:hidden;white-space:nowrap">{"A long name " * 20}')


def test_a_failed_page_shows_its_picture_with_the_element_marked_and_what_the_page_did(cli, server):
    server.on("GET /orders", PAGE)
    server.on("GET /cut", CUT)
    saving = {"route": "/orders", "mock": [{"path": "/api/save", "status": 500}], "do": [{"click": "#save"}]}
    checks = probes(
        saving=saving | {"expect": {"hidden": ["#banner"]}, "until": {"timeout_seconds": 0.1}},
        cut={"route": "/cut", "expect": {"visible": ["#name"]}},
        fine={"route": "/orders", "expect": {"visible": ["h1"]}},
    )
    visual = {"viewport": {"width": 1440, "height": 960}, "capture": ["viewport"], "checks": ["clipping"]}

    result = run_steps(cli, profile(server, browser_probes=checks, visual_verification=visual))

    report = BeautifulSoup((result.run_dir / "report.html").read_text("utf-8"), "html.parser")
    failed, finding = report.select(".member")
    for card, label in ((failed, "#banner"), (finding, "p#name is cut off")):
        assert (result.run_dir / card.img["src"]).is_file() and label in card.figcaption.li.get_text()
        assert card.select_one(".mark")["style"] == "left:10.0%;top:10.0%;width:20.0%;height:5.0%"
    wells = {each.h4.get_text(): [item.get_text() for item in each("li")] for each in failed.select(".well:has(h4)")}
    assert wells["Steps that were done"] == ["click #save"]
    assert wells["Mocks"] == ["/api/save answers 500; requests that it took: 1"]
    assert wells["Requests of the page"] == ["GET /orders: 200", "GET /api/save: 500 (mocked)"]
    assert "The draft is lost" in wells["Console errors"]
    assert "activity" not in result.row("fine") and not result.row("fine")["artifacts"][0]["marks"]

    server.requests.clear()
    again = cli(*shlex.split(failed.select_one(".command pre").get_text())[1:])
    assert again.exit_code == 2 and {each.path for each in server.requests} == {"/orders"}


def test_a_page_that_should_have_been_refused_keeps_no_console_error(cli, server):
    server.on("GET /payroll", page("<h1>Payroll</h1><script>console.error('Ann earns 900')</script>"))
    checks = probes(payroll={"route": "/payroll", "expect": {"status": 403}, "until": {"timeout_seconds": 0.1}})

    row = run_steps(cli, profile(server, browser_probes=checks)).row("payroll")

    assert row["status"] == "FAIL" and row["activity"]["requests"] and "Ann earns" not in str(row)


def test_the_report_passes_our_own_audit(cli, server):
    report = write_report(sample_run(cli.folder / "sample"), ReportFormat.HTML)
    server.on("GET /report.html", report.read_text("utf-8"))
    server.on(r"GET /(steps/.*\.png)", lambda it: Reply(200, (report.parent / it.groups[0]).read_bytes()))
    audit = {
        "name": "report",
        "read_only": True,
        "viewports": [{"name": "laptop", "width": 1366, "height": 768}, {"name": "phone", "width": 390, "height": 844}],
        "artifacts": ["viewport", "full_page"],
        "roles": {"guest": {}},
        "state_contract": {"data": {"action": "passthrough"}},
        "cases": [
            {
                "page": "report",
                "role": "guest",
                "route": "/report.html",
                "title": "FAIL No. The run found faults.",
                "states": ["data"],
            }
        ],
    }
    cli.write("audit.yaml", audit)

    result = run_steps(cli, profile(server), {"harness": "ui-audit", "args": {"audit": "audit.yaml"}})

    assert [(row["status"], row.get("usability", [])) for row in result.rows] == [("PASS", [])] * 2
    assert result.rows[0]["measurements"]["accessibility"]["rules_passed"]
