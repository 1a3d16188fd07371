"""What the server gets is what the document, or the answer before, said."""

import gzip
import hashlib
import subprocess
from datetime import date, timedelta

from support.server import Reply

from e2e_verification.documents.models.profile import Profile
from e2e_verification.drivers.variables import Variables

SEND_ON = """
    scenarios:
      - id: s
        role: boss
        steps:
          - {{id: get, path: /source, capture: {capture}}}
          - {{id: send, method: POST, path: /sink, risk: read-only, {keys}}}
"""


def send_on(app, answer, capture, keys, **sections):
    app.server.on("GET /api/source", Reply(200, answer))
    app.server.on("POST /api/sink", 200)
    result = app.api(SEND_ON.format(capture=capture, keys=keys), **sections)
    assert result.exit_code == 0, result.output
    return app.server.seen("POST /api/sink")[0]


def test_a_whole_substitution_keeps_its_type(app):
    sent = send_on(
        app, {"id": 7, "o": {"a": [True]}}, "{id: $.id, o: $.o}", 'body: {ref: "${id}", label: "n-${id}", o: "${o}"}'
    )

    assert sent.json == {"ref": 7, "label": "n-7", "o": {"a": [True]}}


def test_numbers_keep_every_digit(app):
    answer = b'\xef\xbb\xbf{"a": 9007199254740993, "b": 10.50, "c": 0.12345678901234567891}'
    sent = send_on(app, answer, "{a: $.a, b: $.b, c: $.c}", 'body: ["${a}", "${b}", "${c}"]')

    assert sent.body == b"[9007199254740993, 10.50, 0.12345678901234567891]"


def test_substitution_is_one_pass_and_text_stays_text(app):
    app.env["ODD"] = "a$$b${c}\\1"
    keys = (
        'body: {a: "${a}", b: "${env:ODD}", c: "$${a}", d: "${code}", e: "007", f: 2025-01-31, g: 12:30, h: NO, on: 1}'
    )
    sent = send_on(app, {"a": "${other}"}, "{a: $.a}", keys, vars={"code": "007"})

    assert sent.json == {
        "a": "${other}",
        "b": "a$$b${c}\\1",
        "c": "${a}",
        "d": "007",
        "e": "007",
        "f": "2025-01-31",
        "g": "12:30",
        "h": "NO",
        "on": 1,
    }


def test_queries_and_paths_arrive_as_meant(app):
    app.server.on("GET /api/files/.*", 200)
    app.api(
        """
        api_probes:
          - {id: q, role: boss, path: "/files/a%2Fb/${odd}?keep=1", query: {q: "${odd}", day: "${today+3}"}}
        """,
        vars={"odd": "a+b #c&d%/?"},
    )

    [sent] = app.server.seen("GET /api/files/.*")
    assert sent.path == "/api/files/a%2Fb/a%2Bb%20%23c%26d%25%2F%3F"
    assert sent.query == {"keep": "1", "q": "a+b #c&d%/?", "day": str(date.today() + timedelta(3))}


def test_a_line_break_in_a_value_cannot_add_a_header(app):
    app.server.on("GET /api/source", {"a": "x\r\nX-Admin: yes"})
    result = app.api(SEND_ON.format(capture="{a: $.a}", keys='headers: {X-Note: "${a}"}'))

    assert (result.status("s/send"), app.server.seen("POST /api/sink")) == ("BLOCKED", [])


def test_an_upload_is_multipart_whatever_the_default_headers_say(app):
    app.cli.write("Zürich 東京.txt", "Zürich 東京")
    keys = 'files: {doc: "Zürich 東京.txt"}, form: {note: hello}'
    sent = send_on(app, {"a": 1}, "{a: $.a}", keys, defaults={"headers": {"Content-Type": "application/json"}})

    assert sent.headers["content-type"].startswith("multipart/form-data; boundary=")
    assert b'name="note"\r\n\r\nhello' in sent.body
    assert "\r\n\r\nZürich 東京\r\n".encode() in sent.body


def test_half_a_character_in_a_capture_does_not_stop_an_upload(app):
    keys = 'files: {doc: {text: "${a}", name: "${a}.txt"}}, form: {note: "${a}"}'

    assert send_on(app, rb'{"a": "cut\ud83d"}', "{a: $.a}", keys).body.count(b"cut?") == 3


def test_for_each_and_roles_make_a_row_each(app):
    app.server.on("GET /api/items/[12]", 200)
    result = app.api("""
        api_probes: [{id: item, roles: [boss, clerk], path: "/items/${n}", for_each: [{n: 1}, {n: 3}]}]
    """)

    assert [(row["id"], row["role"], row["subject"], row["status"]) for row in result.rows] == [
        ("item[1]", "boss", "GET /items/1", "PASS"),
        ("item[1]", "clerk", "GET /items/1", "PASS"),
        ("item[3]", "boss", "GET /items/3", "FAIL"),
        ("item[3]", "clerk", "GET /items/3", "FAIL"),
    ]


def test_an_env_file_fills_in_what_the_environment_lacks(app):
    app.cli.write("test.env", "\ufeffBOSS_PASSWORD=overruled\r\nexport CLERK_PASSWORD='clerk-password-1'\r\n")
    del app.env["CLERK_PASSWORD"]

    assert app.api("api_probes: [{id: me, roles: [boss, clerk], path: /me}]", "--env-file", "test.env").exit_code == 0


def test_a_compressed_download_is_checked_as_its_plain_bytes(app):
    content = bytes(range(256)) * 40
    headers = {"content-encoding": "gzip", "content-disposition": "attachment; filename*=UTF-8''Z%C3%BCrich.bin"}
    app.server.on("GET /api/blob", Reply(200, gzip.compress(content), headers))
    file = {"name": "Zürich.bin", "bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}
    app.profile(api_probes=[{"id": "blob", "role": "boss", "path": "/blob", "expect": {"file": file}}])
    app.workflow({"id": "exports", "harness": "api-probes", "risk": "download", "approval": "exports"})
    result = app.run("--approve", "exports")

    assert result.exit_code == 0
    assert result.row("blob")["measurements"]["sha256"] == file["sha256"]
    assert not list(result.run_dir.glob("steps/*/artifacts/**/*.bin"))


def test_the_curl_line_repeats_the_request(app):
    app.env["KEY"] = "k3y"
    result = app.api("""
        api_probes:
          - {id: c, role: boss, method: POST, path: /sink, risk: read-only, headers: {X-Key: "${env:KEY}"},
             body: {note: "it's $HOME `id`", key: "${env:KEY}"}}
    """)
    [original] = app.server.seen("POST /api/sink")
    token = original.headers["authorization"].removeprefix("Bearer ")
    curl = result.row("c")["curl"]
    subprocess.run(["sh", "-c", curl], env={"TOKEN": token, "KEY": "k3y"}, check=True, capture_output=True)

    repeated = app.server.seen("POST /api/sink")[1]
    assert "k3y" not in curl
    assert (repeated.body, repeated.headers["x-key"], app.who(repeated)) == (original.body, "k3y", "boss")


def test_an_empty_value_can_be_captured_on_request_and_sent_back_as_it_was(app):
    captures = "{a: {json: $.a, may_be_empty: true}, b: {json: $.b, may_be_empty: true}}"
    sent = send_on(app, {"a": "", "b": None}, captures, 'body: ["${a}", "${b}"]')

    assert sent.json == ["", None]


def test_a_var_without_substitutions_is_not_copied_for_each_check():
    profile = Profile.model_construct(vars={"ids": list(range(500)), "texts": ["${today}", "$${today}"]})
    scope = Variables(profile, {}, date(2031, 4, 5)).scope()

    assert scope("ids") is scope("ids")
    assert scope("texts") == ["2031-04-05", "${today}"]
