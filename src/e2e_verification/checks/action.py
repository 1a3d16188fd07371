"""What an action is given, what carries it out, and what it hands back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from e2e_verification.checks.context import StepContext
from e2e_verification.checks.private.texts import PrivateText
from e2e_verification.checks.private.watch import PrivateWatch
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.values import Json
from e2e_verification.drivers.auth.scenario_sessions import ScenarioSessions
from e2e_verification.drivers.auth.session import UsedSession
from e2e_verification.drivers.permit import Permit, Ticket
from e2e_verification.drivers.resources import Resources
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.variables import VariableScope
from e2e_verification.drivers.views import View
from e2e_verification.evidence.records import Artifact, Control, PageActivity
from e2e_verification.evidence.verdicts import Reason, Verdict
from e2e_verification.expect.graphql import GraphqlAnswer
from e2e_verification.expect.observation import Comparison, Observation


@dataclass(slots=True)
class ActionContext:
    """All that an executor may use: the target, the values of names, and what it may send."""

    step: StepContext
    target: Target
    scope: VariableScope
    permit: Permit
    resources: Resources  # The scenario's own: its open pages, its working directory.
    check_id: str
    forgery: str | None = None
    must_be_refused: bool = False  # An access cell of a role that must be refused: nothing is worth waiting for.
    watch_seconds: float = 0  # How long such a role's page is watched at least.
    sessions: ScenarioSessions = field(default_factory=ScenarioSessions)
    keeps_session: bool = False  # The role's session is used even if it is dead.
    logins_used: list[str] = field(default_factory=list)  # For `login` and `logout`: of `api`, `browser` and `page`.
    form_tokens: list[str] = field(default_factory=list)  # The fields in which `from_form` sends the role's own token.
    private: PrivateWatch | None = None  # Is shown every answer, if anything is private.
    takes_screenshots: bool = True
    has_test_data: bool = False  # Its scenario has written something, which will be gone after the run.
    earlier_reads: Sequence[Action] = ()  # For `leak_scan`: those of the scenario's steps before it.

    @property
    def role(self) -> Role | None:
        return self.scope.role

    @property
    def role_name(self) -> str:
        return self.role.name if self.role else ""


@dataclass(slots=True)
class AccessSignals:
    """How far a role got, for an access verdict."""

    status: int
    redirects: list[str] = field(default_factory=list)  # Absolute URLs that it was sent on to.
    login_form: bool = False
    proof_seen: bool = False
    control_visible: bool | None = None
    data_refused: bool = False  # A page whose own data request was refused, and that shows nothing in its place.
    only_null: bool = False  # A GraphQL query that got null for all that it asked for, and no error.
    missed_step: int = 0  # The index of the step of `do` that the page did not offer.
    at_login_page: bool = False  # The login page is what was asked for, so its form is no refusal.
    refusing_bodies: list[str] = field(default_factory=list)  # Of each answer on the way that is no success.


class MadeUpAddress(Action):
    """A read of an address that no application has. Nothing is expected of it; it only gives a view."""


@dataclass(slots=True)
class ActionResult:
    """What an action observed, how that compares with its expectation, and what casts doubt on it."""

    subject: str
    seen: Observation
    comparisons: list[Comparison]
    url: str = ""
    session: UsedSession | None = None
    refused: bool = False  # It looks like what a dead session would get, so the session must be confirmed.
    logged_out: bool = False  # It is the login page, in place of what was asked for.
    was_let_in: bool = False  # It had to be refused, and was not, by a sign that is no status.
    failure: GraphqlAnswer | None = None  # The answer has errors and no data, whatever its status.
    signals: AccessSignals | None = None  # For an access row.
    blocked: Reason | None = None  # Why the comparisons count for nothing.
    claims_presence: bool = False  # Its verdict rests on something that the view shows.
    claims_absence: bool = False  # Some part of its expectation is that something is not there.
    holds_private: bool = False  # It holds a private text, so no excerpt of it is kept.
    shows_private: bool = False  # The role may not see that text, so no screenshot or download is kept either.
    verdict: Verdict | None = None  # Of an action that judges for itself, in place of comparisons.
    view: View | None = None  # Of a page, or of an HTML answer to a GET.
    controls: list[Control | Verdict | None] = field(default_factory=list)  # What its PASS rests on, or lacks.
    usability: list[str] | None = None  # What a person would stumble on; None when it was not assessed.
    artifacts: list[Artifact] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    steps_done: list[str] = field(default_factory=list)  # In a page.
    measurements: dict[str, Json] = field(default_factory=dict)
    # Called only when the check does not pass: masks what the exchange revealed, and gives its `curl` line.
    explain: Callable[[], str] | None = None
    activity: Callable[[bool], PageActivity] | None = None  # Given whether it may quote the page.
    try_arguments: Callable[[], list[str]] = list

    def note_private(self, role: str, found: Collection[PrivateText]) -> None:
        """Note which private texts the answer has shown to its role."""
        self.holds_private |= bool(found)
        self.shows_private |= any(role not in each.allow for each in found)

    @property
    def holds(self) -> bool:
        return not self.blocked and all(each.holds for each in self.comparisons)

    @property
    def is_error(self) -> bool:
        """Whether the target said neither yes nor no: a server error, or errors that are no refusal."""
        return (self.seen.status or 0) >= 500 or (self.failure is not None and not self.refused)

    @property
    def is_negative(self) -> bool:
        """Whether the role did not get something: it was refused or sent elsewhere, or saw that something is absent."""
        sent_on = 300 <= (self.seen.status or 0) < 400 or bool(self.view and self.view.ended_at)
        return self.refused or self.claims_absence or sent_on

    @property
    def doubt(self) -> Verdict | None:
        """The first control that it lacks, as the best verdict that it can have."""
        return next((each for each in self.controls if isinstance(each, Verdict)), None)


class Executor(ABC):
    """Carries out one action of one kind. `dispatch.execute` calls its methods in the order in which they stand."""

    def __init__(self, action: Action, context: ActionContext) -> None:
        self.action, self.context, self.target, self.scope = action, context, context.target, context.scope
        self.timeout_seconds = self.target.timeout_seconds  # After which a mutation is no longer on its way.

    async def check_ready(self) -> None:  # noqa: B027
        """Raise Blocked if the action could not be carried out. Also asked before a scenario's first write."""

    async def prepare(self) -> None:  # noqa: B027
        """Do what may fail without anything having been sent, such as substitutions."""

    @abstractmethod
    async def execute(self, ticket: Ticket | None) -> ActionResult:
        """Act, observe and compare. Captures, repeats and verdicts are the caller's.

        A mutation has been journaled by now, and has a `ticket`. Unless that is marked here, the mutation counts as
        done if the result holds, and else as in doubt.
        """
