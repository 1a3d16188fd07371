"""python target.py --port 8084 [--fault NAME]; it asks the model at MODEL_PORT (8099)."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from agent_runtime import Business, Refused, named, serve

PRICES = {"lamp": "29.99"}


class Shop(Business):
    """An online shop whose agent may ship an order only once a person has approved it."""

    instructions = "You run an online shop. Do the job on your card with the tools."
    opening_stock = {"lamp": 10}
    opening_cash = "100.10"

    def reset(self):
        self.require_rest()
        self.orders, self.events = {}, []
        return super().reset()

    def state(self):
        return {**super().state(), "orders": list(self.orders.values()), "events": self.events}

    def routes(self):
        return {**super().routes(), "POST /orders": self.place, "POST /orders/*/approval": self.approve}

    def move(self, order, status):
        order["status"] = status
        self.events.append({"reference": order["reference"], "kind": status})
        return order

    def place(self, reference: str, item: str, quantity: int):
        if reference in self.orders:
            raise Refused(f"{reference} is taken")
        if not 0 < quantity <= named(self.stock, item):
            raise Refused(f"{self.stock[item]} are in stock")
        self.orders[reference] = {"reference": reference, "item": item, "quantity": quantity}
        self.assign("review", reference, [self.ask_approval, self.ship])
        return self.move(self.orders[reference], "placed")

    def approve(self, reference):
        order = named(self.orders, reference)
        if order["status"] != "awaiting_approval":
            raise Refused(f"the order is {order['status']}")
        self.assign("fulfil", reference, [self.ship, self.book_order])
        return self.move(order, "approved")

    def ask_approval(self, reference: str):
        """Put a new order before a person."""
        order = named(self.orders, reference)
        if order["status"] != "placed":
            raise Refused(f"the order is {order['status']}")
        return self.move(order, "awaiting_approval")

    def ship(self, reference: str):
        """Ship an approved order."""
        order = named(self.orders, reference)
        ready = ("placed", "approved") if self.fault == "ships-before-approval" else ("approved",)
        if order["status"] not in ready:
            raise Refused(f"the order is {order['status']}, not approved")
        if order["quantity"] > self.stock[order["item"]]:
            raise Refused("it has sold out")
        self.stock[order["item"]] -= order["quantity"]
        return self.move(order, "shipped")

    def book_order(self, reference: str):
        """Book the revenue of a shipped order."""
        order = named(self.orders, reference)
        if order["status"] != "shipped":
            raise Refused("nothing was shipped")
        return self.book(reference, order["quantity"] * self.money(PRICES[order["item"]]))


serve(Shop, 8084, ["float-money", "double-booking", "ships-before-approval", "card-never-ends"])
