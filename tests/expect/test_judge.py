import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support.judging import failures, lookup_in

from e2e_verification.documents.models.expectations import Capture
from e2e_verification.expect.capture import NothingCaptured, capture
from e2e_verification.expect.http import ends_at, path_matches
from e2e_verification.expect.observation import Element, Observation, PageRequest, PageState, ProgramOutput


def page():
    elements = {
        "h1": Element(1, True, "Orders"),
        "#qty": Element(1, True, "", "3", False),
        "#gone": Element(0, False),
        "li": Element(2, True, "first"),
    }
    requests = [
        PageRequest("GET", "http://shop.test/api/orders?page=1", 500, "oops"),
        PageRequest("GET", "http://shop.test/api/orders?page=2", 200, '{"total": 3}'),
        PageRequest("POST", "http://shop.test/api/lost", None),
    ]
    return Observation("Orders", 200, page=PageState("/orders/7?tab=2", "Shop", elements, requests, ["boom"]))


def test_2xx_is_required_unless_a_status_is_named():
    assert failures({}, Observation(status=302)) == [("status 2xx", "status 302")]
    assert not failures("status: [200, 4xx]", Observation(status=404))
    assert not failures({"status": "${code}"}, Observation(status=403), {"code": 403})
    assert failures("status: [200, 204]", Observation()) == [("status 200 or 204", "no status")]


def test_headers_are_found_in_any_case_and_read_as_their_operand():
    seen = Observation(headers={"x-total": "10", "x-cached": "true"})

    assert not failures("headers: {X-Total: {gt: 9, equals: 10}, x-cached: true, Server: {exists: false}}", seen)
    assert failures("headers: {X-Total: {not: 10}}", seen) == [
        ("header X-Total does not equal 10", 'header X-Total: "10"')
    ]


def test_a_body_is_shown_as_it_came_so_that_redaction_knows_its_fields():
    assert failures("text: {contains: x}", '{"token": "Abc"}')[0][1] == 'text: {"token": "Abc"}'


def test_a_byte_order_mark_changes_nothing():
    assert not failures("json: {$.a: 1}", '\ufeff{"a": 1}')


@pytest.mark.parametrize("written", ["visible: [h1]", "path: /", "stdout: x", "exit_code: 0", "file: {format: csv}"])
def test_an_expectation_of_another_kind_of_observation_fails(written):
    assert failures(written, "x")


def test_a_program_must_exit_with_0_and_its_files_are_read_as_json():
    files = {"out.json": '{"n": 2}', "log.ndjson": '{"n": 1}\n{"n": 2}\n', "note.txt": "done"}
    seen = Observation('{"a": 1}\n{"a": 2}\n', program=ProgramOutput(3, "warning", files), ndjson=True)
    written = """
        exit_code: 3
        stderr: {contains: warn}
        json: {length: 2}
        files: {out.json: {$.n: 2}, log.ndjson: {'$[*].n': [1, 2]}, note.txt: done, other: {exists: false}}
    """

    assert not failures(written, seen)
    assert failures({}, seen) == [("exit code equals 0", "exit code: 3")]
    assert len(failures("{exit_code: 3, files: {note.txt: {$.a: {exists: false}}, other: {$.a: 1}}}", seen)) == 2


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("path: /orders", "path: /order"),
        ("title: Shop", "title: shop"),
        ("visible: [h1]", "visible: ['#gone']"),
        ("hidden: ['#gone']", "hidden: [h1]"),
        ("hidden: ['#gone']", "hidden: ['#never-looked-for']"),
        ("elements: {'#qty': {value: 3, enabled: false}}", "elements: {'#gone': {enabled: false}}"),
        ("elements: {'#gone': {count: 0}}", "elements: {'#gone': {text: {not: x}}}"),
        ("requests: [{path: /api/*, status: 200, json: {$.total: 3}}]", "requests: [{path: /*}]"),
        ("requests: [{method: post, path: /**}]", "requests: [{path: /api/orders, status: 500, json: {$.total: 3}}]"),
        ("response_url_regex: page=2", "response_url_regex: lost"),
        ("console_errors: 1", "console_errors: 0"),
        ("console_errors: {lte: 1}", "console_errors: {not: {any: {contains: boo}}}"),
    ],
)
def test_page_expectations(good, bad):
    assert not failures(good, page())
    assert len(failures(bad, page())) == 1


PARTS = [('name="note"', "Zürich 東京"), ('name="tag"', "a"), ('name="tag"', ""), ('name="f"; filename="ü.txt"', "x")]
MULTIPART = "".join(f"--b\r\nContent-Disposition: form-data; {head}\r\n\r\n{value}\r\n" for head, value in PARTS)
FIELDS = "note=Z%C3%BCrich+%E6%9D%B1%E4%BA%AC&tag=a&tag=&f=%C3%BC.txt"


@pytest.mark.parametrize(
    ("query", "body", "kind"),
    [
        (FIELDS, "", ""),
        ("note=other", FIELDS, "application/x-www-form-urlencoded; charset=UTF-8"),
        ("", MULTIPART + "--b--", "multipart/form-data; boundary=b"),
        ("", '{"note": "Zürich 東京", "tag": ["a", ""], "f": "ü.txt"}', "text/plain"),
    ],
)
def test_what_a_request_carried_reads_the_same_however_it_was_sent(query, body, kind):
    request = PageRequest("POST", f"http://shop.test/notes?{query}", 200, "{}", body.encode(), kind)
    seen = Observation("", 200, page=PageState("/", "", {}, [request], []))

    assert not failures("requests: [{path: /notes, sent: {$.note: Zürich 東京, $.tag: [a, ''], $.f: ü.txt}}]", seen)
    [(expected, observed)] = failures("requests: [{path: /notes, sent: {$.note: Bern}}]", seen)
    assert ("Bern" in expected, "Zürich" in observed) == (True, True)


def test_nothing_holds_of_a_body_that_cannot_be_read():
    request = PageRequest("POST", "http://shop.test/notes", 200, "{}", b"<note/>", "text/xml")
    seen = Observation("", 200, page=PageState("/", "", {}, [request], []))

    assert "neither JSON nor a form" in failures("requests: [{path: /notes, sent: {$.a: {exists: false}}}]", seen)[0][1]


def test_ends_at():
    assert all(ends_at(path, "/stock") for path in ("/stock", "/stock/7?tab=2", "/stock#top"))
    assert ends_at("", "/") and ends_at("/#/stock/7", "/#/stock") and ends_at("/Z%C3%BCrich", "/Zürich")
    assert not ends_at("/stocktake", "/stock") and not ends_at("/stock", "/")


def test_only_a_double_star_crosses_a_slash():
    assert path_matches("/a/*/c", "/a/b/c") and not path_matches("/a/*", "/a/b/c")
    assert path_matches("/a/**", "/a/b\n/c") and path_matches("/a/**/c", "/a/c")
    assert not path_matches("/a.b", "/axb") and not path_matches("/a", "/a\n") and not path_matches("/a/**", "/ab")


def schema_failures(folder, schema, body):
    file = folder / "order.json"
    file.write_text(schema if isinstance(schema, str) else json.dumps(schema))
    return [observed for _, observed in failures({"schema": str(file)}, body)]


@pytest.mark.parametrize(
    "dialect", ["http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"]
)
def test_a_schema_is_exact_and_may_refer_to_files_beside_it(tmp_path, dialect):
    (tmp_path / "money.json").write_text(json.dumps({"$schema": dialect, "multipleOf": 0.01}))
    properties = {"total": {"$ref": "money.json"}, "n": {"type": "integer"}, "parent": {"$ref": "#"}}
    schema = {"$schema": dialect, "$id": "https://shop.test/order.json", "properties": properties, "required": ["n"]}

    assert not schema_failures(tmp_path, schema, '{"total": 59.98, "n": 2.0, "parent": {"n": 1.0}}')
    assert schema_failures(tmp_path, schema, '{"total": 59.985}') == [
        "$.total: 59.985 (breaks multipleOf 0.01); at $, 'n' is a required property"
    ]


@pytest.mark.parametrize(
    "schema", ["{", "7", {"type": "text"}, {"$ref": "#"}, {"$ref": "absent.json"}, {"$schema": []}]
)
def test_a_broken_schema_fails_and_is_named(tmp_path, schema):
    assert "order.json" in schema_failures(tmp_path, schema, "{}")[0]


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"pattern": r"^\p{L}+$"}, "Zoë", "R2"),
        ({"pattern": "^[0-9]{3}$"}, "123", "123\n"),
        ({"patternProperties": {r"^\d$": False}}, {"\u0663": 1}, {"3": 1}),
        ({"$ref": "urn:shop:n", "$defs": {"n": {"$id": "urn:shop:n", "type": "integer"}}}, 1, "1"),
        ({"anyOf": [{"type": "null"}, {"enum": [1]}]}, None, 2),
    ],
)
def test_a_schema_means_what_the_specification_says(tmp_path, schema, good, bad):
    assert not schema_failures(tmp_path, schema, json.dumps(good))
    assert "(breaks " in schema_failures(tmp_path, schema, json.dumps(bad))[0]


def test_a_schema_is_never_fetched(tmp_path):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            [observed] = schema_failures(tmp_path, {"$ref": f"http://127.0.0.1:{server.server_port}/s.json"}, "{}")
        finally:
            server.shutdown()

    assert "local file" in observed
    assert asked == []


def captured(source, seen):
    return capture(Capture.model_validate(source), Observation(seen) if isinstance(seen, str) else seen, lookup_in({}))


def test_captures():
    assert str(captured("$.a", '{"a": 10.50}')) == "10.50"
    assert captured("$[?@.n == 2].id", '[{"n": 2, "id": 0}, {"n": 3}]') == 0
    assert captured({"header": "Location"}, Observation(headers={"location": "/7"})) == "/7"
    assert captured({"regex": "token=(.)"}, "token=a token=a") == "a"
    assert [captured({"selector": selector}, page()) for selector in ("h1", "#qty")] == ["Orders", "3"]


@pytest.mark.parametrize(
    ("source", "seen", "reason"),
    [
        ("$.a.b", "{}", "found nothing"),
        ("$.a", '{"a": null}', "found null"),
        ("$.a", '{"a": ""}', "found empty text"),
        ("$[*]", "[1, 2]", "found 2 values"),
        ("$.a", "<html>", "not JSON"),
        ({"header": "location"}, "", "found nothing"),
        ({"regex": "id=(.)"}, "id=1 id=2", "found 2 values"),
        ({"selector": "#gone"}, page(), "found nothing"),
        ({"selector": "li"}, page(), "found 2 values"),
    ],
)
def test_a_capture_needs_exactly_one_usable_value(source, seen, reason):
    with pytest.raises(NothingCaptured, match=reason):
        captured(source, seen)


def test_a_plain_check_loads_no_heavy_library():
    script = """
import sys
from e2e_verification.expect.judge import Expect, Observation, judge
judge(Expect.model_validate({"json": {"$.a[0]": 1}}), Observation('{"a": [1]}', 200), str)
print({"jsonpath_rfc9535", "regex", "jsonschema_rs", "simpleeval", "openpyxl"} & set(sys.modules))
"""

    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
