"""The commands for coding agents. None of them calls a model."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option, Typer

from e2e_verification.cli import options as flags
from e2e_verification.cli.options import options_of
from e2e_verification.cli.output import emit, plain_errors

skills = Typer(help="Install the shipped skills, or lint anyone's.", no_args_is_help=True, rich_markup_mode=None)


class Agent(StrEnum):
    CLAUDE = "claude"
    CODEX = "codex"


def model_plan(
    context: Context,
    model_plan: flags.ModelPlan,
    provider: flags.Provider = "",
    env_files: flags.EnvFiles = None,
    as_json: flags.AsJson = False,
) -> None:
    """Show which model each stage of a model plan would use."""
    from e2e_verification.reports.wording import visible

    with plain_errors(as_json):
        resolved = options_of(context).resolved_models()
        emit(as_json, resolved.document(), visible(resolved.text()))


def agent_task(
    context: Context,
    model_plan: flags.ModelPlan,
    provider: flags.Provider,
    stage: Annotated[str, Option(metavar="ID", help="The stage of the model plan.")],
    run_dir: Annotated[Path | None, Option(metavar="DIR", help="Pack this run's evidence and scope.")] = None,
    workflow_file: Annotated[str, Option("--workflow", metavar="FILE", help="Take the scope from this workflow.")] = "",
    output: Annotated[Path | None, Option(metavar="FILE", help="Write the packet here instead of printing it.")] = None,
    environment: flags.Env = "",
    env_files: flags.EnvFiles = None,
    target_mode: flags.Mode = "",
    host_alias: flags.HostAlias = "",
    api_base: flags.ApiBase = "",
    web_base: flags.WebBase = "",
    adapters: flags.Adapters = None,
    commands: flags.Commands = None,
    as_json: flags.AsJson = False,
) -> None:
    """Pack a stage's role, skills, evidence and scope for an agent. It grants nothing."""
    from e2e_verification.app.agent_task import make_agent_task

    with plain_errors(as_json):
        packet = make_agent_task(options_of(context), stage, output)
        if output:
            emit(as_json, {"agentTaskPath": output.absolute()}, f"Packet: {output}")
        else:
            emit(True, packet, "")


@skills.command()
def lint(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="A skill's folder, or a folder of skills.")],
    min_score: Annotated[int | None, Option(min=0, max=100, metavar="N", help="For each score; by default 70.")] = None,
    as_json: flags.AsJson = False,
) -> None:
    """Check skills' format, links and secrets, and score them. Exits with 2 if one fails."""
    from e2e_verification.agents import skill_lint
    from e2e_verification.reports.wording import one_line

    with plain_errors(as_json):
        threshold = skill_lint.DEFAULT_MIN_SCORE if min_score is None else min_score
        linted = skill_lint.lint(paths, threshold)
        failed = any(skill.objections for skill in linted)
        document = {"status": "FAIL" if failed else "PASS", "minScore": threshold}
        text = "\n".join(one_line(line, 1000) for skill in linted for line in skill.lines())
        emit(as_json, {**document, "skills": [skill.document() for skill in linted]}, text)
        raise Exit(2 if failed else 0)


@skills.command()
def install(
    agent: Annotated[Agent, Option("--for", help="The coding agent that will read them.")],
    names: Annotated[list[str] | None, Argument(metavar="[SKILL]...", help="By default all of them.")] = None,
    project: Annotated[Path, Option("--dir", metavar="DIR", help="The project, or your home folder.")] = Path(),
    force: Annotated[bool, Option("--force", help="Replace files that differ from the shipped ones.")] = False,
    as_json: flags.AsJson = False,
) -> None:
    """Copy the shipped skills and roles to where the agent looks for them."""
    from e2e_verification.agents.installing import SKILL_FOLDERS
    from e2e_verification.app.assets import install_skills

    with plain_errors(as_json):
        chosen, files = install_skills(agent, project, names or [], force=force)
        folder = project / SKILL_FOLDERS[agent]
        document = {"skillsPath": folder.absolute(), "skills": chosen, **vars(files)}
        counts = f"{len(files.written)} files written, {len(files.unchanged)} already there"
        emit(as_json, document, f"Skills in {folder}: {', '.join(chosen)}\n{counts}")
