"""What the servers receive, whatever the documents and the redirects ask for."""

import pytest
from support.server import Reply

READ_ONLY = {"id": "reads", "harness": "api-probes"}


def mutations(server):
    return [each for each in server.seen("(POST|PUT|PATCH|DELETE) .*") if each.path != "/api/login"]


def test_an_unapproved_step_sends_nothing_at_all(app):
    app.profile("api_probes: [{id: export, role: boss, path: /export, expect: {file: {bytes: {gt: 0}}}}]")
    app.workflow({"id": "exports", "harness": "api-probes", "risk": "download", "approval": "exports"})
    result = app.run()

    assert (result.exit_code, app.server.requests) == (3, [])
    assert "resume --run-dir run --approve exports" in result.stdout


@pytest.mark.parametrize(
    ("path", "advice"),
    [("/orders/*/notify", ["/api/orders/*/notify?"]), ("/api/orders/*/notify", []), ("/**/notify", []), ("/other", [])],
)
def test_a_rule_that_lacks_the_bases_own_path_is_warned_of(app, path, advice):
    app.server.on("GET /api/orders/7/notify", 200)
    probe = "api_probes: [{id: notify, role: boss, path: /orders/7/notify}]"
    result = app.api(probe, risks=[{"path": path, "risk": "read-only"}])

    assert [warning.rpartition(" ")[2] for warning in result.run["warnings"]] == advice


def test_a_read_only_step_leaves_writes_out_and_names_them(app):
    app.server.on("GET /api/stock", 200)
    result = app.api("""
        api_probes:
          - {id: stock, role: boss, path: /stock}
          - {id: wipe, role: boss, method: DELETE, path: /stock, cleanup: {none: a test}}
    """)

    assert mutations(app.server) == []
    assert result.run["not_run"] == ["wipe as boss (destructive)"]


@pytest.mark.parametrize(
    "check",
    [
        "method: DELETE, path: /stock, risk: read-only",
        "method: PUT, path: /stock, risk: read-only",
        "method: POST, path: /orders/7/notify, risk: read-only",
        "path: /stock, headers: {X-HTTP-Method-Override: DELETE}",
        "method: POST, path: /hop, risk: read-only, follow_redirects: true",
        "path: /to-unsubscribe, follow_redirects: true",
    ],
)
def test_a_check_cannot_talk_a_mutation_down(app, check):
    app.server.on("POST /api/hop", Reply(307, headers={"location": "/api/stock"}))
    app.server.on("GET /api/to-unsubscribe", Reply(302, headers={"location": "/api/unsubscribe"}))
    rules = [{"path": "/api/orders/*/notify", "risk": "external-send"}, {"path": "/api/unsubscribe", "risk": "write"}]
    result = app.api(f"api_probes: [{{id: sly, role: boss, {check}}}]", risks=rules)

    assert result.exit_code in (2, 3)
    assert app.server.seen(".* /api/(stock|unsubscribe|orders/.*)") == []


@pytest.mark.parametrize(
    "location",
    ["/api/orders/7/notify/", "/api//orders/7/notify", "/api/x/../orders/7/notify", "/api/orders/7/%6eotify",
     "/api/orders/a%2Fb/notify", "/api/orders/7/notify;x=1", "/api/orders/7/NOTIFY", "/api/orders/7/notify?x=1"],
)  # fmt: skip
def test_a_rule_holds_however_the_path_is_spelled(app, location):
    app.server.on("GET /api/hop", Reply(302, headers={"location": location}))
    result = app.api(
        "api_probes: [{id: hop, role: boss, path: /hop, follow_redirects: true}]",
        risks=[{"path": "/api/orders/*/notify", "risk": "external-send"}],
    )

    assert result.status("hop") == "BLOCKED"
    assert "external-send" in result.row("hop")["reason"]
    assert app.server.requests[-1].path == "/api/hop"


def test_a_rule_on_the_body_tells_a_graphql_query_from_a_mutation(app):
    app.server.on("POST /api/graphql", {"data": {}})
    result = app.api(
        """
        api_probes:
          - {id: query, role: boss, method: POST, path: /graphql, body: {query: "query { a }"}}
          - {id: mutation, role: boss, method: POST, path: /graphql, body: {query: "mutation { a }"}}
        """,
        risks=[{"path": "/api/graphql", "json": {"$.query": {"matches": "^query"}}, "risk": "read-only"}],
    )

    assert result.status("query") == "PASS"
    assert [each.json["query"] for each in mutations(app.server)] == ["query { a }"]


def test_a_lowered_post_is_sent_and_the_plan_lists_it(app):
    app.server.on("POST /api/search", {"items": []})
    app.profile("api_probes: [{id: search, role: boss, method: POST, path: /search, risk: read-only}]")
    app.workflow(READ_ONLY)

    assert app.cli("plan", "--workflow", "workflow.yaml", "--json").json["lowerings"] == [
        "search: POST /search is lowered from write to read-only"
    ]
    assert app.server.requests == []
    assert app.run().exit_code == 0


def test_an_undeclared_origin_is_not_contacted(app, other_server):
    app.server.on("GET /api/away", Reply(302, headers={"location": f"{other_server.url}/x"}))
    result = app.api(f"""
        api_probes:
          - {{id: redirected, role: boss, path: /away, follow_redirects: true}}
          - {{id: direct, role: boss, path: "{other_server.url}/x"}}
    """)

    assert {row["status"] for row in result.rows} == {"BLOCKED"}
    assert "allowed_origins" in result.row("direct")["reason"]
    assert other_server.requests == []


def test_an_allowed_origin_gets_no_credential(app, other_server):
    app.server.on("GET /api/me", Reply(200, {"login": "boss"}, {"set-cookie": "sid=cookie-value-1; Path=/"}))
    app.server.on("GET /api/away", Reply(302, headers={"location": f"{other_server.url}/x"}))
    other_server.on("GET /x", 200)
    result = app.api(
        f"""
        api_probes:
          - {{id: away, role: boss, path: /away, follow_redirects: true, headers: {{X-Own: own, Cookie: a=b}}}}
          - {{id: direct, role: boss, path: "{other_server.url}/x"}}
        """,
        defaults={"allowed_origins": [other_server.url], "headers": {"X-Api-Key": "key-value-1"}},
    )

    assert result.exit_code == 0
    assert {"authorization", "cookie", "x-api-key", "x-own"} <= set(app.server.seen("GET /api/away")[0].headers)
    assert len(other_server.requests) == 2
    for request in other_server.requests:
        assert not {"authorization", "cookie", "x-api-key", "x-own"} & set(request.headers)


def test_an_allowed_origin_takes_no_write(app, other_server):
    app.profile(
        f"api_probes: [{{id: w, role: boss, method: POST, path: '{other_server.url}/x', cleanup: {{none: a test}}}}]",
        defaults={"allowed_origins": [other_server.url]},
    )
    app.workflow({"id": "w", "harness": "api-probes", "risk": "write", "approval": "go"})

    assert app.run("--approve", "go").exit_code == 3
    assert other_server.requests == []


def test_a_password_does_not_follow_a_login_redirect_to_another_origin(app, other_server):
    app.server.on("GET /signin", "<form><input type=password name=p></form>")
    app.server.on("POST /signin", Reply(307, headers={"location": f"{other_server.url}/signin"}))
    login = {"type": "form", "path": "${web_base}/signin", "form": {"p": "${account.password}"}}
    result = app.api(
        "api_probes: [{id: me, role: boss, path: /me}]",
        api_login=login,
        defaults={"allowed_origins": [other_server.url]},
    )

    assert (result.exit_code, other_server.requests) == (3, [])


def test_no_approval_lifts_an_environments_limit(app):
    app.profile(
        "api_probes: [{id: w, role: boss, method: POST, path: /x, cleanup: {none: a test}}]",
        environments={"production": {"allow_risks": ["read-only"]}},
    )
    app.workflow({"id": "w", "harness": "api-probes", "risk": "write", "approval": "go"})
    result = app.run("--approve", "go", "--env", "production")

    assert (result.exit_code, app.server.requests) == (3, [])
    assert "no approval lifts" in result.stdout


def test_a_download_needs_its_class_also_behind_a_redirect(app):
    app.server.on("GET /api/report", Reply(302, headers={"location": "/api/exports/all.csv"}))
    result = app.api(
        "api_probes: [{id: report, role: boss, path: /report, follow_redirects: true}]",
        risks=[{"path": "/api/exports/*", "risk": "download"}],
    )

    assert (result.status("report"), app.server.seen("GET /api/exports/.*")) == ("BLOCKED", [])


def test_a_dropped_request_is_not_sent(app):
    result = app.api("api_probes: [{id: t, role: boss, path: /track}]", risks=[{"path": "/api/track", "drop": True}])

    assert (result.status("t"), app.server.seen("GET /api/track")) == ("BLOCKED", [])


@pytest.mark.parametrize("value", ["..", "."])
def test_a_captured_value_cannot_climb_the_path(app, value):
    app.server.on("GET /api/first", {"id": value})
    result = app.api("""
        scenarios:
          - {id: s, role: boss, steps: [{id: a, path: /first, capture: {id: $.id}}, {id: b, path: "/orders/${id}"}]}
    """)

    assert result.status("s/b") == "BLOCKED"
    assert app.server.requests[-1].path == "/api/first"
