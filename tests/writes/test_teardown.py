"""What a cleanup may conclude from what it sees, and when it must leave the decision to a person."""

import time

import pytest
from support.order_app import BANNER
from support.writes import ANNOUNCE, APPROVE, FIND, ORDER, at, create, lost, stored_unanswered, without

from e2e_verification.evidence.journal.events import read_events

REMEMBER, SETTING = ANNOUNCE
CLEANUP = "order/create/cleanup"


def test_a_find_without_settle_seconds_does_not_prove_that_a_write_in_doubt_left_nothing(project, order_app):
    order_app.around = at("create", lost)
    project.describe(create(find=without(FIND, "settle_seconds")))
    project.crash("outcome", before=True)
    [left] = project.clean(*APPROVE, "--json").json["residue"]

    assert (left["status"], "proves nothing" in left["reason"]) == ("BLOCKED", True)


def test_a_restore_waits_for_a_change_that_may_still_be_on_its_way(project, order_app):
    answers, restored_at = iter([lambda commit: commit(), stored_unanswered]), []

    def around(name, commit):
        return next(answers)(commit) if name == "announce" else restored_at.append(time.time()) or commit()

    order_app.around, project.hurried = around, False
    project.describe(REMEMBER, SETTING, SETTING | {"id": "again", "cleanup": {"covered_by": "announce"}}, timeout=1.5)
    project.run()
    project.clean(*APPROVE)

    assert restored_at[0] >= max(each.deadline for each in read_events(project.run_dir) if each.kind == "intent")


def test_after_a_refused_removal_no_later_process_believes_an_absence(project, order_app, server):
    order_app.around = at("delete", lambda _: server.on("GET /orders/2", 404) and 403, times=9)
    project.describe(create(find=None))
    project.run()
    [left] = project.clean(*APPROVE, "--json").json["residue"]

    assert (left["status"], len(order_app.leftovers)) == ("BLOCKED", 1)


def test_a_later_process_restores_nothing_that_it_cannot_read(project, server):
    cleanup = without(SETTING["cleanup"], "owned")
    project.describe(REMEMBER, SETTING | {"cleanup": cleanup})
    project.crash("cleanup")
    server.on("GET /settings", 500)

    assert (project.resume().status("order/announce/cleanup"), project.mutations) == ("BLOCKED", ["PUT /settings"])


def test_an_object_that_lost_its_marker_without_a_removal_is_not_taken_for_gone(project, order_app):
    project.describe(create())
    project.crash("cleanup")
    order_app.orders[2]["note"] = "edited by a colleague"
    order_app.add("another customer's order", foreign=True)  # Brings the search up to date.

    assert (project.resume().status(CLEANUP), project.mutations) == ("BLOCKED", ["POST /orders"])


def test_an_object_that_a_step_put_in_the_bin_is_still_removed(project, order_app, server):
    server.on("DELETE /orders/2/listing", lambda _: server.on("GET /orders/2", 404) and 204)
    unlist = {"id": "unlist", "method": "DELETE", "path": f"{ORDER}/listing", "cleanup": {"covered_by": "create"}}
    project.describe(create(find=None), unlist, step={"also": {"destructive": "write"}})
    project.run()

    assert order_app.leftovers == []


@pytest.mark.parametrize("answer", [500, "<p>No JSON", {"items": [], "next": "http://["}])
def test_a_find_that_gets_no_list_is_unproven_and_the_object_is_still_removed(project, order_app, server, answer):
    server.on("GET /orders", answer)
    project.describe(create(find=FIND | {"next": "$.next"}))

    assert (project.run().status("order/create"), order_app.leftovers) == ("REVIEW", [])


def test_a_find_that_has_missed_a_write_proves_no_later_absence(project, order_app, server):
    server.on("GET /orders", {"items": []})
    order_app.around = lambda name, commit: lost(commit) if name == "create" and order_app.commits[name] else commit()
    project.describe(scenarios=[{"id": name, "role": "clerk", "steps": [create()]} for name in ("first", "second")])
    project.crash("outcome", "second/create", before=True)

    assert project.resume().row("second/create")["reason_code"] == "write-in-doubt"
    assert project.mutations.count("POST /orders") == 2


def test_a_find_that_cannot_capture_the_id_is_unproven(project, order_app):
    project.describe(create(find=FIND | {"capture": {"id": "$.number"}}))
    row = project.run().row("order/create")

    assert (row["status"], "found the item, but not" in row["reason"], order_app.leftovers) == ("REVIEW", True, [])


def test_a_setting_that_somebody_has_restored_is_left_alone(project, order_app):
    project.describe(*ANNOUNCE)
    project.crash("cleanup")
    order_app.banner = BANNER

    assert (project.resume().status("order/announce/cleanup"), project.mutations) == ("PASS", ["PUT /settings"])


def test_a_cleanup_that_gave_up_is_review_once_the_operator_says_that_nothing_is_left(project, order_app):
    order_app.around = at("delete", lambda commit: commit() and 500)
    project.describe(create(find=None))
    assert project.run().status(CLEANUP) == "BLOCKED"

    assert project.resume("--resolve", "order/create=not-done").status(CLEANUP) == "REVIEW"
