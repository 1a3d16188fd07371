"""The class of an action, as far as it can be told before it runs. The guard has the last word."""

from e2e_verification.documents.actions import Action, ActionKind
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.substitution import Lookup, Unresolved, render
from e2e_verification.documents.values import Json
from e2e_verification.target.errors import Blocked
from e2e_verification.target.guard import classify
from e2e_verification.target.requests import build_url, json_bytes
from e2e_verification.target.target import Target
from e2e_verification.target.variables import Scope


def risk_of(action: Action, scope: Scope, target: Target) -> tuple[Risk, Risk | None]:
    """The action's class and, where the check lowers it, the class that it would have had."""
    declared = action.declared_risk
    if action.kind is not ActionKind.HTTP:
        natural = Risk.WRITE if action.kind is ActionKind.COMMAND else Risk.READ_ONLY
        risk = declared or natural
    else:
        rule = target.guard.rule_for(action.method, *_sketch(action, scope, target)) if target.guard.rules else None
        natural = classify(action.method, rule, None)
        risk = action.risk if action.risk and action.risk is declared else classify(action.method, rule, declared)
        if risk is not classify(action.method, rule, declared):
            return risk, None  # Not the check's to lower: the guard will stop it, and say so.
    lowered = natural not in (Risk.READ_ONLY, risk) and not risk.mutates
    return risk, natural if lowered else None


def sketching(scope: Scope, target: Target) -> Lookup:
    """A lookup for planning: what has no value yet stands as `0`."""

    def lookup(name: str) -> Json:
        if name in ("api_base", "web_base"):
            return target.endpoint("api" if name == "api_base" else "web", scope.role).url or "http://unset.invalid"
        try:
            return scope(name)
        except (Unresolved, Blocked):
            return "http://unset.invalid" if name.startswith("stub.") else "0"

    return lookup


def _sketch(action: Action, scope: Scope, target: Target) -> tuple[str, bytes]:
    lookup = sketching(scope, target)
    try:
        url = build_url(action.path or "", action.base, {}, lookup)
    except (Blocked, Unresolved):
        return "/", b""
    body = b"" if action.body is None else json_bytes(render(action.body, lookup))
    return url.raw_path.partition(b"?")[0].decode(), body
