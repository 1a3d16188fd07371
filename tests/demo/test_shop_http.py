import csv
import hashlib
import io
import json
import re
import socket
import subprocess
import sys
import threading
import zipfile
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from e2e_verification.demo import state
from e2e_verification.demo.accounts import ALICE, WEBHOOK_SECRET, accounts_for
from e2e_verification.demo.app import create_app
from e2e_verification.demo.faults import SeededFault
from e2e_verification.demo.server import serve
from e2e_verification.demo.webhooks import signature

# The status for admin, clerk, alice, bob and nobody.
STATUSES = {
    "/api/health": [200, 200, 200, 200, 200],
    "/api/me": [200, 200, 200, 200, 401],
    "/api/orders/7": [200, 200, 200, 404, 401],
    f"/api/orders/{10**30}": [404, 404, 404, 404, 401],
    "/api/orders/7/attachments": [200, 200, 200, 404, 401],
    "/api/activity": [200, 200, 200, 200, 401],
    "/api/shared-orders": [200, 200, 200, 200, 401],
    "/search": [200, 200, 200, 200, 302],
    "/api/customers": [200, 200, 403, 403, 401],
    "/api/customers/2": [200, 200, 404, 200, 401],
    "/api/admin/users": [200, 403, 403, 403, 401],
    "/api/settings": [200, 403, 403, 403, 401],
    "/api/outbox": [200, 403, 403, 403, 401],
    "/api/exports/orders.zip": [200, 200, 200, 200, 401],
    "/api/exports/customers.csv": [200, 403, 403, 403, 401],
    "/": [200, 200, 200, 200, 302],
    "/account": [200, 200, 200, 200, 302],
    "/orders/8/receipt": [200, 200, 404, 200, 302],
    "/customers": [200, 200, 403, 403, 302],
    "/admin/users": [200, 403, 403, 403, 302],
    "/settings": [200, 403, 403, 403, 302],
    "/favicon.ico": [200, 200, 200, 200, 200],
    "/nowhere": [404, 404, 404, 404, 404],
}


def test_each_role_reaches_only_its_own_part(open_shop, client_for):
    shop = open_shop()
    clients = [client_for(shop, login) for login in ("admin", "clerk", "alice", "bob", None)]

    assert {path: [client.get(path).status_code for client in clients] for path in STATUSES} == STATUSES


def exported(client):
    return list(csv.DictReader(io.StringIO(client.get("/api/exports/orders.csv").text)))


def create_and_read(client):
    created = client.post("/api/orders", json={})
    return created.status_code, client.get(created.headers["Location"]).status_code


def customers_page(client):
    answer = client.get("/customers")
    return answer.status_code, "alice@example.test" in answer.text


def notify_and_count(client):
    client.post("/api/orders/7/notify")
    return len(client.get("/api/outbox").json()["items"])


def ask(client, query):
    """The data of a GraphQL answer, and the codes of its errors."""
    answer = client.post("/api/graphql", json={"query": query}).json()
    return answer["data"], *(error["extensions"]["code"] for error in answer.get("errors", ()))


def zipped_orders(client):
    return zipfile.ZipFile(io.BytesIO(client.get("/api/exports/orders.zip").content)).read("orders.json").decode()


def shared_orders(client, *, after_revoking=False):
    """Alice shares an order with herself, which spares these symptoms a second login."""
    order = client.post("/api/orders", json={"address": "1 Sample Street", "share_with": "alice"})
    if after_revoking:
        client.delete(f"{order.headers['Location']}/shares/alice")
    return [each.get("address") for each in client.get("/api/shared-orders").json()["items"]]


# Who looks, at what, and what they find in a healthy shop and in one with the fault.
SYMPTOMS = {
    SeededFault.ADMIN_ROUTE_OPEN: ("clerk", lambda c: c.get("/api/admin/users").status_code, 403, 200),
    SeededFault.FOREIGN_ORDER: ("bob", lambda c: "Blue kettle" in c.get("/api/orders/7").text, False, True),
    SeededFault.LEAKY_REDIRECT: ("bob", customers_page, (403, False), (302, True)),
    SeededFault.WRITE_NOT_STORED: ("alice", create_and_read, (201, 200), (201, 404)),
    SeededFault.DELETE_KEEPS_ROW: (
        "admin",
        lambda c: (c.delete("/api/orders/7").status_code, c.get("/api/orders/7").status_code),
        (204, 404),
        (204, 200),
    ),
    SeededFault.SEARCH_IGNORES_FILTER: ("clerk", lambda c: c.get("/api/orders?q=KETTLE").json()["count"], 1, 12),
    SeededFault.EXPORT_LOGIN_PAGE: (
        "alice",
        lambda c: 'id="password"' in c.get("/api/exports/orders.csv").text,
        False,
        True,
    ),
    SeededFault.EXPORT_MISSING_COLUMN: ("alice", lambda c: "total" in exported(c)[0], True, False),
    SeededFault.EXPORT_FOREIGN_ROWS: (
        "alice",
        lambda c: {row["owner"] for row in exported(c)},
        {"alice"},
        {"alice", "bob"},
    ),
    SeededFault.EXPORT_LIVE_FORMULA: ("alice", lambda c: exported(c)[2]["note"], "'=SUM(1+1)", "=SUM(1+1)"),
    SeededFault.GRAPHQL_FOREIGN_ORDER: (
        "bob",
        lambda c: ask(c, "{order(id: 7) {item}}"),
        ({"order": None},),
        ({"order": {"item": "Blue kettle"}},),
    ),
    SeededFault.GRAPHQL_ADMIN_FIELD: (
        "clerk",
        lambda c: ask(c, "{order(id: 7) {cost}}"),
        ({"order": {"cost": None}}, "FORBIDDEN"),
        ({"order": {"cost": 1499}},),
    ),
    SeededFault.GRAPHQL_MUTATION_OPEN: (
        "alice",
        lambda c: ask(c, "mutation {shipOrder(id: 7) {status}}"),
        (None, "FORBIDDEN"),
        ({"shipOrder": {"status": "shipped"}},),
    ),
    SeededFault.GRAPHQL_FORBIDDEN_BUT_APPLIED: (
        "alice",
        lambda c: (ask(c, "mutation {deleteOrder(id: 7)}"), c.get("/api/orders/7").status_code),
        ((None, "FORBIDDEN"), 200),
        ((None, "FORBIDDEN"), 404),
    ),
    SeededFault.GRAPHQL_ERROR_FOR_CLERK: (
        "clerk",
        lambda c: ask(c, "{customers {id}}")[1:],
        (),
        ("INTERNAL_SERVER_ERROR",),
    ),
    SeededFault.LEAK_SEARCH: ("bob", lambda c: "Ring twice" in c.get("/search?q=kettle").text, False, True),
    SeededFault.LEAK_EXPORT: ("bob", lambda c: "Ring twice" in zipped_orders(c), False, True),
    SeededFault.LEAK_ACTIVITY: ("bob", lambda c: "Ring twice" in c.get("/api/activity").text, False, True),
    SeededFault.LEAK_SECOND_ADDRESS: ("bob", lambda c: c.get("/orders/7/receipt").status_code, 404, 200),
    SeededFault.LEAK_EXTRA_FIELD: ("alice", shared_orders, [None], ["1 Sample Street"]),
    SeededFault.LEAK_AFTER_REVOKE: ("alice", lambda c: shared_orders(c, after_revoking=True), [], [None]),
    SeededFault.EXTRA_FIELD_STORED: (
        "alice",
        lambda c: c.patch("/api/orders/7", json={"status": "paid"}).status_code,
        403,
        200,
    ),
    SeededFault.WEBHOOK_TWICE: ("admin", notify_and_count, 1, 2),
}


@pytest.mark.parametrize("fault", [fault for fault in SeededFault if not fault.needs_browser])
def test_a_fault_changes_the_answer(fault, open_shop, client_for):
    login, look, healthy, faulty = SYMPTOMS[fault]

    assert look(client_for(open_shop(), login)) == healthy
    assert look(client_for(open_shop(fault.value), login)) == faulty


def test_the_token_of_the_login_mutation_opens_graphql(open_shop, client_for):
    client, login = client_for(open_shop()), 'mutation {login(username: "alice", password: "%s") {token}}'
    assert ask(client, login % "wrong") == ask(client, "{me {login}}") == (None, "UNAUTHENTICATED")

    client.headers["Authorization"] = f"Bearer {ask(client, login % ALICE.password)[0]['login']['token']}"

    assert ask(client, "{me {login role}}") == ({"me": {"login": "alice", "role": "customer"}},)
    assert ask(client, "mutation {createOrder(quantity: 0) {id}}") == (None, "BAD_USER_INPUT")
    assert ask(client, "{nothing}") == (None, "GRAPHQL_VALIDATION_FAILED")


def test_a_shared_order_can_be_read_without_its_address_until_its_owner_stops(open_shop, client_for):
    shop = open_shop()
    alice, carol = client_for(shop, "alice"), client_for(shop, "carol")
    order = alice.post("/api/orders", json={"note": "Hello", "address": "Here", "share_with": "carol"}).headers[
        "Location"
    ]

    assert (carol.get(order).json()["note"], "address" in carol.get(order).json()) == ("Hello", False)
    assert carol.patch(order, json={}).status_code == carol.delete(f"{order}/shares/carol").status_code == 404
    assert alice.delete(f"{order}/shares/carol").status_code == 204
    assert carol.get(order).status_code == 404
    assert alice.post("/api/orders", json={"share_with": "nobody"}).status_code == 422


def test_an_orders_activity_goes_with_it(open_shop, client_for):
    client = client_for(open_shop(), "admin")
    client.patch("/api/orders/7", json={"note": "Knock"})
    assert client.get("/api/activity").json()["items"][0] == {"order_id": 7, "action": "changed", "note": "Knock"}

    client.delete("/api/orders/7")
    assert 7 not in {each["order_id"] for each in client.get("/api/activity").json()["items"]}


def test_money_is_exact(open_shop, client_for):
    order = client_for(open_shop(), "alice").patch("/api/orders/7", json={"quantity": 11})

    assert order.json(parse_float=Decimal)["total"] == Decimal("329.89")


def test_link_headers_lead_through_every_order(open_shop, client_for):
    client, url, ids = client_for(open_shop(), "clerk"), "/api/orders?per_page=4", []
    while url:
        page = client.get(url)
        ids.append([order["id"] for order in page.json()["items"]])
        url = page.links.get("next", {}).get("url")

    assert ids == [[1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11, 12]]


@pytest.mark.parametrize(
    ("body", "field"),
    [('{"quantity": 0}', "quantity"), ('{"item": "Moon"}', "item"), ('{"owner": "bob"}', "owner"), ("{", "body")],
)
def test_an_invalid_order_is_refused_by_field(body, field, open_shop, client_for):
    client = client_for(open_shop(), "alice")
    answer = client.post("/api/orders", content=body)

    assert (answer.status_code, list(answer.json()["fields"])) == (422, [field])
    assert client.get("/api/orders").json()["count"] == 6


def test_a_clerk_gets_no_iban(open_shop, client_for):
    shop = open_shop()

    assert "iban" in client_for(shop, "alice").get("/api/customers/1").json()
    assert "iban" not in client_for(shop, "clerk").get("/api/customers").text


def test_an_upload_is_recorded_with_its_order(open_shop, client_for):
    client = client_for(open_shop(), "alice")
    client.post("/api/orders/7/attachments", files={"file": ("note.txt", b"hello")})

    [stored] = client.get("/api/orders/7/attachments").json()["items"]
    assert (stored["name"], stored["sha256"]) == ("note.txt", hashlib.sha256(b"hello").hexdigest())


def test_the_archive_holds_both_exports(open_shop, client_for):
    client = client_for(open_shop(), "bob")
    archive = zipfile.ZipFile(io.BytesIO(client.get("/api/exports/orders.zip").content))

    for name in ("orders.csv", "orders.json"):
        assert archive.read(name) == client.get(f"/api/exports/{name}").content


def test_a_cookie_session_needs_the_csrf_token_and_ends_at_logout(open_shop, client_for):
    client = client_for(open_shop())
    form = {"username": "alice", "password": ALICE.password}
    token = re.search(r'name="csrf_token" value="(.+?)"', client.get("/login").text)[1]

    assert client.post("/login", data=form).status_code == 403
    assert client.post("/login", data=form | {"csrf_token": token, "password": "wrong"}).status_code == 401
    assert client.post("/login", data=form | {"csrf_token": token}).status_code == 303
    assert client.post("/api/orders", json={}).status_code == 403
    assert client.post("/api/orders", json={}, headers={"X-CSRFToken": token}).status_code == 201

    session = client.cookies["shop_session"]
    client.post("/logout", data={"csrf_token": token})
    assert client.get("/api/me", headers={"Cookie": f"shop_session={session}"}).status_code == 401


def test_signatures_match_the_published_vector():
    signed = signature(
        "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, '{"test": 2432232314}'
    )

    assert signed == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_the_webhook_arrives_signed(open_shop, client_for):
    calls = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append((self.headers, self.rfile.read(int(self.headers["Content-Length"])).decode()))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        threading.Thread(target=receiver.handle_request, daemon=True).start()
        client = client_for(open_shop(webhook_url=f"http://127.0.0.1:{receiver.server_port}/"), "clerk")
        assert client.post("/api/orders/7/notify").json() == {"sent_to": "webhook"}

    [(headers, body)] = calls
    assert json.loads(body)["data"]["id"] == 7
    assert headers["webhook-signature"] == signature(
        WEBHOOK_SECRET, headers["webhook-id"], int(headers["webhook-timestamp"]), body
    )


def test_openapi_lists_exactly_the_operations_served(open_shop, client_for):
    paths = client_for(open_shop()).get("/api/openapi.json").json()["paths"]
    described = {(method.upper(), f"/api{path}") for path in paths for method in paths[path] if method != "parameters"}
    served = {
        (method, re.sub(r"<(?:int:)?(\w+)>", r"{\1}", rule.rule))
        for rule in create_app(None).url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
        if rule.rule.startswith("/api/") and rule.rule != "/api/graphql"
    }

    assert described == served


def test_the_log_keeps_the_latest_requests_and_who_sent_them(open_shop, client_for, monkeypatch):
    monkeypatch.setattr(state, "REQUESTS_KEPT", 2)
    shop = open_shop()
    client_for(shop, "bob").delete("/api/orders/7")
    client_for(shop).get("/nowhere?q=1")

    assert shop.requests == [("DELETE", "/api/orders/7", "bob"), ("GET", "/nowhere", None)]


def test_the_admin_takes_credentials_from_the_environment(open_shop, client_for, monkeypatch):
    monkeypatch.setenv("E2E_ADMIN_ID", "owner@example.test")
    monkeypatch.setenv("E2E_ADMIN_PASSWORD", "änother-sample-pass")
    shop = open_shop()
    answer = client_for(shop).post(
        "/api/login", json={"username": "owner@example.test", "password": "änother-sample-pass"}
    )

    assert answer.status_code == 200
    assert shop.environment["E2E_ADMIN_ID"] == "owner@example.test"


def test_the_admin_cannot_take_another_accounts_name():
    with pytest.raises(ValueError, match="E2E_ADMIN_ID is 'bob'"):
        accounts_for({"E2E_ADMIN_ID": "bob", "E2E_ADMIN_PASSWORD": "another-sample-pass"})


def test_stopping_frees_the_port_and_the_threads_silently(client_for, capfd):
    before = set(threading.enumerate())
    with serve() as shop:
        client = client_for(shop)
        client.get("/api/health")  # This connection stays open.
        started = set(threading.enumerate()) - before
    for thread in started:
        thread.join(5)

    assert not any(thread.is_alive() for thread in started)
    socket.create_server(("127.0.0.1", client.base_url.port)).close()
    assert capfd.readouterr() == ("", "")


def test_faults_and_accounts_load_without_flask():
    code = "import sys, e2e_verification.demo.faults, e2e_verification.demo.accounts; print('flask' in sys.modules)"

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
