"""The list of commands. Each imports its use case when it is called, so that none pays for the others."""

from pkgutil import resolve_name
from typing import Annotated

import typer

from e2e_verification import __version__
from e2e_verification.cli.output import say

# In the order of the help page: each command's module and function.
_COMMANDS = {
    "demo": "run:demo",
    "init": "discover:init",
    "discover": "discover:discover",
    "record": "record:record",
    "import": "importing:import_file",
    "validate": "validate:validate",
    "plan": "validate:plan",
    "doctor": "validate:doctor",
    "run": "run:run",
    "resume": "run:resume",
    "api": "run:run_profile",
    "browser": "run:run_profile",
    "all": "run:run_profile",
    "try": "trying:try_request",
    "cleanup": "run:cleanup",
    "report": "evidence:report",
    "audit": "evidence:audit",
    "diff": "evidence:diff",
    "merge": "evidence:merge",
    "model-plan": "agents:model_plan",
    "agent-task": "agents:agent_task",
    "skills": "agents:skills",
    "assets": "validate:assets",
}
_HELP = {
    "api": "Run a profile's read-only HTTP checks.",
    "browser": "Run a profile's read-only browser checks.",
    "all": "Run all of a profile's read-only checks.",
}


def build_app(only: str | None = None) -> typer.Typer:
    """Return the command line.

    With `only`, the other commands are left out, since setting them all up takes a tenth of a small run.
    """
    app = typer.Typer(
        help="Prove who can reach what in a web application, that its writes work, and that test data is gone after.",
        epilog="Exit codes: 0 for PASS and REVIEW, 2 for FAIL or invalid input, 3 for BLOCKED. Try: e2e-verify demo",
        callback=_root,
        no_args_is_help=True,
        add_completion=only not in _COMMANDS,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,  # They would print local variables, passwords among them.
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in [only] if only and only in _COMMANDS else _COMMANDS:
        command = resolve_name(f"e2e_verification.cli.{_COMMANDS[name]}")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, help=_HELP.get(name))(command)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        say(f"e2e-verify {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass
