"""The target's time, which all timeouts and `elapsed_ms` are measured in.

It stands still while a task waits for the rate limit, and while our own work, such as judging a large answer, keeps the
event loop from noticing answers.
"""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from types import TracebackType
from weakref import WeakKeyDictionary

HALF_AGAIN = 1.5  # What must not show is watched for this much of the time that it needed where it did show.
_TICK_SECONDS = 0.01
_USUAL_DELAY_SECONDS = 0.02  # An idle loop's timers may be this late, above all on Windows.


class _LoopDelay:
    """Adds up how long an event loop has been too busy to run a timer."""

    def __init__(self) -> None:
        self._total, self._due = 0.0, time.monotonic()
        self._tick()

    def until(self, moment: float) -> float:
        return self._total + max(0.0, moment - self._due - _USUAL_DELAY_SECONDS)

    def _tick(self) -> None:
        moment = time.monotonic()
        self._total, self._due = self.until(moment), moment + _TICK_SECONDS
        asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick)


_DELAYS: WeakKeyDictionary[asyncio.AbstractEventLoop, _LoopDelay] = WeakKeyDictionary()


class Clock:
    """Tells the target's time, and can be stopped."""

    def __init__(self, outer: "Clock | None" = None) -> None:
        loop = asyncio.get_running_loop()
        self.delay = _DELAYS.get(loop) or _DELAYS.setdefault(loop, _LoopDelay())
        self._outer = outer
        self._stops = 0
        self._stopped_at = self._left_out = 0.0

    def now(self) -> float:
        """Return the seconds since some fixed moment."""
        moment = time.monotonic()
        return self._stopped_at if self._stops else moment - self.delay.until(moment) - self._left_out

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """Stop this clock, and those of the tasks that started its task, while the block runs."""
        self._stopped_at, self._stops = self.now(), self._stops + 1
        try:
            with self._outer.stopped() if self._outer else nullcontext():
                yield
        finally:
            self._stops -= 1
            self._left_out += self.now() - self._stopped_at

    def timeout(self, seconds: float | None) -> AbstractAsyncContextManager[object]:
        """Raise TimeoutError if the block takes longer by this clock."""
        return nullcontext() if seconds is None else Deadline(self, seconds)


class Deadline:
    """Ends a block that takes longer by a clock, with TimeoutError or with what `error` makes."""

    def __init__(self, clock: Clock, seconds: float, error: Callable[[], Exception] = TimeoutError) -> None:
        self._clock, self._seconds, self._error = clock, seconds, error
        self._limit = asyncio.timeout(None)

    async def __aenter__(self) -> None:
        self._end = self._clock.now() + self._seconds
        self._timer = asyncio.get_running_loop().call_later(self._seconds, self._look)
        await self._limit.__aenter__()

    async def __aexit__(
        self, kind: type[BaseException] | None, raised: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._timer.cancel()
        try:
            await self._limit.__aexit__(kind, raised, traceback)
        except TimeoutError:
            raise self._error() from None
        if isinstance(raised, TimeoutError):
            raise self._error() from None

    def _look(self) -> None:
        loop = asyncio.get_running_loop()
        if (left := self._end - self._clock.now()) > 0:
            self._timer = loop.call_later(max(left, _TICK_SECONDS), self._look)
        else:
            self._limit.reschedule(loop.time())


_OF_THE_TASK: ContextVar[tuple[object, Clock | None]] = ContextVar("clock", default=(None, None))


def task_clock() -> Clock:
    """Return the running task's clock, so that one check's wait stops no other check's time."""
    task, clock = _OF_THE_TASK.get()
    if clock is None or task is not asyncio.current_task():
        clock = Clock(clock)
        _OF_THE_TASK.set((asyncio.current_task(), clock))
    return clock


class Stopwatch:
    """Measures from the moment at which it is made, by default on the running task's clock."""

    def __init__(self, clock: Clock | None = None) -> None:
        self._clock = clock or task_clock()
        self._began, self._delay_before = self._clock.now(), self._clock.delay.until(time.monotonic())

    @property
    def seconds(self) -> float:
        return self._clock.now() - self._began

    @property
    def elapsed_ms(self) -> int:
        return round(self.seconds * 1000)

    @property
    def unwatched_ms(self) -> int:
        """The time that our own work took meanwhile. The target may have needed any part of it as well."""
        return round((self._clock.delay.until(time.monotonic()) - self._delay_before) * 1000)
