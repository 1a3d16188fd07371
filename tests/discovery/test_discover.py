import itertools

import pytest
import yaml
from support.server import DROP, Reply

from e2e_verification.demo.server import serve

MEMBERS = "boss alice bob"


def allowed(row):
    return [role for role, outcome in row["cells"].items() if outcome == "through"]


def page(*hrefs, text=""):
    return f"<h1>Page</h1>{text}" + "".join(href if "<" in href else f'<a href="{href}">Open</a>' for href in hrefs)


@pytest.mark.parametrize(
    ("fault", "surfaces", "reason"),
    [
        (
            "foreign-order",
            ["GET /orders/{order_id}", "PAGE /orders/{id}", "PAGE /orders/{id}/receipt"],
            "private object",
        ),
        ("admin-route-open", ["GET /admin/users", "PAGE /admin/users"], "open to clerk"),
        ("leaky-redirect", ["PAGE /customers"], "the refusal of alice and bob still holds"),
    ],
)
def test_an_access_fault_of_the_shop_comes_first(cli, no_browser, fault, surfaces, reason):
    with serve(faults=[fault]) as shop:
        roles = ("admin", "clerk", "alice", "bob")
        cli("init", shop.url, *(word for role in roles for word in ("--role", role)))
        found = cli("discover", "--config", "e2e/profile.yaml", "--json", env=shop.environment).json

    first = {
        row["id"]: " ".join(row["suspicious"])
        for row in itertools.takewhile(lambda row: row["suspicious"], found["rows"])
    }
    assert all(reason in first[surface] for surface in surfaces)
    assert "no browser was used" in found["notes"][0]


def test_parameters_come_from_vars_examples_and_lists(site):
    example = [{"name": "code", "in": "path", "example": "a b"}]
    site.describe(
        "/teams",
        "/teams/{team}/notes",
        "/teams/{team}/notes/{id}",
        "/bills/{bill}",
        "/files/{path}",
        **{"/codes/{code}": {"get": {"parameters": example}}},
    )
    site.profile["vars"] = {"bill": "${env:BILL}"}
    site.only("GET /api/teams", MEMBERS, {"results": [{"slug": "red"}]})
    site.only("GET /api/teams/red/notes", "boss", [{"id": 31}])
    site.only("GET /api/(teams/red/notes/31|bills/secret-bill-9|codes/a%20b)", "boss", {})

    found = site.found(env={"BILL": "secret-bill-9"})

    addresses = {row["address"] for row in found["rows"].values()}
    assert addresses == {"/me", "/teams", "/teams/red/notes", "/teams/red/notes/31", "/bills/${bill}", "/codes/a%20b"}
    assert found["leftOut"] == {"no value for its parameters; give them in `vars`": ["GET /files/{path}"]}
    assert "secret-bill-9" not in (site.cli.folder / "access.yaml").read_text()


def test_what_cannot_be_decided_is_left_out_or_undecided_so_that_the_draft_is_all_review(site):
    site.describe("/missing", "/broken", "/partly", "/flapping", "/closed")
    site.server.on("GET /api/broken", 500)
    site.only("GET /api/partly", "boss alice", lambda request: 500 if request.headers["x-user"] == "alice" else {})
    answers = iter([200])
    site.only("GET /api/flapping", "boss", lambda _: next(answers, 403))
    site.only("GET /api/closed", "", {})

    found = site.found()

    assert found["leftOut"] == {
        "a second read gave another result": ["GET /flapping"],
        "nobody got through (status 404)": ["GET /missing"],
        "nobody got through (status 500)": ["GET /broken"],
    }
    rows = {row["id"]: row for row in yaml.safe_load((site.cli.folder / "access.yaml").read_text())["access"]}
    assert (rows["GET /partly"]["allow"], rows["GET /partly"]["undecided"], rows["GET /closed"]["allow"]) == (
        ["boss"],
        ["alice"],
        [],
    )
    assert found["addToProfile"] == "include: [access.yaml]"
    assert site.statuses(include=["access.yaml"]) == {"REVIEW"}


def test_a_draft_that_no_longer_matches_fails(site):
    site.describe("/payroll")
    site.only("GET /api/payroll", "boss", {"salaries": []})
    site.found()
    site.only("GET /api/payroll", "boss bob", {"salaries": []})

    assert site.statuses(include=["access.yaml"]) == {"REVIEW", "FAIL"}


def test_logouts_actions_forms_writes_and_other_origins_get_no_request(site, other_server):
    site.describe(
        "/runners/registration-token", **{"/bye": {"get": {"operationId": "signOut"}}, "/notes": {"post": {}}}
    )
    site.profile["risks"] = [{"path": "/rebuild", "risk": "write"}]
    links = ["/logout", "/index.php?action=logoff", "/orders/7/delete", "/invoices/send/7", "/x?_wpnonce=1", "/rebuild"]
    links += ["/two_factor/enroll", "/hub/spawn/alice", "/hub/spawn/alice/gpu", "/sync-now/3f2a9c1e", "/stop/my-server"]
    links += ["/servers/7/start", "/jobs/nightly/run", "/hub/user-redirect/git-sync?repo=a", "/hub/spawn?next=/lab"]
    links += ['<a href="/leave-now">Sign out</a>', '<a href="/orders/7" data-method="delete">X</a>', other_server.url]
    site.only(
        "GET /", MEMBERS, page(*links, "/bounce", "/plain", text='<form action="/search"><button>Go</button></form>')
    )
    site.server.on("GET /bounce", Reply(302, headers={"location": "/sign_out"}))

    found = site.found()

    assert {(each.method, each.path) for each in site.server.requests} == {
        ("GET", path) for path in ("/api/me", "/", "/bounce", "/plain")
    }
    assert other_server.requests == []
    assert {"GET /bye", "PAGE /logout", "PAGE /orders/{id}/delete"} <= set(found["leftAlone"])


def test_a_session_that_dies_is_not_taken_for_a_refusal(site):
    tokens, logins = {}, itertools.count()
    site.profile["api_login"] = {
        "path": "/login",
        "body": {"user": "${account.id}"},
        "token_path": "token",
        "whoami": {"path": "/me"},
    }
    site.describe("/report")

    @site.server.on("POST /api/login")
    def log_in(request):
        token = f"sample-token-{next(logins)}"
        tokens[f"Bearer {token}"] = request.json["user"]
        return {"token": token}

    @site.server.on("GET /api/(me|report)")
    def read(request):
        if request.groups == ("report",):
            tokens.pop("Bearer sample-token-1", None)
        return {} if request.headers.get("authorization") in tokens else 401

    assert allowed(site.found()["rows"]["GET /report"]) == ["boss", "alice", "bob"]


def test_a_failed_login_drafts_nothing(site):
    site.only("GET /api/me", "boss alice", {})

    result = site.discover()

    assert (result.exit_code, "bob cannot log in" in result.stderr) == (3, True)
    assert not (site.cli.folder / "access.yaml").exists()


@pytest.mark.parametrize(
    ("answer", "proof"),
    [
        ({"id": 1, "title": "Blue kettle", "customer": "Carol Stone"}, "Blue kettle"),
        ({"id": 1, "title": "Call Carol Stone", "customer": "Carol Stone"}, '"customer"'),
        ({"id": 1, "title": "Note of alice"}, '"title"'),
        ({"id": 1, "title": "carol@example.test"}, '"title"'),
        ({"id": 1, "title": "Use ${env:HOME}"}, '"title"'),
        ({"id": 1, "things": "x", "error": "x", "api_token": "abcdefghijkl"}, None),
    ],
)
def test_a_proof_is_no_personal_data_no_secret_and_not_in_a_refusal_or_the_request(site, answer, proof):
    site.describe("/things/{id}")
    site.only("GET /api/things/1", "boss", answer)

    assert site.found()["rows"]["GET /things/{id}"]["proof"] == proof


def test_a_pages_proof_is_its_objects_title_or_its_own_heading_and_never_a_label(site):
    labels = "<dl><dt>Status</dt></dl><form><label>Quantity wanted</label></form><table><thead><th>Amount</th></table>"
    site.describe("/things/{id}")
    site.only("GET /api/things/1", "boss", {"id": 1, "title": "Blue kettle"})
    site.only("GET /things/1", "boss", f"{labels}<p>Blue kettle</p>")
    site.only("GET /bills/1", "boss", f"<h1>Carol Stone</h1>{labels}")
    site.only("GET /payroll", "boss", f"<h1>Monthly salaries</h1>{labels}")
    site.only("GET /plain", "boss", f"<h1>Back office</h1>{labels}")
    site.only("GET /", MEMBERS, page("/things/1", "/bills/1", "/payroll", "/plain", text="<p>Back office</p>"))

    rows = site.found()["rows"]

    proofs = [rows[f"PAGE {path}"]["proof"] for path in ("/things/{id}", "/bills/{id}", "/payroll", "/plain")]
    assert proofs == ["Blue kettle", None, "Monthly salaries", None]


def test_the_reason_for_an_undecided_cell_holds_no_secret(site):
    site.describe("/bills/{bill}")
    site.profile["vars"] = {"bill": "${env:BILL}"}
    site.only("GET /api/bills/.*", "boss alice", lambda request: DROP if request.headers["x-user"] == "alice" else {})

    site.found(env={"BILL": "secret-bill-9"})

    written = (site.cli.folder / "access.yaml").read_text()
    assert "alice is undecided" in written and "secret-bill-9" not in written


def test_a_proof_that_changes_between_two_reads_is_dropped(site):
    site.describe("/things/{id}")
    titles = iter(["First title"])
    site.only("GET /api/things/1", "boss", lambda _: {"title": next(titles, "Second title")})

    assert site.found()["rows"]["GET /things/{id}"]["proof"] is None


def test_an_address_with_a_secret_or_a_substitution_is_not_written_as_it_stands(site):
    site.only(
        "GET /(?!no-such).*",
        MEMBERS,
        page("/people/carol@example.test", "/to/carol%40example.test", "/a${env:HOME}", "/b#/${role}"),
    )

    site.found()

    assert "carol" not in (site.cli.folder / "access.yaml").read_text()
    assert site.statuses(include=["access.yaml"]) == {"REVIEW"}


def test_objects_fold_into_a_row_for_each_owner_and_a_role_is_not_suspected_for_outranking_another(site):
    site.only(
        "GET /",
        MEMBERS,
        lambda request: page({"boss": "/admin", "alice": "/orders/7", "bob": "/orders/8"}[request.headers["x-user"]]),
    )
    site.only("GET /admin", "boss", page())
    site.only("GET /orders/7", "boss alice", page())
    site.only("GET /orders/8", "boss bob", page())

    rows = site.found()["rows"]

    assert [name for name in rows if "orders" in name] == ["PAGE /orders/{id}", "PAGE /orders/{id} for bob"]
    assert [allowed(row) for name, row in rows.items() if "orders" in name] == [["boss", "alice"], ["boss", "bob"]]
    assert not any(row["suspicious"] for row in rows.values())


def test_a_listed_name_folds_with_a_file_type_too(site):
    site.describe("/teams", "/teams/{team}")
    site.only("GET /api/teams", MEMBERS, [{"slug": "red"}, {"slug": "blue"}])
    site.only("GET /(red.rss|blue.rss)?", MEMBERS, page("/red.rss", "/blue.rss"))

    assert [name for name in site.found()["rows"] if "rss" in name] == ["PAGE /{name}.rss"]


def test_a_page_below_a_closed_one_is_suspicious_and_one_that_is_open_to_anyone_is_not(site):
    site.only("GET /", MEMBERS, page("/customers/", "/customers/export/", "/status"))
    site.only("GET /customers/", "boss", page())
    site.only("GET /customers/export/", "boss alice", page())
    site.server.on("GET /status", page())

    suspicious = [(name, row["suspicious"]) for name, row in site.found()["rows"].items() if row["suspicious"]]

    assert suspicious == [
        ("PAGE /customers/export/", ["open to alice, though the page above it, /customers/, is closed"]),
    ]


@pytest.mark.parametrize(("flag", "most"), [("--max-pages", 3), ("--max-depth", 4)])
def test_an_endless_site_ends_at_a_bound_that_is_said_aloud(site, flag, most):
    site.only("GET /(x*)", MEMBERS, lambda request: page(f"/{request.groups[0]}x"))

    result = site.discover(flag, "3")

    assert f"raise {flag}" in result.stdout
    assert len({each.path for each in site.server.seen("GET /x*")}) == most


def test_pages_that_ignore_the_apis_login_are_not_drafted(site):
    site.server.on("GET /", page("/settings"))
    site.server.on("GET /settings", Reply(302, headers={"location": "/login"}))

    found = site.found()

    assert list(found["rows"]) == ["GET /me"]
    assert any("no page is drafted" in note for note in found["notes"])


def test_a_document_is_fetched_from_a_url_and_credentials_stay_at_home(site, other_server):
    other_server.on("GET /spec", {"swagger": "2.0", "basePath": "/api", "paths": {"/stock": {"get": {}}}})
    site.only("GET /api/stock", "boss", {})

    assert allowed(site.found("--openapi", f"{other_server.url}/spec")["rows"]["GET /stock"]) == ["boss"]
    assert ["x-user" in each.headers for each in other_server.requests] == [False]


def test_an_adapter_with_nothing_but_surfaces_adds_them(site):
    site.cli.write(
        "paths.py", "def register_surfaces(registry):\n    registry.add_surfaces(lambda _: ['/api/a/{id}', '/b'])"
    )
    site.only("GET /(api/a/1|b)", "alice", page())

    assert {"GET /a/{id}", "PAGE /b"} <= set(site.found("--adapter", "paths.py")["rows"])


def test_an_adapter_that_breaks_gives_a_message(site):
    site.cli.write("paths.py", "def register_surfaces(registry):\n    registry.add_surfaces(lambda _: 1 / 0)")

    result = site.discover("--adapter", "paths.py")

    assert (result.exit_code, "ZeroDivisionError" in result.stderr, site.server.requests) == (2, True, [])


SINGLE_PAGE = """<!doctype html><div id="app"></div><script>
const go = (route) => (location.hash = route);
async function draw() {
  const me = await fetch("/api/me");
  if (!me.ok) {
    app.innerHTML = `<form><input name="who"><input type="password"><button>Sign in</button></form>`;
    app.firstChild.onsubmit = async (event) => {
      event.preventDefault();
      const body = [...event.target.querySelectorAll("input")].map((each) => each.value);
      await fetch("/api/session", {method: "POST", body});
      draw();
    };
  } else if (location.hash == "#/reports") {
    const answer = await fetch("/api/reports");
    app.innerHTML = answer.ok ? "<h1>Quarterly reports</h1><p>All the figures of the year, by quarter.</p>" : "";
  } else {
    app.innerHTML = `<nav><button onclick="go('/reports')">Reports</button>
      <button onclick="fetch('/api/logout')">Exit</button><button onclick="fetch('/api/x')">Delete all</button>
      <button onclick="fetch('/api/x', {method: 'POST'})">Magic</button></nav><p>This is the start page of it all.</p>`;
  }
}
addEventListener("hashchange", draw);
draw();
</script>"""


@pytest.mark.browser
def test_a_single_page_application_is_recognised_and_crawled_through_its_menus(cli, server):
    server.on("GET /", SINGLE_PAGE)
    server.on(
        "POST /api/session",
        lambda request: Reply(200, {}, {"set-cookie": f"who={request.body.decode()[:4]}-session; Path=/"}),
    )
    server.on(
        "GET /api/(me|reports)", lambda request: {"figures": 1} if "boss" in request.headers.get("cookie", "") else 401
    )
    env = {"E2E_BOSS_ID": "boss", "E2E_BOSS_PASSWORD": "sample-password-1"}

    assert cli("init", server.url, "--role", "boss", "--json").json["found"]["Login form"] == "/"
    found = cli("discover", "--config", "e2e/profile.yaml", "--json", env=env).json

    assert {row["id"]: allowed(row) for row in found["rows"]} == {
        name: ["boss"] for name in ("GET /me", "GET /reports", "PAGE /", "PAGE /#/reports")
    }
    assert 'route: "/#/reports"' in (cli.folder / "e2e/access.yaml").read_text()
    assert server.seen(r"\w+ /api/(x|logout)") == []
