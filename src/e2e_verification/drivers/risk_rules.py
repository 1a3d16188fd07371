"""A `risks` rule with its substitutions made, and whether a request falls under it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import unquote

import httpx

from e2e_verification.documents.models.profile import Profile, RiskRule
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Lookup, Unresolved, parse_json, render_text
from e2e_verification.drivers.addresses import BaseKind
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.urls import is_absolute, normalised
from e2e_verification.expect.http import path_matches
from e2e_verification.expect.matchers.matching import match
from e2e_verification.loading.traversal import cleanup_parts, every_check

_GRAVITY = {risk: rank for rank, risk in enumerate(Risk)}
if TYPE_CHECKING:
    from e2e_verification.drivers.target import Target


@dataclass(frozen=True, slots=True)
class ResolvedRule:
    written: RiskRule
    lookup: Lookup
    globs: Collection[str]
    lacks: str  # Why one of its names has no value. It then takes every request that it might have taken.

    @classmethod
    def of(cls, rule: RiskRule, lookup: Lookup, role_lookups: Sequence[Lookup]) -> "ResolvedRule":
        """Roles may have their own vars and bases, so one path may stand for several."""
        paths, lacks = [], ""
        for each in (lookup, *role_lookups) if "${" in rule.path else (lookup,):
            with suppress(Unresolved, Blocked):
                paths.append(render_text(rule.path, each))
        try:
            paths = paths or [render_text(rule.path, lookup)]
            for name in rule.json_.names() if rule.json_ else ():
                lookup(name)
        except (Unresolved, Blocked) as trouble:
            paths, lacks = paths or [render_text(rule.path, lambda _: "**")], str(trouble)
        return cls(rule, lookup, {_glob(each) for path in paths for each in (path, unquote(path))}, lacks)

    def takes(self, method: str, readings: Collection[str], body: bytes) -> bool:
        rule = self.written
        raises = rule.risk is not None and _GRAVITY[rule.risk] >= max(1, _GRAVITY[Risk.of_method(method)])
        # Servers answer a HEAD by running what answers the GET.
        if rule.method not in (None, method) and not (raises and (rule.method, method) == ("GET", "HEAD")):
            return False
        if raises:  # Doubt about a path counts against the request.
            fits = any(path_matches(glob.lower(), reading.lower()) for glob in self.globs for reading in readings)
        else:
            fits = all(any(path_matches(glob, reading) for glob in self.globs) for reading in readings)
        if not fits or rule.json_ is None or self.lacks:
            return fits
        with suppress(ValueError):
            return all(each.holds for each in match(rule.json_, parse_json(body.decode()), self.lookup))
        return False


def _glob(path: str) -> str:
    if is_absolute(path):  # It starts with a base.
        path = "/" + "".join(path.split("/", 3)[3:])
    return path if path.startswith("*") else normalised(path)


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
