"""The workflow: which harnesses run, in what order, and behind which approvals."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator, WithJsonSchema

from e2e_verification.documents.errors import suggest
from e2e_verification.documents.models.base import Fault, Located, Value
from e2e_verification.documents.models.fields import Count, Flag, Positive, Text, Texts, Version
from e2e_verification.documents.risk import Risk

_STEP_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}(?<!\.)")
_WINDOWS_DEVICE = re.compile(r"(?:con|prn|aux|nul|com[0-9]|lpt[0-9])(?:\..*)?", re.IGNORECASE)


def _as_written(args: Any) -> Any:
    # Only the harness knows its arguments, so they keep their lines for `validate_part`.
    if not isinstance(args, dict | None):
        raise ValueError("must be a mapping of keys to values")
    return {} if args is None else args


class Step(Located):
    """One step of a workflow: a harness with its arguments, needs and approval."""

    id: Text
    """The step's name, and that of its folder in the run directory."""
    harness: Text
    """What runs: access, api-probes, browser-probes, scenarios, or another registered harness."""
    needs: Texts = []
    """Steps that run before this one."""
    args: Annotated[dict[str, Value], PlainValidator(_as_written), WithJsonSchema({"type": "object"})] = {}
    """The harness's arguments, such as only, tags and roles."""
    when: Literal["success", "failure", "always"] = "success"
    """success: run if no step in `needs` failed or was blocked. failure: run if one failed. always: run anyway."""
    risk: Risk = Risk.READ_ONLY
    """The class of risk of the checks that the step runs."""
    approval: str = ""
    """The name that --approve must give. Every class but read-only needs one."""
    also: dict[Risk, Text] = {}
    """Further classes of risk that the step may send, each with the name of its approval."""
    retries: Count = 0
    """Extra attempts for what failed."""
    idempotent: Flag = False
    """The step may safely run again, which allows `retries` beyond read-only."""
    timeout_seconds: Positive | None = None
    """The deadline of one attempt. Cleanup is outside it."""

    @property
    def risks(self) -> frozenset[Risk]:
        return frozenset({Risk.READ_ONLY, self.risk, *self.also})

    @property
    def approvals(self) -> list[str]:
        return list(dict.fromkeys(name for name in (self.approval, *self.also.values()) if name))

    def faults(self) -> Iterator[Fault]:
        if not _STEP_ID.fullmatch(self.id):
            yield Fault("names a folder: use up to 80 letters, digits, '_', '-' and inner dots", "id")
        elif _WINDOWS_DEVICE.fullmatch(self.id):
            yield Fault("names a folder, and Windows reserves this name; choose another", "id")
        if self.risk is not Risk.READ_ONLY and not self.approval.strip():
            yield Fault(f"a {self.risk} step needs an approval; add `approval: NAME`, then run with --approve NAME")
        for risk in self.also.keys() & {Risk.READ_ONLY, self.risk}:
            yield Fault("the step holds this class already", "also", risk.value)
        if self.retries and Risk.EXTERNAL_SEND in self.risks:
            yield Fault("an external send is never retried", "retries")
        elif self.retries and len(self.risks) > 1 and not self.idempotent:
            yield Fault("a step that is not read-only is retried only with `idempotent: true`", "retries")


class Workflow(Located):
    """Which harnesses run, in what order, and behind which approvals."""

    version: Version
    """The version of the format."""
    name: Text
    """The workflow's name in reports."""
    profile: str = ""
    """The profile of the steps that name none in `args.config`."""
    steps: list[Step] = Field(min_length=1)
    """The steps. They run one at a time, in this order as far as `needs` allows."""

    def faults(self) -> Iterator[Fault]:
        yield from self._id_faults()
        yield from self._cycles()
        yield from self._shared_send_approvals()

    def _id_faults(self) -> Iterator[Fault]:
        ids = {step.id for step in self.steps}
        first: dict[str, Step] = {}
        for index, step in enumerate(self.steps):
            if (earlier := first.setdefault(step.id.casefold(), step)) is not step:
                message = f"the step on line {earlier.source.line} has this id too (letter case does not count)"
                yield Fault(message, "steps", index, "id")
            for need in step.needs:
                if need not in ids:
                    yield Fault(f"no step is called '{need}'{suggest(need, ids)}", "steps", index, "needs")

    def _cycles(self) -> Iterator[Fault]:
        from graphlib import CycleError, TopologicalSorter

        try:
            TopologicalSorter({step.id: step.needs for step in self.steps}).prepare()
        except CycleError as error:
            cycle = error.args[1][::-1]
            index = [step.id for step in self.steps].index(cycle[0])
            yield Fault(f"a cycle, so none of these could start: {' needs '.join(cycle)}", "steps", index, "needs")

    def _shared_send_approvals(self) -> Iterator[Fault]:
        gates = [
            (index, risk, name)
            for index, step in enumerate(self.steps)
            for risk, name in ((step.risk, step.approval), *step.also.items())
        ]
        sends = {name for _, risk, name in gates if name and risk is Risk.EXTERNAL_SEND}
        for index, risk, name in gates:
            if name in sends and risk is not Risk.EXTERNAL_SEND:
                key = "approval" if risk is self.steps[index].risk else "also"
                yield Fault(
                    f"'{name}' approves an external send, so it cannot also approve {risk}", "steps", index, key
                )
