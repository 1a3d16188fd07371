"""The wire log: a redacted line for each request, for run.log and for `-v`, and with `-vv` what it carried."""

import asyncio
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Literal, Protocol

from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import dump_json, json_or
from e2e_verification.evidence.redaction.credentials import CREDENTIAL_NAME
from e2e_verification.evidence.redaction.names import MASK
from e2e_verification.evidence.redaction.redactor import Redactor

Decision = Literal["sent", "stopped", "dropped", "mocked"]
Headers = Iterable[tuple[str, str]]

_LONGEST_URL, _LONGEST_BODY, _LONGEST_INDENTED = 500, 4000, 200_000
_FLUSH_SECONDS = 0.1
_OF_A_LOGIN = "it belongs to a login"
_OF_A_SEARCH = "it may hold private text"


class WireReader(Protocol):
    """Whoever follows the requests as they are made, such as a terminal."""

    verbosity: int  # 1 for the lines, 2 for the headers and bodies too.
    requests: int

    def show(self, text: str) -> None:
        """Show an entry, which is redacted."""


@dataclass(slots=True)
class Sender:
    """The check, login or scan on whose behalf requests are made."""

    name: str = ""
    is_a_search: bool = False  # Its requests carry parts of private texts, which no mask would find.
    is_a_login: bool = False  # Its addresses may carry a code or a ticket, under any name.
    hides_success: str = ""  # Why the body of a successful answer is not shown.
    hides_answer: str = ""  # Why neither the headers' values nor the body of any answer are.
    held: list["WireEntry"] | None = None  # Entries that wait until the secrets in them are known.


_SENDER: ContextVar[Sender | None] = ContextVar("sender", default=None)


def current_sender() -> Sender:
    """Return the sender of this task's requests."""
    return _SENDER.get() or Sender()


@dataclass(slots=True)
class Message:
    """The headers and the body of a request or of an answer."""

    headers: Headers = ()
    body: str = ""


@dataclass(slots=True)
class WireEntry:
    """One request, from the guard's decision to its answer."""

    log: "WireLog"
    sender: Sender
    role: str
    method: str
    url: str
    is_login: bool = False
    risk: Risk | None = None
    decision: Decision = "sent"
    status: int | None = None
    problem: str = ""
    request: Message | None = None  # These two are kept only if they will be shown.
    answer: Message | None = None
    began: float = field(default_factory=time.monotonic)
    elapsed_ms: int | None = None  # None until it has ended.

    def end(self, status: int | None = None, problem: str = "") -> None:
        """Hand the entry to the log. Only the first call counts."""
        if self.elapsed_ms is None:
            self.status, self.problem = status, problem
            self.elapsed_ms = round((time.monotonic() - self.began) * 1000)
            self.log.add(self)


class WireLog:
    """Takes the entries of a process, and hands them on redacted; to a file, in batches."""

    def __init__(self, redactor: Redactor, reader: WireReader | None = None) -> None:
        self.keeps_messages = reader is not None and reader.verbosity > 1
        self._redactor = redactor
        self._reader = reader
        self._store: Callable[[list[str]], None] | None = None
        self._waiting: list[WireEntry] = []

    def begin(self, role: str, method: str, url: str, sender: Sender | None = None) -> WireEntry:
        """Return the entry of a request that is about to meet the guard."""
        return WireEntry(self, sender or current_sender(), role, method, url)

    def add(self, entry: WireEntry) -> None:
        """Take an entry that has ended."""
        if self._reader:
            self._reader.requests += 1
        if entry.sender.held is not None:
            entry.sender.held.append(entry)
        else:
            self._pass_on([entry])

    @contextmanager
    def sending_as(self, name: str, *, is_a_search: bool = False, is_a_login: bool = False) -> Iterator[Sender]:
        """Name the sender of the block's requests. A scan keeps its name for the checks that it makes."""
        outer = current_sender()
        sender = Sender(outer.name if outer.is_a_search else name, is_a_search or outer.is_a_search, is_a_login)
        sender.held = [] if is_a_login or (self.keeps_messages and not is_a_search) else None
        token = _SENDER.set(sender)
        try:
            yield sender
        finally:
            _SENDER.reset(token)
            held, sender.held = sender.held, None
            self._pass_on(held or [])

    @contextmanager
    def stored_by(self, store: Callable[[list[str]], None]) -> Iterator[None]:
        """Give the lines to `store` too, while the block lasts."""
        self._store = store
        try:
            yield
        finally:
            self.flush()
            self._store = None

    def flush(self) -> None:
        """Store and show the entries that are waiting."""
        entries, self._waiting = self._waiting, []
        lines = [self._line(entry) for entry in entries]
        if self._store and lines:
            with suppress(OSError):  # A full disk is reported by what the verdicts rest on.
                self._store(lines)
        if self._reader and self._reader.verbosity:
            for entry, line in zip(entries, lines, strict=True):
                self._reader.show("\n".join([line, *self._messages(entry)]))

    def _pass_on(self, entries: list[WireEntry]) -> None:
        if entries and self._store:
            if not self._waiting:
                asyncio.get_running_loop().call_later(_FLUSH_SECONDS, self.flush)
            self._waiting += entries
        elif entries and self._reader and self._reader.verbosity:
            self._waiting += entries
            self.flush()

    def _line(self, entry: WireEntry) -> str:
        scrub, sender = self._redactor.scrub_values, entry.sender
        url = _without_values(entry.url) if sender.is_a_search or sender.is_a_login else entry.url
        kind = "login" if entry.is_login else entry.risk or "-"
        took = f"{entry.elapsed_ms} ms" if entry.decision == "sent" else ""
        outcome = f"{kind:<11} {entry.decision:<7} {entry.status or '-':>3} {took:>8}"
        line = f"{scrub(entry.role) or '-':<10} {outcome}  {entry.method} {self._redactor.excerpt(url, _LONGEST_URL)}"
        line += f"  ({self._redactor.scrub_written(entry.sender.name)})" if entry.sender.name else ""
        line += f"  {self._redactor.excerpt(entry.problem, _LONGEST_URL)}" if entry.problem else ""
        return line.replace("\n", " ")

    def _messages(self, entry: WireEntry) -> Iterator[str]:
        sender, succeeded = entry.sender, (entry.status or 0) < 400
        always = _OF_A_SEARCH if sender.is_a_search else ""
        if entry.request:
            yield from self._message(">", sender, entry.request, always, _OF_A_LOGIN if entry.is_login else "")
        if entry.answer:
            hides_all = always or sender.hides_answer or (_OF_A_LOGIN if entry.is_login and succeeded else "")
            yield from self._message("<", sender, entry.answer, hides_all, sender.hides_success if succeeded else "")

    def _message(self, mark: str, sender: Sender, message: Message, hides_all: str, hides_body: str) -> Iterator[str]:
        for name, value in readable_headers(message.headers, self._redactor):
            shown = _without_values(value) if sender.is_a_login else value
            yield f"    {mark} {name}: {MASK if hides_all else shown}"
        if message.body and (why := hides_all or hides_body):
            yield f"    {mark} (the body is not shown, since {why})"
        elif message.body:
            yield f"    {mark}"
            yield from (f"    {mark} {line}" for line in readable(message.body, self._redactor).splitlines())


def _without_values(address: str) -> str:
    """Return an address with only the names in its query and its fragment."""
    return re.sub(r"[?#].*", lambda rest: re.sub(r"=[^&#]*", "=...", rest[0]), address)


def readable_headers(headers: Headers, redactor: Redactor) -> Iterator[tuple[str, str]]:
    """Yield headers with their values redacted."""
    for name, value in headers:
        is_secret = CREDENTIAL_NAME.search(name) or redactor.is_secret_name(name)
        yield name, MASK if is_secret else redactor.excerpt(value, _LONGEST_URL)


def readable(body: str, redactor: Redactor, limit: int = _LONGEST_BODY) -> str:
    """Return the start of a body as people read it: redacted, and indented if it is JSON."""
    value = json_or(body) if len(body) < _LONGEST_INDENTED else None
    if isinstance(value, dict | list):
        body = dump_json(redactor.scrub_json(value), indent=2)
    return f"({len(body):,} characters that are no text)" if "\0" in body[:limit] else redactor.excerpt(body, limit)
