import pytest
from support.examples import Example

pytestmark = pytest.mark.slow

MODEL_TURNS = {"vending": 4, "e-commerce": 5, "grocery": 6}
EXAMPLES = {name: Example(name) for name in MODEL_TURNS}


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_healthy_business_passes_and_is_left_as_it_was(cli, name):
    with EXAMPLES[name].started() as business:
        before = business.get("/state")
        result = business.run(cli)
        after = business.get("/state")

    assert {row["status"] for row in result.rows} == {"PASS"}, result.output
    assert (result.run["status"], result.run["residue"]) == ("PASS", [])
    assert result.rows[-1]["id"].endswith("/cleanup")
    assert after == before

    cli("report", "--run-dir", result.run_dir, "--format", "markdown", "--output", "report.md")
    report = (cli.folder / "report.md").read_text("utf-8")
    assert f"model_turns: {MODEL_TURNS[name]} |" in report
    for row in result.rows:
        [line] = [line for line in report.replace("\\", "").splitlines() if f"| {row['id']}<br>" in line]
        assert all(assertion in line for assertion in row["expected"].splitlines())
        assert line.endswith((" ms |", " s |"))


@pytest.mark.parametrize(("name", "fault"), [(name, fault) for name in EXAMPLES for fault in EXAMPLES[name].faults])
def test_each_fault_fails_first_at_the_check_that_names_it_and_the_business_is_reset(cli, name, fault):
    with EXAMPLES[name].started(fault) as business:
        before = business.get("/state")
        result = business.run(cli)
        after = business.get("/state")

    failed = [row["id"] for row in result.rows if row["status"] == "FAIL"]
    assert (result.exit_code, failed[:1]) == (2, [EXAMPLES[name].faults[fault]]), result.output
    assert result.run["residue"] == []
    assert after == before
