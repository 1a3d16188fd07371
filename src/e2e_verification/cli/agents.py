"""The commands for coding agents. None of them calls a model."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from e2e_verification.cli.options import TARGET, ModelPlanFile, Provider, command
from e2e_verification.cli.output import FAILED, Output

if TYPE_CHECKING:
    from e2e_verification.app.options import Options

skills = Typer(help="Install the shipped skills, or lint anyone's.", no_args_is_help=True, rich_markup_mode=None)


class Agent(StrEnum):
    """A coding agent that skills can be installed for."""

    CLAUDE = "claude"
    CODEX = "codex"


@command("provider env_files")
def model_plan(options: "Options", model_plan: ModelPlanFile) -> Output:
    """Show which model each stage of a model plan would use."""
    from e2e_verification.reports.wording import visible

    resolved = options.resolved_models()
    return Output(resolved.document(), visible(resolved.text()))


@command(TARGET, "adapters commands")
def agent_task(
    options: "Options",
    model_plan: ModelPlanFile,
    provider: Provider,
    stage: Annotated[str, Option(metavar="ID", help="The stage of the model plan.")],
    run_dir: Annotated[Path | None, Option(metavar="DIR", help="Pack this run's evidence and scope.")] = None,
    workflow_file: Annotated[str, Option("--workflow", metavar="FILE", help="Take the scope from this workflow.")] = "",
    output: Annotated[Path | None, Option(metavar="FILE", help="Write the packet here instead of printing it.")] = None,
) -> Output:
    """Pack a stage's role, skills, evidence and scope for an agent. It grants nothing."""
    from e2e_verification.app.agent_task import make_agent_task

    packet = make_agent_task(options, stage, output)
    if output is None:
        Output(packet, "").finish(as_json=True)
    return Output({"agentTaskPath": output.absolute()}, f"Packet: {output}")


@skills.command()
@command()
def lint(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="A skill's folder, or a folder of skills.")],
    min_score: Annotated[
        int | None, Option(min=0, max=100, metavar="N", help="The lowest score that passes; by default 70.")
    ] = None,
) -> Output:
    """Check skills' format, links and secrets, and score them. Exits with 2 if one fails."""
    from e2e_verification.agents import skill_lint
    from e2e_verification.reports.wording import one_line

    threshold = skill_lint.DEFAULT_MIN_SCORE if min_score is None else min_score
    linted = skill_lint.lint(paths, threshold)
    failed, documents = any(skill.objections for skill in linted), [skill.document() for skill in linted]
    text = "\n".join(one_line(line, 1000) for skill in linted for line in skill.lines())
    return Output(
        {"status": "FAIL" if failed else "PASS", "minScore": threshold, "skills": documents},
        text,
        FAILED if failed else 0,
    )


@skills.command()
@command()
def install(
    agent: Annotated[Agent, Option("--for", help="The coding agent that will read them.")],
    names: Annotated[
        list[str] | None, Argument(metavar="[SKILL]...", help="The skills to install; by default all.")
    ] = None,
    project: Annotated[Path, Option("--dir", metavar="DIR", help="The project, or your home folder.")] = Path(),
    force: Annotated[bool, Option("--force", help="Replace files that differ from the shipped ones.")] = False,
) -> Output:
    """Copy the shipped skills and roles to where the agent looks for them."""
    from e2e_verification.agents.installing import SKILL_FOLDERS
    from e2e_verification.app.assets import install_skills

    chosen, files = install_skills(agent, project, names or [], force=force)
    folder = project / SKILL_FOLDERS[agent]
    counts = f"{len(files.written)} files written, {len(files.unchanged)} already there"
    document = {"skillsPath": folder.absolute(), "skills": chosen, **vars(files)}
    return Output(document, f"Skills in {folder}: {', '.join(chosen)}\n{counts}")
