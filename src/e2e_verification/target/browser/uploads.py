"""The file of an `upload` step."""

import mimetypes
import os
from pathlib import Path

from playwright.async_api import FilePayload

from e2e_verification.target.errors import Blocked

_IN_MEMORY_BYTES = 20_000_000


def file_to_upload(path: Path) -> FilePayload | Path:
    """Chromium shows the gate a file from memory, but not one from disk. What the gate sees, it can send just once."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        raise Blocked(f"the upload {path} cannot be read")
    if path.stat().st_size > _IN_MEMORY_BYTES:
        return path
    kind, packing = mimetypes.guess_type(path.name)
    kind = f"application/{packing}" if packing else kind  # A .csv.gz is no CSV.
    return FilePayload(name=path.name, mimeType=kind or "application/octet-stream", buffer=path.read_bytes())
