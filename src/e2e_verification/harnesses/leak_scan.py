"""The harness `leak-scan`: looks for the profile's `private` texts everywhere, as each role that may not see them."""

from collections.abc import Sequence
from dataclasses import dataclass

from e2e_verification.checks.access.seen_at import prove_seen
from e2e_verification.checks.context import StepContext
from e2e_verification.checks.controls import ControlResult, rest_on
from e2e_verification.checks.job import Job, JobResult
from e2e_verification.checks.private.texts import PrivateText, private_texts
from e2e_verification.checks.private.watch import PrivateWatch, as_drafted
from e2e_verification.checks.tasks import PlannedCheck
from e2e_verification.discovery.leaks.coverage import Coverage, prove_real
from e2e_verification.discovery.leaks.known_reads import KnownRead
from e2e_verification.discovery.leaks.objects import SoughtObject
from e2e_verification.discovery.leaks.scan import scan_for
from e2e_verification.discovery.openapi.spec import spec_of
from e2e_verification.documents.models.leaks.private import PRIVATE_ROW, Private
from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.clock import Stopwatch
from e2e_verification.drivers.target import Target
from e2e_verification.engine.harness import HarnessContext, StepPlan, nothing_checked
from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.verdicts import ReasonCode, Status
from e2e_verification.harnesses.selection import TargetArgs, is_named, step_plan_of, target_of
from e2e_verification.loading.documents import validate_part

_SUBJECT = "SCAN for leaks"


class LeakScanArgs(TargetArgs):
    """The `args` of `leak-scan`."""

    only: list[str] = []
    """Look only for the entries of `private` whose id matches one of these globs."""


def harness(context: HarnessContext) -> StepPlan:
    """Plan the harness `leak-scan`."""
    step = context.step
    args = validate_part(LeakScanArgs, step.args, step.source, "args")
    target = target_of(context, args)
    spec_of(target.profile)  # So that an error in it shows before any request.
    entries = [each for each in target.profile.private if any(is_named(each.id, it) for it in args.only or ["*"])]
    risks = step.risks & {Risk.DOWNLOAD}
    job = _LeakScanJob(id="leak-scan", risks=risks, source=step.source, alone=True, target=target, entries=entries)
    endpoints = [each for each in target.addresses.endpoints if each.url]
    step_plan = step_plan_of([job] if entries else [], target, args, endpoints)
    unknown = [pattern for pattern in args.only if not any(is_named(each.id, pattern) for each in entries)]
    if unknown:
        step_plan.blocked = nothing_checked(f": `only` names '{unknown[0]}', which is no entry of `private`")
    elif not entries:
        step_plan.blocked = nothing_checked(": the profile has no `private`, so there is nothing to look for")
    return step_plan


@dataclass(kw_only=True)
class _LeakScanJob(Job):
    """One scan for all entries, so that an address is requested once for each role."""

    target: Target
    entries: Sequence[Private]

    def planned(self) -> list[PlannedCheck]:
        risk = Risk.DOWNLOAD if self.risks else Risk.READ_ONLY
        return [
            PlannedCheck(PRIVATE_ROW + entry.id, role, _SUBJECT, risk)
            for entry in self.entries
            for role in self.target.roles
            if role not in entry.allow
        ]

    async def run(self, context: StepContext, job_result: JobResult) -> None:
        target, stopwatch = self.target, Stopwatch()
        texts = [each for each in private_texts(target) if any(each.written is entry for entry in self.entries)]
        watch = PrivateWatch(target, job_result.rows.append)
        seen_at = {text: await prove_seen(text, watch, context) for text in texts if text.seen_at}
        reads = [
            KnownRead(read, target.variables.scope(target.roles[read.role or ""]).with_values(text.ids))
            for text in texts
            if (read := text.seen_at)
        ]
        objects = [SoughtObject([text], dict(text.ids), list(dict.fromkeys(text.ids.values()))) for text in texts]
        coverage = await scan_for(objects, watch, context, reads)
        leaking = {row.id for row in watch.rows.values() if row.reason_code in (ReasonCode.LEAK, ReasonCode.DRAFT)}
        job_result.rows += [
            _row_of(text, seen_at.get(text) or prove_real(text, watch), coverage)
            for text in texts
            if text.row_id not in leaking
        ]
        row = self.row(Status.PASS)
        row.subject, row.expected, row.observed = _SUBJECT, "the scan runs to its end", coverage.summary
        row.notes, row.measurements, row.elapsed_ms = coverage.notes, coverage.measurements, stopwatch.elapsed_ms
        rest_on(row, *coverage.controls)
        job_result.rows.append(row)


def _row_of(text: PrivateText, control: ControlResult, coverage: Coverage) -> CheckRecord:
    """Return the row of an entry that was shown to nobody who may not see it."""
    row = CheckRecord.of(text.row_id, Status.PASS, subject=_SUBJECT, title=text.written.title)
    row.source, row.expected, row.observed = str(text.written.source), text.expected, coverage.summary
    rest_on(row, control, *coverage.controls, as_drafted("nobody else sees it") if text.is_a_draft else None)
    return row
