"""python -m benchmarks.crash: exits 1 if any run was damaged. docs/safety.md explains the figures."""

import argparse
import itertools
import json
import random
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from support.apps import launched

from benchmarks.crash.trial import DAMAGE, PROCESSES, UNENDED, Trial
from benchmarks.crash.victim import SABOTAGES, Moment
from benchmarks.crash.worlds import SLIPS, WEATHER, CrowdedDesk, RelayedGitea, SharedDesk, StormyDesk, World

# For each trigger: its weight, and the highest count, which is about what a whole run reaches.
_TRIGGERS = {
    "before-entry": (2, 36),
    "after-entry": (2, 36),
    "after-intent": (1, 5),
    "sync": (2, 75),
    "request": (3, 8),
    "clock": (1, 600),
}


def _moments(chance: random.Random, kills: int) -> Iterator[Moment]:
    """Up to four kills a run. A resume has less to do, so its moments come earlier."""

    def draw(share: int) -> Moment:
        [trigger] = chance.choices(list(_TRIGGERS), [weight for weight, _ in _TRIGGERS.values()])
        return Moment(trigger, chance.randint(1, max(2, _TRIGGERS[trigger][1] // share)))

    return (draw(share) for share in range(1, min(kills, 4) + 1))


def seeded(options: argparse.Namespace, make_world: Callable[[random.Random], World], jobs: int) -> list[Trial]:
    """A moment may lie beyond its process's end, so runs are added until that many kills have landed."""

    def trial(number: int, kills: int) -> Trial:
        chance = random.Random(f"{options.seed}/{number}")
        world, abandon = make_world(random.Random(chance.random())), chance.random() < 0.15
        return Trial(world, _moments(chance, kills), sabotage=options.sabotage, abandon=abandon).run()

    trials: list[Trial] = []
    with ThreadPoolExecutor(jobs) as pool:
        while missing := options.kills - sum(each.tally["kills"] for each in trials):
            if any(each.damaged for each in trials):
                break
            shares = [min(4, missing - done) for done in range(0, missing, 4)]
            trials += list(pool.map(trial, itertools.count(len(trials)), shares))
    return trials


def _weather(chance: random.Random) -> set[str]:
    return {weather for weather in WEATHER if chance.random() < 0.5}


def shared_desk(chance: random.Random) -> World:
    return SharedDesk(chance, _weather(chance))


def stormy_desk(chance: random.Random) -> World:
    weather = _weather(chance)
    if chance.random() < 0.4:
        return CrowdedDesk(chance, weather, chance.choice(["", *SLIPS]))
    return StormyDesk(chance, weather)


def at_every_boundary(options: argparse.Namespace) -> list[Trial]:
    """One run for each side of each journal entry. The search lags, and ids are reused."""

    def trial(moment: Moment) -> Trial:
        chance, weather = random.Random(str(moment)), {"lags in search", "reuses ids"}
        if options.fixtures:
            world = SharedDesk(chance, weather)
        elif options.slip is None:
            world = StormyDesk(chance, weather, timeout_seconds=4)
        else:
            world = CrowdedDesk(chance, weather, options.slip, timeout_seconds=4)
        return Trial(world, iter([moment]), sabotage=options.sabotage).run()

    whole = trial(Moment("after-entry", 0))
    moments = [Moment(side, count + 1) for count in range(whole.entries) for side in ("before-entry", "after-entry")]
    with ThreadPoolExecutor(options.jobs) as pool:
        return list(pool.map(trial, moments[:: options.every][: options.kills]))


def against_gitea(options: argparse.Namespace) -> list[Trial]:
    with TemporaryDirectory() as folder, launched("gitea", Path(folder)) as gitea:
        headers = {"authorization": f"token {gitea.env['ALICE_TOKEN']}"}
        with httpx.Client(base_url=f"{gitea.url}/api/v1", headers=headers, timeout=30, trust_env=False) as alice:
            return seeded(options, lambda _: RelayedGitea(gitea, alice), jobs=1)  # They share alice's settings.


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--gitea", action="store_true", help="against real Gitea, by default with 20 kills")
    form.add_argument("--boundaries", action="store_true", help="the quick form: before and after each journal entry")
    parser.add_argument("--slip", choices=["", *SLIPS], help="with --boundaries: at the desk with a paged list")
    parser.add_argument("--fixtures", action="store_true", help="the writes are those of fixtures and their users")
    parser.add_argument("--every", type=int, default=1, help="with --boundaries: only at every so many moments")
    parser.add_argument("--kills", type=int, help="500 by default; with --boundaries, the first so many")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=8, help="runs side by side")
    parser.add_argument("--sabotage", choices=SABOTAGES, default="", help="put a defect into the tool")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    options.kills = options.kills or (20 if options.gitea else 500)
    if PROCESSES.get_start_method() == "forkserver":
        PROCESSES.set_forkserver_preload(["benchmarks.crash.warm"])
    started = time.monotonic()
    if options.gitea:
        trials = against_gitea(options)
    else:
        desk = shared_desk if options.fixtures else stormy_desk
        trials = at_every_boundary(options) if options.boundaries else seeded(options, desk, options.jobs)
    total = sum((each.tally for each in trials), Counter[str]())
    figures = {name: total.pop(name, 0) for name in (*DAMAGE, UNENDED)} | dict(sorted(total.items()))
    figures["seconds"] = round(time.monotonic() - started)
    print(json.dumps(figures) if options.json else "\n".join(f"{count:>6}  {name}" for name, count in figures.items()))
    damaged = [each for each in trials if each.damaged]
    for each in damaged[:3]:
        print("\nA damaged run:", dict(+each.tally), *each.story, sep="\n", file=sys.stderr)
    return 1 if damaged else 0


if __name__ == "__main__":
    sys.exit(main())
