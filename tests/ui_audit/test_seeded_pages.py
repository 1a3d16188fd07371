"""One run over a site that has a page for each rule. Accessibility is checked at `wide` only."""

import itertools
import struct
from types import SimpleNamespace

import pytest
from support.server import DROP, Reply, Server

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("small_window")]

TYPED = "hunter2-in-markup"
STRICT = {"content-security-policy": "default-src 'none'; frame-src *; require-trusted-types-for 'script'"}
LONG = "<p style='height: 3000px'>Crates</p>"
LIST = """<h1>Page</h1><p role=status>Loading</p><script>
fetch('/api/crates').then(r => r.json()).then(v => v.length + ' crates', () => 'No connection')
  .then(words => document.querySelector('p').textContent = words)</script>"""
UNSEEN_ALERTS = """<h1>Page</h1><p role=alert style='height: 1em'></p><p role=alert style='opacity: 0'>Faded</p>
<p role=alert style='position: absolute; width: 1px; height: 1px; overflow: hidden'>Announced</p>
<div style='position: fixed; top: 100%'><p role=alert>Parked</p></div>"""
DIALOG = """<style>a, button {outline: none} #first:focus, a:focus b {background: yellow}</style><dialog id=box>
<h1>Page</h1><button id=first>First</button> <a href=#here><i>Marked</i> <span><b>deep inside</b></span></a>
<button id=drawn onfocus="setTimeout(() => this.style.outline = 'solid', 50)">Drawn by a script</button>
</dialog><button>Behind</button><script>box.showModal()</script>"""
# It comes after the page has been quiet for long enough to give up on it, but for its timer.
LATE_TITLE = "<script>setTimeout(() => document.body.innerHTML = '<h1>Page</h1>', 3500)</script>"
LOGIN = "<form method=post><input id=user name=user><input id=pw name=pw type=password><button>Sign in</button></form>"


def html(body):
    return f"<!doctype html><html lang=en><title>Depot</title><body>{body}"


def shell(spare_pixels):
    """Its pane scrolls by 1000 pixels. Its menu is folded away, and changes nothing but the address."""
    return (
        f"<style>body {{margin: 0; height: calc(100vh + {spare_pixels}px)}} h1 {{margin: 0}}</style>"
        """<nav><button hidden onclick="history.pushState(null, '', '/shell')">Go</button></nav>"""
        "<main style='height: 100vh; overflow: auto'><h1 style='height: calc(100vh + 1000px)'>Page</h1></main>"
    )


def pages(third_party):
    port = third_party.rpartition(":")[2]
    return {
        "plain": "<h1>Page</h1><p style='overflow: hidden; line-height: 0.9'>Tight, but whole</p>",
        "list": LIST,
        "covered": "<h1>Page</h1><div id=banner style='position: fixed; inset: 0; height: 36px'></div>"
        "<script>fetch('/api/private')</script>",
        "low": f"{LONG}<h1>Page</h1><img alt='' src='{third_party}/stopped'>"
        f"<img alt='' src='http://localhost:{port}/allowed'>",
        "dropped": "<h1>Page</h1><script>fetch('/api/dropped')</script>",
        "unscripted": f"<script src=/gone.js></script>{LATE_TITLE}",
        "writes": "<h1>Page</h1><script>fetch('/api/seen', {method: 'POST'})</script>",
        "sticky": shell(200),
        "shell": shell(0),
        "dialog": DIALOG,
        "framed": f"<h1>Page</h1><input type=password value={TYPED}><input type=password value=x>"
        f"<iframe title=Inner src='http://localhost:{port}/inner'></iframe>"
        f"<a href='/reset/{TYPED}'></a><a href=/plain>Plain</a>"
        "<iframe title=Sealed id=sealed sandbox srcdoc='<p>Sealed</p>'></iframe>"
        f"<div style='height: 40px; overflow: auto'>{LONG * 4}<iframe title=Lazy loading=lazy src=/plain></iframe>",
        "keys": "<h1>Page</h1><button id=early tabindex=1>Early</button>"
        "<button onfocus='this.blur()'>Drops the focus</button><button onfocus='this.blur()'>So does this</button>"
        "<button id=away style='position: fixed; left: -999px'>Away</button>"
        "<button id=mute onfocus='if (!this.done) this.done = 1, this.blur(), this.focus({focusVisible: false})'>Mute"
        "</button><button id=trap onkeydown='event.preventDefault(); early.focus()'>Back to the start</button>"
        "<button>Never reached</button>",
        "hostile": "<h1>Page</h1><script>Object.defineProperty(window, 'axe', {value: null})</script>",
        "unpictured": "<style>@font-face {font-family: late; src: url(/late.woff)}</style>"
        "<h1>Page</h1><p style='font-family: late'>Loading</p>",
    }


CASES = {  # By label: the state, and what differs from a guest's look at the page of that name.
    "broken": ("data", {}),
    "silent": ("error", {}),
    "busy": ("data", {"data_selector": "table"}),
    "covered": ("data", {"route": "/moved"}),
    "low": ("data", {"navigation": {"source_route": "/plain", "menu": "Go"}}),
    "dropped": ("data", {}),
    "unscripted": ("data", {}),
    "writes": ("data", {}),
    "kept": ("data", {"route": "/shell", "navigation": {"source_route": "/sticky", "menu": "Go"}}),
    "unpictured": ("loading", {}),
    "offline": ("error", {"route": "/list"}),
    "unmatched": ("loading", {"route": "/list"}),
    "unproven": ("empty", {"route": "/expiring", "role": "clerk"}),
    "refused": ("data", {"route": "/plain", "role": "stranger"}),
    "unrecognised": ("data", {"route": "/plain", "role": "temp"}),
    "framed": ("data", {}),
    "keys": ("data", {}),
    "dialog": ("data", {}),
    "hostile": ("data", {}),
}
AT_WIDE = ("framed", "keys", "dialog", "hostile")
FIXTURES = {
    "offline": {
        "state": "error",
        "intercepts": [{"url": "/api/{boxes,crates}", "action": "abort"}],
        "proof": {"text": "No connection"},
        "known_gap": "there is no way to try again",
    },
    "unmatched": {
        "state": "loading",
        "intercepts": [{"url": "**/crates", "action": "passthrough"}, {"url": "**/api/*", "action": "delay"}],
        "proof": {"role": "status"},
    },
    "silent": {"state": "error", "intercepts": [{"url": "**/api/*", "action": "abort"}], "proof": {"role": "alert"}},
    "unpictured": {  # A screenshot waits for the page's fonts.
        "state": "loading",
        "intercepts": [{"url": "**/late.woff", "action": "delay"}],
        "proof": {"text": "Loading"},
    },
    "unproven": {"state": "empty", "intercepts": [{"url": "**/api/*", "action": "fulfill", "body": []}]},
}


def serve_site(site, third_party):
    logins, sessions = itertools.count(), set()

    def log_in(request):
        if request.form["user"] == "stranger":
            return html(LOGIN)
        sessions.add(cookie := f"sid={request.form['user']}-session-{next(logins)}")
        return Reply(303, headers={"location": "/home", "set-cookie": cookie})

    def home(request):
        return html("<h1>Page</h1>" + "<b id=me>Me</b>" * (request.headers.get("cookie") in sessions))

    def expiring(request):
        if len(site.seen("GET /expiring")) == 1:
            sessions.remove(request.headers["cookie"])
        return home(request)

    for name, body in pages(third_party.url).items():
        site.on(f"GET /{name}", Reply(200, html(body), STRICT if name == "framed" else {}))
    site.on("GET /busy", Reply(503, html("Back soon")))
    site.on("GET /broken", Reply(500, html("<h1>Page failed</h1>")))
    site.on("GET /silent", Reply(404, html(UNSEEN_ALERTS)))  # An error page is not waited for.
    site.on("GET /moved", Reply(302, headers={"location": f"/covered#grant={TYPED}"}))
    site.on("GET /api/private", 403)
    site.on("GET /api/dropped", lambda _: DROP)
    site.on("GET /api/crates", [1, 2])
    site.on("GET /login", html(LOGIN))
    site.on("POST /login", log_in)
    site.on("GET /home", home)
    site.on("GET /expiring", expiring)
    third_party.on("GET /inner", Reply(200, html("<button id=nameless></button>"), STRICT))


def write_documents(cli, site):
    accounts = [{"name": name, "account": {"id": name, "password_env": "PW"}} for name in ("clerk", "stranger", "temp")]
    login = {"path": "/login", "id_selector": "#user", "password_selector": "#pw", "submit_selector": "button"}
    defaults = {"web_base": site.url, "request_timeout_seconds": 12, "concurrency": 4}
    roles = [{"name": "guest"}, *accounts]
    cli.write("p.yaml", {"version": 1, "name": "depot", "defaults": defaults, "browser_login": login, "roles": roles})
    for name, fixture in FIXTURES.items():
        cli.write(f"{name}.yaml", fixture)
    selectors = {"guest": None, "stranger": None, "clerk": "#me", "temp": "#nobody"}
    audit = {
        "name": "depot",
        "read_only": True,
        "viewports": [{"name": "wide", "width": 800, "height": 600}, {"name": "small", "width": 320, "height": 320}],
        "artifacts": ["viewport", "full_page"],
        "roles": {role: selector and {"authenticated_selector": selector} for role, selector in selectors.items()},
        "safety": {"allowed_external_hosts": ["localhost"]},
        "state_contract": {"data": {"action": "passthrough"}}
        | {state: {"fixture_pattern": "{page}.yaml"} for state in ("loading", "empty", "error")},
        "cases": [
            {"page": name, "role": "guest", "route": f"/{name}", "title": "Page", "states": [state], **own}
            for name, (state, own) in CASES.items()
        ],
    }
    cli.write("audit.yaml", audit)
    only = [f"UI-{name.upper()}-*-{'WIDE' if name in AT_WIDE else 'SMALL'}" for name in CASES]
    step = {"id": "ui", "harness": "ui-audit", "risk": "write", "approval": "writes"}
    steps = [step | {"args": {"audit": "audit.yaml", "only": only}}]
    cli.write("workflow.yaml", {"version": 1, "name": "ui", "profile": "p.yaml", "steps": steps})


@pytest.fixture(scope="module")
def run(module_cli):
    with Server() as site, Server() as third_party:
        serve_site(site, third_party)
        write_documents(module_cli, site)
        command = ["run", "--workflow", "workflow.yaml", "--run-dir", "run", "--approve", "writes"]
        result = module_cli(*command, env={"PW": "sample-password"})
    rows = {row["id"].split("-")[1].lower(): row for row in result.rows}
    return SimpleNamespace(result=result, rows=rows, site=site, third_party=third_party)


@pytest.mark.parametrize(
    ("case", "functional", "usability", "reason"),
    [
        ("broken", "FAIL", "PASS", "expected a page that is no error, observed status 500"),
        ("silent", "FAIL", "PASS", "expected the role alert, observed it never shows; the page answers 404"),
        ("unmatched", "FAIL", "PASS", "none matches its intercepts"),
        ("unproven", "FAIL", "PASS", "a `proof` of the state empty"),
        ("kept", "FAIL", "PASS", "the page stays scrolled down by 1200 px"),
        ("busy", "BLOCKED", "PASS", "/busy answers 503"),
        ("writes", "BLOCKED", "PASS", "the guard stopped POST /api/seen"),
        ("refused", "BLOCKED", "SKIP", "stranger cannot log in"),
        ("unrecognised", "BLOCKED", "SKIP", "#nobody is not visible after the login"),
        ("unpictured", "BLOCKED", "PASS", "the page gave no full_page screenshot"),
        ("hostile", "BLOCKED", "BLOCKED", "the accessibility checks cannot run"),
        ("covered", "PASS", "REVIEW", "the pictures are of /covered; if that is right"),
        ("dropped", "PASS", "PASS", "/api/dropped gives no answer, and no `data_selector` proves the data"),
        ("unscripted", "PASS", "PASS", "/gone.js answers 404"),
        ("low", "PASS", "REVIEW", "the title is not wholly in the first viewport"),
        ("offline", "PASS", "REVIEW", "known gap: there is no way to try again"),
    ],
)
def test_each_seeded_fault_gets_its_two_verdicts(run, case, functional, usability, reason):
    row = run.rows[case]
    assert reason in row["reason"]
    assert (row["functional_status"], row["usability_status"]) == (functional, usability)


def test_a_page_that_lacks_its_title_and_data_is_still_pictured(run):
    row = run.rows["busy"]
    assert row["expected"].splitlines() == ['a heading with "Page"', "the data table"]
    assert [(run.result.run_dir / each["path"]).is_file() for each in row["artifacts"]] == [True, True]


def test_with_nothing_to_scroll_the_reset_is_skipped(run):
    row = run.rows["low"]
    assert (row["functional_status"], row["measurements"]["menu_scroll_reset"]) == ("PASS", "SKIP")


def test_the_full_page_of_an_app_shell_shows_all_of_its_pane(run):
    pictures = [(run.result.run_dir / each["path"]).read_bytes() for each in run.rows["kept"]["artifacts"]]
    assert [struct.unpack(">II", each[16:24]) for each in pictures] == [(320, 320), (320, 1320)]


def test_a_title_that_is_half_covered_is_review(run):
    assert run.rows["covered"]["usability"] == ["the title is covered by div#banner"]


def test_a_title_alone_does_not_outweigh_a_server_error_or_refused_data(run):
    assert "/broken answers 500" in run.rows["broken"]["observed"]
    assert "/api/private answers 403, and no `data_selector` proves the data" in run.rows["covered"]["notes"]


def test_a_dialog_that_keeps_the_focus_and_marks_it_in_its_own_ways_passes(run):
    row = run.rows["dialog"]
    assert (row["status"], row["reason"]) == ("PASS", "")
    assert sorted(row["measurements"]["keyboard"]["order"]) == ["a", "button#drawn", "button#first"]


def test_a_session_that_has_ended_is_renewed_once(run):
    row = run.rows["unproven"]
    assert row["measurements"]["login_recovered"] is True
    assert row["expected"] == "a `proof` of the state empty"  # Nothing else is amiss.
    assert [each.form["user"] for each in run.site.seen("POST /login")].count("clerk") == 2


def test_only_reads_and_logins_leave_the_browser_even_in_an_approved_write_step(run):
    assert {(each.method, each.path) for each in run.site.requests if each.method != "GET"} == {("POST", "/login")}
    assert "An audit only reads" in run.rows["writes"]["reason"]


def test_only_the_allowed_host_is_read_and_the_stopped_one_is_review(run):
    assert {each.path for each in run.third_party.requests} == {"/allowed", "/inner"}
    assert f"requests to {run.third_party.url} were stopped" in run.rows["low"]["usability"][1]


def test_a_known_gap_is_a_finding(run):
    findings = {each["id"]: each for each in run.result.run["steps"]["ui"]["findings"]}
    gap = findings["UI-OFFLINE-ERROR-GUEST-SMALL-KNOWN-GAP"]
    assert gap["message"] == "there is no way to try again"
    assert all((run.result.run_dir / path).is_file() for path in gap["evidence"])


def test_axe_and_tab_reach_into_a_foreign_frame_under_a_strict_policy(run):
    measured = run.rows["framed"]["measurements"]
    found = {rule["id"]: rule["targets"] for rule in measured["accessibility"]["violations"]}
    assert len(found["label"]) == 2
    assert found["button-name"] == ["html > body > iframe:nth-child(4) >> html > body > button"]
    assert found["link-name"] == ["html > body > a:nth-child(5)"]
    assert "iframe" not in measured["keyboard"]["issues"].get("focus-not-visible-in-viewport", [])
    assert measured["accessibility"]["frames_not_scanned"] == ["#sealed"]
    assert "button#nameless" in measured["keyboard"]["order"]


def test_no_markup_of_the_page_is_stored(run):
    assert TYPED not in run.result.everything
    assert "<input" not in str(run.result.rows)


def test_the_tab_walk_names_each_issue_and_its_control(run):
    row = run.rows["keys"]
    assert (row["functional_status"], row["usability_status"]) == ("PASS", "REVIEW")
    assert row["measurements"]["keyboard"]["issues"] == {
        "positive-tabindex": ["button#early"],
        "focus-not-visible-in-viewport": ["button#away"],
        "focus-visible-selector-missing": ["button#mute"],
        "focus-indicator-not-detected": ["button#mute"],
        "tab-limit-reached": ["button#trap"],
    }
