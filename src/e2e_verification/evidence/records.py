"""The records of a run directory, contract 2.0."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, NoReturn, Self, TypeAlias, cast

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from e2e_verification.documents.models.base import Value
from e2e_verification.documents.risk import Risk
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status

CONTRACT_VERSION = "2.0"
ADDRESSES_SEARCHED = "addresses_searched"  # Among the measurements of a leak scan.
CLEANUP_ROW = "/cleanup"  # After a write's id, the id of its cleanup's row.


def now() -> str:
    """Return the time as records hold it."""
    return datetime.now(UTC).isoformat(timespec="seconds")


class Record(BaseModel):
    """The base of all that is stored in a run directory."""

    model_config = ConfigDict(defer_build=True)


def _refuse_change(*_: object, **__: object) -> NoReturn:
    raise TypeError("all rows share this empty value, so it cannot be changed; assign a new one to the row")


class _EmptyList(list[Any]):
    """The empty list that all rows share."""

    append = extend = insert = __setitem__ = __iadd__ = _refuse_change


class _EmptyDict(dict[str, Any]):
    """The empty mapping that all rows share."""

    update = setdefault = __setitem__ = __ior__ = _refuse_change


_NO_ITEMS, _NO_KEYS = _EmptyList(), _EmptyDict()


class RowPart:
    """The base of a row, and of the parts that most rows have.

    A run holds all its rows in memory. So these are dataclasses with slots, a fifth of the size of a `Record`, and
    share their empty lists. They have those of a `Record`'s methods that programs may call on a row.
    """

    __slots__ = ()
    __pydantic_config__ = ConfigDict(defer_build=True)

    @classmethod
    def model_validate(cls, stored: object) -> Self:
        """Return the part that this JSON value describes, or raise ValidationError."""
        return cast(Self, _adapter(cls).validate_python(stored))

    @classmethod
    def model_json_schema(cls, **options: Any) -> dict[str, Any]:
        """Return its JSON Schema."""
        return _adapter(cls).json_schema(**options)

    def model_dump(self, **options: Any) -> dict[str, Any]:
        """Return its fields as plain values."""
        return cast(dict[str, Any], _adapter(type(self)).dump_python(self, **options))

    def model_copy(self, *, update: Mapping[str, object] | None = None) -> Self:
        """Return a copy with these fields changed."""
        return replace(self, **update or {})  # type: ignore[type-var]


_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


class _WithReason:
    """A record with the fields `reason` and `reason_code`."""

    if TYPE_CHECKING:  # Each subclass declares them, at their place among its fields.
        reason: str = ""
        reason_code: str = ""
    else:
        __slots__ = ()

    @property
    def cause(self) -> Reason:
        """The stored reason. One that was stored without a code gets the most general one."""
        return Reason(
            next((each for each in ReasonCode if each == self.reason_code), ReasonCode.CANNOT_RUN), self.reason
        )

    def set_reason(self, reason: Reason | None) -> None:
        """Put a reason into words."""
        self.reason, self.reason_code = (str(reason), reason.code) if reason else ("", "")


class Mark(Record):
    """An element on a screenshot. Its box is given in thousandths of the picture's width and height."""

    label: str
    left: int
    top: int
    width: int
    height: int


class Artifact(Record):
    """A file that a check left, such as a screenshot."""

    kind: str  # screenshot, trace, json, log or download
    path: str
    redacted: bool = True
    description: str = ""
    case_id: str = ""
    variant: str = ""
    role: str = ""
    state: str = ""
    page: str = ""
    shard: str = ""
    viewport: dict[str, str | int] = {}
    marks: list[Mark] = []  # The elements that a failure or a finding is about.


class PageActivity(Record):
    """What a page did during a check that did not pass."""

    mocks: list[str] = []
    requests: list[str] = []
    console_errors: list[str] = []


@dataclass(slots=True, kw_only=True)
class AccessCell(RowPart):
    """Whether a role is allowed an access row, and what it got."""

    allowed: bool
    # `through` for a role that is not allowed is a leak.
    outcome: Literal["through", "refused", "error", "unknown"]


@dataclass(slots=True, kw_only=True)
class Control(RowPart):
    """A positive control: another check, or a request, which showed that what was missed would have been seen."""

    check: str = ""
    request: str = ""
    role: str = ""

    def __str__(self) -> str:
        return (self.check or self.request) + (f" as {self.role}" if self.role else "")


class Sighting(Record):
    """Where a role got something private. It never holds the text."""

    route: str  # The request without its ids and its query: `GET /pages/{id}/history/`.
    meant: str = ""  # The reason of the entry of `except` that covers it.


class ResourceCell(Record):
    """The resource, and the action on it, that a row is about."""

    resource: str
    action: str


RowKey: TypeAlias = tuple[str, ...]


@dataclass(slots=True, kw_only=True)
class CheckRecord(_WithReason, RowPart):
    """A row of checks.jsonl. Its `key` is unique within a step."""

    id: str
    role: str = ""
    subject: str = ""
    status: Status
    functional_status: Status
    usability_status: Status = Status.SKIP
    reason: str = ""
    reason_code: str = ""  # A ReasonCode; empty without a reason, and in runs that were stored without codes.
    expected: str = ""
    observed: str = ""
    elapsed_ms: int = 0
    source: str = ""
    artifacts: Sequence[Artifact] = field(default_factory=lambda: _NO_ITEMS)
    title: str = ""
    scenario: str = ""
    risk: Risk = Risk.READ_ONLY
    excerpt: str = ""
    curl: str = ""
    try_arguments: Sequence[str] = field(default_factory=lambda: _NO_ITEMS)  # With these, `try` asks the same again.
    steps_done: Sequence[str] = field(default_factory=lambda: _NO_ITEMS)  # Of a failed page check; without typed text.
    activity: PageActivity | None = None
    answer: str = ""  # Of a request that does not pass: its status, and those headers that help to find the cause.
    sent_by: str = ""  # Of a cleanup: the role that sent its removal, if that is not the row's.
    notes: Sequence[str] = field(default_factory=lambda: _NO_ITEMS)
    usability: Sequence[str] = field(default_factory=lambda: _NO_ITEMS)  # Why the usability status is REVIEW.
    measurements: Mapping[str, Value] = field(default_factory=lambda: _NO_KEYS)
    access: AccessCell | None = None
    sighting: Sighting | None = None
    resource: ResourceCell | None = None
    proven_by: Sequence[Control] = field(default_factory=lambda: _NO_ITEMS)
    known: str = ""
    flaky: bool = False
    position: int = 0  # Of its job among the step's, so that shards can be put back in order.

    def __post_init__(self) -> None:
        self.status, self.functional_status = Status(self.status), Status(self.functional_status)
        self.usability_status, self.risk = Status(self.usability_status), Risk(self.risk)

    @classmethod
    def of(cls, id: str, status: Status, reason: Reason | None = None, **fields: Any) -> Self:
        """Return a row with this verdict."""
        if reason:
            fields |= {"reason": str(reason), "reason_code": reason.code}
        return cls(id=id, status=status, functional_status=status.functional, **fields)

    @property
    def key(self) -> RowKey:
        """Its id and its role; of a sighting, also its route."""
        return (self.id, self.role, self.sighting.route) if self.sighting else (self.id, self.role)

    @property
    def is_a_scan(self) -> bool:
        """Whether it is the row in which a leak scan says how far it got."""
        return ADDRESSES_SEARCHED in self.measurements

    @property
    def is_leak(self) -> bool:
        if self.sighting:
            return self.reason_code == ReasonCode.LEAK
        return self.access is not None and not self.access.allowed and self.access.outcome == "through"

    def set_verdict(self, status: Status, reason: Reason | None = None) -> None:
        """Give the row this status and this reason."""
        self.status, self.functional_status = status, status.functional
        self.set_reason(reason)


class Finding(Record):
    """Something in a step that needs attention."""

    id: str
    status: Status
    title: str
    message: str = ""
    severity: str = "P2"
    evidence: list[str] = []
    category: str = ""
    case_id: str = ""


class CleanupSummary(Record):
    """What became of a step's test data."""

    required: bool = False
    status: Status = Status.SKIP
    message: str = ""


class StepMetadata(_WithReason, Record):
    """Why a step ended as it did, how often it ran, and whatever else its harness reports."""

    model_config = ConfigDict(extra="allow")

    attempts: int = 0
    reason: str = ""
    reason_code: str = ""
    error: str = ""
    elapsed_ms: int = 0
    missing_approvals: list[str] = []


class StepResult(Record):
    """A step's result.json."""

    contract_version: str = CONTRACT_VERSION
    step_id: str
    harness: str
    risk: Risk = Risk.READ_ONLY
    started_at: str = ""
    finished_at: str = ""
    status: Status
    functional_status: Status
    usability_status: Status = Status.SKIP
    summary: dict[str, int] = {}
    findings: list[Finding] = []
    artifacts: list[Artifact] = []
    cleanup: CleanupSummary = CleanupSummary.model_construct()
    recommended_next_steps: list[str] = []
    metadata: StepMetadata = StepMetadata.model_construct()


class Residue(Record):
    """Test data that remains (FAIL) or may remain (BLOCKED)."""

    step: str
    check: str
    role: str = ""
    subject: str = ""
    marker: str = ""
    status: Status
    reason: str
    in_doubt: bool = False
    command: str = ""


class Approval(Record):
    """An approval that was given, when and by whom."""

    name: str
    at: str
    user: str
    approved_by: str = ""


class UnexpectedPass(Record):
    """An entry of `known` whose checks all passed, and the warning that says so."""

    known: str
    warning: str


class Invocation(Record):
    """What `resume` and `cleanup` need to find the same documents and target again. It holds no approval."""

    directory: str = ""  # The working directory, which relative paths start from.
    workflow_file: str = ""
    config_file: str = ""  # For `api`, `browser` and `all`, which have no workflow file.
    command: str = "run"
    environment: str = ""
    env_files: list[str] = []
    target_mode: str = ""
    host_alias: str = ""
    api_base: str = ""
    web_base: str = ""
    only: list[str] = []
    roles: list[str] = []
    tags: list[str] = []
    # From `--last-failed` or `--watch`, by step: the keys of the jobs to run. An empty list stands for all of them.
    jobs: dict[str, list[str]] = {}
    steps: list[str] = []
    shard: str = ""
    within: str = ""
    adapters: list[str] = []
    commands: list[str] = []  # Names only: a stored run binds no program.


class Scope(Record):
    """How far the run was allowed to reach."""

    origins: list[str] = []
    roles: list[str] = []
    risks: list[Risk] = []
    variables: list[str] = []
    secret_variables: list[str] = []
    allowances: list[str] = []  # Whatever else lets a request out or code run: logins, lowered classes, programs.
    deletions: list[str] = []  # Cleanups that may delete at an address which their own scenario did not make.
    risk_rules: dict[str, list[list[str]]] = {}  # By origin: the rules, in order, of each profile that describes it.


class VariableDigest(Record):
    """The scrypt digest of a variable's value, by which a later process knows the same target."""

    salt: str
    cost: int = Field(ge=2, le=2**14)  # scrypt's N.
    digest: str


class RunRecord(Record):
    """A run's run.json."""

    contract_version: str = CONTRACT_VERSION
    run_id: str
    batch_id: str = ""  # From `--run-id`; the shards of one whole share it.
    workflow: str
    workflow_digest: str = ""
    profile: str = ""
    profile_digest: str = ""
    status: Status
    started_at: str = ""
    updated_at: str = ""
    finished_at: str | None = None  # Absent until the end.
    today: str = ""
    tool_version: str = ""
    source_revision: str = "unknown"
    targets: list[str] = []
    variable_digests: dict[str, VariableDigest] = {}  # Of the variables that shape requests.
    invocation: Invocation = Invocation.model_construct()
    scope: Scope = Scope.model_construct()
    approvals: list[Approval] = []
    approval_risks: dict[str, list[Risk]] = {}  # By each approval that the workflow has: the classes that it lets out.
    residue: list[Residue] = []
    warnings: list[str] = []
    unexpected_passes: list[UnexpectedPass] = []
    not_run: list[str] = []  # Checks of the profile that no step selects.
    uncovered_operations: list[str] = []  # What the OpenAPI document or a GraphQL schema has, and no check touches.
    private_not_checked: list[str] = []  # Entries of `private` that no allowed role was seen to get.
    next_commands: list[str] = []
    steps: dict[str, StepResult] = {}
