"""Kinds of value that many keys share. None of them takes "yes" for true, or true for 1."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import (
    AfterValidator,
    BeforeValidator,
    GetJsonSchemaHandler,
    GetPydanticSchema,
    PlainValidator,
    ValidationInfo,
    WithJsonSchema,
)
from pydantic_core import CoreSchema, core_schema

from e2e_verification.documents.errors import Key, Source, no_such_file, suggest
from e2e_verification.documents.jsonpath import path_fault
from e2e_verification.documents.models.base import Fault, ValidationContext
from e2e_verification.documents.values import PLACEHOLDER, VARIABLE_NAME

_STATUS_TEXT = r"[1-5](?:[0-9]{2}|[xX]{2})|\$\{[^{}]+\}"
_METHOD = re.compile(r"[A-Za-z][A-Za-z_-]*")
_USUAL_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "CONNECT", "QUERY")
_WEBDAV_METHODS = ("PROPFIND", "PROPPATCH", "MKCOL", "MKCALENDAR", "COPY", "MOVE", "LOCK", "UNLOCK", "REPORT", "SEARCH")
_YEAR_SECONDS = 366 * 24 * 3600


def _exactly(schema: CoreSchema) -> GetPydanticSchema:
    # A ready schema is several times quicker to build than the same constraints as annotations.
    return GetPydanticSchema(lambda _type, _handler: {**schema})


def listed(written: Any) -> Any:
    """Return a single value as a list of one."""
    return written if isinstance(written, list | tuple | dict) or written is None else [written]


def _statuses(written: Any) -> list[int | str]:
    if type(written) is int and 100 <= written <= 599:
        return [written]
    statuses: list[int | str] = []
    for status in written if isinstance(written, list | tuple) and written else [written]:
        text = str(status)
        if not re.fullmatch(_STATUS_TEXT, text):
            raise ValueError("must be a status from 100 to 599, a class such as 2xx, or a list of those")
        statuses.append(int(text) if text.isdigit() else text if text.startswith("$") else text.lower())
    return statuses


def _method(method: str, info: ValidationInfo) -> str:
    if not _METHOD.fullmatch(method):
        # The class of risk depends on it, and must be known before anything is sent.
        raise ValueError("must be an HTTP method such as GET or POST, written out")
    method = method.upper()
    # An application may have methods of its own, such as PURGE, so only a likely slip is mentioned.
    hint = "" if method in _USUAL_METHODS or method in _WEBDAV_METHODS else suggest(method, _USUAL_METHODS)
    if hint and type(context := info.context) is ValidationContext:
        context.warnings.append(context.place.problem(f"{method} is no standard HTTP method{hint}", "method"))
    return method


def _json_path(path: str) -> str:
    if fault := path_fault(path):
        raise ValueError(f"not a JSONPath such as $.items[0].id: {fault}")
    return path


def _regex(pattern: str) -> str:
    try:
        re.compile(PLACEHOLDER.sub("0", pattern))
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


def _variable(name: str) -> str:
    if not VARIABLE_NAME.fullmatch(name):
        raise ValueError("must be the name of an environment variable, such as E2E_ADMIN_PASSWORD, not its value")
    return name


def _version(written: Any) -> Any:
    if type(written) is not int:
        raise ValueError("must be the number 1, without quotes")
    return written


def missing_file(source: Source, name: str | None, *keys: Key) -> Iterator[Fault]:
    """Yield a fault if a named file is not there. A name with a substitution is known only in the run."""
    # Unlike Path.is_file, this does not raise for a name that is too long.
    if name is not None and "${" not in name and not os.path.isfile(source.locate(name)):  # noqa: PTH113
        yield Fault(no_such_file(name), *keys)


def origin_faults(origins: Iterable[str], key: str) -> Iterator[Fault]:
    """Yield a fault for each entry that is not an origin."""
    for index, origin in enumerate(origins):
        if not origin.lower().startswith(("http://", "https://", "ws://", "wss://", "${")):
            yield Fault("must be an origin with its scheme, such as https://cdn.example.test", key, index)


def glob_faults(glob: str) -> Iterator[Fault]:
    """Yield a fault if the glob under a key `path` could match no request."""
    if not glob.startswith(("/", "*", "${")):
        yield Fault("would never match; write the path from the root of the site, such as /api/search", "path")
    elif "?" in glob:
        yield Fault("would never match: a rule sees the path without its query, and only * is a wildcard", "path")


def or_its_item() -> GetPydanticSchema:
    """Return the annotation by which the JSON Schema of a list also takes one item in its place."""

    def widened(schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        as_list = handler(schema)
        return {"anyOf": [as_list["items"], as_list]}

    return GetPydanticSchema(get_pydantic_json_schema=widened)


def one_or_list(schema: dict[str, Any]) -> WithJsonSchema:
    """Return the JSON Schema of one such value, or a list of them."""
    return WithJsonSchema({"anyOf": [schema, {"type": "array", "items": schema}]})


Flag: TypeAlias = Annotated[bool, _exactly(core_schema.bool_schema(strict=True))]
Count: TypeAlias = Annotated[int, _exactly(core_schema.int_schema(strict=True, ge=0, le=10**9))]
Positive: TypeAlias = Annotated[int, _exactly(core_schema.int_schema(strict=True, ge=1, le=10**9))]
StatusCode: TypeAlias = Annotated[int, _exactly(core_schema.int_schema(strict=True, ge=100, le=599))]
Seconds: TypeAlias = Annotated[float, _exactly(core_schema.float_schema(strict=True, ge=0, le=_YEAR_SECONDS))]
Amount: TypeAlias = Annotated[float, _exactly(core_schema.float_schema(strict=True, gt=0, le=_YEAR_SECONDS))]
Text: TypeAlias = Annotated[str, _exactly(core_schema.str_schema(min_length=1))]
Texts: TypeAlias = Annotated[list[Text], BeforeValidator(listed), one_or_list({"type": ["string", "number"]})]
Method: TypeAlias = Annotated[str, AfterValidator(_method)]
JsonPath: TypeAlias = Annotated[str, AfterValidator(_json_path)]
Regex: TypeAlias = Annotated[Text, AfterValidator(_regex)]
Variable: TypeAlias = Annotated[str, AfterValidator(_variable)]
# Written as 200, [200, 204], "2xx" or "${code}"; always a list once loaded.
Statuses: TypeAlias = Annotated[
    list[int | str],
    PlainValidator(_statuses),
    one_or_list({"type": ["integer", "string"], "minimum": 100, "maximum": 599, "pattern": f"^(?:{_STATUS_TEXT})$"}),
]
Version: TypeAlias = Annotated[Literal[1], BeforeValidator(_version)]
