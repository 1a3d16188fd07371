"""The one guard: every request of every harness is admitted here, or not sent."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import httpx

from e2e_verification.documents.models.profile import RiskRule
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Lookup, dump_json
from e2e_verification.drivers.errors import Stopped
from e2e_verification.drivers.risk_rules import ResolvedRule
from e2e_verification.drivers.urls import origin_of, readings_of
from e2e_verification.evidence.journal.events import Effect

READ_ONLY = frozenset({Risk.READ_ONLY})
_METHOD_OVERRIDES = ("x-http-method-override", "x-http-method", "x-method-override")


@dataclass(frozen=True, slots=True)
class Outgoing:
    method: str  # `WS` for a frame of a WebSocket.
    url: httpx.URL
    body: bytes = b""
    declared: Risk | None = None  # The check's `risk`, on its own request only: never on a hop or a page's.
    login: bool = False


@dataclass(slots=True)
class Ticket:
    """A mutation that was let out. Whoever sends it says what became of it."""

    risk: Risk
    deadline: float
    effect: Effect = Effect.UNKNOWN

    def answered(self, status: int) -> None:
        self.effect = Effect.UNKNOWN if status >= 500 else Effect.REFUSED if status >= 400 else Effect.DONE


def _no_journal(ticket: Ticket) -> None:
    raise Stopped("a mutation cannot be sent from here, since nothing would journal it")


@dataclass
class Permit:
    """What one check may send, and the mutations that it did send."""

    risks: frozenset[Risk] = READ_ONLY
    record_intent: Callable[[Ticket], None] = _no_journal  # Returns only once the intent is on disk.
    login_origins: Collection[str] = ()
    undoing: bool = False  # A removal runs under its write's approval, whether it writes or deletes.
    tickets: list[Ticket] = field(default_factory=list)

    def class_for(self, risk: Risk) -> Risk | None:
        """The class of its own under which the check may do something of class `risk`."""
        if risk is Risk.READ_ONLY or risk in self.risks:
            return risk
        return next((own for own in self.risks if own.mutates), None) if self.undoing and risk.needs_cleanup else None

    @property
    def effect(self) -> Effect:
        effects = {ticket.effect for ticket in self.tickets}
        gravest_first = (Effect.UNKNOWN, Effect.PARTIAL, Effect.DONE, Effect.REFUSED)
        return next((effect for effect in gravest_first if effect in effects), Effect.NOT_SENT)


class Dropped(Stopped):
    """A rule says that this request is not to be sent, and that this is no finding."""


class UndeclaredOrigin(Stopped):
    pass


@dataclass
class Guard:
    rules: Sequence[RiskRule]
    lookup: Lookup
    bases: set[str]  # Origins that may get mutations.
    readable: set[str]  # Further origins, for reads without credentials.
    allow_risks: frozenset[Risk] | None = None
    role_lookups: Sequence[Lookup] = ()

    def admit(self, request: Outgoing, permit: Permit, *, seconds: float) -> Ticket | None:
        """Raise Stopped, or let the request out for `seconds`; a mutation is journaled and gets a ticket."""
        path = request.url.raw_path.partition(b"?")[0].decode("ascii")
        ready = self._first_rule(request.method, path, request.body)
        rule = ready.written if ready else None
        if ready and ready.lacks and not request.login:
            raise Stopped(f"the rule at {ready.written.source} may apply to {request.method} {path}, but {ready.lacks}")
        if rule and rule.drop:
            raise Dropped(f"{request.method} {path} was not sent: the rule at {rule.source} drops it")
        risk = Risk.READ_ONLY if request.login else classify(request.method, rule, request.declared)
        self._check_origin(request, risk, permit)
        if permit.class_for(risk) is None:
            raise Stopped(_explain(request.method, path, risk, rule))
        return self.admit_action(risk, permit, seconds=seconds)

    def admit_action(self, risk: Risk, permit: Permit, *, seconds: float) -> Ticket | None:
        """The same for what is no request, such as starting a program."""
        if risk is Risk.READ_ONLY:
            return None
        held = permit.class_for(risk)
        if held is None:
            raise Stopped(f"the guard stopped an action of class {risk}, which this check does not have")
        if self.allow_risks is not None and held not in self.allow_risks:
            raise Stopped(f"this environment's allow_risks rules out {risk}; no approval lifts that")
        if not risk.mutates:
            return None
        ticket = Ticket(risk, time.time() + seconds)
        permit.record_intent(ticket)
        permit.tickets.append(ticket)
        return ticket

    def rule_for(self, method: str, path: str, body: bytes) -> RiskRule | None:
        ready = self._first_rule(method, path, body)
        return ready.written if ready else None

    def _first_rule(self, method: str, path: str, body: bytes) -> ResolvedRule | None:
        readings = readings_of(path) if self.rules else set()
        return next((rule for rule in self._ready_rules if rule.takes(method, readings, body)), None)

    @cached_property
    def _ready_rules(self) -> list[ResolvedRule]:
        return [ResolvedRule.of(rule, self.lookup, self.role_lookups) for rule in self.rules]

    def _check_origin(self, request: Outgoing, risk: Risk, permit: Permit) -> None:
        origin = origin_of(request.url)
        if origin in self.bases or origin in permit.login_origins:
            return
        if origin not in self.readable:
            fix = "the login's `origins`" if request.login else "defaults.allowed_origins"
            raise UndeclaredOrigin(f"the guard stopped a request to {origin}, an undeclared origin; see {fix}")
        if risk.mutates or request.login:
            raise Stopped(f"the guard stopped {request.method} to {origin}: allowed_origins are for reads only")


def classify(method: str, rule: RiskRule | None, declared: Risk | None) -> Risk:
    """A check may reclassify its own read or plain POST, but not what a rule marks as worse than that."""
    by_method = Risk.of_method(method)
    risk = rule.risk if rule and rule.risk else by_method
    if declared and (not risk.mutates or (method == "POST" and risk is Risk.WRITE)):
        return declared
    return risk


def effective_method(method: str, headers: httpx.Headers) -> str:
    """The method that a server which honours override headers would act on, if that is the graver one."""
    override = next((headers[name].upper() for name in _METHOD_OVERRIDES if name in headers), method)
    return override if Risk.of_method(override).mutates and method != "DELETE" else method


def _explain(method: str, path: str, risk: Risk, rule: RiskRule | None) -> str:
    why = f"by the rule at {rule.source}" if rule else "by its method"
    allowing = f"{{method: {method}, path: {dump_json(path)}, risk: read-only}}"
    return (
        f"the guard stopped {method} {path}: it is {risk} {why}, a class that this check does not have. "
        f"Give the check `risk: {risk}`, or, if the request changes nothing, put {allowing} first under `risks`"
    )
