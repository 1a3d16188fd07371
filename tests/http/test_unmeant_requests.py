"""Requests and credentials that a profile did not mean to send, seen from the server's side."""

import pytest
from support.server import Reply

SIGN_IN = "<form action=/session><input name=user><input type=password name=password><button>Sign in</button></form>"
SIGN_UP = (
    "<form action=/users><input name=user><input name=email><input type=password name=password>"
    "<button>Join</button></form>"
)
NEWSLETTER = "<form action=/subscribe><input name=email><button>Subscribe</button></form>"
FORM_LOGIN = {
    "type": "form",
    "base": "web",
    "path": "/welcome",
    "form": {"user": "${account.id}", "password": "${account.password}"},
}


def through_a_redirect(app, rule, location, method="GET", **sections):
    """The plan cannot know of this request, so only the guard stands in its way."""
    app.server.on(f"{method} /api/start", Reply(302, headers={"location": location}))
    probe = f"api_probes: [{{id: x, role: clerk, method: {method}, path: /start, follow_redirects: true}}]"
    return app.api(probe, risks=[{**rule, "risk": "external-send"}], **sections)


@pytest.mark.parametrize(
    ("path", "location"),
    [
        ("/api/${tenant}/notify", "/api/north/notify"),
        ("/api/${env:TENANT}/notify", "/api/south/notify"),
        ("/api/${env:UNSET}/notify", "/api/any/notify"),
        ("/api/${role}/notify", "/api/clerk/notify"),
        ("${api_base}/*/notify", "/api/north/notify"),
        ("/api/far%20east/notify", "/api/far%20east/notify"),
    ],
)
def test_a_rule_holds_with_substitutions_and_escapes_in_its_path(app, path, location):
    app.env["TENANT"] = "south"
    result = through_a_redirect(app, {"path": path}, location, vars={"tenant": "north"})

    assert result.status("x") == "BLOCKED"
    assert app.server.seen(".*/start")
    assert app.server.seen(".*/notify") == []


def test_a_rule_with_a_substitution_leaves_other_paths_alone(app):
    app.server.on("GET /api/south/notify", 200)
    result = through_a_redirect(app, {"path": "/api/${tenant}/notify"}, "/api/south/notify", vars={"tenant": "north"})

    assert result.status("x") == "PASS"


def test_a_rule_against_a_get_holds_for_head(app):
    result = through_a_redirect(app, {"method": "GET", "path": "/api/notify"}, "/api/notify", "HEAD")

    assert result.status("x") == "BLOCKED"
    assert app.server.seen(".*/notify") == []


@pytest.mark.parametrize("rule", [{"path": "/api/${env:UNSET}"}, {"path": "/api/x", "json": {"$.a": "${env:UNSET}"}}])
def test_a_rule_that_lacks_a_variable_blocks_what_it_might_have_let_out(app, rule):
    probe = "api_probes: [{id: x, role: clerk, method: POST, path: /x, body: {a: 1}}]"
    result = app.api(probe, risks=[{**rule, "risk": "read-only"}])

    assert result.exit_code == 3
    assert "UNSET is not set" in result.row("x")["reason"]
    assert app.server.seen("POST /api/x") == []


def test_a_value_named_token_is_not_replaced_by_the_logins(app):
    app.server.on("GET /api/invite", {"code": "invite-code-1"})
    app.server.on("GET /api/invites/.*", 200)
    app.api("""
        api_probes: [{id: each, role: clerk, path: "/invites/${token}", for_each: [{token: written}]}]
        scenarios:
          - {id: s, role: clerk, steps: [{path: /invite, capture: {token: $.code}}, {path: "/invites/${token}"}]}
    """)

    paths = [each.path for each in app.server.seen("GET /api/invites/.*")]
    assert paths == ["/api/invites/written", "/api/invites/invite-code-1"]


@pytest.mark.parametrize(
    ("page", "posted_to"),
    [(SIGN_UP + SIGN_IN, ["/session"]), (NEWSLETTER, ["/welcome"]), (SIGN_IN.replace("/session", "http://[x"), [])],
    ids=["beside a sign-up", "drawn by a script", "with no usable action"],
)
def test_a_form_login_posts_to_no_other_form(app, page, posted_to):
    app.server.on("GET /welcome", page)
    app.profile(api_login=FORM_LOGIN)
    result = app.cli("doctor", "--config", "profile.yaml", "--login", env=app.env)

    assert "login:clerk:api" in result.stdout
    assert sorted({each.path for each in app.server.seen("POST .*")}) == posted_to


def test_each_part_of_a_secret_capture_is_masked(app):
    app.server.on("GET /api/codes", {"codes": ["first-recovery-code", "second-recovery-code"]})
    app.server.on("GET /api/echo", Reply(400, "used: second-recovery-code"))
    result = app.api("""
        scenarios:
          - id: s
            role: clerk
            steps: [{path: /codes, capture: {codes: {json: $.codes, secret: true}}}, {path: /echo}]
    """)

    assert "used: " in result.everything
    assert "second-recovery-code" not in result.everything
