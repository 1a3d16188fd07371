"""A request that is ready to be sent, and the reply to it."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cached_property
from pathlib import Path

import httpx

from e2e_verification.documents.risk import Risk
from e2e_verification.expect.observation import Download, Observation
from e2e_verification.target.errors import Failed

BUSY = frozenset({429, 502, 503, 504})
PAUSES_SECONDS = (0.2, 0.6)  # Before the second and third try of a read, where the target names no time.


def seconds_to_wait(retry_after: str, default: float) -> float:
    if retry_after.strip().isdecimal():
        return float(retry_after)
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return default


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    url: httpx.URL
    headers: dict[str, str] = field(default_factory=dict)  # Names in lower case; without the role's credentials.
    body: bytes = b""
    declared: Risk | None = None
    login: bool = False
    follow_redirects: bool = False
    patient: bool = True  # Whether a read waits and tries again when the target is busy.
    save_to: Path | None = None  # Where a 2xx body is streamed to, in place of memory.


@dataclass
class Reply:
    request: Request
    status: int
    headers: httpx.Headers
    body: bytes = b""
    encoding: str = "utf-8"
    download: Download | None = None
    elapsed_ms: int = 0
    earlier: list["Reply"] = field(default_factory=list)  # The redirects that led here.
    notes: list[str] = field(default_factory=list)

    @cached_property
    def text(self) -> str:
        try:
            return self.body.decode(self.encoding, errors="replace").removeprefix("\ufeff")
        except (LookupError, UnicodeError):
            raise Failed(f"the answer's charset, {self.encoding}, is no text encoding") from None

    @property
    def location(self) -> str | None:
        return self.headers.get("location") if 300 <= self.status < 400 else None

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def observation(self) -> Observation:
        return Observation(
            text=self.text,
            status=self.status,
            headers=self.headers,
            elapsed_ms=self.elapsed_ms,
            download=self.download,
        )
