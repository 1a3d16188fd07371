"""The framings that real servers use, and that one answer is never taken for another's."""

import asyncio

import httpx
import pytest

from e2e_verification.drivers.http.fast_get import FastGetTransport

OK = b"HTTP/1.1 200 OK\r\n"


def exchange(*answers, close=False, headers=None):
    """One GET for each raw answer. Gives what was read, and how many connections the server saw."""
    waiting, connections = list(answers), []

    async def serve(reader, writer):
        connections.append(writer)
        while await reader.read(65536):
            writer.write(waiting.pop(0))
            if close:
                break
        writer.close()

    async def ask():
        server = await asyncio.start_server(serve, "127.0.0.1", 0)
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
        transport, read = FastGetTransport(None), []
        try:
            for _ in answers:
                request = httpx.Request("GET", url, headers=headers, extensions={"timeout": {"connect": 30}})
                response = await transport.handle_async_request(request)
                read.append((response.status_code, await response.aread(), response.headers.get("x-mark")))
        finally:
            await transport.aclose()
            server.close()
        return read, len(connections)

    return asyncio.run(ask())


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (OK + b"Content-Length: 2\r\nX-Mark: a \r\n\r\nhi", (200, b"hi", "a")),
        (OK + b"Transfer-Encoding: chunked\r\n\r\n1\r\nh\r\n1\r\ni\r\n0\r\nX-Mark: late\r\n\r\n", (200, b"hi", None)),
        (b"HTTP/1.1 103 Hints\r\nX-Mark: early\r\n\r\n" + OK + b"Content-Length: 0\r\n\r\n", (200, b"", None)),
        (OK + b"Content-Length: 2\r\nX-Mark: a\r\n b\r\n\r\nhi", (200, b"hi", "a b")),
        (OK + b"Content-Length: 2\r\nContent-Length: 2\r\n\r\nhi", (200, b"hi", None)),
        (OK + b"Content-Length: 9\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n", (200, b"hi", None)),
        (OK + b"Transfer-Encoding: chunked\r\n\r\n2 \r\nhi\r\n0\r\n\r\n", (200, b"hi", None)),
        (b"HTTP/1.1 204 No Content\r\n\r\n", (204, b"", None)),
        (b"HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n", (304, b"", None)),
    ],
)
def test_a_framed_answer_leaves_the_connection_for_the_next(raw, expected):
    assert exchange(raw, raw) == ([expected, expected], 1)


@pytest.mark.parametrize("raw", [b"HTTP/1.0 200 OK\r\n\r\nhi", b"HTTP/1.1 200 OK\nConnection: close\n\nhi"])
def test_a_body_may_end_with_its_connection(raw):
    assert exchange(raw, raw, close=True) == ([(200, b"hi", None)] * 2, 2)


def test_a_connection_that_has_been_idle_for_long_is_not_used_again(monkeypatch):
    monkeypatch.setattr("e2e_verification.drivers.http.fast_get.IDLE_SECONDS", 0)
    raw = OK + b"Content-Length: 0\r\n\r\n"

    assert exchange(raw, raw)[1] == 2


def test_a_body_far_larger_than_the_buffer_arrives_whole():
    body = bytes(range(256)) * 40_000
    raw = OK + b"Content-Length: %d\r\n\r\n" % len(body) + body

    assert [read == body for _, read, _ in exchange(raw, raw)[0]] == [True, True]


def test_an_answer_that_nobody_asked_for_is_not_the_next_requests():
    first, second = (OK + b"Content-Length: 1\r\n\r\n" + body for body in (b"1", b"2"))
    unasked = b"HTTP/1.1 403 Forbidden\r\nContent-Length: 1\r\n\r\nx"

    assert exchange(first + unasked, second) == ([(200, b"1", None), (200, b"2", None)], 2)


@pytest.mark.parametrize(
    "raw",
    [
        OK + b"Content-Length: 9\r\n\r\nhi",
        OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n",
        OK + b"X-Mark: a",
        b"SSH-2.0-OpenSSH\r\n",
        b"HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n",
    ],
)
def test_what_is_cut_short_or_is_no_answer_is_an_error(raw):
    with pytest.raises(httpx.RemoteProtocolError):
        exchange(raw, close=True)


@pytest.mark.parametrize("headers", [{"x-a": "b\r\n\r\nDELETE / HTTP/1.1"}, {"x-a: b\r\nx-c": "d"}])
def test_a_header_cannot_carry_a_second_request(headers):
    with pytest.raises(httpx.LocalProtocolError):
        exchange(OK + b"Content-Length: 0\r\n\r\n", headers=headers)
