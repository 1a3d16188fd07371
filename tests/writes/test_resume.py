"""Each row of the resume table, from the target's side."""

import json
import os
import stat
import threading

import pytest
from support.writes import (
    ANNOUNCE,
    APPROVE,
    CHANGE,
    FIND,
    NOTIFY,
    READ,
    SEND,
    at,
    create,
    lost,
    stored_unanswered,
    without,
)

ONCE_EACH = {"create": 1, "change": 1, "delete": 1}


def test_a_step_that_passed_stands(project, server):
    project.describe(create())
    project.run()
    server.requests.clear()
    assert (project.resume().run["status"], server.requests) == ("PASS", [])


def test_a_read_only_failure_runs_afresh_and_its_dependents_follow(project, server):
    project.describe(
        create(), step={"needs": ["up"]}, api_probes=[{"id": "health", "role": "clerk", "path": "/health"}]
    )
    project.workflow["steps"].append({"id": "up", "harness": "api-probes"})
    project.save()
    failed = project.run()
    assert failed.steps == {"up": "FAIL", "writes": "SKIP"}
    server.on("GET /health", 200)
    assert project.follow(failed).steps == {"up": "PASS", "writes": "PASS"}
    assert (project.run_dir / "steps/up/attempts/1/result.json").exists()


@pytest.mark.parametrize("entry", ["outcome", "persisted", "verdict"])
def test_the_scenario_goes_on_after_a_mutation_with_an_outcome(project, order_app, entry):
    project.describe(create(), CHANGE, READ)
    project.crash(entry, "create")
    assert json.loads((project.run_dir / "run.json").read_text())["status"] == "BLOCKED"
    assert (project.resume().run["status"], order_app.commits) == ("PASS", ONCE_EACH)


def test_approvals_hold_for_one_invocation(project):
    project.describe(create(), CHANGE)
    project.crash("verdict", "create")
    result = project.cli("resume", "--run-dir", "run")
    assert (result.exit_code, len(result.run["residue"]), project.mutations) == (3, 1, ["POST /orders"])
    assert project.follow(result).run["status"] == "PASS"


def test_a_finished_scenario_stands_until_rerun_which_names_its_sends_and_starts_anew(project, order_app, server):
    project.describe(create(), NOTIFY, READ | {"path": "/late"})
    project.run(*SEND)
    server.on("GET /late", 200)
    standing = project.resume(*SEND)
    assert (standing.run["status"], order_app.commits["create"]) == ("FAIL", 1)
    assert "would repeat the external send order/notify" in standing.stdout
    assert project.follow(standing).run["status"] == "PASS"
    assert len({each.json["note"] for each in server.seen("POST /orders")}) == 2


def test_find_adopts_a_write_whose_answer_was_never_seen(project, order_app):
    project.describe(create(), CHANGE)
    project.crash("outcome", "create", before=True)
    result = project.resume()
    assert (result.status("order/create"), result.run["status"], order_app.commits) == ("REVIEW", "REVIEW", ONCE_EACH)


def test_a_write_is_sent_once_find_proves_that_it_was_not(project, order_app):
    project.describe(create(), CHANGE)
    project.crash("intent", "create")
    assert (project.resume().run["status"], order_app.commits) == ("PASS", ONCE_EACH)


def test_a_write_that_commits_late_is_awaited(project, order_app):
    order_app.around = at("create", lambda commit: threading.Timer(0.3, commit).start() or lost(commit))
    project.describe(create(), CHANGE)
    assert (project.run().run["status"], order_app.commits) == ("REVIEW", ONCE_EACH)


@pytest.mark.parametrize("find", [None, without(FIND, "settle_seconds")], ids=["no find", "no settle_seconds"])
def test_finding_nothing_proves_nothing(project, order_app, find):
    order_app.around = at("create", lost)
    project.describe(create(find=find), step={"retries": 2, "idempotent": True})
    project.run()
    asked = project.resume()
    assert (asked.exit_code, asked.run["residue"][0]["in_doubt"], project.mutations) == (3, True, ["POST /orders"])
    assert (project.follow(asked, "=not-done").run["status"], order_app.commits["create"]) == ("PASS", 1)


@pytest.mark.parametrize(
    ("behaviour", "answer", "status"), [(stored_unanswered, "done", "REVIEW"), (lost, "not-done", "PASS")]
)
def test_an_external_send_in_doubt_waits_with_its_data_for_the_operator(project, order_app, behaviour, answer, status):
    order_app.around = at("notify", behaviour)
    project.describe(create(), NOTIFY, READ)
    project.run(*SEND)
    asked = project.resume(*SEND)
    assert (asked.exit_code, [each["check"] for each in asked.run["residue"]]) == (3, ["order/create"])
    result = project.follow(asked, f"order/notify={answer}")
    assert (result.run["status"], result.status("order/read")) == (status, "PASS")
    assert order_app.commits == {"create": 1, "notify": 1, "delete": 1}


def test_rerun_does_not_get_round_a_doubt(project, order_app):
    order_app.around = at("notify", stored_unanswered)
    project.describe(create(), NOTIFY)
    project.run(*SEND)
    assert (project.resume(*SEND, "--rerun", "writes").exit_code, order_app.commits["notify"]) == (3, 1)


def test_cleanup_undoes_a_change_in_doubt_that_verify_sees(project, order_app):
    project.describe(*ANNOUNCE)
    project.crash("outcome", before=True)
    assert (project.clean(*APPROVE).exit_code, order_app.commits) == (0, {"announce": 1, "restore": 1})


def test_a_verdict_on_an_earlier_try_does_not_vouch_for_a_later_one(project, order_app, server):
    project.describe(create(), CHANGE | {"role": "guest", "path": "/gift"})
    server.on("PATCH /gift", 200)
    project.crash("verdict", "create")
    order_app.locked_out = {"guest"}
    project.crash("verdict", "change", then=project.resume)
    order_app.locked_out = set()
    project.crash("outcome", "change", before=True, then=project.resume)
    assert (project.resume().status("order/change"), len(server.seen("PATCH /gift"))) == ("BLOCKED", 1)


@pytest.mark.parametrize(
    ("answer", "message"),
    [("order/create", "write CHECK=done"), ("order/craete=done", "choose from order/create"), ("=done", "write CHECK")],
)
def test_a_wrong_resolve_changes_nothing(project, answer, message):
    project.describe(create(find=None))
    project.hurried = False
    project.crash("intent")
    journal = (project.run_dir / "journal.jsonl").read_bytes()
    result = project.resume("--resolve", "order/create=not-done", "--resolve", answer)
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert (project.run_dir / "journal.jsonl").read_bytes() == journal


def test_once_cleanup_has_begun_only_cleanup_goes_on(project, server):
    project.describe(create(), READ | {"path": "/once"})
    server.on("GET /once", 200)
    project.crash("cleanup")
    assert (project.resume().run["status"], len(server.seen("GET /once"))) == ("PASS", 1)


def test_a_scenario_that_depended_on_stub_calls_is_rolled_back(project, order_app):
    calls = {"id": "calls", "stub": "hook", "expect": {"json": {"$": {"length": 0}}}}
    project.describe(create(), calls, stubs=[{"name": "hook", "kind": "http"}])
    project.crash("verdict", "create")
    result = project.resume()
    assert (result.exit_code, order_app.commits) == (3, {"create": 1, "delete": 1})
    assert project.follow(result, "--rerun writes").run["status"] == "PASS"


def test_a_changed_workflow_is_refused_and_cleanup_still_works(project, order_app):
    project.describe(create())
    project.crash("verdict")
    project.describe(create(), step={"timeout_seconds": 60})
    result = project.resume()
    assert (result.exit_code, "workflow has changed" in result.stderr) == (2, True)
    assert (project.clean(*APPROVE).exit_code, order_app.leftovers) == (0, [])


def test_a_changed_profile_is_refused_after_a_mutation_and_cleanup_still_works(project, order_app):
    project.describe(create())
    project.crash("verdict")
    project.describe(create(), READ)
    result = project.resume()
    assert (result.exit_code, "profile has changed" in result.stderr) == (2, True)
    assert (project.clean(*APPROVE).exit_code, order_app.leftovers) == (0, [])


def test_a_changed_profile_runs_afresh_before_any_mutation(project):
    project.describe(create())
    project.crash("started")
    project.describe(create(), READ)
    assert project.resume().status("order/read") == "PASS"


def test_another_target_gets_neither_resume_nor_cleanup(project, other_server):
    project.describe(create())
    project.crash("verdict")
    for result in (
        project.resume("--api-base", other_server.url),
        project.clean(*APPROVE, "--api-base", other_server.url),
    ):
        assert (result.exit_code, "target has changed" in result.stderr) == (2, True)
    assert other_server.requests == []


def test_run_refuses_a_directory_that_holds_a_run(project):
    project.describe(create())
    project.crash("verdict")
    assert (project.run().exit_code, project.mutations) == (2, ["POST /orders"])


def test_a_retry_cleans_up_first_and_is_marked_flaky(project, order_app):
    order_app.around = at("change", lambda _: 409)
    project.describe(create(), CHANGE, step={"retries": 1, "idempotent": True})
    assert project.run().row("order/change")["flaky"]
    assert project.mutations == ["POST /orders", "PATCH /orders/2", "DELETE /orders/2"] * 2


def test_a_retry_waits_for_the_residue_of_the_attempt_before(project, order_app):
    order_app.around = at("delete", lambda _: 204, times=9)
    project.describe(create(), step={"retries": 1, "idempotent": True})
    assert (project.run().exit_code, order_app.commits["create"]) == (2, 1)


SECRET = "sample-one-time-key"
KEY = {"id": "key", "path": "/key", "capture": {"key": {"json": "$.value", "secret": True}}}
KEYED_CHANGE = CHANGE | {"headers": {"x-once": "${key}"}}


def test_state_is_private_and_holds_no_secret_which_is_read_again(project, server):
    server.on("GET /key", {"value": SECRET})
    project.describe(create(), KEY, KEYED_CHANGE)
    project.crash("verdict", "key")
    state = project.run_dir / "state.json"
    assert os.name == "nt" or stat.S_IMODE(state.stat().st_mode) == 0o600
    assert '"id": 2' in state.read_text()
    assert not any(SECRET in path.read_text() for path in project.run_dir.rglob("*") if path.is_file())
    assert (project.resume().run["status"], state.exists()) == ("PASS", False)
    assert server.seen("PATCH .*")[0].headers["x-once"] == SECRET


def test_a_secret_from_before_a_mutation_is_not_read_again(project, order_app, server):
    server.on("GET /key", {"value": SECRET})
    project.describe(KEY, create(), KEYED_CHANGE)
    project.crash("verdict", "create")
    assert SECRET not in (project.run_dir / "state.json").read_text()
    assert (project.resume().status("order/change"), len(server.seen("GET /key"))) == ("BLOCKED", 1)
    assert order_app.commits == {"create": 1, "delete": 1}


def test_without_its_state_a_run_is_cleaned_up_by_marker(project, order_app):
    project.describe(create())
    project.crash("verdict")
    (project.run_dir / "state.json").unlink()
    assert (project.clean(*APPROVE).exit_code, order_app.leftovers) == (0, [])
