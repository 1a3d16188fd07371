"""A program's working directory, and the reading of local files within a limit."""

import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from e2e_verification.drivers.errors import Blocked, Failed
from e2e_verification.drivers.http.messages import MEGABYTE
from e2e_verification.drivers.programs.run import decoded


@dataclass(frozen=True)
class Workspace:
    """The temporary working directory of a scenario's programs."""

    path: Path

    def holds(self, name: str) -> bool:
        """Return whether the name stays inside, links followed."""
        return "\0" not in name and self.path in Path(os.path.realpath(self.path / name)).parents

    def place(self, name: str) -> Path:
        """Return the path of a file inside, or raise Blocked."""
        if not self.holds(name):
            raise Blocked(f"the file '{name}' lies outside the program's working directory")
        return self.path / name

    def write(self, name: str, content: bytes) -> None:
        """Write a file inside."""
        path = self.place(name)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)  # An earlier program may have left a pipe or a hard link there.
            path.write_bytes(content)
        except OSError as error:
            raise Blocked(f"the input '{name}' cannot be written: {error.strerror}") from None


@asynccontextmanager
async def fresh_workspace() -> AsyncIterator[Workspace]:
    """Give an empty workspace, and remove it afterwards."""
    with tempfile.TemporaryDirectory(prefix="e2e-verify-", ignore_cleanup_errors=True) as directory:
        yield Workspace(Path(directory).resolve())


def read_file(path: Path, name: str, limit_mb: int) -> str | None:
    """Return the text of the file that the document calls `name`; None if there is none."""
    if not os.path.lexists(path):
        return None
    try:
        if not path.is_file():  # Opening a pipe would never return.
            raise Failed(f"'{name}' is not a regular file")
        with path.open("rb") as file:
            content = file.read(limit_mb * MEGABYTE + 1)
    except OSError as error:
        raise Blocked(f"the file '{name}' cannot be read: {error.strerror}") from None
    if len(content) > limit_mb * MEGABYTE:
        raise Failed(f"the file '{name}' is larger than the limit of {limit_mb} MB (defaults.max_response_mb)")
    return decoded(content)
