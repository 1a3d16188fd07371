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
from jsonschema.exceptions import UnknownType
from jsonschema.protocols import Validator
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012, specification_with

from e2e_verification.documents.values import Json
from e2e_verification.expect.observation import CannotJudge, Comparison, Quoted, field_names, read_json
from e2e_verification.expect.patterns import Pattern
from e2e_verification.expect.values import EXACT, MAX_OFFENDERS, is_number, show


def compare_with_schema(file: Path, document: Json, expected: str) -> Comparison:
    """Compare a document with a schema, naming the first few ways in which it departs from it."""
    try:
        errors = list(islice(_validator(file.absolute()).iter_errors(document), MAX_OFFENDERS))  # type: ignore[arg-type]
        quoted = [Quoted(error.instance, field_names(error.json_path)) for error in errors]
        quoted += [Quoted([error.validator_value], field_names(error.json_path)) for error in errors]
        return Comparison(not errors, expected, "; ".join(map(_describe, errors)), quoted)
    except Unresolvable as error:
        raise CannotJudge(f"{file.name} refers to {error.ref}, which is not in a readable local file") from None
    except RecursionError:
        raise CannotJudge(f"the JSON is nested too deeply, or {file.name} refers to itself without end") from None
    except ArithmeticError:
        raise CannotJudge("a number is too large to validate") from None
    except (TypeError, AttributeError, UnknownType):
        raise CannotJudge(f"{file.name} is not a JSON Schema, or refers to something that is not") from None


def _describe(error: ValidationError) -> str:
    # The library's messages quote values as Python does, which redaction would not recognise.
    if error.validator in ("required", "additionalProperties", "dependentRequired"):  # These name keys only.
        return f"at {error.json_path}, {error.message}"
    rule = f"{error.validator} {show(error.validator_value)}" if error.validator else "a schema of false"
    return f"{error.json_path}: {show(error.instance)} (breaks {rule})"


@lru_cache(maxsize=256)
def _validator(file: Path) -> Validator:
    dialect = _dialect(_read(file))
    exact = validators.extend(  # type: ignore[no-untyped-call]
        dialect,
        {"multipleOf": _multiple_of, "pattern": _pattern},
        type_checker=dialect.TYPE_CHECKER.redefine("integer", _is_integer),
    )
    registry: Registry[Any] = Registry(retrieve=_local_file)  # type: ignore[call-arg]
    # Entered by its path, so that references resolve beside the file whatever `$id` it gives itself.
    validator: Validator = exact({"$ref": file.as_uri()}, registry=registry)
    return validator


def _dialect(schema: Any) -> type[Validator]:
    return validators.validator_for(schema, default=Draft202012Validator)


@lru_cache(maxsize=256)
def _local_file(uri: str) -> Resource[Any]:
    parts = urlsplit(uri)
    if parts.scheme != "file" or parts.netloc:
        raise LookupError(uri)
    schema = _read(Path(url2pathname(parts.path)))
    # On meeting `$schema` the library would go back to its own validator, which is not exact.
    declared = schema.pop("$schema", "") if isinstance(schema, dict) else ""
    return specification_with(declared, default=DRAFT202012).create_resource(schema)


def _read(file: Path) -> Any:
    try:
        schema: Any = read_json(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise CannotJudge(f"{file.name} cannot be read ({error.strerror})") from None
    except ValueError as error:
        raise CannotJudge(f"{file.name} is not JSON ({error})") from None
    try:
        _dialect(schema).check_schema(schema)
    except SchemaError as error:
        raise CannotJudge(f"{file.name} is not a JSON Schema: at {error.json_path}, {error.message}") from None
    return schema


def _is_integer(_checker: object, value: object) -> bool:
    return is_number(value) and value == Decimal(value).to_integral_value()


def _multiple_of(_validator: Validator, step: Decimal, value: object, _schema: object) -> Iterator[ValidationError]:
    if is_number(value) and EXACT.remainder(value, step):
        yield ValidationError("not a multiple")


def _pattern(_validator: Validator, pattern: str, value: object, _schema: object) -> Iterator[ValidationError]:
    if isinstance(value, str) and not Pattern(pattern).found_in(value):
        yield ValidationError("does not match")
