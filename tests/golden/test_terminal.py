"""What a run prints, word for word."""

from support.crates import serve_crates
from support.server import Reply

RUN = "run --workflow workflow.yaml --run-dir run"
WRITES = {"id": "writes", "harness": "scenarios", "risk": "write", "approval": "fixture-write"}
CRATE = """
    scenarios:
      - id: crate
        role: boss
        steps:
          - id: create
            method: PUT
            path: /crates/${marker}
            cleanup:
              remove: {method: DELETE, path: "/crates/${marker}"}
              verify: {path: "/crates/${marker}", expect: {status: 404}, until: {timeout_seconds: 0.1}}
"""


def test_each_verdict_of_an_access_row(golden, app, server):
    server.on("GET /api/payroll", app.only_for("boss"))
    server.on("GET /api/leaky", app.only_for("boss", "clerk", body={"name": "Top secret"}))
    server.on("GET /api/closed", app.only_for())
    server.on("GET /api/broken", app.only_for("boss", otherwise=500))
    server.on("GET /api/odd", app.only_for("boss", otherwise=418))
    server.on("GET /api/busy", app.only_for("boss", otherwise=Reply(429, headers={"retry-after": "9999"})))
    app.profile("""
        access:
          - {id: payroll, path: /payroll, allow: [boss]}
          - {id: leaky, path: /leaky, allow: [boss], proof: Top secret}
          - {id: closed, path: /closed, allow: [boss]}
          - {id: broken, path: /broken, allow: [boss]}
          - {id: odd, path: /odd, allow: [boss]}
          - {id: busy, path: /busy, allow: [boss]}
          - {id: drafted, path: /payroll, allow: [boss], skip: [clerk, anonymous], draft: true}
    """)
    golden.run("api --config profile.yaml --run-dir run", app.env)
    golden.assert_equals("access")


def test_failed_expectations_and_the_secrets_in_them(golden, app, server, other_server):
    users = [{"name": "ann", "password": "hunter2", "otp": 123456}, {"name": "bob", "password": "swordfish"}]
    server.on("GET /api/users", Reply(200, {"users": users}, {"x-api-key": "key-0123456789"}))
    app.profile(
        """
        api_probes:
          - {id: status, role: boss, path: /users, expect: {status: 201}}
          - {id: length, role: boss, path: /users, expect: {json: {$.users: {length: 3}}}}
          - {id: each, role: boss, path: /users, expect: {json: {$.users: {each: {$.name: {not: bob}}}}}}
          - {id: named, role: boss, path: /users, expect: {json: {"$.users[0].password": other}}}
          - {id: number, role: boss, path: /users, expect: {json: {"$.users[0].otp": 654321}}}
          - {id: wildcard, role: boss, path: /users, expect: {json: {"$.users[1].*": {length: 9}}}}
          - {id: header, role: boss, path: /users, expect: {headers: {x-api-key: other}}}
          - {id: assert, role: boss, path: /users, expect: {assert: ['json.users[1].password == json.users[1].name']}}
          - {id: capture, role: boss, path: /users, capture: {id: $.id}}
          - {id: unset, role: boss, path: "/users/${env:NOT_SET}"}
          - {id: elsewhere, role: boss, path: "${elsewhere}/users"}
          - {id: known, role: boss, path: /gone}
          - {id: mended, role: boss, path: /users}
        known:
          - {check: known, reason: ticket 12}
          - {check: mended, reason: ticket 13}
    """.replace("${elsewhere}", other_server.url)
    )
    golden.run("api --config profile.yaml --run-dir run", app.env)
    golden.assert_equals("expectations")


def test_a_wrong_password(golden, app):
    app.profile("access: [{id: me, path: /me, allow: [boss, clerk]}]")
    golden.run("api --config profile.yaml --run-dir run", app.env | {"BOSS_PASSWORD": "not-the-password"})
    golden.assert_equals("wrong-password")


def test_a_write_from_its_plan_through_its_approval_to_its_audit(golden, app, server):
    serve_crates(server)
    app.profile(CRATE)
    app.workflow(WRITES)
    for command in (
        "validate --workflow workflow.yaml",
        "plan --workflow workflow.yaml",
        RUN,
        "resume --run-dir run --approve fixture-write",
        "audit --run-dir run",
        "diff run run",
    ):
        golden.run(command, app.env)
    golden.assert_equals("approval")


def test_test_data_that_is_left_and_then_removed(golden, app, server):
    serve_crates(server)
    server.on("DELETE /api/crates/.*", 500)
    app.profile(CRATE)
    app.workflow(WRITES)
    golden.run(f"{RUN} --approve fixture-write", app.env)
    golden.run("cleanup --run-dir run", app.env)
    serve_crates(server)
    golden.run("cleanup --run-dir run --approve fixture-write", app.env)
    golden.assert_equals("residue")


def test_a_write_in_doubt(golden, app, server):
    server.on("POST /api/mail", 500)
    app.profile("""
        scenarios:
          - id: mail
            role: boss
            steps: [{id: send, method: POST, path: /mail, risk: external-send, expect: {status: 500}}]
    """)
    app.workflow({"id": "sends", "harness": "scenarios", "risk": "external-send", "approval": "send"})
    golden.run(f"{RUN} --approve send", app.env)
    golden.run("resume --run-dir run --approve send --resolve mail/send=maybe", app.env)
    golden.run("resume --run-dir run --approve send --resolve mail/send=done", app.env)
    golden.assert_equals("in-doubt")
