"""Tells whether a check expects to be refused, in which case it needs no cleanup."""

from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.matchers import Matcher
from e2e_verification.expect.matchers.matching import match
from e2e_verification.expect.observation import field_names, misses


def expects_refusal(check: Action) -> bool:
    """Return whether the check fails if the target, or its program, accepts it."""
    exit_code, statuses = check.expect.exit_code, check.expect.status
    if exit_code is not None and not exit_code.names():
        return bool(misses(match(exit_code, 0, str)))
    if check.expect.refused or (check.graphql and check.expect.json_ and _wants_errors(check.expect.json_)):
        return True
    return bool(statuses) and all(str(status)[0] == "4" for status in statuses or ())


def _wants_errors(matcher: Matcher) -> bool:
    about_errors = {path: each for path, each in matcher.paths.items() if field_names(path)[:1] == ("errors",)}
    only_those = Matcher.model_construct(None, paths=about_errors)
    return bool(about_errors) and bool(misses(match(only_those, {"data": {}}, str)))
