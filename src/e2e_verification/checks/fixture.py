"""What one write made: finding it again, and seeing whether it is there."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from e2e_verification.checks.acting import Acting, Performed
from e2e_verification.checks.finding import is_match, pages_of
from e2e_verification.checks.perform import poll
from e2e_verification.checks.story import Captures, Story
from e2e_verification.checks.tasks import Task
from e2e_verification.documents.actions import Action, Until
from e2e_verification.documents.checks import Cleanup, Find
from e2e_verification.documents.substitution import names_in, render
from e2e_verification.documents.values import Json, dump_json
from e2e_verification.expect.jsonpath import select
from e2e_verification.expect.matching import same
from e2e_verification.expect.observation import Observation
from e2e_verification.target.errors import Blocked
from e2e_verification.target.guard import Permit

ONCE = Until.model_construct(timeout_seconds=0)
_USUAL = Until.model_construct()


class Whose(Enum):
    OURS = auto()
    ANOTHERS = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Found:
    items: list[Captures]
    conclusive: bool  # For no items: whether that proves that there are none.


@dataclass(frozen=True)
class Fixture:
    story: Story
    task: Task
    cleanup: Cleanup
    remove: Action
    verify: Action

    @classmethod
    def of(cls, story: Story, task: Task) -> "Fixture | None":
        cleanup = task.cleanup
        if cleanup and cleanup.remove and cleanup.verify:
            return cls(story, task, cleanup, cleanup.remove, cleanup.verify)
        return None

    @property
    def identity(self) -> set[str]:
        """The captures that say which object is meant: only the write's answer, or `find`, can give them."""
        return {*self.task.check.capture, *(self.cleanup.find.capture if self.cleanup.find else ())}

    def lacks(self, captures: Captures, *actions: Action | None) -> bool:
        return any(action.names() & (self.identity - set(captures)) for action in actions if action)

    def acting(self, action: Action, captures: Captures, permit: Permit | None = None) -> Acting:
        return self.story.acting(self.task, action, captures, permit)

    async def look(
        self, captures: Captures, *, wait_for_clean: bool | None = None, until: Until | None = None
    ) -> Performed:
        """Ask `verify`, of a session known to be alive. It holds when the target is clean."""
        until = until or (ONCE if wait_for_clean is None else self.verify.until or _USUAL)
        if not wait_for_clean:
            until = until.model_copy(update={"stable_seconds": 0})

        def wanted(performed: Performed) -> bool:
            return not _says_nothing(performed) and wait_for_clean in (None, performed.holds)

        return await _answered(self.verify, self.acting(self.verify, captures), until, wanted, "verify")

    def whose(self, seen: Performed, captures: Captures) -> Whose:
        """By the fields that hold the marker. A record that merely quotes the marker is not ours."""
        try:
            document = seen.seen.json
        except ValueError:
            return Whose.UNKNOWN
        scope = self.acting(self.cleanup.find or self.task.check, captures).scope
        verdicts = [
            any(same(value, render(wanted, scope)) for value in values)
            for path, wanted in self._marked_fields().items()
            if (values := select(path, document, scope).values)
        ]
        return Whose.UNKNOWN if not verdicts else Whose.OURS if any(verdicts) else Whose.ANOTHERS

    def _marked_fields(self) -> dict[str, Json]:
        """Paths at any depth, since an answer may wrap the object, and the values that were written there."""
        check, fields = self.task.check, dict[str, Json]()
        if self.cleanup.find:
            fields = {f"$..{path[1:].lstrip('.') or '*'}": value for path, value in self.cleanup.find.match.items()}
        elif isinstance(sent := check.form or check.body, dict):
            fields = {f"$..[{dump_json(name)}]": value for name, value in sent.items()}
        return {path: value for path, value in fields.items() if "marker" in names_in(value)}

    async def is_a_strangers(self, captures: Captures) -> bool:
        """Whether `verify` shows that the id in these captures is another object's."""
        if not self.verify.names() & self.identity or self.lacks(captures, self.verify):
            return False
        seen = await self.look(captures)
        return not seen.holds and self.whose(seen, captures) is Whose.ANOTHERS

    async def is_owned(self, captures: Captures) -> bool:
        owned = self.cleanup.owned
        if owned is None:
            return True
        acting = self.acting(owned, captures)
        return (await _answered(owned, acting, owned.until or ONCE, lambda each: each.holds, "owned")).holds

    async def find(self, captures: Captures, deadline: float) -> Found:
        """Look until it shows, or until `settle_seconds` after `deadline`, when it is sure to have."""
        find = self.cleanup.find
        assert find is not None
        settled_at = None if find.settle_seconds is None else deadline + float(find.settle_seconds)
        give_up_at = max(settled_at or 0, time.time() + float((find.until or ONCE).timeout_seconds))
        pause = 0.1
        while True:
            asked_at = time.time()
            items, alive = await self._find_once(find, captures)
            if items or asked_at >= give_up_at:
                return Found(items, conclusive=alive and settled_at is not None)
            await asyncio.sleep(min(pause, max(0, give_up_at - time.time())))
            pause = min(pause * 2, 2)

    async def _find_once(self, find: Find, captures: Captures) -> tuple[list[Captures], bool]:
        acting = self.acting(find, captures)
        ours: list[Captures] = []
        alive = True
        async for items, page_alive in pages_of(find, acting):
            alive &= page_alive
            for item in items:
                if is_match(find, item, acting.scope) and (found := self.identify(item, captures)) not in ours:
                    ours.append(found)
        return ours, alive

    def identify(self, item: Json, captures: Captures) -> Captures:
        find = self.cleanup.find
        assert find is not None
        found, misses = self.story.take(find.capture, Observation(dump_json(item)), self.acting(find, captures))
        if misses:
            raise Blocked(f"`find` found the item, but not {misses[0].expected}")
        return {**captures, **found}


def misses_of(performed: Performed) -> str:
    return "; ".join(
        f"expected {each.expected}, got {each.observed}" for each in performed.comparisons if not each.holds
    )


def _says_nothing(performed: Performed) -> bool:
    return bool(performed.blocked) or (not performed.holds and (performed.seen.status or 0) >= 500)


async def _answered(
    action: Action, acting: Acting, until: Until, wanted: Callable[[Performed], bool], name: str
) -> Performed:
    performed = await poll(action, acting, until, wanted, doubted=lambda each: each.refused or wanted(each))
    if _says_nothing(performed):
        raise Blocked(f"`{name}` cannot tell: {performed.blocked or f'it gets status {performed.seen.status}'}")
    return performed
