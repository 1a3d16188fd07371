"""None of these may exit 0."""

import json
import threading

import pytest
from support.apps import free_port
from support.server import Reply

PROBE = "api_probes: [{id: stock, role: clerk, path: /stock}]"


@pytest.fixture(autouse=True)
def stock(app):
    app.server.on("GET /api/stock", app.only_for("boss", "clerk"))


def test_the_healthy_case_passes(app):
    result = app.api(PROBE)

    assert (result.exit_code, result.run["status"]) == (0, "PASS")


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [("expcet: {status: 200}", "did you mean 'expect'"), ("expect: {status: 200}, expect: {status: 403}", "expect")],
)
def test_a_mistyped_or_doubled_key_is_refused_before_any_request(app, keys, complaint):
    result = app.api(f"api_probes: [{{id: stock, role: clerk, path: /stock, {keys}}}]")

    assert result.exit_code == 2
    assert "profile.yaml:" in result.stderr
    assert complaint in result.stderr
    assert app.server.requests == []


def test_json_tells_bad_configuration_from_a_failed_check(app):
    result = app.api(PROBE, "--env", "stagin", "--json", environments={"staging": {}})

    assert result.exit_code == 2
    assert result.json["error"] == "invalid-input"
    assert "staging" in result.json["problems"][0]
    assert app.server.requests == []


@pytest.mark.parametrize(("text", "args"), [("", ()), (PROBE, ("--only", "stok")), (PROBE, ("--role", "boss"))])
def test_no_checks_is_blocked(app, text, args):
    result = app.api(text, *args)

    assert result.exit_code == 3
    assert "nothing was checked" in result.stdout


@pytest.mark.parametrize("value", [None, ""])
def test_an_unset_variable_blocks_only_the_checks_that_need_it(app, value):
    app.env["TENANT"] = value
    result = app.api("""
        api_probes:
          - {id: stock, role: clerk, path: /stock}
          - {id: tenant, role: clerk, path: "/tenants/${env:TENANT}"}
    """)

    assert (result.exit_code, result.status("stock"), result.status("tenant")) == (3, "PASS", "BLOCKED")
    assert "TENANT is not set" in result.row("tenant")["reason"]
    assert app.server.seen("GET /api/tenants.*") == []


def test_a_wrong_password_blocks_the_refusals_and_is_tried_once(app):
    app.env["CLERK_PASSWORD"] = "not-the-password"
    probes = [{"id": f"p{n}", "role": "clerk", "path": "/stock", "expected_status": [401, 403]} for n in range(30)]
    result = app.api(api_probes=probes)

    assert result.exit_code == 3
    assert {row["status"] for row in result.rows} == {"BLOCKED"}
    assert len(app.server.seen("POST /api/login")) == 1
    assert app.server.seen("GET /api/stock") == []


def test_a_session_that_stays_dead_does_not_pass_for_a_refusal(app):
    @app.server.on("GET /api/payroll")
    def end_every_session(request):
        app.tokens.clear()
        return 401

    result = app.api("api_probes: [{id: payroll, role: clerk, path: /payroll, expect: {status: [401, 403]}}]")

    assert (result.exit_code, result.status("payroll")) == (3, "BLOCKED")
    assert len(app.server.seen("POST /api/login")) <= 6


def test_a_row_whose_url_is_404_for_everyone_fails(app):
    result = app.api("access: [{id: typo, path: /stok, allow: [boss]}]")

    assert result.exit_code == 2
    assert [result.status("typo", role) for role in ("boss", "clerk", "anonymous")] == ["FAIL", "BLOCKED", "BLOCKED"]


def test_a_target_that_is_down_is_blocked_with_its_address(app):
    port = free_port()
    result = app.api(PROBE, "--api-base", f"http://127.0.0.1:{port}/api")

    assert result.exit_code == 3
    assert f"127.0.0.1:{port} is unreachable" in result.stdout
    assert "Traceback" not in result.output


def test_a_capture_that_finds_nothing_fails_and_later_steps_are_not_sent(app):
    result = app.api("""
        scenarios:
          - id: s
            role: clerk
            steps:
              - {id: first, path: /stock, capture: {item: $.a.b}}
              - {id: second, path: "/stock/${item}"}
    """)

    assert (result.exit_code, result.status("s/first"), result.status("s/second")) == (2, "FAIL", "SKIP")
    assert app.server.seen("GET /api/stock/.*") == []


def test_landing_on_the_login_page_is_not_access(app):
    app.server.on("GET /api/items", Reply(302, headers={"location": "/login?next=/api/items"}))
    app.server.on("GET /login", "<form><input type=password name=p><button>Sign in</button></form>")
    result = app.api("""
        api_probes:
          - {id: followed, role: clerk, path: /items, follow_redirects: true}
          - {id: first, role: clerk, path: /items, expect: {status: 302, headers: {location: {contains: /login}}}}
    """)

    assert (result.status("followed"), result.status("first")) == ("FAIL", "PASS")


@pytest.mark.slow
def test_a_run_killed_half_way_does_not_say_pass(app):
    reached, release = threading.Event(), threading.Event()
    app.server.on("GET /api/slow", lambda _: (reached.set(), release.wait(30), 200)[-1])
    app.profile("api_probes: [{id: stock, role: clerk, path: /stock}, {id: slow, role: clerk, path: /slow}]")
    app.workflow(*({"id": name, "harness": "api-probes", "args": {"only": [name]}} for name in ("stock", "slow")))
    process = app.cli.start("run", "--workflow", "workflow.yaml", "--run-dir", "run", env=app.env)
    assert reached.wait(60)
    process.kill()
    killed = app.cli.finish(process)
    release.set()

    assert (killed.run["status"], killed.steps) == ("BLOCKED", {"stock": "PASS", "slow": "BLOCKED"})
    assert "finished_at" not in json.loads((killed.run_dir / "run.json").read_text())
    assert app.resume().exit_code == 0
    assert len(app.server.seen("GET /api/stock")) == 1
