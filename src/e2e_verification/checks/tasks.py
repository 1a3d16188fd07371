"""Expands checks into tasks, and works out the class of each as far as that can be told before it runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from e2e_verification.documents.models.action_kinds import HTTP
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.checks import AccessRow, Check, Cleanup
from e2e_verification.documents.models.expectations import Expect
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.risk import Risk, classify, set_of
from e2e_verification.documents.values import Bindings, Json, Lookup, Unresolved, as_text, fill, names_in
from e2e_verification.drivers.auth.scenario_sessions import role_like
from e2e_verification.drivers.classing import Outgoing, RequestClass
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.http.build import build_request
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.variables import VariableScope
from e2e_verification.evidence.records import CLEANUP_ROW
from e2e_verification.expect.refusal import expects_refusal


def risk_of(action: Action, scope: VariableScope, target: Target) -> tuple[Risk, Risk | None]:
    """Return the action's class and, where the check lowers it, the class that it would have had."""
    declared, natural = action.declared_risk, action.default_risk
    risk = declared or natural
    if action.kind is HTTP:
        found = _planned_class(action, scope, target)
        natural = found.natural if found else natural
        guarded = found.risk if found else classify(action.method, natural, declared)
        risk = action.risk if action.risk and action.risk is declared else guarded
        if risk is not guarded:
            return risk, None  # Not the check's to lower: the guard will stop it, and say so.
    lowered = natural not in (Risk.READ_ONLY, risk) and not risk.mutates
    return risk, natural if lowered else None


def planning_lookup(scope: VariableScope, target: Target) -> Lookup:
    """Return a lookup for planning: what has no value yet stands as `0`."""

    def lookup(name: str) -> Json:
        if name in ("api_base", "web_base"):
            return (
                target.addresses.endpoint("api" if name == "api_base" else "web", scope.role).url
                or "http://unset.invalid"
            )
        try:
            return scope(name)
        except (Unresolved, Blocked):
            return "http://unset.invalid" if name.startswith("stub.") else "0"

    return lookup


def _planned_class(action: Action, scope: VariableScope, target: Target) -> RequestClass | None:
    """Return the class that the guard will give a request; None where the action's own keys must decide."""
    carries_nothing = action.method == "GET" and not (action.graphql or action.query or "?" in (action.path or ""))
    if carries_nothing and not target.guard.rules:
        return None
    try:
        request = build_request(action.model_copy(update={"files": {}, "headers": {}}), planning_lookup(scope, target))
    except (Blocked, Unresolved):
        return None
    found = target.guard.class_of(Outgoing(action.method, request.url, request.body, action.declared_risk))
    return None if action.graphql and found.operation is None else found  # Its endpoint has no base yet.


@dataclass(frozen=True, slots=True)
class Task:
    """One check for one role with one `for_each` entry, as it will stand in the evidence."""

    id: str
    check: Check | AccessRow
    role: Role | None
    bindings: Bindings = field(default_factory=dict)
    scenario: str = ""
    group: str = ""  # The step as it was written; its tasks stand or fall together.
    risk: Risk = Risk.READ_ONLY
    lowered_from: Risk | None = None
    risks: frozenset[Risk] = frozenset()  # With those of its export and its cleanup; without read-only.
    forgery: str | None = None
    shared: bool = False  # Other roles have a task of the same id in this scenario.
    precondition: bool = False  # It stands under `requires`.
    continues: bool = False  # It is a read of a step with `continue: true`.

    @property
    def role_name(self) -> str:
        return self.role.name if self.role else ""

    @property
    def key(self) -> str:
        return f"{self.id}@{self.role_name}" if self.shared else self.id

    @property
    def cleanup(self) -> Cleanup | None:
        return self.check.cleanup

    @property
    def subject(self) -> str:
        return fill(self.check.subject, self.bindings)

    @property
    def must_be_refused(self) -> bool:
        """Whether it is a cell of a role that the row does not allow. An undecided role is watched like one."""
        return isinstance(self.check, AccessRow) and self.role_name not in self.check.allow

    @property
    def undecided(self) -> bool:
        return isinstance(self.check, AccessRow) and self.role_name in self.check.undecided

    @property
    def confirms(self) -> bool:
        """Whether it is the allowed role's write that ends a row with `confirm`."""
        return isinstance(self.check, AccessRow) and self.role_name == self.check.confirm and self.risk.mutates

    @property
    def expects_refusal(self) -> bool:
        return self.must_be_refused if isinstance(self.check, AccessRow) else expects_refusal(self.check)

    @property
    def is_about_a_session(self) -> bool:
        return isinstance(self.check, Check) and self.check.is_about_a_session

    @property
    def further_actions(self) -> list[Action]:
        return list(self.check.further_actions.values())

    def names(self) -> set[str]:
        """Return every `${name}` that its check and its `for_each` values refer to."""
        return self.check.names().union(names_in(list(self.bindings.values())))

    def role_of(self, action: Action) -> str:
        """Return the name of the role that carries out `unchanged`, or a part of the cleanup."""
        usual = self.check.control_role if isinstance(self.check, AccessRow) else None
        return fill(action.role or usual or self.role_name, self.bindings)

    def planned(self) -> Iterator["PlannedCheck"]:
        """Yield the check, and its removal, which the same approval lets out."""
        yield PlannedCheck(self.id, self.role_name, self.subject, self.risk, self.lowered_from)
        if self.cleanup and (remove := self.cleanup.remove) and self.forgery is None:
            subject = fill(remove.subject, self.bindings)
            yield PlannedCheck(self.id + CLEANUP_ROW, self.role_of(remove), subject, remove.risk or self.risk)


def variants(name: str, entries: Sequence[Bindings], outer: Bindings) -> Iterator[tuple[str, Bindings]]:
    """Return an id and the bindings for each `for_each` entry. Ids that would be equal are told apart by the values."""
    if not entries:
        yield fill(name, outer), outer
        return
    bindings = [{**outer, **entry} for entry in entries] if outer else entries
    names = [fill(name, each) for each in bindings]
    if len(set(names)) < len(names):
        names = [f"{each}[{_label(entry)}]" for each, entry in zip(names, entries, strict=True)]
    if len(set(names)) < len(names):
        names = [f"{each}#{number}" for number, each in enumerate(names, 1)]
    yield from zip(names, bindings, strict=True)


def _label(entry: Bindings) -> str:
    return ",".join(as_text(value) for value in entry.values() if not isinstance(value, list | dict))[:60]


@dataclass(frozen=True)
class Expander:
    """Turns the checks of one scenario, or a check that stands alone, into tasks."""

    target: Target
    scenario: str = ""
    role: str | None = None
    bindings: Bindings = field(default_factory=dict)
    made_roles: dict[str, Role] = field(default_factory=dict)  # By the scenario's `login` steps so far.

    def of_check(self, check: Check, fallback_id: str = "") -> Iterator[list[Task]]:
        """Yield a list of tasks for each role and `for_each` entry."""
        group = check.id or fallback_id
        for name, bindings in variants(group, check.for_each, self.bindings):
            if check.login and check.login.like:
                made = fill(check.login.role, bindings)
                self.made_roles[made] = role_like(self.target.roles[check.login.like], made)
            if check.access:
                inner = replace(self, bindings=bindings)
                for row in check.access:
                    for cells in inner.of_access_row(row, "" if row.part_of else f"{name}/", group):
                        yield [replace(cell, continues=check.continue_ and not cell.risk.mutates) for cell in cells]
                continue
            for role in [*check.roles] or (check.role or self.role,):
                task = self._task(name, check, role, bindings, group, shared=len(check.roles) > 1)
                task = replace(task, continues=True) if check.continue_ else task
                yield [*_forgeries(task), task]

    def of_access_row(self, row: AccessRow, prefix: str = "", group: str = "") -> Iterator[list[Task]]:
        """Yield a list for each `for_each` entry, with a cell for each role that is tried.

        The allowed roles come first, as the others' controls. Of a row that writes only `confirm` does, and last.
        """
        roles = [name for name in (*self.target.roles, *self.made_roles) if name not in row.skip]
        for name, bindings in variants(row.id or row.subject, row.for_each, self.bindings):
            cells = [self._task(prefix + name, row, role, bindings, group or name, shared=True) for role in roles]
            others = [cell for cell in cells if cell.must_be_refused]
            if any(cell.risk.mutates for cell in cells):
                yield [
                    *others,
                    *(replace(cell, check=row.with_redirects_expected()) for cell in cells if cell.confirms),
                ]
            else:
                yield [*(cell for cell in cells if not (cell.must_be_refused or row.denied_only)), *others]

    def _task(
        self,
        name: str,
        check: Check | AccessRow,
        role_name: str | None,
        bindings: Bindings,
        group: str,
        *,
        shared: bool,
    ) -> Task:
        role_name = fill(role_name or "", bindings)
        role = self.made_roles.get(role_name) or (self.target.roles[role_name] if role_name else None)
        scope = VariableScope(self.target.variables, role, bindings=bindings)
        risk, lowered_from = risk_of(check, scope, self.target)
        risks = {risk, *self._further_risks(check, scope)} - {Risk.READ_ONLY}
        full_id = f"{self.scenario}/{name}" if self.scenario else name
        return Task(
            full_id, check, role, bindings, self.scenario, group, risk, lowered_from, set_of(risks), None, shared
        )

    def _further_risks(self, check: Check | AccessRow, scope: VariableScope) -> Iterator[Risk]:
        if check.expect.file:
            yield Risk.DOWNLOAD
        for action in check.further_actions.values():
            risk = risk_of(action, scope, self.target)[0]
            if not risk.needs_cleanup:  # A removal runs under the write's own approval.
                yield risk


def _forgeries(task: Task) -> Iterator[Task]:
    sign = task.check.sign
    if sign and sign.forgeries and task.check.kind is HTTP:
        from e2e_verification.drivers.http.signing import forgeries_of

        refusal = Expect.model_validate({"status": ["4xx"]})
        forged = task.check.model_copy(update={"expect": refusal, "capture": {}, "until": None})
        for name in forgeries_of(sign):
            yield replace(task, id=f"{task.id}/{name}", check=forged, forgery=name)


@dataclass(frozen=True, slots=True)
class PlannedCheck:
    """A check as `plan` lists it."""

    id: str
    role: str
    subject: str
    risk: Risk = Risk.READ_ONLY
    lowered_from: Risk | None = None
