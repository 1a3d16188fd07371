"""Reads an event stream, which may never end, as far as a check needs it."""

import codecs
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field

from e2e_verification.documents.models.request.parts import Stream
from e2e_verification.documents.values import Json, json_or
from e2e_verification.drivers.clock import Clock
from e2e_verification.expect.text_search import contains_text

EVENT_STREAM = "text/event-stream"
_JSON_LINES = ("application/x-ndjson", "application/ndjson", "application/jsonl", "application/stream+json")
_UNTYPED = ("", "text/plain")
_LINE_END = re.compile(rb"\r\n|\r|\n")
_JSON_START = re.compile(rb"\s*[{\[]")
_NO_EVENT = "no event came, so nothing shows that the stream works; expect an event too"
_LONGEST_ESCAPE = 12  # The bytes that one character of a proof may take.


@dataclass(frozen=True, slots=True)
class StreamWatch:
    """How long an access row reads a stream, should the answer be one. It stops as soon as the proof is there."""

    seconds: float
    proof: str | None = None


@dataclass
class EventStream:
    """What has come on a stream of server-sent events, or of lines of JSON."""

    is_json_lines: bool | None  # None where the type does not say, until the first line does.
    events: list[Json] = field(default_factory=list)
    cut_short: str = ""  # Why it proves no absence, if it does not.
    _body: bytearray = field(default_factory=bytearray)
    _parsed: int = 0  # How much of the body.
    _name: str = ""
    _last_id: str | None = None
    _data: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, content_type: str, *, is_expected: bool) -> "EventStream | None":
        """Return a reader for an answer of this type, or None if it is no stream."""
        kind = content_type.partition(";")[0].strip().lower()
        if kind == EVENT_STREAM or (is_expected and kind in (*_UNTYPED, *_JSON_LINES)):
            return cls(None if kind in _UNTYPED else kind in _JSON_LINES)
        return None

    async def read(self, pieces: AsyncIterator[bytes], limits: Stream | StreamWatch | None) -> bytes:
        """Read until the server ends the stream or a limit is reached, and return the body that far."""
        most = limits.events if isinstance(limits, Stream) else None
        proof = limits.proof if isinstance(limits, StreamWatch) else None
        with suppress(TimeoutError):
            async with Clock().timeout(limits.seconds if limits else None):
                async for piece in pieces:
                    self._add(piece, most)
                    if len(self.events) == most:
                        return bytes(self._body[: self._parsed])
                    if proof and self._ends_with(proof, len(piece)):
                        break
                else:
                    self._end(is_expected=isinstance(limits, Stream))
                    return bytes(self._body)
        if isinstance(limits, StreamWatch):
            self.cut_short = "the stream was still open; say with `stream` how far it is to be read"
        elif not self.events:
            self.cut_short = _NO_EVENT
        return self._whole_characters()

    @property
    def is_mislabelled(self) -> bool:
        """Whether the body is one JSON document, and no stream. Its empty list of events would lack everything."""
        return not self.events and _JSON_START.match(self._body) is not None

    def _end(self, *, is_expected: bool) -> None:
        if self.is_json_lines is not False:  # The last line needs no end.
            self._take_line(self._body[self._parsed :])
        if is_expected and not (self.events or self.is_json_lines or self.is_mislabelled):
            self.cut_short = _NO_EVENT

    def _add(self, piece: bytes, most: int | None) -> None:
        searched = len(self._body)
        self._body += piece
        if searched == self._parsed and self._body[searched - 1 : searched + 1] == b"\r\n":
            searched = self._parsed = searched + 1  # The second half of a line's end.
        for end in _LINE_END.finditer(bytes(self._body[searched:])):
            self._take_line(self._body[self._parsed : searched + end.start()])
            self._parsed = searched + end.end()
            if len(self.events) == most:
                return

    def _take_line(self, raw: bytearray) -> None:
        line = raw.decode("utf-8-sig", "replace")
        if self.is_json_lines is None and line.strip():
            self.is_json_lines = isinstance(json_or(line), dict | list)
        if self.is_json_lines:
            self.events += [json_or(line, line)] if line.strip() else []
            return
        name, _, value = line.partition(":")
        value = value.removeprefix(" ")
        if name == "data":
            self._data.append(value)
        elif name == "event":
            self._name = value
        elif name == "id":
            self._last_id = value
        elif not line:
            if self._data:
                self.events.append(self._event("\n".join(self._data)))
            self._name, self._data = "", []

    def _event(self, text: str) -> Json:
        """Return an event with the fields of its data beside its own, so that a path finds them in either place."""
        data = json_or(text, text)
        own: dict[str, Json] = {name: value for name, value in (("event", self._name), ("id", self._last_id)) if value}
        return {"event": "message", "id": None, **(data if isinstance(data, dict) else {}), **own, "data": data}

    def _ends_with(self, proof: str, new_bytes: int) -> bool:
        tail = self._body[-new_bytes - _LONGEST_ESCAPE * len(proof) :]
        return contains_text(proof, [tail.decode(errors="replace")])

    def _whole_characters(self) -> bytes:
        """Return the body without a last character of which only a part has come."""
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        decoder.decode(self._body[-4:])
        return bytes(self._body[: len(self._body) - len(decoder.getstate()[0])])
