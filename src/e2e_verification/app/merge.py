"""`merge`: join the shards of a run into one sealed run, which is BLOCKED unless they make up the whole."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from e2e_verification.app.run import FinishedRun
from e2e_verification.documents.errors import InvalidInput
from e2e_verification.drivers.errors import Blocked
from e2e_verification.engine.decisions import run_status
from e2e_verification.engine.shards import Share, inputs_of, joined, missing, overlap, place_of, usual_inputs
from e2e_verification.evidence.audit import audit
from e2e_verification.evidence.directory import RunDirectory, check_run_place
from e2e_verification.evidence.files import NoRun
from e2e_verification.evidence.journal.replay import History
from e2e_verification.evidence.merge_files import AlreadyRedacted, ShardFiles
from e2e_verification.evidence.reader import StoredRun, read_run
from e2e_verification.evidence.records import Invocation, Residue, RunRecord, now
from e2e_verification.reports.command_lines import command_line
from e2e_verification.reports.model import ReportModel
from e2e_verification.reports.render import check_report_places, write_reports


@dataclass
class _Shard:
    """A shard's run, with the artifacts that its bundle left out."""

    stored: StoredRun
    withheld: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return "{}/{}".format(*place_of(self.stored.run))


@dataclass
class _Intake:
    """The runs that `merge` was given: those that can be used, and what is wrong with the others."""

    read: list[StoredRun] = field(default_factory=list)
    usable: list[_Shard] = field(default_factory=list)  # In the order of their numbers.
    problems: list[str] = field(default_factory=list)


def merge_shards(paths: Sequence[Path], run_dir: Path, reports: Sequence[str] = ()) -> FinishedRun:
    """Join the shards into a new, sealed run, and write its reports."""
    for path in paths:
        if run_dir.resolve().is_relative_to(path.resolve()):
            raise InvalidInput(
                f"{run_dir} lies in the shard {path}, and would break its seal. Choose another --run-dir."
            )
    check_run_place(run_dir)
    check_report_places(run_dir, reports)
    intake = _take_in(paths)
    if not intake.usable:
        removals = (f"test data may remain: {each.command}" for each in _residue(intake.read))
        raise Blocked("\n".join(["no shard can be merged:", *intake.problems, *dict.fromkeys(removals)]))
    with RunDirectory.create(run_dir, AlreadyRedacted()) as directory:
        _write(directory, intake)
        seal = directory.seal()
    stored = read_run(run_dir)
    return FinishedRun(stored, write_reports(stored, reports), seal)


def _take_in(paths: Sequence[Path]) -> _Intake:
    intake = _Intake()
    for path in paths:
        try:
            intake.read.append(read_run(path))
        except InvalidInput as error:
            intake.problems.append(error.problem if isinstance(error, NoRun) else str(error))
    sound = [shard for shard in map(_Shard, intake.read) if _is_sound(shard, intake.problems)]
    usual = usual_inputs(shard.stored.run for shard in sound) if sound else {}
    taken: dict[str, _Shard] = {}
    for shard in sorted(sound, key=lambda each: place_of(each.stored.run)):
        which = f"shard {shard.name} in {shard.stored.path}"
        if differing := [name for name, value in inputs_of(shard.stored.run).items() if value != usual[name]]:
            intake.problems.append(f"{which} has another {' and '.join(differing)} than the others")
        elif taken.setdefault(shard.name, shard) is not shard:
            intake.problems.append(f"{which} is doubled: it is also in {taken[shard.name].stored.path}")
    intake.usable = list(taken.values())
    intake.problems += missing([shard.stored.run for shard in intake.usable]) if taken else ()
    return intake


def _is_sound(shard: _Shard, problems: list[str]) -> bool:
    stored = shard.stored
    if not place_of(stored.run)[0]:
        faults = ["was not run with --shard"]
    elif not stored.finished:
        faults = ["did not finish"]
    else:
        # Residue is a verdict on the target, not a flaw in the evidence; the merged run lists it.
        audited = audit(stored.path, environ={}, with_residue=False)
        shard.withheld, faults = audited.withheld, [f"fails its audit: {each}" for each in audited.problems]
    problems += [f"the run in {stored.path} {fault}" for fault in faults[:1]]
    return not faults


def _write(directory: RunDirectory, intake: _Intake) -> None:
    files = ShardFiles(directory.path)
    for shard in intake.usable:
        files.add(shard.stored, f"shard{place_of(shard.stored.run)[0]}", shard.withheld)
        directory.log(f"merged shard {shard.name} from {shard.stored.path}, seal {shard.stored.seal_digest}")
    shares = {step_id: list(_shares(intake.usable, step_id)) for step_id in intake.usable[0].stored.run.steps}
    problems = [*intake.problems, *filter(None, map(overlap, shares.values()))]
    record = _record(directory.path.resolve().name, intake, problems)
    gap = f"the merge is incomplete: {problems[0]}" if problems else ""
    history = History.read(directory.path)
    for step_id, its_shares in shares.items():
        result, rows = joined(its_shares, history.of_step(step_id).values(), gap)
        record.steps[step_id] = result
        # A shard calls a known failure mended when its own share of the checks passes.
        failing = {row.known for row in rows}
        wrong = {each.warning for each in record.unexpected_passes if each.known in failing}
        record.unexpected_passes = [each for each in record.unexpected_passes if each.warning not in wrong]
        record.warnings = [each for each in record.warnings if each not in wrong]
        if result.started_at:
            directory.write_step(result, rows)
    statuses = [*(step.status for step in record.steps.values()), *(left.status for left in record.residue)]
    record.status = run_status(statuses, ended=True)
    if record.status.stands:
        record.next_commands = []
    directory.write_run(record)


def _shares(shards: Iterable[_Shard], step_id: str) -> Iterator[Share]:
    return (Share(shard.name, shard.stored.run.steps[step_id], shard.stored.checks(step_id)) for shard in shards)


def _record(run_id: str, intake: _Intake, problems: list[str]) -> RunRecord:
    """Return the merged run without its steps.

    It names no workflow file, since a write is resumed or removed in the shard that sent it.
    """
    runs = [shard.stored.run for shard in intake.usable]
    record = runs[0].model_copy(update={"run_id": run_id, "steps": {}})
    record.batch_id = max(run.batch_id for run in runs)
    kept = record.invocation.model_dump(include={"environment", "only", "tags", "roles", "jobs"}, by_alias=False)
    record.invocation = Invocation(command="merge", **kept)
    if problems:  # A resume would send the writes of the shards that were left out again; without a digest it refuses.
        record.workflow_digest = ""
    record.started_at, record.updated_at = min(run.started_at for run in runs), now()
    record.finished_at = max(run.finished_at or "" for run in runs)
    approvals = (approval for run in runs for approval in run.approvals)
    record.approvals = list({(each.name, each.user, each.approved_by): each for each in approvals}.values())
    record.residue = _residue(intake.read)
    record.private_not_checked = [
        name for name in record.private_not_checked if all(name in run.private_not_checked for run in runs)
    ]
    record.warnings = list(dict.fromkeys([*problems, *(warning for run in runs for warning in run.warnings)]))
    record.unexpected_passes = list({each.warning: each for run in runs for each in run.unexpected_passes}.values())
    record.next_commands = list(dict.fromkeys(_next_commands(intake.read)))
    return record


def _residue(runs: Iterable[StoredRun]) -> list[Residue]:
    """Return the residue of all shards, also of those that were left out: their test data is there all the same."""
    left = {
        (each.step, each.check, each.marker): each.model_copy(update={"command": ReportModel(stored).removal(each)})
        for stored in runs
        for each in stored.run.residue
    }
    return list(left.values())


def _next_commands(runs: Sequence[StoredRun]) -> Iterator[str]:
    # A shard that got no check is BLOCKED by itself, and nothing is to be done about it.
    busy = [run for run in runs if not all(Share("", step, ()).empty for step in run.run.steps.values())]
    commands = [command for run in busy for command in ReportModel(run).next_commands]
    yield from commands
    if commands:
        yield command_line("merge", *(run.path for run in runs), "--run-dir", "NEW-DIR")
