"""The sample shop's profile against the healthy shop, and against one with every fault that a page check can see."""

import json
import zipfile
from types import SimpleNamespace

import pytest
from PIL import Image
from support.cli import LOCAL_MODE, ROOT, isolated

from e2e_verification.demo.server import serve

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("small_window")]

# By fault: the check that sees it, as which role, and its verdict.
CAUGHT_BY = {
    "menu-wrong-role": ("menu-settings", "clerk", "FAIL"),
    "render-then-redirect": ("route-settings", "clerk", "FAIL"),
    "dead-button": ("search-button", "clerk", "FAIL"),
    "wrong-request": ("delete-button", "admin", "FAIL"),
    "link-writes": ("receipt-link", "clerk", "BLOCKED"),
    "silent-500": ("orders-fail-to-load", "alice", "FAIL"),
    "stack-trace": ("order-is-refused", "alice", "REVIEW"),
}


def run(tmp_path_factory, faults, *args):
    with isolated(tmp_path_factory.mktemp("run")) as cli, serve(faults=faults) as shop:
        profile = ROOT / "profiles/shop/profile.yaml"
        result = cli("browser", "--config", profile, "--run-dir", "run", *args, env=shop.environment)
        return SimpleNamespace(result=result, requests=list(shop.requests))


def only(checks):
    return [word for check, role, _ in checks for word in ("--only", check, "--role", role)]


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    return run(tmp_path_factory, CAUGHT_BY, *only(CAUGHT_BY.values()))


def test_the_healthy_shop_passes_the_checks_that_catch_its_faults(tmp_path_factory):
    healthy = run(tmp_path_factory, (), *only(CAUGHT_BY.values()))

    assert {row["id"] for row in healthy.result.rows} == {check for check, _, _ in CAUGHT_BY.values()}
    assert [row for row in healthy.result.rows if row["status"] != "PASS"] == []


@pytest.mark.parametrize("fault", CAUGHT_BY)
def test_fault(faulty, fault):
    check, role, status = CAUGHT_BY[fault]

    assert faulty.result.status(check, role) == status


def test_the_link_that_writes_does_not_get_to(faulty):
    assert {(each.method, each.path) for each in faulty.requests if each.method != "GET"} == {("POST", "/login")}


def test_the_workflow_fails_a_link_that_writes_and_reviews_an_endless_spinner(cli):
    """They need another shop: there, a silent 500 hides the spinner."""
    workflow = ROOT / "profiles/shop/workflow-browser.yaml"
    steps = ["--step", "pages", "--step", "page-writes", "--approve", "fixture-write"]
    steps += ["--only", "orders-fail-to-load", "--only", "order-edited-in-page"]
    with serve(faults=["link-writes", "endless-spinner"]) as shop:
        result = cli("run", "--workflow", workflow, "--run-dir", "run", *steps, env=shop.environment)

    spinning = result.row("orders-fail-to-load")
    assert (spinning["status"], spinning["usability"]) == ("REVIEW", ["a spinner stays after the error"])
    assert (result.steps["page-writes"], result.exit_code, result.run["residue"]) == ("FAIL", 2, [])


def test_the_shipped_visual_pilot_pictures_and_measures_each_page_and_traces_a_failure_after_one_retry(cli):
    workflow = json.loads((ROOT / "workflows/pilot-visual.json").read_bytes())
    workflow["steps"][1]["args"]["target_mode"] = LOCAL_MODE
    workflow["steps"][1]["timeout_seconds"] = 180  # The machine may be busy.
    cli.write("workflows/pilot-visual.json", json.dumps(workflow))
    with serve() as shop:
        profile = (ROOT / "examples/docker.project.json").read_text("utf-8").replace("http://target:8080", shop.url)
        profile = json.loads(profile)
        profile["roles"][0]["routes"].append({"path": "/missing"})
        cli.write("examples/docker.project.json", json.dumps(profile))
        result = cli("run", "--workflow", "workflows/pilot-visual.json", "--run-dir", "run", env=shop.environment)
        tries = [each for each in shop.requests if each.path == "/missing"]

    missing = result.row("route:/missing")
    others = [row for row in result.rows if row["role"] == "ADMIN" and row != missing]
    assert [(row["status"], row["usability_status"]) for row in others] == [("PASS", "PASS")] * 6
    for row in others:
        assert [each["variant"] for each in row["artifacts"]] == ["viewport", "full_page"]
        with Image.open(result.run_dir / row["artifacts"][0]["path"]) as picture:
            assert picture.size == (1366, 768)
        assert [row["measurements"][key] for key in ("scroll_y", "title_visible", "overflow_x")] == [0, True, False]
    [trace] = [each for each in missing["artifacts"] if each["kind"] == "trace"]
    assert (missing["status"], len(tries), trace["redacted"]) == ("FAIL", 2, False)
    with zipfile.ZipFile(result.run_dir / trace["path"]) as archive:
        password = shop.environment["E2E_ADMIN_PASSWORD"].encode()
        assert [name for name in archive.namelist() if password in archive.read(name)] == []
    assert cli("audit", "--run-dir", "run").exit_code == 0
