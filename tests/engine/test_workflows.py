import itertools
import json
import shutil
import threading

import pytest
from support.server import Reply

PROBES = """
    api_probes:
      - {id: good, role: anonymous, path: /good}
      - {id: bad, role: anonymous, path: /bad}
      - {id: other, role: anonymous, path: /other, tags: [smoke]}
"""


@pytest.fixture(autouse=True)
def probes(depot):
    depot.server.on("GET /api/(good|other)", 200)
    depot.server.on("GET /api/bad", 500)
    depot.profile(PROBES)


def step(name, only="good", **keys):
    return {"id": name, "harness": "api-probes", "args": {"only": [only]}, **keys}


def test_conditions_and_what_follows_from_a_failure(depot):
    depot.workflow(
        step("last", needs=["next"]),
        step("fails", "bad"),
        step("next", needs=["fails"]),
        step("on-failure", needs=["fails"], when="failure"),
        step("anyway", needs=["next"], when="always"),
        step("passes"),
        step("not-needed", needs=["passes"], when="failure"),
        step("after-a-plain-skip", needs=["not-needed"]),
    )
    result = depot.run()

    assert result.exit_code == 2
    assert list(result.steps.items()) == [
        ("fails", "FAIL"),
        ("next", "SKIP"),
        ("last", "SKIP"),
        ("on-failure", "PASS"),
        ("anyway", "PASS"),
        ("passes", "PASS"),
        ("not-needed", "SKIP"),
        ("after-a-plain-skip", "PASS"),
    ]


def test_block_approve_resume(depot):
    depot.workflow(step("gated", "other", approval="look"), step("dependent", needs=["gated"]), step("free"))
    blocked = depot.run()

    assert (blocked.exit_code, blocked.steps) == (3, {"gated": "BLOCKED", "dependent": "BLOCKED", "free": "PASS"})
    assert [each.path for each in depot.server.requests] == ["/api/good"]
    assert not (blocked.run_dir / "steps/gated").exists()
    assert depot.resume().exit_code == 3

    resumed = depot.resume("--approve", "look", "--approved-by", "CHG-7")

    assert (resumed.exit_code, set(resumed.steps.values())) == (0, {"PASS"})
    assert [each.path for each in depot.server.requests] == ["/api/good", "/api/other", "/api/good"]
    [approval] = resumed.run["approvals"]
    assert (approval["name"], approval["approved_by"]) == ("look", "CHG-7")
    assert depot.cli("audit", "--run-dir", "run").exit_code == 0


def test_an_approval_holds_for_one_invocation_and_its_lack_does_not_erase_a_failure(depot):
    depot.workflow(step("gated", "bad", approval="look"))
    depot.run("--approve", "look")
    resumed = depot.resume()

    assert (resumed.exit_code, len(depot.server.requests)) == (2, 1)
    assert "--approve look" in resumed.run["next_commands"][0]


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        (("--approve", "lok"), "did you mean 'look'"),
        (("--step", "x"), "choose from gated"),
        (("--shard", "3/2"), "I/N"),
    ],
)
def test_an_unknown_name_is_an_error_before_anything_is_written(depot, args, complaint):
    depot.workflow(step("gated", approval="look"))
    result = depot.run(*args)

    assert (result.exit_code, result.run_dir.exists()) == (2, False)
    assert complaint in result.stderr


def test_all_errors_of_a_workflow_are_located(depot):
    depot.workflow({"id": "a", "harness": "api-probe"}, {"id": "b", "harness": "access", "args": {"onyl": ["x"]}})
    result = depot.cli("validate", "--workflow", "workflow.yaml")

    first, second = result.stderr.splitlines()
    assert first.startswith("error: workflow.yaml:6: steps[0].harness:")
    assert "did you mean 'api-probes'" in first
    assert "steps[1].args.onyl" in second


def test_step_runs_only_that_step_and_its_needs(depot):
    depot.workflow(step("first"), step("second", needs=["first"]), step("third", "bad"))
    result = depot.run("--step", "second")

    assert (result.exit_code, result.steps) == (0, {"first": "PASS", "second": "PASS", "third": "SKIP"})
    assert depot.resume().steps["third"] == "FAIL"


def test_a_run_in_which_nothing_ran_is_blocked(depot):
    depot.workflow(step("never", when="failure"))

    assert depot.run().exit_code == 3


@pytest.mark.parametrize(
    "args", [{"only": ["goood"]}, {"only": ["good", "goood"]}, {"tags": ["none"]}, {"only": ["wipe", "good"]}]
)
def test_a_step_that_selects_nothing_or_names_what_it_may_not_run_is_blocked(depot, args):
    depot.profile(PROBES + "      - {id: wipe, role: anonymous, method: DELETE, path: /x, cleanup: {none: a test}}\n")
    depot.workflow({"id": "a", "harness": "api-probes", "args": args})

    assert (depot.run().exit_code, depot.server.requests) == (3, [])


def test_a_retry_repeats_only_what_failed_and_marks_it_flaky(depot):
    answers = itertools.chain([500], itertools.repeat(200))
    depot.server.on("GET /api/bad", lambda _: next(answers))
    depot.workflow({"id": "a", "harness": "api-probes", "retries": 3})
    result = depot.run()

    assert (result.exit_code, result.run["steps"]["a"]["metadata"]["attempts"]) == (0, 2)
    assert [row.get("flaky", False) for row in result.rows] == [False, True, False]
    assert len(depot.server.requests) == 4
    assert json.loads((result.run_dir / "steps/a/attempts/1/result.json").read_text())["status"] == "FAIL"


def test_what_is_blocked_is_not_retried(depot):
    depot.server.on("GET /api/bad", Reply(429, headers={"retry-after": "9999"}))
    depot.workflow(step("a", "bad", retries=3))

    assert (depot.run().exit_code, len(depot.server.requests)) == (3, 1)


def test_a_step_timeout_fails_what_was_running_and_passes_no_unconfirmed_refusal(depot):
    release = threading.Event()
    depot.server.on("GET /api/slow", lambda _: release.wait(60) and 200)
    depot.server.on("GET /api/payroll", 403)
    depot.profile("""
        api_probes:
          - {id: refused, role: clerk, path: /payroll, expect: {status: 403}}
          - {id: slow, role: anonymous, path: /slow}
          - {id: late, role: anonymous, path: /good}
    """)
    depot.workflow({"id": "a", "harness": "api-probes", "timeout_seconds": 2}, step("b", "late"))
    result = depot.run("--concurrency", "1")
    release.set()

    assert result.steps == {"a": "FAIL", "b": "PASS"}
    assert [row["status"] for row in result.rows[:3]] == ["BLOCKED", "FAIL", "BLOCKED"]


def test_resume_runs_a_failed_read_afresh_and_keeps_the_earlier_attempt(depot):
    depot.workflow(step("passes"), step("fails", "bad"), step("next", "other", needs=["fails"]))
    depot.run("--report", "junit")
    depot.server.on("GET /api/bad", 200)
    moved = shutil.move(depot.cli.folder / "run", depot.cli.folder / "moved")
    result = depot.cli("resume", "--run-dir", "moved")

    assert result.exit_code == 0
    assert len(depot.server.seen("GET /api/good")) == 1
    assert (moved / "steps/fails/attempts/1/checks.jsonl").exists()
    assert "<failure" not in (moved / "report.xml").read_text()


def test_resume_finds_its_documents_from_another_directory(depot, monkeypatch):
    depot.workflow(step("gated", approval="look"))
    depot.run()
    (depot.cli.folder / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")

    assert depot.cli("resume", "--run-dir", depot.cli.folder / "run", "--approve", "look").exit_code == 0


def test_a_changed_workflow_is_refused_and_a_changed_profile_runs_everything_afresh(depot):
    depot.workflow(step("a"))
    depot.run()
    depot.profile(PROBES.replace("/good", "/bad"))

    assert depot.resume().steps == {"a": "FAIL"}

    depot.workflow(step("a"), step("b"))
    refused = depot.resume()

    assert refused.exit_code == 2
    assert "workflow has changed" in refused.stderr


def test_run_refuses_a_directory_that_holds_a_run(depot):
    depot.workflow(step("a"))
    before = depot.run().run

    assert depot.run().exit_code == 2
    assert depot.run().run == before


def test_resume_refuses_a_run_of_an_older_contract(depot):
    depot.cli.write(
        "run/run.json", json.dumps({"contract_version": "1.1", "workflow": "w", "status": "PASS", "steps": {}})
    )
    result = depot.resume()

    assert result.exit_code == 2
    assert "contract 1.1" in result.stderr
    assert depot.cli("report", "--run-dir", "run").exit_code == 0


def test_plan_and_dry_run_send_and_write_nothing(depot):
    depot.workflow(step("a", approval="look", retries=1))
    plan = depot.cli("plan", "--workflow", "workflow.yaml", "--json").json

    assert depot.run("--dry-run", "--json").json | {"unsetVariables": []} == plan | {"unsetVariables": []}
    assert (depot.server.requests, (depot.cli.folder / "run").exists()) == ([], False)
    assert {"workflow", "profile", "workflowDigest", "targetMode", "hostAlias", "steps", "dryRun"} <= set(plan)
    expected = {
        "id": "a",
        "needs": [],
        "when": "success",
        "risk": "read-only",
        "approval": "look",
        "timeoutSeconds": None,
    }
    assert expected.items() <= plan["steps"][0].items()
    assert plan["notRun"] == ["bad as anonymous", "other as anonymous"]
    assert (plan["origins"], plan["variables"]) == ([depot.server.url], ["BOSS_PASSWORD", "CLERK_PASSWORD"])


def test_without_run_dir_the_evidence_goes_to_a_new_folder(depot):
    depot.workflow(step("a"))
    paths = [
        depot.cli("run", "--workflow", "workflow.yaml", "--json", env={"E2E_EVIDENCE_DIR": "out"}).json["runPath"]
        for _ in "ab"
    ]

    assert sorted(map(str, (depot.cli.folder / "out").iterdir())) == sorted(paths)


def test_diff_exits_2_on_a_regression_only(depot):
    before = depot.api(PROBES, "--only", "good")
    depot.server.on("GET /api/good", 500)
    after = depot.api(PROBES, "--only", "good")

    assert depot.cli("diff", before.run_dir, after.run_dir).exit_code == 2
    assert depot.cli("diff", after.run_dir, before.run_dir).exit_code == 0


def test_while_a_run_goes_on_no_report_shows_its_earlier_verdict(depot):
    depot.workflow(step("a"))
    depot.run("--report", "junit")
    run_dir, reports = depot.cli.folder / "run", []
    depot.server.on("GET /api/good", lambda _: reports.extend(run_dir.glob("report.*")) or 200)

    assert (depot.resume("--rerun", "a").exit_code, reports) == (0, [])
    assert sorted(path.name for path in run_dir.glob("report.*")) == ["report.html", "report.xml"]
