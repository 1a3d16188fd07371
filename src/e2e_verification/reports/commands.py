"""The commands that a report offers, each with what it will do."""

import shlex
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from e2e_verification.documents.models.leaks.private import PRIVATE_ROW
from e2e_verification.documents.risk import Risk
from e2e_verification.evidence.records import CLEANUP_ROW, CONTRACT_VERSION, CheckRecord
from e2e_verification.reports.command_lines import command_line, flags, target_flags
from e2e_verification.reports.model import Entry, ReportModel
from e2e_verification.reports.wording import curl_line, listed, needs_secrets

_LETS = {
    Risk.READ_ONLY: "run",
    Risk.DOWNLOAD: "download files",
    Risk.WRITE: "change data",
    Risk.DESTRUCTIVE: "delete data",
    Risk.EXTERNAL_SEND: "send messages that leave the application",
}


class OfferedCommand(NamedTuple):
    """A line to paste."""

    line: str
    effect: str
    approval: str = ""  # What it approves, if anything.


def removals(model: ReportModel) -> list[OfferedCommand]:
    """Return the commands that remove the test data which is left."""
    return [_explained(line, model) for line in model.removals]


def ways_to_go_on(model: ReportModel) -> list[OfferedCommand]:
    """Return the commands that go on with the run."""
    return [_explained(line, model) for line in model.next_commands if line not in model.removals]


def _explained(line: str, model: ReportModel) -> OfferedCommand:
    try:
        words = shlex.split(line)
    except ValueError:  # It was cut, or quoted for another shell.
        words = line.split()
    given = list(pairwise(words))
    approvals, reruns, answers = (
        [value for flag, value in given if flag == wanted] for wanted in ("--approve", "--rerun", "--resolve")
    )
    if words[1:2] == ["merge"]:
        effects = ["Joins the shards again, and sends nothing. Put a new folder's name in place of NEW-DIR."]
    elif words[1:2] != ["cleanup"]:
        effects = ["Runs each step that has not passed, the skipped ones too, and replaces this report."]
    elif approvals:
        effects = ["Removes the test data that is left, and proves it gone."]
    else:
        effects = ["Removes nothing, and records that it is gone." if answers else "Lists what is left."]
    effects += [f"It starts the step {listed(reruns)} anew, so its writes are sent again."] if reruns else []
    for name, _, answer in (each.rpartition("=") for each in answers):
        fact = "was carried out" if answer == "done" else "has left nothing"
        effects.append(f"Use it only if you have seen in the application that {name} {fact}.")
    return OfferedCommand(line, " ".join(effects), _approved(approvals, model))


def _approved(names: list[str], model: ReportModel) -> str:
    parts = []
    for name in names:
        lets = listed([_LETS[risk] for risk in model.run.approval_risks.get(name, ())], 5)
        is_new = all(each.name != name for each in model.run.approvals)
        effect = f"which lets it {lets}" if lets else "which may let it change or delete data, or send messages"
        parts.append(f"`{name}`{' for the first time' * is_new}, {effect}")
    return f"It approves {'; and '.join(parts)}." if parts else ""


def ways_to_repeat(entry: Entry, model: ReportModel) -> Iterator[OfferedCommand]:
    """Yield the commands that show whether a check's problem is still there."""
    check, given = entry.check, model.run.invocation
    as_role = f" as {check.role}" if check.role else ""
    if check.try_arguments:
        yield OfferedCommand(
            model.try_line(check), f"Makes this read again{as_role}, and prints the answer. It changes nothing."
        )
    elif (given.workflow_file or given.config_file) and given.command != "merge" and not entry.is_whole_step:
        yield _run_again(entry, model)
    if check.curl:
        effect = "Sends the request with curl" + (", and may change data." if check.risk.mutates else ".")
        needs = f" First set its variables to the secrets of {check.role}; without them it stops."
        yield OfferedCommand(curl_line(check), effect + needs * needs_secrets(check))


def _run_again(entry: Entry, model: ReportModel) -> OfferedCommand:
    check, given, step = entry.check, model.run.invocation, model.run.steps[entry.step]
    start = (
        ["run", "--workflow", given.workflow_file]
        if given.workflow_file
        else [given.command, "--config", given.config_file]
    )
    name = _name_for_only(check)
    choice = ["--only", name] if name else ["--step", entry.step] if given.workflow_file else []
    approvals = [] if step.risk is Risk.READ_ONLY else [*dict.fromkeys(each.name for each in model.run.approvals)]
    words = [*start, *choice, *target_flags(given), *flags("--adapter", given.adapters), *flags("--approve", approvals)]
    return OfferedCommand(
        command_line(*words), f"Runs {name or 'the step'} again, in a new run.", _approved(approvals, model)
    )


def _name_for_only(check: CheckRecord) -> str:
    """Return the name by which `--only` chooses a check; nothing for a sighting or a finding outside a scenario."""
    is_a_check = (check.source or check.subject) and not check.id.startswith(PRIVATE_ROW)
    return check.scenario or (check.id.removesuffix(CLEANUP_ROW) if is_a_check else "")


def ways_to_share(model: ReportModel) -> list[OfferedCommand]:
    """Return the commands that check the evidence, and that pack it."""
    if not model.stored.seal_digest or model.run.contract_version != CONTRACT_VERSION:
        return []
    check = "Checks that nothing has changed since the run, and that the evidence holds no secret."
    if model.stored.withheld:
        line = command_line("audit", "--run-dir", ".", "--seal", model.stored.seal_digest)
        return [OfferedCommand(line, f"{check} Run it in the folder of this page.")]
    line = command_line("audit", "--run-dir", model.run_dir, "--bundle", Path(f"{model.run.run_id}.zip"))
    wait = " Remove the test data that is left first." if model.run.residue else ""
    return [OfferedCommand(line, f"{check} It then writes a copy without pictures, traces and downloads.{wait}")]
