"""The composite Action's own steps, run as a runner would: from action.yml, with its inputs as variables."""

import re
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from support.cli import ROOT

from e2e_verification.cli.commands import build_app

ACTION = yaml.safe_load((ROOT / "action.yml").read_bytes())
STEPS = {step.get("id"): step for step in ACTION["runs"]["steps"]}


@pytest.fixture
def action(cli, script, documents, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["action.py"])
    monkeypatch.setattr("e2e_verification.cli.main", build_app())  # The real one also tunes the process.
    runner = {"GITHUB_OUTPUT": "output", "GITHUB_STEP_SUMMARY": "summary", "RUNNER_TEMP": str(cli.folder)}
    for name, value in (runner | {"GITHUB_RUN_ID": "7", "GITHUB_ACTOR": "sample-user"}).items():
        monkeypatch.setenv(name, value)

    def step(name, inputs):
        for variable, expression in STEPS[name]["env"].items():
            if named := re.fullmatch(r"\$\{\{ inputs\.(\S+) }}", expression):
                monkeypatch.setenv(variable, inputs.get(named[1], ACTION["inputs"][named[1]].get("default", "")))
        getattr(script("action"), name)()

    def use(**inputs):
        inputs = {name.replace("_", "-"): value for name, value in inputs.items()}
        Path("output").write_text("")
        with pytest.raises(SystemExit) as ended:
            step("verify", inputs)
        if Path("output").read_text():
            step("publish", inputs)
        outputs = re.findall(r"(\w+)<<(\w+)\n(.*?)\n\2\n", Path("output").read_text(), re.DOTALL)
        return ended.value.code, {name: value for name, _, value in outputs}

    return use


def test_no_expression_reaches_a_shell():
    scripts = [step["run"] for step in STEPS.values() if "run" in step]

    assert len(scripts) == 3
    assert not any("${{" in each for each in scripts)


def test_a_failing_run_still_gives_its_summary_junit_and_evidence(cli, server, action):
    server.on("GET /3", 500)

    code, outputs = action(workflow="e2e/workflow.yaml", approve="fixture-write\n", args="--concurrency=2")

    assert (code, outputs["status"]) == (2, "FAIL")
    assert Path("summary").read_text("utf-8").startswith("# FAIL: small")
    assert len(ElementTree.parse(outputs["junit"]).findall(".//failure")) == 1
    assert cli("audit", "--run-dir", outputs["upload"], "--seal", outputs["seal"]).exit_code == 0


def test_an_input_stays_one_argument(server, action, capsys):
    code, outputs = action(workflow="e2e/workflow.yaml", approve="x --approve fixture-write")

    assert (code, server.requests, outputs.get("status")) == (2, [], None)
    assert "there is no such name" in capsys.readouterr().err


def test_uploaded_shards_merge_and_a_lost_one_blocks(action):
    for number in (1, 2):
        _, outputs = action(
            workflow="e2e/workflow.yaml", approve="fixture-write", shard=f"{number}/2", run_dir=f"r{number}"
        )
        shutil.copytree(outputs["upload"], f"shards/shard-{number}")

    assert action(merge="shards", run_dir="whole")[1]["status"] == "PASS"
    assert action(merge="shards/shard-1", run_dir="half")[0] == 3


@pytest.mark.parametrize(("second", "status"), [({}, "BLOCKED"), ({"run_id": "7"}, "PASS")])
def test_a_shard_of_another_workflow_run_merges_only_under_the_same_run_id(action, monkeypatch, second, status):
    share = {"workflow": "e2e/workflow.yaml", "approve": "fixture-write"}
    action(**share, shard="1/2", run_dir="shards/1")
    monkeypatch.setenv("GITHUB_RUN_ID", "8")
    action(**share, shard="2/2", run_dir="shards/2", **second)

    assert action(merge="shards", run_dir="whole")[1]["status"] == status


def test_an_old_run_is_never_published_as_this_one(action):
    action(workflow="e2e/workflow.yaml", approve="fixture-write")

    assert action(workflow="e2e/workflow.yaml") == ("error: `run-dir` already holds a run; choose another", {})


@pytest.mark.parametrize(("keep", "kept"), [("redacted", set()), ("all", {"page.png"})])
def test_captures_are_never_uploaded_and_screenshots_only_on_request(action, script, keep, kept):
    action(workflow="e2e/workflow.yaml", keep=keep)
    Path("evidence/run/state.json").write_text("{}")
    Path("evidence/run/steps/reads/artifacts").mkdir()
    Path("evidence/run/steps/reads/artifacts/page.png").write_bytes(b"pixels")

    script("action").publish()

    upload = Path(Path("output").read_text().splitlines()[-2])
    assert {path.name for path in upload.rglob("*")} & {"page.png", "state.json", "run.json"} == {"run.json", *kept}


@pytest.mark.parametrize("file", ["examples/ci/github-shards.yml", ".github/workflows/ci.yml"])
def test_workflows_give_only_inputs_that_the_action_has(file):
    jobs = yaml.safe_load((ROOT / file).read_bytes())["jobs"].values()
    given = {name for job in jobs for step in job["steps"] if step.get("uses", "")[:2] == "./" for name in step["with"]}

    assert {"workflow"} <= given <= ACTION["inputs"].keys()
