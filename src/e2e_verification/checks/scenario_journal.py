"""A mutating scenario's part of the journal, with the rows and captures that a later process needs."""

from e2e_verification.checks.marker import new_marker
from e2e_verification.checks.scenario_state import Captures, ScenarioState
from e2e_verification.checks.tasks import Task
from e2e_verification.drivers.errors import Stopped
from e2e_verification.drivers.guard import Ticket
from e2e_verification.evidence.journal.events import Effect, Event, EventKind, JournalUnwritable
from e2e_verification.evidence.journal.replay import Attempt, Write
from e2e_verification.evidence.verdicts import Status


class ScenarioJournal:
    def __init__(self, story: ScenarioState, scenario_key: str) -> None:
        self.story = story
        self._step = story.context.step_id
        self._key = scenario_key
        self._ledger = story.context.ledger
        self._at_write: dict[str, Captures] = {}
        self.own_writes: set[str] = set()  # Those that this process sent.

    @property
    def earlier(self) -> Attempt | None:
        return self._ledger.history.attempts.get((self._step, self._key))

    @property
    def attempt(self) -> Attempt:
        return self._ledger.history.attempts[self._step, self._key]

    def write_of(self, task: Task) -> Write | None:
        return self.attempt.writes.get(task.key)

    def vouched_for(self, task: Task) -> bool:
        return (self._step, self._key, task.key) in self._ledger.vouched_for

    def begin(self, marker: str | None = None) -> None:
        story = self.story
        story.marker, story.captures, story.rows, self._at_write = marker or new_marker(), {}, {}, {}
        self._ledger.append(Event(kind=EventKind.STARTED, step=self._step, scenario=self._key, marker=story.marker))
        self.save_rows()

    def pick_up(self) -> None:
        story = self.story
        story.marker = self.attempt.marker
        story.captures = self._ledger.state.load(story.marker)
        story.rows = {(row.id, row.role): row for row in story.context.directory.read_scenario(self._step, self._key)}

    def event(self, kind: EventKind, task: Task | None = None) -> Event:
        check, role = (task.key, task.role_name) if task else ("", "")
        return Event(kind=kind, step=self._step, scenario=self._key, check=check, role=role)

    def note(self, kind: EventKind, task: Task | None = None, status: Status | None = None, reason: str = "") -> None:
        event = self.event(kind, task)
        event.status, event.reason = status, reason
        self._ledger.append(event)

    def outcome(self, task: Task, effect: Effect, deadline: float = 0) -> None:
        event = self.event(EventKind.OUTCOME, task)
        event.effect, event.deadline = effect, deadline
        self._ledger.append(event)

    def announce(self, event: Event, ticket: Ticket) -> None:
        """The guard's hook: the request goes out only if this returns."""
        subject = self.story.target.redactor.scrub_values(event.subject)  # An adapter builds it from anything.
        update = {"subject": subject, "risk": ticket.risk, "deadline": ticket.deadline}
        try:
            self._ledger.append(event.model_copy(update=update))
        except JournalUnwritable as error:
            raise Stopped(str(error)) from None

    def verdict(self, task: Task) -> None:
        row = self.story.row_of(task)
        assert row is not None
        self.save_rows()
        self._ledger.state.save(self.story.marker, self._storable(self.story.captures))
        self.note(EventKind.VERDICT, task, row.status)

    def finish(self) -> None:
        if not self.attempt.finished:
            self.note(EventKind.FINISHED)
        if self.attempt.settled:
            self._ledger.state.forget(self.story.marker)

    def save_rows(self) -> None:
        self.story.context.directory.write_scenario(self._step, self._key, list(self.story.rows.values()))

    def captures_of(self, task: Task) -> Captures:
        """The captures as they were at that write: a later step may have used the same names again."""
        if task.key not in self._at_write:
            self._at_write[task.key] = self._ledger.state.load(f"{self.story.marker}/{task.key}")
        return self._at_write[task.key]

    def remember(self, task: Task, captures: Captures) -> None:
        self._at_write[task.key] = captures
        self._ledger.state.save(f"{self.story.marker}/{task.key}", self._storable(captures))

    def _storable(self, captures: Captures) -> Captures:
        return {name: value for name, value in captures.items() if name not in self.story.secret_names}
