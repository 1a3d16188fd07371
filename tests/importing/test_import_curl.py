"""`curl` commands, as browsers copy them and as people write them."""

import pytest

JSON_POST = {"method": "POST", "path": "/a", "query": {"x": "1", "y": "a b"}, "body": {"t": 'it\'s 5% é\n\\ & "so"!'}}
COMMANDS = {
    "chrome for bash": (
        r"""curl 'http://app.test/a?x=1&y=a%20b' \
  -H 'accept: */*' \
  -H 'content-type: application/json' \
  -H 'sec-ch-ua: "Chromium";v="131"' \
  --data-raw $'{"t":"it\'s 5% é\\n\\\\ & \\"so\\"\u0021"}' ;""",
        JSON_POST,
    ),
    "chrome for cmd": (
        r"""curl ^"http://app.test/a?x=1^&y=a^%^20b^" ^
  -H ^"content-type: application/json^" ^
  -H ^"sec-ch-ua: ^\^"Chromium^\^";v=^\^"131^\^"^" ^
  --data-raw ^"^{^

^\^"t^\^":^\^"it's 5^% ^é^\^\n^\^\^\^\ ^& ^\^\^\^"so^\^\^\^"^!^\^"^}^" &""".replace("\n", "\r\n"),
        JSON_POST,
    ),
    "an older browser for cmd": (
        'curl "http://app.test/a?y=a"%"20b" -H "Content-Type: application/json" --data-raw "{""t"":""""}"',
        {"method": "POST", "path": "/a", "query": {"y": "a b"}, "body": {"t": ""}},
    ),
    "firefox's bytes": (
        r"curl http://app.test/a -X PUT -H 'Content-Type: text/plain' --data-binary $'caf\xe9\041'",
        {"method": "PUT", "path": "/a", "headers": {"Content-Type": "text/plain"}, "text": "café!"},
    ),
    "an emoji in two halves": (
        r"curl http://app.test/a --json $'[\"\ud83d\ude00\\n\"]'",
        {"method": "POST", "path": "/a", "headers": {"Accept": "application/json"}, "body": ["😀\n"]},
    ),
    "joined options": (
        "$ curl -sSLXGET -o out.txt -m5 --retry 3 -H'X-Team: red' app.test/a 2>/dev/null | jq .",
        {"path": "/a", "headers": {"X-Team": "red"}, "follow_redirects": True},
    ),
    "data in the query": (
        "curl -G http://app.test/a -d n=1 -d n=2 --data-urlencode 'q=a&b' --url-query 'z=ü'",
        {"path": "/a", "query": {"z": "ü", "n": ["1", "2"], "q": "a&b"}},
    ),
    "a form": (
        "curl --url http://app.test/a -d a=1 -d b=x+y",
        {"method": "POST", "path": "/a", "form": {"a": "1", "b": "x y"}},
    ),
    "an upload": (
        """curl http://app.test/a -F 'note="hi"' -F 'f=@/home/me/a.csv;type=text/csv'""",
        {
            "method": "POST",
            "path": "/a",
            "form": {"note": "hi"},
            "files": {"f": {"name": "a.csv", "content_type": "text/csv", "text": ""}},
        },
    ),
    "two uploads in a field": (
        "curl http://app.test/a -F f=@a.csv -F f=@b.csv",
        {
            "method": "POST",
            "path": "/a",
            "files": {"f": [{"name": "a.csv", "text": ""}, {"name": "b.csv", "text": ""}]},
        },
    ),
    "a browser's multipart body": (
        r"""curl http://app.test/a -H 'content-type: multipart/form-data; boundary=--B' """
        r"""--data-raw $'----B\r\nContent-Disposition: form-data; name="n"\r\n\r\né\r\n----B--\r\n'""",
        {"method": "POST", "path": "/a", "headers": {"Content-Type": "multipart/form-data"}, "form": {"n": "é"}},
    ),
    "variables": (
        'BASE=http://app.test\ncurl -I "$BASE/a/${ID}?text=\\${HOME}&price=\\$$N"',
        {
            "method": "HEAD",
            "path": "/a/${env:E2E_IMPORTED_ID}",
            "query": {"text": "$${HOME}", "price": "${env:E2E_IMPORTED_DOLLAR_SIGN:-$}${env:E2E_IMPORTED_N}"},
        },
    ),
    "escaped brackets": (r"curl 'http://app.test/a?f\[x\]=1&flag'", {"path": "/a?flag", "query": {"f[x]": "1"}}),
}


@pytest.mark.parametrize(("command", "request_keys"), COMMANDS.values(), ids=COMMANDS)
def test_a_command_becomes_the_request_that_curl_would_send(imported, command, request_keys):
    [probe] = imported(command)["probes"]

    assert probe == {"id": probe["id"], "role": "user", **request_keys, "draft": True}


def test_commands_are_found_among_other_lines(imported):
    notes = """# Don't run; curl http://app.test/comment
    curl isn't always installed.
    ```sh
    curl http://app.test/a && curl http://app.test/b --next http://app.test/c  # it's fine
    ID=$(curl -s http://app.test/d)
    curl http://app.test/a
    ```"""

    draft = imported(notes)

    assert [each["path"] for each in draft["probes"]] == ["/a", "/b", "/c", "/d"]
    assert draft["left"] == {"repeated": 1}


def test_a_named_file_is_not_read_and_is_listed(imported, cli):
    cli.write("body.json", '{"from": "the disk"}')

    draft = imported("curl -k http://app.test/a -d @body.json")

    assert draft["lost"] == ["the option --insecure", "what --data reads from a file; name that as `body_file`"]
    assert "the disk" not in draft["everything"]


def test_a_get_that_overrides_its_method_is_a_write(imported):
    draft = imported("curl http://app.test/a/1 -H 'X-HTTP-Method-Override: DELETE'")

    assert (draft["reads"], draft["writes"], draft["routes"]) == (0, 1, [])
