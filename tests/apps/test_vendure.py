import re
from contextlib import contextmanager

import httpx
import pytest
import yaml
from support.apps import drafted_resources, findings, leaks_in, logins_of, run_resources
from support.cli import ROOT

pytestmark = [pytest.mark.apps, pytest.mark.timeout(900)]
PROFILES = ROOT / "profiles" / "vendure"
RUN = ("run", "--workflow", PROFILES / "workflow.yaml", "--run-dir", "run")
LISTS = ("zones", "products", "stockLocations", "taxCategories", "countries", "sellers")
CONTENT = (
    "{customers {items {addresses {streetLine1}}} " + " ".join(f"{each} {{items {{name}}}}" for each in LISTS) + "}"
)
OVER_GRANTS = {
    "ReadCustomer": {("customers", "carol")},
    "CreateZone": {("add-zone", "carol")},
}


@pytest.fixture
def boss(vendure):
    """A function that sends GraphQL as the superadmin, and gives the data."""
    with httpx.Client(base_url=vendure.url, timeout=60, trust_env=False) as client:

        def send(query, **variables):
            answer = client.post("/admin-api", json={"query": query, "variables": variables}).json()
            assert "errors" not in answer, answer
            return answer["data"]

        send(
            'mutation($p: String!) {login(username: "boss", password: $p) {__typename}}', p=vendure.env["BOSS_PASSWORD"]
        )
        yield send


@pytest.fixture(autouse=True)
def nothing_is_left(boss):
    before = boss(CONTENT)
    yield
    assert boss(CONTENT) == before


@contextmanager
def changed(boss, mutation, *, to, back):
    boss(mutation, value=to)
    try:
        yield
    finally:
        boss(mutation, value=back)


def mutations_in_the_log(vendure):
    return re.findall(r"^MUTATION (\w+)", (vendure.data / "server.log").read_text("utf-8"), re.MULTILINE)


def test_the_healthy_shop_passes_every_check(cli, vendure):
    result = cli(*RUN, "--approve", "fixture-write", env=vendure.env)

    assert (result.run["status"], {row["status"] for row in result.rows}) == ("PASS", {"PASS"}), result.stdout
    assert cli("audit", "--run-dir", "run", env=vendure.env).exit_code == 0


@pytest.mark.parametrize(("permission", "leaks"), OVER_GRANTS.items(), ids=OVER_GRANTS)
def test_an_over_grant_is_a_leak_at_its_cells(cli, vendure, boss, permission, leaks):
    [role] = boss('{roles(options: {filter: {code: {eq: "catalog"}}}) {items {id permissions}}}')["roles"]["items"]
    mutation = (
        f"mutation($value: [Permission!]) {{updateRole(input: {{id: {role['id']}, permissions: $value}}) {{id}}}}"
    )
    with changed(boss, mutation, to=[*role["permissions"], permission], back=role["permissions"]):
        result = cli(*RUN, "--approve", "fixture-write", env=vendure.env)

    assert (result.run["status"], leaks_in(result)) == ("FAIL", leaks), result.stdout


def test_the_superadmins_field_leaks_to_a_second_superadmin(cli, vendure, boss):
    staff = boss("{administrators {items {id user {roles {id}}}}}")["administrators"]["items"]
    [boss_role], [own_role] = (each["user"]["roles"] for each in staff)
    mutation = (
        f"mutation($value: [ID!]) {{updateAdministrator(input: {{id: {staff[1]['id']}, roleIds: $value}}) {{id}}}}"
    )
    with changed(boss, mutation, to=[boss_role["id"]], back=[own_role["id"]]):
        result = cli(*RUN, env=vendure.env)

    assert {"check": "cost-price", "role": "carol"} in [
        {"check": row["id"], "role": row["role"]} for row in result.rows if row.get("reason_code") == "leak"
    ]


def test_drafted_resources_pass_after_two_edits_and_catch_each_over_grant(cli, vendure, boss):
    drafts = drafted_resources(cli, vendure, logins_of(PROFILES))
    for key in ("update", "delete"):
        drafts["product"][key]["allow"].append("carol")
    shipped = yaml.safe_load((PROFILES / "resources.yaml").read_bytes())["resources"]
    assert [drafts["product"], drafts["seller"]] == shipped

    healthy = run_resources(cli, vendure, drafts.values(), "healthy")
    assert (len(drafts), healthy.run["status"], findings(healthy)) == (5, "PASS", {}), healthy.stdout

    [role] = boss('{roles(options: {filter: {code: {eq: "catalog"}}}) {items {id permissions}}}')["roles"]["items"]
    mutation = (
        f"mutation($value: [Permission!]) {{updateRole(input: {{id: {role['id']}, permissions: $value}}) {{id}}}}"
    )
    for action in ("read", "update", "delete"):
        with changed(boss, mutation, to=[*role["permissions"], f"{action.title()}Seller"], back=role["permissions"]):
            result = run_resources(cli, vendure, [drafts["seller"]], action)
        assert {check for check, _ in leaks_in(result) if "leak-scan" not in check and "private" not in check} == {
            f"seller/{action}"
        }, result.stdout

    # Only the superadmin's role can give the field.
    staff = boss("{administrators {items {id user {roles {id}}}}}")["administrators"]["items"]
    [boss_role], [own_role] = (each["user"]["roles"] for each in staff)
    mutation = (
        f"mutation($value: [ID!]) {{updateAdministrator(input: {{id: {staff[1]['id']}, roleIds: $value}}) {{id}}}}"
    )
    with changed(boss, mutation, to=[boss_role["id"]], back=[own_role["id"]]):
        result = run_resources(cli, vendure, [drafts["product"]], "field")
    assert leaks_in(result) == {("product/field-customFields.costPrice", "carol")}, result.stdout


def test_an_order_that_has_gone_to_another_customer_is_a_leak(cli, vendure, boss):
    mutation = "mutation($value: ID!) {setOrderCustomer(input: {orderId: 1, customerId: $value}) {id}}"
    with changed(boss, mutation, to=2, back=1):
        result = cli(*RUN, env=vendure.env)

    assert result.row("order-of-alice", "bob")["reason_code"] == "leak", result.stdout


def test_a_read_only_run_sends_no_mutation_but_logins_and_its_logout(cli, vendure):
    before = len(mutations_in_the_log(vendure))
    unapproved = cli(*RUN, env=vendure.env)
    pages = cli("run", "--workflow", PROFILES / "workflow-browser.yaml", "--run-dir", "pages", env=vendure.env)

    assert (unapproved.run["status"], pages.run["status"]) == ("BLOCKED", "PASS"), pages.stdout
    assert set(mutations_in_the_log(vendure)[before:]) == {"login", "logout"}
