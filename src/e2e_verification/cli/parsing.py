"""From a command's parameters to `Options`. A parameter is named as the field that it fills."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typer import Context

if TYPE_CHECKING:
    from e2e_verification.app.options import Options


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
