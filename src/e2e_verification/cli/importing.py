"""The command that drafts probes from what another tool has saved. It sends nothing."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from e2e_verification.cli.options import TARGET, ConfigFile, command
from e2e_verification.cli.output import Output
from e2e_verification.loading.usual_files import usual_file

if TYPE_CHECKING:
    from e2e_verification.app.options import Options

_FILE = Argument(metavar="FILE", help="A HAR file, curl commands or a Postman collection; - for standard input.")
_OUTPUT = Option("--output", metavar="FILE", help="A new .yaml file; by default imported.yaml beside the profile.")
_ENVIRONMENT = Option("--postman-env", metavar="FILE", help="An exported Postman environment, for the variables.")


@command(TARGET)
def import_file(
    options: "Options",
    file: Annotated[str, _FILE],
    config_file: ConfigFile = "",
    role: Annotated[str, Option("--role", metavar="NAME", help="The role that made these requests.")] = "",
    output: Annotated[Path | None, _OUTPUT] = None,
    postman_environment: Annotated[Path | None, _ENVIRONMENT] = None,
) -> Output:
    """Draft checks from a HAR file, curl commands or a Postman collection, without their credentials."""
    from e2e_verification.app.authoring.import_file import ImportRequest, import_requests

    options.invocation.config_file = config_file or usual_file("profile")
    view = import_requests(options, ImportRequest(file, role, output, postman_environment))
    return Output(view.model_dump(by_alias=True), view.text())
