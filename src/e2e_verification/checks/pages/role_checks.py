"""A role's `home_path`, `menus` and `routes` as ordinary checks."""

from collections import Counter
from collections.abc import Iterator

from e2e_verification.documents.models.checks import Check
from e2e_verification.documents.models.expectations import Expect
from e2e_verification.documents.models.profile import Role, Route
from e2e_verification.expect.http import ends_at


class OnLandingPage(Check):
    """Opens the page at which the role's login ended; `route` only where there was none."""


class ForbiddenRoute(Check):
    """Must end anywhere but at its `route`."""


def is_still_at(path: str, forbidden: str) -> bool:
    """Return whether the page is at the forbidden route. To tidy its case, last slash or query is no refusal."""
    path, forbidden = path.lower(), forbidden.lower()
    tidied = path.partition("?")[0] == forbidden.rstrip("/") or path.startswith(f"{forbidden}&")
    return tidied or ends_at(path, forbidden)


def checks_of(role: Role) -> Iterator[Check]:
    """Yield a check for the role's home page, and for each of its menus and routes."""
    seen: Counter[str] = Counter()
    for check in _checks_of(role):
        seen[check.id] += 1
        yield check if seen[check.id] == 1 else check.model_copy(update={"id": f"{check.id}#{seen[check.id]}"})


def _checks_of(role: Role) -> Iterator[Check]:
    home = role.home_path or "/"
    if role.home_path:
        at_home, source = Expect.model_construct(path=home), role.source.at("home_path")
        yield OnLandingPage.model_construct(id="home", role=role.name, route=home, expect=at_home, source=source)
    for menu in role.menus:
        shown = Expect.model_construct(visible=[menu.selector or f"text={menu.label}"])
        name = f"menu:{menu.label}"
        yield OnLandingPage.model_construct(id=name, role=role.name, route=home, expect=shown, source=menu.source)
    for route in role.routes:
        yield _of_route(route, role)


def _of_route(route: Route, role: Role) -> Check:
    forbidden = route.outcome == "FORBID_REDIRECT"
    return (ForbiddenRoute if forbidden else Check).model_construct(
        id=f"route:{route.path}",
        role=role.name,
        route=route.path,
        expect=Expect.model_construct()
        if forbidden
        else Expect.model_construct(path=route.expected_path or route.path),
        source=route.source,
    )
