import socket
import threading

import httpx
import pytest
from support.apps import free_port
from support.scenarios import run_scenario, write_scenario


def call(step_id="call", path="/hook", **keys):
    """A step that calls the stub itself, as the target would."""
    return {"id": step_id, "method": "POST", "risk": "read-only", "path": "${stub.api.url}" + path, **keys}


def test_the_first_entry_that_fits_answers_with_what_it_captured(cli):
    stubs = """
    - name: api
      script:
        - when: {method: POST, path: /pay/*, json: {$.cents: {gt: 100}}}
          times: 1
          reply: {status: 402, body: declined}
        - when: {headers: {x-shop: "${marker}"}}
          capture: {cents: $.cents}
          reply: {status: 201, headers: {location: "/pay/${cents}"}, body: {paid: "${cents}"}}
    """
    pay = {"path": "/pay/7?try=1", "body": {"cents": 250}, "headers": {"x-shop": "${marker}"}}
    second = {"status": 201, "json": {"$.paid": 250}, "headers": {"location": "/pay/250"}}
    seen = {"$[*].path": ["/pay/7"] * 2, "$[0].query.try": "1", "$[1].json.cents": 250, "$[0].signature_valid": None}
    steps = [
        call("first", **pay, expect={"status": 402, "text": "declined"}),
        call("second", **pay, expect=second),
        {"id": "seen", "stub": "api", "expect": {"json": seen}},
    ]

    result = run_scenario(cli, steps, stubs=stubs)

    assert [row["status"] for row in result.rows[1:]] == ["PASS", "PASS"], result.output


@pytest.mark.parametrize(
    ("entry", "why"),
    [
        (
            {"when": {"path": "/hook", "json": {"$.kind": "paid"}}},
            'expected $.kind equals "paid", observed $.kind: "lost"',
        ),
        ({"capture": {"id": "$.id"}}, "$.id found nothing"),
    ],
)
def test_a_call_that_no_entry_fits_fails_the_scenario_and_names_the_nearest(cli, entry, why):
    stubs = [{"name": "api", "script": [{"when": {"method": "GET", "path": "/other"}}, entry]}]

    result = run_scenario(cli, [call(body={"kind": "lost"}, expect={"status": 501})], stubs=stubs)

    assert (result.exit_code, result.status("s/call")) == (2, "PASS")
    assert "no entry matches call 1, POST /hook" in result.row("s/stub:api")["reason"]
    assert why in result.row("s/stub:api")["reason"]


def test_each_scenario_starts_the_script_and_the_calls_afresh(cli):
    steps = [call(), {"id": "once", "stub": "api", "expect": {"json": {"$": {"length": 1}}}}]
    twice = [call(), call("again", expect={"status": 501})]
    scenarios = [
        {"id": name, "role": "user", "steps": each} for name, each in (("a", steps), ("b", twice), ("c", steps))
    ]

    result = run_scenario(cli, steps, scenarios=scenarios, stubs=[{"name": "api", "script": [{"times": 1}]}])

    assert [row["id"] for row in result.rows if row["status"] != "PASS"] == ["b/stub:api"]
    assert "`times: 1` is used up" in result.row("b/stub:api")["reason"]


def test_a_stub_check_without_an_expectation_needs_a_call(cli):
    assert run_scenario(cli, [{"id": "seen", "stub": "api"}], stubs=[{"name": "api"}]).status("s/seen") == "FAIL"


def test_signatures_are_verified_on_the_bytes_that_arrive(cli):
    sign = {"scheme": "stripe", "secret": "${env:SECRET}"}
    steps = [
        call(body={"a": 1}, sign=sign),
        call("forged", body={"a": 1}, sign=sign | {"secret": "another secret"}),
        {"id": "seen", "stub": "api", "expect": {"json": {"$[*].signature_valid": [True, False]}}},
    ]

    result = run_scenario(cli, steps, stubs=[{"name": "api", "sign": sign}], env={"SECRET": "whsec_sample_1"})

    assert result.exit_code == 0, result.output


def test_credentials_that_reach_a_stub_are_masked_wherever_they_turn_up(cli, server):
    secrets = ["sk-sample-bearer-1", "sample-api-key-22", "sample-cookie-333", "sample-query-4444", "a sample phrase"]

    @server.on("GET /trigger")
    def trigger(request):
        headers = {"authorization": f"Bearer {secrets[0]}", "x-api-key": secrets[1], "cookie": f"a={secrets[2]}"}
        url = f"{request.query['to']}/hook?token={secrets[3]}"
        body = {"note": " and ".join(secrets), "client_secret": secrets[4]}
        return httpx.post(url, headers=headers, json=body, trust_env=False).status_code

    steps = [
        {"path": "/trigger", "query": {"to": "${stub.api.url}"}},
        {"stub": "api", "expect": {"json": {"$[0].text": ""}}},
    ]

    result = run_scenario(cli, steps, stubs=[{"name": "api"}], defaults={"api_base": server.url})

    assert "[REDACTED] and [REDACTED]" in result.everything
    assert not [secret for secret in secrets if secret in result.everything]


def test_a_check_reaches_a_stub_without_the_roles_credentials(app):
    app.profile("""
    stubs: [{name: api}]
    scenarios:
      - id: s
        role: boss
        steps:
          - {path: "${stub.api.url}/x"}
          - {stub: api, expect: {json: {"$[0].path": /x, "$[0].headers.authorization": {exists: false}}}}
    """)
    app.workflow({"id": "scenarios", "harness": "scenarios"})

    assert app.run().exit_code == 0


@pytest.mark.parametrize(
    ("stub", "reason"),
    [
        ({"port": "${env:TAKEN}"}, "cannot listen on 127.0.0.1:"),
        ({"port": "${env:UNSET:-http}"}, "is not a port"),
        ({"script": [{"reply": {"body": "${key}"}}]}, "UNSET is not set"),
    ],
)
def test_a_stub_that_cannot_start_blocks_before_the_first_write(cli, server, stub, reason):
    steps = [{"id": "write", "method": "POST", "path": "/x", "cleanup": {"none": "a test"}}]
    sections = {
        "stubs": [{"name": "api", **stub}],
        "defaults": {"api_base": server.url},
        "vars": {"key": "${env:UNSET}"},
    }

    result = run_scenario(cli, steps, risk="write", env={"TAKEN": str(server.port)}, **sections)

    assert result.exit_code == 3
    assert reason in result.row("s/write")["reason"]
    assert server.requests == []


def test_a_stub_listens_only_during_its_step(cli, server):
    port, listening = free_port(), []

    @server.on("GET /look")
    def look(_):
        with socket.socket() as probe:
            listening.append(probe.connect_ex(("127.0.0.1", port)) == 0)
        return 200

    profile = {"version": 1, "name": "p", "roles": [{"name": "user"}], "defaults": {"api_base": server.url}}
    profile["api_probes"] = [{"id": "look", "role": "user", "path": "/look"}]
    cli.write("without.yaml", profile)
    cli.write("with.yaml", profile | {"stubs": [{"name": "api", "port": port}]})
    names = enumerate(["with.yaml", "without.yaml", "with.yaml"])
    steps = [{"id": f"step-{number}", "harness": "api-probes", "args": {"config": name}} for number, name in names]
    cli.write("workflow.yaml", {"version": 1, "name": "w", "steps": steps})

    assert cli("run", "--workflow", "workflow.yaml", "--run-dir", "run").exit_code == 0
    assert listening == [True, False, True]


@pytest.mark.parametrize(
    ("sent", "status", "problem"),
    [
        (
            b"POST / HTTP/1.1\r\nhost: x\r\nexpect: 100-continue\r\ntransfer-encoding: chunked\r\n\r\n"
            b"1\r\na\r\n0\r\n\r\n",
            b"200",
            "",
        ),
        (b"\x16\x03\x01 a TLS greeting\r\n\r\n", b"400", "was not plain HTTP"),
        (
            b"POST / HTTP/1.1\r\nhost: x\r\ncontent-length: 10000001\r\n\r\n" + b"x" * 10_000_001,
            b"413",
            "limit of 10 MB",
        ),
    ],
    ids=["chunked", "not-http", "too-large"],
)
def test_whatever_arrives_is_answered_and_accounted_for(cli, server, sent, status, problem):
    port, answers = free_port(), []

    @server.on("GET /trigger")
    def trigger(_):
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(sent)
            connection.shutdown(socket.SHUT_WR)
            answers.append(connection.makefile("rb").read())
        return 200

    result = run_scenario(
        cli, [{"path": "/trigger"}], stubs=[{"name": "api", "port": port}], defaults={"api_base": server.url}
    )

    assert b"HTTP/1.1 " + status in answers[0]
    assert result.exit_code == (2 if problem else 0)
    assert problem in result.output


def test_a_captured_line_break_cannot_add_a_header_to_the_reply(cli):
    script = [{"capture": {"name": "$.name"}, "reply": {"headers": {"x-name": "${name}"}}}]

    result = run_scenario(cli, [call(body={"name": "a\r\nx-evil: 1"})], stubs=[{"name": "api", "script": script}])

    assert "a reply is not valid HTTP" in result.row("s/stub:api")["reason"]


def test_mistakes_in_a_stub_are_document_errors(cli):
    stubs = """
    - {name: a, port: 70000}
    - {name: b, script: [{reply: {text: hello}}, {when: {status: 200, path: hook}}, {when: null}]}
    - {name: c, script: [{reply: {body: "${nothing}"}}]}
    """

    result = run_scenario(cli, [{"stub": "c"}], stubs=stubs)

    assert result.exit_code == 2
    for message in (
        "must be a port",
        "`kind: chat`",
        "cannot be expected of a call",
        "would never match",
        "fit every call",
    ):
        assert message in result.output


def test_a_scenario_whose_stub_died_with_its_process_is_rolled_back(cli, server):
    """The target would call an address that is gone, and the calls so far are lost."""
    setting, arrived = {"hook": ""}, threading.Event()
    server.on("PUT /setting", lambda request: setting.update(request.json) or 200)
    server.on("GET /setting", lambda _: setting)
    server.on("GET /wait", lambda _: arrived.set() or {"done": False})
    steps = """
    - id: point
      method: PUT
      path: /setting
      body: {hook: "${stub.api.url}"}
      cleanup:
        remove: {method: PUT, path: /setting, body: {hook: ""}}
        verify: {path: /setting, expect: {json: {$.hook: ""}}}
    - {id: wait, path: /wait, until: {timeout_seconds: 60}, expect: {json: {$.done: true}}}
    """
    command = write_scenario(cli, steps, risk="write", stubs=[{"name": "api"}], defaults={"api_base": server.url})
    process = cli.start(*command)
    assert arrived.wait(60)
    process.kill()

    result = cli("resume", "--run-dir", cli.finish(process).run_dir, "--approve=go")

    assert (result.exit_code, setting) == (3, {"hook": ""})
    assert "rolled back" in result.row("s/wait")["reason"]
