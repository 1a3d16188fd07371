"""Logins as frameworks do them, and what a failed one says."""

import base64

import pytest
from support.server import Reply

TOKEN = "tok-boss-0001-a1b2c3d4"
LOGIN = {
    "path": "/login",
    "body": {"user": "${account.id}", "password": "${account.password}"},
    "whoami": {"path": "/me", "expect": {"json": {"$.login": "${account.id}"}}},
}
PROBE = "api_probes: [{id: x, role: boss, path: /me}]"


def basic(pair):
    return "Basic " + base64.b64encode(pair.encode()).decode()


@pytest.fixture(autouse=True)
def _token(app):
    app.tokens[TOKEN] = "boss"


@pytest.mark.parametrize(
    ("source", "headers"),
    [
        ({"header": "X-Auth-Token"}, {"x-auth-token": TOKEN}),
        ({"header": "Authorization"}, {"authorization": f"Bearer {TOKEN}"}),
        ({"cookie": "jwt"}, {"set-cookie": f"jwt={TOKEN}"}),
    ],
)
def test_a_token_comes_from_a_header_or_a_cookie(app, source, headers):
    app.server.on("POST /api/login", Reply(200, {}, headers))
    result = app.api(PROBE, api_login=LOGIN | {"token_from": source})

    assert (result.status("x"), TOKEN in result.everything) == ("PASS", False)


def test_reads_before_the_login_give_it_a_cookie_and_a_value(app):
    def log_in(request):
        good = (request.headers.get("x-xsrf-token"), request.json["nonce"]) == ("a=b-12345678", "n-87654321")
        return {"data": {"accessToken": TOKEN}} if good else 419

    app.server.on("GET /api/cookie", Reply(204, headers={"set-cookie": "XSRF-TOKEN=a%3Db-12345678; Path=/"}))
    app.server.on("GET /api/nonce", {"n": "n-87654321"})
    app.server.on("POST /api/login", log_in)
    login = LOGIN | {
        "before": [{"path": "/cookie"}, {"path": "/nonce", "capture": {"nonce": "$.n"}}],
        "body": LOGIN["body"] | {"nonce": "${nonce}"},
    }

    assert "give the login `csrf`" in app.api(PROBE, api_login=login).row("x")["reason"]
    assert app.api(PROBE, api_login=login | {"csrf": {"cookie": "XSRF-TOKEN", "header": "X-XSRF-TOKEN"}}).exit_code == 0


def test_an_oauth_client_goes_with_the_login_alone(app):
    app.env["CLIENT_SECRET"] = "s3cret:with space"
    app.server.on("POST /api/login", {"access_token": TOKEN})
    login = LOGIN | {"client": {"id": "e2e", "secret_env": "CLIENT_SECRET"}, "token_path": "access_token"}
    result = app.api(PROBE, api_login=login)

    sent = [each.headers["authorization"] for each in app.server.requests]
    assert (result.exit_code, sent[0], set(sent[1:])) == (0, basic("e2e:s3cret%3Awith+space"), {f"Bearer {TOKEN}"})


def test_a_gate_gets_its_credentials_unless_the_request_has_its_own(app, other_server):
    gate = basic("stage:Gate-pass-41")
    app.env["GATE_PASSWORD"] = "Gate-pass-41"
    app.server.on("GET /api/echo", lambda request: Reply(400, {"got": request.headers["authorization"]}))
    other_server.on("GET /x", {})
    probes = [
        {"id": "stranger", "role": "anonymous", "path": "/echo"},
        {"id": "own", "role": "anonymous", "path": "/echo", "headers": {"authorization": "Own"}},
        {"id": "token", "role": "boss", "path": "/me"},
        {"id": "elsewhere", "role": "anonymous", "path": f"{other_server.url}/x"},
    ]
    defaults = {"basic_auth": {"id": "stage", "password_env": "GATE_PASSWORD"}, "allowed_origins": [other_server.url]}
    result = app.api(api_probes=probes, defaults=defaults)

    assert {each.headers["authorization"] for each in app.server.seen("GET /api/echo")} == {gate, "Own"}
    assert (app.server.seen("POST /api/login")[0].headers["authorization"], result.status("token")) == (gate, "PASS")
    assert ("authorization" in other_server.requests[0].headers, gate[6:] in result.everything) == (False, False)
    assert "${BASIC_AUTH}" in result.row("stranger")["curl"]


FAILURES = {
    "are the id and password right?": Reply(401, {"error": "Bad credentials"}),
    "correct the login's `path`": 404,
    "leads to /welcome; if that is how it succeeds": Reply(302, headers={"location": "/welcome?code=c0de-12345678"}),
    "`expected_status: 201`": Reply(201, {}),
    "`basic_auth: {": Reply(401, "Staging", {"www-authenticate": 'Basic realm="stage"'}),
    "give the login `csrf`": Reply(403, "<h1>CSRF verification failed</h1>"),
    "answers 500 (Database is down)": Reply(500, "<p>Database is down</p>"),
    "the error INTERNAL_SERVER_ERROR": {"data": None, "errors": [{"extensions": {"code": "INTERNAL_SERVER_ERROR"}}]},
    "`token_path: result.access_token`": {"result": {"refresh_token": "r-12345678", "access_token": TOKEN}},
    "`token_from: {header: x-auth-token}`": Reply(200, {}, {"x-auth-token": TOKEN}),
}


@pytest.mark.parametrize(("advice", "answer"), FAILURES.items(), ids=range(len(FAILURES)))
def test_a_failed_login_says_what_was_seen_and_blames_the_password_last(app, advice, answer):
    app.server.on("POST /api/login", answer)
    result = app.api(PROBE, api_login=LOGIN)
    reason = result.row("x")["reason"]

    assert (advice in reason, "password right" in reason) == (True, "password right" in advice), reason
    assert (len(app.server.seen("POST /api/login")), TOKEN in result.everything, "c0de" in reason) == (1, False, False)
