import pytest
from support.apps import findings, logins_of, try_write_row
from support.cli import ROOT

pytestmark = [pytest.mark.apps, pytest.mark.timeout(600)]
PROFILES = ROOT / "profiles" / "django"
APPROVALS = ("--approve", "exports", "--approve", "fixture-write")
ALICE = "(select id from auth_user where username = 'alice')"
VIEW_CUSTOMER = "(select id from auth_permission where codename = 'view_customer')"
CHANGE_ORDER = "(select id from auth_permission where codename = 'change_order')"
FIRST_ORDER = "select title, owner_id, customer_id, status, total from shop_order where id = 1"


def test_it_passes_but_for_the_known_leak_and_leaves_nothing(cli, django):
    result = cli("run", "--workflow", PROFILES / "workflow.yaml", "--run-dir", "run", *APPROVALS, env=django.env)

    [leak] = [row for row in result.rows if row["status"] != "PASS"]
    assert (result.exit_code, leak["id"], leak["role"], leak["status"]) == (0, "customer-export", "alice", "REVIEW")
    assert leak["access"] == {"allowed": False, "outcome": "through"}
    assert django.sql("select count(*) from shop_order") == [(6,)]
    assert "Carol Stone" not in result.everything


def test_it_fails_once_alice_is_granted_more(cli, django):
    django.sql(f"insert into auth_user_user_permissions (user_id, permission_id) values ({ALICE}, {VIEW_CUSTOMER})")
    try:
        result = cli("api", "--config", PROFILES / "profile.yaml", "--run-dir", "run", env=django.env)
    finally:
        django.sql(f"delete from auth_user_user_permissions where permission_id = {VIEW_CUSTOMER}")

    assert (result.exit_code, result.status("customers", "alice")) == (2, "FAIL")
    assert {row["role"] for row in result.rows if row["status"] != "PASS"} == {"alice"}


@pytest.mark.parametrize("confirm", [{}, {"confirm": "boss"}], ids=["alone", "confirmed"])
def test_a_forbidden_form_post_that_succeeds_with_a_redirect_is_a_leak(cli, django, confirm):
    def form(title):
        return {
            "base": "web",
            "method": "POST",
            "path": "/admin/shop/order/1/change/",
            "form": fields | {"title": title},
        }

    [(title, owner, customer, status, total)] = before = django.sql(FIRST_ORDER)
    fields = {"owner": owner, "customer": customer or "", "status": status, "total": total}
    cleanup = {"remove": form(title), "verify": {"path": "/orders/1/", "expect": {"json": {"$.title": title}}}}
    row = {**form("Changed by ${role}"), "allow": ["boss"], "cleanup": cleanup, **confirm}
    django.sql(f"insert into auth_user_user_permissions (user_id, permission_id) values ({ALICE}, {CHANGE_ORDER})")
    try:
        result = try_write_row(cli, django, logins_of(PROFILES), row)
    finally:
        django.sql(f"delete from auth_user_user_permissions where permission_id = {CHANGE_ORDER}")

    assert (result.exit_code, findings(result)) == (2, {("row", "alice"): "leak"}), result.stdout
    assert result.row("row", "alice")["observed"].startswith("status 302")
    assert django.sql(FIRST_ORDER) == before


def test_pages_menus_bindings_an_export_by_click_and_the_audit(cli, django):
    workflow = PROFILES / "workflow-browser.yaml"
    result = cli("run", "--workflow", workflow, "--run-dir", "run", "--approve", "exports", env=django.env)

    assert {step["functional_status"] for step in result.run["steps"].values()} == {"PASS"}, result.stdout
