import pytest
from support.runs import cell, row, step, store

from e2e_verification.reports.diff import diff


@pytest.fixture
def compare(tmp_path):
    return lambda old, new, **run: diff(store(tmp_path / "old", old), store(tmp_path / "new", new, **run))


@pytest.mark.parametrize(
    ("old", "new", "group"),
    [
        ("PASS", "FAIL", "newly_failing"),
        ("REVIEW", "BLOCKED", "newly_failing"),
        ("BLOCKED", "FAIL", "newly_failing"),
        ("FAIL", "PASS", "fixed"),
        ("FAIL", "BLOCKED", "changed"),
        ("PASS", "REVIEW", "changed"),
    ],
)
def test_a_change_of_status_is_sorted(compare, old, new, group):
    steady = row("steady", "FAIL")
    result = compare({"api": [steady, row("a", old)]}, {"api": [steady, row("a", new)]})
    assert [(change.id, change.old, change.new) for change in getattr(result, group)] == [("a", old, new)]
    assert result.regressed is (group == "newly_failing")
    assert f"api: a as admin: {old} -> {new}" in result.text()


def test_a_failure_declared_known_is_not_fixed(compare):
    assert not compare({"api": [row("a", "FAIL")]}, {"api": [row("a", "REVIEW", known="SHOP-1")]}).fixed


def test_new_and_vanished_checks_are_listed(compare):
    result = compare({"api": [row("a"), row("b", "FAIL")]}, {"api": [row("a", role="clerk"), row("c", "FAIL")]})
    assert [change.id for change in result.added] == ["a", "c"]
    assert [change.id for change in result.vanished] == ["a", "b"]
    assert result.regressed


def test_renaming_a_step_changes_nothing(compare):
    assert compare({"api": [row("a", "FAIL")]}, {"probes": [row("a", "FAIL")]}).text().startswith("No difference")


def test_access_widened_in_the_profile_too_is_still_shown(compare):
    old, new = (cell("/a", "clerk", allowed=allowed, outcome=how) for allowed, how in [(0, "refused"), (1, "through")])
    result = compare({"access": [old]}, {"access": [new]})
    assert [(change.old, change.new) for change in result.access] == [("refused", "allowed")]
    assert not result.regressed


def test_a_step_that_no_longer_runs_is_a_regression(compare):
    failing = {"api": [row("a", "FAIL")]}
    assert compare(failing | {"mail": [row("b")]}, failing, results=[step("mail", status="BLOCKED")]).regressed


def test_new_residue_is_a_regression(compare):
    failing = {"api": [row("a", "FAIL")]}
    assert compare(failing, failing, residue=[{"step": "api", "check": "a", "status": "FAIL", "reason": ""}]).regressed


def test_scores_are_compared(compare):
    old, new = ({"eval": [row("case", measurements={"score": score})]} for score in (70, 85))
    assert "eval: case as admin: 70 -> 85" in compare(old, new).text()


def test_a_step_that_ran_at_last_is_fixed_and_has_not_vanished(tmp_path):
    gated = store(tmp_path / "gated", {}, results=[step("mail", status="BLOCKED")])
    sent = store(tmp_path / "sent", {"mail": [row("b")]})
    forward, back = diff(gated, sent), diff(sent, gated)
    assert ([str(each) for each in forward.fixed], forward.vanished) == (["mail: step mail: BLOCKED -> PASS"], [])
    assert ([str(each) for each in back.newly_failing], back.added) == (["mail: step mail: PASS -> BLOCKED"], [])


@pytest.mark.parametrize("status", ["FAIL", "REVIEW"])
@pytest.mark.parametrize(
    ("before", "regressed"), [("error", True), ("refused", True), (None, True), ("through", False)]
)
def test_a_cell_that_turns_into_a_leak_is_a_regression_whatever_its_status(compare, before, regressed, status):
    steady, leak = row("steady", "FAIL"), cell("/a", "clerk", allowed=False, outcome="through")
    leak = row(leak.id, status, "clerk", access=leak.access, known="SHOP-1" if status == "REVIEW" else "")
    old = [cell("/a", "clerk", allowed=False, outcome=before)] if before else []
    result = compare({"access": [steady, *old]}, {"access": [steady, leak]})
    assert (result.regressed, "New leaks (1)" in result.text()) == (regressed, regressed)
