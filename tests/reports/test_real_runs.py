"""Reports of runs that a real target answered."""

import os
import re
import shlex
import subprocess

from bs4 import BeautifulSoup
from support.scenarios import run_scenario

from e2e_verification.evidence.reader import read_run
from e2e_verification.reports.model import ReportModel
from e2e_verification.reports.problems import problems_of
from e2e_verification.reports.registry import ReportFormat
from e2e_verification.reports.render import write_report
from e2e_verification.reports.timelines import timelines

NOTE = "/notes/${marker}"


def text_of(result):
    page = BeautifulSoup((result.run_dir / "report.html").read_text("utf-8"), "html.parser")
    return " ".join(page.main.get_text(" ").split())


def test_writes_and_removals_are_shown_as_they_were_sent_and_by_whom(cli, server):
    stored_notes = set()
    server.on(r"PUT /notes/\w+", lambda request: stored_notes.add(request.path) or {"id": 7})
    server.on(r"GET /notes/\w+", lambda it: {"name": it.path.rpartition("/")[2]} if it.path in stored_notes else 404)
    server.on(r"DELETE /notes/\w+/7", 204)  # It keeps the note, which becomes residue.
    cleanup = {
        "remove": {"role": "admin", "method": "DELETE", "path": NOTE + "/${id}"},
        "verify": {"path": NOTE, "expect": {"status": 404}, "until": {"timeout_seconds": 0.1}},
    }
    steps = [
        {
            "id": "put",
            "method": "PUT",
            "path": NOTE,
            "body": {"name": "${marker}"},
            "capture": {"id": "$.id"},
            "cleanup": cleanup,
        }
    ]
    roles = [{"name": "user"}, {"name": "admin"}]

    result = run_scenario(cli, steps, risk="write", roles=roles, defaults={"api_base": server.url})

    [path], stored = stored_notes, read_run(result.run_dir)
    [story] = timelines(ReportModel(stored))
    sent = [(moment.subject, moment.role) for moment in story.entries if moment.subject]
    assert sent == [(f"PUT {path}", "user"), (f"DELETE {path}/7", "admin")]
    assert f"s/put as user (PUT {path})" in result.stdout
    for format in (ReportFormat.HTML, ReportFormat.JUNIT, ReportFormat.TEXT):
        assert "${marker}" not in write_report(stored, format).read_text(encoding="utf-8")
    assert "${id}" not in (page := text_of(result)) and "s/put/cleanup as user sent by admin" in page
    assert "1 left, 0 proven gone" in page and "cleaned up since" not in page

    server.on(r"DELETE /notes/\w+/7", lambda _: stored_notes.clear() or 204)
    assert cli(*shlex.split(result.run["residue"][0]["command"])[1:]).exit_code == 0
    assert "What was left behind? Nothing. 1 write proven gone, 1 of them after the run." in (page := text_of(result))
    assert "cleaned up since; when the run ended, it is still there" in page and "1 left" not in page


def test_a_pass_names_what_was_not_checked_and_a_curl_line_without_its_secret_sends_nothing(app, server):
    server.on("GET /api/payroll", app.only_for("boss", "clerk"))
    write = "scenarios: [{id: buy, role: boss, steps: [{method: POST, path: /orders, cleanup: {none: a test}}]}]"
    passed = app.api(f"api_probes: [{{id: payroll, role: boss, path: /payroll}}]\n{write}")
    assert "Yes, as far as these checks go." in text_of(passed)
    assert "What was not checked? 1 check of the profile that no step ran." in text_of(passed)

    leaked = app.api("access: [{path: /payroll, allow: [boss]}]")
    [curl] = re.findall(r"repeat +(.*)", leaked.stdout)
    server.requests.clear()
    assert subprocess.run(["sh", "-c", curl], capture_output=True, env={"PATH": os.environ["PATH"]}).returncode
    assert server.requests == [] and "First set its variables to the secrets of clerk" in text_of(leaked)


def test_failures_with_one_cause_are_one_problem(app, server):
    server.on(r"GET /api/things/\d", 500)
    rows = "access: [{path: '/things/${n}', for_each: [{n: 1}, {n: 2}, {n: 3}], allow: [boss, clerk, anonymous]}]"

    [problem] = problems_of(ReportModel(read_run(app.api(rows).run_dir)))

    assert len(problem.entries) == 9 and "and 2 more checks" in problem.sentence
