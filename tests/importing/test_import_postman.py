"""Postman collections and environments."""

import json

import pytest

BASE = [{"key": "base", "value": "https://{{host}}/v1"}, {"key": "host", "value": "app.test"}]


def collection(*items, **keys):
    return {"info": {"name": "Shop"}, "item": list(items), "variable": BASE, **keys}


def item(url="{{base}}/a", tests="", name="A", response=(), **request):
    event = [{"listen": "test", "script": {"exec": tests.split("\n")}}]
    return {"name": name, "request": {"url": url, **request}, "event": event, "response": list(response)}


def test_folders_variables_and_disabled_entries(imported):
    url = {
        "raw": "{{base}}/users/:user/:part?size=5&old=1",
        "host": ["{{base}}"],
        "path": ["users", ":user", ":part"],
        "query": [{"key": "size", "value": "{{size}}"}, {"key": "old", "value": None, "disabled": True}],
        "variable": [{"key": "user", "value": "ann"}, {"key": "part", "value": "<string>"}],
    }
    header = [{"key": "X-On", "value": 1}, {"key": "X-Off", "value": "1", "disabled": True}]
    folder = {"name": "Users", "variable": [{"key": "size", "value": 5}], "item": [item(url, header=header)]}

    draft = imported({"collection": collection(folder, item("{{base}}/b?size={{size}}"))})

    first, second = draft["probes"]
    assert (first["title"], first["path"]) == ("Users / A", "/v1/users/ann/${env:E2E_IMPORTED_PART}")
    assert (first["query"], first["headers"]) == ({"size": "5"}, {"X-On": "1"})
    assert (second["id"], second["query"]) == ("a-2", {"size": "${env:E2E_IMPORTED_SIZE}"})
    assert draft["routes"] == ["/v1/b?size=", "/v1/users/{name}/{part}?size="]


JSON = {"raw": {"language": "json"}}
BODIES = [
    ({"mode": "raw", "raw": '{"a": "http://x" // why\n}', "options": JSON}, {"body": {"a": "http://x"}}),
    (
        {"mode": "raw", "raw": '{"a": {{n}}}', "options": JSON},
        {"headers": {"Content-Type": "application/json"}, "text": '{"a": ${env:E2E_IMPORTED_N}}'},
    ),
    ({"mode": "urlencoded", "urlencoded": [{"key": "a", "value": "1&2"}], "raw": "old"}, {"form": {"a": "1&2"}}),
    (
        {"mode": "formdata", "formdata": [{"key": "f", "type": "file", "src": "C:\\me\\a.png"}]},
        {"files": {"f": {"name": "a.png", "text": ""}}},
    ),
    ({"mode": "file", "file": {"src": "a.bin"}}, {}),
    ({"mode": "raw", "raw": "a", "disabled": True}, {}),
]


@pytest.mark.parametrize(("body", "keys"), BODIES)
def test_each_mode_of_body(imported, body, keys):
    [probe] = imported(collection(item(method="POST", body=body)))["probes"]

    assert probe == {"id": "a", "title": "A", "role": "user", "method": "POST", "path": "/v1/a", **keys, "draft": True}


def test_each_guid_is_a_uuid_of_its_own_and_no_credential(imported):
    header = [{"key": "Idempotency-Key", "value": "{{$guid}}"}]
    body = {"mode": "raw", "raw": '["{{$guid}}", "{{$randomUUID}}", "{{$isoTimestamp}}"]', "options": JSON}

    draft = imported(collection(item(method="POST", header=header, body=body), item("{{base}}/b/{{$guid}}")))

    read, write = draft["probes"]
    assert (write["headers"], write["body"]) == ({"Idempotency-Key": "${uuid}"}, ["${uuid.2}", "${uuid.3}", "${now}"])
    assert (read["path"], draft["lost"]) == ("/v1/b/${uuid}", [])


def test_graphql_is_a_read_or_a_write_by_what_it_asks(imported):
    def asking(query):
        body = {"mode": "graphql", "graphql": {"query": query, "variables": '{"id": 7}'}}
        return item("{{base}}/graphql", method="POST", body=body)

    draft = imported(collection(asking("mutation { drop }"), asking("query($id: ID) {\n  # one\n  order(id: $id) }")))

    assert (draft["reads"], draft["writes"], draft["document"]["graphql"]) == (1, 1, ["/v1/graphql"])
    assert draft["probes"][0]["graphql"] == "query($id: ID) { order(id: $id) }"
    assert draft["probes"][0]["variables"] == {"id": 7}


@pytest.mark.parametrize(
    ("tests", "status", "lost"),
    [
        ('pm.test("ok", function () {\n  pm.response.to.have.status(404);\n});', 404, []),
        ("pm.test('a', () => { pm.expect(pm.response.code).to.be.oneOf([200, 204]); });", [200, 204], []),
        ('tests["ok"] = responseCode.code === 202;', 202, []),
        ("pm.response.to.be.ok; pm.globals.set('a', 1)", 200, ["its test script, but for the status"]),
        ("if (x) { pm.response.to.have.status(404) }", 203, ["its test script"]),
        ("// pm.response.to.have.status(404)", 203, []),
    ],
)
def test_the_status_is_that_of_a_plain_test_or_else_of_a_saved_success(imported, tests, status, lost):
    draft = imported(collection(item(tests=tests, response=[{"code": 500}, {"code": 203}])))

    assert (draft["probes"][0]["expect"], draft["lost"]) == ({"status": status}, lost)


@pytest.mark.parametrize("settings", [[{"key": "token", "value": "{{t}}"}], {"token": "{{t}}"}], ids=["2.1", "2.0"])
def test_a_login_is_inherited_and_its_values_stay_out(imported, cli, settings):
    values = [{"key": "t", "value": "first-hidden-1"}, {"key": "s", "value": "hush", "type": "secret"}]
    cli.write("env.json", json.dumps({"values": [*values, {"key": "host", "value": "staging.test"}]}))
    items = item("{{base}}/a/{{t}}?s={{s}}"), item("{{base}}/open", auth={"type": "noauth"})

    draft = imported(collection(*items, auth={"type": "bearer", "bearer": settings}), "--postman-env", "env.json")

    assert draft["document"]["defaults"] == {"api_base": "https://staging.test"}
    assert draft["document"]["roles"][0]["headers"] == {"Authorization": "Bearer ${env:E2E_IMPORTED_LOGIN_TOKEN}"}
    assert [each["role"] for each in draft["probes"]] == ["user", "anonymous"]
    assert [each for each in ("first-hidden-1", "hush") if each in draft["everything"]] == []


def test_a_base_without_a_value_is_the_profiles_or_a_variable(imported, cli):
    cli.write("p.yaml", "{version: 1, name: p, defaults: {api_base: 'http://app.test/api'}, roles: [{name: me}]}")
    saved = collection(item("{{url}}/a"), item("{{url}}/api/b"))

    assert [each["path"] for each in imported(saved, "--config", "p.yaml")["probes"]] == ["/a", "/b"]
    assert imported(saved, "--output", "b.yaml")["document"]["defaults"] == {"api_base": "${env:E2E_IMPORTED_URL}"}


def test_variables_that_grow_without_bound_are_refused(cli):
    variable = [{"key": f"v{n}", "value": "x" * 1000 + f"{{{{v{n + 1}}}}}" * 20} for n in range(9)]
    cli.write("c.json", json.dumps(collection(item("http://app.test/{{v0}}"), variable=variable)))

    assert "more than the limit of 50 MB" in cli("import", "c.json").stderr
