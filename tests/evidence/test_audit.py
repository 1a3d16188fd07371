import base64
import json
import shutil
import zipfile

import pytest
from support.runs import row, step, store

from e2e_verification.documents.errors import InvalidInput
from e2e_verification.evidence.audit import audit, bundle
from e2e_verification.evidence.journal.events import Event, JournalFile
from e2e_verification.evidence.reader import read_run
from e2e_verification.evidence.records import Artifact
from e2e_verification.evidence.redaction.redactor import CUT, Redactor
from e2e_verification.evidence.seal import write_seal
from e2e_verification.reports.registry import REPORT_FILES, ReportFormat
from e2e_verification.reports.render import write_report

SECRET = "correct-horse-battery"
ENVIRON = {"E2E_PASSWORD": SECRET}
SHOT, NOTES, ORPHAN = (f"steps/api/artifacts/{name}" for name in ("shot.png", "notes.log", "earlier-attempt.png"))


@pytest.fixture
def run(tmp_path):
    path = tmp_path / "run"
    (path / SHOT).parent.mkdir(parents=True)
    for name, content in {SHOT: SECRET, ORPHAN: SECRET, NOTES: "fine", "run.log": "fine"}.items():
        (path / name).write_text(content)
    artifacts = [Artifact(kind="screenshot", path=SHOT, redacted=False), Artifact(kind="log", path=NOTES)]
    said = {"observed": '$.token: "abc"\n{"password": "x", "by": "kim@depot.test"}', "curl": "curl -H 'Cookie: a=1' /"}
    steps = {"api": [row("a", "FAIL", artifacts=artifacts, **said)], "token": [row("token")]}
    store(path, steps, scope={"secret_variables": ["E2E_PASSWORD"]})
    return path


def problems(path, seal=None, environ=ENVIRON):
    result = audit(path, seal=seal, environ=environ)
    assert result.ok is not bool(result.problems)
    return "\n".join(result.problems)


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_an_untouched_run_passes_when_moved_and_with_reports_and_state(run, tmp_path):
    digest = read_run(run).seal_digest
    for report in ReportFormat:
        write_report(read_run(run), report)
    (run / "state.json").write_text(SECRET)
    assert problems(run.rename(tmp_path / "moved"), digest) == ""


def swap(run):
    (run / NOTES).rename(run / "aside")
    (run / SHOT).rename(run / NOTES)
    (run / "aside").rename(run / SHOT)


@pytest.mark.parametrize(
    ("tamper", "problem"),
    [
        (lambda run: edit(run / "steps/api/checks.jsonl", "FAIL", "PASS"), "checks.jsonl: changed"),
        (lambda run: (run / "run.log").unlink(), "run.log: removed"),
        (lambda run: (run / "run.json").unlink(), "run.json: removed"),
        (lambda run: (run / SHOT).unlink(), "shot.png: removed"),
        (lambda run: (run / "extra.txt").write_text(""), "extra.txt: added"),
        (lambda run: (run / "steps/report.html").write_text(""), "steps/report.html: added"),
        (lambda run: (run / "steps/more").symlink_to(run.parent), "steps/more: a link"),
        (swap, "notes.log: changed"),
        (lambda run: (run / "seal.json").unlink(), "seal.json: missing"),
        (lambda run: (run / "seal.json").write_text("[]"), "seal.json: damaged"),
        (lambda run: (run / "report.md").write_text(SECRET), "report.md: holds the value of E2E_PASSWORD"),
    ],
)
def test_tampering_is_caught(run, tamper, problem):
    tamper(run)
    assert problem in problems(run)


def test_sealing_again_is_caught_by_the_digest(run):
    digest = read_run(run).seal_digest
    (run / "run.log").write_text("another story")
    write_seal(run)
    assert problems(run) == ""
    assert "its digest is" in problems(run, digest)
    assert "its digest is" in problems(run, "")  # An unset variable in a CI script.


@pytest.mark.parametrize(
    ("file", "old", "new", "problem"),
    [
        ("run.log", "fine", SECRET, "run.log: holds the value of E2E_PASSWORD"),
        (NOTES, "fine", base64.b64encode(f"ann:{SECRET}".encode()).decode(), "holds the value of E2E_PASSWORD"),
        (NOTES, "fine", '{"api_key": "abc"}', "holds a value under a secret's name"),
        ("steps/token/checks.jsonl", "GET /token", "Bearer abc123def", "checks.jsonl: holds a credential"),
        ("run.json", '"attempts"', '"password": "abc", "attempts"', "holds a value under a secret's name"),
        ("run.json", '"FAIL"', '"PASS"', "result.json: says FAIL, but run.json says PASS"),
        ("steps/token/checks.jsonl", "PASS", "FAIL", "worse than the step's PASS"),
        ("steps/token/checks.jsonl", "\n", '\n{"id": "b", "status": "PASS"}\n', "holds 2 checks"),
        ("steps/token/checks.jsonl", "PASS", "FINE", "checks.jsonl:1: cannot be read"),
        ("steps/token/result.json", "PASS", "FINE", "does not fit the schema"),
        ("steps/api/checks.jsonl", "shot.png", "gone.png", "gone.png: named as an artifact"),
    ],
)
def test_what_is_wrong_under_a_good_seal_is_caught(run, file, old, new, problem):
    edit(run / file, old, new)
    write_seal(run)
    assert problem in problems(run)
    assert SECRET not in problems(run)


def test_a_step_without_its_rows_is_incomplete(run):
    (run / "steps/token/checks.jsonl").write_text("")
    write_seal(run)
    assert "holds 0 checks" in problems(run)


def test_nothing_that_the_writer_masked_is_a_finding_wherever_it_was_cut(tmp_path):
    texts = [
        '{"password": "abc", "token": 123, "secret": [1]} postgres://a:b@c/d password: hunter2',
        "Authorization: Bearer abc123def\nCookie: a=1\n/a?token=abc&email=k%40d.test",
        '$.token equals "abc", $.token: missing <input type="password" value="x">',
        '"password": "${account.password}" -H "Authorization: Bearer $E2E_TOKEN"',
    ]
    excerpts = [Redactor().excerpt(text, limit) for text in texts for limit in range(140)]
    rows = [row(str(number), "FAIL", expected=excerpt) for number, excerpt in enumerate(excerpts)]
    stored = store(tmp_path, {"api": rows})
    for report in ("html", "markdown", "junit"):
        write_report(stored, report)
    assert problems(tmp_path) == ""
    assert [each.expected.endswith(CUT) for each in stored.checks("api")] == [each.endswith(CUT) for each in excerpts]


def test_a_gated_step_needs_no_files(tmp_path):
    store(tmp_path, {}, results=[step("mail", status="BLOCKED")])
    assert problems(tmp_path) == ""


def test_an_unfinished_run_and_one_better_than_its_steps_fail(tmp_path):
    assert "did not finish" in problems(store(tmp_path / "a", {}, finished_at=None).path)
    assert "better than its steps" in problems(store(tmp_path / "b", {"api": [row("a", "FAIL")]}, status="PASS").path)


def test_residue_is_caught_even_if_only_the_journal_knows(run):
    journal = JournalFile(run)
    journal.append(Event(kind="started", step="api", scenario="order"))
    journal.append(Event(kind="intent", step="api", scenario="order", check="order/create", leaves=True))
    write_seal(run)
    assert "residue: api/order/create" in problems(run)


def test_a_password_like_the_evidences_own_words_is_no_finding(run):
    assert problems(run, environ={"E2E_PASSWORD": "read-only"}) == ""


def test_a_variable_that_could_not_be_searched_for_is_noted(run):
    assert "E2E_PASSWORD" in audit(run, seal=None, environ={}).notes[0]


def test_a_bundle_holds_nothing_unredacted_and_still_passes(run, tmp_path):
    for name in ("state.json", "state.tmp"):
        (run / name).write_text(SECRET)
    assert bundle(run, tmp_path / "run.zip", REPORT_FILES) == [ORPHAN, SHOT]
    with zipfile.ZipFile(tmp_path / "run.zip") as archive:
        assert not any(SECRET.encode() in archive.read(name) for name in archive.namelist())
    shutil.unpack_archive(tmp_path / "run.zip", tmp_path / "copy")
    result = audit(tmp_path / "copy", seal=read_run(run).seal_digest, environ=ENVIRON)
    assert (result.problems, result.withheld) == ([], [ORPHAN, SHOT])


@pytest.mark.parametrize("name", [NOTES, "run.log"])
def test_calling_a_file_withheld_does_not_excuse_its_removal(run, name):
    (run / name).unlink()
    (run / "withheld.json").write_text(json.dumps([name]))
    assert f"{name}: removed" in problems(run)


def test_a_bundle_is_not_written_into_the_run(run):
    with pytest.raises(InvalidInput, match="inside the run directory"):
        bundle(run, run / "run.zip", REPORT_FILES)


def test_an_artifact_that_was_withheld_is_said_aloud(run):
    (run / SHOT).unlink()
    (run / "withheld.json").write_text(json.dumps([SHOT]))
    assert any(SHOT in note for note in audit(run, seal=None, environ=ENVIRON).notes)


def test_a_workbook_is_searched_since_a_bundle_takes_it(run):
    workbook = write_report(read_run(run), ReportFormat.XLSX)
    assert not problems(run)
    with zipfile.ZipFile(workbook, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/comments1.xml", f"<t>{SECRET}</t>")
    assert problems(run) == "report.xlsx: holds the value of E2E_PASSWORD"


def test_a_bundle_takes_no_stray_file_for_a_report(run, tmp_path):
    (run / "report.png").write_bytes(b"\x89PNG")
    write_report(read_run(run), ReportFormat.HTML)
    bundle(run, tmp_path / "run.zip", REPORT_FILES)
    with zipfile.ZipFile(tmp_path / "run.zip") as archive:
        assert [name for name in archive.namelist() if name.startswith("report.")] == ["report.html"]
