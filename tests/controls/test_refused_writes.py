"""A write counts as refused only if nothing changed, and the request was good."""

import itertools
import time

import pytest
from support.server import Reply
from support.writes import ORDER, at, gone, without
from support.writes import create as plain_create

UNCHANGED = {"path": ORDER, "select": "$.quantity"}
CONFIRMED = {"confirm": "clerk", "cleanup": {"covered_by": "create"}}
CELL = "order/others/change"


def create(**cleanup):
    return plain_create(**cleanup) | {"body": {"note": "${marker}", "quantity": 1}}


def others(**keys):
    change = {"id": "change", "method": "PATCH", "path": ORDER, "body": {"quantity": 9}, "allow": ["clerk"]}
    return {"id": "others", "access": [{key: value for key, value in (change | keys).items() if value is not None}]}


def redirect(path):
    return Reply(302, headers={"location": path})


@pytest.fixture
def patching(order_app):
    """Says what the guest's PATCH is answered with and whether it is applied, and what the clerk's is answered with."""

    def set_up(answer, *, applied=False, success=200, clerks_applied=True):
        @order_app.server.on(r"PATCH /orders/(\d+)")
        def _(request):
            is_guest = order_app.sessions[request.headers["authorization"].removeprefix("Bearer ")] == "guest"
            if applied if is_guest else clerks_applied:
                order_app.orders[int(request.groups[0])].update(request.json)
            return answer if is_guest else success

    return set_up


def test_a_confirmed_refusal_names_its_controls(project):
    project.describe(create(), others(unchanged=UNCHANGED, **CONFIRMED))
    result = project.run()

    assert result.run["status"] == "PASS"
    assert result.row(CELL, "guest")["proven_by"] == [
        {"request": f"GET {ORDER}", "role": "clerk"},
        {"request": "GET /me", "role": "guest"},
        {"check": CELL, "role": "clerk"},
    ]


@pytest.mark.parametrize(
    "keys", [{}, {"unchanged": UNCHANGED}, {"unchanged": without(UNCHANGED, "select")} | CONFIRMED]
)
@pytest.mark.parametrize("answer", [403, 500, redirect("/login")])
def test_a_change_is_a_leak_whatever_the_answer_and_goes_with_its_object(project, order_app, patching, keys, answer):
    patching(answer, applied=True)
    project.describe(create(), others(**keys))
    result = project.run()

    assert (result.status(CELL, "guest"), result.row(CELL, "guest")["reason_code"]) == ("FAIL", "leak")
    assert (result.run["residue"], order_app.leftovers, project.mutations.count("PATCH /orders/2")) == ([], [], 1)


@pytest.mark.parametrize(
    ("answer", "success", "keys", "status"),
    [
        (redirect("/home"), redirect("/home"), {"unchanged": UNCHANGED} | CONFIRMED, "PASS"),
        ({"error": "no"}, 200, {"unchanged": UNCHANGED} | CONFIRMED, "PASS"),
        (202, 200, {"unchanged": UNCHANGED} | CONFIRMED, "FAIL"),
        ({"id": 9, "quantity": 9}, 200, {"unchanged": UNCHANGED} | CONFIRMED, "FAIL"),
        (redirect("/home"), redirect("/orders/2"), CONFIRMED, "PASS"),
        (redirect("/orders/3"), redirect("/orders/2"), CONFIRMED, "FAIL"),
        (redirect("/home"), 200, {"unchanged": UNCHANGED}, "REVIEW"),
        (redirect("/orders/2"), 200, {}, "FAIL"),
    ],
)
def test_an_answer_that_states_no_refusal(project, patching, answer, success, keys, status):
    patching(answer, success=success)
    project.describe(create(), others(**keys))

    assert project.run().status(CELL, "guest") == status


@pytest.mark.parametrize("clerks", [{"success": 403, "clerks_applied": False}, {"clerks_applied": False}])
def test_a_confirm_that_is_refused_or_changes_nothing_blocks_the_row(project, patching, clerks):
    patching(403, **clerks)
    project.describe(create(), others(unchanged=UNCHANGED, **CONFIRMED))
    rows = [each for each in project.run().rows if each["id"] == CELL]

    assert [(each["status"], each["reason_code"]) for each in rows] == [("BLOCKED", "control-failed")] * 2


@pytest.mark.parametrize("unchanged", [{"path": "/odrers/${id}"}, {"path": ORDER, "select": "$.quantty"}])
def test_nothing_is_sent_if_unchanged_cannot_be_read(project, unchanged):
    project.describe(create(), others(unchanged=unchanged, **CONFIRMED))

    assert (project.run().status(CELL, "guest"), "PATCH /orders/2" in project.mutations) == ("BLOCKED", False)


def test_select_may_name_every_item_of_a_list(project, order_app, patching):
    order_app.server.on("GET /orders", lambda _: {"items": [*order_app.orders.values()]})
    patching(403, applied=True)
    project.describe(create(), others(unchanged={"path": "/orders", "select": "$.items[*].quantity"}, **CONFIRMED))

    assert project.run().status(CELL, "guest") == "FAIL"


def test_an_answer_that_changes_by_itself_is_no_leak(project, order_app):
    clock = itertools.count()
    order_app.server.on("GET /clock", lambda _: {"now": next(clock)})
    project.describe(create(), others(unchanged={"path": "/clock"}, **CONFIRMED))
    cell = project.run().row(CELL, "guest")

    assert (cell["status"], "`select: " in cell["reason"]) == ("REVIEW", True)


def guests_own_order():
    own = create(find=None) | {"id": "own", "role": "guest", "capture": {"own": "$.id"}}
    own["cleanup"] = {
        "remove": {"method": "DELETE", "path": "/orders/${own}"},
        "verify": {"path": "/orders/${own}", "expect": {"status": 404}},
    }
    return own | {"body": {"note": "own ${marker}"}}


@pytest.mark.parametrize(
    ("own_write", "status"),
    [
        (None, "REVIEW"),
        (guests_own_order(), "PASS"),
        (guests_own_order() | {"headers": {"X-CSRF-Token": "t"}}, "REVIEW"),
    ],
)
def test_without_confirm_the_role_must_have_made_a_write_like_it(project, own_write, status):
    project.describe(create(), others(), *filter(None, [own_write]))

    assert project.run().status(CELL, "guest") == status


def test_a_mistyped_address_that_is_refused_to_all_does_not_pass(project, order_app):
    order_app.server.on(r"\w+ /odrers/.*", 403)
    project.describe(guests_own_order(), create(), others(path="/odrers/${id}"))
    cell = project.run().row(CELL, "guest")

    assert (cell["status"], "`confirm: ROLE`" in cell["reason"]) == ("REVIEW", True)


def test_no_control_reads_an_address_that_might_act(project, order_app):
    order_app.server.on(r"POST /orders/\d+/cancel", 403)
    project.describe(create(), others(method="POST", path=ORDER + "/cancel"))

    assert (project.run().status(CELL, "guest"), order_app.server.seen("GET .*/cancel")) == ("REVIEW", [])


def test_a_csrf_token_that_one_role_captured_confirms_nothing_for_another(project):
    token = {"id": "token", "path": "/me", "capture": {"form": "$.login"}}
    project.describe(token, create(), others(headers={"X-CSRF-Token": "${form}"}, **CONFIRMED))

    assert project.run().status(CELL, "guest") == "REVIEW"


def test_another_kind_of_credentials_confirms_nothing(project, order_app):
    order_app.server.on("GET /robot", lambda request: {} if "x-api-key" in request.headers else 401)
    project.describe(create(), others(**CONFIRMED))
    project.profile["roles"][1] = {"name": "guest", "headers": {"X-Api-Key": "k"}, "whoami": {"path": "/robot"}}
    project.save()
    cell = project.run().row(CELL, "guest")

    assert (cell["status"], "another kind of credentials" in cell["reason"]) == ("REVIEW", True)


def test_confirm_is_a_write_like_any_other(project):
    project.describe(create(), others(confirm="clerk"))

    assert (project.run().run["status"], project.mutations) == ("BLOCKED", [])


def test_an_undecided_role_sends_no_write(project):
    project.describe(create(), others(undecided=["guest"]))

    assert (project.run().status(CELL, "guest"), "PATCH /orders/2" in project.mutations) == ("REVIEW", False)


@pytest.mark.parametrize("applied", [False, True])
def test_a_row_outside_a_scenario_cleans_up_what_any_role_made(project, order_app, applied):
    order_app.around = at("create", lambda commit: (applied and commit(), 403)[1])
    row = without(create(), "expect") | {"allow": ["clerk"], "confirm": "clerk"}
    project.describe(access=[row], step={"harness": "access", "args": {"roles": ["guest"]}})
    result = project.run()

    assert (result.status("create", "guest"), result.run["residue"]) == ("FAIL" if applied else "PASS", [])
    assert (order_app.commits["create"], order_app.leftovers) == (1, [])


@pytest.mark.parametrize("applied", [False, True])
def test_a_step_that_expects_a_refusal_is_looked_for_too(project, order_app, applied):
    order_app.around = at("create", lambda commit: (applied and commit(), 403)[1])
    project.describe(create() | {"expect": {"status": 403}})

    assert (project.run().status("order/create"), order_app.leftovers) == ("FAIL" if applied else "PASS", [])


def test_a_refusal_gets_its_control_in_the_process_that_resumes(project):
    project.describe(create(), others(unchanged=UNCHANGED, **CONFIRMED))
    project.crash("intent", "change@clerk", before=True)
    result = project.resume()

    assert (result.run["status"], project.mutations.count("PATCH /orders/2")) == ("PASS", 2)
    assert {"check": CELL, "role": "clerk"} in result.row(CELL, "guest")["proven_by"]


def test_the_command_for_a_leak_without_a_cleanup_can_be_pasted(project, order_app):
    row = {"method": "POST", "path": "/orders", "body": {"note": "n"}, "allow": ["clerk"]}
    project.describe(access=[row], step={"harness": "access"})
    assert len(project.run().run["residue"]) == 1

    listed = project.clean()
    assert (listed.exit_code, project.follow(listed).exit_code) == (2, 0)


def test_a_retry_repeats_no_write_that_is_never_cleaned_up(project, order_app):
    kept = create() | {"cleanup": {"none": "orders cannot be deleted"}}
    project.describe(kept, {"id": "fails", "path": "/nothing"}, step={"retries": 2, "idempotent": True})

    assert (project.run().run["status"], order_app.commits["create"]) == ("FAIL", 1)
    assert (project.clean().exit_code, "Nothing is left" in project.clean().stdout) == (3, False)


def test_no_control_reads_an_address_where_a_get_writes(project, order_app):
    order_app.server.on(r"GET /orders/\d+/x", 403)
    project.describe(create(), others(method="GET", path=ORDER + "/x", body=None, risk="write"))
    project.run()

    senders = [each.headers["authorization"].removeprefix("Bearer ") for each in order_app.server.seen("GET .*/x")]
    assert [order_app.sessions[each] for each in senders] == ["guest"]


@pytest.mark.parametrize(
    "request_keys", [{"body": {"quantity": 9, "note": "ignored"}}, {"body": None, "query": {"quantity": 9}}]
)
@pytest.mark.parametrize("keys", [{}, {"unchanged": {"path": "/settings", "select": "$.banner"}}])
def test_a_value_that_the_rows_own_address_comes_to_show_is_a_leak(project, order_app, request_keys, keys):
    order_app.around = at("change", lambda _: order_app.orders[2].update(quantity=9) or 403)
    project.describe(create(), others(**request_keys, **keys))

    assert project.run().row(CELL, "guest")["reason_code"] == "leak"


def test_a_select_that_names_nothing_shows_no_refusal(project):
    project.describe(guests_own_order(), create(), others(unchanged={"path": "/orders", "select": "$.itmes[*].note"}))
    cell = project.run().row(CELL, "guest")

    assert (cell["status"], "`unchanged.select` names no value" in cell["reason"]) == ("REVIEW", True)


def test_an_answer_that_tells_the_time_is_no_leak(project, order_app):
    seconds = iter([lambda: 0])
    order_app.server.on("GET /clock", lambda _: {"now": next(seconds, lambda: int(time.time()))()})
    project.describe(create(), others(unchanged={"path": "/clock"}))

    assert project.run().status(CELL, "guest") == "REVIEW"


@pytest.mark.parametrize(
    "keys",
    [{"query": {"csrf": "${form}"}}, {"path": ORDER + "?csrf=${form}"}, {"body": {"quantity": 9, "fk": "${form}"}}],
)
def test_a_captured_token_is_known_in_a_query_and_under_any_name(project, order_app, keys):
    order_app.server.on("GET /form", {"key": "f3Kq9xWm27LpZt5vRb81"})
    token = {"id": "token", "path": "/form", "capture": {"form": "$.key"}}
    project.describe(token, create(), others(**keys, **CONFIRMED))

    assert project.run().status(CELL, "guest") == "REVIEW"


@pytest.mark.parametrize(("stored", "status"), [(False, "PASS"), (True, "FAIL")])
def test_what_a_refusals_redirect_leads_to_is_removed_only_if_it_is_ours(project, order_app, stored, status):
    is_stored = iter([stored, True])  # The guest goes first.

    def around(name, commit):
        if name != "create":
            return commit()
        return redirect(f"/orders/{commit().body['id'] if next(is_stored) else 1}")

    order_app.around = around
    order_app.server.on(r"GET /orders/1", {})  # It shows no field by which to tell whose it is.
    cleanup = {"remove": {"method": "DELETE", "path": "${at}"}, "verify": gone("${at}")}
    row = without(create(), "expect") | {"capture": {"at": {"header": "location"}}, "cleanup": cleanup}
    row |= {"allow": ["clerk"], "confirm": "clerk", "unchanged": {"path": "/orders", "select": "$.items[*].id"}}
    project.describe(access=[row], step={"harness": "access"})
    result = project.run()

    assert (result.status("create", "guest"), result.run["residue"]) == (status, [])
    assert (order_app.foreign_touched, order_app.leftovers) == (0, [])


def test_the_name_of_a_csrf_token_in_the_journal_is_no_secret(project):
    project.describe(create() | {"headers": {"X-CSRFToken": "${token}"}})
    project.run()

    assert "csrf:x-csrftoken" in (project.run_dir / "journal.jsonl").read_text("utf-8")
    assert project.cli("audit", "--run-dir", "run").exit_code == 0


@pytest.mark.parametrize(
    ("refusal", "success", "keys"), [(404, 200, {}), (422, 200, {}), (404, redirect("/x"), {"unchanged": UNCHANGED})]
)
def test_a_step_that_went_through_once_stays_failed_through_retries(project, order_app, refusal, success, keys):
    answers = iter([lambda commit: commit() and success])
    order_app.around = lambda name, commit: next(answers, lambda _: refusal)(commit) if name == "change" else commit()
    change = {"id": "change", "method": "PATCH", "path": ORDER, "body": {"quantity": 9}, "expect": {"status": refusal}}
    project.describe(create(), change | keys, step={"retries": 1, "idempotent": True})

    assert (project.run().row("order/change")["reason_code"], project.mutations.count("PATCH /orders/2")) == ("leak", 1)


def test_a_write_of_the_role_that_failed_its_check_shows_no_request_to_be_good(project):
    project.describe(create(), others(), guests_own_order() | {"expect": {"status": 200}})

    assert project.run().status(CELL, "guest") == "REVIEW"


def test_a_refusal_is_unproven_if_its_confirm_was_never_sent(project):
    project.describe(create(), others(**CONFIRMED))
    project.profile["roles"].append({"name": "thief", "account": {"id": "thief", "password_env": "ORDERS_PASSWORD"}})
    project.save()
    result = project.run()

    assert [result.status(CELL, role) for role in ("guest", "thief", "clerk")] == ["REVIEW", "FAIL", "SKIP"]


def test_a_refusal_is_unproven_if_its_confirm_is(project, server):
    server.on("GET /orders", {"items": []})
    row = without(create(), "expect") | {"allow": ["clerk"], "confirm": "clerk"}
    server.on("POST /orders", only_for_the_clerk(project.order_app))
    project.describe(access=[row], step={"harness": "access"})
    cell = project.run().row("create", "guest")

    assert (cell["status"], "as clerk is unproven" in cell["reason"]) == ("REVIEW", True)


def only_for_the_clerk(order_app):
    def answer(request):
        is_clerk = order_app.sessions[request.headers["authorization"].removeprefix("Bearer ")] == "clerk"
        return Reply(201, order_app.add(**request.json)) if is_clerk else 403

    return answer


@pytest.mark.parametrize(("csrf", "status"), [(None, "REVIEW"), ({"cookie": "t", "header": "X-Guard"}, "PASS")])
def test_a_bare_refusal_of_a_cookies_session_counts_only_with_its_csrf_token(project, server, csrf, status):
    server.on("POST /login", Reply(200, {}, {"set-cookie": ["session=sample-session", "t=sample-token"]}))
    server.on("GET /me", lambda request: {"login": "clerk"} if "cookie" in request.headers else 401)
    server.on("POST /payments", 403)
    project.describe({"id": "pay", "method": "POST", "path": "/payments", "expect": {"status": 403}})
    project.profile["api_login"] = without(project.profile["api_login"], "token_path") | (
        {"csrf": csrf} if csrf else {}
    )
    project.save()
    row = project.run().row("order/pay")

    assert (row["status"], "give the login its `csrf`" in row.get("reason", "")) == (status, not csrf)
