"""An HTTP/1.1 server on the run's own event loop, so that a script sees a scenario's captures as they are."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from http.client import responses
from typing import Protocol

import h11

from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.http.messages import MEGABYTE

MAX_BODY_MB = 10
_FRAMING = ("content-length", "transfer-encoding")


@dataclass(frozen=True, slots=True)
class StubRequest:
    """A request as it arrived at a stub."""

    method: str
    target: str  # The path with its query.
    headers: dict[str, str]  # Names in lower case.
    body: bytes


@dataclass(frozen=True, slots=True)
class StubResponse:
    """A stub's answer."""

    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""
    delay_ms: int = 0


class Responder(Protocol):
    """What the server hands each request to."""

    def answer(self, request: StubRequest) -> StubResponse:
        """Return the answer to a request."""

    def complain(self, problem: str) -> None:
        """Note something that could not be taken as a call, or could not be answered."""


@asynccontextmanager
async def listening(host: str, port: int, responder: Responder) -> AsyncIterator[int]:
    """Serve while the block lasts, and give the port."""
    connections: set[asyncio.Task[None]] = set()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(_StubConnection(reader, writer, responder).serve())
        connections.add(task)
        task.add_done_callback(connections.discard)

    try:
        # One address only: each of a name's addresses would get a free port of its own.
        server = await asyncio.start_server(accept, "127.0.0.1" if host == "localhost" else host, port)
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        raise Blocked(f"cannot listen on {host}:{port} ({os.strerror(number) if number > 0 else error})") from None
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        server.close()
        for task in connections:
            task.cancel()
        await asyncio.gather(*connections, return_exceptions=True)


class _StubConnection:
    """Reads the requests of one connection, and writes their answers."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, responder: Responder) -> None:
        self._reader = reader
        self._writer = writer
        self._responder = responder
        self._http = h11.Connection(h11.SERVER)

    async def serve(self) -> None:
        try:
            while request := await self._receive():
                await self._send(self._responder.answer(request), request.method)
                if self._http.our_state is not h11.DONE:
                    break
                self._http.start_next_cycle()
        except h11.RemoteProtocolError as error:
            too_large = error.error_status_hint == 413
            self._responder.complain(str(error) if too_large else "a call was cut off, or was not plain HTTP")
            with suppress(h11.LocalProtocolError, OSError):
                await self._send(StubResponse(error.error_status_hint, {"connection": "close"}), "")
        except h11.LocalProtocolError:  # Its text would quote the header, secret or not.
            self._responder.complain("a reply is not valid HTTP: look at its headers")
        except OSError:
            pass  # The caller went away.
        except Exception as error:  # A call that went unanswered must not go unnoticed.
            self._responder.complain(f"a call could not be answered ({type(error).__name__})")
        finally:
            self._writer.close()

    async def _next_event(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            if self._http.they_are_waiting_for_100_continue:
                self._writer.write(self._http.send(h11.InformationalResponse(status_code=100, headers=[])))
            self._http.receive_data(await self._reader.read(65536))
        return event

    async def _receive(self) -> StubRequest | None:
        head = await self._next_event()
        if not isinstance(head, h11.Request):
            return None
        body = bytearray()
        while isinstance(piece := await self._next_event(), h11.Data):
            body += piece.data
            if len(body) > MAX_BODY_MB * MEGABYTE:
                raise h11.RemoteProtocolError(f"a call is larger than the limit of {MAX_BODY_MB} MB", 413)
        headers: dict[str, str] = {}
        for raw_name, raw_value in head.headers:
            name, value = raw_name.decode(), raw_value.decode(errors="replace")
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
        return StubRequest(head.method.decode(), head.target.decode(), headers, bytes(body))

    async def _send(self, answer: StubResponse, method: str) -> None:
        await asyncio.sleep(answer.delay_ms / 1000)
        headers = {name: value for name, value in answer.headers.items() if name not in _FRAMING}
        bodiless = answer.status in (204, 304)
        if not bodiless:
            headers["content-length"] = str(len(answer.body))
        pairs = [(name.encode(errors="replace"), value.encode(errors="replace")) for name, value in headers.items()]
        head = h11.Response(status_code=answer.status, headers=pairs, reason=responses.get(answer.status, ""))
        data = h11.Data(b"" if bodiless or method == "HEAD" else answer.body)
        self._writer.write(b"".join(self._http.send(event) or b"" for event in (head, data, h11.EndOfMessage())))
        await self._writer.drain()
