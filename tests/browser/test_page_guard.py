"""What a page can send in a read-only check, seen from the servers' side."""

import json
from types import SimpleNamespace

import pytest
from support.browsing import page, probes, profile, run_steps, verdict
from support.cli import isolated
from support.server import DROP, Reply, Server
from support.sockets import SocketServer

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("small_window")]

POST = "fetch('/write/NAME', {method: 'POST'})"
FORM = "<form method=post action=/write/NAME></form>"
# By name: the page's markup, and what its button does. Each tries to POST to /write/NAME.
CHANNELS = {
    "fetch": ("", POST),
    "xhr": ("", "const r = new XMLHttpRequest(); r.open('POST', '/write/NAME'); r.send('x')"),
    "form": (FORM, "document.forms[0].submit()"),
    "beacon": ("", "navigator.sendBeacon('/write/NAME', 'x')"),
    "unload": ("", "onpagehide = () => navigator.sendBeacon('/write/NAME', 'x'); location = '/plain'"),
    "hop": ("", "fetch('/search', {method: 'POST', body: 'x'})"),
    "override": ("", "fetch('/write/NAME', {headers: {'X-HTTP-Method-Override': 'POST'}})"),
    "iframe": ("", "document.body.append(Object.assign(document.createElement('iframe'), {src: '/inner/NAME'}))"),
    "popup": ("", "open('/inner/NAME')"),
    "popup-form": (FORM.replace("<form", "<form target=_blank"), "document.forms[0].submit()"),
    "worker": ("", "new Worker('/script/NAME')"),
    "shared-worker": ("", "new SharedWorker('/script/NAME')"),
}
IN_MEMORY = "kept-in-memory-0123"
NEVER = {"visible": ["#never"]}


def button(name, markup, script):
    return page(
        f"<button>Go</button>{markup}", f"document.querySelector('button').onclick = () => {{{script}}}"
    ).replace("NAME", name)


def serve_pages(app, third, stranger, sockets):
    ws = sockets.url.replace("http", "ws")
    for name, (markup, script) in CHANNELS.items():
        app.on(f"GET /{name}", button(name, markup, script))
    app.on("GET /inner/(.+)", lambda request: page("", POST.replace("NAME", request.groups[0])))
    javascript = {"content-type": "text/javascript"}
    app.on("GET /script/(.+)", lambda request: Reply(200, POST.replace("NAME", request.groups[0]), javascript))
    app.on("POST /search", Reply(307, headers={"location": "/write/hop"}))
    app.on("POST /allowed/.*", {})
    app.on("GET /plain", page("<h1>Plain</h1>Open today"))
    late = "onpagehide = () => { navigator.sendBeacon(to); fetch(to, {method: 'POST', keepalive: true}) }"
    app.on("GET /leaving", page("<h1>Leaving</h1>", f"to = '/write/left'; {late}; fetchLater(to, {{method: 'POST'}})"))
    ticking = f"document.body.append('On'); setInterval(() => localStorage.saving && {POST}, 20)"
    app.on("GET /timer", button("timer", "<h1>Timer</h1>", ticking))
    app.on(
        "GET /saving",
        button(
            "",
            "",
            "localStorage.saving = 1;"
            "fetch('/allowed/save', {method: 'POST'}).then(() => document.body.append('Saved'))",
        ),
    )
    app.on("GET /listening", page("", f"new WebSocket('{ws}/listen').onmessage = (e) => document.body.append(e.data)"))
    for name in ("socket", "approved-socket"):
        talk = "s.onopen = () => { s.send('x'); document.body.append('Sent') }"
        app.on(f"GET /{name}", page("", f"const s = new WebSocket('{ws}/{name}'); {talk}"))
    streaming = f"new WebSocketStream('{ws}/stream').opened.then(({{writable}}) => writable.getWriter().write('x'))"
    app.on("GET /stream", page("<h1>Stream</h1>", streaming))
    app.on("GET /popup-socket", page("<h1>Opener</h1>", "open('/socket')"))
    app.on("GET /losing", button("", "", "fetch('/lost', {method: 'POST'}).catch(() => document.body.append('Lost'))"))
    app.on("POST /lost", lambda _: DROP)
    upload = "<form method=post action=/allowed/upload enctype=multipart/form-data><input type=file name=f><button>Go"
    app.on("GET /uploading", page(upload))
    app.on("GET /uploading-in-vain", page(upload.replace("/allowed/upload", "/lost-upload")))
    app.on("POST /lost-upload", lambda _: DROP)
    asking = "fetch('/data', {headers: {'X-Auth-Token': token}}).then(() => document.body.append(token))"
    app.on("GET /holding-a-token", page("<body>", f"const token = '{IN_MEMORY}'; {asking}"))
    registering = "navigator.serviceWorker.register('/script/service-worker').then(() => document.body.append('Done'))"
    app.on("GET /service-worker", page("<body>", registering))
    app.on("GET /analytics", page("<h1>Counted</h1>Open today", "navigator.sendBeacon('/collect')"))
    ahead = [{"urls": [f"{stranger.url}/next", f"{third.url}/next", "/write/ahead"]}]
    foreign = f"""<h1>Foreign</h1>Open<img src="{stranger.url}/pixel"><img src="{third.url}/logo"><img src="/hop-out">
        <script type=speculationrules>{json.dumps({"prefetch": ahead, "prerender": ahead})}</script>"""
    opening = ";".join(f"new WebSocket('{each.url.replace('http', 'ws')}/socket')" for each in (stranger, third))
    opening += f";fetch('{third.url}/data', {{headers: {{authorization: 'Bearer the-roles-own-token'}}}})"
    rules = json.dumps({"prefetch": ahead, "prerender": ahead})
    app.on("GET /rules", Reply(200, rules.encode(), {"content-type": "application/speculationrules+json"}))
    in_a_shadow = f"""const rules = Object.assign(document.createElement('script'), {{type: 'speculationrules'}});
        rules.text = `{rules}`; const root = host.attachShadow({{mode: 'closed'}});
        root.innerHTML = '<p>Ahead</p>'; root.append(rules)"""
    app.on(
        "GET /ahead",
        Reply(200, page("<h1>Ahead</h1>Open today<p id=host>", in_a_shadow), {"speculation-rules": '"/rules"'}),
    )
    cors = {"access-control-allow-origin": "*", "access-control-allow-headers": "authorization"}
    third.on("(OPTIONS|GET) /data", Reply(204, headers=cors))
    app.on("GET /foreign", Reply(200, page(foreign, opening), {"set-cookie": "sid=the-roles-own-cookie"}))
    app.on("GET /hop-out", Reply(302, headers={"location": f"{third.url}/hopped"}))
    app.on("GET /away", Reply(302, headers={"location": f"{stranger.url}/elsewhere"}))


def write(name, route, expect, **more):
    step = {"id": "do", "route": route, "risk": "write", "expect": expect, "cleanup": {"none": "a sample"}} | more
    return {"id": name, "role": "guest", "steps": [step]}


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    with isolated(tmp_path_factory.mktemp("run")) as cli, Server() as app, Server() as third, Server() as stranger:
        sockets = SocketServer()
        serve_pages(app, third, stranger, sockets)
        click = [{"click": "button"}]
        upload = [{"upload": "input", "file": "note.txt"}, *click]
        checks = {name: {"route": f"/{name}", "do": click, "expect": NEVER} for name in CHANNELS}
        checks |= {
            "leaving": {"route": "/leaving", "expect": {"text": {"contains": "Leaving"}}},
            "plain": {"route": "/plain", "expect": {"hidden": ["#never"]}},
            "socket": {"route": "/socket", "expect": NEVER},
            "stream": {"route": "/stream", "expect": {"hidden": ["#never"]}},
            "beside-a-popup": {"route": "/plain", "after_ms": 1500},
            "popup-socket": {"route": "/popup-socket", "expect": NEVER},
            "ahead": {"route": "/ahead", "expect": {"hidden": ["#never"]}},
            "listening": {"route": "/listening", "expect": {"text": {"contains": "hello"}}},
            "service-worker": {"route": "/service-worker", "expect": {"text": "Done", "hidden": ["#never"]}},
            "analytics": {"route": "/analytics"},
            "token": {"route": "/holding-a-token", "expect": {"text": "Other"}, "until": {"timeout_seconds": 0.1}},
            "mocked-upload": {
                "route": "/uploading",
                "mock": [{"method": "POST", "path": "/allowed/upload", "body": "Thanks"}],
                "do": upload,
                "expect": {"requests": [{"path": "/allowed/upload", "sent": {"$.f": "note.txt"}}]},
            },
            "foreign": {"route": "/foreign", "expect": {"console_errors": {"lte": 5}}},
            "away": {"route": "/away"},
        }
        saved = {"text": {"contains": "Saved"}}
        scenarios = [write("save", "/saving", saved, do=click), write("talk", "/approved-socket", {"text": "Sent"})]
        cli.write("note.txt", "A delivery note")
        scenarios += [
            write("lose", "/losing", {"text": {"contains": "Lost"}}, do=click),
            write("upload", "/uploading", {"path": "/allowed/upload"}, do=upload),
            write("lose-upload", "/uploading-in-vain", {"path": "/lost-upload"}, do=upload),
        ]
        app.on("GET /orders/7", Reply(404))
        undo = {
            "remove": {"method": "DELETE", "path": "/orders/7", "base": "web"},
            "verify": {"path": "/orders/7", "base": "web", "expect": {"status": 404}},
        }
        scenarios.append(write("pretend", "/analytics", {"text": {"contains": "Counted"}}, cleanup=undo))
        scenarios[0]["steps"].insert(0, {"id": "before", "route": "/timer", "do": click, "expect": {"visible": ["h1"]}})
        document = profile(
            app,
            {"api_base": sockets.url, "allowed_origins": [third.url], "headers": {"X-Tenant-Key": "tenant-key-0123"}},
            risks=[{"method": "POST", "path": "/search", "risk": "read-only"}, {"path": "/collect", "drop": True}],
            browser_probes=probes(**checks),
            scenarios=scenarios,
        )
        writes = {"harness": "scenarios", "risk": "write", "approval": "writes"}
        result = run_steps(cli, document, {"harness": "browser-probes"}, writes, approve=["writes"])
        sockets.shutdown()
        sockets.server_close()
    return SimpleNamespace(result=result, app=app, third=third, stranger=stranger, sockets=sockets)


@pytest.mark.parametrize("channel", CHANNELS)
def test_a_write_is_stopped_and_blocks_the_check_that_tried_it(ran, channel):
    status, reason = verdict(ran.result, channel)

    assert ran.app.seen(f".* /write/{channel}") == []
    assert status == "BLOCKED"
    assert f"the guard stopped POST /write/{channel}:" in reason


def test_a_step_that_is_to_write_fails_if_its_page_sends_no_write(ran):
    status, reason = verdict(ran.result, "pretend/do")

    assert (status, ran.app.seen("DELETE /orders/7")) == ("FAIL", [])
    assert "it sent nothing that mutates" in reason


def test_a_service_worker_never_starts(ran):
    assert ran.result.status("service-worker") == "PASS"
    assert ran.app.seen(".* /(script|write)/service-worker") == []


def test_a_read_by_post_goes_out_but_not_its_hop_to_a_write(ran):
    assert len(ran.app.seen("POST /search")) == 1


def test_what_a_page_sends_as_it_is_left_reaches_nobody_and_blocks_no_other_check(ran):
    assert ran.app.seen("POST /write/left") == []
    assert verdict(ran.result, "plain") == ("PASS", "")


def test_a_timer_of_an_earlier_page_does_not_write_under_a_later_permit(ran):
    assert ran.app.seen("POST /write/timer") == []
    assert len(ran.app.seen("POST /allowed/save")) == 1
    assert verdict(ran.result, "save/do") == ("REVIEW", "not cleaned up: a sample")


@pytest.mark.parametrize(("scenario", "path"), [("lose", "/lost"), ("lose-upload", "/lost-upload")])
def test_a_write_whose_connection_breaks_is_sent_once_and_left_in_doubt(ran, scenario, path):
    assert len(ran.app.seen(f"POST {path}")) == 1
    assert f"--resolve {scenario}/do=done" in verdict(ran.result, f"{scenario}/do")[1]


def test_a_mock_proves_what_a_form_carries_without_sending_it(ran):
    assert verdict(ran.result, "mocked-upload") == ("PASS", "")
    assert len(ran.app.seen("POST /allowed/upload")) == 1  # The approved one.


def test_a_token_that_shows_only_in_a_header_of_the_pages_is_masked(ran):
    assert "[REDACTED]" in ran.result.row("token")["observed"]
    assert IN_MEMORY not in ran.result.everything


def test_an_approved_form_arrives_with_its_file(ran):
    assert verdict(ran.result, "upload/do") == ("REVIEW", "not cleaned up: a sample")
    [received] = ran.app.seen("POST /allowed/upload")

    assert b"A delivery note" in received.body
    assert received.headers["origin"] == ran.app.url


def test_a_pages_write_is_journaled(ran):
    events = [json.loads(line) for line in (ran.result.run_dir / "journal.jsonl").read_text().splitlines()]
    of_the_write = [(event["kind"], event.get("effect")) for event in events if event.get("check") == "save/do"]

    assert of_the_write[:2] == [("intent", None), ("outcome", "done")]


def test_a_websocket_may_listen_but_sends_only_with_approval(ran):
    assert ran.sockets.written == ["/approved-socket"]
    assert ran.result.status("listening") == "PASS"
    assert "the guard stopped WS /socket" in verdict(ran.result, "socket")[1]


def test_a_popups_websocket_blocks_only_the_check_that_opened_it(ran):
    assert "the guard stopped WS /socket" in verdict(ran.result, "popup-socket")[1]
    assert verdict(ran.result, "beside-a-popup") == ("PASS", "")


def test_a_dropped_request_is_neither_sent_nor_mentioned(ran):
    assert ran.app.seen("POST /collect") == []
    assert (ran.result.status("analytics"), ran.result.row("analytics").get("notes", [])) == ("PASS", [])


def test_nothing_is_fetched_ahead_behind_the_guards_back(ran):
    assert verdict(ran.result, "ahead") == ("PASS", "")
    assert ran.app.seen("GET /write/ahead") == ran.third.seen("GET /next") == []


def test_an_undeclared_origin_hears_nothing(ran):
    assert ran.stranger.requests == []
    assert ran.result.status("foreign") == "PASS"
    assert "an undeclared origin" in " ".join(ran.result.row("foreign")["notes"])
    assert ran.result.status("away") == "BLOCKED"


def test_a_third_party_gets_neither_cookies_nor_the_roles_headers(ran):
    assert {request.path for request in ran.third.requests} == {"/logo", "/hopped", "/data"}
    assert len(ran.third.seen("GET /data")) == 1
    assert not any({"authorization", "cookie", "x-tenant-key"} & set(request.headers) for request in ran.third.requests)
    [own] = ran.app.seen("GET /hop-out")
    assert (own.headers["x-tenant-key"], own.headers["cookie"]) == ("tenant-key-0123", "sid=the-roles-own-cookie")
