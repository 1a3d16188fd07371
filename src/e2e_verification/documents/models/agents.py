"""A model plan: the stages of a verification, and the kind of model that each needs. Nothing here calls one."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ModelWrapValidatorHandler, ValidationInfo, WithJsonSchema, model_validator

from e2e_verification.documents.errors import MappingNode, Source, suggest
from e2e_verification.documents.models.base import Fault, Located, Model, ValidationContext
from e2e_verification.documents.models.fields import Count, Text, Variable, Version

SLUG = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")


def _slug(written: str) -> str:
    if not SLUG.fullmatch(written):
        raise ValueError("must be lower-case words joined by hyphens, such as first-review")
    return written


Slug = Annotated[str, AfterValidator(_slug), WithJsonSchema({"type": "string", "pattern": f"^{SLUG.pattern}$"})]


class Slot(Model):
    """A kind of model, by what it must be able to do."""

    id: Slug
    """The name that stages and providers use."""
    purpose: Text
    """What it is for."""
    reasoning: Literal["standard", "high", "maximum"]
    """How hard it must think."""
    capabilities: list[Text] = Field(min_length=1)
    """What it must be able to do, such as vision."""
    max_share_percent: int = Field(strict=True, ge=1, le=100)
    """The most of the work that should go to it. This is advice, and the shares need not total 100."""


class Binding(Model):
    """Which model fills a slot."""

    model: Text | None = None
    """The model's name."""
    model_env: Variable | None = None
    """The environment variable that holds its name."""

    def faults(self) -> Iterator[Fault]:
        if len(self.written()) != 1:
            yield Fault("needs exactly one of model and model_env")


class Stage(Model):
    """One stage of a verification."""

    id: Slug
    """The name for `agent-task --stage`."""
    tasks: list[Text] = Field(min_length=1)
    """What is to be done."""
    execution: Literal["agent", "harness", "hybrid"]
    """Who does it: an agent, harnesses alone, or an agent that runs harnesses."""
    agent: Slug | None = None
    """The role, by its name under agents/."""
    model_slot: Slug | None = None
    """The kind of model that the agent needs."""
    harnesses: list[Text] = []
    """The harnesses that run."""

    def faults(self) -> Iterator[Fault]:
        needed = {"agent": ("agent", "model_slot"), "harness": ("harnesses",)}
        for key in needed.get(self.execution, ("agent", "model_slot", "harnesses")):
            if not getattr(self, key):
                yield Fault(f"a stage whose execution is '{self.execution}' needs `{key}`")
        if self.execution == "harness" and self.model_slot:
            yield Fault("a harness uses no model; remove this, or make the stage `hybrid`", "model_slot")


class EscalationRule(Model):
    """When to hand work to another slot. It is passed on to the agent, and never acted on."""

    from_slot: Slug
    """The slot that gives up."""
    to_slot: Slug
    """The slot that takes over."""
    when: Text
    """The condition, in words."""
    retry_before_escalation: Count | None = None
    """How often to try again first."""


class ModelPlan(Located):
    """Which kind of model does which stage, and which model that is for each provider."""

    version: Version
    """The version of the format."""
    name: Text
    """The plan's name."""
    slots: list[Slot] = []
    """The kinds of model."""
    providers: dict[Slug, dict[str, Binding]] = Field(min_length=1)
    """By provider, then by slot: the model. Each provider binds every slot."""
    stages: list[Stage] = Field(min_length=1)
    """The stages, in order."""
    escalation_rules: list[EscalationRule] = []
    """When one slot hands over to another."""

    @model_validator(mode="wrap")
    @classmethod
    def _cross_check(cls, written: Any, handler: ModelWrapValidatorHandler[Self], info: ValidationInfo) -> Self:
        # On what was written, since `faults` is asked only once every part is valid, and would hold these back.
        if isinstance(info.context, ValidationContext) and isinstance(written, MappingNode):
            place = Source(written.file, written.line, written)
            info.context.problems += [place.problem(fault.message, *fault.keys) for fault in _cross_faults(written)]
        return handler(written)


def _cross_faults(plan: dict[str, Any]) -> Iterator[Fault]:
    slots = [name for _, name in _texts(plan, "slots", "id")]
    for section in ("slots", "stages"):
        first: dict[str, int] = {}
        for index, name in _texts(plan, section, "id"):
            if first.setdefault(name, index) != index:
                yield Fault(f"{section}[{first[name]}] has this id too", section, index, "id")
    for section, key in (("stages", "model_slot"), ("escalation_rules", "from_slot"), ("escalation_rules", "to_slot")):
        for index, name in _texts(plan, section, key):
            if name not in slots:
                yield Fault(_no_slot(name, slots), section, index, key)
    if isinstance(providers := plan.get("providers"), dict):
        for provider, bindings in providers.items():
            if isinstance(bindings, dict):
                yield from _binding_faults(provider, list(bindings), slots)


def _binding_faults(provider: str, bound: Sequence[str], slots: Sequence[str]) -> Iterator[Fault]:
    yield from (Fault(_no_slot(name, slots), "providers", provider, name) for name in bound if name not in slots)
    if missing := [name for name in slots if name not in bound]:
        yield Fault(f"binds no model to {', '.join(missing)}", "providers", provider)


def _texts(plan: dict[str, Any], section: str, key: str) -> list[tuple[int, str]]:
    items = plan.get(section)
    mappings = [pair for pair in enumerate(items) if isinstance(pair[1], dict)] if isinstance(items, list) else []
    return [(index, str(item[key])) for index, item in mappings if item.get(key) is not None]


def _no_slot(name: str, slots: Sequence[str]) -> str:
    return f"no slot is called '{name}'{suggest(name, slots)}"


class Handoff(Model):
    """What a role is given, and what it hands back."""

    inputs: list[Text]
    """What the role is given."""
    outputs: list[Text]
    """What it hands back."""


class AgentRole(Located):
    """A role for a coding agent. The procedures are in its skills."""

    version: Version
    """The version of the format."""
    name: Slug
    """The file's name, without its extension."""
    description: Text
    """What the role is for."""
    skills: list[Slug]
    """The names of its skills."""
    default_workflows: list[Text] = []
    """Workflows to start from, as paths under the asset root."""
    responsibilities: list[Text] = Field(min_length=1)
    """What it answers for."""
    stop_conditions: list[Text] = Field(min_length=1)
    """When it stops and asks."""
    handoff: Handoff
    """What goes in and what comes out."""

    def faults(self) -> Iterator[Fault]:
        stem = Path(self.source.file).stem
        if stem and stem != self.name:
            yield Fault(f"must be the file's name, '{stem}'", "name")
