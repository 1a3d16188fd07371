"""What is sent, in which order, and what must be proven before a scenario passes."""

import pytest
from support.server import Reply
from support.writes import (
    ANNOUNCE,
    CHANGE,
    COMMENT,
    FIND,
    NOTIFY,
    ORDER,
    QUICKLY,
    READ,
    SEND,
    at,
    create,
    gone,
    stored_unanswered,
    without,
)


def test_writes_are_undone_newest_first_and_a_covered_one_with_its_cover(project, order_app):
    project.describe(create(), CHANGE, COMMENT)
    result = project.run()
    assert (result.exit_code, result.run["status"], order_app.leftovers) == (0, "PASS", [])
    assert project.mutations == [
        "POST /orders",
        "PATCH /orders/2",
        "POST /orders/2/comments",
        "DELETE /comments/1",
        "DELETE /orders/2",
    ]
    assert not (project.run_dir / "state.json").exists()
    assert project.cli("audit", "--run-dir", "run").exit_code == 0


def test_a_child_that_fails_its_check_is_removed_and_later_steps_are_never_sent(project, order_app):
    project.describe(create(), COMMENT | {"expect": {"json": {"$.text": "other"}}}, CHANGE)
    result = project.run()
    assert (result.status("order/comment"), result.status("order/change")) == ("FAIL", "SKIP")
    assert project.mutations[2:] == ["DELETE /comments/1", "DELETE /orders/2"]
    assert order_app.leftovers == []


@pytest.mark.parametrize(
    "second",
    [without(CHANGE, "cleanup"), CHANGE | {"body": {"quantity": "${env:ORDERS_UNSET}"}}],
    ids=["no cleanup", "unset variable"],
)
def test_what_would_block_a_later_write_blocks_the_first(project, second):
    project.describe(create(), second)
    result = project.run()
    assert (result.exit_code, result.status("order/change"), project.mutations) == (3, "BLOCKED", [])


def test_cleanup_none_is_sent_and_at_best_review(project, order_app):
    project.describe(create() | {"cleanup": {"none": "orders are kept by law"}}, READ)
    result = project.run()
    assert (result.exit_code, result.run["status"], len(order_app.leftovers)) == (0, "REVIEW", 1)
    assert "kept by law" in result.row("order/create")["reason"]
    assert result.status("order/read") == "PASS"


def test_a_write_whose_cover_was_refused_is_not_sent(project):
    refused = create() | {"body": {"note": "${marker}", "quantity": 0}, "expect": {"status": 422}}
    project.describe(refused, CHANGE | {"path": "/orders/1"})
    assert project.run().status("order/change") == "BLOCKED"
    assert project.mutations == ["POST /orders"]


def test_a_precondition_blocks_before_any_write(project):
    project.describe(create(), scenario={"requires": [{"id": "stocked", "path": "/orders/77"}]})
    result = project.run()
    assert (result.exit_code, result.status("order/stocked"), project.mutations) == (3, "BLOCKED", [])
    project.order_app.orders[77] = {"id": 77, "note": "", "foreign": True}
    assert project.follow(result).run["status"] == "PASS"


@pytest.mark.parametrize(("goes_on", "change"), [(True, "PASS"), (False, "SKIP")])
@pytest.mark.parametrize(
    "read", [READ | {"expect": {"status": 418}}, {"id": "read", "access": [READ | {"allow": ["clerk"]}]}]
)
def test_continue_goes_on_after_a_read_that_fails(project, read, goes_on, change):
    project.describe(create(), read | {"continue": goes_on}, CHANGE)
    result = project.run()
    assert (result.run["status"], result.status("order/change")) == ("FAIL", change)


@pytest.mark.parametrize(("last", "status"), [("done", "PASS"), ("pending", "FAIL")])
def test_until_repeats_only_the_read(project, server, last, status):
    answers = iter([404, {"state": "pending"}])
    server.on("GET /job", lambda _: next(answers, {"state": last}))
    until = QUICKLY | {"timeout_seconds": 5 if last == "done" else 0.3}
    project.describe(create(), {"id": "job", "path": "/job", "until": until, "expect": {"json": {"$.state": "done"}}})
    row = project.run().row("order/job")
    assert (row["status"], project.mutations) == (status, ["POST /orders", "DELETE /orders/2"])
    assert status == "PASS" or ("tried" in row["notes"][0] and "pending" in row["observed"])


def test_a_write_that_is_accepted_and_not_stored_fails_and_is_still_removed(project, order_app):
    order_app.around = at("create", lambda _: Reply(201, {"id": 9}))
    project.describe(create())
    result = project.run()
    assert "nothing was stored" in result.row("order/create")["reason"]
    assert (result.exit_code, project.mutations) == (2, ["POST /orders", "DELETE /orders/9"])


def test_what_is_there_before_the_write_is_someone_elses(project):
    project.describe(create(find=None, remove={"method": "DELETE", "path": "/orders/1"}, verify=gone("/orders/1")))
    row = project.run().row("order/create")
    assert (row["status"], project.mutations) == ("BLOCKED", [])
    assert "someone else's" in row["reason"]


def test_a_refused_write_is_not_removed(project):
    project.describe(create() | {"body": {"note": "${marker}", "quantity": 0}})
    result = project.run()
    assert (result.run["status"], result.run["residue"], project.mutations) == ("FAIL", [], ["POST /orders"])


def test_a_missing_capture_is_made_up_for_by_find(project, order_app):
    order_app.around = at("create", lambda commit: commit() and Reply(201, {}))
    project.describe(create())
    assert (project.run().status("order/create"), order_app.leftovers) == ("FAIL", [])


def test_without_an_id_or_find_nothing_is_deleted(project, order_app):
    order_app.around = at("create", lambda commit: commit() and Reply(201, {}))
    project.describe(create(find=None))
    assert [each["status"] for each in project.run().run["residue"]] == ["BLOCKED"]
    assert project.mutations == ["POST /orders"]


def test_a_setting_is_restored(project, order_app):
    project.describe(*ANNOUNCE)
    assert (project.run().run["status"], order_app.commits["announce"], order_app.leftovers) == ("PASS", 1, [])


def test_owned_keeps_a_colleagues_change(project, order_app, server):
    server.on("GET /pause", lambda _: setattr(order_app, "banner", "Closed on Monday") or 200)
    project.describe(*ANNOUNCE, {"path": "/pause"})
    result = project.run()
    assert (result.exit_code, order_app.banner, order_app.commits["restore"]) == (3, "Closed on Monday", 0)
    assert "--resolve order/announce=not-done" in project.clean().stdout
    assert project.clean("--resolve", "order/announce=not-done").exit_code == 0
    assert project.follow(result).run["status"] == "REVIEW"


@pytest.mark.parametrize(("quantity", "status", "residue"), [(0, "PASS", []), (1, "FAIL", ["FAIL"])])
def test_a_write_that_expects_refusal_needs_no_cleanup(project, quantity, status, residue):
    body = {"note": "${marker}", "quantity": quantity}
    project.describe({"id": "none", "method": "POST", "path": "/orders", "body": body, "expect": {"status": 422}})
    run = project.run().run
    assert (run["status"], [each["status"] for each in run["residue"]]) == (status, residue)


def test_a_write_that_should_be_refused_and_is_found_fails(project, order_app):
    order_app.around = at("create", stored_unanswered)
    project.describe(create() | {"expect": {"status": 422}})
    assert (project.run().status("order/create"), order_app.leftovers) == ("FAIL", [])


def _others_may_not_change(**row):
    change = {"id": "change", "method": "PATCH", "path": ORDER, "body": {"quantity": 9}, "allow": ["clerk"]}
    return {"id": "others", "access": [change | row]}


def test_a_mutating_row_tries_those_who_must_be_refused_and_then_the_role_that_confirms(project):
    project.describe(create(), _others_may_not_change(confirm="clerk", cleanup={"covered_by": "create"}))
    result = project.run()
    assert [row["role"] for row in result.rows if row["id"] == "order/others/change"] == ["guest", "clerk"]
    assert (result.run["status"], project.mutations.count("PATCH /orders/2")) == ("PASS", 2)


def test_a_mutating_row_stops_at_the_first_who_gets_through(project):
    project.describe(create(), _others_may_not_change(allow=[]))
    result = project.run()
    assert [result.status("order/others/change", role) for role in ("clerk", "guest")] == ["FAIL", "SKIP"]
    assert (project.mutations.count("PATCH /orders/2"), result.run["residue"]) == (1, [])


@pytest.mark.parametrize(
    ("row", "status"),
    [
        ({}, ("REVIEW", ["GET /orders/2", "GET /me"])),
        ({"path": "/odrers/${id}"}, ("BLOCKED", [])),
        ({"path": "/odrers/1", "denied": {"status": [404]}}, ("REVIEW", ["GET /me"])),
    ],
)
def test_404_refuses_a_mutation_only_where_something_is(project, order_app, row, status):
    order_app.around = at("change", lambda _: 404)
    project.describe(create(), _others_may_not_change(**row))
    cell = project.run().row("order/others/change")
    assert (cell["status"], [each["request"] for each in cell.get("proven_by", ())]) == status


def test_an_external_send_waits_for_its_own_approval_and_so_does_the_write_before_it(project, order_app):
    project.describe(create(), NOTIFY)
    blocked = project.run()
    assert (blocked.exit_code, project.mutations) == (3, [])
    assert (project.follow(blocked).run["status"], order_app.commits["notify"]) == ("PASS", 1)


def test_a_check_cannot_lower_what_a_rule_marks_as_an_external_send(project, order_app):
    project.describe(create(), NOTIFY | {"risk": "read-only"})
    assert (project.run(*SEND).status("order/notify"), order_app.commits["notify"]) == ("BLOCKED", 0)


def test_the_cleanup_of_an_external_send_runs(project, order_app):
    project.describe(create() | {"risk": "external-send"}, step={"risk": "external-send"})
    assert (project.run().run["status"], order_app.leftovers) == ("PASS", [])


def test_an_upload_is_multipart(project, server, cli):
    cli.write("note.txt", "fragile")
    server.on(r"POST /orders/\d+/files", 201)
    upload = CHANGE | {"method": "POST", "path": ORDER + "/files", "form": {"kind": "note"}, "files": {"f": "note.txt"}}
    project.describe(create(), without(upload, "body"))
    assert project.run().run["status"] == "PASS"
    [received] = server.seen("POST .*/files")
    assert received.headers["content-type"].startswith("multipart/form-data; boundary=")
    assert all(part in received.body for part in (b'filename="note.txt"', b"fragile", b'name="kind"'))


@pytest.mark.parametrize(("role", "status"), [("visitor", "PASS"), ("clerk", "REVIEW")])
def test_a_write_that_ends_at_the_login_page_is_not_taken_for_refused(project, order_app, server, role, status):
    to_login = Reply(302, b"", {"location": "/login"})
    server.on("POST /sign-up", lambda request: order_app.add(**request.json) and to_login)
    as_clerk = {"role": "clerk"}
    cleanup = create(
        find=FIND | as_clerk, remove={"method": "DELETE", "path": ORDER} | as_clerk, verify=gone(ORDER) | as_clerk
    )
    project.describe(without(cleanup, "capture") | {"role": role, "path": "/sign-up", "expect": {"status": 302}})
    project.profile["roles"].append({"name": "visitor"})
    project.save()
    assert (project.run().run["status"], order_app.leftovers, len(server.seen("POST /sign-up"))) == (status, [], 1)


@pytest.mark.parametrize("name", ["create", "delete"])
def test_a_mutation_refused_to_a_dead_session_is_sent_by_a_new_one(project, order_app, name):
    order_app.around = at(name, lambda _: order_app.sessions.clear() or 401)
    project.describe(create())
    assert (project.run().run["status"], order_app.commits) == ("PASS", {"create": 1, "delete": 1})


def test_a_dead_sessions_404_does_not_prove_a_removal(project, order_app, server):
    def hidden_from_strangers(request):
        return (
            order_app.orders.get(2, 404) if request.headers["authorization"].split()[1] in order_app.sessions else 404
        )

    server.on("GET /orders/2", hidden_from_strangers)
    order_app.around = at("delete", lambda _: order_app.sessions.clear() or 204)
    project.describe(create())
    assert project.run().status("order/create/cleanup") == "FAIL"
