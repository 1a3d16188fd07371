"""What one scenario holds while it runs: its marker, captures, open resources and rows."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import takewhile

import httpx

from e2e_verification.checks.action import ActionContext, ActionResult
from e2e_verification.checks.context import StepContext
from e2e_verification.checks.job import Job, JobResult
from e2e_verification.checks.private.watch import PrivateWatch, is_news
from e2e_verification.checks.tasks import Task
from e2e_verification.checks.through import Shown
from e2e_verification.documents.marker import follows_from_marker, new_marker
from e2e_verification.documents.models.action_kinds import HTTP, PAGE
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.checks import Check
from e2e_verification.documents.models.expectations import Capture
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Json
from e2e_verification.drivers.auth.scenario_sessions import ScenarioSessions, as_logged_in_by, with_own_session
from e2e_verification.drivers.auth.session import Session
from e2e_verification.drivers.permit import Permit
from e2e_verification.drivers.resources import Resources
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import origin_of
from e2e_verification.drivers.variables import VariableScope
from e2e_verification.evidence.records import CheckRecord, RowKey
from e2e_verification.expect.capture import NothingCaptured, capture, names_of
from e2e_verification.expect.observation import Comparison, Observation

Captures = dict[str, Json]


class ScenarioState:
    """The marker, captures, open resources and rows of one running scenario."""

    def __init__(self, step: StepContext, target: Target, job_result: JobResult) -> None:
        self.step = step
        self.target = target
        self.job_result = job_result
        self.marker = new_marker()
        self.captures: Captures = {}
        self.secret_names: frozenset[str] = frozenset()
        self.resources = Resources()
        self.sessions = ScenarioSessions()
        self.first_write_at: float | None = None  # In monotonic time. A session from after it may bear its effects.
        self.rows: dict[RowKey, CheckRecord] = {}
        self.tasks: Sequence[Task] = ()  # Those that a document gives it.
        self.users: Sequence[Job] = ()  # Of a fixture: the scenarios that may write into its objects.
        # For a sweep, which has no journal: by marker, all that its objects bear. A user's may be among them.
        self.markers_beside: dict[str, set[str]] = {}
        self.stored_as: dict[str, list[Json]] = {}  # By write: what the target made of the values with the marker.
        self.got_through: dict[str, list[tuple[CheckRecord, Shown]]] = {}  # By access row: the allowed roles' cells.
        self.refused_at: list[tuple[CheckRecord, str]] = []  # Refusals without an allowed role, and their origins.

    def start_from(self, marker: str, captures: Captures, rows: Iterable[CheckRecord]) -> None:
        """Take up an attempt at the scenario, a new one or one that an earlier process began."""
        self.marker, self.captures, self.rows = marker, captures, {row.key: row for row in rows}
        self.sessions = ScenarioSessions()

    def keep(self, row: CheckRecord) -> CheckRecord:
        """Add a row, in place of any with the same key, and return it."""
        self.rows[row.key] = row
        return row

    def row_of(self, task: Task) -> CheckRecord | None:
        """Return a task's row, if it has one yet."""
        return self.rows.get((task.id, task.role_name))

    def await_success(self, row: CheckRecord, result: ActionResult) -> None:
        """Note a refusal that stands only if its origin answers something with success, which a later step may show."""
        if row.status.stands and result.url.startswith("http"):
            self.refused_at.append((row, origin_of(httpx.URL(result.url))))

    def action_context(
        self, task: Task, action: Action | None = None, captures: Captures | None = None, permit: Permit | None = None
    ) -> ActionContext:
        """Return the context for the task's own action, or for `action`, which is one of its further actions."""
        values = {"marker": self.marker, **(self.captures if captures is None else captures)}
        role = self.role_named(task.role_of(action)) if action else task.role
        if role and self._session_steps:
            role = self._own_copy(role, in_cleanup=action is not None)
        role = self.sessions.role_for(role)
        scope = VariableScope(
            self.target.variables,
            role,
            values,
            task.bindings,
            secret_names=self.secret_names,
            captured_names=self._built_ins_captured_before(task, action),
        )
        permit = permit or Permit(frozenset({Risk.READ_ONLY}) | (task.risks & {Risk.DOWNLOAD}))
        permit.risks &= self.step.granted
        forgery, must_be_refused = (None, False) if action else (task.forgery, task.must_be_refused)
        context = ActionContext(
            self.step, self.target, scope, permit, self.resources, task.id, forgery, must_be_refused
        )
        context.sessions, context.keeps_session = self.sessions, action is None and self._keeps_session(task)
        context.has_test_data = self.first_write_at is not None
        if self.target.profile.private or task.check.leak_scan:
            context.private = PrivateWatch(self.target, self._keep_sighting, task.scenario)
        if task.check.leak_scan:
            earlier = takewhile(lambda each: each is not task, self.tasks)
            reads = (each.check for each in earlier if each.risk is Risk.READ_ONLY and each.check.kind is HTTP)
            context.earlier_reads = list({id(check): check for check in reads}.values())
        if task.check.login or task.check.logout:
            context.logins_used = self._logins_used_by(task.role_name)
        return context

    def _built_ins_captured_before(self, task: Task, action: Action | None) -> frozenset[str]:
        """Return the built-in names that a capture has taken over by the time of this action."""
        if not self._captured_built_ins:
            return frozenset()
        earlier = [*takewhile(lambda each: each is not task, self.tasks)]
        earlier += [task] if action is not None and action is not task.check.unchanged else []
        return frozenset(name for each in earlier for name in each.check.captured & self._captured_built_ins)

    @cached_property
    def _captured_built_ins(self) -> set[str]:
        return {name for task in self.tasks for name in task.check.captured if follows_from_marker(name)}

    def _keep_sighting(self, row: CheckRecord) -> None:
        if is_news(row, self.rows.get(row.key)):
            self.keep(row)

    def role_named(self, name: str) -> Role | None:
        """Return a role of the profile, or one that a step of this scenario makes."""
        made = (task.role for task in self._session_steps if task.role_name == name)
        return self.target.roles.get(name) or next(made, None)

    @cached_property
    def _session_steps(self) -> list[Task]:
        return [task for task in self.tasks if task.is_about_a_session]

    def _own_copy(self, role: Role, *, in_cleanup: bool) -> Role:
        """Return the role, once the scenario has a copy of it if it needs one before any `login` gives it that."""
        steps, copies = [task for task in self._session_steps if task.role_name == role.name], self.sessions.roles
        if role.name in copies:
            return role
        if role.name in self.target.roles:
            if any(task.check.login is None for task in steps):
                copies[role.name] = with_own_session(role)
        elif in_cleanup and (login := steps[0].check.login):  # Its `login` was made by an earlier process.
            values = {"marker": self.marker, **self.captures}
            scope = VariableScope(self.target.variables, role, values, steps[0].bindings)
            copies[role.name] = as_logged_in_by(login, role, scope, self.target.redactor)
        return role

    def _keeps_session(self, task: Task) -> bool:
        check = task.check
        if not isinstance(check, Check):  # A cell is a claim about the role, which a dead session cannot prove.
            return False
        if check.renew is not None or task.role_name not in self.sessions.logged_out:
            return check.renew is False
        expects_success = any(str(status)[0] == "2" for status in check.expect.status or ("2xx",))
        wants_it_dead = task.expects_refusal or check.expect.claims_absence or not expects_success
        return check.kind is PAGE or wants_it_dead

    def _logins_used_by(self, name: str) -> list[str]:
        checks = (task.check for task in self.tasks if task.role_name == name and task.check.kind.sends_requests)
        return sorted({"page" if check.kind is PAGE else check.session for check in checks})

    def forget_logins(self, *, failures_only: bool = False) -> None:
        """Have each role log in anew that did so, or failed to, while the scenario's changes were in place."""
        if self.first_write_at is not None:
            for session in self.target.resources.each(Session):  # type: ignore[type-abstract]
                session.forget_since(self.first_write_at, failure_only=failures_only)

    def extract_captures(
        self, sources: Mapping[str, Capture], seen: Observation, context: ActionContext
    ) -> tuple[Captures, list[Comparison]]:
        """Return what the captures find, and a failed comparison for each that finds nothing."""
        found: Captures = {}
        failed = []
        for name, source in sources.items():
            try:
                found[name] = capture(source, seen, context.scope)
            except NothingCaptured as nothing:
                failed.append(Comparison(False, f"a value to capture as {name}", str(nothing)))
                continue
            if source.secret:
                self.secret_names |= {name}
            self.target.redactor.add_captured(found[name], names_of(name, source), secret=source.secret)
        return found, failed

    def capture_from(self, task: Task, result: ActionResult, context: ActionContext) -> Captures:
        """Keep what a task captures, also after a miss.

        Cleanup needs the id of a wrong object too, and a secret must be masked.
        """
        if not task.check.capture:
            return {}
        found, failed = self.extract_captures(task.check.capture, result.seen, context)
        if result.holds and not task.expects_refusal:
            result.comparisons += failed
        for name in task.check.capture:
            self.captures.pop(name, None)  # An earlier value of that name would be the wrong object's.
        self.captures.update(found)
        return found
