"""What one part of a profile says about another: ids, roles, stubs, logins and known failures."""

from collections.abc import Iterable, Sequence
from fnmatch import filter as matching
from math import prod

from e2e_verification.documents.errors import suggest
from e2e_verification.documents.models.action_kinds import PAGE
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.base import Located
from e2e_verification.documents.models.checks import AccessRow, Check, Scenario
from e2e_verification.documents.models.leaks.private import PRIVATE_ROW
from e2e_verification.documents.models.profile import Profile
from e2e_verification.loading.fixtures import check_fixtures
from e2e_verification.loading.names import check_names
from e2e_verification.loading.sessions import check_sessions
from e2e_verification.loading.traversal import (
    Diagnostics,
    PlacedCheck,
    every_check,
    filled,
    logins_of,
    loops_of,
    roles_of,
    whoamis_of,
)
from e2e_verification.loading.writes import check_writes

_MOST_CHECKS = 1_000_000
_MOST_SUGGESTIONS = 10  # For `known`, where each costs a comparison with the id of every check.


def check_references(profile: Profile, literals: set[str], diagnostics: Diagnostics) -> None:
    """Check all that one part of a profile says about another."""
    placed = every_check(profile)
    if crowded := _past_the_limit(placed, profile):
        diagnostics.error(crowded.check, "with this, `for_each` and roles make more than the limit of 1 million checks")
        return
    references = _References(profile, diagnostics)
    references.check_ids(placed)
    for each in placed:
        references.check_position(each)
        references.check_actors(each)
    for scenario in profile.scenarios_and_fixtures:
        names = [name for role in roles_of(scenario) for name in filled(role, loops_of(scenario))]
        references.check_declared(scenario, names, "roles" if scenario.roles else "role")
    references.check_logins()
    references.check_private(placed)
    references.check_known(placed)
    check_fixtures(profile, diagnostics)
    check_sessions(profile, placed, diagnostics)
    check_writes(profile, placed, diagnostics)
    check_names(profile, placed, literals, diagnostics)
    if tls := profile.defaults.tls:
        for fault in tls.missing_files():
            diagnostics.error(tls, fault.message, *fault.keys)


def _past_the_limit(placed: Sequence[PlacedCheck], profile: Profile) -> PlacedCheck | None:
    # Loops within loops multiply, so a small document can ask for more checks than any memory holds.
    checks = 0
    for each in placed:
        roles = profile.roles if isinstance(each.check, AccessRow) else each.check.roles
        passes = each.scenario.roles if each.scenario else ()
        checks += prod(map(len, each.loops)) * (len(roles) or 1) * (len(passes) or 1)
        if checks > _MOST_CHECKS:
            return each
    return None


class _References:
    """Checks the ids, roles, stubs and logins that a profile refers to."""

    def __init__(self, profile: Profile, diagnostics: Diagnostics) -> None:
        self.profile, self.diagnostics = profile, diagnostics
        self.roles = {role.name for role in profile.roles}
        self.stubs = {stub.name for stub in profile.stubs}

    def check_ids(self, placed: Sequence[PlacedCheck]) -> None:
        self._unique(((role, [role.name]) for role in self.profile.roles), "name")
        self._unique(((stub, [stub.name]) for stub in self.profile.stubs), "name")
        self._unique(((each.check, each.filled(each.check.id)) for each in placed if each.position == "probe"), "id")
        self._unique(((each, filled(each.id, loops_of(each))) for each in self.profile.scenarios_and_fixtures), "id")
        self._unique_rows(self.profile.access)
        for scenario in self.profile.scenarios_and_fixtures:
            steps = scenario.requires + scenario.steps
            self._unique(((step, filled(step.id, loops_of(step))) for step in steps), "id")
            for step in steps:
                self._unique_rows(step.access)

    def _unique_rows(self, rows: list[AccessRow]) -> None:
        named = ((row, filled(row.id or row.subject, loops_of(row))) for row in rows if self.diagnostics.intact(row))
        self._unique(named, "id", "; remove one row, or give each an `id` of its own")

    def _unique(self, parts: Iterable[tuple[Located, list[str]]], key: str, advice: str = "") -> None:
        first: dict[str, Located] = {}
        for part, names in parts:
            for name in names:
                if name and (earlier := first.setdefault(name, part)) is not part:
                    self.diagnostics.error(part, f"'{name}' is already used at {earlier.source.at(key)}{advice}", key)

    def check_position(self, placed: PlacedCheck) -> None:
        check, diagnostics = placed.check, self.diagnostics
        if not isinstance(check, Check) or placed.position == "step":
            return
        if check.access:
            diagnostics.error(check, "belongs in a scenario's step, or at the top of the profile", "access")
        if check.continue_:
            diagnostics.error(check, "applies only to a scenario's step", "continue")
        if check.leak_scan:
            diagnostics.error(check, "applies only to a scenario's step; elsewhere, write `private`", "leak_scan")
        if placed.position == "probe" and diagnostics.intact(check):
            if not check.id:
                diagnostics.error(check, "is required", "id")
            if check.do and check.route is None and check.kind is PAGE:
                diagnostics.error(check, "a probe has no open page to go on in; give it a `route`")

    def check_actors(self, placed: PlacedCheck) -> None:
        check, made = placed.check, placed.made_roles
        if isinstance(check, AccessRow):
            for key in ("allow", "skip", "undecided"):
                self.check_declared(check, [name for name in getattr(check, key) if name not in made], key)
            if not self.roles.union(made).difference(check.skip, check.allow if check.denied_only else ()):
                self.diagnostics.warn(check, "no role is left to try this row")
            has_role = check.control_role is not None
        else:
            names = [name for role in roles_of(check) for name in placed.filled(role)]
            key = "roles" if check.roles else check.kind.picked_by if check.login or check.logout else "role"
            self.check_declared(check, [name for name in names if name not in made], key)
            has_role = bool(names or (placed.scenario and roles_of(placed.scenario)))
            if not check.access:
                self._check_action(check, has_role)
        for action in check.further_actions.values():
            self.check_declared(action, set(placed.filled(action.role) if action.role else ()).difference(made), "role")
            self._check_action(action, has_role or action.role is not None)

    def _check_action(self, action: Action, has_role: bool) -> None:
        needs_role = action.path is not None or action.route is not None or action.do or action.login or action.logout
        if not has_role and needs_role and self.diagnostics.complete("role", "roles"):
            self.diagnostics.error(action, f"needs a `role`{self._choices()}")
        if action.stub is not None and action.stub not in self.stubs and self.diagnostics.complete("stubs"):
            self.diagnostics.error(
                action, f"no stub is called '{action.stub}'{suggest(action.stub, self.stubs)}", "stub"
            )

    def check_declared(self, part: Located, names: Iterable[str], key: str) -> None:
        for name in names:
            if name not in self.roles and self.diagnostics.complete("roles", "include", "for_each"):
                hint = "; write several as a list, [a, b]" if "," in name else suggest(name, self.roles)
                self.diagnostics.error(part, f"unknown role '{name}'{hint or self._choices()}", key)

    def _choices(self) -> str:
        names = [role.name for role in self.profile.roles[:20]]
        return f"; the roles are {', '.join(names)}" if names else "; declare one under `roles`"

    def check_logins(self) -> None:
        profile, diagnostics = self.profile, self.diagnostics
        with_their_own = {role.name for role in profile.roles if role.whoami}
        for login, roles in logins_of(profile):
            if login.whoami is None and not (roles and with_their_own.issuperset(roles)):
                diagnostics.warn(login, "has no `whoami`, so a dead session is hard to tell from a refusal; add one")
        for whoami in whoamis_of(profile):
            if whoami.role is not None:
                diagnostics.error(whoami, "`whoami` is asked as the role that logs in; remove this", "role")
            if whoami.path is None and whoami.kind is not PAGE:
                diagnostics.error(whoami, "`whoami` must be a request or a page: give it `path` or `route`")
        for role in profile.roles:
            api, browser = role.api_login or profile.api_login, role.browser_login or profile.browser_login
            if role.account is None or role.account.storage_state_env:
                continue
            if not api and not browser:
                diagnostics.warn(role, "there is no api_login or browser_login, so this role is BLOCKED", "account")
            elif browser and not (browser.do or browser.id_selector) and diagnostics.intact(browser):
                diagnostics.error(browser, "needs id_selector, password_selector and submit_selector, or `do`")
            elif api and api.type == "browser" and not browser and diagnostics.complete("browser_login"):
                diagnostics.error(api, "needs a `browser_login` to log in through", "type")

    def check_private(self, placed: Sequence[PlacedCheck]) -> None:
        made = {name for each in placed for name in each.made_roles}
        of_steps = [sought for each in placed for sought in each.check.leak_scan or ()]
        self._unique(((each, [each.id]) for each in (*self.profile.private, *of_steps)), "id")
        for sought in (*self.profile.private, *of_steps):
            self.check_declared(sought, [name for name in sought.allow if name not in made], "allow")
            for meant in sought.except_:
                self.check_declared(meant, [name for name in meant.roles if name not in made], "roles")

    def check_known(self, placed: Sequence[PlacedCheck]) -> None:
        ids = {name for each in placed for name in _ids_of(each)} if self.profile.known else set()
        sought = [*self.profile.private, *(each for one in placed for each in one.check.leak_scan or ())]
        ids |= {PRIVATE_ROW + each.id for each in sought if each.id}
        ids |= {PRIVATE_ROW + name for each in placed if each.check.leak_scan for name in _ids_of(each)}
        scenarios = {scenario.id for scenario in self.profile.scenarios_and_fixtures}
        stale = 0
        for known in self.profile.known:
            self.check_declared(known, known.roles, "roles")
            name = known.check
            # `for_each`, access steps and forgeries add to the id that the document wrote.
            stems = {
                name[:at] for at, mark in enumerate(name) if mark == "[" or (mark == "/" and name[:at] not in scenarios)
            }
            if ids.isdisjoint({name, *stems}) and not matching(ids, name):
                stale += 1
                hint = suggest(name, ids) if stale <= _MOST_SUGGESTIONS else ""
                self.diagnostics.warn(known, f"names no check{hint}", "check")


def _ids_of(placed: PlacedCheck) -> list[str]:
    check = placed.check
    own = placed.filled(check.id or check.subject)
    return own if placed.scenario is None else _within(placed.scenario, own)


def _within(scenario: Scenario, steps: list[str]) -> list[str]:
    names = filled(scenario.id, loops_of(scenario))
    return names + [f"{name}/{step}" for name in names for step in steps]
