"""Reads a document's text, with a message that names the cause when that fails."""

import codecs
import io
from pathlib import Path

from e2e_verification.documents.errors import DocumentError, Problem, Source, fatal_error
from e2e_verification.documents.values import VARIABLE_NAME

MAX_BYTES = 20_000_000
_BYTE_ORDER_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),  # First, since one of them starts as UTF-16's does.
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8"),
)


def encoding_by_mark(content: bytes) -> str | None:
    """Return the encoding that a byte-order mark at the start of the content names."""
    return next((encoding for marks, encoding in _BYTE_ORDER_MARKS if content.startswith(marks)), None)


def read_text(path: Path, limit: int = MAX_BYTES, if_too_large: str = "split it with `include`") -> str:
    """Return a document's text, or raise DocumentError with the cause."""
    return read_text_as_it_is(path, limit, if_too_large).replace("\r\n", "\n").replace("\r", "\n")


def read_text_as_it_is(path: Path, limit: int, if_too_large: str) -> str:
    """Return a file's text with its own line ends, or raise DocumentError with the cause."""
    name = str(path)
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise fatal_error(name, 0, f"cannot be read: {getattr(error, 'strerror', None) or error}") from None
    return text_of(content, name, limit, if_too_large)


def text_of(content: bytes, name: str, limit: int, if_too_large: str) -> str:
    """Return the text that was read from a file or a stream, or raise DocumentError with the cause."""
    if len(content) > limit:
        raise fatal_error(name, 0, f"is larger than the limit of {limit // 10**6} MB for a document; {if_too_large}")
    if encoding_by_mark(content) == "utf-16" or b"\0" in content[:4]:
        raise fatal_error(name, 1, 'is saved as UTF-16 ("Unicode" on Windows) or is not text; save it as UTF-8')
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise fatal_error(name, line, 'is not UTF-8 (perhaps Windows-1252, "ANSI"); save it as UTF-8') from None


def read_env_file(path: Path) -> dict[str, str]:
    """Return the variables of an env file, in which `$` expands nothing.

    No message quotes a line, since it may be a secret.
    """
    from dotenv.parser import parse_stream

    variables: dict[str, str] = {}
    problems = []
    for binding in parse_stream(io.StringIO(read_text(path))):
        if binding.key is None and not binding.error:
            continue
        written = binding.original.string  # It starts with the blank lines above it.
        line = binding.original.line + written[: len(written) - len(written.lstrip())].count("\n")
        if binding.key is None or binding.value is None or not VARIABLE_NAME.fullmatch(binding.key):
            message = "is not NAME=value; close every quote, and start a comment with #"
            problems.append(Problem(Source(str(path), line), "", message))
        elif variables.setdefault(binding.key, binding.value) != binding.value:
            problems.append(Problem(Source(str(path), line), binding.key, "is set above to another value; keep one"))
    if problems:
        raise DocumentError(problems)
    return variables
