"""The options that several commands share, and the decorator that gives them to a command."""

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import fields
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from e2e_verification.cli.completion import completer
from e2e_verification.cli.output import Output, plain_errors
from e2e_verification.cli.progress import ProgressLine
from e2e_verification.documents.errors import InvalidInput
from e2e_verification.loading.usual_files import DocumentKind, required_file
from e2e_verification.reports.registry import ReportFormat


class FailOn(StrEnum):
    """The mildest status that makes a command fail."""

    FAIL = "fail"
    REVIEW = "review"


ConfigFile = Annotated[
    str, Option("--config", metavar="FILE", help="The profile; by default profile.yaml in e2e/ or here.")
]
WorkflowFile = Annotated[
    str, Option("--workflow", metavar="FILE", help="The workflow; by default workflow.yaml in e2e/ or here.")
]
StoredRunDir = Annotated[Path, Option("--run-dir", metavar="DIR", help="The run's directory.")]
ModelPlanFile = Annotated[
    str, Option("--model-plan", metavar="FILE", help="The file that says which model does which stage. None is called.")
]
Provider = Annotated[str, Option("--provider", metavar="NAME", help="One of the model plan's providers.")]


def _flag(flag: str, help: str) -> tuple[object, object]:
    return Annotated[bool, Option(flag, help=help)], False


def _text(flag: str, metavar: str, help: str) -> tuple[object, object]:
    return Annotated[str, Option(flag, metavar=metavar, help=help, autocompletion=completer(flag))], ""


def _texts(flag: str, metavar: str, help: str) -> tuple[object, object]:
    option = Option(flag, metavar=metavar, help=f"{help} Repeatable.", autocompletion=completer(flag))
    return Annotated[list[str] | None, option], None


_MODES = (
    "Where the application runs: auto (default), host, docker-published, same-network, host-from-container, "
    "container-local or external."
)
_NEW_RUN_DIR = Option("--run-dir", "--out-dir", metavar="DIR", help="Where the evidence goes; by default a new folder.")
_CONCURRENCY = Option("--concurrency", min=1, max=1024, metavar="N", help="How many reads may run at the same time.")
_TIMEOUT = Option(
    "--timeout-seconds",
    min=0.01,
    max=86400,
    metavar="S",
    help="How long a request may take, in place of request_timeout_seconds.",
)
_REPORT = Option("--report", metavar=f"<{'|'.join(ReportFormat)}>", help="Write this report too. Repeatable.")
_VERBOSE = Option(
    "--verbose",
    "-v",
    count=True,
    metavar="",
    show_default=False,
    help="Print each request. With -vv, print its content too.",
)

# Each option's type and default, by the field of Options or Invocation that it fills.
_SHARED: dict[str, tuple[object, object]] = {
    "run_dir": (Annotated[Path | None, _NEW_RUN_DIR], None),
    "approve": _texts("--approve", "NAME", "Give the approval of this name, so that what needs it is sent."),
    "approved_by": _text("--approved-by", "TEXT", "Who or what approved. It is recorded in the evidence."),
    "resolve": _texts("--resolve", "CHECK=done|not-done", "Say whether a write with an unknown result happened."),
    "rerun": (
        Annotated[
            list[str] | None,
            Option(metavar="STEP", help="Start this step's scenarios anew, and send their writes again."),
        ],
        None,
    ),
    "steps": _texts("--step", "ID", "Run only this step and the steps that it needs."),
    "only": _texts("--only", "GLOB", "Take only the checks whose id matches this pattern."),
    "roles": _texts("--role", "NAME", "Act only as this role."),
    "tags": _texts("--tag", "NAME", "Take only the checks with this tag."),
    "last_failed": _flag("--last-failed", "Run only the checks that were FAIL or BLOCKED in the last run."),
    "watch": _flag("--watch", "Stay logged in, and rerun the read-only checks that a saved file changes."),
    "dry_run": _flag("--dry-run", "Print the plan; send and write nothing."),
    "reports": (Annotated[list[ReportFormat] | None, _REPORT], None),
    "shard": _text("--shard", "I/N", "Run the I-th of N equal shares of the checks."),
    "batch_id": _text("--run-id", "ID", "A name that all shards of one run share, such as the pipeline's number."),
    "environment": _text("--env", "NAME", "Use the profile's environment of this name."),
    "env_files": _texts("--env-file", "FILE", "Read environment variables from this file of NAME=value lines."),
    "target_mode": _text("--target-mode", "MODE", _MODES),
    "host_alias": _text("--host-alias", "HOST", "The host's name as a container sees it."),
    "api_base": _text("--api-base", "URL", "The API's address, in place of the profile's api_base."),
    "web_base": _text("--web-base", "URL", "The pages' address, in place of the profile's web_base."),
    "adapters": _texts("--adapter", "FILE.py", "Load this Python file, which adds harnesses of your own."),
    "commands": _texts("--command", "NAME=PROGRAM", "Let checks start this program by this name."),
    "within": _text("--within", "PACKET", "Refuse to do more than this file from agent-task allows."),
    "model_plan": (ModelPlanFile, ""),
    "provider": (Provider, ""),
    "concurrency": (Annotated[int | None, _CONCURRENCY], None),
    "timeout_seconds": (Annotated[float | None, _TIMEOUT], None),
    "headed": _flag("--headed", "Show the browser."),
    "trace": _flag("--trace", "Keep a Playwright trace of each page that fails."),
    "pause_on_failure": _flag("--pause-on-failure", "At a failure, wait with the page open and before any cleanup."),
    "verbosity": (Annotated[int, _VERBOSE], 0),
    "fail_on": (Annotated[FailOn, Option("--fail-on", help="With `review`, a REVIEW also exits with 2.")], FailOn.FAIL),
    "as_json": _flag("--json", "Print the result as one JSON document."),
}
TARGET = "environment env_files target_mode host_alias api_base web_base"
PLAN = f"{TARGET} adapters commands within model_plan provider"
PACE = "concurrency timeout_seconds headed"
CHOICE = "only tags roles last_failed watch"
DEBUG = "verbosity trace pause_on_failure"

# A command that cannot do without one of these takes the usual file when none is named.
_DOCUMENTS: dict[str, DocumentKind] = {"config_file": "profile", "workflow_file": "workflow"}


def command(*shared: str) -> Callable[[Callable[..., Output | None]], Callable[..., None]]:
    """Make a function a command that also takes `--json` and the shared options that are named, between spaces.

    The function gets those that it has a parameter for, as `options` all of them, and as `progress` the terminal's
    line. What it returns is printed.
    """

    def decorate(function: Callable[..., Output | None]) -> Callable[..., None]:
        own, names = inspect.signature(function).parameters, [*" ".join(shared).split(), "as_json"]

        documents = [name for name in _DOCUMENTS if name in own and own[name].default is inspect.Parameter.empty]

        def run(context: Context, **given: Any) -> None:
            with plain_errors(given["as_json"]):
                given |= {name: required_file(_DOCUMENTS[name]) for name in documents if not given[name]}
                with ProgressLine(silent=given["as_json"], verbosity=given.get("verbosity", 0)) as progress:
                    if "options" in own:
                        given["options"] = _options_of(context.info_name, given, progress)
                    output = function(**{name: (given | {"progress": progress})[name] for name in own})
                if output:
                    output.finish(given["as_json"])

        typed = {
            name: (each.annotation, "" if name in documents else each.default)
            for name, each in own.items()
            if name not in ("options", "progress", *names)
        }
        typed = {"context": (Context, inspect.Parameter.empty), **typed, **{name: _SHARED[name] for name in names}}
        keyword = inspect.Parameter.KEYWORD_ONLY
        parameters = [
            inspect.Parameter(name, keyword, annotation=kind, default=default)
            for name, (kind, default) in typed.items()
        ]
        # Typer reads a command's options off its signature.
        run.__dict__["__signature__"], run.__doc__ = inspect.Signature(parameters), function.__doc__
        run.__name__, run.__annotations__ = function.__name__, {name: kind for name, (kind, _) in typed.items()}
        return run

    return decorate


def _options_of(command_name: str | None, parameters: Mapping[str, object], progress: ProgressLine) -> object:
    from e2e_verification.app.options import Options
    from e2e_verification.evidence.records import Invocation

    given: dict[str, Any] = {name: value for name, value in parameters.items() if value}
    for_this_process = {each.name: given.pop(each.name) for each in fields(Options) if each.name in given}
    if given.get("pause_on_failure"):
        if not sys.stdin.isatty():
            raise InvalidInput("--pause-on-failure waits for Enter, and there is no terminal here; use --trace")
        for_this_process["pause"] = progress.pause
    return Options(Invocation.model_validate({**given, "command": command_name}), reader=progress, **for_this_process)
