import base64
import html
import json
import zipfile
from urllib.parse import quote, quote_plus

import pytest
from support.server import Reply

PASSWORD = 'p@ss w+rd/"&9'
ALL_REPORTS = [word for name in ("xlsx", "junit", "markdown", "text") for word in ("--report", name)]


def forms_of(secret):
    encoded = (base64.b64encode(b"x" * shift + secret.encode()).decode() for shift in range(3))
    return [secret, quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1], html.escape(secret), *encoded]


def everything(result):
    with zipfile.ZipFile(result.run_dir / "report.xlsx") as book:
        return result.everything + "".join(book.read(name).decode() for name in book.namelist())


def assert_hidden(secret, text):
    for form in forms_of(secret):
        # Base64 of a longer text shares only its middle with that of the secret.
        core = form if form in forms_of(secret)[:5] else form[4:-4]
        assert core not in text
        assert html.escape(core) not in text
        assert json.dumps(core)[1:-1] not in text


@pytest.mark.parametrize("kind", ["password", "token", "cookie", "variable", "capture"])
def test_an_echoed_secret_is_nowhere_and_plain_data_stays_readable(app, kind):
    app.passwords["boss"] = app.env["BOSS_PASSWORD"] = PASSWORD
    app.env["API_KEY"] = "key/with+signs=0123"
    secrets = {
        "password": PASSWORD,
        "cookie": "c00kie-v4lue+/=x",
        "variable": app.env["API_KEY"],
        "capture": "one-time-c0de",
    }

    @app.server.on("GET /api/echo")
    def echo(request):
        secrets["token"] = request.headers["authorization"].removeprefix("Bearer ")
        return Reply(500, "order 20481 of 2026-01-31 for 59.98: " + " | ".join(forms_of(secrets[kind])))

    app.server.on(
        "GET /api/start", Reply(200, {"code": "one-time-c0de"}, {"set-cookie": f"sid={secrets['cookie']}; Path=/"})
    )
    app.profile("""
        scenarios:
          - id: s
            role: boss
            steps:
              - {id: start, path: /start, capture: {code: {json: $.code, secret: true}}}
              - {id: echo, path: /echo, query: {c: "${code}"}, headers: {X-Api-Key: "${env:API_KEY}"},
                 expect: {text: ok}}
    """)
    app.workflow({"id": "token", "harness": "scenarios"})
    result = app.run(*ALL_REPORTS)

    assert result.steps == {"token": "FAIL"}
    assert "order 20481 of 2026-01-31 for 59.98" in result.row("s/echo")["excerpt"]
    for secret in secrets.values():
        assert_hidden(secret, everything(result))
    assert app.cli("audit", "--run-dir", "run", env=app.env).exit_code == 0


def test_audit_looks_for_an_env_files_secret_although_the_variable_is_empty(app):
    run_dir = app.api("api_probes: [{id: me, role: clerk, path: /me}]").run_dir
    with (run_dir / "run.log").open("a") as log:
        log.write(app.env["CLERK_PASSWORD"])
    app.cli.write("ci.env", f"CLERK_PASSWORD={app.env['CLERK_PASSWORD']}")

    result = app.cli("audit", "--run-dir", run_dir, "--env-file", "ci.env", "--json", env={"CLERK_PASSWORD": ""})

    assert any("CLERK_PASSWORD" in problem for problem in result.json["problems"])


@pytest.mark.parametrize("status", [200, 500])
def test_basic_credentials_are_in_no_report(app, status):
    app.server.on("GET /api/me", lambda request: Reply(status, request.headers["authorization"][6:]))
    result = app.api("api_probes: [{id: me, role: boss, path: /me}]", *ALL_REPORTS, api_login={"type": "basic"})

    assert_hidden("boss-password-1", everything(result))
    assert base64.b64encode(b"boss:boss-password-1").decode() not in everything(result)


@pytest.mark.parametrize("password", ["admin", "true", "PASS"])
def test_a_short_password_mangles_nothing_and_is_warned_of(app, password):
    app.passwords["boss"] = app.env["BOSS_PASSWORD"] = password
    app.server.on("GET /api/admin", {"active": True})
    app.profile("api_probes: [{id: admin, role: boss, path: /admin, expect: {json: {$.active: true}}}]")
    app.workflow({"id": "admin", "harness": "api-probes"})
    result = app.run(*ALL_REPORTS)

    assert (result.exit_code, result.row("admin")["subject"]) == (0, "GET /admin")
    assert "too short to hide" in result.stdout
    assert app.resume().exit_code == 0


def test_a_failed_login_that_echoes_the_password_does_not_print_it(app):
    app.server.on("GET /api/me", {"login": "your password boss-password-1 has expired"})
    result = app.api("api_probes: [{id: me, role: boss, path: /me}]")

    assert "has expired" in result.stdout
    assert "boss-password-1" not in result.everything


def test_credentials_in_a_base_url_are_refused_and_not_stored(app):
    result = app.api(
        "api_probes: [{id: me, role: boss, path: /me}]", "--api-base", "http://u:hunter2-secret@127.0.0.1:1"
    )

    assert result.exit_code == 3
    assert "hunter2-secret" not in result.everything


def test_a_public_variable_stays_readable(app):
    app.env["TENANT"] = "tenant-north-1"
    probe = "api_probes: [{id: t, role: boss, path: '/t/${env:TENANT}'}]"

    assert app.api(probe, redact={"public": ["TENANT"]}).row("t")["subject"] == "GET /t/tenant-north-1"
    assert "tenant-north-1" not in app.api(probe).everything


@pytest.mark.parametrize("path", ["$.*", "$..*", "$.user[*]", "$.user[?@ != 1]"])
def test_a_field_stays_masked_when_a_wildcard_takes_it_from_its_name(app, path):
    user = {"password": 'strange "to" us', "token": {"value": "never-issued-to-us"}, "city": "Bern"}
    app.server.on("GET /api/user", {"api_key": "nobody-told-us", "user": user})
    result = app.api(f"api_probes: [{{id: user, role: boss, path: /user, expect: {{json: {{'{path}': []}}}}}}]")

    assert "Bern" in result.row("user")["observed"]
    assert [word for word in ("strange", "never-issued", "nobody-told") if word in result.everything] == []


INVITE = "9f8e7d6c5b4a39281706f5e4"


@pytest.mark.parametrize(
    "capture",
    [
        "invite_token: $.plain",
        "link: $.data.token",
        "link: {header: X-Api-Key}",
        "link: {regex: 'token\": \"(\\w+)'}",
        "whole: $.data",
    ],
)
def test_a_capture_from_a_secret_looking_name_is_masked(app, capture):
    answer = {"plain": INVITE, "data": {"token": INVITE}, "id": "order-20481"}
    app.server.on("GET /api/invite", Reply(200, answer, {"x-api-key": INVITE}))
    app.server.on("GET /api/use/.*", Reply(500, f"no {INVITE} here"))
    result = app.api(f"""
        scenarios:
          - id: s
            role: boss
            steps:
              - {{id: get, path: /invite, capture: {{id: $.id, {capture}}}}}
              - {{id: use, path: "/use/${{id}}"}}
    """)

    assert (result.row("s/use")["subject"], result.row("s/use")["excerpt"]) == (
        "GET /use/order-20481",
        "no [REDACTED] here",
    )
    assert INVITE not in result.everything


def test_a_masked_capture_serves_a_later_cleanup_and_is_masked_there_too(app):
    there = []
    app.server.on("POST /api/invites", lambda request: there.append(request.json) or {"token": INVITE})
    app.server.on(f"GET /api/invites/{INVITE}", lambda _: there[0] if there else 404)
    app.server.on(f"DELETE /api/invites/{INVITE}", 500)
    app.profile(
        """
        scenarios:
          - id: s
            role: boss
            steps:
              - id: invite
                method: POST
                path: /invites
                body: {note: "${marker}"}
                capture: {link: $.token}
                cleanup:
                  remove: {method: DELETE, path: "/invites/${link}"}
                  verify: {path: "/invites/${link}", expect: {status: 404}, until: {timeout_seconds: 0.05}}
    """
    )
    app.workflow({"id": "s", "harness": "scenarios", "risk": "write", "approval": "ok"})
    assert app.run("--approve", "ok").exit_code == 2
    assert INVITE in (app.cli.folder / "run/state.json").read_text()

    app.server.on(f"DELETE /api/invites/{INVITE}", lambda _: there.clear() or 204)
    cleaned = app.cli("cleanup", "--run-dir", "run", "--approve", "ok", env=app.env)

    assert (cleaned.exit_code, there) == (0, [])
    assert INVITE not in cleaned.everything


def test_a_cookie_that_remembers_a_page_does_not_hide_that_page(app):
    app.server.on("GET /api/back-office", Reply(200, {}, {"set-cookie": "last=/back-office; Path=/"}))

    assert app.api("api_probes: [{id: p, role: boss, path: /back-office}]").row("p")["subject"] == "GET /back-office"


def test_what_a_document_writes_passes_the_audit_and_holds_no_credential(app):
    url = app.server.url.replace("://", "://deploy:hunter2-secret@")
    result = app.api(f"""
        api_probes:
          - {{id: words, role: boss, path: /me, title: Bearer invalid-token is refused}}
          - {{id: shape, role: boss, path: /me, title: Bearer a1b2c3d4e5 is refused}}
          - {{id: url, role: boss, path: "{url}/api/me"}}
    """)

    assert result.row("words")["title"] == "Bearer invalid-token is refused"
    assert [each for each in ("hunter2-secret", "a1b2c3d4e5") if each in result.everything] == []
    assert app.cli("audit", "--run-dir", result.run_dir).exit_code == 0


@pytest.mark.parametrize("link", ["/api/feed?key={}", "/api/feeds/{}/all"])
def test_discover_writes_no_key_into_a_draft(app, link):
    links = {"feed": link.format(INVITE), "settings": "/api/settings"}
    app.server.on("GET /api/me", lambda request: {"login": who, "links": links} if (who := app.who(request)) else 401)
    app.server.on("GET /api/settings", app.only_for("boss", body={"api_key": INVITE}))
    app.server.on("GET /api/feed.*", app.only_for("boss"))
    app.profile()
    result = app.cli("discover", "--config", "profile.yaml", env=app.env)
    draft = (app.cli.folder / "access.yaml").read_text()

    assert "/settings" in draft
    assert INVITE not in draft + result.output
