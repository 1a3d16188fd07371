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
def probes(app):
    app.server.on("GET /api/(good|other)", 200)
    app.server.on("GET /api/bad", 500)
    app.profile(PROBES)


def step(name, only="good", **keys):
    return {"id": name, "harness": "api-probes", "args": {"only": [only]}, **keys}


def test_conditions_and_what_follows_from_a_failure(app):
    app.workflow(
        step("last", needs=["next"]),
        step("fails", "bad"),
        step("next", needs=["fails"]),
        step("on-failure", needs=["fails"], when="failure"),
        step("anyway", needs=["next"], when="always"),
        step("passes"),
        step("not-needed", needs=["passes"], when="failure"),
        step("after-a-plain-skip", needs=["not-needed"]),
    )
    result = app.run()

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


def test_block_approve_resume(app):
    app.workflow(step("gated", "other", approval="look"), step("dependent", needs=["gated"]), step("free"))
    blocked = app.run()

    assert (blocked.exit_code, blocked.steps) == (3, {"gated": "BLOCKED", "dependent": "BLOCKED", "free": "PASS"})
    assert [each.path for each in app.server.requests] == ["/api/good"]
    assert not (blocked.run_dir / "steps/gated").exists()
    assert app.resume().exit_code == 3

    resumed = app.resume("--approve", "look", "--approved-by", "CHG-7")

    assert (resumed.exit_code, set(resumed.steps.values())) == (0, {"PASS"})
    assert [each.path for each in app.server.requests] == ["/api/good", "/api/other", "/api/good"]
    [approval] = resumed.run["approvals"]
    assert (approval["name"], approval["approved_by"]) == ("look", "CHG-7")
    assert app.cli("audit", "--run-dir", "run").exit_code == 0


def test_an_approval_holds_for_one_invocation_and_its_lack_does_not_erase_a_failure(app):
    app.workflow(step("gated", "bad", approval="look"))
    app.run("--approve", "look")
    resumed = app.resume()

    assert (resumed.exit_code, len(app.server.requests)) == (2, 1)
    assert "--approve look" in resumed.run["next_commands"][0]


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        (("--approve", "lok"), "did you mean 'look'"),
        (("--step", "x"), "choose from gated"),
        (("--shard", "3/2"), "I/N"),
    ],
)
def test_an_unknown_name_is_an_error_before_anything_is_written(app, args, complaint):
    app.workflow(step("gated", approval="look"))
    result = app.run(*args)

    assert (result.exit_code, result.run_dir.exists()) == (2, False)
    assert complaint in result.stderr


def test_all_errors_of_a_workflow_are_located(app):
    app.workflow({"id": "a", "harness": "api-probe"}, {"id": "b", "harness": "access", "args": {"onyl": ["x"]}})
    result = app.cli("validate", "--workflow", "workflow.yaml")

    first, second = result.stderr.splitlines()
    assert first.startswith("error: workflow.yaml:6: steps[0].harness:")
    assert "did you mean 'api-probes'" in first
    assert "steps[1].args.onyl" in second


def test_step_runs_only_that_step_and_its_needs(app):
    app.workflow(step("first"), step("second", needs=["first"]), step("third", "bad"))
    result = app.run("--step", "second")

    assert (result.exit_code, result.steps) == (0, {"first": "PASS", "second": "PASS", "third": "SKIP"})
    assert app.resume().steps["third"] == "FAIL"


def test_a_run_in_which_nothing_ran_is_blocked(app):
    app.workflow(step("never", when="failure"))

    assert app.run().exit_code == 3


@pytest.mark.parametrize(
    "args", [{"only": ["goood"]}, {"only": ["good", "goood"]}, {"tags": ["none"]}, {"only": ["wipe", "good"]}]
)
def test_a_step_that_selects_nothing_or_names_what_it_may_not_run_is_blocked(app, args):
    app.profile(PROBES + "      - {id: wipe, role: anonymous, method: DELETE, path: /x, cleanup: {none: a test}}\n")
    app.workflow({"id": "a", "harness": "api-probes", "args": args})

    assert (app.run().exit_code, app.server.requests) == (3, [])


def test_a_retry_repeats_only_what_failed_and_marks_it_flaky(app):
    answers = itertools.chain([500], itertools.repeat(200))
    app.server.on("GET /api/bad", lambda _: next(answers))
    app.workflow({"id": "a", "harness": "api-probes", "retries": 3})
    result = app.run()

    assert (result.exit_code, result.run["steps"]["a"]["metadata"]["attempts"]) == (0, 2)
    assert [row.get("flaky", False) for row in result.rows] == [False, True, False]
    assert len(app.server.requests) == 4
    assert json.loads((result.run_dir / "steps/a/attempts/1/result.json").read_text())["status"] == "FAIL"


def test_what_is_blocked_is_not_retried(app):
    app.server.on("GET /api/bad", Reply(429, headers={"retry-after": "9999"}))
    app.workflow(step("a", "bad", retries=3))

    assert (app.run().exit_code, len(app.server.requests)) == (3, 1)


def test_a_step_timeout_fails_what_was_running_and_passes_no_unconfirmed_refusal(app):
    release = threading.Event()
    app.server.on("GET /api/slow", lambda _: release.wait(60) and 200)
    app.server.on("GET /api/payroll", 403)
    app.profile("""
        api_probes:
          - {id: refused, role: clerk, path: /payroll, expect: {status: 403}}
          - {id: slow, role: anonymous, path: /slow}
          - {id: late, role: anonymous, path: /good}
    """)
    app.workflow({"id": "a", "harness": "api-probes", "timeout_seconds": 2}, step("b", "late"))
    result = app.run("--concurrency", "1")
    release.set()

    assert result.steps == {"a": "FAIL", "b": "PASS"}
    assert [row["status"] for row in result.rows[:3]] == ["BLOCKED", "FAIL", "BLOCKED"]


def test_resume_runs_a_failed_read_afresh_and_keeps_the_earlier_attempt(app):
    app.workflow(step("passes"), step("fails", "bad"), step("next", "other", needs=["fails"]))
    app.run("--report", "junit")
    app.server.on("GET /api/bad", 200)
    moved = shutil.move(app.cli.folder / "run", app.cli.folder / "moved")
    result = app.cli("resume", "--run-dir", "moved")

    assert result.exit_code == 0
    assert len(app.server.seen("GET /api/good")) == 1
    assert (moved / "steps/fails/attempts/1/checks.jsonl").exists()
    assert "<failure" not in (moved / "report.xml").read_text()


def test_resume_finds_its_documents_from_another_directory(app, monkeypatch):
    app.workflow(step("gated", approval="look"))
    app.run()
    (app.cli.folder / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")

    assert app.cli("resume", "--run-dir", app.cli.folder / "run", "--approve", "look").exit_code == 0


def test_a_changed_workflow_is_refused_and_a_changed_profile_runs_everything_afresh(app):
    app.workflow(step("a"))
    app.run()
    app.profile(PROBES.replace("/good", "/bad"))

    assert app.resume().steps == {"a": "FAIL"}

    app.workflow(step("a"), step("b"))
    refused = app.resume()

    assert refused.exit_code == 2
    assert "workflow has changed" in refused.stderr


def test_run_refuses_a_directory_that_holds_a_run(app):
    app.workflow(step("a"))
    before = app.run().run

    assert app.run().exit_code == 2
    assert app.run().run == before


def test_resume_refuses_a_run_of_an_older_contract(app):
    app.cli.write(
        "run/run.json", json.dumps({"contract_version": "1.1", "workflow": "w", "status": "PASS", "steps": {}})
    )
    result = app.resume()

    assert result.exit_code == 2
    assert "contract 1.1" in result.stderr
    assert app.cli("report", "--run-dir", "run").exit_code == 0


def test_plan_and_dry_run_send_and_write_nothing(app):
    app.workflow(step("a", approval="look", retries=1))
    plan = app.cli("plan", "--workflow", "workflow.yaml", "--json").json

    assert app.run("--dry-run", "--json").json | {"unsetVariables": []} == plan | {"unsetVariables": []}
    assert (app.server.requests, (app.cli.folder / "run").exists()) == ([], False)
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
    assert (plan["origins"], plan["variables"]) == ([app.server.url], ["BOSS_PASSWORD", "CLERK_PASSWORD"])


def test_without_run_dir_the_evidence_goes_to_a_new_folder(app):
    app.workflow(step("a"))
    paths = [
        app.cli("run", "--workflow", "workflow.yaml", "--json", env={"E2E_EVIDENCE_DIR": "out"}).json["runPath"]
        for _ in "ab"
    ]

    assert sorted(map(str, (app.cli.folder / "out").iterdir())) == sorted(paths)


def test_diff_exits_2_on_a_regression_only(app):
    before = app.api(PROBES, "--only", "good")
    app.server.on("GET /api/good", 500)
    after = app.api(PROBES, "--only", "good")

    assert app.cli("diff", before.run_dir, after.run_dir).exit_code == 2
    assert app.cli("diff", after.run_dir, before.run_dir).exit_code == 0


def test_while_a_run_goes_on_no_report_shows_its_earlier_verdict(app):
    app.workflow(step("a"))
    app.run("--report", "junit")
    run_dir, reports = app.cli.folder / "run", []
    app.server.on("GET /api/good", lambda _: reports.extend(run_dir.glob("report.*")) or 200)

    assert (app.resume("--rerun", "a").exit_code, reports) == (0, [])
    assert sorted(path.name for path in run_dir.glob("report.*")) == ["report.html", "report.xml"]


@pytest.mark.parametrize(("gate", "then"), [(step("gate", "bad"), "SKIP"), (step("gate", approval="look"), "BLOCKED")])
def test_a_step_that_always_runs_hides_nothing_upstream_from_the_next(app, gate, then):
    app.workflow(gate, step("logs", needs=["gate"], when="always"), step("next", "other", needs=["logs"]))

    for result in (app.run(), app.resume()):
        assert (result.steps["logs"], result.steps["next"]) == ("PASS", then)
    assert app.server.seen("GET /api/other") == []


def test_the_log_says_that_a_step_starts(app):
    app.workflow(step("one"))
    log = (app.run().run_dir / "run.log").read_text()

    assert "step one: started" in log
    assert "the run ended" not in log


def test_checks_that_the_command_line_left_out_are_not_listed_as_missed(app):
    checks = """
        api_probes:
          - {id: good, role: anonymous, path: /good}
          - {id: goods, role: anonymous, method: POST, path: /goods, cleanup: {none: sample}}
          - {id: other, role: clerk, path: /other}
    """

    assert app.api(checks, "--only", "good").run["not_run"] == []
    for narrowing in (["--only", "good*"], ["--role", "anonymous"]):
        assert app.api(checks, *narrowing).run["not_run"] == ["goods as anonymous (write)"]
