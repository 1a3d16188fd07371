"""What `import` promises, for a recording and for any other file."""

import json

import pytest
from support.server import Reply
from typer.testing import CliRunner

from e2e_verification.cli.commands import build_app

JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJlMTIz"


def entry(url, method="GET", status=200, headers=None, body=None, answer=None, **keys):
    request = {"method": method, "url": url, "headers": [{"name": k, "value": v} for k, v in (headers or {}).items()]}
    if body is not None:
        request["postData"] = body if "mimeType" in body else {"mimeType": "application/json", "text": json.dumps(body)}
    return {"request": request, "response": {"status": status, "content": answer or {}}, **keys}


def har(*entries):
    return {"log": {"version": "1.2", "entries": list(entries)}}


def test_a_recording_is_cut_down_to_the_applications_own_requests(imported):
    api = "https://api.shop.test"
    draft = imported(
        har(
            entry("https://www.shop.test/", headers={"Accept": "text/html,*/*;q=0.8", ":path": "/"}, status=304),
            entry("https://www.shop.test/app.js?v=1"),
            entry("https://www.shop.test/avatar", answer={"mimeType": "image/png", "text": "\ud800"}),
            entry("data:text/plain,a"),
            entry("wss://www.shop.test/live", status=101),
            *(entry(f"https://stats.test/hit/{n}") for n in range(9)),
            entry(f"{api}/orders/7", "OPTIONS", headers={"Access-Control-Request-Method": "GET"}),
            entry(f"{api}/orders/7", status=401),
            entry(f"{api}/session", "POST", body={"user": "ann", "password": "x"}),
            entry(f"{api}/orders/8", headers={"If-None-Match": "a", "X-Team": "red"}),
            entry(f"{api}/gql", "POST", body=[{"query": "{a}"}, {"extensions": {"persistedQuery": {}}}]),
            entry(f"{api}/n", "POST", body={"mimeType": "", "params": [{"name": "a", "value": "b+c"}]}, status=0),
        )
    )

    assert draft["document"]["defaults"] == {"api_base": api, "web_base": "https://www.shop.test"}
    assert [{key: each[key] for key in each.keys() - {"id", "role", "draft"}} for each in draft["probes"]] == [
        {"path": "/", "base": "web", "headers": {"Accept": "text/html"}, "expect": {"status": 200}},
        {"path": "/orders/8", "headers": {"X-Team": "red"}, "expect": {"status": 200}},
        {"graphql": "{a}"},
        {"method": "POST", "path": "/n", "form": {"a": "b c"}},
    ]
    left = {"static": 2, "preflight": 1, "not_http": 2, "foreign": 9, "login": 1, "persisted": 1, "repeated": 1}
    assert (draft["left"], draft["routes"]) == (left, ["/", "/orders/{id}"])


def test_no_credential_is_written_or_printed(imported):
    app, random = "https://app.test", "q7Rt2LmXw9KpZa4VbN8sYc3HdJ6fGe1UoT5i"
    headers = {"Cookie": "lang=en-GB; sid=hidden-cookie-1", "X-Api-Key": "hidden", "X-Auth": "hidden", "X-Any": JWT}
    body = {
        "user": {"password": "hidden", "pin": 990099, "name": "kept-name"},
        "credentials": {"a": "hidden"},
        "settings": [{"name": "api_key", "value": "hidden"}],
        "inner": '{"token": "hidden"}',
        "again": "was hidden-typed-2",
        "max_tokens": 12345,
    }
    token = {"text": '{"token": "hidden1answer2token3"}'}
    draft = imported(
        har(
            entry(f"{app}/login", "POST", body={"pw": "hidden-typed-2"}, answer=token),
            entry(
                "https://ann:hidden@app.test/a?access_token=hidden&sig=hidden123&code=US&lang=en-GB", headers=headers
            ),
            entry(f"{app}/b/hidden-cookie-1/hidden1answer2token3/{random}?next=%2Fc%3Ftoken%3Dhidden#token=hidden"),
            entry(f"{app}/c;jsessionid=hidden?t={JWT}"),
            entry(f"{app}/d", "POST", body=body),
            entry(f"{app}/e", "POST", body={"mimeType": "text/xml", "text": "<a><password>hidden</password></a>"}),
            entry(f"{app}/f", "POST", body={"query": 'mutation { set(password: "hidden") }'}),
            entry(f"{app}/g", "POST", body={"mimeType": "application/x-www-form-urlencoded", "text": "_csrf=hidden"}),
            entry("https://ann:hidden@other.test/hidden"),
            entry("https://ann:hid/hidden@app.test/"),
        )
    )

    assert (draft["reads"], draft["writes"]) == (3, 4)
    assert [each for each in ("hid", "990099", JWT[:20], random) if each in draft["everything"]] == []
    assert [each for each in ("kept-name", "12345", "code: US", "en-GB") if each not in draft["everything"]] == []
    assert "E2E_IMPORTED_ACCESS_TOKEN" in draft["variables"]


def test_a_draft_runs_and_is_review_until_a_person_decides(imported, cli, server):
    server.on("GET /notes", {"notes": []})
    url = f"{server.url}/notes?q=%24%7Benv%3AHOME%7D"
    draft = imported(f"curl -u ann:saved-password-1 -H 'X-Text: ${{role}}' '{url}'")
    env = {"E2E_IMPORTED_LOGIN_ID": "bob", "E2E_IMPORTED_LOGIN_PASSWORD": "own-password-2"}

    def run(name):
        return cli(*draft["nextCommands"][0].split()[1:], "--run-dir", name, env=env).row("get-notes")

    assert (server.requests, draft["variables"]) == ([], sorted(env))
    assert (run("draft")["status"], server.requests[0].query) == ("REVIEW", {"q": "${env:HOME}"})
    sent = {name.lower(): value for name, value in server.requests[0].headers.items()}
    assert (sent["x-text"], sent["authorization"]) == ("${role}", "Basic Ym9iOm93bi1wYXNzd29yZC0y")
    server.on("GET /notes", Reply(500))
    assert run("broken")["status"] == "FAIL"
    server.on("GET /notes", {"notes": []})
    cli.write("imported.yaml", (cli.folder / "imported.yaml").read_text().replace("    draft: true", ""))
    assert run("decided")["status"] == "PASS"


def test_no_drafted_write_is_sent_even_with_its_approval(imported, cli, server):
    server.on(".*", {})
    imported(
        har(
            entry(f"{server.url}/orders"),
            entry(f"{server.url}/orders", "POST", body={"a": 1}),
            entry(f"{server.url}/orders/7", "DELETE", status=403),
            entry(f"{server.url}/orders/7/cancel"),
            entry(f"{server.url}/graphql?query=mutation%7Bdrop%7D"),
        )
    )
    steps = [
        {"id": risk, "harness": "api-probes", "risk": risk, "approval": "yes"} for risk in ("write", "destructive")
    ]
    steps.append({"id": "reads", "harness": "api-probes"})
    cli.write("w.yaml", {"version": 1, "name": "w", "profile": "imported.yaml", "steps": steps})

    result = cli("run", "--workflow", "w.yaml", "--approve", "yes", "--run-dir", "run")

    assert [(each.method, each.path) for each in server.requests] == [("GET", "/orders")]
    assert sorted(row["status"] for row in result.rows) == [*["BLOCKED"] * 4, "REVIEW"]


def test_with_a_profile_its_bases_rules_and_schema_apply(imported, cli):
    profile = """
        version: 1
        name: shop
        defaults: {api_base: "http://staging.test/api"}
        roles: [{name: ann}, {name: bob}]
        graphql: [{path: /graphql, schema: schema.graphql}]
        risks: [{method: POST, path: /api/search, risk: read-only}, {path: /api/stats, drop: true}]
        redact: {fields: [iban]}
    """
    path = cli.write("e2e/profile.yaml", profile)
    cli.write("e2e/schema.graphql", "type Query {a: Int}")
    app = "https://production.test"
    saved = har(
        entry(f"{app}/api/search", "POST", body={"iban": "DE02"}),
        entry(f"{app}/api/orders", headers={"Authorization": "Bearer abc"}),
        entry(f"{app}/api/stats", "POST"),
        entry(f"{app}/health"),
        *(entry(f"{app}/api/graphql", "POST", body={"query": query}) for query in ("{a}", "{unknown}")),
        entry(f"{app}/api/second", "POST", body={"query": "{b}"}),
    )

    draft = imported(saved, "--config", path, "--role", "bob")

    assert [each.get("path") or each["graphql"] for each in draft["probes"]] == ["/search", "/orders", "{a}", "/second"]
    assert (draft["writes"], draft["left"]) == (0, {"outside": 1, "dropped": 1})
    assert "DE02" not in draft["everything"]
    assert "Cannot query field 'unknown'" in draft["lost"][-1]
    path.write_text(path.read_text() + "\n".join(draft["profileLines"]))
    checked = cli("validate", "--config", path)
    assert (checked.exit_code, checked.stderr) == (0, "")
    assert "say with --role whose requests these are" in cli("import", "saved", "--config", path).stderr


@pytest.mark.parametrize("existing", ["imported.yaml", "imported.routes.txt"])
def test_no_file_is_overwritten(cli, existing):
    cli.write("saved", "curl http://app.test/a")
    cli.write(existing, "mine")

    result = cli("import", "saved")

    assert (result.exit_code, f"{existing} exists" in result.stderr) == (2, True)
    assert {each.name: each.read_text() for each in cli.folder.glob("imported*")} == {existing: "mine"}


def test_standard_input_may_have_a_byte_order_mark(cli):
    result = CliRunner().invoke(build_app("import"), ["import", "-"], input="\ufeffcurl http://app.test/a\r\n".encode())

    assert "Read 1 request from standard input" in result.stdout
    assert result.stdout.endswith("Next:\n  e2e-verify api --config imported.yaml\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("name,hidden\n", "is neither a HAR file, nor curl commands, nor a Postman collection"),
        ('{"openapi": "3.0.0"}', "give it to `discover --openapi`"),
        ('{"values": []}', "as --postman-env"),
        ('{"item": [\n"hidden', "saved:2: is neither"),
        ('{"item": [{"request": {"header": 5, "url": "hidden"}}]}', "is no Postman collection (item[0].request.header"),
        ('{"log": {"entries": [{"request": "hidden"}]}}', "is no HAR file (log.entries[0].request"),
        ("\ncurl http://app.test -H 'hidden", "saved:2: this command has a quote that is never closed"),
        ("curl.exe http://app.test `\n -H hidden", "PowerShell"),
        ("curl http://app.test/login -d hidden", "nothing to draft, as it has 1 request to log in or out"),
    ],
)
def test_a_file_that_cannot_be_used_says_why_and_quotes_nothing(cli, content, message):
    cli.write("saved", content)

    result = cli("import", "saved")

    assert (result.exit_code, message in result.stderr, "hidden" in result.output) == (2, True, False), result.output
    assert [each.name for each in cli.folder.iterdir()] == ["saved"]
