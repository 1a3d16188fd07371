"""Every `${name}` must stand for something where it is used."""

import re
from collections.abc import Iterable, Sequence, Set
from itertools import groupby

from e2e_verification.documents.errors import Key, suggest
from e2e_verification.documents.marker import follows_from_marker
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.base import Located
from e2e_verification.documents.models.checks import Labelled, Scenario
from e2e_verification.documents.models.logins import ApiLogin
from e2e_verification.documents.models.profile import Environment, Profile, Role
from e2e_verification.documents.values import VARIABLE_NAME, Bindings, names_in
from e2e_verification.loading.traversal import Diagnostics, PlacedCheck, further_roles, logins_of, loops_of

_BUILT_IN = frozenset(
    {"account.id", "account.password", "account.mode", "role", "api_base", "web_base", "totp", "today"}
)
_IN_CHECKS = frozenset({"marker", "token", "random.password", "uuid", "now"})
_CHECKED_APART = frozenset({"cleanup", "unchanged", "access", "role", "roles"})
_PATTERNED = re.compile(rf"today[+-][0-9]{{1,5}}|env:{VARIABLE_NAME.pattern}(?::-.*)?", re.DOTALL)
_OWN_NAME = re.compile(r"[^\s{}:$]+")


def check_names(profile: Profile, placed: Sequence[PlacedCheck], literals: set[str], diagnostics: Diagnostics) -> None:
    """Report each `${name}` that stands for nothing where it is used."""
    names = _Names(profile, diagnostics)
    names.check_settings()
    # Most checks use only names that are good everywhere, and then there is no need to look through each.
    local = names.unknown(names_in(list(literals)), names.in_checks | profile.vars.keys())
    for _, checks in groupby(placed, key=lambda each: id(each.scenario or each)):
        captured: set[str] = set()
        for each in checks:
            captured = captured or names.given_by_fixtures(each.scenario)
            names.check_definitions(each.check)
            if local:
                names.check_uses(each, captured)
            captured.update(each.check.captured)
    for scenario in profile.scenarios_and_fixtures:
        names.check_scenario(scenario)


class _Names:
    """Knows which names a profile defines, and where each may be used."""

    def __init__(self, profile: Profile, diagnostics: Diagnostics) -> None:
        self.profile, self.diagnostics = profile, diagnostics
        self.everywhere = _BUILT_IN | {f"stub.{stub.name}.url" for stub in profile.stubs}
        self.role_vars = {role.name: role.vars.keys() for role in profile.roles}
        # A var that only some roles or environments have must not turn into a built-in value for the others.
        self.vars_of_some = set[str]().union(
            *self.role_vars.values(), *(each.vars for each in profile.environments.values())
        )
        self.in_checks = _IN_CHECKS - (self.vars_of_some & {"uuid", "now"})
        self.markers_of_fixtures = {f"{fixture.id}.marker" for fixture in profile.fixtures}
        self.certain = diagnostics.complete(
            "vars", "capture", "for_each", "steps", "requires", "find", "stubs", "roles", "fixtures", "uses"
        )

    def unknown(self, names: Iterable[str], given: Set[str]) -> set[str]:
        others = {name for name in set(names) - self.everywhere - given if not _PATTERNED.fullmatch(name)}
        return {name for name in others if not self._follows_from_a_marker(name, given)}

    def _follows_from_a_marker(self, name: str, given: Set[str]) -> bool:
        """Return whether a name is one like `uuid.NAME` or `FIXTURE.now`, where that marker is known."""
        owners = (each.removesuffix("marker") for each in given if each.rpartition(".")[2] == "marker")
        follows = any(name.startswith(owner) and follows_from_marker(name.removeprefix(owner)) for owner in owners)
        return follows and name not in self.vars_of_some

    def given_by_fixtures(self, scenario: Scenario | None) -> set[str]:
        fixtures = self.profile.fixtures_of(scenario)
        return {name for fixture in fixtures for name in (f"{fixture.id}.marker", *fixture.captured)}

    def _defined_in(self, scenario: Scenario) -> set[str]:
        steps = scenario.requires + scenario.steps
        bound = _bound(loops_of(scenario, *steps))
        return bound.union(self.given_by_fixtures(scenario), *(step.captured for step in steps))

    def check_settings(self) -> None:
        profile = self.profile
        with_vars: list[Profile | Role | Environment] = [profile, *profile.roles, *profile.environments.values()]
        for part in with_vars:
            self._check_defined(part, part.vars, "vars")
            written = part.source.at("vars").node  # Without the environment that may have been laid over them.
            for name in sorted(self.unknown(names_in(written), set())):
                message = f"a var may hold only ${{env:NAME}} and built-in names, not ${{{name}}}"
                self.diagnostics.error(part, message, "vars", *_way_to(name, written))
        self._check(profile.defaults, profile.defaults.names(), set(), list(self.role_vars))
        for rule in profile.risks:
            self._check(rule, rule.names(), set(), [])
        for entry in profile.private:
            self._check(entry, names_in([entry.text, entry.matches, entry.vars, entry.except_]), set(), [])
            if read := entry.seen_at:
                self._check(read, read.names(), {"token", *entry.vars}, [read.role] if read.role else entry.allow[:1])
        for stub in profile.stubs:
            captured = {name for entry in stub.script for name in entry.capture}
            given = _IN_CHECKS.union(
                captured, *self.role_vars.values(), *map(self._defined_in, profile.scenarios_and_fixtures)
            )
            self._check(stub, stub.names(), given, [])
        for role in profile.roles:
            used = names_in(
                [role.api_base, role.web_base, role.headers, role.whoami, role.home_path, role.menus, role.routes]
            )
            self._check(role, used, {"token"}, [role.name])
        for login, roles in logins_of(profile):
            before = login.before if isinstance(login, ApiLogin) else []
            self._check(
                login,
                login.names(),
                {"token"}.union(*(read.capture for read in before)),
                roles or list(self.role_vars),
                any_role=not roles,
            )

    def check_scenario(self, scenario: Scenario) -> None:
        self._check_entries(scenario)
        bound = _bound(loops_of(scenario))
        self._check(scenario, names_in([scenario.id, scenario.title]), bound, [])

    def check_definitions(self, check: Labelled) -> None:
        self._check_entries(check)
        self._check_defined(check, check.capture, "capture")

    def _check_entries(self, part: Labelled | Scenario) -> None:
        for index, entry in enumerate(part.for_each):
            # `role: ${role}` with a `role` in each entry means what it says.
            self._check_defined(part, entry.keys() - {"role"}, "for_each", index)

    def _check_defined(self, part: Located, names: Iterable[str], *keys: Key) -> None:
        for name in names:
            if name in _BUILT_IN or name == "marker" or _PATTERNED.fullmatch(name):
                self.diagnostics.error(part, f"${{{name}}} is built in; choose another name", *keys, name)
            elif name in self.markers_of_fixtures:
                self.diagnostics.error(part, f"${{{name}}} is a fixture's marker; choose another name", *keys, name)
            elif not _OWN_NAME.fullmatch(name):
                self.diagnostics.error(part, "a name has no spaces, colons, braces or $", *keys, name)

    def check_uses(self, placed: PlacedCheck, captured: Set[str]) -> None:
        check = placed.check
        own = [getattr(check, name) for name in check.model_fields_set - _CHECKED_APART]
        used, parts = set(names_in(own)), check.further_actions
        if not used and not parts:
            return
        given = self.in_checks | captured | _bound(placed.loops)
        roles = [placed.made_roles.get(name, name) for name in placed.roles(self.profile)]
        self._check(check, used, given, roles)
        for key, action in parts.items():
            if key != "unchanged":  # That is read before the write, too.
                given |= check.capture.keys()
            self._check(action, action.names(), given, further_roles(placed, action, self.profile))
            if key == "find":
                given |= action.capture.keys()

    def _check(
        self, part: Located, used: Iterable[str], given: Set[str], roles: list[str], *, any_role: bool = False
    ) -> None:
        if not self.certain:
            return
        given = given | self.profile.vars.keys()
        for name in sorted(self.unknown(used, given)):
            lacking = [role for role in roles if name not in self.role_vars.get(role, (name,))]
            if roles and (len(lacking) < len(roles) if any_role else not lacking):
                continue
            message, keys = self._explain(name, given, lacking), _way_to(name, part.source.node)
            if not keys and isinstance(part, Action) and part.body_file and name in names_in([part.body, part.text]):
                message, keys = f"in {part.body_file}: {message}", ["body_file"]
            self.diagnostics.error(part, message, *keys)

    def _explain(self, name: str, given: Set[str], lacking: list[str]) -> str:
        shown = f"${{{name.partition(':-')[0]}}}"
        if lacking and any(name in names for names in self.role_vars.values()):
            return f"{shown} is not among the vars of {', '.join(lacking)}; add it there, or to the profile's `vars`"
        if homes := [key for key, each in self.profile.environments.items() if name in each.vars]:
            return f"{shown} is set only with --env {' or '.join(homes)}; give it a value in the profile's `vars`"
        for fixture in self.profile.fixtures:
            marker = f"{fixture.id}.marker"
            if marker not in given and (name in fixture.captured or self._follows_from_a_marker(name, {marker})):
                return f"{shown} comes from the fixture '{fixture.id}', for the scenarios that have it under `uses`"
        steps = (step for scenario in self.profile.scenarios for step in scenario.steps)
        if any(name in step.captured for step in steps):
            return f"{shown} is not captured by an earlier step of the same scenario"
        if name.isupper() and VARIABLE_NAME.fullmatch(name):
            return f"unknown name {shown}; for an environment variable write ${{env:{name}}}"
        choices = self.everywhere.union(given, *self.role_vars.values())
        hint = (
            suggest(name, choices - {name})
            or "; define it in `vars` or in every `for_each` entry, or write $${ for a literal"
        )
        return f"unknown name {shown}{hint}"


def _bound(loops: Sequence[Sequence[Bindings]]) -> set[str]:
    """Return the names that every entry of a `for_each` gives."""
    return {name for entries in loops for name in entries[0] if all(name in entry for entry in entries)}


def _way_to(name: str, written: object) -> list[Key]:
    """Return the keys that lead to the first use of a name."""
    parts = written.items() if isinstance(written, dict) else enumerate(written) if isinstance(written, list) else ()
    for key, value in parts:
        if name in names_in([key, value]):
            return [key, *_way_to(name, value)]
    return []
