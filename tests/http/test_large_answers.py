"""Large answers take turns, and waiting for a turn is held against no target."""

import asyncio

import httpx

from e2e_verification.drivers.errors import Failed
from e2e_verification.drivers.http import bodies
from e2e_verification.drivers.http.messages import MEGABYTE

PIECE = b" " * (MEGABYTE // 2)


class Answers:
    """Bodies that count how much of them has been read and is not yet handed over."""

    def __init__(self):
        self.reader, self.held, self.most_held = bodies.BodyReader(), 0, 0

    async def read(self, megabytes, limit_mb=50):
        async def pieces():
            for _ in range(megabytes * 2):
                self.held += len(PIECE)
                self.most_held = max(self.most_held, self.held)
                yield PIECE
                await asyncio.sleep(0)

        size = len(await self.reader.read(httpx.Response(200, content=pieces()), limit_mb))
        self.held -= size
        return size


def test_many_large_answers_are_read_whole_but_not_all_at_once():
    answers = Answers()

    async def read_all():
        return await asyncio.gather(*(answers.read(20) for _ in range(12)))

    assert asyncio.run(read_all()) == [20 * MEGABYTE] * 12
    assert answers.most_held <= (32 + 20 + 12) * MEGABYTE


def test_an_answer_that_fails_gives_up_its_turn():
    answers = Answers()

    async def read_all():
        return await asyncio.gather(answers.read(45, limit_mb=40), answers.read(45), return_exceptions=True)

    too_large, whole = asyncio.run(read_all())
    assert (type(too_large), whole) == (Failed, 45 * MEGABYTE)


def test_a_small_answer_does_not_wait_for_a_large_one_that_has_stalled():
    answers = Answers()

    async def stalling():
        yield PIECE * 80
        await asyncio.Event().wait()

    async def read_beside():
        stalled = asyncio.create_task(answers.reader.read(httpx.Response(200, content=stalling()), 50))
        large, small = asyncio.create_task(answers.read(2)), asyncio.create_task(answers.read(1))
        await small
        had_to_wait = not large.done()
        stalled.cancel()
        return had_to_wait, await large

    assert asyncio.run(read_beside()) == (True, 2 * MEGABYTE)


def test_the_wait_for_a_turn_is_no_timeout_and_leaves_the_time_in_doubt(app, monkeypatch):
    async def after_a_long_wait(self, response, limit_mb, waiting):
        with waiting():
            await asyncio.sleep(1.1)
        return await response.aread()

    monkeypatch.setattr(bodies.BodyReader, "read", after_a_long_wait)
    app.server.on("GET /api/large", 200)
    probes = """
    api_probes:
      - {id: plain, role: anonymous, path: /large}
      - {id: timed, role: anonymous, path: /large, expect: {elapsed_ms: {lt: 1000}}}
    """
    result = app.api(probes, defaults={"request_timeout_seconds": 1})

    assert (result.status("plain"), result.status("timed")) == ("PASS", "REVIEW")
