"""A model plan with one provider's models filled in."""

from collections.abc import Mapping
from pathlib import Path

from e2e_verification.agents.camel_case import CamelCase
from e2e_verification.documents.errors import InvalidInput, suggest
from e2e_verification.documents.loading import load_document
from e2e_verification.documents.model_plan import Binding, ModelPlan, Stage
from e2e_verification.documents.values import Json


class BoundModel(CamelCase):
    provider: str
    model: str | None
    model_env: str | None
    resolved: bool


class ResolvedPlan:
    def __init__(self, path: Path, provider: str | None, environ: Mapping[str, str]) -> None:
        self.plan = load_document(path, ModelPlan)
        self.source = str(path.resolve())
        self.provider = provider
        self.models: dict[str, BoundModel] = {}
        if provider is not None:
            _require("--provider", provider, sorted(self.plan.providers))
            bindings = self.plan.providers[provider]
            self.models = {slot: _bound(provider, binding, environ) for slot, binding in bindings.items()}
        self.unresolved = sorted(slot for slot, model in self.models.items() if not model.resolved)
        self.ready = provider is not None and not self.unresolved

    def stage(self, stage_id: str) -> Stage:
        stages = {stage.id: stage for stage in self.plan.stages}
        _require("--stage", stage_id, list(stages))
        return stages[stage_id]

    def document(self) -> dict[str, Json]:
        return {
            "version": self.plan.version,
            "name": self.plan.name,
            "source": self.source,
            "provider": self.provider,
            "availableProviders": [*sorted(self.plan.providers)],
            "ready": self.ready,
            "unresolvedSlots": [*self.unresolved],
            "stages": [self._stage_document(stage) for stage in self.plan.stages],
            "escalationRules": [rule.model_dump(exclude_none=True) for rule in self.plan.escalation_rules],
        }

    def _stage_document(self, stage: Stage) -> dict[str, Json]:
        document = stage.model_dump(exclude_unset=True)
        for slot in self.plan.slots:
            if slot.id == stage.model_slot:
                document["requirements"] = slot.model_dump()
        if stage.model_slot in self.models:
            document["binding"] = self.models[stage.model_slot].model_dump(by_alias=True)
        return document

    def text(self) -> str:
        lines = [f"Model plan {self.plan.name}" + (f", provider {self.provider}" if self.provider else "")]
        lines += [f"  {stage.id}: {self._who(stage)}" for stage in self.plan.stages]
        if self.provider is None:
            return "\n".join([*lines, f"Not ready: choose a --provider from {', '.join(sorted(self.plan.providers))}"])
        unset = ", ".join(self.models[slot].model_env or "" for slot in self.unresolved)
        return "\n".join([*lines, f"Not ready: set {unset}" if unset else "Ready"])

    def _who(self, stage: Stage) -> str:
        parts = [f"runs {', '.join(stage.harnesses)}"] if stage.harnesses else []
        if stage.model_slot:
            bound = self.models.get(stage.model_slot)
            model = f" ({bound.model or f'{bound.model_env} is not set'})" if bound else ""
            parts.insert(0, f"{stage.agent} on {stage.model_slot}{model}")
        return ", ".join(parts)


def _bound(provider: str, binding: Binding, environ: Mapping[str, str]) -> BoundModel:
    model = binding.model or environ.get(binding.model_env or "", "").strip() or None
    return BoundModel(provider=provider, model=model, model_env=binding.model_env, resolved=model is not None)


def _require(flag: str, name: str, choices: list[str]) -> None:
    if name not in choices:
        raise InvalidInput(
            f"{flag} {name}: the plan has no such name; choose from {', '.join(choices)}{suggest(name, choices)}"
        )
