import struct

import pytest
from support.cli import ROOT

from e2e_verification.demo.server import serve

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("small_window")]

SHOP = ROOT / "profiles" / "shop"
NEW_ORDER = "UI-NEW-ORDER-DATA-CLERK-OFFICE-LAPTOP"
FAULTS = ("clipped-title", "horizontal-overflow", "unlabelled-field", "no-focus-ring")


def audit_shop(cli, run_dir, only, faults=()):
    step = {"id": "ui", "harness": "ui-audit", "args": {"audit": str(SHOP / "ui-audit.yaml"), "only": only}}
    cli.write("workflow.yaml", {"version": 1, "name": "ui", "profile": str(SHOP / "profile.yaml"), "steps": [step]})
    with serve(faults=faults) as shop:
        return cli("run", "--workflow", "workflow.yaml", "--run-dir", run_dir, env=shop.environment)


@pytest.fixture(scope="module")
def healthy(module_cli):
    states = ("LOADING", "EMPTY", "ERROR")
    return audit_shop(module_cli, "healthy", [NEW_ORDER, *(f"UI-ORDERS-{state}-*-PHONE" for state in states)])


@pytest.fixture(scope="module")
def faulty(module_cli):
    return audit_shop(module_cli, "faulty", ["UI-ORDERS-DATA-CLERK-PHONE", NEW_ORDER], FAULTS)


def test_the_healthy_shop_passes_in_every_state(healthy):
    assert [(row["status"], row["usability_status"], row["reason"]) for row in healthy.rows] == [
        ("PASS", "PASS", "")
    ] * 4
    measured = healthy.row(NEW_ORDER)["measurements"]
    assert measured["menu_scroll_reset"] == "PASS"
    assert measured["accessibility"]["rules_passed"] > 10
    assert measured["keyboard"]["order"][-4:] == ["select#item", "input#quantity", "input#note", "button#place"]


def test_each_case_leaves_labelled_screenshots_of_its_size(healthy):
    pictures = healthy.row(NEW_ORDER)["artifacts"]
    assert [(each["variant"], each["path"]) for each in pictures] == [
        (variant, f"steps/ui/artifacts/screenshots/{NEW_ORDER}-{ending}.png")
        for variant, ending in (("viewport", "viewport"), ("full_page", "full"), ("focus", "focus"))
    ]
    picture = healthy.row("UI-ORDERS-EMPTY-CLERK-PHONE")["artifacts"][0]
    labels = [picture[key] for key in ("page", "state", "role", "shard", "redacted", "viewport")]
    assert labels == ["orders", "empty", "clerk", "ui", False, {"name": "phone", "width": 390, "height": 844}]
    assert struct.unpack(">II", (healthy.run_dir / picture["path"]).read_bytes()[16:24]) == (390, 844)
    assert (healthy.run_dir / "report.html").read_text("utf-8").count('<figure class="upright"') == 6


@pytest.mark.parametrize(
    ("case", "concern"),
    [
        (NEW_ORDER, "cut off by its own box: h1"),
        ("UI-ORDERS-DATA-CLERK-PHONE", "px wider than the window"),
        (NEW_ORDER, "axe violation label (critical): Form elements must have labels: #quantity"),
        (NEW_ORDER, "focus-indicator-not-detected"),
    ],
    ids=FAULTS,
)
def test_a_fault_of_usability_is_review_and_leaves_the_functional_pass(faulty, case, concern):
    row = faulty.row(case)
    assert (row["status"], row["functional_status"], row["usability_status"]) == ("REVIEW", "PASS", "REVIEW")
    assert concern in "\n".join(row["usability"])
    assert (faulty.exit_code, faulty.run["steps"]["ui"]["functional_status"]) == (0, "PASS")
