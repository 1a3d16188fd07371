"""The commands that touch a target."""

import signal
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from e2e_verification.cli.options import PACE, PLAN, TARGET, ConfigFile, FailOn, WorkflowFile, command
from e2e_verification.cli.output import Output, ProgressLine, exit_code_of, run_output, say
from e2e_verification.cli.validate import plan_output
from e2e_verification.documents.errors import InvalidInput

if TYPE_CHECKING:
    from e2e_verification.app.options import Options
    from e2e_verification.app.run import FinishedRun


@command("run_dir approve approved_by steps dry_run reports shard batch_id", PLAN, PACE, "fail_on")
def run(options: "Options", workflow_file: WorkflowFile, dry_run: bool, fail_on: FailOn, as_json: bool) -> Output:
    """Run a workflow. A step whose approval is not given sends nothing."""
    from e2e_verification.app.run import start

    return plan_output(options) if dry_run else run_output(start(options, ProgressLine(silent=as_json)), fail_on)


@command("approve approved_by resolve rerun steps dry_run reports", PLAN, PACE, "fail_on")
def resume(
    options: "Options",
    dry_run: bool,
    fail_on: FailOn,
    as_json: bool,
    run_dir: Annotated[Path | None, Option(metavar="DIR", help="The run's directory.")] = None,
    workflow_file: WorkflowFile = "",
) -> Output:
    """Go on with a run. What passed stands, and no write is sent twice."""
    from e2e_verification.app.run import recall_run, resume_run

    if not (run_dir or (dry_run and workflow_file)):
        raise InvalidInput("give --run-dir DIR, the directory of the run to go on with")
    if dry_run:
        return plan_output(recall_run(options)[1] if run_dir else options)
    return run_output(resume_run(options, ProgressLine(silent=as_json)), fail_on)


@command("run_dir only roles reports batch_id", TARGET, "commands within", PACE, "fail_on")
def run_profile(options: "Options", config_file: ConfigFile, fail_on: FailOn, as_json: bool) -> Output:
    """Run a profile's read-only checks, as `api`, `browser` or `all`."""
    from e2e_verification.app.run import start

    return run_output(start(options, ProgressLine(silent=as_json)), fail_on)


@command("approve approved_by resolve", TARGET, "adapters commands within")
def cleanup(
    options: "Options",
    as_json: bool,
    run_dir: Annotated[Path | None, Option(metavar="DIR", help="Remove this run's residue.")] = None,
    workflow_file: WorkflowFile = "",
    stale: Annotated[str, Option(metavar="AGE", help="With --workflow: remove marked data older than 1h, say.")] = "",
) -> Output:
    """Remove a run's test data, or that of lost runs. Without the approval, list it."""
    from e2e_verification.app.cleanup import clean_run, clean_stale

    if bool(run_dir) == bool(stale) or (stale and not workflow_file):
        raise InvalidInput("give either --run-dir DIR, or --workflow FILE with --stale AGE")
    cleaned = clean_stale(options, stale) if stale else clean_run(options, ProgressLine(silent=as_json))
    lists = {"residue": cleaned.left, "removed": cleaned.removed}
    document = {name: [each.model_dump() for each in items] for name, items in lists.items()}
    return Output(
        {"status": cleaned.status, **document, "notes": cleaned.notes}, cleaned.text(), exit_code_of(cleaned.status)
    )


@command("run_dir fail_on")
def demo(
    run_dir: Path | None,
    fail_on: FailOn,
    as_json: bool,
    faults: Annotated[
        list[str] | None, Option("--fault", metavar="NAME", help="Switch on a defect; see --list-faults.")
    ] = None,
    list_faults: Annotated[bool, Option("--list-faults", help="List the defects.")] = False,
    serve: Annotated[bool, Option("--serve", help="Only serve the shop, until Ctrl-C.")] = False,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="With --serve; 0 takes a free one.")] = 8080,
    host: Annotated[str, Option(metavar="ADDRESS", help="With --serve: the address to listen on.")] = "127.0.0.1",
) -> Output | None:
    """Run the whole story against a sample shop: block, approve, resume, and catch a leak."""
    from e2e_verification.app.demo import how_to_reach, open_shop, run_demo, show_a_leak
    from e2e_verification.demo.faults import SeededFault

    def tell(text: str) -> None:
        if not as_json:
            say(text)

    def show(finished: "FinishedRun") -> None:
        tell(run_output(finished, brief=True).text)

    if list_faults:
        described = {fault.value: fault.description for fault in SeededFault}
        return Output(described, "\n".join(f"{name:<28}{text}" for name, text in described.items()))
    if serve:
        with open_shop(faults or [], host, port) as shop, suppress(KeyboardInterrupt):
            Output({"url": shop.url, "environment": shop.environment}, how_to_reach(shop)).show(as_json)
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            while True:
                time.sleep(3600)
        return None
    progress = ProgressLine(silent=as_json)
    finished = run_demo(faults or [], run_dir, progress, tell, show)
    output, stopped = run_output(finished, fail_on, brief=True), "\nThe shop has stopped with the demo. "
    if not (faults or as_json or output.exit_code):
        tell(output.text)
        return replace(output, text=show_a_leak(finished.stored.path, progress, tell, show))
    advice = "To try such commands, keep one running with `demo --serve`."
    return replace(output, text=output.text + stopped + advice) if finished.stored.run.next_commands else output
