"""The skills are instructions for a model, which will type what they say: every fragment and command must be valid."""

import shlex
import tomllib

import pytest
import skills_ref
import typer
import yaml
from markdown_it import MarkdownIt
from support.cli import ROOT

from e2e_verification.agents.packet import load_role
from e2e_verification.cli.commands import build_app

SKILLS = sorted(path.parent for path in ROOT.glob("skills/*/SKILL.md"))
NAMES = [skill.name for skill in SKILLS]
REFERENCE = ROOT / "skills/profile-reference.md"
COMMANDS = typer.main.get_command(build_app()).commands
each_skill = pytest.mark.parametrize("skill", SKILLS, ids=NAMES)


def blocks(path, language):
    tokens = MarkdownIt().parse(path.read_text("utf-8"))
    return [token.content for token in tokens if token.type == "fence" and token.info == language]


def commands_in(path):
    return [shlex.split(line) for block in blocks(path, "sh") for line in block.splitlines()]


def test_there_are_eight_and_they_lint_without_a_deduction(cli):
    result = cli("skills", "lint", ROOT / "skills", "--min-score", "100", "--json")

    assert result.exit_code == 0, result.output
    assert len(result.json["skills"]) == 8


@each_skill
def test_the_formats_own_validator_accepts_it(skill):
    assert skills_ref.validate(skill) == []
    interface = yaml.safe_load((skill / "agents/openai.yaml").read_text("utf-8"))["interface"]
    assert set(interface) == {"display_name", "short_description", "default_prompt"}
    assert f"${skill.name} " in interface["default_prompt"]


def test_a_skill_that_is_installed_alone_has_the_shared_reference_if_it_names_it(cli):
    cli("skills", "install", "--for", "claude", "verify-exports", "closeout-evidence")

    installed = cli.folder / ".claude/skills"
    assert list(installed.glob("*/references/*")) == [installed / "verify-exports/references/profile.md"]
    assert (installed / "verify-exports/references/profile.md").read_bytes() == REFERENCE.read_bytes()
    assert cli("skills", "lint", installed, "--min-score", "100").exit_code == 0


@each_skill
def test_each_command_parses_and_none_approves(skill):
    commands = [words for path in (*skill.rglob("*.md"), REFERENCE) for words in commands_in(path)]
    assert commands
    for program, name, *args in commands:
        assert program == "e2e-verify"
        COMMANDS[name].make_context(name, args.copy())
        assert not {"--approve", "--resolve", "--rerun"} & set(args)


@each_skill
def test_its_fragments_make_a_valid_profile_whose_checks_its_workflow_runs(skill, cli):
    profile, _, whole_workflow = map(yaml.safe_load, blocks(REFERENCE, "yaml"))
    profile["access"] = [{"id": "staff-list", "path": "/staff", "allow": ["manager"]}] * (
        skill.name == "closeout-evidence"
    )
    workflow = None
    for fragment in map(yaml.safe_load, blocks(skill / "SKILL.md", "yaml")):
        if "steps" in fragment:
            workflow = fragment
        else:
            profile |= {key: profile.get(key, []) + new if type(new) is list else new for key, new in fragment.items()}
    cli.write("profile.yaml", profile)
    cli.write("workflow.yaml", workflow or whole_workflow)

    result = cli("plan", "--workflow", "workflow.yaml", "--json")

    assert result.exit_code == 0, result.output
    assert (result.json["warnings"], result.json["notRun"], result.json["lowerings"]) == ([], [], [])


def test_the_references_fragments_are_valid(cli):
    profile, probes, workflow = blocks(REFERENCE, "yaml")
    audit_page = ROOT / "skills/verify-error-ux/references/ui-audit.md"
    audit, audit_workflow = blocks(audit_page, "yaml")
    cli.write("profile.yaml", profile + probes)
    cli.write("ui-audit.yaml", audit)
    cli.write("fixtures/invoices-error.json", *blocks(audit_page, "json"))

    for written in (workflow, audit_workflow):
        result = cli("validate", "--workflow", cli.write("workflow.yaml", written))
        assert result.exit_code == 0, result.output


def test_the_documents_in_the_manual_are_valid(cli):
    model_plan, workflow, judge = map(yaml.safe_load, blocks(ROOT / "docs/agents.md", "yaml"))
    workflow["steps"][0]["args"] |= judge
    workflow["steps"][0]["also"] = {"external-send": "judge"}
    cli.write("skills/sum-invoices/SKILL.md", "")

    result = cli("plan", "--workflow", cli.write("w.yaml", workflow), "--model-plan", cli.write("m.yaml", model_plan))

    assert result.exit_code == 0, result.output


def test_five_roles_name_shipped_skills_and_workflows():
    roles = {path.stem: load_role(ROOT, path.stem) for path in ROOT.glob("agents/*.yaml")}

    assert len(roles) == 5
    assert sorted(roles["verification-lead"].skills) == NAMES
    for role in roles.values():
        assert set(role.skills) <= set(NAMES)
        assert all((ROOT / workflow).is_file() for workflow in role.default_workflows)


def test_install_for_claude_puts_skills_and_roles_where_it_looks(cli):
    result = cli("skills", "install", "--for", "claude", "--json")

    assert result.json["skills"] == NAMES
    assert cli("skills", "lint", ".claude/skills").exit_code == 0
    front = (cli.folder / ".claude/agents/ux-reviewer.md").read_text("utf-8").split("---")[1]
    assert yaml.safe_load(front)["name"] == "ux-reviewer"


def test_install_for_codex_takes_a_choice_of_skills_and_the_roles_that_they_serve(cli):
    cli("skills", "install", "--for", "codex", "closeout-evidence")

    assert [path.name for path in (cli.folder / ".agents/skills").iterdir()] == ["closeout-evidence"]
    [role] = (cli.folder / ".codex/agents").iterdir()
    assert "closeout-evidence" in tomllib.loads(role.read_text("utf-8"))["developer_instructions"]


def test_install_replaces_an_edited_file_only_when_forced(cli):
    cli("skills", "install", "--for", "claude")
    assert cli("skills", "install", "--for", "claude", "--json").json["written"] == []
    edited = cli.write(".claude/skills/verify-exports/SKILL.md", "my own notes")

    refused = cli("skills", "install", "--for", "claude")

    assert (refused.exit_code, edited.read_text()) == (2, "my own notes")
    assert "--force" in refused.stderr
    assert cli("skills", "install", "--for", "claude", "--force", "--json").json["written"]
    assert edited.read_text().startswith("---")


@pytest.mark.parametrize(
    ("args", "said"), [(["verify-export"], "'verify-exports'?"), (["--dir", "no"], "no such folder")]
)
def test_install_refuses_what_is_not_there(cli, args, said):
    result = cli("skills", "install", "--for", "claude", *args)

    assert (result.exit_code, list(cli.folder.iterdir())) == (2, [])
    assert said in result.stderr
