"""How many pages work at once. A turn lasts one action, so scenarios that hold pages cannot wait for each other."""

import asyncio
import os
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Turns:
    """The roles that want pages share them evenly: each further page of a role costs a renderer process."""

    def __init__(self) -> None:
        self._limit = min(12, (os.cpu_count() or 2) + 2)
        self._working: Counter[str] = Counter()
        self._waiting: list[tuple[str, asyncio.Future[None]]] = []

    @asynccontextmanager
    async def take(self, role: str) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        granted = loop.create_future()
        self._waiting.append((role, granted))
        loop.call_soon(self._grant)
        try:
            await granted
            yield
        finally:
            if not granted.cancelled():
                self._working[role] -= 1
            loop.call_soon(self._grant)

    def _grant(self) -> None:
        self._waiting = [(role, granted) for role, granted in self._waiting if not granted.done()]
        share = max(1, self._limit // max(1, len({*+self._working, *(role for role, _ in self._waiting)})))
        for role, granted in self._waiting:
            if self._working.total() < self._limit and self._working[role] < share:
                self._working[role] += 1
                granted.set_result(None)
