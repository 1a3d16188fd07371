"""Undoing one write: only what is ours, and proven gone."""

import asyncio
import time
from dataclasses import dataclass, replace
from functools import partial

from e2e_verification.checks.acting import Performed
from e2e_verification.checks.diary import Diary
from e2e_verification.checks.fixture import Fixture
from e2e_verification.checks.perform import performer
from e2e_verification.checks.rows import TROUBLE, plain_row
from e2e_verification.checks.story import Captures
from e2e_verification.checks.tasks import Task
from e2e_verification.checks.writing import refresh_session
from e2e_verification.documents.actions import ActionKind, Until
from e2e_verification.documents.risk import Risk
from e2e_verification.evidence.events import Effect, Kind
from e2e_verification.evidence.history import Write
from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.status import Status, worst
from e2e_verification.target.guard import Permit
from e2e_verification.target.session import Liveness


@dataclass(frozen=True)
class Ending:
    status: Status
    reason: str = ""  # Goes into the journal, so it holds nothing that the target said.
    detail: str = ""


class Undecided(Exception):
    """Removing could hit what is not ours, so a person must look."""


async def clean_up(diary: Diary, task: Task, write: Write) -> CheckRecord:
    """Journal how the write ends, and give its cleanup's row. One that fails never stops the others."""
    fixture = Fixture.of(diary.story, task)
    started = time.perf_counter()
    try:
        ending = await _Removal(diary, fixture, write).run() if fixture else _without_cleanup(write)
    except Undecided as why:
        ending = Ending(Status.BLOCKED, str(why))
    except TROUBLE as trouble:
        ending = Ending(Status.BLOCKED, "its cleanup could not be completed", str(trouble))
    row = plain_row(replace(task, id=f"{task.id}/cleanup"), ending.status, ending.reason)
    row.expected, row.observed = "the test data is gone", ending.detail
    row.elapsed_ms = round((time.perf_counter() - started) * 1000)
    if fixture:
        row.subject, row.source, row.title = fixture.remove.subject, str(fixture.cleanup.source), ""
    earlier = diary.story.rows.get((row.id, row.role))
    if earlier and earlier.status is Status.FAIL and ending.status.stands:  # The product did fail to remove it.
        row = earlier.model_copy(update={"notes": [*earlier.notes, "it was removed at a later attempt"]})
    diary.story.keep(row)
    diary.save_rows()
    diary.note(Kind.CLEAN if ending.status.stands else Kind.RESIDUE, task, ending.status, ending.reason)
    return row


def _without_cleanup(write: Write) -> Ending:
    if write.in_doubt:
        return Ending(Status.BLOCKED, "its answer was lost or an error, and it has no cleanup to look for it with")
    return Ending(Status.FAIL, "it should have been refused, went through, and has no cleanup: undo it by hand")


async def sleep_until(moment: float) -> None:
    await asyncio.sleep(max(0, moment - time.time()))


class _Removal:
    def __init__(self, diary: Diary, fixture: Fixture, write: Write) -> None:
        self._diary = diary
        self._fixture = fixture
        self._write = write
        self._task = fixture.task
        self._captures = diary.captures_of(fixture.task)
        self._covered = [each for each in diary.attempt.writes.values() if each.intent.covered_by == fixture.task.key]

    async def run(self) -> Ending:
        # A change that is still on its way would land after the restore.
        await sleep_until(max((each.deadline for each in self._covered if each.in_doubt), default=0))
        if gone := await self._gone_already():
            return gone
        endings = [await self._remove(captures) for captures in await self._ours()]
        worst_status = worst(ending.status for ending in endings)
        return next((each for each in endings if each.status is worst_status), Ending(Status.PASS, "nothing is left"))

    @property
    def _removed_until(self) -> float | None:
        """The deadline of an earlier request that may have removed it, and so freed its id."""
        deletions = [each.deadline for each in self._covered if each.intent.risk is Risk.DESTRUCTIVE and each.sent]
        return max([*deletions, *([self._write.removal.deadline] if self._write.removal else [])], default=None)

    @property
    def _removal_was_refused(self) -> bool:
        answer = self._write.removal_answer
        return answer is not None and answer.status is Status.BLOCKED

    async def _gone_already(self) -> Ending | None:
        fixture, write, find = self._fixture, self._write, self._fixture.cleanup.find
        removed_until = self._removed_until
        if removed_until is None or self._removal_was_refused or fixture.lacks(self._captures, fixture.verify):
            return None
        if write.removal is None and not (find and write.persisted):
            return None
        if write.removal and write.removal_answer is None:  # It may still be on its way.
            seen = await self._watch(removed_until, for_clean=True)
        else:
            seen = await fixture.look(self._captures)
        if seen.holds:
            return _clean(seen)
        if write.removal and write.removal.risk is Risk.EXTERNAL_SEND:
            raise Undecided("its removal sends something outside and may have been sent, so it is not sent again")
        if find and not self._bears_marker(seen):  # A search that lags would name an id that is now another's.
            await sleep_until(removed_until + float(find.settle_seconds or 0))
        return None

    async def _watch(self, moment: float, *, for_clean: bool) -> Performed:
        until = Until.model_construct(timeout_seconds=max(0, moment - time.time()))
        return await self._fixture.look(self._captures, wait_for_clean=for_clean, until=until)

    def _bears_marker(self, seen: Performed) -> bool:
        return self._diary.story.marker in seen.seen.text

    async def _ours(self) -> list[Captures]:
        """One set of captures for each object to remove; none when it is proven that there is none."""
        fixture, write = self._fixture, self._write
        unnamed = fixture.lacks(self._captures, fixture.remove, fixture.verify, fixture.cleanup.owned)
        unsure = write.in_doubt or write.effect in (Effect.PARTIAL, Effect.ADOPTED)
        fresh = self._task.key in self._diary.own_writes or self._diary.vouched_for(self._task)
        if fixture.cleanup.find and (unnamed or unsure or not fresh or self._removed_until):
            return await self._found(unnamed=unnamed)
        if unnamed:
            raise Undecided("the id of what it made is unknown, and its cleanup has no `find`")
        if write.in_doubt:
            if (await self._watch(write.deadline, for_clean=False)).holds:
                raise Undecided("its answer was lost or an error; `verify` sees nothing, but it may yet be stored")
            self._diary.outcome(self._task, Effect.ADOPTED)
        elif not fresh and fixture.remove.names() & fixture.identity and not fixture.cleanup.owned:
            return await self._by_its_marker("its id may have been given to another object, and there is no `find`")
        return [self._captures]

    async def _found(self, *, unnamed: bool) -> list[Captures]:
        write = self._write
        found = await self._fixture.find(self._captures, write.deadline)
        if found.items:
            self._diary.remember(self._task, found.items[0])
            if write.in_doubt:
                self._diary.outcome(self._task, Effect.ADOPTED)
            return found.items
        if unnamed or write.in_doubt:
            if not found.conclusive:
                raise Undecided("`find` sees nothing, which proves nothing without `settle_seconds` and a `whoami`")
            if unnamed:
                return []
        return await self._by_its_marker("`find` does not see it, yet `verify` sees something", gone=found.conclusive)

    async def _by_its_marker(self, doubt: str, *, gone: bool = False) -> list[Captures]:
        """Without a find, only the marker in `verify`'s answer shows that the object at our id is still ours."""
        seen = await self._fixture.look(self._captures)
        if seen.holds:
            if gone or (self._write.persisted and not self._removal_was_refused):
                return []
            raise Undecided("`verify` sees nothing, but nothing confirms that it could")
        if self._bears_marker(seen) and not (gone and self._removed_until):
            return [self._captures]
        if gone and self._removed_until and not self._bears_marker(seen):
            return []  # Removed, and its id has gone to another object.
        raise Undecided(doubt)

    async def _remove(self, captures: Captures) -> Ending:
        fixture = self._fixture
        if not await fixture.is_owned(captures):
            seen = await fixture.look(captures)
            return _clean(seen) if seen.holds else Ending(Status.BLOCKED, "`owned` does not hold, so it was left alone")
        complaint = await self._send(captures)
        seen = await fixture.look(captures, wait_for_clean=True)
        if not seen.holds:
            misses = "; ".join(
                f"expected {each.expected}, got {each.observed}" for each in seen.comparisons if not each.holds
            )
            detail = "; ".join(filter(None, (complaint, f"`verify` {misses}")))
            return Ending(Status.FAIL, "it is still there after `remove`", detail)
        if complaint:
            return Ending(
                Status.BLOCKED, "`verify` sees nothing, but `remove` failed, so that is unconfirmed", complaint
            )
        return _clean(seen)

    async def _send(self, captures: Captures, *, last_try: bool = False) -> str:
        """Send `remove`. Gives what was wrong with its answer, if that casts doubt on a clean `verify`."""
        task, diary, remove = self._task, self._diary, self._fixture.remove
        event = diary.event(Kind.REMOVE, task)
        event.subject = remove.subject
        permit = Permit(task.risks, partial(diary.announce, event), undoing=True)
        acting = self._fixture.acting(remove, captures, permit)
        if remove.kind is ActionKind.HTTP:
            await refresh_session(acting, remove.session)
        try:
            performed = await performer(remove.kind).perform(remove, acting)
        except TROUBLE:
            if permit.effect is Effect.NOT_SENT:
                raise
            return ""  # The answer was lost; `verify` decides.
        status = performed.seen.status or 0
        failed = status in (401, 403, 429) or status >= 500 or (performed.refused and status < 400)
        diary.note(Kind.REMOVED, task, Status.BLOCKED if failed else Status.PASS)
        session = performed.session
        if (
            performed.refused
            and session
            and not last_try
            and await session.confirm(performed.generation) is Liveness.DEAD
        ):
            await session.renew(performed.generation)
            return await self._send(captures, last_try=True)
        return f"`remove` got status {status}" if failed else performed.blocked


def _clean(seen: Performed) -> Ending:
    return Ending(Status.REVIEW, seen.review) if seen.review else Ending(Status.PASS)
