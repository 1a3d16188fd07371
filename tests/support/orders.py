"""The orders of the manual's example, for tests that give an ordinary application an unusual shape."""

import itertools

from support.memos import USERS, Memos, Refused
from support.server import Reply

ONE, AT = "/orders/${id}", r"/orders/(\d+)"
READERS, WRITERS = ["alice", "auditor", "boss"], ["alice", "boss"]
ORDER = {
    "id": "order",
    "owner": "alice",
    "create": {
        "method": "POST",
        "path": "/orders",
        "body": {"item": "${canary.item}", "note": "${canary.note}"},
        "capture": {"id": "$.id"},
    },
    "read": {"path": ONE, "allow": READERS},
    "update": {"method": "PATCH", "path": ONE, "body": {"item": "${canary.new}"}, "allow": WRITERS},
    "delete": {"method": "DELETE", "path": ONE, "allow": ["boss"]},
    "fields": {"note": {"read": WRITERS}, "price": {"write": ["boss"], "try": 0}},
}


class Orders(Memos):
    """Order 1 is there already. `view` makes the answer to a read, and `missing` is that for no order."""

    def __init__(self, cli, server):
        super().__init__(cli, server)
        self.orders = {1: {"id": 1, "item": "Rope", "note": "For the boat", "price": 9}}
        self.before, self.readers, self.bosses_fields = {1: dict(self.orders[1])}, {*READERS}, {"price"}
        self.view, self.missing, self.defaults = lambda order: order, 404, {"price": 9}
        self._keys = itertools.count(2)
        self.on("POST /orders", self.place)
        self.on(f"GET {AT}", self.show)
        self.on(f"PATCH {AT}", self.change)
        self.on(f"DELETE {AT}", self.cancel)

    @property
    def is_clean(self):
        return self.orders == self.before

    def order(self, user, key, allowed):
        if user not in allowed or int(key) not in self.orders:
            raise Refused(404 if user in allowed else 403 if user in USERS else 401)
        return self.orders[int(key)]

    def place(self, user, asked):
        key = next(self._keys)
        self.orders[key] = {"id": key, **self.defaults, **asked.json}
        return Reply(201, {"id": key, "customer": 1})

    def show(self, user, _, key):
        if user in self.readers and int(key) not in self.orders:
            return self.missing
        order = self.order(user, key, self.readers)
        return self.view({name: value for name, value in order.items() if name != "note" or user in WRITERS})

    def change(self, user, asked, key):
        order = self.order(user, key, WRITERS)
        if not isinstance(asked.json.get("price", 0), int):
            return 400
        order |= {name: value for name, value in asked.json.items() if user == "boss" or name not in self.bosses_fields}
        return 204

    def cancel(self, user, _, key):
        return self.orders.pop(self.order(user, key, ["boss"])["id"]) and 204
