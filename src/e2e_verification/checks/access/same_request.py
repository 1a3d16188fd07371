"""Tells where two roles make different requests from one row. One's success is then no control of the other's."""

import re

from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.values import Json, leaves_of, names_in
from e2e_verification.drivers.variables import VariableScope
from e2e_verification.evidence.redaction.credentials import CREDENTIAL_NAME, CSRF_NAME


def names_in_address(row: AccessRow) -> set[str]:
    """Return the names that say where a request goes, which a read can try too."""
    return {*names_in([row.path, row.route, row.query]), *_names_outside(row.headers, CSRF_NAME, CREDENTIAL_NAME)}


def names_in_body(row: AccessRow) -> set[str]:
    """Return the names that say what a request carries."""
    return _names_outside([row.fields_sent, row.text, row.graphql.query if row.graphql else None], CSRF_NAME)


def own_values(names: set[str], scope: VariableScope) -> dict[str, Json]:
    """Return the role's values of those names that are some role's vars. A mistyped one is refused to anybody."""
    roles = scope.variables.profile.roles
    return {name: scope(name) for name in sorted(names) if any(name in role.vars for role in roles)}


def _names_outside(written: Json, *fields: re.Pattern[str]) -> set[str]:
    """Return the names in all but these fields, in which each role is meant to have a value of its own."""
    kept = [leaf.value for leaf in leaves_of(written) if not any(each.search(leaf.name) for each in fields)]
    return set(names_in(kept))
