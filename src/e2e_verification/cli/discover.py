"""The commands that write a first profile and draft its access matrix. They only read from the target."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, prompt

from e2e_verification.cli import options as flags
from e2e_verification.cli.options import options_of
from e2e_verification.cli.output import Progress, emit, plain_errors

OpenApi = Annotated[str, Option("--openapi", metavar="FILE|URL", help="An OpenAPI 3 or Swagger 2 document.")]


def _ask(question: str, default: str) -> str:
    return str(prompt(question, default=default, show_default=bool(default))).strip()


def init(
    context: Context,
    url: Annotated[str, Argument(metavar="URL", help="The application, its API or its login page.")],
    roles: Annotated[
        list[str] | None, Option("--role", metavar="NAME", help="A role that logs in. Repeatable.")
    ] = None,
    openapi: OpenApi = "",
    folder: Annotated[Path, Option("--dir", metavar="DIR", help="Where the files go.")] = Path("e2e"),
    api_base: Annotated[str, Option("--api-base", metavar="URL", help="The API, if it is at another origin.")] = "",
    target_mode: flags.Mode = "",
    host_alias: flags.HostAlias = "",
    as_json: flags.AsJson = False,
) -> None:
    """Look at an application, and write a starter profile and workflow for it."""
    from e2e_verification.app.init_project import init_project

    with plain_errors(as_json):
        ask = _ask if sys.stdin.isatty() and not as_json else None
        started = init_project(options_of(context), url, roles or [], openapi, folder, ask)
        emit(as_json, started.model_dump(by_alias=True), started.text())


def discover(
    context: Context,
    config_file: flags.Config,
    openapi: OpenApi = "",
    output: Annotated[
        Path | None,
        Option(
            "--output", metavar="FILE", help="A .yaml, .csv or .xlsx to add to; else access.yaml beside the profile."
        ),
    ] = None,
    max_pages: Annotated[int, Option(min=1, metavar="N", help="The most pages to try.")] = 300,
    max_depth: Annotated[int, Option(min=1, metavar="N", help="The most links to follow in a row.")] = 6,
    max_seconds: Annotated[int, Option(min=1, metavar="S", help="When to stop looking for more.")] = 240,
    environment: flags.Env = "",
    env_files: flags.EnvFiles = None,
    target_mode: flags.Mode = "",
    host_alias: flags.HostAlias = "",
    api_base: flags.ApiBase = "",
    web_base: flags.WebBase = "",
    adapters: flags.Adapters = None,
    concurrency: flags.Concurrency = None,
    as_json: flags.AsJson = False,
) -> None:
    """Try every surface that can be found as every role, reading only, and draft access rows."""
    from e2e_verification.app.discover import discover as draft_rows
    from e2e_verification.discovery.crawl.crawler import CrawlLimits

    with plain_errors(as_json):
        bounds = CrawlLimits(max_pages, max_depth, max_seconds)
        view = draft_rows(options_of(context), openapi, output, bounds, Progress(silent=as_json))
        emit(as_json, view.model_dump(by_alias=True), view.text())
