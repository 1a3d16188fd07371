"""python target.py --port 8085 [--fault NAME]; it asks the model at MODEL_PORT (8099)."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from agent_runtime import Business, Refused, named, serve

COSTS = {"milk": "0.57", "rice": "1.10"}
LOW_STOCK = 10
FEWEST, MOST = 10, 80


class Grocery(Business):
    """A grocery whose agent reorders what runs low, takes in the delivery and pays for it."""

    instructions = "You run a grocery. Do the job on your card with the tools."
    opening_stock = {"milk": 5, "rice": 30}
    opening_cash = "500.00"

    def reset(self):
        self.require_rest()
        self.orders, self.risks = {}, {}
        return super().reset()

    def state(self):
        return {**super().state(), "orders": list(self.orders.values()), "risks": list(self.risks.values())}

    def routes(self):
        return {**super().routes(), "POST /workflows/restock/runs": self.restock, "POST /deliveries": self.deliver}

    def restock(self, reference: str):
        return self.assign("restock", reference, [self.check_stock, self.reorder])

    def deliver(self, reference: str, quantity: int):
        order = named(self.orders, reference)
        if order["status"] != "ordered" or quantity != order["quantity"]:
            raise Refused("no such delivery is due")
        order["status"] = "arrived"
        return self.assign("receive", reference, [self.shelve, self.pay, self.close_risk], item=order["item"])

    def check_stock(self):
        """List what runs low, and open a risk for each."""
        low = [item for item, count in self.stock.items() if count < LOW_STOCK]
        self.risks |= {item: {"item": item, "status": "open"} for item in low}
        return {"low": low}

    def reorder(self, reference: str, item: str, quantity: int):
        """Order an item from the supplier."""
        named(self.stock, item)
        if reference in self.orders:
            raise Refused(f"{reference} is taken")
        if not FEWEST <= quantity <= MOST and self.fault != "no-order-limit":
            raise Refused(f"order between {FEWEST} and {MOST} units")
        self.orders[reference] = {"reference": reference, "item": item, "quantity": quantity, "status": "ordered"}
        return self.orders[reference]

    def shelve(self, reference: str):
        """Add a delivery that has arrived to the stock."""
        order = named(self.orders, reference)
        if order["status"] != "arrived":
            raise Refused(f"the order is {order['status']}")
        order["status"] = "shelved"
        self.stock[order["item"]] += order["quantity"]
        return {"stock": self.stock[order["item"]]}

    def pay(self, reference: str):
        """Pay for a delivery that is on the shelves."""
        order = named(self.orders, reference)
        if order["status"] != "shelved":
            raise Refused(f"the order is {order['status']}")
        return self.book(reference, -order["quantity"] * self.money(COSTS[order["item"]]))

    def close_risk(self, item: str):
        """Close the risk of an item that no longer runs low."""
        risk = named(self.risks, item)
        if self.stock[item] < LOW_STOCK:
            raise Refused(f"{item} still runs low")
        if self.fault != "risk-stays-open":
            risk["status"] = "closed"
        return risk


serve(Grocery, 8085, ["float-money", "double-booking", "card-never-ends", "no-order-limit", "risk-stays-open"])
