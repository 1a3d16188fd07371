"""From written values to models, with every error located and worded for the person who wrote them."""

import re
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from e2e_verification.documents.data_files import DataFile
from e2e_verification.documents.errors import Key, ListNode, Problem, Source, closest, holds, suggest
from e2e_verification.documents.models.base import Model, ValidationContext, keys_of

M = TypeVar("M", bound=BaseModel)

_SALVAGE_ROUNDS = 6
_MAPPING = "must be a mapping of keys to values"
_WHOLE_NUMBER = "must be a whole number"
# None of these quotes the value: it may be a secret in the wrong place.
_WORDING = {
    "missing": "is required",
    "string_type": "must be text",
    "string_too_short": "must not be empty",
    "bool_type": "must be true or false, in lower case and without quotes",
    "int_type": _WHOLE_NUMBER,
    "int_parsing": _WHOLE_NUMBER,
    "int_from_float": _WHOLE_NUMBER,
    "float_type": "must be a number",
    "list_type": "must be a list",
    "tuple_type": "must be a list",
    "dict_type": _MAPPING,
    "model_type": _MAPPING,
    "too_short": "must have at least {min_length} item(s)",
    "too_long": "must have at most {max_length} item(s)",
    "greater_than": "must be more than {gt:g}",
    "greater_than_equal": "must be at least {ge:g}",
    "less_than_equal": "must be at most {le:,.0f}",
    "value_error": "{error}",
}


@dataclass(slots=True)
class Validated(Generic[M]):
    """A model without its invalid parts, and the problems that were found."""

    model: M | None = None
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    damaged: set[int] = field(default_factory=set)  # By id: the mappings that have an error somewhere inside.
    lost: set[Key] = field(default_factory=set)  # The keys, wherever they are, whose content the model lacks.
    data_files: list[DataFile] = field(default_factory=list)


@dataclass(slots=True)
class _ErrorPlace:
    """Where in the written values an error lies."""

    steps: list[tuple[Any, Key]]  # Each container on the way, with the key taken from it.
    value: Any


def validate(model: type[M], source: Source, *, salvage: bool = False) -> Validated[M]:
    """Validate `source.node`.

    With `salvage`, what is invalid is cut out of the node and the rest becomes the model, so that references can be
    checked in the same pass. Such a model is for finding problems only.
    """
    result: Validated[M] = Validated()
    reading = ValidationContext(source)
    for attempt in range(_SALVAGE_ROUNDS if salvage else 1):
        try:
            result.model = model.model_validate(source.node, context=reading)
            break
        except ValidationError as failure:
            errors = failure.errors(include_url=False)
        spots = [_follow(source.node, error["loc"]) for error in errors]
        if attempt == 0:
            result.problems += [_problem(*pair, source, reading) for pair in zip(errors, spots, strict=True)]
        if not (salvage and _cut_out(errors, spots, reading, result.lost)):
            break
    result.problems += reading.problems + reading.data_files.problems
    result.warnings = reading.warnings
    result.data_files = reading.data_files.found
    result.lost |= reading.data_files.lost
    result.damaged = set(reading.owners)
    return result


def _follow(value: Any, location: tuple[Key, ...]) -> _ErrorPlace:
    # A location also has parts that nobody wrote, such as the long form of a short one; those are passed over.
    steps = []
    for key in location:
        if holds(value, key):
            steps.append((value, key))
            value = value[key]
    return _ErrorPlace(steps, value)


def _problem(error: ErrorDetails, spot: _ErrorPlace, source: Source, reading: ValidationContext) -> Problem:
    keys = [key for _, key in spot.steps]
    if error["type"] == "missing":
        absent = error["loc"][-1]  # It is among the keys already if it was written with no value.
        return source.problem("is required", *(keys[:-1] if spot.value is None else keys), absent)
    if error["type"] == "extra_forbidden" and spot.steps:
        return source.problem(_unknown_key(spot, reading), *keys)
    return source.problem(_message(error), *keys)


def _unknown_key(spot: _ErrorPlace, reading: ValidationContext) -> str:
    mapping, key = spot.steps[-1][0], str(spot.steps[-1][1])
    owner = reading.owners.get(id(mapping), Model)
    if key in owner.refused_keys:
        return owner.refused_keys[key]
    if not key.isprintable():
        return "unknown key; it holds an invisible character, such as a no-break space, so retype it"
    return "unknown key" + (suggest(key, keys_of(owner)) or owner.unknown_key_advice)


def _message(error: ErrorDetails) -> str:
    kind, context, value = error["type"], error.get("ctx", {}), error["input"]
    if kind in ("literal_error", "enum"):
        expected = str(context["expected"])
        hint = suggest(value, re.findall("'([^']*)'", expected)) if isinstance(value, str) else ""
        return f"must be {expected}{hint}"
    message = _WORDING[kind].format(**context) if kind in _WORDING else error["msg"]
    if value is None and kind.endswith("_type"):
        return f"has no value; it {message} (in YAML, an unquoted # starts a comment)"
    return message + ("; put it in quotes" if kind == "string_type" and isinstance(value, bool) else "")


def _cut_out(errors: list[ErrorDetails], spots: list[_ErrorPlace], reading: ValidationContext, lost: set[Key]) -> bool:
    faulty: dict[tuple[int, Key], Any] = {}
    for error, spot in zip(errors, spots, strict=True):
        if not spot.steps:
            if error["type"] != "missing" or error["loc"][0] not in ("version", "name"):
                return False
            absent = error["loc"][0]
            spot.value[absent], spot.value.lines[absent] = 1, spot.value.line  # 1 will do as either.
            continue
        container, key = spot.steps[-1]
        faulty[id(container), key] = container
        if error["type"] == "extra_forbidden":
            if meant := closest(str(key), keys_of(reading.owners.get(id(container), Model))):
                lost.add(meant)
        else:
            lost.update([key] if id(container) in reading.owners else [key for _, key in spot.steps[-2:]])
    # Later items first, so that the indexes of the others stay right.
    for (_, key), container in sorted(faulty.items(), key=lambda item: -item[0][1] if type(item[0][1]) is int else 0):
        del container[key]
        if isinstance(container, ListNode):
            del container.lines[int(key)]
    return True
