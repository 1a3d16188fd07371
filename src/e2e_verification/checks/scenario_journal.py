"""A mutating scenario's part of the journal, with the rows and captures that a later process needs."""

import time
from typing import Any

from e2e_verification.checks.scenario_state import Captures, ScenarioState
from e2e_verification.checks.tasks import Task
from e2e_verification.documents.marker import new_marker
from e2e_verification.drivers.errors import Stopped, reason_of
from e2e_verification.drivers.permit import Ticket
from e2e_verification.evidence.journal.events import Effect, Event, EventKind, JournalUnwritable
from e2e_verification.evidence.journal.replay import Attempt, Write
from e2e_verification.evidence.verdicts import Status


class ScenarioJournal:
    """Writes one scenario's journal entries, rows and captures, and reads those of an earlier process."""

    def __init__(self, state: ScenarioState, scenario_key: str) -> None:
        self.state = state
        self._step = state.step.step_id
        self._key = scenario_key
        self._run_journal = state.step.journal
        self._at_write: dict[str, Captures] = {}
        self._reopened: set[str] = set()
        self.own_writes: set[str] = set()  # Those that this process sent.

    @property
    def earlier(self) -> Attempt | None:
        return self._run_journal.history.attempts.get((self._step, self._key))

    @property
    def attempt(self) -> Attempt:
        return self._run_journal.history.attempts[self._step, self._key]

    def write_of(self, task: Task) -> Write | None:
        """Return what the journal says of a task's mutation, if it has one."""
        return self.attempt.writes.get(task.key)

    def vouched_for(self, task: Task) -> bool:
        """Return whether the operator has told this process that the task's object is there and ours."""
        return (self._step, self._key, task.key) in self._run_journal.vouched_for

    def begin(self, marker: str | None = None) -> None:
        """Start a new attempt at the scenario, by default under a new marker."""
        self.state.start_from(marker or new_marker(), {}, ())
        self._at_write, self._reopened = {}, set()
        self.note(EventKind.STARTED, marker=self.state.marker)
        self.save_rows()

    def pick_up(self) -> None:
        """Give the scenario the marker, captures and rows that an earlier process left."""
        marker, rows = self.attempt.marker, self.state.step.directory.read_scenario(self._step, self._key)
        self.state.start_from(marker, self._run_journal.captures.load(marker), rows)
        self.state.first_write_at = time.monotonic()

    def event(self, kind: EventKind, task: Task | None = None, **fields: Any) -> Event:
        """Return an entry about the scenario, or about one of its tasks."""
        fields = {"check": task.key, "role": task.role_name, **fields} if task else fields
        return Event(kind=kind, step=self._step, scenario=self._key, **fields)

    def note(self, kind: EventKind, task: Task | None = None, **fields: Any) -> None:
        """Write such an entry."""
        self._run_journal.append(self.event(kind, task, **fields))

    def outcome(self, task: Task, effect: Effect, deadline: float = 0) -> None:
        """Write what became of a task's mutation."""
        self.note(EventKind.OUTCOME, task, effect=effect, deadline=deadline)

    def verdict_of(self, task: Task) -> Status | None:
        """Return the status that the journal has for a task, unless this process runs the task again."""
        return None if task.key in self._reopened else self.attempt.verdicts.get(task.key)

    def reopen(self, task: Task) -> None:
        """Drop a task's row, since this process runs it again."""
        self._reopened.add(task.key)
        self.state.rows.pop((task.id, task.role_name), None)

    def announce(self, event: Event, ticket: Ticket) -> None:
        """Journal a mutation that the guard is admitting. The request goes out only if this returns."""
        subject = self.state.target.redactor.scrub_written(event.subject)  # An adapter builds it from anything.
        update = {"subject": subject, "risk": ticket.risk, "deadline": ticket.deadline}
        self.state.first_write_at = self.state.first_write_at or time.monotonic()
        try:
            self._run_journal.append(event.model_copy(update=update))
        except JournalUnwritable as error:
            raise Stopped(reason_of(error)) from None

    def save_verdict(self, task: Task) -> None:
        """Store the rows and captures, and then journal the task's status."""
        row = self.state.row_of(task)
        assert row is not None
        self.save_rows()
        self._run_journal.captures.save(self.state.marker, self._storable(self.state.captures))
        self.note(EventKind.VERDICT, task, status=row.status)
        self._reopened.discard(task.key)

    def finish(self) -> None:
        """Journal the scenario's end, and forget its captures unless a cleanup may need them, its fixtures' too."""
        if not self.attempt.finished:
            self.note(EventKind.FINISHED)
        if self.attempt.settled and not (self.attempt.fixtures and self.attempt.sent):
            self._run_journal.captures.forget(self.state.marker)

    def save_rows(self) -> None:
        """Store the scenario's rows so far."""
        self.state.step.directory.write_scenario(self._step, self._key, list(self.state.rows.values()))

    def captures_of(self, task: Task) -> Captures:
        """Return the captures as they were at that write: a later step may have used the same names again."""
        if task.key not in self._at_write:
            self._at_write[task.key] = self._run_journal.captures.load(f"{self.state.marker}/{task.key}")
        return self._at_write[task.key]

    def save_captures(self, task: Task, captures: Captures) -> None:
        """Store the captures that name a write's object."""
        self._at_write[task.key] = captures
        self._run_journal.captures.save(f"{self.state.marker}/{task.key}", self._storable(captures))

    def _storable(self, captures: Captures) -> Captures:
        return {name: value for name, value in captures.items() if name not in self.state.secret_names}
