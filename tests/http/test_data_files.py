"""Values of the scenario, and bodies and entries from files, as the server receives them."""

import email
import json
import uuid
from datetime import datetime
from xml.etree import ElementTree

import pytest
from support.writes import CHANGE, READ, create

from e2e_verification.documents.errors import DocumentError
from e2e_verification.documents.marker import made_at
from e2e_verification.loading.documents import load_profile

AWKWARD = 'a "b" <c>&]]> \\ \n${role} ü'
SEND = {"id": "send", "role": "clerk", "method": "POST", "path": "/sink", "risk": "read-only"}


@pytest.fixture
def send(project, server, cli):
    """Run a probe, and return what the server received from it."""
    server.on("POST /sink", 200)

    def run(**keys):
        project.describe(api_probes=[SEND | keys], vars={"text": AWKWARD.replace("${", "$${"), "number": 7})
        run.result = cli("api", "--config", "profile.json", "--run-dir", "run")
        return server.seen("POST /sink")

    return run


@pytest.fixture
def load(cli):
    def loaded(probe, files):
        for name, content in files.items():
            (cli.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        profile = {"version": 1, "name": "x", "roles": [{"name": "clerk"}], "api_probes": [SEND | probe]}
        return load_profile(cli.write("profile.yaml", profile))

    return loaded


def test_a_probe_has_uuids_and_a_time_of_its_own(send):
    body = {"ids": ["${uuid}", "${uuid}", "${uuid.a}", "${uuid.b}"], "now": "${now}", "marker": "${marker}"}

    first, second = (each.json for each in send(body=body, for_each=[{"n": 1}, {"n": 2}]))

    assert (first["ids"][0], len({*first["ids"], *second["ids"]})) == (first["ids"][1], 6)
    assert {uuid.UUID(each).version for each in first["ids"]} == {4}
    assert datetime.fromisoformat(first["now"]).timestamp() == made_at(first["marker"])


def test_they_are_the_same_after_a_resume(project, server):
    values = {"reference": "${uuid.order}", "at": "${now}"}
    project.describe(create() | {"body": {"note": "${marker}", **values}}, CHANGE | {"body": values})
    project.crash("verdict")

    assert project.resume().exit_code == 0
    assert server.seen("PATCH .*")[0].json.items() < server.seen("POST /orders")[0].json.items()


def test_a_var_or_capture_wins_and_no_built_in_value_stands_in_for_it(project, server, cli):
    server.on("GET /echo", 200)
    echo = {"path": "/echo", "query": {"uuid": "${uuid}", "now": "${now}"}}
    takes, fails = ({"path": "/me", "capture": {"uuid": path}, "continue": True} for path in ("$.login", "$.none"))
    project.describe(takes, echo, fails, echo, vars={"now": "mine"})

    result = cli("api", "--config", "profile.json", "--run-dir", "run")

    assert [each.query for each in server.seen("GET /echo")] == [{"uuid": "clerk", "now": "mine"}]
    assert result.status("order/step-4") == "BLOCKED"


def test_a_sweep_does_not_take_a_search_by_another_uuid_for_proof(project, order_app, cli):
    step = create()
    step["cleanup"]["find"] = step["cleanup"]["find"] | {"query": {"q": "${uuid}"}}
    project.describe(step)

    assert cli("cleanup", "--workflow", "workflow.json", "--stale", "0s").exit_code == 3


def test_values_stay_values_in_a_json_file(send, cli):
    (cli.folder / "b.json").write_bytes(b'\xef\xbb\xbf{"a": "<${text}>",\r\n "n": "${number}", "price": 1.10}\r\n')

    [sent] = send(body_file="b.json")

    assert (sent.json["a"], sent.json["n"], b"1.10" in sent.body) == (f"<{AWKWARD}>", 7, True)
    assert sent.headers["content-type"] == "application/json"


@pytest.mark.parametrize(("name", "headers"), [("b.XML", {}), ("b.tpl", {"Content-Type": "application/soap+xml"})])
def test_values_stay_values_in_an_xml_file(send, cli, name, headers):
    cli.write(name, "<a one='${text}' two=\"${text}\"><b>${text}</b><c><![CDATA[${text}]]></c></a>")

    [sent] = send(body_file=name, headers=headers)

    root = ElementTree.fromstring(sent.body)
    assert [*root.attrib.values(), *(each.text for each in root)] == [AWKWARD] * 4
    assert "xml" in sent.headers["content-type"]


def test_any_other_file_keeps_its_line_ends(send, cli):
    (cli.folder / "b.txt").write_bytes(b"N:${number}\r\nEND\n")

    assert send(body_file="b.txt")[0].body == b"N:7\r\nEND\n"


def test_the_variables_of_a_file_are_masked(send, cli, server, monkeypatch):
    monkeypatch.setenv("HIDDEN", "a-value-<to>-hide")
    cli.write("b.xml", "<a>${env:HIDDEN}</a>")
    server.on("POST /sink", lambda request: {"echo": request.body.decode()})

    assert b"a-value-&lt;to&gt;-hide" in send(body_file="b.xml", expect={"status": 201})[0].body
    assert (send.result.exit_code, "a-value-" in send.result.everything) == (2, False)


def test_the_guard_sees_the_body_of_a_file(send, cli):
    cli.write("b.json", json.dumps({"query": "mutation { wipe }"}))

    assert send(body_file="b.json") == []
    assert send.result.exit_code == 3


def test_a_resource_finds_its_canaries_in_a_file(project, order_app, cli):
    cli.write("order.json", '{"note": "${canary.note}"}')
    resource = {
        "id": "order",
        "owner": "clerk",
        "create": {"method": "POST", "path": "/orders", "body_file": "order.json", "capture": {"id": "$.id"}},
        "read": {"path": READ["path"], "allow": ["clerk", "guest"]},
        "delete": {"method": "DELETE", "path": READ["path"], "allow": ["clerk", "guest"]},
    }
    project.describe(resources=[resource], step={"also": {"destructive": "remove"}})

    result = project.run("--approve", "remove")

    assert (result.exit_code, order_app.leftovers) == (0, []), result.output
    assert order_app.server.seen("POST /orders")[0].json["note"].startswith("e2ev")


def test_a_field_may_have_several_files(send, cli):
    cli.write("a.txt", "first")

    [sent] = send(files={"docs": ["a.txt", {"text": "second", "name": "b.txt"}]}, expect={"status": 201})

    message = email.message_from_bytes(f"content-type: {sent.headers['content-type']}\n\n".encode() + sent.body)
    parts = [
        (each.get_param("name", header="content-disposition"), each.get_payload()) for each in message.get_payload()
    ]
    assert parts == [("docs", "first"), ("docs", "second")]
    assert send.result.row("send")["curl"].count("-F docs=@") == 2


def test_each_row_of_a_table_is_sent(send, cli):
    cli.write("rows.csv", "item,count,zip:text\nrope,2,1011\n")

    [sent] = send(for_each="rows.csv", body=["${item}", "${count}", "${zip}"])

    assert sent.json == ["rope", 2, "1011"]


def test_a_scenarios_columns_take_their_spelling_from_the_files_of_its_steps(project, server, cli):
    server.on("POST /sink", 200)
    cli.write("rows.csv", "Order ID\n7\n")
    cli.write("b.json", '["${order_id}"]')
    project.describe(SEND | {"body_file": "b.json"}, scenario={"for_each": "rows.csv"})

    cli("api", "--config", "profile.json", "--run-dir", "run")

    assert server.seen("POST /sink")[0].json == [7]


@pytest.mark.parametrize(
    "text",
    [
        'item_name,urgent\n"rope, thick",true\n007,false\n',
        "\ufeffItem Name;URGENT\r\nrope, thick;TRUE\r\n;\r\n007;FALSE\r\n",
        "Cases\t\nExported\ttoday\n\n item_name \turgent\nrope, thick\ttrue\nitem_name\turgent\n007\tfalse",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(load, text):
    loaded = load({"for_each": "rows.csv", "body": ["${item_name}", "${urgent}"]}, {"rows.csv": text})

    entries = [{"item_name": "rope, thick", "urgent": True}, {"item_name": "007", "urgent": False}]
    assert loaded.profile.api_probes[0].for_each == entries


@pytest.mark.parametrize(
    ("probe", "content", "message"),
    [
        ({"for_each": "f.csv"}, "a;b\n1;2,50\n", "f.csv:2: cell B2: could be a number or a text"),
        ({"for_each": "f.csv", "text": "${a}"}, "a,b\n1,2\n3,4\n5,6,7\n", "cell C4: its column has no name"),
        ({"for_each": "f.csv", "text": "${a}"}, "a,b\n,kg\nx,2\ny,5\n", "f.csv:2: looks like a row of units"),
        (
            {"for_each": "f.csv", "text": "${a}"},
            "a,b\nx,2.5\ny,4\n\nGesamt,6.50\n",
            "f.csv:5: looks like a row of totals",
        ),
        ({"for_each": "f.csv", "text": "${a}"}, "a,b\nx,1\ny,2\nTotal,3\n", "looks like a row of totals"),
        ({"for_each": "f.csv", "text": "${a}"}, "a,A\n1,2\n", "column A is 'a' too"),
        ({"for_each": "f.csv", "text": "${a}"}, "a,b\n", "needs a header row"),
        ({"for_each": "f.csv", "text": "${a}"}, b"a\ncaf\xe9\n", "save it as UTF-8"),
        ({"for_each": "f.csv", "text": "${colour}"}, "color\nred\n", "did you mean 'color'?"),
        ({"for_each": "none.csv", "text": "${a}"}, "", "for_each: no file 'none.csv'"),
        ({"body_file": "f.json"}, '{\n"a": ${uuid}}', "f.json:2: not valid JSON (column 6); put the substitution in"),
        ({"body_file": "f.json"}, '{"a": "${markr}"}', "body_file: in f.json: unknown name ${markr}"),
        ({"body_file": "f.json"}, "[" * 200 + "]" * 200, "deeper than the limit"),
        ({"body_file": "f.json", "form": {"a": 1}}, "{}", "a request has one body"),
        ({"body_file": "${role}.json"}, "", "its name can hold no substitution"),
        ({"files": {"docs": []}}, "", "must name at least one file"),
    ],
)
def test_a_mistake_is_named_once(load, probe, content, message):
    with pytest.raises(DocumentError) as error:
        load(probe, {"f.csv": content, "f.json": content})

    assert [message in str(each) for each in error.value.problems] == [True], error.value


@pytest.mark.parametrize(
    "rows",
    ["x,1 y,2 z,3", "x,0 y,5 z,5", "1,2 4,5 9,7", "x,007 y,8 z,9", "x,${role} y,8 z,9", "x,1 y,many total,none"],
)
def test_entries_are_not_taken_for_units_or_totals(load, rows):
    loaded = load({"for_each": "f.csv", "text": "${a}"}, {"f.csv": "\n".join(["a,b", *rows.split()])})

    assert len(loaded.profile.api_probes[0].for_each) == 3


def test_a_changed_file_is_a_changed_profile(load, cli):
    probe = {"for_each": "f.csv", "body_file": "f.json", "expect": {"schema": "s.json"}}
    files = {"f.csv": "a\n1\n", "f.json": '["${a}"]', "s.json": "{}"}
    changes = [{}, {"f.csv": "A\r\n1\r\n"}, {"f.csv": "a\n2\n"}, {"f.json": '["${a}", 1]'}]

    first, resaved, *changed = (load(probe, files | change) for change in changes)

    assert (resaved.digest, first.digest in {each.digest for each in changed}) == (first.digest, False)
    assert first.files == {(cli.folder / name).resolve() for name in ("profile.yaml", *files)}
