"""Things that are opened when first needed and closed together: a browser, an open page, a working directory."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import TypeVar, cast

T = TypeVar("T")


class Resources:
    """Holds things that are opened when first needed, and closed together."""

    def __init__(self) -> None:
        self._stack = AsyncExitStack()
        self._open: dict[Hashable, object] = {}
        self._locks: dict[Hashable, asyncio.Lock] = {}

    async def get(self, key: Hashable, opener: Callable[[], AbstractAsyncContextManager[T]]) -> T:
        """Return the one resource of that key, opening it if need be."""
        return await self.once(key, lambda: self._stack.enter_async_context(opener()))

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        """Return the one object of that key, which needs no closing."""
        if key not in self._open:
            self._open[key] = make()
        return cast(T, self._open[key])

    async def once(self, key: Hashable, fetch: Callable[[], Awaitable[T]]) -> T:
        """Return the one result of that key, fetching it if nobody has. An error is not kept."""
        if key not in self._open:
            async with self._locks.setdefault(key, asyncio.Lock()):
                if key not in self._open:
                    self._open[key] = await fetch()
        return cast(T, self._open[key])

    def each(self, kind: type[T]) -> list[T]:
        """Return the open resources of one type."""
        return [resource for resource in self._open.values() if isinstance(resource, kind)]

    def __contains__(self, key: Hashable) -> bool:
        return key in self._open

    def on_close(self, close: Callable[[], Awaitable[object]]) -> None:
        """Have this called when the resources are closed."""
        self._stack.push_async_callback(close)

    async def close(self) -> None:
        """Close everything, the newest first."""
        self._open.clear()
        await self._stack.aclose()
