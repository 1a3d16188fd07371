"""Every reason has a code that programs can rely on."""

import re

from support.cli import ROOT

from e2e_verification.evidence.verdicts import ReasonCode

CHECKS = """
access:
  - {id: open, path: /open, allow: [boss]}
  - {id: shut, path: /shut, allow: [clerk]}
api_probes:
  - {id: fine, role: boss, path: /open}
  - {id: wrong, role: boss, path: /open, expect: {json: {$.text: "{0} {name}"}}}
  - {id: unset, role: boss, path: "/${env:NOT_SET_ANYWHERE}"}
"""


def test_the_manual_lists_every_code():
    page = (ROOT / "docs/reference/reason-codes.md").read_text("utf-8")

    assert re.findall(r"^## ([a-z-]+)$", page, re.MULTILINE) == sorted(ReasonCode)


def test_a_row_has_a_code_beside_its_sentence_and_braces_stay_text(app):
    app.server.on("GET /api/open", {"text": "{cause} {"})
    app.server.on("GET /api/shut", 403)

    result = app.api(CHECKS)

    assert {(row["id"], row["role"]): row["reason_code"] for row in result.rows if row["role"] != "anonymous"} == {
        ("open", "boss"): "",
        ("open", "clerk"): "leak",
        ("shut", "clerk"): "locked-out",
        ("shut", "boss"): "control-failed",
        ("fine", "boss"): "",
        ("wrong", "boss"): "expectation-failed",
        ("unset", "boss"): "missing-value",
    }
    assert result.row("wrong")["reason"] == 'expected $.text equals "{0} {name}", observed $.text: "{cause} {"'


def test_a_step_that_waits_has_a_code(app):
    app.profile("api_probes: [{id: export, role: boss, path: /export, risk: download}]")
    app.workflow({"id": "exports", "harness": "api-probes", "risk": "download", "approval": "exports"})

    assert app.run().run["steps"]["exports"]["metadata"]["reason_code"] == "needs-approval"
