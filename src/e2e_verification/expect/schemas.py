"""Validation against a JSON Schema file. Imported only by checks that name one."""

import json
import posixpath
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname

from jsonschema_rs import ValidationError, ValidationErrorKind, Validator, validator_for

from e2e_verification.documents.values import Json
from e2e_verification.expect.observation import CannotJudge, Comparison, Quoted, field_names, read_json
from e2e_verification.expect.values import MAX_OFFENDERS, show

_WITHOUT_OPERAND = ("falseSchema", "anyOf", "oneOf", "propertyNames", "contains", "uniqueItems", "unevaluatedItems")


def compare_with_schema(file: Path, document: Json, expected: str) -> Comparison:
    """Compare a document with a schema, naming the first few ways in which it departs from it."""
    validator = _validator(file.absolute())
    try:
        errors = list(islice(validator.iter_errors(document), MAX_OFFENDERS))
    except ValueError as fault:
        raise CannotJudge(f"the JSON cannot be compared with {file.name} ({fault})") from None
    errors.sort(key=lambda error: -len(error.instance_path))
    observed, quoted = [], []
    for error in errors:
        value: Any = error.instance
        operands = [] if error.kind.name in _WITHOUT_OPERAND else [error.kind.value]
        observed.append(_describe(error, value, operands))
        quoted += [Quoted(each, field_names(_path(error))) for each in (value, operands)]
    return Comparison(not errors, expected, "; ".join(observed), quoted)


def _describe(error: ValidationError, value: Json, operands: list[Json]) -> str:
    # The library's messages quote values in a way of their own, which redaction would not recognise.
    keyword = error.kind.name
    if keyword == "required":
        return f"at {_path(error)}, {operands[0]!r} is a required property"
    if keyword in ("additionalProperties", "unevaluatedProperties"):  # These name keys only.
        return f"at {_path(error)}, {error.message}"
    rule = "a schema of false" if keyword == "falseSchema" else " ".join([keyword, *map(show, operands)])
    return f"{_path(error)}: {show(value)} (breaks {rule})"


def _path(error: ValidationError) -> str:
    steps = error.instance_path
    return "$" + "".join(f".{each}" if str(each).isidentifier() else f"[{json.dumps(each)}]" for each in steps)


@lru_cache(maxsize=256)
def _validator(file: Path) -> Validator:
    files = _LocalFiles()
    schema = files.read(file)
    try:
        return validator_for(schema, retriever=files.retrieve, base_uri=file.as_uri(), validate_formats=False)
    except ValidationError as error:
        if isinstance(error.kind, ValidationErrorKind.Referencing):
            raise CannotJudge(f"{file.name} refers to what is not in a readable local file: {error.message}") from None
        raise CannotJudge(f"{file.name} is not a JSON Schema: at {_path(error)}, {error.message}") from None
    except ValueError as error:
        raise CannotJudge(f"{file.name} is not a JSON Schema: {error}") from None


class _LocalFiles:
    """Gives a schema the files that it refers to. They are looked for beside it, whatever `$id` it gives itself."""

    def __init__(self) -> None:
        self._places: dict[str, str] = {}  # By the `$id` of each file that was read: where it really is.

    def read(self, file: Path) -> Any:
        try:
            schema = read_json(file.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise CannotJudge(f"{file.name} cannot be read ({error.strerror})") from None
        except ValueError as error:
            raise CannotJudge(f"{file.name} is not JSON ({error})") from None
        if not isinstance(schema, dict | bool):
            raise CannotJudge(f"{file.name} is not a JSON Schema, which is an object")
        if isinstance(schema, dict) and schema.get("$ref") in ("#", file.name):  # The library would accept anything.
            raise CannotJudge(f"{file.name} refers to itself without end")
        if isinstance(schema, dict) and isinstance(own := schema.get("$id", schema.get("id")), str):
            self._places[own] = file.as_uri()
        return schema

    def retrieve(self, uri: str) -> Any:
        wanted = urlsplit(uri)
        for own, place in self._places.items():
            if urlsplit(own)[:2] == wanted[:2]:
                relative = posixpath.relpath(wanted.path or "/", posixpath.dirname(urlsplit(own).path) or "/")
                wanted = urlsplit(urljoin(place, relative))
                break
        if wanted.scheme != "file" or wanted.netloc:
            raise LookupError("nothing is fetched")
        return self.read(Path(url2pathname(wanted.path)))
