"""How many pages are open at once, seen from the server's side."""

import asyncio
from collections import Counter

import pytest
from support.browsing import page, profile, run_steps
from support.server import Reply

from e2e_verification.drivers.browser.process import PageLimiter, SlotUse

SECRET = "Salary of 90"
# It does not settle until the server says so. A moment later, it shows what the server has spelled backwards.
RESTLESS = """const ticking = setInterval(() => document.body.dataset.now = Date.now(), 100);
(async () => {
  let answer;
  const pause = () => new Promise((done) => setTimeout(done, 400));
  while ((answer = await fetch('/turn' + location.pathname)).status !== 200) await pause();
  const text = [...await answer.text()].reverse().join('');
  setTimeout(() => { clearInterval(ticking); document.body.append(text) }, 300);
})()"""


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    """Then four pages may work at once."""
    monkeypatch.setattr("os.cpu_count", lambda: 2)


@pytest.mark.browser
@pytest.mark.usefixtures("small_window")
def test_resting_pages_overlap_up_to_the_concurrency_and_a_late_leak_is_caught(cli, server, monkeypatch):
    monkeypatch.setattr("e2e_verification.drivers.browser.tab._SLOW_LOOK_SECONDS", 60)  # The machine may be busy.
    asked, open_together = Counter(), []

    @server.on(r"GET /turn/pay/(\d)")
    def _(request):
        asked[number := request.groups[0]] += 1
        if not open_together and sum(times > 2 for times in asked.values()) >= 5:
            open_together.append(len(server.seen("GET /pay/.")))
        return Reply(200, SECRET[::-1] if number == "4" else "Sorry") if open_together else 204

    server.on("GET /pay/.", Reply(403, page("<h1>Forbidden</h1>", RESTLESS)))
    rows = [{"id": f"pay-{n}", "route": f"/pay/{n}", "allow": [], "proof": SECRET} for n in range(6)]

    result = run_steps(cli, profile(server, {"concurrency": 5}, access=rows), {"harness": "access"})

    assert open_together == [5]
    assert [row["access"]["outcome"] for row in result.rows] == [*["refused"] * 4, "through", "refused"]


@pytest.mark.parametrize(
    ("activity", "one_at_a_time", "pages"),
    [
        (SlotUse.WORKING, False, 2),
        (SlotUse.AWAITING_THE_TARGET, False, 4),
        (SlotUse.RESTING, False, 12),
        (SlotUse.RESTING, True, 1),
    ],
)
def test_what_the_open_pages_do_decides_how_many_are_opened(activity, one_at_a_time, pages):
    opened = []

    async def open_many():
        limiter = PageLimiter()
        limiter.one_at_a_time |= {"guest"} if one_at_a_time else set()

        async def stay_open():
            async with limiter.take("guest") as slot:
                opened.append(slot)
                slot.note(activity)
                await asyncio.Event().wait()

        tasks = [asyncio.create_task(stay_open()) for _ in range(20)]
        for _ in range(100):
            await asyncio.sleep(0)
        return len(opened), tasks

    assert asyncio.run(open_many())[0] == pages
