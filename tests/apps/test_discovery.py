"""`init`, `doctor --login`, `discover` and `all` on real applications, with no line of the profile edited."""

import os
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest
from support.cli import ROOT
from support.server import Reply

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
    assert len(through) > 150 and "GET /orgs/acme/members" in suspicious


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
