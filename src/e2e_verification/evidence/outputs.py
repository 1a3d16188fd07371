"""Writes the files that a user names, such as a report or a bundle, and never over a file that we did not write."""

import re
from contextlib import suppress
from enum import Enum
from pathlib import Path

from e2e_verification.documents.errors import InvalidInput
from e2e_verification.evidence.files import replace_file

_STATUS = "(?:PASS|FAIL|BLOCKED|REVIEW|SKIP)"


class OutputKind(Enum):
    """A kind of output, with the patterns that one of its files is known by, whichever version wrote it.

    They are held against the start of the file, and for a zip against the names in it, sorted and one on a line.
    """

    REPORT = (
        r'(?s)<!doctype html>\n.*?<span class="brand">e2e-verify</span>',
        r"<\?xml version='1.0' encoding='utf-8'\?>\n"
        r'<testsuites name="[^"]*" tests="\d+" failures="\d+" errors="\d+" skipped="\d+" time="[\d.]+"',
        rf"(?s)# {_STATUS}: .*?\n\| Fact \| Value \|\n",
        rf"(?s)(?=Residue: test data|{_STATUS} ).*?\n{_STATUS} [^\n]+\. (?:\d|Nothing was checked)",
        r"(?s)\[Content_Types].xml\n.*"
        + ".*".join(f'<sheet [^>]*name="{name}"' for name in ("Summary", "Matrix", "Checks", "Writes", "Findings")),
    )
    BUNDLE = (r"(?ms).*^run\.json\n.*^withheld\.json\n",)
    PACKET = (r'\{\n  "contractVersion": "[\d.]+",\n  "kind": "e2e-verification-agent-task"',)

    def wrote(self, path: Path) -> bool:
        """Return whether the path is a file of this kind."""
        start = _start_of(path) if path.is_file() else ""
        return any(re.match(pattern, start) for pattern in self.value)

    def check_place(self, path: Path, advice: str) -> None:
        """Raise InvalidInput if writing there would destroy something of the user's."""
        if path.is_file() and path.stat().st_size and not self.wrote(path):
            raise InvalidInput(f"{path} is not a {self.name.lower()} of e2e-verify, so it is left as it is. {advice}")


def write_output(path: Path, content: bytes) -> None:
    """Write to a place that the user named: a file, a link to one, a device or a pipe."""
    if path.exists() and not path.is_file():
        with suppress(BrokenPipeError):  # Its reader has seen enough.
            path.write_bytes(content)
    else:
        replace_file(path.resolve(), content)


def _start_of(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(500_000)
    if start.startswith(b"PK"):
        import zipfile

        with suppress(Exception), zipfile.ZipFile(path) as archive:  # Each compression raises errors of its own.
            names = sorted(archive.namelist())
            sheets = archive.open("xl/workbook.xml").read(10_000) if "xl/workbook.xml" in names else b""
            start = "".join(f"{name}\n" for name in names).encode() + sheets
    return start.decode(errors="replace")
