"""Which runs are the shards of one whole, and a step's result when their shares are put together."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from e2e_verification.checks.job import JobResult
from e2e_verification.checks.private.watch import once_for_each_route
from e2e_verification.documents.models.workflow import Step
from e2e_verification.engine.decisions import Halt
from e2e_verification.engine.results import executed, halted
from e2e_verification.evidence.files import CHECKS, step_folder
from e2e_verification.evidence.journal.replay import Attempt
from e2e_verification.evidence.records import CheckRecord, Invocation, RunRecord, StepMetadata, StepResult
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status, worst

_MOST_NAMED = 10


@dataclass(frozen=True)
class Share:
    """What one shard made of one step."""

    shard: str
    result: StepResult
    rows: Sequence[CheckRecord]

    @property
    def ran(self) -> bool:
        return bool(self.result.started_at)

    @property
    def empty(self) -> bool:
        return self.result.status is Status.SKIP and self.result.metadata.reason_code == ReasonCode.OTHER_SHARD


def inputs_of(run: RunRecord) -> dict[str, str]:
    """Return what decides which checks there are, who gets which, and what they are about.

    The shards that have an entry must agree on it.
    """
    return {
        "workflow": run.workflow_digest,
        "profile or --env": run.profile_digest,
        "target": ", ".join(run.targets),
        "choice of --step": ", ".join(sorted(set(run.invocation.steps))),
        "choice of checks": _choice_of(run.invocation),
        "number of shards": str(place_of(run)[1]),
        "version of e2e-verify": run.tool_version,
        "source revision": run.source_revision,
        **({"--run-id": run.batch_id} if run.batch_id else {}),
        **{f"value of {name}": each.digest for name, each in run.variable_digests.items()},
    }


def _choice_of(given: Invocation) -> str:
    jobs = {step: sorted(keys) for step, keys in sorted(given.jobs.items())}
    return repr([*(sorted(set(names)) for names in (given.only, given.tags, given.roles)), jobs])


def place_of(run: RunRecord) -> tuple[int, int]:
    """Return a shard's number and the number of shards; zeros for a run that is no shard."""
    number, _, of = run.invocation.shard.partition("/")
    return (int(number), int(of)) if number.isdecimal() and of.isdecimal() else (0, 0)


def missing(runs: Sequence[RunRecord]) -> Iterator[str]:
    """Yield a problem for each shard that is not among these."""
    of = place_of(runs[0])[1]
    absent = sorted(set(range(1, of + 1)) - {place_of(run)[0] for run in runs})
    yield from (f"shard {number}/{of} is missing" for number in absent[:_MOST_NAMED])
    if len(absent) > _MOST_NAMED:
        yield f"{len(absent) - _MOST_NAMED:,} more shards are missing"


def overlap(shares: Iterable[Share]) -> str:
    """Return a problem if two shards ran the same check, as when a file that no digest covers differs."""
    owners: dict[object, str] = {}
    for share in shares:
        for row in share.rows:
            for key in (row.position,) if row.sighting else (row.position, row.key):
                if (owner := owners.setdefault(key, share.shard)) != share.shard:
                    return (
                        f"shards {owner} and {share.shard} overlap at {row.id}, so they had different lists of checks"
                    )
    return ""


def joined(shares: Sequence[Share], attempts: Iterable[Attempt], gap: str) -> tuple[StepResult, list[CheckRecord]]:
    """Return a step's result and rows from its shares. `gap` says why they may not be all of it."""
    first = shares[0].result
    step = Step.model_construct(id=first.step_id, harness=first.harness, risk=first.risk)
    ran = [share for share in shares if share.ran]
    held = [share for share in shares if not share.ran and not share.empty]
    rows = once_for_each_route(sorted((row for share in ran for row in share.rows), key=lambda row: row.position))
    if ran:
        result = executed(step, rows, [_beyond_rows(share) for share in ran], attempts)
        _add_times(result, [share.result for share in ran])
        gap = gap or (f"it ran in some shards only; {_why_held(held)}" if held else "")
    else:
        result = halted(step, _common_halt(shares, held))
    result.cleanup.required = first.cleanup.required
    wanted = (name for share in shares for name in share.result.metadata.missing_approvals)
    result.metadata.missing_approvals = list(dict.fromkeys(wanted))
    advice = (each for share in shares for each in share.result.recommended_next_steps)
    result.recommended_next_steps = list(dict.fromkeys(advice))
    if gap:
        result.status = worst([result.status, Status.BLOCKED])
        result.functional_status = worst([result.functional_status, Status.BLOCKED])
        result.metadata.set_reason(Reason(ReasonCode.INCOMPLETE_MERGE, gap))
    return result, rows


def _common_halt(shares: Sequence[Share], held: Sequence[Share]) -> Halt:
    if not held:
        return Halt(Status.BLOCKED, Reason(ReasonCode.INCOMPLETE_MERGE, "no shard ran it"))
    gravest = worst(share.result.status for share in held)
    reason = next(share.result.metadata.cause for share in held if share.result.status is gravest)
    if reason.code is ReasonCode.NO_FAILURE and len(held) < len(shares):
        wording = "a step that it needs failed, but not in the shards that hold its checks"
        return Halt(Status.BLOCKED, Reason(ReasonCode.INCOMPLETE_MERGE, wording))
    return Halt(gravest, reason)


def _why_held(held: Iterable[Share]) -> str:
    shards: defaultdict[str, list[str]] = defaultdict(list)
    for share in held:
        shards[share.result.metadata.reason].append(share.shard)
    return "; ".join(f"in {', '.join(names)} {reason}" for reason, names in shards.items())


def _beyond_rows(share: Share) -> JobResult:
    """Return what the harness reported besides its rows; the rest is worked out again from all the rows."""
    result = share.result
    of_rows = {artifact.path for row in share.rows for artifact in row.artifacts}
    checks_file = f"{step_folder(result.step_id)}/{CHECKS}"
    return JobResult(
        artifacts=[artifact for artifact in result.artifacts if artifact.path not in of_rows],
        findings=[finding for finding in result.findings if finding.evidence[:1] != [checks_file]],
        metadata=result.metadata.model_dump(exclude=set(StepMetadata.model_fields) - {"error"}, exclude_defaults=True),
    )


def _add_times(result: StepResult, parts: Sequence[StepResult]) -> None:
    result.started_at = min(part.started_at for part in parts)
    result.finished_at = max(part.finished_at for part in parts)
    result.metadata.attempts = max(part.metadata.attempts for part in parts)
    result.metadata.elapsed_ms = max(part.metadata.elapsed_ms for part in parts)


def usual_inputs(runs: Iterable[RunRecord]) -> Mapping[str, str]:
    """Return the inputs of most shards, so that the odd one out is blamed, wherever it stands in the list."""
    counted = Counter(entry for run in runs for entry in inputs_of(run).items())
    return dict(entry for entry, _ in reversed(counted.most_common()))
