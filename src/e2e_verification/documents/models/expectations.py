"""The `expect` of a check: one language for every observation."""

import codecs
from collections.abc import Iterator
from typing import Any, ClassVar, Literal

from pydantic import Field

from e2e_verification.documents.expressions import parse_expression
from e2e_verification.documents.models.base import Fault, Located, Model
from e2e_verification.documents.models.fields import Flag, JsonPath, Regex, Text, Texts, missing_file
from e2e_verification.documents.models.fields import Statuses as Statuses
from e2e_verification.documents.models.matchers import Matcher, blank_keys, spell_out_nulls
from e2e_verification.documents.models.page_steps import PageStep, RequestKeys
from e2e_verification.documents.xpath import xpath_fault

_KEYS_OF_A_STEP = "path status title text visible hidden elements requests response_url_regex console_errors assert"


class Expectation(Model):
    """A key that is written without a value must not quietly check nothing."""

    matcher_keys: ClassVar[frozenset[str]] = frozenset()

    @classmethod
    def expand(cls, written: Any) -> Any:
        return spell_out_nulls(written, cls.matcher_keys)

    def faults(self) -> Iterator[Fault]:
        return blank_keys(self)


class FileExpect(Expectation):
    """What a downloaded file must be."""

    format: Literal["csv", "xlsx", "json", "zip", "pdf"] | None = None
    """What the content must really be, whatever its name says."""
    name: Matcher | None = None
    """The file's name."""
    bytes_: Matcher | None = Field(default=None, alias="bytes")
    """Its size."""
    sha256: Matcher | None = None
    """Its hash, in hex."""
    sheet: Text | None = None
    """The worksheet to read; by default the first."""
    delimiter: Text | None = None
    """The character between the cells of a CSV file."""
    encoding: Text | None = None
    """The text encoding of a CSV file."""
    columns: Matcher | None = None
    """The list of column names."""
    rows: Matcher | None = None
    """The number of data rows."""
    cells: dict[str, Matcher] = {}
    """By column: a matcher for every one of its cells."""
    members: Matcher | None = None
    """The list of names in a ZIP archive."""
    formulas: Matcher | None = None
    """The number of cells that a spreadsheet would run as formulas."""
    keep: Flag = False
    """Keep the file, unredacted, among the artifacts."""

    def faults(self) -> Iterator[Fault]:
        yield from super().faults()
        if self.delimiter in ('"', "\r", "\n"):
            yield Fault("cannot be a quote or a line break", "delimiter")
        if self.delimiter and len(self.delimiter) != 1:
            yield Fault('must be one character; write a tab as "\\t", in double quotes', "delimiter")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except (LookupError, ValueError):
            yield Fault("is no known encoding; try utf-8, utf-16 or cp1252", "encoding")


class ElementExpect(Expectation):
    """What must be true of the elements that a selector matches."""

    text: Matcher | None = None
    """The element's text."""
    value: Matcher | None = None
    """The value of a field."""
    count: Matcher | None = None
    """How many elements the selector finds."""
    enabled: Flag | None = None
    """Whether the element can be used."""
    checked: Flag | None = None
    """Whether the box, radio button or switch is on."""
    attributes: dict[str, Matcher] = {}
    """By name: a matcher for an attribute's value."""

    def faults(self) -> Iterator[Fault]:
        yield from super().faults()
        if not (self.model_fields_set - {"attributes"} or self.attributes):
            yield Fault("checks nothing; give text, value, count, enabled, checked or attributes")


class RequestExpect(Expectation, RequestKeys):
    """A request that the page must have made."""

    matcher_keys = frozenset({"json", "sent"})

    status: Statuses | None = None
    """The status of its answer."""
    json_: Matcher | None = Field(default=None, alias="json")
    """A matcher for the JSON of its answer."""
    sent: Matcher | None = None
    """A matcher for what it carried: its JSON or its form's fields; without a body, the fields of its query."""

    def faults(self) -> Iterator[Fault]:
        yield from super().faults()
        yield from self.request_faults()


class ErrorUx(Model):
    """How the page must deal with an error."""

    message: Text
    """The selector of the message that must appear."""
    recover: list[PageStep] = []
    """What a user does next."""
    recovered: "Expect | None" = None
    """What must be true after that."""


class Expect(Expectation, Located):
    """What must be true of the answer, the page, the program's output or the file."""

    internal = Located.internal
    matcher_keys = frozenset({"json"})

    status: Statuses | None = None
    """200, [200, 204] or 2xx. When omitted, 2xx is required."""
    refused: Flag = False
    """For `graphql` and `login`: the application must refuse."""
    headers: dict[str, Matcher] = {}
    """By header name, in any case: a matcher for its value."""
    json_: Matcher | None = Field(default=None, alias="json")
    """A matcher for the JSON body. Usually it maps JSONPaths to matchers, as in `{$.total: 5}`."""
    xml: dict[str, Matcher] = {}
    """By XPath: a matcher for what it selects in the XML body. A name matches in any namespace."""
    text: Matcher | None = None
    """A matcher for the body or the page's text."""
    schema_: Text | None = Field(default=None, alias="schema")
    """A JSON Schema file that the body must satisfy."""
    elapsed_ms: Matcher | None = None
    """A matcher for the time taken."""
    assert_: Texts = Field(default_factory=list, alias="assert")
    """Expressions that must be true, such as `json.total == json.quantity * json.price`."""
    file: FileExpect | None = None
    """The answer is a download, which has the risk `download`."""

    path: Text | None = None
    """Where the page must end."""
    title: Matcher | None = None
    """A matcher for the page's title."""
    visible: Texts = []
    """Selectors that must be visible."""
    visible_selector: Text | None = None
    """Short for one entry of `visible`."""
    hidden: Texts = []
    """Selectors that must not be visible once the page has settled."""
    elements: dict[str, ElementExpect] = {}
    """By selector: what must be true of the element."""
    requests: list[RequestExpect] = []
    """Requests that the page must have made."""
    response_url_regex: Regex | None = None
    """Must be found in the URL of some response after the action."""
    console_errors: Matcher | None = None
    """A matcher for the errors in the browser's console."""
    error_ux: ErrorUx | None = None
    """How the page must deal with an error."""

    exit_code: Matcher | None = None
    """A matcher for the program's exit code. When omitted, 0 is required."""
    stdout: Matcher | None = None
    """A matcher for the program's output."""
    stderr: Matcher | None = None
    """A matcher for the program's error output."""
    files: dict[str, Matcher] = {}
    """By name: a matcher for a file in the program's working directory."""

    def normalise(self) -> None:
        if self.visible_selector is not None:
            self._replace({"visible_selector"}, visible=[*self.visible, self.visible_selector])

    @property
    def claims_absence(self) -> bool:
        """Whether the answer or the file must lack something. An `assert` may say so in any way, and counts."""
        file = self.file
        in_file = (file.columns, file.rows, file.members, *file.cells.values()) if file else ()
        matchers = (self.text, self.json_, *self.xml.values(), *self.headers.values(), *in_file)
        negates = any("not(" in path.replace(" ", "") for path in self.xml)
        return bool(self.assert_) or negates or any(each and each.claims_absence for each in matchers)

    def faults(self) -> Iterator[Fault]:
        yield from blank_keys(self)
        if "xml" in self.model_fields_set and not self.xml:
            yield Fault("names no XPath, so it would check nothing", "xml")
        for path in self.xml:
            if fault := xpath_fault(path):
                yield Fault(fault, "xml", path)
        if self.schema_:
            yield from missing_file(self.source, self.schema_, "schema")
        for index, expression in enumerate(self.assert_):
            try:
                parse_expression(expression)
            except ValueError as error:
                yield Fault(str(error), "assert", index)


class CheckStep(PageStep):
    """One thing to do in a check's page, or to expect of it before the next step."""

    refused_keys = {}
    verbs = PageStep.verbs | {"expect": set()}

    expect: Expect | None = None
    """What must be true of the page at this point."""

    def faults(self) -> Iterator[Fault]:
        yield from super().faults()
        if self.expect is None:
            return
        if not self.expect.written():
            yield Fault("checks nothing", "expect")
        usable = sorted(_KEYS_OF_A_STEP.split())
        for key in sorted(self.expect.written().difference(usable)):
            yield Fault(f"cannot be expected between steps, where the keys are {', '.join(usable)}", "expect", key)


class Capture(Model):
    """Where a value for later steps comes from. A JSONPath alone is short for `json`."""

    short_forms = [{"type": "string", "pattern": "^\\$"}]

    json_: JsonPath | None = Field(default=None, alias="json")
    """A JSONPath into the body."""
    xpath: Text | None = None
    """An XPath into the XML body."""
    header: Text | None = None
    """The name of a response header."""
    regex: Regex | None = None
    """A regular expression on the text, or on `header`: its first group, or else the whole match."""
    url: Regex | None = None
    """A regular expression on the page's address, read like `regex`."""
    selector: Text | None = None
    """An element of the page."""
    secret: Flag = False
    """Mask the value in evidence, and never store it."""
    may_be_empty: Flag = False
    """Take empty text or null too, as for a setting that is to be restored. Never for an id."""

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"json": written} if isinstance(written, str) else written

    def faults(self) -> Iterator[Fault]:
        sources = self.written() - {"secret", "may_be_empty"}
        if len(sources) != 1 and sources != {"header", "regex"}:
            yield Fault("a capture needs one of json, xpath, header, regex, selector and url, or header with regex")
        if self.xpath and (fault := xpath_fault(self.xpath)):
            yield Fault(fault, "xpath")
