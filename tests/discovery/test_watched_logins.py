"""`init` and `doctor` on login pages that a script sends: what they draft, and what reaches the server."""

import pytest
import yaml
from support.browsing import FORM_LOGIN, PASSWORD, account, page, profile
from support.server import Reply

pytestmark = pytest.mark.browser

ENV = {"E2E_BOSS_PASSWORD": PASSWORD, "E2E_ALICE_PASSWORD": PASSWORD}
CSRF, TOKEN = "sample-csrf-value-4711", "sample-token-0123456789-of-"
SHARED = """
const post = (path, body, headers) => fetch(path, {method: 'POST', body: JSON.stringify(body),
    headers: {'content-type': 'application/json', ...headers}});
const bearer = () => localStorage.jwt ? {authorization: `Bearer ${localStorage.jwt}`} : {};
const ask = () => { app.innerHTML = '<input id=user><input id=pass type=password><button>Sign in</button><p id=said>';
    document.querySelector('button').onclick = enter };
"""
REST = page(
    "<div id=app></div>",
    SHARED
    + """
async function enter() {
    const {value} = await (await fetch('/svc/nonce')).json();
    const answer = await post('/svc/enter', {who: user.value, pin: pass.value, stay: true}, {'x-csrf': value});
    if (answer.ok) { localStorage.jwt = (await answer.json()).grant.key; location = '/desk' }
    else said.textContent = 'No such luck';
}
(async () => {
    post('/svc/cache/refresh', {}).catch(() => {});
    const renewed = await post('/svc/session/renew', {}, bearer()).catch(() => ({}));
    if (location.pathname != '/desk' || !renewed.ok) return ask();
    for (const path of ['/svc/staff', '/svc/motto', '/svc/badge?at=1']) await fetch(path, {headers: bearer()});
    app.innerHTML = '<h1>Desk</h1><a href=/desk>Desk</a>';
    post('/svc/users/7/track', {}).catch(() => {});
})()""",
)
GRAPHQL = page(
    "<div id=app></div>",
    SHARED
    + """
const send = (query, variables) => post('/gql', {query, variables}, bearer());
async function enter() {
    const variables = {name: user.value, password: pass.value};
    await send('mutation($name: String) {countTry(name: $name)}', {name: user.value}).catch(() => {});
    const answer = await send(`mutation($name: String, $password: String) { # The login.
        signIn(name: $name, password: $password) {id}}`, variables);
    await send('mutation($password: String) {rate(password: $password)}', variables).catch(() => {});
    await send('mutation($name: String, $password: String) {signIn(name: $name, password: $password) {id} wipe}',
        variables).catch(() => {});
    localStorage.jwt = answer.headers.get('x-session');
    location = '/desk';
}
send('{viewer {handle}}').then((answer) => answer.json()).then(({data}) =>
    data.viewer ? app.innerHTML = '<h1>Desk</h1><a href=/desk>Desk</a>' : ask())""",
)


def who(request):
    return request.headers.get("authorization", "").partition(TOKEN)[2]


@pytest.fixture
def rest(server):
    server.on("GET /(desk|login)?", REST)
    server.on("GET /svc/nonce", {"value": CSRF})
    server.on("POST /svc/session/renew", lambda request: {"renewed": True} if who(request) else 401)
    server.on("GET /svc/staff", lambda request: [{"name": "boss"}] if who(request) == "boss" else 403)
    server.on("GET /svc/motto", {"by": "boss"})
    server.on("GET /svc/badge", lambda request: {"holder": {"name": who(request)}} if who(request) else 401)

    @server.on("POST /svc/enter")
    def _(request):
        if request.headers.get("x-csrf") != CSRF:
            return Reply(403, {"error": "no CSRF token"})
        return Reply(201, {"grant": {"key": TOKEN + request.json["who"]}}) if request.json["pin"] == PASSWORD else 401

    return server


@pytest.fixture
def graphql(server):
    server.on("GET /(desk|login)?", GRAPHQL)

    @server.on("POST /(gql|shop)")
    def _(request):
        if "signIn" in request.json["query"]:
            name = request.json["variables"]["name"]
            belongs = (name == "alice") == (request.path == "/shop")
            return Reply(200, {"data": {"signIn": {"id": 1}}}, {"x-session": TOKEN + name} if belongs else {})
        return {"data": {"viewer": {"handle": who(request), "__typename": "User"} if who(request) else None}}

    return server


def drafted(cli):
    return yaml.safe_load((cli.folder / "e2e/profile.yaml").read_text("utf-8"))


def doctor(cli, env=ENV):
    result = cli("doctor", "--login", "--config", "e2e/profile.yaml", "--json", env=env)
    return result, {check["check"]: check for check in result.json["checks"]}


def posts(server):
    return [each.path for each in server.requests if each.method != "GET"]


def test_without_accounts_only_reads_arrive_and_doctor_gives_the_rest(cli, rest):
    cli("init", rest.url, "--role", "boss")

    document = drafted(cli)
    assert posts(rest) == []
    assert document["api_login"] == {
        "path": "/svc/enter",
        "body": {"who": "${account.id}", "pin": "${account.password}", "stay": True},
        "csrf": {"json": "$.value", "header": "x-csrf", "path": "/svc/nonce"},
    }
    assert (document["browser_login"]["refresh"], document["risks"]) == ("/svc/session/renew", None)

    result, checks = doctor(cli)
    lines = [fix["line"] for name in ("login:boss:api", "profile:browser_login") for fix in checks[name]["fixes"]]
    assert result.exit_code == 3 and "password right" not in result.output
    assert lines == [
        "expected_status: [201]",
        "token_path: grant.key",
        'whoami: {path: /svc/badge, expect: {json: {$.holder.name: "${account.id}"}}}',
        '- {method: POST, path: "/svc/users/*/track", drop: true}',
        "whoami: {route: /desk}",
    ]
    assert set(posts(rest)) == {"/svc/enter", "/svc/session/renew"}


def test_with_an_account_it_logs_in_once_and_leaves_nothing_to_type(cli, rest):
    result = cli("init", rest.url, "--role", "boss", "--role", "alice", "--json", env=ENV)

    document = drafted(cli)
    assert [path for path in posts(rest) if path != "/svc/session/renew"] == ["/svc/enter"]
    assert document["api_login"]["whoami"]["path"] == "/svc/badge"
    assert document["risks"] == [{"method": "POST", "path": "/svc/users/*/track", "drop": True}]
    assert "a page sends POST /svc/cache/refresh by itself" in " ".join(result.json["toDo"])
    written = result.output + "".join((cli.folder / name).read_text("utf-8") for name in result.json["files"])
    assert [secret for secret in (PASSWORD, TOKEN, CSRF) if secret in written] == []
    assert doctor(cli)[0].json["summary"] | {"pass": 0} == {"pass": 0, "warn": 0, "blocked": 0}


def test_a_graphql_login_is_drafted_for_each_endpoint_and_no_other_mutation_arrives(cli, graphql):
    cli("init", graphql.url, "--role", "boss", "--role", "alice=/shop", env=ENV)

    document = drafted(cli)
    login = document["api_login"]
    assert (document["graphql"], login["token_from"]) == (["/gql", "/shop"], {"header": "x-session"})
    assert login["whoami"]["graphql"] == "{viewer {handle}}"
    document["roles"][0]["browser_login"]["request_path"] = "/gql"
    cli.write("e2e/profile.yaml", document)
    assert doctor(cli)[0].exit_code == 0
    mutations = [each.json["query"] for each in graphql.seen("POST .*") if "mutation" in each.json["query"]]
    assert len(mutations) == 4 and all("signIn" in each and "wipe" not in each for each in mutations)


def test_a_failed_login_says_what_was_seen_and_blames_the_password_only_if_it_was_turned_down(cli, rest):
    rest.on("GET /forged", REST.replace("'x-csrf'", "'x-other'"))
    rest.on("GET /two-steps", REST.replace("const {value}", "await post('/svc/hello', {}); const {value}"))
    logins = {
        "stale": FORM_LOGIN,
        "forged": FORM_LOGIN | {"path": "/forged"},
        "halted": FORM_LOGIN | {"path": "/two-steps"},
        "astray": FORM_LOGIN | {"id_selector": "button"},
    }
    roles = [account(name, browser_login=each) for name, each in logins.items()]
    roles.append({"name": "wrong", "account": {"id": "wrong", "password_env": "WRONG"}, "browser_login": FORM_LOGIN})
    next(role for role in roles if role["name"] == "forged")["api_login"] = {"type": "browser"}
    cli.write("e2e/profile.yaml", profile(rest, roles=roles))

    _, checks = doctor(cli, {"SAMPLE_PASSWORD": PASSWORD, "WRONG": "sample-other-password"})

    said = {role["name"]: checks[f"login:{role['name']}:browser"]["detail"] for role in roles}
    assert [name for name, text in said.items() if "password right" in text] == ["wrong"]
    assert '(POST /svc/enter answers 401), and shows "No such luck"' in said["wrong"]
    assert 'Add `refresh: "/svc/session/renew"`' in said["stale"]
    assert "answers 403" in said["forged"]
    assert checks["login:forged:api"]["detail"] == "it takes its session from the browser's login, which failed"
    assert 'add `request_path: "/svc/hello"`' in said["halted"]
    assert "`fill` works on button" in said["astray"] and "request_path" not in said["astray"]
    assert [each.json["who"] for each in rest.seen("POST /svc/enter")] == ["stale", "forged", "wrong"]
