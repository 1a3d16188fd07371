"""A harness for what a profile cannot say: paging through a list must show each order exactly once."""

from collections import Counter
from itertools import count

from e2e_verification.app.adapter import Answer, Registry, Step


def register_harnesses(registry: Registry) -> None:
    registry.register("order-paging", order_paging)


async def order_paging(step: Step) -> None:
    placed = []
    for number in range(1, step.args["orders"] + 1):
        answer = await place_order(step, number)
        if not answer.passed:
            return  # Its row says why, and the earlier orders are removed all the same.
        placed.append(answer.json["id"])

    listed = []
    for page in count(1):
        query = {"q": "${marker}", "page": page, "per_page": step.args["per_page"]}
        answer = await step.check(f"page-{page}", role="alice", path="/orders", query=query)
        if not answer.passed:
            return
        listed += [order["id"] for order in answer.json["items"]]
        if "link" not in answer.headers or page > len(placed):
            break

    step.attach("listed.json", listed)
    step.record(
        "each-order-once",
        Counter(listed) == Counter(placed),
        expected=f"the orders {placed}, each once",
        observed=f"the orders {listed}",
    )


async def place_order(step: Step, number: int) -> Answer:
    note, order = f"${{marker}} no. {number}", "/orders/${order_id}"
    return await step.check(
        f"place-{number}",
        role="alice",
        method="POST",
        path="/orders",
        body={"note": note},
        expect={"status": 201},
        capture={"order_id": "$.id"},  # Each cleanup keeps the value that its own write captured.
        cleanup={
            "find": {
                "path": "/orders",
                "query": {"q": "${marker}"},
                "items": "$.items[*]",
                "match": {"$.note": note},
                "capture": {"order_id": "$.id"},
                "settle_seconds": 1,
            },
            "remove": {"role": "admin", "method": "DELETE", "path": order},
            "verify": {"path": order, "expect": {"status": 404}, "until": {"timeout_seconds": 0.5}},
        },
    )
