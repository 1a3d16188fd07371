"""Turn a record into the JSON that may be stored: redacted, and bounded in size."""

from decimal import Decimal
from typing import cast

from pydantic import BaseModel

from e2e_verification.documents.values import Json
from e2e_verification.evidence.records import CheckRecord, Control, RowPart, StepMetadata
from e2e_verification.evidence.redaction.names import MASK
from e2e_verification.evidence.redaction.redactor import CUT, Redactor

# The evidence's own vocabulary, and what `resume` and the readers need letter for letter.
OWN_FIELDS = frozenset(
    {"contract_version", "status", "functional_status", "usability_status", "risk", "risks", "kind", "severity"}
    | {"run_id", "step_id", "step", "harness", "workflow_digest", "profile_digest", "tool_version", "marker"}
    | {"started_at", "updated_at", "finished_at", "at", "today", "path", "evidence", "outcome", "effect", "variant"}
    | {"reason_code", "batch_id", "variable_digests", "approval_risks"}
    | {"invocation", "variables", "secret_variables", "summary", "source", "source_revision", "missing_approvals"}
)
# Text as the documents or the operator wrote it. Any field in neither set was observed, or may hold what was.
WRITTEN_FIELDS = frozenset(
    {"id", "role", "roles", "title", "scenario", "check", "case_id", "category", "page", "state", "shard", "known"}
    | {"workflow", "profile", "name", "user", "approved_by", "not_run", "uncovered_operations", "covered_by"}
    | {"command", "next_commands", "allowances", "deletions", "risk_rules", "sent_with"}
    | {"private_not_checked", "resource", "action", "meant", "sent_by"}
)

_TEXT_LIMIT = 4000
_LIMITS = {"curl": 16_000, "expected": 16_000, "observed": 8000}
_MOST_ITEMS = 200
_DEEPEST = 20
_ALWAYS = frozenset(
    {"id", "role", "subject", "status", "functional_status", "usability_status", "reason", "expected", "observed"}
    | {"reason_code", "elapsed_ms", "source", "artifacts"}
)


def serialize(record: BaseModel | RowPart, redactor: Redactor) -> dict[str, Json]:
    """Return a record as it may be stored: redacted, and bounded in size."""
    is_row = isinstance(record, CheckRecord | Control)  # There are many of these, so what is empty is left out.
    stored: dict[str, Json] = {}
    for name in type(record).__slots__ if isinstance(record, RowPart) else vars(record):
        if value := getattr(record, name):
            stored[name] = _field(name, value, redactor)
        elif name in _ALWAYS if is_row else value is not None:
            stored[name] = value
    if isinstance(record, StepMetadata):
        stored |= cast(dict[str, Json], _observed(record.model_extra, redactor))
    return stored


def _field(name: str, value: object, redactor: Redactor) -> Json:
    if isinstance(value, str):
        if name in OWN_FIELDS:
            return str(value)
        if name in WRITTEN_FIELDS:
            return redactor.scrub_written(value)
        return redactor.excerpt(value, _LIMITS.get(name, _TEXT_LIMIT))
    if isinstance(value, int):
        return value
    if isinstance(value, RowPart):
        return serialize(value, redactor)
    if isinstance(value, BaseModel):
        return cast(Json, dict(vars(value))) if name in OWN_FIELDS else serialize(value, redactor)
    if name in ("measurements", "notes", "usability"):
        return _observed(value, redactor)
    if isinstance(value, list | tuple):
        return [_field(name, item, redactor) for item in value]
    if isinstance(value, dict):
        return {key: _field(name, item, redactor) for key, item in value.items()}
    return cast(Json, value)


def _observed(value: object, redactor: Redactor, depth: int = 0) -> Json:
    """Redact and bound a value of any shape, such as an adapter's measurements."""
    if depth > _DEEPEST:
        return CUT
    if isinstance(value, dict):
        kept = {
            redactor.excerpt(str(key), _TEXT_LIMIT): (
                MASK if redactor.is_secret_field(str(key), item) else _observed(item, redactor, depth + 1)
            )
            for key, item in list(value.items())[:_MOST_ITEMS]
        }
        return kept | {CUT: len(value) - _MOST_ITEMS} if len(value) > _MOST_ITEMS else kept
    if isinstance(value, list | tuple):
        items = [_observed(item, redactor, depth + 1) for item in value[:_MOST_ITEMS]]
        return [*items, CUT] if len(value) > _MOST_ITEMS else items
    if value is None or (isinstance(value, int | float | Decimal) and Decimal(value).is_finite()):
        return redactor.scrub_json(cast(Json, value))
    return redactor.excerpt(str(value), _TEXT_LIMIT)
