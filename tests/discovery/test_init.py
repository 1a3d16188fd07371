from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from select import select
from threading import Thread
from types import SimpleNamespace

import httpx
import pytest
import yaml
from support.browsing import PASSWORD, CookieLogin
from support.cli import LOCAL_MODE
from support.server import Reply

from e2e_verification.app.init_project import InitRequest, init_project
from e2e_verification.app.options import Options
from e2e_verification.discovery.init.seen_login import login_like
from e2e_verification.discovery.init.traffic import SeenRequest, Watched
from e2e_verification.drivers.urls import origin_of
from e2e_verification.evidence.records import Invocation
from e2e_verification.evidence.redaction.redactor import Redactor

FORM = """<form action="/search"><input name="q"><button type="submit">Find</button></form>
<form method="post"><input name="tenant" type="hidden"><input type="text" id="input-4711" name="user[email]">
<input type="password" name="user[${pw}]"><button type="submit">Enter</button></form>"""
ACCOUNT = {"username": "${account.id}", "password": "${account.password}"}
FIELDS = {"properties": {"email": {}, "password": {}}}
SWAGGER_LOGIN = {
    "parameters": [{"in": "body", "name": "body", "schema": FIELDS}],
    "responses": {"201": {"schema": {"properties": {"refresh": {}, "auth": {"properties": {"token": {}}}}}}},
}


def profile_of(cli):
    assert cli("validate", "--config", "e2e/profile.yaml").exit_code == 0
    return yaml.safe_load((cli.folder / "e2e/profile.yaml").read_text("utf-8"))


def test_a_login_form_gives_both_logins_with_its_csrf_cookie_and_only_gets_are_sent(cli, server):
    server.on("GET /", '<a href="/members/sign_in?next=/">Sign in</a>')
    server.on("GET /members/sign_in", Reply(200, FORM, {"set-cookie": "XSRF-TOKEN=sample-value"}))
    server.on("GET /profile", Reply(302, headers={"location": "/members/sign_in"}))

    result = cli("init", server.url, "--role", "sales-rep")

    profile = profile_of(cli)
    shared = {"csrf": {"cookie": "XSRF-TOKEN", "header": "X-XSRF-TOKEN"}, "whoami": {"path": "/profile", "base": "web"}}
    form = {"user[email]": "${account.id}", "user[$${pw}]": "${account.password}"}
    assert profile["api_login"] == {"type": "form", "base": "web", "path": "/members/sign_in", "form": form} | shared
    assert profile["browser_login"] == shared | {
        "path": "/members/sign_in",
        "id_selector": 'input[name="user[email]"]',
        "password_selector": 'input[name="user[$${pw}]"]',
        "submit_selector": "form:has(input[type=password]) button[type=submit]",
    }
    assert [role["name"] for role in profile["roles"]] == ["sales-rep", "anonymous"]
    assert "E2E_SALES_REP_PASSWORD=\n" in (cli.folder / "e2e/.env.example").read_text()
    assert {each.method for each in server.requests} == {"GET"}
    assert result.stdout.splitlines()[-1].startswith("  e2e-verify discover --env-file")
    schema = (cli.folder / "e2e/profile.yaml").read_text().splitlines()[0].partition("$schema=")[2]
    assert (cli.folder / "e2e" / schema).is_file()


@pytest.mark.parametrize(
    ("scheme", "paths", "login"),
    [
        ({"type": "http", "scheme": "basic"}, {}, {"type": "basic"}),
        ({"type": "http", "scheme": "bearer"}, {}, {"type": "headers", "send": {"Authorization": "Bearer ${api_key}"}}),
        ({"type": "apiKey", "in": "header", "name": "X-Key"}, {}, {"type": "headers", "send": {"X-Key": "${api_key}"}}),
        (
            {"type": "oauth2", "flows": {"password": {"tokenUrl": "token"}}},
            {},
            {"path": "/token", "form": {"grant_type": "password"} | ACCOUNT, "token_path": "access_token"},
        ),
        (
            {"type": "apiKey", "in": "header", "name": "X-Key"},
            {"/auth/register": {"post": SWAGGER_LOGIN}, "/sessions": {"post": SWAGGER_LOGIN}},
            {
                "path": "/sessions",
                "body": {"email": "${account.id}", "password": "${account.password}"},
                "expected_status": [201],
                "token_path": "auth.token",
                "send": {"X-Key": "${token}"},
            },
        ),
    ],
)
def test_the_apis_login_follows_from_its_document(cli, server, scheme, paths, login):
    spec = {"openapi": "3.0.0", "servers": [{"url": "/rest"}], "components": {"securitySchemes": {"it": scheme}}}
    server.on("GET /v3/api-docs", spec | {"paths": paths | {"/users/me": {"get": {}}}})
    server.on("GET /rest/users/me", 401)

    cli("init", server.url)

    profile = profile_of(cli)
    assert profile["api_login"] == login | {"whoami": {"path": "/users/me"}}
    assert (profile["defaults"]["api_base"], profile["openapi"]) == (f"{server.url}/rest", "openapi.json")


def test_without_a_terminal_what_was_not_found_is_a_todo_and_a_catch_all_is_no_find(cli, server):
    server.on("GET /api/.*", Reply(401, {}))

    result = cli("init", server.url)

    assert "api_login" not in profile_of(cli)
    assert result.stdout.count("profile.yaml:") == (cli.folder / "e2e/profile.yaml").read_text().count("# TODO") == 2


def test_on_a_terminal_it_asks_for_what_it_cannot_find(cli, server):
    server.on("GET /door", FORM)
    answers = iter(["boss, clerk", "/rest", "/enter", "username", "password", "jwt", "/self", "/door"])
    options = Options(Invocation(target_mode=LOCAL_MODE))

    started = init_project(options, InitRequest(server.url), lambda *_: next(answers))

    profile = profile_of(cli)
    assert profile["api_login"] == {"path": "/enter", "body": ACCOUNT, "token_path": "jwt", "whoami": {"path": "/self"}}
    assert (started.found["Login form"], len(profile["roles"])) == ("/door", 3)


def test_a_role_logs_in_under_its_name_unless_a_variable_gives_another(cli, server):
    server.on("GET /login", FORM)
    cli("init", server.url, "--role", "boss")
    env = {"E2E_BOSS_PASSWORD": "sample-password-1"}

    def said_of_the_id(**more):
        lines = cli("doctor", "--config", "e2e/profile.yaml", env=env | more).stdout.splitlines()
        return next(line for line in lines if "credential:boss:id" in line)

    assert profile_of(cli)["roles"][0]["account"]["id"] == "boss"
    assert "in the profile" in said_of_the_id() and "E2E_BOSS_ID is set" in said_of_the_id(E2E_BOSS_ID="carol")
    plan = cli("plan", "--workflow", "e2e/workflow.yaml", env=env).stdout
    assert "E2E_BOSS_ID (optional)" in plan and "not set" not in plan


@pytest.mark.parametrize(
    ("file", "text", "used", "variables", "to_do"),
    [
        (".env", "BOSS_USER=carol\nBOSS_PASS=sample-value", ".env", "BOSS_USER BOSS_PASS", "set E2E_BOB_PASSWORD in"),
        ("e2e/.env", "OTHER=sample-value", "e2e/.env", "E2E_BOSS_ID E2E_BOSS_PASSWORD", "set E2E_BOSS_PASSWORD, "),
        (".env", "DB_BOSS_PASSWORD=sample-value\nBOSS_USER=db", "e2e/.env", "E2E_BOSS_ID E2E_BOSS_PASSWORD", "copy "),
        (".env", "BOSS_PASS='sample-value", "e2e/.env", "E2E_BOSS_ID E2E_BOSS_PASSWORD", ".env:1: is not NAME=value"),
    ],
)
def test_an_env_file_that_is_there_is_used_if_it_is_for_the_roles(cli, server, file, text, used, variables, to_do):
    server.on("GET /login", FORM)
    mine = cli.write(file, text)

    result = cli("init", server.url, "--role", "boss", "--role", "bob", "--json")

    account = profile_of(cli)["roles"][0]["account"]
    assert (Path(result.json["envFile"]), f"{account['id_env']} {account['password_env']}") == (Path(used), variables)
    assert to_do in " ".join(result.json["toDo"]) and mine.read_text() == text
    written = "".join(Path(name).read_text("utf-8") for name in result.json["files"])
    assert "sample-value" not in result.output + written


def test_a_document_cannot_make_the_profile_send_a_variable(cli, server):
    me = {"get": {"servers": [{"url": "/api/${env:HOME}"}]}}
    server.on("GET /openapi.json", {"openapi": "3.0.0", "servers": [{"url": "/api"}], "paths": {"/me": me}})
    server.on("GET /api/.*/me", 401)
    server.on("GET /login", FORM)

    cli("init", server.url)

    assert profile_of(cli)["api_login"]["whoami"] == {"path": "/$${env:HOME}/me"}


def test_nothing_is_overwritten(cli, server):
    mine = cli.write("e2e/workflow.yaml", "mine")

    result = cli("init", server.url)

    assert (result.exit_code, mine.read_text(), list(mine.parent.iterdir())) == (2, "mine", [mine])
    assert "choose another --dir" in result.stderr


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["shop.example.test"], "the URL must be like"),
        (["http://me:sample-secret@127.0.0.1"], "without a user name or password"),
        (["URL", "--role", "a b"], "one --role for each role"),
        (["URL", "--role", "a-b", "--role", "a_b"], "would be those of a-b"),
        (["URL", "--basic-auth", "me:sample-secret"], "takes only the user name"),
        (["URL", "--role", "a=shop"], "the path of its login"),
        (["URL", "--openapi", "gone.yaml"], "gone.yaml: cannot be read"),
    ],
)
def test_bad_input_writes_nothing(cli, server, args, message):
    result = cli("init", *(server.url if each == "URL" else each for each in args))

    assert (result.exit_code, list(cli.folder.iterdir()), server.requests) == (2, [], [])
    assert message in result.stderr and "sample-secret" not in result.output


def test_a_target_that_is_down_is_blocked(cli, server):
    server.close()

    assert (cli("init", server.url).exit_code, list(cli.folder.iterdir())) == (3, [])


def test_a_description_that_spans_files_is_named_where_it_lies(cli, server):
    server.on("GET /", "<h1>Depot</h1>")
    cli.write("api/crates.yaml", {"get": {}})
    cli.write("api/main.yaml", {"openapi": "3.1.0", "paths": {"/crates": {"$ref": "crates.yaml"}}})

    cli("init", server.url, "--openapi", "api/main.yaml")

    assert profile_of(cli)["openapi"] == "../api/main.yaml"
    assert list(cli.folder.glob("e2e/openapi.*")) == []


def doctor(cli, env):
    return cli("doctor", "--login", "--config", "e2e/profile.yaml", "--json", env=env)


def fixes_in(result):
    return [fix["line"] for check in result.json["checks"] for fix in check["fixes"]]


def test_where_every_address_leads_to_the_login_no_guess_becomes_the_whoami(cli, server):
    server.on("GET /admin/.*[^/]", lambda request: Reply(301, headers={"location": request.path + "/"}))
    server.on("GET /admin/(.*/)?", Reply(302, headers={"location": "/admin/login/"}))
    server.on("GET /admin/login/", FORM)

    for folder, url, whoami in (("e2e", "/admin/", "/"), ("other", "", "/admin/")):
        result = cli("init", server.url + url, "--dir", folder)

        profile = yaml.safe_load((cli.folder / folder / "profile.yaml").read_text("utf-8"))
        assert profile["api_login"]["whoami"] == {"path": whoami, "base": "web"}
        assert "without a browser, what the login page sends was not seen" in result.stdout


def test_a_server_that_hangs_up_after_each_answer_without_saying_so_is_read(cli):
    class HangsUp(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            status, body = {"/": (302, ""), "/door": (200, FORM)}.get(self.path, (404, ""))
            self.wfile.write(
                f"HTTP/1.1 {status} X\r\nLocation: /door\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            select([self.connection], [], [], 5)  # It hangs up only once the next request is there.
            self.close_connection = True

    with ThreadingHTTPServer(("127.0.0.1", 0), HangsUp) as httpd:
        Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        cli("init", f"http://127.0.0.1:{httpd.server_port}")
        httpd.shutdown()

    assert profile_of(cli)["browser_login"]["path"] == "/door"


def behind_basic(server, pair):
    """Let the server answer only those who send this user name and password. Returns the wrong ones that come."""
    answer, challenge = server.answer, Reply(401, "Who is it?", {"www-authenticate": 'Basic realm="staging"'})
    header = f"Basic {b64encode(pair.encode()).decode()}"
    wrong = []

    def guarded(request):
        sent = request.headers.get("authorization")
        wrong.extend([sent] if sent not in (None, header) else [])
        return answer(request) if sent == header else challenge

    server.answer = guarded
    return wrong


def test_a_basic_challenge_gives_a_basic_login(cli, server):
    server.on("GET /", "<h1>Reports</h1>")
    refused = behind_basic(server, "boss:sample-password-1")

    result = cli("init", server.url, "--role", "boss")

    assert profile_of(cli)["api_login"] == {"type": "basic", "whoami": {"path": "/", "base": "web"}}
    assert "--basic-auth USER" in result.stdout
    assert doctor(cli, {"E2E_BOSS_PASSWORD": "sample-password-1"}).exit_code == 0
    wrong = {"E2E_BOSS_PASSWORD": "sample-other-1"}
    assert doctor(cli, wrong).exit_code == 3
    assert (
        "are the id and password right?"
        in cli("init", server.url, "--role", "boss", "--dir", "other", env=wrong).stdout
    )
    assert len(refused) == 2  # Once for each command.


def test_a_gate_before_a_login_goes_into_the_defaults_and_doctor_misses_it(cli, server):
    login = CookieLogin(server)
    server.on("GET /(home)?", login.only(lambda user: f"<h1>{user}</h1>"))
    behind_basic(server, "staging:sample-gate-password")
    env = {"E2E_GATE_PASSWORD": "sample-gate-password", "E2E_BOSS_PASSWORD": PASSWORD}
    init = ("init", server.url, "--role", "boss", "--basic-auth", "staging")

    assert "set E2E_GATE_PASSWORD" in cli(*init).stderr
    assert "is E2E_GATE_PASSWORD right?" in cli(*init, env={"E2E_GATE_PASSWORD": "sample-other"}).stderr
    cli(*init, env=env)

    profile = profile_of(cli)
    assert len(server.seen("POST .*")) == 1
    del profile["browser_login"]
    cli.write("e2e/profile.yaml", profile)
    assert doctor(cli, env).exit_code == 0
    assert profile["defaults"].pop("basic_auth") == {"id": "staging", "password_env": "E2E_GATE_PASSWORD"}
    cli.write("e2e/profile.yaml", profile)
    assert fixes_in(doctor(cli, env)) == ["basic_auth: {id: GATE_USER, password_env: E2E_GATE_PASSWORD}"]


def test_a_form_that_takes_only_an_email_address_needs_the_ids(cli, server):
    server.on("GET /login", FORM.replace('type="text"', 'type="email"'))

    result = cli("init", server.url, "--role", "boss", env={"E2E_BOSS_PASSWORD": PASSWORD})

    assert "set E2E_BOSS_ID in" in result.stdout and server.seen("POST .*") == []


def test_a_password_that_may_be_for_anything_is_not_sent(cli, server):
    CookieLogin(server)

    cli("init", server.url, env={"ADMIN_PASSWORD": PASSWORD})

    assert server.seen("POST .*") == []


def test_doctor_finds_a_whoami_and_sends_no_password_twice(app):
    login = yaml.safe_load(app.profile().read_text())["api_login"] | {"whoami": {"path": "/gone"}}
    app.profile(api_login=login)
    app.server.on("GET /api/user", {"login": "clerk"})  # It names the role, and a stranger gets it too.

    result = app.cli(
        "doctor", "--login", "--config", "profile.yaml", "--json", env=app.env | {"BOSS_PASSWORD": "wrong-1"}
    )

    assert fixes_in(result) == ['whoami: {path: /me, expect: {json: {$.login: "${account.id}"}}}']
    assert [each.json["user"] for each in app.server.seen("POST .*")] == ["boss", "clerk"]


def test_the_description_is_read_as_every_role(app):
    def described(request):
        return {"openapi": "3.0.0", "paths": {f"/of-{app.who(request)}": {"get": {}}}}

    app.server.on("GET /api/spec", described)
    app.profile()
    app.cli("discover", "--config", "profile.yaml", "--openapi", f"{app.server.url}/api/spec", env=app.env)

    assert {each.path for each in app.server.seen("GET /api/of-.*")} == {
        f"/api/of-{it}" for it in (None, "boss", "clerk")
    }


def test_a_session_id_in_the_login_pages_address_is_not_drafted(cli, server):
    server.on("GET /", Reply(302, headers={"location": "/enter;jsessionid=SAMPLE"}))
    server.on("GET /enter.*", FORM)

    result = cli("init", server.url)

    written = (cli.folder / "e2e/profile.yaml").read_text("utf-8")
    assert (yaml.safe_load(written)["browser_login"]["path"], "SAMPLE" in written + result.output) == ("/enter", False)


@pytest.mark.parametrize("path", ["/enter?as=nobody", "/users/nobody/enter", "/enter/sample0123456789sample0123"])
def test_a_login_with_the_user_or_a_token_in_its_address_is_left_to_the_page(path):
    sent = SeenRequest(
        "POST", httpx.URL(f"http://shop.test{path}"), "fetch", {}, b'{"who": "nobody", "pin": "Made.up"}'
    )
    target = SimpleNamespace(guard=SimpleNamespace(bases={origin_of(sent.url)}), redactor=Redactor())

    assert login_like(Watched(target, [sent], user="nobody", password="Made.up")) == {"type": "browser"}
