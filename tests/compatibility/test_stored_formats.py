"""What a release stored opens whole in every later one. The folders here are never edited."""

import json
import shutil
from pathlib import Path

import pytest
from support.cli import LOCAL_MODE
from support.crates import serve_crates

STORED_TARGET = "http://127.0.0.1:18080"
APPROVED = ("--approve", "fixture-write", "--target-mode", LOCAL_MODE)


@pytest.fixture
def restore(app):
    """Copies a stored folder into the working directory."""
    # The target must keep its address, so the test's server stands in for it as its proxy.
    app.env |= {"DEPOT_URL": STORED_TARGET, "HTTP_PROXY": app.server.url}
    return lambda name: shutil.copytree(Path(__file__).with_name(name), app.cli.folder, dirs_exist_ok=True)


@pytest.fixture
def crates(server):
    return serve_crates(server)


def writes_to(server):
    return [each.method for each in server.seen("(PUT|DELETE) .*")]


def stored_marker():
    return json.loads(Path("run/journal.jsonl").read_bytes().splitlines()[0])["marker"]


def test_a_run_whose_cleanup_failed_is_reported_and_audited_with_its_residue(cli, restore):
    restore("format-1")

    report = cli("report", "--run-dir", "run", "--format", "text")
    audit = cli("audit", "--run-dir", "run", "--json")

    assert report.stdout.startswith("Residue")
    assert "PASS    access  2 checks: 2 passed" in report.stdout
    [problem] = audit.json["problems"]
    assert "crate/create" in problem


def test_a_run_whose_cleanup_failed_is_resumed_and_only_cleans_up(app, restore, crates):
    restore("format-1")
    crates.add(stored_marker())

    result = app.resume(*APPROVED)

    assert (writes_to(app.server), crates, result.run["residue"]) == (["DELETE"], set(), [])
    assert result.steps == {"access": "PASS", "writes": "FAIL"}


def test_a_run_that_waited_for_its_approval_is_resumed_writes_once_and_cleans_up(app, restore, crates):
    restore("format-1-blocked")

    result = app.resume(*APPROVED)

    assert (result.exit_code, result.steps) == (0, {"access": "PASS", "writes": "PASS"})
    assert (writes_to(app.server), crates) == (["PUT", "DELETE"], set())
    assert app.cli("audit", "--run-dir", "run").exit_code == 0


def test_a_run_that_was_killed_in_a_write_asks_about_it_and_then_removes_it_without_sending_it_again(
    app, restore, crates
):
    restore("format-1-killed")
    crates.add(stored_marker())

    asked = app.resume(*APPROVED)
    assert (asked.exit_code, writes_to(app.server)) == (3, [])
    result = app.resume(*APPROVED, "--resolve", "crate/create=done")

    assert (result.run["status"], result.run["residue"]) == ("REVIEW", [])
    assert (writes_to(app.server), crates) == (["DELETE"], set())


def test_a_run_that_was_killed_in_a_write_is_cleaned_up(app, restore, crates):
    restore("format-1-killed")
    crates.add(stored_marker())

    result = app.cli("cleanup", "--run-dir", "run", *APPROVED, env=app.env)

    assert (result.exit_code, writes_to(app.server), crates) == (0, ["DELETE"], set())


def test_shards_are_merged_though_one_had_no_share_of_a_step_and_one_saw_only_a_known_failure_pass(cli, restore):
    restore("format-1-shards")

    result = cli("merge", "shard-1", "shard-2", "--run-dir", "whole")

    assert (result.steps, result.run["warnings"]) == ({"probes": "REVIEW", "access": "PASS"}, [])


def test_a_task_packet_still_allows_its_workflow_and_no_other_request(app, restore):
    restore("format-1-packet")
    plan = ("plan", "--workflow", "workflow.yaml", "--within", "packet.json")

    allowed = app.cli(*plan, env=app.env)
    Path("profile.yaml").write_text(Path("profile.yaml").read_text().replace("all: true", "all: false"))
    refused = app.cli(*plan, env=app.env)

    assert (allowed.exit_code, refused.exit_code) == (0, 2), allowed.output
    assert "does not allow POST /count" in refused.stderr
