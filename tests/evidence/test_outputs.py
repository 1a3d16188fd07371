"""No command overwrites a user's file, a bundle holds only what the run made, and a lost output changes no verdict."""

import errno
import os
import subprocess
import sys
import zipfile

import pytest

from e2e_verification.reports import render

PROBE = "api_probes: [{id: me, role: boss, path: /me}]"
FORMATS = ["html", "xlsx", "junit", "markdown", "text"]
PYTESTS_REPORT = '<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"></testsuites>'


@pytest.fixture
def project(app):
    app.profile(PROBE)
    app.workflow({"id": "reads", "harness": "api-probes"})
    return app


def bundled(cli, run_dir="run"):
    assert cli("audit", "--run-dir", run_dir, "--bundle", "b.zip").exit_code == 0
    with zipfile.ZipFile(cli.folder / "b.zip") as archive:
        archive.extractall(cli.folder / "unpacked")
        return sorted(archive.namelist())


@pytest.mark.parametrize(
    "words", [("audit", "--bundle"), *(("report", "--format", each, "--output") for each in FORMATS)], ids=" ".join
)
def test_an_output_replaces_its_own_kind_and_an_empty_file_but_no_other(project, cli, words):
    project.run()
    with zipfile.ZipFile(cli.folder / "photos.zip", "w") as archive:
        archive.writestr("a.jpg", "a")
    cli.write("junit.xml", PYTESTS_REPORT)
    cli.write("notes.md", "# PASS: my notes\n")
    cli.write("out", "")
    (cli.folder / "link").symlink_to("notes.md")

    def write_to(name):
        return cli(words[0], "--run-dir", "run", *words[1:], name)

    for name in ("profile.yaml", "photos.zip", "junit.xml", "notes.md", "link"):
        before, refused = (cli.folder / name).read_bytes(), write_to(name)
        assert (refused.exit_code, (cli.folder / name).read_bytes()) == (2, before)
        assert f"{name} is not a" in refused.stderr
    assert [write_to("out").exit_code for _ in range(2)] == [0, 0]
    assert (cli.folder / "out").stat().st_size


def test_discover_adds_no_rows_to_another_kind_of_document(project, cli):
    before = (cli.folder / "workflow.yaml").read_text()
    result = cli("discover", "--config", "profile.yaml", "--output", "workflow.yaml", env=project.env)

    assert (result.exit_code, (cli.folder / "workflow.yaml").read_text()) == (2, before)


@pytest.mark.parametrize("name", ["run.log", "state.json", "seal.json", "report.html", "steps/login.py", ".lock"])
def test_a_run_does_not_start_where_it_would_change_a_users_file(project, cli, server, name):
    mine = cli.write(f"run/{name}", "mine")
    result = project.run()

    assert (result.exit_code, server.requests, mine.read_text()) == (2, [], "mine")
    assert name.partition("/")[0] in result.stderr


def test_what_else_lies_in_a_run_directory_is_left_alone_and_not_bundled(project, cli):
    mine = {".env": "PASSWORD=hunter2-secret", "old/state.json": "{}", ".a.partial": "a", "report.xml": PYTESTS_REPORT}
    for name, content in mine.items():
        cli.write(f"run/{name}", content)
    assert (project.run().exit_code, project.resume().exit_code) == (0, 0)

    assert {name: (cli.folder / "run" / name).read_text() for name in mine} == mine
    own = ["report.html", "run.json", "run.log", "seal.json", "steps/reads/checks.jsonl", "steps/reads/result.json"]
    assert bundled(cli) == ["journal.jsonl", *own, "withheld.json"]
    assert cli("audit", "--run-dir", "unpacked").exit_code == 0
    cli.write("run/later.txt", "added")
    assert "later.txt: added after the run was sealed" in cli("audit", "--run-dir", "run").stdout


def test_a_file_that_was_put_among_the_steps_is_withheld(project, cli):
    project.run()
    cli.write("run/steps/reads/notes.txt", "mine")
    project.resume()

    assert "steps/reads/notes.txt" not in bundled(cli)
    assert cli("audit", "--run-dir", "unpacked").exit_code == 0


@pytest.mark.parametrize(("answer", "verdict", "code"), [(200, "PASS", 3), (404, "FAIL", 2)])
def test_a_full_disk_at_the_report_still_tells_the_verdict(project, server, monkeypatch, answer, verdict, code):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    server.on("GET /api/x", answer)
    project.profile("api_probes: [{id: x, role: boss, path: /x}]")
    monkeypatch.setattr(render, "replace_file", full)
    result = project.run("--json")

    assert (result.exit_code, result.json["status"], result.json["reportPaths"]) == (code, verdict, [])
    assert "try again: e2e-verify report --run-dir run --format html" in result.stderr


@pytest.mark.parametrize(("workflow", "code"), [("workflow.yaml", 0), ("missing.yaml", 2)])
def test_a_closed_pipe_keeps_the_exit_code(project, workflow, code):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as closed:
        words = [sys.executable, "-m", "e2e_verification", "run", "--workflow", workflow]
        ended = subprocess.run(words, stdout=closed, stderr=closed, env=os.environ | project.env, check=False)

    assert ended.returncode == code


def test_a_run_needs_no_open_output(project):
    words = ["sh", "-c", '"$@" >&- 2>&-', "sh", sys.executable, "-m", "e2e_verification", "run", "--workflow"]

    assert subprocess.run([*words, "workflow.yaml"], env=os.environ | project.env, check=False).returncode == 0
