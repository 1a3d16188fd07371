"""Start a run, or go on with one: from options to sealed evidence and reports."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from e2e_verification import __version__
from e2e_verification.app.next_commands import advise
from e2e_verification.app.options import Options
from e2e_verification.app.planner import narrowed, plan_of, whole_plan, with_last_failed
from e2e_verification.checks.context import RunJournal
from e2e_verification.documents.errors import InvalidInput
from e2e_verification.drivers.errors import Blocked
from e2e_verification.engine.identity import digests_of
from e2e_verification.engine.plan import Plan
from e2e_verification.engine.resume import change_since, journal_answers
from e2e_verification.engine.run import Choices, Progress, Run
from e2e_verification.engine.run_folders import new_run_dir
from e2e_verification.engine.signals import run_until_done
from e2e_verification.evidence.directory import RunDirectory, check_run_place
from e2e_verification.evidence.files import RUN, current_user, is_disk_full
from e2e_verification.evidence.journal.events import JournalUnwritable
from e2e_verification.evidence.journal.replay import History
from e2e_verification.evidence.reader import StoredRun, read_run
from e2e_verification.evidence.records import CONTRACT_VERSION, Approval, Invocation, RunRecord, now
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.evidence.verdicts import Status
from e2e_verification.harnesses.profile_checks import not_run, uncovered_operations
from e2e_verification.reports.command_lines import command_line
from e2e_verification.reports.model import residue_name
from e2e_verification.reports.render import Reports, check_report_places, withdraw_reports, write_reports


@dataclass(frozen=True)
class FinishedRun:
    """A run as it is stored, with its reports and its seal."""

    stored: StoredRun
    reports: Reports
    seal: str


def start(options: Options, progress: Progress) -> FinishedRun:
    """Plan a new run, and carry it out."""
    plan = whole_plan(options, options.targets(Redactor()))
    if options.last_failed:
        options = with_last_failed(options, plan)
    path = options.run_dir or new_run_dir(plan)
    with new_run(narrowed(plan, options), options, path, progress) as run:
        return _carry_out(run, options, path)


@contextmanager
def new_run(plan: Plan, options: Options, path: Path, progress: Progress) -> Iterator[Run]:
    """Give a run that has not begun, with its directory locked."""
    choices = choices_of(options)
    workflow = plan.loaded.workflow
    record = RunRecord(
        run_id=path.resolve().name,
        batch_id=options.batch_id,
        workflow=workflow.name,
        workflow_digest=plan.loaded.digest,
        profile=workflow.profile,
        status=Status.BLOCKED,
        started_at=now(),
        today=plan.targets.settings.today.isoformat(),
    )
    _describe(record, plan, options)
    check_run_place(path)
    check_report_places(path, options.reports)
    with disk_errors_explained(path), RunDirectory.create(path, plan.targets.settings.redactor) as directory:
        yield Run(plan, record, directory, RunJournal(directory), choices, progress)


@contextmanager
def disk_errors_explained(path: Path) -> Iterator[None]:
    """Say what is left on the target, and how to go on, when no report can be written to say it."""
    try:
        yield
    except (OSError, JournalUnwritable) as error:
        cause = error if isinstance(error, OSError) else error.__context__
        if not (isinstance(cause, OSError) and is_disk_full(cause)):
            raise
        lines = [f"{path} cannot be written ({cause.strerror}), so the run has stopped."]
        for left in History.read(path).residue():
            lines.append(f"test data remains, or may remain: {residue_name(left)}, marker {left.marker}")
        resume = f"go on with `{command_line('resume', '--run-dir', path)}` and the same approvals"
        lines.append(f"Free some space, and then {resume if (path / RUN).exists() else 'start the run again'}.")
        raise Blocked("\n".join(lines)) from None


def resume_run(options: Options, progress: Progress) -> FinishedRun:
    """Go on with a stored run, if its documents and its target still allow that."""
    assert options.run_dir is not None
    redactor = Redactor()
    with disk_errors_explained(options.run_dir), RunDirectory.open(options.run_dir, redactor) as directory:
        record, options, plan = reopen(options, directory)
        journal = RunJournal(directory)
        change = change_since(record, plan, journal.history)
        if change:
            record.variable_digests = {}
        _describe(record, plan, options)
        if change:
            record.warnings.append(f"every step ran afresh, since {change}")
            record.steps = {}
        check_report_places(directory.path, options.reports)
        journal_answers(journal, options.resolve)
        options.reports += withdraw_reports(directory.path)  # Now, since this process may be killed.
        assert options.run_dir is not None
        return _carry_out(
            Run(plan, record, directory, journal, choices_of(options), progress), options, options.run_dir
        )


def reopen(options: Options, directory: RunDirectory) -> tuple[RunRecord, Options, Plan]:
    """Return a stored run, the options to go on with, and today's plan of it."""
    record, options = recall_run(options)
    return (
        record,
        options,
        plan_of(options, directory.redactor, date.fromisoformat(record.today) if record.today else None),
    )


def recall_run(options: Options) -> tuple[RunRecord, Options]:
    """Return the stored run, with today's flags laid over those that it was started with."""
    assert options.run_dir is not None
    record = read_run(options.run_dir).run
    if record.contract_version != CONTRACT_VERSION:
        raise InvalidInput(
            f"{options.run_dir} holds a run of contract {record.contract_version}, which has no journal: nobody can "
            "tell what it sent, so it cannot go on. `report` still reads it; start a new run."
        )
    if record.invocation.command == "merge":
        raise InvalidInput(
            f"{options.run_dir} is a merge of shards; go on in the shards' own directories, and merge again"
        )
    options = replace(options, invocation=_laid_over(record.invocation, options.invocation))
    if not (options.invocation.workflow_file or options.invocation.config_file):
        raise InvalidInput(f"{options.run_dir} does not say which workflow it ran; name it with --workflow")
    return record, options


def _laid_over(stored: Invocation, given: Invocation) -> Invocation:
    def found(name: str) -> str:
        """From the directory that the run was started in; a checkout that was moved has the same files here."""
        there = Path(stored.directory, name)
        return str(there) if name and stored.directory != str(Path.cwd()) and there.exists() else name

    files = {key: found(getattr(stored, key)) for key in ("workflow_file", "config_file", "within")}
    env_files = [path for path in map(found, stored.env_files) if Path(path).exists()]
    # Code is loaded, and steps are left out, only on today's word.
    kept = stored.model_copy(update={**files, "env_files": env_files, "adapters": [], "steps": []})
    if given.workflow_file:
        kept.config_file = ""
    return kept.model_copy(update={key: value for key, value in given if value and key != "command"})


def choices_of(options: Options) -> Choices:
    """Return what the options approve and select."""
    return Choices(options.approve, options.invocation.steps, options.rerun, options.shard, options.pause)


def _describe(record: RunRecord, plan: Plan, options: Options) -> None:
    settings = plan.targets.settings
    record.tool_version, record.source_revision = __version__, settings.environ.get("E2E_SOURCE_SHA", "unknown")
    record.profile_digest, record.targets, record.scope = plan.profile_digest, plan.addresses, plan.scope()
    record.variable_digests = digests_of(plan, record.variable_digests, is_shard=bool(options.invocation.shard))
    record.warnings, record.not_run = plan.warnings, not_run(planned.step_plan for planned in plan.steps)
    record.uncovered_operations, record.approval_risks = uncovered_operations(plan), plan.approval_risks
    if not record.steps:  # On `resume`, what the finished steps have seen stands.
        entries = (entry for target in plan.used_targets for entry in target.profile.private)
        record.private_not_checked = list(dict.fromkeys(each.id for each in entries if each.text or each.allow))
    record.next_commands, record.unexpected_passes = [], []
    here = {"directory": str(Path.cwd()), "commands": sorted(settings.commands)}
    record.invocation = options.invocation.model_copy(update=here)
    for key in ("api_base", "web_base"):
        if "@" in getattr(record.invocation, key):  # Refused as an address, and not to be stored either.
            setattr(record.invocation, key, "")
    record_approvals(record, options)


def record_approvals(record: RunRecord, options: Options) -> None:
    """Add today's approvals to the record, with who gave them."""
    user, given = current_user(), dict.fromkeys(options.approve)
    record.approvals += [Approval(name=name, at=now(), user=user, approved_by=options.approved_by) for name in given]


def _carry_out(run: Run, options: Options, path: Path) -> FinishedRun:
    with run.directory.logging(run.plan.targets.settings.wire_log):
        run_until_done(run.execute, run.interrupted)
    run.record.finished_at = now()
    return conclude(run, options, path)


def conclude(run: Run, options: Options, path: Path) -> FinishedRun:
    """Write the run's last record, seal its evidence, and write its reports."""
    run.update_status()
    advise(run, options, path)
    run.directory.write_run(run.record)
    if run.journal.history.settled:
        run.journal.captures.delete()
    seal = run.directory.seal() if run.record.finished_at else ""
    stored = read_run(path)
    return FinishedRun(stored, write_reports(stored, [*options.reports, *withdraw_reports(path)]), seal)
