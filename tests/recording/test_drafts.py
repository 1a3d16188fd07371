"""What is drafted from recordings of other shapes. They are made up here, so no browser is needed."""

import asyncio
import json

import pytest
import yaml
from support.browsing import profile

from e2e_verification.app.options import Options
from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.browser.visit import Exchange
from e2e_verification.drivers.permit import Ticket
from e2e_verification.evidence.journal.events import JOURNAL, JournalFile
from e2e_verification.evidence.records import Invocation
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.recording.files import scenario_text
from e2e_verification.recording.recorded import PageShown, RecordedStep, Recording
from e2e_verification.recording.scenario import draft_scenario
from e2e_verification.recording.visit import RecordingJournal

FORM = "application/x-www-form-urlencoded"
IN_ITS_ROW = 'tr:has-text("Buy milk") >> role=button'


class Script:
    """Makes up a recording, and gives the checks that are drafted from it."""

    def __init__(self, cli, server):
        self.cli, self.server, self.steps = cli, server, []

    def step(self, verb, selector, route, *exchanges, shows="", **more):
        after, selectors = PageShown(self.server.url + route, shows), [selector, "a >> visible=true >> nth=0"]
        more = {"value": after.url} if verb == "open" else {"selectors": selectors, "input_type": "text"} | more
        self.steps.append(RecordedStep(verb, after, exchanges=list(exchanges), **more))

    def request(self, method, path, sent=None, answer=None, status=200, location=""):
        is_form, risk = isinstance(sent, str), Risk.of_method(method)
        exchange = Exchange(method, self.server.url + path, "Document" if is_form else "Fetch", status=status)
        exchange.sent = (sent if is_form else json.dumps(sent) if sent else "").encode()
        exchange.body, exchange.sent_type = json.dumps(answer), FORM if is_form else "application/json"
        exchange.location, exchange.ticket = location, Ticket(risk, 0) if risk.mutates else None
        return exchange

    def checks(self):
        self.cli.write("profile.yaml", profile(self.server))
        target = Options(Invocation(command="record", config_file="profile.yaml")).profile_target(Redactor())
        self.text = scenario_text(draft_scenario(Recording(self.steps), target, target.roles["guest"]), "it", "guest")
        asyncio.run(target.resources.close())
        self.cli.write("it.yaml", self.text)
        self.cli.write("profile.yaml", profile(self.server, include=["it.yaml"]))
        validated = self.cli("validate", "--config", "profile.yaml")
        assert validated.exit_code == 0, validated.output
        return {each["id"]: each for each in yaml.safe_load(self.text)["scenarios"][0]["steps"]}


@pytest.fixture
def script(cli, server):
    script = Script(cli, server)
    script.step("open", "", "/notes", shows="Notes")
    return script


def create_a_note(script):
    script.step("fill", "#title", "/notes", value="Buy milk")
    note = {"id": 7, "title": "Buy milk"}
    created = script.request("POST", "/api/notes", {"title": "Buy milk"}, note)
    script.step("click", "#add", "/notes", created, script.request("GET", "/api/notes", answer=[note]))


def test_a_form_gets_its_id_from_the_address_and_is_removed_in_the_page(script):
    script.step("fill", "#title", "/notes", value="Buy milk")
    created = script.request("POST", "/notes", "title=Buy+milk&csrf=abcdefgh123", status=303, location="/notes/7")
    script.step("click", "#add", "/notes/7", created, script.request("GET", "/notes/7", "", "Buy milk"))
    script.step("click", "#delete", "/notes", script.request("POST", "/notes/7/delete", "csrf=abcdefgh123", status=303))

    checks = script.checks()

    assert checks["create-note"]["capture"] == {"note_id": {"url": r"/notes/(\d+)"}}
    assert checks["create-note"]["cleanup"]["remove"] == {"route": "/notes/${note_id}", "do": [{"click": "#delete"}]}
    assert checks["delete-note"]["cleanup"] == {"covered_by": "create-note"}
    assert "abcdefgh123" not in script.text


def test_a_guessed_removal_is_only_a_comment(script):
    create_a_note(script)
    script.step("click", "#pin", "/notes", script.request("PATCH", "/api/notes/7", {"pinned": True}))

    checks = script.checks()

    assert not any("cleanup" in each for each in checks.values())
    assert '#   remove: {method: DELETE, path: "/api/notes/${note_id}"}' in script.text


@pytest.mark.parametrize("path", ["/api/notes/3", "/api/users/7"])
def test_a_write_to_another_object_is_not_covered(script, path):
    create_a_note(script)
    script.step("click", "#other", "/notes", script.request("DELETE", path, status=204))
    script.step("click", IN_ITS_ROW, "/notes", script.request("DELETE", "/api/notes/7", status=204))

    checks = script.checks()

    assert "cleanup" not in checks["send"]
    assert checks["delete-note"]["cleanup"] == {"covered_by": "create-note"}


@pytest.mark.parametrize(
    ("path", "sent"),
    [
        ("/api/notes", [7, 3]),
        ("/api/notes", {"items": [{"id": 7}, {"id": 3}]}),
        ("/api/notes/7,3", None),
        ("/api/notes/7/readers/3", None),
    ],
)
def test_a_deletion_of_anything_else_is_no_cleanup(script, path, sent):
    create_a_note(script)
    script.step("click", IN_ITS_ROW, "/notes", script.request("DELETE", path, sent, status=204))

    assert not any("cleanup" in each for each in script.checks().values())
    assert '#   remove: {method: DELETE, path: "/api/notes/${note_id}"}' in script.text


def test_a_button_that_could_be_another_objects_is_never_clicked_to_delete(script):
    create_a_note(script)
    script.steps[-1].exchanges.append(script.request("GET", "/api/notes/7", answer={"title": "Buy milk"}))
    script.step("click", "#delete", "/notes", script.request("POST", "/notes/7/delete", "csrf=1", status=303))

    assert not any("cleanup" in each for each in script.checks().values())


def test_a_deleting_step_must_name_its_object(script):
    create_a_note(script)
    script.step("click", "#delete", "/notes", script.request("DELETE", "/api/notes/7", status=204))

    checks = script.checks()

    assert checks["create-note"]["cleanup"]["remove"] == {"method": "DELETE", "path": "/api/notes/${note_id}"}
    assert "cleanup" not in checks["delete-note"]


def test_a_change_of_an_old_object_gets_no_marker(script):
    script.step("fill", "#title", "/notes", value="Buy milk")
    script.step("click", "#save", "/notes", script.request("POST", "/notes/3/edit", "title=Buy+milk", status=303))

    assert script.checks()["send"]["do"][0]["value"] == "Buy milk"


def test_secrets_in_fields_addresses_and_selectors_are_left_out(script):
    script.step("fill", "#key", "/notes", value="plain-looking", labels=["API key"])
    script.step("click", 'text="Use plain-looking"', "/notes")
    script.step("click", "", "/notes", selectors=['li:has-text("plain-looking") >> input >> nth=0'])
    script.step("goto", "", "/share", value=f"{script.server.url}/share?token=abcdef123456&page=2", selectors=[])

    [*_, check] = script.checks().values()

    assert check["do"] == [
        {"fill": "#key", "value": "${env:E2E_TYPED_API_KEY}"},
        {"click": "a >> visible=true >> nth=0"},
        {"click": "input >> nth=0"},
        {"goto": "/share?page=2"},
    ]


def test_a_secret_that_is_known_only_after_its_write_was_journaled_is_masked_there(tmp_path):
    journal = RecordingJournal(JournalFile(tmp_path), "verify", "clerk", redactor := Redactor())
    journal.announce("POST /verify/tulip-4821", Ticket(Risk.WRITE, 7))
    redactor.add_secret("tulip-4821")
    journal.finish()

    events = [json.loads(line) for line in (tmp_path / JOURNAL).read_text().splitlines()]
    assert [each["kind"] for each in events] == ["started", "intent", "outcome", "finished"]
    assert events[1]["subject"] == "POST /verify/[REDACTED]"
