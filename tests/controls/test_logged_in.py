"""A role counts as logged in only by a read that does not hold without its credentials."""

import pytest
from support.server import Reply

REFUSED = "api_probes: [{id: x, role: clerk, path: /payroll, expect: {status: 403}}]"
LOGIN = {"path": "/login", "body": {"user": "${account.id}", "password": "${account.password}"}, "token_path": "token"}
KEY = "key-of-the-robot-0123"


@pytest.fixture(autouse=True)
def _payroll(app):
    app.server.on("GET /api/payroll", app.only_for("boss"))


def test_a_refusal_names_the_whoami_that_it_rests_on(app):
    row = app.api(REFUSED).row("x")

    assert row["status"] == "PASS"
    assert {"request": "GET /me", "role": "clerk"} in row["proven_by"]


def test_a_whoami_that_holds_for_strangers_proves_no_login(app):
    app.server.on("GET /api/me", lambda request: {"login": app.who(request)})
    row = app.api(REFUSED, api_login=LOGIN | {"whoami": {"path": "/me"}}).row("x")

    assert (row["status"], row["reason_code"], "`whoami: {" in row["reason"]) == ("REVIEW", "unproven", True)
    assert app.api(REFUSED).status("x") == "PASS"


def test_a_token_in_the_whoamis_own_request_is_left_out_for_the_stranger(app):
    app.server.on("GET /api/me", lambda request: {} if request.query["token"] in app.tokens else 401)
    login = LOGIN | {"whoami": {"path": "/me", "query": {"token": "${token}"}}}

    assert app.api(REFUSED, api_login=login).status("x") == "PASS"


@pytest.mark.parametrize(("answer", "status"), [(500, "PASS"), (Reply(503, headers={"retry-after": "0"}), "BLOCKED")])
def test_a_stranger_may_crash_the_whoami_but_a_busy_answer_says_nothing(app, answer, status):
    app.server.on("GET /api/me", lambda request: {"login": who} if (who := app.who(request)) else answer)

    assert app.api(REFUSED).status("x") == status


def test_roles_share_one_try_without_credentials(app):
    app.server.on("GET /api/vault", 403)
    app.api("access: [{path: /vault, allow: []}]")

    assert [app.who(each) for each in app.server.seen("GET /api/me")].count(None) == 1


def test_doctor_objects_to_a_whoami_that_holds_for_strangers(app):
    app.server.on("GET /api/me", {})
    app.profile(api_login=LOGIN | {"whoami": {"path": "/me"}})
    result = app.cli("doctor", "--config", "profile.yaml", "--login", env=app.env)

    assert (result.exit_code, "without the credentials too" in result.stdout) == (3, True)


@pytest.mark.parametrize("header", ["X-Api-Key", "X-Caller"])
@pytest.mark.parametrize(
    ("key", "whoami", "status"),
    [
        (KEY, {"path": "/robot"}, "PASS"),
        ("a-revoked-key", {"path": "/robot"}, "BLOCKED"),
        ("a-revoked-key", None, "REVIEW"),
    ],
)
def test_secret_headers_are_credentials_too(app, header, key, whoami, status):
    app.server.on("GET /api/robot", lambda request: {} if request.headers.get(header.lower()) == KEY else 401)
    app.env["ROBOT"] = key
    robot = {"name": "robot", "headers": {header: "${env:ROBOT}"}} | ({"whoami": whoami} if whoami else {})
    probes = [{"id": "x", "role": "robot", "path": "/payroll", "expect": {"status": 401}}]

    assert app.api(roles=[robot], api_probes=probes).status("x") == status


def test_a_roles_own_whoami_takes_the_place_of_the_logins(app):
    app.server.on("GET /api/desk", app.only_for("clerk"))
    clerk = {"name": "clerk", "account": {"id": "clerk", "password_env": "CLERK_PASSWORD"}, "whoami": {"path": "/desk"}}

    assert (app.api(REFUSED, roles=[clerk]).status("x"), app.server.seen("GET /api/me")) == ("PASS", [])


@pytest.mark.parametrize(
    "expect",
    [
        {"text": {"not": {"contains": "salary"}}},
        {"json": {"$.items": []}},
        {"json": {"$.items": {"length": 0}}},
        {"json": {"$.menu": ["home"]}},
        {"json": {"$.menu": {"length": 1}}},
        {"json": {"$.menu": {"same_items": ["home"]}}},
        {"json": {"$.admin": False}},
        {"json": {"$.salary": None}},
        {"headers": {"x-salary": {"exists": False}}},
    ],
)
def test_an_absence_that_a_dead_session_saw_is_looked_for_again(app, expect):
    @app.server.on("GET /api/feed")
    def _(request):
        if len(app.server.seen("GET /api/feed")) == 1:
            app.tokens.clear()
        if not app.who(request):
            return {"items": [], "menu": ["home"], "admin": False} | ({"salary": None} if "text" not in expect else {})
        return Reply(200, {"items": ["x"], "menu": ["home", "pay"], "admin": True, "salary": 1}, {"x-salary": "1"})

    assert app.api(api_probes=[{"id": "x", "role": "clerk", "path": "/feed", "expect": expect}]).status("x") == "FAIL"


def test_a_redirect_that_a_dead_session_got_is_asked_for_again(app):
    @app.server.on("GET /api/vault")
    def _(request):
        if len(app.server.seen("GET /api/vault")) == 1:
            app.tokens.clear()
        return {} if app.who(request) else Reply(302, headers={"location": "/anmelden"})

    assert app.api("api_probes: [{id: x, role: clerk, path: /vault, expect: {status: 302}}]").status("x") == "FAIL"


def test_a_stranger_keeps_the_header_that_only_names_the_tenant(app):
    app.server.on("GET /api/me", lambda request: {} if "x-tenant" in request.headers else 400)
    app.env["TENANT"] = "the-northern-branch"
    account = {"id": "clerk", "password_env": "CLERK_PASSWORD"}
    clerk = {"name": "clerk", "account": account, "headers": {"X-Tenant": "${env:TENANT}"}}

    assert app.api(REFUSED, roles=[clerk], api_login=LOGIN | {"whoami": {"path": "/me"}}).status("x") == "REVIEW"
