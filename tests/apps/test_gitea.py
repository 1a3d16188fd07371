import httpx
import pytest
from support.cli import ROOT

pytestmark = [pytest.mark.apps, pytest.mark.timeout(600)]
PROFILES = ROOT / "profiles" / "gitea"
APPROVALS = ("--approve", "exports", "--approve", "fixture-write")


def api(gitea, user, method, path, **keys):
    headers = {"Authorization": f"token {gitea.env[f'{user.upper()}_TOKEN']}"}
    return httpx.request(method, f"{gitea.url}/api/v1{path}", headers=headers, trust_env=False, **keys)


def test_it_blocks_at_its_approvals_then_passes_and_leaves_nothing(cli, gitea):
    blocked = cli("run", "--workflow", PROFILES / "workflow.yaml", "--run-dir", "run", env=gitea.env)
    assert blocked.steps == {"access": "PASS", "api": "PASS", "exports": "BLOCKED", "writes": "BLOCKED"}

    result = cli("resume", "--run-dir", "run", *APPROVALS, env=gitea.env)

    assert result.run["status"] == "PASS", result.stdout
    assert "e2ev" not in api(gitea, "boss", "GET", "/repos/search").text
    assert "e2ev" not in api(gitea, "boss", "GET", "/repos/boss/handbook/issues?state=all").text
    assert cli("audit", "--run-dir", "run", env=gitea.env).exit_code == 0


def test_it_fails_once_bob_is_granted_more(cli, gitea):
    grant = "/repos/alice/alice-private/collaborators/bob"
    api(gitea, "alice", "PUT", grant, json={"permission": "read"}).raise_for_status()
    try:
        result = cli("api", "--config", PROFILES / "profile.yaml", "--run-dir", "run", env=gitea.env)
    finally:
        api(gitea, "alice", "DELETE", grant).raise_for_status()

    assert (result.exit_code, result.status("repository-of-alice", "bob")) == (2, "FAIL")
    assert {row["role"] for row in result.rows if row["status"] != "PASS"} == {"bob"}


def test_pages_menus_bindings_an_export_by_click_and_the_audit(cli, gitea):
    workflow = PROFILES / "workflow-browser.yaml"
    approvals = ["--approve", "exports", "--approve", "fixture-write"]
    result = cli("run", "--workflow", workflow, "--run-dir", "run", *approvals, env=gitea.env)

    assert api(gitea, "boss", "GET", "/repos/search?q=e2ev").json()["data"] == []
    assert {step["functional_status"] for step in result.run["steps"].values()} == {"PASS"}, result.stdout
    assert api(gitea, "bob", "GET", "/user/starred").json() == []


def test_a_read_only_click_on_star_leaves_the_repository_unstarred(cli, gitea):
    text = (PROFILES / "profile.yaml").read_text("utf-8").replace("include: [", "x-include: [")
    click = """{id: star, role: bob, route: /boss/handbook, do: [{click: "form[action$='/action/star'] button"}]}"""
    cli.write("profile.yaml", f"{text}\nbrowser_probes: [{click}]\n")
    result = cli("browser", "--config", "profile.yaml", "--only", "star", "--run-dir", "run", env=gitea.env)

    assert result.status("star") == "BLOCKED"
    assert "POST /boss/handbook/action/star" in result.row("star")["reason"]
    assert api(gitea, "bob", "GET", "/user/starred").json() == []
