"""The `expect` of a check: one language for every observation."""

from typing import Literal, TypeAlias

from pydantic import Field

from e2e_verification.documents.base import Located, Model
from e2e_verification.documents.matchers import Matcher
from e2e_verification.documents.page_steps import PageStep

# Written as 200, [200, 204], "2xx" or "${code}"; always a list once loaded.
Statuses: TypeAlias = list[int | str]


class FileExpect(Model):
    format: Literal["csv", "xlsx", "json", "zip", "pdf"] | None = None
    name: Matcher | None = None
    bytes_: Matcher | None = Field(None, alias="bytes")
    sha256: Matcher | None = None
    sheet: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    columns: Matcher | None = None
    rows: Matcher | None = None
    cells: dict[str, Matcher] = {}
    members: Matcher | None = None
    formulas: Matcher | None = None
    keep: bool = False


class ElementExpect(Model):
    text: Matcher | None = None
    value: Matcher | None = None
    count: Matcher | None = None
    enabled: bool | None = None


class RequestExpect(Model):
    method: str | None = None
    path: str
    status: Statuses | None = None
    json_: Matcher | None = Field(None, alias="json")


class ErrorUx(Model):
    message: str
    recover: list[PageStep] = []
    recovered: "Expect | None" = None


class Expect(Located):
    status: Statuses | None = None
    headers: dict[str, Matcher] = {}
    json_: Matcher | None = Field(None, alias="json")
    text: Matcher | None = None
    schema_: str | None = Field(None, alias="schema")
    elapsed_ms: Matcher | None = None
    assert_: list[str] = Field([], alias="assert")
    file: FileExpect | None = None

    path: str | None = None
    title: Matcher | None = None
    visible: list[str] = []
    hidden: list[str] = []
    elements: dict[str, ElementExpect] = {}
    requests: list[RequestExpect] = []
    response_url_regex: str | None = None
    console_errors: Matcher | None = None
    error_ux: ErrorUx | None = None

    exit_code: Matcher | None = None
    stdout: Matcher | None = None
    stderr: Matcher | None = None
    files: dict[str, Matcher] = {}


class Capture(Model):
    """A JSONPath alone is short for `json`."""

    json_: str | None = Field(None, alias="json")
    header: str | None = None
    regex: str | None = None
    selector: str | None = None
    secret: bool = False
