"""What the engine hands to the checks of one step."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.clock import Clock
from e2e_verification.drivers.resources import Resources
from e2e_verification.drivers.target import RuntimeSettings
from e2e_verification.evidence.directory import RunDirectory
from e2e_verification.evidence.journal.captures import CaptureStore
from e2e_verification.evidence.journal.events import Event, JournalFile
from e2e_verification.evidence.journal.replay import History
from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.redaction.serialize import serialize
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status

T = TypeVar("T")
Pause = Callable[[CheckRecord, Path], Awaitable[None]]  # Shows a failed row of a run, and waits for the operator.


class RunJournal:
    """The journal with its replay kept current, so that this process and a later one decide from the same facts."""

    def __init__(self, directory: RunDirectory) -> None:
        self.history = History.read(directory.path)
        self.captures = CaptureStore(directory.path, directory.redactor)
        self.vouched_for: set[tuple[str, str, str]] = set()  # Step, scenario and check of each `--resolve ...=done`.
        self._file = JournalFile(directory.path)

    def append(self, event: Event) -> None:
        """Put an event on disk, and then into the replay."""
        self._file.append(event)
        self.history.apply(event)


@dataclass
class StepContext:
    """What the jobs of one step share: its approvals, its journal and its deadline."""

    step_id: str
    settings: RuntimeSettings
    directory: RunDirectory
    journal: RunJournal
    granted: frozenset[Risk]  # The classes that the operator approved for this step; no permit goes beyond them.
    interrupted: asyncio.Event = field(default_factory=asyncio.Event)  # Ctrl-C or SIGTERM.
    attempt: int = 1
    last_attempt: bool = True
    restart: bool = False  # `--rerun`, or a retry: a finished scenario starts again.
    cleanup_only: bool = False
    headed: bool = False
    trace_on_failure: bool = False
    pause: Pause | None = None
    clock: Clock | None = None  # That of the step's timeout.
    resources: Resources = field(default_factory=Resources)  # What lasts as long as the step: its stubs.

    @property
    def reading_risks(self) -> frozenset[Risk]:
        """The classes that a search may use: reads, and exports if the step holds them."""
        return frozenset({Risk.READ_ONLY}) | (self.granted & {Risk.DOWNLOAD})

    def cut_short(self) -> tuple[Status, Reason]:
        """Return the verdict on a check that was cancelled."""
        if self.interrupted.is_set():
            return Status.BLOCKED, Reason(ReasonCode.INTERRUPTED, "the run was interrupted")
        return Status.FAIL, Reason(ReasonCode.TIMEOUT, "the step's timeout_seconds ran out")

    async def pause_at(self, row: CheckRecord) -> None:
        """Wait for the operator if the row has failed, and `--pause-on-failure` asks for that."""
        if self.pause and row.status is Status.FAIL:
            with self.outside_deadline():
                await self.pause(
                    CheckRecord.model_validate(serialize(row, self.settings.redactor)), self.directory.path
                )

    def outside_deadline(self) -> AbstractContextManager[None]:
        """Stop the clock of the step's timeout while the block runs."""
        return self.clock.stopped() if self.clock else nullcontext()


async def uninterrupted(work: Awaitable[T]) -> T:
    """Let `work` finish, and only then honour a cancellation that came meanwhile."""
    task = asyncio.ensure_future(work)
    cancelled = False
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            cancelled = True
    if cancelled and not task.cancelled() and task.exception() is None:
        raise asyncio.CancelledError
    return task.result()
