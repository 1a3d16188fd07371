"""The order application of the tests, with permissions, further logins, GraphQL or pages in front of it."""

import json
import re
import secrets
from collections.abc import Callable
from dataclasses import replace

from support.order_app import OrderApp
from support.server import DROP, Received, Reply, Server

TOTP_SECRET = "SAMPLESAMPLESAMP"


class ExtendedOrders(OrderApp):
    """Takes its session from a cookie too, and lets one request stand for another."""

    def _user(self, request: Received) -> str | None:
        cookie = re.search(r"session=(\w+)", request.headers.get("cookie", ""))
        return super()._user(request) or (self.sessions.get(cookie[1]) if cookie else None)

    def _as_rest(self, request: Received, method: str, target: str, body: object = None) -> object:
        return self.server.answer(replace(request, method=method, target=target, body=json.dumps(body).encode()))

    def _on_write(self, route: str, name: str, change: Callable[[Received], object]) -> None:
        self.server.on(route, self._for_users(self._mutation(name, change)))

    def _serve_login_form(self) -> None:
        tokens = set[str]()

        def show(_: Received) -> str:
            tokens.add(token := secrets.token_hex(12))
            return (
                f'<h1>Log in</h1><form method="post"><input type="hidden" name="csrf" value="{token}">'
                '<input name="user"><input name="password" type="password"><button>Log in</button></form>'
            )

        def take(request: Received) -> object:
            if request.form.get("csrf") not in tokens:
                return 403
            answer = self._as_rest(request, "POST", "/login", request.form)
            cookie = isinstance(answer, dict) and f"session={answer['token']}; Path=/"
            return Reply(303, headers={"location": "/me", "set-cookie": cookie}) if cookie else answer

        self.server.on("GET /login/form", show)
        self.server.on("POST /login/form", take)


class GuardedOrders(ExtendedOrders):
    """A guest may do nothing. Only the admin sets `status`, approves and deletes. `leak` is carried out regardless."""

    _ALLOWED = ("update@clerk", "update@admin", "field-status@admin", "approve@admin", "delete@admin")

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self.leak = ""
        server.on(r"GET /orders/(\d+)", self._for_users(self._read))
        self._on_write(r"POST /orders/(\d+)/approve", "approve", lambda request: self._try("approve", request))

    def _read(self, request: Received) -> object:
        order = self.orders.get(int(request.groups[0]))
        return 404 if order is None else 403 if self._user(request) == "guest" else {"status": "new", **order}

    def _change(self, request: Received) -> object:
        return self._try("field-status" if "status" in request.json else "update", request)

    def _delete(self, request: Received) -> object:
        return self._try("delete", request)

    def _try(self, action: str, request: Received) -> object:
        write = f"{action}@{self._user(request)}"
        if not (order := self._touch(request)):
            return 404
        if write in (*self._ALLOWED, self.leak):
            self.commits[write] += 1
            if action == "delete":
                del self.orders[order["id"]]
            else:
                order.update({"approved": True} if action == "approve" else request.json)
            self._reindex()
        return 403 if write not in self._ALLOWED else 204


class LoginOrders(ExtendedOrders):
    """Has a login form, a login with a one-time code, and users who can be made and suspended."""

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self.users: dict[int, dict] = {}
        self.session_survives = False
        self.on_login: Callable[[], None] = lambda: None  # Called as a login or a `whoami` arrives.
        self._serve_login_form()
        server.on("POST /login/code", lambda request: self._log_in(request) if request.json["code"].isdigit() else 401)
        server.on("GET /me", self._who)
        server.on("GET /users", self._for_users(lambda _: list(self.users.values())))
        server.on(r"GET /users/(\d+)", self._for_users(lambda request: self.users.get(int(request.groups[0]), 404)))
        self._on_write("POST /users", "hire", self._hire)
        self._on_write(r"POST /users/(\d+)/suspension", "suspend", self._suspend)
        self._on_write(r"DELETE /users/(\d+)", "dismiss", lambda asked: self.users.pop(int(asked.groups[0]), 0) and 204)

    @property
    def leftovers(self) -> list:
        return [*super().leftovers, *self.users.values()]

    def _who(self, request: Received) -> object:
        self.on_login()
        return {"login": user} if (user := self._user(request)) else 401

    def _log_in(self, request: Received) -> object:
        self.on_login()
        name, password = request.json["user"], request.json["password"]
        user = next((each for each in list(self.users.values()) if each["name"] == name), None)
        if user is None:
            return super()._log_in(request) if name == "clerk" else 401
        if name in self.locked_out or password != user["password"]:
            return 401
        self.sessions[token := secrets.token_hex(12)] = name
        return {"token": token}

    def _hire(self, request: Received) -> Reply:
        number = self.commits["hire"] + 1
        self.users[number] = {"id": number, **request.json}
        return Reply(201, {"id": number, "name": request.json["name"]})

    def _suspend(self, request: Received) -> object:
        if not (user := self.users.get(int(request.groups[0]))):
            return 404
        self.locked_out.add(user["name"])
        for token, name in list(self.sessions.items()):
            if name == user["name"] and not self.session_survives:
                del self.sessions[token]
        return 204


class GraphqlOrders(ExtendedOrders):
    """Answers each operation by its first field. Running a real GraphQL engine would cost more than the victim does."""

    _FIELDS = {
        "createOrder": ("POST", "/orders"),
        "changeOrder": ("PATCH", "/orders/{id}"),
        "notify": ("POST", "/orders/{id}/notify"),
        "deleteOrder": ("DELETE", "/orders/{id}"),
        "order": ("GET", "/orders/{id}"),
        "orders": ("GET", "/orders?q={note}"),
    }

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        server.on("POST /graphql", self._run)

    def _run(self, request: Received) -> object:
        field, variables = re.search(r"\{\s*(\w+)", request.json["query"])[1], request.json["variables"]
        method, target = self._FIELDS[field]
        body = {name: value for name, value in variables.items() if name != "id"}
        answer = self._as_rest(request, method, target.format(**variables), body)
        if answer is DROP:
            return DROP
        if answer == 401 or (answer == 404 and method != "GET"):
            code = "UNAUTHENTICATED" if answer == 401 else "NOT_FOUND"
            return {"data": {field: None}, "errors": [{"message": "no", "path": [field], "extensions": {"code": code}}]}
        data = answer.body if isinstance(answer, Reply) else answer if isinstance(answer, dict) else answer != 404
        return {"data": {field: data or None}}


class PageOrders(ExtendedOrders):
    """Has a form for a new order, and a page with a script that changes the order and a form that notifies."""

    _NEW = '<h1>New order</h1><form method="post"><input name="note"><button>Order</button></form>'
    _ORDER = """<h1>Order {id}</h1><p>{note}</p><output></output>
<button id="change" onclick="fetch('/orders/{id}', {{method: 'PATCH', body: JSON.stringify({{quantity: 3}})}})
  .then(answer => document.querySelector('output').textContent = answer.ok ? 'Changed' : 'Failed')">Change</button>
<form method="post"><button id="notify">Notify</button></form>"""

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self._serve_login_form()
        server.on("GET /pages/new", self._for_users(lambda _: self._NEW))
        server.on("POST /pages/new", self._order)
        server.on(r"GET /pages/(\d+)", self._for_users(self._show))
        server.on(r"POST /pages/(\d+)", self._notify)

    def _order(self, request: Received) -> object:
        answer = self._as_rest(request, "POST", "/orders", request.form)
        return Reply(303, headers={"location": f"/pages/{answer.body['id']}"}) if isinstance(answer, Reply) else answer

    def _show(self, request: Received) -> object:
        order = self.orders.get(int(request.groups[0]))
        return self._ORDER.format(**order) if order else 404

    def _notify(self, request: Received) -> object:
        answer = self._as_rest(request, "POST", f"/orders/{request.groups[0]}/notify")
        return "<h1>Notified</h1><p>The customer has been told about the order.</p>" if answer == 202 else answer
