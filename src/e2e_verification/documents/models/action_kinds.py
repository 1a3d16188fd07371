"""The kinds of action: the keys of each, and what the rest of the program must know about it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    BeforeValidator,
    Field,
)

from e2e_verification.documents.models.base import Fault, Located, Model, ValidationContext, Value
from e2e_verification.documents.models.expectations import CheckStep
from e2e_verification.documents.models.fields import (
    Amount,
    Count,
    Flag,
    Method,
    Regex,
    Text,
    Texts,
    glob_faults,
    or_its_item,
)
from e2e_verification.documents.models.matchers import blank_keys
from e2e_verification.documents.models.page_steps import Mock, Viewport
from e2e_verification.documents.models.request.graphql import GraphqlKeys
from e2e_verification.documents.models.request.parts import Sign, Stream, Upload, Uploads
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import PLACEHOLDER

SHORTEST_PRIVATE_TEXT = 4


@dataclass(frozen=True, kw_only=True, eq=False)
class ActionKind:
    """What a kind of action declares about itself. Nothing that bears on safety has a default."""

    picked_by: str  # The key that picks this kind.
    verb: str  # Before that key's value in reports, as in `RUN worker`.
    noun: str  # For messages, as in "does not apply to a command".
    executor: str  # Its subclass of Executor, as `module:Class`. It is imported when a check first needs it.
    risk: Risk  # Its class, unless the check says otherwise. The guard admits it under that class.
    survives_restart: bool  # Whether a later process may go on with a scenario that has such an action.
    expect_keys: str  # The keys of `expect` that apply, separated by spaces.
    capture_keys: str  # Likewise for a capture.
    # True only for a kind that sends through the guarded client or browser, which admit each request by its own class.
    sends_requests: bool = False


class ActionKeys(Model):
    """The keys of one kind of action. Its `faults` are asked of every action of that kind."""

    action_kind: ClassVar[ActionKind]


class HttpKeys(GraphqlKeys, ActionKeys):
    """An HTTP request."""

    action_kind = ActionKind(
        picked_by="path",
        verb="",
        noun="an HTTP request",
        executor="e2e_verification.checks.actions.http:HttpExecutor",
        risk=Risk.READ_ONLY,
        survives_restart=True,
        expect_keys="status headers json xml text schema elapsed_ms assert file refused",
        capture_keys="json xpath header regex",
        sends_requests=True,
    )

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
    body_file: Text | None = None
    """A file that holds the body, with substitutions. In JSON and XML, each value is escaped."""
    files: dict[str, Uploads] = {}
    """By field name: a file, or a list of files, to send as multipart/form-data."""
    follow_redirects: Flag = False
    """Judge the answer at the end of the redirects, not the first."""
    base: Literal["api", "web"] = "api"
    """Whether the path is appended to `api_base` or to `web_base`."""
    session: Literal["api", "browser"] = "api"
    """Which login's credentials the request carries."""
    sign: Sign | None = None
    """Sign the request as a webhook."""
    from_form: Text | None = None
    """Get the page at `path`, and submit the form of this CSS selector. `form` replaces its fields' values."""
    stream: Stream | None = None
    """Read an event stream this far. `json` is then the list of its events."""

    @classmethod
    def with_files(cls, written: dict[str, Any], context: ValidationContext) -> dict[str, Any]:
        return context.data_files.with_body(written, context.place)

    @property
    def uploads(self) -> list[tuple[str, Upload]]:
        """Each file to send, with its field."""
        listed = {field: each if isinstance(each, list) else [each] for field, each in self.files.items()}
        return [(field, upload) for field, uploads in listed.items() for upload in uploads]

    def normalise(self) -> None:
        super().normalise()
        if self.from_form and "method" not in self.model_fields_set:
            self.__dict__["method"] = "POST"

    def _form_faults(self, selector: str) -> Iterator[Fault]:
        import soupsieve

        for key in sorted(self.written() & {"body", "text", "sign", "stream"}):
            yield Fault("does not go with `from_form`; give the fields in `form`", key)
        if self.method not in ("GET", "POST"):
            yield Fault("a form is sent by POST or GET", "method")
        try:
            soupsieve.compile(PLACEHOLDER.sub("x", selector))
        except (soupsieve.SelectorSyntaxError, NotImplementedError) as error:
            yield Fault(f"not a CSS selector such as form#edit: {str(error).splitlines()[0]}", "from_form")

    def faults(self) -> Iterator[Fault]:
        yield from self.graphql_faults()
        yield from self._form_faults(self.from_form) if self.from_form else ()
        bodies = [key for key in ("body", "form", "text") if getattr(self, key) is not None]
        if len(bodies) > 1:
            yield Fault(f"a request has one body, and `{bodies[0]}` is another", bodies[1])
        if self.files and bodies and "form" not in bodies:
            yield Fault("`files` are sent as a form; put the other fields in `form`", bodies[0])


class PageKeys(ActionKeys):
    """A page in the browser."""

    action_kind = ActionKind(
        picked_by="route",
        verb="PAGE",
        noun="a page",
        executor="e2e_verification.checks.actions.page:PageExecutor",
        risk=Risk.READ_ONLY,
        survives_restart=True,
        expect_keys="path status title text visible hidden elements requests response_url_regex console_errors "
        "error_ux elapsed_ms assert file",
        capture_keys="selector url regex",
        sends_requests=True,
    )

    route: Text | None = None
    """Open this page under `web_base`."""
    do: list[CheckStep] = []
    """What to do in the page. Without `route`, in the page that the role has open."""
    mock: list[Mock] = []
    """Answers to the page's requests, in the target's place."""
    viewport: Viewport | None = None
    """The size of the window."""
    settle_ms: Count = 0
    """An extra pause before acting."""
    after_ms: Count = 0
    """An extra pause after acting."""


class CommandKeys(ActionKeys):
    """A program that the operator bound."""

    action_kind = ActionKind(
        picked_by="command",
        verb="RUN",
        noun="a command",
        executor="e2e_verification.checks.actions.command:CommandExecutor",
        risk=Risk.WRITE,
        survives_restart=False,
        expect_keys="exit_code stdout stderr json files schema elapsed_ms assert",
        capture_keys="json regex",
    )

    command: Text | None = None
    """Run the program that `--command NAME=PROGRAM` gives this name."""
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


class StubKeys(ActionKeys):
    """The calls that a stub received."""

    action_kind = ActionKind(
        picked_by="stub",
        verb="STUB",
        noun="a stub",
        executor="e2e_verification.checks.actions.stub:StubExecutor",
        risk=Risk.READ_ONLY,
        survives_restart=False,
        expect_keys="json schema assert",
        capture_keys="json",
    )

    stub: Text | None = None
    """Read the calls that this stub received."""


class ReadKeys(ActionKeys):
    """A local file."""

    action_kind = ActionKind(
        picked_by="read",
        verb="READ",
        noun="a file",
        executor="e2e_verification.checks.actions.read:ReadExecutor",
        risk=Risk.READ_ONLY,
        survives_restart=True,
        expect_keys="json xml text schema assert",
        capture_keys="json xpath regex",
    )

    read: Text | None = None
    """Read this local JSON, NDJSON or text file."""


class NewLogin(Model):
    """Who logs in. A role's name alone is short for `role`."""

    short_forms = [{"type": "string"}]

    role: Text
    """The role that gets the new session. With `like`, a name for this scenario alone."""
    like: Text | None = None
    """The role whose logins, bases, headers and vars the new one has."""
    id: Text | None = None
    """The user name, in place of the account's."""
    password: Text | None = None
    """The password, in place of the account's, such as ${random.password}."""

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"role": written} if isinstance(written, str) else written

    def __str__(self) -> str:
        return self.role

    def faults(self) -> Iterator[Fault]:
        if self.like and not (self.id and self.password):
            yield Fault("a role that is made with `like` needs `id` and `password`")


class LoginKeys(ActionKeys):
    """A new session."""

    action_kind = ActionKind(
        picked_by="login",
        verb="LOGIN",
        noun="a login",
        executor="e2e_verification.checks.actions.sessions:LoginExecutor",
        risk=Risk.READ_ONLY,
        survives_restart=False,
        expect_keys="refused",
        capture_keys="",
    )

    login: NewLogin | None = None
    """In a scenario: log a role in anew, for requests and pages."""


class LogoutKeys(ActionKeys):
    """The end of a session."""

    action_kind = ActionKind(
        picked_by="logout",
        verb="LOGOUT",
        noun="a logout",
        executor="e2e_verification.checks.actions.sessions:LogoutExecutor",
        risk=Risk.READ_ONLY,
        survives_restart=False,
        expect_keys="",
        capture_keys="",
    )

    logout: Text | None = None
    """In a scenario: log this role out. Its old credentials are kept, so a later step can show that they fail."""


class MeantLeak(Located):
    """Addresses at which roles that are not allowed may see the text all the same."""

    path: Text
    """A glob on the whole path, from the root of the site. Only ** crosses a slash."""
    operation: Texts = []
    """Only these top-level fields of a GraphQL query."""
    roles: Texts = []
    """Only for these roles."""
    reason: Text
    """Why other roles may see it there. Reports show this."""

    def faults(self) -> Iterator[Fault]:
        yield from blank_keys(self)
        yield from glob_faults(self.path)


class Sought(Located):
    """A text that only some roles may see."""

    internal = Located.internal | {"was_written"}
    # It is known to be stored, so the scan need not show that an allowed role sees it.
    was_written: bool = Field(default=False, exclude=True, repr=False)

    id: str = ""
    """The name in reports and in `known`, after `private/`."""
    title: str = ""
    """What kind of thing it is, in words. Reports show this, and never the text."""
    text: Text | None = None
    """A text that only one object holds."""
    matches: Regex | None = None
    """In place of `text`: a regular expression, such as for password hashes."""
    allow: Texts
    """The roles that may see it; [] for none."""
    vars: dict[str, Value] = {}
    """The object's ids, which a leak scan puts into addresses. One that is named like a parameter goes there."""
    except_: list[MeantLeak] = Field(default=[], alias="except")
    """Where others may see it too. Such a hit is listed, and does not fail."""

    def faults(self) -> Iterator[Fault]:
        if (self.text is None) == (self.matches is None):
            yield Fault("needs exactly one of text and matches")
        elif self.text and len(self.text.strip()) < SHORTEST_PRIVATE_TEXT:
            yield Fault("is so short that any answer may hold it; choose a text that only this object has", "text")
        elif self.matches and re.search(PLACEHOLDER.sub("0", self.matches), ""):
            yield Fault("matches empty text, and so every answer", "matches")
        for name, value in self.vars.items():
            if value is None or isinstance(value, bool | list | dict):
                yield Fault("must be an id: a number or a text", "vars", name)


def _one_or_more(written: Any) -> Any:
    return [written] if isinstance(written, dict) else written


class LeakScanKeys(ActionKeys):
    """A search of the whole application for texts."""

    action_kind = ActionKind(
        picked_by="leak_scan",
        verb="SCAN",
        noun="a leak scan",
        executor="e2e_verification.discovery.leaks.step:LeakScanExecutor",
        risk=Risk.READ_ONLY,
        survives_restart=True,
        expect_keys="",
        capture_keys="",
        sends_requests=True,
    )

    leak_scan: Annotated[list[Sought], BeforeValidator(_one_or_more), Field(min_length=1), or_its_item()] | None = None
    """In a scenario: look for this text, or for each of a list, everywhere and as every role that is not allowed."""


# For the rules that are about one kind only.
HTTP, PAGE, STUB = HttpKeys.action_kind, PageKeys.action_kind, StubKeys.action_kind
COMMAND, READ = CommandKeys.action_kind, ReadKeys.action_kind
LOGIN, LOGOUT, LEAK_SCAN = LoginKeys.action_kind, LogoutKeys.action_kind, LeakScanKeys.action_kind
