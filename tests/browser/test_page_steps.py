"""Steps that move between pages and tabs, `expect` between steps, and selectors that match nothing."""

from types import SimpleNamespace

import pytest
from support.browsing import page, probes, profile, run_steps, verdict
from support.cli import isolated
from support.server import Reply, Server

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("small_window")]

SECRET, PRIVATE = "hunter2-is-typed", "Ingrid earns plenty"
GESTURES = """<input id=box type=checkbox checked><input id=name value=Ann><p id=twice
ondblclick="out.append(' Twice')">A<p id=menu oncontextmenu="out.append(' Menu')">B
<p id=card draggable=true>Card
<p id=bin ondragover="event.preventDefault()" ondrop="out.append(' Dropped')">Bin<p id=out data-kind=log>
<i id=switch role=switch aria-checked=true>On</i><a id=help href=/help target=_blank>Help</a>"""
FORM = """<label>Password <input id=pass type=password></label><button id=save>Save order</button>
<p>API token: <b>Zx81kq</b></p><button>Save Ingrid</button>"""
PAGES = {
    "/gestures": page(GESTURES, "onkeyup = (event) => event.key === 'a' && (out.dataset.typed = 'a')"),
    "/help": page("<h1>Help</h1><button id=close onclick='window.close()'>Close</button>"),
    "/opener": page(
        "<button id=open onclick=\"window.open('/help')\">Open</button><a href=/writer target=_blank>W</a>"
    ),
    "/writer": page("<button id=write onclick=\"fetch('/api/items', {method: 'POST'})\">Write</button>"),
    "/form": page(FORM),
    "/private": page(f"<p><i>Ingrid</i> earns plenty</p>{FORM}"),
    "/timer": page(
        "<h1>Soon</h1>", "setTimeout(() => setTimeout(() => document.body.innerHTML += '<p id=late>Late', 2000), 1200)"
    ),
    "/refresh": page("<meta http-equiv=refresh content='3; url=/form'><h1>Soon</h1>"),
    "/asking": page("<button id=ask onclick=\"fetch('/help')\">Ask</button><button id=dead>Dead</button>"),
    "/shop/.*": page("<h1>Shop</h1><p>We have no such page.<p><a href=/form>Home</a>"),
    "/leaving": page("<a id=out href=/login>Out</a>"),
    "/login": page("<h1>Sign in</h1><form method=post><input name=u><input type=password><button>Log in"),
    "/posting": page("<form method=post action=/posted><button>Send</button></form>"),
}


def on(route, *do, **expect):
    return {"route": route, "do": list(do)} | ({"expect": expect} if expect else {})


def shows(text):
    return {"expect": {"text": {"contains": text}}}


LACKS = {"expect": {"hidden": ["#salaries"]}}
EVERY_STEP = on(
    "/gestures",
    {"uncheck": "#box"},
    {"type": "#name", "value": "a"},
    {"dblclick": "#twice"},
    {"right_click": "#menu"},
    {"drag": "#card", "to": "#bin"},
    {
        "expect": {
            "text": {"contains": "Twice Menu Dropped"},
            "elements": {
                "#box": {"checked": False},
                "#switch": {"checked": True},
                "#name": {"value": "Anna"},
                "#out": {"attributes": {"data-kind": "log", "data-typed": "a", "hidden": {"exists": False}}},
            },
        }
    },
    {"click": "#help"},
    {"tab": "last"},
    {"expect": {"path": "/help", "visible": ["#close"]}},
    {"tab": "first"},
    {"goto": "/form"},
    LACKS,
    shows("Save order"),
    "back",
    {"reload": True},
    path="/gestures",
    visible=["#twice"],
)
ASKED = {"expect": {"requests": [{"path": "/help", "status": 200}]}}
TYPES = {"fill": "#pass", "value": SECRET}
WRONG_STATES = {"#box": {"checked": False}, "#name": {"checked": False}, "#out": {"attributes": {"data-kind": "x"}}}
SOON = {"until": {"timeout_seconds": 0.1}}
# By id: the check, its status, and words of its reason.
CHECKS = {
    "every-step": (EVERY_STEP, "PASS", ""),
    "states": (on("/gestures", elements=WRONG_STATES) | SOON, "FAIL", "#box is checked"),
    "closing": (on("/opener", {"click": "#open"}, {"tab": "last"}, {"click": "#close"}, path="/opener"), "PASS", ""),
    "new-tab-writes": (
        on("/opener", {"click": "a"}, {"tab": "last"}, {"click": "#write"}, path="/writer"),
        "BLOCKED",
        "the guard stopped POST /api/items",
    ),
    "first-page": (on("/form", "back", path="/form"), "FAIL", "this is the check's first page"),
    "mistyped-step": (
        on("/form", TYPES, {"click": 'role=button[name="Save ordr"]'}, path="/"),
        "FAIL",
        'on the settled page; nearest on the page: `role=button[name="Save order"]`',
    ),
    "mistyped-element": (
        on("/form", elements={"#sav": {"attributes": {"hidden": {"exists": False}}}, "text=Zx81k9": {"count": 1}}),
        "FAIL",
        "#sav is not on the page; nearest on the page: `#save`",
    ),
    "between-steps": (
        on("/private", TYPES, {"expect": {"visible": ["text=Save Ingrd"]}}, {"click": "#save"}, path="/"),
        "FAIL",
        "is visible at step 2 of `do`",
    ),
    "forbidden-between-steps": (
        on("/form", {"expect": {"text": {"not": {"contains": "API"}}, "visible": ["#gone"]}}, "reload", path="/"),
        "FAIL",
        "at step 1 of `do`",
    ),
    "closing-expect": (on("/form", {"click": "#save"}, shows("Save order")), "FAIL", "does something at step 2"),
    "asked-before": (on("/asking", {"click": "#ask"}, ASKED, {"click": "#dead"}, ASKED) | SOON, "FAIL", "at step 4"),
    "lacks-anywhere": (on("/shop/gone", LACKS, {"goto": "/form"}, visible=["#save"]), "REVIEW", "any address gets"),
    "lacks-again": (on("/shop/gone", "reload", LACKS), "REVIEW", "a made-up address gets the same"),
    "lacks-at-login": (
        on("/leaving", {"click": "#out"}, LACKS, "back", visible=["#out"]) | SOON,
        "FAIL",
        "the login page",
    ),
    "refresh": (on("/refresh", visible=["#save"]), "PASS", ""),
    "timer": (on("/timer", {"hover": "#late"}, visible=["#late"]), "PASS", ""),
}


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    with isolated(tmp_path_factory.mktemp("steps")) as cli, Server() as server, Server() as elsewhere:
        for route, answer in PAGES.items():
            server.on(f"GET {route}", answer)
        server.on("POST /posted", Reply(200, page("<h1>Thanks</h1>"), {"cache-control": "no-store"}))
        checks = {name: check for name, (check, _, _) in CHECKS.items()}
        checks["elsewhere"] = on("/form", {"goto": f"{elsewhere.url}/"}, visible=["#save"])
        send = {"risk": "write", "cleanup": {"none": "a sample"}}
        checks["reload"] = on("/posting", {"click": "button"}, shows("Thanks"), "reload", path="/") | send
        checks["back"] = (
            on("/posting", {"click": "button"}, shows("Thanks"), {"goto": "/form"}, "back", path="/") | send
        )
        # A selector that matches nothing must not wait for this timeout.
        document = profile(server, {"request_timeout_seconds": 600}, browser_probes=probes(**checks))
        document["private"] = [{"id": "pay", "text": PRIVATE, "allow": ["guest"]}]
        writes = {"harness": "browser-probes", "risk": "write", "approval": "send"}
        result = run_steps(cli, document, {"harness": "browser-probes"}, writes, approve=["send"])
        yield SimpleNamespace(result=result, server=server, elsewhere=elsewhere)


@pytest.mark.parametrize("name", CHECKS)
def test_verdict(ran, name):
    status, reason = verdict(ran.result, name)

    assert (status, CHECKS[name][2] in reason) == (CHECKS[name][1], True), reason


def test_each_wrong_state_is_named(ran):
    assert ran.result.row("states")["observed"].splitlines() == [
        "#box is checked",
        "#name is neither checked nor unchecked",
        'data-kind of #out: "log"',
    ]


def test_the_guard_holds_in_a_new_tab_and_on_goto(ran):
    assert ran.server.seen("GET /writer")
    assert ran.server.seen("POST /api/items") == []
    assert (verdict(ran.result, "elsewhere")[0], ran.elsewhere.requests) == ("BLOCKED", [])


def test_neither_reload_nor_back_sends_a_form_again(ran):
    assert len(ran.server.seen("POST /posted")) == 2
    for name in ("reload", "back"):
        assert verdict(ran.result, name) == (
            "BLOCKED",
            f"the guard stopped `{name}`, which would repeat the write that led there; use `goto`",
        )


def test_a_failed_row_has_the_steps_that_were_done_without_what_they_typed(ran):
    assert ran.result.row("mistyped-step")["steps_done"] == ["fill #pass"]
    assert ran.result.row("reload")["steps_done"] == ["click button", "expect text"]
    assert "steps_done" not in ran.result.row("every-step")
    assert SECRET not in ran.result.everything


def test_forbidden_content_between_steps_is_named_so_that_no_retry_excuses_it(ran):
    assert ran.result.row("forbidden-between-steps")["reason_code"] == "forbidden-content"


def test_a_suggestion_shows_no_secret_and_no_part_of_a_private_text(ran):
    assert "Zx81kq" not in ran.result.row("mistyped-element")["observed"]
    assert "nearest on the page" in ran.result.row("between-steps")["observed"]
    assert "Ingrid" not in ran.result.row("between-steps")["observed"]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"drag": "#a"}, "`drag` needs `to`"),
        ({"reload": True, "optional": True}, "has no element to wait for"),
        ({"expect": {}}, "checks nothing"),
        ({"expect": {"json": {"$.a": 1}}}, "cannot be expected between steps"),
        ({"expect": {"elements": {"#a": {"attributes": {}}}}}, "checks nothing"),
    ],
)
def test_a_step_that_cannot_work_is_refused(cli, server, step, message):
    cli.write("profile.yaml", profile(server, browser_probes=probes(bad=on("/", step))))

    result = cli("validate", "--config", "profile.yaml")

    assert (result.exit_code, message in result.output) == (2, True), result.output
