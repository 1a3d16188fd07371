"""An order API that counts every change it makes, and can be made to lag, reuse ids and end sessions."""

import copy
import secrets
import threading
import time
from collections import Counter

from support.server import Reply

PASSWORD = "sample-desk-password"
BANNER = "Welcome"


class OrderApp:
    """`around(name, commit)` decides how each mutation goes: it may delay `commit`, skip it or drop its answer."""

    def __init__(self, server):
        self.server = server
        self.orders = {1: {"id": 1, "note": "a customer's order", "foreign": True}}
        self.comments = {}
        self.banner = BANNER
        self.commits = Counter()
        self.foreign_touched = 0
        self.sessions = {}
        self.locked_out = set()
        self.search_lag = 0
        self.page_size = 0
        self.applies_refused_changes = False
        self.around = lambda name, commit: commit()
        self._lock = threading.RLock()
        self._index = [(0, copy.deepcopy(self.orders))]
        server.on("POST /login", self._log_in)
        for route, answer in {
            "GET /me": lambda request: {"login": self._user(request)},
            "GET /orders": self._search,
            r"GET /orders/(\d+)": lambda request: self.orders.get(_id(request), 404),
            r"GET /orders/(\d+)/comments": self._comments_of,
            r"GET /comments/(\d+)": lambda request: self.comments.get(_id(request), 404),
            "GET /settings": lambda _: {"banner": self.banner},
        }.items():
            server.on(route, self._for_users(answer))
        for route, name, change in (
            ("POST /orders", "create", self._create),
            (r"PATCH /orders/(\d+)", "change", self._change),
            (r"DELETE /orders/(\d+)", "delete", self._delete),
            (r"POST /orders/(\d+)/notify", "notify", lambda request: self._touch(request) and 202),
            (r"POST /orders/(\d+)/comments", "comment", self._comment),
            (r"DELETE /comments/(\d+)", "uncomment", lambda request: self.comments.pop(_id(request), None) and 204),
            ("PUT /settings", "announce", self._announce),
            ("PATCH /settings", "restore", self._announce),
        ):
            server.on(route, self._for_users(self._mutation(name, change)))

    @property
    def leftovers(self):
        ours = [order for order in self.orders.values() if not order.get("foreign")]
        return [*ours, *self.comments.values(), *([self.banner] if self.banner != BANNER else [])]

    def add(self, note, **fields):
        """Store an order under the lowest free id, as SQLite would."""
        with self._lock:
            number = next(each for each in range(1, len(self.orders) + 2) if each not in self.orders)
            self.orders[number] = {"id": number, "note": note, **fields}
            self._reindex()
            return self.orders[number]

    def _log_in(self, request):
        if request.json["password"] != PASSWORD or request.json["user"] in self.locked_out:
            return 401
        token = secrets.token_hex(12)
        self.sessions[token] = request.json["user"]
        return {"token": token}

    def _user(self, request):
        return self.sessions.get(request.headers.get("authorization", "").removeprefix("Bearer "))

    def _for_users(self, answer):
        return lambda request: answer(request) if self._user(request) else 401

    def _mutation(self, name, change):
        def commit(request):
            with self._lock:
                reply = change(request) or 404
                if reply not in (403, 404, 422):
                    self.commits[name] += 1
                    self._reindex()
                return reply

        return lambda request: self.around(name, lambda: commit(request))

    def _reindex(self):
        self._index.append((time.time(), copy.deepcopy(self.orders)))

    def _search(self, request):
        """It lags behind additions and removals alike, and also finds what merely quotes the text."""
        orders = next(orders for at, orders in reversed(self._index) if at <= time.time() - self.search_lag)
        items = [order for order in orders.values() if request.query.get("q", "") in order["note"]]
        if not self.page_size:
            return {"items": items}
        start = int(request.query.get("from", 0))
        end = start + self.page_size
        return {"items": items[start:end], "next": f"/orders?from={end}" if items[end:] else None}

    def _comments_of(self, request):
        return [each for each in list(self.comments.values()) if each["order"] == _id(request)]

    def _touch(self, request):
        order = self.orders.get(_id(request))
        self.foreign_touched += bool(order and order.get("foreign"))
        return order

    def _create(self, request):
        if request.json.get("quantity") == 0:
            return 422
        return Reply(201, dict(self.add(**request.json)))

    def _change(self, request):
        if self._user(request) == "guest":
            if self.applies_refused_changes and (order := self._touch(request)):
                order.update(request.json)
                self.commits["refused change"] += 1
            return 403
        if order := self._touch(request):
            order.update(request.json)
        return order and dict(order)

    def _delete(self, request):
        return self._touch(request) and self.orders.pop(_id(request)) and 204

    def _comment(self, request):
        if not self._touch(request):
            return None
        number = self.commits["comment"] + 1
        self.comments[number] = {"id": number, "order": _id(request), **request.json}
        return Reply(201, self.comments[number])

    def _announce(self, request):
        self.banner = request.json["banner"]
        return {"banner": self.banner}


def _id(request):
    return int(request.groups[0])
