"""Lends the profile's stubs to a scenario, and accounts for their calls after its last step."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from e2e_verification.checks.context import StepContext
from e2e_verification.checks.job import Job
from e2e_verification.checks.scenario_state import ScenarioState
from e2e_verification.documents.values import dump_json
from e2e_verification.drivers.target import Target
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status

if TYPE_CHECKING:
    from e2e_verification.drivers.stubs.script import Script

_EXCERPT_CHARACTERS = 600


async def start_stubs(step: StepContext, target: Target) -> Mapping[str, "Script"]:
    """Return the profile's stubs, listening. A profile that has none does not pay for their import."""
    if not target.profile.stubs:
        return {}
    from e2e_verification.checks.actions.stub import running_scripts

    return await running_scripts(step, target)


async def lend_stubs(state: ScenarioState, job: Job) -> Mapping[str, "Script"]:
    """Start the stubs' scripts afresh for a job that has the target to itself, and return them."""
    scripts = await start_stubs(state.step, state.target)
    if not (scripts and (job.alone or job.mutates)):
        return {}
    first_step = next(task for task in job.tasks if not task.precondition)
    for script in scripts.values():
        script.start_afresh(lambda name: state.action_context(first_step).scope(name))
    return scripts


def account_for_calls(state: ScenarioState, job: Job, scripts: Mapping[str, "Script"]) -> None:
    """Count a scripted model's turns, and add a failing row for each stub that got a call without an entry."""
    turns = sum(call.api is not None for script in scripts.values() for call in script.calls)
    if turns and state.rows:
        last = next(reversed(state.rows.values()))
        last.measurements = {**last.measurements, "model_turns": turns}
    for name, script in scripts.items():
        if not script.problems:
            continue
        reason = Reason(
            ReasonCode.EXPECTATION_FAILED, "the stub {name}: {problem}", name=name, problem=script.problems[0]
        )
        row = job.row(Status.FAIL, reason)
        row.id, row.subject, row.scenario = f"{job.id}/stub:{name}", f"STUB {name}", job.tasks[0].scenario
        row.source, row.expected = str(script.stub.source), "an entry of the script for every call"
        row.observed, row.notes = f"calls without one: {script.problem_count}", script.problems[1:]
        if call := script.first_stray:
            shown = dump_json(call.chat["last"]) if call.chat else call.text
            row.excerpt = state.target.redactor.excerpt(shown, _EXCERPT_CHARACTERS)
        state.keep(row)
