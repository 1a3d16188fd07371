"""Tells whether a check expects to be refused, in which case it needs no cleanup."""

from e2e_verification.documents.models.actions import Action
from e2e_verification.expect.matchers.matching import match
from e2e_verification.expect.observation import misses


def expects_refusal(check: Action) -> bool:
    """Return whether the check fails if the target, or its program, accepts it."""
    exit_code, statuses = check.expect.exit_code, check.expect.status
    if exit_code is not None and not exit_code.names():
        return bool(misses(match(exit_code, 0, str)))
    return bool(statuses) and all(str(status)[0] == "4" for status in statuses or ())
