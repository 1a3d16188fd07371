import re
import shlex
from contextlib import contextmanager

import httpx
import pytest
import yaml
from support.apps import drafted_resources, findings, leaks_in, logins_of, run_resources, try_write_row
from support.cli import ROOT

pytestmark = [pytest.mark.apps, pytest.mark.timeout(900)]
PROFILES = ROOT / "profiles" / "directus"
RUN = ("run", "--workflow", PROFILES / "workflow.yaml", "--run-dir", "run")
APPROVALS = ("--approve", "exports", "--approve", "fixture-write", "--approve", "fixture-delete")
EMPLOYEE, MANAGER = "00000000-0000-4000-8000-000000000001", "00000000-0000-4000-8000-000000000002"
PUBLIC = "abf8a154-5b1c-4a46-ac9c-7300570f4f17"  # The policy of those who have not logged in.
RUN_PAGES = ("run", "--workflow", PROFILES / "workflow-browser.yaml", "--run-dir", "run", "--approve", "fixture-write")
OVER_GRANTS = {
    "employees-read-salaries": ((EMPLOYEE, "read", "salaries"), {("salaries", "alice"), ("salaries", "bob")}),
    "employees-read-any-note": (
        (EMPLOYEE, "read", "notes"),
        {
            ("note-of-alice", "bob"),
            ("note-of-bob", "alice"),
            ("listed-note-of-alice", "bob"),
            ("note-lifecycle/private/read", "bob"),
        },
    ),
    "managers-read-every-field": ((MANAGER, "read", "expenses"), {("audit-note", "carol")}),
    "employees-change-any-note": ((EMPLOYEE, "update", "notes"), {("note-lifecycle/others/change", "bob")}),
    "managers-delete-any-note": ((MANAGER, "delete", "notes"), {("note-lifecycle/others/delete", "carol")}),
    "managers-change-any-expense": ((MANAGER, "update", "expenses"), {("expense-approval/others/raise", "carol")}),
    "managers-add-salaries": ((MANAGER, "create", "salaries"), {("add-salary", "carol")}),
}


@pytest.fixture
def boss(directus):
    with httpx.Client(base_url=directus.url, timeout=60, trust_env=False) as client:
        account = {"email": "boss@example.com", "password": directus.env["BOSS_PASSWORD"]}
        token = client.post("/auth/login", json=account).json()["data"]["access_token"]
        client.headers["Authorization"] = f"Bearer {token}"
        yield client


@pytest.fixture(autouse=True)
def nothing_is_left(boss):
    def content():
        return [boss.get(f"/items/{name}").json()["data"] for name in ("notes", "expenses", "salaries")] + users()

    def users():
        return boss.get("/users", params={"fields": "email,status,role"}).json()["data"]

    before = content()
    yield
    assert content() == before


@contextmanager
def granted(boss, policy, action, collection, **limits):
    rule = {"policy": policy, "action": action, "collection": collection, "fields": ["*"], **limits}
    added = boss.post("/permissions", json=rule).json()["data"]["id"]
    try:
        yield
    finally:
        boss.delete(f"/permissions/{added}").raise_for_status()


def test_the_healthy_site_passes_every_check(cli, directus):
    result = cli(*RUN, *APPROVALS, env=directus.env)

    assert (result.run["status"], {row["status"] for row in result.rows}) == ("PASS", {"PASS"}), result.stdout
    assert cli("audit", "--run-dir", "run", env=directus.env).exit_code == 0


@pytest.mark.parametrize(("grant", "leaks"), OVER_GRANTS.values(), ids=OVER_GRANTS)
def test_an_over_grant_is_a_leak_at_its_cells(cli, directus, boss, grant, leaks):
    with granted(boss, *grant):
        result = cli(*RUN, *APPROVALS, env=directus.env)

    assert (result.run["status"], leaks_in(result)) == ("FAIL", leaks), result.stdout
    # What a leak changed was the scenario's own object, which is gone.
    cleanup = cli("cleanup", "--run-dir", "run", env=directus.env)
    assert (cleanup.exit_code, "Nothing is left" in cleanup.output) == (0, True), cleanup.output
    assert "--resolve" not in result.output


def test_drafted_resources_pass_after_one_edit_and_catch_each_over_grant(cli, directus, boss):
    drafts = drafted_resources(cli, directus, logins_of(PROFILES), "--openapi", f"{directus.url}/server/specs/oas")
    drafts["expense"]["update"]["allow"].remove("carol")
    assert [*drafts.values()] == yaml.safe_load((PROFILES / "resources.yaml").read_bytes())["resources"]

    healthy = run_resources(cli, directus, drafts.values(), "healthy")
    assert (healthy.run["status"], findings(healthy)) == ("PASS", {}), healthy.stdout

    own = {"permissions": {"user_created": {"_eq": "$CURRENT_USER"}}}
    for number, (name, grant, limits, leak) in enumerate(
        [
            ("note", (EMPLOYEE, "read", "notes"), {}, ("note/read", "bob")),
            ("note", (EMPLOYEE, "update", "notes"), {}, ("note/update", "bob")),
            ("note", (MANAGER, "delete", "notes"), {}, ("note/delete", "carol")),
            ("expense", (MANAGER, "read", "expenses"), {}, ("private/expense/audit_note", "carol")),
            ("expense", (EMPLOYEE, "update", "expenses"), own, ("expense/field-audit_note", "alice")),
        ]
    ):
        with granted(boss, *grant, **limits):
            result = run_resources(cli, directus, [drafts[name]], f"run-{number}")
        assert findings(result).get(leak) == "leak", result.stdout
        assert {role for check, role in leaks_in(result) if "leak-scan" not in check} == {leak[1]}
        assert "Nothing is left" in cli("cleanup", "--run-dir", f"run-{number}", env=directus.env).output


def test_a_mistyped_address_that_is_refused_to_all_does_not_pass(cli, directus):
    row = {"method": "DELETE", "path": "/items/notez/1", "allow": ["boss", "alice"]}

    result = try_write_row(cli, directus, logins_of(PROFILES), row, risk="destructive")

    assert findings(result) == {("row", role): "unproven" for role in ("bob", "carol", "anonymous")}


def test_a_leak_without_a_cleanup_is_residue_until_the_printed_command_settles_it(cli, directus, boss):
    row = {"method": "PATCH", "path": "/items/notes/1", "body": {"title": "Changed"}, "allow": ["boss", "alice"]}
    with granted(boss, EMPLOYEE, "update", "notes"):
        result = try_write_row(cli, directus, logins_of(PROFILES), row)
    boss.patch("/items/notes/1", json={"title": "Dentist on Friday"}).raise_for_status()

    assert findings(result) == {("row", "bob"): "leak", ("row/cleanup", "bob"): "residue"}
    [command] = {line.strip() for line in result.output.splitlines() if "--resolve" in line}
    assert cli(*shlex.split(command)[1:], env=directus.env).exit_code == 0


def test_a_page_that_draws_not_found_is_no_access(cli, directus):
    row = {"id": "row", "route": "/admin/content/salaries", "allow": ["alice"], "skip": ["boss", "bob", "carol"]}
    cli.write("profile.yaml", logins_of(PROFILES) | {"access": [row]})

    result = cli("browser", "--config", "profile.yaml", "--run-dir", "run", env=directus.env)

    assert findings(result)["row", "alice"] == "unproven"


def test_a_downgrade_that_takes_nothing_away_is_a_leak(cli, directus, boss):
    with granted(boss, EMPLOYEE, "read", "expenses"):
        result = cli(*RUN, *APPROVALS, env=directus.env)

    assert findings(result)["downgrade/as-employee", "newcomer"] == "leak", result.stdout


def test_an_export_for_strangers_is_a_leak(cli, directus, boss):
    with granted(boss, PUBLIC, "read", "expenses"):
        result = cli(*RUN, "--approve", "exports", env=directus.env)

    assert findings(result)["expense-export", "anonymous"] == "leak", result.stdout


def test_a_suspension_that_is_not_carried_out_is_a_leak(cli, directus):
    profile = yaml.safe_load(
        (PROFILES / "sessions.yaml").read_text("utf-8").replace("status: suspended", "title: Suspended")
    )
    suspension = profile["scenarios"][0]
    suspension["steps"][1]["cleanup"] = {
        "remove": {"method": "PATCH", "path": "/users/${bob_id}", "body": {"title": None}},
        "verify": {"path": "/users/${bob_id}", "expect": {"json": {"$.data.title": None}}},
    }
    suspension["steps"][2]["continue"] = True
    cli.write("profile.yaml", logins_of(PROFILES) | {"scenarios": [suspension]})
    step = {"id": "writes", "harness": "scenarios", "risk": "write", "approval": "ok"}
    cli.write("workflow.yaml", {"version": 1, "name": "w", "profile": "profile.yaml", "steps": [step]})

    result = cli("run", "--workflow", "workflow.yaml", "--run-dir", "run", "--approve", "ok", env=directus.env)

    assert findings(result) == {("suspension/old-session", "bob"): "leak", ("suspension/locked-out", "bob"): "leak"}


def test_a_logout_that_ends_nothing_is_a_leak(cli, directus):
    profile = logins_of(PROFILES) | {"include": [str(PROFILES / "pages.yaml")]}
    profile["browser_login"]["logout"] = {"path": "/server/ping"}
    cli.write("profile.yaml", profile)
    step = {"id": "logout", "harness": "scenarios"}
    cli.write("workflow.yaml", {"version": 1, "name": "w", "profile": "profile.yaml", "steps": [step]})

    result = cli("run", "--workflow", "workflow.yaml", "--run-dir", "run", env=directus.env)

    assert findings(result) == {("logout/old-session", "alice"): "leak"}, result.stdout


def test_pages_a_logout_and_a_journey(cli, directus):
    result = cli(*RUN_PAGES, env=directus.env)

    assert result.run["status"] == "PASS", result.stdout


def test_the_journey_finds_a_note_in_a_colleagues_list(cli, directus, boss):
    with granted(boss, EMPLOYEE, "read", "notes"):
        result = cli(*RUN_PAGES, env=directus.env)

    assert leaks_in(result) == {("journey/listed/list", "bob")}, result.stdout


def test_a_read_only_run_changes_nothing_by_the_servers_own_log(cli, directus):
    log = directus.data / "server.log"
    start = log.stat().st_size
    for name in ("workflow.yaml", "workflow-browser.yaml"):
        cli("run", "--workflow", PROFILES / name, "--run-dir", name, env=directus.env)

    unsafe = re.findall(r"\b(?:POST|PUT|PATCH|DELETE) /\S*", log.read_bytes()[start:].decode())
    assert set(unsafe) == {"POST /auth/login", "POST /auth/refresh", "POST /auth/logout"}
