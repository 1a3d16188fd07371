"""The object that one write made: searching for it, reading it back, and telling whether it is ours."""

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
from e2e_verification.drivers.permit import Permit
from e2e_verification.evidence.verdicts import Reason, ReasonCode
from e2e_verification.expect.jsonpath import select
from e2e_verification.expect.observation import Observation
from e2e_verification.expect.values import same

_MOST_PAGES = 1000
_ALL_OF = re.compile(r"(?:\[\*\]|\.\*)$")
ONCE = Until.model_construct(timeout_seconds=0)
_USUAL = Until.model_construct()


async def pages_of(find: Find, context: ActionContext) -> AsyncIterator[tuple[list[Json], bool]]:
    """Return each page's items, and whether its session was shown to be alive.

    Raises Blocked rather than give a part.
    """
    page = find
    visited: set[str] = set()
    while len(visited) < _MOST_PAGES:
        result = await execute_with_live_session(page, context, lambda _: True)
        document = _document(result)
        yield _items(find, document, context.scope), not result.review
        following = _next_url(find, result, document, context.scope)
        if following is None:
            return
        if following in visited:
            break
        visited.add(following)
        page = find.model_copy(update={"path": literal(following), "query": {}})
    raise Blocked(Reason(ReasonCode.BAD_ANSWER, "{find}does not come to a last page", find="`find` "))


def is_match(find: Find, item: Json, lookup: Lookup) -> bool:
    """Return whether an item of the listing has each value of `match`."""
    return all(
        any(same(value, render(wanted, lookup)) for value in select(path, item, lookup).values)
        for path, wanted in find.match.items()
    )


def _document(result: ActionResult) -> Json:
    if not result.holds:
        miss = next((each.observed for each in result.comparisons if not each.holds), "")
        cause = result.blocked or Reason(ReasonCode.BAD_ANSWER, miss)
        raise Blocked(cause.within("{find}did not get its list: {cause}", find="`find` "))
    try:
        return result.seen.json
    except ValueError:
        raise Blocked(Reason(ReasonCode.BAD_ANSWER, "{find}did not get JSON", find="`find` ")) from None


def _items(find: Find, document: Json, lookup: Lookup) -> list[Json]:
    # A mistyped path would find nothing, and nothing found may lead to a second write: so it is an error.
    selection = select(find.items, document, lookup)
    first = selection.values[0] if selection.singular and selection.values else None
    items = first if isinstance(first, list) else selection.values
    if (
        not selection.values
        and not select(_ALL_OF.sub("", find.items), document, lookup).values
        and "?" not in find.items
    ):
        raise Blocked(Reason(ReasonCode.BAD_ANSWER, f"`find`: the answer has nothing at items: {find.items}"))
    for path in find.match:
        may_be_empty = "*" in path or "?" in path
        if items and not may_be_empty and not any(select(path, item, lookup).values for item in items):
            raise Blocked(Reason(ReasonCode.BAD_ANSWER, f"`find`: no item has {path}"))
    return items


def _next_url(find: Find, result: ActionResult, document: Json, lookup: Lookup) -> str | None:
    if find.next:
        link = next(iter(select(find.next, document, lookup).values), None)
    else:
        links = httpx.Response(200, headers={"link": result.seen.headers.get("link", "")}).links
        link = links.get("next", {}).get("url")
    if link and not isinstance(link, str):
        raise Blocked(Reason(ReasonCode.BAD_ANSWER, f"`find`: next: {find.next} must give the URL of the next page"))
    return urljoin(result.url, link) if link and isinstance(link, str) else None


class Ownership(Enum):
    """Whose object is at an id."""

    OURS = auto()
    SOMEONE_ELSES = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class SearchResult:
    """The objects that `find` saw, each as its captures."""

    items: list[Captures]
    conclusive: bool  # For no items: whether that proves that there are none.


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
        return {*self.task.check.capture, *(self.cleanup.find.capture if self.cleanup.find else ())}

    def lacks(self, captures: Captures, *actions: Action | None) -> bool:
        """Return whether any of these actions needs an id that the captures lack."""
        return any(action.names() & (self.identity - set(captures)) for action in actions if action)

    def action_context(self, action: Action, captures: Captures, permit: Permit | None = None) -> ActionContext:
        """Return the context for one action of the cleanup."""
        return self.state.action_context(self.task, action, captures, permit)

    async def read_back(
        self, captures: Captures, *, wait_for_clean: bool | None = None, until: Until | None = None
    ) -> ActionResult:
        """Ask `verify`, of a session known to be alive. It holds when the target is clean."""
        until = until or (ONCE if wait_for_clean is None else self.verify.until or _USUAL)
        if not wait_for_clean:
            until = until.model_copy(update={"stable_seconds": 0})

        def wanted(result: ActionResult) -> bool:
            return not _says_nothing(result) and wait_for_clean in (None, result.holds)

        return await _answered(self.verify, self.action_context(self.verify, captures), until, wanted, "verify")

    def ownership(self, seen: ActionResult, captures: Captures) -> Ownership:
        """Tell whose object an answer shows, by the fields that got the marker. One that only quotes it is not ours."""
        try:
            document = seen.seen.json
        except ValueError:
            return Ownership.UNKNOWN
        scope = self.action_context(self.cleanup.find or self.task.check, captures).scope
        verdicts = [
            any(same(value, render(wanted, scope)) for value in values)
            for path, wanted in self._marked_fields().items()
            if (values := select(path, document, scope).values)
        ]
        return Ownership.UNKNOWN if not verdicts else Ownership.OURS if any(verdicts) else Ownership.SOMEONE_ELSES

    def _marked_fields(self) -> dict[str, Json]:
        """Return paths at any depth, since an answer may wrap the object, and the values that were written there."""
        check, fields = self.task.check, dict[str, Json]()
        if self.cleanup.find:
            fields = {f"$..{path[1:].lstrip('.') or '*'}": value for path, value in self.cleanup.find.match.items()}
        elif isinstance(sent := check.form or check.body, dict):
            fields = {f"$..[{dump_json(name)}]": value for name, value in sent.items()}
        return {path: value for path, value in fields.items() if "marker" in names_in(value)}

    async def is_someone_elses(self, captures: Captures) -> bool:
        """Return whether `verify` shows that the id in these captures is another object's."""
        if not self.verify.names() & self.identity or self.lacks(captures, self.verify):
            return False
        seen = await self.read_back(captures)
        return not seen.holds and self.ownership(seen, captures) is Ownership.SOMEONE_ELSES

    async def is_owned(self, captures: Captures) -> bool:
        """Return whether `owned` holds, or there is none."""
        owned = self.cleanup.owned
        if owned is None:
            return True
        context = self.action_context(owned, captures)
        return (await _answered(owned, context, owned.until or ONCE, lambda each: each.holds, "owned")).holds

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
        context = self.action_context(find, captures)
        ours: list[Captures] = []
        alive = True
        async for items, page_alive in pages_of(find, context):
            alive &= page_alive
            for item in items:
                if is_match(find, item, context.scope) and (found := self.identify(item, captures)) not in ours:
                    ours.append(found)
        return ours, alive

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
    return bool(result.blocked) or (not result.holds and (result.seen.status or 0) >= 500)


async def _answered(
    action: Action, context: ActionContext, until: Until, wanted: Callable[[ActionResult], bool], name: str
) -> ActionResult:
    result = await poll_until(action, context, until, wanted, doubted=lambda each: each.refused or wanted(each))
    if _says_nothing(result):
        cause = result.blocked or Reason(ReasonCode.SERVER_ERROR, "it gets status {status}", status=result.seen.status)
        raise Blocked(cause.within("`{name}` cannot tell: {cause}", name=name))
    return result
