"""What the journal says: which writes were sent, what became of them, and what may still be there."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from e2e_verification.documents.risk import Risk
from e2e_verification.evidence.journal.events import Effect, Event, EventKind, read_events
from e2e_verification.evidence.records import Residue
from e2e_verification.evidence.verdicts import Status


@dataclass
class Write:
    """One check's mutation, and how far it and its removal have got."""

    intent: Event
    effect: Effect | None = None  # None: the process ended before an outcome was known.
    deadline: float = 0
    persisted: bool = False
    search: Event | None = None  # The latest SEARCHED.
    removal: Event | None = None  # The latest REMOVE.
    removal_answer: Event | None = None
    ending: Event | None = None  # CLEAN or RESIDUE.

    @property
    def in_doubt(self) -> bool:
        return self.effect in (None, Effect.UNKNOWN) and not self.clean

    @property
    def sent(self) -> bool:
        """Whether it reached the target, or may have."""
        return self.effect not in (Effect.NOT_SENT, Effect.NOT_DONE)

    @property
    def may_have_happened(self) -> bool:
        return self.sent and self.effect is not Effect.REFUSED

    @property
    def happened(self) -> bool:
        return self.effect in (Effect.DONE, Effect.ADOPTED)

    @property
    def clean(self) -> bool:
        return self.ending is not None and self.ending.kind is EventKind.CLEAN

    @property
    def clean_but_unproven(self) -> bool:
        """Whether its cleanup lacked a control, and the operator has not said that nothing is there."""
        ending = self.ending
        return ending is not None and ending.status is Status.REVIEW and ending.effect is not Effect.NOT_DONE

    @property
    def open(self) -> bool:
        """Whether it has left something on the target, or may have."""
        return self.intent.leaves and self.may_have_happened and not self.clean

    @property
    def left_on_purpose(self) -> bool:
        """Whether it was carried out, or may have been, under `cleanup: {none: REASON}`."""
        intent, risk = self.intent, self.intent.risk
        undone_otherwise = intent.leaves or intent.covered_by or not (risk and risk.needs_cleanup)
        return self.may_have_happened and not undone_otherwise

    def apply(self, event: Event) -> None:
        """Take in the next event about it."""
        if event.kind is EventKind.INTENT:
            self.effect, self.deadline = None, max(self.deadline, event.deadline)
        elif event.kind is EventKind.OUTCOME:
            self.effect, self.ending, self.deadline = event.effect, None, event.deadline or self.deadline
        elif event.kind is EventKind.PERSISTED:
            self.persisted = True
        elif event.kind is EventKind.SEARCHED:
            self.search = event
        elif event.kind is EventKind.REMOVE:
            self.removal, self.removal_answer = event, None
        elif event.kind is EventKind.REMOVED:
            self.removal_answer = event
        elif event.kind in (EventKind.CLEAN, EventKind.RESIDUE):
            self.ending = event

    def residue(self, marker: str) -> Residue:
        """Return it as test data that is left."""
        doubt = "its answer was never seen, so it may have been stored"
        return Residue(
            step=self.intent.step,
            check=self.intent.check,
            role=self.intent.role,
            subject=self.intent.subject,
            marker=marker,
            status=self.ending.status or Status.BLOCKED if self.ending else Status.BLOCKED,
            reason=self.ending.reason if self.ending else doubt if self.in_doubt else "it has not been cleaned up yet",
            in_doubt=self.in_doubt,
        )


@dataclass
class Attempt:
    """One go at a mutating scenario, under one marker."""

    marker: str
    writes: dict[str, Write] = field(default_factory=dict)  # Oldest first.
    verdicts: dict[str, Status] = field(default_factory=dict)
    interrupted: bool = False
    cleanup_begun: bool = False
    finished: bool = False
    fixtures: list["Attempt"] = field(default_factory=list, compare=False, repr=False)  # Those whose writes it uses.
    users: list["Attempt"] = field(default_factory=list, compare=False, repr=False)  # Of a fixture: the reverse.

    @property
    def rests_on_writes(self) -> bool:
        """Whether starting it again would repeat a write, its own or a fixture's."""
        return self.sent or bool(self.fixtures)

    @property
    def waits_for_an_answer(self) -> bool:
        """Whether it keeps its test data until the operator has decided about a write in doubt."""
        return not (self.cleanup_begun or self.interrupted) and bool(self.doubts)

    def cover_named(self, key: str) -> Write | None:
        """Return the write that a `covered_by` names: its own, or a fixture's."""
        return next((each.writes[key] for each in (self, *self.fixtures) if key in each.writes), None)

    def writes_covered_by(self, key: str) -> list[Write]:
        """Return the writes that go with one of its own, those of a fixture's users too."""
        writes = (write for each in (self, *self.users) for write in each.writes.values())
        return [write for write in writes if write.intent.covered_by == key]

    @property
    def sent(self) -> bool:
        return any(write.sent for write in self.writes.values())

    @property
    def open_writes(self) -> list[Write]:
        return [write for write in self.writes.values() if write.open]

    @property
    def external_sends(self) -> list[str]:
        """The checks that have sent something outside, or may have, in their action or their cleanup."""
        return [
            key
            for key, write in self.writes.items()
            if (write.intent.risk is Risk.EXTERNAL_SEND and write.may_have_happened)
            or (write.removal and write.removal.risk is Risk.EXTERNAL_SEND)
        ]

    @property
    def doubts(self) -> list[Write]:
        """The writes that somebody still has to decide about. A covered one goes with what covers it."""
        return [write for write in self.writes.values() if write.in_doubt and not self._cleaned_with_its_cover(write)]

    @property
    def settled(self) -> bool:
        """Whether no later process could need one of its captures."""
        return not self.open_writes and not self.doubts and (self.finished or not self.sent)

    def _cleaned_with_its_cover(self, write: Write) -> bool:
        cover = self.cover_named(write.intent.covered_by)
        return cover is not None and cover.clean

    def apply(self, event: Event) -> None:
        """Take in the scenario's next event."""
        if event.kind is EventKind.INTENT:
            self.writes.setdefault(event.check, Write(event))
            self.verdicts.pop(event.check, None)  # It was about an earlier try.
        if event.kind is EventKind.VERDICT and event.status:
            self.verdicts[event.check] = event.status
        elif event.check in self.writes:
            self.writes[event.check].apply(event)
        self.interrupted |= event.kind is EventKind.INTERRUPTED
        self.cleanup_begun |= event.kind is EventKind.CLEANUP
        self.finished |= event.kind is EventKind.FINISHED


class History:
    """The latest attempt at each scenario of each step. A new one begins only once the last has left nothing."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.attempts: dict[tuple[str, str], Attempt] = {}
        self.mutated = False
        for event in events:
            self.apply(event)

    @classmethod
    def read(cls, run_path: Path) -> "History":
        """Replay a run directory's journal."""
        return cls(read_events(run_path))

    def apply(self, event: Event) -> None:
        """Take in the journal's next event."""
        key = (event.step, event.scenario)
        self.mutated |= event.kind is EventKind.INTENT
        if event.kind is EventKind.STARTED:
            self.attempts[key] = Attempt(event.marker)
        elif event.kind is EventKind.USES:
            if (user := self.attempts.get(key)) and (fixture := self.attempts.get((event.step, event.subject))):
                user.fixtures.append(fixture)
                fixture.users.append(user)
        elif key in self.attempts:
            self.attempts[key].apply(event)

    def of_step(self, step_id: str) -> dict[str, Attempt]:
        """Return the attempts of one step, by scenario."""
        return {scenario: attempt for (step, scenario), attempt in self.attempts.items() if step == step_id}

    @property
    def writes(self) -> Iterator[Write]:
        return (write for attempt in self.attempts.values() for write in attempt.writes.values())

    def has_missed(self, find: str) -> bool:
        """Return whether the `find` with this subject has failed to see a write that succeeded."""
        searches = (write.search for write in self.writes if write.search)
        return any(each.subject == find and each.status is not Status.PASS for each in searches)

    def residue(self) -> list[Residue]:
        """Return all that is left on the target, or may be."""
        attempts = self.attempts.values()
        return [write.residue(attempt.marker) for attempt in attempts for write in reversed(attempt.open_writes)]

    def doubts(self) -> list[Write]:
        """Return the writes that somebody still has to decide about."""
        return [write for attempt in self.attempts.values() for write in attempt.doubts]

    @property
    def settled(self) -> bool:
        return all(attempt.settled for attempt in self.attempts.values())
