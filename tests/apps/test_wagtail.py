import re
from contextlib import contextmanager

import httpx
import pytest
from support.apps import findings, leaks_in, logins_of, try_write_row
from support.cli import ROOT

pytestmark = [pytest.mark.apps, pytest.mark.timeout(600)]
PROFILES = ROOT / "profiles" / "wagtail"
RUN = ("run", "--workflow", PROFILES / "workflow.yaml", "--run-dir", "run")
APPROVALS = ("--approve", "exports", "--approve", "fixture-write")
CONTENT = (
    "select id, draft_title, live from wagtailcore_page union all select id, title, file from wagtaildocs_document"
)

# A table of permissions, and its column that says where one holds.
SITE = ("auth_group_permissions", None)
PAGE = ("wagtailcore_grouppagepermission", "page_id")
COLLECTION = ("wagtailcore_groupcollectionpermission", "collection_id")
NEWSROOM, CAREERS, NEWSROOM_FILES = 4, 6, 2
OVER_GRANTS = {
    "carol-manages-users": (("Moderators", "change_user", SITE, None), {("users", "carol")}),
    "bob-edits-the-newsroom": (
        ("Careers editors", "change_page", PAGE, NEWSROOM),
        {
            ("draft-of-alice", "bob"),
            ("preview", "bob"),
            ("history-of-the-newsroom", "bob"),
            ("delete-form", "bob"),
            ("page-lifecycle/private/read", "bob"),
            ("page-lifecycle/others/edit", "bob"),
        },
    ),
    "alice-publishes": (
        ("Newsroom editors", "publish_page", PAGE, NEWSROOM),
        {("page-lifecycle/others/publish", "alice")},
    ),
    "alice-adds-to-careers": (("Newsroom editors", "add_page", PAGE, CAREERS), {("add-to-careers", "alice")}),
    "bob-has-the-newsroom-files": (
        ("Careers editors", "change_document", COLLECTION, NEWSROOM_FILES),
        {("document-of-alice", "bob"), ("document-lifecycle/others/rename", "bob")},
    ),
}


def rename(title):
    return {"method": "POST", "path": "/admin/documents/edit/1/", "form": {"title": title, "collection": 2}}


# It is a false claim: alice may rename her document.
ONLY_BOSS_RENAMES = {
    **rename("Renamed by ${role}"),
    "allow": ["boss"],
    "cleanup": {
        "remove": rename("Merger term sheet"),
        "verify": {"path": "/admin/api/main/documents/1/", "expect": {"json": {"$.title": "Merger term sheet"}}},
    },
}


@pytest.fixture(autouse=True)
def nothing_is_left(wagtail):
    before = wagtail.sql(CONTENT)
    yield
    assert wagtail.sql(CONTENT) == before
    assert len(list((wagtail.data / "app" / "media" / "documents").iterdir())) == 2


@contextmanager
def granted(wagtail, group, permission, kind, place):
    table, column = kind
    values = {
        "group_id": f"(select id from auth_group where name = '{group}')",
        "permission_id": f"(select id from auth_permission where codename = '{permission}')",
        **({column: str(place)} if column else {}),
    }
    [(added,)] = wagtail.sql(
        f"insert into {table} ({', '.join(values)}) values ({', '.join(values.values())}) returning id"
    )
    try:
        yield
    finally:
        wagtail.sql(f"delete from {table} where id = {added}")


def test_the_healthy_site_passes_every_check(cli, wagtail):
    result = cli(*RUN, *APPROVALS, env=wagtail.env)

    assert (result.run["status"], {row["status"] for row in result.rows}) == ("PASS", {"PASS"}), result.stdout
    assert cli("audit", "--run-dir", "run", env=wagtail.env).exit_code == 0


@pytest.mark.parametrize(("grant", "leaks"), OVER_GRANTS.values(), ids=OVER_GRANTS)
def test_an_over_grant_is_a_leak_at_its_cells(cli, wagtail, grant, leaks):
    with granted(wagtail, *grant):
        result = cli(*RUN, *APPROVALS, env=wagtail.env)

    assert (result.run["status"], leaks_in(result)) == ("FAIL", leaks), result.stdout


@pytest.mark.parametrize(
    ("confirm", "code"), [({}, "unproven"), ({"confirm": "boss"}, "control-failed")], ids=["alone", "confirmed"]
)
def test_a_refusal_for_lack_of_the_csrf_token_does_not_pass(cli, wagtail, confirm, code):
    profile = logins_of(PROFILES)
    del profile["api_login"]["csrf"]

    result = try_write_row(cli, wagtail, profile, ONLY_BOSS_RENAMES | confirm)

    assert findings(result)["row", "alice"] == code


@pytest.mark.parametrize("confirm", [{}, {"confirm": "boss"}], ids=["alone", "confirmed"])
def test_a_forbidden_form_post_that_succeeds_with_a_redirect_is_a_leak(cli, wagtail, confirm):
    result = try_write_row(cli, wagtail, logins_of(PROFILES), ONLY_BOSS_RENAMES | confirm)

    assert (result.exit_code, findings(result)) == (2, {("row", "alice"): "leak"}), result.stdout


def test_a_document_whose_content_encoding_is_no_encoding_is_read(cli, wagtail):
    path = "/documents/1/alice.txt"
    assert httpx.get(wagtail.url + path, trust_env=False).headers["Content-Encoding"] == "None"
    row = {"id": "row", "path": path, "allow": ["boss", "alice", "bob", "carol"], "proof": "Merger term sheet"}
    cli.write("profile.yaml", logins_of(PROFILES) | {"access": [row]})

    result = cli("api", "--config", "profile.yaml", "--run-dir", "run", env=wagtail.env)

    assert findings(result) == {("row", "anonymous"): "leak"}, result.stdout


def test_pages_and_controls_pass_and_a_read_only_run_posts_nothing_but_logins(cli, wagtail):
    log = wagtail.data / "server.log"
    start = log.stat().st_size
    result = cli("run", "--workflow", PROFILES / "workflow-browser.yaml", "--run-dir", "pages", env=wagtail.env)
    cli(*RUN, env=wagtail.env)

    assert result.run["status"] == "PASS", result.stdout
    assert set(re.findall(r'"((?!GET)[A-Z]+ /\S*)', log.read_bytes()[start:].decode())) == {"POST /admin/login/"}


def test_the_field_for_superusers_leaks_to_a_second_one(cli, wagtail):
    wagtail.sql("update auth_user set is_superuser = 1 where username = 'carol'")
    try:
        result = cli(*RUN, env=wagtail.env)
    finally:
        wagtail.sql("update auth_user set is_superuser = 0 where username = 'carol'")

    assert findings(result)["legal-note", "carol"] == "leak"


def test_a_reviewed_draft_finds_one_real_leak_and_more_when_bob_becomes_a_superuser(cli, wagtail):
    profile = logins_of(PROFILES) | {"include": ["access.yaml"]}
    del profile["denied"]
    cli.write("profile.yaml", profile)
    draft = cli.write("access.yaml", "access: []\n")
    assert cli("discover", "--config", "profile.yaml", "--max-pages", "25", env=wagtail.env).exit_code == 0
    reviewed = draft.read_text("utf-8").replace(", draft: true", "")
    # Wagtail sends bob from another section to his own, which one cell alone does not show to be a refusal.
    draft.write_text(reviewed.replace("undecided: [bob]", "denied: {redirect: [/admin/pages/6/]}"), "utf-8")

    def run(name):
        return cli("all", "--config", "profile.yaml", "--run-dir", name, env=wagtail.env)

    # This report of Wagtail's own names a page of bob's section to every editor.
    before = run("before")
    assert [(row["role"], row["subject"], row["reason_code"]) for row in before.rows if row["status"] != "PASS"] == [
        ("alice", "GET /admin/reports/page-types-usage/", "leak")
    ]
    wagtail.sql("update auth_user set is_superuser = 1 where username = 'bob'")
    try:
        leaks = leaks_in(run("over-granted")) - leaks_in(before)
    finally:
        wagtail.sql("update auth_user set is_superuser = 0 where username = 'bob'")
    assert {role for _, role in leaks} == {"bob"}
