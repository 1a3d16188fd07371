"""Every way to log in through a page, what a dead session is worth, and what becomes of the secrets."""

import json
import time
from types import SimpleNamespace

import pyotp
import pytest
from support.browsing import FORM_LOGIN, LOGIN_FORM, PASSWORD, CookieLogin, account, page, profile, run_steps, verdict
from support.cli import isolated
from support.server import Reply, Server

from e2e_verification.checks.pages.role_checks import is_still_at

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("small_window")]

SEED = "JBSWY3DPEHPK3PXP" * 2
TOKEN = "spa-token-0123456789abcdef"
WHOAMI = {"route": "/home", "expect": {"text": {"contains": "Home of ${account.id}"}}}
STORED = (
    "3f2b8c1e-9d4a-4b7e-8a6c-5e1f0d2c3b4a"  # It looks like any id, and is known by the name that it is stored under.
)
ODD_LOGINS = ("rejected", "halfway", "staying", "late")
GRANT = "sample-authorization-code"
# The form works only once its script has come, and the token goes to IndexedDB alone.
LATE_SCRIPT = b"""document.forms[0].onsubmit = async (event) => {
    event.preventDefault(); await fetch('/api/late', {method: 'POST', body: pass.value});
    const opening = indexedDB.open('auth');
    opening.onupgradeneeded = () => opening.result.createObjectStore('users').put('token', 'me');
    opening.onsuccess = () => location = '/welcome' }"""
SPA_LOGIN = page(
    "<a id=staff href=# onclick='form.hidden = false'>Staff</a><div id=form hidden><input id=user>"
    "<input id=pass type=password><input id=code><button id=enter>Enter</button></div>",
    """enter.onclick = async () => {
        const body = JSON.stringify({user: user.value, pass: pass.value, code: code.value});
        const answer = await (await fetch('/api/session', {method: 'POST', body})).json();
        sessionStorage.jwt = answer.token; localStorage.auth = answer.stored; location = '/spa' }""",
)
SPA = page(
    "<main id=pane></main>",
    """fetch('/api/me', {headers: {authorization: `Bearer ${sessionStorage.jwt}`}})
        .then((answer) => answer.text()).then((text) => pane.textContent = `${localStorage.auth} ${text}`)""",
)


def serve(app, provider):
    login = CookieLogin(app)
    tracking = "document.referrer.endsWith('/login') && fetch('/track', {method: 'POST', body: 'user=USER'})"
    app.on("GET /home", login.only(lambda user: page(f"<h1>Home of {user}</h1>News", tracking.replace("USER", user))))
    app.on("GET /admin", login.only(lambda user: Reply(403, page("Forbidden"))))
    app.on("GET /api/cookie", lambda request: {"user": login.user(request)} if login.user(request) else 401)
    app.on("GET /echo", lambda request: page(f"{request.headers['cookie']} {PASSWORD} <input type=password value=x>"))

    @app.on("GET /expiring")
    def _(request):
        if len(app.seen("GET /expiring")) == 1:
            login.sessions = {cookie: user for cookie, user in login.sessions.items() if user != "eve"}
        return page("<h1>Still here</h1>" if login.user(request) else "Welcome, stranger")

    @app.on("POST /api/session")
    def _(request):
        right = request.json["pass"] == PASSWORD and pyotp.TOTP(SEED).verify(request.json["code"], valid_window=2)
        return {"token": TOKEN, "stored": STORED} if right else 401

    app.on("GET /spa-login", SPA_LOGIN)
    app.on("GET /spa", SPA)
    app.on("GET /api/me", lambda request: {"echo": TOKEN} if TOKEN in request.headers.get("authorization", "") else 401)

    app.on("GET /sso", Reply(302, headers={"location": f"{provider.url}/authorize"}))
    provider.on("GET /authorize", page(LOGIN_FORM.format(action="/authorize")))
    back = f"<form method=post action={app.url}/assertion><input type=hidden name=who value=signed></form>"
    provider.on("POST /authorize", page(back, "document.forms[0].submit()"))
    home = f"/home?code={GRANT}"
    app.on("POST /assertion", lambda _: Reply(303, headers={"location": home, "set-cookie": login.cookie_for("sue")}))
    return login


def serve_odd_logins(app, login):
    """Each ends with a new cookie or token and without a password field."""
    cookie = {"set-cookie": "step=first-of-two; Path=/"}
    app.on("GET /(.+)/login", lambda request: page(LOGIN_FORM.format(action=request.path)))
    app.on("POST /rejected/login", Reply(200, page("Wrong password. <a href=/login>Try again</a>"), cookie))
    app.on("POST /halfway/login", Reply(200, page("<input autocomplete=one-time-code>"), cookie))
    app.on("POST /staying/login", lambda _: Reply(200, page("Welcome"), {"set-cookie": login.cookie_for("staying")}))
    app.on("GET /late/login", page(LOGIN_FORM.format(action="/nowhere") + "<script async src=/late.js></script>"))
    app.on("GET /late.js", lambda _: time.sleep(0.7) or Reply(200, LATE_SCRIPT, {"content-type": "text/javascript"}))
    app.on("POST /api/late", 204)
    app.on("GET /welcome", page("<h1>Welcome</h1>"))

    # The page shows the name whether or not the session lives.
    app.on("GET /remembered", page("<h1>Home of ida</h1>", "fetch('/api/cookie')"))

    @app.on("GET /ending")
    def _(request):
        if len(app.seen("GET /ending")) == 1:
            del login.sessions[next(cookie for cookie, user in login.sessions.items() if user == "ida")]
        return page("<h1>Still here</h1>" if login.user(request) else "Welcome, stranger")


def roles(provider):
    typing = [("#user", "${account.id}"), ("#pass", "${account.password}"), ("#code", "${totp}")]
    spa = account(
        "sam",
        browser_login={
            "path": "/spa-login",
            "do": [*({"fill": s, "value": v} for s, v in typing), {"click": "#enter"}],
        },
        api_login={"type": "browser", "token_from": {"session_storage": "jwt"}},
    )
    spa["account"] |= {"totp_env": "SAMPLE_SEED", "mode_selector": "#staff"}
    routes = [{"path": "/home"}, {"path": "/admin"}]
    routes += [{"path": path, "outcome": "FORBID_REDIRECT"} for path in ("/leave", "/file")]
    return [
        account("ann", home_path="/home", menus=[{"label": "Home of ann"}], routes=routes),
        account("eve"),
        account("ida", browser_login=FORM_LOGIN | {"whoami": WHOAMI | {"route": "/remembered"}}),
        *(account(name, browser_login=FORM_LOGIN | {"path": f"/{name}/login"}) for name in ODD_LOGINS),
        spa,
        account("sue", home_path="/elsewhere", browser_login=FORM_LOGIN | {"path": "/sso", "origins": [provider.url]}),
        account("undeclared", browser_login=FORM_LOGIN | {"path": "/sso"}),
        {"name": "saved", "account": {"id": "saved", "storage_state_env": "SAMPLE_STATE"}},
        {"name": "wrong", "account": {"id": "wrong", "password_env": "WRONG_PASSWORD"}},
        {"name": "unset", "account": {"id": "unset", "password_env": "UNSET_PASSWORD"}},
    ]


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    with isolated(tmp_path_factory.mktemp("run")) as cli, Server() as app, Server() as provider:
        login = serve(app, provider)
        serve_odd_logins(app, login)
        app.on("GET /leave", page("", "setTimeout(() => location = '/home', 100)"))
        app.on("GET /file", Reply(200, b"id\n1\n", {"content-disposition": "attachment"}))
        login.cookie_for("saved")
        cookie = {"name": "sid", "value": login.issued[0], "domain": "127.0.0.1", "path": "/"}
        cli.write("state.json", json.dumps({"cookies": [cookie], "origins": []}))
        at_home = {"route": "/home", "expect": {"text": {"contains": "Home of ${role}"}}}
        refused = {"route": "/admin", "expect": {"status": 403}}
        no_heading = {"elements": {"h1": {"count": 0}}}
        once = {"until": {"timeout_seconds": 0.1}}
        document = profile(
            app,
            {"request_timeout_seconds": 10},  # A wrong home page is waited for that long.
            browser_login=FORM_LOGIN | {"whoami": WHOAMI},
            roles=roles(provider),
            browser_probes=[
                {"id": "at-home", "roles": ["ann", "sue", "saved", "undeclared"]} | at_home,
                {"id": "refused", "roles": ["ann", "wrong", "unset", "rejected", "halfway", "staying"]} | refused,
                {"id": "welcome", "role": "late", "route": "/welcome", "expect": {"visible": ["h1"]}},
                {"id": "ending", "role": "ida", "route": "/ending", "expect": no_heading} | once,
                {"id": "refused-again", "role": "wrong"} | refused,
                {"id": "expiring", "role": "eve", "route": "/expiring", "expect": no_heading} | once,
                {"id": "spa", "role": "sam", "route": "/spa", "expect": {"text": {"contains": "echo"}}},
                {"id": "spa-echo", "role": "sam", "route": "/spa", "expect": {"text": "other"}} | once,
                {"id": "echo", "role": "ann", "route": "/echo", "expect": {"text": "other"}} | once,
            ],
            api_probes=[
                {"id": "by-token", "role": "sam", "path": "/api/me"},
                {"id": "by-cookie", "role": "ann", "session": "browser", "path": "/api/cookie"},
                {"id": "by-cookie-unset", "role": "unset", "session": "browser", "path": "/api/cookie"},
            ],
        )
        env = {"SAMPLE_SEED": SEED, "SAMPLE_STATE": "state.json", "WRONG_PASSWORD": "not-the-password"}
        result = run_steps(cli, document, {"harness": "browser-probes"}, {"harness": "api-probes"}, env=env)
    return SimpleNamespace(result=result, app=app, provider=provider, login=login)


def logins_of(ran, user):
    return [request for request in ran.app.seen("POST /login") if request.form["user"] == user]


@pytest.mark.parametrize(
    ("check", "role"),
    [
        *(("at-home", role) for role in ("ann", "sue", "saved")),
        *(
            (check, "ann")
            for check in ("home", "menu:Home of ann", "route:/home", "route:/leave", "refused", "by-cookie")
        ),
        ("spa", "sam"),
        ("welcome", "late"),
        ("by-token", "sam"),
    ],
)
def test_a_role_is_logged_in(ran, check, role):
    assert verdict(ran.result, check, role) == ("PASS", "")


def test_a_role_logs_in_once_for_pages_and_requests_alike(ran):
    assert len(logins_of(ran, "ann")) == 1
    assert len(ran.app.seen("POST /api/session")) == 1


def test_what_the_landing_page_posts_is_not_part_of_the_login(ran):
    assert ran.app.seen("POST /track") == []


def test_a_wrong_password_is_tried_once_and_its_refusals_count_for_nothing(ran):
    assert len(logins_of(ran, "wrong")) == 1
    for check in ("refused", "refused-again"):
        status, reason = verdict(ran.result, check, "wrong")
        assert (status, "still asks for a password" in reason) == ("BLOCKED", True)


@pytest.mark.parametrize(
    ("role", "status", "words"),
    [
        ("rejected", "BLOCKED", "its login may have failed"),
        ("halfway", "BLOCKED", "one-time code"),
        ("staying", "REVIEW", "whoami"),
    ],
)
def test_a_login_that_leads_nowhere_is_sent_once_and_vouches_for_no_refusal(ran, role, status, words):
    found, reason = verdict(ran.result, "refused", role)

    assert (found, words in reason) == (status, True), reason
    assert len(ran.app.seen(f"POST /{role}/login")) == 1


def test_a_name_that_the_page_has_stored_does_not_vouch_for_a_dead_session(ran):
    assert (len(logins_of(ran, "ida")), ran.result.status("ending")) == (2, "FAIL")


def test_an_unset_password_sends_nothing(ran):
    assert logins_of(ran, "unset") == []
    assert "UNSET_PASSWORD is not set" in verdict(ran.result, "refused", "unset")[1]


def test_a_request_says_once_that_the_login_in_the_browser_failed(ran):
    assert verdict(ran.result, "by-cookie-unset", "unset")[1].count("cannot log in") == 1


def test_an_identity_provider_must_be_declared(ran):
    assert [request.form["user"] for request in ran.provider.seen("POST /authorize")] == ["sue"]
    assert "the login's `origins`" in verdict(ran.result, "at-home", "undeclared")[1]


def test_an_absence_seen_by_a_dead_session_is_looked_at_again_by_a_live_one(ran):
    assert len(logins_of(ran, "eve")) == 2
    status, reason = verdict(ran.result, "expiring")
    assert (status, "h1" in reason) == ("FAIL", True)


def test_a_route_that_is_refused_is_not_reached_whatever_its_address(ran):
    assert ran.result.status("route:/admin") == "FAIL"


def test_a_forbidden_route_that_answers_with_a_file_has_not_refused(ran):
    status, reason = verdict(ran.result, "route:/file")

    assert (status, "no page was loaded" in reason) == ("FAIL", True)


@pytest.mark.parametrize(
    ("path", "forbidden", "still"),
    [
        ("/admin", "/admin/", True),
        ("/admin?tab=1", "/Admin", True),
        ("/?page=admin&tab=1", "/?page=admin", True),
        ("/?page=home", "/?page=admin", False),
        ("/admin/login/?next=/admin/", "/admin/", False),
    ],
)
def test_a_forbidden_route_is_not_left_by_tidying_its_address(path, forbidden, still):
    assert is_still_at(path, forbidden) is still


def test_the_login_must_end_at_the_home_path(ran):
    assert verdict(ran.result, "home", "sue") == (
        "FAIL",
        "expected page ends at /elsewhere, observed page ended at /home?code=[REDACTED]",
    )


def test_no_password_cookie_or_token_is_in_the_evidence(ran):
    assert [ran.result.status(check) for check in ("echo", "spa-echo")] == ["FAIL", "FAIL"]
    everything = ran.result.everything
    assert [
        secret for secret in (PASSWORD, "w+rd", TOKEN, STORED, GRANT, SEED, *ran.login.issued) if secret in everything
    ] == []


def test_a_password_field_is_painted_over(ran):
    from PIL import Image

    with Image.open(ran.result.run_dir / ran.result.row("echo")["artifacts"][0]["path"]) as image:
        colours = {colour for _, colour in image.convert("RGB").getcolors(1 << 24)}

    assert (255, 0, 255) in colours
