"""Writes a run's report in one of the formats."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name

from e2e_verification.documents.errors import InvalidInput
from e2e_verification.evidence.files import replace_file
from e2e_verification.evidence.outputs import OutputKind, write_output
from e2e_verification.evidence.reader import StoredRun
from e2e_verification.evidence.seal import is_report
from e2e_verification.reports.command_lines import command_line
from e2e_verification.reports.model import ReportModel
from e2e_verification.reports.registry import ReportFormat


@dataclass
class Reports:
    """The reports that were written into a run directory, and why any other was not."""

    paths: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def check_report_places(run_dir: Path, formats: Iterable[str]) -> None:
    """Raise InvalidInput if `write_reports` would meet a file of the user's, so that a run need not start in vain."""
    for each in _with_html(formats):
        OutputKind.REPORT.check_place(run_dir / each.file_name, "Move it out of the run directory.")


def withdraw_reports(run_dir: Path) -> list[str]:
    """Remove a run's reports, which must not outlive the verdict that they show, and return their formats."""
    there = [each for each in ReportFormat if OutputKind.REPORT.wrote(run_dir / each.file_name)]
    for each in there:
        (run_dir / each.file_name).unlink()
    return [*there]


def write_reports(stored: StoredRun, formats: Iterable[str]) -> Reports:
    """Write the HTML report into the run directory, and one in each of these formats."""
    reports = Reports()
    for each in _with_html(formats):
        try:
            reports.paths.append(_write(stored, each, None))
        except OSError as error:  # The verdict and the residue must still be told.
            again = command_line("report", "--run-dir", stored.path, "--format", each)
            reports.problems.append(
                f"{each.file_name} could not be written ({error.strerror}). The evidence is whole; try again: {again}"
            )
    return reports


def write_report(stored: StoredRun, format: ReportFormat, output: Path | None = None) -> Path:
    """Write one report, by default into the run directory, and return its path."""
    try:
        return _write(stored, ReportFormat(format), output)
    except OSError as error:
        place = output or stored.path
        raise InvalidInput(f"{place}: cannot write the report ({error.strerror}). Choose another --output.") from None


def page_of(stored: StoredRun) -> bytes:
    """Return the HTML report, as it would lie in the run directory."""
    from e2e_verification.reports.formats.html import render

    return render(ReportModel(stored))


def _with_html(formats: Iterable[str]) -> Iterable[ReportFormat]:
    return dict.fromkeys([ReportFormat.HTML, *map(ReportFormat, formats)])


def _write(stored: StoredRun, format: ReportFormat, output: Path | None) -> Path:
    path = output or stored.path / format.file_name
    if output:
        _refuse_to_overwrite_evidence(stored, output)
    OutputKind.REPORT.check_place(path, "Move it, or choose another place with `report --output`.")
    try:
        render = resolve_name(f"e2e_verification.reports.formats.{format}:render")
    except ModuleNotFoundError as error:
        if not (error.name or "").startswith("openpyxl"):
            raise
        raise InvalidInput("An XLSX report needs the extra `xlsx`: pip install openpyxl defusedxml") from None
    content: bytes = render(ReportModel(stored, path.parent))
    if output:
        write_output(output, content)
    else:  # A link in a run directory may be someone else's, and is not followed.
        replace_file(path, content, sync=False)
    return path


def _refuse_to_overwrite_evidence(stored: StoredRun, output: Path) -> None:
    root, place = stored.path.resolve(), output.resolve()
    if place.is_relative_to(root):
        name = place.relative_to(root).as_posix()
        if not is_report(name) and name.startswith(("steps/", "run.", "journal.", "seal.", "state.")):
            raise InvalidInput(f"{output} belongs to the run's evidence. Choose another --output.")
