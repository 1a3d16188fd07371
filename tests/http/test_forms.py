"""`from_form` and each role's own CSRF token, against an application of forms."""

import itertools
import re
from urllib.parse import parse_qsl

import pytest
from support.apps import findings
from support.server import Reply

LOGIN = {
    "type": "form",
    "path": "/login",
    "form": {"user": "${account.id}", "password": "${account.password}"},
    "whoami": {"path": "/home", "expect": {"text": {"contains": "Hello ${account.id}"}}},
}
UNDO = {
    "remove": {"role": "boss", "path": "/edit", "from_form": "#edit", "form": {"title": "Old"}},
    "verify": {"role": "boss", "path": "/title", "expect": {"json": {"$.title": "Old"}}},
}
EDIT = {"id": "x", "path": "/edit", "from_form": "#edit", "form": {"title": "${marker}"}, "cleanup": UNDO}
ROW = EDIT | {"allow": ["boss"], "confirm": "boss", "unchanged": {"path": "/title"}}
EVERY_CONTROL = """
<base href="/api/forms/"><form id=other action=/api/logout method=post></form>
<form id=edit action="save?v=2" method=POST>
  <input name=title value="Old"><input name=kept value="a &amp; ${role}"><input name=off value=1 disabled>
  <fieldset disabled><input name=off2 value=1></fieldset><template><input name=blank value=1></template>
  <input type=checkbox name=ticked checked><input type=checkbox name=unticked><input type=checkbox name=drop checked>
  <input type=radio name=size value=s><input type=radio name=size value=m checked><input type=file name=photo>
  <select name=first><option disabled>x</option><option> Two  words </option></select>
  <select name=many multiple><option value=1 selected><option value=2><option value=3 selected></select>
  <textarea name=text>
one
two</textarea><input name=elsewhere form=other value=1>
  <button type=button name=no>?</button><button name=do value=save>Save</button>
  <button id=publish name=do2 value=publish formaction=publish>Publish</button>
</form><input name=outside form=edit value=1>
"""


class FormsApp:
    """Only the boss gets the edit form. Each token is one user's, and good for one request."""

    def __init__(self, app, field="csrf_token"):
        self.app, self.field, self.title, self.faults, self.tokens = app, field, "Old", set(), {}
        self._numbers = itertools.count()
        on = app.server.on
        on("GET /api/login", "<form method=post><input name=user><input name=password type=password></form>")
        on(
            "POST /api/login",
            lambda r: Reply(302, headers={"location": "/api/home", "set-cookie": f"s={r.form['user']}"}),
        )
        on("GET /api/home", self._home)
        on("GET /api/title", lambda _: {"title": self.title})
        on("GET /api/edit", self._edit_form)
        on("POST /api/save", self._save)

    def who(self, request):
        return request.headers.get("cookie", "").removeprefix("s=") or None

    def token_for(self, request):
        token = f"Zk40x{next(self._numbers):04}yQ81vLx04Tw"
        self.tokens[token] = self.who(request)
        return token

    def _token_field(self, request):
        return f"<input type=hidden name={self.field} value={self.token_for(request)}>"

    def _home(self, request):
        if not self.who(request):
            return Reply(302, headers={"location": "/api/login"})
        logout = (
            ""
            if "bare-home" in self.faults
            else f"<form method=post action=/api/logout>{self._token_field(request)}</form>"
        )
        return f"<meta name=token content={self.token_for(request)}><h1>Hello {self.who(request)}</h1>{logout}"

    def _edit_form(self, request):
        if self.who(request) != "boss":
            return Reply(302, headers={"location": "/api/home"})
        fields = f"{self._token_field(request)}<input name=title value={self.title}><input name=slug value=needed>"
        return f"<form id=edit method=post action=save>{fields}</form>"

    def _save(self, request):
        token = request.headers.get("x-token") or request.form.get(self.field)
        if self.tokens.pop(token, "nobody") != self.who(request) or not self.who(request):
            return 403
        if self.who(request) != "boss" and "open-save" not in self.faults:
            return Reply(302, headers={"location": "/api/home"})
        self.title = request.form["title"] if request.form.get("slug") else self.title
        return Reply(302, headers={"location": "/api/title"})

    def run(self, harness, login=LOGIN, **sections):
        self.app.profile(api_login=login, denied={"redirect": "/home"}, **sections)
        self.app.workflow({"id": "writes", "harness": harness, "risk": "write", "approval": "ok"})
        return self.app.run("--approve", "ok")


@pytest.mark.parametrize("field", ["csrf_token", "_k"])
@pytest.mark.parametrize(
    ("faults", "found"), [(set(), None), ({"open-save"}, "leak"), ({"open-save", "bare-home"}, "unproven")]
)
def test_a_role_that_is_refused_the_page_sends_its_form_with_a_token_of_its_own(app, field, faults, found):
    forms = FormsApp(app, field)
    forms.faults = faults
    result = forms.run("access", access=[ROW])

    assert findings(result) == ({("x", "clerk"): found} if found else {})
    assert (forms.title, app.server.seen("POST /api/logout"), "Zk40x" in result.everything) == ("Old", [], False)


@pytest.mark.parametrize(
    "csrf",
    [
        {"meta": "token", "path": "/home", "header": "X-Token"},
        {"input": "csrf_token", "path": "/home", "field": "csrf_token"},
        {"json": "$.t", "path": "/token", "field": "csrf_token"},
    ],
)
@pytest.mark.parametrize(("faults", "found"), [(set(), {}), ({"open-save"}, {("x", "clerk"): "leak"})])
def test_each_write_goes_with_a_fresh_token_of_its_role(app, csrf, faults, found):
    forms = FormsApp(app)
    forms.faults = faults
    app.server.on("GET /api/token", lambda request: {"t": forms.token_for(request)})
    plain = {"from_form": None, "method": "POST", "path": "/save", "form": {"title": "${marker}", "slug": "a"}}
    result = forms.run("access", LOGIN | {"csrf": csrf}, access=[ROW | plain])

    assert (findings(result), forms.title, "Zk40x" in result.everything) == (found, "Old", False)


def test_a_token_that_cannot_be_had_stops_the_write(app):
    forms, csrf = FormsApp(app), {"meta": "tokn", "path": "/home", "header": "X-Token"}
    result = forms.run("api-probes", LOGIN | {"csrf": csrf}, api_probes=[EDIT | {"role": "boss"}])

    assert ("without what `csrf.meta` names" in result.row("x")["reason"], app.server.seen("POST /api/save")) == (
        True,
        [],
    )


def test_a_form_is_sent_as_a_browser_would(app):
    app.server.on("GET /api/page", Reply(200, EVERY_CONTROL, {"set-cookie": "visitor=Vq81vLx04Tw77; HttpOnly"}))
    app.server.on("GET /api/upload", "<form method=post enctype=multipart/form-data><input name=a value=1></form>")
    app.server.on("GET /api/search", "<form action=/api/found?old=1><input name=q><input name=in value=all></form>")
    app.server.on("(POST /api/(forms/.*|upload)|GET /api/found)", {})
    probe = {"role": "anonymous", "path": "/page", "risk": "read-only"}
    result = app.api(
        api_probes=[
            probe | {"id": "save", "from_form": "#edit", "form": {"title": "New", "drop": [], "added": 1}},
            probe | {"id": "publish", "from_form": "#publish"},
            probe | {"id": "upload", "path": "/upload", "from_form": "form"},
            {
                "id": "search",
                "role": "boss",
                "method": "GET",
                "path": "/search",
                "from_form": "form",
                "form": {"q": "a b"},
            },
        ]
    )
    [save], [publish], [upload] = (
        app.server.seen(f"POST /api/{path}") for path in ("forms/save", "forms/publish", "upload")
    )

    assert findings(result) == {}
    assert parse_qsl(save.body.decode()) == [
        *[
            ("kept", "a & ${role}"),
            ("ticked", "on"),
            ("size", "m"),
            ("first", "Two words"),
            ("many", "1"),
            ("many", "3"),
        ],
        *[("text", "one\r\ntwo"), ("do", "save"), ("outside", "1"), ("added", "1"), ("title", "New")],
    ]
    assert (save.query, save.headers["cookie"], save.headers["origin"]) == (
        {"v": "2"},
        "visitor=Vq81vLx04Tw77",
        app.server.url,
    )
    assert (publish.form["do2"], "do" in publish.form) == ("publish", False)
    assert re.search(rb'name="a"\r\n\r\n1\r\n', upload.body) and "boundary=" in upload.headers["content-type"]
    assert app.server.seen("GET /api/found")[0].query == {"q": "a b", "in": "all"}


def test_nothing_is_sent_unless_the_selector_names_one_form_of_the_page(app, other_server):
    FormsApp(app)
    app.server.on("GET /api/page", EVERY_CONTROL)
    app.server.on("GET /api/away", f"<form method=post action={other_server.url}/x></form>")
    probe = {"role": "clerk", "path": "/page", "risk": "read-only"}
    probes = {
        "none": probe | {"from_form": "#edt"},
        "two": probe | {"from_form": "form"},
        "refused": probe | {"path": "/edit", "from_form": "form"},
        "away": probe | {"path": "/away", "from_form": "form"},
        "no-get": {"role": "clerk", "path": "/page", "method": "GET", "from_form": "#edit"},
    }
    result = app.api(api_login=LOGIN, api_probes=[each | {"id": name} for name, each in probes.items()])

    assert re.match(
        r"profile.yaml:\d+: .*from_form: #edt matches no form; the page has #other, #edit", result.row("none")["reason"]
    )
    assert "matches 2 forms" in result.row("two")["reason"]
    assert (result.status("refused"), "leads to /api/home" in result.row("refused")["reason"]) == ("FAIL", True)
    assert [result.row(name)["reason_code"] for name in ("away", "no-get")] == ["undeclared-origin", "guard-stopped"]
    assert (app.server.seen("POST /api/(?!login).*"), other_server.requests) == ([], [])


def test_a_selector_that_is_no_css_is_an_error_at_its_line(app):
    app.profile("api_probes: [{id: x, role: boss, path: /a, from_form: 'text=Save', risk: read-only}]")

    assert "api_probes[0].from_form: not a CSS selector" in app.cli("validate", "--config", "profile.yaml").output


def test_an_id_that_looks_like_a_token_is_not_swapped_for_the_roles_own(app):
    forms = FormsApp(app, "id")
    forms.token_for = lambda request: f"65a1f0c2b3d4e5f6{forms.who(request)}"
    result = forms.run("access", access=[ROW | {"skip": ["anonymous"]}])

    assert {each.form["id"] for each in app.server.seen("POST /api/save")} == {"65a1f0c2b3d4e5f6boss"}
    assert result.status("x", "clerk") != "PASS"


def test_a_form_that_deletes_needs_that_class(app):
    forms = FormsApp(app)
    app.server.on(
        "GET /api/edit", "<form id=edit method=post action=save><input type=hidden name=_method value=delete>"
    )
    result = forms.run("api-probes", api_probes=[EDIT | {"role": "boss"}])

    assert ("`risk: destructive`" in result.row("x")["reason"], app.server.seen("POST /api/save")) == (True, [])


def test_a_stranger_sends_the_token_that_anybody_gets(app):
    forms = FormsApp(app)
    app.server.on("GET /api/token", Reply(204, headers={"set-cookie": "t=Zk40-anybodys"}))
    app.server.on("POST /api/search", lambda request: {} if request.headers.get("x-token") == "Zk40-anybodys" else 403)
    forms.who = lambda request: next(iter(re.findall(r"s=(\w+)", request.headers.get("cookie", ""))), None)
    row = {"id": "x", "method": "POST", "path": "/search", "risk": "read-only", "allow": ["boss", "clerk"]}
    login = LOGIN | {"csrf": {"cookie": "t", "path": "/token", "header": "X-Token"}}

    assert findings(app.api(api_login=login, access=[row])) == {("x", "anonymous"): "leak"}
