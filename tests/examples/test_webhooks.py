import pytest
from support.cli import ROOT
from support.examples import Example

from e2e_verification.demo.server import serve

pytestmark = pytest.mark.slow

EXAMPLE = Example("webhooks")


def test_a_healthy_receiver_takes_each_genuine_event_and_no_forgery(cli):
    result = EXAMPLE.run(cli)

    assert result.run["status"] == "PASS", result.output
    deliveries = [row for row in result.rows if "/deliver" in row["id"] and not row["id"].endswith("/cleanup")]
    assert [row["observed"] for row in deliveries if row["id"].endswith("/deliver")] == ["status 200"] * 6
    assert [row["observed"] for row in deliveries if not row["id"].endswith("/deliver")] == ["status 401"] * 39
    assert "c2FtcGxlLXJlY2VpdmVy" not in result.everything


@pytest.mark.parametrize("fault", EXAMPLE.faults)
def test_each_fault_is_caught_and_what_got_through_is_removed(cli, fault):
    result = EXAMPLE.run(cli, fault)

    assert result.exit_code == 2
    assert EXAMPLE.caught(fault, result), result.output
    assert result.run["residue"] == []


def notify(cli, *approvals, faults=()):
    with serve(faults=faults) as shop:
        flags = [f"--approve={name}" for name in ("fixture-write", *approvals)]
        workflow = ROOT / "profiles/shop/workflow-webhook.yaml"
        return cli("run", "--workflow", workflow, "--run-dir", "run", *flags, env=shop.environment), shop


def test_the_shop_sends_one_signed_webhook(cli):
    result, _ = notify(cli, "send-webhook")

    assert result.run["status"] == "PASS", result.output
    assert result.row("webhook-once/received")["measurements"] == {"calls": 1}


def test_a_webhook_that_is_sent_twice_fails(cli):
    result, _ = notify(cli, "send-webhook", faults=["webhook-twice"])

    assert result.status("webhook-once/received") == "FAIL"
    assert result.run["residue"] == []


def test_the_webhook_needs_an_approval_of_its_own(cli):
    result, shop = notify(cli)

    assert result.exit_code == 3
    assert shop.requests == []
