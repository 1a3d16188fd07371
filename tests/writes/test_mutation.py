"""What one write may be taken for: a doubt, a refusal or a success. `make sabotage` shows what these tests hold."""

import time

import pytest
from support.server import Reply
from support.writes import (
    ANNOUNCE,
    CHANGE,
    FIND,
    NOTIFY,
    ORDER,
    READ,
    SEND,
    at,
    create,
    lost,
    stored_unanswered,
    without,
)

OTHERS = {"id": "others", "access": [without(CHANGE, "cleanup") | {"allow": ["clerk"]}]}
UNPROVEN_CELL = ("order/others/change", "guest")
REFUSED = {"id": "try", "role": "guest", "method": "PATCH", "path": ORDER, "body": {"a": 1}, "expect": {"status": 403}}


def test_a_refusal_without_its_control_is_no_pass_while_the_run_waits_for_an_answer(project, order_app):
    order_app.around = at("notify", lost)
    project.describe(create(), OTHERS, NOTIFY)
    result = project.run(*SEND)

    assert (result.status("order/notify"), result.status(*UNPROVEN_CELL)) == ("BLOCKED", "REVIEW")


def test_a_refusal_without_its_control_is_no_pass_after_a_crash_in_the_cleanup(project):
    project.describe(create(), OTHERS)
    project.crash("cleanup")

    assert project.resume().status(*UNPROVEN_CELL) == "REVIEW"


def test_a_refusal_of_sessions_that_keep_dying_is_tried_twice_and_proves_nothing(project, order_app):
    order_app.around = at("change", lambda _: order_app.sessions.clear() or 403, times=9)
    project.describe(create(), REFUSED)
    row = project.run().row("order/try")

    assert (row["status"], row["reason_code"]) == ("BLOCKED", "session-lost")
    assert project.mutations.count("PATCH /orders/2") == 2


def test_a_refusal_whose_session_was_not_asked_before_the_crash_is_no_pass(project):
    project.describe(create(), REFUSED)
    project.crash("outcome", "try")

    assert project.resume().status("order/try") == "BLOCKED"


def test_a_session_that_has_ended_is_renewed_before_a_write_is_sent(project, order_app, server):
    server.on("GET /last-words", lambda _: order_app.sessions.clear() or {"ok": True})
    project.describe({"id": "ends", "path": "/last-words"}, create())

    assert (project.run().run["status"], project.mutations) == ("PASS", ["POST /orders", "DELETE /orders/2"])


def test_a_refused_write_at_an_origin_that_refuses_everything_is_unproven(project, server):
    server.on(".*", 403)
    project.describe(REFUSED | {"role": "anonymous", "path": "/orders/1"}, scenario={"role": "anonymous"})
    project.profile["roles"] = [{"name": "anonymous"}]
    project.save()

    assert project.run().status("order/try") == "REVIEW"


def test_an_id_in_the_body_of_an_error_names_nothing(project, order_app, server):
    order_app.around = at("create", lambda _: Reply(500, {"id": 1}))
    project.describe(create(find=None))
    result = project.run()

    assert (result.exit_code, server.seen(r"\w+ /orders/1")) == (2, [])


def test_find_never_has_an_external_send_repeated(project, order_app):
    order_app.around = at("create", lost)
    risks = [{"method": "POST", "path": "/orders", "risk": "external-send"}]
    project.describe(
        create() | {"risk": "external-send"}, CHANGE, risks=risks, step={"also": {"external-send": "send"}}
    )
    project.crash("outcome", before=True, flags=SEND)
    result = project.resume(*SEND)

    assert (result.row("order/create")["reason_code"], project.mutations) == ("write-in-doubt", ["POST /orders"])


def test_a_write_that_find_misses_but_verify_sees_is_not_sent_again(project):
    remember, announce = ANNOUNCE
    project.describe(remember, announce | {"cleanup": announce["cleanup"] | {"find": FIND}})
    project.crash("outcome", before=True)
    result = project.resume()

    assert (result.row("order/announce")["reason_code"], project.mutations) == ("write-in-doubt", ["PUT /settings"])


@pytest.mark.parametrize("crashes", [False, True])
def test_later_steps_get_the_id_that_find_gave(project, order_app, crashes):
    order_app.around = at("create", stored_unanswered)
    project.describe(create(), CHANGE)
    if crashes:
        project.crash("outcome", before=True)
    project.resume() if crashes else project.run()

    assert project.mutations == ["POST /orders", "PATCH /orders/2", "DELETE /orders/2"]


def test_a_write_that_was_lost_on_its_way_fails_once_find_proves_that(project, order_app):
    order_app.around = at("create", lost)
    project.describe(create(), timeout=0.3)
    row = project.run().row("order/create")

    assert (row["status"], "nothing was stored" in row["reason"], project.mutations) == ("FAIL", True, ["POST /orders"])


def test_a_write_of_nobodys_session_may_end_at_the_login_page(project, order_app, server):
    made = Reply(303, headers={"location": "/login"})
    server.on("POST /orders", lambda request: order_app.add(**request.json) and made)
    step = create(**{part: create()["cleanup"][part] | {"role": "clerk"} for part in ("find", "remove", "verify")})
    project.describe(step | {"role": "anonymous", "expect": {"status": 303}, "capture": {}})
    project.profile["roles"].append({"name": "anonymous"})
    project.save()

    assert (project.run().run["status"], order_app.leftovers) == ("PASS", [])


def test_a_step_that_runs_out_of_time_fails_and_is_cleaned_up(project, order_app, server, skip_ahead):
    def drip():
        skip_ahead(101)
        while True:
            yield b" "
            time.sleep(0.05)

    server.on("GET /slow", lambda _: Reply(200, drip()))
    order_app.around = at("delete", lambda commit: time.sleep(0.2) or commit())
    project.describe(create(), READ | {"path": "/slow"}, timeout=600, step={"timeout_seconds": 100})
    result = project.run()
    assert (result.exit_code, order_app.leftovers, result.status("order/create/cleanup")) == (2, [], "PASS")
    assert "timeout_seconds" in result.row("order/read")["reason"]
    assert (project.resume().exit_code, order_app.commits["create"]) == (2, 1)


def test_a_refused_write_is_unproven_if_its_unchanged_could_show_no_change(project):
    project.describe(create(), REFUSED | {"unchanged": {"role": "clerk", "path": ORDER, "select": "$.mistyped[*]"}})
    row = project.run().row("order/try")

    assert (row["status"], "names no value" in row["reason"]) == ("REVIEW", True)
