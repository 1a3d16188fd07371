"""Steps, expectations, mocks, downloads and error UX, each beside a page that gets it wrong."""

from types import SimpleNamespace

import pytest
from support.browsing import module_cli, page, probes, profile, run_steps, verdict
from support.server import Reply, Server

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
    with module_cli(tmp_path_factory) as cli, Server() as app:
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
