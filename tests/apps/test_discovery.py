"""`discover` and `all` on real applications, from what `init` writes or from a profile with nothing but logins."""

import os
import re
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest
import yaml
from support.apps import logins_of
from support.cli import ROOT
from support.server import Reply

from e2e_verification.documents.graphql.requests import operations_in

pytestmark = [pytest.mark.apps, pytest.mark.timeout(900)]

USERS = ("boss", "alice", "bob")
ALL, MEMBERS = "boss alice bob anonymous", "boss alice bob"

GITEA = {
    "GET /version": ALL,
    "GET /user": MEMBERS,
    "GET /user/repos": MEMBERS,
    "GET /admin/users": "boss",
    "GET /admin/emails": "boss",
    "GET /repos/search": ALL,
    "GET /repos/alice/alice-private": "boss alice",
    "GET /orgs/acme": "boss alice",
    "GET /orgs/acme/members": MEMBERS,
    "PAGE /": ALL,
    "PAGE /explore/repos": ALL,
    "PAGE /user/settings": MEMBERS,
    "PAGE /-/admin": "boss",
    "PAGE /-/admin/users": "boss",
}
DJANGO = {
    "GET /health/": ALL,
    "GET /": MEMBERS,
    "GET /me/": MEMBERS,
    "GET /orders/": MEMBERS,
    "GET /orders/1/": "boss alice",
    "GET /orders/export/": MEMBERS,
    "GET /customers/": "boss",
    "GET /customers/1/": "boss",
    "GET /users/": "boss alice",
    "GET /users/1/": "boss alice",
    "PAGE /admin/": "boss alice",
    "PAGE /admin/shop/order/": "boss alice",
    "PAGE /admin/shop/order/1/change/": "boss alice",
    "PAGE /admin/shop/order/add/": "boss",
    "PAGE /admin/shop/order/import/": "boss",
    "PAGE /admin/shop/order/export/": "boss alice",
    "PAGE /admin/shop/customer/": "boss",
    "PAGE /admin/auth/user/": "boss",
    "PAGE /admin/shop/customer/export/": "boss alice",
}
STAFF = "boss alice bob carol"
# Which page or document stands for an editor's own is the draft's choice, so these name no id.
WAGTAIL = {
    "/admin/": {STAFF},
    "/admin/pages/N/edit/": {"boss alice carol", "boss bob carol"},
    "/admin/pages/N/view_draft/": {"boss alice carol", "boss bob carol"},
    "/admin/documents/edit/N/": {"boss alice carol", "boss bob carol"},
    "/documents/N/alice.txt": {f"{STAFF} anonymous"},
    "/admin/images/": {"boss carol"},
    "/admin/users/": {"boss"},
    "/admin/groups/": {"boss"},
    "/admin/workflows/list/": {"boss"},
    "/admin/reports/site-history/": {STAFF},
}
DIRECTUS = {
    "/items/notes": "boss alice bob",
    "/items/notes/1": "boss alice",
    "/items/notes/2": "boss bob",
    "/items/expenses": STAFF,
    "/items/expenses/1": "boss alice carol",
    "/items/expenses/2": "boss bob carol",
    "/items/salaries": "boss",
    "/files": "boss alice bob",
    "/users": STAFF,
    "/roles": STAFF,
    "/policies": "boss",
    "/permissions": "boss",
    "/flows": "boss",
}
VENDURE = {
    "/admin-api {customers {items {id}}}": "boss",
    "/admin-api {orders {items {id}}}": "boss",
    "/admin-api {products {items {id}}}": "boss carol",
    "/admin-api {administrators {items {id}}}": "boss",
    "/admin-api {product(id: 1) {customFields {costPrice}}}": "boss",
    "/shop-api {order(id: 1) {id}}": "alice",
    "/shop-api {order(id: 2) {id}}": "bob",
    "/shop-api {products {items {id}}}": "boss carol alice bob anonymous",
}


def in_front_of(app, server):
    """Lets `server` pass every request on, so that it records what the application receives."""

    @server.on(".*")
    def forward(request):
        with closing(HTTPConnection(app.url.removeprefix("http://"))) as connection:
            connection.request(request.method, request.target, request.body or None, request.headers)
            answer = connection.getresponse()
            if "event-stream" in answer.headers.get("content-type", ""):  # It never ends.
                return Reply(204)
            kept = [name for name in answer.headers if name.lower() not in ("transfer-encoding", "connection")]
            return Reply(answer.status, answer.read(), {name: answer.headers.get_all(name) for name in kept})


def drafted(cli, server, app, logins, *args, **variables):
    """Who gets through and what is suspicious, by address. `logins` are the only requests that may be no GET."""
    env = variables | {f"E2E_{name.replace('TOKEN', 'API_KEY')}": value for name, value in app.env.items()}
    profile = ("--config", "e2e/profile.yaml")
    in_front_of(app, server)

    assert cli("init", server.url, *(word for user in USERS for word in ("--role", user))).exit_code == 0
    assert cli("doctor", "--login", *profile, env=env).exit_code == 0
    rows = cli("discover", *profile, "--json", "--max-seconds", "700", *args, env=env).json["rows"]
    assert {row["status"] for row in cli("all", *profile, "--run-dir", "run", env=env).rows} == {"REVIEW"}

    assert {each.path for each in server.requests if each.method not in ("GET", "HEAD")} == logins
    written = (cli.folder / "e2e/access.yaml").read_text("utf-8")
    assert not any(
        text in written for text in ("@example.test", "Carol", *(app.env[f"{u.upper()}_TOKEN"] for u in USERS))
    )
    named = {f"{row['id'].partition(' ')[0]} {row['address']}": row for row in rows}
    through = {
        name: " ".join(role for role, cell in row["cells"].items() if cell == "through") for name, row in named.items()
    }
    return through, [name for name, row in named.items() if row["suspicious"]]


def test_giteas_draft_agrees_with_what_it_really_answers(cli, server, gitea):
    through, suspicious = drafted(cli, server, gitea, {"/user/login"}, "--max-pages", "200")

    assert {name: through.get(name) for name in GITEA} == GITEA
    assert len(through) > 150 and len(suspicious) <= 3


def test_djangos_draft_agrees_with_what_it_really_answers_and_its_export_leak_is_suspicious(cli, server, django):
    cache = Path(os.environ.get("E2E_APPS_CACHE") or Path.home() / ".cache" / "e2e-apps")
    project = {
        "E2E_DJANGO_MANAGE": django.data / "app/manage.py",
        "E2E_DJANGO_PYTHON": next(cache.glob("django-*/bin/python")),
    }
    adapter = ("--adapter", ROOT / "profiles/django/surfaces.py")

    through, suspicious = drafted(
        cli,
        server,
        django,
        {"/api/token/", "/api-auth/login/"},
        *adapter,
        **{name: str(path) for name, path in project.items()},
    )

    assert {name: through.get(name) for name in DJANGO} == DJANGO
    assert {"GET /users/", "PAGE /admin/shop/customer/export/"} <= set(suspicious)


def accepted(cli, server, app, name, *flags, without=(), bases=("api_base", "web_base"), leaks=()):
    """Who gets through, by address, in a draft that has passed without its marks, but for these `leaks`.

    The profile has only the logins of the one that is shipped, and then the rules that `discover` advises.
    """
    kept = {key: value for key, value in logins_of(ROOT / "profiles" / name).items() if key not in without}
    profile = kept | {"defaults": {key: kept["defaults"][key] for key in bases}}
    cli.write("profile.yaml", profile)
    env = app.env | {"BASE_URL": server.url}
    in_front_of(app, server)

    found = cli("discover", "--config", "profile.yaml", "--json", *flags, env=env).json

    file = cli.folder / "access.yaml"
    file.write_text(file.read_text("utf-8").replace(", draft: true", ""), "utf-8")
    rules = [yaml.safe_load(each) for each in re.findall(r"put (\{.*?\}) first", " ".join(found["notes"]))]
    cli.write("profile.yaml", profile | {"include": ["access.yaml"], "risks": rules})
    rows = cli("all", "--config", "profile.yaml", "--run-dir", "run", env=env).rows
    decided = [row for row in rows if row["status"] not in ("PASS", "SKIP") and row["reason_code"] != "undecided"]
    assert [(row["reason_code"], row["role"], row["subject"]) for row in decided] == [("leak", *each) for each in leaks]
    return {
        row["address"]: " ".join(role for role, cell in row["cells"].items() if cell == "through")
        for row in found["rows"]
        if set(row["cells"].values()) <= {"through", "refused"}
    }


def written_to(server):
    return {each.path for each in server.requests if each.method not in ("GET", "HEAD")}


def test_wagtails_draft_agrees_with_what_it_really_answers_and_finds_its_one_leak(cli, server, wagtail):
    # This report of Wagtail's own names a page of bob's section to every editor.
    leaks = [("alice", "GET /admin/reports/page-types-usage/")]
    through = accepted(cli, server, wagtail, "wagtail", without=("denied", "risks"), leaks=leaks)

    audiences = {name: {through[each] for each in through if re.sub(r"\d+", "N", each) == name} for name in WAGTAIL}
    for name in ("/admin/pages/N/edit/", "/admin/pages/N/view_draft/"):
        audiences[name] -= {"boss carol"}  # A page that is neither editor's may get a row too.
    assert audiences == WAGTAIL
    assert written_to(server) == {"/admin/login/"}


@pytest.mark.timeout(1800)
def test_directus_is_walked_and_its_draft_agrees_with_what_it_really_answers_and_passes(cli, server, directus):
    through = accepted(
        cli, server, directus, "directus", "--openapi", f"{server.url}/server/specs/oas", without=("risks",)
    )

    assert any(address.startswith("/admin/") for address in through)
    assert {name: through.get(name) for name in DIRECTUS} == DIRECTUS
    assert written_to(server) == {"/auth/login", "/auth/refresh"}


def test_vendures_draft_agrees_with_what_it_really_answers_and_passes(cli, server, vendure):
    through = accepted(cli, server, vendure, "vendure", without=("browser_login", "risks"), bases=("api_base",))

    assert {name: through.get(name) for name in VENDURE} == VENDURE
    sent = {each for request in server.seen("POST .*") for each in operations_in(b"", request.body)}
    assert {str(each) for each in sent if each.kind != "query"} == {"mutation login"}
