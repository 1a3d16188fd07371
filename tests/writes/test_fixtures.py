"""Fixtures, as the target sees them: made once, kept while they are used, and removed whatever happens."""

import json
import signal
import threading

import pytest
from support.cli import ROOT
from support.server import Reply
from support.writes import APPROVE, COMMENT, FIND, ORDER, READ, at, create, lost, stored_unanswered

MADE, REMOVED = "POST /orders", "DELETE /orders/2"
COMMENTED, UNCOMMENTED = "POST /orders/2/comments", "DELETE /comments/1"
CHANGED = "PATCH /orders/2"
CHANGE = {
    "id": "change",
    "method": "PATCH",
    "path": ORDER,
    "body": {"quantity": 3},
    "cleanup": {"covered_by": "shared"},
}
RENAME = CHANGE | {"body": {"note": "${shared.marker} by ${marker}"}}
RETRIES = {"retries": 1, "idempotent": True}


def fixture(*steps, name="shared"):
    return {"id": name, "role": "clerk", "steps": steps or [create()]}


def user(name, *steps, uses="shared", **keys):
    return {"id": name, "role": "clerk", "uses": uses, "steps": steps, **keys}


def other_order(capture):
    """The step that makes an order under another capture's name."""
    step = json.loads(json.dumps(create()).replace("${id}", f"${{{capture}}}"))
    step["capture"] = step["cleanup"]["find"]["capture"] = {capture: "$.id"}
    return step


@pytest.fixture
def describe(project):
    return lambda *scenarios, fixtures=None, **keys: project.describe(
        scenarios=scenarios, fixtures=fixtures or [fixture()], **keys
    )


def test_it_is_made_once_and_removed_after_its_last_user(project, describe, order_app, cli):
    sees_it = READ | {"expect": {"json": {"$.note": "${shared.marker}", "$.reference": "${shared.uuid}"}}}
    made = create() | {"body": {"note": "${marker}", "reference": "${uuid}"}}
    later = {"id": "later", "role": "clerk", "steps": [create()]}
    describe(user("a", sees_it), user("b", COMMENT, CHANGE), later, fixtures=[fixture(made)])
    plan = cli("plan", "--workflow", "workflow.json").stdout

    result = project.run()

    assert (result.run["status"], order_app.leftovers) == ("PASS", [])
    assert project.mutations == [MADE, COMMENTED, CHANGED, UNCOMMENTED, REMOVED, MADE, REMOVED]
    assert result.row("shared/create/cleanup")["proven_by"]
    assert plan.count("shared/create: POST /orders as clerk [write]") == 1
    assert not (project.run_dir / "state.json").exists()


def test_each_of_several_goes_after_its_own_last_user(project, describe):
    second = {"id": "second", "path": "/orders/${other}"}
    fixtures = [fixture(), fixture(other_order("other"), name="more")]
    describe(
        user("a", READ),
        user("b", READ, second, uses=["more", "shared"]),
        user("c", second, uses="more"),
        fixtures=fixtures,
    )

    assert project.run().run["status"] == "PASS"
    seen = [f"{each.method} {each.path}" for each in project.order_app.server.seen(r"\w+ /orders/\d")]
    assert project.mutations == [MADE, MADE, REMOVED, "DELETE /orders/3"]
    assert seen[seen.index(REMOVED) :].count("GET /orders/3") == 3  # That of `c`, and those around its removal.


def test_nothing_sends_it_without_the_approval_of_its_class(project, describe, cli):
    describe(user("a", READ), api_probes=[{"id": "up", "role": "clerk", "path": "/me"}])

    for command in ("api", "all"):
        result = cli(command, "--config", "profile.json", "--run-dir", command)
        assert result.run["not_run"] == ["a as clerk (write)"]
    assert cli("run", "--workflow", "workflow.json", "--run-dir", "unapproved").exit_code == 3
    project.workflow["steps"] = [{"id": "reads", "harness": "scenarios", "args": {"only": ["a"]}}]
    project.save()
    assert "which is write" in cli("run", "--workflow", "workflow.json", "--run-dir", "reads").output
    assert project.mutations == []


def test_one_that_only_reads_needs_no_approval(project, describe, cli, server):
    look = {"id": "look", "path": "/orders/1", "capture": {"id": "$.id"}}
    me = {"id": "me", "path": "/me", "expect": {"json": {"$.login": {"not": "${id}"}}}}
    describe(user("a", me), user("b", me), fixtures=[fixture(look)])

    assert cli("api", "--config", "profile.json", "--run-dir", "run").run["status"] == "PASS"
    assert len(server.seen("GET /orders/1")) == 1


@pytest.mark.parametrize("args", [{"only": ["b"]}, {"tags": ["quick"]}, {"roles": ["guest"]}])
def test_selection_brings_the_fixtures_of_what_it_selects_and_no_others(project, describe, args):
    fixtures = [fixture(), fixture(other_order("other"), name="more")]
    scenarios = user("a", {"path": "/orders/${other}"}, uses="more"), user("b", READ, tags="quick", role="guest")
    describe(*scenarios, fixtures=fixtures, step={"args": args})

    result = project.run()

    assert [row["id"] for row in result.rows] == ["shared/create", "shared/create/cleanup", "b/read"]
    assert (result.exit_code, project.mutations) == (0, [MADE, REMOVED])


def test_the_users_of_one_that_fails_are_blocked_and_send_nothing(project, describe, order_app):
    wrong = READ | {"expect": {"status": 418}}
    fixtures = [fixture(create(), wrong), fixture(other_order("other"), name="more")]
    describe(user("a", COMMENT, uses=["shared", "more"]), fixtures=fixtures)

    result = project.run()

    assert (result.exit_code, project.mutations) == (2, [MADE, REMOVED])
    assert result.status("a/comment") == "BLOCKED"
    assert "shared/read did not pass" in result.row("a/comment")["reason"]


def test_it_is_not_made_while_no_user_could_run(project, describe, monkeypatch):
    describe(user("a", READ | {"query": {"key": "${env:LATER}"}}))

    assert "LATER is not set" in project.run().row("a/read")["reason"]
    assert project.mutations == []
    monkeypatch.setenv("LATER", "a value")
    assert (project.resume().run["status"], project.mutations) == ("PASS", [MADE, REMOVED])


def test_a_user_that_fails_stops_no_other_and_only_a_rerun_makes_it_again(project, describe, server):
    server.on("GET /soon", 404)
    describe(user("a", {"id": "soon", "path": "/soon"}), user("b", CHANGE))

    first = project.run()
    assert (first.status("a/soon"), first.status("b/change")) == ("FAIL", "PASS")
    server.on("GET /soon", 200)
    assert (project.resume().status("a/soon"), project.mutations) == ("FAIL", [MADE, CHANGED, REMOVED])
    assert project.follow(first, "--rerun writes").run["status"] == "PASS"
    assert project.mutations == [MADE, CHANGED, REMOVED] * 2


def test_a_retry_makes_it_anew_for_the_users_that_failed(project, describe, server):
    answers = iter([404, 200])
    server.on("GET /soon", lambda _: next(answers))
    describe(user("a", CHANGE), user("b", READ, {"id": "soon", "path": "/soon"}), step=RETRIES)

    result = project.run()

    assert (result.run["status"], result.row("b/soon")["flaky"]) == ("PASS", True)
    assert project.mutations == [MADE, CHANGED, REMOVED, MADE, REMOVED]


def test_a_retry_of_a_fixture_runs_the_users_that_it_held_up(project, describe, server):
    answers = iter([404, 200])
    server.on("GET /soon", lambda _: next(answers))
    describe(user("a", CHANGE), fixtures=[fixture(create(), {"path": "/soon"})], step=RETRIES)

    assert (project.run().run["status"], project.mutations) == ("PASS", [MADE, REMOVED, MADE, CHANGED, REMOVED])


def test_one_that_stays_is_residue_and_is_not_made_a_second_time(project, describe, order_app):
    order_app.around = at("delete", lambda _: 204)
    describe(user("a", READ | {"expect": {"status": 418}}), step=RETRIES)

    result = project.run()

    assert (result.status("a/read"), project.mutations) == ("FAIL", [MADE, REMOVED])
    assert [each["check"] for each in result.run["residue"]] == ["shared/create"]
    assert (project.clean(*APPROVE).exit_code, order_app.leftovers) == (0, [])


def test_shards_keep_it_with_its_users(project, describe, cli, server):
    alone = [{"id": name, "role": "clerk", "steps": [other_order("own")]} for name in "xy"]
    describe(user("a", READ), *alone, user("b", READ), user("c", READ))
    for number in (1, 2):
        cli("run", "--workflow", "workflow.json", "--shard", f"{number}/2", "--run-dir", f"s{number}", *APPROVE)

    merged = cli("merge", "s1", "s2", "--run-dir", "merged")

    assert (merged.run["status"], len(merged.rows), project.mutations.count(MADE)) == ("PASS", 9, 3)


def test_two_steps_each_make_their_own_and_say_so(project, describe):
    describe(user("a", READ), user("b", READ), step={"args": {"only": ["a"]}})
    project.workflow["steps"].append(project.workflow["steps"][0] | {"id": "more", "args": {"only": ["b"]}})
    project.save()

    result = project.run()

    assert (result.exit_code, project.mutations) == (0, [MADE, REMOVED] * 2)
    assert any("each makes one of its own" in warning for warning in result.run["warnings"])


@pytest.mark.parametrize("note", ["${shared.marker} by ${marker}", "${marker}", "closed"])
def test_a_later_process_knows_it_by_what_a_user_wrote_over_its_marker(project, describe, order_app, note):
    describe(user("a", CHANGE | {"body": {"note": note}}))
    project.crash("finished")

    assert (project.resume().run["status"], project.mutations) == ("PASS", [MADE, CHANGED, REMOVED])


LATER_USERS = {
    "by its id": user("b", CHANGE),
    "by another capture": user("b", CHANGE | {"path": "/orders/${alias}"}),
    "by an entry": user("b", CHANGE | {"path": "${where}", "for_each": [{"where": ORDER}]}),
    "by its absence": user(
        "b", {"id": "change", "path": "/orders", "expect": {"text": {"not": {"contains": "${shared.marker}"}}}}
    ),
}
WITH_ALIAS = [fixture(create(), READ | {"capture": {"alias": "$.id"}})]


@pytest.mark.parametrize("later", LATER_USERS.values(), ids=LATER_USERS)
def test_an_object_that_a_user_deleted_is_not_used_or_removed_again(project, describe, order_app, later):
    order_app.around = at("delete", lambda commit: (commit(), order_app.add("a stranger's", foreign=True))[0])
    delete = {"id": "delete", "method": "DELETE", "path": ORDER, "cleanup": {"covered_by": "shared/create"}}
    describe(user("a", delete), later, fixtures=WITH_ALIAS, step={"also": {"destructive": "write-too"}}, timeout=0.3)

    result = project.run("--approve", "write-too")

    assert (project.mutations, order_app.foreign_touched) == ([MADE, REMOVED], 0)
    assert "no longer there" in result.rows[-1]["reason"]


@pytest.mark.parametrize("way", ["by another capture", "by an entry"])
def test_a_resumed_user_does_not_write_to_an_id_that_is_anothers_now(project, describe, order_app, way):
    first = CHANGE | {"id": "first"}
    describe(LATER_USERS[way] | {"steps": [first, *LATER_USERS[way]["steps"]]}, fixtures=WITH_ALIAS, timeout=0.3)
    project.crash("verdict", "first")
    del order_app.orders[2]
    order_app.add("a stranger's", foreign=True)

    assert (project.resume().exit_code, project.mutations) == (3, [MADE, CHANGED])


def test_a_leak_into_it_fails_and_goes_with_it(project, describe, order_app):
    refused = {
        "id": "refused",
        "method": "PATCH",
        "path": ORDER,
        "body": {"note": "${marker}"},
        "expect": {"status": 403},
    }
    describe(user("a", refused))

    result = project.run()

    assert (result.row("a/refused")["reason_code"], result.run["residue"], order_app.leftovers) == ("leak", [], [])


def test_a_leak_scan_looks_for_its_text(project, describe):
    scan = {"id": "scan", "leak_scan": {"text": "${shared.marker}", "allow": ["clerk"]}}
    describe(user("a", READ, scan))

    result = project.run()

    assert (result.status("a/scan"), project.mutations) == ("FAIL", [MADE, REMOVED])
    assert {row["role"] for row in result.rows if row["id"].startswith("private/")} == {"guest"}


def test_a_secret_of_it_is_read_again_and_never_stored(project, describe, server):
    server.on("GET /key", {"value": "a-value-to-keep-secret"})
    server.on("GET /door", 200)
    key = {"id": "key", "path": "/key", "capture": {"pass": {"json": "$.value", "secret": True}}}
    unchanged = READ | {"expect": {"json": {"$.quantity": {"exists": False}}}}
    door = {"id": "door", "path": "/door", "query": {"word": "${pass}"}}
    describe(user("a", CHANGE, door), fixtures=[fixture(create(), unchanged, key)])
    project.crash("verdict", "a/change")

    assert "to-keep-secret" not in (project.run_dir / "state.json").read_text()
    assert project.resume().run["status"] == "PASS"
    assert server.seen("GET /door")[0].query == {"word": "a-value-to-keep-secret"}


def test_it_waits_with_a_user_whose_write_is_in_doubt(project, describe, order_app):
    order_app.around = at("change", stored_unanswered)
    describe(user("a", CHANGE, COMMENT), user("b", READ))

    result = project.run()

    assert (result.exit_code, result.status("b/read"), project.mutations) == (3, "BLOCKED", [MADE, CHANGED])
    assert project.follow(result, "a/change=done").run["status"] == "REVIEW"
    assert project.mutations == [MADE, CHANGED, COMMENTED, UNCOMMENTED, REMOVED]


def test_its_users_run_once_its_own_write_in_doubt_is_resolved(project, describe, order_app):
    order_app.around = at("change", lost)
    fixtures = [
        fixture(other_order("other"), name="first"),
        fixture(create(), CHANGE | {"cleanup": {"covered_by": "create"}}),
    ]
    describe(user("a", READ, uses=["first", "shared"]), fixtures=fixtures)

    result = project.run()

    assert result.status("a/read") == "BLOCKED"
    assert (project.follow(result, "=not-done").run["status"], order_app.leftovers) == ("PASS", [])
    assert order_app.commits["create"] == 2


@pytest.mark.parametrize("way", ["cleanup", "stale", "rerun"])
def test_after_a_kill_what_lies_within_it_goes_first(project, describe, order_app, cli, way):
    describe(user("a", RENAME, COMMENT))
    project.crash("verdict", "a/comment")

    if way == "stale":
        result = cli("cleanup", "--workflow", "workflow.json", "--stale", "0s", *APPROVE)
    else:
        result = project.clean(*APPROVE) if way == "cleanup" else project.resume("--rerun", "writes")

    assert (result.exit_code, order_app.leftovers) == (0, []), result.output
    assert project.mutations[:5] == [MADE, CHANGED, COMMENTED, UNCOMMENTED, REMOVED]


def test_a_rerun_after_a_kill_makes_it_again_for_the_user_that_was_cut_off(project, describe):
    describe(user("a", CHANGE, READ))
    project.crash("verdict", "a/change")

    assert (project.resume("--rerun", "writes").exit_code, project.mutations) == (0, [MADE, CHANGED, REMOVED] * 2)


def test_no_user_goes_on_once_it_has_been_cleaned_up(project, describe):
    describe(user("a", CHANGE, COMMENT), user("b", READ))
    project.crash("verdict", "a/change")
    project.clean(*APPROVE)

    result = project.resume()

    assert (result.exit_code, project.mutations) == (3, [MADE, CHANGED, REMOVED])
    assert "--rerun writes" in result.row("b/read")["reason"]


def test_a_timeout_removes_it(project, describe, order_app, server, skip_ahead):
    server.on("GET /never", lambda _: skip_ahead(101) or 404)
    waits = {"id": "waits", "path": "/never", "until": {"timeout_seconds": 600}}
    describe(user("a", COMMENT, waits), user("b", READ), timeout=600, step={"timeout_seconds": 100})

    assert (project.run().exit_code, project.mutations) == (2, [MADE, COMMENTED, UNCOMMENTED, REMOVED])


@pytest.mark.slow
def test_ctrl_c_removes_it(project, describe, server, cli):
    waiting = threading.Event()
    server.on("GET /never", lambda _: waiting.set() or Reply(404))
    describe(user("a", {"path": "/never", "until": {"timeout_seconds": 600}}), user("b", CHANGE))
    process = project.start()
    assert waiting.wait(60)
    process.send_signal(signal.SIGINT)

    result = cli.finish(process)

    assert (result.exit_code, project.mutations) == (3, [MADE, REMOVED])
    assert "--rerun writes" in result.run["next_commands"][0]
    assert (project.resume().exit_code, project.mutations) == (3, [MADE, REMOVED])


def test_a_packet_must_allow_what_it_removes(project, describe, cli):
    describe(user("a", READ))
    plan = ["--model-plan", ROOT / "examples/model-plan.example.json", "--provider", "custom"]
    packet = ["--stage", "first-ux-review", "--workflow", "workflow.json", "--output", "packet.json"]
    cli("agent-task", *plan, *packet, env={"E2E_CUSTOM_IMPLEMENTER_MODEL": "sample-model"})
    anything = create(remove={"method": "DELETE", "path": "/orders/1"})
    describe(user("a", READ), fixtures=[fixture(anything)])

    result = project.run("--within", "packet.json")

    assert ("does not allow DELETE /orders/1" in result.output, project.mutations) == (True, [])


@pytest.mark.parametrize(
    ("scenario", "fixtures", "message"),
    [
        (user("a", READ, uses="shard"), [], "uses[0]: no fixture is called 'shard'; did you mean 'shared'?"),
        (user("a", READ, uses=[]), [], "${id} comes from the fixture 'shared'"),
        (user("a", {"path": "/me"}, uses=[]), [], "so it is never made"),
        (user("a", create()), [], "the fixture 'shared' captures id too"),
        (user("a", READ, for_each=[{"id": 1}]), [], "hides that of `for_each`"),
        (user("a", READ, uses=["shared", "b"]), [fixture(name="b")], "'shared' and 'b' both capture id"),
        (
            user("a", READ | {"query": {"u": "${b.uuid}"}}, uses=["shared", "b"]),
            [fixture({"path": "/me", "capture": {"uuid": "$.login"}}, name="b")],
            "${b.uuid} is not what the fixture 'b' has as ${uuid}",
        ),
        (user("shared", READ), [], "'shared' is already used"),
        (user("a", CHANGE | {"cleanup": {"covered_by": "shared/crate"}}), [], "did you mean 'shared/create'?"),
        (user("a", CHANGE | {"body": {"note": FIND["query"]["q"]}}), [], "keep ${shared.marker} in the value"),
        (user("a", READ), [fixture(name="b") | {"uses": "shared"}], "a fixture cannot use another"),
    ],
)
def test_validate_names_a_mistake(describe, cli, scenario, fixtures, message):
    describe(scenario, fixtures=[fixture(), *fixtures])

    result = cli("validate", "--config", "profile.json")

    assert message in result.output
    assert "unknown name" not in result.output
