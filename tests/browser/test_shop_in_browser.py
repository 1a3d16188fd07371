"""The sample shop's profile against the healthy shop, and against one with every fault that a page check can see."""

from types import SimpleNamespace

import pytest
from support.browsing import module_cli
from support.cli import ROOT

from e2e_verification.demo.server import serve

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
    with module_cli(tmp_path_factory) as cli, serve(faults=faults) as shop:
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
