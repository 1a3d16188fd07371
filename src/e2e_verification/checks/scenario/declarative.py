"""Going forward through a document's steps, from the first or from where an earlier process was cut off."""

from collections.abc import Sequence
from contextlib import suppress

from e2e_verification.checks.cleanup.created import CreatedObject
from e2e_verification.checks.dispatch import performer
from e2e_verification.checks.results import CHECK_ERRORS, error_row, plain_row
from e2e_verification.checks.scenario.job import ScenarioJob
from e2e_verification.checks.scenario.mutating import MutatingRunner
from e2e_verification.checks.scenario.mutation import NO_CLEANUP, InDoubt, Mutation, lacks_cleanup
from e2e_verification.checks.scenario_journal import ScenarioJournal
from e2e_verification.checks.scenario_state import ScenarioState
from e2e_verification.checks.tasks import Task
from e2e_verification.documents.models.actions import ActionKind
from e2e_verification.drivers.errors import Blocked
from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.verdicts import Status


class DeclarativeRunner(MutatingRunner):
    def __init__(self, job: ScenarioJob, story: ScenarioState) -> None:
        super().__init__(ScenarioJournal(story, job.key), job.row(Status.PASS))
        self._job = job
        self._standing: set[str] = set()

    def tasks(self) -> Sequence[Task]:
        return self._job.tasks

    def can_go_on(self) -> bool:
        """An open page, a program's working directory and a stub's calls died with their process."""
        tasks, verdicts = self.tasks(), self.diary.attempt.verdicts
        waiting = [task.check for task in tasks if task.key not in verdicts]
        in_page = any(check.kind is ActionKind.PAGE and check.route is None for check in waiting)
        # The target knows a stub by its fixed port, or because a step told it the address.
        told = any(name.startswith("stub.") for task in tasks for name in task.check.names())
        scripted_stubs = told or any(stub.port and stub.script for stub in self._job.target.profile.stubs)
        local = any(task.check.kind in (ActionKind.COMMAND, ActionKind.STUB) for task in tasks)
        return not (in_page or scripted_stubs or local)

    async def forward(self) -> None:
        if self.diary.attempt.sent:
            await self._pick_up_the_thread()
        if self.diary.attempt.sent or await self._is_ready():
            await self._job.walk(self.story, self._run_task)

    async def _is_ready(self) -> bool:
        """What would block a later step blocks the scenario before its first write."""
        captured = {name for task in self.tasks() for name in _captured_by(task)} | {"token"}
        for task in self.tasks():
            acting = self.story.acting(task)
            try:
                if lacks_cleanup(task):
                    raise Blocked(NO_CLEANUP)
                await performer(task.check.kind).ready(task.check, acting)
                for name in task.check.names() - captured:
                    if not name.startswith("stub."):
                        acting.scope(name)
            except CHECK_ERRORS as trouble:
                self.story.keep(error_row(task, trouble))
                return False
        return True

    async def _pick_up_the_thread(self) -> None:
        """Whatever came before the last mutation stands. The reads after it are made again, for their secrets."""
        tasks, attempt = self.tasks(), self.diary.attempt
        for task in tasks:
            write, row = attempt.writes.get(task.key), self.story.row_of(task)
            failed = row is not None and row.status is Status.FAIL  # Then cleanup is next, and looks for it.
            if write and write.in_doubt and not failed:
                await self._writing(task).settle()
                if write.in_doubt:
                    raise InDoubt
        sent = [index for index, task in enumerate(tasks) if (write := self.diary.write_of(task)) and write.sent]
        done = tasks[: sent[-1] + 1] if sent else []
        failures = [task for task in tasks if attempt.verdicts.get(task.key) is Status.FAIL]
        self._standing = {task.key for task in (*done, *failures)}
        for task in tasks:
            if task.key not in self._standing:
                self.story.rows.pop((task.id, task.role_name), None)
                attempt.verdicts.pop(task.key, None)

    async def _run_task(self, task: Task) -> CheckRecord:
        row, decided = self.story.row_of(task), task.key in self.diary.attempt.verdicts
        if task.key in self._standing and row and decided:
            return row
        if task.key in self._standing and task.risk.mutates:
            row = await self._writing(task).conclude()
        elif task.key in self._standing:
            row = self.story.keep(plain_row(task, Status.BLOCKED, "its row is missing from the run directory"))
        elif not task.risk.mutates:
            row = await self.story.read(task)
        elif lost := await self._lost_fixture(task):
            row = self.story.keep(plain_row(task, Status.BLOCKED, f"what {lost.id} made is no longer there"))
        else:
            row = await self._writing(task).send()
        self.diary.verdict(task)
        return row

    async def _lost_fixture(self, task: Task) -> Task | None:
        """An id from an earlier process may be another object's by now, so it is looked up before it is written to."""
        for earlier in self.tasks():
            write, fixture = self.diary.write_of(earlier), CreatedObject.of(self.story, earlier)
            if not (write and write.open and fixture) or earlier.key in self.diary.own_writes:
                continue
            used = fixture.identity & task.check.names()
            if used and not await self._still_there(fixture, write.deadline):
                return earlier
        return None

    async def _still_there(self, fixture: CreatedObject, deadline: float) -> bool:
        captures = self.diary.captures_of(fixture.task)
        with suppress(*CHECK_ERRORS):
            if fixture.cleanup.find and captures not in (await fixture.find(captures, deadline)).items:
                return False
            return not await fixture.is_a_strangers(captures)
        return False

    def _writing(self, task: Task) -> Mutation:
        return Mutation(self.diary, task, self._cover_of(task))

    def _cover_of(self, task: Task) -> str:
        name = task.cleanup.covered_by if task.cleanup else None
        earlier = self.tasks()[: self.tasks().index(task)]
        cover = next((each for each in reversed(earlier) if each.group == name and each.forgery is None), None)
        return "" if cover is None else self._cover_of(cover) or cover.key


def _captured_by(task: Task) -> set[str]:
    find = task.cleanup.find if task.cleanup else None
    return {*task.check.capture, *(find.capture if find else ())}
