"""Removes test data of runs whose directory is lost. Only a well-formed marker of some age identifies it."""

import re
import time
from collections import ChainMap
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import product, takewhile

from e2e_verification.checks.cleanup.created import CreatedObject
from e2e_verification.checks.cleanup.listing import read_listing
from e2e_verification.checks.cleanup.teardown import clean_up
from e2e_verification.checks.context import StepContext
from e2e_verification.checks.controls import unproven
from e2e_verification.checks.job import Job, JobResult
from e2e_verification.checks.reads import run_read
from e2e_verification.checks.scenario_journal import ScenarioJournal
from e2e_verification.checks.scenario_state import Captures, ScenarioState
from e2e_verification.checks.tasks import Task
from e2e_verification.documents.marker import MARKER_PATTERN, MARKER_PREFIX, made_at
from e2e_verification.documents.models.checks import Find
from e2e_verification.documents.values import Json, dump_json
from e2e_verification.drivers.errors import CHECK_ERRORS, Blocked
from e2e_verification.evidence.journal.events import Effect, EventKind
from e2e_verification.evidence.records import Residue
from e2e_verification.evidence.verdicts import Status

_NOTHING_BY_PREFIX = unproven(
    "`find` lists nothing for the start of a marker, as a search for whole values would not either",
    "look on the target, or give it a request that lists every object",
)


@dataclass
class Sweep:
    """Finds and removes the old test data of scenarios, and lists what became of it."""

    older_than_seconds: float
    removed: list[Residue] = field(default_factory=list)
    left: list[Residue] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # Why something may be left that was not found.
    younger: set[str] = field(default_factory=set)  # The markers that are too young to touch.

    async def sweep(self, job: Job, state: ScenarioState) -> None:
        """Remove the scenario's leftovers where the step is approved; else only list them."""
        context = state.step
        writes, objects = _writes_of(job), _objects_of(job, state)
        of_fixtures = [each for fixture in job.uses for each in _objects_of(fixture, _beside(state))]
        searchable = {name for each in (*objects, *of_fixtures) if each.cleanup.find for name in each.ids}
        self.doubts += [f"{task.id} is never cleaned up" for task in writes if task.cleanup and task.cleanup.none]
        self.doubts += [
            f"{each.task.id} has no `find`, so it cannot be swept"
            for each in objects
            # What lies under the address of an object goes with that.
            if not each.cleanup.find and searchable.isdisjoint(each.remove.names() - each.identity)
        ]
        objects = [each for each in objects if each.cleanup.find]
        try:
            places: list[Captures] = []
            with self._noting_errors(job, context):
                places = await self._values_of_fixtures(job, state) if objects else []
            for values in places:
                state.captures = dict(values)
                await self._sweep_objects(job, state, objects)
        finally:
            await state.resources.close()

    async def _sweep_objects(self, job: Job, state: ScenarioState, objects: list[CreatedObject]) -> None:
        context = state.step
        known: Captures = {}
        markers: list[str] = []
        with self._noting_errors(job, context):
            known = await _leading_captures(job, state, _names_in_cleanups(job))
            markers = await self._markers(objects, known)
        for marker in markers:
            if not context.interrupted.is_set():
                with self._noting_errors(job, context, marker):
                    await self._sweep_marker(ScenarioJournal(state, f"{job.key}/{marker}"), marker, objects, known)

    async def _values_of_fixtures(self, job: Job, state: ScenarioState) -> list[Captures]:
        """Return the values of each combination of old fixtures within which the job's objects may lie."""
        needed = _names_in_cleanups(job)
        needed = needed.union(*(task.names() for task in _leading_reads(job, needed)))
        choices = [await self._values_of(fixture, _beside(state), needed) for fixture in job.uses]
        return [dict(ChainMap(*combination)) for combination in product(*choices)]

    async def _values_of(self, fixture: Job, state: ScenarioState, needed: set[str]) -> list[Captures]:
        objects = [each for each in _objects_of(fixture, state) if each.cleanup.find]
        is_within = any(each.identity & needed for each in objects) or any(
            name.startswith(f"{fixture.id}.") for name in needed
        )
        try:
            known = await _leading_captures(fixture, state, needed | _names_in_cleanups(fixture))
            if not is_within:
                return [known]
            choices = []
            for marker in await self._markers(objects, known):
                state.marker = marker
                found = [captures async for _, captures in self._still_there(objects, known)]
                choices += [{**captures, f"{fixture.id}.marker": marker} for captures in found[-1:]]
            return choices
        finally:
            await state.resources.close()

    @contextmanager
    def _noting_errors(self, job: Job, context: StepContext, marker: str = "") -> Iterator[None]:
        try:
            yield
        except CHECK_ERRORS as error:
            why = f"its leftovers could not be looked for: {error}"
            self.left.append(
                Residue(step=context.step_id, check=job.id, marker=marker, status=Status.BLOCKED, reason=why)
            )

    async def _markers(self, objects: list[CreatedObject], known: Captures) -> list[str]:
        markers: set[str] = set()
        for created in objects:
            find = created.cleanup.find
            if find is None or _lacks_a_parent(created, objects, {}):  # A child: it is looked for under each parent.
                continue
            for item in await self._candidates(created, find, known):
                in_item = set(filter(made_at, re.findall(MARKER_PATTERN, dump_json(item))))
                for marker in in_item:
                    created.state.markers_beside.setdefault(marker, set()).update(in_item)
                    created.state.marker = marker
                    if any(True for _ in created.matching([item], known)):
                        (markers if self._is_stale(marker) else self.younger).add(marker)
        return sorted(markers, reverse=True)

    async def _candidates(self, created: CreatedObject, find: Find, known: Captures) -> list[Json]:
        """Return the items that `find` lists for any marker, and note if there may be more."""
        created.state.marker = MARKER_PREFIX
        listing = await read_listing(find, created.action_context(find, known))
        if not listing.items and "marker" in find.model_copy(update={"match": {}}).names():
            # A search for whole words or values sees nothing by a part of one. The whole list would show them.
            created.state.marker = ""
            with suppress(*CHECK_ERRORS):
                listing = await read_listing(find, created.action_context(find, known))
            if not listing.items:
                listing.gap = _NOTHING_BY_PREFIX
        if listing.gap:
            self.doubts.append(f"{created.task.id}: {listing.gap.reason}")
        return listing.items

    def _is_stale(self, marker: str) -> bool:
        at = made_at(marker)
        return at is not None and at <= time.time() - self.older_than_seconds

    async def _sweep_marker(
        self, journal: ScenarioJournal, marker: str, objects: list[CreatedObject], known: Captures
    ) -> None:
        journal.begin(marker)
        async for created, found in self._still_there(objects, known):
            _adopt(journal, created, found)
        for created in reversed(objects):
            if write := journal.write_of(created.task):
                if created.task.risks <= journal.state.step.granted:
                    await clean_up(journal, created.task, write)
                (self.left if write.open else self.removed).append(write.residue(marker))

    async def _still_there(
        self, objects: list[CreatedObject], known: Captures
    ) -> AsyncIterator[tuple[CreatedObject, Captures]]:
        """Yield each object that is there under the marker of its state, with the captures up to it."""
        captures = dict(known)
        for created in objects:
            if _lacks_a_parent(created, objects, captures):
                continue
            search = await created.find(captures, deadline=0)
            if search.gap and not search.items:
                self.doubts.append(f"{created.task.id}: {search.gap.reason}")
            for found in search.items:
                captures = found
                # What cleanup only closes is found for ever.
                if not (await created.read_back(found)).holds:
                    yield created, found
                    break


def in_sweep_order(jobs: Sequence[Job]) -> list[Job]:
    """Return the jobs with their fixtures last and newest first, since the others' objects may lie within those."""
    return [*(job for job in jobs if not job.used_by), *(job for job in reversed(jobs) if job.used_by)]


def _beside(state: ScenarioState) -> ScenarioState:
    return ScenarioState(state.step, state.target, JobResult())


def _writes_of(job: Job) -> list[Task]:
    return list({task.id: task for task in job.tasks if task.forgery is None}.values())  # Of a row, its last cell.


def _objects_of(job: Job, state: ScenarioState) -> list[CreatedObject]:
    """Give the state to a job, and return what the job's writes make."""
    state.tasks, state.users = job.tasks, job.used_by
    return [each for task in _writes_of(job) if (each := CreatedObject.of(state, task))]


def _names_in_cleanups(job: Job) -> set[str]:
    return {name for task in job.tasks if task.cleanup for name in task.cleanup.names()}


def _leading_reads(job: Job, needed: set[str]) -> list[Task]:
    reads = takewhile(lambda task: not task.risk.mutates, job.tasks)
    return [task for task in reads if needed & set(task.check.capture)]


def _lacks_a_parent(created: CreatedObject, objects: list[CreatedObject], captures: Captures) -> bool:
    """Return whether its `find` needs the id of an object that has not been found."""
    missing = {name for each in objects for name in each.identity} - set(captures)
    return created.cleanup.find is not None and bool(created.cleanup.find.names() & missing)


async def _leading_captures(job: Job, state: ScenarioState, needed: set[str]) -> Captures:
    """Return what the reads before the first write capture for a `find`, such as a project's id."""
    for task in _leading_reads(job, needed):
        if not (row := (await run_read(state, task)).row).status.stands:
            raise Blocked(f"{task.id}: {row.reason}")
    return dict(state.captures)


def _adopt(journal: ScenarioJournal, created: CreatedObject, captures: Captures) -> None:
    task = created.task
    journal.note(EventKind.INTENT, task, subject=task.check.subject, risk=task.risk, leaves=True)
    journal.outcome(task, Effect.ADOPTED)
    journal.save_captures(task, captures)
