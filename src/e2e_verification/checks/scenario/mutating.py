"""The life of a mutating scenario: begin or pick up, go forward, and clean up whatever happens."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence

from e2e_verification.checks.cleanup.teardown import clean_up
from e2e_verification.checks.context import uninterrupted
from e2e_verification.checks.results import CHECK_ERRORS, downgrade, plain_row
from e2e_verification.checks.scenario.mutation import InDoubt
from e2e_verification.checks.scenario_journal import ScenarioJournal
from e2e_verification.checks.tasks import Task
from e2e_verification.evidence.journal.events import EventKind, JournalUnwritable
from e2e_verification.evidence.records import CLEANUP_ROW, CheckRecord
from e2e_verification.evidence.verdicts import Status


class MutatingRunner(ABC):
    """A subclass says what going forward means: a document's steps, or an adapter's code."""

    def __init__(self, diary: ScenarioJournal, whole: CheckRecord) -> None:
        self.diary = diary
        self.story = diary.story
        self._context = diary.story.context
        self._whole = whole  # Stands for the scenario when no single check can.

    @abstractmethod
    def tasks(self) -> Sequence[Task]:
        """Those known so far, which include every write in the journal."""

    @abstractmethod
    def can_go_on(self) -> bool:
        """Whether a later process can take over where an earlier one was cut off."""

    @abstractmethod
    async def forward(self) -> None: ...

    async def run(self) -> None:
        earlier, context = self.diary.earlier, self._context
        if earlier and earlier.sent:
            self.diary.pick_up()
            told_to_stop = context.restart or context.cleanup_only
            if not (earlier.cleanup_begun or earlier.interrupted or told_to_stop) and self.can_go_on():
                await self._go_forward()
                return
            await self._wind_up(cut_off=True)
            if not (context.restart and earlier.settled):
                return
        if not context.cleanup_only:
            self.diary.begin()
            await self._go_forward()

    async def _go_forward(self) -> None:
        try:
            await self.forward()
        except InDoubt:
            self._ask_about_doubts()
            return
        except asyncio.CancelledError:
            status, reason = self._context.cut_short()
            if status is Status.FAIL:
                self._mark_unfinished(status, reason)
            await self._wind_up(cut_off=status is not Status.FAIL)
            raise
        except (Exception, SystemExit) as error:
            # Kept with the scenario's rows, where a later process finds it.
            if not isinstance(error, (*CHECK_ERRORS, JournalUnwritable, OSError)):
                self._mark_whole(Status.FAIL, f"{type(error).__name__}: {error}")
            await self._wind_up(cut_off=True)
            raise
        await self._wind_up(cut_off=False)

    async def _wind_up(self, *, cut_off: bool) -> None:
        with self._context.outside_deadline():
            await uninterrupted(self._clean(cut_off=cut_off))

    async def _clean(self, *, cut_off: bool) -> None:
        diary, attempt = self.diary, self.diary.attempt
        if cut_off and attempt.sent and not (attempt.cleanup_begun or attempt.interrupted):
            diary.note(EventKind.INTERRUPTED)
        if attempt.interrupted:
            self._mark_unfinished(Status.BLOCKED, self._rolled_back())
        self._close_resolved()
        diary.save_rows()
        if not attempt.cleanup_begun:
            diary.note(EventKind.CLEANUP)
        by_key = {task.key: task for task in self.tasks()}
        for write in reversed(attempt.open_writes):
            if task := by_key.get(write.intent.check):
                await clean_up(diary, task, write)
        self._ask_about_doubts()
        diary.finish()

    def _close_resolved(self) -> None:
        """A cleanup that was BLOCKED is no longer, once the operator has said that nothing is there."""
        for key, write in self.diary.attempt.writes.items():
            role = write.intent.role
            row = self.story.rows.get((key.removesuffix(f"@{role}") + CLEANUP_ROW, role))
            if row and row.status is Status.BLOCKED and not write.open:
                row.status, row.functional_status = Status.REVIEW, Status.PASS
                row.reason = "the operator says that nothing is left"

    def _rolled_back(self) -> str:
        sends = self.diary.attempt.external_sends
        repeats = f"; that repeats the external send {', '.join(sends)}" if sends else ""
        return f"the scenario was cut off and rolled back; start it again with --rerun {self._context.step_id}{repeats}"

    def _mark_unfinished(self, status: Status, reason: str) -> None:
        task = next((task for task in self.tasks() if task.key not in self.diary.attempt.verdicts), None)
        row = self.story.row_of(task) if task else self.story.rows.get((self._whole.id, self._whole.role))
        if row:
            downgrade(row, status, reason)
        elif task:
            self.story.keep(plain_row(task, status, reason))
        else:
            self._mark_whole(status, reason)

    def _mark_whole(self, status: Status, reason: str) -> None:
        update = {"status": status, "functional_status": status, "reason": reason}
        self.story.keep(self._whole.model_copy(update=update))

    def _ask_about_doubts(self) -> None:
        doubted = {write.intent.check for write in self.diary.attempt.doubts}
        for task in self.tasks():
            if task.key in doubted:
                how = f"look at the target, then resume with --resolve {task.key}=done or --resolve {task.key}=not-done"
                question = f"nobody can tell whether this was carried out: {how}"
                row = self.story.row_of(task) or self.story.keep(plain_row(task, Status.BLOCKED, question))
                downgrade(row, Status.BLOCKED, question)
                if row.status is Status.BLOCKED and row.reason != question:
                    row.notes, row.reason = [row.reason, *(note for note in row.notes if note != question)], question
