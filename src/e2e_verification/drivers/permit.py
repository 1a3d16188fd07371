"""What one check may send, and what became of the mutations that it sent."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.errors import Stopped
from e2e_verification.evidence.journal.events import Effect
from e2e_verification.expect.graphql import GraphqlAnswer

READ_ONLY = frozenset({Risk.READ_ONLY})


class Ticket:
    """A mutation that the guard let out. Its `effect` decides whether it may be sent again.

    It starts as UNKNOWN, so a sender that says nothing causes a question and never a second write.
    """

    def __init__(self, risk: Risk, deadline: float) -> None:
        self.risk = risk
        self.deadline = deadline  # Unix time after which it is no longer on its way.
        self._effect = Effect.UNKNOWN

    @property
    def effect(self) -> Effect:
        return self._effect

    def mark_not_sent(self) -> None:
        """Record that nothing has left this process."""
        self._effect = Effect.NOT_SENT

    def mark_sending(self) -> None:
        """Record that it may arrive from now on."""
        self._effect = Effect.UNKNOWN

    def mark_answered(self, status: int) -> None:
        """Record an HTTP status. A server error may come after the change was stored."""
        self._effect = Effect.UNKNOWN if status >= 500 else Effect.REFUSED if status >= 400 else Effect.DONE

    def mark_refused(self) -> None:
        """Record a refusal that the status does not show, such as a redirect to the login page."""
        self._effect = Effect.REFUSED

    def mark_started(self) -> None:
        """Record that a program runs, and may do a part of its work whatever happens."""
        self._effect = Effect.PARTIAL

    def mark_done(self) -> None:
        """Record that it was carried out."""
        self._effect = Effect.DONE


def mark_effect(ticket: Ticket, failure: GraphqlAnswer, *, was_turned_down: bool) -> None:
    """Tell a ticket what a GraphQL answer that has only errors says about its mutation."""
    if failure.failed_below_the_top:
        ticket.mark_done()
    elif was_turned_down or failure.was_invalid:
        ticket.mark_refused()
    else:  # Like a server error, it may have come after the change was stored.
        ticket.mark_sending()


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
        """Return the class of its own under which the check may do something of class `risk`."""
        if risk is Risk.READ_ONLY or risk in self.risks:
            return risk
        return next((own for own in self.risks if own.mutates), None) if self.undoing and risk.needs_cleanup else None

    @property
    def effect(self) -> Effect:
        effects = {ticket.effect for ticket in self.tickets}
        gravest_first = (Effect.UNKNOWN, Effect.PARTIAL, Effect.DONE, Effect.REFUSED)
        return next((effect for effect in gravest_first if effect in effects), Effect.NOT_SENT)

    def mark_refused(self, *, doubts_too: bool = False) -> None:
        """Record that the answers which looked like success were refusals, as their text or redirect shows."""
        for ticket in self.tickets:
            if ticket.effect is Effect.DONE or (doubts_too and ticket.effect is Effect.UNKNOWN):
                ticket.mark_refused()
