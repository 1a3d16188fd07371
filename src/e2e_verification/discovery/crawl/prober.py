"""Tries access rows as every role, by the same code that a run uses, with no class of risk but read-only."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from e2e_verification.checks.access.cell import cell_verdict
from e2e_verification.checks.action import ActionContext, ActionResult
from e2e_verification.checks.context import StepContext
from e2e_verification.checks.controls.session import prove_logged_in
from e2e_verification.checks.dispatch import execute_with_live_session
from e2e_verification.discovery.crawl.surfaces import Cell
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.models.profile import Role
from e2e_verification.drivers.auth.session import UsedSession
from e2e_verification.drivers.errors import CHECK_ERRORS, Stopped
from e2e_verification.drivers.permit import Permit
from e2e_verification.drivers.resources import Resources
from e2e_verification.drivers.target import Target
from e2e_verification.engine.run import Progress
from e2e_verification.evidence.verdicts import Verdict

LONGEST_BODY = 2_000_000
ALL_BODIES = 200_000_000
_OPEN_PAGES = 4
NOT_READ_ONLY = "the guard does not let it out as read-only"
_BATCH = 50  # Rows between two looks at the clock, and between two proofs that the sessions live.


@dataclass(frozen=True, slots=True)
class _Tried:
    """A cell, with the session that must be confirmed if the cell is to count as a refusal."""

    cell: Cell
    session: UsedSession | None = None


class Prober:
    """Requests addresses as every role and classifies each response."""

    def __init__(self, target: Target, context: StepContext, progress: Progress) -> None:
        self.target = target
        self._context = context
        self.cut_bodies = 0
        self._page_limit = asyncio.Semaphore(_OPEN_PAGES)
        self.progress = progress
        self._request_limit = asyncio.Semaphore(target.settings.concurrency or target.profile.defaults.concurrency)
        self._room = ALL_BODIES

    async def grid(
        self, stage: str, rows: Sequence[AccessRow], go_on: Callable[[], bool] = lambda: True, *, keep_text: bool = True
    ) -> list[dict[str, Cell]]:
        """Return the cells of each row, or of the first rows if `go_on` says to stop."""
        grid: list[dict[str, Cell]] = []
        while len(grid) < len(rows) and go_on():
            self.progress(stage, len(grid), len(rows))
            batch = rows[len(grid) : len(grid) + (_BATCH if rows[len(grid)].route is None else _OPEN_PAGES)]
            pairs = [(row, role) for row in batch for role in self.target.profile.roles if role.name not in row.skip]
            cells = iter(await self._cells(pairs))
            for row in batch:
                tried = {name: next(cells) for name in self.target.roles if name not in row.skip}
                grid.append(
                    {name: self._kept(cell) if keep_text else replace(cell, text="") for name, cell in tried.items()}
                )
        if rows:
            self.progress(stage, len(rows), len(rows))
        return grid

    async def _cells(self, pairs: list[tuple[AccessRow, Role]]) -> list[Cell]:
        # A refusal counts only from a live session: one `whoami` after the batch vouches for all of a role's.
        first = await asyncio.gather(*(self._try(row, role, confirm=False) for row, role in pairs))
        sessions = list({each.session for each in first if each.session})
        doubts = dict(zip(sessions, await asyncio.gather(*map(prove_logged_in, sessions)), strict=True))

        async def settled(row: AccessRow, role: Role, tried: _Tried) -> Cell:
            again = tried.session and isinstance(doubts[tried.session], Verdict)
            return (await self._try(row, role, confirm=True) if again else tried).cell

        return await asyncio.gather(*(settled(*place, tried) for place, tried in zip(pairs, first, strict=True)))

    async def _try(self, row: AccessRow, role: Role, *, confirm: bool) -> _Tried:
        scope, must_be_refused = self.target.variables.scope(role), role.name not in row.allow
        context = ActionContext(
            self._context, self.target, scope, Permit(), Resources(), "discover", must_be_refused=must_be_refused
        )

        def is_refused(result: ActionResult) -> bool:
            return cell_verdict(row, result, context, exists=bool(row.allow)).outcome != "through"

        async with self._request_limit if row.route is None else self._page_limit:
            try:
                result = await execute_with_live_session(row, context, lambda each: confirm and is_refused(each))
            except CHECK_ERRORS as error:
                detail = NOT_READ_ONLY if isinstance(error, Stopped) else self.target.redactor.scrub(str(error))
                return _Tried(Cell("unknown", detail=detail))
            finally:
                await context.resources.close()
        cell = _cell_of(row, result, context)
        self.target.redactor.add_shown(cell.text[:LONGEST_BODY])  # A key in an answer may be in a link too.
        return _Tried(cell) if cell.outcome == "through" else _Tried(cell, result.session)

    def _kept(self, cell: Cell) -> Cell:
        kept = min(LONGEST_BODY, self._room, len(cell.text))
        self._room -= kept
        self.cut_bodies += kept < len(cell.text)
        return replace(cell, text=cell.text[:kept])


def _cell_of(row: AccessRow, result: ActionResult, context: ActionContext) -> Cell:
    signals, seen = result.signals, result.seen
    if signals is None or result.blocked:
        return Cell("unknown", seen.status or 0, context.target.redactor.scrub(str(result.blocked or "")))
    if result.doubt:
        return Cell("unknown", signals.status, str(result.doubt.reason))
    outcome = cell_verdict(row, result, context, exists=bool(row.allow)).outcome
    if outcome == "through" and not context.must_be_refused and not result.holds:
        outcome = "unknown"
    media_type = seen.headers.get("content-type", "" if row.route is None else "text/html")
    is_text = any(word in media_type for word in ("json", "text", "xml"))
    redirect = signals.redirects[-1] if signals.redirects else ""
    return Cell(outcome, signals.status, f"status {signals.status}", seen.text if is_text else "", media_type, redirect)
