"""Steps, expectations, mocks, downloads and error UX, each beside a page that gets it wrong."""

from types import SimpleNamespace

import pytest
from support.browsing import page, probes, profile, run_steps, verdict
from support.cli import isolated
from support.server import DROP, Reply, Server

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


def on_click(script, markup=""):
    return page(f"<button id=go>Go</button>{markup}", f"go.onclick = async () => {{{script}}}")


def failing_form(show, markup="<p id=problem role=alert hidden></p>"):
    script = f"await fetch('/api/save', {{method: 'POST'}}); problem.hidden = false; {show}"
    return on_click(script, f"<input id=note oninput='problem.hidden = true'>{markup}")


def busy_at_first(status, then, **headers):
    answers = iter([Reply(status, page("Busy"), headers)])
    return lambda _: next(answers, then)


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
    "/polite": failing_form("problem.textContent = 'Please try again.'"),
    "/rude": failing_form(
        """problem.textContent = 'undefined {"error": 1} at save (http://app.test/app.js:3:14)'; note.value = ''""",
        "<p id=problem hidden></p><p class=spinner>...</p>",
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


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    with isolated(tmp_path_factory.mktemp("run")) as cli, Server() as app:
        for path, answer in PAGES.items():
            app.on(f"GET {path}", answer)
        cli.write("note.txt", "Uploaded")
        document = profile(
            app,
            risks=[{"path": "/exports/*", "risk": "download"}],
            browser_probes=probes(**{name: check for name, (check, _, _) in CHECKS.items()}),
            scenarios=[{"id": f"walk-{number}", "role": "guest", "steps": WALK} for number in (1, 2)],
        )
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
    signs = ["stack trace", "raw JSON", "`undefined`", "spinner", "#note is lost", "screen readers"]

    assert [sign for sign in signs if sign not in " ".join(row["usability"])] == []
    assert row["functional_status"] == "PASS"


def test_a_step_goes_on_in_its_own_scenarios_page_with_what_it_captured_there(ran):
    assert [ran.result.status(f"walk-{number}/go-on") for number in (1, 2)] == ["PASS", "PASS"]


def test_a_check_leaves_one_screenshot_that_is_marked_unredacted(ran):
    from PIL import Image

    [picture] = ran.result.row("steps")["artifacts"]

    assert (picture["kind"], picture["redacted"]) == ("screenshot", False)
    with Image.open(ran.result.run_dir / picture["path"]) as image:
        assert image.size == (1440, 960)
