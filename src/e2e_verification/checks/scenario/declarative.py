"""Runs a document's steps, from the first or from where an earlier process was cut off."""

from contextlib import suppress

from e2e_verification.checks.access.cell import undecided_row
from e2e_verification.checks.cleanup.created import CreatedObject
from e2e_verification.checks.cleanup.ownership import Ownership
from e2e_verification.checks.dispatch import check_ready
from e2e_verification.checks.job import Job
from e2e_verification.checks.reads import run_read
from e2e_verification.checks.results import TaskResult, error_row, plain_row
from e2e_verification.checks.scenario.mutating import MutatingRunner
from e2e_verification.checks.scenario.mutation import NO_CLEANUP, Mutation, WriteInDoubt, lacks_cleanup
from e2e_verification.checks.scenario.stubs import start_stubs
from e2e_verification.checks.scenario_state import ScenarioState
from e2e_verification.checks.tasks import Task
from e2e_verification.documents.marker import is_uuid_name
from e2e_verification.documents.models.action_kinds import HTTP, PAGE
from e2e_verification.documents.values import fill, names_in
from e2e_verification.drivers.errors import CHECK_ERRORS, Blocked
from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status
from e2e_verification.expect.http import ends_at


class DeclarativeRunner(MutatingRunner):
    """Runs a document's steps, from the first or from where an earlier process was cut off."""

    def __init__(self, job: Job, state: ScenarioState) -> None:
        super().__init__(job, state)
        self._done_earlier: set[str] = set()  # The tasks that an earlier process ran, and this one does not.

    async def _run(self) -> None:
        with suppress(Blocked):  # Cleanup may need the stubs, but is tried without. Going forward is not.
            await start_stubs(self.state.step, self.state.target)
        await super()._run()

    def can_continue(self) -> bool:
        # An open page, a session, a program's working directory and a stub's calls died with their process.
        tasks = self.job.tasks
        waiting = [task.check for task in tasks if self.journal.verdict_of(task) is None]
        in_page = any(check.kind is PAGE and check.route is None for check in waiting)
        # The target knows a stub by its fixed port, or because a step told it the address.
        told = any(name.startswith("stub.") for task in tasks for name in task.names())
        scripted_stubs = told or any(stub.port and stub.script for stub in self.state.target.profile.stubs)
        survives = all(task.check.kind.survives_restart and not task.is_about_a_session for task in tasks)
        return survives and not (in_page or scripted_stubs)

    async def go_forward(self) -> None:
        if self.journal.attempt.sent:
            await self._keep_earlier_work()
        if self.journal.attempt.sent or await self._is_ready():
            await self._run_tasks()

    async def _keep_earlier_work(self) -> None:
        """Keep what came before the last mutation. The reads after it are made again, for their secrets."""
        tasks, journal = self.job.tasks, self.journal
        for task in tasks:
            write, row = journal.write_of(task), self.state.row_of(task)
            failed = row is not None and row.status is Status.FAIL  # Then cleanup is next, and looks for it.
            if write and write.in_doubt and not failed:
                await self._mutation(task).settle()
                if write.in_doubt:
                    raise WriteInDoubt
        sent = [index for index, task in enumerate(tasks) if (write := journal.write_of(task)) and write.sent]
        for index, task in enumerate(tasks):
            if (sent and index <= sent[-1]) or self._keeps_its_verdict(task):
                self._done_earlier.add(task.key)
            else:
                journal.reopen(task)

    def _keeps_its_verdict(self, task: Task) -> bool:
        """Return whether a read after the last mutation is not made again."""
        return self.journal.verdict_of(task) is Status.FAIL

    async def _is_ready(self) -> bool:
        """Return whether every step could run, so that nothing is written for a scenario that would be blocked."""
        tasks = (task for job in (self.job, *self.job.uses) for task in job.tasks)
        captured = {name for task in tasks for name in task.check.captured} | {"token"}
        later = ("stub.", *(f"{fixture.id}." for fixture in self.job.uses))
        for task in self.job.tasks:
            context = self.state.action_context(task)
            has_account = task.role is None or task.role_name in self.state.target.roles  # Else a step will make it.
            try:
                if lacks_cleanup(task):
                    raise Blocked(NO_CLEANUP)
                if has_account:
                    await check_ready(task.check, context)
                await self._log_in_for_cleanup(task)
                waiting = {name for name in task.bindings if _with_those_within({name}, task) & captured}
                for name in _with_those_within(task.check.names(), task) - captured - waiting:
                    if not name.startswith(later) and (has_account or not name.startswith("account.")):
                        context.scope(name)
            except CHECK_ERRORS as error:
                self.state.keep(error_row(task, error))
                return False
        return True

    async def _log_in_for_cleanup(self, task: Task) -> None:
        """Log the roles of a cleanup in before the first write, after which a login would not outlast the scenario."""
        for action in task.further_actions:
            if action.kind is HTTP and task.role_of(action) in self.state.target.roles:
                await check_ready(action, self.state.action_context(task, action))

    async def _run_task(self, task: Task) -> TaskResult:
        row, done = self.state.row_of(task), task.key in self._done_earlier
        if done and row and self.journal.verdict_of(task):
            return TaskResult(row)
        if done and task.risk.mutates:
            result = await self._mutation(task).conclude()
        elif done:
            result = self._blocked(task, Reason(ReasonCode.INTERRUPTED, "its row is missing from the run directory"))
        elif task.undecided and task.risk.mutates:
            result = TaskResult(self.state.keep(undecided_row(task)))
        elif not task.risk.mutates:
            result = await run_read(self.state, task)
        elif lost := await self._lost_object(task):
            result = self._blocked(
                task, Reason(ReasonCode.OWNERSHIP_UNKNOWN, "what {id} made is no longer there", id=lost.id)
            )
        else:
            result = await self._mutation(task).send()
        self.journal.save_verdict(task)
        return result

    def _goes_on_after(self, task: Task, row: CheckRecord) -> bool:
        part, write = task.check.part_of, self.journal.write_of(task)
        is_settled = not (write and write.in_doubt)
        is_unharmed = row.reason_code == ReasonCode.LEAK or (
            task.confirms and row.reason_code == ReasonCode.CONTROL_FAILED
        )
        return bool(part and part.goes_on_after_a_leak) and is_settled and is_unharmed

    def _blocked(self, task: Task, reason: Reason) -> TaskResult:
        return TaskResult(self.state.keep(plain_row(task, Status.BLOCKED, reason)))

    def _mutation(self, task: Task) -> Mutation:
        return Mutation(self.journal, task, self._cover_of(task))

    async def _lost_object(self, task: Task) -> Task | None:
        """Return an earlier process's write whose id this task would use, if that id may be another object's now."""
        for earlier in self.job.tasks:
            write, created = self.journal.write_of(earlier), CreatedObject.of(self.state, earlier)
            if not (write and write.open and created) or earlier.key in self.journal.own_writes:
                continue
            is_used = not self._names_for(created).isdisjoint(_with_those_within(task.check.names(), task))
            if is_used and not await self._still_there(created, write.deadline):
                return earlier
        return None

    def _names_for(self, created: CreatedObject) -> set[str]:
        """Return the captures that may name an object: those of its write, and those of reads that used them."""
        names = set(created.identity)
        for task in self.job.tasks:
            if not task.risk.mutates and not names.isdisjoint(_with_those_within(task.check.names(), task)):
                names |= task.check.captured
        return names

    async def _still_there(self, created: CreatedObject, deadline: float) -> bool:
        captures = self.journal.captures_of(created.task)
        with suppress(*CHECK_ERRORS):
            if created.cleanup.find and captures not in (await created.find(captures, deadline)).items:
                return False
            if not created.verify.names() & created.identity:
                return True
            seen = await created.read_back(captures)
            return seen.holds or created.marks(captures).owner_of(seen.seen) is not Ownership.SOMEONE_ELSES
        return False

    def _cover_of(self, task: Task) -> str:
        """Return the key of the write whose cleanup undoes this one too."""
        earlier = [each for each in reversed(self.job.tasks[: self.job.tasks.index(task)]) if each.forgery is None]
        if task.cleanup is None:
            return next((each.key for each in earlier if self._writes_into(task, each)), "")
        cover = next((each for each in earlier if each.group == task.cleanup.covered_by), None)
        return "" if cover is None else (cover.cleanup and self._cover_of(cover)) or cover.key

    def _writes_into(self, task: Task, earlier: Task, prefix: str = "") -> bool:
        """Return whether a task's address names the object of an earlier write, so that a leak would go with it.

        `prefix` is what the task has before this scenario's `marker` and `uuid`.
        """
        write, created = self.journal.write_of(earlier), CreatedObject.of(self.state, earlier)
        if not (task.risk.needs_cleanup and write and write.open and created):
            return False
        address, removed = task.check.path or task.check.route or "", created.remove.path or ""
        own = {name: f"${{{prefix}{name}}}" for name in names_in(removed) if name == "marker" or is_uuid_name(name)}
        by_marker = bool(own) and ends_at(address, fill(removed, own))
        return by_marker or not created.ids.isdisjoint(names_in(address))


def _with_those_within(names: set[str], task: Task) -> set[str]:
    """Return these names, and those that the task's `for_each` values of these names refer to."""
    within = set(names_in([task.bindings.get(name) for name in names]))
    return names if within <= names else _with_those_within(names | within, task)
