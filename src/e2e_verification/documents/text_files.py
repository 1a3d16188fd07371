"""Reading a document's text, with a message that names the cause when that fails."""

import codecs
from pathlib import Path

from e2e_verification.documents.errors import refusal

MAX_BYTES = 20_000_000


def read_text(path: Path) -> str:
    name = str(path)
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise refusal(name, 0, f"cannot be read: {getattr(error, 'strerror', None) or error}") from None
    if len(content) > MAX_BYTES:
        raise refusal(name, 0, "is larger than the limit of 20 MB for a document; split it with `include`")
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in content[:4]:
        raise refusal(name, 1, 'is saved as UTF-16 ("Unicode" on Windows) or is not text; save it as UTF-8')
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise refusal(name, line, 'is not UTF-8 (perhaps Windows-1252, "ANSI"); save it as UTF-8') from None
