"""`record` in a real window, with real pointer and key events; then its scenario is replayed."""

import itertools
import json
import os
import signal
from types import SimpleNamespace

import pytest
import yaml
from support.browsing import FORM_LOGIN, PASSWORD, CookieLogin, account, page, profile
from support.cli import isolated
from support.display import REPORTS_PLACES, Person, virtual_display, wait_until
from support.server import Reply, Server

from e2e_verification.evidence.redaction.names import MASK

pytestmark = pytest.mark.browser

PIN = "typed-secret-word"
NOTES = """<style>td button { display: none } tr:hover button { display: inline }</style><h1>Notes</h1>
<label>Title <input class=at-title id=title></label>
<label>Code <input class=at-code id=code autocomplete=cc-csc></label>
<label><input class=at-pinned type=checkbox>Pinned</label><button class=at-add id=b71>Add</button>
<a class=at-help href=/help>Help</a><table id=rows></table>"""
NOTES_SCRIPT = """
const send = (method, path, body) => fetch(path, {method, body: JSON.stringify(body)}).then(draw);
async function draw() {
    const {notes} = await (await fetch('/api/notes')).json();
    rows.innerHTML = notes.map(({id, title}) => `<tr><td><a class=at-${title[0]} href=/notes/${id}>${title}</a><td>
        <button class=at-delete-${title[0]} onclick="send('DELETE', '/api/notes/${id}')">Delete</button>`).join('');
}
b71.onclick = () => send('POST', `/api/notes${code.value && '/' + code.value}`, {title: title.value, code: code.value});
draw();"""
# As on a busy machine, the recorder hears of the click on Add only after the request that it causes.
LATE_MESSAGES = """
b71.onpointerover = () => {
    const tell = window.e2eVerifyRecord;
    if (tell && title.value.startsWith('$')) window.e2eVerifyRecord = async (message) => {
        await new Promise((resolve) => setTimeout(resolve, 500));
        await tell(message);
        if (message.verb === 'click') new Image().src = '/told';
    };
};"""
NOTE = """<h1>A note</h1><form method=post><input class=at-new-title name=title aria-label="New title">
<button>Save</button></form>"""
HELP = "<h1>Help</h1><p class=at-word ondblclick=\"this.innerHTML = '<b class=at-meaning>Explained</b>'\">Jargon"
ENV = {"SAMPLE_PASSWORD": PASSWORD, "E2E_TYPED_CODE": PIN}


class NotesApp:
    def __init__(self, server):
        self.notes, self.ids, self.style = {1: "Old note"}, itertools.count(2), "at-"
        login = CookieLogin(server)
        server.on("GET /home", login.only(lambda _: self.page(NOTES, NOTES_SCRIPT + LATE_MESSAGES)))
        server.on("GET /help", lambda _: self.page(HELP))
        server.on(r"GET /notes/\d+", lambda _: self.page(NOTE))
        server.on("GET /api/notes", login.only(lambda _: {"notes": [self.note(each) for each in self.notes]}))
        server.on(r"GET /api/notes/(\d+)", lambda request: self.note(int(request.groups[0])))
        server.on("POST /api/notes.*", lambda request: self.save(next(self.ids), request.json["title"]))
        server.on(r"POST /notes/(\d+)", self.change)
        server.on(r"DELETE /api/notes/(\d+)", lambda it: 204 if self.notes.pop(int(it.groups[0]), None) else 404)

    def page(self, body, script=""):
        return page(body, script + REPORTS_PLACES).replace("class=at-", f"class={self.style}")

    def note(self, number):
        return {"id": number, "title": self.notes[number]} if number in self.notes else 404

    def save(self, number, title):
        self.notes[number] = title
        return self.note(number)

    def change(self, request):
        self.save(int(request.groups[0]), request.form["title"])
        return Reply(303, headers={"location": "/home"})


@pytest.fixture(scope="module")
def display():
    with virtual_display() as name:
        yield name


def sample_profile(server, **more):
    return profile(server, browser_login=FORM_LOGIN, roles=[account("ann")], **more)


def record_and_replay(folder, display, act, *approvals):
    with isolated(folder) as cli, Server() as server:
        app, person = NotesApp(server), Person(display, server)
        cli.write("profile.yaml", sample_profile(server))
        flags = [word for each in approvals for word in ("--approve", each)]
        arguments = ("record", "--config", "profile.yaml", "--role", "ann", *flags)
        with cli.start(*arguments, env=ENV | {"DISPLAY": display}) as process:
            try:
                assert (first := process.stderr.readline()).startswith("Recording as ann"), first
                act(person, process)
                recorded = cli.finish(process)
            finally:
                process.terminate()
        assert recorded.exit_code == 0, recorded.output
        written = [each for each in server.requests if each.method != "GET" and each.path != "/login"]
        cli.write("profile.yaml", sample_profile(server, include=["recorded.yaml"]))
        app.style = "restyled-"
        replayed = cli(*recorded.stdout.splitlines()[-1].split()[1:], "--run-dir", "run", env=ENV)
        text = (folder / "recorded.yaml").read_text()
        steps = {step["id"]: step for step in yaml.safe_load(text)["scenarios"][0]["steps"]}
        return SimpleNamespace(**locals())


@pytest.fixture(scope="module")
def journey(tmp_path_factory, display):
    def create_change_and_delete(person, _):
        person.type("title", "Buy milk")
        person.type("code", PIN)
        person.click("pinned")
        person.click("add")
        person.click("B")
        person.type("new-title", "Tea")
        person.press("Return")
        person.point_at("T")
        person.click("delete-T")
        wait_until(lambda: person.server.seen("DELETE .*"), "the deletion")
        person.press("ctrl+w")

    folder = tmp_path_factory.mktemp("journey")
    return record_and_replay(folder, display, create_change_and_delete, "write", "destructive")


@pytest.fixture(scope="module")
def unapproved(tmp_path_factory, display):
    def look_around(person, process):
        person.click("help")
        person.click("word", "--repeat", 2, 1)
        person.sees("meaning")
        person.press("alt+Left")
        person.type("title", "${HOME} #1: 'x'")
        person.click("add")
        assert "mocked" in process.stderr.readline()
        wait_until(lambda: person.server.seen("GET /told"), "the message about the click")
        os.killpg(process.pid, signal.SIGINT)

    return record_and_replay(tmp_path_factory.mktemp("unapproved"), display, look_around)


def test_a_journey_passes_with_proven_cleanup_after_a_restyling(journey):
    assert {row["status"] for row in journey.replayed.rows} == {"PASS"}, journey.text + journey.replayed.output
    assert journey.replayed.status("recorded/create-note/cleanup") == "PASS"
    assert journey.app.notes == {1: "Old note"}


def test_the_replay_writes_the_marker_and_uses_its_own_id(journey):
    assert journey.server.seen("POST /api/notes.*")[1].json["title"].startswith("e2ev")
    assert [each.path for each in journey.server.seen("DELETE .*")] == ["/api/notes/2", "/api/notes/3"]
    assert "Buy milk" not in journey.text


def test_selectors_go_by_role_and_label_and_a_row_by_its_marker(journey):
    assert journey.steps["create-note"]["do"] == [
        {"fill": 'role=textbox[name="Title"]', "value": "${marker}"},
        {"fill": 'role=textbox[name="Code"]', "value": "${env:E2E_TYPED_CODE}"},
        {"check": 'role=checkbox[name="Pinned"]'},
        {"click": 'role=button[name="Add"]'},
    ]
    assert journey.steps["delete-note"]["do"][-1] == {
        "click": 'tr:has-text("${marker}-2") >> role=button[name="Delete"]'
    }


def test_approved_writes_are_journaled_and_told(journey):
    [journal] = journey.folder.glob("evidence/runs/*/journal.jsonl")
    intents = [each["subject"] for each in map(json.loads, journal.read_text().splitlines()) if "subject" in each]

    assert intents == [f"{each.method} {each.path}".replace(PIN, MASK) for each in journey.written]
    assert len(intents) == 3
    assert all(each in journey.recorded.stdout for each in intents)
    assert "include: [recorded.yaml]" in journey.recorded.stdout


def test_no_secret_is_written(journey):
    files = [path.read_bytes().decode(errors="replace") for path in journey.folder.rglob("*") if path.is_file()]

    assert journey.written[0].json["code"] == PIN
    assert not any(
        secret in text for secret in (PIN, PASSWORD, "ofann0123") for text in (*files, journey.recorded.output)
    )


def test_an_unapproved_write_becomes_a_mock_and_ctrl_c_loses_nothing(unapproved):
    assert unapproved.server.seen("POST /api/notes") == []
    assert unapproved.steps["send"]["mock"] == [{"method": "POST", "path": "/api/notes", "body": {}}]
    assert {row["status"] for row in unapproved.replayed.rows} == {"PASS"}, unapproved.text + unapproved.replayed.output


def test_gestures_and_typed_text_are_kept_as_they_were(unapproved):
    assert [step for check in unapproved.steps.values() for step in check.get("do", ())][:4] == [
        {"click": 'role=link[name="Help"]'},
        {"dblclick": 'text="Jargon"'},
        {"back": True},
        {"fill": 'role=textbox[name="Title"]', "value": "$${HOME} #1: 'x'"},
    ]


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        (["--output", "profile.yaml"], 2, "is there already"),
        (["--output", "nowhere/a.yaml"], 2, "cannot write there"),
        (["--output", "a.txt"], 2, "must end in .yaml"),
        (["--approve", "fixture-write"], 2, "choose from download, write, destructive"),
        (["--role", "anne"], 2, "did you mean 'ann'"),
        (["--env", "live", "--approve", "write"], 3, "allow_risks rules out write"),
    ],
)
def test_bad_input_changes_no_file_and_sends_nothing(cli, server, flags, code, message):
    path = cli.write("profile.yaml", sample_profile(server, environments={"live": {"allow_risks": ["read-only"]}}))
    before = path.read_bytes()

    result = cli("record", "--config", "profile.yaml", "--role", "ann", *flags, env=ENV)

    assert (result.exit_code, message in result.output) == (code, True), result.output
    assert (list(cli.folder.iterdir()), path.read_bytes(), server.requests) == ([path], before, [])
