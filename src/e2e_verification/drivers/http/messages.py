"""A request that is ready to be sent, and its response."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import httpx

from e2e_verification.documents.models.request.parts import Stream
from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.http.charsets import Decoded, decode
from e2e_verification.drivers.http.streams import EventStream, StreamWatch
from e2e_verification.expect.observation import Download, Observation

MEGABYTE = 1_000_000


@dataclass(frozen=True, slots=True)
class Request:
    """A request that is ready to be sent."""

    method: str
    url: httpx.URL
    headers: dict[str, str] = field(default_factory=dict)  # Names in lower case; without the role's credentials.
    body: bytes = b""
    declared: Risk | None = None
    login: bool = False
    follow_redirects: bool = False
    retries_when_busy: bool = True  # Whether a read waits and tries again when the target is busy.
    stream: Stream | None = None  # How far an event stream is read.
    stream_watch: StreamWatch | None = None  # An access row's, which counts in place of `stream`.
    save_to: Path | None = None  # Where a 2xx body is streamed to, in place of memory.
    # Given an answer that came while we were busy, says whether its time can be judged. If not, a read is repeated.
    is_timed_clearly: Callable[[Observation], bool] | None = field(default=None, compare=False)


@dataclass
class Response:
    """A whole answer, with the redirects that led to it."""

    request: Request
    status: int
    headers: httpx.Headers
    body: bytes = b""
    download: Download | None = None
    stream: EventStream | None = None
    elapsed_ms: int = 0
    unwatched_ms: int = 0
    earlier: list["Response"] = field(default_factory=list)  # The redirects that led here.
    notes: list[str] = field(default_factory=list)

    @cached_property
    def _decoded(self) -> Decoded:
        return decode(self.body, self.headers.get("content-type", ""))

    @property
    def text(self) -> str:
        return self._decoded.text

    @property
    def lossless(self) -> bool:
        """Whether `text` holds all that the body said. If not, it proves no absence."""
        return self._decoded.lossless

    @property
    def location(self) -> str | None:
        return self.headers.get("location") if 300 <= self.status < 400 else None

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def observation(self) -> Observation:
        """Return the answer as expectations see it."""
        return Observation(
            text=self.text,
            lossless=self.lossless,
            status=self.status,
            headers=self.headers,
            elapsed_ms=self.elapsed_ms,
            unwatched_ms=self.unwatched_ms,
            download=self.download,
            events=self.stream.events if self.stream and not self.stream.is_mislabelled else None,
            cut_short=self.stream.cut_short if self.stream else "",
        )
