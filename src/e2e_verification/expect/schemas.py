"""Validation against a JSON Schema file. Imported only by checks that name one."""

from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.protocols import Validator
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from e2e_verification.documents.values import Json
from e2e_verification.expect.observation import CannotJudge, read_json
from e2e_verification.expect.patterns import Pattern
from e2e_verification.expect.values import EXACT, is_number
from e2e_verification.expect.wording import MAX_OFFENDERS, show


def schema_faults(file: Path, document: Json) -> list[str]:
    """The first few ways in which the document departs from the schema."""
    try:
        errors = islice(_validator(file.absolute()).iter_errors(document), MAX_OFFENDERS)  # type: ignore[arg-type]
        return [_describe(error) for error in errors]
    except Unresolvable as error:
        raise CannotJudge(f"{file.name} refers to {error.ref}, which is not in a readable local file") from None
    except RecursionError:
        raise CannotJudge(f"the JSON is nested too deeply, or {file.name} refers to itself without end") from None
    except ArithmeticError:
        raise CannotJudge("a number is too large to validate") from None


def _describe(error: ValidationError) -> str:
    # The library's messages quote values as Python does, which redaction would not recognise.
    if error.validator in ("required", "additionalProperties", "dependentRequired"):
        return f"at {error.json_path}, {error.message}"
    rule = f"{error.validator} {show(error.validator_value)}" if error.validator else "a schema of false"
    return f"{error.json_path}: {show(error.instance)} (breaks {rule})"


@lru_cache(maxsize=256)
def _validator(file: Path) -> Validator:
    schema = _read(file)
    dialect = validators.validator_for(schema, default=Draft202012Validator)
    try:
        dialect.check_schema(schema)
    except SchemaError as error:
        raise CannotJudge(f"{file.name} is not a JSON Schema: at {error.json_path}, {error.message}") from None
    exact = validators.extend(  # type: ignore[no-untyped-call]
        dialect,
        {"multipleOf": _multiple_of, "pattern": _pattern},
        type_checker=dialect.TYPE_CHECKER.redefine("integer", _is_integer),
    )
    if isinstance(schema, dict):
        # References resolve beside the file, whatever address the schema gives itself.
        schema = {**_without_dialect(schema), "id" if "id" in dialect.META_SCHEMA else "$id": file.as_uri()}
    registry: Registry[Any] = Registry(retrieve=_local_file)  # type: ignore[call-arg]
    validator: Validator = exact(schema, registry=registry)
    return validator


def _without_dialect(schema: Any) -> Any:
    # On meeting `$schema` the library would go back to its own validator, which is not exact.
    return {key: value for key, value in schema.items() if key != "$schema"} if isinstance(schema, dict) else schema


@lru_cache(maxsize=256)
def _local_file(uri: str) -> Resource[Any]:
    parts = urlsplit(uri)
    if parts.scheme != "file" or parts.netloc:
        raise LookupError(uri)
    return DRAFT202012.create_resource(_without_dialect(_read(Path(url2pathname(parts.path)))))


def _read(file: Path) -> Any:
    try:
        schema = read_json(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise CannotJudge(f"{file.name} cannot be read ({error.strerror})") from None
    except ValueError as error:
        raise CannotJudge(f"{file.name} is not JSON ({error})") from None
    if not isinstance(schema, dict | bool) or (
        isinstance(schema, dict) and not isinstance(schema.get("$schema", ""), str)
    ):
        raise CannotJudge(f"{file.name} is not a JSON Schema")
    return schema


def _is_integer(_checker: object, value: object) -> bool:
    return is_number(value) and value == Decimal(value).to_integral_value()


def _multiple_of(_validator: Validator, step: Decimal, value: object, _schema: object) -> Iterator[ValidationError]:
    if is_number(value) and EXACT.remainder(value, step):
        yield ValidationError("not a multiple")


def _pattern(_validator: Validator, pattern: str, value: object, _schema: object) -> Iterator[ValidationError]:
    if isinstance(value, str) and not Pattern(pattern).found_in(value):
        yield ValidationError("does not match")
