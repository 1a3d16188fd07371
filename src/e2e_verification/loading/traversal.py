"""Every check of a profile, with what surrounds it: its scenario, its roles and the names that it may use."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from e2e_verification.documents.errors import Key, Problem
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.base import Located
from e2e_verification.documents.models.checks import AccessRow, Check, Labelled, Scenario
from e2e_verification.documents.models.logins import Login
from e2e_verification.documents.models.profile import Profile, Role
from e2e_verification.documents.values import Bindings, fill

Position: TypeAlias = Literal["probe", "row", "requires", "step"]


@dataclass(frozen=True, slots=True)
class PlacedCheck:
    """A check with its position, its scenario and the `for_each` lists around it."""

    check: Check | AccessRow
    position: Position
    scenario: Scenario | None = None
    loops: tuple[Sequence[Bindings], ...] = ()  # Each `for_each` around the check and on it, the outermost first.
    made_roles: Mapping[str, str] = field(default_factory=dict)  # Those of its scenario so far, with their `like`.

    def filled(self, text: str) -> list[str]:
        """Return what `for_each` makes of an id or a role."""
        return filled(text, self.loops)

    def roles(self, profile: Profile) -> list[str]:
        """Return the roles that run the check."""
        if isinstance(self.check, AccessRow):
            names = (*(role.name for role in profile.roles), *self.made_roles)
            return [name for name in names if name not in self.check.skip]
        written = roles_of(self.check) or (roles_of(self.scenario) if self.scenario else [])
        return [name for role in written for name in self.filled(role)]


def roles_of(part: Check | Scenario) -> list[str]:
    """Return the roles that a check or a scenario names."""
    return part.roles or ([part.role] if part.role else [])


def filled(text: str, loops: Sequence[Sequence[Bindings]]) -> list[str]:
    """Return each text that nested `for_each` lists make of this one."""
    texts = [text]
    for entries in reversed(loops):
        if any("${" in each for each in texts):
            texts = list(dict.fromkeys(fill(each, entry) for each in texts for entry in entries))
    return texts


def loops_of(*parts: Labelled | Scenario) -> tuple[Sequence[Bindings], ...]:
    """Return the `for_each` lists of these parts."""
    return tuple(part.for_each for part in parts if part.for_each)


def standing_alone(profile: Profile) -> list[PlacedCheck]:
    """Return the probes and the access rows."""
    probes = [
        PlacedCheck(check, "probe", None, loops_of(check)) for check in profile.api_probes + profile.browser_probes
    ]
    return probes + [PlacedCheck(row, "row", None, loops_of(row)) for row in profile.access]


def placed_in(scenario: Scenario) -> Iterator[PlacedCheck]:
    """Yield a scenario's checks in the order in which they run. The rows of an `access` step follow it."""
    sections: tuple[tuple[Position, list[Check]], ...] = (("requires", scenario.requires), ("step", scenario.steps))
    made: dict[str, str] = {}
    for position, checks in sections:
        for check in checks:
            if check.login and check.login.like:
                made = made | dict.fromkeys(filled(check.login.role, loops_of(scenario, check)), check.login.like)
            yield PlacedCheck(check, position, scenario, loops_of(scenario, check), made)
            for row in check.access:
                yield PlacedCheck(row, "row", scenario, loops_of(scenario, check, row), made)


def every_check(profile: Profile) -> list[PlacedCheck]:
    """Return all checks of a profile."""
    return standing_alone(profile) + [
        each for scenario in profile.scenarios_and_fixtures for each in placed_in(scenario)
    ]


def further_roles(placed: PlacedCheck, action: Action, profile: Profile) -> list[str]:
    """Return the roles that carry out a check's `unchanged`, or a part of its cleanup."""
    role = action.role or (placed.check.control_role if isinstance(placed.check, AccessRow) else None)
    return placed.filled(role) if role else placed.roles(profile)


def logins_of(profile: Profile) -> Iterator[tuple[Login, list[str]]]:
    """Yield each login section, with the roles that log in through it."""
    members = [role for role in profile.roles if role.account]
    for key in ("api_login", "browser_login"):
        if shared := getattr(profile, key):
            yield shared, [role.name for role in members if not getattr(role, key)]
        for role in profile.roles:
            if own := getattr(role, key):
                yield own, [role.name]


def whoamis_of(profile: Profile) -> list[Action]:
    """Return the `whoami` of each login and each role that has one."""
    owners: list[Login | Role] = [*(login for login, _ in logins_of(profile)), *profile.roles]
    return [owner.whoami for owner in owners if owner.whoami]


@dataclass(slots=True)
class Diagnostics:
    """Gathers errors and warnings. A profile is checked without its invalid parts, so some absences are no news."""

    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    damaged: set[int] = field(default_factory=set)  # By id: the mappings that have an error somewhere inside.
    lost: set[Key] = field(default_factory=set)  # The keys, wherever they are, of which something was left out.

    def error(self, part: Located, message: str, *keys: Key) -> None:
        """Add an error at a part, or at one of its keys."""
        self.errors.append(part.source.problem(message, *keys))

    def warn(self, part: Located, message: str, *keys: Key) -> None:
        """Add a warning at a part, or at one of its keys."""
        self.warnings.append(part.source.problem(message, *keys))

    def intact(self, part: Located) -> bool:
        """Return whether a part has no error inside it."""
        return id(part.source.node) not in self.damaged

    def complete(self, *keys: str) -> bool:
        """Return whether nothing under these keys was left out for an error."""
        return self.lost.isdisjoint(keys)
