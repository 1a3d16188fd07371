"""Watches what a write would change. A change is a leak whatever the answer says, and no change is half the proof."""

import asyncio
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from e2e_verification.checks.access.address import AddressRead, read_address, unlike_confirmation
from e2e_verification.checks.access.fields import SHORTEST_DISTINCTIVE_TEXT, watched_values
from e2e_verification.checks.access.same_request import names_in_address
from e2e_verification.checks.action import ActionResult
from e2e_verification.checks.cleanup.created import ONCE, CreatedObject, describe_misses
from e2e_verification.checks.controls import ControlResult, unproven
from e2e_verification.checks.dispatch import execute_with_live_session
from e2e_verification.checks.scenario_state import Captures, ScenarioState
from e2e_verification.checks.tasks import Task
from e2e_verification.checks.through import Shown, prove_through
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.checks import AccessRow, FieldsUnchanged, ResourcePart, Unchanged
from e2e_verification.documents.parse.markup import unescape
from e2e_verification.documents.values import Json, as_text, fill, leaves_of, render
from e2e_verification.drivers.clock import Stopwatch
from e2e_verification.drivers.errors import CHECK_ERRORS, Blocked, reason_of
from e2e_verification.drivers.variables import VariableScope
from e2e_verification.evidence.records import Control
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Verdict
from e2e_verification.expect.capture import NothingCaptured, candidates
from e2e_verification.expect.observation import CannotJudge, Comparison, Observation
from e2e_verification.expect.values import same

_CHANGES_BY_ITSELF = unproven(
    "the answer of `unchanged` changes by itself, so it cannot show what the write did",
    "name the value to compare, as in `select: $.note`",
)
_SELECTS_NOTHING = unproven(
    "`unchanged.select` names no value, as a mistyped one would not either", "correct it, or have a `confirm` try it"
)
_HAS_THAT_VALUE = unproven("the field has the value of `try` already, so no write could show", "choose another value")
_CLOCK_TICK_SECONDS = 1.05


@dataclass(frozen=True)
class Look:
    """What the reads after a write showed."""

    changed: bool = False
    controls: Sequence[ControlResult] = ()  # The reads of the document that saw no change, or why they could not.

    @property
    def shows_no_change(self) -> bool:
        return not self.changed and any(isinstance(each, Control) for each in self.controls)


class ChangeWatch:
    """Reads before and after one write: its `unchanged`, its cleanup's `verify` or `find`, and a row's own address."""

    def __init__(self, state: ScenarioState, task: Task, created: CreatedObject | None) -> None:
        self._state, self._task, self._created = state, task, created
        self._unchanged = task.check.unchanged
        self._before: Json = None
        self._shows_the_object: ControlResult = None
        self._captures: Captures = {}
        self.address: AddressRead | None = None  # What an allowed role got at a row's address, before the write.
        self.elsewhere: set[str] = set()  # The names by which that address is another than that of the row's `confirm`.

    async def begin(self, captures: Captures) -> None:
        """Make the reads that come before the write. Raises Blocked if `unchanged` gives nothing to compare."""
        self._captures, task = captures, self._task
        if self._unchanged:
            result, self._before = await self._read_unchanged(self._unchanged)
            if not result.holds:
                wording = "`unchanged` does not hold before the write, so nothing was sent: {misses}"
                raise Blocked(
                    Reason(ReasonCode.CONTROL_FAILED, wording, misses=result.blocked or describe_misses(result))
                )
            if not (isinstance(task.check, AccessRow) and task.check.confirm):  # That would show it to see a change.
                self._shows_the_object = await self._prove_shows_something(self._unchanged, result)
            if (part := task.check.part_of) and part.field and task.must_be_refused and self._has_already(part):
                self._shows_the_object = _HAS_THAT_VALUE
        if isinstance(row := task.check, AccessRow) and task.must_be_refused:
            self.elsewhere = unlike_confirmation(self._state, task, row, names_in_address(row))
            if self.elsewhere or not (row.confirm and self._unchanged):
                self.address = await read_address(self._state, task, row)

    def _has_already(self, part: ResourcePart) -> bool:
        tried = render(part.tried, self._state.action_context(self._task).scope)
        return isinstance(self._before, list) and any(
            _as_stored(each) == _as_stored(tried) for each in self._before[1:]
        )

    async def _prove_shows_something(self, unchanged: Unchanged, result: ActionResult) -> ControlResult:
        """Rule out what never changes: the page that every address gets, and a `select` that names nothing."""
        if unchanged.compares_a_part:
            return _SELECTS_NOTHING if self._before == [result.seen.status] else None
        shown = Shown(unchanged, self._state.action_context(self._task, unchanged), result)
        return await prove_through(shown, "correct `unchanged`, or give it a `select`")

    async def look(self, scope: VariableScope) -> Look:
        """Make the reads that come after the write, which was built from this scope."""
        looks, sent = [], [body_fields(self._task.check, scope), render(self._task.check.query, scope)]
        for read in (self._look_at_unchanged, self._look_for_object, partial(self._look_at_address, sent)):
            try:
                looks.append(await read())
            except CHECK_ERRORS as error:
                why = "nothing shows whether it changed anything: {cause}"
                remedy = "give that read a `role` that may make it"
                looks.append(Look(controls=[unproven(why, remedy, cause=reason_of(error))]))
        return Look(any(each.changed for each in looks), [control for each in looks for control in each.controls])

    async def _look_at_unchanged(self) -> Look:
        unchanged = self._unchanged
        if unchanged is None:
            return Look()
        until, watch = unchanged.until or ONCE, Stopwatch()
        while same(after := (await self._read_unchanged(unchanged))[1], self._before):
            if watch.seconds >= until.timeout_seconds:
                if isinstance(self._shows_the_object, Verdict):
                    return Look(controls=[self._shows_the_object])
                subject = fill(unchanged.subject, self._task.bindings)
                return Look(controls=[Control(request=subject, role=self._task.role_of(unchanged))])
            await asyncio.sleep(until.interval_ms / 1000)
        if not unchanged.compares_a_part:
            await asyncio.sleep(_CLOCK_TICK_SECONDS)  # The answer may tell the time.
            if not same(after, (await self._read_unchanged(unchanged))[1]):
                return Look(controls=[_CHANGES_BY_ITSELF])
        return Look(changed=True)

    async def _read_unchanged(self, unchanged: Unchanged) -> tuple[ActionResult, Json]:
        """Return the answer, and what is compared of it. An object that has gone gives another value too."""
        context, source = self._state.action_context(self._task, unchanged), unchanged.select
        # As a capture, a selector is looked for on the page.
        read = unchanged.model_copy(update={"capture": {"select": source} if source else {}})
        result = await execute_with_live_session(read, context)
        seen = result.seen
        if result.blocked or (seen.status or 0) >= 500:
            raise Blocked(result.blocked or Reason(ReasonCode.CONTROL_FAILED, f"`unchanged` gets status {seen.status}"))
        if isinstance(unchanged, FieldsUnchanged):
            return result, [seen.status, *watched_values(unchanged, seen, context)]
        if source is None:
            return result, [seen.status, _json_or_text(seen)]
        values: list[Json] = []
        try:
            where, values = candidates(source, seen, context.scope)
            if not values and not re.search(r"[*?]", source.json_ or ""):  # A list may be empty.
                raise NothingCaptured(f"{where} found nothing")
        except (NothingCaptured, CannotJudge) as nothing:
            result.comparisons.append(Comparison(False, "a value at `select`", str(nothing)))
        return result, [seen.status, *values]

    async def _look_for_object(self) -> Look:
        created, captures = self._created, self._captures
        if created is None or not self._task.expects_refusal:  # What must succeed is shown to be stored anyway.
            return Look()
        if not created.lacks(captures, created.verify):
            clean = (await created.read_back(captures)).holds
            return Look(controls=[created.control(created.verify)]) if clean else Look(changed=True)
        if created.cleanup.find is None:
            return Look()
        found = await created.find(captures, time.time())
        return (
            Look(changed=True) if found.items else Look(controls=[found.gap or created.control(created.cleanup.find)])
        )

    async def _look_at_address(self, sent: Json) -> Look:
        """See whether the address has gone, or shows what was sent. Other changes there may be anybody's."""
        address = self.address
        if address is None or address.seen is None:
            return Look()
        after = (await execute_with_live_session(address.read, address.context)).seen
        return Look(changed=after.status in (403, 404, 410) or _has_taken_on(sent, address.seen, after))


def _as_stored(value: Json) -> str | float:
    """Return a value without what storing may change: 0 comes back as "0.00", and `true` as 1."""
    text = as_text(value).strip().casefold()
    try:
        return float({"true": "1", "false": "0"}.get(text, text))
    except ValueError:
        return text


def _has_taken_on(sent: Json, before: Observation, after: Observation) -> bool:
    """Return whether an answer has come to show what a request carried. A target may store only some of its fields."""
    fields: list[Json] = [{leaf.name: leaf.value} for leaf in leaves_of(sent)]
    # In a list that has grown, one equal field may be that of a colleague's new object.
    parts = fields if _count_objects(before) == _count_objects(after) else []
    return any(times_shown(each, after) > times_shown(each, before) for each in (sent, *parts))


def _count_objects(seen: Observation) -> int:
    return len({id(leaf.holder) for leaf in leaves_of(_json_or_text(seen)) if leaf.holder})


def times_shown(sent: Json, seen: Observation) -> int:
    """Return how often an answer shows what a request carried: as objects with those fields, or else as text."""
    fields = {leaf.name: leaf.value for leaf in leaves_of(sent) if leaf.name}
    try:
        holders = {id(leaf.holder): leaf.holder for leaf in leaves_of(seen.json) if leaf.name in fields}
    except ValueError:
        texts = (each for each in fields.values() if isinstance(each, str) and len(each) >= SHORTEST_DISTINCTIVE_TEXT)
        return sum(map(unescape(seen.text).count, texts))
    return sum(
        all(
            any(same(value, leaf.value) for leaf in leaves_of(holder[name]))
            for name, value in fields.items()
            if name in holder
        )
        for holder in holders.values()
    )


def body_fields(action: Action, scope: VariableScope) -> Json:
    """Return the fields that a request carries in its body."""
    return render(action.fields_sent, scope)


def _json_or_text(seen: Observation) -> Json:
    try:
        return seen.json
    except ValueError:
        return seen.text
