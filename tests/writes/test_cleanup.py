"""Removal is proven, touches only what is ours, and what remains is said first."""

import threading
import time

import pytest
from support.server import Reply
from support.writes import (
    APPROVE,
    CHANGE,
    COMMENT,
    FIND,
    NOTIFY,
    ORDER,
    SEND,
    at,
    create,
    gone,
    lost,
    stored_unanswered,
    without,
)

from e2e_verification.documents.marker import new_marker


def test_a_removal_that_takes_its_time_is_awaited(project, order_app):
    order_app.around = at("delete", lambda commit: threading.Timer(0.2, commit).start() or 202)
    project.describe(create(verify=gone(ORDER) | {"until": {"timeout_seconds": 10, "interval_ms": 50}}))
    assert (project.run().run["status"], order_app.leftovers) == ("PASS", [])


def test_what_never_goes_is_residue_first_in_the_output_and_the_printed_commands_lead_to_a_pass(project, order_app):
    order_app.around = at("delete", lambda _: 202)
    project.describe(create())
    result = project.run()
    assert result.exit_code == 2
    assert result.stdout.startswith("Residue")
    assert project.cli("audit", "--run-dir", "run").exit_code == 2
    cleaned = project.cli(*result.run["residue"][0]["command"].split()[1:])
    assert (cleaned.exit_code, order_app.leftovers, cleaned.run["residue"]) == (0, [], [])
    resumed = project.follow(result)
    assert resumed.run["status"] == "FAIL"  # The product did fail to delete it.
    assert project.follow(resumed, "--rerun writes").run["status"] == "PASS"


def test_one_cleanup_that_fails_does_not_stop_the_others(project, order_app):
    order_app.around = at("uncomment", lambda _: 500)
    project.describe(create(), COMMENT)
    assert [each["check"] for each in project.run().run["residue"]] == ["order/comment"]
    assert 2 not in order_app.orders


@pytest.mark.parametrize("status", [403, 500])
def test_clean_after_a_failed_remove_is_unconfirmed_until_find_proves_it(project, order_app, status):
    order_app.around = at("delete", lambda commit: commit() and status)
    project.describe(create())
    result = project.run()
    assert (result.exit_code, len(result.run["residue"])) == (3, 1)
    assert (project.follow(result).run["status"], project.mutations.count("DELETE /orders/2")) == ("PASS", 1)


def test_the_answer_to_remove_decides_nothing(project, order_app):
    order_app.around = at("delete", stored_unanswered)
    project.describe(create())
    assert project.run().run["status"] == "PASS"


def test_a_scenario_that_deletes_its_own_object_is_not_followed_by_a_second_delete(project):
    delete = {"id": "delete", "method": "DELETE", "path": ORDER, "cleanup": {"covered_by": "create"}}
    project.describe(create(), delete, step={"also": {"destructive": "write"}})
    assert (project.run().run["status"], project.mutations) == ("PASS", ["POST /orders", "DELETE /orders/2"])


@pytest.mark.parametrize("paging", ["link", "next"])
def test_find_pages_through_an_ignored_filter_and_spares_what_quotes_the_marker(project, order_app, server, paging):
    def one_a_page(request):
        page, orders = int(request.query.get("page", 0)), list(order_app.orders.values())
        following = f"/orders?page={page + 1}" if page + 1 < len(orders) else None
        headers = {"link": f'<{following}>; rel="next"'} if following and paging == "link" else {}
        return Reply(200, {"items": orders[page : page + 1], "more": following}, headers)

    def quoted_then_stored(commit):
        order_app.add(f"see {server.requests[-1].json['note']}", foreign=True)
        return stored_unanswered(commit)

    server.on("GET /orders", one_a_page)
    order_app.around = at("create", quoted_then_stored)
    project.describe(create(find=FIND | ({"next": "$.more"} if paging == "next" else {})))
    assert (project.run().run["status"], project.mutations) == ("REVIEW", ["POST /orders", "DELETE /orders/3"])


@pytest.mark.parametrize("mistake", [{"items": "$.rows[*]"}, {"match": {"$.nose": "${marker}"}}, {"path": "/odrers"}])
def test_a_mistyped_find_never_proves_that_nothing_was_stored(project, order_app, mistake):
    order_app.around = at("create", stored_unanswered)
    project.describe(create(find=FIND | mistake))
    assert (project.run().exit_code, project.resume().exit_code, project.mutations) == (3, 3, ["POST /orders"])


def test_every_copy_that_a_failing_server_made_is_removed(project, order_app):
    order_app.around = at("create", lambda commit: commit() and commit() and 500)
    project.describe(create())
    project.crash("removed")
    assert (project.resume().run["status"], order_app.commits["delete"], order_app.leftovers) == ("FAIL", 2, [])


@pytest.mark.parametrize("find", [FIND, None], ids=["find", "no find"])
@pytest.mark.parametrize("answer", [204, 500])
def test_a_reused_id_is_left_alone_though_the_search_lags_and_the_newcomer_quotes_the_marker(
    project, order_app, find, answer
):
    def replaced(commit):
        note = order_app.orders[2]["note"]
        order_app.search_lag = 0.4
        commit()
        order_app.add(f"in place of {note}", foreign=True)
        return answer

    order_app.around = at("delete", replaced)
    project.describe(create(find=find and find | {"settle_seconds": 0.4}))
    project.crash("removed")
    assert project.resume().run["status"] == ("REVIEW" if find else "BLOCKED")
    assert project.mutations == ["POST /orders", "DELETE /orders/2"]


@pytest.mark.parametrize("find", [FIND, None], ids=["find", "no find"])
def test_a_later_process_does_not_write_to_an_id_that_has_changed_hands(project, order_app, find):
    project.describe(create(find=find), CHANGE)
    project.crash("verdict", "create")
    order_app.orders[2] = {"id": 2, "note": "a newcomer", "foreign": True}  # The search still shows the old one.
    assert (project.resume().status("order/change"), project.mutations) == ("BLOCKED", ["POST /orders"])


def test_without_find_a_later_process_removes_what_verify_shows_to_be_ours(project, order_app):
    project.describe(create(find=None))
    project.crash("cleanup")
    assert (project.resume().run["status"], order_app.leftovers) == ("PASS", [])


def test_where_nothing_shows_whose_it_is_the_operator_is_asked(project, order_app, server):
    server.on("GET /orders/2", lambda _: "<p>An order</p>" if 2 in order_app.orders else 404)
    project.describe(create(find=None))
    project.crash("cleanup")
    assert "--resolve order/create=done" in project.clean(*APPROVE).stdout
    assert project.mutations == ["POST /orders"]
    assert (project.clean(*APPROVE, "--resolve", "order/create=done").exit_code, order_app.leftovers) == (0, [])


@pytest.mark.parametrize("kind", ["outcome", "cleanup"])
def test_the_operators_word_does_not_make_a_mistaken_id_ours(project, order_app, kind):
    project.describe(
        create(find=None) | {"body": {"note": "${marker}", "follows": 1}, "capture": {"id": "$.follows"}}, CHANGE
    )
    project.crash(kind, before=True)
    project.resume()
    result = project.resume("--resolve", "order/create=done")
    assert (result.exit_code, project.mutations, order_app.foreign_touched) == (3, ["POST /orders"], 0)
    assert [each["check"] for each in result.run["residue"]] == ["order/create"]


@pytest.mark.parametrize("behaviour", [lost, lambda _: 500], ids=["lost", "500"])
def test_a_removal_that_sends_something_outside_is_never_repeated(project, order_app, behaviour):
    order_app.around = at("notify", behaviour)
    project.describe(create(remove=without(NOTIFY, "id")))
    assert "--approve send" in project.run(*SEND).run["residue"][0]["command"]
    assert project.clean(*APPROVE, *SEND).exit_code == 3
    assert project.mutations == ["POST /orders", "POST /orders/2/notify"]


def test_cleanup_without_approval_lists_and_changes_nothing(project, order_app, server):
    project.describe(create(), COMMENT)
    project.crash("verdict", "comment")
    server.requests.clear()
    stored = (project.run_dir / "run.json").read_bytes()
    listed = project.clean()
    assert (listed.exit_code, server.requests, (project.run_dir / "run.json").read_bytes()) == (3, [], stored)
    assert listed.stdout.index("order/comment") < listed.stdout.index("order/create")
    cleaned = project.follow(listed)
    assert (cleaned.exit_code, order_app.leftovers, cleaned.run["status"]) == (0, [], "BLOCKED")
    assert project.clean().stdout == "Nothing is left.\n"
    assert project.follow(project.resume(), "--rerun").run["status"] == "PASS"


def test_cleanup_names_a_scenario_that_the_profile_has_lost(project):
    project.describe(create())
    project.crash("verdict")
    project.describe(create(), scenario={"id": "renamed"})
    result = project.clean(*APPROVE)
    assert (result.exit_code, "no longer have order@clerk" in result.stdout) == (3, True)


def test_a_sweep_takes_only_well_formed_markers_of_that_age(project, order_app):
    old, young = new_marker(time.time() - 7200), new_marker()
    stale = order_app.add(old)
    order_app.comments[5] = {"id": 5, "order": stale["id"], "text": f"on {old}"}
    for note in (young, f"about {old}", old[:-1] + ("0" if old[-1] != "0" else "1"), "e2ev"):
        order_app.add(note, foreign=True)
    project.describe(create(), COMMENT)
    listed = project.cli("cleanup", "--workflow", "workflow.json", "--stale", "1h")
    assert (listed.exit_code, project.mutations, old in listed.stdout) == (3, [], True)
    assert project.follow(listed).exit_code == 0
    assert (project.mutations, order_app.leftovers) == (["DELETE /comments/5", "DELETE /orders/2"], [])


def test_a_sweep_that_cannot_look_does_not_say_that_nothing_is_left(project, server):
    server.on("GET /orders", 500)
    project.describe(create())
    result = project.cli("cleanup", "--workflow", "workflow.json", "--stale", "1h", *APPROVE)
    assert (result.exit_code, "Nothing is left" in result.stdout) == (3, False)


def test_a_sweep_needs_an_age_with_a_unit(project):
    project.describe(create())
    result = project.cli("cleanup", "--workflow", "workflow.json", "--stale", "1")
    assert (result.exit_code, "90m or 1h" in result.stderr) == (2, True)
