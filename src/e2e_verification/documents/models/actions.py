"""An action: one thing to do, with what must then be true."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Any, Literal
from urllib.parse import urlencode

from pydantic import Field

from e2e_verification.documents.models.base import Fault, Located, Model, Value
from e2e_verification.documents.models.expectations import Capture, Expect
from e2e_verification.documents.models.fields import (
    Amount,
    Count,
    Flag,
    Method,
    Positive,
    Seconds,
    Statuses,
    Text,
    missing_file,
)
from e2e_verification.documents.models.page_steps import Mock, PageStep, Viewport
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import as_text


class ActionKind(StrEnum):
    HTTP = "http"
    PAGE = "page"
    COMMAND = "command"
    STUB = "stub"
    READ = "read"


def _by_kind(**keys: str) -> dict[ActionKind, frozenset[str]]:
    return {ActionKind(kind): frozenset(words.split()) for kind, words in keys.items()}


_NOUNS = {"http": "an HTTP request", "page": "a page", "command": "a command", "stub": "a stub", "read": "a file"}
_ACTION_KEYS = ("path", "route", "command", "stub", "read")
_KEYS = _by_kind(
    http="path method query headers body form text files follow_redirects base session sign",
    page="route do mock viewport settle_ms after_ms",
    command="command args stdin inputs env timeout_seconds",
    stub="stub",
    read="read",
)
_EXPECT_KEYS = _by_kind(
    http="status headers json text schema elapsed_ms assert file",
    page="path status title text visible hidden elements requests response_url_regex console_errors error_ux "
    "elapsed_ms assert file",
    command="exit_code stdout stderr json files schema elapsed_ms assert",
    stub="json schema assert",
    read="json text schema assert",
)
_CAPTURE_KEYS = _by_kind(
    http="json header regex", page="selector regex", command="json regex", stub="json", read="json regex"
)
_FOREIGN_KEYS = {kind: frozenset().union(*_KEYS.values()) - own for kind, own in _KEYS.items()}
_NOTHING_EXPECTED = Expect.model_construct()


class Until(Model):
    """Repeat a read until its expectation holds. `true` takes the defaults."""

    short_forms = [{"const": True}]

    timeout_seconds: Amount = 10
    """When to give up."""
    interval_ms: Positive = 200
    """The pause between tries."""
    stable_seconds: Seconds = 0
    """How long the expectation must go on holding."""

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {} if written is True else written


class Sign(Model):
    """A webhook signature."""

    scheme: Literal["standard", "github", "stripe", "shopify", "slack", "hmac"]
    """Whose way of signing to follow."""
    secret: Text
    """The shared secret, best as ${env:NAME}."""
    header: Text = "X-Signature"
    """For `hmac`: the header that carries the signature."""
    algorithm: Literal["sha1", "sha256", "sha512"] = "sha256"
    """For `hmac`: the hash."""
    encoding: Literal["hex", "base64"] = "hex"
    """For `hmac`: how the signature is written."""
    forgeries: Flag = False
    """First send forged requests, each of which must get a 4xx."""

    def faults(self) -> Iterator[Fault]:
        if self.scheme != "hmac":
            for key in sorted(self.written() & {"header", "algorithm", "encoding"}):
                yield Fault(f"the scheme '{self.scheme}' fixes this; only `hmac` takes it", key)


class Upload(Model):
    """A path alone is short for `file`. `text` gives the content in place of a file."""

    short_forms = [{"type": "string"}]

    file: Text | None = None
    """The file to send."""
    text: str | None = None
    """The content to send, in place of a file."""
    name: Text | None = None
    """The file name that the server sees."""
    content_type: Text | None = None
    """The media type of the part."""

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"file": written} if isinstance(written, str) else written

    def faults(self) -> Iterator[Fault]:
        if (self.file is None) == (self.text is None):
            yield Fault("an upload needs exactly one of file and text")


class Action(Located):
    """One of `path`, `route`, `do`, `command`, `stub` and `read` picks what is done."""

    role: Text | None = None
    """The role that acts."""
    risk: Risk | None = None
    """The class of risk that this action is granted. It can reclassify the action's own read or POST."""
    expect: Expect = Field(default_factory=lambda: _NOTHING_EXPECTED)
    """What must then be true."""
    expected_status: Statuses | None = None
    """Short for `expect.status`."""
    capture: dict[str, Capture] = {}
    """By name: values to keep for later steps, as ${name}."""
    until: Until | None = None
    """Repeat this read until its expectation holds."""

    path: Text | None = None
    """Send an HTTP request to this path under the base, or to this full URL."""
    method: Method = "GET"
    """The request's method, in any case."""
    query: dict[str, Value] = {}
    """Query parameters."""
    headers: dict[str, Value] = {}
    """Request headers."""
    body: Value = None
    """A JSON body."""
    form: dict[str, Value] | None = None
    """The fields of a form body."""
    text: str | None = None
    """A body that is sent as it is."""
    files: dict[str, Upload] = {}
    """By field name: files to send as multipart/form-data."""
    follow_redirects: Flag = False
    """Judge the answer at the end of the redirects, not the first."""
    base: Literal["api", "web"] = "api"
    """Which base the path is appended to."""
    session: Literal["api", "browser"] = "api"
    """Which login's credentials the request carries."""
    sign: Sign | None = None
    """Sign the request as a webhook."""

    route: Text | None = None
    """Open this page under `web_base`."""
    do: list[PageStep] = []
    """What to do in the page. Without `route`, in the page that the role has open."""
    mock: list[Mock] = []
    """Answers to the page's requests, in the target's place."""
    viewport: Viewport | None = None
    """The size of the window."""
    settle_ms: Count = 0
    """An extra pause before acting."""
    after_ms: Count = 0
    """An extra pause after acting."""

    command: Text | None = None
    """Run the program that the operator bound to this name with --command."""
    args: list[Value] = []
    """The program's arguments."""
    stdin: Value = None
    """The program's input. A list is sent as NDJSON."""
    inputs: dict[str, Value] = {}
    """By name: files to write in the program's working directory first."""
    env: dict[str, Value] = {}
    """The program's environment variables; it gets no others."""
    timeout_seconds: Amount | None = None
    """When the program is ended."""

    stub: Text | None = None
    """Read the calls that this stub received."""
    read: Text | None = None
    """Read this local JSON, NDJSON or text file."""

    @property
    def kind(self) -> ActionKind:
        if self.path is not None:
            return ActionKind.HTTP
        if self.command is not None:
            return ActionKind.COMMAND
        if self.stub is not None:
            return ActionKind.STUB
        return ActionKind.READ if self.read is not None else ActionKind.PAGE

    @property
    def declared_risk(self) -> Risk | None:
        """An export is a download whatever its method, unless it says that it is worse."""
        return Risk.DOWNLOAD if self.expect.file and not (self.risk and self.risk.mutates) else self.risk

    @property
    def expects_only_4xx(self) -> bool:
        return bool(self.expect.status) and all(str(status)[0] == "4" for status in self.expect.status or ())

    @property
    def subject(self) -> str:
        """What is done, in a few words and as the document wrote it: `GET /admin/users`."""
        if self.path is not None:
            if not self.query:
                return f"{self.method} {self.path}"
            lists = {name: value if isinstance(value, list) else [value] for name, value in self.query.items()}
            pairs = [(name, as_text(value)) for name, values in lists.items() for value in values]
            return f"{self.method} {self.path}{'&' if '?' in self.path else '?'}{urlencode(pairs, safe='${}:/,')}"
        named = (("RUN", self.command), ("STUB", self.stub), ("READ", self.read), ("PAGE", self.route))
        return next((f"{verb} {name}" for verb, name in named if name is not None), "DO")

    def normalise(self) -> None:
        if self.expected_status is not None and self.expect.status is None:
            expect = self.expect.model_copy(update={"status": self.expected_status})
            self._replace({"expected_status"}, expect=expect)

    def faults(self) -> Iterator[Fault]:
        written = self.written()
        chosen = [key for key in _ACTION_KEYS if key in written]
        if not chosen and not self.do:
            yield Fault("has no action; give one of path, route, do, command, stub and read")
        elif len(chosen) > 1:
            yield Fault(f"a check has one action, and `{chosen[0]}` is another; make it two steps", chosen[1])
        else:
            yield from self._foreign_keys(written)
            yield from self._unseen_body()
        if "expected_status" in written:
            yield Fault("`expect.status` says the same; keep one of them", "expected_status")
        bodies = [key for key in ("body", "form", "text") if key in written]
        if len(bodies) > 1:
            yield Fault(f"a request has one body, and `{bodies[0]}` is another", bodies[1])
        if self.files and bodies and "form" not in bodies:
            yield Fault("`files` are sent as a form; put the other fields in `form`", bodies[0])
        for field, upload in self.files.items():
            yield from missing_file(self.source, upload.file, "files", field)

    def _unseen_body(self) -> Iterator[Fault]:
        """`text: {not: ...}` would hold of a body that nobody looked at."""
        if self.path is None or not (self.expect.file or self.method == "HEAD"):
            return
        why = "an export is not read as text; use `cells` under `file`" if self.expect.file else "HEAD gets no body"
        for key in sorted(self.expect.written() & {"text", "json", "schema"}):
            yield Fault(f"has nothing to look at: {why}", "expect", key)

    def _foreign_keys(self, written: set[str]) -> Iterator[Fault]:
        kind = self.kind
        for key in sorted(written & _FOREIGN_KEYS[kind]):
            yield Fault(f"does not apply to {_NOUNS[kind]}", key)
        for key in sorted(self.expect.written() - _EXPECT_KEYS[kind]):
            own = ", ".join(sorted(_EXPECT_KEYS[kind]))
            yield Fault(f"cannot be expected of {_NOUNS[kind]}, which has {own}", "expect", key)
        for name, capture in self.capture.items():
            for key in capture.written() - {"secret", "may_be_empty"} - _CAPTURE_KEYS[kind]:
                own = " or ".join(sorted(_CAPTURE_KEYS[kind]))
                yield Fault(f"`{key}` cannot be captured from {_NOUNS[kind]}; use {own}", "capture", name)
        recovered = self.expect.error_ux and self.expect.error_ux.recovered
        for key in sorted(recovered.written() - _EXPECT_KEYS[ActionKind.PAGE]) if recovered else ():
            yield Fault("cannot be expected of a page", "expect", "error_ux", "recovered", key)
