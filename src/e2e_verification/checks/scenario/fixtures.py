"""A fixture is a scenario whose cleanup waits until the last scenario that uses it has ended."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from e2e_verification.checks.cleanup.created import CreatedObject
from e2e_verification.checks.cleanup.ownership import Ownership
from e2e_verification.checks.context import StepContext, uninterrupted
from e2e_verification.checks.job import Job, JobResult
from e2e_verification.checks.results import plain_row
from e2e_verification.checks.scenario.declarative import DeclarativeRunner
from e2e_verification.checks.scenario.mutation import WriteInDoubt
from e2e_verification.checks.scenario_state import Captures, ScenarioState
from e2e_verification.checks.tasks import Task
from e2e_verification.drivers.errors import CHECK_ERRORS, reason_of, verdict_of
from e2e_verification.evidence.journal.events import EventKind
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status

_NOT_NEEDED = Reason(ReasonCode.EARLIER_FAILURE, "it was not made, since no scenario that uses it can run")
_DID_NOT_PASS = "its fixture {fixture} is not there, since {id} did not pass"
_NOT_MADE = "its fixture {fixture} was not made"
_CLEANED_UP = "its fixture {fixture} has been cleaned up; make it again with --rerun {step}"
_WAITS = Reason(ReasonCode.PRECONDITION_FAILED, "its fixtures wait for `--resolve` of a write in doubt")
_LOST = "what the fixture's {id} made is no longer there"


class StepFixtures:
    """The fixtures of one attempt at a step. Each is released after the last job that uses it."""

    def __init__(self, context: StepContext) -> None:
        self._context = context
        self.jobs: Sequence[Job] = ()
        self.runners: dict[str, FixtureRunner] = {}  # By key, in the order in which they ran.
        self._last_users: dict[str, Job] = {}

    @classmethod
    def of(cls, context: StepContext) -> "StepFixtures":
        """Return those of the attempt that is under way."""
        return context.resources.shared(StepFixtures, lambda: cls(context))

    @asynccontextmanager
    async def held_for(self, jobs: Iterable[Job]) -> AsyncIterator["StepFixtures"]:
        """Run these jobs within the block. If it is cut short, the fixtures that are still there are cleaned up."""
        self.jobs = list(jobs)
        self._last_users = {fixture.key: job for job in self.jobs for fixture in job.uses}
        try:
            yield self
        except (Exception, asyncio.CancelledError):
            await self._release(list(self.runners.values()), cut_off=True)
            raise

    async def release_after(self, job: Job) -> None:
        """Clean up the fixtures that no later job uses."""
        done = [each for key, each in self.runners.items() if self._last_users.get(key, job) is job]
        await self._release(done, cut_off=False)

    async def _release(self, runners: list["FixtureRunner"], *, cut_off: bool) -> None:
        async def newest_first() -> None:
            for runner in reversed(runners):
                await runner.release(cut_off=cut_off)

        if any(runner.is_held for runner in runners):
            with self._context.outside_deadline():
                await uninterrupted(newest_first())


class FixtureRunner(DeclarativeRunner):
    """Makes a fixture, or takes it over from an earlier process, and holds its cleanup back until `release`."""

    def __init__(self, job: Job, state: ScenarioState) -> None:
        super().__init__(job, state)
        self.is_held = False  # It is there for its users, and its cleanup is still to come.
        self.is_kept = False  # A user waits for the operator, and will need it after the answer.
        self.is_unneeded = False  # It was not made, since none of its users could run.
        StepFixtures.of(state.step).runners[job.key] = self

    @property
    def values(self) -> Captures:
        """What the scenarios that use it get to know."""
        return {**self.state.captures, f"{self.job.id}.marker": self.state.marker}

    def why_it_is_missing(self) -> Reason | None:
        """Return why no scenario can use it now, if none can."""
        attempt, names = self.journal.earlier, {"fixture": self.job.id, "step": self.state.step.step_id}
        if self.is_held:
            return None
        if attempt and attempt.interrupted:
            return Reason(ReasonCode.INTERRUPTED, _CLEANED_UP, **names)
        rows = (self.state.row_of(task) for task in self.job.tasks)
        if failed := next((row for row in rows if row and row.status in (Status.FAIL, Status.BLOCKED)), None):
            return Reason(ReasonCode.PRECONDITION_FAILED, _DID_NOT_PASS, id=failed.id, **names)
        if attempt and attempt.sent:
            return Reason(ReasonCode.INTERRUPTED, _CLEANED_UP, **names)
        return Reason(ReasonCode.PRECONDITION_FAILED, _NOT_MADE, **names)

    async def release(self, *, cut_off: bool) -> None:
        """Clean it up, unless it is kept for a later process."""
        if not self.is_held:
            return
        self.is_held = False
        try:
            if not self.is_kept:
                await self._tear_down(cut_off=cut_off)
        except Exception as error:  # Such as a full disk. The other fixtures must still have their turn.
            self.state.keep(self.job.row(*verdict_of(error)))
        finally:
            self.state.job_result.rows = self._rows_in_order()
            await self.state.resources.close()

    async def _end(self) -> None:
        self.is_held = all((row := self.state.row_of(task)) and row.status.stands for task in self.job.tasks)
        if self.is_held:
            self.journal.save_rows()
        else:
            await super()._end()

    async def _clean_up(self, *, cut_off: bool) -> None:
        # What a scenario of an earlier process has left may lie within the fixture's objects, so it goes first.
        context = replace(self.state.step, cleanup_only=True, restart=False)
        for user in reversed(self.job.used_by if self.journal.attempt.open_writes else ()):
            attempt = context.journal.history.attempts.get((context.step_id, user.key))
            if attempt and any(
                each.ending is None and each.intent.risk in context.granted for each in attempt.open_writes
            ):
                await DeclarativeRunner(user, ScenarioState(context, self.state.target, JobResult())).run()
        await super()._clean_up(cut_off=cut_off)

    def _keeps_its_verdict(self, task: Task) -> bool:
        # Its users may have changed what such a read expects. Only a secret, which is never stored, is read again.
        has_secret = any(each.secret for each in task.check.capture.values())
        return super()._keeps_its_verdict(task) or (bool(self.journal.attempt.users) and not has_secret)

    async def _is_ready(self) -> bool:
        self.is_unneeded = self.job.mutates and not await self._is_needed()
        if self.is_unneeded:
            for task in self.job.tasks:
                self.state.keep(plain_row(task, Status.SKIP, _NOT_NEEDED))
            return False
        return await super()._is_ready()

    async def _is_needed(self) -> bool:
        """Return whether a scenario that uses it could run, so that nothing is written in vain."""
        for job in StepFixtures.of(self.state.step).jobs:
            if any(fixture.key == self.job.key for fixture in job.uses):
                trial = FixtureUserRunner(job, ScenarioState(self.state.step, self.state.target, JobResult()))
                if await trial.could_run_with(self):
                    return True
        return False

    async def lost_object(self) -> Task | None:
        """Return a write whose object is gone or another's by now. A scenario may rely on one that it never names."""
        may_have_changed = any(user.sent for user in self.journal.attempt.users)
        for task in self.job.tasks:
            write, created = self.journal.write_of(task), CreatedObject.of(self.state, task)
            if not (write and write.open and write.happened and created) or task.expects_refusal:
                continue
            is_in_doubt = may_have_changed or task.key not in self.journal.own_writes
            if is_in_doubt and not await self._is_in_place(created):
                return task
        return None

    async def _is_in_place(self, created: CreatedObject) -> bool:
        captures = self.journal.captures_of(created.task)
        owner = await created.owner_at(captures)
        if owner in (None, Ownership.SOMEONE_ELSES):
            return False
        if owner is Ownership.OURS or created.cleanup.find is None:
            return True
        return created.is_among(captures, (await created.find(captures, 0)).items)

    async def lost_before(self, task: Task) -> Task | None:
        """Return an earlier process's write whose id a scenario's task would use, if that may be another's now."""
        return await self._lost_object(task)

    def cover_for(self, task: Task) -> str:
        """Return the key of its write whose cleanup undoes a scenario's write too, if there is one."""
        tasks = [each for each in reversed(self.job.tasks) if each.forgery is None]
        if task.cleanup is None:
            return next((each.key for each in tasks if self._writes_into(task, each, f"{self.job.id}.")), "")
        name = task.cleanup.covered_by
        for each in tasks:
            if name == f"{self.job.id}/{each.group}" or (name == self.job.id and each.cleanup and each.cleanup.remove):
                return (each.cleanup and self._cover_of(each)) or each.key
        return ""


class FixtureUserRunner(DeclarativeRunner):
    """Runs a scenario on its fixtures. Even one that only reads is journaled, as it cannot run without them."""

    @property
    def _fixtures(self) -> list[FixtureRunner]:
        runners = StepFixtures.of(self.state.step).runners
        return [runners[fixture.key] for fixture in self.job.uses if fixture.key in runners]

    async def could_run_with(self, coming: FixtureRunner) -> bool:
        """Return whether it would start if that fixture were made. Only logins are sent."""
        earlier = self.journal.earlier
        starts_again = self.state.step.restart and earlier and not (earlier.open_writes or earlier.doubts)
        has_ended = earlier and self.is_bound_by(earlier) and not starts_again
        if has_ended or self._must_wait or not all(each.is_held for each in self._fixtures if each is not coming):
            return False
        try:
            return await super()._is_ready()
        finally:
            await self.state.resources.close()

    def can_continue(self) -> bool:
        are_the_same = not any(each.cleanup_begun or each.interrupted for each in self.journal.attempt.fixtures)
        return are_the_same and self._why_it_cannot_start() is None and super().can_continue()

    async def go_forward(self) -> None:
        for fixture in self._fixtures:
            self.state.captures = fixture.values | self.state.captures
            captures = (each for task in fixture.job.tasks for each in task.check.capture.items())
            self.state.secret_names |= {name for name, capture in captures if capture.secret}
        try:
            await super().go_forward()
        except WriteInDoubt:
            self._keep_fixtures()
            raise

    async def _is_ready(self) -> bool:
        if self._must_wait:  # It runs after the answer, so that the scenarios on a fixture keep their order.
            self._keep_fixtures()
            return self._block(_WAITS)
        obstacle = self._why_it_cannot_start()
        # A fixture that was not made for want of a scenario leaves it to the scenario to say what is wrong.
        if all(each.is_held or each.is_unneeded for each in self._fixtures) and not await super()._is_ready():
            return False
        obstacle = obstacle or await self._lost_fixture()
        for fixture in self._fixtures:
            if (attempt := fixture.journal.earlier) and attempt.sent:
                self.journal.note(EventKind.USES, subject=fixture.job.key)
        return self._block(obstacle) if obstacle else True

    def _block(self, reason: Reason) -> bool:
        self.state.keep(plain_row(self.job.tasks[0], Status.BLOCKED, reason))
        return False

    @property
    def _must_wait(self) -> bool:
        attempts = filter(None, (each.journal.earlier for each in self._fixtures))
        return any(each.is_kept for each in self._fixtures) or any(each.waits_for_an_answer for each in attempts)

    def _keep_fixtures(self) -> None:
        for fixture in self._fixtures:
            fixture.is_kept = fixture.is_held

    def _why_it_cannot_start(self) -> Reason | None:
        runners = StepFixtures.of(self.state.step).runners
        if absent := next((fixture for fixture in self.job.uses if fixture.key not in runners), None):
            return Reason(ReasonCode.PRECONDITION_FAILED, _NOT_MADE, fixture=absent.id)
        tried_first = sorted(self._fixtures, key=lambda each: each.is_unneeded)
        return next(filter(None, (each.why_it_is_missing() for each in tried_first)), None)

    async def _lost_fixture(self) -> Reason | None:
        try:
            for fixture in self._fixtures:
                if lost := await fixture.lost_object():
                    return Reason(ReasonCode.OWNERSHIP_UNKNOWN, _LOST, id=lost.id)
        except CHECK_ERRORS as error:
            return reason_of(error).within("its fixture could not be confirmed: {cause}")
        return None

    async def _lost_object(self, task: Task) -> Task | None:
        for fixture in self._fixtures if self._done_earlier else ():  # A new attempt has looked before its first step.
            if lost := await fixture.lost_before(task):
                return lost
        return await super()._lost_object(task)

    def _cover_of(self, task: Task) -> str:
        return super()._cover_of(task) or next(filter(None, (each.cover_for(task) for each in self._fixtures)), "")
