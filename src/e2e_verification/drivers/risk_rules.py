"""A `risks` rule with its substitutions made, and whether a request falls under it."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote

from e2e_verification.documents.models.profile import RiskRule
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Lookup, Unresolved, parse_json, render_text
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.urls import is_absolute, normalised
from e2e_verification.expect.http import path_matches
from e2e_verification.expect.matchers.matching import match


@dataclass(frozen=True, slots=True)
class ResolvedRule:
    """A `risks` rule with its substitutions made."""

    written: RiskRule
    lookup: Lookup
    globs: Collection[str]
    missing_value: str  # Why one of its names has no value. It then takes every request that it might have taken.

    @classmethod
    def of(cls, rule: RiskRule, lookup: Lookup, role_lookups: Sequence[Lookup]) -> "ResolvedRule":
        """Resolve a rule for every role, since their own vars and bases can make several paths of one."""
        paths, missing_value = [], ""
        for each in (lookup, *role_lookups) if "${" in rule.path else (lookup,):
            with suppress(Unresolved, Blocked):
                paths.append(render_text(rule.path, each))
        try:
            paths = paths or [render_text(rule.path, lookup)]
            if rule.json_:
                for name in rule.json_.names():
                    lookup(name)
        except (Unresolved, Blocked) as error:
            paths, missing_value = paths or [render_text(rule.path, lambda _: "**")], str(error)
        return cls(rule, lookup, {_glob(each) for path in paths for each in (path, unquote(path))}, missing_value)

    def takes(self, method: str, readings: Collection[str], body: bytes, usual: Risk) -> bool:
        """Return whether a request falls under the rule. `usual` is its class without one."""
        rule = self.written
        raises = rule.risk is not None and rule.risk.gravity >= max(Risk.DOWNLOAD.gravity, usual.gravity)
        # Servers answer a HEAD by running what answers the GET.
        if rule.method not in (None, method) and not (raises and (rule.method, method) == ("GET", "HEAD")):
            return False
        if raises:  # Doubt about a path counts against the request.
            fits = any(path_matches(glob.lower(), reading.lower()) for glob in self.globs for reading in readings)
        else:
            fits = all(any(path_matches(glob, reading) for glob in self.globs) for reading in readings)
        if not fits or rule.json_ is None or self.missing_value:
            return fits
        with suppress(ValueError):
            return all(each.holds for each in match(rule.json_, parse_json(body.decode()), self.lookup))
        return False


def _glob(path: str) -> str:
    if is_absolute(path):  # It starts with a base.
        path = "/" + "".join(path.split("/", 3)[3:])
    return path if path.startswith("*") else normalised(path)
