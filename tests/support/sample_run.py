"""A made-up run of a sample shop with something of everything in it, for the tests of the reports."""

from PIL import Image, ImageDraw
from support.runs import STARTED, cell, row, step, store

from e2e_verification.evidence.journal.events import Event
from e2e_verification.evidence.records import Approval, Artifact, Residue, Scope

ROLES = ["admin", "manager", "clerk", "customer", "anonymous"]
SURFACES = {"/api/products": 5, "/api/orders": 3, "/api/orders/7": 3, "/api/reports/sales": 2, "/api/admin/users": 1}
CLEANUP = "e2e-verify cleanup --run-dir runs/sample --approve fixture-write"
RESUME = "e2e-verify resume --run-dir runs/sample --approve send-mail"
MARKER = "e2ev0sample0marker01"


def sample_run(path):
    steps = {"access": _access(), "api": _api(), "pages": _pages(path), "writes": _writes(path)}
    gated = step(
        "mail", status="BLOCKED", functional_status="BLOCKED", metadata={"reason": "needs --approve send-mail"}
    )
    residue = Residue(
        step="writes",
        check="coupon/create",
        role="admin",
        subject="POST /api/coupons",
        marker=MARKER,
        status="FAIL",
        reason="it is still there after its removal",
        command=CLEANUP,
    )
    return store(
        path,
        steps,
        results=[gated],
        profile="shop.yaml",
        targets=["https://shop.example.test"],
        source_revision="4f2a9c1",
        scope=Scope(roles=ROLES),
        approvals=[Approval(name="fixture-write", at=STARTED, user="ci", approved_by="CHG-1042")],
        residue=[residue],
        warnings=["The password of the role clerk is too short to be masked by value."],
        not_run=["customer-export"],
        uncovered_operations=["DELETE /api/products/{id}"],
        next_commands=[RESUME],
    )


def _access():
    rows = []
    for line, (surface, allowed) in enumerate(SURFACES.items(), start=31):
        for rank, role in enumerate(ROLES):
            outcome = "through" if rank < allowed else "refused"
            fields = {"expected": "gets through" if rank < allowed else "is refused", "observed": "200"}
            if role == "manager":
                outcome, fields = "unknown", {"reason": "the login of manager failed: 401"}
            elif (surface, role) == ("/api/admin/users", "clerk"):
                outcome = "through"
                fields["reason"] = "clerk got through, and only admin may"
                fields["curl"] = f'curl -H "Authorization: Bearer $E2E_TOKEN" https://shop.example.test{surface}'
            fields |= {"source": f"shop.yaml:{line}", "elapsed_ms": 9 + line % 7 + rank}
            rows.append(cell(surface, role, allowed=rank < allowed, outcome=outcome, **fields))
    return rows


def _api():
    wrong = {"reason": "$.total is 59.97, not 59.98", "expected": "status: 200\n$.total: 59.98"}
    return [
        row(
            "health",
            role="anonymous",
            expected="status: 200\n$.ok: true",
            elapsed_ms=4,
            measurements={"model_turns": 3},
        ),
        row(
            "order-total", "FAIL", observed="status: 200\n$.total: 59.97", source="shop.yaml:48", elapsed_ms=21, **wrong
        ),
    ]


def _pages(path):
    rows = []
    for state, role, name, width in [("data", "admin", "laptop", 1366), ("error", "clerk", "phone", 390)]:
        shot = f"steps/pages/artifacts/orders-{state}.png"
        (path / shot).parent.mkdir(parents=True, exist_ok=True)
        picture = Image.new("RGB", (width, 768), "white")
        for top in range(40, 700, 70):
            ImageDraw.Draw(picture).rectangle((30, top, width - 30, top + 40), fill="#dde3ea")
        picture.save(path / shot)
        about = {"state": state, "role": role, "page": "orders", "viewport": {"name": name, "width": width}}
        artifacts = [Artifact(kind="screenshot", path=shot, redacted=False, **about)]
        status, usability = ("PASS", []) if state == "data" else ("REVIEW", ["the page overflows sideways"])
        fields = {"usability_status": status, "usability": usability, "artifacts": artifacts, "elapsed_ms": 640}
        rows.append(row(f"orders-{state}", status, role, subject="open /orders", **fields))
    return rows


def _writes(path):
    rows, events = [], []
    for scenario, ending, status, reason in [
        ("order", "clean", "PASS", ""),
        ("coupon", "residue", "FAIL", "it is still there after its removal"),
    ]:
        create, read, subject = f"{scenario}/create", f"{scenario}/read", f"/api/{scenario}s"
        rows += [
            row(create, scenario=scenario, subject=f"POST {subject}", risk="write", elapsed_ms=35),
            row(read, scenario=scenario, subject=f"GET {subject}/12", elapsed_ms=8),
            row(f"{create}/cleanup", status, scenario=scenario, subject=f"DELETE {subject}/12", reason=reason),
        ]
        story = [
            {"kind": "started", "marker": MARKER},
            {"kind": "intent", "check": create, "role": "admin", "subject": f"POST {subject}", "leaves": True},
            {"kind": "outcome", "check": create, "effect": "done"},
            {"kind": "persisted", "check": create},
            {"kind": "verdict", "check": create, "status": "PASS"},
            {"kind": "verdict", "check": read, "status": "PASS"},
            {"kind": "cleanup"},
            {"kind": "remove", "check": create, "subject": f"DELETE {subject}/${{id}}"},
            {"kind": "removed", "check": create},
            {"kind": ending, "check": create, "status": status, "reason": reason},
            {"kind": "finished"},
        ]
        events += [
            Event(step="writes", scenario=f"{scenario}@admin", at=1.9e9 + n / 80, **each)
            for n, each in enumerate(story)
        ]
    (path / "journal.jsonl").write_text("".join(event.model_dump_json() + "\n" for event in events))
    return rows
