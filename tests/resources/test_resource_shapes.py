"""Resources against applications of other shapes, and with the mistakes that people make."""

import pytest
from support.apps import findings
from support.memos import leaks
from support.orders import AT, ONE, ORDER, READERS, WRITERS, Orders
from support.server import Reply

NOTE = {"note": {"read": WRITERS}}
SOON = {"delete": ORDER["delete"] | {"until": {"timeout_seconds": 0.1}}}
UNSHARE = {"method": "POST", "path": ONE + "/unshare", "loses": ["auditor"]}


@pytest.fixture
def orders(cli, server):
    return Orders(cli, server)


def changed(key, **keys):
    return ORDER | {key: ORDER[key] | keys}


def with_fields(**fields):
    return ORDER | {"fields": NOTE | fields}


def as_page(order):
    return "<h1>Order</h1>" + "".join(f"<p>{value}</p>" for value in order.values())


def renamed(order):
    return {f"the_{name}": value for name, value in order.items()}


def test_the_example_of_the_manual_passes(orders):
    assert (findings(orders.run(ORDER)), orders.is_clean) == ({}, True)


@pytest.mark.parametrize("view", [as_page, renamed])
def test_a_wrong_capture_harms_no_other_object_even_where_no_field_has_its_name(orders, cli, view):
    orders.view = view

    result = orders.run(changed("create", capture={"id": "$.customer"}))
    cli("cleanup", "--run-dir", "run", "--approve", "w", "--approve", "d")

    assert (result.exit_code, result.status("order/create", "alice")) == (3, "BLOCKED")
    assert orders.server.seen("(PATCH|DELETE) .*") == []


@pytest.mark.parametrize(
    ("missing", "own", "shared"),
    [
        (404, {}, {"status": [401, 403]}),
        (Reply(302, headers={"location": "/home"}), {"denied": {"redirect": ["/home"]}}, {}),
        ({"ok": False}, {}, {"json": {"$.ok": False}}),
    ],
    ids=["404-is-no-refusal", "own-denied", "denied-json"],
)
def test_a_deleted_object_is_gone_however_its_read_is_refused(orders, missing, own, shared):
    orders.missing = missing

    assert findings(orders.run(changed("read", **own) | SOON, denied=shared)) == {}


@pytest.mark.parametrize("is_guarded", [True, False])
def test_a_field_is_watched_on_a_page_that_shows_it_as_text(orders, is_guarded):
    orders.view, orders.bosses_fields = as_page, {"state"} if is_guarded else set()

    result = orders.run(with_fields(state={"write": ["boss"], "try": "Approved"}))

    assert findings(result) == ({} if is_guarded else {("order/field-state", "alice"): "leak"})


@pytest.mark.parametrize("is_guarded", [True, False])
def test_a_field_may_have_its_own_read(orders, is_guarded):
    orders.view, orders.bosses_fields = renamed, {"price"} if is_guarded else set()
    unchanged = {"role": "boss", "path": ONE, "select": "$.the_price"}

    result = orders.run(with_fields(price={"write": ["boss"], "try": 0, "unchanged": unchanged}))

    assert findings(result) == ({} if is_guarded else {("order/field-price", "alice"): "leak"})


def test_a_nested_field_is_not_proven_by_its_namesake(orders):
    orders.view = lambda order: {name: value for name, value in order.items() if name != "owner"}

    result = orders.run(with_fields(**{"owner.id": {"write": [], "try": 7}}))

    assert findings(result) == {("order/field-owner.id", role): "unproven" for role in WRITERS}


def test_a_nested_field_does_not_take_the_canary_of_its_namesake(orders):
    result = orders.run(with_fields(**{"gift.item": {"read": WRITERS}}))

    assert {check for check, _ in leaks(result)} == {"order/leak-scan", "private/order/gift.item"}


def test_a_value_that_is_stored_in_another_form_is_still_the_tried_one(orders):
    orders.defaults, orders.bosses_fields = {"price": 0}, set()
    orders.view = lambda order: order | {"price": f"{order['price']:.2f}"}

    result = orders.run(with_fields(price={"write": [], "try": 0}))

    assert findings(result) == {("order/field-price", role): "unproven" for role in WRITERS}


def test_the_scan_after_revoke_reports_only_those_who_lost_the_object(orders):
    orders.on(f"POST {AT}/unshare", lambda *_: orders.readers.discard("auditor") or 204)
    orders.on("GET /feed", lambda user, _: [each["item"] for each in orders.orders.values()] if user else 401)
    feed = {"id": "feed", "path": "/feed", "allow": [*READERS, "bob"]}

    result = orders.run(ORDER | {"revoke": UNSHARE}, access=[feed])

    assert {each for each in leaks(result) if each[0].startswith("private/")} == {
        ("private/order/item", "bob"),
        ("private/order/new-after-revoke", "auditor"),
    }


@pytest.mark.parametrize(
    ("member", "is_known"), [({"__typename": "TitleError"}, True), ({"__typename": "Draft"}, False), ({}, False)]
)
def test_the_error_member_of_a_union_has_made_nothing(orders, member, is_known):
    orders.server.on("POST /graphql", {"data": {"place": member}})
    query = 'mutation {place(item: "${canary.item}", note: "${canary.note}") {__typename ... on Order {id}}}'
    create = {"graphql": query, "capture": {"id": "$.data.place.id"}}

    result = orders.run(ORDER | {"create": create}, graphql=[{"path": "/graphql"}])

    assert result.status("order/create", "alice") == "FAIL"
    assert (("order/create/cleanup", "alice") not in findings(result)) == is_known


ELSEWHERE, LIMITED = "does not name what `create` made", {"read": ["boss"], "write": ["boss"]}
BAD = {
    "fixed-update": (changed("update", path="/orders/1"), "update", ELSEWHERE),
    "fixed-delete": (changed("delete", path="/orders/1"), "delete", ELSEWHERE),
    "fixed-revoke": (ORDER | {"revoke": UNSHARE | {"path": "/teams/1/leave"}}, "revoke", ELSEWHERE),
    "fixed-action": (ORDER | {"actions": [ORDER["delete"] | {"id": "a", "path": "/orders"}]}, "actions[0]", ELSEWHERE),
    "no-method": (ORDER | {"delete": {"path": ONE, "allow": ["boss"]}}, "delete", "only reads"),
    "posted-read": (changed("read", method="POST"), "read", "must be a read"),
    "unknown-owner": (ORDER | {"owner": "alic"}, "owner", "unknown role 'alic'"),
    "unknown-reader": (with_fields(note={"read": ["bos"]}), "fields.note.read", "unknown role 'bos'"),
    "number": (with_fields(price=LIMITED | {"try": 0}), "fields.price.read", "has no canary to look for; only a text"),
    "fill-would-be-the-update": (
        changed("update", body={"count": 5}) | {"fields": {"memo": {"read": WRITERS}}},
        "fields.memo.read",
        "has no canary",
    ),
}


@pytest.mark.parametrize(("resource", "key", "message"), BAD.values(), ids=BAD)
def test_a_mistake_is_named_at_its_key_before_anything_is_sent(orders, resource, key, message):
    result = orders.run(resource)

    [error] = result.stderr.splitlines()
    assert (f"resources[0].{key}: {message}" in error, orders.server.requests) == (True, []), error


def test_a_refusal_after_another_roles_leak_is_unproven(orders):
    def change(user, asked, key):
        if user in ("auditor", "bob"):
            return orders.orders[int(key)].update(asked.json) or 403
        return orders.change(user, asked, key)

    orders.on(f"PATCH {AT}", change)

    found = findings(orders.run(ORDER))

    assert (found["order/update", "auditor"], found.get(("order/update", "bob"))) == ("leak", "unproven")


@pytest.mark.parametrize("mark", [{"deleted": True}, {"state": "binned"}, {"deleted_at": "2030-01-01"}, {"tries": 2}])
def test_a_delete_that_only_puts_the_object_in_the_bin_is_a_leak(orders, mark):
    def cancel(user, asked, key):
        return orders.orders[int(key)].update(mark) or 204 if user == "bob" else orders.cancel(user, asked, key)

    orders.defaults |= {"deleted": False, "state": "open", "deleted_at": None, "tries": 1}
    orders.on(f"DELETE {AT}", cancel)

    result = orders.run(ORDER)

    assert (leaks(result), orders.is_clean) == (set() if "tries" in mark else {("order/delete", "bob")}, True)
