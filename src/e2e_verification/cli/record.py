"""The command that writes a scenario from what a person does in the browser."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from e2e_verification.cli.options import TARGET, ConfigFile, command
from e2e_verification.cli.output import Output, say

if TYPE_CHECKING:
    from e2e_verification.app.options import Options

_ROUTE = Argument(metavar="[ROUTE]", help="The first page; by default the role's home.", show_default=False)
_OUTPUT = Option("--output", metavar="FILE", help="A new .yaml file; by default recorded.yaml beside the profile.")
_APPROVE = Option(
    "--approve",
    metavar="CLASS",
    help="Really send this class: write, destructive, external-send or download. Repeatable.",
)


@command(TARGET, "verbosity")
def record(
    options: "Options",
    config_file: ConfigFile,
    role: Annotated[str, Option("--role", metavar="NAME", help="The role to log in as.")],
    route: Annotated[str, _ROUTE] = "",
    output: Annotated[Path | None, _OUTPUT] = None,
    approve: Annotated[list[str] | None, _APPROVE] = None,
) -> Output:
    """Open a role's browser, and write what you do in it as a scenario."""
    from e2e_verification.app.authoring.record import record as record_scenario

    view = record_scenario(options, role, route, output, partial(say, stream=sys.stderr))
    return Output(view.model_dump(by_alias=True), view.text())
