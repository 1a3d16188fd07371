"""`-v`, `-vv`, run.log and the progress line."""

import re
import threading

import pytest
from support.server import DROP, Reply
from support.terminal import Terminal

from e2e_verification.cli import progress


def logged(text, request):
    """The role, the class, the guard's decision and the status of each line about a request."""
    return re.findall(rf"(\S+) +(\S+) +(sent|stopped|dropped|mocked) +(\S+) +(?:\d+ ms)?  {request}", text)


def test_run_log_and_v_have_a_line_for_each_request_that_the_server_got(app, server):
    server.on("GET /api/old", Reply(302, headers={"location": "/api/new"}))
    server.on("GET /api/new", app.only_for("boss"))
    checks = "api_probes: [{id: moved, role: boss, path: /old, follow_redirects: true}]"

    result = app.api(checks, "-v")

    stored = (result.run_dir / "run.log").read_text("utf-8")
    for text in (result.stderr, stored):
        assert re.findall(r" (GET|POST) http://[^/]+(\S+)", text) == [(it.method, it.path) for it in server.requests]
        assert logged(text, r"POST \S+/api/login") == [("boss", "login", "sent", "200")]
        assert logged(text, r"GET \S+/api/old  \(moved\)") == [("boss", "read-only", "sent", "302")]
        assert "    < " not in text
    assert "/api/old" not in app.api(checks).stderr


def test_a_request_that_was_stopped_or_got_no_answer_says_why(app, server):
    server.on("GET /api/away", Reply(302, headers={"location": "/api/wipe"}))
    server.on("GET /api/lost", DROP)
    result = app.api(
        """
        risks: [{path: /api/wipe, risk: destructive}]
        api_probes:
          - {id: away, role: boss, path: /away, follow_redirects: true}
          - {id: lost, role: anonymous, path: /lost}
        """,
        "-v",
    )

    assert logged(result.stderr, r"GET \S+/wipe .*the guard stopped") == [("boss", "destructive", "stopped", "-")]
    assert ("anonymous", "read-only", "sent", "-") in logged(result.stderr, r"GET \S+/lost .*connection broke")
    assert server.seen("GET /api/wipe") == []


def test_vv_shows_headers_and_bodies_and_no_secret(app, server):
    server.on(
        "GET /api/order", Reply(200, {"item": "Rope", "api_key": "k-9f8e7d6c5b4a"}, {"set-cookie": "s=c00k1e-v4lu3"})
    )
    server.on("GET /api/grant", Reply(200, {"sha1": "0ddba11c0ffee"}, {"x-grant": "0ddba11c0ffee"}))
    server.on("GET /api/payroll", {"salary": "ninety thousand"})
    server.on("GET /api/memo", {"memo": "VGhlIG1lcmdlcg", "text": "The merger is off"})
    result = app.api(
        """
        private: [{id: memo, text: The merger is off, allow: [boss]}]
        api_probes:
          - {id: order, role: boss, path: /order, headers: {X-Tenant: north}}
          - {id: grant, role: boss, path: /grant, capture: {grant: {json: $.sha1, secret: true}}}
          - {id: memo, role: boss, path: /memo}
          - {id: payroll, role: clerk, path: /payroll, expect: {status: 403}}
        """,
        "-vv",
    )

    assert "    > x-tenant: north\n" in result.stderr and '    <   "item": "Rope",\n' in result.stderr
    assert "    > authorization: [REDACTED]\n" in result.stderr
    hidden = (*app.tokens, *app.passwords.values(), "k-9f8e7", "c00k1e", "0ddba11", "ninety", "merger", "VGhlIG1l")
    assert [each for each in hidden if each in result.everything] == []
    assert "Rope" not in (result.run_dir / "run.log").read_text("utf-8")


def test_a_target_cannot_write_to_the_terminal_or_command_the_ci_system(app, server):
    server.on("GET /api/x", Reply(200, b"\x1b[2Jgone\n::error::mine", {"content-type": "text/plain"}))

    printed = app.api("api_probes: [{id: x, role: anonymous, path: /x}]", "-vv").stderr

    assert "\\x1b[2Jgone" in printed and "\x1b" not in printed and not re.search(r"(?m)^\s*::", printed)


def test_a_scans_search_terms_are_not_logged(app, server):
    server.on("GET /api/memo", app.only_for("boss", body={"text": "Quince harvest plans for autumn"}))
    server.on("GET /api/notes", app.only_for("boss", "clerk", body={"items": []}))
    app.profile("""
        private: [{id: memo, text: Quince harvest plans for autumn, allow: [boss], seen_at: {role: boss, path: /memo}}]
        api_probes: [{id: notes, role: clerk, path: /notes}]
    """)
    app.workflow({"id": "scan", "harness": "leak-scan"})

    result = app.run("-vv")

    assert any("Quince" in each.target for each in server.requests)
    assert "/api/notes?q=..." in result.stderr and "quince" not in result.everything.lower()


def test_doctor_and_discover_take_v(app):
    app.profile()

    for command in (("doctor", "--login"), ("discover",)):
        assert ("clerk", "login", "sent", "200") in logged(app.cli(*command, "-v", env=app.env).stderr, "POST")


def test_a_long_step_prints_a_line_now_and_then_in_a_log(app, server, monkeypatch):
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0.02)
    shown, show = threading.Event(), progress.ProgressLine.show
    monkeypatch.setattr(
        progress.ProgressLine, "show", lambda it, text: (show(it, text), "1 of 2" in text and shown.set())
    )
    server.on("GET /api/quick", 200)
    server.on("GET /api/slow", lambda _: 200 if shown.wait(20) else 500)

    result = app.api(
        "api_probes: [{id: quick, role: anonymous, path: /quick}, {id: slow, role: anonymous, path: /slow}]"
    )

    assert result.exit_code == 0 and re.search(r"\n  api-probes: 1 of 2, 1 request, \d+ s\n", result.stderr)


@pytest.mark.slow
def test_a_terminal_gets_a_bar_while_a_request_hangs(app, server):
    released = threading.Event()
    server.on("GET /api/quick", 200)
    server.on("GET /api/slow", lambda _: 200 if released.wait(60) else 500)
    app.profile("api_probes: [{id: quick, role: anonymous, path: /quick}, {id: slow, role: anonymous, path: /slow}]")

    with Terminal(app.cli, "api") as terminal:
        terminal.read_until(r"\[#{10}\.{10}\] api-probes: 1 of 2, 1 request")
        released.set()
        assert re.search(r" \rPASS +api-probes", terminal.read_until("Seal"))


def test_what_a_login_passes_in_addresses_is_not_logged(app, server):
    server.on("GET /api/session", Reply(302, headers={"location": "/api/me?SAMLart=AAQAADWNEw5VT47"}))
    server.on("GET /api/x", 200)
    login = {
        "path": "/login",
        "body": {"user": "${account.id}", "password": "${account.password}"},
        "token_path": "token",
        "whoami": {"path": "/session", "follow_redirects": True},
    }

    result = app.api("api_probes: [{id: x, role: boss, path: /x}]", "-vv", api_login=login)

    assert result.exit_code == 0 and "/api/me?SAMLart=" in result.stderr
    assert "AAQAADWNEw5VT47" not in result.everything
