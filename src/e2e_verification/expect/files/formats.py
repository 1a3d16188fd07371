"""What a file really is, whatever its name and content type say."""

import re
import zipfile
from pathlib import Path

from e2e_verification.documents.parse.tables import TableError, WrongEncoding, check_unpacked_size
from e2e_verification.documents.parse.text_files import encoding_by_mark
from e2e_verification.documents.values import Json
from e2e_verification.expect.observation import read_json

MAX_JSON_MB = 50  # Unlike the other formats, JSON is read whole.

_HEAD_BYTES = 65_536
_MARKUP = re.compile(r"<(?:[!?]|(?:html|head|body|meta|script|title|div|table|form|h1|p|a|br|b)[\s>/])", re.IGNORECASE)
_LOGIN_FORM = re.compile(r"""type\s*=\s*["']?password""", re.IGNORECASE)
# `[id],[name]` is a header of CSV.
_JSON = re.compile(r'\{\s*["}]|\[\s*(?:[\[\]{"]|-?[0-9][0-9.]*\s*[,\]]|true|false|null)')
_NAMES = {
    "csv": "delimited text",
    "xlsx": "an XLSX workbook",
    "json": "JSON",
    "zip": "a ZIP archive",
    "pdf": "a PDF document",
    "empty": "empty",
    "html": "a web page (HTML or XML), such as an error page sent in place of the export",
    "login page": "a web page with a password field: the server sent its login page in place of the export",
}


def marked_encoding(path: Path) -> str | None:
    """Return the encoding that a byte-order mark at the start of a file names."""
    with path.open("rb") as file:
        return encoding_by_mark(file.read(4))


def real_format(path: Path, encoding: str) -> str:
    """Return one of the formats that a check can name, or `empty`, `html` or `login page`."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if head.startswith(b"%PDF-"):
        return "pdf"
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        with _archive(path) as archive:
            return "xlsx" if "xl/workbook.xml" in archive.namelist() else "zip"
    try:
        text = head.decode(encoding, "replace").removeprefix("\ufeff").lstrip()
    except (LookupError, ValueError):
        raise TableError(f"there is no text encoding named {encoding!r}") from None
    if _MARKUP.match(text):
        return "login page" if _LOGIN_FORM.search(text) else "html"
    if _JSON.match(text):
        return "json"
    return "csv" if text or len(head) == _HEAD_BYTES else "empty"


def describe(file_format: str) -> str:
    """Return a file's format in words."""
    return f"the file is {_NAMES[file_format]}"


def load_json(path: Path, encoding: str) -> Json:
    """Return the value of a JSON file that is within the limit."""
    if path.stat().st_size > MAX_JSON_MB * 1_000_000:
        raise TableError(f"it is larger than the limit of {MAX_JSON_MB} MB for a JSON export")
    try:
        return read_json(path.read_text(encoding=encoding))
    except UnicodeError:
        raise WrongEncoding(encoding) from None
    except ValueError as error:
        place = f" at line {error.lineno}" if hasattr(error, "lineno") else ""
        raise TableError(f"it is not valid JSON{place}") from None


def members(path: Path, max_unpacked_mb: int) -> list[Json]:
    """Return the names of the files in an archive, once each has matched its checksum."""
    with _archive(path) as archive:
        check_unpacked_size(archive, max_unpacked_mb)
        files = [member for member in archive.infolist() if not member.filename.endswith("/")]
        for member in files:
            if not member.flag_bits & 1:  # An encrypted member cannot be read, which is no damage.
                _read_through(archive, member)
        return [member.filename for member in files]


def _read_through(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> None:
    try:
        with archive.open(member) as file:
            while file.read(1 << 20):
                pass
    except Exception as error:  # Each compression method raises errors of its own.
        raise TableError(f"a member of the archive is damaged ({type(error).__name__})") from None


def _archive(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
        raise TableError("it starts like a ZIP or XLSX file, but is cut off or damaged") from None
