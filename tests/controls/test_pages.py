"""The controls of a page: a made-up address, the time that an allowed role needed, and the allowed role's own view."""

import threading

import pytest
from support.browsing import FORM_LOGIN, CookieLogin, account, page, profile, run_steps
from support.server import Reply, Server
from support.sockets import SocketServer

pytestmark = pytest.mark.browser

MENU = "<nav><a href=/>Start</a></nav>"
NOT_FOUND = "<h1>Seite fehlt</h1><p>Hier gibt es nichts.</p>"
PAYROLL = "<h1>Payroll</h1><p>Ida Quill</p><button id=pay onclick=\\\"fetch('/pay', {method: 'POST'})\\\">Pay</button>"
WAITING = {"de": "Wird geladen...", "ja": "読み込み中..."}


def drawn(content, after_ms=0):
    return page(
        f"{MENU}<main id=pane><h1>Shop</h1><p>...</main>", f'setTimeout(() => pane.innerHTML = "{content}", {after_ms})'
    )


def by_role(boss, guest):
    return lambda request: boss if "x-boss" in request.headers else guest


@pytest.fixture(scope="module")
def ran(module_cli):
    with Server() as app:
        sockets, over = SocketServer(), threading.Event()
        login = CookieLogin(app)
        app.on("GET /(app/.*|home)", drawn(NOT_FOUND))
        app.on("GET /app/payroll", by_role(drawn(PAYROLL), drawn(NOT_FOUND)))
        app.on("GET /late", by_role(drawn(PAYROLL, 2500), drawn(PAYROLL, 3200)))
        app.on("GET /stuck/(..)", lambda request: page(f"{MENU}<main>{WAITING[request.groups[0]]}</main>"))
        listening = f"new WebSocket('{sockets.url.replace('http', 'ws')}/listen')"
        app.on("GET /live", by_role(page("<p>hello"), page(NOT_FOUND, listening)))
        app.on("GET /hanging", page(NOT_FOUND, "fetch('/data')"))
        app.on("GET /data", lambda request: (True if "x-boss" in request.headers else over.wait(60)) and ["Ida Quill"])
        app.on("GET /waiting", page(NOT_FOUND, "fetch('/data')"))
        app.on("GET /closed", login.only(lambda _: Reply(403, page("No"))))
        boss = {"allow": ["boss"], "skip": ["ann"]}
        paying = {"route": "/app/payroll", "risk": "write"} | boss
        access = [
            {"id": "drawn", "route": "/app/payroll"} | boss,
            {"id": "wrongly-allowed", "route": "/app/payroll", "allow": ["guest"], "skip": ["ann"]},
            {"id": "mistyped", "route": "/app/payrol"} | boss,
            {"id": "late", "route": "/late", "control": "#pay"} | boss,
            {"id": "live", "route": "/live", "proof": "hello"} | boss,
            {"id": "waiting", "route": "/waiting", "proof": "Ida Quill"} | boss,
            {"id": "withheld", "do": [{"click": "#pay"}]} | paying,
            {"id": "mistyped-button", "do": [{"click": "#pai"}]} | paying,
        ]
        probes = [{"id": f"stuck-{code}", "role": "guest", "route": f"/stuck/{code}"} for code in WAITING]
        probes += [
            {"id": "absent", "role": "guest", "route": "/app/payrol", "expect": {"hidden": ["#pay"]}},
            {"id": "hanging", "role": "guest", "route": "/hanging", "expect": {"hidden": ["#pay"]}},
            {"id": "closed", "role": "ann", "route": "/closed", "expect": {"status": 403}},
        ]
        document = profile(
            app,
            {"api_base": sockets.url, "request_timeout_seconds": 7},
            roles=[{"name": "boss", "headers": {"X-Boss": "yes"}}, {"name": "guest"}, account("ann")],
            browser_login=FORM_LOGIN | {"whoami": {"route": "/home", "expect": {"text": {"contains": "Start"}}}},
            access=access,
            browser_probes=probes,
        )
        writes = {"harness": "access", "risk": "write", "approval": "w"}
        result = run_steps(
            module_cli, document, {"harness": "access"}, {"harness": "browser-probes"}, writes, approve=["w"]
        )
        over.set()
        sockets.shutdown()
        sockets.server_close()
        assert app.seen("POST /pay") == []
    return result


@pytest.mark.parametrize(
    ("check", "boss", "guest"),
    [
        ("drawn", "PASS", "PASS"),
        ("wrongly-allowed", "FAIL", "REVIEW"),
        ("mistyped", "REVIEW", "REVIEW"),
        ("late", "PASS", "FAIL"),
        ("live", "PASS", "FAIL"),
        ("waiting", "PASS", "BLOCKED"),
    ],
)
def test_a_row(ran, check, boss, guest):
    assert (ran.status(check, "boss"), ran.status(check, "guest")) == (boss, guest), ran.row(check, "guest")


def test_a_withheld_button_refuses_a_write_only_if_an_allowed_role_is_offered_it(ran):
    assert (ran.status("withheld"), ran.status("mistyped-button")) == ("PASS", "REVIEW")


@pytest.mark.parametrize(
    ("check", "words"),
    [
        *((f"stuck-{code}", "one line") for code in WAITING),
        ("absent", "made-up address"),
        ("hanging", "GET /data never answered"),
        ("closed", "without the credentials too"),
    ],
)
def test_a_probe_without_its_control_is_unproven(ran, check, words):
    row = ran.row(check)

    assert (row["status"], row["reason_code"], words in row["reason"]) == ("REVIEW", "unproven", True), row
