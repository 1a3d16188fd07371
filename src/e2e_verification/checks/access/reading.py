"""Runs a cell of an access row that only reads."""

from e2e_verification.checks.access.cell import cell_row, cell_verdict, undecided_row
from e2e_verification.checks.access.read_refusal import RefusedRead
from e2e_verification.checks.access.verdict import CellVerdict
from e2e_verification.checks.action import ActionResult
from e2e_verification.checks.controls import GIVE_A_PROOF, control_failed
from e2e_verification.checks.dispatch import execute_with_live_session
from e2e_verification.checks.scenario_state import ScenarioState
from e2e_verification.checks.tasks import Task
from e2e_verification.checks.through import Shown, prove_through
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.drivers.clock import HALF_AGAIN
from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.verdicts import Status

_NOBODY_GOT_THROUGH = control_failed("no allowed role got through, so a refusal proves nothing")


async def read_cell(state: ScenarioState, task: Task, row: AccessRow) -> CheckRecord:
    """Try the row as the task's role. The allowed roles' cells come first, and are the controls of the others."""
    if not task.must_be_refused:
        return await _read_as_allowed(state, task, row)
    cell = await _read_as_refused(state, task, row)
    return undecided_row(task, cell) if task.undecided else cell


async def _read_as_allowed(state: ScenarioState, task: Task, row: AccessRow) -> CheckRecord:
    context = state.action_context(task)

    def doubted(result: ActionResult) -> bool:
        outcome = cell_verdict(row, result, context, exists=True).outcome
        return result.claims_absence or outcome in ("refused", "unknown")

    result = await execute_with_live_session(row, context, doubted)
    shown, verdict = Shown(row, context, result), cell_verdict(row, result, context, exists=True)
    if verdict.outcome == "through" and result.holds and not row.proof:
        result.controls.append(await prove_through(shown, GIVE_A_PROOF))
    cell = cell_row(task, result, verdict, context)
    if verdict.outcome == "through":
        state.got_through.setdefault(task.id, []).append((cell, shown))
    return cell


async def _read_as_refused(state: ScenarioState, task: Task, row: AccessRow) -> CheckRecord:
    context, allowed = state.action_context(task), state.got_through.get(task.id, [])
    tried = any((task.id, name) in state.rows for name in row.allow)
    if row.proof or row.control:
        results = [shown.result for _, shown in allowed]
        needed = [each.view.seconds if each.view else (each.seen.elapsed_ms + 1) / 1000 for each in results]
        context.watch_seconds = HALF_AGAIN * max(needed, default=0)

    def doubted(result: ActionResult) -> bool:
        verdict = cell_verdict(row, result, context, exists=tried)
        if verdict.status is Status.PASS or (verdict.outcome == "through" and result.view and not row.proof):
            return not state.job_result.defers_confirmation
        return verdict.outcome == "unknown"

    result = await execute_with_live_session(row, context, doubted)
    verdict = cell_verdict(row, result, context, exists=tried)
    verdict, controls = await RefusedRead(row, Shown(row, context, result), allowed).weigh(verdict)
    if tried and not allowed and verdict.outcome in ("refused", "unknown"):
        verdict, controls = CellVerdict(Status.PASS, "refused"), [_NOBODY_GOT_THROUGH]
    result.controls += controls
    cell = cell_row(task, result, verdict, context)
    state.job_result.confirm_later(result.session, cell)
    if not tried:
        state.await_success(cell, result)
    return cell
