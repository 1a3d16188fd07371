"""The command that asks the target one question."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from e2e_verification.cli.options import TARGET, ConfigFile, command
from e2e_verification.cli.output import BLOCKED, Output

if TYPE_CHECKING:
    from e2e_verification.app.options import Options


@command("roles", TARGET, "within timeout_seconds headed verbosity")
def try_request(
    options: "Options",
    config_file: ConfigFile,
    words: Annotated[
        list[str] | None, Argument(metavar="[METHOD] PATH", help="The address to read, such as /orders/7.")
    ] = None,
    all_roles: Annotated[bool, Option("--all-roles", help="Read as each role.")] = False,
    page: Annotated[bool, Option("--page", help="Open the path as a page, in the browser.")] = False,
    graphql: Annotated[str, Option(metavar="QUERY", help="Send this query; the path is then its endpoint.")] = "",
    headers: Annotated[
        list[str] | None, Option("--header", "-H", metavar="'NAME: VALUE'", help="Send this header. Repeatable.")
    ] = None,
    further: Annotated[str, Option("--with", metavar="KEYS", help="Further keys of a check, as YAML or JSON.")] = "",
) -> Output:
    """Make one read as a role, and print the answer and a check to paste."""
    from e2e_verification.app.authoring.question import Question
    from e2e_verification.app.authoring.trying import try_read

    tried = try_read(options, Question(words or [], page, graphql, headers or [], further), all_roles=all_roles)
    is_whole = not any(each.problem for each in tried.answers)
    return Output(tried.model_dump(by_alias=True), tried.text(), 0 if is_whole else BLOCKED)
