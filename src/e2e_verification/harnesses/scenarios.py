"""`scenarios`: the profile's `scenarios`."""

from typing import Literal

from e2e_verification.checks.scenario import ScenarioJob
from e2e_verification.checks.suite import scenario_jobs
from e2e_verification.checks.tasks import cleanup_actions
from e2e_verification.documents.actions import ActionKind
from e2e_verification.documents.loading import validate_part
from e2e_verification.engine.harness import Setting, Work
from e2e_verification.harnesses.selection import SelectionArgs, select, target_of

ScenarioKind = Literal["api", "browser"]


class ScenarioArgs(SelectionArgs):
    kinds: list[ScenarioKind] = []


def harness(setting: Setting) -> Work:
    args = validate_part(ScenarioArgs, setting.step.args, setting.step.source, "args")
    target = target_of(setting, args)
    jobs = scenario_jobs(target, target.profile.scenarios)
    return select((job for job in jobs if not args.kinds or _kind_of(job) in args.kinds), setting, target, args)


def _kind_of(job: ScenarioJob) -> ScenarioKind:
    actions = (action for task in job.tasks for action in (task.check, *cleanup_actions(task.cleanup)))
    return "browser" if any(action.kind is ActionKind.PAGE for action in actions) else "api"
