"""`stub`: the calls that a stub received."""

from collections.abc import Mapping
from functools import partial

from e2e_verification.checks.action import ActionResult, Executor
from e2e_verification.checks.context import StepContext
from e2e_verification.documents.values import Json, dump_json, render_text
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.permit import Ticket
from e2e_verification.drivers.stubs.listeners import running_stubs
from e2e_verification.drivers.stubs.script import Script
from e2e_verification.drivers.target import Target
from e2e_verification.expect.judge import judge
from e2e_verification.expect.observation import Comparison, Observation


async def running_scripts(step: StepContext, target: Target) -> Mapping[str, Script]:
    """Return the profile's stubs by name. They are started once, and listen until the step ends."""
    return await step.resources.get(running_stubs, partial(running_stubs, target))


class StubExecutor(Executor):
    """Compares the list of a stub's calls in this scenario."""

    async def check_ready(self) -> None:
        self._name = render_text(self.action.stub or "", self.scope)
        self._scripts = await running_scripts(self.context.step, self.target)
        if self._name not in self._scripts:
            raise Blocked(f"the profile has no stub '{self._name}'")

    async def execute(self, ticket: Ticket | None) -> ActionResult:
        calls: list[Json] = [call.record for call in self._scripts[self._name].calls]
        seen = Observation(dump_json(calls))
        seen.json = calls
        comparisons = judge(self.action.expect, seen, self.scope) or [Comparison(bool(calls), "a call", "no call")]
        return ActionResult(f"STUB {self._name}", seen, comparisons, measurements={"calls": len(calls)})
