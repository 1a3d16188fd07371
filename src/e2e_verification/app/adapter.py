"""The adapter API: all that a file loaded with `--adapter` may import. See docs/adapters.md."""

import inspect
import runpy
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from e2e_verification.app.adapter_step import Answer, Step
from e2e_verification.checks.context import StepContext
from e2e_verification.checks.job import Job, JobResult
from e2e_verification.checks.scenario.mutating import MutatingRunner
from e2e_verification.checks.scenario_journal import ScenarioJournal
from e2e_verification.checks.scenario_state import ScenarioState
from e2e_verification.checks.tasks import Task
from e2e_verification.documents.errors import InvalidInput
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Json, literal
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.target import Target
from e2e_verification.engine.harness import Harness, HarnessContext, StepPlan
from e2e_verification.evidence.verdicts import Status
from e2e_verification.harnesses.selection import TargetArgs, step_plan_of, target_of
from e2e_verification.loading.documents import validate_part

__all__ = ["Answer", "Blocked", "Registry", "Status", "Step", "literal"]

AdapterHarness = Callable[[Step], Awaitable[None] | None]
SurfaceSource = Callable[[Mapping[str, str]], Iterable[str]]


@dataclass
class Registry:
    harnesses: dict[str, Harness]
    surface_sources: list[SurfaceSource] = field(default_factory=list)

    def register(self, name: str, harness: AdapterHarness) -> None:
        """Let workflows say `harness: NAME`. `harness` is called with a `Step`."""
        if name in self.harnesses:
            raise InvalidInput(f"the harness name '{name}' is taken; choose another")
        try:
            inspect.signature(harness).bind(None)
        except TypeError:
            raise InvalidInput(f"the harness '{name}' must be a function that takes one argument, the step") from None
        self.harnesses[name] = partial(_work, harness)

    def add_surfaces(self, source: SurfaceSource) -> None:
        """Give `discover` paths from the root of the site, such as `/orders/{id}/`. `source` gets the variables."""
        if not callable(source):
            raise InvalidInput("add_surfaces takes a function that is given the variables and returns paths")
        self.surface_sources.append(source)

    def surfaces(self, environ: Mapping[str, str]) -> list[str]:
        try:
            paths = [path for source in self.surface_sources for path in source(environ)]
        except Blocked:
            raise
        except (Exception, SystemExit) as error:
            raise InvalidInput(f"--adapter: listing its surfaces failed: {type(error).__name__}: {error}") from None
        if odd := [path for path in paths if not (isinstance(path, str) and path.startswith("/"))]:
            raise InvalidInput(f"--adapter: a surface is a path that starts with /, not {odd[0]!r}")
        return paths


def load_adapters(paths: Iterable[Path], harnesses: Mapping[str, Harness]) -> Registry:
    registry = Registry(dict(harnesses))
    for path in paths:
        if not path.is_file():
            raise InvalidInput(f"--adapter {path}: there is no such file")
        try:
            defined = runpy.run_path(str(path), run_name=f"e2e_adapter_{path.stem}")
            hooks = [
                defined[name] for name in ("register_harnesses", "register_surfaces") if callable(defined.get(name))
            ]
            if not hooks:
                raise InvalidInput("it must define register_harnesses(registry) or register_surfaces(registry)")
            for register in hooks:
                register(registry)
        except InvalidInput as error:
            raise InvalidInput(f"--adapter {path}: {error}") from None
        except (Exception, SystemExit) as error:
            raise InvalidInput(f"--adapter {path}: it cannot be loaded: {type(error).__name__}: {error}") from None
    return registry


def _work(harness: AdapterHarness, setting: HarnessContext) -> StepPlan:
    step = setting.step
    ours = {key: value for key, value in step.args.items() if key in TargetArgs.model_fields}
    args = validate_part(TargetArgs, ours, step.source, "args")
    described = args.config or step.source.locate(setting.workflow.profile).is_file()
    target = target_of(setting, args) if described else setting.targets.without_profile()
    risks = step.risks - {Risk.READ_ONLY}
    job = _AdapterJob(
        id=step.id, risks=risks, source=step.source, alone=True, harness=harness, target=target, args=step.args
    )
    return step_plan_of([job], target, args, ())


@dataclass(kw_only=True)
class _AdapterJob(Job):
    harness: AdapterHarness
    target: Target
    args: Mapping[str, Json] = field(default_factory=dict)

    async def run(self, context: StepContext, report: JobResult) -> None:
        story = ScenarioState(context, self.target, report)
        step = Step(ScenarioJournal(story, self.key), self.args, self.source, self.risks)
        try:
            await (_AdapterRunner(self, step).run() if self.mutates else self.call(step))
        finally:
            report.rows = list(story.rows.values())
            await story.resources.close()

    async def call(self, step: Step) -> None:
        if inspect.isawaitable(pending := self.harness(step)):
            await pending


class _AdapterRunner(MutatingRunner):
    def __init__(self, job: _AdapterJob, step: Step) -> None:
        super().__init__(step._diary, job.row(Status.PASS))
        self._job = job
        self._step = step

    def tasks(self) -> Sequence[Task]:
        return self._step._writes()

    def can_go_on(self) -> bool:
        return False  # Nobody knows where in its code the adapter was.

    async def forward(self) -> None:
        await self._job.call(self._step)
        if any(risk.needs_cleanup for risk in self._job.risks) and not self.diary.attempt.writes:
            reason = "the step may write, but sent no write through `step.check`, so no cleanup could be verified"
            self.story.keep(self._job.row(Status.BLOCKED, reason))
