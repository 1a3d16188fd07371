"""What must hold between fixtures and the scenarios that use them."""

from e2e_verification.documents.errors import suggest
from e2e_verification.documents.marker import follows_from_marker
from e2e_verification.documents.models.checks import Scenario, SharedFixture
from e2e_verification.documents.models.profile import Profile
from e2e_verification.documents.values import leaves_of, names_in
from e2e_verification.expect.observation import field_names
from e2e_verification.loading.traversal import Diagnostics, placed_in


def check_fixtures(profile: Profile, diagnostics: Diagnostics) -> None:
    """Report unknown and unused fixtures, and what in a scenario would hide a fixture's captures or object."""
    ids = [fixture.id for fixture in profile.fixtures]
    for scenario in profile.scenarios:
        for index, name in enumerate(scenario.uses):
            if name not in ids and diagnostics.complete("fixtures", "id"):
                hint = suggest(name, ids) or (f"; choose from {', '.join(ids)}" if ids else "; add it to `fixtures`")
                diagnostics.error(scenario, f"no fixture is called '{name}'{hint}", "uses", index)
                diagnostics.lost.add("uses")  # Its captures are not unknown names as well.
        fixtures = profile.fixtures_of(scenario)
        if fixtures:
            _check_captures(scenario, fixtures, diagnostics)
        for fixture in fixtures:
            _check_marker_stays(scenario, fixture, diagnostics)
            _check_built_ins(scenario, fixture, profile, diagnostics)
    used = {name for scenario in profile.scenarios for name in scenario.uses}
    for fixture in profile.fixtures:
        if any(sign in fixture.id for sign in "${}:/@"):
            diagnostics.error(
                fixture, "is part of names such as ${FIXTURE.marker}, so it has none of $ { } : / @", "id"
            )
        elif fixture.id not in used and diagnostics.complete("scenarios", "uses"):
            diagnostics.warn(fixture, "no scenario has this fixture under `uses`, so it is never made", "id")


def _check_captures(scenario: Scenario, fixtures: list[SharedFixture], diagnostics: Diagnostics) -> None:
    # With two meanings for one name, a write could go to the wrong object.
    owners: dict[str, SharedFixture] = {}
    for fixture in fixtures:
        for name in sorted(fixture.captured):
            if (other := owners.setdefault(name, fixture)) is not fixture:
                diagnostics.error(scenario, f"'{other.id}' and '{fixture.id}' both capture {name}; rename one", "uses")
    for placed in placed_in(scenario):
        for name in sorted(placed.check.captured & owners.keys()):
            message = f"the fixture '{owners[name].id}' captures {name} too; choose another name"
            diagnostics.error(placed.check, message, "capture", name)
        for name in sorted({name for entries in placed.loops for name in entries[0]} & owners.keys()):
            message = f"the fixture '{owners[name].id}' captures {name}, which hides that of `for_each`; rename one"
            diagnostics.error(scenario, message, "uses")


def _check_built_ins(scenario: Scenario, fixture: SharedFixture, profile: Profile, diagnostics: Diagnostics) -> None:
    # FIXTURE.uuid is always the built-in value, which the fixture never sent if a var or capture has that name.
    own = fixture.captured.union(profile.vars, *(role.vars for role in profile.roles))
    for name in sorted(filter(follows_from_marker, own)):
        if (theirs := f"{fixture.id}.{name}") in scenario.names() - own:
            message = f"${{{theirs}}} is not what the fixture '{fixture.id}' has as ${{{name}}}, a var or capture"
            diagnostics.error(scenario, f"{message}; write ${{{name}}}", "uses")


def _check_marker_stays(scenario: Scenario, fixture: SharedFixture, diagnostics: Diagnostics) -> None:
    marker = f"{fixture.id}.marker"
    for check in (placed.check for placed in placed_in(scenario)):
        cover = fixture.covers.get(check.cleanup.covered_by or "") if check.cleanup else None
        find = cover.cleanup.find if cover and cover.cleanup else None
        if find is None or not diagnostics.intact(find):
            continue
        marked = {
            name for path, value in find.match.items() if "marker" in names_in(value) for name in field_names(path)[-1:]
        }
        for leaf in leaves_of(check.fields_sent):
            if leaf.name in marked and marker not in names_in(leaf.value):
                danger = f"if this writes over the fixture's `{leaf.name}`, its `find` will miss the object"
                diagnostics.warn(check, f"{danger}; keep ${{{marker}}} in the value", "cleanup")
