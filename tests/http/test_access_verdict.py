"""The table that decides a cell of the access matrix."""

from itertools import product

import pytest

from e2e_verification.checks.access.verdict import CellFacts, Refusal, RefusalKind, decide

PROOF = {"has_proof": True}
SEEN = {"has_proof": True, "proof_seen": True}
REFUSED = {"refusal": Refusal(RefusalKind.STATED, "status 403")}


@pytest.mark.parametrize(
    ("allowed", "status", "more", "verdict"),
    [
        (True, 200, {}, ("PASS", "through", None)),
        (True, 200, SEEN, ("PASS", "through", None)),
        (True, 200, PROOF, ("FAIL", "refused", "locked-out")),
        (True, 403, REFUSED, ("FAIL", "refused", "locked-out")),
        (True, 418, {}, ("FAIL", "unknown", "locked-out")),
        (False, 200, {}, ("FAIL", "through", "leak")),
        (False, 403, REFUSED | SEEN, ("FAIL", "through", "leak")),
        (False, 503, SEEN, ("FAIL", "through", "leak")),
        (False, 403, REFUSED, ("PASS", "refused", None)),
        (False, 200, PROOF, ("PASS", "refused", None)),
        (False, 418, {}, ("BLOCKED", "unknown", "unclear-answer")),
        (False, 429, {}, ("BLOCKED", "unknown", "target-busy")),
        (False, 500, {}, ("FAIL", "error", "server-error")),
    ],
)
def test_each_line(allowed, status, more, verdict):
    decided = decide(CellFacts(allowed, status, **more))

    assert (decided.status, decided.outcome, decided.reason and decided.reason.code) == verdict


def test_no_refusal_passes_with_the_proof_in_sight_or_after_a_server_error_that_denied_does_not_name():
    facts = product(range(100, 600), (None, *(Refusal(kind, "") for kind in RefusalKind)), (False, True), (False, True))
    passing = [cell for each in facts if decide(cell := CellFacts(False, *each)).status == "PASS"]

    assert passing
    assert [cell for cell in passing if cell.proof_seen] == []
    assert {cell.refusal.kind for cell in passing if cell.status >= 500} == {RefusalKind.STATED}
