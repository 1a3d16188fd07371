"""The commands that look at documents and at the machine, and run nothing."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from e2e_verification.cli.options import PLAN, TARGET, ConfigFile, WorkflowFile, command
from e2e_verification.cli.output import BLOCKED, Output
from e2e_verification.cli.progress import ProgressLine
from e2e_verification.loading.usual_files import required_file, usual_file

if TYPE_CHECKING:
    from e2e_verification.app.options import Options


@command("environment env_files adapters")
def validate(options: "Options", config_file: ConfigFile = "", workflow_file: WorkflowFile = "") -> Output:
    """Check a profile, or a workflow with its profiles. Nothing is sent."""
    from e2e_verification.app.plan import validated

    if not (config_file or workflow_file):
        workflow_file = options.invocation.workflow_file = usual_file("workflow")
        config_file = options.invocation.config_file = "" if workflow_file else required_file("profile")
    name, warnings = validated(options)
    kind, path = ("workflow", workflow_file) if workflow_file else ("config", config_file)
    document = {"valid": True, "name": name, kind: Path(path).resolve(), "warnings": warnings}
    return Output(document, "\n".join([*(f"warning: {each}" for each in warnings), f"{path} is valid ({name})"]))


@command("only tags roles", PLAN)
def plan(options: "Options", workflow_file: WorkflowFile) -> Output:
    """Show a workflow's steps, checks, risks, approvals, origins and variables. Nothing is sent."""
    return plan_output(options)


def plan_output(options: "Options") -> Output:
    """Return what `plan` and `--dry-run` print."""
    from e2e_verification.app.plan import view_of

    view = view_of(options)
    document, text = view.model_dump(by_alias=True), view.text()
    if options.model_plan:
        models = options.resolved_models()
        document, text = {**document, "modelPlan": models.document()}, f"{text}\n\n{models.text()}"
    return Output(document, text)


@command("run_dir", TARGET, "verbosity")
def doctor(
    options: "Options",
    progress: ProgressLine,
    config_file: ConfigFile = "",
    connect: Annotated[bool, Option("--connect", help="Try to connect to api_base and web_base.")] = False,
    login: Annotated[bool, Option("--login", help="Log in as each role.")] = False,
) -> Output:
    """Check this machine, the target and each role's login."""
    from e2e_verification.app.doctor import diagnose

    options.invocation.config_file = config_file or usual_file("profile")
    diagnosis = diagnose(options, connect=connect, login=login, progress=progress)
    return Output(diagnosis.model_dump(by_alias=True), diagnosis.text(), BLOCKED if diagnosis.summary["blocked"] else 0)


@command()
def assets() -> Output:
    """Print the folder of the shipped workflows, examples, schemas, skills and agents."""
    from e2e_verification.app.assets import asset_root

    return Output({"assetRoot": asset_root()}, str(asset_root()))
