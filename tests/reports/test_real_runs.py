"""Reports of runs that a real target answered."""

from support.scenarios import run_scenario

from e2e_verification.evidence.reader import read_run
from e2e_verification.reports.model import ReportModel
from e2e_verification.reports.registry import ReportFormat
from e2e_verification.reports.render import write_report
from e2e_verification.reports.timelines import timelines

NOTE = "/notes/${marker}"


def test_writes_and_removals_are_shown_as_they_were_sent_and_by_whom(cli, server):
    stored_notes = set()
    server.on(r"PUT /notes/\w+", lambda request: stored_notes.add(request.path) or {"id": 7})
    server.on(r"GET /notes/\w+", lambda request: 200 if request.path in stored_notes else 404)
    server.on(r"DELETE /notes/\w+/7", 204)  # It keeps the note, which becomes residue.
    cleanup = {
        "remove": {"role": "admin", "method": "DELETE", "path": NOTE + "/${id}"},
        "verify": {"path": NOTE, "expect": {"status": 404}, "until": {"timeout_seconds": 0.1}},
    }
    steps = [{"id": "put", "method": "PUT", "path": NOTE, "capture": {"id": "$.id"}, "cleanup": cleanup}]
    roles = [{"name": "user"}, {"name": "admin"}]

    result = run_scenario(cli, steps, risk="write", roles=roles, defaults={"api_base": server.url})

    [path], stored = stored_notes, read_run(result.run_dir)
    [story] = timelines(ReportModel(stored))
    sent = [(moment.subject, moment.role) for moment in story.entries if moment.subject]
    assert sent == [(f"PUT {path}", "user"), (f"DELETE {path}/7", "admin")]
    assert f"s/put as user (PUT {path})" in result.stdout
    for format in (ReportFormat.HTML, ReportFormat.JUNIT, ReportFormat.TEXT):
        assert "${marker}" not in write_report(stored, format).read_text(encoding="utf-8")
