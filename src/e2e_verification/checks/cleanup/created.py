"""The object that one write made: searching for it, and reading it back."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from e2e_verification.checks.action import ActionContext, ActionResult
from e2e_verification.checks.cleanup.listing import read_listing
from e2e_verification.checks.cleanup.marks import last_name, marks_of
from e2e_verification.checks.cleanup.ownership import Marks, Ownership
from e2e_verification.checks.controls import unproven
from e2e_verification.checks.dispatch import poll_until
from e2e_verification.checks.scenario_state import Captures, ScenarioState
from e2e_verification.checks.tasks import Task
from e2e_verification.documents.models.actions import Action, Until
from e2e_verification.documents.models.checks import Cleanup
from e2e_verification.documents.values import Json, as_text, dump_json, fill, render
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.permit import Permit
from e2e_verification.evidence.records import Control
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Verdict
from e2e_verification.expect.jsonpath import select
from e2e_verification.expect.observation import Observation, misses
from e2e_verification.expect.values import same

ONCE = Until.model_construct(timeout_seconds=0)
USUAL = Until.model_construct()
_HAS_MISSED = unproven(
    "`find` has missed a write that succeeded, so it proves no absence", "correct its request or `match`"
)


@dataclass(frozen=True)
class SearchResult:
    """The objects that `find` saw, each as its captures."""

    items: list[Captures]
    gap: Verdict | None  # Why it may have missed one that is there now.
    settled: bool = False  # It looked for as long as a write can take to show.

    @property
    def conclusive(self) -> bool:
        """For no items: whether that proves that there are none."""
        return self.settled and self.gap is None


@dataclass(frozen=True)
class CreatedObject:
    """What a write made, as its `cleanup` describes it."""

    state: ScenarioState
    task: Task
    cleanup: Cleanup
    remove: Action
    verify: Action

    @classmethod
    def of(cls, state: ScenarioState, task: Task) -> "CreatedObject | None":
        """Return the object of a task whose cleanup has `remove` and `verify`."""
        cleanup = task.cleanup
        if cleanup and cleanup.remove and cleanup.verify:
            return cls(state, task, cleanup, cleanup.remove, cleanup.verify)
        return None

    @property
    def identity(self) -> set[str]:
        """The captures that say which object is meant: only the write's answer, or `find`, can give them."""
        return self.task.check.captured

    def lacks(self, captures: Captures, *actions: Action | None) -> bool:
        """Return whether any of these actions needs an id that the captures lack."""
        return any(action.names() & (self.identity - set(captures)) for action in actions if action)

    @property
    def ids(self) -> set[str]:
        """The captures by which `remove` names the object."""
        return self.identity & self.remove.names()

    @property
    def must_show_the_marker(self) -> bool:
        """Whether an object at its ids that `verify` shows without the marker is another one."""
        part = self.task.check.part_of
        return bool(part and part.shows_the_marker and self.ids)

    def is_among(self, captures: Captures, found: Iterable[Captures]) -> bool:
        """Return whether `find` names these ids. They are compared as text, since one may come from a header."""
        return any(all(as_text(each.get(name)) == as_text(captures.get(name)) for name in self.ids) for each in found)

    def control(self, action: Action) -> Control:
        """Return a read of the cleanup as a control."""
        return Control(request=fill(action.subject, self.task.bindings), role=self.task.role_of(action))

    def marks(self, captures: Captures) -> Marks:
        """Return how this object is told from others: by what the scenario wrote where the marker went."""
        return marks_of(self.state, self.task, captures, self.ids)

    def action_context(self, action: Action, captures: Captures, permit: Permit | None = None) -> ActionContext:
        """Return the context for one action of the cleanup."""
        return self.state.action_context(self.task, action, captures, permit)

    async def read_back(
        self, captures: Captures, *, wait_for_clean: bool | None = None, until: Until | None = None
    ) -> ActionResult:
        """Ask `verify`, of a session known to be alive. It holds when the target is clean."""
        until = until or (ONCE if wait_for_clean is None else self.verify.until or USUAL)
        if not wait_for_clean:
            until = until.model_copy(update={"stable_seconds": 0})

        def wanted(result: ActionResult) -> bool:
            return not _says_nothing(result) and wait_for_clean in (None, result.holds)

        return await _answered(self.verify, self.action_context(self.verify, captures), until, wanted, "verify")

    async def owner_at(self, captures: Captures) -> Ownership | None:
        """Return whose object `verify` shows at these ids; None if it shows none."""
        seen = await self.read_back(captures)
        return None if seen.holds else self.marks(captures).owner_of(seen.seen)

    async def tell_apart(self, given: Captures, found: list[Captures]) -> list[Captures]:
        """Return which is ours where the write's capture and `find` name different objects; none if that is unclear.

        Either capture may be the mistaken one, so `verify` must show the marker, or rule all others out.
        """
        owners = [(each, await self.owner_at(each)) for each in (given, *found)]
        for wanted in (Ownership.OURS, Ownership.MENTIONS_MARKER, Ownership.UNKNOWN):
            if fitting := [each for each, owner in owners if owner is wanted]:
                return fitting if wanted is Ownership.OURS or given not in fitting or len(fitting) == 1 else []
        return []

    async def is_owned(self, captures: Captures) -> bool:
        """Return whether `owned` holds, or there is none."""
        owned = self.cleanup.owned
        if owned is None:
            return True
        context = self.action_context(owned, captures)
        return (await _answered(owned, context, owned.until or ONCE, lambda each: each.holds, "owned")).holds

    async def find(self, captures: Captures, deadline: float | None) -> SearchResult:
        """Look until it shows, or until `settle_seconds` after `deadline`. Without a deadline, look once."""
        find = self.cleanup.find
        assert find is not None
        settled_at = None if find.settle_seconds is None or deadline is None else deadline + float(find.settle_seconds)
        at_least = float(find.until.timeout_seconds) if find.until and deadline is not None else 0
        give_up_at, pause = max(settled_at or 0, time.time() + at_least), 0.1
        while True:
            asked_at = time.time()
            listing = await read_listing(find, self.action_context(find, captures))
            found = [self.identify(item, captures) for item in self.matching(listing.items, captures)]
            if found or asked_at >= give_up_at:
                gap = listing.gap or (_HAS_MISSED if self.state.step.journal.history.has_missed(find.subject) else None)
                unique = [each for index, each in enumerate(found) if each not in found[:index]]
                return SearchResult(unique, gap, settled=settled_at is not None)
            await asyncio.sleep(min(pause, max(0, give_up_at - time.time())))
            pause = min(pause * 2, 2)

    def matching(self, items: Iterable[Json], captures: Captures) -> Iterator[Json]:
        """Yield the items that have each value of `match`, or a marked one that a later step wrote in its place."""
        find, marks = self.cleanup.find, self.marks(captures)
        assert find is not None
        scope = self.action_context(find, captures).scope
        accepted = {path: [render(value, scope)] for path, value in find.match.items()}
        for path, values in accepted.items():
            values += [each for each in marks.values.get(last_name(path), ()) if marks.marker in as_text(each)]
        for item in items:
            shown = ((select(path, item, scope).values, values) for path, values in accepted.items())
            if all(any(same(one, other) for one in own for other in values) for own, values in shown):
                yield item

    def identify(self, item: Json, captures: Captures) -> Captures:
        """Return the captures with those of an item that `find` matched."""
        find = self.cleanup.find
        assert find is not None
        found, failed = self.state.extract_captures(
            find.capture, Observation(dump_json(item)), self.action_context(find, captures)
        )
        if failed:
            raise Blocked(f"`find` found the item, but not {failed[0].expected}")
        return {**captures, **found}


def describe_misses(result: ActionResult) -> str:
    """Return the comparisons that do not hold, in words."""
    return "; ".join(f"expected {each.expected}, got {each.observed}" for each in result.comparisons if not each.holds)


def _says_nothing(result: ActionResult) -> bool:
    missed = misses(result.comparisons)
    undecodable = all(each.unproven for each in missed)
    return bool(result.blocked) or (bool(missed) and (undecodable or result.is_error))


async def _answered(
    action: Action, context: ActionContext, until: Until, wanted: Callable[[ActionResult], bool], name: str
) -> ActionResult:
    result = await poll_until(action, context, until, wanted, doubted=lambda each: each.refused or wanted(each))
    if _says_nothing(result):
        code = ReasonCode.SERVER_ERROR if result.is_error else ReasonCode.BAD_ANSWER
        cause = result.blocked or Reason(code, "{misses}", misses=describe_misses(result))
        raise Blocked(cause.within("`{name}` cannot tell: {cause}", name=name))
    return result
