"""Writes a drafted scenario, and a workflow that runs it, as YAML."""

from collections.abc import Iterator, Set

from e2e_verification.discovery.draft.yaml_file import comment, flow
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Json
from e2e_verification.recording.scenario import DraftedCheck, DraftedScenario

_WIDEST_LINE = 120


def scenario_text(scenario: DraftedScenario, name: str, role: str) -> str:
    """Return a file that a profile can include."""
    lines = [
        "# Written by `e2e-verify record`. Each `expect` is what the page did then: keep what it must do.",
        "scenarios:",
        f"  - id: {flow(name)}",
        f"    role: {flow(role)}",
        "    steps:",
        *(f"      {line}" for check in scenario.checks for line in _lines_of(check)),
    ]
    return "\n".join(lines) + "\n"


def workflow_text(name: str, profile: str, risks: Set[Risk]) -> str:
    """Return a workflow that runs one scenario, with an approval that is named after each of its classes."""
    step: dict[str, Json] = {"id": "replay", "harness": "scenarios"}
    if ordered := sorted(risks, key=lambda each: (each is Risk.DOWNLOAD, each.gravity)):
        step |= {"risk": ordered[0].value, "approval": ordered[0].value}
        step |= {"also": {each.value: each.value for each in ordered[1:]}} if ordered[1:] else {}
    step["args"] = {"only": [name]}
    return f"version: 1\nname: {flow(name)}\nprofile: {flow(profile)}\nsteps:\n  - {flow(step)}\n"


def _lines_of(check: DraftedCheck) -> Iterator[str]:
    yield from (comment(f"TO DO: {each}") for each in dict.fromkeys(check.remarks))
    yield f"- id: {flow(check.id)}"
    for key, value in check.keys.items():
        yield from (f"  {line}" for line in _entry(key, value, 8))
    if cleanup := check.cleanup:
        yield from (f"  {comment(f'TO DO: {each}')}" for each in cleanup.gaps)
        # A write without a cleanup is never sent, where one with a wrong cleanup would be left behind.
        yield from (f"  {'# ' if cleanup.gaps else ''}{line}" for line in _entry("cleanup", cleanup.parts, 10))


def _entry(key: str, value: Json, indent: int) -> Iterator[str]:
    """Yield a key with its value: on one line if that is short, and each step on a line of its own."""
    line = f"{flow(key)}: {flow(value)}"
    is_short = indent + len(line) <= _WIDEST_LINE
    if isinstance(value, list) and not (is_short and (key != "do" or len(value) == 1)):
        yield from (f"{flow(key)}:", *(f"  - {flow(each)}" for each in value))
    elif isinstance(value, dict) and not is_short:
        yield f"{flow(key)}:"
        yield from (f"  {line}" for inner in value for line in _entry(inner, value[inner], indent + 2))
    else:
        yield line
