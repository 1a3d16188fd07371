"""Gives a request its class of risk: by its method, by the GraphQL that it carries, and by the profile's rules."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import httpx

from e2e_verification.documents.graphql.queries import Operation
from e2e_verification.documents.graphql.requests import UNKNOWN, may_hold_mutation, operations_in
from e2e_verification.documents.models.profile import RiskRule
from e2e_verification.documents.risk import Risk, classify
from e2e_verification.drivers.risk_rules import ResolvedRule
from e2e_verification.drivers.urls import origin_of, path_of, readings_of

FRAME = "WS"  # The method of a WebSocket's frame.
_RENEWS = frozenset({"refresh", "renew"})
_OF_A_SESSION = re.compile(r"api|v\d+|o?auth\w*|access|tokens?|sessions?|jwt|login")


@dataclass(frozen=True, slots=True)
class Outgoing:
    """A request as the guard sees it."""

    method: str
    url: httpx.URL
    body: bytes = b""
    declared: Risk | None = None  # The check's `risk`, on its own request only: never on a hop or a page's.
    login: bool = False

    @property
    def query_string(self) -> bytes:
        return b"" if self.url.scheme in ("ws", "wss") else self.url.query  # A socket's address holds no operation.


class RefreshRule(RiskRule):
    """The rule that a login's `refresh` stands for."""


@dataclass(frozen=True, slots=True)
class RequestClass:
    """The class of a request, and what gave it that class."""

    risk: Risk
    natural: Risk  # What it would be without its check's `risk`.
    rule: ResolvedRule | None = None
    operation: Operation | None = None  # Of GraphQL, the gravest one.

    @property
    def is_dropped(self) -> bool:
        return self.rule is not None and self.rule.written.drop


def class_of(request: Outgoing, rules: Sequence[ResolvedRule], endpoints: Collection[httpx.URL]) -> RequestClass:
    """Return a request's class. One of GraphQL has that of its gravest operation."""
    if not (rules or endpoints or request.body or request.query_string):
        return _class_of_part(request, None, (), (), is_endpoint=False)
    readings = readings_of(path_of(request.url))
    here = (each for each in endpoints if origin_of(each) == origin_of(request.url))
    paths = {path for each in here for path in readings_of(path_of(each))}
    # Doubt about a path counts against the request.
    is_endpoint = bool(paths) and readings <= paths
    may_be_endpoint = not {each.lower() for each in paths}.isdisjoint(each.lower() for each in readings)
    named = any(each.written.operation for each in rules)
    operations = _operations(request, may_be_endpoint=may_be_endpoint, named=named)
    if is_endpoint and request.method == FRAME and not operations:  # It only keeps the connection.
        return RequestClass(Risk.READ_ONLY, Risk.READ_ONLY)
    parts = [
        _class_of_part(request, each, rules, readings, is_endpoint=is_endpoint)
        for each in dict.fromkeys(operations or [None])
    ]
    if not all(part.is_dropped for part in parts):  # A part cannot be left out, so it goes under its own class.
        parts = [replace(part, rule=None) if part.is_dropped else part for part in parts]
    return max(parts, key=lambda part: (bool(part.rule and part.rule.missing_value), part.risk.gravity))


def _operations(request: Outgoing, *, may_be_endpoint: bool, named: bool) -> Sequence[Operation | None]:
    """Return the operations that bear on the class. None stands for a part that is classed like any request."""
    query_string, body = request.query_string, request.body
    if request.method == "OPTIONS" or not (query_string or body):
        return []
    if may_be_endpoint:
        return operations_in(query_string, body) or ([] if request.method == FRAME else [UNKNOWN])
    if named or may_hold_mutation(query_string, body):
        return [None if each is UNKNOWN else each for each in operations_in(query_string, body)]
    return []


def _class_of_part(
    request: Outgoing,
    operation: Operation | None,
    rules: Sequence[ResolvedRule],
    readings: Collection[str],
    *,
    is_endpoint: bool,
) -> RequestClass:
    method, usual = request.method, Risk.of_method(request.method)
    if operation and operation.may_write:
        method, usual = ("DELETE", usual) if method == "DELETE" else ("POST", Risk.WRITE)
    elif operation and is_endpoint and method in ("POST", FRAME):
        usual = Risk.READ_ONLY
    fitting = (each for each in rules if each.takes(request.method, readings, request.body, usual))
    rule = next((each for each in fitting if _applies(each.written, operation)), None)
    natural = (rule and rule.written.risk) or usual
    risk = classify(method, natural, request.declared)
    if operation and operation.mutates and natural.mutates and not risk.mutates:
        risk = natural
    return RequestClass(risk, natural, rule, operation)


def _applies(rule: RiskRule, operation: Operation | None) -> bool:
    """Return whether a rule that fits a request's address is about this operation too."""
    if rule.operation:
        return operation is not None and operation.field in rule.operation
    if not (operation and operation.may_write) or rule.drop or rule.json_ or (rule.risk and rule.risk.mutates):
        return True
    # One address takes every mutation, so a rule about the address alone lowers none.
    return isinstance(rule, RefreshRule) and names_a_refresh(operation.field)


def names_a_refresh(name: str) -> bool:
    """Return whether the words of a name or a path say that it renews a session, and say nothing else."""
    words = {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+\d*|\d+", name)}
    return bool(words & _RENEWS) and all(map(_OF_A_SESSION.fullmatch, words - _RENEWS))
