"""Made-up rows of a resource and of its leak scans, for the tests of the reports."""

from support.runs import row, store

from e2e_verification.evidence.records import AccessCell, ResourceCell, Scope, Sighting

ROLES = ["admin", "alice", "bob", "carol"]
UNREACHED = "not searched, since it may change something: GET /orders/7/cancel"


def sighting(route, role="bob", status="FAIL", name="order/note", meant="", **fields):
    code = "" if meant else "leak" if status == "FAIL" else "open-address"
    defaults = {"subject": route, "title": "the note of an order", "scenario": "order", "reason_code": code}
    return row(f"private/{name}", status, role, sighting=Sighting(route=route, meant=meant), **defaults | fields)


def part(action, status="PASS", role="alice", **fields):
    about = ResourceCell(resource="order", action=action)
    return row(f"order/{action}", status, role, scenario="order", resource=about, **fields)


def tried(action, allowed, refused):
    return [
        part(action, role=role, access=AccessCell(allowed=may, outcome="through" if may else "refused"))
        for roles, may in ((refused, False), (allowed, True))
        for role in roles
    ]


def scan(status="PASS", action="leak-scan", **fields):
    defaults = {
        "reason_code": "leak" if status == "FAIL" else "",
        "notes": ["9 addresses searched in 30 requests, 1 not searched", UNREACHED],
        "measurements": {"addresses_searched": 9, "addresses_not_searched": 1},
    }
    return part(action, status, **defaults | fields)


def leaky_run(path):
    rows = [
        part("create"),
        *tried("read", ["admin", "alice"], ["bob", "carol"]),
        scan("FAIL"),
        *tried("update", ["alice"], ["bob", "carol"]),
        *tried("write status", ["admin"], ["alice"]),
        scan(action="leak-scan-after-revoke"),
        sighting("GET /search"),
        sighting("GET /export"),
        sighting("GET /orders/{id}/log", "carol", "REVIEW", reason="it is refused the others"),
        sighting("GET /chooser", "carol", "PASS", "order/note-after-revoke", meant="editors link to anything"),
        part("cleanup"),
    ]
    return store(path, {"resources": rows}, scope=Scope(roles=ROLES), private_not_checked=["pier-sale"])
