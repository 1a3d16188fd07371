"""Write a run's report in one of the formats."""

from enum import StrEnum
from pathlib import Path

from e2e_verification.documents.errors import InvalidInput
from e2e_verification.evidence.files import REPORTS, encode, replace_file
from e2e_verification.evidence.reader import StoredRun
from e2e_verification.evidence.seal import is_report
from e2e_verification.reports.formats.html import render_html
from e2e_verification.reports.formats.text import summary
from e2e_verification.reports.model import ReportModel


class ReportFormat(StrEnum):
    HTML = "html"
    XLSX = "xlsx"
    JUNIT = "junit"
    MARKDOWN = "markdown"
    TEXT = "text"

    @property
    def file_name(self) -> str:
        return REPORTS[self]


def write_report(stored: StoredRun, format: ReportFormat, output: Path | None = None) -> Path:
    format = ReportFormat(format)
    output = output or stored.path / format.file_name
    _refuse_to_overwrite_evidence(stored, output)
    content = _render(stored, format, output.parent)
    try:
        if output.exists() and not output.is_file():
            output.write_bytes(content)  # A device or a pipe, such as /dev/stdout, is not ours to replace.
        else:
            replace_file(output, content, sync=False)
    except OSError as error:
        raise InvalidInput(f"{output}: cannot write the report ({error.strerror}). Choose another --output.") from None
    return output


def _render(stored: StoredRun, format: ReportFormat, folder: Path) -> bytes:
    """Every run pays for what this module imports, so the formats that are asked for load their own code."""
    outline = ReportModel(stored)
    if format is ReportFormat.HTML:
        return encode(render_html(outline, folder))
    if format is ReportFormat.TEXT:
        return encode(summary(stored) + "\n")
    if format is ReportFormat.MARKDOWN:
        from e2e_verification.reports.formats.markdown import render_markdown

        return encode(render_markdown(outline))
    if format is ReportFormat.JUNIT:
        from e2e_verification.reports.formats.junit import render_junit

        return render_junit(outline)
    try:
        from e2e_verification.reports.formats.xlsx import render_xlsx
    except ModuleNotFoundError:
        raise InvalidInput("An XLSX report needs openpyxl: pip install 'e2e-verification[xlsx]'") from None
    return render_xlsx(outline)


def _refuse_to_overwrite_evidence(stored: StoredRun, output: Path) -> None:
    root, place = stored.path.resolve(), output.parent.resolve() / output.name
    if place.is_relative_to(root):
        name = place.relative_to(root).as_posix()
        if not is_report(name) and name.startswith(("steps/", "run.", "journal.", "seal.", "state.")):
            raise InvalidInput(f"{output} belongs to the run's evidence. Choose another --output.")
