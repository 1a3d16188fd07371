"""Test data of runs whose directory is lost: found by a well-formed marker of some age, and by nothing else."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from e2e_verification.checks.cleanup.created import CreatedObject, is_match, pages_of
from e2e_verification.checks.cleanup.teardown import clean_up
from e2e_verification.checks.context import StepContext
from e2e_verification.checks.job import JobResult
from e2e_verification.checks.marker import MARKER_PATTERN, MARKER_PREFIX, made_at
from e2e_verification.checks.results import CHECK_ERRORS
from e2e_verification.checks.scenario.job import ScenarioJob
from e2e_verification.checks.scenario_journal import ScenarioJournal
from e2e_verification.checks.scenario_state import Captures, ScenarioState
from e2e_verification.documents.values import dump_json
from e2e_verification.drivers.errors import Blocked
from e2e_verification.evidence.journal.events import Effect, EventKind
from e2e_verification.evidence.records import Residue
from e2e_verification.evidence.verdicts import Status


@dataclass
class Sweep:
    older_than_seconds: float
    removed: list[Residue] = field(default_factory=list)
    left: list[Residue] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    async def of(self, job: ScenarioJob, context: StepContext) -> None:
        """Remove the scenario's leftovers where the step is approved; else only list them."""
        story = ScenarioState(context, job.target, JobResult())
        fixtures = [each for task in job.steps if task.forgery is None and (each := CreatedObject.of(story, task))]
        self.notes += [
            f"{each.task.id} has no `find`, so it cannot be swept" for each in fixtures if not each.cleanup.find
        ]
        fixtures = [each for each in fixtures if each.cleanup.find]
        try:
            known: Captures = {}
            markers: list[str] = []
            with self._noting_trouble(job, context):
                known = await _leading_captures(job, story) if fixtures else {}
                markers = await self._markers(fixtures, known)
            for marker in markers:
                if not context.interrupted.is_set():
                    with self._noting_trouble(job, context, marker):
                        await self._sweep_marker(ScenarioJournal(story, f"{job.key}/{marker}"), marker, fixtures, known)
        finally:
            await story.resources.close()

    @contextmanager
    def _noting_trouble(self, job: ScenarioJob, context: StepContext, marker: str = "") -> Iterator[None]:
        try:
            yield
        except CHECK_ERRORS as trouble:
            why = f"its leftovers could not be looked for: {trouble}"
            self.left.append(
                Residue(step=context.step_id, check=job.id, marker=marker, status=Status.BLOCKED, reason=why)
            )

    async def _markers(self, fixtures: list[CreatedObject], known: Captures) -> list[str]:
        markers: set[str] = set()
        for fixture in fixtures:
            find = fixture.cleanup.find
            if find is None or _lacks_a_parent(fixture, fixtures, {}):  # A child: it is looked for under each parent.
                continue
            fixture.story.marker = MARKER_PREFIX
            acting = fixture.acting(find, known)
            async for items, _ in pages_of(find, acting):
                for item in items:
                    old = filter(self._is_stale, re.findall(MARKER_PATTERN, dump_json(item)))
                    markers.update(
                        each for each in old if is_match(find, item, acting.scope.with_values({"marker": each}))
                    )
        return sorted(markers, reverse=True)

    def _is_stale(self, marker: str) -> bool:
        at = made_at(marker)
        return at is not None and at <= time.time() - self.older_than_seconds

    async def _sweep_marker(
        self, diary: ScenarioJournal, marker: str, fixtures: list[CreatedObject], known: Captures
    ) -> None:
        diary.begin(marker)
        captures = dict(known)
        for fixture in fixtures:
            if _lacks_a_parent(fixture, fixtures, captures):
                continue
            for found in (await fixture.find(captures, deadline=0)).items:
                captures = found
                # What cleanup only closes is found for ever.
                if not (await fixture.look(found)).holds:
                    _adopt(diary, fixture, found)
                    break
        for fixture in reversed(fixtures):
            if write := diary.write_of(fixture.task):
                if fixture.task.risks <= diary.story.context.granted:
                    await clean_up(diary, fixture.task, write)
                (self.left if write.open else self.removed).append(write.residue(marker))


def _lacks_a_parent(fixture: CreatedObject, fixtures: list[CreatedObject], captures: Captures) -> bool:
    """Whether its `find` needs the id of an object that has not been found."""
    missing = {name for each in fixtures for name in each.identity} - set(captures)
    return fixture.cleanup.find is not None and bool(fixture.cleanup.find.names() & missing)


async def _leading_captures(job: ScenarioJob, story: ScenarioState) -> Captures:
    """A `find` may need what the reads before the first write capture, such as a project's id."""
    needed = {name for task in job.steps if task.cleanup for name in task.cleanup.names()}
    for task in job.tasks:
        if task.risk.mutates:
            break
        if needed & set(task.check.capture) and not (row := await story.read(task)).status.stands:
            raise Blocked(f"{task.id}: {row.reason}")
    return dict(story.captures)


def _adopt(diary: ScenarioJournal, fixture: CreatedObject, captures: Captures) -> None:
    task = fixture.task
    intent = diary.event(EventKind.INTENT, task)
    intent.subject, intent.risk, intent.leaves = task.check.subject, task.risk, True
    diary.story.context.ledger.append(intent)
    diary.outcome(task, Effect.ADOPTED)
    diary.remember(task, captures)
