"""Waits until one of some files is saved."""

import asyncio
from collections.abc import Iterable
from pathlib import Path

from watchfiles import awatch

_QUIET_MS = 40  # An editor may need several writes for one save.
_POLL_MS = 500  # A folder that is mounted into a container may send no events.


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        return (facts := path.stat()).st_mtime_ns, facts.st_size
    except OSError:
        return None


class WatchedFiles:
    """Knows how some files were when they were last read, so that a save during a run is not missed."""

    def __init__(self) -> None:
        self._stamps: dict[Path, tuple[int, int] | None] = {}

    def add(self, files: Iterable[Path]) -> None:
        """Watch these files too."""
        for path in {each.resolve() for each in files} - self._stamps.keys():
            self._stamps[path] = _stamp(path)

    async def next_saved(self, stop: asyncio.Event, *, new_files_too: bool = False) -> list[Path]:
        """Return the files that have changed, as soon as one has; none once `stop` is set."""
        folders = {path.parent for path in self._stamps if path.parent.is_dir()}
        known = {path for folder in folders for path in folder.iterdir()}
        if saved := await self._finished_saves():
            return saved
        # The folders are watched, since many editors save by putting a new file in the old one's place.
        async for _ in awatch(
            *folders, recursive=False, step=_QUIET_MS, stop_event=stop, rust_timeout=_POLL_MS, yield_on_timeout=True
        ):
            new = {path for folder in folders for path in folder.glob("[!.]*")} - known if new_files_too else ()
            if saved := [*await self._finished_saves(), *new]:
                return saved
        return []

    async def _finished_saves(self) -> list[Path]:
        saved: list[Path] = []
        while changed := self._take_changes():
            saved += changed
            await asyncio.sleep(_QUIET_MS / 1000)
        return saved

    def _take_changes(self) -> list[Path]:
        before, self._stamps = self._stamps, {path: _stamp(path) for path in self._stamps}
        return [path for path, stamp in self._stamps.items() if stamp != before[path]]
