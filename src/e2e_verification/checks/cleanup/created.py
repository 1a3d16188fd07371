"""`find`: the items of a listing that are ours, whatever the server made of the filter."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from enum import Enum, auto
from urllib.parse import urljoin

import httpx

from e2e_verification.checks.action import ActionContext, ActionResult
from e2e_verification.checks.dispatch import execute_with_live_session, poll_until
from e2e_verification.checks.scenario_state import Captures, ScenarioState
from e2e_verification.checks.tasks import Task
from e2e_verification.documents.models.actions import Action, Until
from e2e_verification.documents.models.checks import Cleanup, Find
from e2e_verification.documents.values import Json, Lookup, dump_json, literal, names_in, render
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.guard import Permit
from e2e_verification.expect.jsonpath import select
from e2e_verification.expect.observation import Observation
from e2e_verification.expect.values import same

_MOST_PAGES = 1000
_ALL_OF = re.compile(r"(?:\[\*\]|\.\*)$")
ONCE = Until.model_construct(timeout_seconds=0)
_USUAL = Until.model_construct()


async def pages_of(find: Find, acting: ActionContext) -> AsyncIterator[tuple[list[Json], bool]]:
    """Each page's items, and whether its session was shown to be alive. Raises Blocked rather than give a part."""
    page = find
    visited: set[str] = set()
    while len(visited) < _MOST_PAGES:
        performed = await execute_with_live_session(page, acting, lambda _: True)
        document = _document(performed)
        yield _items(find, document, acting.scope), not performed.review
        following = _next_url(find, performed, document, acting.scope)
        if following is None:
            return
        if following in visited:
            break
        visited.add(following)
        page = find.model_copy(update={"path": literal(following), "query": {}})
    raise Blocked("`find` does not come to a last page")


def is_match(find: Find, item: Json, lookup: Lookup) -> bool:
    return all(
        any(same(value, render(wanted, lookup)) for value in select(path, item, lookup).values)
        for path, wanted in find.match.items()
    )


def _document(performed: ActionResult) -> Json:
    if not performed.holds:
        miss = next((each.observed for each in performed.comparisons if not each.holds), "")
        raise Blocked(f"`find` did not get its list: {performed.blocked or miss}")
    try:
        return performed.seen.json
    except ValueError:
        raise Blocked("`find` did not get JSON") from None


def _items(find: Find, document: Json, lookup: Lookup) -> list[Json]:
    """A mistyped path would find nothing, and nothing found may lead to a second write: so it is an error."""
    selection = select(find.items, document, lookup)
    first = selection.values[0] if selection.singular and selection.values else None
    items = first if isinstance(first, list) else selection.values
    if (
        not selection.values
        and not select(_ALL_OF.sub("", find.items), document, lookup).values
        and "?" not in find.items
    ):
        raise Blocked(f"`find`: the answer has nothing at items: {find.items}")
    for path in find.match:
        may_be_empty = "*" in path or "?" in path
        if items and not may_be_empty and not any(select(path, item, lookup).values for item in items):
            raise Blocked(f"`find`: no item has {path}")
    return items


def _next_url(find: Find, performed: ActionResult, document: Json, lookup: Lookup) -> str | None:
    if find.next:
        link = next(iter(select(find.next, document, lookup).values), None)
    else:
        links = httpx.Response(200, headers={"link": performed.seen.headers.get("link", "")}).links
        link = links.get("next", {}).get("url")
    if link and not isinstance(link, str):
        raise Blocked(f"`find`: next: {find.next} must give the URL of the next page")
    return urljoin(performed.url, link) if link and isinstance(link, str) else None


class Ownership(Enum):
    OURS = auto()
    ANOTHERS = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class SearchResult:
    items: list[Captures]
    conclusive: bool  # For no items: whether that proves that there are none.


@dataclass(frozen=True)
class CreatedObject:
    story: ScenarioState
    task: Task
    cleanup: Cleanup
    remove: Action
    verify: Action

    @classmethod
    def of(cls, story: ScenarioState, task: Task) -> "CreatedObject | None":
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

    def acting(self, action: Action, captures: Captures, permit: Permit | None = None) -> ActionContext:
        return self.story.acting(self.task, action, captures, permit)

    async def look(
        self, captures: Captures, *, wait_for_clean: bool | None = None, until: Until | None = None
    ) -> ActionResult:
        """Ask `verify`, of a session known to be alive. It holds when the target is clean."""
        until = until or (ONCE if wait_for_clean is None else self.verify.until or _USUAL)
        if not wait_for_clean:
            until = until.model_copy(update={"stable_seconds": 0})

        def wanted(performed: ActionResult) -> bool:
            return not _says_nothing(performed) and wait_for_clean in (None, performed.holds)

        return await _answered(self.verify, self.acting(self.verify, captures), until, wanted, "verify")

    def whose(self, seen: ActionResult, captures: Captures) -> Ownership:
        """By the fields that hold the marker. A record that merely quotes the marker is not ours."""
        try:
            document = seen.seen.json
        except ValueError:
            return Ownership.UNKNOWN
        scope = self.acting(self.cleanup.find or self.task.check, captures).scope
        verdicts = [
            any(same(value, render(wanted, scope)) for value in values)
            for path, wanted in self._marked_fields().items()
            if (values := select(path, document, scope).values)
        ]
        return Ownership.UNKNOWN if not verdicts else Ownership.OURS if any(verdicts) else Ownership.ANOTHERS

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
        return not seen.holds and self.whose(seen, captures) is Ownership.ANOTHERS

    async def is_owned(self, captures: Captures) -> bool:
        owned = self.cleanup.owned
        if owned is None:
            return True
        acting = self.acting(owned, captures)
        return (await _answered(owned, acting, owned.until or ONCE, lambda each: each.holds, "owned")).holds

    async def find(self, captures: Captures, deadline: float) -> SearchResult:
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
                return SearchResult(items, conclusive=alive and settled_at is not None)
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


def describe_misses(performed: ActionResult) -> str:
    return "; ".join(
        f"expected {each.expected}, got {each.observed}" for each in performed.comparisons if not each.holds
    )


def _says_nothing(performed: ActionResult) -> bool:
    return bool(performed.blocked) or (not performed.holds and (performed.seen.status or 0) >= 500)


async def _answered(
    action: Action, acting: ActionContext, until: Until, wanted: Callable[[ActionResult], bool], name: str
) -> ActionResult:
    performed = await poll_until(action, acting, until, wanted, doubted=lambda each: each.refused or wanted(each))
    if _says_nothing(performed):
        raise Blocked(f"`{name}` cannot tell: {performed.blocked or f'it gets status {performed.seen.status}'}")
    return performed
