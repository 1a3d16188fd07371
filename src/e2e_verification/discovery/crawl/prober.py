"""Tries access rows as every role, by the same code that a run uses, with no class of risk but read-only."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial

from e2e_verification.checks.access.cell import cell_verdict
from e2e_verification.checks.access.reading import read_cell
from e2e_verification.checks.access.verdict import RefusalKind
from e2e_verification.checks.action import ActionContext, ActionResult
from e2e_verification.checks.context import StepContext
from e2e_verification.checks.controls import GIVE_A_PROOF, ControlResult
from e2e_verification.checks.dispatch import execute_with_live_session
from e2e_verification.checks.job import JobResult
from e2e_verification.checks.logged_in import SESSION_DIED, prove_logged_in
from e2e_verification.checks.private.watch import PrivateWatch
from e2e_verification.checks.scenario_state import ScenarioState
from e2e_verification.checks.tasks import Expander
from e2e_verification.checks.through import Shown, prove_through
from e2e_verification.discovery.crawl.surfaces import Cell
from e2e_verification.documents.graphql.queries import UNKNOWN
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.models.profile import GraphqlEndpoint, Profile
from e2e_verification.documents.values import Json
from e2e_verification.drivers.auth.session import UsedSession
from e2e_verification.drivers.browser.visit import for_any_id, how_to_drop, stray_write_in
from e2e_verification.drivers.errors import CHECK_ERRORS, Stopped, reason_of
from e2e_verification.drivers.permit import Permit
from e2e_verification.drivers.resources import Resources
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.variables import VariableScope
from e2e_verification.engine.run import Progress
from e2e_verification.evidence.verdicts import Reason, Status, Verdict
from e2e_verification.expect.http import content_type_of

LONGEST_BODY = 2_000_000
ALL_BODIES = 200_000_000
_OPEN_PAGES = 4
_MOST_LOADS = 4  # Of one page by one role, each of which may show a further write to drop.
NOT_READ_ONLY = "the guard does not let it out as read-only"
_BATCH = 50  # Rows between two looks at the clock, and between two proofs that the sessions live.


@dataclass(frozen=True, slots=True)
class _Tried:
    """A row's cells, with the sessions that must be confirmed if its refusals are to count."""

    cells: dict[str, Cell]
    sessions: set[UsedSession]


def endpoint_of(row: AccessRow, profile: Profile) -> GraphqlEndpoint | None:
    """Return the endpoint that a `graphql` row goes to."""
    named = row.endpoint or (row.graphql and row.graphql.endpoint)
    return next((each for each in profile.graphql if named in (None, each.path)), None)


class Prober:
    """Requests addresses as every role and classifies each response."""

    def __init__(
        self, target: Target, context: StepContext, progress: Progress, watch: PrivateWatch | None = None
    ) -> None:
        """Prepare the requests. With a `watch`, every answer is searched, and counts only from a live session."""
        self.target, self.watch = target, watch
        self.session_proofs: dict[str, ControlResult] = {}  # By role: the weakest that was needed.
        self.requests = 0
        self._context = context
        self.cut_bodies = 0
        self.stray_writes: dict[str, None] = {}  # For each write that pages send by themselves, what to do about it.
        self._page_limit = asyncio.Semaphore(_OPEN_PAGES)
        self._turns: dict[str, asyncio.Lock] = {}
        self.progress = progress
        self._request_limit = asyncio.Semaphore(target.settings.concurrency or target.profile.defaults.concurrency)
        self._room = ALL_BODIES

    def row_of(self, keys: Mapping[str, Json]) -> AccessRow:
        """Return the row with these keys, complete as loading makes one."""
        row = AccessRow.model_validate(keys)
        if row.graphql and (endpoint := endpoint_of(row, self.target.profile)):
            row.bind_graphql(row.graphql.query or "", endpoint.path, endpoint.base)
        return row

    async def glance(self, row: AccessRow) -> dict[str, Cell]:
        """Return the whole answer of each allowed role. No session is confirmed, so a refusal proves nothing."""
        return (await self._look(row, self.watch is not None)).cells

    async def look(self, stage: str, rows: Sequence[AccessRow], go_on: Callable[[], bool]) -> list[dict[str, Cell]]:
        """Return what each role gets. A scan, which has the texts to go by, spares itself the controls of `judge`."""
        return await self._grid(stage, rows, partial(self._look, with_controls=self.watch is None), go_on)

    async def judge(self, stage: str, rows: Sequence[AccessRow], go_on: Callable[[], bool]) -> list[dict[str, Cell]]:
        """Return what each role gets, judged as an allowed role is. It ends early if `go_on` says so."""
        return await self._grid(stage, rows, self._look, go_on)

    async def run(self, rows: Sequence[AccessRow]) -> list[dict[str, Cell]]:
        """Run finished rows. A cell that does not pass is unknown."""
        return await self._grid("confirming", rows, self._run, lambda: True)

    async def _grid(
        self,
        stage: str,
        rows: Sequence[AccessRow],
        attempt: Callable[[AccessRow, bool], Awaitable[_Tried]],
        go_on: Callable[[], bool],
    ) -> list[dict[str, Cell]]:
        grid: list[dict[str, Cell]] = []
        while len(grid) < len(rows) and go_on():
            self.progress(stage, len(grid), len(rows))
            batch = rows[len(grid) : len(grid) + (_BATCH if rows[len(grid)].route is None else _OPEN_PAGES)]
            # A refusal counts only from a live session: one `whoami` after the batch vouches for all of a role's.
            tried = await asyncio.gather(*(attempt(row, False) for row in batch))
            sessions = list({session for each in tried for session in each.sessions})
            proofs = await asyncio.gather(*map(prove_logged_in, sessions))
            doubted = {each for each, proof in zip(sessions, proofs, strict=True) if self._doubts(each, proof)}
            again = [index for index, each in enumerate(tried) if each.sessions & doubted]
            for index, each in zip(again, await asyncio.gather(*(attempt(batch[n], True) for n in again)), strict=True):
                tried[index] = each
            grid += [{role: self._kept(cell) for role, cell in each.cells.items()} for each in tried]
        if rows:
            self.progress(stage, len(rows), len(rows))
        return grid

    def _doubts(self, used: UsedSession, proof: ControlResult) -> bool:
        """Return whether a session's answers are to be asked for again, each with its own proof."""
        name = used.session.role.name
        if proof is not SESSION_DIED and not isinstance(self.session_proofs.get(name), Verdict):
            self.session_proofs[name] = proof
        return proof is SESSION_DIED if self.watch else isinstance(proof, Verdict)

    async def _look(self, row: AccessRow, confirm: bool, *, with_controls: bool = True) -> _Tried:
        looks = await asyncio.gather(*(self._look_as(role, row, confirm, with_controls) for role in row.allow))
        cells = {role: cell for role, (cell, _) in zip(row.allow, looks, strict=True)}
        # What is like a made-up address is no refusal yet, and to confirm a browser's session takes a page load.
        refused = (session for cell, session in looks if cell.outcome != "through" and not cell.like_made_up)
        return _Tried(cells, set(filter(None, (session for _, session in looks) if self.watch else refused)))

    async def _look_as(
        self, role: str, row: AccessRow, confirm: bool, with_controls: bool
    ) -> tuple[Cell, UsedSession | None]:
        for _ in range(_MOST_LOADS):
            dropped = len(self.stray_writes)
            cell, session = await self._look_once(role, row, confirm, with_controls)
            if cell.outcome != "unknown" or len(self.stray_writes) == dropped:  # Else it may do without a write now.
                break
        return cell, session

    async def _look_once(
        self, role: str, row: AccessRow, confirm: bool, with_controls: bool
    ) -> tuple[Cell, UsedSession | None]:
        scope = VariableScope(self.target.variables, self.target.roles[role], bindings=next(iter(row.for_each), {}))
        permit = Permit(self._context.reading_risks)
        context = ActionContext(self._context, self.target, scope, permit, Resources(), "discover", private=self.watch)
        context.takes_screenshots = False
        self.requests += 1

        def is_refused(result: ActionResult) -> bool:
            has_died = self.watch and row.graphql is None  # Then even a success may be what any stranger gets.
            return bool(has_died) or cell_verdict(row, result, context, exists=True).outcome != "through"

        async with self._limit(row), self._turn(role, row):
            try:
                result = await execute_with_live_session(row, context, lambda each: confirm and is_refused(each))
                cell = await self._cell_of(row, Shown(row, context, result), with_controls)
            except CHECK_ERRORS as error:
                return self._error_cell(error), None
            finally:
                await context.resources.close()
        self.target.redactor.add_shown(cell.text[:LONGEST_BODY])  # A key in an answer may be in a link too.
        return cell, result.session

    async def _cell_of(self, row: AccessRow, shown: Shown, with_controls: bool) -> Cell:
        result = shown.result
        signals, seen = result.signals, result.seen
        if signals is None or result.blocked:
            why = self._why_blocked(result.blocked)
            return Cell("unknown", seen.status or 0, why, no_answer=why)
        if result.doubt:
            return Cell("unknown", signals.status, str(result.doubt.reason))
        outcome = cell_verdict(row, result, shown.context, exists=True).outcome
        media_type = content_type_of(seen.headers, "" if row.route is None else "text/html")
        text = seen.text if any(word in media_type for word in ("json", "text", "xml")) else ""
        redirect = signals.redirects[-1] if signals.redirects else ""
        cell = Cell(outcome, signals.status, f"status {signals.status}", text, media_type, redirect)
        if result.failure and outcome != "through":
            cell = replace(cell, detail=result.failure.describe(), code="".join(result.failure.codes[:1]))
        elif signals.only_null:
            cell = replace(cell, detail="null")
        if outcome != "through":
            refusal = cell_verdict(row, result, replace(shown.context, must_be_refused=True), exists=True).refusal
            is_plain = outcome == "refused" and refusal is not None and refusal.kind is RefusalKind.STATED
            role = shown.context.role
            is_plain &= not (role and role.account)  # A session that ends during a load is refused in the same way.
            return replace(cell, unclear=outcome == "unknown", is_a_plain_refusal=is_plain)
        if not result.holds:
            return replace(cell, outcome="unknown")
        cell = replace(cell, headers=seen.headers) if self.watch else cell
        control = await prove_through(shown, GIVE_A_PROOF) if with_controls else None
        if not isinstance(control, Verdict):
            return replace(cell, lacks_data=signals.data_refused)
        cell = replace(cell, outcome="unknown", detail=self._why_blocked(control.reason))
        if control.status is not Status.REVIEW:
            return cell
        made_up = await shown.at_made_up_address()
        return replace(cell, unproven=True, like_made_up=bool(made_up and result.view and result.view.is_like(made_up)))

    async def _run(self, row: AccessRow, confirm: bool) -> _Tried:
        state = ScenarioState(self._context, self.target, JobResult(defers_confirmation=not confirm))
        cells: dict[str, Cell] = {}
        async with self._limit(row):
            try:
                for task in next(Expander(self.target).of_access_row(row)):
                    try:
                        async with self._turn(task.role_name, row):
                            record = state.keep(await read_cell(state, task, row))
                    except CHECK_ERRORS as error:
                        cells[task.role_name] = self._error_cell(error)
                        continue
                    cells[task.role_name] = (
                        Cell("refused" if task.must_be_refused else "through")
                        if record.status is Status.PASS
                        else Cell("unknown", detail=record.reason, unproven=record.status is Status.REVIEW)
                    )
            finally:
                await state.resources.close()
        return _Tried(cells, {each.session for each in state.job_result.unconfirmed})

    def _limit(self, row: AccessRow) -> asyncio.Semaphore:
        return self._request_limit if row.route is None else self._page_limit

    def _turn(self, role: str, row: AccessRow) -> AbstractAsyncContextManager[None]:
        # Where each load renews the token, two at once can end the role's session.
        return nullcontext() if row.route is None else self._turns.setdefault(role, asyncio.Lock())

    def _error_cell(self, error: Exception) -> Cell:
        why = NOT_READ_ONLY if isinstance(error, Stopped) else self._why_blocked(reason_of(error))
        return Cell("unknown", detail=why, no_answer=why)

    def _why_blocked(self, reason: Reason | None) -> str:
        write = stray_write_in(reason)
        # GraphQL that may be a query is not dropped, since the page needs it. Its reason says how to let it out.
        if write and not write.endpoint and write.operation != UNKNOWN:
            if how_to_drop(write) not in self.stray_writes:
                self.stray_writes[how_to_drop(write)] = None
                self.target.guard.drop(for_any_id(write))
            return f"the page sends {write.method} {write.path}"
        return self.target.redactor.scrub(str(reason or ""))

    def _kept(self, cell: Cell) -> Cell:
        kept = min(LONGEST_BODY, self._room, len(cell.text))
        self._room -= kept
        self.cut_bodies += kept < len(cell.text)
        return replace(cell, text=cell.text[:kept])
