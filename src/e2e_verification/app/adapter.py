"""The adapter API: all that a file loaded with `--adapter` may import. See docs/adapters.md."""

import inspect
import runpy
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from e2e_verification.app.adapter_step import AdapterStep, Answer
from e2e_verification.checks.context import StepContext
from e2e_verification.checks.job import Job, JobResult
from e2e_verification.checks.scenario.mutating import MutatingRunner
from e2e_verification.checks.scenario_state import ScenarioState
from e2e_verification.checks.tasks import Task
from e2e_verification.documents.errors import InvalidInput
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Json, literal
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.target import Target
from e2e_verification.engine.harness import Harness, HarnessContext, StepPlan
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status
from e2e_verification.harnesses.selection import TargetArgs, step_plan_of, target_of
from e2e_verification.loading.documents import validate_part

__all__ = ["Answer", "Blocked", "Registry", "Status", "Step", "literal"]

Step = AdapterStep  # Its public name. Inside the package, a step is a workflow's.
AdapterHarness = Callable[[Step], Awaitable[None] | None]
SurfaceSource = Callable[[Mapping[str, str]], Iterable[str]]


@dataclass
class Registry:
    """What an adapter adds its harnesses and its surfaces to."""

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
        """Return the paths of every source that was added."""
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
    """Run each adapter's file, and return what they registered beside these harnesses."""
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


def _work(harness: AdapterHarness, context: HarnessContext) -> StepPlan:
    step = context.step
    ours = {key: value for key, value in step.args.items() if key in TargetArgs.model_fields}
    args = validate_part(TargetArgs, ours, step.source, "args")
    described = args.config or step.source.locate(context.workflow.profile).is_file()
    target = target_of(context, args) if described else context.targets.without_profile()
    risks = step.risks - {Risk.READ_ONLY}
    job = _AdapterJob(
        id=step.id, risks=risks, source=step.source, alone=True, harness=harness, target=target, args=step.args
    )
    return step_plan_of([job], target, args, ())


@dataclass(kw_only=True)
class _AdapterJob(Job):
    """A step whose harness is an adapter's function."""

    harness: AdapterHarness
    target: Target
    args: Mapping[str, Json] = field(default_factory=dict)

    async def run(self, context: StepContext, job_result: JobResult) -> None:
        await _AdapterRunner(self, ScenarioState(context, self.target, job_result)).run()


class _AdapterRunner(MutatingRunner):
    """Runs an adapter's code. No later process can continue it, since nobody knows where in its code it was."""

    def __init__(self, job: _AdapterJob, state: ScenarioState) -> None:
        super().__init__(job, state)
        self._harness, self._step = job.harness, Step(self.journal, job.args, job.source, job.risks)

    def known_tasks(self) -> Sequence[Task]:
        return self._step._writes()

    async def _run(self) -> None:
        await (super()._run() if self.job.mutates else self.go_forward())

    async def go_forward(self) -> None:
        if inspect.isawaitable(pending := self._harness(self._step)):
            await pending
        if any(risk.needs_cleanup for risk in self.job.risks) and not self.journal.attempt.writes:
            wording = "the step may write, but sent no write through `step.check`, so no cleanup could be verified"
            self.state.keep(self.job.row(Status.BLOCKED, Reason(ReasonCode.UNPROVEN, wording)))
