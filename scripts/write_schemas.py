"""Write schemas/*.schema.json from the models. With --check, only say whether they are up to date."""

import ast
import inspect
import json
import sys
from functools import cache
from itertools import pairwise
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from generated_files import write_or_check
from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from e2e_verification.documents.models.base import Model

DIRECTORY = Path(__file__).resolve().parent.parent / "schemas"
# The name of each schema, and its model.
SCHEMAS = {
    "profile-v1": "e2e_verification.documents.models.profile:Profile",
    "include-v1": "e2e_verification.documents.models.profile:Lists",
    "workflow-v1": "e2e_verification.documents.models.workflow:Workflow",
    "ui-audit-v1": "e2e_verification.documents.models.ui_audit:UiAudit",
    "ui-audit-fixture-v1": "e2e_verification.documents.models.ui_audit:Fixture",
    "model-plan-v1": "e2e_verification.documents.models.agents:ModelPlan",
    "agent-v1": "e2e_verification.documents.models.agents:AgentRole",
    "run-v2": "e2e_verification.evidence.records:RunRecord",
    "evidence-v2": "e2e_verification.evidence.records:StepResult",
    "run-v1": "contract_1_1:RunRecordV1",
    "evidence-v1": "contract_1_1:StepResultV1",
}


class EvidenceSchema(GenerateJsonSchema):
    """Describes a model as it is stored."""

    def encode_default(self, dft: Any) -> Any:
        if isinstance(dft, BaseModel):  # Older versions of pydantic do not build a deferred model for this.
            type(dft).model_rebuild()
        return super().encode_default(dft)


class DocumentSchema(EvidenceSchema):
    """Describes what a person may write, which is more than what the models hold once loaded."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return {**super().str_schema(schema), "type": ["string", "number"]}

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        model, written = schema["cls"], super().model_schema(schema)
        if not issubclass(model, Model):
            return written
        properties = written["properties"]
        written["patternProperties"] = {"^x-": {"description": "Free for your own use, such as YAML anchors."}}
        if "paths" in model.internal:
            written["patternProperties"]["^\\$"] = properties["paths"]["additionalProperties"]
        for name, field in model.model_fields.items():
            key = field.alias or name
            if name in model.internal:
                del properties[key]
            elif description := _descriptions(model).get(name):
                properties[key]["description"] = description
        if not model.short_forms:
            return written
        heading = {key: written.pop(key) for key in ("title", "description") if key in written}
        return {**heading, "anyOf": [written, *model.short_forms]}


@cache
def _descriptions(model: type[Model]) -> dict[str, str]:
    """The string that stands under each field."""
    found: dict[str, str] = {}
    for base in reversed(model.__bases__):
        if issubclass(base, Model):
            found |= _descriptions(base)
    definition = ast.parse(inspect.getsource(model)).body[0]
    for statement, following in pairwise(getattr(definition, "body", [])):
        match statement, following:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                found[name] = " ".join(text.split())
    return found


def schema_text(name: str) -> str:
    model = resolve_name(SCHEMAS[name])
    generator = DocumentSchema if issubclass(model, Model) else EvidenceSchema
    kind, _, version = name.rpartition("-")
    heading = {"$schema": generator.schema_dialect, "$id": f"urn:e2e-verification:schema:{kind}:{version}"}
    return json.dumps(heading | model.model_json_schema(schema_generator=generator), indent=2) + "\n"


def main(arguments: list[str]) -> int:
    texts = {DIRECTORY / f"{name}.schema.json": schema_text(name) for name in SCHEMAS}
    return write_or_check(texts, arguments, "python scripts/write_schemas.py")


if __name__ == "__main__":
    Model.built_on_use = False
    sys.exit(main(sys.argv[1:]))
