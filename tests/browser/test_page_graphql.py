"""GraphQL from a page: on every channel only queries go out, and a refusal with status 200 is a refusal."""

import base64

import pytest
from support.browsing import page, probes, profile, run_steps, verdict
from support.server import Reply
from support.sockets import SocketServer

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("small_window")]

ASK = """const ask = (query, path = '/graphql') => fetch(path, {method: 'POST', body: JSON.stringify({query})})
  .then((answer) => answer.json());"""
CHANNELS = {
    "fetch": "ask(query)",
    "get": "fetch('/graphql?' + new URLSearchParams({query}))",
    "blob": "fetch('/graphql?query={a}', {method: 'POST', body: new Blob([JSON.stringify({query})])})",
    "beacon": "navigator.sendBeacon('/graphql', new Blob([JSON.stringify({query})], {type: 'text/plain'}))",
    "form": "document.forms[0].query.value = query; document.forms[0].submit()",
    "multipart": "const body = new FormData(); body.set('operations', JSON.stringify({query}));"
    "fetch('/graphql', {method: 'POST', body})",
}
FORM = "<h1>Mail</h1><form method=post action=/graphql target=f><input name=query></form><iframe name=f></iframe>"


def errors(code):
    return {"data": None, "errors": [{"message": "no", "extensions": {"code": code}}]}


def test_on_every_channel_a_query_goes_out_and_a_mutation_does_not(cli, server):
    def sending(kind):
        calls = (f"{{ const query = '{kind} {{{name}}}'; {send} }}" for name, send in CHANNELS.items())
        return page(FORM, ASK + "".join(calls))

    def over_a_socket(kind):
        frame = f"JSON.stringify({{type: 'subscribe', id: '1', payload: {{query: '{kind} {{live}}'}}}})"
        socket = f"new WebSocket('{sockets.url.replace('http', 'ws')}/{kind}?token=1')"
        return page("<h1>Live</h1><p>Mail</p>", f"const s = {socket}; s.onopen = () => s.send({frame})")

    sockets = SocketServer()
    server.on("(GET|POST) /graphql", {"data": {"a": 1}})
    server.on("GET /send/(.*)", lambda request: sending(request.groups[0]))
    server.on("GET /live/(.*)", lambda request: over_a_socket(request.groups[0]))
    server.on("GET /undeclared", page("<h1>Mail</h1>", ASK + "ask('{mail}', '/other')"))
    checks = probes(
        queries={"route": "/send/query", "expect": {"requests": [{"operation": name} for name in CHANNELS]}},
        mutations={"route": "/send/mutation"},
        subscribes={"route": "/live/subscription", "expect": {"requests": [{"method": "WS", "operation": "live"}]}},
        frame={"route": "/live/mutation"},
        undeclared={"route": "/undeclared"},
    )
    endpoints = [{"path": "/graphql", "base": "web"}, "/subscription", "/mutation"]

    with sockets:
        document = profile(server, {"api_base": sockets.url}, graphql=endpoints, browser_probes=checks)
        result = run_steps(cli, document)

    assert [result.status(each["id"]) for each in checks] == ["PASS", "BLOCKED", "PASS", "BLOCKED", "BLOCKED"]
    assert [each for each in server.seen(".* /graphql") if b"mutation" in each.target.encode() + each.body] == []
    assert sockets.written == ["/subscription?token=1"]
    advised = " ".join([verdict(result, "mutations")[1], *result.row("mutations")["notes"]])
    assert [name for name in CHANNELS if f"operation: {name}, drop: true" not in advised] == []
    assert verdict(result, "undeclared")[1].endswith('`graphql: [{path: "/other", base: web}]`')


def test_a_page_behind_a_gate_is_judged_by_what_its_graphql_answers_say(cli, server):
    gate = "Basic " + base64.b64encode(b"stage:gate-password").decode()
    answers = {"boss": {"data": {"pay": "Ida Quill"}}, "clerk": errors("FORBIDDEN"), "crash": errors("INTERNAL")}
    script = """const ask = (query) => fetch('/graphql', {method: 'POST', body: JSON.stringify({query}),
      headers: {authorization: 'Bearer of-the-page'}}).then((answer) => answer.json());
    ask('{pay}').then(({data}) => data && (main.innerHTML = `<h1>Pay</h1><p>${data.pay}</p><button>Delete</button>`));
    main.onclick = () => ask('mutation Remove {gone: deletePay}').then(({data}) => main.append(data.gone))"""
    shown = page("<nav><a href=/pay>Pay</a></nav><main id=main><input type=checkbox></main>", script)
    server.on("GET /pay", lambda request: shown if request.headers.get("authorization") == gate else Reply(401))
    server.on("POST /graphql", lambda request: answers[request.headers["x-user"]])
    deleting = {
        "route": "/pay",
        "mock": [{"operation": "deletePay", "body": {"data": {"gone": "Deleted"}}}],
        "do": [{"click": "button"}],
        "expect": {"text": {"contains": "Deleted"}, "requests": [{"operation": "deletePay"}]},
    }
    document = profile(
        server,
        {"basic_auth": {"id": "stage", "password_env": "GATE"}},
        roles=[{"name": name, "headers": {"X-User": name}} for name in answers],
        graphql=["/graphql"],
        access=[{"id": "pay", "route": "/pay", "allow": ["boss"], "proof": "Ida Quill"}],
        browser_probes=probes("boss", deletes=deleting) + probes("clerk", opens={"route": "/pay"}),
    )

    result = run_steps(
        cli, document, {"harness": "access"}, {"harness": "browser-probes"}, env={"GATE": "gate-password"}
    )

    assert [result.status("pay", role) for role in answers] == ["PASS", "PASS", "REVIEW"]
    assert (result.status("deletes"), "data was refused" in verdict(result, "opens")[1]) == ("PASS", True)
    assert {each.json["query"] for each in server.seen("POST /graphql")} == {"{pay}"}
    assert {each.headers["authorization"] for each in server.seen("POST /graphql")} == {"Bearer of-the-page"}
    assert gate[6:] not in result.everything
