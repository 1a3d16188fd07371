"""Matchers: what must be true of one value."""

from typing import Any

from pydantic import Field, model_validator

from e2e_verification.documents.base import Model, Value


class By(Model):
    by: str | None = None


class Sorted(By):
    descending: bool = False


class Precedes(Model):
    first: "Matcher"
    then: "Matcher"
    by: str | None = None


class Matcher(Model):
    """A scalar or list is short for `equals`. `null` is a value, so ask `model_fields_set` what was written."""

    paths: dict[str, "Matcher"] = {}  # The keys that start with `$`.
    equals: Value = None
    not_: "Matcher | None" = Field(None, alias="not")
    in_: Value = Field(None, alias="in")
    contains: Value = None
    matches: str | None = None
    exists: bool | None = None
    type: str | None = None
    length: "Matcher | None" = None
    lt: Value = None
    lte: Value = None
    gt: Value = None
    gte: Value = None
    between: tuple[Value, Value] | None = None
    each: "Matcher | None" = None
    any: "Matcher | None" = None
    sum: "Sum | None" = None
    same_items: Value = None
    unique: By | None = None
    sorted: Sorted | None = None
    per: "Per | None" = None
    precedes: Precedes | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return {"equals": written}
        paths = {key: value for key, value in written.items() if key.startswith("$")}
        rest = {key: value for key, value in written.items() if key not in paths}
        return {**rest, "paths": paths} if paths else rest


class Sum(Matcher):
    by: str | None = None


class Per(Matcher):
    by: str
