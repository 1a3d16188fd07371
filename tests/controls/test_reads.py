"""Getting through to an HTML answer, and being refused a read, each need their control."""

import itertools

import pytest
from support.browsing import LOGIN_FORM
from support.runs import row as stored_row
from support.server import Reply

from e2e_verification.checks.controls import control_failed, downgrade, unproven

FORM = LOGIN_FORM.format(action="/login")
PAYROLL = "<nav>Home</nav><h1>Payroll</h1><ul><li>Ida Quill<li>Max Reed</ul>"
MADE_UP = "GET .*/no-such-address/?"


def not_found(request, numbers=itertools.count()):  # noqa: B008
    return f"<nav>Home</nav><h1>Seite {request.path} fehlt</h1><p>Anfrage {next(numbers)}"


def cells(result, check="x"):
    return {row["role"]: row["status"] for row in result.rows if row["id"] == check}


def row(**keys):
    return [{"id": "x", "path": "/admin/payroll", "allow": ["boss"]} | keys]


@pytest.fixture
def shell(app):
    """An application that answers every address with 200, and draws its refusals."""
    app.server.on("GET /api/admin/.*", not_found)
    app.server.on(
        "GET /api/admin/payroll", lambda request: PAYROLL if app.who(request) == "boss" else not_found(request)
    )
    return app


def test_a_drawn_refusal_is_one_if_an_allowed_roles_two_answers_differ(shell):
    result = shell.api(access=row())

    assert cells(result) == {"boss": "PASS", "clerk": "PASS", "anonymous": "PASS"}
    assert result.row("x", "clerk")["proven_by"] == [
        {"request": "GET /api/admin/no-such-address", "role": "clerk"},
        {"check": "x", "role": "boss"},
        {"request": "GET /me", "role": "clerk"},
    ]


def test_a_drawn_refusal_is_no_access(shell):
    assert cells(shell.api(access=row(allow=["clerk"]))) == {"clerk": "REVIEW", "boss": "FAIL", "anonymous": "REVIEW"}


def test_a_mistyped_address_in_a_shell_proves_nothing(shell):
    result = shell.api(access=row(path="/admin/payrol"))

    assert {(each["status"], each["reason_code"]) for each in result.rows} == {("REVIEW", "unproven")}
    assert "`proof: TEXT`" in result.row("x", "boss")["reason"]


@pytest.mark.parametrize(
    ("path", "expect", "status"),
    [
        ("/admin/payroll", {}, "PASS"),
        ("/admin/payrol", {}, "REVIEW"),
        ("/admin/payrol", {"text": {"not": {"contains": "Quill"}}}, "REVIEW"),
    ],
)
def test_a_probe_that_expects_no_content_needs_the_real_page(shell, path, expect, status):
    assert shell.api(api_probes=[{"id": "x", "role": "boss", "path": path, "expect": expect}]).status("x") == status


def test_nothing_is_made_up_where_the_verdict_rests_on_content_or_on_json(shell):
    shell.server.on("GET /api/admin/totals", shell.only_for("boss"))
    probe = {"id": "p", "role": "boss", "path": "/admin/payroll", "expect": {"text": {"contains": "Quill"}}}
    result = shell.api(access=[*row(proof="Ida Quill"), *row(id="y", path="/admin/totals")], api_probes=[probe])

    assert (result.run["status"], shell.server.seen(MADE_UP)) == ("PASS", [])


def test_neighbours_share_one_made_up_address(shell):
    shell.server.on(r"GET /api/admin/\d+", PAYROLL)
    result = shell.api(api_probes=[{"id": f"p{n}", "role": "boss", "path": f"/admin/{n}"} for n in range(10)])

    assert (result.run["status"], len(shell.server.seen(MADE_UP))) == ("PASS", 1)


@pytest.mark.parametrize(
    ("path", "risks"), [("/admin/send/7", []), ("/admin/payroll", [{"path": "**/no-such-*", "risk": "write"}])]
)
def test_no_address_is_made_up_that_might_act(shell, path, risks):
    result = shell.api(api_probes=[{"id": "x", "role": "boss", "path": path}], risks=risks)

    assert (result.status("x"), shell.server.seen(MADE_UP)) == ("REVIEW", [])


@pytest.mark.parametrize(
    ("strangers_page", "status"),
    [
        (FORM, "PASS"),
        (f"<nav>{FORM}</nav>{PAYROLL}", "FAIL"),
        (f"{FORM}<table><tr><td>Other data</table>", "REVIEW"),
        (f"{FORM}<ul><li>Ida Quill</ul>", "REVIEW"),
    ],
)
def test_a_login_box_beside_content_is_no_refusal(app, strangers_page, status):
    app.server.on("GET /api/admin/payroll", lambda request: PAYROLL if app.who(request) else strangers_page)

    assert app.api(access=row(allow=["boss", "clerk"])).status("x", "anonymous") == status


@pytest.mark.parametrize("keys", [{"denied_only": True}, {"allow": []}])
def test_without_an_allowed_role_a_missing_proof_is_no_refusal(app, keys):
    app.server.on("GET /api/admin/payroll", {"staff": ["Ida Quill"]})

    assert set(cells(app.api(access=row(proof="Ida Quil1", **keys))).values()) == {"REVIEW"}


def test_an_answer_that_cannot_be_decoded_may_hold_the_proof(app):
    garbled = Reply(200, "Ida Quill".encode("utf-16-le"), {"content-type": "text/plain"})
    app.server.on("GET /api/admin/payroll", app.only_for("boss", body=PAYROLL, otherwise=garbled))

    assert app.api(access=row(proof="Ida Quill")).status("x", "clerk") == "REVIEW"


@pytest.mark.parametrize(("order", "status"), [(7, "PASS"), (77, "REVIEW")])
def test_a_roles_own_var_must_give_a_request_that_somebody_may_make(app, order, status):
    app.server.on("GET /api/orders/[17]", app.only_for("boss"))
    roles = [
        {"name": name, "account": {"id": name, "password_env": f"{name.upper()}_PASSWORD"}, "vars": {"order": number}}
        for name, number in (("boss", 1), ("clerk", order))
    ]

    assert app.api(access=row(path="/orders/${order}"), roles=roles).status("x", "clerk") == status


@pytest.mark.parametrize("status", [404, 302])
def test_an_origin_that_refuses_everything_passes_no_refusal(app, status):
    app.server.on("GET .*", Reply(status, headers={"location": "/gate"}))
    probe = {"id": "x", "role": "anonymous", "path": "/secret", "expect": {"status": status}}
    result = app.api(api_probes=[probe], roles=[{"name": "anonymous"}])

    assert (result.status("x"), result.row("x")["reason_code"]) == ("REVIEW", "unproven")


@pytest.mark.parametrize("by", ["a probe", "a login"])
def test_selection_drops_no_control(app, by):
    app.server.on("GET /api/health", 200)
    probes = [{"id": "x", "role": "anonymous", "path": "/secret", "expect": {"status": 404}}]
    probes += [{"id": "up", "role": "anonymous", "path": "/health"}] if by == "a probe" else []
    result = app.api("", "--only", "x", api_probes=probes)

    assert [(each["id"], each["status"]) for each in result.rows] == [("x", "PASS")]
    assert result.row("x")["proven_by"][0]["request"] == ("GET /api/health" if by == "a probe" else "POST /api/login")


@pytest.mark.parametrize(
    ("section", "refusal"), [("access", 403), *(("api_probes", each) for each in (403, 404, "4xx", [403, 302]))]
)
def test_a_leak_that_was_seen_stays_through_retries(app, section, refusal):
    answers = iter([{"staff": []}])
    app.server.on("GET /api/admin/payroll", lambda request: {} if app.who(request) == "boss" else next(answers, 403))
    probe = {"id": "x", "role": "clerk", "path": "/admin/payroll", "expect": {"status": refusal}}
    app.profile(**{section: row() if section == "access" else [probe]})
    app.workflow({"id": "s", "harness": section.replace("_", "-"), "retries": 2})
    cell = app.run().row("x", "clerk")

    assert (cell["status"], cell["reason_code"]) == ("FAIL", "leak")


@pytest.mark.parametrize("source", ["row", "table"])
@pytest.mark.parametrize("answer", [200, 403])
def test_an_undecided_cell_is_review_whatever_the_role_gets(app, source, answer):
    app.server.on("GET /api/admin/payroll", app.only_for("boss", otherwise=answer))
    app.cli.write("matrix.csv", "id,path,boss,clerk,anonymous\nx,/admin/payroll,yes,?,no\n")
    result = app.api(**({"access": row(undecided=["clerk"])} if source == "row" else {"access_table": "matrix.csv"}))

    assert cells(result) == {"boss": "PASS", "clerk": "REVIEW", "anonymous": "PASS"}
    assert (result.row("x", "clerk")["reason_code"], result.row("x", "clerk")["observed"]) == (
        "undecided",
        f"status {answer}",
    )


@pytest.mark.parametrize("status", [302, 403])
@pytest.mark.parametrize("body", [PAYROLL, {"items": [{"name": "Ida Quill"}, {"name": "Max Reed"}]}])
def test_a_refusal_that_carries_the_allowed_roles_answer_does_not_pass(app, status, body):
    @app.server.on("GET /api/admin/payroll")
    def _(request):
        if app.who(request) == "boss":
            return body
        return Reply(status, body if app.who(request) else "<nav>Home</nav><h1>Payroll</h1>No", {"location": "/login"})

    assert cells(app.api(access=row())) == {"boss": "PASS", "clerk": "REVIEW", "anonymous": "PASS"}
    assert cells(app.api(access=row(follow_redirects=True)))["clerk"] == "REVIEW"
    assert cells(app.api(access=row(proof="Ida Quill")))["clerk"] == "FAIL"


@pytest.mark.parametrize("body", [{"items": []}, "<html><head><script src=/app.js></script></head><div id=app></div>"])
def test_a_refusal_may_have_the_same_empty_body_as_a_success(app, body):
    app.server.on("GET /api/admin/payroll", lambda request: Reply(200 if app.who(request) == "boss" else 403, body))

    assert set(cells(app.api(access=row())).values()) == {"PASS"}


def test_a_table_of_numbers_is_not_what_a_made_up_address_gets(app):
    app.server.on("GET /api/admin/.*", "<h1>Reports</h1><p>None here")
    figures = "<h1>Reports</h1><table><tr><td>4100<td>3900</table>"
    app.server.on("GET /api/admin/payroll", lambda request: PAYROLL if app.who(request) == "boss" else figures)

    assert cells(app.api(access=row()))["clerk"] != "PASS"


def test_a_media_type_is_known_in_any_letter_case(app):
    app.server.on("GET /api/admin/.*", lambda request: Reply(200, not_found(request), {"content-type": "Text/HTML"}))

    assert app.api(api_probes=[{"id": "x", "role": "boss", "path": "/admin/payrol"}]).status("x") == "REVIEW"


@pytest.mark.parametrize(
    "expect", [{"text": {"not": {"contains": "Quill"}}}, {"json": {"$.staff": {"each": {"not": {"equals": "Quill"}}}}}]
)
@pytest.mark.parametrize(("first", "status"), [(200, "REVIEW"), (500, "PASS")])
def test_a_retry_does_not_undo_the_sight_of_what_must_be_absent(app, expect, first, status):
    answers = iter([Reply(first, {"staff": ["Quill"]}), 500])
    app.server.on("GET /api/staff", lambda _: next(answers, {"staff": ["Reed"]}))
    app.profile(api_probes=[{"id": "x", "role": "clerk", "path": "/staff", "expect": expect}])
    app.workflow({"id": "s", "harness": "api-probes", "retries": 2})
    probe = app.run().row("x")

    assert (probe["status"], probe["flaky"]) == (status, True)


def test_a_refusal_is_unproven_if_the_allowed_role_got_only_what_a_made_up_address_gets(shell):
    shell.server.on(
        "GET /api/admin/payroll", lambda request: not_found(request) if shell.who(request) == "boss" else 403
    )

    assert set(cells(shell.api(access=row())).values()) == {"REVIEW"}


def test_the_graver_reason_stands_and_each_other_is_noted_once():
    cell = stored_row("x")
    lacking, failed = unproven("a", "b"), control_failed("c")
    for verdict in (lacking, failed, lacking, failed, unproven("d", "e")):
        downgrade(cell, *verdict)

    assert (cell.status, cell.reason, cell.notes) == ("BLOCKED", "c", ["a; b", "d; e"])
