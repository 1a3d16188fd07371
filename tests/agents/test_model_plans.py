import json

import jsonschema
import pytest
import yaml
from support.cli import ROOT

EXAMPLE = ROOT / "examples/model-plan.example.json"
MODELS = {f"E2E_CODEX_{slot}_MODEL": f"{slot.lower()}-1" for slot in ("ADJUDICATOR", "IMPLEMENTER", "COLLECTOR")}


def test_a_provider_binds_each_stage_to_its_slots_model(cli):
    plan = cli("model-plan", "--model-plan", EXAMPLE, "--provider", "codex", "--json", env=MODELS).json

    assert (plan["ready"], plan["unresolvedSlots"]) == (True, [])
    assert plan["availableProviders"] == ["claude", "codex", "custom"]
    assert plan["stages"][0]["requirements"]["reasoning"] == "maximum"
    assert plan["stages"][0]["binding"] == {
        "provider": "codex",
        "model": "adjudicator-1",
        "modelEnv": "E2E_CODEX_ADJUDICATOR_MODEL",
        "resolved": True,
    }


@pytest.mark.parametrize(("args", "unresolved"), [([], 0), (["--provider", "claude"], 3)])
def test_without_a_provider_or_its_variables_the_plan_is_valid_and_not_ready(cli, args, unresolved):
    result = cli("model-plan", "--model-plan", EXAMPLE, "--json", *args, env=MODELS)

    assert (result.exit_code, result.json["ready"], len(result.json["unresolvedSlots"])) == (0, False, unresolved)


def test_plan_shows_the_model_plan_only_when_asked(cli):
    plan = ["plan", "--workflow", ROOT / "workflows/read-only.json", "--json"]

    assert "modelPlan" not in cli(*plan).json
    assert cli(*plan, "--model-plan", EXAMPLE, "--provider", "codex", env=MODELS).json["modelPlan"]["ready"]


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["--model-plan", EXAMPLE, "--provider", "claud"], "claude, codex, custom"),
        (["--provider", "codex"], "--model-plan"),
    ],
)
def test_a_run_with_a_provider_that_cannot_be_found_does_not_start(cli, args, said):
    result = cli("run", "--workflow", ROOT / "workflows/read-only.json", "--run-dir", "run", *args)

    assert (result.exit_code, result.run_dir.exists()) == (2, False)
    assert said in result.stderr


def test_every_error_is_listed_at_once_with_its_line(cli):
    cli.write(
        "plan.yaml",
        """\
        version: 1
        name: broken
        slots:
          - {id: big, purpose: p, reasoning: huge, capabilities: [code], max_share_percent: 0}
          - {id: big, purpose: p, reasoning: high, capabilities: [code], max_share_percent: 5}
        providers:
          local: {bigg: {model: m, model_env: M}}
        stages:
          - {id: Look, tasks: [t], execution: agent, agent: a, model_slot: small}
          - {id: collect, tasks: [t], execution: harness, model_slot: big}
        escalation_rules: [{from_slot: big, to_slot: bigger, when: w}]
        """,
    )

    result = cli("model-plan", "--model-plan", "plan.yaml")

    assert result.exit_code == 2
    for expected in (
        ":4: slots[0].reasoning",
        ":4: slots[0].max_share_percent",
        ":5: slots[1].id: slots[0] has this id too",
        ":7: providers.local: binds no model to big",
        "did you mean 'big'",
        "exactly one of model and model_env",
        ":9: stages[0].id",
        ":9: stages[0].model_slot: no slot is called 'small'",
        "needs `harnesses`",
        ":10: stages[1].model_slot: a harness uses no model",
        ":11: escalation_rules[0].to_slot",
    ):
        assert expected in result.stderr


@pytest.mark.parametrize(
    ("schema", "files"), [("model-plan-v1", "examples/model-plan.*"), ("agent-v1", "agents/*.yaml")]
)
def test_the_shipped_files_fit_their_schema(schema, files):
    validator = jsonschema.Draft202012Validator(json.loads((ROOT / f"schemas/{schema}.schema.json").read_text("utf-8")))
    documents = [yaml.safe_load(path.read_text("utf-8")) for path in ROOT.glob(files)]

    assert documents
    assert all(validator.is_valid(each) and not validator.is_valid({**each, "version": 2}) for each in documents)
