"""The options that several commands share."""

from dataclasses import fields
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

AsJson = Annotated[bool, Option("--json", help="Print one JSON document.")]
Config = Annotated[str, Option("--config", metavar="FILE", help="The profile.")]
Workflow = Annotated[str, Option("--workflow", metavar="FILE", help="The workflow.")]
StoredRunDir = Annotated[Path, Option("--run-dir", metavar="DIR", help="The run's directory.")]
NewRunDir = Annotated[
    Path | None,
    Option("--run-dir", "--out-dir", metavar="DIR", help="Where the evidence goes; by default a new folder."),
]
Env = Annotated[str, Option("--env", metavar="NAME", help="One of the profile's environments.")]
EnvFiles = Annotated[list[str] | None, Option("--env-file", metavar="FILE", help="Load variables from it. Repeatable.")]
Mode = Annotated[
    str,
    Option(
        "--target-mode",
        metavar="MODE",
        help="auto (default), host, docker-published, same-network, host-from-container, container-local, external.",
    ),
]
HostAlias = Annotated[str, Option("--host-alias", metavar="HOST", help="The host's name as a container sees it.")]
ApiBase = Annotated[str, Option("--api-base", metavar="URL", help="In place of the profile's api_base.")]
WebBase = Annotated[str, Option("--web-base", metavar="URL", help="In place of the profile's web_base.")]
Adapters = Annotated[list[str] | None, Option("--adapter", metavar="FILE.py", help="Load this code. Repeatable.")]
Commands = Annotated[
    list[str] | None, Option("--command", metavar="NAME=PROGRAM", help="Let checks start this program. Repeatable.")
]
Approve = Annotated[list[str] | None, Option("--approve", metavar="NAME", help="Give this approval. Repeatable.")]
ApprovedBy = Annotated[str, Option("--approved-by", metavar="TEXT", help="Who or what approved; goes in the evidence.")]
Steps = Annotated[
    list[str] | None, Option("--step", metavar="ID", help="Run only this step and its needs. Repeatable.")
]
Resolve = Annotated[
    list[str] | None,
    Option("--resolve", metavar="CHECK=done|not-done", help="Say what became of a write in doubt. Repeatable."),
]
Concurrency = Annotated[int | None, Option("--concurrency", min=1, max=1024, metavar="N", help="Reads in flight.")]
Timeout = Annotated[
    float | None,
    Option("--timeout-seconds", min=0.01, max=86400, metavar="S", help="In place of request_timeout_seconds."),
]
Headed = Annotated[bool, Option("--headed", help="Show the browser.")]
ModelPlan = Annotated[str, Option("--model-plan", metavar="FILE", help="Which model does which stage; none is called.")]
Provider = Annotated[str, Option("--provider", metavar="NAME", help="One of the model plan's providers.")]
Within = Annotated[str, Option("--within", metavar="PACKET", help="Refuse to go beyond this task packet's scope.")]
DryRun = Annotated[bool, Option("--dry-run", help="Print the plan; send and write nothing.")]
if TYPE_CHECKING:
    from e2e_verification.app.options import Options


class Format(StrEnum):
    HTML = "html"
    XLSX = "xlsx"
    JUNIT = "junit"
    MARKDOWN = "markdown"
    TEXT = "text"


class FailOn(StrEnum):
    FAIL = "fail"
    REVIEW = "review"


Reports = Annotated[list[Format] | None, Option("--report", help="Write this report too. Repeatable.")]
Strictness = Annotated[FailOn, Option("--fail-on", help="With `review`, REVIEW exits with 2.")]


def options_of(context: Context) -> "Options":
    from e2e_verification.app.options import Options
    from e2e_verification.evidence.records import Invocation

    given: dict[str, Any] = {
        name: list(value) if isinstance(value, tuple) else value for name, value in context.params.items() if value
    }
    if "run_dir" in given:
        given["run_dir"] = Path(given["run_dir"])
    for_this_process = {each.name: given.pop(each.name) for each in fields(Options) if each.name in given}
    return Options(Invocation.model_validate({**given, "command": context.info_name}), **for_this_process)
