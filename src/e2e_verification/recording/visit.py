"""The visit of a recording: it journals the writes that are approved, and mocks the others."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import httpx

from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.browser.visit import Exchange, Intercept, Visit
from e2e_verification.drivers.errors import Stopped, reason_of
from e2e_verification.drivers.guard import NotPermitted, Unpermitted
from e2e_verification.drivers.permit import Permit, Ticket
from e2e_verification.evidence.journal.events import Event, EventKind, JournalFile, JournalUnwritable
from e2e_verification.evidence.redaction.redactor import Redactor

_STEP = "record"


class RecordingJournal:
    """Writes each mutation of a recording to a journal before it is sent, and its outcome after."""

    def __init__(self, file: JournalFile, scenario: str, role: str, redactor: Redactor) -> None:
        self._file, self._redactor = file, redactor
        self._event = partial(Event, step=_STEP, scenario=scenario, role=role)
        self._checks: dict[Ticket, str] = {}
        self._started = self._event(kind=EventKind.STARTED)
        self._intents: list[tuple[Event, str]] = []  # Each with its unmasked subject.
        file.append(self._started)

    def announce(self, subject: str, ticket: Ticket) -> None:
        """Journal a mutation that the guard is admitting. The request goes out only if this returns."""
        check, masked = f"write-{len(self._checks) + 1}", self._redactor.scrub(subject)
        intent = self._event(
            kind=EventKind.INTENT, check=check, subject=masked, risk=ticket.risk, deadline=ticket.deadline
        )
        try:
            self._file.append(intent)
        except JournalUnwritable as error:
            raise Stopped(reason_of(error)) from None
        self._checks[ticket] = check
        self._intents.append((intent, subject))

    def mask_again(self) -> None:
        """Mask the secrets that have become known since. A write may overtake the message that one was typed."""
        before = [intent.subject for intent, _ in self._intents]
        for intent, subject in self._intents:
            intent.subject = self._redactor.scrub(subject)
        if before != [intent.subject for intent, _ in self._intents]:
            self._file.rewrite([self._started, *(intent for intent, _ in self._intents)])

    def finish(self) -> None:
        """Journal what became of each mutation."""
        self.mask_again()
        for ticket, check in self._checks.items():
            self._file.append(self._event(kind=EventKind.OUTCOME, check=check, effect=ticket.effect))
        self._file.append(self._event(kind=EventKind.FINISHED))


@dataclass(eq=False)
class RecordingVisit(Visit):
    """A person's use of a page. Nothing is approved until the person has acted."""

    approved: frozenset[Risk] = frozenset()
    announce: Callable[[str, Ticket], None] | None = None
    mocks: dict[int, Intercept] = field(default_factory=dict)  # By the id of the exchange that each answered.
    mocked_classes: dict[int, Risk] = field(default_factory=dict)  # Likewise.
    strays: dict[str, Unpermitted] = field(default_factory=dict)  # What the page sent by itself, by subject.

    def begin_acting(self) -> None:
        """Let the approved classes out from now on."""
        if not self.has_acted:
            self.has_acted, self.permit = True, Permit(self.permit.risks | self.approved)
            if self.announce:
                self.permit.record_intent = partial(self.announce, "a frame of a WebSocket")

    def end_acting(self) -> None:
        """Let no further mutation out."""
        self.has_acted, self.permit = True, Permit()

    def describe(self, mutation: Exchange) -> str:
        """Return a mutation that was sent or mocked, in words."""
        if mutation.ticket:
            return f"{mutation.subject} ({mutation.ticket.risk}), answered {mutation.status or 'with nothing'}"
        return f"{mutation.subject} ({self.mocked_classes[id(mutation)]})"

    def permit_for(self, exchange: Exchange) -> Permit:
        permit = super().permit_for(exchange)
        if self.announce is None or exchange.subject in self.strays:
            return Permit(permit.risks & {Risk.READ_ONLY, Risk.DOWNLOAD})
        return replace(permit, record_intent=partial(self.announce, exchange.subject))

    def mock_for(self, exchange: Exchange, stop: Stopped) -> Intercept | None:
        if not (isinstance(stop, NotPermitted) and stop.request.risk.mutates) or stop.request.endpoint:
            return None
        if self.is_going_back and exchange.kind == "Document":
            return None
        self.mocked_classes[id(exchange)] = stop.request.risk
        if not self.has_acted:
            self.strays[exchange.subject] = stop.request
        # 204 leaves a form's page as it is. A script mostly reads the answer as JSON.
        is_bare = exchange.kind == "Document" or exchange.method == "DELETE"
        body = b"" if is_bare else b'{"data": {}}' if exchange.operations else b"{}"
        mock = self.mocks[id(exchange)] = Intercept(_any_request, status=204 if is_bare else 200, body=body)
        return mock


def _any_request(method: str, url: httpx.URL) -> bool:
    return True
