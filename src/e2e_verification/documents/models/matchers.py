"""Matchers: what must be true of one value."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any, Literal

from pydantic import Field

from e2e_verification.documents.jsonpath import path_fault
from e2e_verification.documents.models.base import Fault, Model, Value
from e2e_verification.documents.models.fields import Flag, JsonPath, Regex
from e2e_verification.documents.values import PLACEHOLDER

_TAKE_A_MATCHER = frozenset({"not", "length", "each", "any", "sum"})
_TAKE_NULL = frozenset({"equals", "contains"})


def spell_out_nulls(written: Any, matcher_keys: frozenset[str]) -> Any:
    """Turn `not: null` and the like into a comparison with null, so that it is not read as an absent key."""
    if not isinstance(written, dict) or None not in written.values():
        return written
    return {key: {"equals": None} if value is None and key in matcher_keys else value for key, value in written.items()}


def blank_keys(model: Model, may_be_null: frozenset[str] = frozenset()) -> Iterator[Fault]:
    """Yield a fault for each key that was written without a value."""
    for name in model.model_fields_set:
        if model.__dict__[name] is None and name not in may_be_null:
            yield Fault("has no value, so it would check nothing", name.rstrip("_"))


class By(Model):
    """Which part of each item a list matcher looks at."""

    short_forms = [{"const": True}]

    by: JsonPath | None = None
    """Compare what this JSONPath selects in each item, not the whole item."""

    @classmethod
    def expand(cls, written: Any) -> Any:
        if written is not True and not isinstance(written, dict):
            raise ValueError("must be true or {by: JSONPATH}; for the opposite, put it under `not`")
        return {} if written is True else written


class Sorted(By):
    """The order that a list must have."""

    short_forms = [{"enum": [True, "asc", "desc"]}]

    descending: Flag = False
    """Largest first."""

    @classmethod
    def expand(cls, written: Any) -> Any:
        if written is True or written in ("asc", "desc"):
            return {"descending": written == "desc"}
        if not isinstance(written, dict):
            raise ValueError("must be true, asc, desc or {by, descending}; for the opposite, put it under `not`")
        return written


class Precedes(Model):
    """Two kinds of item, one of which must come before the other."""

    first: "Matcher"
    """The item that must come earlier."""
    then: "Matcher"
    """The items that each need an earlier `first`."""
    by: JsonPath | None = None
    """Pair only items that agree on what this JSONPath selects."""


class Matcher(Model):
    """What must be true of a value. A plain value or list means `equals`. A JSONPath as a key matches that part."""

    # `null` is a value, so ask `model_fields_set` what was written.
    internal = frozenset({"paths"})
    short_forms = [{"type": ["string", "number", "boolean", "null", "array"]}]
    unknown_key_advice = "; to look into an object write `$.KEY`, and to compare a whole one, `equals`"

    paths: dict[str, "Matcher"] = {}  # The keys that start with `$`.
    equals: Value = None
    """The same value, with no coercion: 1, "1" and true differ; 4.5 equals 4.50."""
    not_: "Matcher | None" = Field(default=None, alias="not")
    """A matcher that must not hold."""
    in_: Value = Field(default=None, alias="in")
    """A list of the values that are allowed."""
    contains: Value = None
    """A part of the text, or an item of the list."""
    matches: Regex | None = None
    """A regular expression that is found in the text."""
    exists: Flag | None = None
    """Whether there is a value at all. null is a value."""
    type: Literal["string", "number", "integer", "boolean", "null", "array", "object"] | None = None
    """The JSON type of the value."""
    length: "Matcher | None" = None
    """A matcher for the number of items or characters."""
    lt: Value = None
    """Less than this."""
    lte: Value = None
    """At most this."""
    gt: Value = None
    """Greater than this."""
    gte: Value = None
    """At least this."""
    between: tuple[Value, Value] | None = None
    """[low, high], both included."""
    each: "Matcher | None" = None
    """A matcher for every item. An empty list fails."""
    any: "Matcher | None" = None
    """A matcher for at least one item."""
    sum: "Sum | None" = None
    """A matcher for the sum of the items."""
    same_items: Value = None
    """A list with the same items, in any order."""
    unique: By | None = None
    """No two items are the same: true, or {by: JSONPATH}."""
    sorted: Sorted | None = None
    """The items are in order: true, asc, desc, or {by, descending}."""
    per: "Per | None" = None
    """Group the items `by` a JSONPath; the other keys are a matcher for each group."""
    precedes: Precedes | None = None
    """Every item that matches `then` has an earlier one that matches `first`."""

    @classmethod
    def expand(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return {"equals": written}
        paths = {key: value for key, value in written.items() if str(key).startswith("$")}
        rest = spell_out_nulls({key: value for key, value in written.items() if key not in paths}, _TAKE_A_MATCHER)
        if rest.get("type", "") is None:
            rest["type"] = "null"
        return {**rest, "paths": paths} if paths else rest

    @property
    def claims_absence(self) -> bool:
        """Whether some part of it says that something is not there, or that there is nothing else."""
        if not self.model_fields_set.isdisjoint({"not_", "each", "lt", "lte", "same_items"}) or self.exists is False:
            return True
        is_nothing = ("equals" in self.model_fields_set and not self.equals) or self.type == "null"
        has_most = self.length is not None and not self.length.model_fields_set <= {"gt", "gte"}
        inner = (*self.paths.values(), self.any, self.per)
        is_all = has_most or isinstance(self.equals, list)
        return is_nothing or is_all or any(each and each.claims_absence for each in inner)

    def faults(self) -> Iterator[Fault]:
        fields = self.model_fields_set
        if len(fields) == 1 and "equals" in fields:
            return
        if not fields - {"by"}:
            yield Fault("an empty matcher could never fail; for an empty object write {equals: {}}")
        for path in self.paths:
            if fault := path_fault(path):
                yield Fault(f"not a JSONPath such as $.items[0].id: {fault}", path)
        if fields != {"paths"}:
            yield from blank_keys(self, _TAKE_NULL)
            yield from self._operand_faults()

    def _operand_faults(self) -> Iterator[Fault]:
        for key, operand in (("in", self.in_), ("same_items", self.same_items)):
            if not (isinstance(operand, list | None) or (isinstance(operand, str) and PLACEHOLDER.fullmatch(operand))):
                yield Fault("must be a list", key)
        bounds = [("lt", self.lt), ("lte", self.lte), ("gt", self.gt), ("gte", self.gte)]
        for key, bound in bounds + [("between", end if end is not None else False) for end in self.between or ()]:
            if isinstance(bound, bool | list | dict):
                yield Fault("a bound must be a number or text", key)
        low, high = self.between or (None, None)
        if isinstance(low, int | Decimal) and isinstance(high, int | Decimal) and low > high:
            yield Fault("write the lower bound first", "between")
        if self.contains == "":
            yield Fault("every text contains the empty text, so this could never fail", "contains")


class Sum(Matcher):
    """A matcher for the sum of a list."""

    by: JsonPath | None = None
    """Add up what this JSONPath selects in each item."""


class Per(Matcher):
    """A matcher for each group of a list's items."""

    short_forms = []

    by: JsonPath
    """The JSONPath whose value puts an item in its group."""
