"""The commands that read run directories."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from e2e_verification.cli import options as flags
from e2e_verification.cli.options import FailOn, Format
from e2e_verification.cli.output import emit, leave, plain_errors, show


def report(
    run_dir: flags.StoredRunDir,
    format: Annotated[Format, Option(help="The kind of report.")] = Format.HTML,
    output: Annotated[Path | None, Option(metavar="FILE", help="By default in the run directory.")] = None,
    as_json: flags.AsJson = False,
) -> None:
    """Render a run, whatever its verdict."""
    from e2e_verification.evidence.reader import read_run
    from e2e_verification.reports.formats.text import summary
    from e2e_verification.reports.registry import ReportFormat, write_report

    with plain_errors(as_json):
        stored = read_run(run_dir)
        path = write_report(stored, ReportFormat(format), output)
        text = summary(stored) if format is Format.TEXT and output is None else f"Report: {path}"
        if as_json or path.is_file():  # Else the report itself went to a pipe, and a line after it would spoil it.
            emit(as_json, {"reportPath": path.absolute()}, text)


def audit(
    run_dir: flags.StoredRunDir,
    seal: Annotated[str | None, Option(metavar="DIGEST", help="The seal's digest, as the run printed it.")] = None,
    bundle: Annotated[Path | None, Option(metavar="FILE.zip", help="Write a copy that is safe to share.")] = None,
    env_files: flags.EnvFiles = None,
    as_json: flags.AsJson = False,
) -> None:
    """Check a run's seal, completeness and residue, and scan it for secrets."""
    from e2e_verification.documents.parse.text_files import read_env_file
    from e2e_verification.evidence import audit as auditing
    from e2e_verification.reports.wording import one_line

    with plain_errors(as_json):
        environ = {name: value for file in env_files or () for name, value in read_env_file(Path(file)).items()}
        result = auditing.audit(run_dir, seal=seal, environ=environ | dict(os.environ))
        lines = [*(f"problem: {each}" for each in result.problems), *(f"note: {each}" for each in result.notes)]
        verdict = "sound" if result.ok else "NOT sound"
        lines.append(f"The evidence is {verdict}: {result.files} files, seal {result.digest or 'none'}")
        document = result.model_dump()
        if bundle and result.ok:
            document |= {"bundlePath": bundle.absolute(), "withheld": auditing.bundle(run_dir, bundle)}
        if bundle:
            lines.append(f"Bundle: {bundle}" if result.ok else "No bundle was written.")
        emit(as_json, document, "\n".join(one_line(line, 1000) for line in lines))
        raise Exit(0 if result.ok else 2)


def diff(
    old: Annotated[Path, Argument(help="The earlier run's directory.")],
    new: Annotated[Path, Argument(help="The later run's directory.")],
    as_json: flags.AsJson = False,
) -> None:
    """Compare two runs. Exits with 2 on a regression."""
    from e2e_verification.evidence.reader import read_run
    from e2e_verification.reports import diff as diffing

    with plain_errors(as_json):
        changes = diffing.diff(read_run(old), read_run(new))
        emit(as_json, {**changes.model_dump(), "regressed": changes.regressed}, changes.text())
        raise Exit(2 if changes.regressed else 0)


def merge(
    shards: Annotated[list[Path], Argument(metavar="DIR...", help="The run directory of each shard.")],
    run_dir: Annotated[Path, Option(metavar="DIR", help="Where the joined run goes.")],
    reports: flags.Reports = None,
    fail_on: flags.Strictness = FailOn.FAIL,
    as_json: flags.AsJson = False,
) -> None:
    """Join the shards of a run. BLOCKED unless they make up the whole."""
    from e2e_verification.app.merge import merge_shards

    with plain_errors(as_json):
        finished = merge_shards(shards, run_dir, reports or ())
        show(finished, as_json)
        leave(finished.stored.run.status, fail_on)
