"""`demo`: blocks, approves, resumes and reports a run against the sample shop, showing each command."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from e2e_verification.app.assets import asset_root
from e2e_verification.app.options import Options, check_names
from e2e_verification.app.run import FinishedRun, resume_run, start
from e2e_verification.demo.faults import SeededFault
from e2e_verification.demo.server import RunningShop, serve
from e2e_verification.documents.errors import InvalidInput
from e2e_verification.drivers.endpoints import TargetMode, in_container
from e2e_verification.engine.run import Progress
from e2e_verification.evidence.records import Invocation
from e2e_verification.evidence.verdicts import Status
from e2e_verification.loading.documents import load_workflow
from e2e_verification.reports.wording import command_line, flags

_HELD_BACK = "fixture-write"


@contextmanager
def open_shop(faults: list[str], host: str = "127.0.0.1", port: int = 0) -> Iterator[RunningShop]:
    """Serve the sample shop, with these faults, while the block lasts."""
    check_names("--fault", faults, SeededFault)
    with ExitStack() as stack:
        try:
            shop = stack.enter_context(serve(host=host, port=port, faults=faults))
        except OSError as error:
            raise InvalidInput(
                f"the shop cannot listen on {host}:{port} ({error.strerror}); try another --port"
            ) from None
        yield shop


def own_mode() -> TargetMode:
    """Return the target mode for a shop that runs beside this process."""
    return TargetMode.CONTAINER_LOCAL if in_container() else TargetMode.HOST


def how_to_reach(shop: RunningShop) -> str:
    """Return the shell lines that aim a run at the shop."""
    variables = {**shop.environment, "E2E_TARGET_MODE": own_mode()}
    exports = [f"  export {name}={shlex.quote(value)}" for name, value in variables.items()]
    run = command_line("run", "--workflow", _shortest(asset_root() / "profiles/shop/workflow.yaml"))
    return "\n".join([f"The sample shop is at {shop.url}. In another shell:", *exports, f"  {run}", "Ctrl-C stops it."])


def run_demo(
    faults: list[str],
    run_dir: Path | None,
    progress: Progress,
    say: Callable[[str], None],
    show: Callable[[FinishedRun], None],
) -> FinishedRun:
    """Run the shop's workflow without the approval for its writes, and then resume with it."""
    with open_shop(faults) as shop:
        names = {SeededFault(name).workflow for name in faults} or {"workflow.yaml"}
        if len(names) > 1:
            raise InvalidInput(f"these faults are caught by different workflows ({', '.join(sorted(names))}); try one")
        workflow = _shortest(asset_root() / "profiles" / "shop" / names.pop())
        approvals = list(
            dict.fromkeys(name for step in load_workflow(workflow).workflow.steps for name in step.approvals)
        )
        first = [name for name in approvals if name != _HELD_BACK]
        invocation = Invocation(workflow_file=str(workflow), target_mode=own_mode())
        options = Options(invocation, run_dir, approve=first, approved_by="the demo", variables=shop.environment)
        say(
            f"The sample shop is at {shop.url}, "
            + (f"with the fault {', '.join(faults)}." if faults else "in good health.")
        )
        say(f"\n$ {command_line('run', '--workflow', workflow, *flags('--approve', first))}\n")
        finished = start(options, progress)
        if finished.stored.run.status is Status.FAIL or _HELD_BACK not in approvals:
            return finished
        show(finished)
        path = finished.stored.path
        say(f"\nNo write has been sent. The demo now gives the approval.\n\n$ {finished.stored.run.next_commands[0]}\n")
        return resume_run(replace(options, invocation=Invocation(), run_dir=path, approve=approvals), progress)


def _shortest(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
