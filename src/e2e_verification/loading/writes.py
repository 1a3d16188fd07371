"""What must be a read, and how a scenario's writes are cleaned up.

Bases and substitutions have no value yet, so a request may fit several `risks` rules. An action counts as a mutation
here only if it is one however that turns out; the guard has the last word.
"""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from e2e_verification.documents.errors import suggest
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.checks import AccessRow, Check, Labelled, Scenario
from e2e_verification.documents.models.logins import ApiLogin
from e2e_verification.documents.models.profile import Profile, RiskRule
from e2e_verification.documents.risk import Risk, classify
from e2e_verification.documents.values import PLACEHOLDER, dump_json, names_in
from e2e_verification.expect.refusal import expects_refusal
from e2e_verification.loading.traversal import Diagnostics, PlacedCheck, whoamis_of


def check_writes(profile: Profile, placed: Sequence[PlacedCheck], diagnostics: Diagnostics) -> None:
    """Report what must be a read and is not, and writes whose cleanup is missing or cannot work."""
    rules = _Rules(profile.risks, diagnostics)
    for whoami in whoamis_of(profile):
        rules.demand_read(whoami, "`whoami`")
    for read in (read for _, login in profile.logins if isinstance(login, ApiLogin) for read in login.before):
        rules.demand_read(read, "a request under `before`")
    for seen_at in (entry.seen_at for entry in profile.private if entry.seen_at):
        rules.demand_read(seen_at, "`seen_at`")
    for each in placed:
        if isinstance(each.check, AccessRow):
            rules.check_row(each.check, set(each.roles(profile)))
        elif not each.check.access:
            rules.check(each.check, each)
        rules.check_further_actions(each)
    for scenario in profile.scenarios_and_fixtures:
        _check_covers(scenario, profile, diagnostics)
        _check_matches_differ(scenario, diagnostics)


class _Rules:
    """Tells from a profile's `risks` rules which classes an action may have."""

    def __init__(self, rules: Sequence[RiskRule], diagnostics: Diagnostics) -> None:
        self.rules, self.diagnostics = rules, diagnostics

    def check(self, check: Check, placed: PlacedCheck) -> None:
        if placed.position == "requires":
            self.demand_read(check, "a check under `requires`")
        for key, value in (("until", check.until), ("continue", check.continue_)):
            if value:
                self.demand_read(check, f"a check with `{key}`", key)
        if check.risk and not check.risk.mutates:
            self._refuse_lowering(check)
        if check.unchanged and not expects_refusal(check):
            message = "is for a write that must be refused; give the check such an `expect.status`, or remove this"
            self.diagnostics.error(check, message, "unchanged")
        self._warn_about_cleanup(check, goes_through=not expects_refusal(check))

    def _refuse_lowering(self, check: Check) -> None:
        mutations = [each.field for each in check.graphql.operations if each.mutates] if check.graphql else []
        if mutations and all(risk.mutates for risk in self._possible_risks(check)):
            advice = f"if this one changes nothing, put {{operation: {mutations[0]}, risk: {check.risk}}} under `risks`"
            self.diagnostics.error(check, f"a mutation writes; {advice}", "risk")

    def check_further_actions(self, placed: PlacedCheck) -> None:
        check = placed.check
        for key, action in check.further_actions.items():
            if key != "remove":
                self.demand_read(action, f"`{key}`")
            elif action.until:
                self.demand_read(action, "an action with `until`", "until")
        if check.cleanup and check.cleanup.covered_by and (placed.scenario is None or placed.position == "requires"):
            self.diagnostics.error(check.cleanup, "applies only to a scenario's step", "covered_by")

    def _warn_about_cleanup(self, check: Labelled, *, goes_through: bool) -> None:
        risks = self._possible_risks(check, likely=True)
        if check.cleanup is None and all(risk.needs_cleanup for risk in risks) and goes_through:
            advice = "add one, or `cleanup: {none: REASON}`"
            if _may_be_lowered(check):
                advice += ", or `risk: read-only` if it only reads"
            self.diagnostics.warn(check, f"a write without `cleanup` is never sent (BLOCKED); {advice}")
        elif not any(risk.mutates for risk in risks):
            for key in sorted(check.written() & {"cleanup", "unchanged", "confirm"}):
                self.diagnostics.warn(check, "this check counts as a read; if it writes, give it `risk: write`", key)

    def check_row(self, row: AccessRow, roles: set[str]) -> None:
        self._warn_about_cleanup(row, goes_through=row.confirm is not None)
        # The other cases have their warning.
        all_allowed = roles and roles <= set(row.allow) and not (row.denied_only or row.confirm)
        if all_allowed and all(risk.mutates for risk in self._possible_risks(row, likely=True)):
            self.diagnostics.warn(row, "leaves no role to try: a row that writes is tried only as the others", "allow")

    def demand_read(self, action: Action, what: str, *keys: str) -> None:
        if all(risk.mutates for risk in self._possible_risks(action)) and self.diagnostics.complete("risk", "risks"):
            lowerable = action.risk is None and _may_be_lowered(action)
            advice = "; if this one only reads, say `risk: read-only`" if lowerable else ""
            self.diagnostics.error(action, f"{what} must be a read{advice}", *keys)

    def _possible_risks(self, action: Action, *, likely: bool = False) -> set[Risk]:
        """Return the classes that an action may have. With `likely`, `/orders/${id}` is not `/orders/export`."""
        declared = action.declared_risk
        if action.path is None:
            return {declared or action.default_risk}
        by_method = action.default_risk
        if action.graphql:
            fields = {each.field for each in action.graphql.operations}
            ruled = (each for each in self.rules if each.json_ or fields.intersection(each.operation))
            by_rule = {each.risk for each in ruled if each.risk and _may_match(each.path, action.path)} or {by_method}
            return {declared} if declared and (declared.mutates or not by_method.mutates) else by_rule
        if declared and (declared.mutates or classify(action.method, None, declared) is declared):
            return {declared}
        risks = set()
        path = PLACEHOLDER.sub("0", action.path) if likely and action.path[0] == "/" else action.path
        for rule in self.rules:
            if rule.risk and rule.method in (None, action.method) and _may_match(rule.path, path):
                risks.add(rule.risk)
        # A rule that only may match leaves the method's class possible; that matters where it is the milder one.
        return risks | {by_method} if not risks or not by_method.mutates or "${" in action.path else risks


def _may_be_lowered(action: Action) -> bool:
    return (action.method == "POST" and not action.graphql) or action.kind.risk.mutates


def _may_match(glob: str, path: str) -> bool:
    # Compared from the end, since the base's own path comes first and is not known yet.
    segments = path.partition("?")[0].strip("/").split("/")
    patterns = glob.strip("/").split("/")
    pairs = list(zip(reversed(patterns), reversed(segments), strict=False))
    for pattern, segment in pairs:
        if "**" in pattern:
            return True
        if "${" not in segment + pattern and not fnmatchcase(segment, pattern):
            return False
    if len(patterns) > len(segments):  # Or `/orders` would fit `/api/exports/*`, under some unlikely base.
        return any(pattern != "*" and "${" not in segment for pattern, segment in pairs)
    return len(patterns) == len(segments) or path.startswith(("${", "http"))


def _check_covers(scenario: Scenario, profile: Profile, diagnostics: Diagnostics) -> None:
    earlier = {name: step for each in profile.fixtures_of(scenario) for name, step in each.covers.items()}
    for step in scenario.steps:
        for cleanup in filter(None, (each.cleanup for each in (step, *step.access))):
            if (name := cleanup.covered_by) and diagnostics.complete("steps", "id", "fixtures", "uses"):
                cover = earlier.get(name)
                if cover is None:
                    of_fixtures = "; write a fixture's step as FIXTURE/STEP" if scenario.uses else ""
                    message = f"no earlier step is called '{name}'{suggest(name, earlier) or of_fixtures}"
                    diagnostics.error(cleanup, message, "covered_by")
                elif (cover.cleanup is None or cover.cleanup.none) and diagnostics.intact(cover):
                    message = f"the step '{name}' has no cleanup that removes anything"
                    diagnostics.error(cleanup, message, "covered_by")
        earlier[step.id] = step


def _check_matches_differ(scenario: Scenario, diagnostics: Diagnostics) -> None:
    # The marker is the same throughout a scenario, so only the rest of `match` tells its writes apart.
    first: dict[str, Labelled] = {}
    advice = (
        'so one would take the other\'s object for its own; tell them apart, as with "${marker}-a" and "${marker}-b"'
    )
    for step in (each for written in scenario.steps for each in (written, *written.access)):
        find = step.cleanup.find if step.cleanup else None
        if find is None or not diagnostics.intact(find):
            continue
        match = dump_json(dict(sorted(find.match.items())))
        if (earlier := first.setdefault(match, step)) is not step:
            diagnostics.error(find, f"is the same as that of the step on line {earlier.source.line}, {advice}", "match")
        used = [name for name in step.for_each[0] if f"${{{name}}}" in match] if step.for_each else []
        if len({dump_json([entry.get(name) for name in used]) for entry in step.for_each}) < len(step.for_each):
            diagnostics.error(find, f"is the same for two entries of `for_each`, {advice}", "match")
        if isinstance(step, Check) and len(step.roles) > 1 and set(names_in(find.match)) == {"marker"}:
            diagnostics.error(find, f"is the same for each of `roles`, {advice}", "match")
