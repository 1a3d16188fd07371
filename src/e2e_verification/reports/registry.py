"""The formats of a report. The command line imports this at start-up, so it imports nothing."""

from enum import StrEnum
from typing import Self


class ReportFormat(StrEnum):
    """A format, with its file's name in a run directory. `formats/<name>.py` has its function `render`."""

    HTML = "html", "report.html"
    XLSX = "xlsx", "report.xlsx"
    JUNIT = "junit", "report.xml"
    MARKDOWN = "markdown", "report.md"
    TEXT = "text", "report.txt"

    file_name: str

    def __new__(cls, name: str, file_name: str = "") -> Self:
        member = str.__new__(cls, name)
        member._value_, member.file_name = name, file_name
        return member


REPORT_FILES = [each.file_name for each in ReportFormat]
