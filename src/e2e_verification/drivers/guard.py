"""The one guard: every request of every harness is admitted here, or not sent."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import httpx

from e2e_verification.documents.graphql.queries import UNKNOWN, Operation
from e2e_verification.documents.graphql.requests import operations_in
from e2e_verification.documents.models.profile import RiskRule
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Lookup, dump_json
from e2e_verification.drivers.classing import Outgoing as Outgoing
from e2e_verification.drivers.classing import RequestClass, class_of
from e2e_verification.drivers.errors import Stopped
from e2e_verification.drivers.permit import Permit, Ticket
from e2e_verification.drivers.risk_rules import ResolvedRule
from e2e_verification.drivers.urls import origin_of, path_of
from e2e_verification.evidence.verdicts import Reason, ReasonCode
from e2e_verification.evidence.wire_log import WireEntry

_METHOD_OVERRIDES = ("x-http-method-override", "x-http-method", "x-method-override")


class Dropped(Stopped):
    """A rule says that this request is not to be sent, and that this is no finding."""


class UndeclaredOrigin(Stopped):
    """The request goes to an origin that the profile does not name."""


@dataclass(frozen=True, slots=True)
class Unpermitted:
    """A request whose class the check does not have."""

    method: str
    path: str
    risk: Risk
    operation: Operation | None = None  # The GraphQL operation that has this class.
    endpoint: str = ""  # For a GraphQL query at an address that is not declared: the entry that would declare it.

    def rule(self, effect: str) -> str:
        """Return the line of a profile that gives this request an effect, such as `drop: true`."""
        operation = f"operation: {self.operation.field}, " if self.operation and self.operation.field else ""
        return f"{{method: {self.method}, path: {dump_json(self.path)}, {operation}{effect}}}"

    @property
    def if_it_only_reads(self) -> str:
        if self.endpoint:
            return f"since it is a GraphQL query, give the profile `graphql: [{self.endpoint}]`"
        if self.operation == UNKNOWN:
            return "if the request changes nothing, give it `risk: read-only` under `risks`, in a rule with `json`"
        return f"if the request changes nothing, put {self.rule('risk: read-only')} first under `risks`"

    @property
    def advice(self) -> str:
        """What to do about a request that the check itself asks for."""
        return f"Give the check `risk: {self.risk}`, or, {self.if_it_only_reads}"


class NotPermitted(Stopped):
    """The check does not have the request's class. Its reason states only that; the sender knows what to advise."""

    def __init__(self, request: Unpermitted, rule: RiskRule | None) -> None:
        why = f"by the rule at {rule.source}" if rule else "by its method"
        if request.operation and request.operation.may_write and not rule:
            why = f"as the {request.operation}" if request.operation.mutates else "as GraphQL that cannot be read"
        wording = (
            "the guard stopped {it.method} {it.path}: it is {it.risk} {why}, a class that this check does not have"
        )
        super().__init__(Reason(self.code, wording, it=request, why=why))
        self.request = request


@dataclass
class Guard:
    """Decides what may be sent to a target, and has each mutation journaled before it goes."""

    rules: Sequence[RiskRule]
    lookup: Lookup
    bases: set[str]  # Origins that may get mutations.
    readable: set[str]  # Further origins, for reads without credentials.
    allow_risks: frozenset[Risk] | None = None
    role_lookups: Sequence[Lookup] = ()
    graphql_urls: Collection[httpx.URL] = ()
    as_endpoint: Callable[[str], str] = str  # Spells a URL as an entry of the profile's `graphql`.

    def admit(
        self, request: Outgoing, permit: Permit, *, seconds: float, entry: WireEntry | None = None
    ) -> Ticket | None:
        """Raise Stopped, or let the request out for `seconds`; a mutation is journaled and gets a ticket.

        The request's `entry` in the wire log gets its class, and ends here if it is not let out.
        """
        found = self.class_of(request)
        if entry:
            entry.risk, entry.is_login = found.risk, request.login
        try:
            return self._admit(request, found, permit, seconds)
        except Stopped as stop:
            if entry:
                entry.decision = "dropped" if isinstance(stop, Dropped) else "stopped"
                entry.end(problem="" if entry.sender.is_a_search else str(stop))
            raise

    def _admit(self, request: Outgoing, found: RequestClass, permit: Permit, seconds: float) -> Ticket | None:
        path, resolved = path_of(request.url), found.rule
        rule = resolved.written if resolved else None
        if resolved and resolved.missing_value and not request.login:
            source, missing = resolved.written.source, resolved.missing_value
            raise Stopped(f"the rule at {source} may apply to {request.method} {path}, but {missing}")
        if rule and rule.drop and not (request.login and rule.operation):  # A `logout` step is meant to be sent.
            raise Dropped(f"{request.method} {path} was not sent: the rule at {rule.source} drops it")
        risk = Risk.READ_ONLY if request.login else found.risk
        self._check_origin(request, risk, permit)
        if permit.class_for(risk) is None:
            raise NotPermitted(self._unpermitted(request, found), rule)
        return self.admit_action(risk, permit, seconds=seconds)

    def admit_action(self, risk: Risk, permit: Permit, *, seconds: float) -> Ticket | None:
        """Raise Stopped, or let out an action of this class. A mutation is journaled first."""
        if risk is Risk.READ_ONLY:
            return None
        held = permit.class_for(risk)
        if held is None:
            raise Stopped(f"the guard stopped an action of class {risk}, which this check does not have")
        if self.allow_risks is not None and held not in self.allow_risks:
            raise Stopped(ruled_out(risk))
        if not risk.mutates:
            return None
        ticket = Ticket(risk, time.time() + seconds)
        permit.record_intent(ticket)
        permit.tickets.append(ticket)
        return ticket

    def class_of(self, request: Outgoing) -> RequestClass:
        """Return the class that a request would be admitted under."""
        return class_of(request, self._resolved_rules, self.graphql_urls)

    def drop(self, write: Unpermitted) -> None:
        """Drop such requests from now on, as the rule that is advised for them would."""
        operation = [write.operation.field] if write.operation and write.operation.field else []
        rule = RiskRule.model_construct(method=write.method, path=write.path, operation=operation, drop=True)
        self._resolved_rules.insert(0, ResolvedRule.of(rule, self.lookup, ()))

    def allow_reading(self, origin: str) -> None:
        """Let out reads to one more origin, without credentials."""
        self.readable.add(origin)

    @contextmanager
    def with_base(self, origin: str) -> Iterator[None]:
        """Treat an origin as a base while the block lasts."""
        added = {origin} - self.bases
        self.bases |= added
        try:
            yield
        finally:
            self.bases -= added

    def _unpermitted(self, request: Outgoing, found: RequestClass) -> Unpermitted:
        stopped = Unpermitted(request.method, path_of(request.url), found.risk, found.operation)
        if found.rule or b"query" not in request.body:
            return stopped
        operations = operations_in(request.query_string, request.body)
        if not operations or any(each.may_write for each in operations):
            return stopped
        address = request.url.copy_with(query=None, scheme=request.url.scheme.replace("ws", "http"))
        return replace(stopped, endpoint=self.as_endpoint(str(address)))

    @cached_property
    def _resolved_rules(self) -> list[ResolvedRule]:
        return [ResolvedRule.of(rule, self.lookup, self.role_lookups) for rule in self.rules]

    def _check_origin(self, request: Outgoing, risk: Risk, permit: Permit) -> None:
        origin = origin_of(request.url)
        if origin in self.bases or origin in permit.login_origins:
            return
        if origin not in self.readable:
            key = "the login's `origins`" if request.login else "defaults.allowed_origins"
            wording = "the guard stopped a request to {origin}, an undeclared origin; see {key}"
            raise UndeclaredOrigin(Reason(ReasonCode.UNDECLARED_ORIGIN, wording, origin=origin, key=key))
        if risk.mutates or request.login:
            raise Stopped(f"the guard stopped {request.method} to {origin}: allowed_origins are for reads only")


def ruled_out(risk: Risk) -> Reason:
    """Return the reason for a class that the environment does not allow."""
    wording = "this environment's allow_risks rules out {risk}; no approval lifts that"
    return Reason(ReasonCode.RISK_NOT_ALLOWED, wording, risk=risk)


def effective_method(method: str, headers: httpx.Headers) -> str:
    """Return the method that a server which honours override headers would act on, if that is the graver one."""
    override = next((headers[name].upper() for name in _METHOD_OVERRIDES if name in headers), method)
    return override if Risk.of_method(override).mutates and method != "DELETE" else method
