"""Each check starts from what the login and `setup` left, and only renewed credentials carry over."""

import asyncio
import itertools
import os
import threading

import pytest
from playwright.async_api import async_playwright
from support.browsing import FORM_LOGIN, LOGIN_FORM, CookieLogin, account, page, probes, profile, run_steps, verdict
from support.server import Reply

from e2e_verification.drivers.browser.locate import describe_browser
from e2e_verification.drivers.browser.network.starting_state import StartingState
from e2e_verification.drivers.browser.storage import LoginState

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("small_window")]

BANNER = """<div id=banner style="position:fixed;inset:0;background:#ccc">
<button id=yes type=button onclick="document.cookie='consent=1';localStorage.consent=1;banner.remove()">
Yes</button></div>
<script>document.cookie.includes('consent') && banner.remove()</script>"""
# Shows what is stored, and then changes all of it.
STORES = """(async () => {
  const databases = (await indexedDB.databases()).map((each) => each.name);
  const cookies = document.cookie.split('; ').sort().join();
  const found = [cookies, JSON.stringify({...localStorage}), JSON.stringify({...sessionStorage}), databases];
  document.cookie = 'cart=1'; document.cookie = 'theme=dark'; document.cookie = 'consent=; max-age=0';
  localStorage.consent = localStorage.cart = sessionStorage.cart = 2;
  indexedDB.open('cart').onsuccess = () => document.body.append('Found ' + found.join('|') + '.');
})()"""


def shows(route, text, **more):
    return {"route": route, "expect": {"text": {"contains": text}}} | more


def failed(result):
    return {row["id"]: row.get("reason") for row in result.rows if row["status"] != "PASS"}


def test_setup_runs_once_for_each_role_and_no_check_sees_what_another_stored(cli, server):
    login = CookieLogin(server)
    server.on("GET /login", page(LOGIN_FORM.format(action="/login") + BANNER))
    tour = "<button id=tour onclick=\"document.cookie='theme=light';fetch('/toured');remove()\">Skip</button>"
    server.on("GET /home", login.only(lambda _: page(f"<h1>Home</h1>{tour}{BANNER}")))
    server.on("GET /stores", page(f"<h1>Stores</h1>{BANNER}", STORES))
    language = "document.body.append(navigator.language + ' ' + new Date(0).getHours())"
    server.on("GET /shop", page(f"<h1>Shop</h1>{BANNER}", language))
    server.on("GET /notes", page("<a href='/notes/57?new'>Open</a>"))
    server.on("GET /notes/57", page("<h1>Note</h1>"))
    steps = [{"click": "#gone", "optional": True}, {"dialog": "accept", "optional": True}, {"click": "a"}]
    opening = {"id": "open", "route": "/notes", "do": steps, "capture": {"id": {"url": r"/notes/(\d+)"}}}
    kept = '{"cart":"2"}|cart.'
    going_on = [
        {"id": "stores", **shows("/stores", "Found")},
        {"id": "keeps", **shows("/stores", kept)},
        {
            "id": "row",
            "access": [{"id": "r", "route": "/stores", "allow": ["guest"], "skip": ["clerk"], "proof": kept}],
        },
    ]
    checks = probes(shop=shows("/shop", "de-DE 9"))
    for role, cookies in (("guest", "consent=1"), ("clerk", "consent=1,theme=light")):
        stored = shows("/stores", f'Found {cookies}|{{"consent":"1"}}|{{}}|.')
        checks += probes(role, **{f"{role}-{number}": stored for number in range(3)})
    setup = [{"click": "#yes"}, {"click": "#tour", "optional": True}]
    document = profile(
        server,
        {"concurrency": 2, "browser": {"locale": "de-DE", "timezone": "Asia/Tokyo", "setup": setup}},
        roles=[{"name": "guest"}, account("clerk")],
        browser_login=FORM_LOGIN,
        browser_probes=checks,
        scenarios=[{"id": "s", "role": "guest", "steps": [opening, {"id": "read", "path": "/notes/${id}"}, *going_on]}],
    )

    result = run_steps(cli, document, {"harness": "browser-probes"}, {"harness": "scenarios"})

    assert failed(result) == {}
    assert len(server.seen("GET /toured")) == 1
    assert server.seen("GET /shop")[-1].headers["accept-language"].startswith("de-DE")


READ_DATABASE = """new Promise((done) => {
  const opening = indexedDB.open('app');
  opening.onupgradeneeded = () => opening.result.createObjectStore('kept');
  opening.onsuccess = () => done(opening.result.transaction('kept', 'readwrite').objectStore('kept'));
})"""
GET_AND_PUT = {
    "cookie": ("''", "0"),
    "local": ("localStorage.token", "localStorage.token = token"),
    "session": ("sessionStorage.token", "sessionStorage.token = token"),
    "database": (
        f"await {READ_DATABASE}.then((s) => new Promise((r) => s.get('token').onsuccess = (e) => r(e.target.result)))",
        f"await {READ_DATABASE}.then((s) => new Promise((r) => s.put(token, 'token').transaction.oncomplete = r))",
    ),
}


def test_a_credential_that_each_page_replaces_carries_over_wherever_it_is_kept(cli, server):
    numbers, current, lock = itertools.count(), {}, threading.Lock()

    def issue(user):
        current[user] = token = f"token{next(numbers)}of{user}0123456789"
        return Reply(200, {"token": token}, {"set-cookie": f"sid={token}; HttpOnly"} if user == "cookie" else {})

    def renew(request):
        user = request.query["user"]
        with lock:
            return issue(user) if current[user] in f"{request.headers.get('cookie')} {request.query}" else 401

    def form(request):
        keep = "{" + ",".join(f"{user}: async (token) => {put}" for user, (_, put) in GET_AND_PUT.items()) + "}"
        send = f"""document.forms[0].onsubmit = async (event) => {{ event.preventDefault();
          const body = new URLSearchParams(new FormData(event.target));
          const answer = await fetch('/login', {{method: 'POST', body}});
          await ({keep})[user.value]((await answer.json()).token); location = '/home' }}"""
        return page(LOGIN_FORM.format(action="/login"), send)

    def application(request):
        get, put = GET_AND_PUT[user := request.groups[0]]
        return page("<h1>App</h1>", f"""(async () => {{
          const answer = await fetch('/renew?user={user}&token=' + {get});
          if (!answer.ok) return location = '/login';
          const {{token}} = await answer.json(); {put}; document.body.append('Welcome') }})()""")  # fmt: skip

    server.on("GET /login", form)
    server.on("POST /login", lambda request: issue(request.form["user"]))
    server.on("GET /home", page("<h1>Home</h1>"))
    server.on("GET /renew", renew)
    server.on("GET /app/(.*)", application)
    checks = [{"id": f"app-{n}", "roles": [*GET_AND_PUT]} | shows("/app/${role}", "Welcome") for n in range(2)]
    roles = [account(name) for name in GET_AND_PUT]
    document = profile(server, roles=roles, browser_login=FORM_LOGIN, browser_probes=checks)

    result = run_steps(cli, document)

    assert failed(result) == {}
    assert len(server.seen("POST /login")) == len(roles)


def test_a_page_that_is_open_gets_the_cookie_that_one_beside_it_has_renewed(cli, server):
    login = CookieLogin(server)
    waiting, renewed, done = (threading.Event() for _ in range(3))
    renewal = {"set-cookie": login.cookie_for("clerk")}
    server.on("GET /home", page("<h1>Home</h1>"))
    renewing = "fetch('/renew').then(() => fetch('/renewed'))"
    server.on("GET /waits", page("<h1>B</h1>", "fetch('/wait').then(() => fetch('/later'))"))
    server.on("GET /renew", lambda _: waiting.wait(20) and Reply(200, {}, renewal))
    server.on("GET /renewed", lambda _: renewed.set() or (done.wait(20) and {}))
    server.on("GET /wait", lambda _: waiting.set() or (renewed.wait(20) and {}))
    server.on("GET /later", lambda _: done.set() or {})
    late = "later0123456789"
    server.on("GET /sets", Reply(200, page("<h1>C</h1>", f"alert('{late}')"), {"set-cookie": f"other={late}"}))
    checks = probes("clerk", renews={"route": "/renews"}, waits={"route": "/waits"}, sets=shows("/sets", "C"))
    server.on("GET /renews", page("<h1>A</h1>", f"alert('{login.issued[0]}'); {renewing}"))

    result = run_steps(cli, profile(server, roles=[account("clerk")], browser_login=FORM_LOGIN, browser_probes=checks))

    assert "a dialog was dismissed" in result.everything
    assert [each for each in (late, *login.issued) if each in result.everything] == []
    assert [each.headers["cookie"] for each in server.seen("GET /later")] == [f"sid={login.issued[0]}"]


def test_a_setup_that_fails_or_writes_blocks_the_role_and_says_what_to_add(cli, server):
    server.on("GET /writes", page("<button onclick=\"fetch('/consent', {method: 'POST'})\">Yes</button>"))
    server.on("GET /disabled", page("<button>Yes</button><input>"))
    roles = [
        {"name": "writes", "home_path": "/writes", "vars": {"it": "button"}},
        {"name": "fails", "home_path": "/disabled", "vars": {"it": "button >> nth=0"}},
    ]
    setup = [{"click": "${it}"}, {"check": "input", "optional": True}]

    result = run_steps(cli, profile(server, {"browser": {"setup": setup}}, roles=roles))

    assert '{method: POST, path: "/consent", drop: true}' in verdict(result, "home", "writes")[1]
    assert verdict(result, "home", "fails")[1].startswith("`setup` fails for fails: its step at profile.yaml:")
    assert server.seen("POST .*") == []


def test_a_password_that_is_a_common_word_lets_out_no_other_write_and_errors_are_no_whoami(cli, server):
    tells = "for (const body of BODIES) fetch('/visits', {method: 'POST', body})"
    before = f"const BODIES = ['page=/admin/login']; user.oninput = pass.oninput = () => {{ {tells} }}"
    after = f"""const BODIES = ['page=%2Fadmin', 'text=Hello+admin', '{{"by": "admin"}}']; {tells}"""
    server.on("GET /login", page(LOGIN_FORM.format(action="/login"), before))
    server.on("POST /login", Reply(303, headers={"location": "/home", "set-cookie": "sid=0123456789abc"}))
    server.on("GET /home", page("<h1>Home</h1>", after))
    server.on("POST /gql", {"errors": [{"message": "Who?", "extensions": {"code": "UNAUTHENTICATED"}}]})
    login = FORM_LOGIN | {"whoami": {"graphql": "{me {id}}"}}
    roles = [account("admin", home_path="/home")]

    document = profile(server, roles=roles, browser_login=login, graphql=["/gql"])
    result = run_steps(cli, document, env={"SAMPLE_PASSWORD": "admin"})

    assert [each.path for each in server.seen("POST .*")] == ["/login", "/gql"]
    assert "does not hold: expected an answer without errors" in verdict(result, "home")[1]


def test_a_check_that_asks_for_the_state_is_not_held_up_by_another_that_closes_its_page():
    cookie = {"name": "sid", "value": "first", "domain": "127.0.0.1", "path": "/", "httpOnly": True}
    login = LoginState({"cookies": [cookie], "origins": []})

    async def ask_while_closing(browser):
        start, closed, other = (
            StartingState(login, login),
            await browser.new_context(storage_state=login.stored),
            await browser.new_context(),
        )
        start.enter(closed, None)
        closing, calls = asyncio.create_task(closed.close()), []
        while not closing.done():  # One call reads its cookies, and the other gives it a renewed one.
            renewed = [cookie | {"value": f"renewed-{len(calls)}"}]
            calls += [asyncio.create_task(each) for each in (start.current(), start.note_cookies(other, renewed))]
            await asyncio.sleep(0.001)
        async with asyncio.timeout(60):
            await asyncio.gather(*calls)
        await other.close()
        return start.state.stored["cookies"][0]["value"] == renewed[0]["value"]

    async def race():
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=describe_browser(os.environ).chromium)
            return [await ask_while_closing(browser) for _ in range(25)]

    assert all(asyncio.run(race()))
