"""Event streams, which never end by themselves."""

import threading
import time

import pytest
from support.server import Reply

PAID = 'event: paid\r\nid: 7\r\ndata: {"total":\r\ndata: 4.50}\r\n\r\n'


@pytest.fixture
def stream():
    """A function that makes an answer of these texts and pauses, which then stays open."""
    over = threading.Event()

    def pieces(parts, ends):
        for part in parts:
            yield part.encode() if isinstance(part, str) else time.sleep(part) or b""
        if not ends:
            over.wait()

    yield lambda *parts, kind="text/event-stream", ends=False: Reply(200, pieces(parts, ends), {"content-type": kind})
    over.set()


def test_a_stream_is_read_as_far_as_the_check_says(app, stream):
    app.server.on("GET /api/events", lambda _: stream(": hello\n\n", PAID[:12], 0.02, PAID[12:], "data: secret\n\n"))
    app.server.on("GET /api/silent", lambda _: stream(": hello\n\n"))
    app.server.on("GET /api/ending", lambda _: stream("data: a\n\ndata: half", ends=True))
    app.server.on("GET /api/lines", lambda _: stream('{"n": 1}\n{"n": 2}\n', kind="application/x-ndjson"))
    app.server.on("GET /api/plain", lambda _: stream('{"pin": 1}\n{"pin": 2}', kind="text/plain", ends=True))
    app.server.on("GET /api/document", lambda _: stream('{\n"pin": 1\n}', ends=True))
    app.server.on("GET /api/empty", lambda _: stream(": hello\n\n", ends=True))

    result = app.api("""
        api_probes:
          - {id: first, role: boss, path: /events, stream: {events: 1},
             expect: {json: [{event: paid, id: "7", data: {total: 4.5}, total: 4.5}]}}
          - {id: leak, role: boss, path: /events, stream: {events: 2}, expect: {text: {not: {contains: secret}}}}
          - {id: silent, role: boss, path: /silent, stream: {seconds: 0.2}, expect: {text: {not: {contains: secret}}}}
          - {id: ending, role: boss, path: /ending, expect: {json: {"$[*].data": [a]}}}
          - {id: lines, role: boss, path: /lines, stream: {events: 2}, expect: {json: {"$[1].n": 2}}}
          - {id: plain, role: boss, path: /plain, stream: {events: 5}, expect: {json: {"$[*].pin": {exists: false}}}}
          - {id: document, role: boss, path: /document, expect: {json: {$.pin: {exists: false}}}}
          - {id: empty, role: boss, path: /empty, stream: {events: 1}, expect: {text: {not: {contains: secret}}}}
    """)

    statuses = [result.status(name) for name in ("first", "leak", "silent", "ending", "lines")]
    assert statuses == ["PASS", "FAIL", "REVIEW", "PASS", "PASS"]
    assert [result.status(name) for name in ("plain", "document", "empty")] == ["FAIL", "FAIL", "REVIEW"]
    assert app.server.seen("GET /api/events")[0].headers["accept"] == "text/event-stream"


def test_an_access_row_needs_no_key_and_sees_a_proof_that_comes_late(app, stream):
    def only_boss(*others):
        answers = {"boss": lambda: stream("data: Payroll\n\n"), "clerk": lambda: stream(*others) if others else 403}
        return lambda request: answers.get(app.who(request), lambda: 401)()

    app.server.on("GET /api/closed", only_boss())
    app.server.on("GET /api/filtered", only_boss("data: Lunch\n\n"))
    app.server.on("GET /api/late", only_boss("data: Lunch\n\n", 0.2, "data: Payroll\n\n"))

    result = app.api("""
        access:
          - {id: closed, path: /closed, allow: [boss]}
          - {id: filtered, path: /filtered, allow: [boss], proof: Payroll}
          - {id: late, path: /late, allow: [boss], proof: Payroll, stream: {events: 1}}
          - {id: open, path: /filtered, allow: [boss]}
          - {id: absent, path: /closed, allow: [boss], proof: Payroll, expect: {text: {not: {contains: hash}}}}
    """, defaults={"request_timeout_seconds": 6})  # fmt: skip

    names = ("closed", "filtered", "late", "open", "absent")
    assert [result.status(name, "boss") for name in names] == ["PASS", "PASS", "PASS", "PASS", "REVIEW"]
    assert [result.status(name, "clerk") for name in names[:4]] == ["PASS", "PASS", "FAIL", "FAIL"]
