"""Properties of the engine's pure decisions, over random workflows."""

from hypothesis import given, settings
from hypothesis import strategies as st

from e2e_verification.documents.models.workflow import Step
from e2e_verification.documents.risk import Risk
from e2e_verification.engine.decisions import (
    Shard,
    condition,
    gate,
    granted,
    in_run_order,
    outcome_of,
    run_status,
    with_needs,
)
from e2e_verification.evidence.verdicts import Status

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)
VERDICTS = st.sampled_from([Status.PASS, Status.REVIEW, Status.FAIL, Status.BLOCKED])


@st.composite
def workflows(draw):
    steps = []
    for number in range(draw(st.integers(1, 7))):
        needs = draw(st.lists(st.sampled_from([step.id for step in steps]), unique=True)) if steps else []
        steps.append(Step(id=f"s{number}", harness="h", needs=needs, when=draw(st.sampled_from(["success", "always"]))))
    return draw(st.permutations(steps))


@seeded
@given(workflows())
def test_every_step_comes_once_and_after_its_needs(steps):
    order = [step.id for step in in_run_order(steps)]

    assert sorted(order) == sorted(step.id for step in steps)
    assert all(order.index(need) < order.index(step.id) for step in steps for need in step.needs)


@seeded
@given(workflows(), st.data())
def test_a_step_runs_exactly_when_all_that_is_upstream_stands(steps, data):
    outcomes, ran = {}, set()
    for step in in_run_order(steps):
        halt = condition(step, outcomes)
        outcomes[step.id] = outcome_of(step, halt.status if halt else data.draw(VERDICTS), outcomes)
        ran |= set() if halt else {step.id}

    for step in steps:
        upstream = with_needs(steps, [step.id]) - {step.id}
        assert (step.id in ran) == (step.when == "always" or all(outcomes[name].status.stands for name in upstream))
    assert run_status([each.status for each in outcomes.values()], ended=True).stands == all(
        each.status.stands for each in outcomes.values()
    )


@seeded
@given(st.lists(st.sampled_from(Status)))
def test_a_run_that_has_not_ended_never_stands(statuses):
    assert run_status(statuses, ended=False) is (Status.FAIL if Status.FAIL in statuses else Status.BLOCKED)


@seeded
@given(st.sets(st.sampled_from(["fixtures", "mail", "other"])))
def test_each_class_needs_its_own_name(approved):
    step = Step(id="s", harness="h", risk="write", approval="fixtures", also={"external-send": "mail"})

    assert (gate(step, approved, None) is None) == ({"fixtures", "mail"} <= approved)
    assert (Risk.WRITE in granted(step, approved)) == ("fixtures" in approved)
    assert (Risk.EXTERNAL_SEND in granted(step, approved)) == ("mail" in approved)


@seeded
@given(st.integers(1, 9), st.integers(0, 60))
def test_shards_take_every_job_once_and_evenly(count, jobs):
    shares = [[place for place in range(jobs) if Shard(number, count).takes(place)] for number in range(1, count + 1)]

    assert sorted(place for share in shares for place in share) == list(range(jobs))
    assert max(map(len, shares)) - min(map(len, shares)) <= 1
