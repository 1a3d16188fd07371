import errno
import json
import os
import subprocess
import sys
from decimal import Decimal

import pytest
from support.runs import row, run_record, step, store

from e2e_verification.documents.errors import InvalidInput
from e2e_verification.evidence.directory import RunDirectory
from e2e_verification.evidence.files import safe_name
from e2e_verification.evidence.reader import read_run
from e2e_verification.evidence.records import Finding
from e2e_verification.evidence.redaction.redactor import CUT, Redactor

SECRET = "correct-horse-battery"


@pytest.fixture
def redactor():
    redactor = Redactor()
    redactor.add_secret(SECRET)
    return redactor


@pytest.fixture
def directory(tmp_path, redactor):
    with RunDirectory.create(tmp_path / "run", redactor) as directory:
        yield directory


def test_rows_come_back_as_written(tmp_path):
    rows = [
        row("a", expected="status: 200\n$.n: 1", measurements={"score": Decimal("4.50")}),
        row("한\u2028글", "FAIL"),
    ]
    assert store(tmp_path, {"api": rows}).checks("api") == rows


def test_a_row_has_the_keys_of_the_contract_and_no_empty_others(tmp_path):
    store(tmp_path, {"api": [row("a")]})
    assert list(json.loads((tmp_path / "steps/api/checks.jsonl").read_text())) == [
        *("id", "role", "subject", "status", "functional_status", "usability_status", "reason", "reason_code"),
        *("expected", "observed", "elapsed_ms", "source", "artifacts", "risk"),
    ]


def test_no_field_carries_a_secret_to_disk(directory):
    texts = dict.fromkeys(["subject", "reason", "expected", "observed", "excerpt", "curl", "title", "known"], SECRET)
    rows = [row(SECRET, "FAIL", SECRET, notes=[SECRET], usability=[SECRET], measurements={SECRET: [SECRET]}, **texts)]
    finding = Finding(id=SECRET, status="FAIL", title=SECRET, message=SECRET)
    metadata = {"error": SECRET, "path": {"status": SECRET}, "password": "short"}
    result = step("api", rows, findings=[finding], metadata=metadata, cleanup={"message": SECRET})
    directory.write_step(result, rows)
    directory.write_scenario("api", "order", rows)
    directory.write_run(run_record([result], warnings=[SECRET], targets=[SECRET], next_commands=[SECRET]))
    directory.write_artifact("api", f"{SECRET}.json", {"echo": SECRET, "token": "short"}, kind="json")
    directory.log(SECRET)
    for file in directory.path.rglob("*.*"):
        stored = file.name + file.read_text()
        assert SECRET not in stored
        assert "short" not in stored


def test_a_password_like_the_evidences_own_words_leaves_it_readable(tmp_path, redactor):
    for word in ("read-only", "functional_status", "api-probes"):
        redactor.add_secret(word)
    stored = store(tmp_path, {"token": [row("token", title="Mail kim@depot.test")]}, redactor=redactor)
    assert stored.run.steps["token"].harness == "api-probes"
    assert stored.checks("token") == [row("token", title="Mail kim@depot.test")]


def test_huge_values_are_cut_and_marked(tmp_path):
    rows = [
        row("a", "FAIL", observed="x" * 50_000_000, measurements={"all": list(range(100_000)), "odd": float("nan")})
    ]
    [stored] = store(tmp_path, {"api": rows}).checks("api")
    assert stored.observed.endswith(CUT)
    assert stored.measurements["all"][-1] == CUT
    assert (tmp_path / "steps/api/checks.jsonl").stat().st_size < 20_000


def test_a_lone_surrogate_is_written_and_read(tmp_path):
    rows = [row("a", "FAIL").model_copy(update={"observed": "x\ud800"})]
    assert store(tmp_path, {"api": rows}).checks("api")[0].observed.startswith("x")


def test_an_unfinished_run_has_no_finishing_time(directory):
    directory.write_run(run_record([], finished_at=None))
    assert "finished_at" not in json.loads((directory.path / "run.json").read_text())


def test_earlier_attempts_stay(directory):
    for status in ("FAIL", "BLOCKED", "PASS"):
        directory.write_step(step("api", [row("a", status)]), [row("a", status)])
    folders = ["steps/api/attempts/1", "steps/api/attempts/2", "steps/api"]
    for name in ("result.json", "checks.jsonl"):
        statuses = [json.loads((directory.path / folder / name).read_text())["status"] for folder in folders]
        assert statuses == ["FAIL", "BLOCKED", "PASS"]


def test_each_scenario_keeps_its_own_rows(directory):
    directory.write_scenario("writes", "order", [row("a")])
    directory.write_scenario("writes", "Order", [row("b")])
    assert directory.read_scenario("writes", "order") == [row("a")]
    assert directory.read_scenario("writes", "other") == []
    assert len({path.name.lower() for path in directory.path.rglob("*.jsonl")}) == 2


def test_artifacts_get_short_portable_names_of_their_own_inside_the_run(directory):
    names = [
        "a/b: c?",
        "CON",
        "nul.tar",
        "漢" * 300,
        "Shot",
        "shot",
        "shot",
        "../../x",
        "/etc/x",
        "..\\..\\x",
        "",
        "a.",
    ]
    made = [directory.new_artifact("..", f"{name}.png") for name in names]
    assert len({relative.lower() for _, relative in made}) == len(names)
    for path, relative in made:
        path.write_bytes(b"")
        assert path.resolve() == directory.path / relative
        assert path.suffix == ".png"
        assert len(path.name) <= 84
        assert path.name.split(".")[0].lower() not in ("con", "nul")


def test_a_later_process_does_not_overwrite_an_artifact(tmp_path, redactor):
    paths = []
    for text in ("first", "second"):
        with RunDirectory.create(tmp_path, redactor) as directory:
            paths.append(directory.write_artifact("ui", "logs/page.log", text, kind="log").path)
    assert paths[0] == "steps/ui/artifacts/logs/page.log"
    assert [(tmp_path / path).read_text() for path in paths] == ["first", "second"]


def test_a_safe_name_changes_only_when_it_must():
    assert safe_name("UI-home.v2_a") == "UI-home.v2_a"
    assert safe_name("a b") != safe_name("a:b")
    assert safe_name("Home", taken={"home"}).startswith("Home-")


def test_the_log_shows_escapes_and_lets_no_text_pass_for_an_entry(directory):
    directory.log("got \x1b[2J\nforged")
    assert (directory.path / "run.log").read_text().endswith(" got \\x1b[2J\n    forged\n")


def test_a_full_disk_is_an_error_and_keeps_the_old_file(directory, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    directory.write_run(run_record([], workflow="old"))
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        directory.write_run(run_record([], workflow="new"))
    assert read_run(directory.path).run.workflow == "old"
    assert not list(directory.path.glob("*.partial"))


def test_the_wrong_directory_is_refused(tmp_path, redactor):
    with pytest.raises(InvalidInput, match="holds no run"):
        RunDirectory.open(tmp_path, redactor)
    store(tmp_path, {})
    with pytest.raises(InvalidInput, match="already holds a run"):
        RunDirectory.create(tmp_path, redactor)
    with pytest.raises(InvalidInput, match="cannot write"):
        RunDirectory.create(tmp_path / "run.json" / "below", redactor)


def test_the_lock_names_its_holder_and_dies_with_it(tmp_path, redactor):
    store(tmp_path, {})
    hold = (
        "import pathlib, sys; from e2e_verification.evidence.files import DirectoryLock;"
        "lock = DirectoryLock(pathlib.Path(sys.argv[1])); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, tmp_path], **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(InvalidInput, match=rf"pid {holder.pid} \(user .+ on host .+\)"):
            RunDirectory.open(tmp_path, redactor)
        holder.kill()
    with RunDirectory.open(tmp_path, redactor) as directory:
        assert directory.path == tmp_path
