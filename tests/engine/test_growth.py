"""The work of a run grows with its size and no faster. These tests count the work, and time nothing."""

from collections import Counter

import pytest

from e2e_verification.documents import values
from e2e_verification.engine import known
from e2e_verification.evidence import directory
from e2e_verification.evidence.reader import read_run
from e2e_verification.evidence.records import CheckRecord, RunRecord, StepResult
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.evidence.verdicts import Status

MANY = 40
ITEMS = {"id": "item-${n}", "role": "anonymous", "path": "/items/${n}", "for_each": [{"n": n} for n in range(MANY)]}


@pytest.fixture
def calls(monkeypatch):
    """A function that has the calls of a function counted, by the type of their first argument."""

    def count(module, name):
        counts, function = Counter(), getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args: counts.update([type(args[0])]) or function(*args))
        return counts

    return count


def run(cli, server, steps, **profile):
    settings = {"defaults": {"api_base": server.url}, "roles": [{"name": "anonymous"}], "api_probes": [ITEMS]}
    cli.write("profile.yaml", {"version": 1, "name": "many", **settings, **profile})
    cli.write("workflow.yaml", {"version": 1, "name": "many", "profile": "profile.yaml", "steps": steps})
    return cli("run", "--run-dir", "run")


def test_a_step_is_not_redacted_again_after_each_later_step(cli, server, calls):
    server.on("GET /items/.*", 200)
    serialized = calls(directory, "serialize")

    steps = [{"id": f"s{n}", "harness": "api-probes", "args": {"only": [f"item-{n}"]}} for n in range(MANY)]
    result = run(cli, server, steps)

    assert (list(result.steps.values()), len(server.requests)) == (["PASS"] * MANY, MANY)
    assert MANY <= serialized[StepResult] <= 4 * MANY


def test_a_failure_is_not_compared_with_every_known_one_nor_with_every_other_entry(cli, server, calls):
    server.on("GET /items/.*", 500)
    compared, searched = calls(known, "_names"), calls(values, "names_in")

    entries = [{"check": f"item-{n}", "reason": f"bug {n}"} for n in range(MANY)]
    result = run(cli, server, [{"id": "all", "harness": "api-probes"}], known=entries)

    assert [row["known"] for row in result.rows] == [each["reason"] for each in entries]
    assert MANY <= compared.total() <= 4 * MANY
    assert MANY <= searched.total() < MANY * MANY


def test_an_earlier_step_is_masked_again_once_a_secret_is_known(tmp_path):
    failed = {"status": Status.FAIL, "functional_status": Status.FAIL}
    step = StepResult(step_id="a", harness="h", recommended_next_steps=["it said Zq81kd0Pq7"], **failed)
    record = RunRecord(run_id="run", workflow="w", status=Status.FAIL, steps={"a": step})

    with directory.RunDirectory.create(tmp_path, Redactor()) as written:
        written.write_progress(record)
        assert read_run(tmp_path).run.steps["a"].recommended_next_steps == step.recommended_next_steps
        written.redactor.add_secret("Zq81kd0Pq7")
        written.write_progress(record)

    assert read_run(tmp_path).run.steps["a"].recommended_next_steps == ["it said [REDACTED]"]


def test_the_empty_list_that_rows_share_cannot_be_changed():
    with pytest.raises(TypeError, match="assign a new one"):
        CheckRecord.of("a", Status.PASS).notes.append("a note")
