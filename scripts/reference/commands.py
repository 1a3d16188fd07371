"""The page of commands, with their arguments and options, the exit codes and the environment variables."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import typer
from typer.core import TyperCommand

import e2e_verification
from e2e_verification.cli.commands import build_app
from reference.markdown import Undescribed, described, link, table

# An option that so many commands have is described once, and only named under each command.
_SHARED_FROM = 5

_INTRODUCTION = """\
# Commands

```sh
e2e-verify run --approve fixture-write --report junit
```

This page lists every command with its options, then the [exit codes](#exit-codes) and the
[environment variables](#environment-variables). Each command prints its own options with `--help` or `-h`."""

_EXIT_CODES = [
    ("0", "The result is PASS or REVIEW, or the command did its work."),
    ("2", "The result is FAIL, or the input is invalid. With `--fail-on review`, a REVIEW exits with 2 as well."),
    ("3", "The result is BLOCKED: something could not be checked, or a file could not be written."),
]
_EXIT_NOTES = """\
`audit`, `diff` and `skills lint` exit with 2 when they find a problem. To tell invalid input from a FAIL, add `--json`:
invalid input prints `"error": "invalid-input"` and no `status`."""

# A last part NAME stands for any name.
VARIABLES = {
    "E2E_API_BASE": "The API's address. It wins over the profile's `defaults`, and --api-base wins over it.",
    "E2E_WEB_BASE": "The pages' address. It wins over the profile's `defaults`, and --web-base wins over it.",
    "E2E_TARGET_MODE": "Where the application runs, if --target-mode is not given.",
    "E2E_HOST_ALIAS": "The host's name as a container sees it, if --host-alias is not given.",
    "E2E_EVIDENCE_DIR": "The folder for new run directories. It wins over the profile's `evidence_dir`.",
    "E2E_BROWSER_PATH": "The Chromium, Chrome or Edge program to start, in place of the one that would be found.",
    "E2E_BROWSER_ENDPOINT": "The address of a remote Chromium: a Playwright server or a DevTools address.",
    "E2E_SOURCE_SHA": "The commit that e2e-verify was built from. `doctor` and every run record it.",
    "E2E_GATE_PASSWORD": "The password for `init --basic-auth`.",
    "E2E_IMPORTED_NAME": "A value that `import` kept out of its draft, such as a credential. The draft names it.",
    "E2E_TYPED_NAME": "A secret that you typed during `record`. The recorded scenario names it.",
    "E2E_ADMIN_ID": "With E2E_ADMIN_PASSWORD, the user name that the sample shop gives its admin.",
    "E2E_ADMIN_PASSWORD": "With E2E_ADMIN_ID, the password that the sample shop gives its admin.",
    "E2E_WEBHOOK_SECRET": "The secret of the sample shop's webhooks. `demo` sets it for the shop's profile.",
}
_VARIABLE_NOTES = """\
A profile names further variables of its own, with keys such as `password_env` and with `${env:NAME}`.
`plan` lists them. For a role `clerk`, `init` chooses names such as `E2E_CLERK_PASSWORD`.
A variable that is already set wins over one in an `--env-file`.

e2e-verify also follows `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY`, `NO_PROXY`, `SSL_CERT_FILE` and `SSL_CERT_DIR`
(see [HTTP](../http.md)), and `PLAYWRIGHT_BROWSERS_PATH` and `NO_COLOR`."""


class OptionRow(NamedTuple):
    """An argument or an option, as a table shows it."""

    written: str
    meaning: str


def page() -> Iterator[str]:
    """Yield the paragraphs of the page."""
    root = typer.main.get_command(build_app())
    commands = dict(_commands_of(root))
    rows = {name: [_row_of(name, each) for each in command.params] for name, command in commands.items()}
    uses = Counter(row for each in rows.values() for row in each)
    shared = sorted(row for row, count in uses.items() if count >= _SHARED_FROM)

    yield _INTRODUCTION
    summaries = {name: described(name, command.help) for name, command in commands.items()}
    yield table(("Command", "What it does"), [(link(name, f"`{name}`"), text) for name, text in summaries.items()])
    for name, command in commands.items():
        yield from (f"## {name}", f"`{_usage_of(name, command)}`", summaries[name])
        if own := [row for row in rows[name] if row not in shared]:
            yield table(("Option", "Meaning"), own)
        names = [each.opts[0] for each, row in zip(command.params, rows[name], strict=True) if row in shared]
        yield f"{link('Shared options')}: {', '.join(f'`{each}`' for each in names)}."
    yield from ("## Shared options", table(("Option", "Meaning"), shared))
    yield from ("## Options without a command", table(("Option", "Meaning"), [_row_of("", p) for p in root.params]))
    yield from ("## Exit codes", table(("Code", "Meaning"), _EXIT_CODES), _EXIT_NOTES)
    yield from ("## Environment variables", variables_table(Path(e2e_verification.__file__).parent), _VARIABLE_NOTES)


def variables_table(source: Path) -> str:
    """Return the table of variables, which must describe each one that the source under this folder names."""
    texts = (path.read_text("utf-8") for path in sorted(source.rglob("*.py")))
    prefixes = tuple(name.removesuffix("_NAME") for name in VARIABLES if name.endswith("_NAME"))
    for name in (name for text in texts for name in re.findall(r"\bE2E_[A-Z_]*[A-Z]", text)):
        if name not in VARIABLES and not name.startswith(prefixes):
            raise Undescribed(f"the variable {name}, which belongs in scripts/reference/commands.py,")
    return table(("Variable", "Meaning"), [(f"`{name}`", described(name, text)) for name, text in VARIABLES.items()])


def _commands_of(group: Any) -> Iterator[tuple[str, Any]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from ((f"{name} {inner}", each) for inner, each in _commands_of(command))
        else:
            yield name, command


def _usage_of(name: str, command: Any) -> str:
    needed = [_written(each) for each in command.params if each.required or _is_argument(each)]
    return " ".join(["e2e-verify", name, *needed, "[OPTIONS]"])


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _written(parameter: Any) -> str:
    if _is_argument(parameter):
        return str(parameter.metavar or parameter.name.upper())
    as_in_help, _ = parameter.get_help_record(typer.Context(TyperCommand("e2e-verify")))
    return re.sub(r"<(.*?)>", r"\1", as_in_help).strip()  # Typer writes choices as <a|b>.


def _row_of(command: str, parameter: Any) -> OptionRow:
    meaning = described(f"{command} {parameter.opts[0]}", parameter.help)
    default = f" The default is `{parameter.default}`." if parameter.default else ""
    return OptionRow(f"`{_written(parameter)}`", meaning + default)
