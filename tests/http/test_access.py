import io
import zipfile

import pytest
from support.server import Reply

from e2e_verification.checks.access.http import file_holds
from e2e_verification.expect.observation import Download

LOGIN_FORM = "<form action=/login><input name=u><input type=password name=p><button>Go</button></form>"
ADD_USER_FORM = "<form action=/users/new><input name=u><input type=password name=p><button>Create</button></form>"
TO_LOGIN = {"location": "/login?next=/x"}


def cell(app, clerk_gets, row="", boss_gets="Blue kettle & Zürich"):
    """The clerk's cell of a row that only the boss may reach."""
    app.server.on("GET /api/x", lambda request: boss_gets if app.who(request) == "boss" else clerk_gets)
    return app.api(f"access: [{{id: x, path: /x, allow: [boss], skip: [anonymous], {row}}}]")


@pytest.mark.parametrize(
    ("clerk_gets", "row", "status"),
    [
        (403, "", "PASS"),
        (404, "", "PASS"),
        (Reply(302, headers=TO_LOGIN), "", "PASS"),
        (LOGIN_FORM, "", "PASS"),
        (ADD_USER_FORM, "", "FAIL"),
        ("anything", "", "FAIL"),
        ("an empty list", "proof: Blue kettle", "PASS"),
        (Reply(403, "Blue kettle"), "proof: Blue kettle", "FAIL"),
        (Reply(302, "Blue kettle", TO_LOGIN), "proof: Blue kettle", "FAIL"),
        (Reply(403, headers={"x-title": "Blue kettle"}), "proof: Blue kettle", "FAIL"),
        (Reply(403, {"title": "kettle & Zürich"}), "proof: kettle & Zürich", "FAIL"),
        (Reply(403, "kettle &amp; Z&uuml;rich"), "proof: kettle & Zürich", "FAIL"),
        (500, "", "FAIL"),
        (Reply(429, headers={"retry-after": "0"}), "", "BLOCKED"),
        (Reply(503, headers={"retry-after": "0"}), "", "BLOCKED"),
        (400, "", "BLOCKED"),
        (400, "denied: {status: [400]}", "PASS"),
        (Reply(302, headers={"location": "/home"}), "", "BLOCKED"),
        (Reply(302, headers={"location": "/home?denied"}), "denied: {redirect: [/home]}", "PASS"),
        (Reply(302, headers={"location": "/homework"}), "denied: {redirect: [/home]}", "BLOCKED"),
        ("You may not", "denied: {text: [may not]}", "PASS"),
        (403, "draft: true", "REVIEW"),
        ("anything", "draft: true", "FAIL"),
    ],
)
def test_the_cell_of_a_role_that_must_be_refused(app, clerk_gets, row, status):
    assert cell(app, clerk_gets, row).status("x", "clerk") == status


@pytest.mark.parametrize(
    ("boss_gets", "row", "boss", "clerk"),
    [
        ("Blue kettle", "proof: Blue kettle", "PASS", "PASS"),
        ("Red kettle", "proof: Blue kettle", "FAIL", "BLOCKED"),
        (LOGIN_FORM, "", "FAIL", "BLOCKED"),
        (500, "", "FAIL", "BLOCKED"),
        ({"total": 1}, "expect: {json: {$.total: 2}}", "FAIL", "PASS"),
    ],
)
def test_the_cell_of_an_allowed_role_and_what_follows_for_the_others(app, boss_gets, row, boss, clerk):
    result = cell(app, 403, row, boss_gets)

    assert (result.status("x", "boss"), result.status("x", "clerk")) == (boss, clerk)


@pytest.mark.parametrize(("row", "status"), [("", "BLOCKED"), (", denied: {status: [404]}", "PASS")])
def test_with_no_allowed_role_404_is_a_refusal_only_if_the_row_says_so(app, row, status):
    result = app.api(f"access: [{{id: x, path: /x, allow: []{row}}}]")

    assert {each["status"] for each in result.rows} == {status}


def test_allowed_roles_go_first_and_skipped_ones_not_at_all(app):
    app.server.on("GET /api/x", app.only_for("clerk"))
    app.api("access: [{path: /x, allow: [clerk], skip: [anonymous]}]")

    assert [app.who(each) for each in app.server.seen("GET /api/x")] == ["clerk", "boss"]


def test_a_leak_is_named_with_role_request_and_line_but_its_data_is_not_kept(app):
    result = cell(app, "Salary list: 98765 for the manager")

    assert "GET /x" in result.stdout
    assert "clerk" in result.stdout
    assert result.row("x", "clerk")["source"].startswith("profile.yaml:")
    assert "98765" not in result.everything


def test_one_role_can_be_asked_for_and_an_allowed_role_still_vouches_for_the_url(app):
    result = app.api("access: [{id: typo, path: /nowhere, allow: [boss]}]", "--role", "clerk")

    assert [(row["role"], row["status"]) for row in result.rows] == [("boss", "FAIL"), ("clerk", "BLOCKED")]


@pytest.mark.parametrize(
    ("clerk_gets", "expires", "status", "exit_code"),
    [("data", "2999-01-01", "REVIEW", 0), ("data", "2020-01-01", "FAIL", 2), (403, "2999-01-01", "PASS", 0)],
)
def test_a_known_failure(app, clerk_gets, expires, status, exit_code):
    app.server.on("GET /api/x", lambda request: {"boss": "data", "clerk": clerk_gets}.get(app.who(request), 401))
    result = app.api(f"""
        access: [{{id: x, path: /x, allow: [boss]}}]
        known: [{{check: x, roles: [clerk], reason: SHOP-412, expires: {expires}}}]
    """)

    assert (result.status("x", "clerk"), result.exit_code) == (status, exit_code)
    assert ("passes now" in result.stdout) == (status == "PASS")


def test_a_known_failure_excuses_no_other_role(app):
    app.server.on("GET /api/x", "data")
    result = app.api("""
        access: [{id: x, path: /x, allow: [boss]}]
        known: [{check: x, roles: [clerk], reason: SHOP-412}]
    """)

    assert (result.status("x", "anonymous"), result.exit_code) == ("FAIL", 2)


@pytest.mark.parametrize(
    ("beside", "status"),
    [
        ("<h1>Please sign in</h1>", "PASS"),
        ("<h1>Salaries</h1><p>Kim earns more than Lee does this year.</p>", "REVIEW"),
    ],
)
@pytest.mark.parametrize("path", ["/salaries", "/latest"])
def test_with_no_proof_and_no_allowed_role_a_login_box_is_a_refusal_only_if_it_stands_alone(app, path, beside, status):
    app.server.on("GET /api/salaries", beside + LOGIN_FORM)
    app.server.on("GET /api/latest", Reply(302, headers={"location": "/api/salaries"}))
    row = {"id": "pay", "path": path, "follow_redirects": True, "allow": ["boss", "clerk"], "denied_only": True}
    result = app.api(access=[row])
    assert result.status("pay", "anonymous") == status


def test_without_whoami_a_login_form_that_refuses_a_role_is_not_taken_for_its_dead_session(app):
    app.server.on("GET /api/salaries", lambda request: {"total": 7} if app.who(request) == "boss" else LOGIN_FORM)
    login = {"path": "/login", "body": {"user": "${account.id}", "password": "${account.password}"}}
    result = app.api("access: [{id: pay, path: /salaries, allow: [boss]}]", api_login=login | {"token_path": "token"})
    assert (result.status("pay", "clerk"), result.row("pay", "clerk")["reason_code"]) == ("REVIEW", "unproven")
    assert len(app.server.seen("POST /api/login")) == 2


@pytest.mark.parametrize(("content", "holds"), [(b"name\n????\n", False), ("山田太郎".encode("utf-16"), True)])
def test_question_marks_in_an_export_are_not_a_proof_in_another_script(tmp_path, content, holds):
    (path := tmp_path / "export.csv").write_bytes(content)

    assert file_holds(Download(path, path.name, len(content), ""), "山田太郎") is holds


def test_a_proof_inside_a_workbook_is_seen(app, tmp_path):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", "<t>Blue kettle &amp; Zürich</t>" * 9)
    (path := tmp_path / "export.xlsx").write_bytes(workbook := packed.getvalue())

    result = cell(app, Reply(403, workbook), 'proof: "Blue kettle & Zürich"')

    assert (result.status("x", "clerk"), result.row("x", "clerk")["reason_code"]) == ("FAIL", "leak")
    assert file_holds(Download(path, path.name, len(workbook), ""), "Blue kettle & Zürich")
