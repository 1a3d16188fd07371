"""The arguments with which `try` repeats a check's read."""

import re

from e2e_verification.checks.action import ActionContext
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Json, as_text, dump_json, fill, literal, map_texts, names_in
from e2e_verification.loading.usual_files import naming

_FURTHER_KEYS = (
    "query",
    "headers",
    "body",
    "form",
    "text",
    "base",
    "session",
    "follow_redirects",
    "endpoint",
    "variables",
)
_NEEDS_NO_ESCAPE = re.compile(r"[\w-][\w.-]*", re.ASCII)
_NOT_REPEATABLE = {"files", "sign", "from_form", "body_file", "stream", "do", "mock", "viewport"}


def try_arguments(action: Action, context: ActionContext) -> list[str]:
    """Return the arguments; none for a write, or for a read that needs what only its scenario has."""
    scope, role, address = context.scope, context.role, action.route if action.path is None else action.path
    is_own = scope.secret_names | {"marker", "token"}
    if not address or context.permit.risks - {Risk.READ_ONLY} or action.written() & _NOT_REPEATABLE:
        return []
    uses_its_own = action.names().union(names_in(list(scope.bindings.values()))) & is_own
    if uses_its_own or (role and role.login_number) or context.has_test_data:
        return []
    values = {**scope.bindings, **{name: map_texts(value, literal) for name, value in scope.values.items()}}
    keys: dict[str, Json] = {name: getattr(action, name) for name in _FURTHER_KEYS if name in action.written()}
    if action.graphql:
        chosen = {"query": action.graphql.query, "operation_name": action.graphql.operation_name}
        keys["graphql"] = {name: value for name, value in chosen.items() if value}
        keys["endpoint"], address = address, ""
        keys.pop("base", None)
    address = fill(
        address, {name: value for name, value in values.items() if _NEEDS_NO_ESCAPE.fullmatch(as_text(value))}
    )
    if used := {name: values[name] for name in names_in([address, keys]) if name in values}:
        keys["for_each"] = [used]
    words = [*naming("profile", context.target.loaded.path), *(["--role", role.name] if role else [])]
    words += ["--with", dump_json(keys)] if keys else []
    if action.path is None:
        return [*words, "--page", address]
    return [*words, *([] if action.method == "GET" or action.graphql else [action.method]), *filter(None, [address])]
