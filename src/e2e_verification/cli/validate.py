"""The commands that look at documents and at the machine, and run nothing."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Exit, Option

from e2e_verification.cli import options as flags
from e2e_verification.cli.options import options_of
from e2e_verification.cli.output import BLOCKED, emit, plain_errors

if TYPE_CHECKING:
    from e2e_verification.app.options import Options


def validate(
    context: Context,
    config_file: flags.Config = "",
    workflow_file: flags.Workflow = "",
    environment: flags.Env = "",
    env_files: flags.EnvFiles = None,
    adapters: flags.Adapters = None,
    as_json: flags.AsJson = False,
) -> None:
    """Check a profile, or a workflow with its profiles. No network."""
    from e2e_verification.app.plan import validated

    with plain_errors(as_json):
        name, warnings = validated(options_of(context))
        kind, path = ("workflow", workflow_file) if workflow_file else ("config", config_file)
        document = {"valid": True, "name": name, kind: Path(path).resolve(), "warnings": warnings}
        emit(as_json, document, "\n".join([*(f"warning: {each}" for each in warnings), f"{path} is valid ({name})"]))


def plan(
    context: Context,
    workflow_file: flags.Workflow,
    environment: flags.Env = "",
    env_files: flags.EnvFiles = None,
    target_mode: flags.Mode = "",
    host_alias: flags.HostAlias = "",
    api_base: flags.ApiBase = "",
    web_base: flags.WebBase = "",
    adapters: flags.Adapters = None,
    commands: flags.Commands = None,
    within: flags.Within = "",
    model_plan: flags.ModelPlan = "",
    provider: flags.Provider = "",
    as_json: flags.AsJson = False,
) -> None:
    """Show a workflow's steps, checks, risks, approvals, origins and variables. No network."""
    with plain_errors(as_json):
        show_plan(options_of(context), as_json)


def show_plan(options: "Options", as_json: bool) -> None:
    from e2e_verification.app.plan import view_of
    from e2e_verification.evidence.redaction.redactor import Redactor

    view = view_of(options.plan(Redactor()))
    document, text = view.model_dump(by_alias=True), view.text()
    if options.model_plan:
        models = options.resolved_models()
        document, text = {**document, "modelPlan": models.document()}, f"{text}\n\n{models.text()}"
    emit(as_json, document, text)


def doctor(
    context: Context,
    config_file: flags.Config = "",
    connect: Annotated[bool, Option("--connect", help="Open a TCP connection to each base.")] = False,
    login: Annotated[bool, Option("--login", help="Log in as each role.")] = False,
    run_dir: flags.NewRunDir = None,
    environment: flags.Env = "",
    env_files: flags.EnvFiles = None,
    target_mode: flags.Mode = "",
    host_alias: flags.HostAlias = "",
    api_base: flags.ApiBase = "",
    web_base: flags.WebBase = "",
    as_json: flags.AsJson = False,
) -> None:
    """Check this machine, the target and each role's login."""
    from e2e_verification.app.doctor import diagnose

    with plain_errors(as_json):
        diagnosis = diagnose(options_of(context), connect=connect, login=login)
        emit(as_json, diagnosis.model_dump(by_alias=True), diagnosis.text())
        raise Exit(BLOCKED if diagnosis.summary["blocked"] else 0)


def assets(as_json: flags.AsJson = False) -> None:
    """Print the folder of the shipped workflows, examples, schemas, skills and agents."""
    from e2e_verification.app.assets import asset_root

    with plain_errors(as_json):
        emit(as_json, {"assetRoot": asset_root()}, str(asset_root()))
