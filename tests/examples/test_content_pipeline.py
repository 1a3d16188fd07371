import pytest
from support.examples import Example

pytestmark = pytest.mark.slow

EXAMPLE = Example("content-pipeline")
EMPTY = {"tasks": [], "pages": []}


def test_the_healthy_pipeline_delivers_each_plan_once_and_nothing_after_a_bad_artifact(cli):
    with EXAMPLE.started() as pipeline:
        result = pipeline.run(cli)
        assert pipeline.get("/workspace") == EMPTY

    assert {row["status"] for row in result.rows} == {"PASS"}, result.output
    assert (result.run["status"], result.run["residue"]) == ("PASS", [])
    watched = [row for row in result.rows if row["subject"] == "STUB inbox"]
    assert {row["id"]: row["measurements"]["calls"] for row in watched} == {
        "plan-3-days/summary-sent-once": 1,
        "plan-7-days/summary-sent-once": 1,
        "plan-11-days/summary-sent-once": 1,
        "flags-left-out/nothing-delivered": 0,
        "no-artifact/nothing-delivered": 0,
        "wrong-item-count/nothing-delivered": 0,
    }
    # The time of a polled check covers its `stable_seconds`, not just the last look.
    assert all(row["elapsed_ms"] >= 100 for row in watched)


@pytest.mark.parametrize("fault", EXAMPLE.faults)
def test_each_fault_fails_first_at_the_check_that_names_it_and_nothing_is_left(cli, fault):
    scenario, _ = EXAMPLE.faults[fault].split("/")
    with EXAMPLE.started(fault) as pipeline:
        result = pipeline.run(cli, "--only", scenario)
        assert pipeline.get("/workspace") == EMPTY

    failed = [row["id"] for row in result.rows if row["status"] == "FAIL" and row["id"].startswith(scenario)]
    assert (result.exit_code, failed[:1]) == (2, [EXAMPLE.faults[fault]]), result.output
    assert result.run["residue"] == []


def test_without_the_approval_for_the_summary_nothing_is_sent(cli, server):
    approved = ["--approve", "pipeline-write", "--api-base", server.url]

    result = cli("run", "--workflow", EXAMPLE.workflow, "--run-dir", "run", *approved)

    assert result.exit_code == 3
    assert "--approve send-summary" in result.output
    assert server.requests == []
