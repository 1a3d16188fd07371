"""`stub`: the calls that a stub received. Also what the stubs have to do with every scenario."""

from collections.abc import Callable, Mapping
from functools import partial

from e2e_verification.checks.action import ActionContext, ActionResult
from e2e_verification.checks.context import StepContext
from e2e_verification.checks.scenario.job import ScenarioJob
from e2e_verification.checks.scenario_state import ScenarioState
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.values import Json, dump_json, render_text
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.stubs.listeners import running_stubs
from e2e_verification.drivers.stubs.script import Script
from e2e_verification.drivers.target import Target
from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.verdicts import Status
from e2e_verification.expect.judge import judge
from e2e_verification.expect.observation import Comparison, Observation

_EXCERPT_CHARACTERS = 600


async def started(context: StepContext, target: Target) -> Mapping[str, Script]:
    return await context.resources.get(running_stubs, partial(running_stubs, target))


async def ready(action: Action, acting: ActionContext) -> None:
    await _script(action, acting)


async def perform(action: Action, acting: ActionContext) -> ActionResult:
    name, script = await _script(action, acting)
    calls: list[Json] = [call.record for call in script.calls]
    seen = Observation(dump_json(calls))
    seen.json = calls
    comparisons = judge(action.expect, seen, acting.scope) or [Comparison(bool(calls), "a call", "no call")]
    return ActionResult(f"STUB {name}", seen, comparisons, measurements={"calls": len(calls)})


async def _script(action: Action, acting: ActionContext) -> tuple[str, Script]:
    name, scripts = render_text(action.stub or "", acting.scope), await started(acting.context, acting.target)
    if name not in scripts:
        raise Blocked(f"the profile has no stub '{name}'")
    return name, scripts[name]


async def attend(story: ScenarioState, job: ScenarioJob) -> Callable[[], None] | None:
    """Give the stubs to a job that runs alone. What is returned accounts for their calls, after its last step."""
    scripts = await started(story.context, story.target)
    if not (job.alone or job.mutates):
        return None
    for script in scripts.values():
        script.start_afresh(lambda name: story.acting(job.steps[0]).scope(name))
    return partial(_account, story, job, scripts)


def _account(story: ScenarioState, job: ScenarioJob, scripts: Mapping[str, Script]) -> None:
    turns = sum(call.api is not None for script in scripts.values() for call in script.calls)
    if turns and story.rows:
        last = next(reversed(story.rows.values()))
        last.measurements = {**last.measurements, "model_turns": turns}
    for stub in story.target.profile.stubs:
        if scripts[stub.name].problems:
            row = _stray_row(story, job, stub.name, scripts[stub.name])
            row.source = str(stub.source)
            story.keep(row)


def _stray_row(story: ScenarioState, job: ScenarioJob, name: str, script: Script) -> CheckRecord:
    row = job.row(Status.FAIL, f"the stub {name}: {script.problems[0]}")
    row.id, row.subject, row.scenario = f"{job.id}/stub:{name}", f"STUB {name}", job.steps[0].scenario
    row.expected = "an entry of the script for every call"
    row.observed, row.notes = f"calls without one: {script.problem_count}", script.problems[1:]
    if call := script.first_stray:
        shown = dump_json(call.chat["last"]) if call.chat else call.text
        row.excerpt = story.target.redactor.excerpt(shown, _EXCERPT_CHARACTERS)
    return row
