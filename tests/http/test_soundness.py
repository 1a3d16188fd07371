"""A run is PASS only if the application's true grants equal the profile's. `make soundness` tries 5,000 of them."""

import itertools

import pytest

from benchmarks.soundness.cases import draw
from benchmarks.soundness.trial import COMPLETE, FALSE_PASS, try_case
from e2e_verification.checks.access import writing
from e2e_verification.checks.access.changes import ChangeWatch, Look
from e2e_verification.checks.access.read_refusal import RefusedRead
from e2e_verification.checks.cleanup.ownership import Marks, Ownership
from e2e_verification.checks.scenario import mutating
from e2e_verification.drivers.auth.session import Liveness, UsedSession
from e2e_verification.engine import step


@pytest.mark.parametrize("seed", range(1, 41))
def test_a_generated_application_gets_no_false_pass_and_no_damage(seed):
    case = draw(seed)
    trial = try_case(case)

    assert not trial.failed, trial.story
    if case.approved and not (case.faults or case.lacks):
        assert trial.tally[f"{COMPLETE}: PASS"], trial.story


def giving(value):
    async def stand_in(*_):
        return value

    return stand_in


async def trust_any_whoami(used, confirm=UsedSession.confirm):
    return Liveness.DEAD if await confirm(used) is Liveness.DEAD else Liveness.ALIVE


def dies(case, whoami):
    return any(role.session == "dies" and role.lifetime and role.whoami == whoami for role in case.roles)


def has(case, test):
    return any(map(test, case.rows))


# For each control: how it is switched off, and the applications that only it sees through.
CONTROLS = {
    "the session is alive": ((UsedSession, "confirm", giving(Liveness.ALIVE)), lambda case: dies(case, "sound")),
    "strangers fail whoami": ((UsedSession, "confirm", trust_any_whoami), lambda case: dies(case, "public")),
    "an allowed role got through at the same request": (
        (RefusedRead, "_allowed_role", giving(None)),
        lambda case: has(case, lambda row: row.mistyped == "var" and not row.writes),
    ),
    "nothing changed": (
        (ChangeWatch, "look", giving(Look())),
        lambda case: has(case, lambda row: row.despite and row.kind == "edit"),
    ),
    "the write was a good request": (
        (mutating, "prove_refused_writes", lambda *_: None),
        lambda case: case.faults[0].endswith("(csrf)") and not case.own_writes,
    ),
    "the write's address is real": (
        (writing, "_prove_real", giving(None)),
        lambda case: has(case, lambda row: row.mistyped == "var" and row.writes),
    ),
    "a leak stands through retries": ((step, "_leaked", lambda _: False), lambda case: has(case, lambda row: row.once)),
}


# The search for a false PASS starts where it last ended, since each application costs a run.
FIRST_SEEDS = {
    "the session is alive": 3522,
    "strangers fail whoami": 1227,
    "the write was a good request": 3413,
    "the write's address is real": 1340,
}


def suspects(fits, first_seed=0):
    """Small applications with one fault, which is within no stated limit."""
    drawn = map(draw, range(first_seed, 50_000))
    cases = (case for case in drawn if len(case.faults) == 1 and len(case.rows) <= 2 and fits(case))
    return itertools.islice((each for each in cases if not any(each.limit(*cell) for cell in each.wrong_cells())), 25)


@pytest.mark.parametrize("control", CONTROLS)
def test_without_a_control_a_false_pass_is_found(control, monkeypatch):
    switch, fits = CONTROLS[control]
    with monkeypatch.context() as patch:
        patch.setattr(*switch)
        cases = suspects(fits, FIRST_SEEDS.get(control, 0))
        found = next((case for case in cases if try_case(case).tally[FALSE_PASS]), None)

    assert found
    assert not try_case(found).failed


def test_without_the_control_of_ownership_a_foreign_object_is_touched(monkeypatch):
    case = next(suspects(lambda case: case.captures_foreign_id and case.approved and not case.find))
    assert not try_case(case).failed

    monkeypatch.setattr(Marks, "owner_of", lambda *_: Ownership.OURS)
    assert try_case(case).tally["foreign objects touched"]
