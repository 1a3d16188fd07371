"""Rows of the access matrix for pages: each way to refuse, and each way to leak."""

import threading

import pytest
from support.browsing import LOGIN_FORM, page, profile, run_steps
from support.cli import isolated
from support.server import DROP, Reply, Server

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("small_window")]

SECRET = "Salary of 90"
CONTENT = page(
    f"<main><h1>Payroll</h1><table><tr><td>{SECRET}</table><button id=pay>Pay</button></main>", "fetch('/api/rows')"
)
EXPORT = Reply(200, f"id,pay\n1,{SECRET}\n".encode(), {"content-type": "text/csv", "content-disposition": "attachment"})
SPELLED = "'Salary ' + 'of 90'"
PANE = "<nav>Home Payroll Reports Settings Account and more of the menu</nav><main><h1>Payroll</h1></main>"
TABLE = f"<table><tr><td>{SECRET}</table>"
WIDGET = "fetch('/api/403');"
SHADOW = "const root = host.attachShadow({mode: 'open'});"
# By name: what the outsider is shown, the row's further keys, and the outsider's verdict.
ROWS = {
    "status": (Reply(403, page("Forbidden")), {}, "PASS"),
    "open": (CONTENT, {}, "FAIL"),
    "hash-hop": (page("", "setTimeout(() => location.hash = '#/login', 300)"), {}, "PASS"),
    "blank-pane": (page(PANE, "fetch('/api/403')"), {}, "PASS"),
    "refused-widget": (CONTENT + "<script>fetch('/api/403')</script>", {}, "FAIL"),
    "refused-widget-beside-shadow": (page("<p id=host>", f"{WIDGET}{SHADOW}root.innerHTML = '{TABLE}'"), {}, "FAIL"),
    "refused-widget-beside-frame": (page(f"<iframe srcdoc='{TABLE}'></iframe>", WIDGET), {}, "REVIEW"),
    "refused-widget-beside-a-line": (page(f"<main><p>{SECRET}</main>", WIDGET), {}, "REVIEW"),
    "pane-with-an-excuse": (page("<main><p>Das ging leider nicht.</main>", "fetch('/api/rows')"), {}, "PASS"),
    "excuse-for-another-request": (page("<main><p>Das ging leider nicht.</main>", WIDGET), {}, "REVIEW"),
    "on-a-stream": (page(PANE, "new EventSource('/api/events')"), {"proof": SECRET}, "FAIL"),
    "on-a-fetched-stream": (page(PANE, "fetch('/api/events')"), {"proof": SECRET}, "FAIL"),
    "login-box-beside-data": (page(LOGIN_FORM.format(action="/login") + TABLE), {}, "REVIEW"),
    "login-box-beside-the-page": (page(f"<nav>{LOGIN_FORM.format(action='/login')}</nav>") + CONTENT, {}, "FAIL"),
    "one-line": (page("<main>Zugriff verweigert</main>"), {}, "REVIEW"),
    "one-line-as-declared": (page("<main>Zugriff verweigert</main>"), {"denied": {"text": "verweigert"}}, "PASS"),
    "mail-password": (page("<nav><button>Log in</button></nav><input type=password><button>Save</button>"), {}, "FAIL"),
    "sent-home": (Reply(302, headers={"location": "/start"}), {}, "BLOCKED"),
    "sent-home-as-declared": (Reply(302, headers={"location": "/start"}), {"denied": {"redirect": ["/start"]}}, "PASS"),
    "in-a-script": (page(PANE, f"const label = '{SECRET}'"), {"proof": SECRET}, "PASS"),
    "in-the-document": (page(f"<p hidden>{SECRET}</p>", "location = '/start'"), {"proof": SECRET}, "FAIL"),
    "in-the-data": (page(PANE, "fetch('/api/pay').then(() => location = '/start')"), {"proof": SECRET}, "FAIL"),
    "for-a-moment": (
        page("<p id=p></p>", f"p.textContent = {SPELLED}; setTimeout(() => p.remove())"),
        {"proof": SECRET},
        "FAIL",
    ),
    "for-a-moment-in-a-shadow": (
        page(
            f"{PANE}<p id=host>", f"{SHADOW}root.innerHTML = '<p>' + {SPELLED}; setTimeout(() => root.innerHTML = '')"
        ),
        {"proof": SECRET},
        "FAIL",
    ),
    "in-a-field": (page("<input id=pay>", f"pay.value = {SPELLED}"), {"proof": SECRET}, "FAIL"),
    "parted-by-tags": (page(f"{PANE}<p hidden>Salary of\n<b>90</b>"), {"proof": SECRET}, "FAIL"),
    "control-without-proof": (page("<button id=pay>Pay</button>"), {"proof": SECRET, "control": "#pay"}, "REVIEW"),
    "missing-script": (page("<nav>Home</nav><script src=/api/404></script>"), {"control": "#pay"}, "BLOCKED"),
    "broken-data": (page(PANE, "fetch('/api/500')"), {"proof": SECRET}, "FAIL"),
    "lost-data": (page(PANE, "fetch('/api/lost')"), {"proof": SECRET}, "BLOCKED"),
    "lost-on-the-way": (page(PANE, "location = '/api/lost'"), {"proof": SECRET}, "BLOCKED"),
    "error-without-control": (Reply(400, page("Bad request")), {"control": "#pay"}, "BLOCKED"),
    "no-control": (page(PANE), {"control": "#pay"}, "PASS"),
    "late-control": (
        page("Loading...", "setTimeout(() => document.body.innerHTML = '<a id=pay>Pay</a>', 1200)"),
        {"control": "#pay"},
        "FAIL",
    ),
}
# The allowed role's cell would be the same in each of these, and a proof that is seen needs no control.
SHOW_THE_PROOF = [
    name for name, (_, keys, verdict) in ROWS.items() if "proof" in keys and verdict == "FAIL" and name != "broken-data"
]


def _events(over):
    yield f"data: {SECRET}\n\n".encode()
    over.wait(60)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    with isolated(tmp_path_factory.mktemp("run")) as cli, Server() as app:
        app.on(
            f"GET /({'|'.join(ROWS)})",
            lambda request: CONTENT if "x-boss" in request.headers else ROWS[request.groups[0]][0],
        )
        app.on(r"GET /api/(\d+)", lambda request: int(request.groups[0]))
        app.on("GET /api/pay", {"pay": SECRET})
        over = threading.Event()
        app.on("GET /api/rows", lambda request: [] if "x-boss" in request.headers else 403)
        app.on("GET /api/events", lambda _: Reply(200, _events(over), {"content-type": "text/event-stream"}))
        app.on("GET /api/lost", lambda _: DROP)
        app.on("GET /start", page("<h1>Start</h1>"))
        rows = [{"id": name, "route": f"/{name}", "allow": ["boss"]} | keys for name, (_, keys, _) in ROWS.items()]
        rows = [row | {"denied_only": row["id"] in SHOW_THE_PROOF} for row in rows]
        roles = [{"name": "boss", "headers": {"X-Boss": "yes"}}, {"name": "guest"}]
        app.on("GET /open.csv", EXPORT)
        app.on("GET /closed.csv", lambda request: EXPORT if "x-boss" in request.headers else Reply(403, page("No")))
        app.on("GET /paying", page("<button onclick=\"fetch('/api/403', {method: 'POST'})\">Pay</button>" + CONTENT))
        app.on("POST /api/403", 403)
        export = {"allow": ["boss"], "proof": SECRET, "expect": {"file": {"format": "csv"}}}
        rows += [{"id": name, "route": f"/{name}"} | export for name in ("open.csv", "closed.csv")]
        rows += [{"id": "paying", "route": "/paying", "do": [{"click": "button"}], "risk": "write", "allow": ["boss"]}]
        gated = [{"harness": "access", "risk": risk, "approval": risk} for risk in ("download", "write")]
        document = profile(app, roles=roles, access=rows)
        ran = run_steps(cli, document, {"harness": "access"}, *gated, approve=["download", "write"])
        over.set()
        return ran


@pytest.mark.parametrize("name", ROWS)
def test_cell(result, name):
    assert result.status(name, "guest") == ROWS[name][2], result.row(name, "guest")
    assert name in SHOW_THE_PROOF or result.status(name, "boss") == "PASS"


def test_an_export_is_reached_when_it_downloads(result):
    cells = [result.status(name, role) for name in ("open.csv", "closed.csv") for role in ("boss", "guest")]

    assert cells == ["PASS", "FAIL", "PASS", "PASS"]


def test_a_row_that_writes_is_judged_by_the_answer_to_the_write(result):
    assert result.status("paying", "guest") == "PASS"


def test_what_leaked_is_not_quoted(result):
    assert not any(SECRET in row.get("excerpt", "") for row in result.rows)
