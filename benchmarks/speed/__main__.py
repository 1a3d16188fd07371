"""Time e2e-verify beside its peers, turn by turn in one run. Usage: python -m benchmarks.speed [--help]

A      2,000 checks of an API
B      the same, when each answer takes 20 ms
C      start-up: one check
D      60 pages with pictures, on the same browser as the peer
E      60 refused pages and their 30 controls, beside workload D with 90 pages
F      a leak scan of 500 routes as 5 roles for 20 texts, beside the same requests as plain checks
scale  100,000 checks of kind A from a table, beside 10,000
"""

import argparse
import compileall
import os
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import e2e_verification
from benchmarks.speed import workloads
from benchmarks.speed.workloads import Timing, run_ours
from e2e_verification.drivers.browser.locate import describe_browser

HERE = Path(__file__).parent
OURS = "e2e-verify"
PEERS = ("bruno", "newman", "tavern", "playwright")
FOR_REFERENCE = ("playwright-pool", "k6")  # Programs that one writes by hand, and no lists of checks.
USUAL_PEERS = {"A": ["bruno"], "B": ["k6", "bruno"], "C": ["newman", "tavern"], "D": ["playwright"]}
TIMES_AS_FAST = {"A": 10, "C": 2, "D": 2.5}
TIMES_AS_LONG = {"B": 1.5, "E": 1.2, "F": 1.5, "scale": 11}
MOST_MB = 300


@dataclass(frozen=True)
class Row:
    """A line of the table."""

    workload: str
    result: str
    goal: str
    is_met: bool


@contextmanager
def server(latency_ms: int) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "benchmarks.speed.server", str(port), "--latency-ms", str(latency_ms)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=HERE.parents[1]) as process:
        try:
            process.stdout.readline()
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def run_peer(workload: str, peer: str, base: str) -> Timing:
    command = ["bash", str(HERE / "peers.sh"), workload, peer, base.rpartition(":")[2]]
    environment = os.environ | {"E2E_CHROMIUM": describe_browser(os.environ).chromium or ""}
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=environment).stdout
    *_, cpu, wall = output.splitlines()
    return Timing(float(wall), float(cpu.split()[1]))


def take_turns(workload: str, runs: dict[str, Callable[[], Timing]], repeats: int) -> dict[str, Timing]:
    """Run each in turn, several times, and print and return the fastest run of each."""
    turns = [{name: run() for name, run in runs.items()} for _ in range(repeats)]
    best = {name: min((turn[name] for turn in turns), key=lambda timing: timing.wall) for name in runs}
    for name, timing in best.items():
        print(f"{workload:<7}{name:<22}{timing.wall:7.2f} s wall{timing.cpu:8.2f} s CPU", flush=True)
    return best


def as_long(workload: str, best: dict[str, Timing], other: str) -> Row:
    ratio, goal = best[OURS].wall / best[other].wall, TIMES_AS_LONG[workload]
    return Row(workload, f"{ratio:.2f} times as long as {other}", f"at most {goal}", ratio <= goal)


def beside_peers(workload: str, base: str, peers: Sequence[str], repeats: int) -> list[Row]:
    count = {"A": 2000, "B": 2000, "C": 1, "D": 60}[workload]
    ours = (workloads.pages if workload == "D" else workloads.api_checks)(base, count)
    peers = [peer for peer in peers if workload != "D" or peer == "playwright"]
    runs = {OURS: partial(run_ours, ours, base)} | {peer: partial(run_peer, workload, peer, base) for peer in peers}
    best = take_turns(workload, runs, repeats * (3 if workload == "C" else 1))
    if workload == "B":
        return [as_long(workload, best, "k6")] if "k6" in best else []
    fastest = min(best.keys() & PEERS, key=lambda peer: best[peer].wall, default=None)
    if fastest is None:
        return []
    ratio, goal = best[fastest].wall / best[OURS].wall, TIMES_AS_FAST[workload]
    return [Row(workload, f"{ratio:.2f} times as fast as {fastest}", f"at least {goal}", ratio >= goal)]


def refusals(base: str, repeats: int) -> list[Row]:
    """Compare with as many allowed pages as the table has cells, since a refusal needs an allowed role's page too."""
    both = {OURS: workloads.refused_pages(base, 60), "D with 90 pages": workloads.pages(base, 90)}
    best = take_turns("E", {name: partial(run_ours, each, base) for name, each in both.items()}, repeats)
    return [as_long("E", best, "D with 90 pages")]


def scan(base: str, repeats: int) -> list[Row]:
    runs = {
        OURS: lambda: run_ours(workloads.leak_scan(base), base),
        "plain checks": lambda: run_ours(workloads.last_scan_as_checks(base), base),
    }
    return [as_long("F", take_turns("F", runs, repeats), "plain checks")]


def scale(base: str) -> list[Row]:
    counts = {"10,000 checks": 10_000, OURS: 100_000}
    runs = {
        name: partial(run_ours, workloads.api_checks_from_a_table(base, count), base) for name, count in counts.items()
    }
    best = take_turns("scale", runs, 1)
    peak = best[OURS].peak_mb
    return [as_long("scale", best, "10,000 checks"), Row("scale", f"{peak:.0f} MB", f"under {MOST_MB}", peak < MOST_MB)]


def measure(workload: str, peers: Sequence[str] | None, repeats: int) -> list[Row]:
    with server(20 if workload == "B" else 0) as base:
        if workload in USUAL_PEERS:
            return beside_peers(workload, base, USUAL_PEERS[workload] if peers is None else peers, repeats)
        return scale(base) if workload == "scale" else {"E": refusals, "F": scan}[workload](base, repeats)


def main() -> None:
    names, every_peer = [*"ABCDEF", "scale"], [*PEERS, *FOR_REFERENCE]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--workloads", nargs="*", choices=names, default=names)
    parser.add_argument("--peers", nargs="*", choices=every_peer, help="by default, those that decide a row")
    parser.add_argument("--all-peers", dest="peers", action="store_const", const=every_peer)
    parser.add_argument("--repeats", type=int, default=2, help="the fastest counts; C gets three times as many")
    args = parser.parse_args()
    package = Path(e2e_verification.__file__).parent
    compileall.compile_dir(package, quiet=1)  # As pip does on install; an editable checkout may have no bytecode.
    print(f"Timing {package} with {describe_browser(os.environ).chromium}\n", flush=True)
    rows = [row for workload in args.workloads for row in measure(workload, args.peers, args.repeats)]
    print()
    for row in rows:
        print(f"{row.workload:<7}{row.result:<42}{row.goal:<15}{'met' if row.is_met else 'MISSED'}")
    sys.exit(0 if all(row.is_met for row in rows) else "A goal was missed.")


main()
