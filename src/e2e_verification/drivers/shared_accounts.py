"""Finds roles that the target cannot tell apart, since they bring the same credentials."""

import os
from collections.abc import Hashable, Iterator
from contextlib import suppress

from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.values import Json, Unresolved, as_text, render
from e2e_verification.drivers.addresses import BASE_KINDS, Addresses
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.variables import Variables
from e2e_verification.evidence.redaction.redactor import Redactor


def shared_accounts(variables: Variables, addresses: Addresses, redactor: Redactor) -> Iterator[str]:
    """Yield a warning for each role that has an earlier role's credentials at the same bases."""
    first: dict[Hashable, Role] = {}
    for role in variables.profile.roles:
        bases = tuple(addresses.endpoint(kind, role).url for kind in BASE_KINDS)
        for key, what, value in _credentials(role, variables, redactor):
            if (earlier := first.setdefault((bases, what, value), role)) is not role:
                doubt = f"so what passes for {role.name} may only be true of {earlier.name}; give each its own"
                yield str(role.source.problem(f"{role.name} has the same {what} as {earlier.name}, {doubt}", key))


def _credentials(role: Role, variables: Variables, redactor: Redactor) -> Iterator[tuple[str, str, Hashable]]:
    """Yield the key, the noun and the value of each of a role's credentials."""

    def value_of(variable: str | None) -> str | None:
        return variable and (variables.environ.get(variable) or f"${variable}")

    if account := role.account:
        if state := value_of(account.storage_state_env):
            yield "account", "saved state", os.path.realpath(state)
        name = variables.environ.get(account.id_env or "") or account.id or value_of(account.id_env)
        if who := name or value_of(account.password_env):  # An API key needs no name.
            yield "account", "account", (who.casefold(), account.mode, account.mode_selector)
    headers = {name.lower(): _sent(value, role, variables) for name, value in role.headers.items()}
    secret = {
        (name, text)
        for name, text in headers.items()
        if redactor.is_secret_field(name, text) or redactor.scrub_values(text) != text
    }
    if secret:
        yield "headers", "secret headers", frozenset(secret)


def _sent(value: Json, role: Role, variables: Variables) -> str:
    with suppress(Unresolved, Blocked):
        return as_text(render(value, variables.scope(role)))
    return f"{role.name}: unknown"
