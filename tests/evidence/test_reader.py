import json

import jsonschema
import pytest
from contract_1_1 import RunRecordV1
from support.runs import row, run_record, store

from e2e_verification.documents.errors import InvalidInput
from e2e_verification.evidence.directory import RunDirectory
from e2e_verification.evidence.journal.events import Event, JournalFile
from e2e_verification.evidence.reader import read_run
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.reports.formats.text import summary


def old_run(path, version, **step):
    step = {"contract_version": version, "step_id": "ui", "harness": "ui-audit", "status": "REVIEW"} | step
    run = {"contract_version": version, "run_id": "r1", "workflow": "old", "status": "REVIEW", "steps": {"ui": step}}
    run["finished_at"] = "2030-01-01T00:00:00+00:00"
    (path / "run.json").write_text(json.dumps(run), encoding="utf-8-sig")
    return run


def test_contract_1_0_is_read_and_its_findings_reported(tmp_path):
    findings = [{"id": "F1", "status": "REVIEW", "title": "Clipped title", "severity": "high"}]
    findings.append({"id": "F2", "status": "REVIEW", "title": "Faint text", "severity": "cosmetic", "message": None})
    old_run(tmp_path, "1.0", findings=findings, summary={"passed": 3}, metadata={"browser": "x"})
    stored = read_run(tmp_path)
    step = stored.run.steps["ui"]
    assert (step.functional_status, step.usability_status) == ("PASS", "REVIEW")
    assert [finding.severity for finding in step.findings] == ["P1", "P3"]
    assert (stored.checks("ui"), stored.events) == ([], [])
    assert "Clipped title" in summary(stored)
    assert "3 passed" in summary(stored)


def test_contract_1_1_is_read_and_fits_its_schema(tmp_path):
    run = old_run(tmp_path, "1.1", functionalStatus="BLOCKED", usabilityStatus="NOT_RUN")
    step = read_run(tmp_path).run.steps["ui"]
    assert (step.functional_status, step.usability_status) == ("BLOCKED", "SKIP")
    schema = jsonschema.Draft202012Validator(RunRecordV1.model_json_schema())
    assert schema.is_valid(run)
    run["steps"]["ui"]["findings"] = [{"id": "F", "status": "FAIL", "title": "", "severity": "P1", "evidence": []}]
    assert not schema.is_valid(run)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "run.json: cannot be read"),
        ("[]", "expected an object"),
        ("[" * 100_000, "cannot be read"),
        ('{"contract_version": "3.0"}', "'3.0' is unknown.*Upgrade"),
        ('{"contract_version": "2.0", "status": "GREEN"}', r"\(status: "),
        ('{"status": "PASS", "steps": {"a": 1}}', "expected an object"),
    ],
    ids=range(6),
)
def test_a_damaged_or_newer_run_is_refused(tmp_path, content, message):
    (tmp_path / "run.json").write_text(content)
    with pytest.raises(InvalidInput, match=message):
        read_run(tmp_path)


def test_a_damaged_row_is_located(tmp_path):
    store(tmp_path, {"api": [row("a")]})
    with (tmp_path / "steps/api/checks.jsonl").open("a") as file:
        file.write('{"id": "b"}\n')
    with pytest.raises(InvalidInput, match=r"checks\.jsonl:2: "):
        read_run(tmp_path).checks("api")


def test_a_killed_run_shows_the_journals_residue_and_how_to_go_on(tmp_path):
    approvals = [{"name": "fixture-write", "at": "", "user": "ci"}]
    with RunDirectory.create(tmp_path, Redactor()) as directory:
        directory.write_run(run_record([], status="PASS", finished_at=None, approvals=approvals))
    journal = JournalFile(tmp_path)
    journal.append(Event(kind="started", step="writes", scenario="order", marker="e2evsample"))
    journal.append(Event(kind="intent", step="writes", scenario="order", check="order/create", leaves=True))
    stored = read_run(tmp_path)
    assert stored.run.status == "BLOCKED"
    assert [(item.check, item.in_doubt) for item in stored.run.residue] == [("order/create", True)]
    text = summary(stored)
    assert text.startswith("Residue")
    assert "did not finish" in text
    for command in ("cleanup", "resume"):
        assert f"e2e-verify {command} --run-dir {tmp_path} --approve fixture-write" in text


def test_only_artifacts_inside_the_run_are_located(tmp_path):
    stored = store(tmp_path / "r1", {"a": []})
    shot = stored.path / "steps/a/x.png"
    for file in (shot, tmp_path / "outside.png"):
        file.write_bytes(b"")
    (stored.path / "steps/a/link.png").symlink_to(tmp_path / "outside.png")
    for recorded in ("steps/a/x.png", str(shot), "out/r1/steps/a/x.png", "C:\\old\\r1\\steps\\a\\x.png"):
        assert stored.locate(recorded) == "steps/a/x.png"
    for recorded in (
        "../outside.png",
        str(tmp_path / "outside.png"),
        "steps/a/link.png",
        "steps/a",
        "x" * 999,
        "\0",
        "",
    ):
        assert stored.locate(recorded) is None
