"""The commands that read run directories."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from e2e_verification.cli.options import FailOn, StoredRunDir, command
from e2e_verification.cli.output import FAILED, Output, run_output
from e2e_verification.reports.registry import REPORT_FILES, ReportFormat

if TYPE_CHECKING:
    from e2e_verification.app.options import Options


@command()
def report(
    as_json: bool,
    run_dir: StoredRunDir,
    format: Annotated[ReportFormat, Option(help="The kind of report.")] = ReportFormat.HTML,
    output: Annotated[Path | None, Option(metavar="FILE", help="The file; by default in the run directory.")] = None,
) -> Output | None:
    """Write a report of a stored run. The run's verdict does not change the exit code."""
    from e2e_verification.evidence.reader import read_run
    from e2e_verification.reports.formats.text import summary
    from e2e_verification.reports.render import write_report

    path = write_report(stored := read_run(run_dir), format, output)
    text = summary(stored) if format is ReportFormat.TEXT and output is None else f"Report: {path}"
    # A report that went to a pipe would be spoilt by a line after it.
    return Output({"reportPath": path.absolute()}, text) if as_json or path.is_file() else None


@command("env_files")
def audit(
    options: "Options",
    run_dir: StoredRunDir,
    seal: Annotated[str | None, Option(metavar="DIGEST", help="The seal's digest, as the run printed it.")] = None,
    bundle: Annotated[Path | None, Option(metavar="FILE.zip", help="Write a copy that is safe to share.")] = None,
) -> Output:
    """Check that a run's evidence is unchanged, complete and free of secrets, and that no test data is left."""
    from e2e_verification.evidence import audit as auditing
    from e2e_verification.reports.render import page_of
    from e2e_verification.reports.wording import one_line

    result = auditing.audit(run_dir, seal=seal, environ=options.environ())
    lines = [*(f"problem: {each}" for each in result.problems), *(f"note: {each}" for each in result.notes)]
    verdict, document = "sound" if result.ok else "NOT sound", result.model_dump()
    lines.append(f"The evidence is {verdict}: {result.files} files, seal {result.digest or 'none'}")
    if bundle and result.ok:
        withheld = auditing.bundle(run_dir, bundle, REPORT_FILES, page_of)
        document |= {"bundlePath": bundle.absolute(), "withheld": withheld}
    if bundle:
        lines.append(f"Bundle: {bundle}" if result.ok else "No bundle was written.")
    return Output(document, "\n".join(one_line(line, 1000) for line in lines), 0 if result.ok else FAILED)


@command()
def diff(
    old: Annotated[Path, Argument(help="The earlier run's directory.")],
    new: Annotated[Path, Argument(help="The later run's directory.")],
) -> Output:
    """Compare two runs. Exits with 2 on a regression."""
    from e2e_verification.evidence.reader import read_run
    from e2e_verification.reports import diff as diffing

    changes = diffing.diff(read_run(old), read_run(new))
    return Output(changes.model_dump(), changes.text(), FAILED if changes.regressed else 0)


@command("reports fail_on")
def merge(
    reports: list[ReportFormat] | None,
    fail_on: FailOn,
    shards: Annotated[list[Path], Argument(metavar="DIR...", help="The run directory of each shard.")],
    run_dir: Annotated[Path, Option(metavar="DIR", help="Where the joined run goes.")],
) -> Output:
    """Join the shards of a run into one. The result is BLOCKED if a part is missing."""
    from e2e_verification.app.merge import merge_shards

    return run_output(merge_shards(shards, run_dir, reports or ()), fail_on)
