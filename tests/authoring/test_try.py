"""`try`, and the line with which a failing row offers it."""

import re
import shlex

import pytest
from support.server import Reply


def pasted(result):
    return result.stdout[result.stdout.index("# This is what") :]


def test_it_prints_the_answer_and_a_check_that_passes_and_can_fail(app, server):
    order = {"id": 7, "made": "2026-01-02", "item": "Rope ${x}", "token": "abcdefghijkl"}
    server.on("GET /api/orders/7", app.only_for("clerk", body=order))
    app.profile()

    tried = app.cli("try", "--role", "clerk", "/orders/7", env=app.env)

    assert tried.exit_code == 0 and '"made": "2026-01-02"' in tried.stdout and "abcdefghijkl" not in tried.stdout
    assert re.search(r"clerk +200 +gets through", tried.stdout)
    assert list(app.cli.folder.iterdir()) == [app.cli.folder / "profile.yaml"]
    order["made"] = "2027-03-04"
    assert app.api(pasted(tried)).exit_code == 0
    order["item"] = "Tar"
    assert app.api(pasted(tried)).exit_code == 2


def test_all_roles_gives_a_row_of_the_matrix(app, server):
    server.on("GET /api/payroll", app.only_for("boss"))
    app.profile()

    tried = app.cli("try", "--all-roles", "GET", "/payroll", env=app.env)

    assert re.findall(r"(?m)^(\w+) +(\d+) +(gets through|is refused)", tried.stdout) == [
        ("boss", "200", "gets through"),
        ("clerk", "403", "is refused"),
        ("anonymous", "401", "is refused"),
    ]
    assert app.api(pasted(tried)).exit_code == 0
    server.on("GET /api/payroll", app.only_for("boss", "clerk"))
    assert app.api(pasted(tried)).status("payroll", "clerk") == "FAIL"


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        ("DELETE /orders/7", 2, "`try` only reads"),
        ("/wipe", 2, "this request is destructive"),
        ("POST /orders/7 --with '{risk: read-only}'", 2, "`risk` has no place here"),
        ("--graphql 'mutation { wipe }'", 2, "`try` only reads"),
        ("/orders/7 -H 'X-HTTP-Method-Override: DELETE'", 3, "the guard stopped DELETE"),
        ("/away --with '{follow_redirects: true}'", 3, "the guard stopped GET /api/wipe"),
        ("orders", 2, "a path that starts with /"),
        ("/orders/7 --with '{quary: {}}'", 2, "did you mean 'query'"),
        ("/orders/7 --with '{'", 2, "--with"),
        ("/orders/7 -H Accept", 2, "NAME: VALUE"),
        ("", 2, "say what to read"),
    ],
)
def test_it_sends_no_write_and_explains_bad_input(app, server, words, code, said):
    server.on("GET /api/away", Reply(302, headers={"location": "/api/wipe"}))
    app.profile(graphql=["/graphql"], risks=[{"path": "/api/wipe", "risk": "destructive"}])

    tried = app.cli("try", "--role", "boss", *shlex.split(words), env=app.env)

    assert tried.exit_code == code and said in tried.output
    assert server.seen(".* /api/(orders.*|wipe|graphql)") == []


@pytest.mark.parametrize(
    "check",
    [
        "{path: '/things/${n}', for_each: [{n: 3}]}",
        "{path: '/things/${n}', for_each: [{n: a b/c}], query: {q: \"it's ${n}\"}, headers: {X-Key: '${env:KEY}'}}",
        "{method: POST, path: /things/search, body: {q: 1.50}}",
        "{graphql: 'query($n: Int) { thing(n: $n) }', variables: {n: 3}}",
    ],
)
def test_the_line_of_a_failing_row_sends_the_same_request(app, server, check):
    server.on(".* /api/things/.*", 500)
    app.env["KEY"] = "a-key-of-some-length"
    rules = [{"path": "/api/things/search", "risk": "read-only"}]
    result = app.api(f"api_probes: [{{id: x, role: clerk, {check[1:]}]", graphql=["/things/graphql"], risks=rules)
    [line] = re.findall(r"try +e2e-verify (try .*)", result.stdout)

    assert app.cli(*shlex.split(line), env=app.env).exit_code == 0

    first, second = [
        (it.method, it.target, it.body, it.headers.get("x-key"), app.who(it)) for it in server.seen(".* /api/things/.*")
    ]
    assert first == second and "--config" not in line and app.env["KEY"] not in result.everything


def test_within_holds_for_it(app, server):
    app.profile()
    app.cli.write("packet.json", '{"kind": "e2e-verification-agent-task", "scope": {"origins": ["https://a.test"]}}')

    tried = app.cli("try", "--role", "boss", "/orders", "--within", "packet.json", env=app.env)

    assert tried.exit_code == 2 and "does not allow" in tried.stderr and server.requests == []


def test_an_answer_with_private_text_is_neither_shown_nor_copied_into_the_check(app, server):
    server.on("GET /api/memo", {"about": "Quince Holdings", "text": "The merger is off"})
    app.profile(private=[{"id": "memo", "text": "The merger is off", "allow": ["boss"]}])

    tried = app.cli("try", "--role", "clerk", "/memo", env=app.env)

    assert "private text that this role may not see" in tried.stdout and "Quince" not in tried.output


def test_a_header_is_added_to_those_of_with(app, server):
    app.profile()

    app.cli("try", "--role", "boss", "/x", "--with", "{headers: {A: b}}", "-H", "C: d", env=app.env)

    assert [(it.headers.get("a"), it.headers.get("c")) for it in server.seen("GET /api/x")] == [("b", "d")]


@pytest.mark.parametrize(
    "shown",
    [
        'We <span class="deletion">ask two million.</span><span class="addition">would settle</span> for less',
        "We would <ins>never </ins>settle for <del>less</del><ins>more</ins>",
    ],
)
def test_a_text_in_a_comparison_of_revisions_is_a_leak_whose_line_shows_it_again(app, server, shown):
    server.on("GET /api/compare", app.only_for("boss", "clerk", body=f"<p>{shown}</p>"))
    result = app.api("""
        private: [{id: offer, text: We would settle for less, allow: [boss]}]
        api_probes: [{id: compare, roles: [boss, clerk], path: /compare}]
    """)

    row = result.row("private/offer", "clerk")
    assert row["status"] == "FAIL"
    assert "with private text" in app.cli("try", *row["try_arguments"], env=app.env).stdout
