"""Time e2e-verify beside its peers, turn by turn in one run. Usage: python -m benchmarks.speed [--help]"""

import argparse
import compileall
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import e2e_verification
from benchmarks.speed.workloads import CHECKS, Timing, run_ours

HERE = Path(__file__).parent
OURS = "e2e-verify"
PEERS = ("bruno", "newman", "tavern", "playwright")
FOR_REFERENCE = ("playwright-pool", "k6")
GOALS = {"A": 4, "B": 4, "C": 2, "D": 2}


@contextmanager
def server(latency_ms: int) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, str(HERE / "server.py"), str(port), "--latency-ms", str(latency_ms)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield port
        finally:
            process.terminate()


def run_peer(workload: str, peer: str, port: int) -> Timing:
    command = ["bash", str(HERE / "peers.sh"), workload, peer, str(port)]
    *_, cpu, wall = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return Timing(float(wall), float(cpu.split()[1]))


def contenders(timings: dict[str, list[Timing]]) -> list[str]:
    """Only what decides the ratio is run again: we, and the peers within 40% of the fastest."""
    walls = {tool: min(timing.wall for timing in runs) for tool, runs in timings.items() if tool in PEERS}
    return [OURS, *(tool for tool, wall in walls.items() if wall < 1.4 * min(walls.values()))]


def compare(workload: str, peers: list[str], repeats: int) -> bool:
    tools = [OURS, *(peer for peer in peers if workload != "D" or peer == "playwright")]
    timings: dict[str, list[Timing]] = {tool: [] for tool in tools}
    with server(20 if workload == "B" else 0) as port:
        for turn in range(repeats * (3 if workload == "C" else 1)):
            for tool in contenders(timings) if turn else tools:
                timings[tool].append(run_ours(workload, port) if tool == OURS else run_peer(workload, tool, port))
    best = {tool: min(runs, key=lambda timing: timing.wall) for tool, runs in timings.items()}
    for tool, timing in best.items():
        print(f"{workload}  {tool:<16}{timing.wall:7.2f} s wall{timing.cpu:8.2f} s CPU", flush=True)
    rivals = [tool for tool in tools if tool in PEERS]
    if not rivals:
        return True
    fastest = min(rivals, key=lambda tool: best[tool].wall)
    ratio = best[fastest].wall / best[OURS].wall
    print(f"{workload}  {ratio:.1f} times as fast as {fastest}; the goal is {GOALS[workload]}\n", flush=True)
    return ratio >= GOALS[workload]


def scale() -> bool:
    with server(0) as port:
        small, large = (run_ours("A", port, checks) for checks in (CHECKS["A"], CHECKS["A"] * 10))
    growth = large.wall / small.wall
    print(f"20,000 checks: {large.wall:.2f} s, {growth:.1f} times the time of 2,000; peak {large.peak_mb:.0f} MB")
    return growth <= 11 and large.peak_mb < 300


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="*", choices=[*GOALS, "scale"], default=[*GOALS, "scale"])
    parser.add_argument("--peers", nargs="*", choices=[*PEERS, *FOR_REFERENCE], default=[*PEERS, *FOR_REFERENCE])
    parser.add_argument("--repeats", type=int, default=2, help="the fastest counts; C gets three times as many")
    args = parser.parse_args()
    # As pip does on install; an editable checkout may have no bytecode.
    compileall.compile_dir(Path(e2e_verification.__file__).parent, quiet=1)
    held = [scale() if each == "scale" else compare(each, args.peers, args.repeats) for each in args.workloads]
    sys.exit(0 if all(held) else "A goal was missed.")


main()
