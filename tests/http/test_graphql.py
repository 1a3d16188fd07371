"""GraphQL checks against a real GraphQL server: verdicts, writes and their cleanup, and what reaches the server."""

import pytest
from support.apps import findings
from support.notes_graphql import SDL, NotesGraphql
from support.server import Reply

ENDPOINT = {"graphql": [{"path": "/graphql"}]}
WRITES = {"id": "writes", "harness": "scenarios", "risk": "write", "approval": "ok"}
ROWS = """
access:
  - {id: payroll, graphql: "{payroll}", allow: [boss]}
  - {id: note, graphql: "{note(id: 1) {title}}", allow: [boss]}
  - {id: by-get, method: GET, graphql: "query($id: ID!) {note(id: $id) {title}}", variables: {id: 1}, allow: [boss]}
  - {id: field, graphql: '{search(text: "") {audit}}', allow: [boss], skip: [anonymous], proof: Checked by Quill}
  - {id: as-a-body, method: POST, path: /graphql, body: {query: "{note(id: 1) {__typename audit}}"}, allow: [boss]}
"""
LIFECYCLE = """
scenarios:
  - id: note
    role: boss
    steps:
      - id: create
        graphql: 'mutation {createNote(input: {title: "${marker}"}) {id}}'
        capture: {id: $.data.createNote.id}
        cleanup:
          find:
            graphql: "query($text: String) {search(text: $text) {id title}}"
            variables: {text: "${marker}"}
            items: $.data.search
            match: {$.title: "${marker}"}
            capture: {id: $.id}
            settle_seconds: 0.05
          remove: {graphql: "mutation {deleteNote(id: ${id})}"}
          verify:
            graphql: "{note(id: ${id}) {id title}}"
            expect: {json: {$.data.note: null}}
            until: {timeout_seconds: 0.1}
      - id: others
        access:
          - id: rename
            graphql: 'mutation {renameNote(id: ${id}, title: "${marker} by ${role}") {%s}}'
            allow: [boss]
            unchanged: {graphql: "{note(id: ${id}) {title}}"}
            confirm: boss
            cleanup: {covered_by: create}
"""


@pytest.fixture
def notes(app):
    return NotesGraphql(app)


def run_writes(app, text):
    app.profile(text, **ENDPOINT)
    app.workflow(WRITES)
    return app.run("--approve", "ok")


def test_codes_and_null_are_refusals_where_an_allowed_role_got_data(app, notes):
    result = app.api(ROWS, **ENDPOINT)

    assert (result.exit_code, findings(result), len(result.rows)) == (0, {}, 14)
    assert {"check": "note", "role": "boss"} in result.row("note", "clerk")["proven_by"]


@pytest.mark.parametrize(
    ("fault", "leaks"),
    [("open-payroll", {"payroll"}), ("open-notes", {"note", "by-get"})],
)
def test_a_seeded_fault_is_a_leak_at_its_rows(app, notes, fault, leaks):
    notes.faults = {fault}

    expected = {(row, role): "leak" for row in leaks for role in ("clerk", "anonymous")}
    assert findings(app.api(ROWS, **ENDPOINT)) == expected


def test_a_field_that_is_no_longer_withheld_is_a_leak(app, notes):
    notes.faults = {"open-notes", "open-field"}

    assert findings(app.api(ROWS, **ENDPOINT)).keys() >= {("field", "clerk"), ("as-a-body", "clerk")}


def test_what_is_neither_data_nor_a_refusal_never_passes(app, notes):
    app.server.on("GET /api/rest", {"errors": [{"message": "later"}], "success": False})
    app.server.on("GET /api/import", {"id": 4, "errors": [{"row": 3}]})
    result = app.api(
        """
        access:
          - {id: crash, graphql: "{broken}", allow: [boss], skip: [anonymous]}
          - {id: mistyped, graphql: "{payrol}", allow: [], skip: [boss, anonymous]}
          - {id: no-object, graphql: "{note(id: 9) {title}}", allow: [boss], skip: [anonymous]}
          - {id: untried, graphql: "{note(id: 1) {title}}", denied_only: true, allow: [boss], skip: [anonymous]}
          - {id: own-code, graphql: "{payroll}", allow: [boss], denied: {codes: [NOPE]}, skip: [anonymous]}
        api_probes:
          - {id: partly, role: boss, graphql: "{me broken}"}
          - {id: partly-meant, role: boss, graphql: "{me broken}", expect: {json: {$.data.me: boss}}}
          - {id: absent, role: boss, graphql: "{broken}", expect: {json: {$.data.secret: {exists: false}}}}
          - {id: null-by-crash, role: boss, graphql: "{me broken}", expect: {json: {$.data.broken: null}}}
          - {id: null-by-refusal, role: clerk, graphql: "{payroll}", expect: {json: {$.data: null}}}
          - {id: status, role: boss, graphql: "{broken}", expect: {status: 200}}
          - {id: rest, role: boss, path: /rest}
          - {id: rest-with-content, role: boss, path: /import}
          - {id: refused, role: clerk, graphql: "{payroll}", expect: {refused: true}}
          - {id: by-code, role: clerk, graphql: "{payroll}", expect: {json: {"$.errors[0].extensions.code": FORBIDDEN}}}
          - {id: let-in, role: boss, graphql: "{payroll}", expect: {refused: true}}
          - {id: crash-is-no-refusal, role: boss, graphql: "{broken}", expect: {refused: true}}
        """,
        **ENDPOINT,
    )

    assert findings(result) == {
        ("crash", "boss"): "server-error",
        ("crash", "clerk"): "control-failed",
        ("mistyped", "clerk"): "unclear-answer",
        ("no-object", "boss"): "locked-out",
        ("no-object", "clerk"): "control-failed",
        ("untried", "clerk"): "unproven",
        ("own-code", "clerk"): "unclear-answer",
        ("let-in", "boss"): "leak",
    } | {
        (name, "boss"): "expectation-failed"
        for name in ("partly", "null-by-crash", "absent", "status", "rest", "crash-is-no-refusal")
    }
    assert "the resolver crashed" in result.row("partly")["reason"]
    assert "Ida Quill" not in result.everything


@pytest.mark.parametrize(
    "answer",
    ["<h1>Shop</h1>", {"error": "no"}, {"errors": {"message": "no"}}, {"data": None, "errors": ["no"], "id": 1}],
)
def test_an_answer_that_is_no_graphql_is_no_access(app, answer):
    app.server.on("POST /api/graphql", answer)
    result = app.api(
        f'{ROWS}api_probes: [{{id: probe, role: boss, graphql: "{{me}}"}}]',
        "--only",
        "probe",
        "--only",
        "note",
        **ENDPOINT,
    )

    assert ([row["status"] for row in result.rows if row["role"] == "boss"], result.status("note", "clerk")) == (
        ["FAIL"] * 2,
        "BLOCKED",
    )


def test_an_error_that_quotes_a_secret_is_not_cut_within_it(app):
    app.server.on("POST /api/graphql", {"errors": [{"message": "x" * 190 + app.env["BOSS_PASSWORD"]}]})

    assert "boss-pass" not in app.api('api_probes: [{id: x, role: boss, graphql: "{me}"}]', **ENDPOINT).everything


def test_a_refusal_of_a_dead_session_is_asked_again(app, notes):
    payroll = notes.payroll

    def expire_once(who):
        notes.payroll = payroll
        app.tokens.clear()
        return payroll(None)

    notes.payroll = expire_once
    result = app.api('api_probes: [{id: x, role: boss, graphql: "{payroll}", expect: {refused: true}}]', **ENDPOINT)

    assert findings(result) == {("x", "boss"): "leak"}


@pytest.mark.parametrize(
    ("fault", "selection", "found"),
    [
        (None, "id", {}),
        ("open-rename", "id", {"clerk": "leak"}),
        ("refused-but-applied", "id", {"clerk": "leak"}),
        ("open-rename", "seal", {"clerk": "leak"}),  # It runs, and only its result is FORBIDDEN.
    ],
)
def test_a_write_is_tried_as_each_role_and_cleaned_up(app, notes, fault, selection, found):
    notes.faults = {fault}
    result = run_writes(app, LIFECYCLE % selection)

    assert findings(result) == {("note/others/rename", role): code for role, code in found.items()}
    assert (result.status("note/create/cleanup"), list(notes.notes)) == ("PASS", ["1"])
    assert [name for name, _ in notes.mutations].count("createNote") == 1


def test_what_a_step_has_deleted_is_not_deleted_again(app, notes):
    delete = '{id: delete, graphql: "mutation {gone: deleteNote(id: ${id})}", cleanup: {covered_by: create}}'
    result = run_writes(app, f"{LIFECYCLE % 'id'}      - {delete}")

    assert (findings(result), [name for name, _ in notes.mutations].count("deleteNote")) == ({}, 1)


def test_an_error_after_the_change_was_stored_leaves_nothing_behind(app, notes):
    notes.faults = {"crash-after-create"}
    result = run_writes(app, LIFECYCLE % "id")

    assert (result.status("note/create"), result.status("note/create/cleanup")) == ("FAIL", "PASS")
    assert notes.mutations == [("createNote", "boss"), ("deleteNote", "boss")]


def test_a_removal_that_is_refused_with_status_200_is_residue(app, notes):
    notes.faults = {"undeletable"}
    row = run_writes(app, LIFECYCLE % "id").row("note/create/cleanup")

    assert (row["reason_code"], "FORBIDDEN" in row["observed"]) == ("residue", True)


def test_an_outage_does_not_prove_an_object_gone(app, notes):
    def go_down(who, id):
        notes.note = lambda who, id: notes.broken(who)
        notes.broken(who)

    notes.deleteNote = go_down

    assert run_writes(app, LIFECYCLE % "id").status("note/create/cleanup") == "BLOCKED"


def test_a_gateways_error_leaves_nothing_behind(app, notes):
    def answer(request):
        served = notes._serve(request)
        return {"errors": [{"message": "upstream failed"}]} if b"createNote" in request.body else served

    app.server.on("POST /api/graphql", answer)

    assert (run_writes(app, LIFECYCLE % "id").status("note/create"), list(notes.notes)) == ("FAIL", ["1"])


@pytest.mark.parametrize(
    ("mutation", "expect", "code"),
    [
        ('createNote(input: {title: "a"}) {seal}', "{refused: true}", "leak"),
        (
            'a: renameNote(id: 2, title: "a") {id} b: renameNote(id: 1, title: "a") {id}',
            "{refused: true}",
            "write-in-doubt",
        ),
        ('renameNote(id: 9, title: "a") {id}', "{json: {$.errors: {exists: true}}}", "write-in-doubt"),
        ('renameNote(id: 1, title: "a") {id}', '{json: {"$.errors[0].extensions.code": FORBIDDEN}}', None),
    ],
)
def test_a_mutation_that_may_have_run_does_not_pass_as_refused(app, notes, mutation, expect, code):
    notes.notes["2"] = {"id": "2", "title": "Mine", "owner": "clerk"}
    step = f"{{id: x, graphql: 'mutation {{{mutation}}}', expect: {expect}}}"

    assert (
        findings(run_writes(app, f"scenarios: [{{id: s, role: clerk, steps: [{step}]}}]")).get(("s/x", "clerk")) == code
    )


def test_a_mistaken_capture_removes_no_other_note(app, notes):
    notes.createNote, create = lambda who, input: create(who, input) and notes.notes["1"], notes.createNote
    result = run_writes(app, LIFECYCLE % "id")

    assert (result.row("note/create")["reason_code"], notes.notes["1"]["title"]) == ("ownership-unknown", "Merger plan")
    assert list(notes.notes) == ["1"]


@pytest.mark.parametrize(
    ("keys", "code"),
    [("", "unproven"), (', unchanged: {graphql: "{note(id: 1) {title}}"}', None)],
)
def test_a_refused_mutation_without_confirm_needs_its_object_shown(app, notes, keys, code):
    row = f'{{id: x, graphql: "mutation {{deleteNote(id: 1)}}", allow: [boss], skip: [clerk]{keys}}}'
    app.profile(f"access: [{row}]", **ENDPOINT)
    app.workflow(WRITES | {"harness": "access"})

    assert findings(app.run("--approve", "ok")).get(("x", "anonymous")) == code


def test_no_mutation_reaches_the_server_in_a_read_only_run(app, notes):
    mutation = "mutation {deleteNote(id: 1)}"
    probes = [
        {"graphql": mutation, "expect": {"refused": True}},
        {"method": "POST", "path": "/graphql", "body": {"query": mutation}, "risk": "read-only"},
        {"method": "POST", "path": "/graphql", "body": [{"query": "{me}"}, {"query": mutation}], "risk": "read-only"},
        {"path": "/graphql", "query": {"query": mutation}},
        {"graphql": "mutation {markRead deleteNote(id: 1)}"},
        {"graphql": "mutation {markRead}"},
    ]
    rules = [{"path": "/api/graphql", "risk": "read-only"}, {"operation": "markRead", "risk": "read-only"}]
    named = [each | {"id": f"p{number}", "role": "boss"} for number, each in enumerate(probes)]
    for declared in (ENDPOINT, {}):
        result = app.api(api_probes=named if declared else named[1:4], risks=rules, **declared)
        assert "operation: deleteNote" in result.row("p1")["reason"]

    assert notes.mutations == [("markRead", "boss")]


def test_a_captured_text_stays_one_value(app, notes):
    notes.notes["1"]["title"] = title = 'x") {id} } mutation { deleteNote(id: 1) } \\ ${role} # """'
    steps = """
        scenarios:
          - id: s
            role: boss
            steps:
              - {id: get, graphql: "{note(id: 1) {title}}", capture: {title: $.data.note.title}}
              - id: search
                graphql: |
                  {a: search(text: "${title}") {id} b: search(text: ${title}) {id}
                   c: search(text: \"""${title}\""") {id}}
                expect: {json: {"$.data.*[0].id": ["1", "1", "1"]}}
    """

    assert (findings(app.api(steps, **ENDPOINT)), notes.mutations, notes.notes["1"]["title"]) == ({}, [], title)


def test_a_login_and_its_whoami_may_be_graphql(app, notes):
    login = {
        "graphql": "mutation($u: String!) {login(user: $u, password: ${account.password})}",
        "variables": {"u": "${account.id}"},
        "token_path": "data.login",
        "whoami": {"graphql": "{me}", "expect": {"json": {"$.data.me": "${account.id}"}}},
    }
    app.env["CLERK_PASSWORD"] = "not-the-password"
    result = app.api('access: [{id: x, graphql: "{payroll}", allow: [boss]}]', api_login=login, **ENDPOINT)

    assert findings(result) == {("x", "clerk"): "login-failed"}
    assert "BAD_CREDENTIALS" in result.row("x", "clerk")["reason"]
    assert not any(secret in result.everything for secret in (*app.tokens, *app.env.values()))


def test_a_query_comes_from_a_file_and_goes_to_the_endpoint_that_it_names(app, notes):
    (app.cli.folder / "two.graphql").write_bytes(b"\xef\xbb\xbfquery A {me}\r\nmutation B {markRead}\r\n")
    app.cli.write("notes.graphql", SDL)
    endpoints = [{"path": "/other"}, {"path": "/graphql", "schema": "notes.graphql"}]
    query = {"file": "two.graphql", "operation_name": "A", "endpoint": "/graphql"}
    probe = {"id": "x", "role": "boss", "graphql": query, "expect": {"json": {"$.data.me": "boss"}}}

    assert (app.api(api_probes=[probe], graphql=endpoints).status("x"), notes.mutations) == ("PASS", [])


def test_each_mistake_in_a_query_is_an_error_at_its_line(app):
    app.cli.write("notes.graphql", SDL)
    app.cli.write("bad.graphql", "type {")
    mistakes = {
        'graphql: "{note(id: 1) {title}", endpoint: /a': "is no GraphQL: Expected Name, found <EOF> (line 1, column 21",
        'graphql: "{note(id: ${role}) {titel}}", endpoint: /a': "Did you mean 'title'?",
        'graphql: "{me}"': "needs `endpoint`, since the profile has several: /a, /b",
        'graphql: "{me}", endpoint: /c': "'/c' is not under the profile's `graphql`",
        "graphql: {file: none.graphql}, endpoint: /a": "none.graphql cannot be read",
        'graphql: "query A {me} query B {me}", endpoint: /a': "needs an `operation_name` that is one of its",
        'graphql: "subscription {me}", endpoint: /a': "is a subscription",
        'graphql: "mutation {markRead}", endpoint: /a, risk: read-only': "{operation: markRead, risk: read-only}",
        'graphql: "{me}", path: /a': "choose it with `endpoint`",
        "path: /a, variables: {a: 1}": "applies only to `graphql`",
        "path: /a, expect: {refused: true}": "write `status: [401, 403]`",
    }
    lines = "".join(f"- {{id: p{number}, role: boss, {keys}}}\n" for number, keys in enumerate(mistakes))
    endpoints = [{"path": "/a", "schema": "notes.graphql"}, {"path": "/b", "schema": "bad.graphql"}]
    app.profile(f"api_probes:\n{lines}", graphql=endpoints)
    said = app.cli("validate", "--config", "profile.yaml").output

    for number, words in enumerate(mistakes.values()):
        assert any(f"api_probes[{number}]" in line and words in line for line in said.splitlines()), (words, said)
    assert "bad.graphql is neither SDL nor" in said


def test_a_body_or_a_server_error_refuses_only_as_denied_says(app):
    def answer(refusal):
        return lambda request: {"name": "Quill"} if app.who(request) == "boss" else refusal

    app.server.on("GET /api/flag", answer({"ok": False}))
    app.server.on("GET /api/fault", answer(Reply(500, {"fault": "denied"})))
    result = app.api(
        """
        access:
          - {id: json, path: /flag, allow: [boss], denied: {json: {$.ok: false}}}
          - {id: other-json, path: /flag, allow: [boss], denied: {json: {$.ok: null}}}
          - {id: both, path: /fault, allow: [boss], denied: {status: 500, json: {$.fault: denied}}}
          - {id: status-alone, path: /fault, allow: [boss], denied: {status: 500}}
          - {id: text-alone, path: /fault, allow: [boss], denied: {text: denied}}
        """
    )

    codes = {"other-json": "leak", "status-alone": "server-error", "text-alone": "server-error"}
    assert findings(result) == {(row, role): code for row, code in codes.items() for role in ("clerk", "anonymous")}
