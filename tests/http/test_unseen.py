"""Answers that look like what was expected, though the thing itself was never observed."""

import pytest
from support.server import Reply

LOGIN_FORM = "<form action=/login><input name=u><input type=password name=p><button>Go</button></form>"
EXPORTS = {"id": "exports", "risk": "download", "approval": "exports"}


@pytest.mark.parametrize("status", ["4xx", "[403, 4xx]", "[302, 4xx]", "[4xx, 503]", '"${refused}"'])
def test_a_429_passes_for_no_refusal(app, status):
    app.server.on("GET /api/x", Reply(429, headers={"retry-after": "0"}))
    probe = f"api_probes: [{{id: x, role: clerk, path: /x, expected_status: {status}}}]"

    assert app.api(probe, vars={"refused": "4xx"}).status("x") == "BLOCKED"


def test_a_refusal_of_a_request_that_carried_no_credentials_proves_nothing(app, other_server):
    other_server.on("GET /api/x", lambda request: 200 if "authorization" in request.headers else 401)
    roles = [
        {"name": "clerk", "account": {"id": "clerk", "password_env": "CLERK_PASSWORD"}},
        {"name": "neighbour", "api_base": f"{other_server.url}/api"},
    ]
    other_server.on("GET /api/health", 200)
    result = app.api(
        f"access: [{{id: x, path: '{other_server.url}/api/x', allow: []}}]",
        roles=roles,
        api_probes=[{"id": "up", "role": "neighbour", "path": "/health"}],
    )

    assert (result.status("x", "clerk"), result.status("x", "neighbour")) == ("REVIEW", "PASS")
    assert "without credentials" in result.row("x", "clerk")["reason"]


def test_a_way_through_the_login_page_and_back_is_no_refusal(app):
    to_login = Reply(302, headers={"location": "/login"})
    app.server.on("GET /login", Reply(302, headers={"location": "/api/x"}))
    app.server.on("GET /api/x", lambda request: "salaries" if app.server.seen("GET /login") else to_login)
    result = app.api("access: [{id: x, path: /x, allow: [], skip: [boss, anonymous], follow_redirects: true}]")

    assert result.status("x", "clerk") == "FAIL"


def test_a_login_page_in_the_place_of_an_export_is_a_refusal(app):
    app.server.on("GET /api/x", app.only_for("boss", body="a,b\n1,2\n", otherwise=LOGIN_FORM))
    app.profile("""
        access: [{id: row, path: /x, allow: [boss], expect: {file: {bytes: {gt: 0}}}}]
        api_probes: [{id: probe, role: clerk, path: /x, expect: {file: {bytes: {gt: 0}}}}]
    """)
    app.workflow({**EXPORTS, "harness": "api-probes"}, {**EXPORTS, "id": "rows", "harness": "access"})
    result = app.run("--approve", "exports")

    assert (result.status("probe"), result.steps["rows"]) == ("FAIL", "PASS")


@pytest.mark.parametrize(
    "keys",
    ["expect: {file: {format: csv}, text: {not: {contains: x}}}", "method: HEAD, expect: {text: {not: {contains: x}}}"],
)
def test_nothing_may_be_expected_of_a_body_that_is_not_read(app, keys):
    result = app.api(f"api_probes: [{{id: x, role: clerk, path: /x, {keys}}}]")

    assert result.exit_code == 2
    assert "expect.text: has nothing to look at" in result.stderr


@pytest.mark.parametrize(
    "keys",
    [
        "steps: [{id: step-2, path: /gone, continue: true}, {path: /me}]",
        "for_each: [{n: a}], steps: [{id: '${n}', path: /gone, continue: true}, {id: a, path: /me}]",
    ],
)
def test_one_steps_verdict_cannot_replace_anothers(app, keys):
    ran = app.api(f"scenarios: [{{id: s, role: clerk, {keys}}}]")

    for result in (ran, app.cli("validate", "--config", "profile.yaml")):
        assert result.exit_code == 2
        assert "is also the id of the check at profile.yaml:" in result.stderr


@pytest.mark.parametrize(("tail", "status"), [("?key=1", "BLOCKED"), ("#", "FAIL")])
def test_a_base_cannot_swallow_the_path(app, tail, status):
    app.server.on("GET /api", 200)
    probe = "api_probes: [{id: x, role: anonymous, path: /gone}]"

    assert app.api(probe, defaults={"api_base": f"{app.server.url}/api{tail}"}).status("x") == status


def test_the_whoami_of_an_http_login_is_a_request(app):
    result = app.api(api_login={"type": "basic", "whoami": {"route": "/account"}})

    assert result.exit_code == 2
    assert "api_login.whoami: must be an HTTP request" in result.stderr


def test_doctor_misses_the_base_that_only_a_scenario_needs(app):
    app.profile("scenarios: [{id: s, role: anonymous, steps: [{path: /x}]}]", defaults={"api_base": None})
    result = app.cli("doctor", "--config", "profile.yaml", env=app.env)

    assert result.exit_code == 3
    assert "there is no api base URL" in result.stdout


def test_an_assertion_on_the_text_of_an_export_does_not_hold_for_want_of_it(app):
    app.server.on("GET /api/export", Reply(200, b"name\nsalary\n", {"content-type": "text/csv"}))
    expect = {"file": {"rows": 1}, "assert": ["'salary' not in text"]}
    app.profile(api_probes=[{"id": "export", "role": "boss", "path": "/export", "expect": expect}])
    app.workflow({"id": "exports", "harness": "api-probes", "risk": "download", "approval": "exports"})

    assert "`text` is not defined" in app.run("--approve", "exports").row("export")["reason"]
