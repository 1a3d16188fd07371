"""python -m benchmarks.crash: exits 1 if any run was damaged. docs/performance.md explains the figures."""

import argparse
import itertools
import json
import os
import random
import signal
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path

import httpx
from support.apps import launched

from benchmarks.crash.disk import CannotMount, Shortage
from benchmarks.crash.figures import Figures, processor_seconds
from benchmarks.crash.process import SABOTAGES, Moment
from benchmarks.crash.trial import PROCESSES, Trial
from benchmarks.crash.victims import VICTIMS, WARM_VICTIMS, quotas
from benchmarks.crash.worlds import SLIPS, WEATHER, CrowdedDesk, RelayedGitea, SharedDesk, StormyDesk, World

# For each trigger: its weight, and about how often it comes for each entry of the journal.
_TRIGGERS = {
    "before-entry": (2, 1),
    "after-entry": (2, 1),
    "before-intent": (0, 0.18),
    "after-intent": (1, 0.14),
    "sync": (2, 2.1),
    "request": (3, 0.22),
    "login": (0, 0.2),
    "clock": (1, 0),
    "start": (0, 0),
}
_MOST_IN_A_RUN = 20
_MOST_BROWSERS = 3
_STOPPING = threading.Event()
MakeWorld = Callable[[random.Random, set[str]], World]


def _moments(chance: random.Random, world: World, *, full_disk: bool) -> Iterator[Moment]:
    """The first moment lies anywhere in the run. A resume has less to do, so its moments come earlier."""
    weights = {trigger: weight for trigger, (weight, _) in _TRIGGERS.items()}
    weights |= {"login": 7} if world.counts_logins else {}
    # A browser holds the request by then, and outlives the process that would have let it go.
    weights |= {"before-intent": 3} if world.has_browser else {}
    weights |= {"clock": 0, "start": 1} if full_disk else {}
    for number in itertools.count(1):
        [trigger] = chance.choices(list(weights), list(weights.values()))
        highest = world.milliseconds if trigger == "clock" else round(world.entries * _TRIGGERS[trigger][1])
        count = chance.randint(1, max(2, highest // min(number * number, 10))) if highest else 1
        shortage = Shortage(chance.choice(["space", "inodes"]), chance.choice([0, 0, 1, 2])) if full_disk else None
        yield Moment(trigger, count, shortage)


def _trial(options: argparse.Namespace, name: str, make_world: MakeWorld, most: int) -> Trial:
    chance = random.Random(f"{options.seed}/{name}")
    weather = {each for each in WEATHER if chance.random() < 0.5}
    world, abandon = make_world(random.Random(chance.random()), weather), chance.random() < 0.15
    moments = itertools.islice(_moments(chance, world, full_disk=options.full_disk), most)
    return Trial(world, moments, sabotage=options.sabotage, abandon=abandon, small_disk=options.full_disk).run()


def seeded(options: argparse.Namespace, worlds: dict[str, MakeWorld], wanted: dict[str, int], figures: Figures) -> None:
    """A moment may lie beyond its process's end, so runs are added until each victim has had its share."""
    missing, numbers = dict(wanted), Counter[str]()
    running: dict[Future[Trial], tuple[str, int, int]] = {}

    def next_victim() -> str | None:
        browsers = sum(victim == "browser" for victim, _, _ in running.values())
        due = [each for each in missing if missing[each] and (each != "browser" or browsers < _MOST_BROWSERS)]
        # The browser's runs take longest, so they start as early as they can.
        return max(due, key=lambda each: (each == "browser", missing[each] / wanted[each]), default=None)

    with ThreadPoolExecutor(options.jobs) as pool:
        while True:
            while len(running) < options.jobs and not _STOPPING.is_set() and (victim := next_victim()):
                most = min(_MOST_IN_A_RUN, missing[victim])
                missing[victim] -= most
                numbers[victim] += 1
                started = pool.submit(_trial, options, f"{victim}/{numbers[victim]}", worlds[victim], most)
                running[started] = victim, numbers[victim], most
            if not running:
                return
            for ended in wait(running, return_when=FIRST_COMPLETED).done:
                (victim, number, most), trial = running.pop(ended), ended.result()
                figures.add(victim, f"number {number}", trial)
                landed = trial.tally["interruptions"]
                missing[victim] += most - (max(1, landed) if trial.damaged else landed)


def at_every_boundary(options: argparse.Namespace, figures: Figures) -> None:
    """One run for each side of each journal entry. The search lags, and ids are reused."""

    def trial(moment: Moment) -> Trial:
        chance, weather = random.Random(str(moment)), {"lags in search", "reuses ids"}
        if options.victims == ["fixtures"]:
            world = SharedDesk(chance, weather)
        elif options.slip is None:
            world = StormyDesk(chance, weather, timeout_seconds=4)
        else:
            world = CrowdedDesk(chance, weather, options.slip, timeout_seconds=4)
        return Trial(world, iter([moment]), sabotage=options.sabotage).run()

    whole = trial(Moment("after-entry", 0))
    if whole.damaged:  # It may have no entry at all, and no kill would then read as no damage.
        figures.add(options.victims[0], "without a kill", whole)
    moments = [Moment(side, count + 1) for count in range(whole.entries) for side in ("before-entry", "after-entry")]
    moments = moments[:: options.every][: options.kills]
    with ThreadPoolExecutor(options.jobs) as pool:
        for moment, each in zip(moments, pool.map(trial, moments), strict=True):
            figures.add(options.victims[0], str(moment), each)


def against_gitea(options: argparse.Namespace, figures: Figures) -> None:
    options.jobs = 1  # The runs share alice's settings.
    with tempfile.TemporaryDirectory() as folder, launched("gitea", Path(folder)) as gitea:
        headers = {"authorization": f"token {gitea.env['ALICE_TOKEN']}"}
        with httpx.Client(base_url=f"{gitea.url}/api/v1", headers=headers, timeout=30, trust_env=False) as alice:
            seeded(options, {"gitea": lambda *_: RelayedGitea(gitea, alice)}, {"gitea": options.kills}, figures)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--gitea", action="store_true", help="against real Gitea, by default with 20 kills")
    form.add_argument("--boundaries", action="store_true", help="the quick form: before and after each journal entry")
    form.add_argument("--full-disk", action="store_true", help="in place of each kill, fill a tmpfs; needs root")
    parser.add_argument("--victims", nargs="+", choices=VICTIMS, help="only these kinds of run")
    parser.add_argument("--fixtures", action="store_const", const=["fixtures"], dest="victims", help="only fixtures")
    parser.add_argument("--slip", choices=["", *SLIPS], help="with --boundaries: at the desk with a paged list")
    parser.add_argument("--every", type=int, default=1, help="with --boundaries: only at every so many moments")
    parser.add_argument("--kills", type=int, help="500 by default; with --boundaries, the first so many")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=24, help="runs side by side; most of them wait at any moment")
    parser.add_argument("--folder", help="where the run directories go; on a tmpfs, syncing a file costs nothing")
    parser.add_argument("--sabotage", choices=SABOTAGES, default="", help="put a defect into the tool")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.boundaries and options.victims not in (None, ["scenario"], ["fixtures"]):
        parser.error("--boundaries takes one victim: scenario or fixtures")
    options.kills = options.kills or (20 if options.gitea else 500)
    options.victims = options.victims or (["scenario"] if options.boundaries or options.gitea else list(VICTIMS))
    return options


def _stop(*_: object) -> None:
    print("Stopping once the runs that have begun have ended.", file=sys.stderr)
    _STOPPING.set()


def main() -> int:
    options = _options()
    tempfile.tempdir, os.environ[WARM_VICTIMS] = options.folder, " ".join(options.victims)
    if PROCESSES.get_start_method() == "forkserver":
        PROCESSES.set_forkserver_preload(["benchmarks.crash.warm"])
    figures = Figures(options.kills, "full disks" if options.full_disk else "kills")
    if options.boundaries:
        at_every_boundary(options, figures)
    else:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, _stop)
        if options.gitea:
            against_gitea(options, figures)
        else:
            worlds = {name: VICTIMS[name].world for name in options.victims}
            seeded(options, worlds, quotas(options.victims, options.kills), figures)
    place = "each on a tmpfs of its own" if options.full_disk else f"in {tempfile.gettempdir()}"
    note = f"That took {processor_seconds()} s of processor time. The run directories were {place}."
    print(json.dumps(figures.total()) if options.json else f"{figures.table()}\n{note}")
    return 1 if figures.damaged else 130 if _STOPPING.is_set() else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except CannotMount as error:
        print(error, file=sys.stderr)
        sys.exit(3)
