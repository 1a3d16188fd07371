"""Writes a run's report in one of the formats."""

from collections.abc import Iterable
from pathlib import Path
from pkgutil import resolve_name

from e2e_verification.documents.errors import InvalidInput
from e2e_verification.evidence.files import replace_file
from e2e_verification.evidence.reader import StoredRun
from e2e_verification.evidence.seal import is_report
from e2e_verification.reports.model import ReportModel
from e2e_verification.reports.registry import ReportFormat


def write_reports(stored: StoredRun, formats: Iterable[str]) -> list[Path]:
    """Write the HTML report into the run directory, and one in each of these formats."""
    return [write_report(stored, each) for each in dict.fromkeys([ReportFormat.HTML, *map(ReportFormat, formats)])]


def write_report(stored: StoredRun, format: ReportFormat, output: Path | None = None) -> Path:
    """Write one report, by default into the run directory, and return its path."""
    output = output or stored.path / ReportFormat(format).file_name
    _refuse_to_overwrite_evidence(stored, output)
    try:
        render = resolve_name(f"e2e_verification.reports.formats.{format}:render")
    except ModuleNotFoundError as error:
        if not (error.name or "").startswith("openpyxl"):
            raise
        raise InvalidInput("An XLSX report needs openpyxl: pip install 'e2e-verification[xlsx]'") from None
    content: bytes = render(ReportModel(stored, output.parent))
    try:
        if output.exists() and not output.is_file():
            output.write_bytes(content)  # A device or a pipe, such as /dev/stdout, is not ours to replace.
        else:
            replace_file(output, content, sync=False)
    except OSError as error:
        raise InvalidInput(f"{output}: cannot write the report ({error.strerror}). Choose another --output.") from None
    return output


def _refuse_to_overwrite_evidence(stored: StoredRun, output: Path) -> None:
    root, place = stored.path.resolve(), output.parent.resolve() / output.name
    if place.is_relative_to(root):
        name = place.relative_to(root).as_posix()
        if not is_report(name) and name.startswith(("steps/", "run.", "journal.", "seal.", "state.")):
            raise InvalidInput(f"{output} belongs to the run's evidence. Choose another --output.")
