"""One scenario while it runs: its marker, captures, open resources and rows, and its reads."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from e2e_verification.checks.access.cell import cell_row, cell_verdict
from e2e_verification.checks.action import ActionContext, ActionResult
from e2e_verification.checks.context import StepContext
from e2e_verification.checks.dispatch import execute_with_live_session, may_be_logged_out, poll_until
from e2e_verification.checks.job import JobResult, UnconfirmedRefusal
from e2e_verification.checks.marker import new_marker
from e2e_verification.checks.results import CHECK_ERRORS, error_row, judged_row
from e2e_verification.checks.tasks import Task, role_named
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.models.expectations import Capture
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Json, as_text
from e2e_verification.drivers.guard import Permit
from e2e_verification.drivers.resources import Resources
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.variables import VariableScope
from e2e_verification.evidence.records import AccessCell, CheckRecord
from e2e_verification.evidence.verdicts import Status
from e2e_verification.expect.capture import NothingCaptured, capture
from e2e_verification.expect.observation import Comparison, Observation

Captures = dict[str, Json]


def _parts_of(secret: Json) -> Iterator[str]:
    """A list of recovery codes comes back one code at a time."""
    if isinstance(secret, dict | list):
        for item in secret.values() if isinstance(secret, dict) else secret:
            yield from _parts_of(item)
    else:
        yield as_text(secret)


class ScenarioState:
    def __init__(self, context: StepContext, target: Target, report: JobResult) -> None:
        self.context = context
        self.target = target
        self.report = report
        self.marker = new_marker()
        self.captures: Captures = {}
        self.secret_names: frozenset[str] = frozenset()
        self.resources = Resources()
        self.last_seen: Observation | None = None
        self.rows: dict[tuple[str, str], CheckRecord] = {}

    def keep(self, row: CheckRecord) -> CheckRecord:
        self.rows[row.id, row.role] = row
        return row

    def row_of(self, task: Task) -> CheckRecord | None:
        return self.rows.get((task.id, task.role_name))

    def acting(
        self, task: Task, action: Action | None = None, captures: Captures | None = None, permit: Permit | None = None
    ) -> ActionContext:
        """For the task's own action, or for `action`, a part of its cleanup."""
        role = role_named(self.target, action.role, task.bindings) if action and action.role else task.role
        values = {"marker": self.marker, **(self.captures if captures is None else captures)}
        scope = VariableScope(self.target.variables, role, values, task.bindings, secret_names=self.secret_names)
        permit = permit or Permit(frozenset({Risk.READ_ONLY}) | (task.risks & {Risk.DOWNLOAD}))
        permit.risks &= self.context.granted
        forgery, outsider = (None, False) if action else (task.forgery, task.outsider)
        return ActionContext(self.context, self.target, scope, permit, self.resources, task.id, forgery, outsider)

    def take(
        self, sources: Mapping[str, Capture], seen: Observation, acting: ActionContext
    ) -> tuple[Captures, list[Comparison]]:
        """What the captures find, and a failed comparison for each that finds nothing."""
        found: Captures = {}
        misses = []
        for name, source in sources.items():
            try:
                found[name] = capture(source, seen, acting.scope)
            except NothingCaptured as nothing:
                misses.append(Comparison(False, f"a value to capture as {name}", str(nothing)))
                continue
            if source.secret:
                self.secret_names |= {name}
                for part in _parts_of(found[name]):
                    self.target.redactor.add_secret(part)
        return found, misses

    def capture_from(self, task: Task, performed: ActionResult, acting: ActionContext) -> Captures:
        """Also after a miss: cleanup needs the id of a wrong object too, and a secret must be masked."""
        self.last_seen = performed.seen
        if not task.check.capture:
            return {}
        found, misses = self.take(task.check.capture, performed.seen, acting)
        if performed.holds and not task.expects_refusal:
            performed.comparisons += misses
        for name in task.check.capture:
            self.captures.pop(name, None)  # An earlier value of that name would be the wrong object's.
        self.captures.update(found)
        return found

    async def read(self, task: Task) -> CheckRecord:
        try:
            if isinstance(task.check, AccessRow):
                return self.keep(await self._read_cell(task, task.check))
            return self.keep(await self._read_check(task))
        except CHECK_ERRORS as trouble:
            row = error_row(task, trouble)
            if isinstance(task.check, AccessRow):
                row.access = AccessCell(allowed=not task.outsider, outcome="unknown")
            return self.keep(row)

    async def _read_check(self, task: Task) -> CheckRecord:
        acting, started = self.acting(task), time.perf_counter()
        if task.check.until:
            performed = await poll_until(task.check, acting, task.check.until)
        else:
            performed = await execute_with_live_session(
                task.check, acting, self._doubt(lambda each: each.holds, may_be_logged_out)
            )
        self.capture_from(task, performed, acting)
        row = judged_row(task, performed, self.target.redactor)
        if task.check.until:  # What a reader wants to know is how long the wait was, not its last try.
            row.elapsed_ms = round((time.perf_counter() - started) * 1000)
        elif performed.refused:
            self._confirm_later(performed, row)
        return row

    async def _read_cell(self, task: Task, check: AccessRow) -> CheckRecord:
        acting = self.acting(task)
        insiders = [row for name in check.allow if (row := self.rows.get((task.id, name)))]
        in_vain = bool(insiders) and not any(row.access and row.access.outcome == "through" for row in insiders)
        exists = bool(insiders) or not task.outsider

        def passes(performed: ActionResult) -> bool:
            return cell_verdict(check, performed, acting, exists=exists).status is Status.PASS

        def doubted(performed: ActionResult) -> bool:
            return cell_verdict(check, performed, acting, exists=exists).outcome in ("refused", "unknown")

        performed = await execute_with_live_session(check, acting, self._doubt(passes, doubted))
        verdict = cell_verdict(check, performed, acting, exists=exists, nobody_got_through=in_vain)
        row = cell_row(task, performed, verdict, acting)
        if task.outsider:
            self._confirm_later(performed, row)
        return row

    def _doubt(
        self, passes: Callable[[ActionResult], bool], doubted: Callable[[ActionResult], bool]
    ) -> Callable[[ActionResult], bool]:
        """A refusal that passes can wait for the one `whoami` that follows the role's last."""
        if self.report.refusals is None:
            return doubted
        return lambda performed: not passes(performed) and doubted(performed)

    def _confirm_later(self, performed: ActionResult, row: CheckRecord) -> None:
        if self.report.refusals is not None and performed.session and row.status.stands:
            self.report.refusals.append(UnconfirmedRefusal(performed.session, performed.generation, row))

    async def exists_for_an_insider(self, task: Task, row: AccessRow) -> bool:
        """Whether an allowed role finds anything at the address of a mutating row. It only reads there."""
        reading = Action.model_construct(path=row.path, base=row.base, session=row.session, query=row.query)
        for name in row.allow if row.path and not row.denied_only else ():
            with suppress(*CHECK_ERRORS):
                insider = replace(task, role=self.target.roles[name])
                status = (await execute_with_live_session(reading, self.acting(insider))).seen.status or 0
                if 200 <= status < 300 or status == 405:
                    return True
        return False
