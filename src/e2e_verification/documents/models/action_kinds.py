"""The kinds of action: the keys of each, and what the rest of the program must know about it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

from pydantic import (
    BeforeValidator,
    Field,
    GetPydanticSchema,
    PlainSerializer,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from e2e_verification.documents.graphql.queries import UNKNOWN, Operation, operations_of, with_stand_ins
from e2e_verification.documents.models.base import Fault, Located, Model, ValidationContext, Value
from e2e_verification.documents.models.expectations import CheckStep
from e2e_verification.documents.models.fields import (
    Amount,
    Count,
    Flag,
    Method,
    Positive,
    Regex,
    Text,
    Texts,
    glob_faults,
    or_its_item,
)
from e2e_verification.documents.models.matchers import blank_keys
from e2e_verification.documents.models.page_steps import Mock, Viewport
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


class Sign(Model):
    """A webhook signature."""

    scheme: Literal["standard", "github", "stripe", "shopify", "slack", "hmac"]
    """The service whose way of signing to follow."""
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


def _uploads(written: Any, handler: ValidatorFunctionWrapHandler) -> Any:
    if written == []:
        raise ValueError("must name at least one file")
    return handler(written) if isinstance(written, list) else handler([written])[0]


# One file stays an `Upload`. It is validated as a list, since a union would report each mistake twice.
Uploads: TypeAlias = Annotated[
    Upload | list[Upload],
    GetPydanticSchema(lambda _, handler: handler(list[Upload])),
    WrapValidator(_uploads),
    PlainSerializer(lambda uploads: uploads),
    or_its_item(),
]


class GraphqlQuery(Model):
    """A GraphQL query or mutation. Its text alone is short for `query`."""

    short_forms = [{"type": "string"}]

    query: Text | None = None
    """The text. A ${name} in it stands for one value, or for a part of a string."""
    file: Text | None = None
    """A file that holds the text."""
    endpoint: Text | None = None
    """The `path` of one of the profile's `graphql` endpoints, where there are several."""
    operation_name: Text | None = None
    """The operation to run, where the text holds several."""

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"query": written} if isinstance(written, str) else written

    @property
    def operations(self) -> tuple[Operation, ...]:
        try:
            return operations_of(with_stand_ins(self.query or ""), self.operation_name)
        except ValueError:  # Loading reports it.
            return (UNKNOWN,)

    @property
    def risk(self) -> Risk:
        return Risk.WRITE if any(each.may_write for each in self.operations) else Risk.READ_ONLY

    @property
    def label(self) -> str:
        """Its file, or else its text on one line."""
        return " ".join(filter(None, (self.file or " ".join((self.query or "").split()), self.operation_name)))

    def faults(self) -> Iterator[Fault]:
        if (self.query is None) == (self.file is None):
            yield Fault("needs exactly one of query and file; write a query in quotes")


class GraphqlKeys(Model):
    """The keys that make a request, or a login, one of GraphQL."""

    graphql: GraphqlQuery | None = None
    """Send this query or mutation to one of the profile's `graphql` endpoints, in place of `path` and `body`."""
    endpoint: Text | None = None
    """Short for `graphql.endpoint`."""
    variables: dict[str, Value] = {}
    """The variables of `graphql`."""

    def normalise(self) -> None:
        if self.graphql:
            # It is an HTTP request like any other, though neither key counts as written.
            method = {} if "method" in self.model_fields_set else {"method": "POST"}
            self.__dict__.update(method, path=self.__dict__["path"] or "")

    def bind_graphql(self, text: str, path: str, base: str) -> None:
        """Put in the query's text and its endpoint, for loading only: the model is frozen to everyone else."""
        assert self.graphql is not None
        self.__dict__.update(graphql=self.graphql.model_copy(update={"query": text}), path=path, base=base)

    def graphql_faults(self) -> Iterator[Fault]:
        """Yield a fault for each key that does not go with `graphql`, or needs it."""
        written = self.written()
        if self.graphql is None:
            for key in sorted(written & {"endpoint", "variables"}):
                yield Fault("applies only to `graphql`", key)
            return
        for key in sorted(written & {"path", "base"}):
            yield Fault("`graphql` goes to one of the profile's `graphql` endpoints; choose it with `endpoint`", key)
        for key in sorted(written & {"body", "form", "text", "files", "from_form"}):
            yield Fault("a request has one body, and `graphql` is another; give values in `variables`", key)
        if self.endpoint and self.graphql.endpoint:
            yield Fault("`graphql.endpoint` says the same; keep one of them", "endpoint")
        if self.__dict__["method"] not in ("GET", "POST"):
            yield Fault("GraphQL is sent by POST or GET", "method")


class Stream(Model):
    """How far an event stream is read: until either limit is reached, or the server ends it."""

    events: Positive | None = None
    """Stop after so many events."""
    seconds: Amount | None = None
    """Stop after so long."""

    def faults(self) -> Iterator[Fault]:
        if not self.written():
            yield Fault("needs `events`, `seconds` or both")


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
        bodies = [key for key in ("body", "form", "text") if key in self.written()]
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
