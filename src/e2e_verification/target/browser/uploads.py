"""The file of an `upload` step."""

import mimetypes
import os
from pathlib import Path

from playwright.async_api import FilePayload

from e2e_verification.target.errors import Blocked

_IN_MEMORY_BYTES = 20_000_000
_OFFICE = "application/vnd.openxmlformats-officedocument"
# Chromium knows these on any system; Python only where the system lists them.
_KINDS = {
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".webp": "image/webp",
}


def file_to_upload(path: Path) -> FilePayload | Path:
    """Chromium shows the gate a file from memory, but not one from disk. What the gate sees, it can send just once."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        raise Blocked(f"the upload {path} cannot be read")
    if path.stat().st_size > _IN_MEMORY_BYTES:
        return path
    kind, packing = mimetypes.guess_type(path.name)
    kind = f"application/{packing}" if packing else _KINDS.get(path.suffix.lower(), kind)  # A .csv.gz is no CSV.
    return FilePayload(name=path.name, mimeType=kind or "application/octet-stream", buffer=path.read_bytes())
