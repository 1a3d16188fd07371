"""The commands that write a first profile and draft its access matrix. They only read from the target."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, prompt

from e2e_verification.cli.options import TARGET, ConfigFile, command
from e2e_verification.cli.output import Output
from e2e_verification.cli.progress import ProgressLine

if TYPE_CHECKING:
    from e2e_verification.app.options import Options

OpenApi = Annotated[str, Option("--openapi", metavar="FILE|URL", help="An OpenAPI 3 or Swagger 2 document.")]
_OUTPUT = Option(
    "--output", metavar="FILE", help="The .yaml, .csv or .xlsx to add to; by default access.yaml beside the profile."
)


def _ask(question: str, default: str) -> str:
    return str(prompt(question, default=default, show_default=bool(default))).strip()


@command("env_files target_mode host_alias verbosity")
def init(
    options: "Options",
    as_json: bool,
    url: Annotated[str, Argument(metavar="URL", help="The application, its API or its login page.")],
    roles: Annotated[
        list[str] | None,
        Option("--role", metavar="NAME[=PATH]", help="A role; add =PATH if it logs in at another place. Repeatable."),
    ] = None,
    openapi: OpenApi = "",
    folder: Annotated[Path, Option("--dir", metavar="DIR", help="Where the files go.")] = Path("e2e"),
    api_base: Annotated[str, Option("--api-base", metavar="URL", help="The API, if it is at another origin.")] = "",
    gate: Annotated[
        str, Option("--basic-auth", metavar="USER", help="The user of an HTTP Basic gate; set E2E_GATE_PASSWORD too.")
    ] = "",
) -> Output:
    """Look at an application, and write a starter profile and workflow for it."""
    from e2e_verification.app.init_project import InitRequest, init_project

    made = init_project(
        options,
        InitRequest(url, roles or [], openapi, folder, gate),
        _ask if sys.stdin.isatty() and not as_json else None,
    )
    return Output(made.model_dump(by_alias=True), made.text())


@command(TARGET, "adapters concurrency verbosity")
def discover(
    options: "Options",
    progress: ProgressLine,
    config_file: ConfigFile,
    openapi: OpenApi = "",
    output: Annotated[Path | None, _OUTPUT] = None,
    max_pages: Annotated[int, Option(min=1, metavar="N", help="The most pages to try.")] = 300,
    max_depth: Annotated[int, Option(min=1, metavar="N", help="The most links to follow in a row.")] = 6,
    max_seconds: Annotated[int, Option(min=1, metavar="S", help="Stop looking for addresses after this time.")] = 240,
) -> Output:
    """Find the application's addresses, read each as every role, and draft the access matrix."""
    from e2e_verification.app.discover import discover as draft_rows
    from e2e_verification.discovery.crawl.crawler import CrawlLimits

    view = draft_rows(options, openapi, output, CrawlLimits(max_pages, max_depth, max_seconds), progress)
    return Output(view.model_dump(by_alias=True), view.text())
