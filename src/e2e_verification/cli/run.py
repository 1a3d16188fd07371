"""The commands that touch a target."""

import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from e2e_verification.cli import options as flags
from e2e_verification.cli.options import FailOn, options_of
from e2e_verification.cli.output import Progress, emit, leave, plain_errors, show
from e2e_verification.cli.validate import show_plan
from e2e_verification.documents.errors import InvalidInput

if TYPE_CHECKING:
    from e2e_verification.app.run import FinishedRun


def _end(finished: "FinishedRun", as_json: bool, fail_on: FailOn) -> None:
    show(finished, as_json)
    leave(finished.stored.run.status, fail_on)


def run(
    context: Context,
    workflow_file: flags.Workflow,
    run_dir: flags.NewRunDir = None,
    approve: flags.Approve = None,
    approved_by: flags.ApprovedBy = "",
    steps: flags.Steps = None,
    dry_run: flags.DryRun = False,
    reports: flags.Reports = None,
    shard: Annotated[str, Option(metavar="I/N", help="Run the I-th of N equal shares of the checks.")] = "",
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
    concurrency: flags.Concurrency = None,
    timeout_seconds: flags.Timeout = None,
    headed: flags.Headed = False,
    fail_on: flags.Strictness = FailOn.FAIL,
    as_json: flags.AsJson = False,
) -> None:
    """Run a workflow. A step whose approval is not given sends nothing."""
    from e2e_verification.app.run import start

    with plain_errors(as_json):
        if dry_run:
            show_plan(options_of(context), as_json)
        else:
            _end(start(options_of(context), Progress(silent=as_json)), as_json, fail_on)


def resume(
    context: Context,
    run_dir: Annotated[Path | None, Option(metavar="DIR", help="The run's directory.")] = None,
    workflow_file: flags.Workflow = "",
    approve: flags.Approve = None,
    approved_by: flags.ApprovedBy = "",
    resolve: flags.Resolve = None,
    rerun: Annotated[
        list[str] | None, Option(metavar="STEP", help="Start this step's scenarios again, under new markers.")
    ] = None,
    steps: flags.Steps = None,
    dry_run: flags.DryRun = False,
    reports: flags.Reports = None,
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
    concurrency: flags.Concurrency = None,
    timeout_seconds: flags.Timeout = None,
    headed: flags.Headed = False,
    fail_on: flags.Strictness = FailOn.FAIL,
    as_json: flags.AsJson = False,
) -> None:
    """Go on with a run. What passed stands, and no write is sent twice."""
    from e2e_verification.app.run import recall_run, resume_run

    with plain_errors(as_json):
        if not (run_dir or (dry_run and workflow_file)):
            raise InvalidInput("give --run-dir DIR, the directory of the run to go on with")
        if dry_run:
            show_plan(recall_run(options_of(context))[1] if run_dir else options_of(context), as_json)
        else:
            _end(resume_run(options_of(context), Progress(silent=as_json)), as_json, fail_on)


def run_profile(
    context: Context,
    config_file: flags.Config,
    run_dir: flags.NewRunDir = None,
    only: Annotated[list[str] | None, Option(metavar="GLOB", help="Only checks whose id fits. Repeatable.")] = None,
    roles: Annotated[list[str] | None, Option("--role", metavar="NAME", help="Only this role. Repeatable.")] = None,
    reports: flags.Reports = None,
    environment: flags.Env = "",
    env_files: flags.EnvFiles = None,
    target_mode: flags.Mode = "",
    host_alias: flags.HostAlias = "",
    api_base: flags.ApiBase = "",
    web_base: flags.WebBase = "",
    commands: flags.Commands = None,
    within: flags.Within = "",
    concurrency: flags.Concurrency = None,
    timeout_seconds: flags.Timeout = None,
    headed: flags.Headed = False,
    fail_on: flags.Strictness = FailOn.FAIL,
    as_json: flags.AsJson = False,
) -> None:
    from e2e_verification.app.run import start

    with plain_errors(as_json):
        _end(start(options_of(context), Progress(silent=as_json)), as_json, fail_on)


def cleanup(
    context: Context,
    run_dir: Annotated[Path | None, Option(metavar="DIR", help="Remove this run's residue.")] = None,
    workflow_file: flags.Workflow = "",
    stale: Annotated[str, Option(metavar="AGE", help="With --workflow: remove marked data older than 1h, say.")] = "",
    approve: flags.Approve = None,
    approved_by: flags.ApprovedBy = "",
    resolve: flags.Resolve = None,
    environment: flags.Env = "",
    env_files: flags.EnvFiles = None,
    target_mode: flags.Mode = "",
    host_alias: flags.HostAlias = "",
    api_base: flags.ApiBase = "",
    web_base: flags.WebBase = "",
    adapters: flags.Adapters = None,
    commands: flags.Commands = None,
    within: flags.Within = "",
    as_json: flags.AsJson = False,
) -> None:
    """Remove a run's test data, or that of lost runs. Without the approval, list it."""
    from e2e_verification.app.cleanup import clean_run, clean_stale

    with plain_errors(as_json):
        if bool(run_dir) == bool(stale) or (stale and not workflow_file):
            raise InvalidInput("give either --run-dir DIR, or --workflow FILE with --stale AGE")
        options = options_of(context)
        cleaned = clean_stale(options, stale) if stale else clean_run(options, Progress(silent=as_json))
        lists = {"residue": cleaned.left, "removed": cleaned.removed}
        document = {name: [each.model_dump() for each in items] for name, items in lists.items()}
        emit(as_json, {"status": cleaned.status, **document, "notes": cleaned.notes}, cleaned.text())
        leave(cleaned.status)


def demo(
    faults: Annotated[
        list[str] | None, Option("--fault", metavar="NAME", help="Switch on a defect; see --list-faults.")
    ] = None,
    list_faults: Annotated[bool, Option("--list-faults", help="List the defects.")] = False,
    serve: Annotated[bool, Option("--serve", help="Only serve the shop, until Ctrl-C.")] = False,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="With --serve; 0 takes a free one.")] = 8080,
    host: Annotated[str, Option(metavar="ADDRESS", help="With --serve: the address to listen on.")] = "127.0.0.1",
    run_dir: flags.NewRunDir = None,
    fail_on: flags.Strictness = FailOn.FAIL,
    as_json: flags.AsJson = False,
) -> None:
    """Run the whole story against a sample shop: block, approve, resume, report."""
    from e2e_verification.app.demo import how_to_reach, open_shop, run_demo
    from e2e_verification.demo.faults import SeededFault

    with plain_errors(as_json):
        if list_faults:
            described = {fault.value: fault.description for fault in SeededFault}
            emit(as_json, described, "\n".join(f"{name:<28}{text}" for name, text in described.items()))
        elif serve:
            with open_shop(faults or [], host, port) as shop, suppress(KeyboardInterrupt):
                emit(as_json, {"url": shop.url, "environment": shop.environment}, how_to_reach(shop))
                sys.stdout.flush()
                signal.signal(signal.SIGTERM, signal.default_int_handler)
                while True:
                    time.sleep(3600)
        else:
            say, tell = (_silence, _silence) if as_json else (_say, show)
            finished = run_demo(faults or [], run_dir, Progress(silent=as_json), say, tell)
            show(finished, as_json)
            if finished.stored.run.next_commands:
                say("The shop has stopped with the demo. To try such commands, keep one running with `demo --serve`.")
            leave(finished.stored.run.status, fail_on)


def _say(text: str) -> None:
    print(text, flush=True)


def _silence(_: object) -> None:
    pass
