import pytest
from support.cli import ROOT


@pytest.fixture
def agent_task(cli):
    """`agent-task` for a stage of the example plan whose model is bound."""

    def run(*args, stage="first-ux-review"):
        plan = ["--model-plan", ROOT / "examples/model-plan.example.json", "--provider", "custom", "--stage", stage]
        return cli("agent-task", *plan, *args, env={"E2E_CUSTOM_IMPLEMENTER_MODEL": "sample-model"})

    return run
