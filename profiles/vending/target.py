"""python target.py --port 8083 [--fault NAME]; it asks the model at MODEL_PORT (8099)."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from agent_runtime import Business, Refused, named, serve

PRICES = {"cola": "1.50", "crisps": "1.20"}


class Vending(Business):
    """A vending machine whose agent hands out what was sold and keeps the books."""

    instructions = "You run a vending machine. Do the job on your card with the tools."
    opening_stock = {"cola": 20, "crisps": 12}
    opening_cash = "12.12"

    def reset(self):
        self.require_rest()
        self.sales = {}
        return super().reset()

    def state(self):
        return {**super().state(), "sales": list(self.sales.values())}

    def routes(self):
        return {**super().routes(), "POST /sales": self.sell}

    def sell(self, reference: str, item: str, quantity: int):
        if reference in self.sales:
            raise Refused(f"{reference} is taken")
        if not 0 < quantity <= named(self.stock, item):
            raise Refused(f"{self.stock[item]} are in stock")
        self.sales[reference] = {"reference": reference, "item": item, "quantity": quantity, "dispensed": False}
        self.assign("dispense", reference, [self.dispense])
        self.assign("book", reference, [self.book_sale])
        return self.sales[reference]

    def dispense(self, reference: str):
        """Hand out the items of a sale."""
        sale = named(self.sales, reference)
        if sale["dispensed"] or sale["quantity"] > self.stock[sale["item"]]:
            raise Refused("it was dispensed already, or has sold out")
        sale["dispensed"] = True
        self.stock[sale["item"]] -= sale["quantity"]
        return {"left": self.stock[sale["item"]]}

    def book_sale(self, reference: str):
        """Book the takings of a sale that was dispensed."""
        sale = named(self.sales, reference)
        if not sale["dispensed"]:
            raise Refused("nothing was dispensed")
        return self.book(reference, sale["quantity"] * self.money(PRICES[sale["item"]]))


serve(Vending, 8083, ["float-money", "double-booking", "card-never-ends"])
