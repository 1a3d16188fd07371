import sqlite3
from contextlib import closing

import pytest
from support.cli import ROOT

pytestmark = [pytest.mark.apps, pytest.mark.timeout(600)]
PROFILES = ROOT / "profiles" / "django"
APPROVALS = ("--approve", "exports", "--approve", "fixture-write")
ALICE = "(select id from auth_user where username = 'alice')"
VIEW_CUSTOMER = "(select id from auth_permission where codename = 'view_customer')"


def sql(django, statement):
    with closing(sqlite3.connect(django.data / "app" / "db.sqlite3")) as database, database:
        return database.execute(statement).fetchall()


def test_it_passes_but_for_the_known_leak_and_leaves_nothing(cli, django):
    result = cli("run", "--workflow", PROFILES / "workflow.yaml", "--run-dir", "run", *APPROVALS, env=django.env)

    [leak] = [row for row in result.rows if row["status"] != "PASS"]
    assert (result.exit_code, leak["id"], leak["role"], leak["status"]) == (0, "customer-export", "alice", "REVIEW")
    assert leak["access"] == {"allowed": False, "outcome": "through"}
    assert sql(django, "select count(*) from shop_order") == [(6,)]
    assert "Carol Stone" not in result.everything


def test_it_fails_once_alice_is_granted_more(cli, django):
    sql(django, f"insert into auth_user_user_permissions (user_id, permission_id) values ({ALICE}, {VIEW_CUSTOMER})")
    try:
        result = cli("api", "--config", PROFILES / "profile.yaml", "--run-dir", "run", env=django.env)
    finally:
        sql(django, f"delete from auth_user_user_permissions where permission_id = {VIEW_CUSTOMER}")

    assert (result.exit_code, result.status("customers", "alice")) == (2, "FAIL")
    assert {row["role"] for row in result.rows if row["status"] != "PASS"} == {"alice"}


def test_pages_menus_bindings_an_export_by_click_and_the_audit(cli, django):
    workflow = PROFILES / "workflow-browser.yaml"
    result = cli("run", "--workflow", workflow, "--run-dir", "run", "--approve", "exports", env=django.env)

    assert {step["functional_status"] for step in result.run["steps"].values()} == {"PASS"}, result.stdout
