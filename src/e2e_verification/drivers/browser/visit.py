"""A visit: one check's use of a page. It holds what the page may send, and records what it did."""

import asyncio
import re
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlsplit

import httpx

from e2e_verification.documents.graphql.queries import UNKNOWN
from e2e_verification.documents.graphql.requests import operations_in
from e2e_verification.documents.models.checks import Denied
from e2e_verification.documents.risk import Risk
from e2e_verification.drivers.classing import FRAME
from e2e_verification.drivers.clock import Clock, task_clock
from e2e_verification.drivers.errors import Stopped, reason_of
from e2e_verification.drivers.guard import NotPermitted, Outgoing, Unpermitted
from e2e_verification.drivers.permit import Permit, Ticket
from e2e_verification.drivers.urls import ID_SEGMENT
from e2e_verification.evidence.verdicts import Reason
from e2e_verification.evidence.wire_log import Sender, WireEntry, current_sender
from e2e_verification.expect.graphql import GraphqlAnswer
from e2e_verification.expect.observation import PageRequest

if TYPE_CHECKING:
    from playwright.async_api import Download

DATA_KINDS = frozenset({"XHR", "Fetch"})
_MAY_BE_GRAPHQL = re.compile(rb"query|mutation|^\s*\{\s*\w")  # Spares other requests the parser.


@dataclass
class Intercept:
    """An answer in the target's place. The request is not sent, so it needs no permit."""

    matches: Callable[[str, httpx.URL], bool]  # Given the method and the URL.
    action: Literal["fulfill", "abort", "hang"] = "fulfill"
    status: int = 200
    body: bytes = b""
    content_type: str = "application/json"
    delay_ms: int = 0
    times: int | None = None
    hits: int = 0
    operation: str | None = None  # Only GraphQL with this top-level field.
    label: str = ""  # The requests that it is for, as the document wrote them.

    def takes(self, method: str, url: httpx.URL, operations: Sequence[str]) -> bool:
        """Return whether it answers this request."""
        is_left = self.times is None or self.hits < self.times
        return is_left and self.operation in (None, *operations) and self.matches(method, url)


@dataclass
class Exchange:
    """A request that was sent or intercepted. Each hop of a redirect is one."""

    method: str
    url: str
    kind: str  # Chromium's resource type: Document, XHR, Fetch, Image...
    main: bool = False  # It loads the page itself, not a frame or a popup.
    sent: bytes = b""
    status: int | None = None
    location: str = ""
    body: str = ""  # Of documents and data, when the visit keeps bodies.
    error: str = ""
    ended: bool = False
    mocked: bool = False
    relayed: bool = False  # Then it goes on to its end, even if the page gives up on it.
    login: bool = False
    ticket: Ticket | None = None
    waits: list[float] = field(default_factory=list)  # In seconds, before each further try at a busy target.
    sent_type: str = ""
    failure: GraphqlAnswer | None = None  # Its answer, if that is one of GraphQL with errors and no data.
    is_refusal: bool = False  # Whether those errors have a code of `denied.codes`.
    entry: WireEntry | None = None

    def log(self) -> None:
        """End its entry in the wire log, with what is known by now."""
        if self.entry:
            self.entry.end(self.status, self.error or ("" if self.status else "no answer before the check ended"))

    @property
    def subject(self) -> str:
        return f"{self.method} {urlsplit(self.url).path} {' '.join(self.operations)}".rstrip()

    @cached_property
    def operations(self) -> list[str]:
        """The top-level fields of the GraphQL that it carries."""
        query = b"" if self.method == FRAME else urlsplit(self.url).query.encode()
        if not _MAY_BE_GRAPHQL.search(query + self.sent):
            return []
        return list(dict.fromkeys(each.field for each in operations_in(query, self.sent) if each != UNKNOWN))

    @property
    def meant_status(self) -> int | None:
        """Its status; for a GraphQL answer with nothing but errors, the one that another API would have given."""
        if self.failure is None:
            return self.status
        return 400 if not self.is_refusal else 401 if "UNAUTHENTICATED" in self.failure.codes else 403

    @property
    def as_observed(self) -> PageRequest:
        return PageRequest(self.method, self.url, self.status, self.body, self.sent, self.sent_type, self.operations)


@dataclass(frozen=True, slots=True)
class StoppedRequest:
    """A request that the guard did not let out."""

    method: str
    url: str
    cause: Reason
    blocks: bool  # False for a third party's asset, which is only noted.
    main: bool = False
    unpermitted: Unpermitted | None = None  # If it was stopped for its class.
    may_be_meant: bool = False  # It may be what the check's steps are for.

    @classmethod
    def of(cls, method: str, url: str, stop: Stopped, *, blocks: bool, main: bool = False) -> "StoppedRequest":
        """Return the record of a request at which the guard raised `stop`."""
        return cls(method, url, reason_of(stop), blocks, main, stop.request if isinstance(stop, NotPermitted) else None)

    @property
    def is_a_stray_write(self) -> bool:
        """Whether the page may have sent it by itself, as it does to track a visit."""
        request = self.unpermitted
        if request is None or self.main:
            return False
        return Risk.of_method(request.method).mutates or bool(request.operation and request.operation.mutates)

    @property
    def with_advice(self) -> Reason:
        """Why it was stopped, and what the author of a page check can do about it."""
        request = self.unpermitted
        if request is None:
            return self.cause
        if request.endpoint:
            return self.cause.within("{cause}. To let it out, {advice}", advice=request.if_it_only_reads, stray=request)
        if not self.is_a_stray_write:
            return self.cause.within("{cause}. {advice}", advice=request.advice)
        own = "If the page sends it by itself, {advice}"
        meant = "If it is what the steps are for, give the check `risk: {stray.risk}`. " if self.may_be_meant else ""
        return self.cause.within("{cause}. " + meant + own, advice=how_to_drop(request), stray=request)


def for_any_id(write: Unpermitted) -> Unpermitted:
    """Return a write with wildcards for the ids in its path, as the next page sends it with others."""
    segments = ("*" if ID_SEGMENT.fullmatch(each) else each for each in write.path.split("/"))
    return replace(write, path="/".join(segments))


def how_to_drop(write: Unpermitted) -> str:
    """Return the advice for a write that a page sends by itself."""
    if write.endpoint or write.operation == UNKNOWN:  # A rule for its address would drop the page's data too.
        return write.if_it_only_reads
    return (
        f"put {for_any_id(write).rule('drop: true')} first under `risks`, "
        "with `risk: read-only` in place of `drop: true` if it changes nothing and the page needs it"
    )


def stray_write_in(reason: Reason | None) -> Unpermitted | None:
    """Return the page's write that a check was blocked by, if that is its reason."""
    write = reason.values.get("stray") if reason else None
    return write if isinstance(write, Unpermitted) else None


@dataclass(eq=False)
class Visit:
    """One check's use of a page: what the page may send, and a record of what it did."""

    permit: Permit = field(default_factory=Permit)
    intercepts: Sequence[Intercept] = ()
    keep_bodies: bool = False
    takes_download: bool = False
    retries_when_busy: bool = True  # A read that finds the target busy is tried again.
    is_login: Callable[[Outgoing, str], bool] | None = None  # Given also the origin that submitted it as a form.
    denied: Denied | None = None  # In place of the profile's.
    keeps_streams: bool = False  # What comes on event streams is kept too, beside the bodies.
    dialog_answers: list[str] = field(default_factory=list)  # Used up in order; any further dialog is dismissed.
    has_a_person: bool = False  # Who answers the dialogs.

    exchanges: list[Exchange] = field(default_factory=list)
    stops: list[StoppedRequest] = field(default_factory=list)
    # What came on each event stream and WebSocket, when the visit keeps bodies.
    streams: defaultdict[str, bytearray] = field(default_factory=lambda: defaultdict(bytearray))
    console_errors: list[str] = field(default_factory=list)
    downloads: list["Download"] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # The selectors of optional steps that were not taken.
    dialogs: int = 0
    has_acted: bool = False  # A step has clicked, typed or the like.
    is_going_back: bool = False  # A step is loading a page of the history, or the same one again.
    text_seen: bool = False  # The text that `Tab.open` was told to watch for has been rendered.
    error: Exception | None = None  # Why a request that was relayed got no answer.
    began: float = field(default_factory=time.monotonic)
    clock: Clock = field(default_factory=task_clock)  # Its check's.
    sender: Sender = field(default_factory=current_sender)
    turns_awaited: int = 0  # How many of its requests have waited for the rate limit.
    over: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def blocker(self) -> StoppedRequest | None:
        return next((stop for stop in self.stops if stop.blocks), None)

    @property
    def blocked(self) -> Reason | None:
        return self.blocker.with_advice if self.blocker else None

    @property
    def mutations_in_flight(self) -> list[Exchange]:
        return [each for each in self.exchanges if each.ticket and not each.ended]

    def permit_for(self, exchange: Exchange) -> Permit:
        """Return what the guard judges this request by."""
        # To show a form's answer again, Chromium sends the form again.
        return Permit() if self.is_going_back and exchange.kind == "Document" else self.permit

    def mock_for(self, exchange: Exchange, stop: Stopped) -> Intercept | None:
        """Return an answer for a request that the guard has stopped; None to let it fail."""
        return None

    def has_loaded(self, url: str) -> bool:
        """Return whether the page has requested this URL."""
        return any(each.url == url for each in self.exchanges)

    def add_stop(self, stop: StoppedRequest) -> None:
        """Record a request that the guard stopped, once."""
        # A check that deletes is not about a lesser write, and would be sent back and forth between the two classes.
        if stop.unpermitted and self.has_acted and Risk.DESTRUCTIVE not in self.permit.risks:
            stop = replace(stop, may_be_meant=True)
        if not any(replace(each, may_be_meant=stop.may_be_meant) == stop for each in self.stops):
            self.stops.append(stop)
