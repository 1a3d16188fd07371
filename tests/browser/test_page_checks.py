"""Steps, expectations, mocks, downloads and error UX, each beside a page that gets it wrong."""

import time
from types import SimpleNamespace

import pytest
from support.browsing import page, probes, profile, run_steps, verdict
from support.cli import isolated
from support.server import DROP, Reply, Server

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("small_window")]

ONCE = {"timeout_seconds": 0.1}  # A miss on the settled page is then final, which spares the wait.
GO = [{"click": "#go"}]
CSV = Reply(
    200, b"id,owner\n1,ann\n", {"content-type": "text/csv", "content-disposition": "attachment; filename=a.csv"}
)
CONTROLS = """<input id=name><select id=size><option>S<option value=l>Large</select><input id=agree type=checkbox>
<p id=tip onmouseover="this.textContent = 'Hovered'">Tip</p>
<input id=file type=file hidden><button disabled id=off>Off</button>
<iframe srcdoc="<button onclick=&quot;this.textContent = 'Framed'&quot;>In</button>"></iframe>
<button id=ask onclick="out.append(confirm('Sure?') ? ' Confirmed' : ' Declined')">Ask</button><p id=out></p>"""
CONTROLS_SCRIPT = """onkeydown = (e) => e.key === 'Enter' && out.append(' Entered');
agree.onchange = () => out.append(' Agreed');
file.onchange = async () => out.append(' ' + await file.files[0].text())"""

SHADOW = "const root = host.attachShadow({mode: 'open'});"
MENU = "<nav>Home Orders</nav>"
# Each stage comes before the page has settled, and the last well after its first 500 ms.
STAGES = """let stage = 0; const timer = setInterval(() => {
    root.innerHTML = ++stage < 8 ? `Stage ${stage}` : (clearInterval(timer), '<button>Delete</button>') }, 150)"""
TOAST = """problem.hidden = false; const timer = setInterval(() => problem.dataset.left = Date.now(), 50);
setTimeout(() => { problem.hidden = true; clearInterval(timer) }, 1900)"""
SAVE_ANSWER = """const href = URL.createObjectURL(await (await fetch('/api/refused')).blob());
Object.assign(document.createElement('a'), {href, download: 'a.csv'}).click()"""


def on_click(script, markup=""):
    return page(f"<button id=go>Go</button>{markup}", f"go.onclick = async () => {{{script}}}")


def failing_form(show, markup="<p id=problem role=alert hidden></p>"):
    script = f"await fetch('/api/save', {{method: 'POST'}}); problem.hidden = false; {show}"
    return on_click(script, f"<input id=note oninput='problem.hidden = true'>{markup}")


def busy_at_first(status, then, **headers):
    answers = iter([Reply(status, page("Busy"), headers)])
    return lambda _: next(answers, then)


def once(route, **expect):
    return {"route": route, "expect": expect, "until": ONCE}


def after(milliseconds, script):
    return f"setTimeout(async () => {{{script}}}, {milliseconds})"


def failing_load(on_retry="", show="problem.hidden = false", words="No orders to be had"):
    markup = f"<h1>Orders</h1><p id=problem role=alert style='padding: 9px' hidden>{words}</p>"
    return on_click(on_retry, markup) + f"<script>fetch('/api/broken').then(() => {{{show}}})</script>"


def load_error(route, **recovery):
    mock = [{"path": "/api/broken", "status": 500, "times": 1}]
    return {"route": route, "mock": mock, "expect": {"error_ux": {"message": "#problem"} | recovery}, "until": ONCE}


def error_check(route):
    recovery = {
        "recover": [{"fill": "#note", "value": "again"}],
        "recovered": {"elements": {"#note": {"value": "again"}}},
    }
    return {
        "route": route,
        "mock": [{"method": "POST", "path": "/api/save", "status": 500}],
        "do": [{"fill": "#note", "value": "kept"}, *GO],
        "expect": {"error_ux": {"message": "#problem"} | recovery},
    }


PAGES = {
    "/controls": page(CONTROLS, CONTROLS_SCRIPT),
    "/late": page("", "setTimeout(() => document.body.innerHTML = '<button id=delete>Delete</button>', 300)"),
    "/shadow": page("<div id=host></div>", "host.attachShadow({mode: 'open'}).innerHTML = '<button>Delete</button>'"),
    "/framed": page("<iframe srcdoc='<button>Delete</button>'></iframe>"),
    "/noisy": page("<h1>Noisy</h1>", "undefinedFunction()"),
    "/broken-data": page("<h1>Broken</h1>", "fetch('/api/broken')"),
    "/api/broken": 500,
    "/api/items": {"total": 2},
    "/empty-403": 403,
    "/blank": page("<app-root></app-root>", "undefinedFunction()"),
    "/drawn": page("<canvas></canvas>"),
    "/cut-off": page("<h1>Cut off</h1>", "fetch('/api/lost')"),
    "/api/lost": lambda _: DROP,
    "/busy": busy_at_first(503, Reply(302, headers={"location": "/busy-data", "set-cookie": "turn=yours"})),
    "/busy-data": page("<body>", "fetch('/api/busy').then((r) => r.text()).then((text) => document.body.append(text))"),
    "/api/busy": busy_at_first(429, "Served", **{"retry-after": "1"}),
    "/down": Reply(503, page("Down")),
    "/down-for-long": Reply(429, page("Slow down"), {"retry-after": "86400"}),
    "/slow-down": Reply(429, page("Slow down"), {"retry-after": "86400"}),
    "/down-as-expected": Reply(503, page("Down")),
    "/dead": page("<h1>Dead</h1><button id=go>Go</button>", "fetch('/api/items')"),
    "/bound": on_click("await fetch('/api/items'); document.body.append('Loaded')"),
    "/deleting": on_click("await fetch('/api/items/7', {method: 'DELETE'}); document.body.append('Deleted')"),
    "/exports": page(
        "<a id=link href=/export.csv download>CSV</a>"
        "<a id=tab href=/export.csv target=_blank>Tab</a><button id=go>Go</button>",
        "go.onclick = () => Object.assign(document.createElement('a'),"
        " {href: URL.createObjectURL(new Blob(['id,owner\\n1,bob\\n'])), download: 'b.csv'}).click()",
    ),
    "/export.csv": CSV,
    "/guarded-export": page("<a id=go href=/exports/all download>All</a>"),
    "/exports-refusal": on_click(SAVE_ANSWER),
    "/api/refused": Reply(403, b"Forbidden"),
    "/late-dead": page(
        "<h1>Dead</h1>", after(400, "await fetch('/api/items'); document.body.innerHTML += '<button id=go>Go</button>'")
    ),
    "/rippling": page("<h1>Dead</h1><input id=name><button id=go onfocus=\"this.className = 'focused'\">Go</button>"),
    "/polling": page(
        "<button id=go>Go</button>",
        "fetch('/api/items'); go.onclick = () => " + after(1500, "fetch('/api/items')"),
    ),
    "/clearing": on_click("note.value = ''", "<input id=note value=old>"),
    "/validating": page("<form><input required><button id=go>Go</button></form>"),
    "/complaining": page(
        "<input id=name><p id=bad hidden>No</p>", "document.body.oninput = () => " + after(200, "bad.hidden = false")
    ),
    "/enabling": page("<button id=go disabled>Delete</button>", after(300, "go.disabled = false")),
    "/shadow-stages": page("<h1>Late</h1><div id=host></div>", SHADOW + STAGES),
    "/framed-stages": page(f'<iframe srcdoc="<p id=root></p><script>{STAGES}</script>"></iframe>'),
    "/shadow-text": page(
        "<div id=host></div><div id=unseen hidden></div>",
        SHADOW + "root.innerHTML = '<div style=display:contents><p>Shown</div>';"
        "unseen.attachShadow({mode: 'open'}).append('Unseen')",
    ),
    "/no-bundle": page("<div id=root>Loading...</div><script src=/missing.js></script>"),
    "/no-chunk": page(MENU + "<main></main><script src=/missing.js></script>"),
    "/crashed": page(MENU, "undefinedFunction()"),
    "/soft-refusal": page(MENU + "<h1>Access denied</h1>"),
    "/log": page("<table><tr><td>bob<td>Access denied</table>"),
    "/api/slow": lambda _: time.sleep(1) or {"saved": False},
    "/hopeful": on_click("out.textContent = 'Saved'; await fetch('/api/slow'); out.textContent = 'No'", "<p id=out>"),
    "/filtering": page("<input id=name><p id=out>Kettle", "oninput = () => " + after(300, "out.textContent = 'None'")),
    "/typed-upload": page(
        "<input id=file type=file>", "file.onchange = () => document.body.append(file.files[0].type)"
    ),
    "/wordless": failing_load(words=""),
    "/toast": failing_load(show=TOAST),
    "/fails-twice": failing_load(show="problem.hidden = false; fetch('/api/broken')"),
    "/retry-fails": failing_load("problem.hidden = true; fetch('/api/broken')"),
    "/retry-crashes": failing_load("document.body.innerHTML = ''"),
    "/polite": failing_form("problem.textContent = 'Please try again.'"),
    "/rude": failing_form(
        """problem.textContent = 'undefined {"error": 1} at save (http://app.test/app.js:3:14)'; note.value = ''""",
        "<p id=problem style=opacity:0 hidden></p><p class=spinner>...</p>",
    ),
}
STEPS = [
    {"fill": "#name", "value": "Zürich 東京"},
    {"press": "Enter"},
    {"select": "#size", "value": "Large"},
    {"check": "#agree"},
    {"hover": "#tip"},
    {"upload": "#file", "file": "note.txt"},
    {"wait_for": "text=Uploaded"},
    {"click": "button", "frame": "iframe"},
    {"click": "#ask"},
    {"dialog": "accept"},
]
AFTER_THE_STEPS = {
    "title": "Sample",
    "text": {"contains": "Framed"},
    "elements": {
        "#name": {"value": "Zürich 東京"},
        "#size": {"value": "l"},
        "#tip": {"text": "Hovered"},
        "#off": {"enabled": False},
        "css=option": {"count": 2},
        "#out": {"text": "Entered Agreed Uploaded Confirmed"},
    },
}
ITEMS = {"requests": [{"path": "/api/items", "status": 200, "json": {"$.total": 2}}]}
DELETED = {"route": "/deleting", "do": GO, "expect": {"text": {"contains": "Deleted"}}}
ANNS = {"file": {"format": "csv", "name": "a.csv", "cells": {"owner": "ann"}}}
HEADING = {"visible": ["h1"]}
TYPE = [{"fill": "#name", "value": "kettle"}]
# By id: the check, its status, and words of its reason.
CHECKS = {
    "steps": ({"route": "/controls", "do": STEPS, "expect": AFTER_THE_STEPS}, "PASS", ""),
    "late": ({"route": "/late", "expect": {"hidden": ["#delete"]}, "until": ONCE}, "FAIL", "#delete is visible"),
    "shadow": ({"route": "/shadow", "expect": {"hidden": ["button"]}, "until": ONCE}, "FAIL", "button is visible"),
    "framed": ({"route": "/framed", "expect": {"hidden": ["button"]}, "until": ONCE}, "FAIL", "button is visible"),
    "noisy": ({"route": "/noisy", "expect": {"console_errors": 0}, "until": ONCE}, "FAIL", "console errors"),
    "broken-data": ({"route": "/broken-data"}, "FAIL", "GET /api/broken answers 500"),
    "forbidden": ({"route": "/empty-403", "expect": {"path": "/empty-403"}}, "FAIL", "403"),
    "forbidden-as-expected": ({"route": "/empty-403", "expect": {"status": 403}}, "PASS", ""),
    "blank": ({"route": "/blank", "expect": {"hidden": ["#delete"]}, "until": ONCE}, "FAIL", "a blank page"),
    "drawn": ({"route": "/drawn", "expect": {"hidden": ["#delete"]}}, "PASS", ""),
    "cut-off": ({"route": "/cut-off", "expect": {"hidden": ["#delete"]}}, "BLOCKED", "GET /api/lost got no answer"),
    "busy": ({"route": "/busy", "expect": {"path": "/busy-data", "text": "Served"}}, "PASS", ""),
    "down": ({"route": "/down"}, "BLOCKED", "GET /down answers 503"),
    "down-for-long": ({"route": "/down-for-long"}, "BLOCKED", "answers 429"),
    "busy-is-no-refusal": ({"route": "/slow-down", "expect": {"status": ["2xx", "4xx"]}}, "BLOCKED", "answers 429"),
    "down-as-expected": ({"route": "/down-as-expected", "expect": {"status": 503}}, "PASS", ""),
    "bad-selector": ({"route": "/dead", "expect": {"hidden": ["div[="]}}, "BLOCKED", "not a valid selector"),
    "bound": ({"route": "/bound", "selector": "#go", "expect": ITEMS}, "PASS", ""),
    "unbound": ({"route": "/dead", "do": GO, "expect": ITEMS, "until": ONCE}, "FAIL", "no such request"),
    "held-all-along": ({"route": "/dead", "do": GO, "expect": {"visible": ["h1"]}}, "FAIL", "does something"),
    "no-expectation": ({"route": "/bound", "do": GO}, "REVIEW", "proves nothing"),
    "mocked": (DELETED | {"mock": [{"method": "DELETE", "path": "/api/items/*", "status": 204}]}, "PASS", ""),
    "unused-mock": (
        {"route": "/dead", "mock": [{"path": "/api/other"}], "until": ONCE},
        "FAIL",
        "mock of any /api/other",
    ),
    "unapproved-export": ({"route": "/guarded-export", "do": GO, "expect": {"visible": ["#x"]}}, "BLOCKED", "download"),
    "late-unbound": ({"route": "/late-dead", "do": GO, "expect": ITEMS, "until": ONCE}, "FAIL", "no such request"),
    "late-dead": ({"route": "/late-dead", "do": GO, "expect": HEADING}, "FAIL", "does something"),
    "rippling": ({"route": "/rippling", "do": GO, "expect": HEADING}, "REVIEW", "held before #go"),
    "dead-after-typing": ({"route": "/rippling", "do": [*TYPE, *GO], "expect": HEADING}, "REVIEW", "held before #go"),
    "polling": ({"route": "/polling", "do": GO, "expect": ITEMS}, "REVIEW", "may poll"),
    "clearing": ({"route": "/clearing", "do": GO, "expect": {"elements": {"#note": {"value": ""}}}}, "PASS", ""),
    "validating": ({"route": "/validating", "do": GO, "expect": {"path": "/validating"}}, "PASS", ""),
    "enabling": (once("/enabling", elements={"#go": {"enabled": False}}), "FAIL", "is enabled"),
    "shadow-stages": (once("/shadow-stages", hidden=["button"]), "FAIL", "button is visible"),
    "framed-stages": (once("/framed-stages", hidden=["button"]), "FAIL", "button is visible"),
    "shadow-text": (once("/shadow-text", text={"contains": "Shown", "not": {"contains": "Unseen"}}), "PASS", ""),
    "within-is": (once("/dead", hidden=[":is(a, button:text('Go'))"]), "FAIL", "is visible"),
    "no-bundle": (once("/no-bundle", path="/no-bundle"), "FAIL", "/missing.js answers 404"),
    "no-chunk": ({"route": "/no-chunk"}, "FAIL", "/missing.js answers 404"),
    "crashed": (once("/crashed", hidden=["#delete"]), "FAIL", "an empty pane"),
    "soft-refusal": ({"route": "/soft-refusal"}, "FAIL", 'the text "Access denied"'),
    "log": ({"route": "/log"}, "PASS", ""),
    "taken-back": (once("/hopeful", text={"contains": "Saved"}) | {"do": GO}, "FAIL", "Saved"),
    "held-before-typing": (once("/filtering", text={"contains": "Kettle"}) | {"do": TYPE}, "FAIL", "Kettle"),
    "typed-upload": (
        once("/typed-upload", text={"contains": "spreadsheetml"}) | {"do": [{"upload": "#file", "file": "a.XLSX"}]},
        "PASS",
        "",
    ),
    "wordless": (load_error("/wordless"), "FAIL", "holds no text"),
    "toast": (load_error("/toast"), "PASS", ""),
    "fails-beside-the-mock": (load_error("/fails-twice"), "FAIL", "/api/broken answers 500"),
    "retry-fails": (load_error("/retry-fails", recover=GO), "FAIL", "/api/broken answers 500"),
    "retry-crashes": (load_error("/retry-crashes", recover=GO), "FAIL", "a blank page"),
    "blob-of-a-refusal": (
        {"route": "/exports-refusal", "do": GO, "expect": {"file": {"name": "a.csv"}}},
        "FAIL",
        "403",
    ),
    "polite": (error_check("/polite"), "PASS", ""),
    "rude": (error_check("/rude"), "REVIEW", "usability"),
    "by-link": ({"route": "/exports", "selector": "#link", "expect": ANNS}, "PASS", ""),
    "by-new-tab": ({"route": "/exports", "selector": "#tab", "expect": ANNS}, "PASS", ""),
    "by-route": ({"route": "/export.csv", "expect": ANNS}, "PASS", ""),
    "by-blob": ({"route": "/exports", "do": GO, "expect": {"file": {"cells": {"owner": "ann"}}}}, "FAIL", "owner"),
}
WALK = [
    {"id": "open", "route": "/controls", "capture": {"tip": {"selector": "#tip"}}},
    {
        "id": "go-on",
        "do": [{"fill": "#name", "value": "${tip}!"}],
        "expect": {"elements": {"#name": {"value": "Tip!"}}},
    },
]

COMPLAINT = [
    {"id": "open", "route": "/complaining"},
    {"id": "type", "do": TYPE, "expect": {"hidden": ["#bad"]}, "until": ONCE},
]


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    with isolated(tmp_path_factory.mktemp("run")) as cli, Server() as app:
        for path, answer in PAGES.items():
            app.on(f"GET {path}", answer)
        cli.write("note.txt", "Uploaded")
        cli.write("a.XLSX", "A sheet")
        document = profile(
            app,
            risks=[{"path": "/exports/*", "risk": "download"}],
            browser_probes=probes(**{name: check for name, (check, _, _) in CHECKS.items()}),
            scenarios=[{"id": f"walk-{number}", "role": "guest", "steps": WALK} for number in (1, 2)],
            denied={"text": ["Access denied"]},
        )
        document["scenarios"].append({"id": "complaint", "role": "guest", "steps": COMPLAINT})
        exports = {"harness": "browser-probes", "risk": "download", "approval": "exports"}
        steps = [{"harness": "browser-probes"}, exports, {"harness": "scenarios"}]
        return SimpleNamespace(result=run_steps(cli, document, *steps, approve=["exports"]), app=app)


@pytest.mark.parametrize("name", CHECKS)
def test_verdict(ran, name):
    _, wanted, words = CHECKS[name]
    status, reason = verdict(ran.result, name)

    assert (status, words in reason) == (wanted, True), reason


def test_neither_a_mocked_write_nor_an_unapproved_export_reaches_the_server(ran):
    assert ran.app.seen("(POST|DELETE) .*") == []
    assert ran.app.seen("GET /exports/all") == []


def test_a_busy_target_is_waited_for_and_asked_three_times_at_most(ran):
    tries = {path: len(ran.app.seen(f"GET /{path}")) for path in ("busy", "down", "down-for-long", "down-as-expected")}

    assert tries == {"busy": 2, "down": 3, "down-for-long": 1, "down-as-expected": 1}
    assert ran.result.row("busy")["notes"] == ["waited 0.2 s after status 503", "waited 1.0 s after status 429"]
    assert ran.app.seen("GET /api/busy")[-1].headers["cookie"] == "turn=yours"


def test_each_stumbling_block_of_an_error_is_named_and_none_is_a_functional_failure(ran):
    row = ran.result.row("rude")
    signs = ["stack trace", "raw JSON", "`undefined`", "spinner", "#note is lost", "transparent", "screen readers"]

    assert [sign for sign in signs if sign not in " ".join(row["usability"])] == []
    assert row["functional_status"] == "PASS"


def test_a_step_goes_on_in_its_own_scenarios_page_with_what_it_captured_there(ran):
    assert [ran.result.status(f"walk-{number}/go-on") for number in (1, 2)] == ["PASS", "PASS"]


def test_the_quiet_before_a_step_does_not_settle_the_page_after_it(ran):
    assert verdict(ran.result, "complaint/type") == ("FAIL", "expected #bad is hidden, observed #bad is visible")


def test_a_check_leaves_one_screenshot_that_is_marked_unredacted(ran):
    [picture] = ran.result.row("steps")["artifacts"]

    assert (picture["kind"], picture["redacted"]) == ("screenshot", False)
    assert (ran.result.run_dir / picture["path"]).is_file()
