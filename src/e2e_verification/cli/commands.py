"""The list of commands. Each imports its use case when it is called, so that none pays for the others."""

from typing import Annotated

import typer

from e2e_verification import __version__
from e2e_verification.cli import agents, checking, drafting, evidence, running

app = typer.Typer(
    help="Prove who can reach what in a web application, that its writes work, and that test data is gone afterwards.",
    epilog="Exit codes: 0 for PASS and REVIEW, 2 for FAIL or invalid input, 3 for BLOCKED. Try: e2e-verify demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # They would print local variables, passwords among them.
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"e2e-verify {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


app.command()(running.demo)
app.command()(drafting.init)
app.command()(drafting.discover)
app.command()(checking.validate)
app.command()(checking.plan)
app.command()(checking.doctor)
app.command()(running.run)
app.command()(running.resume)
app.command("api", help="Run a profile's read-only HTTP checks.")(running.run_profile)
app.command("browser", help="Run a profile's read-only browser checks.")(running.run_profile)
app.command("all", help="Run all of a profile's read-only checks.")(running.run_profile)
app.command()(running.cleanup)
app.command()(evidence.report)
app.command()(evidence.audit)
app.command()(evidence.diff)
app.command()(evidence.merge)
app.command()(agents.model_plan)
app.command()(agents.agent_task)
app.add_typer(agents.skills, name="skills")
app.command()(checking.assets)
