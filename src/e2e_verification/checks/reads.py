"""Runs a task that only reads, and keeps its row."""

from e2e_verification.checks.access.reading import read_cell
from e2e_verification.checks.action import ActionResult
from e2e_verification.checks.controls import SAY_WHAT_IT_SHOWS, rest_on
from e2e_verification.checks.dispatch import execute_with_live_session, may_be_logged_out, poll_until
from e2e_verification.checks.results import TaskResult, error_row, judged_row
from e2e_verification.checks.scenario_state import ScenarioState
from e2e_verification.checks.tasks import Task
from e2e_verification.checks.through import Shown, prove_through
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.drivers.clock import Stopwatch
from e2e_verification.drivers.errors import CHECK_ERRORS
from e2e_verification.drivers.http.retry import BUSY
from e2e_verification.evidence.records import AccessCell


async def run_read(state: ScenarioState, task: Task) -> TaskResult:
    """Run a check, or a cell of an access row, that changes nothing."""
    try:
        if isinstance(task.check, AccessRow):
            return TaskResult(state.keep(await read_cell(state, task, task.check)))
        return await _read_check(state, task)
    except CHECK_ERRORS as error:
        row = error_row(task, error)
        if isinstance(task.check, AccessRow):
            row.access = AccessCell(allowed=not task.must_be_refused, outcome="unknown")
        return TaskResult(state.keep(row))


async def _read_check(state: ScenarioState, task: Task) -> TaskResult:
    def doubted_now(result: ActionResult) -> bool:
        if task.expects_refusal and 200 <= (result.seen.status or 0) < 300 and not (result.refused or result.view):
            return False  # It got data. A second try that is refused would hide that.
        return may_be_logged_out(result) and not (result.holds and state.job_result.defers_confirmation)

    context, watch, until = state.action_context(task), Stopwatch(), task.check.until
    if until:
        result = await poll_until(task.check, context, until)
    else:
        result = await execute_with_live_session(task.check, context, doubted_now)
    state.capture_from(task, result, context)
    row = judged_row(task, result, state.target.redactor)
    if until:  # What a reader wants to know is how long the wait was, not its last try.
        row.elapsed_ms = watch.elapsed_ms
    elif result.is_negative:
        state.job_result.confirm_later(result.session, row)
    if row.status.stands:
        rest_on(row, await prove_through(Shown(task.check, context, result), SAY_WHAT_IT_SHOWS))
    status = result.seen.status or 0
    turned_away = result.failure or 400 <= status < 500 or (300 <= status < 400 and not task.check.expect.headers)
    if turned_away and status not in BUSY and not task.check.mock:
        state.await_success(row, result)
    return TaskResult(state.keep(row), result.seen)
