"""The commands that touch a target."""

import signal
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from e2e_verification.cli.options import CHOICE, DEBUG, PACE, PLAN, TARGET, ConfigFile, FailOn, WorkflowFile, command
from e2e_verification.cli.output import Output, exit_code_of, run_output, say
from e2e_verification.cli.progress import ProgressLine
from e2e_verification.cli.validate import plan_output
from e2e_verification.documents.errors import InvalidInput
from e2e_verification.loading.usual_files import required_file

if TYPE_CHECKING:
    from e2e_verification.app.options import Options
    from e2e_verification.app.run import FinishedRun


@command("run_dir approve approved_by steps", CHOICE, "dry_run reports shard batch_id", PLAN, PACE, DEBUG, "fail_on")
def run(
    options: "Options",
    progress: ProgressLine,
    workflow_file: WorkflowFile,
    dry_run: bool,
    watch: bool,
    fail_on: FailOn,
    as_json: bool,
) -> Output:
    """Run a workflow. A step whose approval is not given sends nothing."""
    return plan_output(options) if dry_run else _start(options, progress, fail_on, watch=watch, as_json=as_json)


def _start(options: "Options", progress: ProgressLine, fail_on: FailOn, *, watch: bool, as_json: bool) -> Output:
    if watch:
        from e2e_verification.cli.watch import watch_output

        return watch_output(options, progress, fail_on, as_json=as_json)
    from e2e_verification.app.run import start

    return run_output(start(options, progress), fail_on)


@command("approve approved_by resolve rerun steps dry_run reports", PLAN, PACE, DEBUG, "fail_on")
def resume(
    options: "Options",
    progress: ProgressLine,
    dry_run: bool,
    fail_on: FailOn,
    run_dir: Annotated[Path | None, Option(metavar="DIR", help="The run's directory.")] = None,
    workflow_file: Annotated[
        str, Option("--workflow", metavar="FILE", help="The run's workflow, if it has moved.")
    ] = "",
) -> Output:
    """Continue a run. What passed is kept, and no write is sent twice."""
    from e2e_verification.app.run import recall_run, resume_run

    if not (run_dir or (dry_run and workflow_file)):
        raise InvalidInput("give --run-dir DIR, the directory of the run to go on with")
    if dry_run:
        return plan_output(recall_run(options)[1] if run_dir else options)
    return run_output(resume_run(options, progress), fail_on)


@command("run_dir", CHOICE, "reports batch_id", TARGET, "commands within", PACE, DEBUG, "fail_on")
def run_profile(
    options: "Options", progress: ProgressLine, config_file: ConfigFile, watch: bool, fail_on: FailOn, as_json: bool
) -> Output:
    """Run a profile's read-only checks, as `api`, `browser` or `all`."""
    return _start(options, progress, fail_on, watch=watch, as_json=as_json)


@command("approve approved_by resolve", TARGET, "adapters commands within verbosity")
def cleanup(
    options: "Options",
    progress: ProgressLine,
    run_dir: Annotated[Path | None, Option(metavar="DIR", help="Remove the test data that this run left.")] = None,
    workflow_file: WorkflowFile = "",
    stale: Annotated[
        str, Option(metavar="AGE", help="Remove any run's test data of at least this age, such as 1h.")
    ] = "",
) -> Output:
    """Remove the test data that runs left behind. Without --approve, only list it."""
    from e2e_verification.app.cleanup import clean_run, clean_stale

    if bool(run_dir) == bool(stale):
        raise InvalidInput("give either --run-dir DIR, or --workflow FILE with --stale AGE")
    if stale:
        options.invocation.workflow_file = workflow_file or required_file("workflow")
    cleaned = clean_stale(options, stale) if stale else clean_run(options, progress)
    lists = {"residue": cleaned.left, "removed": cleaned.removed}
    document = {name: [each.model_dump() for each in items] for name, items in lists.items()}
    remarks = {"notes": cleaned.notes, "doubts": cleaned.doubts}
    return Output({"status": cleaned.status, **document, **remarks}, cleaned.text(), exit_code_of(cleaned.status))


@command("run_dir fail_on")
def demo(
    progress: ProgressLine,
    run_dir: Path | None,
    fail_on: FailOn,
    as_json: bool,
    faults: Annotated[
        list[str] | None, Option("--fault", metavar="NAME", help="Switch on a defect; see --list-faults.")
    ] = None,
    list_faults: Annotated[bool, Option("--list-faults", help="List the defects.")] = False,
    serve: Annotated[bool, Option("--serve", help="Only serve the shop, until Ctrl-C.")] = False,
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="With --serve: the port; 0 takes a free one.")
    ] = 8080,
    host: Annotated[str, Option(metavar="ADDRESS", help="With --serve: the address to listen on.")] = "127.0.0.1",
) -> Output | None:
    """Try e2e-verify on a sample shop: wait for an approval, resume, and catch a leak."""
    from e2e_verification.app.demo import how_to_reach, open_shop, run_demo, show_a_leak
    from e2e_verification.demo.faults import SeededFault

    def tell(text: str) -> None:
        progress.rest()
        if not as_json:
            say(text)

    def show(finished: "FinishedRun") -> None:
        tell(run_output(finished, brief=True).text)

    if list_faults:
        described = {fault.value: fault.description for fault in SeededFault}
        return Output(described, "\n".join(f"{name:<30} {text}" for name, text in described.items()))
    if serve:
        with open_shop(faults or [], host, port) as shop, suppress(KeyboardInterrupt):
            Output({"url": shop.url, "environment": shop.environment}, how_to_reach(shop)).show(as_json)
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            while True:
                time.sleep(3600)
        return None
    finished = run_demo(faults or [], run_dir, progress, tell, show)
    output, stopped = run_output(finished, fail_on, brief=True), "\nThe shop has stopped with the demo. "
    if not (faults or as_json or output.exit_code):
        tell(output.text)
        return replace(output, text=show_a_leak(finished.stored.path, progress, tell, show))
    advice = "To try such commands, keep one running with `demo --serve`."
    return replace(output, text=output.text + stopped + advice) if finished.stored.run.next_commands else output
