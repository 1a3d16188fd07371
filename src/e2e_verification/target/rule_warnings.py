"""A `risks` rule is about the whole path, a check's `path` about what follows the base. Mixed up, a rule is idle."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import httpx

from e2e_verification.documents.placements import cleanup_parts, every_check
from e2e_verification.documents.profile import Profile
from e2e_verification.expect.routes import path_matches
from e2e_verification.target.endpoints import BaseKind

if TYPE_CHECKING:
    from e2e_verification.target.target import Target


def rules_that_lack_the_base(target: "Target") -> Iterator[str]:
    written = _written_paths(target.profile) if target.profile.risks else []
    kinds = {kind for kind, _ in written}
    prefixes = {kind: httpx.URL(target.endpoint(kind).url or "").path.rstrip("/") for kind in kinds}
    for rule in target.profile.risks:
        meant = next((kind for kind, path in written if prefixes[kind] and path_matches(rule.path, path)), None)
        if meant and not any(path_matches(rule.path, prefixes[kind] + path) for kind, path in written):
            whole = prefixes[meant] + rule.path
            advice = f"a rule is about the whole path, so this fits no check; did you mean {whole}?"
            yield str(rule.source.problem(advice, "path"))


def _written_paths(profile: Profile) -> list[tuple[BaseKind, str]]:
    placed = every_check(profile)
    actions = [action for each in placed for action in (each.check, *dict(cleanup_parts(each.check)).values())]
    paths: list[tuple[BaseKind, str]] = [(each.base, each.path) for each in actions if each.path]
    paths += [("web", each.route) for each in actions if each.route]
    return sorted({(kind, path.partition("?")[0]) for kind, path in paths if path.startswith("/")})
