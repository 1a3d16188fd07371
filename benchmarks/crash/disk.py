"""A small file system for the run directory, which is really filled."""

import errno
import itertools
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

DISK = "disk"  # In a trial's folder. It holds the run directory.
_FILLING = "filling"
_PAGE = 4096


class CannotMount(Exception):
    """This machine does not let us mount a file system."""


@contextmanager
def mounted(folder: Path) -> Iterator[None]:
    """Make the trial's disk a tmpfs of 1 MB and 64 files."""
    command = ["mount", "-t", "tmpfs", "-o", "size=1m,nr_inodes=64", "tmpfs", str(folder / DISK)]
    try:
        subprocess.run(command, check=True, capture_output=True, text=True)
    except (OSError, subprocess.CalledProcessError) as error:
        cause = str(getattr(error, "stderr", error)).strip()
        raise CannotMount(f"Nothing was tested: --full-disk must mount a tmpfs, as root on Linux. {cause}") from None
    try:
        (folder / DISK / _FILLING).mkdir()
        yield
    finally:
        subprocess.run(["umount", "--lazy", str(folder / DISK)], check=True)


@dataclass(frozen=True)
class Shortage:
    """Another program takes all the `space` or all the `inodes`, except for `spare` pages or inodes."""

    of: str
    spare: int

    def bring_about(self, folder: Path) -> None:
        filling = folder / DISK / _FILLING
        if self.of == "space":
            free = shutil.disk_usage(filling).free
            (filling / "large").write_bytes(bytes(max(0, free - self.spare * _PAGE)))
            return
        try:
            for number in itertools.count():
                (filling / str(number)).touch()
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
        for file in list(filling.iterdir())[: self.spare]:
            file.unlink()


def make_room(folder: Path) -> None:
    """End the shortage."""
    for file in (folder / DISK / _FILLING).iterdir():
        file.unlink()
