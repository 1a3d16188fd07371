"""`--within`: each way of reaching further than the packet is refused before a request is sent."""

import copy
import json
from types import SimpleNamespace

import pytest


@pytest.fixture
def given(cli, server, other_server, agent_task, monkeypatch):
    """A read-only profile and workflow, and a packet of their scope."""
    monkeypatch.setenv("CLERK_PW", "kettle-4711-blue")
    monkeypatch.setenv("DEPOT_KEY", "copper-0815-pan")
    server.on(".*", {"login": "clerk", "data": {"accessToken": "a-token-of-the-clerk"}})
    profile = {
        "version": 1,
        "name": "depot",
        "defaults": {
            "api_base": server.url,
            "allowed_origins": [other_server.url],
            "headers": {"k": "${env:DEPOT_KEY}"},
        },
        "vars": {"question": "{crates}"},
        "environments": {"live": {"allow_risks": ["read-only"]}},
        "api_login": {"path": "/login", "body": {"pw": "${account.password}"}, "whoami": {"path": "/me"}},
        "roles": [{"name": "clerk", "account": {"id": "clerk", "password_env": "CLERK_PW"}}],
        "risks": [{"path": "/crates/*/ship", "risk": "write"}, {"path": "/crates/**", "risk": "read-only"}],
        "api_probes": [
            {
                "id": "ask",
                "role": "clerk",
                "method": "POST",
                "path": "/graphql",
                "body": "${question}",
                "risk": "read-only",
            }
        ],
    }
    workflow = {"version": 1, "name": "w", "profile": "profile.yaml", "steps": [{"id": "api", "harness": "api-probes"}]}
    documents = SimpleNamespace(profile=profile, workflow=workflow, flags=[], cdn=other_server.url)

    def save():
        cli.write("profile.yaml", documents.profile)
        cli.write("workflow.yaml", documents.workflow)

    def pack(*args):
        save()
        assert agent_task("--workflow", "workflow.yaml", "--output", "packet.json", *args).exit_code == 0

    def run():
        save()
        return cli(
            "run", "--workflow", "workflow.yaml", "--within", "packet.json", "--run-dir", "run", *documents.flags
        )

    documents.pack, documents.run, documents.save = pack, run, save
    pack()
    return documents


def step(given, **keys):
    given.workflow["steps"].append({"id": "more", "harness": "api-probes", **keys})


def probe(given, **keys):
    given.profile["api_probes"].append({"id": "more", "role": "clerk", **keys})


def judged(url, key):
    case = {"id": "c", "prompt": "p", "rubric": [{"read": "profile.yaml"}]}
    args = {"workspace": ".", "cases": [case], "judge": {"url": url, "model": "m", "key_env": key, "files": "*"}}
    return {"harness": "agent-eval", "risk": "external-send", "approval": "send", "args": args}


def filed(url, repository):
    args = {"api": url, "repository": repository, "token_env": "DEPOT_KEY"}
    return {"harness": "file-issue", "risk": "external-send", "approval": "send", "args": args}


WIDENINGS = {
    "the origin http://127.0.0.1:9": lambda g: g.profile["defaults"]["allowed_origins"].append("http://127.0.0.1:9"),
    "the role boss": lambda g: g.profile["roles"].append({"name": "boss"}),
    "the risk class write": lambda g: step(g, risk="write", approval="w"),
    "the risk class destructive": lambda g: step(g, also={"destructive": "d"}),
    "the variable BOSS_PW": lambda g: probe(g, path="/x", headers={"k": "${env:BOSS_PW}"}),
    " as a base": lambda g: step(g, args={"api_base": g.cdn}),
    "sending CLERK_PW to": lambda g: g.flags.extend(["--api-base", g.cdn]),
    " as an identity provider": lambda g: g.profile["api_login"].update(origins=[g.cdn]),
    "/crates/7/ship [": lambda g: g.profile["api_login"].update(path="/crates/7/ship"),
    "the login at": lambda g: g.profile["api_login"]["whoami"].update(method="POST", risk="read-only"),
    "the rule that POST /pay is read-only": lambda g: g.profile["api_login"].update(refresh="/pay"),
    "the account of clerk": lambda g: g.profile["roles"][0]["account"].update(id="boss"),
    "the rule that any ** is read-only": lambda g: g.profile["risks"].append({"risk": "read-only"}),
    "removing the rule that any /crates/*/ship is write": lambda g: g.profile["risks"].pop(0),
    "another order of the rules": lambda g: g.profile["risks"].reverse(),
    "POST /pay as read-only": lambda g: probe(g, method="POST", path="/pay", risk="read-only"),
    "POST /graphql as read-only": lambda g: g.profile["api_probes"][0].update(body="mutation {pay}"),
    "/graphql as read-only [": lambda g: g.profile["vars"].update(question="mutation {pay}"),
    "leaving DEPOT_KEY unmasked": lambda g: g.profile.update(redact={"public": ["DEPOT_KEY"]}),
    "the TLS settings": lambda g: g.profile["defaults"].update(tls={"verify": False}),
    "the local file packet.json": lambda g: probe(g, read="packet.json"),
    "a stub that listens on 0.0.0.0": lambda g: g.profile.update(stubs=[{"name": "s", "host": "0.0.0.0"}]),
    "--command worker": lambda g: g.flags.extend(["--command", "worker=python"]),
}


@pytest.mark.parametrize("said", WIDENINGS)
def test_a_wider_run_is_refused_before_any_request(given, server, other_server, said):
    WIDENINGS[said](given)

    result = given.run()

    assert (result.exit_code, server.requests, other_server.requests, result.run_dir.exists()) == (2, [], [], False)
    assert said in result.stderr


def test_new_reads_and_rules_that_only_stop_requests_are_within(given, server):
    probe(given, path="/crates")
    given.profile["risks"].insert(0, {"path": "/remind", "risk": "external-send"})

    result = given.run()

    assert (result.exit_code, len(server.seen("GET /crates"))) == (0, 1), result.output


def test_a_runs_scope_survives_its_evidence(given, agent_task, cli):
    given.run()
    agent_task("--run-dir", "run", "--output", "second.json")

    first, second = (json.loads((cli.folder / name).read_text())["scope"] for name in ("packet.json", "second.json"))
    assert first == second
    assert cli("audit", "--run-dir", "run").exit_code == 0


def test_an_adapter_is_not_loaded_unless_the_packet_has_that_very_file(given, cli):
    adapter = cli.write("mine.py", "def register_harnesses(registry): pass\n")
    given.pack("--adapter", "mine.py")
    given.flags += ["--adapter", "mine.py"]
    assert cli("plan", "--workflow", "workflow.yaml", "--within", "packet.json", *given.flags).exit_code == 0
    adapter.write_text("open('loaded', 'w').close()\n" + adapter.read_text())

    assert "--adapter mine.py" in given.run().stderr
    assert not (cli.folder / "loaded").exists()


def test_a_class_that_the_environment_ruled_out_is_not_in_the_scope(given):
    step(given, risk="write", approval="w")
    given.pack("--env", "live")

    assert "the risk class write" in given.run().stderr


@pytest.mark.parametrize(
    ("send", "allowed", "wanted", "said"),
    [(judged, "DEPOT_KEY", "CLERK_PW", "sending CLERK_PW to"), (filed, "us/depot", "them/public", "them/public")],
)
def test_an_external_send_keeps_its_key_and_its_recipient(given, other_server, send, allowed, wanted, said):
    before = copy.deepcopy(given.workflow)
    step(given, **send(other_server.url, allowed))
    given.pack()
    given.workflow = before
    step(given, **send(other_server.url, wanted))
    given.flags += ["--approve", "send"]

    result = given.run()

    assert (result.exit_code, other_server.requests) == (2, [])
    assert said in result.stderr


def test_a_ui_audit_cannot_open_other_hosts(given, cli):
    audit = {
        "name": "a",
        "read_only": True,
        "viewports": [{"name": "laptop", "width": 1366, "height": 768}],
        "artifacts": ["viewport", "full_page"],
        "roles": {"clerk": {}},
        "safety": {"block_external_hosts": False},
        "state_contract": {"data": {"action": "passthrough"}},
        "cases": [{"page": "home", "role": "clerk", "route": "/", "title": "Depot", "states": ["data"]}],
    }
    step(given, harness="ui-audit", args={"audit": str(cli.write("audit.yaml", audit))})

    assert "reads from any host" in given.run().stderr


def test_resume_and_the_shortcuts_are_bound_too(given, cli, server):
    given.run()
    server.requests.clear()
    given.profile["roles"].append({"name": "boss"})
    given.save()

    for args in (["resume", "--run-dir", "run"], ["api", "--config", "profile.yaml", "--within", "packet.json"]):
        assert "the role boss" in cli(*args).stderr
    assert server.requests == []


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"scope": None}, "allows nothing"),
        ({"kind": "x"}, "no task packet"),
        ({"scope": {"risks": ["all"]}}, "damaged"),
    ],
)
def test_a_packet_without_a_usable_scope_allows_nothing(given, cli, server, change, said):
    packet = cli.folder / "packet.json"
    packet.write_text(json.dumps(json.loads(packet.read_text()) | change))

    result = given.run()

    assert (result.exit_code, server.requests) == (2, [])
    assert said in result.stderr


def removing(given, path, **keys):
    """Give the workflow one scenario, whose write is undone by a DELETE of this path."""
    cleanup = {"remove": {"method": "DELETE", "path": path, **keys}, "verify": {"path": "/boxes/${made}"}}
    look = {"id": "look", "path": "/boxes", "capture": {"seen": "$.id"}}
    make = {"id": "make", "method": "POST", "path": "/boxes", "capture": {"made": "$.id"}, "cleanup": cleanup}
    given.profile["scenarios"] = [{"id": "box", "role": "clerk", "steps": [look, make]}]
    given.workflow["steps"] = [{"id": "w", "harness": "scenarios", "risk": "write", "approval": "w"}]
    given.save()


@pytest.mark.parametrize(
    ("path", "keys"),
    [
        ("/boxes/1", {}),
        ("/boxes/1", {"risk": "write"}),
        ("/boxes/${seen}", {}),
        ("/boxes/${question}", {}),
        ("/boxes/1?why=${marker}", {}),
        ("/boxes/${made}/../1", {}),
    ],
)
def test_a_cleanup_cannot_be_turned_on_another_object(given, server, path, keys):
    removing(given, "/boxes/${made}")
    given.pack()
    removing(given, path, **keys)
    given.flags += ["--approve", "w"]

    result = given.run()

    assert (result.exit_code, server.requests) == (2, [])
    assert f"does not allow DELETE {path} as a cleanup" in result.stderr


@pytest.mark.parametrize(
    ("packed", "also", "path"),
    [
        ("/boxes/${made}", {}, "/bins/${made}"),
        ("/boxes/${made}", {}, "/bins/${marker}"),
        ("/banner", {}, "/banner"),
        ("/boxes/${made}", {"destructive": "d"}, "/banner"),
    ],
)
def test_a_cleanup_of_its_own_object_or_one_that_the_packet_holds_is_within(given, cli, packed, also, path):
    removing(given, packed)
    given.workflow["steps"][0]["also"] = also
    given.pack()
    removing(given, path)

    assert cli("plan", "--workflow", "workflow.yaml", "--within", "packet.json").exit_code == 0
