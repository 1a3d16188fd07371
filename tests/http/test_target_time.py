"""Waiting for the rate limit, and our own work, are not the target's time."""

import asyncio
import threading
import time

import pytest
from support.judging import failures
from support.server import Reply

from e2e_verification.checks.actions import http
from e2e_verification.drivers.clock import Stopwatch, task_clock
from e2e_verification.drivers.http.client import GuardedClient
from e2e_verification.expect.observation import Observation


def test_the_rate_limit_counts_in_no_timeout_and_no_elapsed_ms(app, monkeypatch):
    turns = iter([0, 2.2])
    monkeypatch.setattr(GuardedClient, "take_turn", lambda _: next(turns))
    app.server.on("GET /api/x", Reply(302, headers={"location": "/api/y"}))
    app.server.on("GET /api/y", 200)
    probe = {"id": "x", "role": "anonymous", "path": "/x", "follow_redirects": True, "until": {"timeout_seconds": 1}}
    app.profile(api_probes=[probe], defaults={"request_timeout_seconds": 2})
    app.workflow({"id": "s", "harness": "api-probes", "timeout_seconds": 2})
    row = app.run().row("x")

    assert row["status"] == "PASS"
    assert row["elapsed_ms"] < 2000


def test_an_answer_that_came_while_another_was_judged_is_timed_again(app, monkeypatch):
    asked, judging, judge = threading.Event(), threading.Event(), http.judge_answer

    def slow_for_the_large(action, seen, *more):
        if seen.text == "large":
            judging.set()
            time.sleep(2.2)
        return judge(action, seen, *more)

    monkeypatch.setattr(http, "judge_answer", slow_for_the_large)
    app.server.on("GET /api/large", lambda _: asked.wait(20) and "large")
    app.server.on("GET /api/small", lambda _: asked.set() or (judging.wait(20) and "small"))
    result = app.api(
        """
        api_probes:
          - {id: large, role: anonymous, path: /large}
          - {id: small, role: anonymous, path: /small, expect: {elapsed_ms: {lt: 2000}}}
        """,
        defaults={"request_timeout_seconds": 2},
    )

    assert (result.exit_code, len(app.server.seen("GET /api/small"))) == (0, 2)


@pytest.mark.parametrize("expect", [{"elapsed_ms": {"lt": 500}}, {"assert": ["elapsed_ms < 500"]}])
def test_our_own_work_does_not_make_a_slow_target_look_fast(expect):
    assert not failures(expect, Observation(elapsed_ms=100, unwatched_ms=300))
    ((_, observed),) = failures(expect, Observation(elapsed_ms=100, unwatched_ms=900))
    assert "between 100 and 1000 ms" in observed


def test_a_wait_stops_the_time_of_its_own_task_and_step_only():
    async def step():
        waiting, timed_out = asyncio.Event(), asyncio.Event()

        async def wait():
            with task_clock().stopped():
                waiting.set()
                await timed_out.wait()

        async def hang():
            await waiting.wait()
            before = of_the_step.seconds
            with pytest.raises(TimeoutError):
                async with task_clock().timeout(0.05):
                    await asyncio.Event().wait()
            assert of_the_step.seconds == before
            timed_out.set()

        of_the_step = Stopwatch()
        await asyncio.gather(wait(), hang())

    asyncio.run(step())
