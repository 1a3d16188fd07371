"""`demo`: blocks, approves and resumes a run against the sample shop, then catches a leak, showing each command."""

import itertools
import shlex
import textwrap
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
from e2e_verification.drivers.errors import Blocked
from e2e_verification.engine.run import Progress
from e2e_verification.evidence.records import Invocation
from e2e_verification.evidence.verdicts import Status
from e2e_verification.loading.documents import load_workflow
from e2e_verification.reports.command_lines import command_line, flags

_HELD_BACK = "fixture-write"
_SHOWN_LEAK = SeededFault.LEAK_EXTRA_FIELD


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
    run = command_line("run", "--workflow", _shop_file("workflow.yaml"))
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
        workflow = _shop_file(names.pop())
        approvals = _approvals_of(workflow)
        first = [name for name in approvals if name != _HELD_BACK]
        options = _options(shop, workflow, run_dir, first)
        say(
            f"The sample shop is at {shop.url}, "
            + (f"with the fault {', '.join(faults)}." if faults else "in good health.")
        )
        finished = _show_and_start(options, progress, say)
        if finished.stored.run.status is Status.FAIL or _HELD_BACK not in approvals:
            return finished
        show(finished)
        path = finished.stored.path
        say(f"\nNo write has been sent. The demo now gives the approval.\n\n$ {finished.stored.run.next_commands[0]}\n")
        return resume_run(replace(options, invocation=Invocation(), run_dir=path, approve=approvals), progress)


def show_a_leak(
    beside: Path, progress: Progress, say: Callable[[str], None], show: Callable[[FinishedRun], None]
) -> str:
    """Run the shop's resource against a shop that leaks, in a new directory `beside` another. Return the last words."""
    entry = _shop_file("resources.yaml")
    say(f"\nNow the shop gets a bug. {_SHOWN_LEAK.description}\n{entry} does not mention that list:\n")
    say(textwrap.indent(entry.read_text("utf-8").rstrip(), "  "))
    workflow, healthy = _shop_file(_SHOWN_LEAK.workflow), beside.resolve()
    places = (healthy.with_name(f"{healthy.name}-leak{f'-{n}' if n > 1 else ''}") for n in itertools.count(1))
    run_dir = _shortest(next(place for place in places if not place.exists()))
    with open_shop([_SHOWN_LEAK]) as shop:
        finished = _show_and_start(_options(shop, workflow, run_dir, _approvals_of(workflow)), progress, say)
    show(finished)
    stored = finished.stored
    if not any(check.is_leak for step in stored.run.steps for check in stored.checks(step)):
        raise Blocked(f"the demo's leak was not caught; {stored.path} has the evidence")
    return (
        "\nThe healthy shop passed, and the leak was caught. The shop has stopped with the demo.\n"
        "`demo --list-faults` names the other bugs, and `demo --serve` keeps a shop running for your own commands."
    )


def _approvals_of(workflow: Path) -> list[str]:
    return list(dict.fromkeys(name for step in load_workflow(workflow).workflow.steps for name in step.approvals))


def _options(shop: RunningShop, workflow: Path, run_dir: Path | None, approvals: list[str]) -> Options:
    invocation = Invocation(workflow_file=str(workflow), target_mode=own_mode())
    return Options(invocation, run_dir, approve=approvals, approved_by="the demo", variables=shop.environment)


def _show_and_start(options: Options, progress: Progress, say: Callable[[str], None]) -> FinishedRun:
    words = ("--workflow", options.invocation.workflow_file, *flags("--approve", options.approve))
    say(f"\n$ {command_line('run', *words)}\n")
    return start(options, progress)


def _shop_file(name: str) -> Path:
    return _shortest(asset_root() / "profiles" / "shop" / name)


def _shortest(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
