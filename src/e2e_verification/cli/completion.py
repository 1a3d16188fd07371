"""Completes the names that the documents define, for the shell."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from typer import Context

from e2e_verification.documents.errors import InvalidInput
from e2e_verification.loading.usual_files import usual_file

if TYPE_CHECKING:
    from e2e_verification.documents.models.checks import AccessRow, Check, Scenario
    from e2e_verification.documents.models.profile import Profile
    from e2e_verification.documents.models.workflow import Workflow


def _checks(profile: "Profile") -> list["Check | AccessRow | Scenario"]:
    return [*profile.api_probes, *profile.browser_probes, *profile.access, *profile.scenarios]


_IN_A_PROFILE: dict[str, Callable[["Profile"], Iterable[str]]] = {
    "--role": lambda profile: (role.name for role in profile.roles),
    "--env": lambda profile: profile.environments,
    "--only": lambda profile: (check.id for check in _checks(profile) if check.id),
    "--tag": lambda profile: (tag for check in _checks(profile) for tag in check.tags),
}
_IN_A_WORKFLOW: dict[str, Callable[["Workflow"], Iterable[str]]] = {
    "--step": lambda workflow: (step.id for step in workflow.steps),
    "--approve": lambda workflow: (name for step in workflow.steps for name in step.approvals),
}


def completer(flag: str) -> Callable[[Context, str], list[str]] | None:
    """Return the function that completes a flag's value, if the documents say which there are."""

    def complete(context: Context, incomplete: str) -> list[str]:
        with suppress(InvalidInput, OSError):  # The command itself will say what is wrong.
            # A shell may expand what is offered to it, and a name may come from anybody's table.
            names = (name for name in _names(flag, context) if re.fullmatch(r"[\w@+=:,./-]+", name))
            return [name for name in dict.fromkeys(names) if name.startswith(incomplete)]
        return []

    return complete if flag in _IN_A_PROFILE or flag in _IN_A_WORKFLOW else None


def _names(flag: str, context: Context) -> Iterable[str]:
    from e2e_verification.loading.documents import load_profile, load_workflow

    if "config_file" in context.params:
        profile = Path(context.params["config_file"] or usual_file("profile"))
    else:
        workflow = load_workflow(Path(context.params.get("workflow_file") or usual_file("workflow"))).workflow
        if flag in _IN_A_WORKFLOW:
            return _IN_A_WORKFLOW[flag](workflow)
        profile = workflow.source.locate(workflow.profile)
    return _IN_A_PROFILE[flag](load_profile(profile).profile) if flag in _IN_A_PROFILE else ()
