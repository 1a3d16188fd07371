"""The operations of the profile's OpenAPI document that no check touches."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import urlsplit

from e2e_verification.checks.job import Job
from e2e_verification.checks.tasks import Task, planning_lookup
from e2e_verification.discovery.openapi.spec import spec_of
from e2e_verification.discovery.templates import Templates, shape_of
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.logins import ApiLogin
from e2e_verification.documents.values import Unresolved
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.http.build import build_url
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.variables import VariableScope


def untouched_operations(target: Target, jobs: Iterable[Job]) -> list[str]:
    """Return the operations of the profile's OpenAPI description that no job requests."""
    spec = spec_of(target.profile)
    if spec is None:
        return []
    base_path = urlsplit(target.addresses.endpoint("api").url).path
    tasks = (task for job in jobs for task in job.tasks)
    operations = [(each.method, each.under(base_path)) for each in spec.operations if each.is_under(base_path)]
    templates = Templates(path for _, path in operations)
    touched = {
        (method, shape_of(template))
        for method, path in set(_requests(target, tasks))
        if (template := templates.of(path))
    }
    untouched = [f"{method} {path}" for method, path in operations if (method, shape_of(path)) not in touched]
    elsewhere = (each for each in spec.operations if not each.is_under(base_path))
    untouched += [f"{each.method} {each.server}{each.path}, on a server of its own" for each in elsewhere]
    return untouched + [f"any of {path}, whose $ref is not followed" for path in spec.lost_paths]


def _requests(target: Target, tasks: Iterable[Task]) -> Iterator[tuple[str, str]]:
    # Methods and paths under the API base.
    for action, scope in _actions(target, tasks):
        with suppress(Blocked, Unresolved):
            lookup = planning_lookup(scope, target)
            url, base = (
                str(build_url(*place, {}, lookup)) for place in ((action.path or "", action.base), ("", "api"))
            )
            if action.path is not None and url.startswith(base.rstrip("/") + "/"):
                yield action.method, url.removeprefix(base.rstrip("/"))


def _actions(target: Target, tasks: Iterable[Task]) -> Iterator[tuple[Action, VariableScope]]:
    for role, login in target.profile.logins:
        if login.whoami:
            yield login.whoami, target.variables.scope(role)
        if isinstance(login, ApiLogin) and login.path:
            request = Action.model_construct(path=login.path, base=login.base, method=login.method)
            yield request, target.variables.scope(role)
    for task in tasks:
        scope = VariableScope(target.variables, task.role, bindings=task.bindings)
        yield from ((action, scope) for action in (task.check, *task.further_actions))
