import json

import pytest
from support.cli import ROOT

from e2e_verification.demo.faults import SeededFault
from e2e_verification.demo.server import serve

GRAPHQL_FAULTS = [fault for fault in SeededFault if fault.startswith("graphql-")]
LEAKS = ROOT / "profiles/shop/workflow-leaks.yaml"
APPROVALS = ("--approve", "exports", "--approve", "fixture-write")
CAUGHT_AT = {
    "leak-search": ("private/order/note", "bob", "GET /search?q=..."),
    "leak-export": ("private/order/note", "bob", "GET /api/exports/orders.zip"),
    "leak-activity": ("private/order/note", "bob", "GET /api/activity"),
    "leak-second-address": ("private/order/address", "bob", "GET /orders/13/receipt"),
    "leak-extra-field": ("private/order/address", "carol", "GET /api/shared-orders"),
    "leak-after-revoke": ("private/order/note-after-revoke", "carol", "GET /api/shared-orders"),
    "extra-field-stored": ("order/field-status", "alice", "PATCH /orders/13"),
}


def test_the_demo_blocks_resumes_passes_and_then_catches_a_leak_without_a_browser(cli):
    (cli.folder / "run-leak").mkdir()
    result = cli("demo", "--run-dir", "run", env={"E2E_TARGET_MODE": None, "E2E_BROWSER_PATH": "no-such-browser"})

    assert (result.exit_code, result.run["status"], result.run["residue"]) == (0, "PASS", [])
    assert result.stdout.index("BLOCKED writes") < result.stdout.index("PASS    writes")
    assert "report.html" in result.stdout
    assert not (result.run_dir / "state.json").exists()
    assert cli("audit", "--run-dir", "run").exit_code == 0
    leak = result.stdout[result.stdout.index("FAIL    resources: ") :].partition("        profile")[0]
    assert "as carol (leak)" in leak
    assert leak in (ROOT / "README.md").read_text("utf-8")
    assert (cli.folder / "run-leak-2/report.html").exists()


def test_the_healthy_shop_shows_nothing_private_and_keeps_nothing(cli):
    with serve() as shop:
        result = cli("run", "--workflow", LEAKS, "--run-dir", "run", *APPROVALS, env=shop.environment)

    assert {row["status"] for row in result.rows} == {"PASS"}
    assert (result.run["status"], result.run["residue"], result.run.get("private_not_checked", [])) == ("PASS", [], [])
    assert "XX00SAMPLE" not in result.everything


@pytest.mark.slow
@pytest.mark.parametrize("share", [0, 1])
def test_one_resource_catches_each_leak_at_its_own_address_and_nowhere_else(cli, share):
    # A scan takes seconds, so each has several faults. `make detection` switches them on one by one.
    faults = [each.value for each in SeededFault if each.workflow == LEAKS.name][share::2]
    with serve(faults=faults) as shop:
        args = ("--workflow", LEAKS, "--step", "resources", "--run-dir", "run", *APPROVALS)
        result = cli("run", *args, env=shop.environment)

    failed = [row for row in result.rows if row["status"] != "PASS" and "leak-scan" not in row["id"]]
    assert (result.exit_code, result.run["residue"]) == (2, [])
    assert {CAUGHT_AT[each] for each in faults} <= {(row["id"], row["role"], row["subject"]) for row in failed}
    assert {row["subject"] for row in failed} == {CAUGHT_AT[each][2] for each in faults}


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault", [each.value for each in SeededFault if each.workflow == "workflow.yaml" and each not in GRAPHQL_FAULTS]
)
def test_each_fault_that_needs_no_browser_fails_and_names_role_and_request(cli, fault):
    result = cli("demo", "--fault", fault, "--run-dir", "run")

    failed = next(row for row in result.rows if row["status"] == "FAIL")
    assert result.exit_code == 2
    assert f"{failed['subject']}" in result.stdout
    assert f"as {failed['role']}" in result.stdout


@pytest.mark.parametrize(
    "caught_by",
    [
        {
            "graphql-foreign-order": ("graphql-order-of-alice", "bob", "leak"),
            "graphql-admin-field": ("graphql-cost", "clerk", "leak"),
            "graphql-error-for-clerk": ("graphql-customers", "clerk", "server-error"),
            "graphql-mutation-open": ("graphql-order/others/ship", "alice", "leak"),
        },
        {"graphql-forbidden-but-applied": ("graphql-order/others/delete", "clerk", "leak")},
    ],
)
def test_each_graphql_fault_fails_its_own_check(cli, caught_by):
    workflow = ROOT / "profiles/shop/workflow.yaml"
    with serve(faults=list(caught_by)) as shop:
        result = cli("run", "--workflow", workflow, "--run-dir", "run", *APPROVALS, env=shop.environment)

    failed = {(row["id"], row["role"], row["reason_code"]) for row in result.rows if row["status"] == "FAIL"}
    assert (failed, result.run["residue"]) == (set(caught_by.values()), [])


def test_the_shipped_read_only_workflow_passes_against_the_shop(cli):
    with serve() as shop:
        env = {name: shop.environment[name] for name in ("E2E_ADMIN_ID", "E2E_ADMIN_PASSWORD", "E2E_API_BASE")}
        result = cli("run", "--workflow", ROOT / "workflows/read-only.json", "--run-dir", "run", env=env)

    assert result.steps == {"validate-profile": "PASS", "api-contracts": "PASS"}
    assert result.run["steps"]["validate-profile"]["metadata"]["profile_name"] == "my-project"


def test_serve_says_where_the_shop_is_and_stops_when_told(cli):
    shop = cli.start("demo", "--serve", "--port", "0", "--json")
    announced = json.loads("".join(iter(shop.stdout.readline, "}\n")) + "}")
    result = cli("api", "--config", ROOT / "profiles/shop/profile.yaml", env=announced["environment"])
    shop.terminate()

    assert (result.exit_code, cli.finish(shop).exit_code) == (0, 0)
