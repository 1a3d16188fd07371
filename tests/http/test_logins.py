import base64
import itertools

import pytest
from support.server import Reply

ME = "api_probes: [{id: me, role: boss, path: /me}]"
REFUSED = "api_probes: [{id: payroll, role: clerk, path: /payroll, expect: {status: [401, 403]}}]"
WITHOUT_WHOAMI = {
    "path": "/login",
    "body": {"user": "${account.id}", "password": "${account.password}"},
    "token_path": "token",
}
FORM = """<form action="/search"><input name=q></form>
<form method=post action="/session?step=1"><input type=hidden name=csrf value="a&amp;b">
<input name=user><input type=password name=pass><button>Sign in</button></form>"""


def test_each_role_logs_in_once_for_all_steps_and_carries_only_its_own(app):
    app.server.on("GET /api/echo", Reply(200, headers={"set-cookie": "seen=yes; Path=/"}))
    app.profile("api_probes: [{id: echo, roles: [boss, clerk, anonymous], path: /echo, query: {as: '${role}'}}]")
    app.workflow({"id": "one", "harness": "api-probes"}, {"id": "two", "harness": "api-probes"})

    assert app.run().exit_code == 0
    assert sorted(each.json["user"] for each in app.server.seen("POST /api/login")) == ["boss", "clerk"]
    for request in app.server.seen("GET /api/echo"):
        assert (app.who(request) or "anonymous") == request.query["as"]
        assert request.query["as"] != "anonymous" or "cookie" not in request.headers


def test_basic(app):
    app.server.on("GET /api/me", 200)
    result = app.api(ME, api_login={"type": "basic"})

    pair = base64.b64encode(b"boss:boss-password-1").decode()
    assert (result.exit_code, app.server.requests[-1].headers["authorization"]) == (0, f"Basic {pair}")


def test_a_one_time_code_from_a_short_seed_gives_no_warning(app, recwarn):
    app.env["SEED"] = "SAMPLESAMPLESAMP"
    app.server.on("GET /api/me", 200)
    roles = [{"name": "boss", "account": {"id": "boss", "totp_env": "SEED"}}]
    app.api(ME, api_login={"type": "headers", "send": {"X-Code": "${totp}"}}, roles=roles)

    assert app.server.requests[-1].headers["x-code"].isdecimal()
    assert not [each for each in recwarn if "OTP" in str(each.message)]


def test_headers(app):
    app.server.on("GET /api/me", 200)
    app.api(ME, api_login={"type": "headers", "send": {"Authorization": "token ${account.password}"}})

    assert [each.headers["authorization"] for each in app.server.requests] == ["token boss-password-1"]


def test_an_oauth_form_and_a_token_in_a_header_of_ones_own(app):
    app.server.on("POST /api/oauth", {"access_token": "the-oauth-token"})
    app.server.on("GET /api/me", 200)
    form = {"grant_type": "password", "password": "${account.password}"}
    app.api(
        ME, api_login={"path": "/oauth", "form": form, "token_path": "access_token", "send": {"X-Auth": "${token}"}}
    )

    login, read = app.server.requests
    assert login.form == {"grant_type": "password", "password": "boss-password-1"}
    assert (read.headers["x-auth"], read.headers.get("authorization")) == ("the-oauth-token", None)


@pytest.fixture
def form_site(app):
    def sign_in(request):
        if request.form["pass"] != "boss-password-1":
            return FORM
        return Reply(303, headers={"location": "/home", "set-cookie": "sid=session-cookie-1; Path=/; Secure"})

    app.server.on("GET /signin", Reply(200, FORM, {"set-cookie": "csrftoken=csrf-cookie-1; Path=/"}))
    app.server.on("POST /session", sign_in)
    app.server.on("GET /home", "Welcome")
    app.server.on("(GET|POST) /api/me", lambda request: 200 if "sid=" in request.headers.get("cookie", "") else 401)
    return {
        "type": "form",
        "path": "${web_base}/signin",
        "form": {"user": "${account.id}", "pass": "${account.password}"},
        "csrf": {"cookie": "csrftoken", "header": "X-CSRFToken"},
    }


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_form_login_keeps_hidden_fields_and_a_secure_cookie_and_copies_csrf(app, form_site, host):
    url = f"http://{host}:{app.server.port}"
    result = app.api(
        """
        api_probes:
          - {id: get, role: boss, path: /me}
          - {id: post, role: boss, method: POST, path: /me, risk: read-only}
        """,
        api_login=form_site,
        defaults={"api_base": f"{url}/api", "web_base": url},
    )

    assert result.exit_code == 0
    [login] = app.server.seen("POST /session")
    assert login.form == {"csrf": "a&b", "user": "boss", "pass": "boss-password-1"}
    assert login.headers["x-csrftoken"] == app.server.seen("POST /api/me")[0].headers["x-csrftoken"] == "csrf-cookie-1"
    assert "x-csrftoken" not in app.server.seen("GET /api/me")[0].headers


def test_a_form_that_answers_200_to_a_wrong_password_is_a_failed_login(app, form_site):
    result = app.api(REFUSED, api_login=form_site)

    assert result.status("payroll") == "BLOCKED"
    assert "still asks for a password" in result.row("payroll")["reason"]


def test_a_login_with_neither_token_nor_cookie_is_not_proven(app):
    app.server.on("POST /api/login", {"ok": False})

    assert "neither a token nor a new cookie" in app.api(ME, api_login={"path": "/login"}).row("me")["reason"]


def test_whoami_that_names_someone_else_fails_the_login(app):
    app.server.on("GET /api/me", {"login": "guest"})

    assert "whoami" in app.api(ME).row("me")["reason"]


def test_an_account_without_a_login_section_is_blocked(app):
    result = app.api(ME, api_login=None)

    assert (result.status("me"), app.server.requests) == ("BLOCKED", [])


def test_whoami_is_asked_once_after_the_last_refusal(app):
    app.server.on("GET /api/payroll", app.only_for("boss"))
    probes = [{"id": f"p{n}", "role": "clerk", "path": "/payroll", "expected_status": [403]} for n in range(20)]

    assert app.api(api_probes=probes).exit_code == 0
    assert [app.who(each) for each in app.server.seen("GET /api/me")] == ["clerk", None, "clerk"]
    assert app.server.requests[-1].path == "/api/me"


def expire_once(app, answer):
    calls = itertools.count()

    def expiring(request):
        if next(calls) == 0:
            app.tokens.clear()
        return answer(request)

    return expiring


def test_an_expired_session_does_not_hide_a_leak(app):
    app.server.on("GET /api/payroll", expire_once(app, app.only_for("boss", "clerk")))
    result = app.api(REFUSED)

    assert (result.status("payroll"), result.row("payroll")["observed"]) == ("FAIL", "status 200")


def test_an_expired_session_does_not_fail_a_read(app):
    app.server.on("GET /api/stock", expire_once(app, app.only_for("boss")))

    assert app.api("api_probes: [{id: stock, role: boss, path: /stock}]").exit_code == 0
    assert len(app.server.seen("POST /api/login")) == 2


def test_sessions_that_last_a_few_requests_are_enough(app):
    uses = {}

    def wearing(request):
        token = request.headers["authorization"].removeprefix("Bearer ")
        uses[token] = uses.get(token, 0) + 1
        if uses[token] > 3:
            app.tokens.pop(token, None)
        return app.only_for("boss")(request)

    app.server.on("GET /api/payroll", wearing)
    probes = [{"id": f"p{n}", "role": "clerk", "path": "/payroll", "expected_status": [401, 403]} for n in range(25)]
    result = app.api("", "--concurrency", "1", api_probes=probes)

    assert result.exit_code == 0
    assert {row["observed"] for row in result.rows} == {"status 403"}


@pytest.mark.parametrize(("other_read", "status"), [("/private", "PASS"), ("/public", "REVIEW"), (None, "REVIEW")])
def test_without_whoami_only_a_read_that_needs_a_session_stands_in(app, other_read, status):
    app.server.on("GET /api/payroll", app.only_for("boss"))
    app.server.on("GET /api/private", app.only_for("clerk"))
    app.server.on("GET /api/public", 200)
    probes = [{"id": "payroll", "role": "clerk", "path": "/payroll", "expected_status": [403]}]
    probes += [{"id": "other", "role": "clerk", "path": other_read}] if other_read else []
    result = app.api(api_probes=probes, api_login=WITHOUT_WHOAMI)

    assert (result.exit_code, result.status("payroll")) == (0, status)
    assert any("whoami" in warning for warning in result.run["warnings"])


def test_fail_on_review(app):
    app.server.on("GET /api/payroll", 403)

    assert app.api(REFUSED, "--fail-on", "review", api_login=WITHOUT_WHOAMI).exit_code == 2


def test_doctor_logs_in_as_each_role_and_prints_no_password(app):
    app.profile(ME)
    app.env["CLERK_PASSWORD"] = "not-the-password"
    result = app.cli("doctor", "--config", "profile.yaml", "--login", "--json", env=app.env)

    statuses = {check["check"]: check["status"] for check in result.json["checks"]}
    assert result.exit_code == 3
    assert (statuses["tcp:api"], statuses["login:boss:api"], statuses["login:clerk:api"]) == ("PASS", "PASS", "BLOCKED")
    assert statuses["credential:boss:password"] == "PASS"
    assert "password-1" not in result.output
    assert "not-the-password" not in result.output


def test_doctor_connects_without_http(app):
    app.profile(ME)

    assert app.cli("doctor", "--config", "profile.yaml", "--connect", env=app.env).exit_code == 0
    assert app.server.requests == []
